"""Measures: one number for a set of rows."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from tabletrace.builtin.grammar.conditions.condition import Condition
from tabletrace.builtin.grammar.sql import literal
from tabletrace.builtin.grammar.support import Support
from tabletrace.tables.graph import Floats, Ints
from tabletrace.views.fields import Field

_SQL = {
    "count": "count(*){where}",
    "distinct": "count(DISTINCT {0}){where}",
    "sum": "sum({0}){where}",
    "average": "avg({0})",
    "median": "median({0})",
    "min": "min({0})",
    "max": "max({0})",
    "range": "max({0}) - min({0})",
    "deviation": "stddev_samp({0})",
    "ratio": "sum({0}) / sum({1})",
    "percentage": "100 * sum({0}) / sum({1})",
    "defined": "{0}",
}
_NAMES = {
    "distinct": "distinct",
    "sum": "total",
    "min": "lowest",
    "max": "highest",
    "range": "range of",
    "deviation": "standard deviation of",
}


@dataclass(frozen=True, eq=False)
class Measure:
    function: str
    support: Support
    fields: tuple[Field, ...] = ()
    part: Condition | None = None
    """Makes it the percentage of the measure that falls to the rows which meet this condition."""
    _: KW_ONLY
    scale: float = 1
    """The 100 of a ratio "per 100 km"."""

    @property
    def shape(self) -> str:
        return f"share of {self.function}" if self.part else "sum" if self.function == "defined" else self.function

    @property
    def field(self) -> Field | None:
        return self.fields[0] if self.fields else None

    def exceeds_cells(self, value: float) -> bool | None:
        """Whether no single row reaches the value, which hints that it is a total."""
        return bool(value > np.nanmax(self.fields[0].numbers, initial=0)) if self.function == "sum" else None

    @property
    def is_mean(self) -> bool:
        """Whether it stays on one scale however many rows there are."""
        return bool(self.part) or self.function in ("average", "median", "ratio", "percentage")

    @property
    def name(self) -> str:
        if self.part:
            return f"share of {self.fields[0].name}" if self.fields else "share of rows"
        if self.scale != 1:
            return f" per {literal(self.scale)} ".join(field.name for field in self.fields)
        if self.function in ("count", "defined", "ratio", "percentage"):
            return " / ".join(field.name for field in self.fields) or "count"
        return f"{_NAMES.get(self.function, self.function)} {self.fields[0].name}"

    @property
    def unit(self) -> str | None:
        return (
            "%"
            if self.part or self.function == "percentage"
            else self.fields[0].unit
            if self.fields and self.function != "distinct"
            else None
        )

    def sql(self, part: str | None = None) -> str:
        """`part` is the SQL of the condition of that name."""
        whole = _SQL[self.function].format(*(field.sql for field in self.fields), where="")
        whole = whole if self.scale == 1 else f"{literal(self.scale)} * {whole}"
        return whole if part is None else f"100 * {self.sql_where(part)} / {whole}"

    def sql_where(self, condition: str) -> str:
        """A count or a total over only the rows that meet a condition; 0 where none does."""
        sql = _SQL[self.function].format(*(field.sql for field in self.fields), where=f" FILTER (WHERE {condition})")
        return f"coalesce({sql}, 0)" if self.function == "sum" else sql

    def by_group(self, rows: Ints, groups: Ints, count: int) -> Floats:
        """The measure of each group, given the group of each row; NaN where it has no value."""
        whole = self._by_group(rows, groups, count)
        if not self.part:
            return whole
        inside = self.part.mask[rows]
        return _divided(100 * np.nan_to_num(self._by_group(rows[inside], groups[inside], count)), whole)

    def of(self, rows: Ints) -> float:
        if self.function == "count" and not self.part:
            return float(len(rows))
        return float(self.by_group(rows, np.zeros(len(rows), dtype=np.intp), 1)[0])

    def _by_group(self, rows: Ints, groups: Ints, count: int) -> Floats:
        if self.function == "count":
            return np.bincount(groups, minlength=count).astype(np.float64)
        if self.function == "distinct":
            codes, labels = self.fields[0].coded
            pairs = np.unique((groups * (len(labels) + 1) + codes[rows])[codes[rows] < len(labels)])
            return np.bincount(pairs // (len(labels) + 1), minlength=count).astype(np.float64)
        if self.function in ("ratio", "percentage"):
            top, bottom = (_aggregate("sum", field.numbers[rows], groups, count) for field in self.fields)
            return _divided(top * (100 if self.function == "percentage" else self.scale), bottom)
        return _aggregate(self.function, self.fields[0].numbers[rows], groups, count)


def _divided(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom == 0, np.nan, bottom)


def _aggregate(function: str, numbers: Floats, groups: Ints, count: int) -> Floats:
    present = numbers == numbers
    if not present.all():
        numbers, groups = numbers[present], groups[present]
    sizes = np.bincount(groups, minlength=count)
    if function in ("sum", "defined", "average", "deviation"):
        sums = np.where(sizes > 0, np.bincount(groups, numbers, count), np.nan)
        if function == "deviation":
            squares = np.bincount(groups, (numbers - (sums / np.maximum(sizes, 1))[groups]) ** 2, count)
            return np.sqrt(squares / np.where(sizes > 1, sizes - 1, np.nan))
        return sums / np.maximum(sizes, 1) if function == "average" else sums
    ranked = np.append(numbers[np.lexsort((numbers, groups))], np.nan)
    starts = np.cumsum(sizes) - sizes
    low, high = ranked[starts], ranked[starts + sizes - 1]
    middle = (ranked[starts + (sizes - 1) // 2] + ranked[starts + sizes // 2]) / 2
    return np.where(sizes > 0, {"min": low, "max": high, "range": high - low, "median": middle}[function], np.nan)
