"""A worker in a process of its own."""

import asyncio
import gc
import signal
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import Any

from tabletrace.settings import Settings
from tabletrace.store.queue import JobQueue
from tabletrace.store.store import Store
from tabletrace_workers.answerer import new_engine
from tabletrace_workers.chores import tidying
from tabletrace_workers.model_servers import Vllm
from tabletrace_workers.supervisor import supervising
from tabletrace_workers.worker import working

_OBJECTS_BETWEEN_COLLECTIONS = 10_000


def beside(settings: Settings, vllm: Vllm) -> Settings:
    """The settings of a worker that has this server as its first."""
    return settings.model_copy(update={"llm_url": ",".join([vllm.url, *settings.llm_urls])})


async def run_until_stopped(
    settings: Settings, store: Store, on_ready: Callable[[], None], vllm: Vllm | None = None
) -> None:
    """SIGTERM or SIGINT drains the worker and returns. With `vllm`, it takes no job until that server answers."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    stopped = asyncio.create_task(stop.wait())
    async with AsyncExitStack() as running:
        if vllm is not None:
            ready = await running.enter_async_context(supervising(vllm))
            either: list[asyncio.Future[Any]] = [ready, stopped]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if stop.is_set():
                return
            ready.result()
            settings = beside(settings, vllm)
        queue = await running.enter_async_context(JobQueue.open(settings))
        await running.enter_async_context(tidying(store))
        await running.enter_async_context(working(settings, store, queue, new_engine(settings, store.warehouses)))
        # What start-up made stays for good, and each full collection would stop every job to look through it again.
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        on_ready()
        await stopped
