"""Clocks, and the table of results."""

import resource
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

Work = Callable[[], object]


@dataclass(frozen=True)
class Row:
    work: str
    interface: str
    seconds: float
    against: str
    baseline: float
    target: float | None = None
    """The highest ratio that is wanted."""

    HEADER = "| Work | Through | ms | Against | Its ms | Ratio | Target |\n|---|---|---|---|---|---|---|"

    def __str__(self) -> str:
        figures = f"{1e3 * self.seconds:,.1f} | {self.against} | {1e3 * self.baseline:,.1f}"
        target = "" if self.target is None else f"{self.target:g}"
        return f"| {self.work} | {self.interface} | {figures} | {self.seconds / self.baseline:,.2f} | {target} |"


def timed(work: Work, clock: Callable[[], float] = time.perf_counter) -> float:
    started = clock()
    work()
    return clock() - started


def in_turns(rounds: int, *works: Work, clock: Callable[[], float] = time.perf_counter) -> list[float]:
    """The median of each, after a round to warm up. They take turns, so that other load on the machine hits all."""
    seconds = [[timed(work, clock) for work in works] for _ in range(rounds + 1)][1:]
    return [statistics.median(each) for each in zip(*seconds, strict=True)]


def cpu_of_ended_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
