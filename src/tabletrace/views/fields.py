"""Fields: anything that has a value in each row of a view, with the SQL that computes it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from typing import Any

import numpy as np

from tabletrace.lexicon.calendar import MONTH_NAMES, WEEKDAYS, add_months
from tabletrace.tables.graph import Floats, Ints, TableGraph
from tabletrace.views.profile import NUMERIC_TYPES, Extract, Profile, as_floats

Value = float | str | bool
COLUMN_MARK = re.compile("\0(\\d+)\0")
"""Stands for a column in SQL, because its name is only settled once a plan's joins are."""

_DATE_PARTS: dict[str, tuple[str, Callable[[date], Value]]] = {
    "year": ("year({})", lambda day: float(day.year)),
    "half": ("(month({}) + 5) // 6", lambda day: float((day.month + 5) // 6)),
    "quarter": ("quarter({})", lambda day: float((day.month + 2) // 3)),
    "month": ("strftime({}, '%Y-%m')", lambda day: f"{day.year:04d}-{day.month:02d}"),
    "month name": ("monthname({})", lambda day: MONTH_NAMES[day.month - 1]),
    "week": (
        "CAST(date_trunc('week', {}) AS DATE)",
        lambda day: str(date.fromordinal(day.toordinal() - day.weekday())),
    ),
    "weekday": ("dayname({})", lambda day: WEEKDAYS[day.weekday()]),
    "day": ("{}", str),
}


@dataclass(eq=False)
class Field:
    name: str
    sql: str
    kind: str
    attributes: tuple["Attribute", ...]
    part: str = ""
    """Empty for a column as it is."""
    by_row: Floats | None = None
    by_node: Sequence[Any] = ()
    unit: str | None = None

    @property
    def is_repeated(self) -> bool:
        """Whether a total of it would count some cells twice."""
        return all(attribute.is_repeated for attribute in self.attributes)

    @cached_property
    def numbers(self) -> Floats:
        """An odd cell of a number column, such as #DIV/0!, counts as blank, as it does in a plan."""
        if self.by_row is not None:
            return self.by_row
        attribute, values = self.attributes[0], self.by_node
        if attribute.is_numeric and attribute.profile.nodes.column.odd_count:
            values = [None if isinstance(value, str) else value for value in values]
        return as_floats(values)[attribute.edges]

    @cached_property
    def coded(self) -> tuple[Ints, list[Value]]:
        """The number of each row's value, and the values. Rows with no value have the last number."""
        if self.by_row is not None:
            values, codes = np.unique(self.by_row, return_inverse=True)
            return codes, values[~np.isnan(values)].tolist()
        labels: dict[Value, int] = {}
        by_node = [-1 if value is None else labels.setdefault(value, len(labels)) for value in self.by_node]
        codes = np.array([*by_node, -1], dtype=np.intp)[self.attributes[0].edges]
        return np.where(codes < 0, len(labels), codes), list(labels)


@dataclass(frozen=True, eq=False)
class Link:
    """A key by which each row of one table has at most one row of another."""

    child: Profile
    parent: Profile
    parent_graph: TableGraph
    declared: bool
    complete: bool
    """Whether every child row finds its parent."""


@dataclass(eq=False)
class Attribute:
    """A column as a view sees it: one of its own, or one reached through keys."""

    index: int
    profile: Profile
    graph: TableGraph
    edges: Ints
    path: tuple[Link, ...] = ()
    is_label: bool = False
    is_repeated: bool = False
    """Whether several of the view's rows share one of its cells."""
    _parts: dict[str, Field | None] = field(default_factory=dict)

    @property
    def sql(self) -> str:
        return f"\0{self.index}\0"

    @property
    def name(self) -> str:
        return self.profile.name

    @property
    def kind(self) -> str:
        return self.profile.kind

    def _field(self, part: str, reading: Extract, name: str) -> Field:
        sql = reading.sql.replace("{}", self.sql)
        part = "" if sql == self.sql else part
        kind = f"{self.kind} {part.removeprefix('fiscal ')}".strip()
        return Field(name if part else self.name, sql, kind, (self,), part, by_node=reading.values)

    @cached_property
    def value(self) -> Field:
        nodes = self.profile.nodes
        keeps_odd = nodes.column.odd_count > 0
        values = [
            (text if keeps_odd else None) if value is None else _plain(value, nodes.column.grain)
            for text, value in zip(nodes.texts, nodes.values, strict=True)
        ]
        return self._field("", Extract("{}", values), self.name)

    @cached_property
    def number(self) -> Field | None:
        reading = self.profile.number
        return self._field("number", reading, f"number in {self.name}") if reading else None

    @cached_property
    def second_number(self) -> Field | None:
        reading = self.profile.second_number
        return self._field("second number", reading, f"second number in {self.name}") if reading else None

    @cached_property
    def day(self) -> Field | None:
        """The date, as a number of days."""
        if not (reading := self.profile.date):
            return None
        return self._field("date", Extract(reading.sql, [day and day.toordinal() for day in reading.values]), "date")

    @cached_property
    def moment(self) -> Field | None:
        """The date with its time of day where there is one, in days."""
        if self.profile.nodes.column.type != "datetime":
            return self.day
        values = [when and when.toordinal() + _seconds(when) / 86400 for when in self.profile.nodes.values]
        return self._field("", Extract("{}", values), self.name)

    @cached_property
    def time_of_day(self) -> Field | None:
        if self.profile.nodes.column.type != "datetime":
            return self.number if self.kind == "time" else None
        values = [when and _seconds(when) for when in self.profile.nodes.values]
        return self._field("time", Extract("(hour({}) * 3600 + minute({}) * 60 + second({}))", values), "time")

    @property
    def order(self) -> Field | None:
        """What the column is sorted by."""
        return self.number or self.moment

    @property
    def is_numeric(self) -> bool:
        return self.profile.nodes.column.type in NUMERIC_TYPES

    def part(self, name: str) -> Field | None:
        """A part of each cell: its year, month, weekday, hour, first part and so on."""
        if name not in self._parts:
            self._parts[name] = self._make_part(name)
        return self._parts[name]

    def _make_part(self, name: str) -> Field | None:
        if name in self.profile.more:
            return self._field(name, self.profile.more[name], f"{name} of {self.name}")
        if name == "hour" and (time := self.time_of_day):
            hours = [None if seconds is None else float(seconds // 3600) for seconds in time.by_node]
            sql = "hour({})" if time.part == "time" else f"CAST(floor({time.sql} / 3600) AS INTEGER)"
            return self._field(name, Extract(sql, hours), name)
        grain = name.removeprefix("fiscal ")
        if grain in _DATE_PARTS and (days := self.profile.date):
            sql, of_day = _DATE_PARTS[grain]
            # A fiscal year goes by the year in which it ends, so its first month moves to the next January.
            ahead = (13 - (self.graph.table.definitions.fiscal_year_start or 1)) % 12 if grain != name else 0
            sql = sql.replace("{}", f"{{}} + INTERVAL {ahead} MONTH") if ahead else sql
            values = [day and of_day(add_months(day, ahead) if ahead else day) for day in days.values]
            return self._field(name, Extract(sql.replace("{}", days.sql), values), name.removesuffix(" name"))
        return None


def _seconds(when: datetime) -> int:
    return when.hour * 3600 + when.minute * 60 + when.second


def _plain(value: Any, grain: str | None) -> Value:
    if isinstance(value, date):
        return value.isoformat()[: 7 if grain == "month" else None]
    return value  # type: ignore[no-any-return]
