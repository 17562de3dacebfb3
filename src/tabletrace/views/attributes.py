"""The columns of a joined view, and the variables that can be read from them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from typing import Any

import numpy as np

from tabletrace.lexicon.calendar import MONTH_NAMES, WEEKDAYS, add_months
from tabletrace.plans.terms import NUMBERS
from tabletrace.query.building import ITEM, SIZES, WORD, added, arithmetic, call
from tabletrace.query.tree import Column, DatePart, Expression, Grain, Metric, Output
from tabletrace.semantics.model import MeasureColumn, Relationship
from tabletrace.tables.graph import Floats, Ints, TableGraph
from tabletrace.views.profile import Extract, Profile, as_floats

Cell = float | str | bool

_DATE_PARTS: dict[Grain, Callable[[date], Cell]] = {
    "year": lambda day: float(day.year),
    "half": lambda day: float((day.month + 5) // 6),
    "quarter": lambda day: float((day.month + 2) // 3),
    "month": lambda day: f"{day.year:04d}-{day.month:02d}",
    "month name": lambda day: MONTH_NAMES[day.month - 1],
    "week": lambda day: str(date.fromordinal(day.toordinal() - day.weekday())),
    "weekday": lambda day: WEEKDAYS[day.weekday()],
    "day": str,
}


@dataclass(eq=False)
class Variable:
    """Anything that has a value in each row: a column, a part of its cells, or a number worked out from several."""

    name: str
    expression: Expression
    kind: str
    attributes: tuple["Attribute", ...]
    part: str = ""
    """Empty for a column as it is."""
    by_row: Floats | None = None
    by_node: Sequence[Any] = ()
    unit: str | None = None

    @property
    def output(self) -> Output:
        return Output(self.name, self.expression, self.unit)

    @property
    def is_repeated(self) -> bool:
        """Whether it belongs to another table, whose rows the view repeats."""
        return all(attribute.is_repeated for attribute in self.attributes)

    @cached_property
    def numbers(self) -> Floats:
        """An odd cell of a number column, such as #DIV/0!, counts as blank, as it does in a plan."""
        if self.by_row is not None:
            return self.by_row
        attribute, values = self.attributes[0], self.by_node
        if attribute.profile.nodes.column.odd_count:
            values = [None if isinstance(value, str) else value for value in values]
        return as_floats(values)[attribute.edges]

    @property
    def highest(self) -> float:
        """Of all the table's rows, for a column."""
        if self.by_row is None and self.attributes[0].number is not None and not self.part:
            return self.attributes[0].profile.limits[1]
        return float(np.nanmax(self.numbers, initial=0))

    @cached_property
    def coded(self) -> tuple[Ints, list[Cell]]:
        """The number of each row's value, and the values. Rows with no value have the last number."""
        if self.by_row is not None:
            values, codes = np.unique(self.by_row, return_inverse=True)
            return codes, values[~np.isnan(values)].tolist()
        labels: dict[Cell, int] = {}
        by_node = [-1 if value is None else labels.setdefault(value, len(labels)) for value in self.by_node]
        codes = np.array([*by_node, -1], dtype=np.intp)[self.attributes[0].edges]
        return np.where(codes < 0, len(labels), codes), list(labels)


@dataclass(frozen=True, eq=False)
class Link:
    """A relationship, with the columns at its ends."""

    relationship: Relationship
    child: Profile
    parent: Profile
    parent_graph: TableGraph


@dataclass(eq=False)
class Attribute:
    """A column as a view sees it: one of its own, or one reached through keys."""

    index: int
    expression: Column | Metric
    profile: Profile
    graph: TableGraph
    edges: Ints
    path: tuple[Link, ...] = ()
    is_label: bool = False
    is_repeated: bool = False
    """Whether several of the view's rows share one of its cells."""
    fiscal_start: int = 1
    _parts: dict[str, Variable | None] = field(default_factory=dict)
    _sizes: dict[str, Variable] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.profile.name

    @property
    def kind(self) -> str:
        return self.profile.kind

    @property
    def measure(self) -> MeasureColumn | None:
        return self.profile.measure

    @property
    def is_signed(self) -> bool:
        """Whether it holds both sides of a ledger, so that its total is a net amount."""
        column, measure = self.profile.nodes.column, self.measure
        is_plain = self.profile.stems[-1:] in (("amount",), ("amt",)) and str(column.minimum).startswith("-")
        return bool(measure and (measure.sign_column or is_plain))

    @property
    def additivity(self) -> str | None:
        return self.measure.additivity if self.measure else None

    def _field(self, part: str, expression: Expression, values: Sequence[Any], name: str) -> Variable:
        part = "" if expression == self.expression else part
        kind = f"{self.kind} {part.removeprefix('fiscal ')}".strip()
        return Variable(name if part else self.name, expression, kind, (self,), part, by_node=values)

    def _extracted(self, part: str, extract: Extract | None, name: str) -> Variable | None:
        return self._field(part, extract.read(self.expression), extract.values, name) if extract else None

    @cached_property
    def value(self) -> Variable:
        nodes = self.profile.nodes
        keeps_odd = nodes.column.odd_count > 0
        values = [
            (text if keeps_odd else None) if value is None else _plain(value, nodes.column.grain)
            for text, value in zip(nodes.texts, nodes.values, strict=True)
        ]
        return self._field("", self.expression, values, self.name)

    @cached_property
    def number(self) -> Variable | None:
        return self._extracted("number", self.profile.number, f"number in {self.name}")

    @cached_property
    def second_number(self) -> Variable | None:
        return self._extracted("second number", self.profile.second_number, f"second number in {self.name}")

    @cached_property
    def day(self) -> Variable | None:
        """The date, as a number of days."""
        if not (days := self.profile.date):
            return None
        return self._field("date", days.read(self.expression), [day and day.toordinal() for day in days.values], "date")

    @cached_property
    def moment(self) -> Variable | None:
        """The date with its time of day where there is one, in days."""
        if self.profile.nodes.column.type != "datetime":
            return self.day
        values = [when and when.toordinal() + _seconds(when) / 86400 for when in self.profile.nodes.values]
        return self._field("", self.expression, values, self.name)

    @cached_property
    def time_of_day(self) -> Variable | None:
        if self.profile.nodes.column.type != "datetime":
            return self.number if self.kind == "time" else None
        hours, minutes, seconds = (call(unit, self.expression) for unit in ("hour", "minute", "second"))
        clock = added((arithmetic(hours, "*", 3600), arithmetic(minutes, "*", 60), seconds))
        return self._field("time", clock, [when and _seconds(when) for when in self.profile.nodes.values], "time")

    @cached_property
    def alphabetical(self) -> Variable:
        """The place of each text in the order that a plan sorts by."""
        codes, labels = self.value.coded
        places = np.argsort(sorted(range(len(labels)), key=lambda code: str(labels[code])))
        return Variable(self.name, self.expression, "alphabetical", (self,), by_row=as_floats(places.tolist())[codes])

    def size(self, unit: str) -> Variable:
        """The number of characters, words or items in each cell."""
        if unit not in self._sizes:
            nodes, pattern = self.profile.nodes, re.compile({"words": WORD, "items": ITEM}.get(unit, "."), re.DOTALL)
            sizes = [float(len(pattern.findall(text))) for text in nodes.texts]
            self._sizes[unit] = self._field(unit, SIZES[unit](self.expression), sizes, f"{unit} in {self.name}")
        return self._sizes[unit]

    @property
    def order(self) -> Variable | None:
        """What the column is sorted by."""
        return self.number or self.moment

    @property
    def is_numeric(self) -> bool:
        return self.profile.nodes.column.type in NUMBERS

    @property
    def is_text(self) -> bool:
        return self.profile.nodes.column.type == "text"

    def part(self, name: str) -> Variable | None:
        """A part of each cell: its year, month, weekday, hour, first part and so on."""
        if name not in self._parts:
            self._parts[name] = self._make_part(name)
        return self._parts[name]

    def _make_part(self, name: str) -> Variable | None:
        if name in self.profile.more:
            return self._extracted(name, self.profile.more[name], f"{name} of {self.name}")
        if name == "hour" and (time := self.time_of_day):
            hours = [None if seconds is None else float(seconds // 3600) for seconds in time.by_node]
            whole = call("floor", arithmetic(time.expression, "/", 3600))
            return self._field(name, DatePart("hour", self.expression) if time.part == "time" else whole, hours, name)
        grain = next((each for each in _DATE_PARTS if each == name.removeprefix("fiscal ")), None)
        if not (grain and (days := self.profile.date)):
            return None
        first_month = None if grain == name else self.fiscal_start
        # A fiscal year goes by the year in which it ends, so its first month moves to the next January.
        ahead = (13 - (first_month or 1)) % 12
        values = [day and _DATE_PARTS[grain](add_months(day, ahead) if ahead else day) for day in days.values]
        day = days.read(self.expression)
        of = day.of if isinstance(day, DatePart) else day
        return self._field(
            name, day if grain == "day" else DatePart(grain, of, first_month), values, name.removesuffix(" name")
        )

    def variable(self, expression: Expression, *, numeric: bool) -> Variable | None:
        """What it holds for that expression: as numbers, with dates in days, or else as values."""
        if unit := next((unit for unit, size in SIZES.items() if size(self.expression) == expression), None):
            return self.size(unit)
        options: list[Variable | None] = [self.number, self.second_number, self.moment, self.day, self.time_of_day]
        if not numeric or self.profile.truth:
            options = [self.value, *options[: 2 if numeric else 0]] if expression == self.expression else options[:2]
        if isinstance(expression, DatePart):
            part = self.part(f"{'fiscal ' * bool(expression.first_month)}{expression.grain}")
            options += [part] if not numeric or expression.grain in ("year", "half", "quarter", "hour") else []
        elif not numeric:
            options += [self.part(name) for name in (*self.profile.more, "day")]
        found = next((each for each in options if each and each.expression == expression), None)
        return None if numeric and found is self.value and self.profile.nodes.column.type == "text" else found


def _seconds(when: datetime) -> int:
    return when.hour * 3600 + when.minute * 60 + when.second


def _plain(value: Any, grain: str | None) -> Cell:
    if isinstance(value, date):
        return value.isoformat()[: 7 if grain == "month" else None]
    return value  # type: ignore[no-any-return]
