"""A table's cells in DuckDB, while it is being built."""

import hashlib
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from tabletrace.tables.database import Connection, bulk_connection, file_literal, in_bands, light_connection, literal
from tabletrace.tables.errors import TableTooLarge
from tabletrace.tables.grid import INDENT, Upload, raw_field, staged_relation
from tabletrace.tables.kinds.kind import Kind, is_blank, narrowed, trimmed
from tabletrace.tables.table import Column, numbered, text_field, value_field

LIGHT_COLUMNS = 200
"""A wider table is no small work, however few its rows."""

_MAX_ODD_SHAPES = 400
_PARQUET = "FORMAT parquet, PARQUET_VERSION v2"
_FIELDS = "COLUMNS('^[ct]')"
_MARKED = "(rowid IN (SELECT position FROM marked))"


def written(index: int) -> str:
    """SQL for a cell as it was written."""
    return f"coalesce({text_field(index)}, CAST({value_field(index)} AS VARCHAR))"


def is_odd(index: int) -> str:
    """SQL for whether a cell holds something that does not fit its column's kind."""
    text = text_field(index)
    return f"CASE WHEN {value_field(index)} IS NULL AND {text} IS NOT NULL THEN NOT {is_blank(trimmed(text))} END"


def by_value(index: int, condition: str) -> str:
    """SQL for the rows of `CellStore.grouped`, among those that meet a condition."""
    value, text = value_field(index), text_field(index)
    cell = f"least(min({text}), CASE WHEN count({text}) < count(*) THEN {value}::VARCHAR END)"
    return (
        f"SELECT {value}, {cell} AS cell, count(*) AS rows, min(rowid) AS first FROM cells WHERE {condition} "
        f"GROUP BY {value} HAVING {value} IS NOT NULL"
    )


def is_empty(index: int) -> str:
    """SQL for whether a cell holds nothing but white space."""
    return (
        f"CASE WHEN {value_field(index)} IS NULL THEN coalesce({trimmed(text_field(index))} = '', true) ELSE false END"
    )


class CellStore:
    """The relation `cells`, in source order with a `rowid`, and `totals`, for the rows that are set aside.

    A text field is filled only where it differs from the printed value. So the cells as written are always at hand
    for another conversion, and a clean column pays nothing for them.

    A long table is converted straight into a Parquet file. That is quicker than filling a table in memory, and when
    nothing has to be changed afterwards, the file is already the table's own.
    """

    def __init__(self, connection: Connection, upload: Upload, is_light: bool) -> None:
        self._connection, self._upload, self._is_light = connection, upload, is_light
        self._file: Path | None = None
        self._file_rows = 0
        self._grouped: set[int] = set()
        self._estimates: list[int] = []
        self.kinds: list[Kind] = []
        self.row_count = 0
        self.total_row_count = 0
        self.doing = "Converting"

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Reports the progress of the queries inside, and interrupts them when the upload's time is up."""
        finished = threading.Event()

        def watch() -> None:
            while not finished.wait(0.1):
                try:
                    self._upload.report(self.doing, max(self._connection.query_progress(), 0) / 100)
                except TableTooLarge:
                    self._connection.interrupt()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        except duckdb.InterruptException as error:
            raise self._upload.too_slow() from error
        finally:
            finished.set()
            watcher.join()

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        return self._connection.execute(sql).fetchall()

    def arrays(self, fields: Sequence[str], size: int) -> list[NDArray[Any]]:
        """The values of SQL on the first rows. It must never be null."""
        named = ", ".join(f"{field} AS a{place}" for place, field in enumerate(fields))
        found = self._connection.execute(f"SELECT {named} FROM cells WHERE rowid < {size}").fetchnumpy()
        return [np.asarray(values) for values in found.values()]

    def load(self, relation: str, kinds: Sequence[Kind]) -> None:
        self.kinds = list(kinds)
        self.doing = "Converting"
        self._replace(self._converted(relation))
        self.doing = "Checking"

    def load_typed(self, rows: str, kinds: Sequence[Kind]) -> None:
        """From SQL that gives each column's value field and text field."""
        self.kinds = list(kinds)
        self._replace(rows)

    def _converted(self, relation: str) -> str:
        bands = in_bands(range(len(self.kinds)))
        if len(self.kinds) <= LIGHT_COLUMNS:
            return _conversion(relation, dict(enumerate(self.kinds)))
        self.query(f"CREATE OR REPLACE TEMP TABLE raw AS FROM {relation}")
        for number, band in enumerate(bands):
            kinds = {index: self.kinds[index] for index in band}
            self.query(f"CREATE OR REPLACE TEMP TABLE band{number} AS {_conversion('raw', kinds)}")
        self.query("DROP TABLE raw")
        return "FROM " + " POSITIONAL JOIN ".join(f"band{number}" for number in range(len(bands)))

    def aggregates(self, by_column: Sequence[str]) -> list[Any]:
        """One row of aggregates over the cells, given those of each column."""
        return [
            value for band in in_bands(by_column) for value in self.query(f"SELECT {', '.join(band)} FROM cells")[0]
        ]

    def _replace(self, rows: str) -> None:
        self._grouped, self._estimates = set(), []
        if not self._file and (self._is_light or len(self.kinds) > LIGHT_COLUMNS):
            [(self.row_count,)] = self.query(f"CREATE OR REPLACE TEMP TABLE cells AS {rows}")
            return
        earlier, self._file = self._file, self._upload.new_path()
        [(self._file_rows,)] = self.query(f"COPY ({rows}) TO {literal(self._file)} ({_PARQUET})")
        self._keep_first(self._file_rows)
        if earlier:
            earlier.unlink()

    def _keep_first(self, count: int) -> None:
        self.row_count, self._grouped, self._estimates = count, set(), []
        if self._file:
            kept = f"WHERE rowid < {count}" if count < self._file_rows else ""
            self.query(
                f"CREATE OR REPLACE TEMP VIEW cells AS FROM {numbered(file_literal(self._file), 'rowid')} {kept}"
            )
        else:
            self.query(f"DELETE FROM cells WHERE rowid >= {count}")

    def estimate(self, index: int) -> int:
        """About how many different values a column has."""
        if not self._estimates:
            fields = map(value_field, range(len(self.kinds)))
            self._estimates = self.aggregates([f"approx_count_distinct({field})" for field in fields])
        return self._estimates[index]

    def grouped(self, index: int) -> str:
        """A table of a column's values, each with one `cell` as written, its `rows` and its `first` row."""
        if index not in self._grouped:
            self.query(f"CREATE OR REPLACE TEMP TABLE values{index} AS {by_value(index, 'true')}")
            self._grouped.add(index)
        return f"values{index}"

    def convert_again(self, kinds: Sequence[Kind]) -> None:
        self.load(self._as_written("true"), kinds)

    def rows_where(self, condition: str, limit: int | None = None) -> list[int]:
        return [row for (row,) in self.query(f"SELECT rowid FROM cells WHERE {condition} LIMIT {limit or 'ALL'}")]

    def may_hold(self, index: int, label: str) -> str:
        """Quick SQL that is true wherever a column has this label as it was written."""
        if self.kinds[index].type == "text":
            return f"coalesce({text_field(index)}, {value_field(index)}) = {literal(label)}"
        return f"{text_field(index) if label[0].isalpha() else written(index)} = {literal(label)}"

    def staged(self, labels: Mapping[int, str]) -> str:
        """SQL for rows of a `position` and a `label`."""
        rows = staged_relation(((str(row), label) for row, label in labels.items()), 2, self._upload.new_path())
        return f"(SELECT r0::BIGINT AS position, coalesce(r1, '') AS label FROM {rows})"

    def mark(self, labels: Mapping[int, str]) -> None:
        """Fills the temporary table `marked` with row positions and their labels."""
        self.query(f"CREATE OR REPLACE TEMP TABLE marked AS FROM {self.staged(labels)}")

    def unindent(self, columns: Sequence[int]) -> None:
        texts = ", ".join(
            f"nullif(ltrim({text_field(i)}, {literal(INDENT)}), {value_field(i)}::VARCHAR) AS {text_field(i)}"
            for i in columns
        )
        self._replace(f"SELECT * REPLACE ({texts}) FROM (SELECT {_FIELDS} FROM cells)")

    def drop(self, rows: Sequence[int]) -> None:
        if rows[0] == self.row_count - len(rows):
            self._keep_first(rows[0])
        else:
            # Copying, unlike deleting, leaves the row ids without gaps.
            self.mark(dict.fromkeys(rows, ""))
            self._replace(f"SELECT {_FIELDS} FROM cells WHERE NOT {_MARKED} ORDER BY rowid")

    def set_aside(self, rows: Sequence[int]) -> None:
        """Moves total rows out of `cells`."""
        self.mark(dict.fromkeys(rows, ""))
        self.query(f"CREATE TEMP TABLE totals AS FROM {self._as_written(f'{_MARKED} ORDER BY rowid')}")
        self.total_row_count = len(rows)
        self.drop(rows)

    def some_cells(self, index: int, count: int) -> dict[str, float]:
        value = value_field(index)
        return dict(
            self.query(f"SELECT {value}, count(*) FROM (FROM cells WHERE {value} IS NOT NULL LIMIT {count}) GROUP BY 1")
        )

    def odd_cells(self, index: int) -> dict[str, float]:
        """Cells that stand for all the odd ones of a column: the least and greatest of each shape, with its rows."""
        shape = r"regexp_replace(regexp_replace(cell, '[0-9]', '9', 'g'), '\pL{11,}', 'a', 'g')"
        shapes = self.query(
            f"SELECT min(cell), max(cell), count(*) AS n, sum(count(*)) OVER () "
            f"FROM (SELECT {trimmed(text_field(index))}[:100] AS cell FROM cells WHERE {is_odd(index)}) "
            f"GROUP BY {shape} ORDER BY n DESC, 1 LIMIT {_MAX_ODD_SHAPES}"
        )
        cells: dict[str, float] = {}
        listed = sum(shape[2] for shape in shapes)
        for least, greatest, rows, all_rows in shapes:
            for cell in (least, greatest):
                cells[cell] = cells.get(cell, 0) + rows / 2 * all_rows / listed
        return cells

    def typed_totals(self) -> str:
        return f"({self._converted('totals')})"

    def export(self, columns: Mapping[int, Column], path: Path) -> str:
        """Writes the columns at these indexes as a table's file, and gives its hash."""
        self.doing = "Writing"
        is_whole = len(columns) == len(self.kinds) and self.row_count == self._file_rows and not self.total_row_count
        if self._file and is_whole and not any(column.has_text for column in columns.values()):
            self._file.rename(path)
        else:
            places = list(enumerate(columns))
            fields = [f"cells.{value_field(index)} AS {value_field(place)}" for place, index in places]
            fields += [f"{written(index)} AS {text_field(place)}" for place, index in places if columns[index].has_text]
            rows = f"SELECT {', '.join(fields)} FROM cells"
            if self.total_row_count:
                rows += f" UNION ALL SELECT {', '.join(fields)} FROM {self.typed_totals()} AS cells"
            self.query(f"COPY ({rows}) TO {literal(path)} ({_PARQUET})")
        # With these, the hash tells apart tables that differ only in their headers or total rows.
        described = [(column.name, column.type, column.unit, column.collation) for column in columns.values()]
        with path.open("rb") as file:
            return hashlib.file_digest(
                file, lambda: hashlib.sha256(repr((self.row_count, described)).encode())
            ).hexdigest()

    def _as_written(self, condition: str) -> str:
        fields = ", ".join(f"{written(index)} AS {raw_field(index)}" for index in range(len(self.kinds)))
        return f"(SELECT {fields} FROM cells WHERE {condition})"


@contextmanager
def cell_store(upload: Upload, is_light: bool) -> Iterator[CellStore]:
    """A store within the upload's limits on time and memory."""
    memory = upload.limits.max_memory_bytes * 2 // 3
    try:
        with light_connection() if is_light else bulk_connection(upload.new_path(), memory) as connection:
            store = CellStore(connection, upload, is_light)
            with store.watched():
                yield store
    except (duckdb.OutOfMemoryException, MemoryError) as error:
        raise upload.too_heavy() from error


def _conversion(relation: str, kinds: Mapping[int, Kind]) -> str:
    """Most cells take their kind's shortcut, and only the `rest` are trimmed and matched against patterns.

    Each layer names what the next one uses more than once, since DuckDB shares no work inside a CASE.
    """
    layers: list[list[str]] = [[] for _ in range(5)]
    for index, kind in kinds.items():
        raw, value = raw_field(index), value_field(index)
        quick, rest, cell = f"quick{index}", f"rest{index}", f"cell{index}"
        shortcut, is_exact = kind.shortcut(raw, quick)
        slow = f"CAST({kind.sql(cell)} AS {kind.sql_type})"
        readable = narrowed(trimmed(rest)) if kind.full_width else trimmed(rest)
        fields = (
            f"{raw}, {shortcut} AS {quick}",
            f"{quick}, CASE WHEN {is_exact} THEN NULL ELSE {raw} END AS {rest}",
            f"{quick}, {rest}, CASE WHEN {rest} IS NOT NULL THEN {readable} END AS {cell}",
            f"{rest}, CASE WHEN {rest} IS NULL THEN {quick} ELSE {slow} END AS {value}",
            f"{value}, CASE WHEN {rest} IS NOT NULL THEN nullif({rest}, {value}::VARCHAR) END AS {text_field(index)}",
        )
        for layer, field in zip(layers, fields, strict=True):
            layer.append(field)
    for layer in layers:
        relation = f"(SELECT {', '.join(layer)} FROM {relation})"
    return f"FROM {relation}"
