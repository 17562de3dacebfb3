"""Requests that wait for a job or a batch to end."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Annotated, TypeVar

from anyio import to_thread
from fastapi import Query

from tabletrace.store.batches import Batch
from tabletrace.store.jobs import Job
from tabletrace_app.access.callers import Caller
from tabletrace_app.backend import Backend

Work = TypeVar("Work", Job, Batch)

LOOK_AGAIN_SECONDS = 2.0
"""Word of a job's end comes at once. Looking again is for when Redis is away."""

Wait = Annotated[float | None, Query(ge=0, le=3600, allow_inf_nan=False, description="Seconds to wait for the end.")]


async def awaited(
    backend: Backend,
    caller: Caller,
    read: Callable[[str, str], Work],
    work_id: str,
    seconds: float | None,
    look_again: float = LOOK_AGAIN_SECONDS,
    start: Callable[[], Awaitable[object]] | None = None,
) -> Work:
    """The job or the batch once it has ended, or as it stands when the time is up or the gateway stops.

    `start` sets off new work that is waited for, which is not worth reading until there is word of it.
    """
    if not seconds:
        return await to_thread.run_sync(read, caller.workspace, work_id)
    deadline = time.monotonic() + seconds
    with backend.queue.watching(work_id) as maybe_ended:

        async def word(left: float) -> None:
            with suppress(TimeoutError):
                await asyncio.wait_for(maybe_ended.wait(), 0 if backend.closing else min(left, look_again))

        if start:
            await start()
            await word(seconds)
        while True:
            maybe_ended.clear()
            work = await to_thread.run_sync(read, caller.workspace, work_id)
            await backend.callers.confirm(caller)
            left = deadline - time.monotonic()
            if work.ended or left <= 0 or backend.closing:
                return work
            await word(left)
