"""Passes a running job's steps to the store, without making the planner wait for the database."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from anyio import to_thread
from sqlalchemy.exc import SQLAlchemyError

from tabletrace.store.attempts import JobAttempt
from tabletrace.store.events import audience_topic, steps_topic
from tabletrace.store.queue import JobQueue
from tabletrace.store.store import Store
from tabletrace.trace import StepEvent

logger = logging.getLogger(__name__)

_UNWATCHED_SECONDS = 3


@asynccontextmanager
async def step_feed(store: Store, queue: JobQueue, attempt: JobAttempt) -> AsyncIterator[Callable[[StepEvent], None]]:
    """Yields the callback for a step. Steps that the database cannot take are still in the trace.

    Most jobs have no audience, so their steps are gathered for a few seconds and share a transaction.
    """
    waiting: list[StepEvent] = []
    arrived, is_closing = asyncio.Event(), False

    def on_step(step: StepEvent) -> None:
        waiting.append(step)
        arrived.set()

    async def write() -> None:
        steps = waiting.copy()
        waiting.clear()
        try:
            await to_thread.run_sync(store.events.add, attempt.job_id, attempt.number, steps)
        except SQLAlchemyError:
            logger.warning("job.steps_not_stored job=%s steps=%d", attempt.job_id, len(steps))

    async def feed(hurry: asyncio.Event) -> None:
        while waiting or not is_closing:
            await arrived.wait()
            with suppress(TimeoutError):
                async with asyncio.timeout(_UNWATCHED_SECONDS):
                    await hurry.wait()
            arrived.clear()
            if waiting:
                await write()
                if not is_closing:
                    await queue.announce(steps_topic(attempt.job_id))

    with queue.watching(audience_topic(attempt.job_id)) as hurry:
        feeding = asyncio.create_task(feed(hurry))
        try:
            yield on_step
        finally:
            is_closing = True
            arrived.set()
            hurry.set()
            await feeding
