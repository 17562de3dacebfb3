"""Who may start work in this process now."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress

from tabletrace.store.jobs import Lane


class Slots:
    """Each lane has slots of its own. While a question is being answered, batches go on one job at a time."""

    def __init__(self, sizes: Mapping[Lane, int], wake_jobs: Callable[[], None]) -> None:
        self.sizes = sizes
        self._wake_jobs = wake_jobs
        self._running: Counter[Lane] = Counter()
        self._changed = asyncio.Event()
        self._is_taken = False
        self._is_clearing = False
        self._is_closed = False
        self.is_draining = False
        self.arrival = asyncio.Event()
        """Set whenever a job starts."""

    @property
    def running(self) -> int:
        return self._running.total()

    def is_busy(self) -> bool:
        return self.running > 0

    @property
    def wants_jobs_back(self) -> bool:
        """Whether the jobs under way must stop now, and be handed back."""
        return self._is_closed or self._is_clearing

    @asynccontextmanager
    async def turn(self, lane: Lane, *, is_resumed: bool = False) -> AsyncIterator[bool]:
        """Yields False if the worker is stopping. A resumed job waits for no slot, and new ones then wait for it."""
        await self._until(lambda: self.is_draining or (not self._is_taken and (is_resumed or self._has_room(lane))))
        if self.is_draining:
            yield False
            return
        async with self.occupied(lane):
            yield True

    @asynccontextmanager
    async def occupied(self, lane: Lane) -> AsyncIterator[None]:
        self._running[lane] += 1
        self.arrival.set()
        try:
            yield
        finally:
            self._running[lane] -= 1
            self._notify()

    @asynccontextmanager
    async def taken(self, notice_seconds: float) -> AsyncIterator[None]:
        """Empties the process, and keeps it empty. Jobs that outlast the notice are handed back."""
        self._is_taken = True
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._until(lambda: not self.running), notice_seconds)
            self._is_clearing = True
            self._wake_jobs()
            await self._until(lambda: not self.running)
            self._is_clearing = False
            yield
        finally:
            self._is_taken = self._is_clearing = False
            self._notify()

    def drain(self, seconds: float) -> None:
        """Starts nothing more. Jobs that outlast `seconds` are handed back."""
        if not self.is_draining:
            self.is_draining = True
            self._notify()
            asyncio.get_running_loop().call_later(seconds, self._close)

    def _close(self) -> None:
        self._is_closed = True
        self._wake_jobs()

    def _has_room(self, lane: Lane) -> bool:
        gives_way = lane == "batch" and self._running["interactive"] > 0
        return self._running[lane] < (1 if gives_way else self.sizes[lane])

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            await self._changed.wait()

    def _notify(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()
