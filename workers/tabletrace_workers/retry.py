"""Waiting for a database that is away, so that its outage costs a job neither its work nor an attempt."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from anyio import to_thread

from tabletrace.store.database import OUTAGE, Database

logger = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.5
_TRIES = 5

_T = TypeVar("_T")


async def retry(database: Database, work: Callable[[], Awaitable[_T]], must_stop: Callable[[], bool]) -> _T:
    """Does the work again whenever the database is back. A full disk looks like an outage too, hence the limit."""
    for _ in range(_TRIES - 1):
        try:
            return await work()
        except OUTAGE as error:
            logger.warning("database.unavailable error=%s", error)
            await asyncio.sleep(_PAUSE_SECONDS)
            while not await _is_up(database):
                if must_stop():
                    raise
                await asyncio.sleep(_PAUSE_SECONDS)
    return await work()


async def _is_up(database: Database) -> bool:
    try:
        await to_thread.run_sync(database.ping)
    except OUTAGE:
        return False
    return True
