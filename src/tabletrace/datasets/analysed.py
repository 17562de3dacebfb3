"""Runs an analysis, and makes its result: what was asked in the model's words, the metrics and any chart. Blocking."""

from collections.abc import Iterator, Sequence
from datetime import date

from tabletrace.analytics.linking.catalog import Catalog
from tabletrace.charts import chart_of_contributions
from tabletrace.plans.engine import Run
from tabletrace.plans.wording import listed
from tabletrace.query.analyses.compiling import compile_analysis
from tabletrace.query.analyses.describing import describe
from tabletrace.query.analyses.explaining import change_in_words, explain
from tabletrace.query.analyses.outline import check_names
from tabletrace.query.analyses.tree import Analysis, leaves_of
from tabletrace.query.metrics.templates import template
from tabletrace.reasoning.attempt import Executed
from tabletrace.reasoning.outcomes import as_analysed, result_of
from tabletrace.result import Result
from tabletrace.tables.table import Table


def analysed(
    analysis: Analysis, catalog: Catalog, tables: Sequence[Table], run: Run, today: date, *, evidence: bool = True
) -> tuple[Result, Executed]:
    """Raises QueryError and StepError."""
    outline = catalog.outline
    change = explain(analysis, outline, tables, run.rows) if analysis.why_since else None
    plan = change.plan if change else compile_analysis(analysis, outline, tables, today).plan
    executed = Executed(plan, run.execute(plan, evidence=evidence))
    result = result_of(executed, "builtin", 1, assumptions=list(_guessed_filters(analysis, catalog)))
    result = _in_its_words(result, analysis, catalog)
    if change and result.table:
        chart = chart_of_contributions(result.table) if change.contributions else None
        result = result.model_copy(update={"answer": change_in_words(analysis, outline, change), "chart": chart})
    return result, executed


def retold(
    result: Result, analysis: Analysis, catalog: Catalog, tables: Sequence[Table], run: Run, today: date
) -> Result:
    """The result of the analysis's plan, told as the analysis's. Raises QueryError if the model has changed."""
    check_names(analysis, catalog.outline)
    result = _in_its_words(result, analysis, catalog)
    if analysis.why_since is None or result.outcome != "answered":
        return result
    anew, _ = analysed(analysis, catalog, tables, run, today, evidence=False)
    return (
        result.model_copy(update={"answer": anew.answer, "chart": anew.chart}) if anew.plan == result.plan else result
    )


def _in_its_words(result: Result, analysis: Analysis, catalog: Catalog) -> Result:
    told = as_analysed(result, analysis, describe(analysis, catalog.outline))
    return told.model_copy(update={"metrics": [] if catalog.is_drafted else told.metrics, "calibrated": False})


def _guessed_filters(analysis: Analysis, catalog: Catalog) -> Iterator[str]:
    """Nobody has declared those of a draft, so its results say what they leave out."""
    roots = dict.fromkeys(root for leaf in leaves_of(analysis) for root in catalog.outline.roots(leaf))
    for root in roots if catalog.is_drafted else ():
        holes = (hole for sql in catalog.declared.models[root].filter for hole in template(sql).holes)
        if flags := list(dict.fromkeys(str(hole).rpartition("__")[2] for hole in holes)):
            yield f"Left out the rows that {listed(flags, 'or')} marks, going by the name. A model can say otherwise."
