"""A run: its query compiled for the tables as they are now, its checks, and what it adds to its result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from tabletrace.analytics.catalogs import catalog_for
from tabletrace.plans.definitions import is_aggregate_measure
from tabletrace.plans.engine import Run
from tabletrace.plans.errors import DefinitionError, StepError, shown
from tabletrace.plans.steps import Plan
from tabletrace.query.analyses.outline import check_names
from tabletrace.query.analyses.tree import Analysis
from tabletrace.query.compiling import compile_query
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.reviewing import review_plan
from tabletrace.query.tree import Aggregate, Column, Metric, Query
from tabletrace.query.walking import rewritten
from tabletrace.result import Result
from tabletrace.saved.analyses import as_spelt, plan_of
from tabletrace.saved.changes import check_columns, check_hiding
from tabletrace.saved.dimension_listings import with_new_spellings
from tabletrace.saved.listings import check_listings
from tabletrace.saved.respelling import respelt
from tabletrace.saved.template import Lookup, Replay, SavedError, SavedTable
from tabletrace.semantics.declared import DeclaredModel
from tabletrace.semantics.model import SemanticModel
from tabletrace.semantics.resolving import semantic_model
from tabletrace.tables.table import Table


@dataclass(frozen=True)
class Prepared:
    replay: Replay
    plan: Plan | None
    obstacle: str | None = None
    """Why the question is unanswerable. Otherwise there is a plan."""
    doubts: tuple[str, ...] = ()


def prepare(
    run: Run, tables: Sequence[Table], plan: Plan | None, replay: Replay, declared: DeclaredModel | None = None
) -> Prepared:
    """`plan` is None for a query, and `declared` is a dataset's. Raises SavedError if a column does not fit. Blocks."""
    if replay.analysis:
        return _analysed(run, tables, replay, replay.analysis, declared)
    tables, doubts = tables[: len(replay.tables)], tuple[str, ...]()
    model = semantic_model(tables) if replay.query else None
    try:
        if replay.query and model:
            query = _refitted(replay.query, model)
            compiled = compile_query(query, model)
            plan, doubts, assumptions = compiled.plan, compiled.doubts, [*replay.assumptions, *compiled.assumptions]
            replay = replay.model_copy(update={"query": query, "assumptions": assumptions})
        assert plan is not None
        saved = [_still_read(run, plan, *pair) for pair in zip(replay.tables, tables, strict=True)]
    except (QueryError, StepError, DefinitionError) as error:
        check_columns(replay.tables, tables)
        if isinstance(error, QueryError):
            return Prepared(replay, None, str(error))
        raise SavedError("plan_refused", f"The plan was refused: {error}") from None
    check_columns(saved, tables)
    check_hiding(run, tables, plan, saved)
    check_listings(run, replay.listings, model)
    for lookup in replay.lookups:
        if lookup.rows is not None and not (state := run.state([lookup.rows], 0)).row_count:
            if mended := respelt(run, plan, replay, lookup):
                plan, replay = mended
                continue
            told = next((note.message for note in state.notes if note.code == "no_such_value"), None)
            reason = told or f"No cell of {lookup.column} matches {shown(lookup.value)}."
            return Prepared(replay, plan, _unmatched(lookup, reason))
    accepted = replay.violations
    new = [] if accepted is None else [each.message for each in run.violations(plan) if each.message not in accepted]
    if declared and replay.bypasses is not None:
        review = review_plan(replay.question, plan, declared, tables)
        if not set(review.bypasses) <= set(replay.bypasses):
            new += ["The dataset's model has changed since this was saved.", *review.doubts, "Ask and save again."]
    return Prepared(replay, plan, " ".join(new) or None, doubts)


def _analysed(
    run: Run, tables: Sequence[Table], replay: Replay, analysis: Analysis, declared: DeclaredModel | None
) -> Prepared:
    check_columns(replay.tables, tables)
    catalog = catalog_for(tables, declared)
    try:
        check_names(analysis, catalog.outline)
        analysis = with_new_spellings(run, analysis, catalog, tables, replay.listings)
        analysis = as_spelt(analysis, {each.value for each in replay.lookups}, catalog, tables, run)
        plan = plan_of(analysis, catalog, tables, run, replay.today or date.today())
    except QueryError as error:
        return Prepared(replay, None, str(error))
    broken = " ".join(each.message for each in run.violations(plan)) if catalog.is_drafted else None
    return Prepared(replay.model_copy(update={"analysis": analysis}), plan, broken or None)


def _refitted(query: Query, model: SemanticModel) -> Query:
    """With each column as it is now spelt, and each measure over rows or for each row as it is now defined."""

    def is_aggregate(metric: Metric) -> bool:
        return is_aggregate_measure(model.tables[metric.table], metric.name)

    def refit(node: object) -> object:
        match node:
            case Column(table, name):
                alike = (each.name for each in model.tables[table].columns if each.name.casefold() == name.casefold())
                return replace(node, name=next(alike, name))
            case Aggregate("sum", Metric() as metric, None, None) if is_aggregate(metric):
                return replace(metric, is_aggregate=True)
            case Metric(_, name) if node.is_aggregate != is_aggregate(node):
                now = "for each row" if node.is_aggregate else "over rows"
                raise SavedError("column_changed", f"The measure {shown(name)} is now {now}. Ask and save again.")
        return None

    return rewritten(query, refit)


def _still_read(run: Run, plan: Plan, saved: SavedTable, table: Table) -> SavedTable:
    """Without the columns that only an earlier definition of a measure read."""
    if saved.definitions.measures == table.definitions.measures:
        return saved
    read = {column.profile.name.casefold() for column in run.reach(plan).columns if column.source.table is table}
    return saved.model_copy(update={"columns": [each for each in saved.columns if each.name.casefold() in read]})


def _unmatched(lookup: Lookup, reason: str) -> str:
    return f"The parameter {lookup.parameter} matches nothing. {reason}"


def unanswerable(reason: str, prepared: Prepared) -> Result:
    return Result(
        outcome="unanswerable",
        answer=reason,
        confidence=1,
        planner="supplied",
        plan=prepared.plan,
        query=prepared.replay.query,
        assumptions=prepared.replay.assumptions,
    )


def as_replayed(result: Result, prepared: Prepared) -> Result:
    """The result of the plan, as sure as the answer that was saved.

    The engine only warns of a value that no cell holds where the plan can do without it, as in `<> 'Germny'`. A file
    has no place for a warning, so for a value that a caller gave there is no answer.
    """
    replay = prepared.replay
    for lookup in (lookup for lookup in replay.lookups if lookup.rows is None):
        for warning in result.warnings:
            if warning.startswith("No cell of") and shown(lookup.value).lower() in warning.lower():
                return unanswerable(_unmatched(lookup, warning), prepared)
    kept = {name: getattr(replay, name) for name in ("confidence", "calibrated", "assumptions", "query")}
    warnings = [*result.warnings, *prepared.doubts]
    return result.model_copy(update=kept | {"operation": replay.operation or result.operation, "warnings": warnings})
