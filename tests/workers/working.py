"""A cluster's worker in a thread, which starts far sooner than a process."""

from collections.abc import Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from pathlib import Path
from typing import Any

from anyio.from_thread import start_blocking_portal

from tabletrace.settings import Settings
from tabletrace.store.queue import JobQueue
from tabletrace.store.store import Store
from tabletrace_workers.answerer import new_engine
from tabletrace_workers.worker import working


@contextmanager
def worker_of(data_dir: Path, **settings: Any) -> Iterator[None]:
    chosen = Settings(data_dir=data_dir, drain_seconds=0, **settings)

    @asynccontextmanager
    async def running():
        async with JobQueue.open(chosen) as queue, working(chosen, store, queue, new_engine(chosen)):
            yield

    with (
        closing(Store(chosen)) as store,
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(running()),
    ):
        yield
