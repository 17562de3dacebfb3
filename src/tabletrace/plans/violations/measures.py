"""Measures that are added up or compared in a way that their meaning does not allow."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tabletrace.plans.connection import Connection
from tabletrace.plans.relation import Relation
from tabletrace.plans.results import Violation
from tabletrace.plans.sql import string
from tabletrace.plans.terms import Source, SourceColumn
from tabletrace.plans.violations.tracing import Trait, Use, meets_twice, mixes, uses_in
from tabletrace.plans.wording import listed
from tabletrace.semantics.headers import header
from tabletrace.semantics.model import MeasureColumn, TableModel
from tabletrace.semantics.spellings import key_sql

_COMPARING = frozenset({"sum", "avg", "median", "min", "max", "rank", "stddev", "quantile_cont", "quantile_disc"})
_EVERY_ROW = Trait((), lambda _: "0")


@dataclass(frozen=True)
class _Measured:
    """One measure in one use."""

    connection: Connection
    use: Use
    column: SourceColumn
    measure: MeasureColumn
    others: list[MeasureColumn]
    """The other measures in the same expression."""

    @property
    def is_summed(self) -> bool:
        return self.use.function == "sum" and self.column in self.use.term.amounts

    def heeds(self, name: str) -> bool:
        """Whether the expression reads that column too, as a CASE on the unit or on the debit mark does."""
        return any(each.profile.name == name for each in self.use.term.sources | self.use.term.chosen_by)


def check_measures(
    connection: Connection, relation: Relation, models: Mapping[Source, TableModel]
) -> Iterator[Violation]:
    for use in uses_in(relation):
        columns = sorted(use.term.sources, key=lambda column: column.index) if use.function in _COMPARING else []
        measures = {c: m for c in columns if not c.source.totals and (m := models[c.source].measure(c.profile.name))}
        for column, measure in measures.items():
            measured = _Measured(connection, use, column, measure, [m for m in measures.values() if m is not measure])
            yield from filter(None, (check(measured) for check in (_snapshot, _repeated, _ratio, _units, _signs)))


def _snapshot(it: _Measured) -> Violation | None:
    measure, name = it.measure, it.measure.column
    # Closing less opening stock is a movement, and a total divided by the number of dates is an average.
    is_flow = any(other.additivity in ("additive", "snapshot") for other in it.others)
    dates = [each for each in (measure.date, measure.year) if each]
    counts = (each.term for each in uses_in(it.use.relation) if each.function == "distinct count")
    is_averaged = any(column.profile.name in dates for term in counts for column in term.sources)
    if measure.additivity != "snapshot" or not it.is_summed or is_averaged:
        return None
    if is_flow and (it.use.term.is_difference or all(other.additivity != "snapshot" for other in it.others)):
        return None
    if measure.per is None:
        if not dates or not mixes(it.connection, it.use, it.column, Trait(dates), through={"sum"}):
            return None
        return Violation(
            f"{name} is stated anew for each {measure.date}, and this adds up several of them. "
            f"Keep the rows of one {measure.date} first, such as the last."
        )
    if not meets_twice(it.connection, it.use, it.column, Trait(measure.per) if measure.per else _EVERY_ROW):
        return None
    each = f" of each {listed(measure.per)}" if measure.per else ""
    return Violation(f"{name} is stated anew on each row, and this adds up several. Keep the last row{each} first.")


def _repeated(it: _Measured) -> Violation | None:
    period, owner = it.measure.period, it.measure.owner()
    is_counted = it.use.function in ("sum", "avg", "median") and it.column in it.use.term.amounts
    if not (owner and is_counted) or any(other.owner() != owner for other in it.others):
        return None

    def sql(cells: Sequence[str]) -> str:
        last = f"date_trunc('{period.grain}', {cells[-1]})" if period and period.grain else cells[-1]
        return " || '|' || ".join([*cells[:-1], last])

    columns = [*it.measure.entity_columns, *(period.columns if period else [])]
    if not meets_twice(it.connection, it.use, it.column, Trait(columns, sql)):
        return None
    return Violation(
        f"{it.measure.column} is repeated on each row of its {owner}, and this counts it more than once. "
        f"Keep one row for each {owner} first."
    )


def _ratio(it: _Measured) -> Violation | None:
    if not (it.measure.additivity == "ratio" and it.is_summed) or it.others:
        return None
    if not meets_twice(it.connection, it.use, it.column, _EVERY_ROW):
        return None
    message = f"{it.measure.column} is a ratio, and ratios do not add up."
    if parts := it.measure.parts:
        less = f" less the total {parts.less}" if parts.less else ""
        message += f" Divide the total {parts.numerator}{less} by the total {parts.denominator}."
    return Violation(message)


def _units(it: _Measured) -> Violation | None:
    units, term, name = it.measure.unit_column, it.use.term, it.measure.column
    if (
        not units
        or it.heeds(units.column)
        or not (it.column in term.amounts or (it.measure.is_money and term.is_money))
    ):
        return None
    if it.measure.is_money and any(_is_exchange_rate(other, it) for other in term.sources - {it.column}):
        return None
    # A quantity at its price is money, whatever the quantity's unit.
    if not it.measure.is_money and any(other.additivity == "non_additive" for other in it.others):
        return None
    sizes = " ".join(f"WHEN {string(cell)} THEN '{factor}'" for cell, factor in units.factors.items())
    unit = f"CASE <cell> {sizes} ELSE {key_sql('<cell>')} END" if sizes else key_sql("<cell>")
    trait = Trait([units.column], lambda cells: unit.replace("<cell>", f"CAST({cells[0]} AS VARCHAR)"))
    if not mixes(it.connection, it.use, it.column, trait, through=_COMPARING):
        return None
    verb = (
        "adds them up" if it.use.function == "sum" else "averages them" if it.use.function == "avg" else "compares them"
    )
    message = f"{name} is in several {'currencies' if it.measure.is_money else 'units'}, named in {units.column}, "
    message += f"and this {verb} as if they were one. "
    if units.factors:
        factors = listed([f"{cell} by {factor:g}" for cell, factor in units.factors.items() if factor != 1])
        message += f"Convert first: multiply {factors}."
    else:
        message += f"Keep to one {units.column}, or give a figure for each."
    return Violation(message, units.column if it.use.relation.grouping else None)


def _is_exchange_rate(column: SourceColumn, it: _Measured) -> bool:
    said = header(column.profile.name)
    return said.has("converted") or (
        "rate" in said.words and (column.source is not it.column.source or not said.subject[1:])
    )


def _signs(it: _Measured) -> Violation | None:
    signs = it.measure.sign_column
    if not (signs and signs.negative and it.is_summed) or it.heeds(signs.column):
        return None
    marks = ", ".join(map(string, signs.negative))
    is_debit = Trait([signs.column], lambda cells: f"(CAST({cells[0]} AS VARCHAR) IN ({marks}))")
    if not mixes(it.connection, it.use, it.column, is_debit, through={"sum"}):
        return None
    return Violation(
        f"{it.measure.column} has no sign of its own, and this adds debits to credits. "
        f"Take away the rows where {signs.column} is {listed(signs.negative, 'or')}, or keep to one side."
    )
