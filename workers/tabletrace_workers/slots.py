"""Who may start work in this process now."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial

from tabletrace.cpu_turns import taking_turns
from tabletrace.store.jobs import Lane

# How many of a workspace's jobs compute at once. More would only slow each other, the event loop, and other workspaces.
_THREADS_ALONE = 16
_THREADS_BESIDE_OTHERS = 4


class Slots:
    """Each lane has slots of its own. While a question is being answered, batches go on one job at a time."""

    def __init__(self, sizes: Mapping[Lane, int], wake_jobs: Callable[[], None]) -> None:
        self.sizes = sizes
        self._wake_jobs = wake_jobs
        self._running: Counter[Lane] = Counter()
        self._holders: dict[Lane, Counter[str]] = {lane: Counter() for lane in sizes}
        self._computing: Counter[tuple[Lane, str]] = Counter()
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

    def owed(self, lane: Lane, workspace: str, waiting: Collection[str]) -> int:
        """How many jobs the workspace may start at once, to reach an equal share among those that hold or wait.

        They run above the lane's size until others end: by half of it, and by all of it for workspaces' first jobs.
        """
        holders, size, running = self._holders[lane], self._size_now(lane), self._running[lane]
        sharers = len({workspace, *waiting, *holders})
        if sharers == 1 or self._is_taken or self.is_draining:
            return 0
        first = not holders[workspace] and running < 2 * self.sizes[lane]
        return max(int(first), min(size // sharers - holders[workspace], size + size // 2 - running))

    @contextmanager
    def held_by(self, lane: Lane, workspace: str) -> Iterator[None]:
        """Counts a slot as that workspace's, which is known only once the job has been begun."""
        self._holders[lane][workspace] += 1
        try:
            with taking_turns(partial(self._computing_for, lane, workspace)):
                yield
        finally:
            self._holders[lane] -= Counter([workspace])

    @asynccontextmanager
    async def _computing_for(self, lane: Lane, workspace: str) -> AsyncIterator[None]:
        """Each lane is counted apart, so that a workspace's batch never holds up its questions."""

        def has_thread() -> bool:
            is_alone = all(holders.keys() <= {workspace} for holders in self._holders.values())
            return self._computing[lane, workspace] < (_THREADS_ALONE if is_alone else _THREADS_BESIDE_OTHERS)

        await self._until(has_thread)
        self._computing[lane, workspace] += 1
        try:
            yield
        finally:
            self._computing -= Counter([(lane, workspace)])
            self._notify()

    @asynccontextmanager
    async def turn(self, lane: Lane, *, is_ahead: bool = False) -> AsyncIterator[bool]:
        """Yields False if the worker is stopping. A job that goes ahead waits for no slot, and others wait for it."""
        await self._until(lambda: self.is_draining or (not self._is_taken and (is_ahead or self._has_room(lane))))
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
        return self._running[lane] < self._size_now(lane)

    def _size_now(self, lane: Lane) -> int:
        gives_way = lane == "batch" and self._running["interactive"] > 0
        return 1 if gives_way else self.sizes[lane]

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            await self._changed.wait()

    def _notify(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()
