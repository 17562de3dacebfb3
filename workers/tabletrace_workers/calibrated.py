"""A worker's answerer, which follows the calibrations in the store."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from anyio import to_thread

from tabletrace.answering import Answerer
from tabletrace.llm.client import ModelClient
from tabletrace.plans.engine import Engine
from tabletrace.settings import Settings
from tabletrace.store.calibrations import StoredCalibrations
from tabletrace.store.store import Store
from tabletrace_workers.answerer import new_calibrations
from tabletrace_workers.chores import repeating

_READ_SECONDS = 2


@asynccontextmanager
async def calibrated_answerer(
    settings: Settings, store: Store, engine: Engine, model: ModelClient | None
) -> AsyncIterator[Answerer]:
    """They are read before the first job, and again as it runs, since a model is checked after it has been started."""
    if model is None:
        yield Answerer(None, engine)
        return
    stored = StoredCalibrations(store.database)
    calibrations = new_calibrations(settings, await to_thread.run_sync(stored.all))

    async def read_calibrations() -> None:
        calibrations.stored = await to_thread.run_sync(stored.all)

    async with repeating(read_calibrations, _READ_SECONDS):
        yield Answerer(model, engine, calibration=calibrations)
