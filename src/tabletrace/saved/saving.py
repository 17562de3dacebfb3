"""Makes a template of an answered question."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from tabletrace.analytics.catalogs import catalog_for
from tabletrace.plans.engine import Run
from tabletrace.plans.errors import StepError
from tabletrace.plans.results import Reach
from tabletrace.plans.steps import Derive, Plan, Rank
from tabletrace.query import tree
from tabletrace.query.building import value
from tabletrace.query.metrics.reviewing import review_plan
from tabletrace.query.parameters import Site, find_sites, with_parameters
from tabletrace.query.parsing import VerbatimParser
from tabletrace.query.periods import Period
from tabletrace.query.walking import find, rewritten
from tabletrace.reasoning.step_parts import expressions, listed_columns
from tabletrace.result import Result
from tabletrace.saved.analyses import parameters_of
from tabletrace.saved.dimension_listings import find_dimension_listings
from tabletrace.saved.listings import find_listings
from tabletrace.saved.parameters import find_parameters, fresh_name
from tabletrace.saved.relative import moving_dates
from tabletrace.saved.series import open_series
from tabletrace.saved.template import ParameterSpec, SavedColumn, SavedError, SavedTable, StepParameters, Template
from tabletrace.semantics.declared import DeclaredModel
from tabletrace.semantics.resolving import semantic_model
from tabletrace.tables.table import Table


def make_template(
    run: Run,
    tables: Sequence[Table],
    result: Result,
    question: str,
    wording: str,
    today: date | None,
    declared: DeclaredModel | None = None,
) -> Template:
    """Blocks. Raises SavedError and StepError.

    `today` is the day from which the dates in `wording` were counted; with None they stay as they are.
    """
    plan = result.plan
    assert plan is not None
    if result.analysis:
        return _of_analysis(run, tables, result, question, wording, today, declared)
    # The copy also shares no node between two places, which finding its sites needs.
    query = result.query and rewritten(result.query, lambda node: None if today else _fixed(node))
    model = semantic_model(tables) if query else None
    nodes, sites = ([], find_sites(query, {})) if query else _parsed(plan)
    reach = run.reach(plan)
    fiscal_start = next(filter(None, (table.definitions.fiscal_year_start for table in tables)), 1)
    names = [column.profile.name for column in reach.named]
    moving = moving_dates(sites, wording, today, fiscal_start, names) if today else {}
    parameters, marks = find_parameters(sites, moving, reach.named, model)

    def limit(places: int | None) -> str | None:
        if places is None or places == 1:
            return None
        name = fresh_name("limit", [parameter.name for parameter in parameters])
        parameters.append(ParameterSpec(name=name, type="integer", default=[str(places)], minimum=1))
        return name

    tops = {top: name for top in dict.fromkeys(find(query, tree.Top, nested=True)) if (name := limit(top.limit))}
    steps = []
    for step, own in zip(plan.steps, with_parameters(tuple(nodes), marks, {}), strict=False):
        held = {place: node for place, node in enumerate(own) if any(find(node, tree.Parameter))}
        steps.append(StepParameters(expressions=held, limit=limit(step.limit) if isinstance(step, Rank) else None))
    used = [each.name for each in find(tuple(nodes), tree.Column)]
    used += [name for step in plan.steps for name in listed_columns(step) if nodes]
    used += [f"{metric.table}.{metric.name}" for metric in find(query, tree.Metric, nested=True)]
    is_planned = bool(query) or result.planner != "supplied"
    template = Template(
        question=question,
        wording=wording,
        plan=plan,
        query=query and with_parameters(query, marks, tops),
        steps=steps,
        parameters=parameters,
        tables=[_saved_table(table, reach, {name.casefold() for name in used}, wording) for table in tables],
        confidence=result.confidence,
        calibrated=result.calibrated,
        operation=result.operation,
        violations=[each.message for each in run.violations(plan)] if is_planned else None,
        bypasses=review_plan(question, plan, declared, tables).bypasses if declared and is_planned else None,
        listings=find_listings(run, sites, reach.named, wording, model),
    )
    try:
        return Template.model_validate_json(template.model_dump_json())
    except ValueError:
        raise SavedError("plan_refused", "An expression nests too deep to be saved. Split it into steps.") from None


def _of_analysis(
    run: Run,
    tables: Sequence[Table],
    result: Result,
    question: str,
    wording: str,
    today: date | None,
    declared: DeclaredModel | None,
) -> Template:
    """With no declared model it keeps all its tables, since a draft is of them all."""
    assert result.plan and result.analysis
    analysis, reach = rewritten(result.analysis, lambda node: None if today else _fixed(node)), run.reach(result.plan)
    is_drafted = not (declared and declared.models)
    saved = [_saved_table(table, reach, set(), wording) for table in tables]
    return Template(
        question=question,
        wording=wording,
        plan=result.plan,
        analysis=analysis,
        parameters=parameters_of(analysis),
        listings=list(find_dimension_listings(run, analysis, catalog_for(tables, declared), tables, wording)),
        tables=[each.model_copy(update={"is_read": each.is_read or is_drafted}) for each in saved],
        confidence=result.confidence,
        calibrated=result.calibrated,
        operation=result.operation,
    )


def _saved_table(table: Table, reach: Reach, used: set[str], wording: str) -> SavedTable:
    read = {column.profile.name: column.profile for column in reach.columns if column.source.table is table}
    measures = [measure.name for measure in table.definitions.measures]
    return SavedTable(
        id=table.id,
        name=table.name,
        definitions=table.definitions,
        is_read=any(each is table for each in reach.tables),
        columns=[SavedColumn.model_validate(each, from_attributes=True) for each in read.values()],
        series=open_series(table, [each.profile.name for each in reach.named if each.source.table is table], wording),
        measures=[name for name in measures if used & {name.casefold(), f"{table.name}.{name}".casefold()}],
    )


def _fixed(node: object) -> object:
    if isinstance(node, Period):
        return replace(node, first_rule=None, last_rule=None)
    return value(node.day) if isinstance(node, tree.Today) else None


def _parsed(plan: Plan) -> tuple[list[tuple[tree.Expression, ...]], list[Site]]:
    """The expressions of each step, and their literals."""

    def parsed(sql: str) -> tree.Expression:
        try:
            return VerbatimParser().expression(sql)
        except StepError:  # a column's name, which needs no quotes when it is the whole expression
            return tree.Column("", sql.strip())

    nodes, sites = [tuple(map(parsed, expressions(step))) for step in plan.steps], []
    derived: dict[str, tree.Expression] = {}
    for step, own in zip(plan.steps, nodes, strict=True):
        sites += [site for node in own for site in find_sites(node, derived)]
        if isinstance(step, Derive):
            name = own[0].name.casefold() if isinstance(own[0], tree.Column) else ""
            derived[step.name.casefold()] = derived.get(name, own[0])
    return nodes, sites
