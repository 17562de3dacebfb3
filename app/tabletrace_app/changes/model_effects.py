"""What another semantic model would change: its metrics, the confirmed answers, and the saved questions."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from math import isclose

from anyio import to_thread
from pydantic import JsonValue

from tabletrace.analytics.catalogs import catalog_of
from tabletrace.datasets.analysed import analysed
from tabletrace.datasets.contents import Contents
from tabletrace.datasets.setting import InDataset
from tabletrace.options import Options
from tabletrace.plans.errors import Interrupted, StepError
from tabletrace.query.analyses.outline import check_names
from tabletrace.query.analyses.tree import Analysis
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.question import Question
from tabletrace.result import Result
from tabletrace.store.jobs import Job, Submission
from tabletrace.store.store import Store
from tabletrace.tables.table import Table
from tabletrace_app.backend import Backend
from tabletrace_app.jobs.saved_problems import problem_of
from tabletrace_app.jobs.saved_tables import latest_as
from tabletrace_app.jobs.scoping import on_dataset
from tabletrace_app.problems import Refusal
from tabletrace_app.schemas.model_effects import AnswerChange, AnswerTests, ModelEffects, StoppedQuestion, TestedAnswer
from tabletrace_workers.metric_jobs import queried

SECONDS = 120
MOST_TESTS = 1_000

_SHOWN_VALUES = 8


async def effects_of(backend: Backend, workspace: str, now: Contents, then: Contents) -> ModelEffects:
    old, new = now.model.metrics, then.model.metrics
    return ModelEffects(
        added=[name for name in new if name not in old],
        redefined=await to_thread.run_sync(_redefined, now, then),
        removed=[name for name in old if name not in new],
        answers=await _tests(backend, workspace, now, then),
        saved_questions=await to_thread.run_sync(lambda: list(_stopped(backend.store, workspace, now, then))),
    )


def _redefined(now: Contents, then: Contents) -> list[str]:
    """A metric changes with its measure, its table's filter and the metrics that it is made of."""

    def plan(contents: Contents, name: str) -> object:
        with suppress(QueryError):
            return contents.compile(MetricQuery(metrics=[name]))[0]
        return None

    old, new = now.model.metrics, then.model.metrics
    shared = [name for name in new if name in old and now.model != then.model]
    return [name for name in shared if old[name] != new[name] or plan(now, name) != plan(then, name)]


def _stopped(store: Store, workspace: str, now: Contents, then: Contents) -> Iterator[StoppedQuestion]:
    for saved in store.saved_questions.page(workspace, None, dataset_id=now.dataset_id):
        if (problem := problem_of(store, workspace, saved, then)) and not problem_of(store, workspace, saved, now):
            yield StoppedQuestion(id=saved.id, name=saved.name, detail=problem.detail)


async def _tests(backend: Backend, workspace: str, now: Contents, then: Contents) -> AnswerTests:
    """Both sides are asked anew, so that rows which have changed since the confirmation are no difference."""
    deadline, tested, changes = time.monotonic() + SECONDS, 0, []
    jobs = await to_thread.run_sync(_confirmed, backend.store, workspace, now.dataset_id)
    for job in jobs:
        before = await _asked(backend, workspace, now, job, deadline)
        after = before if now.model == then.model else await _asked(backend, workspace, then, job, deadline)
        if before is None or after is None or "answered" not in (before.outcome, after.outcome):
            continue
        tested += 1
        if (place := _first_difference(before, after)) is not None:
            sides = {"before": _told(before, place), "after": _told(after, place)}
            changes.append(AnswerChange(job_id=job.id, question=_words(job), metric_query=job.metric_query, **sides))
    return AnswerTests(tested=tested, untested=len(jobs) - tested, changes=changes)


def _confirmed(store: Store, workspace: str, dataset_id: str) -> list[Job]:
    """A question that was confirmed several times is one test."""
    found = store.jobs.page(workspace, MOST_TESTS, dataset_id=dataset_id, verdict="confirmed")
    tests = {(job.wording, _words(job), job.task, repr(job.metric_query)): job.id for job in reversed(found)}
    return [store.jobs.with_queries(workspace, job_id) for job_id in tests.values()]


def _words(job: Job) -> str:
    return (job.follows and job.result and job.result.understood_as) or job.question


async def _asked(backend: Backend, workspace: str, contents: Contents, job: Job, deadline: float) -> Result | None:
    """As a job would be answered with no language model, on the day that it was asked. None if that failed."""
    if (seconds := deadline - time.monotonic()) <= 0:
        return None
    if job.result and job.result.analysis and job.result.planner != "builtin" and contents.model.models:
        return await to_thread.run_sync(_recomputed, backend, workspace, contents, job, job.result.analysis, deadline)
    with ExitStack() as held:
        try:
            asked, tables = await to_thread.run_sync(_prepared, backend.store, workspace, contents, job, held)
        except Refusal as error:
            return _refused(error.detail)
        if asked.metric_query and asked.plan:
            return (await queried(backend.engine, tables, asked.metric_query, asked.plan, seconds)).result
        named = [table for table in tables if asked.aliases[table.id].is_named]
        answer = await backend.answerer.answer(
            Question(asked.question, job.task, job.today),
            named,
            Options(planner="builtin", learn=False, timeout_seconds=seconds),
            follows=asked.earlier,
            thread=asked.thread,
            skills=backend.store.skills_for(workspace, tables, None),
            dataset=InDataset(contents.model, asked.doubt, tables[len(named) :]),
        )
        return answer.result


def _recomputed(
    backend: Backend, workspace: str, contents: Contents, job: Job, analysis: Analysis, deadline: float
) -> Result | None:
    """A reading that a language model gave, or that a user chose, cannot be had again from the words."""
    catalog = catalog_of(contents.model)
    try:
        check_names(analysis, catalog.outline)
        versions = latest_as(backend.store, workspace, contents.read_by(analysis))
        with backend.store.cache.opened(versions) as tables, backend.engine.open(tables, deadline) as run:
            return analysed(analysis, catalog, tables, run, job.today, evidence=False)[0]
    except Interrupted:
        return None
    except (QueryError, StepError) as error:
        return _refused(str(error))


def _refused(reason: str) -> Result:
    return Result(outcome="unanswerable", answer=reason, confidence=1, planner="supplied")


def _prepared(
    store: Store, workspace: str, contents: Contents, job: Job, held: ExitStack
) -> tuple[Submission, list[Table]]:
    asked = Submission(job.question, metric_query=job.metric_query)
    if job.follows and job.result and job.result.planner == "supplied":
        asked = replace(asked, question=_words(job))
    elif job.follows and job.result:
        read = [each.table_id for each in job.result.data]
        asked = replace(asked, earlier=store.jobs.earlier(job.id), thread=job.wording, table_ids=read)
    asked = on_dataset(contents, asked)
    latest = store.tables.latest(workspace, asked.table_ids)
    versions = [
        replace(latest[table_id].called(alias.name), definitions=alias.definitions or latest[table_id].definitions)
        for table_id, alias in asked.aliases.items()
        if table_id in latest
    ]
    return asked, held.enter_context(store.cache.opened(versions))


def _first_difference(before: Result, after: Result) -> int | None:
    """Where the row that differs begins among the values. Sums of doubles may differ in their last digits."""

    def is_same(one: JsonValue, other: JsonValue) -> bool:
        return isclose(one, other) if isinstance(one, float) and isinstance(other, float) else one == other

    if before.outcome != after.outcome or _row_count(before) != _row_count(after):
        return 0
    pairs = enumerate(zip(before.values, after.values, strict=False))
    place = next((place for place, pair in pairs if not is_same(*pair)), None)
    if place is None:
        return None if len(before.values) == len(after.values) else 0
    return place - place % max(1, len(before.values) // max(1, len(before.table.rows) if before.table else 1))


def _row_count(result: Result) -> int:
    return result.table.row_count if result.table else 0


def _told(result: Result, start: int) -> TestedAnswer:
    if result.outcome != "answered":
        return TestedAnswer(outcome=result.outcome, detail=result.answer)
    return TestedAnswer(
        outcome="answered", display=result.display[start:][:_SHOWN_VALUES], row_count=_row_count(result)
    )
