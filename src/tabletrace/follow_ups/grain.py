"""Edits take each row as one thing, as the planner's constructs do: a query is unrolled first, and rolled up after."""

from dataclasses import replace
from functools import partial

from tabletrace.builtin.grammar.grain import adds_up
from tabletrace.builtin.grammar.measures import statistic
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.follow_ups.edit import Unfit
from tabletrace.query.describing import name_of
from tabletrace.query.paths import measure_of
from tabletrace.query.rolling_up import rolled_up
from tabletrace.query.tree import (
    Aggregate,
    Among,
    Arithmetic,
    Branch,
    Case,
    Column,
    DatePart,
    Expression,
    GroupAverage,
    Measured,
    Output,
    Query,
    Scalar,
    Value,
)
from tabletrace.query.walking import columns_in, find, rewritten
from tabletrace.views.joined import JoinedView


def _is_a_document(view: JoinedView, key: Expression) -> bool:
    attribute = view.attribute_of(key)
    return bool(attribute and not attribute.path and attribute.profile.entity and attribute.profile.entity.is_document)


def _on_any_date(view: JoinedView, query: Query) -> Query:
    """Without the choice of a snapshot's last date, which is made anew."""
    start, read = query.start, columns_in((query.predicates, query.columns, None if query.measures else query.top))
    dates = {m.date for column in read if (m := measure_of(view.model, column)) and m.additivity == "snapshot"}
    if start and start.top and start.top.descending and dates & {column.name for column in columns_in(start.top)}:
        return replace(query, start=None, predicates=(*start.predicates, *query.predicates))
    return query


def unrolled(view: JoinedView, query: Query) -> tuple[Query, Output | None]:
    """The query as one about rows, and the key of the orders or periods that it took the totals of."""
    query, keys = _on_any_date(view, query), []

    def is_a_grain(key: Expression) -> bool:
        return isinstance(key, DatePart) or _is_a_document(view, key)

    def by_row(node: object) -> object:
        match node:
            case Aggregate("sum", Case((Branch(test, then),), None | Value("number", "0")), None):
                return Aggregate("sum", then, test)
            case Arithmetic("/", Aggregate("sum") as total, Aggregate("distinct", of)) if of and is_a_grain(of):
                keys.append(Output(of.grain if isinstance(of, DatePart) else name_of(of), of))
                return replace(total, function="average")
            case Aggregate("distinct", Column() as of) if _is_a_document(view, of):
                keys.append(Output(of.name, of))
        return node if isinstance(node, Among | Scalar) else None

    total, over = (each and each.expression for each in (next(iter(query.measures), None), query.summary))
    is_of_totals = isinstance(over, Aggregate) and over == Aggregate(over.function, Measured()) and not query.picks
    if is_of_totals and isinstance(over, Aggregate) and isinstance(total, Aggregate) and total.of:
        (key, *others), measure = query.dimensions, Output(name_of(total.of), total.of, query.measures[0].unit)
        if total.function == "sum" != over.function and is_a_grain(key.expression) and not (others or total.where):
            keys.append(key)
            query = replace(query, dimensions=(), measures=(statistic(over.function, measure),), summary=None)
    query = rewritten(query, by_row)
    for test in query.predicates:
        inner = test.query if isinstance(test, Among) and not test.is_settled else None
        if inner and inner.having and not inner.top and _is_a_document(view, inner.dimensions[0].expression):
            tests = rewritten(
                inner.having, lambda node: node.of if isinstance(node, Aggregate) and node.function == "sum" else None
            )
            if not any(any(find(tests, kind)) for kind in (Aggregate, Measured, GroupAverage)):
                keys.append(inner.dimensions[0])
                query = replace(query, predicates=(*(each for each in query.predicates if each != test), *tests))
    return query, next(iter(keys), None)


def at_grain(scope: Scope, query: Query, key: Output) -> Query:
    """The query with its tests and statistics taken of each key's total again."""
    is_a_period = isinstance(key.expression, DatePart)
    if key in query.dimensions or scope.at("lines").overlaps(scope.at("by").shifted(1)):
        return query
    is_an_amount = partial(adds_up, scope)
    query = rolled_up(query, key, is_an_amount, measures_only=is_a_period)
    by_row = (
        each for each in find(query.measures, Aggregate) if each.function in ("median", "min", "max", "deviation")
    )
    if any(each.of and is_an_amount(each.of) for each in by_row):
        raise Unfit(f"Only an average can be taken per {key.name} within each group.")
    return query
