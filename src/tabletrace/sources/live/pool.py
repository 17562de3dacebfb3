"""A process's connections to its live sources, and the turns in which jobs use them."""

import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager

from tabletrace.plans.errors import Interrupted
from tabletrace.plans.live.warehouse import Session, TextRow
from tabletrace.settings import Settings
from tabletrace.sources.addresses import Address, Server
from tabletrace.sources.dialects.dialect import Line
from tabletrace.sources.errors import SourceError, SourceUnreachable, not_live
from tabletrace.sources.visiting import open_line
from tabletrace.sources.watch import Watch

_IDLE_SECONDS = 300
_LOOK_SECONDS = 0.05


class Pools:
    """Called with a source's id, it gives that source as the engine's `Warehouse`."""

    def __init__(self, settings: Settings, address_of: Callable[[str], Address]) -> None:
        self._settings, self._address_of = settings, address_of
        self._pools: dict[str, Pool] = {}
        self._lock = threading.Lock()

    def __call__(self, source_id: str) -> "Pool":
        with self._lock:
            if source_id not in self._pools:
                self._pools[source_id] = Pool(self._settings, lambda: self._address_of(source_id))
            return self._pools[source_id]

    def close(self) -> None:
        """The connections that are idle."""
        with self._lock:
            for pool in self._pools.values():
                pool.close_idle(0)


class Pool:
    def __init__(self, settings: Settings, address: Callable[[], Address]) -> None:
        self._settings, self._address = settings, address
        self._turns = threading.Semaphore(settings.source_max_queries)
        self._idle: list[tuple[float, Server, Line]] = []
        self._lock = threading.Lock()
        self._sweep: threading.Timer | None = None

    @property
    def max_rows(self) -> int:
        return self._settings.source_max_rows

    @contextmanager
    def session(self, check: Callable[[], None]) -> Iterator[Session]:
        """The address is judged each time: the operator may have withdrawn the host, or an admin changed the URL."""
        if not isinstance(server := self._address(), Server):
            raise not_live(server.kind)
        seconds = self._settings.source_timeout_seconds
        patience = time.monotonic() + seconds
        while not self._turns.acquire(timeout=_LOOK_SECONDS):
            check()
            if time.monotonic() > patience:
                raise SourceUnreachable("source_busy", f"Other queries kept the source busy for {seconds:g} seconds.")
        session = _Session(self._settings, server, self._take(server))
        try:
            yield session
        finally:
            try:
                if session.line and session.line.rest():
                    self._keep(server, session.line)
            finally:
                self._turns.release()

    def _take(self, server: Server) -> Line | None:
        with self._lock:
            while self._idle:
                _, its_server, line = self._idle.pop()
                if its_server == server:
                    return line
                line.close()
        return None

    def _keep(self, server: Server, line: Line) -> None:
        with self._lock:
            self._idle.append((time.monotonic(), server, line))
            self._watch_idle()

    def _watch_idle(self) -> None:
        if self._sweep is None and self._idle:
            self._sweep = threading.Timer(_IDLE_SECONDS, self.close_idle, [_IDLE_SECONDS])
            self._sweep.daemon = True
            self._sweep.start()

    def close_idle(self, seconds: float) -> None:
        with self._lock:
            while self._idle and self._idle[0][0] <= time.monotonic() - seconds:
                self._idle.pop(0)[2].close()
            if self._sweep:
                self._sweep.cancel()
            self._sweep = None
            self._watch_idle()


class _Session:
    def __init__(self, settings: Settings, server: Server, line: Line | None) -> None:
        self._settings, self._server, self.line = settings, server, line
        self._is_unproven = line is not None
        self._is_cancelled = False
        self._watch: Watch | None = None

    def cancel(self) -> None:
        self._is_cancelled = True
        if watch := self._watch:
            watch.end(SourceError("cancelled", "The query was cancelled."))

    def rows(self, sql: str, seconds: float | None) -> Generator[Sequence[TextRow]]:
        limit = self._settings.source_timeout_seconds
        is_callers = seconds is not None and seconds <= limit
        self._watch = watch = Watch(limit if seconds is None else max(min(seconds, limit), 0.001))
        if self._is_cancelled:
            raise Interrupted("the run was interrupted")
        try:
            with watch.running(), closing(self._ready(watch).rows(sql, watch)) as batches:
                yield from batches
        except SourceError:
            if self._is_cancelled or (is_callers and watch.has_ended()):
                raise Interrupted("the query was stopped") from None
            raise

    def _ready(self, watch: Watch) -> Line:
        """An idle connection may have been dropped, which is no outage. One that is in use has no second chance."""
        is_unproven, self._is_unproven = self._is_unproven, False
        if self.line and ((is_unproven and not self.line.wake(watch)) or self.line.is_closed):
            self.line.close()
            self.line = None
        watch.check()
        self.line = self.line or open_line(self._server, self._settings, watch)
        return self.line
