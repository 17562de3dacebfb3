"""From a query to the plan that computes it, by the semantic model."""

from dataclasses import dataclass, replace

from tabletrace.plans import steps
from tabletrace.plans.sql import quoted
from tabletrace.query.building import call, conjuncts, percentage
from tabletrace.query.comparisons import CHOICE, combined, unit_of
from tabletrace.query.describing import name_of
from tabletrace.query.errors import QueryError
from tabletrace.query.groups import grouped
from tabletrace.query.meaning import is_a_period, is_converted, snapshot_of, with_taught_measures, with_years
from tabletrace.query.paths import measure_of, stored
from tabletrace.query.rows import Chain, RowChain, Steps, own_expressions
from tabletrace.query.sql import FUNCTIONS
from tabletrace.query.tree import (
    Aggregate,
    Column,
    Comparison,
    Expression,
    IsBlank,
    Measured,
    Metric,
    Not,
    OneOf,
    Opaque,
    Output,
    Query,
    RowNumber,
    Scalar,
)
from tabletrace.query.walking import aggregates_in, find, restricted, rewritten
from tabletrace.semantics.model import SemanticModel


@dataclass(frozen=True)
class Compiled:
    plan: steps.Plan
    assumptions: tuple[str, ...]
    """What the model made of the query, such as reading a balance on its last date."""
    doubts: tuple[str, ...]
    """Choices that the model leaves open."""


def compile_query(query: Query, model: SemanticModel) -> Compiled:
    """Raises QueryError where the data has no answer to it."""
    plan = Steps(model, _inner)
    _write(plan, with_taught_measures(model, query), is_final=True)
    return Compiled(
        steps.Plan(steps=plan.steps), tuple(dict.fromkeys(plan.assumptions)), tuple(dict.fromkeys(plan.doubts))
    )


def _inner(plan: Steps, query: Query) -> tuple[str, list[str]]:
    return _write(plan, query, is_final=False)


def _write(plan: Steps, query: Query, *, is_final: bool) -> tuple[str, list[str]]:
    if not query.measures:
        return _listed(plan, query, is_final)
    query = with_years(plan.model, query) if is_final else query
    state, measures = _measured(plan, query)
    group = plan.steps[-1]
    state.names[Measured()] = state.names[measures[0].expression]
    shown = [state.names[measure.expression] for measure in measures]
    if query.transform:
        shown[0] = state.column(_transformed(plan.model, query, measures[0]))
    state.where(query.having)
    if query.top:
        state.rank(query.top)
    if query.summary:
        state.names[Measured()] = shown[0]
        return _summed_up(state, query.summary, bool(query.dimensions))
    labels = [state.names[dimension.expression] for dimension in query.dimensions if dimension.is_shown]
    names = {"both": [*labels, *shown], "labels": labels, "measures": shown}[query.shows] or shown
    ranked = state.names.get(query.top.by.expression) if query.top and is_final else None
    beside = [ranked] if ranked and ranked not in names else []
    if is_final and labels and not query.top and any(aggregate.table for aggregate in find(query, Aggregate)):
        state.add(steps.Rank(by=[steps.Order(expression=quoted(name)) for name in labels]))
    held = [*group.keys, *(each.name for each in group.aggregates)] if isinstance(group, steps.Group) else []
    if names != held or query.transform:
        state.add(steps.Select(columns=names, beside=beside))
    return state.current, names


def _measured(plan: Steps, query: Query) -> tuple[Chain, list[Output]]:
    """The groups with every aggregate that the query speaks of, and its measures."""
    measures, comparison = list(query.measures), query.comparison
    if comparison:
        measures = [_compared(query, comparison)]
    if not aggregates_in(tuple(measures)):
        state = Chain(plan, query.source.table)
        sqls = [state.sql(measure.expression) for measure in measures]
        state.names = {measure.expression: state.fresh(measure.name) for measure in measures}
        aggregates = [
            steps.Aggregate(name=state.names[measure.expression], expression=sql, unit=measure.unit)
            for measure, sql in zip(measures, sqls, strict=True)
        ]
        state.current = f"s{len(plan.steps)}" if plan.steps else state.current
        state.add(steps.Group(aggregates=aggregates))
        return state, measures
    known = {output.expression for output in (*measures, *query.dimensions)}
    ranked = [query.top.by] if query.top and query.top.by.expression not in known and aggregates_in(query.top) else []
    outer = aggregates_in(query.summary) if query.dimensions else []
    inner = tuple((each.of, each.where) for each in outer if isinstance(each, Aggregate))
    # Inside another aggregate, a dimension is a row's own value.
    tested = rewritten(
        (query.having, inner),
        lambda node: Measured() if node in known else node if isinstance(node, Aggregate) else None,
    )
    hidden = [Output(name_of(leaf), leaf) for leaf in aggregates_in(tested)]
    return grouped(plan, query, list({o.expression: o for o in (*measures, *ranked, *hidden)}.values())), measures


def _compared(query: Query, comparison: Comparison) -> Output:
    measure = query.measures[0]

    def side(predicate: Expression) -> Expression:
        if not query.dimensions:
            predicates = (*query.predicates, *conjuncts(predicate))
            return Scalar(Query(query.source, query.start, predicates, measures=(measure,)))
        if any(metric.is_aggregate for metric in find(measure, Metric)):
            raise QueryError(f"{measure.name} cannot be compared within each group. Ask for each side on its own.")
        narrowed = restricted(measure.expression, predicate)
        # A group with no rows on one side has a total of 0 there.
        return (
            call("coalesce", narrowed, 0)
            if isinstance(narrowed, Aggregate) and narrowed.function == "sum"
            else narrowed
        )

    is_verdict = comparison.form == CHOICE or comparison.form.startswith("is ")
    name = "answer" if is_verdict else f"{comparison.form} in {measure.name}"
    return Output(name, combined(comparison, side(comparison.first), side(comparison.second)), unit_of(comparison))


def _transformed(model: SemanticModel, query: Query, measure: Output) -> Output:
    bound = (Output("x", measure.expression),)
    if query.transform == "share":
        return Output("share", percentage(measure.expression, Opaque("sum(x) OVER ()", bound)), "%")
    if any(snapshot_of(model, aggregate) for aggregate in find(measure, Aggregate)):
        raise QueryError(f"The {measure.name} is stated anew on each date, so it has no running total.")
    timed = [d for d in query.dimensions if is_a_period(model, d.expression)] or query.dimensions
    apart = [Output(f"k{place}", d.expression) for place, d in enumerate(query.dimensions) if d not in timed]
    over = f"PARTITION BY {', '.join(key.name for key in apart)} " * bool(apart) + "ORDER BY _row"
    name = measure.name if measure.name.startswith("total") else f"total {measure.name}"
    return Output(f"running {name}", Opaque(f"sum(x) OVER ({over})", (*bound, *apart)), measure.unit)


def _summed_up(state: Chain, summary: Output, has_groups: bool) -> tuple[str, list[str]]:
    if not has_groups:
        name = state.column(summary)
        state.add(steps.Select(columns=[name]))
        return state.current, [name]

    def over_groups(node: object) -> object:
        """A count of the groups is not the count of a group's rows, though both are `count(*)`."""
        if not isinstance(node, Aggregate):
            return None
        inner = tuple(Output(name, part) for name, part in (("x", node.of), ("w", node.where)) if part)
        argument = f"{'DISTINCT ' * (node.function == 'distinct')}{'x' if node.of else '*'}"
        return Opaque(f"{FUNCTIONS[node.function]}({argument}){' FILTER (WHERE w)' * bool(node.where)}", inner)

    sql = state.sql(rewritten(summary.expression, over_groups))
    state.add(steps.Group(aggregates=[steps.Aggregate(name=summary.name, expression=sql, unit=summary.unit)]))
    return state.current, [summary.name]


def _listed(plan: Steps, query: Query, is_final: bool) -> tuple[str, list[str]]:
    rows = RowChain(plan, query.source, own_expressions(query))
    rows.keep(query)
    rows.order(query.top)
    names = [rows.column(_in_its_unit(plan.model, column)) for column in query.columns]
    only = query.columns[0].expression
    if is_final and len(names) == 1 and rows.may_be_blank(only) and not _picks_one_row(plan.model, query):
        is_a_cell = isinstance(only, Column) and not is_converted(plan.model, only)
        rows.where([Not(IsBlank(call("text", only) if is_a_cell else only))])
    ranked = query.top.by if is_final and query.top and query.top.by.expression != RowNumber() else None
    beside = [rows.column(_in_its_unit(plan.model, ranked))] if ranked and ranked not in query.columns else []
    rows.add(steps.Select(columns=names, distinct=query.distinct, beside=beside))
    return rows.current, names


def _in_its_unit(model: SemanticModel, output: Output) -> Output:
    measure = measure_of(model, output.expression)
    if not (measure and measure.unit and is_converted(model, output.expression)):
        return output
    return replace(output, name=f"{output.name} in {measure.unit}", unit=measure.unit)


def _picks_one_row(model: SemanticModel, query: Query) -> bool:
    named = (test.subject for test in query.predicates if isinstance(test, OneOf) and len(test.values) == 1)
    profiles = (stored(model, column) for column in named if isinstance(column, Column))
    rows = model.tables[query.source.table].schema.row_count
    return bool(query.limit or query.shift) or any(p and p.distinct_count >= 0.9 * rows for p in profiles)
