"""The built-in planner's own reading of a question. The model never sees it, so their agreement is independent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from tabletrace.options import CONFIDENCE_IN_DOUBT, SURE_ENOUGH
from tabletrace.plans.engine import Run
from tabletrace.plans.errors import StepError
from tabletrace.plans.steps import Plan
from tabletrace.question import Proposal
from tabletrace.reasoning.attempt import Attempt, Executed
from tabletrace.reasoning.doubt import Doubt
from tabletrace.reasoning.quoting import one_line
from tabletrace.trace import Hint

_MOST_READINGS = 3
_LEAST_CONFIDENCE = 0.1
_SURE_REFUSAL = 0.8
_OBJECTION_WEIGHT = 0.5
"""Another answer of confidence c, unless it is beaten in a comparison, is a doubt with the factor 1 - c / 2."""


@dataclass(frozen=True)
class Opinion:
    """An answer of the built-in planner, or its reason for having none."""

    confidence: float
    executed: Executed | None = None
    refusal: str = ""

    def agrees_with(self, attempt: Attempt) -> bool:
        if self.executed and attempt.answer:
            return self.executed.is_like(attempt.answer)
        return self.executed is None and attempt.is_refusal

    def objection(self) -> Doubt:
        if self.executed:
            message = f"The built-in planner has another answer: {one_line(self.executed.execution.summary, 200)}"
        else:
            message = f"The built-in planner found no answer: {one_line(self.refusal, 200)}"
        return Doubt(message, round(1 - _OBJECTION_WEIGHT * self.confidence, 3), is_opinion=True)


@dataclass(frozen=True)
class SecondOpinion:
    opinions: tuple[Opinion, ...] = ()
    """Best first."""

    @property
    def is_sure(self) -> bool:
        """Whether its word is enough to bear out one trajectory."""
        return any(best.confidence >= (SURE_ENOUGH if best.executed else _SURE_REFUSAL) for best in self.opinions[:1])

    def traced(self) -> list[Hint]:
        return [
            Hint(plan=executed.plan, confidence=opinion.confidence, values=list(executed.execution.values))
            for opinion in self.opinions
            if (executed := opinion.executed)
        ]

    def repeats(self, attempt: Attempt) -> bool:
        """Whether it would itself have served this very answer."""
        own = self.opinions[0].executed if self.is_sure else None
        return bool(own and attempt.answer and own.answer_key == attempt.answer.answer_key)

    def confirms(self, attempt: Attempt) -> bool:
        """Whether it is sure of this answer. One in another form must also pass every check."""
        is_clean = not attempt.uncovered and all(doubt.is_opinion for doubt in attempt.doubts)
        return self.repeats(attempt) or (self.is_sure and is_clean and self.opinions[0].agrees_with(attempt))

    def has(self, attempt: Attempt) -> bool:
        """Whether any of its readings gives this answer."""
        return any(opinion.agrees_with(attempt) for opinion in self.opinions)

    def objector(self, attempt: Attempt) -> Opinion | None:
        """Its best opinion, if that is another and is more likely right than not."""
        if not self.opinions or (best := self.opinions[0]).agrees_with(attempt):
            return None
        return best if self.is_sure or (best.executed and best.confidence > CONFIDENCE_IN_DOUBT) else None


def second_opinion(
    run: Run, proposal: Proposal, is_rejected: Callable[[Plan, Sequence[JsonValue]], bool]
) -> SecondOpinion:
    """Leaves out readings that fail, repeat an answer, or that a user has rejected. Blocking."""
    if proposal.refusal:
        return SecondOpinion((Opinion(proposal.refusal_confidence, refusal=proposal.refusal),))
    opinions: dict[str, Opinion] = {}
    for reading in proposal.readings[:_MOST_READINGS]:
        if reading.confidence < _LEAST_CONFIDENCE:
            continue
        try:
            executed = Executed(reading.plan, execution := run.execute(reading.plan))
        except StepError:
            continue
        confidence = min(reading.confidence, CONFIDENCE_IN_DOUBT) if execution.violations else reading.confidence
        if execution.empty:
            opinions.setdefault("", Opinion(confidence, refusal=execution.summary))
        elif not is_rejected(reading.plan, execution.values):
            opinions.setdefault(executed.answer_key, Opinion(confidence, executed))
    return SecondOpinion(tuple(opinions.values()))
