"""Calls at set times, from one thread. A `threading.Timer` would start a thread for each, and few ever ring."""

import threading
import time
from collections.abc import Callable

Ring = Callable[[], None]


class Alarms:
    def __init__(self) -> None:
        self._times: dict[Ring, float] = {}
        self._changed = threading.Condition()
        self._wakes_at: float | None = None
        """None while there is no thread."""

    def set(self, ring: Ring, at: float) -> None:
        """`at` is on `time.monotonic()`, and replaces any earlier time for `ring`, which must not block or raise."""
        with self._changed:
            self._times[ring] = at
            if self._wakes_at is None:
                threading.Thread(target=self._watch, name="tabletrace-alarms", daemon=True).start()
            if self._wakes_at is None or at < self._wakes_at:
                self._wakes_at = at
                self._changed.notify()

    def cancel(self, ring: Ring) -> None:
        with self._changed:
            self._times.pop(ring, None)

    def _watch(self) -> None:
        while ring := self._next_due():
            ring()

    def _next_due(self) -> Ring | None:
        with self._changed:
            while self._times:
                self._wakes_at = min(self._times.values())
                if (left := self._wakes_at - time.monotonic()) <= 0:
                    ring = min(self._times, key=self._times.__getitem__)
                    del self._times[ring]
                    return ring
                self._changed.wait(min(left, threading.TIMEOUT_MAX))
            self._wakes_at = None
            return None
