"""The built-in planner's readings on the model's path: hints in the prompt, and a check on the answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from tabletrace.llm.tokens import estimate_tokens
from tabletrace.plans.engine import Run
from tabletrace.plans.errors import StepError
from tabletrace.plans.steps import Plan
from tabletrace.question import Proposal
from tabletrace.reasoning.attempt import Executed
from tabletrace.reasoning.doubt import Doubt
from tabletrace.reasoning.quoting import one_line
from tabletrace.reasoning.step_text import step_line
from tabletrace.trace import Hint

_MOST_HINTS = 3
_LEAST_CONFIDENCE = 0.1
_OBJECTS_FROM = 0.5
_REFUSAL_OBJECTS_FROM = 0.8
_OBJECTION_WEIGHT = 0.4
_SUPPORT_WEIGHT = 0.5
"""Well under 1, since a model that was shown a reading does not reach it independently."""


@dataclass(frozen=True)
class Hinted:
    executed: Executed
    confidence: float

    def traced(self) -> Hint:
        executed = self.executed
        return Hint(plan=executed.plan, confidence=self.confidence, values=list(executed.execution.values))


@dataclass(frozen=True)
class Hints:
    """Readings, best first, or the built-in planner's reason for having none."""

    readings: tuple[Hinted, ...] = ()
    refusal: str | None = None

    def text(self, tokens: int) -> str:
        """The plans that fit. Their answers are left out, so that the model has nothing to type in."""
        lines = []
        for reading in self.readings:
            steps = "; ".join(map(step_line, reading.executed.plan.steps))
            line = f"Confidence {reading.confidence:.2f}: {steps}"
            if (tokens := tokens - estimate_tokens(line) - 1) < 0:
                break
            lines.append(line)
        return "\n".join(lines)

    def doubts(self, executed: Executed | None) -> list[Doubt]:
        """The cross-check of an answer, or with None of a refusal."""
        if executed and self.refusal:
            message = f"The built-in planner found no answer: {one_line(self.refusal, 200)}"
            return [Doubt(message, 0.8, is_opinion=True)]
        if (best := self.rival_of(executed)) is None:
            return []
        message = f"The built-in planner has another answer: {one_line(best.executed.execution.summary, 200)}"
        return [Doubt(message, round(1 - _OBJECTION_WEIGHT * best.confidence, 3), is_opinion=True)]

    def rival_of(self, executed: Executed | None, others: Sequence[Executed | None] = ()) -> Hinted | None:
        """The best reading, if it is more likely right than not, and none of these has its answer."""
        if not self.readings or (best := self.readings[0]).confidence < _OBJECTS_FROM:
            return None
        return None if any(each and _are_compatible(each, best.executed) for each in (executed, *others)) else best

    def support(self, executed: Executed | None) -> float:
        """The share of what is left of an answer's doubt that the built-in planner's agreement takes away."""
        if executed and self.readings and _are_compatible(executed, self.readings[0].executed):
            return _SUPPORT_WEIGHT * self.readings[0].confidence
        return 0.0


def run_hints(run: Run, proposal: Proposal, is_rejected: Callable[[Plan, Sequence[JsonValue]], bool]) -> Hints:
    """Leaves out readings that fail, match nothing, repeat an answer, or that a user has rejected. Blocking."""
    if proposal.refusal:
        return Hints(refusal=proposal.refusal if proposal.refusal_confidence >= _REFUSAL_OBJECTS_FROM else None)
    readings: dict[str, Hinted] = {}
    for reading in proposal.readings[:_MOST_HINTS]:
        if reading.confidence < _LEAST_CONFIDENCE:
            continue
        try:
            executed = Executed(reading.plan, run.execute(reading.plan))
        except StepError:
            continue
        if not executed.execution.empty and not is_rejected(reading.plan, executed.execution.values):
            readings.setdefault(executed.answer_key, Hinted(executed, reading.confidence))
    return Hints(tuple(readings.values()))


def _are_compatible(one: Executed, other: Executed) -> bool:
    """The same answer, though one may have further columns, such as the figure beside a name."""
    if one.answer_key == other.answer_key:
        return True
    narrow, wide = sorted((one.columns_of_cells, other.columns_of_cells), key=len)
    return len(narrow) < len(wide) and all(column in wide for column in narrow)
