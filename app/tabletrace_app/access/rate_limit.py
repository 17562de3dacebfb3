"""A bucket for each key, and for each subject of its tokens. It holds a minute's requests, and fills evenly."""

import math
import time
from collections.abc import Callable

from tabletrace_app.problems import Refusal


class RateLimit:
    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_minute = per_minute
        self._clock = clock
        self._buckets: dict[tuple[str | None, str | None], tuple[float, float]] = {}
        self._swept_at = clock()

    def spend(self, key_id: str | None, subject: str | None = None) -> None:
        """A refused request costs nothing, so one that is sent after `Retry-After` gets through."""
        moment, per_second = self._clock(), self._per_minute / 60
        if moment - self._swept_at > 60:
            # A bucket that has been left for a minute is full, as a new one is.
            self._buckets = {name: bucket for name, bucket in self._buckets.items() if moment - bucket[1] < 60}
            self._swept_at = moment
        tokens, counted_at = self._buckets.get((key_id, subject), (self._per_minute, moment))
        tokens = min(self._per_minute, tokens + (moment - counted_at) * per_second)
        if tokens < 1:
            retry = {"Retry-After": str(math.ceil((1 - tokens) / per_second))}
            who = "A key" if subject is None else "A token's subject"
            raise Refusal(429, "rate_limited", f"{who} may make {self._per_minute:,} requests a minute.", retry)
        self._buckets[key_id, subject] = (tokens - 1, moment)
