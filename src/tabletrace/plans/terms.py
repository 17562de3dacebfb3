"""A checked expression: its SQL, and what is known about its values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import IntEnum
from typing import Literal

from tabletrace.plans.errors import StepError, shown
from tabletrace.plans.sql import string
from tabletrace.semantics.model import DimensionColumn
from tabletrace.tables.definitions import ColumnDefinition
from tabletrace.tables.offsets import offset_sql
from tabletrace.tables.table import Column, ColumnType, Table

TermType = ColumnType | Literal["interval", "null"]

NUMBERS = ("integer", "decimal", "duration")
MOMENTS = ("date", "datetime")
MONTH = "month"
"""Stands in for the unit of a date that names a whole month."""

SPELLING, USUAL = '"spelling"', '"usual spelling"'
"""The columns of a table of spellings."""

_UNDEFINED = ColumnDefinition()
_OPENING_NUMBER = re.compile(r"\W{0,2}(\d[\d,]*)")


class Binding(IntEnum):
    """How tightly an operator binds, so that SQL gets only the parentheses that it needs."""

    OR = 1
    AND = 2
    NOT = 3
    COMPARISON = 4
    SUM = 5
    PRODUCT = 6
    SIGN = 7
    ATOM = 8


@dataclass(frozen=True, eq=False)
class Source:
    """A table's data rows, or its total rows."""

    table: Table
    totals: bool = False

    @property
    def name(self) -> str:
        return f"{self.table.name} totals" if self.totals else self.table.name

    @property
    def row_count(self) -> int:
        return self.table.schema.total_row_count if self.totals else self.table.schema.row_count


@dataclass(frozen=True)
class SourceColumn:
    source: Source
    index: int

    @property
    def profile(self) -> Column:
        return self.source.table.columns[self.index]

    @property
    def has_blanks(self) -> bool:
        return self.source.table.schema.null_count(self.index) > 0

    @property
    def definition(self) -> ColumnDefinition:
        wanted = self.profile.name.casefold()
        defined = self.source.table.definitions.columns.items()
        return next((definition for name, definition in defined if name.casefold() == wanted), _UNDEFINED)


@dataclass(frozen=True, eq=False)
class Respelt:
    dimension: DimensionColumn
    table: str
    """The name of the query that holds all of the column's spellings."""


@dataclass(frozen=True)
class CheckedExpression:
    sql: str
    type: TermType
    unit: str | None = None
    binding: Binding = Binding.ATOM
    literal: str | Decimal | bool | None = None

    digits: int = 19
    """The most digits that an exact number has."""
    scale: int | None = 0
    """The digits after the point of an exact number, and None for a double."""
    is_label: bool = False
    """A number that names rather than measures, such as a year, and takes no thousands separators."""
    calendar: tuple[str, ...] = ()
    """For the name of a weekday or month, all such names in order."""
    from_percent: bool = False
    """A product in which a percentage was divided by 100."""
    hundredfold: bool = False
    """A product with the literal 100."""
    is_ratio: bool = False
    """A share or a growth rate, which 100 turns into a percentage."""
    is_factor: bool = False
    """One plus or minus some percentages."""
    is_count: bool = False
    is_money: bool = False
    is_clock: bool = False
    """A duration that is a time of day."""
    hours_first: bool = False
    """A duration for which '3:45' is hours and minutes."""

    is_cell: bool = False
    """Whether every value is some cell's."""
    text: str | None = None
    """The SQL of the cell as it was written, where a cast to text would not give that."""
    has_odd: bool = False
    """Whether a null may stand for a written cell that does not fit the type."""
    usual_offset: int | None = None
    """Set on a time whose `text` may state an offset from UTC that other times do not share."""
    column: SourceColumn | None = None
    """The column whose cells these are, perhaps seen through `lens`."""
    lens: Literal["lower", "upper", "folded"] | None = None
    respelt: Respelt | None = None
    """Set where `canonical` has given the cells of `column` their usual spellings."""

    sources: frozenset[SourceColumn] = frozenset()
    """The columns that the value is computed from."""
    amounts: frozenset[SourceColumn] = frozenset()
    """Those of them that it is an amount of, as `price * 2` is of the price, and a count or a share of it is not."""
    is_difference: bool = False
    chosen_by: frozenset[SourceColumn] = frozenset()
    """The columns that the tests of its CASEs read."""
    grain: frozenset[str] = frozenset()
    """The row ids that the value belongs to. Where they repeat, a sum would count it twice."""
    weight: int = 1
    """The size of the expression with derived columns written out, as DuckDB's optimiser may do."""
    width: float = 1
    """How many times longer than a cell its text can be."""

    def within(self, binding: int) -> str:
        """The SQL as an operand of an operator that binds so tightly."""
        return self.sql if self.binding >= binding else f"({self.sql})"

    @property
    def is_double(self) -> bool:
        return self.type in NUMBERS and self.scale is None

    @property
    def column_type(self) -> ColumnType:
        return "text" if self.type == "null" or self.type == "interval" else self.type

    @property
    def name(self) -> str:
        """What to call it in a message."""
        return self.sql if len(self.sql) <= 60 else self.sql[:59] + "…"


NULL = CheckedExpression("NULL", "null", width=0)


def computed(
    sql: str,
    type: TermType,
    operands: Sequence[CheckedExpression],
    *,
    unit: str | None = None,
    binding: Binding = Binding.ATOM,
    digits: int = 19,
    scale: int | None = 0,
) -> CheckedExpression:
    """A term made from others."""
    return CheckedExpression(
        sql,
        type,
        unit,
        binding,
        digits=min(digits, 38),
        scale=scale,
        is_money=type in ("integer", "decimal") and any(operand.is_money for operand in operands),
        sources=frozenset().union(*(operand.sources for operand in operands)),
        amounts=frozenset().union(*(operand.amounts for operand in operands if type in NUMBERS)),
        chosen_by=frozenset().union(*(operand.chosen_by for operand in operands)),
        grain=frozenset().union(*(operand.grain for operand in operands)),
        weight=1 + sum(operand.weight for operand in operands),
        width=max((operand.width for operand in operands), default=1) if type == "text" else 1,
        hours_first=type == "duration" and any(operand.hours_first for operand in operands),
    )


def unitless(term: CheckedExpression) -> CheckedExpression:
    """A number that is worked out from amounts and is not one itself, such as a count or a correlation."""
    return replace(term, is_money=False, amounts=frozenset())


def condition(
    sql: str, operands: Sequence[CheckedExpression], binding: Binding = Binding.COMPARISON
) -> CheckedExpression:
    """A test. Counting the rows that pass it is a count of rows, so it has no grain."""
    return replace(computed(sql, "boolean", operands, binding=binding), grain=frozenset())


def rewritten(term: CheckedExpression, sql: str, binding: Binding = Binding.ATOM) -> CheckedExpression:
    """A value of the same kind and unit that is no longer a cell or a literal."""
    plain = replace(term, is_cell=False, text=None, has_odd=False, column=None, lens=None, respelt=None)
    return replace(plain, sql=sql, binding=binding, literal=None)


def text_literal(text: str) -> CheckedExpression:
    return CheckedExpression(string(text), "text", literal=text, width=len(text) / 100)


def number_literal(number: Decimal) -> CheckedExpression:
    binding = Binding.SIGN if number.is_signed() else Binding.ATOM
    if not number.is_finite() or abs(number.adjusted()) > 300:
        raise StepError(f"the number {shown(str(number))} is out of range")
    whole, _, fraction = f"{abs(number):f}".partition(".")
    digits = len(whole) + len(fraction)
    if digits > 38:
        return CheckedExpression(f"{float(number):.17e}", "decimal", binding=binding, literal=number, scale=None)
    kind: TermType = "decimal" if fraction else "integer"
    return CheckedExpression(f"{number:f}", kind, binding=binding, literal=number, digits=digits, scale=len(fraction))


def boolean_literal(value: bool) -> CheckedExpression:
    return CheckedExpression(str(value).upper(), "boolean", literal=value)


def written(term: CheckedExpression) -> CheckedExpression:
    """A cell as it was written, and any other value as text."""
    if term.text is not None:
        return computed(term.text, "text", [term])
    if term.type == "text":
        return term
    if term.type == "date" and term.unit == MONTH:
        return computed(f"strftime({term.sql}, '%Y-%m')", "text", [term])
    return computed(f"CAST({term.sql} AS VARCHAR)", "text", [term])


def as_text(term: CheckedExpression) -> CheckedExpression:
    return term if term.type == "text" else written(term)


def as_number(term: CheckedExpression, use: str) -> CheckedExpression:
    """The term as a number; true counts as 1."""
    if term.type in NUMBERS or term.type == "null":
        return term
    if term.type == "boolean":
        return computed(f"CAST({term.sql} AS INTEGER)", "integer", [term], digits=1)
    if (number := parse_number(term)) is not None:
        return number_literal(number)
    if isinstance(term.literal, str):
        raise StepError(f"{use} needs a number, but {term.name} is text; a column's name goes in double quotes")
    advice = f"use number({term.name}) to read the number in it" if term.type == "text" else "use year() or date_diff()"
    raise StepError(f"{use} needs a number, but {term.name} is of type {term.type}; {advice}")


def as_condition(term: CheckedExpression, use: str) -> CheckedExpression:
    if term.type not in ("boolean", "null"):
        raise StepError(f"{use} needs a condition, but {term.name} is of type {term.type}; compare it with a value")
    return term


def parse_number(term: CheckedExpression) -> Decimal | None:
    """The number in a string literal such as '1,200'."""
    if not isinstance(term.literal, str):
        return None
    head, point, fraction = term.literal.strip().partition(".")
    first, *groups = head.removeprefix("-").split(",")
    digits = first + "".join(groups) + fraction
    if digits.isascii() and digits.isdigit() and all(len(group) == 3 for group in groups):
        return Decimal(head.replace(",", "") + point + fraction)
    return None


def whole_literal(term: CheckedExpression, use: str) -> int:
    number = term.literal if isinstance(term.literal, Decimal) else parse_number(term)
    if number is None or number != number.to_integral_value() or abs(number) > 10**9:
        raise StepError(f"{use} must be a whole number, written out")
    return int(number)


def string_literal(term: CheckedExpression, use: str) -> str:
    if not isinstance(term.literal, str):
        raise StepError(f"{use} must be text in single quotes")
    return term.literal


def check_orderable(term: CheckedExpression) -> None:
    """Refuses to put numbers in alphabetical order, where "9" comes after "12"."""
    if term.type != "text" or term.column is None or term.lens or term.column.profile.is_code:
        return
    examples = term.column.profile.examples
    lengths = [len(number[1]) for example in examples if (number := _OPENING_NUMBER.match(example))]
    if 2 * len(lengths) > len(examples) and len(set(lengths)) > 1:
        raise StepError(
            f"{term.name} is text, so '9' would sort after '12'; use number({term.name}), date_in({term.name}) or "
            f"seconds({term.name}), or lower({term.name}) for alphabetical order"
        )


def sort_key(term: CheckedExpression) -> str:
    """SQL that puts the values in order, with weekdays and months as the calendar has them."""
    if term.calendar:
        return f"list_position([{', '.join(map(string, term.calendar))}], {term.sql})"
    return in_utc(term)[0].sql


def in_utc(*terms: CheckedExpression) -> Sequence[CheckedExpression]:
    """The same instants, to be ordered or subtracted, where all the terms are times with offsets."""
    if not all(term.text and term.usual_offset is not None and term.type == "datetime" for term in terms):
        return terms
    return [
        rewritten(t, f"({t.sql} - to_minutes(coalesce({offset_sql(str(t.text))}, {t.usual_offset})))") for t in terms
    ]
