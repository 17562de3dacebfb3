"""Runs queries of metrics: a model's, and the built-in reading that it is checked against. Blocking."""

import logging
from contextlib import suppress

from tabletrace.analytics.reader import CONFIDENCE_OF_A_READING, Readings, read
from tabletrace.options import CONFIDENCE_IN_DOUBT
from tabletrace.plans.engine import Run
from tabletrace.plans.errors import Interrupted, StepError
from tabletrace.query.analyses.compiling import compile_analysis
from tabletrace.query.analyses.describing import describe
from tabletrace.query.analyses.tree import Analysis
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.reviewing import review_plan
from tabletrace.reasoning.attempt import Executed
from tabletrace.reasoning.queries.view import DatasetView
from tabletrace.reasoning.second_opinion import Opinion, SecondOpinion

logger = logging.getLogger(__name__)


def run_analysis(run: Run, analysis: Analysis, dataset: DatasetView) -> Executed:
    """Raises QueryError and StepError."""
    plan = compile_analysis(analysis, dataset.outline, dataset.tables, dataset.question.today).plan
    return Executed(plan, run.execute(plan), analysis, describe(analysis, dataset.outline))


def opinion_on(run: Run, dataset: DatasetView, general: SecondOpinion) -> SecondOpinion:
    """The built-in reading in the metrics' terms. Failing that, the `general` ones that keep to the dataset's model."""
    readings = _readings(run, dataset)
    if readings.refusal and readings.is_settled:
        return SecondOpinion((Opinion(CONFIDENCE_OF_A_READING, refusal=readings.refusal),))
    whole = [each for each in readings.best if each.is_whole and not each.analysis.why_since]
    found: dict[str, Executed] = {}
    for reading in (each for each in whole if each.rivals(whole[0])):
        with suppress(QueryError, StepError):
            executed = run_analysis(run, reading.analysis, dataset)
            found.setdefault(executed.answer_key, executed)
    if answers := [each for each in found.values() if not each.execution.empty]:
        is_sure = len(found) == 1 and whole[0] is readings.best[0] and not whole[0].doubts
        confidence = CONFIDENCE_OF_A_READING if is_sure else CONFIDENCE_IN_DOUBT
        return SecondOpinion(tuple(Opinion(confidence, each) for each in answers))
    kept = (each for each in general.opinions if each.executed and not bypasses(each.executed, dataset))
    return SecondOpinion(tuple(kept))


def bypasses(executed: Executed, dataset: DatasetView) -> tuple[str, ...]:
    """How a plan that was written on the tables may have gone around the dataset's model."""
    return review_plan(dataset.question.in_context, executed.plan, dataset.declared, dataset.tables).doubts


def _readings(run: Run, dataset: DatasetView) -> Readings:
    question = dataset.question
    if question.earlier or not dataset.takes_queries:
        return Readings()
    try:
        return read(question.text, question.today, dataset.links.catalog, dataset.tables, run)
    except Interrupted:
        raise
    except Exception:
        # The model can do without it, so a fault in the other planner must not end its job.
        logger.exception("hints.crashed")
        return Readings()
