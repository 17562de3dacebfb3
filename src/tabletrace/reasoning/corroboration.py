"""A model's answer is served only on evidence that does not come from the reply which gave it."""

from collections.abc import Sequence

from tabletrace.reasoning.answer_checks import empty_states
from tabletrace.reasoning.attempt import Attempt
from tabletrace.reasoning.doubt import UNSUPPORTED, Doubt
from tabletrace.reasoning.quoting import one_line
from tabletrace.reasoning.second_opinion import SecondOpinion
from tabletrace.reasoning.selection import RankedAnswer, in_order

_WITNESSES = 3
"""Also the most that samples count for, since those of one model share its blind spots."""
_COMPARISON_WITNESSES = 2
_SUPPORT = 0.5
"""What a sure planner's agreement makes up of an answer's distance from certainty. Beating it makes up as much."""


def is_borne_out(candidate: RankedAnswer, opinion: SecondOpinion) -> bool:
    """Whether a sure built-in planner agrees, or there are three witnesses.

    Each of up to three samples is one, as is any reading of that planner, and a blind comparison counts for two. One
    more is needed if a word is not accounted for, and one more for a yes, a no or a count of nothing, on which wrong
    plans agree by chance.
    """
    attempt = candidate.attempt
    witnesses = min(candidate.votes, _WITNESSES) + opinion.has(attempt) + _COMPARISON_WITNESSES * candidate.has_won
    is_coarse = bool(empty_states(attempt)) or any(isinstance(value, bool) for value in attempt.trajectory.values[:1])
    return opinion.confirms(attempt) or witnesses >= _WITNESSES + bool(attempt.uncovered) + is_coarse


def needs_no_samples(attempt: Attempt, opinion: SecondOpinion) -> bool:
    """Whether a lone trajectory is confirmed, or would be borne out by winning a comparison."""
    if opinion.confirms(attempt) or attempt.is_refusal:
        return True
    is_clean = attempt.trajectory.ending == "answered" and not attempt.doubts
    return is_clean and is_borne_out(RankedAnswer(attempt, 1, 0, has_won=True), opinion)


def weighed(candidates: Sequence[RankedAnswer], opinion: SecondOpinion) -> list[RankedAnswer]:
    """The candidates, with the evidence for the best in its confidence."""
    best, attempt = candidates[0], candidates[0].attempt
    objector = opinion.objector(attempt)
    if objector and not best.has_beaten_planner:
        best = best.doubted(objector.objection())
    elif opinion.confirms(attempt) or best.has_won:
        best = best.supported(_SUPPORT)
    if attempt.answer and attempt.trajectory.planner == "llm" and not is_borne_out(best, opinion):
        words = one_line(", ".join(attempt.uncovered), 100)
        unmet = f", and its plan does not account for: {words}" if words else ""
        message = f"Too little bears out the model's answer{unmet}."
        best = best.doubted(Doubt(message, UNSUPPORTED, is_opinion=True))
    return in_order(best, candidates[1:])
