"""Holds the general planner's answer to what a draft knows, on a dataset that has no model. Blocking."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tabletrace.analytics.linking.catalog import Catalog
from tabletrace.analytics.linking.cells import dimensions_of
from tabletrace.analytics.undeclared import unasked_targets, voided
from tabletrace.plans.engine import Run
from tabletrace.plans.errors import StepError
from tabletrace.query.building import all_of, any_of, negated, one_of
from tabletrace.query.compiling import compile_query
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.defining import column_named
from tabletrace.query.metrics.reviewing import review_plan
from tabletrace.query.tree import Aggregate, Column, Expression, IsBlank, Query
from tabletrace.query.walking import find, rewritten
from tabletrace.reasoning.attempt import Executed
from tabletrace.reasoning.outcomes import as_alternative, result_of
from tabletrace.result import Alternative, Result
from tabletrace.semantics.resolving import semantic_model
from tabletrace.tables.table import Table

CANCELLED_ROWS = "Nothing says whether cancelled rows count. A model with a filter would."


def doubts_of(question: str, general: Result, catalog: Catalog, tables: Sequence[Table]) -> Iterator[str]:
    """That it counts the rows which the draft leaves out, or takes a target for what happened."""
    draft = catalog.declared
    if general.plan and any(each.filter for each in draft.models.values()):
        yield from review_plan(question, general.plan, draft.model_copy(update={"metrics": {}}), tables).doubts
    totals = (
        each.of for each in find(general.query, Aggregate, nested=True) if each.function not in ("count", "distinct")
    )
    yield from unasked_targets(catalog, question, ((each.table, each.name) for each in find(tuple(totals), Column)))


def without_cancelled_rows(
    general: Result, catalog: Catalog, tables: Sequence[Table], run: Run
) -> list[Alternative] | None:
    """None where they do not change the answer, or its query says which it wants. Otherwise any such answer."""
    query = general.query
    if query is None or not (query.top or any(find(query, Aggregate, nested=True))):
        return None
    tests = _tests(query, catalog, tables, run)
    if (narrowed := _narrowed(query, tests)) == query:
        return None
    try:
        plan = compile_query(narrowed, semantic_model(tables)).plan
        result = result_of(Executed(plan, run.execute(plan, evidence=False)), "builtin", 0.4)
    except (QueryError, StepError):
        return []
    if result.values == general.values:
        return None
    return [as_alternative(result.model_copy(update={"query": narrowed}))]


def _tests(query: Query, catalog: Catalog, tables: Sequence[Table], run: Run) -> dict[str, list[Expression]]:
    """By table, what its rows that are not cancelled meet."""
    dimensions, homes = dimensions_of(catalog, tables, run), catalog.models_on(tables)
    named = {(each.table, each.name) for each in find(query, Column, nested=True)}
    found: dict[str, list[Expression]] = {}
    for root, table in homes.items():
        for each in voided(catalog, dimensions, root):
            home, dimension = (
                homes[each.field.model],
                catalog.declared.models[each.field.model].dimensions[each.field.name],
            )
            if (stored := column_named(home, each.field.name, dimension.expr)) and (
                home.name,
                stored.name,
            ) not in named:
                column = Column(home.name, stored.name)
                found.setdefault(table.name, []).append(any_of([IsBlank(column), negated(one_of(column, each.values))]))
    return found


def _narrowed(query: Query, tests: dict[str, list[Expression]]) -> Query:
    def narrow(node: object) -> object:
        if isinstance(node, Aggregate) and node.table in tests:
            return replace(node, where=all_of([*filter(None, [node.where]), *tests[node.table or ""]]))
        return _narrowed(node, tests) if isinstance(node, Query) and node is not query else None

    inner = rewritten(query, narrow)
    return replace(inner, predicates=(*inner.predicates, *tests.get(query.source.table, ())))
