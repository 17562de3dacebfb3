"""SQL over all the data rows of a table, and what a column's header and profile say before any row is read."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabletrace.semantics.headers import Header, header, phrases
from tabletrace.tables.database import Connection, bulk_connection, file_literal, in_bands, light_connection
from tabletrace.tables.profile import EXACT_ROWS, FEW_VALUES
from tabletrace.tables.table import ROW, Column, Table, numbered, value_field

Floats = NDArray[np.float64]

HEAD_ROWS = 2_000
"""The first rows, on which candidates for a fact are found. All the rows then decide."""

_MEMORY_BYTES = 1 << 30
_COPIED_CELLS = 200_000
_EARLY_ROWS = 20_000
_LONGEST_LABEL = 80
_ALSO_AMOUNTS = ("sale", "bill", "delivery", "check", "po", "purchase", "claim", "quote")


@dataclass(frozen=True, eq=False)
class ScannedColumn:
    index: int
    profile: Column
    rows: int

    @property
    def name(self) -> str:
        return self.profile.name

    @property
    def sql(self) -> str:
        return value_field(self.index)

    @property
    def header(self) -> Header:
        return header(self.name)

    @property
    def filled(self) -> int:
        return self.rows - self.profile.null_count

    @property
    def bounds(self) -> tuple[float, float]:
        """Of a column of numbers."""
        return float(self.profile.minimum or 0), float(self.profile.maximum or 0)

    @property
    def decimals(self) -> int | None:
        """None for a double."""
        scale = re.search(r", ?(\d+)\)", self.profile.sql_type)
        return int(scale[1]) if scale else 0 if self.profile.type == "integer" else None

    @property
    def is_date(self) -> bool:
        return self.profile.type in ("date", "datetime") and self.filled > 0

    @property
    def is_year(self) -> bool:
        is_whole = self.profile.type == "integer"
        return is_whole and self.header.has("year") and 1000 <= self.bounds[0] <= self.bounds[1] <= 2200

    @cached_property
    def is_identifier(self) -> bool:
        said, kind = self.header, self.profile.type
        is_contact = said.has("contact") and said.words[-1] not in ("id", "key", "sk")
        if kind not in ("text", "integer") or is_contact or self.is_year:
            return False
        if said.is_identifier:
            return not (said.subject and said.only("calendar", "year"))
        # "Order" holds order numbers, and "Orders" counts them.
        is_noun = 0 < len(said.words) <= 2 and all(word in phrases("document") | {"sales"} for word in said.words)
        if kind == "integer":
            return is_noun and said.ends_with("document") and said.words[-1] not in _ALSO_AMOUNTS
        return is_noun and all(re.search(r"\d", cell) for cell in self.profile.examples)

    @cached_property
    def is_measure(self) -> bool:
        """Whether its numbers measure something, as ids, years, ranks, flags and codes do not."""
        said, profile = self.header, self.profile
        if profile.type not in ("integer", "decimal", "duration") or profile.is_clock or not self.filled:
            return False
        if profile.type != "integer" or profile.unit:
            return True
        if self.is_identifier or self.is_year or said.is_identifier or said.has("contact"):
            return False
        is_month = said.words[1:] == ("month",) and 1 <= self.bounds[0] <= self.bounds[1] <= 12
        if said.has("money", "quantity", "level", "rate") and not is_month:
            return True
        is_calendar = said.ends_with("calendar") and (len(said.words) == 1 or self.bounds[1] <= 53)
        return not (is_calendar or said.ends_with("rank") or self.bounds == (0, 1))

    @cached_property
    def is_label(self) -> bool:
        """Whether its cells name things."""
        examples = self.profile.examples
        is_short = self.profile.type == "text" and sum(map(len, examples)) <= _LONGEST_LABEL * len(examples)
        return self.filled > 0 and (is_short or self.is_identifier)


class Scan:
    """The data rows of one table, which queries call `cells`."""

    def __init__(self, table: Table, connection: Connection) -> None:
        self.table, self.rows = table, table.schema.row_count
        self.columns = columns_of(table)
        self.measures = [column for column in self.columns if column.is_measure]
        self.labels = [column for column in self.columns if column.is_label]
        self.dates = [column for column in self.columns if column.is_date]
        self._connection = connection
        self._results: dict[str, list[tuple[Any, ...]]] = {}

    @cached_property
    def _cells(self) -> Connection:
        # Each query on a file reads the description of all its columns again.
        is_small = self.rows * len(self.columns) <= _COPIED_CELLS * max(1, len(self.columns) // 50)
        rows = f"SELECT {ROW}, {listed(self.columns)} {data_rows(self.table)}"
        return self._connection.execute(f"CREATE TEMP {'TABLE' if is_small else 'VIEW'} cells AS {rows}")

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        if sql not in self._results:
            self._results[sql] = self._cells.execute(sql).fetchall()
        return self._results[sql]

    def arrays(self, fields: Sequence[str], rows: str = f"{ROW} < {HEAD_ROWS}") -> list[NDArray[Any]]:
        """The values of SQL that is never null, on the rows that meet a condition and in their order."""
        found: list[NDArray[Any]] = []
        for band in in_bands(fields):
            named = ", ".join(f"{field} AS a{place}" for place, field in enumerate(band))
            found += map(
                np.asarray, self._cells.execute(f"SELECT {named} FROM cells WHERE {rows}").fetchnumpy().values()
            )
        return found

    def numbers(self, columns: Sequence[ScannedColumn], rows: Sequence[int]) -> Floats:
        """A row for each of some rows, and a column for each measure. A blank is NaN."""
        if max(rows, default=0) >= HEAD_ROWS:
            found = self.arrays([*map(_as_double, columns)], f"{ROW} IN ({', '.join(map(str, rows))})")
            return np.stack(found, axis=1)[np.searchsorted(sorted(rows), rows)]
        places = np.array(rows, np.intp)
        return np.array([self.head(column)[places] for column in columns]).T

    def head(self, measure: ScannedColumn) -> Floats:
        """Its first values, with NaN for a blank."""
        return self._heads[measure]

    @cached_property
    def _heads(self) -> dict[ScannedColumn, Floats]:
        return dict(zip(self.measures, self.arrays([*map(_as_double, self.measures)]), strict=True))

    def distinct(self, column: ScannedColumn) -> int:
        """The exact number of different values."""
        if self.rows <= EXACT_ROWS or column.profile.distinct_count <= FEW_VALUES // 2:
            return column.profile.distinct_count
        return int(self.query(f"SELECT count(DISTINCT {column.sql}) FROM cells")[0][0])

    def combinations(self, columns: Sequence[ScannedColumn]) -> int:
        """The number of different combinations of values, blanks included."""
        if len(columns) == 1:
            return self.distinct(columns[0]) + (columns[0].filled < self.rows)
        return int(self.query(f"SELECT count(DISTINCT hash({listed(columns)})) FROM cells")[0][0]) if columns else 1

    def is_unique(self, column: ScannedColumn) -> bool:
        """Whether every row has a value of its own."""
        may_be = column.filled == self.rows and 2 * column.profile.distinct_count > self.rows
        return may_be and (self._counts_rows(column) or self.distinct(column) == self.rows)

    def _counts_rows(self, column: ScannedColumn) -> bool:
        """Whether it goes up by one from row to row, which is far cheaper to see than that no value repeats."""
        if self.rows <= EXACT_ROWS or column.profile.sql_type != "BIGINT":
            return False
        first = int(column.profile.minimum or 0)
        is_dense = int(column.profile.maximum or 0) - first + 1 == self.rows
        return is_dense and bool(self.query(f"SELECT bool_and({column.sql} - {first} = {ROW}) FROM cells")[0][0])

    def repeats(self, column: ScannedColumn) -> bool:
        if 2 * column.profile.distinct_count <= column.filled:
            return True
        early = f"SELECT count(DISTINCT {column.sql}) < count({column.sql}) FROM cells WHERE {ROW} < {_EARLY_ROWS}"
        if self.rows > EXACT_ROWS and self.query(early)[0][0]:
            return True
        return not self._counts_rows(column) and self.distinct(column) < column.filled

    def values(self, column: ScannedColumn) -> list[str]:
        """The different values of a column that has few, the commonest first."""
        profile = column.profile
        if profile.distinct_count <= len(profile.examples) and not profile.has_text:
            return profile.examples
        cells = f"FROM cells WHERE {column.sql} IS NOT NULL GROUP BY 1 ORDER BY count(*) DESC, 1"
        return [value for (value,) in self.query(f"SELECT CAST({column.sql} AS VARCHAR) {cells}")]


def _as_double(column: ScannedColumn) -> str:
    return f"coalesce(CAST({column.sql} AS DOUBLE), 'nan')"


def columns_of(table: Table) -> list[ScannedColumn]:
    return [ScannedColumn(index, column, table.schema.row_count) for index, column in enumerate(table.columns)]


def identifier(name: str) -> str:
    """A name as an expression holds it."""
    return '"' + name.replace('"', '""') + '"'


def listed(columns: Sequence[ScannedColumn]) -> str:
    return ", ".join(column.sql for column in columns)


def data_rows(table: Table) -> str:
    rows = f"FROM {numbered(file_literal(table.path))}"
    return f"{rows} WHERE {ROW} < {table.schema.row_count}" if table.schema.total_row_count else rows


@contextmanager
def connected(tables: Sequence[Table]) -> Iterator[Connection]:
    """A connection that suits the size of the tables."""
    if all(table.schema.row_count <= EXACT_ROWS for table in tables):
        with light_connection() as connection:
            yield connection
        return
    with tempfile.TemporaryDirectory() as folder, bulk_connection(Path(folder) / "spill", _MEMORY_BYTES) as connection:
        yield connection
