"""A running worker: its slots, its sweep, its learner and its chores."""

import asyncio
import logging
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from anyio import to_thread

from tabletrace.plans.engine import Engine
from tabletrace.settings import Settings
from tabletrace.skills.starter import starter_drafts
from tabletrace.store.queue import JobQueue
from tabletrace.store.store import Store
from tabletrace_workers.answer_job import AnswerJob
from tabletrace_workers.answerer import open_model
from tabletrace_workers.calibrated import calibrated_answerer
from tabletrace_workers.chores import repeating
from tabletrace_workers.fair_share import FairShare
from tabletrace_workers.learner import Learner
from tabletrace_workers.refreshing import refreshing
from tabletrace_workers.reporting import reporting
from tabletrace_workers.retention import expiring
from tabletrace_workers.slots import Slots
from tabletrace_workers.sweep import Sweep
from tabletrace_workers.webhooks import delivering_webhooks

logger = logging.getLogger(__name__)

_LEARN_SECONDS = 0.5
_INDEX_SECONDS = 1
_SPARE_THREADS = 8


@asynccontextmanager
async def working(settings: Settings, store: Store, queue: JobQueue, engine: Engine) -> AsyncIterator[None]:
    """Answers jobs until the block ends. Those under way then get `drain_seconds`, and the rest are handed back."""

    async def index_skills() -> None:
        while await to_thread.run_sync(store.keep_skills_ready) and not slots.is_busy():
            pass

    def prepare() -> None:
        with store.database.making_room():
            store.reseal()
            if settings.skill_starter:
                store.admission.load_starter(starter_drafts())
            if settings.embedded:
                store.attempts.end_leases()

    await to_thread.run_sync(prepare)
    slots = Slots({"interactive": settings.interactive_slots, "batch": settings.batch_slots}, queue.wake_all)
    _add_threads(sum(slots.sizes.values()))
    async with open_model(settings) as model, calibrated_answerer(settings, store, engine, model) as answerer:
        answer_job = AnswerJob(settings, store, queue, answerer, engine, slots)
        async with (
            reporting(queue, slots, model),
            Sweep(settings, store, queue, slots, answer_job).running(),
            FairShare(store.attempts, slots, answer_job).running(),
            repeating(Learner(settings, store, model, answer_job).learn, _LEARN_SECONDS),
            repeating(index_skills, _INDEX_SECONDS),
            delivering_webhooks(settings, store),
            expiring(settings, store),
            refreshing(settings, store),
            # Last, so that it is the first to stop: a draining worker would take jobs from the queue only to drop them.
            queue.consuming(answer_job.delivered, slots.sizes),
        ):
            try:
                yield
            finally:
                logger.info("worker.draining jobs=%d seconds=%g", slots.running, settings.drain_seconds)
                slots.drain(settings.drain_seconds)


def _add_threads(slots: int) -> None:
    """Gives both shared pools a thread for each job that may run, so that no job waits for another's to end."""
    most = 2 * slots
    to_thread.current_default_thread_limiter().total_tokens += most
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(most + _SPARE_THREADS))
