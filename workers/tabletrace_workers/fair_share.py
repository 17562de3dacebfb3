"""Starts the jobs of a workspace that holds less than its share of the slots, ahead of the queue.

The queue is first come, first served, and so a lone workspace fills every slot. A job that starts here is still in the
queue, whose delivery of it then does nothing.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from functools import partial

from anyio import to_thread

from tabletrace.store.attempts import Attempts
from tabletrace.store.jobs import Lane
from tabletrace_workers.answer_job import AnswerJob
from tabletrace_workers.chores import repeating
from tabletrace_workers.slots import Slots

logger = logging.getLogger(__name__)

_LOOK_SECONDS = 0.25
# A worker with a free slot has taken a job from the queue by then.
_WAIT = timedelta(seconds=0.1)


class FairShare:
    def __init__(self, attempts: Attempts, slots: Slots, answer_job: AnswerJob) -> None:
        self._attempts = attempts
        self._slots = slots
        self._answer_job = answer_job
        self._tasks: dict[str, asyncio.Task[None]] = {}

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Leaving the block waits for the jobs that it started, so drain the slots first."""
        try:
            async with repeating(self.share_slots, _LOOK_SECONDS):
                yield
        finally:
            await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    async def share_slots(self) -> None:
        # A job that is still being begun is not yet counted as its workspace's.
        if not self._slots.is_busy() or self._tasks.keys() - self._answer_job.held:
            return
        waiting = await to_thread.run_sync(self._attempts.kept_waiting, _WAIT)
        for lane, workspace in waiting:
            if owed := self._slots.owed(lane, workspace, [name for each, name in waiting if each == lane]):
                for job_id in await to_thread.run_sync(self._attempts.never_started, lane, owed, workspace):
                    self._tasks[job_id] = asyncio.create_task(self._start(lane, job_id))
                # Lets them take their slots before the next workspace's share is counted.
                await asyncio.sleep(0)

    async def _start(self, lane: Lane, job_id: str) -> None:
        try:
            async with self._slots.turn(lane, is_ahead=True) as may_start:
                if may_start:
                    await self._answer_job.attempt(job_id, partial(self._attempts.begin, job_id, 0))
        except Exception:
            logger.exception("job.not_started job=%s", job_id)
        finally:
            del self._tasks[job_id]
