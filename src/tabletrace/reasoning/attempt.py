"""A finished trajectory, with what its plan computed."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from pydantic import JsonValue

from tabletrace.options import CONFIDENCE_IN_DOUBT
from tabletrace.plans.results import Execution
from tabletrace.plans.steps import Plan
from tabletrace.query.analyses.tree import Analysis
from tabletrace.reasoning.doubt import VIOLATES, Doubt
from tabletrace.trace import Trace, Trajectory


@dataclass(frozen=True)
class Executed:
    plan: Plan
    execution: Execution
    analysis: Analysis | None = None
    """The query of metrics that the plan was compiled from."""
    words: str = ""
    """That query in plain words."""

    @cached_property
    def answer_key(self) -> str:
        """Equal for two plans that give the same answer, whatever their row order and the last digits of a float."""
        execution = self.execution
        rows = sorted(json.dumps([_comparable(cell) for cell in row[: execution.width]]) for row in execution.rows)
        return json.dumps([execution.row_count if execution.truncated else None, sorted(set(rows))])

    def is_like(self, other: "Executed") -> bool:
        """The same answer, though one may be rounded, or have its columns in another order, or have more of them."""
        if self.answer_key == other.answer_key:
            return True
        narrow, wide = sorted((self._columns, other._columns), key=len)
        return self.execution.row_count == other.execution.row_count and all(column in wide for column in narrow)

    @cached_property
    def _columns(self) -> list[frozenset[str]]:
        """The different values of each column that was asked for."""
        columns = zip(*self.execution.rows, strict=True)
        return [frozenset(json.dumps(_rounded(c)) for c in column) for column in islice(columns, self.execution.width)]


@dataclass(frozen=True)
class Attempt:
    trajectory: Trajectory
    executed: Executed | None = None
    """None where the model declined or failed."""
    assumptions: tuple[str, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    uncovered: tuple[str, ...] = ()
    """The question's words that its plan does not account for."""

    def copy(self) -> "Attempt":
        """The same attempt with a trajectory of its own, since only one in a trace is selected."""
        return replace(self, trajectory=self.trajectory.model_copy())

    def place_in(self, trace: Trace) -> int:
        return next(place for place, trajectory in enumerate(trace.trajectories) if trajectory is self.trajectory)

    @property
    def answer(self) -> Executed | None:
        """What it computed, unless that was nothing."""
        return None if self.is_refusal else self.executed

    @property
    def most_confidence(self) -> float:
        """Trajectories of one model share its blind spots, so their agreement cannot outweigh an omission."""
        if self.answer and self.answer.execution.violations and not self.answer.analysis:
            return min(CONFIDENCE_IN_DOUBT, VIOLATES)
        return CONFIDENCE_IN_DOUBT if any(doubt.is_omission for doubt in self.doubts) else 1.0

    @property
    def is_refusal(self) -> bool:
        return self.trajectory.ending in ("declined", "empty")

    @property
    def vote(self) -> str | None:
        """What it votes for: an answer, the lack of one, or nothing."""
        if self.is_refusal:
            return "unanswerable"
        return self.executed.answer_key if self.executed else None


def _rounded(value: JsonValue) -> JsonValue:
    return _comparable(round(value, 2 if abs(value) >= 1 else 4) if isinstance(value, float) else value)


def _comparable(value: JsonValue) -> JsonValue:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    return str(int(value)) if isinstance(value, int) or value.is_integer() else f"{value:.12g}"
