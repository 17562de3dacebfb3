"""Ends a visit to a source from outside. A server's own timeout is no help once that server has stopped answering."""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from tabletrace.sources.errors import SourceError, SourceTooSlow


class Watch:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds
        self._lock = threading.Lock()
        self._cut: Callable[[], None] | None = None
        self._reason: SourceError | None = None

    @property
    def seconds_left(self) -> float:
        """Counted from when it was made."""
        return max(0, self._end - time.monotonic())

    @property
    def server_seconds(self) -> float:
        """For the server's own timeout, which stops a query that nobody waits for. It comes after this watch's."""
        return self.seconds + 1

    @contextmanager
    def running(self) -> Iterator[None]:
        detail = f"The source took more than {self.seconds:g} seconds, which is the limit."
        timer = threading.Timer(self.seconds, self.end, [SourceTooSlow("source_too_slow", detail)])
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    @contextmanager
    def cutting(self, cut: Callable[[], None]) -> Iterator[None]:
        """Within the block, an end calls `cut` from another thread."""
        with self._lock:
            self.check()
            self._cut = cut
        try:
            yield
        finally:
            with self._lock:
                self._cut = None

    @contextmanager
    def cutting_socket(self, descriptor: int) -> Iterator[None]:
        # A copy, since the driver may close its own, whose number then goes to some other connection.
        with socket.socket(fileno=socket.dup(descriptor)) as copy:

            def cut() -> None:
                with suppress(OSError):
                    copy.shutdown(socket.SHUT_RDWR)

            with self.cutting(cut):
                yield

    def end(self, reason: SourceError) -> None:
        with self._lock:
            self._reason = self._reason or reason
            if self._cut is not None:
                self._cut()

    def check(self) -> None:
        if self._reason is not None:
            raise self._reason from None

    def has_ended(self) -> bool:
        return self._reason is not None
