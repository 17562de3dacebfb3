"""Chooses among finished trajectories, and says how far they can be trusted."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tabletrace.options import Selection
from tabletrace.reasoning.attempt import Attempt
from tabletrace.reasoning.doubt import Doubt

_REWARD_WEIGHT = 0.5


@dataclass(frozen=True)
class RankedAnswer:
    """One answer, through the best of the trajectories that reached it."""

    attempt: Attempt
    votes: int
    confidence: float
    has_won: bool = False
    """Whether the Judge chose it in a blind comparison."""
    has_beaten_planner: bool = False
    """Whether that comparison was with the built-in planner's answer."""

    def doubted(self, doubt: Doubt) -> "RankedAnswer":
        attempt = replace(self.attempt, doubts=(*self.attempt.doubts, doubt))
        return replace(self, attempt=attempt, confidence=round(self.confidence * doubt.factor, 3))

    def supported(self, share: float) -> "RankedAnswer":
        """With a share of its distance from certainty made up, less as far as it is doubted."""
        gain = (1 - self.confidence) * share * trust(self.attempt)
        return replace(self, confidence=min(round(self.confidence + gain, 3), self.attempt.most_confidence))


def in_order(best: RankedAnswer, others: Sequence[RankedAnswer]) -> list[RankedAnswer]:
    """The best, and then the others with no more confidence than it has."""
    return [best, *(replace(other, confidence=min(other.confidence, best.confidence)) for other in others)]


def rank_answers(attempts: Sequence[Attempt], selection: Selection) -> list[RankedAnswer]:
    """The distinct answers, best first.

    `reward` is RE-TAB's rule: the highest discounted reward wins. In a `vote` a trajectory weighs
    trust * (1 + 0.5 * r / highest r), so that two which agree outweigh any one. There r is the reward of its best
    state, since a sum would favour long plans, and trust is the product of its doubts' factors.
    """
    voters = [attempt for attempt in attempts if attempt.vote is not None]
    highest = max(map(_peak, voters), default=0) or 1

    def weight(attempt: Attempt) -> float:
        if selection == "reward":
            return attempt.trajectory.reward
        return trust(attempt) * (1 + _REWARD_WEIGHT * _peak(attempt) / highest)

    camps: dict[str | None, list[Attempt]] = defaultdict(list)
    for attempt in voters:
        camps[attempt.vote].append(attempt)
    combine = max if selection == "reward" else math.fsum
    ranked = sorted(camps.values(), key=lambda camp: -combine(map(weight, camp)))
    finished = sum(attempt.trajectory.ending != "outvoted" for attempt in attempts)
    best = [(max(camp, key=weight), len(camp)) for camp in ranked]
    return [RankedAnswer(attempt, votes, _confidence(attempt, votes, finished)) for attempt, votes in best]


def has_majority(attempts: Sequence[Attempt], started: int) -> bool:
    """Whether more than half of the trajectories that were started have finished with one answer."""
    votes = Counter(vote for attempt in attempts if (vote := attempt.vote) is not None)
    return 2 * max(votes.values(), default=0) > started


def _confidence(attempt: Attempt, votes: int, finished: int) -> float:
    """(votes + 1/2) / (finished + 1), lowered by each doubt. The reward says too little about truth to enter."""
    agreement = (votes + 0.5) / (finished + 1)
    confidence = agreement * trust(attempt)
    return min(round(confidence, 3), attempt.most_confidence)


def trust(attempt: Attempt) -> float:
    return math.prod(doubt.factor for doubt in attempt.doubts)


def _peak(attempt: Attempt) -> float:
    return max((step.reward or 0 for step in attempt.trajectory.steps), default=0)
