"""The rows below a header, as arrays, so that a layout is found in the same way at any size."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabletrace.tables.cells import CellStore, is_empty, written
from tabletrace.tables.database import literal
from tabletrace.tables.grid import Row
from tabletrace.tables.kinds.kind import IDENTIFYING, SPACES, trimmed
from tabletrace.tables.profile import Counts
from tabletrace.tables.table import value_field

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Positions = NDArray[np.int64]

HEAD_ROWS = 2_000
"""A layout that runs through a table shows in this many rows, and most tables need no further look."""

_MOST_COLUMNS = 200
_MOST_FIGURES = 40
_MOST_AMOUNTS = 40_000_000
_PERIODS = {"year": (1800, 2200), "quarter": (1, 4), "month": (1, 12), "week": (0, 53)}
_TELLING = 1_000
_INDENT = f"^(?:[{SPACES}]+|[.·>–-]{{2,}} *|[·>–-] +)*"


class Body:
    """The cells of a store, before any row is set aside."""

    def __init__(self, store: CellStore, header: Row, counts: Sequence[Counts]) -> None:
        self.store, self.header, self.counts = store, header, counts
        self.size = store.row_count
        self.columns = [i for i, count in enumerate(counts[:_MOST_COLUMNS]) if count.values or count.respelled]
        """The columns that hold anything."""
        numeric = [i for i, kind in enumerate(store.kinds) if kind.type in ("integer", "decimal", "duration")]
        measures = [index for index in numeric if not self.is_identifier(index)]
        self.figures = measures[-min(_MOST_FIGURES, max(_MOST_AMOUNTS // max(self.size, 1), 4)) :]
        self.labels = [index for index in self.columns if index not in set(numeric)]
        self._arrays: dict[str, NDArray[Any]] = {}

    def has_blanks(self, column: int) -> bool:
        return self.counts[column].values < self.size

    def is_text(self, column: int) -> bool:
        return self.store.kinds[column].type == "text"

    def is_identifier(self, column: int) -> bool:
        """Whether a column's whole numbers name things or periods, as an order's number does, and measure nothing."""
        name, count = self.header[column].strip().lower(), self.counts[column]
        last = re.split(r"[\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.header[column]).lower().strip(" .:"))[-1]
        if self.store.kinds[column].type != "integer" or not count.values:
            return False
        least, most = _PERIODS.get(last, (-math.inf, math.inf))
        is_named = last in IDENTIFYING or name.endswith(("#", " number"))
        return is_named and least <= int(count.minimum or 0) <= int(count.maximum or 0) <= most

    def amounts(self, size: int | None = None, columns: Sequence[int] = ()) -> Floats:
        """The figures of the first rows, or of all, with 0 for a blank."""
        return self._matrix(list(map(_amount, columns or self.figures)), size, np.float64)

    def amounts_in(self, row: int) -> Floats:
        return np.array(
            self.store.query(f"SELECT {', '.join(map(_amount, self.figures))} FROM cells WHERE rowid = {row}")[0]
        )

    def valued(self, columns: Sequence[int], size: int | None = None) -> Flags:
        """Which cells have a value of their column's type."""
        return self._matrix([f"{value_field(index)} IS NOT NULL" for index in columns], size, np.bool_)

    def filled(self, columns: Sequence[int], size: int | None = None) -> Flags:
        """Which cells hold anything. "N/A" does: it says that there is no value, and not "as above"."""
        return self._matrix([f"NOT {is_empty(index)}" for index in columns], size, np.bool_)

    def keys(self, columns: Sequence[int], size: int | None = None) -> Positions:
        """A number for each cell, which is the same for the same value."""
        return self._matrix([f"(hash({value_field(index)}) >> 1)::BIGINT" for index in columns], size, np.int64)

    def indents(self, column: int) -> Positions:
        """How many spaces, dots or dashes each cell begins with."""
        indent = f"length(regexp_extract({written(column)}, {literal(_INDENT)}))"
        depth = f"CASE WHEN {is_empty(column)} THEN 0 ELSE {indent} END"
        return self._matrix([depth], None, np.int64)[:, 0]

    def cells(self, rows: Iterable[int], columns: Sequence[int]) -> dict[int, Row]:
        """The trimmed cells of some rows."""
        wanted = dict.fromkeys(map(int, rows), "")
        if not wanted:
            return {}
        self.store.mark(wanted)
        fields = ", ".join(f"coalesce({trimmed(written(index))}, '')" for index in columns)
        found = self.store.query(f"SELECT position, {fields} FROM cells JOIN marked ON cells.rowid = position")
        return {row: cells for row, *cells in sorted(found)}

    def flags(self, rows: Iterable[int]) -> Flags:
        """True for these rows."""
        flags = np.zeros(self.size, np.bool_)
        flags[list(rows)] = True
        return flags

    @cached_property
    def units(self) -> Floats:
        """For each column of figures, what its last printed digit is worth."""
        types = [self.store.kinds[index].sql_type for index in self.figures]
        return np.array([10.0 ** -int(name.partition(",")[2].rstrip(")") or 0) for name in types])

    def _matrix(self, fields: Sequence[str], size: int | None, dtype: type[np.generic]) -> NDArray[Any]:
        size = self.size if size is None else min(size, self.size)
        if missing := [field for field in dict.fromkeys(fields) if len(self._arrays.get(field, ())) < size]:
            self._arrays.update(zip(missing, self.store.arrays(missing, size), strict=True))
        columns = [self._arrays[field][:size] for field in fields]
        return np.column_stack(columns) if columns else np.zeros((size, 0), dtype)


def _amount(column: int) -> str:
    return f"coalesce({value_field(column)}::DOUBLE, 0)"


def without_indent(label: str) -> str:
    return re.sub(_INDENT, "", label) or label


def running_sums(amounts: Floats) -> Floats:
    """Row i is the sum of the rows before i, so that any run's sum is a difference of two rows."""
    return np.concatenate([np.zeros((1, amounts.shape[1])), amounts.cumsum(axis=0)])


def agreeing(figures: Floats, sums: Floats, rows: Positions, units: Floats) -> Flags:
    """Which figures are the sums of that many rows. Each printed figure may be off by half of its last digit."""
    slack = np.maximum(np.minimum(np.outer(rows, units) / 2, abs(sums) * 0.005), abs(sums) * 1e-9)
    return np.asarray((figures != 0) & (abs(figures - sums) <= slack + units * 1e-3))


def agreement(figures: Floats, sums: Floats, rows: Positions, units: Floats) -> Floats:
    """For each row, the share of its figures that are those sums.

    Two that agree are no chance, so they give at least half. A small one may well be, so alone it gives less.
    """
    agrees, given = agreeing(figures, sums, rows, units), (figures != 0).sum(axis=1)
    count = agrees.sum(axis=1)
    share = count / np.maximum(given, 1)
    is_slight = (given > 1) & ~(agrees & (abs(figures) >= _TELLING * units)).any(axis=1)
    return np.asarray(np.where(count > 1, np.maximum(share, 0.5), np.where(is_slight, share / 2, share)))
