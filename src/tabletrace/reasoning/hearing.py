"""One round that settles the doubts of checks which go by words alone, once the samples have stood by their plan."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tabletrace.reasoning.calling import side_by_side
from tabletrace.reasoning.reasoner import Reasoner
from tabletrace.reasoning.selection import RankedAnswer, trust
from tabletrace.reasoning.settling import Settlement
from tabletrace.trace import Judgement, Reasoning

_RIVALS = 3
"""A weak model approves of anything, but by guessing it wins three comparisons only one time in 64."""
_LEAST_VOTES = 2
_MOST_DOUBTS = 2


@dataclass(frozen=True)
class Hearing:
    reasoning: Reasoning
    judgement: Judgement
    cleared: RankedAnswer | None
    """The candidate without its doubts, if everyone dismissed them."""


def may_be_heard(candidates: Sequence[RankedAnswer]) -> bool:
    """Whether the samples are of one mind, and nothing but a heuristic is held against them."""
    best, doubts = candidates[0], candidates[0].attempt.doubts
    is_unopposed = len(candidates) == 1 and best.votes >= _LEAST_VOTES and best.attempt.answer is not None
    return is_unopposed and 0 < len(doubts) <= _MOST_DOUBTS and all(doubt.is_heuristic for doubt in doubts)


async def hear(best: RankedAnswer, reasoner: Reasoner, settlement: Settlement) -> Hearing | None:
    """Asks the Reasoner, the Judge and three blind comparisons at once. None where there are too few rivals."""
    attempt, agents = best.attempt, settlement.agents
    rivals = await settlement.rivals(attempt, _RIVALS)
    if len(rivals) < _RIVALS:
        return None
    async with side_by_side() as group:
        reasoning, judgement = group.create_task(reasoner.reason(attempt)), group.create_task(agents.judge(attempt))
        comparisons = [group.create_task(agents.compare(attempt, rival, kind)) for kind, rival in rivals]
    is_dismissed = (
        reasoning.result().verdict == "agrees"
        and judgement.result().verdict == "correct"
        and all(each.result().winner == "answer" for each in comparisons)
    )
    cleared = replace(
        best,
        attempt=replace(attempt, doubts=()),
        confidence=round(best.confidence / trust(attempt), 3),
        has_won=True,
        has_beaten_planner=settlement.stepper.second_opinion.objector(attempt) is not None,
    )
    return Hearing(reasoning.result(), judgement.result(), cleared if is_dismissed else None)
