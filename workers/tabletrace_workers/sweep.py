"""Finds the jobs that the queue has lost, and resumes those whose worker was lost.

When a worker dies, nobody knows which of its jobs was to blame. So a job's last attempt runs alone in its process:
only a job that has killed a worker by itself can run out of attempts.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta
from functools import partial

from anyio import to_thread

from tabletrace.result import Failure
from tabletrace.settings import Settings
from tabletrace.store.attempts import Abandoned
from tabletrace.store.database import OUTAGE
from tabletrace.store.queue import JobQueue
from tabletrace.store.store import Store
from tabletrace_workers.answer_job import AnswerJob
from tabletrace_workers.chores import repeating
from tabletrace_workers.metrics import count_end
from tabletrace_workers.slots import Slots

logger = logging.getLogger(__name__)

_REQUEUED_JOBS = 500
_ALONE = "alone"


class Sweep:
    def __init__(self, settings: Settings, store: Store, queue: JobQueue, slots: Slots, answer_job: AnswerJob) -> None:
        self._settings = settings
        self._attempts = store.attempts
        self._queue = queue
        self._slots = slots
        self._answer_job = answer_job
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._was_away = False
        self._trusts_leases_from = 0.0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Leaving the block waits for the jobs that it resumed, so drain the slots first."""
        try:
            async with repeating(self.sweep, self._settings.lease_seconds / 4):
                yield
        finally:
            await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    async def sweep(self) -> None:
        try:
            abandoned = await to_thread.run_sync(self._attempts.abandoned)
        except OUTAGE:
            self._was_away = True
            raise
        if self._was_away:
            # No lease could be renewed meanwhile, so their holders get the time to do it now.
            self._was_away, self._trusts_leases_from = False, time.monotonic() + self._settings.lease_seconds / 2
        if time.monotonic() >= self._trusts_leases_from and not self._slots.is_draining:
            for job in abandoned:
                await self._take_up(job)
        for lane in self._slots.sizes:
            waiting = await to_thread.run_sync(self._attempts.never_started, lane, _REQUEUED_JOBS)
            await self._queue.restore(waiting, lane)

    async def _take_up(self, job: Abandoned) -> None:
        """Starts the job here, since through the queue it would wait behind everything accepted after it."""
        if job.job_id in self._answer_job.held or job.job_id in self._tasks:
            return
        if job.attempts >= self._settings.max_attempts:
            await self._give_up(job)
        elif self._is_last_chance(job):
            if _ALONE not in self._tasks:
                self._start(_ALONE, self._run_last_attempts())
        elif len(self._tasks) < sum(self._slots.sizes.values()):
            self._start(job.job_id, self._resume(job))

    def _is_last_chance(self, job: Abandoned) -> bool:
        return 0 < job.attempts == self._settings.max_attempts - 1

    def _start(self, name: str, work: Coroutine[None, None, None]) -> None:
        def forget(task: asyncio.Task[None]) -> None:
            del self._tasks[name]
            if not task.cancelled() and (error := task.exception()):
                logger.error("job.not_resumed", exc_info=error)

        self._tasks[name] = asyncio.create_task(work)
        self._tasks[name].add_done_callback(forget)

    async def _resume(self, job: Abandoned) -> None:
        async with self._slots.turn(job.lane, is_ahead=True) as may_start:
            if may_start:
                await self._answer_job.attempt(job.job_id, partial(self._attempts.begin, job.job_id, job.attempts))

    async def _run_last_attempts(self) -> None:
        notice = self._settings.drain_seconds
        async with AsyncExitStack() as alone:
            is_alone = False
            for job in filter(self._is_last_chance, await to_thread.run_sync(self._attempts.abandoned)):
                if self._slots.is_draining:
                    return
                token = await to_thread.run_sync(self._attempts.reserve, job, timedelta(seconds=notice))
                if token is None:
                    continue
                logger.warning("job.running_alone job=%s attempt=%d", job.job_id, job.attempts + 1)
                if not is_alone:
                    await alone.enter_async_context(self._slots.taken(notice))
                    is_alone = True
                async with self._slots.occupied(job.lane):
                    await self._answer_job.attempt(
                        job.job_id, partial(self._attempts.begin_reserved, job.job_id, token)
                    )

    async def _give_up(self, job: Abandoned) -> None:
        times = "once, and" if job.attempts == 1 else f"{job.attempts} times, and each time"
        failure = Failure(code="too_many_attempts", detail=f"The job was started {times} its worker was lost.")
        if await to_thread.run_sync(self._attempts.give_up, job, failure):
            count_end("failed", failure.code)
            logger.error("job.failed job=%s attempt=%d ending=%s", job.job_id, job.attempts, failure.code)
            await self._queue.announce_end(job.job_id)
