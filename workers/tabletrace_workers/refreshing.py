"""The chore that refreshes imported tables on their schedules, one at a time in each worker."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from anyio import to_thread

from tabletrace.settings import Settings
from tabletrace.sources.errors import Interrupted
from tabletrace.sources.watch import Watch
from tabletrace.store.errors import StoreError
from tabletrace.store.store import Store
from tabletrace.tables.errors import TableError
from tabletrace_workers.chores import repeating
from tabletrace_workers.importer import Importer

_LONGEST_PAUSE_SECONDS = 5
_HANDING_BACK_SECONDS = 2


@asynccontextmanager
async def refreshing(settings: Settings, store: Store) -> AsyncIterator[None]:
    importer = Importer(settings, store)

    def refresh_one(watch: Watch) -> bool:
        held = store.imports.take_due()
        if held is not None:
            # The reason is on the import and in the log by now.
            with suppress(TableError, StoreError):
                importer.refresh(held, watch, None, "schedule")
        return held is not None

    async def refresh_due() -> None:
        while True:
            watch = importer.new_watch()
            work = asyncio.ensure_future(to_thread.run_sync(refresh_one, watch))
            try:
                if not await asyncio.shield(work):
                    return
            except asyncio.CancelledError:
                watch.end(Interrupted("worker_stopping", "The worker stopped during the refresh."))
                await asyncio.wait([work], timeout=_HANDING_BACK_SECONDS)
                raise

    async with repeating(refresh_due, min(_LONGEST_PAUSE_SECONDS, settings.source_min_refresh_seconds / 4)):
        yield
