"""Makes a query about rows one about the things that have several rows each, such as orders on order lines."""

from collections.abc import Callable
from dataclasses import replace

from tabletrace.query.building import MEASURED, arithmetic
from tabletrace.query.tree import (
    Aggregate,
    Among,
    Between,
    Compare,
    Expression,
    GroupAverage,
    Measured,
    Output,
    Query,
    Scalar,
)
from tabletrace.query.walking import columns_in, rewritten

AddsUp = Callable[[Expression], bool]

_OF_TOTALS = ("average", "median", "min", "max", "deviation")


def rolled_up(query: Query, key: Output, adds_up: AddsUp, *, measures_only: bool = False) -> Query:
    """Wherever the query tests, ranks, lists or averages an amount that `adds_up`, it takes each key's total."""
    if not measures_only:
        query = _rows_rolled_up(query, key, adds_up)
    if not query.measures or key in query.dimensions:
        return query
    (first, *others), only = query.measures, query.measures[0].expression
    is_alone = not (others or query.dimensions or query.comparison or query.summary)
    if is_alone and isinstance(only, Aggregate) and only.function in _OF_TOTALS and only.of and adds_up(only.of):
        summary = Output(f"{first.name} per {key.name}", Aggregate(only.function, Measured()), first.unit)
        total = Output(f"total for the {key.name}", replace(only, function="sum"), first.unit)
        return replace(query, dimensions=(key,), measures=(total,), summary=summary)

    def averaged(node: object) -> object:
        if isinstance(node, Aggregate) and node.function == "average" and node.of and adds_up(node.of):
            return arithmetic(replace(node, function="sum"), "/", replace(node, function="distinct", of=key.expression))
        return None

    measures, having, top = rewritten((query.measures, query.having, query.top), averaged)
    return replace(query, measures=measures, having=having, top=top)


def _total(output: Output) -> Output:
    name = output.name if output.name.lower().startswith("total") else f"total {output.name}"
    return Output(name, Aggregate("sum", output.expression), output.unit)


def _of_totals(test: Expression, adds_up: AddsUp) -> Expression | None:
    """A test of an amount against a number or its own average, as a test of its total."""
    if isinstance(test, Between) and adds_up(test.subject):
        return replace(test, subject=Aggregate("sum", test.subject))
    if not isinstance(test, Compare) or not adds_up(test.left) or columns_in(test.right):
        return None
    total = Aggregate("sum", test.left)
    if not isinstance(test.right, Scalar):
        return replace(test, left=total)
    is_average = test.right.query.measures[0].expression == Aggregate("average", test.left)
    return replace(test, left=total, right=GroupAverage(total)) if is_average else None


def _rows_rolled_up(query: Query, key: Output, adds_up: AddsUp) -> Query:
    if query.start:
        start = _rows_rolled_up(replace(query.start, columns=(key,)), key, adds_up)
        if not start.measures:
            return query
        return replace(
            query, start=None, predicates=(*start.predicates, *query.predicates, Among((key.expression,), start))
        )
    tests = {test: _of_totals(test, adds_up) for test in query.predicates}
    having, kept = tuple(filter(None, tests.values())), tuple(test for test, total in tests.items() if not total)
    top = query.top if query.top and not query.measures and adds_up(query.top.by.expression) else None
    amounts = tuple(_total(column) for column in query.columns if adds_up(column.expression))
    labels = tuple(column for column in query.columns if not adds_up(column.expression))
    if not (having or top or amounts):
        return query
    ranked = top and replace(top, by=_total(top.by))
    tested = (
        test.subject if isinstance(test, Between) else test.left
        for test in having
        if isinstance(test, Between | Compare)
    )
    measures = amounts or (ranked.by if ranked else Output("total", next(tested)),)
    ranked = replace(ranked, by=MEASURED) if ranked and ranked.by == measures[0] else ranked
    groups = Query(query.source, predicates=kept, dimensions=(key,), measures=measures, having=having, top=ranked)
    if query.columns and labels in ((), (key,)) and (top or not query.top):
        return replace(groups, shows="measures" if not labels else "both" if amounts else "labels")
    if not (having or top):
        return query
    chosen = Among((key.expression,), replace(groups, shows="labels"))
    return replace(query, predicates=(*kept, chosen), top=None if top else query.top, distinct=bool(query.columns))
