"""Reads uploaded files as tables, a few at a time and off the event loop."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TypeVar

from anyio import CancelScope, CapacityLimiter, to_thread

from tabletrace.settings import Settings
from tabletrace.store.store import Store
from tabletrace.tables.options import Hints
from tabletrace.tables.reading import read_tables
from tabletrace.tables.table import Table
from tabletrace_app.bodies.uploads import ReceivedFile

T = TypeVar("T")

_SMALL_BYTES = 4 * 2**20


class Intake:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._store = store
        self._limits = settings.upload
        # Small files have slots of their own, so that they never wait minutes behind large ones.
        self._small = CapacityLimiter(settings.reader_slots)
        self._large = CapacityLimiter(settings.reader_slots)

    @asynccontextmanager
    async def folder(self) -> AsyncIterator[Path]:
        """A folder for one upload, removed however the block ends."""
        scratch = self._store.scratch()
        try:
            yield Path(scratch.name)
        finally:
            with CancelScope(shield=True):
                await to_thread.run_sync(scratch.cleanup)

    async def read(
        self, upload: ReceivedFile, hints: Hints, save: Callable[[list[Table]], T], *, keep: bool = True
    ) -> T:
        """Reads an upload that lies in one of these folders, and has `save` store its tables."""

        def read_and_save() -> T:
            filename = upload.filename or ("table.json" if upload.is_json else "table")
            tables = read_tables(upload.path, upload.path.parent, filename=filename, hints=hints, limits=self._limits)
            upload.path.unlink()
            saved = save(tables)
            self._store.cache.keep(tables if keep else [])
            return saved

        slots = self._small if upload.path.stat().st_size <= _SMALL_BYTES else self._large
        return await to_thread.run_sync(read_and_save, limiter=slots)
