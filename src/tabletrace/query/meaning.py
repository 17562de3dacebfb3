"""What the semantic model makes of a query's columns and totals, as plainer expressions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from tabletrace.plans.definitions import is_aggregate_measure
from tabletrace.query.building import all_of, arithmetic, call, compare, conjuncts, one_of, value
from tabletrace.query.errors import QueryError
from tabletrace.query.parsing import Parser
from tabletrace.query.paths import measure_of, stored
from tabletrace.query.tree import (
    Aggregate,
    Branch,
    Case,
    Column,
    DatePart,
    During,
    Expression,
    Metric,
    OneOf,
    Opaque,
    Output,
    Query,
    RowNumber,
    Top,
    Value,
)
from tabletrace.query.walking import columns_in, find, rewritten
from tabletrace.semantics.model import MeasureColumn, SemanticModel

_T = TypeVar("_T")
_PERIOD_HEADER = re.compile(r"(?<![a-z])(year|yr|fy|half|quarter|qtr|month|week|period)(?![a-z])", re.IGNORECASE)
_COUNTED_ONCE = ("sum", "average", "median", "deviation", "count")


def in_its_unit(model: SemanticModel, column: Column) -> Expression:
    """Cents as the major unit, and a weight in grams whatever its row's unit."""
    raw: Expression = replace(column, as_stored=True)
    if column.as_stored or not (measure := measure_of(model, column)):
        return raw
    if measure.scale != 1:
        raw = arithmetic(raw, "*", measure.scale)
    if (units := measure.unit_column) and units.factors:
        named = replace(column, name=units.column, as_stored=True)
        branches = (Branch(one_of(named, [cell]), value(factor)) for cell, factor in units.factors.items())
        raw = arithmetic(raw, "*", Case(tuple(branches)))
    return raw


def is_converted(model: SemanticModel, column: object) -> bool:
    return isinstance(column, Column) and not isinstance(in_its_unit(model, column), Column)


def with_taught_measures(model: SemanticModel, root: _T) -> _T:
    """With the measures that feedback taught written out, so that a plan still runs once that is withdrawn."""
    tables = model.tables
    taught = {(t, m.name): m for t in tables for m in tables[t].definitions.measures if m.origin == "taught"}

    def named(table: str, name: str) -> Expression:
        for each in tables[table].columns:
            if each.name.lower() == name.lower():
                return Column(table, each.name, as_stored=is_converted(model, Column(table, each.name)))
        known = (each.name for each in tables[table].definitions.measures if each.name.lower() == name.lower())
        metric = Metric(table, next(known, name), is_aggregate_measure(tables[table], name))
        return written(metric) or metric

    def is_a_date(subject: Expression) -> bool:
        return bool(isinstance(subject, Column) and (c := stored(model, subject)) and c.type in ("date", "datetime"))

    def written(node: object) -> Expression | None:
        if not (isinstance(node, Metric) and (measure := taught.get((node.table, node.name)))):
            return None
        return Parser(partial(named, node.table), lambda *_: node, is_a_date).expression(measure.expression)

    return rewritten(root, written) if taught else root


def _measures(model: SemanticModel, aggregate: Aggregate) -> list[tuple[Column, MeasureColumn]]:
    return [(c, measure) for c in find(aggregate.of, Column) if (measure := measure_of(model, c))]


def as_totalled(model: SemanticModel, aggregate: Aggregate, query: Query) -> tuple[Expression, str | None]:
    """The total of a rate or of marked amounts, and what to tell the user of it. Others are left as they are."""
    column, measure = aggregate.of, measure_of(model, aggregate.of)
    if aggregate.function != "sum" or not (measure and isinstance(column, Column)):
        return aggregate, None
    if parts := measure.parts:
        above, below = (replace(column, name=name, as_stored=True) for name in (parts.numerator, parts.denominator))
        total: Expression = replace(aggregate, of=above)
        if parts.less:
            total = arithmetic(total, "-", replace(aggregate, of=replace(above, name=parts.less)))
        total = total if parts.scale == 1 else arithmetic(parts.scale, "*", total)
        note = f"Worked out {column.name} from the totals of {parts.numerator} and {parts.denominator}."
        return arithmetic(total, "/", replace(aggregate, of=below)), note
    if signs := measure.sign_column:
        mark = replace(column, name=signs.column, as_stored=False)
        wheres = tuple(each.where for each in (aggregate, *find(query.measures, Aggregate)))
        # "Total debits" asks for one side, which has no sign.
        if mark not in columns_in((query.predicates, query.dimensions, query.comparison, wheres)):
            signed = Case((Branch(one_of(mark, signs.negative), arithmetic(-1, "*", column)),), column)
            note = f"Took away the rows where {signs.column} is {' or '.join(signs.negative)}."
            return replace(aggregate, of=signed), note
    return aggregate, None


@dataclass(frozen=True)
class Once:
    """The rows that an aggregate must keep to, so that nothing is counted twice."""

    name: str
    test: Expression
    note: str
    top: Top | None = None
    """Set where the rows are simply those of the first or the last date."""


def snapshot_of(model: SemanticModel, aggregate: Aggregate) -> tuple[Column, MeasureColumn] | None:
    """The snapshot that a total is of, alone or at a price, as in stock times unit cost."""
    measures = _measures(model, aggregate) if aggregate.function == "sum" else []
    if any(measure.additivity == "additive" for _, measure in measures):
        return None
    return next(((c, measure) for c, measure in measures if measure.additivity == "snapshot" and measure.date), None)


def _owner_keys(column: Column, measure: MeasureColumn) -> tuple[Expression, ...]:
    """What tells apart the things and periods that a repeated measure belongs to."""
    period = measure.period
    names = [*measure.entity_columns, *(period.columns if period else [])]
    keys = [replace(column, name=name, as_stored=False) for name in names]
    if period and period.grain:
        return (*keys[:-1], DatePart("year", keys[-1]), DatePart(period.grain, keys[-1]))
    return tuple(keys)


def _repeated(model: SemanticModel, aggregate: Aggregate) -> tuple[Column, MeasureColumn] | None:
    measures = _measures(model, aggregate) if aggregate.function in _COUNTED_ONCE else []
    owners = {_owner_keys(*each) for each in measures}
    return measures[0] if len(owners) == 1 and all(owners) else None


def repeated_for(model: SemanticModel, aggregate: Aggregate) -> list[Column]:
    """The key of the entity whose amount it is, where that stands on each of the entity's rows."""
    if repeated := _repeated(model, aggregate):
        return [replace(repeated[0], name=name, as_stored=False) for name in repeated[1].entity_columns]
    return []


def is_a_period(model: SemanticModel, expression: Expression) -> bool:
    """Whether it reads only dates, and columns such as Year and Month."""

    def is_a_time(column: Column) -> bool:
        is_a_date = (profile := stored(model, column)) is not None and profile.type in ("date", "datetime")
        return is_a_date or bool(_PERIOD_HEADER.search(column.name) and not measure_of(model, column))

    columns = list(find(expression, Column))
    return bool(columns) and all(map(is_a_time, columns))


def is_about_time(model: SemanticModel, expression: Expression, date: Column) -> bool:
    """Whether it is about that date. Another date, such as the day an account was opened, is not."""
    columns = set(find(expression, Column)) - {date}
    is_another = any(
        (c := stored(model, each)) and c.type in ("date", "datetime") and each.table == date.table for each in columns
    )
    return (not columns and date in find(expression, Column)) or (is_a_period(model, expression) and not is_another)


def _window(function: str, over: str, partition: Sequence[Expression], **more: Expression) -> Opaque:
    keys = {f"k{place}": key for place, key in enumerate(dict.fromkeys(partition))}
    clauses = " ".join(filter(None, [f"PARTITION BY {', '.join(keys)}" * bool(keys), over]))
    return Opaque(f"{function} OVER ({clauses})", tuple(Output(name, each) for name, each in (keys | more).items()))


def counted_once(model: SemanticModel, aggregate: Aggregate, query: Query) -> Once | None:
    dimensions = [dimension.expression for dimension in query.dimensions]
    if snapshot := snapshot_of(model, aggregate):
        return _on_one_date(model, aggregate, dimensions, *snapshot)
    if repeated := _repeated(model, aggregate):
        keys, owner = _owner_keys(*repeated), repeated[1].owner()
        apart = [call("coalesce", aggregate.where, False)] if aggregate.where else []
        # An amount that stands on an order's first line only is blank on the others.
        place = _window("row_number()", "ORDER BY x IS NULL", [*keys, *dimensions, *apart], x=aggregate.of or keys[0])
        names = " and ".join(column.name for column in find(aggregate.of, Column))
        note = f"{names} is repeated on each row of its {owner}, so it was counted once for each."
        return Once(f"first row of its {owner}", compare(place, "=", 1), note)
    return None


def _on_one_date(
    model: SemanticModel, aggregate: Aggregate, dimensions: list[Expression], column: Column, measure: MeasureColumn
) -> Once:
    dated = replace(column, name=measure.date or "", as_stored=False)
    parser = Parser(lambda name: replace(dated, name=name), lambda *_: dated, lambda _: False)
    date = parser.expression(measure.date_order) if measure.date_order else dated
    periods = [each for each in dimensions if is_about_time(model, each, dated)]
    tests = conjuncts(aggregate.where) if aggregate.where else ()
    timed = [test for test in tests if is_about_time(model, test, dated)]
    is_opening = aggregate.is_opening or measure.is_opening
    end = "first" if is_opening else "last"
    note = f"{column.name} is stated anew for each {dated.name}, so only the {end} one was used."
    within = [call("coalesce", all_of(timed), False)] if timed else []
    if measure.per is None:
        edge = _window(f"{'min' if is_opening else 'max'}(d)", "", [*periods, *within], d=date)
        return Once(
            f"{end} {dated.name}",
            compare(date, "=", edge),
            note,
            None if periods or timed else Top(Output(dated.name, date), not is_opening, 1),
        )
    entities = [replace(dated, name=name) for name in measure.per]
    if periods and not set(entities) <= set(dimensions):
        raise QueryError(
            f"{column.name} is not stated for every {' and '.join(measure.per)} in every period, so the periods "
            f"have no totals. Ask for it by {' and '.join(measure.per)} too, or for one date."
        )
    by_date, by_row = ("DESC" * is_down for is_down in (not is_opening, measure.newest_first == is_opening))
    order = f"ORDER BY x IS NULL, d {by_date}, r {by_row}"
    place = _window("row_number()", order, [*entities, *periods, *within], x=column, d=date, r=RowNumber())
    return Once(f"{end} row", compare(place, "=", 1), note)


def up_to_period_end(model: SemanticModel, query: Query, aggregates: Sequence[object]) -> Query:
    """A running balance in March is that of each account's last row up to March, even if it had none in March."""
    snapshots = [snapshot_of(model, a) if isinstance(a, Aggregate) and not a.is_opening else None for a in aggregates]
    dates = {replace(found[0], name=found[1].date or "") if found and found[1].per else None for found in snapshots}
    if (
        len(dates) != 1
        or not (date := dates.pop())
        or any(is_about_time(model, d.expression, date) for d in query.dimensions)
    ):
        return query

    def widened(test: Expression) -> Expression:
        is_closed = isinstance(test, During) and test.period.has_year and test.period.last
        if is_closed and isinstance(test, During) and is_about_time(model, test, date):
            return replace(test, period=test.period.bounding("<="))
        return test

    return replace(query, predicates=tuple(map(widened, query.predicates)))


def with_years(model: SemanticModel, query: Query) -> Query:
    """A quarter or a half has its year beside it, where the rows may span several."""
    dimensions: list[Output] = []
    for dimension in query.dimensions:
        part = dimension.expression
        if isinstance(part, DatePart) and part.grain in ("quarter", "half") and _spans_years(model, query, part):
            year = Output("year" if part.first_month is None else "fiscal year", replace(part, grain="year"))
            dimensions += [year] * (year not in query.dimensions)
        elif isinstance(part, Column) and (own := _own_fiscal_year(model, query, part)):
            dimensions.append(Output(own.name, own))
        dimensions.append(dimension)
    return query if len(dimensions) == len(query.dimensions) else replace(query, dimensions=tuple(dimensions))


def _own_fiscal_year(model: SemanticModel, query: Query, quarter: Column) -> Column | None:
    """The column that a table's own fiscal quarter needs beside it."""
    fiscal = model.models[quarter.table].time.fiscal_columns if quarter.table in model.models else None
    if not fiscal or quarter.name != fiscal.quarter or len(fiscal.years) < 2 or query.comparison:
        return None
    year = replace(quarter, name=fiscal.year)
    is_fixed = any(
        isinstance(test, OneOf) and (test.subject, len(test.values)) == (year, 1) for test in query.predicates
    )
    return None if is_fixed or year in columns_in(query.dimensions) else year


def _spans_years(model: SemanticModel, query: Query, part: DatePart) -> bool:
    column = next(find(part, Column), None)
    profile = column and stored(model, column)
    if not (column and profile and profile.type in ("date", "datetime") and profile.minimum and profile.maximum):
        return True
    first, last = profile.minimum[:7], profile.maximum[:7]
    for test in query.predicates:
        if isinstance(test, During) and test.period.has_year and column in columns_in(test):
            first = max(first, str(test.period.first or first)[:7])
            last = min(last, str(test.period.last or last)[:7])
        elif isinstance(test, OneOf) and len(test.values) == 1 and is_about_time(model, test, column):
            (year,) = test.values
            if isinstance(year, Value) and re.fullmatch(r"(19|20)\d\d", year.text) and part.first_month is None:
                return False
    opening = part.first_month or 1
    return len({int(month[:4]) - (int(month[5:]) < opening) for month in (first, last)}) > 1
