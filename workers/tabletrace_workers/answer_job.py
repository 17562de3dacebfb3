"""One attempt at one job: begun, answered under a lease, and written."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from anyio import to_thread

from tabletrace.answering import Answer, Answerer
from tabletrace.caveats.adding import with_caveats
from tabletrace.caveats.age import with_age
from tabletrace.datasets.setting import InDataset
from tabletrace.llm.conversation import Conversation, conversing
from tabletrace.log_context import logged_as
from tabletrace.plans.engine import Engine
from tabletrace.policies.hiding import Omissions
from tabletrace.result import Failure, Usage
from tabletrace.settings import Settings
from tabletrace.skills.skill import SkillSource
from tabletrace.store.attempts import JobAttempt
from tabletrace.store.database import OUTAGE
from tabletrace.store.disk import is_disk_full
from tabletrace.store.errors import StoreError
from tabletrace.store.jobs import Lane
from tabletrace.store.queue import JobQueue
from tabletrace.store.store import Store
from tabletrace.store.tables import TableVersion
from tabletrace.tables.errors import TableError
from tabletrace.tables.table import Table
from tabletrace.trace import Trace
from tabletrace_workers.metric_jobs import queried
from tabletrace_workers.metrics import count_end, count_start, count_usage
from tabletrace_workers.replay import replayed
from tabletrace_workers.retry import retry
from tabletrace_workers.slots import Slots
from tabletrace_workers.step_feed import step_feed

logger = logging.getLogger(__name__)

_UNEXPECTED = Failure(
    code="internal_error", detail="An unexpected error ended the job. The worker's log has the cause."
)
_NO_ROOM = Failure(code="storage_full", detail="The worker's disk has no room for a copy of the table.")

_T = TypeVar("_T")


class AnswerJob:
    """The store is called on AnyIO's threads, so that a lease's renewal never queues behind asyncio's busy ones."""

    def __init__(
        self, settings: Settings, store: Store, queue: JobQueue, answerer: Answerer, engine: Engine, slots: Slots
    ) -> None:
        self._settings = settings
        self._store = store
        self._queue = queue
        self._answerer = answerer
        self._engine = engine
        self._slots = slots
        self.held: set[str] = set()
        """The ids of the jobs under way."""

    @property
    def arrival(self) -> asyncio.Event:
        return self._slots.arrival

    def is_busy(self) -> bool:
        return self._slots.is_busy()

    async def delivered(self, lane: Lane, job_id: str) -> None:
        """The queue starts only first attempts. Later ones are the sweep's, which knows when one must run alone."""
        async with self._slots.turn(lane) as may_start:
            if may_start:
                await self.attempt(job_id, partial(self._store.attempts.begin, job_id, 0))

    async def attempt(self, job_id: str, begin: Callable[[], JobAttempt | None]) -> None:
        with logged_as(job_id=job_id), self._queue.watching(job_id) as maybe_ended:
            try:
                if attempt := await self._stored(begin):
                    with self._slots.held_by(attempt.lane, attempt.workspace):
                        await self._hold(attempt, maybe_ended)
            except OUTAGE as error:
                # Any lease on the job runs out, and a sweep resumes it.
                logger.warning("job.left error=%s", error)

    async def _hold(self, attempt: JobAttempt, maybe_ended: asyncio.Event) -> None:
        """Renews the lease until the job's end is written, or it is cancelled, deleted, taken over or handed back."""
        logger.info("job.started attempt=%d lane=%s", attempt.number, attempt.lane)
        count_start(attempt)
        so_far: list[Answer] = []
        answering = asyncio.create_task(self._retried_answer(attempt, so_far.append))
        answering.add_done_callback(lambda _: maybe_ended.set())
        self.held.add(attempt.job_id)
        try:
            is_held = True
            while is_held and not answering.done() and not self._slots.wants_jobs_back:
                with suppress(TimeoutError):
                    await asyncio.wait_for(maybe_ended.wait(), self._settings.lease_seconds / 4)
                maybe_ended.clear()
                is_held = answering.done() or await self._renew(attempt)
            if answering.done():
                await self._finish(attempt, answering.result())
                return
            answering.cancel()
            await asyncio.gather(answering, return_exceptions=True)
            if is_held:
                await to_thread.run_sync(self._store.attempts.hand_back, attempt)
                logger.info("job.handed_back")
            else:
                await self._let_go(attempt, so_far[-1] if so_far else _failed(_UNEXPECTED))
        finally:
            answering.cancel()
            self.held.discard(attempt.job_id)

    async def _renew(self, attempt: JobAttempt) -> bool:
        try:
            return await to_thread.run_sync(self._store.attempts.renew, attempt)
        except OUTAGE:
            logger.warning("job.lease_not_renewed")
            return True

    async def _retried_answer(self, attempt: JobAttempt, on_cancel: Callable[[Answer], None]) -> Answer:
        try:
            return await retry(self._store.database, partial(self._answer, attempt, on_cancel), lambda: False)
        except (StoreError, TableError) as error:
            return _failed(Failure(code=error.code, detail=error.detail))
        except OUTAGE:
            raise
        except Exception as error:
            logger.exception("job.crashed")
            return _failed(_NO_ROOM if is_disk_full(error) else _UNEXPECTED)

    async def _answer(self, attempt: JobAttempt, on_cancel: Callable[[Answer], None]) -> Answer:
        store = self._store
        with ExitStack() as opened:
            versions, tables = await to_thread.run_sync(self._open_tables, attempt, opened)
            if attempt.metric_query and attempt.plan:
                seconds = attempt.options.timeout_seconds
                ended = await queried(self._engine, tables, attempt.metric_query, attempt.plan, seconds)
                return replace(ended, result=ended.result and with_age(ended.result, versions))
            dataset, named = None, tables
            if attempt.dataset_id and attempt.model_version:
                model = await to_thread.run_sync(store.datasets.model, attempt.dataset_id, attempt.model_version)
                omissions = attempt.confinement.omissions if attempt.confinement else Omissions()
                named = [table for table, version in zip(tables, versions, strict=True) if version.is_named]
                dataset = InDataset(omissions.applied_to(model), attempt.doubt, tables[len(named) :], omissions.names)
            skills = store.skills_for(attempt.workspace, tables, attempt.viewer_id, attempt.confinement)
            # A learned template quotes the question of someone else.
            critiques = None if attempt.viewer_id else partial(store.critiques.tree, attempt.workspace)
            with conversing(_conversation(attempt, named)):
                async with step_feed(store, self._queue, attempt) as on_step:
                    answer = partial(
                        self._answerer.answer,
                        attempt.question,
                        named,
                        attempt.options,
                        plan=attempt.plan,
                        follows=attempt.earlier,
                        thread=attempt.thread,
                        insists=attempt.replay is None,
                        skills=skills,
                        critiques=critiques,
                        dataset=dataset,
                        on_step=on_step,
                        on_cancel=on_cancel,
                    )
                    if attempt.replay is None:
                        ended = await answer()
                    else:
                        seconds = attempt.options.timeout_seconds
                        saved = (attempt.plan, attempt.replay, dataset.model if dataset else None)
                        ended = await replayed(self._engine, tables, *saved, seconds, answer)
            return await to_thread.run_sync(self._with_caveats, attempt, ended, versions, skills)

    def _open_tables(self, attempt: JobAttempt, opened: ExitStack) -> tuple[list[TableVersion], list[Table]]:
        versions = self._store.jobs.tables(attempt.job_id)
        return versions, opened.enter_context(self._store.cache.opened(versions))

    def _with_caveats(
        self, attempt: JobAttempt, answer: Answer, versions: list[TableVersion], skills: SkillSource
    ) -> Answer:
        if answer.result is None:
            return answer
        question, is_given = None if attempt.replay else attempt.question.text, attempt.plan is not None
        result = with_caveats(
            answer.result,
            self._store,
            self._engine,
            versions,
            question=question,
            is_given_plan=is_given,
            skills=None if attempt.options.skills is False else skills,
        )
        return replace(answer, result=result)

    async def _finish(self, attempt: JobAttempt, answer: Answer) -> None:
        try:
            written = await self._write(attempt, answer)
        except OUTAGE:
            raise
        except Exception:
            logger.exception("job.not_stored")
            answer = _failed(_UNEXPECTED)
            written = await self._write(attempt, answer)
        if not written:
            await self._let_go(attempt, answer)
            return
        status = "succeeded" if answer.result else "failed"
        ending = answer.result.outcome if answer.result else (answer.error or _UNEXPECTED).code
        count_usage(answer.usage)
        count_end(status, ending, attempt)
        logger.info("job.%s attempt=%d ending=%s seconds=%.3f", status, attempt.number, ending, answer.usage.seconds)
        await self._queue.announce_end(attempt.job_id)

    async def _write(self, attempt: JobAttempt, answer: Answer) -> bool:
        ending = answer.result or answer.error or _UNEXPECTED
        if attempt.viewer_id:
            # A token's job teaches nothing until an admin has approved feedback on it.
            attempt = replace(attempt, options=attempt.options.model_copy(update={"learn": False}))
        return await self._stored(partial(self._store.attempts.finish, attempt, ending, answer.usage, answer.trace))

    async def _let_go(self, attempt: JobAttempt, so_far: Answer) -> None:
        count_usage(so_far.usage)
        if await self._stored(partial(self._store.attempts.keep_trace, attempt, so_far.usage, so_far.trace)):
            count_end("cancelled", "cancelled", attempt)
            logger.info("job.cancelled attempt=%d", attempt.number)
        else:
            logger.info("job.dropped attempt=%d", attempt.number)

    async def _stored(self, call: Callable[[], _T]) -> _T:
        work = partial(to_thread.run_sync, call)
        return await retry(self._store.database, work, lambda: self._slots.wants_jobs_back)


def _conversation(attempt: JobAttempt, tables: list[Table]) -> Conversation:
    topic = " ".join(table.content_hash for table in tables)
    # `auto` has a built-in answer to fall back on, which is better than a wait.
    if attempt.options.planner == "auto":
        return Conversation(topic)
    return Conversation(topic, retry_until=time.monotonic() + attempt.options.timeout_seconds)


def _failed(failure: Failure) -> Answer:
    return Answer(None, failure, Trace(), Usage())
