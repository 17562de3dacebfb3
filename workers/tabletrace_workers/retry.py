"""Waiting for a database that is away or full, so that this costs a job neither its work nor an attempt."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from anyio import to_thread

from tabletrace.store.database import OUTAGE, Database
from tabletrace.store.disk import is_disk_full

logger = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.5
_FULL_PAUSE_SECONDS = 2
_TRIES = 5

_T = TypeVar("_T")


async def retry(database: Database, work: Callable[[], Awaitable[_T]], must_stop: Callable[[], bool]) -> _T:
    """Does the work again whenever the database is back. Some faults only look like an outage, hence the limit."""
    failures = 0
    while True:
        try:
            return await work()
        except OUTAGE as error:
            if is_disk_full(error) and not must_stop():
                logger.error("storage.full error=%s", error)
                await asyncio.sleep(_FULL_PAUSE_SECONDS)
                continue
            if (failures := failures + 1) == _TRIES:
                raise
            logger.warning("database.unavailable error=%s", error)
            await asyncio.sleep(_PAUSE_SECONDS)
            while not await _is_up(database):
                if must_stop():
                    raise
                await asyncio.sleep(_PAUSE_SECONDS)


async def _is_up(database: Database) -> bool:
    try:
        await to_thread.run_sync(database.ping)
    except OUTAGE:
        return False
    return True
