"""Table-Critic's rounds (Yu et al., 2025): judge a chain, name its first wrong step, and plan again from there.

The paper takes any repair that the Judge passes. Here a repair must also raise no new doubts, and win a blind
comparison with the answer that it would replace, because a spoiled answer costs more than a missed repair.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from pydantic import JsonValue

from tabletrace.llm.client import ModelClient
from tabletrace.reasoning.attempt import Attempt
from tabletrace.reasoning.critic.agents import Agents, Critique
from tabletrace.reasoning.critic.tree import TemplateTree
from tabletrace.reasoning.doubt import BASELESS_OBJECTION, REPAIRED, UNREPAIRED, Doubt
from tabletrace.reasoning.engine_thread import EngineThread
from tabletrace.reasoning.prompting import fill
from tabletrace.reasoning.quoting import inert
from tabletrace.reasoning.search import TrajectorySearch
from tabletrace.reasoning.selection import RankedAnswer, in_order, rank_answers
from tabletrace.reasoning.step_text import moves_of, step_line
from tabletrace.reasoning.stepping import Stepper
from tabletrace.trace import Judgement, Review, ReviewEnding, Trace

_APPROVAL = 0.3
"""The share of what is left of an answer's doubt that the Judge's approval takes away."""
_FAULTED = Doubt("A review found fault with this plan, and no repair was accepted.", UNREPAIRED, is_opinion=True)
_DISPUTED = Doubt("A review questioned this plan, but found nothing to change.", BASELESS_OBJECTION, is_opinion=True)
_REPLACED = Doubt("A review found fault with the first plan, and this is its repair.", REPAIRED, is_opinion=True)


class Reviewer:
    """One job's review. `candidates` is its outcome so far, so it holds however the review ends."""

    def __init__(
        self,
        model: ModelClient,
        engine: EngineThread,
        stepper: Stepper,
        trace: Trace,
        candidates: Sequence[RankedAnswer],
        read_tree: Callable[[], TemplateTree],
    ) -> None:
        self._model = model
        self._engine = engine
        self._stepper = stepper
        self._trace = trace
        self._read_tree = read_tree
        self._agents = Agents(model, engine, stepper, trace)
        self._best, *self._others = candidates
        self._tried = [_moves(self._best.attempt)]
        self.candidates = list(candidates)

    async def run(self, rounds: int, judgement: Judgement | None) -> None:
        """`judgement` is the Judge's on the best candidate, if it has given one already."""
        attempt = self._best.attempt
        review = self._open(attempt)
        judgement = review.judgement = judgement or await self._agents.judge(attempt)
        if judgement.verdict != "incorrect":
            review.ending = "approved" if judgement.verdict == "correct" else "unusable"
            if judgement.verdict == "correct":
                self._keep(self._best.supported(_APPROVAL))
            return
        self._keep(self._best.doubted(_FAULTED))
        tree = await self._engine.do(lambda _: self._read_tree())
        while True:
            review.ending, attempt = await self._round(review, attempt, judgement, tree)
            if review.ending != "still_wrong" or review.round == rounds or self._stepper.budget.out_of_tokens:
                break
            assert review.repair_judgement is not None
            judgement, review = review.repair_judgement, self._open(attempt)
            review.judgement = judgement
        self._conclude(review, attempt)

    def _open(self, attempt: Attempt) -> Review:
        values, display = _answer(self._best.attempt)
        review = Review(
            round=len(self._trace.reviews) + 1,
            trajectory=attempt.place_in(self._trace),
            values_before=values,
            display_before=display,
            values_after=values,
            display_after=display,
        )
        self._trace.reviews.append(review)
        return review

    async def _round(
        self, review: Review, attempt: Attempt, judgement: Judgement, tree: TemplateTree
    ) -> tuple[ReviewEnding, Attempt]:
        """How the round ended, and the last chain that it made or looked at."""
        agents, original = self._agents, self._best.attempt
        route = await agents.route(attempt, judgement.analysis, tree)
        templates = agents.dossier.templates(tree.leaves()[route])
        review.route, review.tree_version, review.templates = list(route), tree.version, [t.id for t in templates]
        critique = await agents.criticise(attempt, judgement.analysis, templates)
        if critique is None:
            return "unusable", attempt
        review.critique, review.wrong_step = critique.critique, critique.wrong_step or None
        if not critique.wrong_step:
            return "no_fault", attempt
        repair = await self._refine(review, attempt, critique)
        if repair.vote is None:
            return "no_repair", repair
        if _moves(repair) in self._tried:
            return "repeated", repair
        self._tried.append(_moves(repair))
        review.repair_judgement = await agents.judge(repair)
        if review.repair_judgement.verdict != "correct":
            return "still_wrong" if review.repair_judgement.verdict == "incorrect" else "unusable", repair
        # A repair that the checks trust less may have typed in a value, or dropped a condition, to please the Critic.
        if _checked_trust(repair) < _checked_trust(original):
            return "more_doubts", repair
        if _answer(repair) == _answer(original):
            return "accepted", repair
        comparison = await agents.compare(original, repair, "repair")
        review.comparison = f"(The repair is B.) {comparison.analyses[0]}".strip()
        return "accepted" if comparison.winner == "rival" else "not_preferred", repair

    async def _refine(self, review: Review, attempt: Attempt, critique: Critique) -> Attempt:
        """The Refiner sees the steps before the wrong one, and that step, but nothing that followed from it."""
        steps = attempt.trajectory.steps
        kept, rest = steps[: critique.wrong_step - 1], steps[critique.wrong_step - 1 :]
        ending = "decline" if attempt.trajectory.ending == "declined" else "finish"
        wrong = step_line(rest[0].step) if rest else ending
        if attempt.trajectory.query:
            kept, [wrong] = [], moves_of(attempt.trajectory)
        instruction = fill("refine", step=wrong, critique=inert(critique.critique, 600))
        draft = await self._engine.do(lambda run: self._stepper.resumed(run, kept, instruction))
        review.repair = len(self._trace.trajectories)
        return await TrajectorySearch(self._model, self._engine, self._stepper, self._trace).repair(draft, "refiner")

    def _conclude(self, review: Review, last: Attempt) -> None:
        if review.ending == "accepted":
            review.values_after, review.display_after = _answer(last)
            repair = replace(rank_answers([last], "vote")[0], has_won=review.comparison is not None).doubted(_REPLACED)
            self._others = [each for each in (self.candidates[0], *self._others) if each.attempt.vote != last.vote]
            self._keep(repair)
        elif review.ending in ("no_fault", "repeated") and review.round == 1:
            self._keep(self._best.doubted(_DISPUTED))
        elif review.ending == "not_preferred" and all(each.attempt.vote != last.vote for each in self.candidates):
            self._others += rank_answers([last], "vote")
            self._keep(self.candidates[0])

    def _keep(self, best: RankedAnswer) -> None:
        self.candidates = in_order(best, self._others)


def _moves(attempt: Attempt) -> object:
    if attempt.executed is None:
        return attempt.trajectory.ending
    return attempt.executed.plan.steps


def _answer(attempt: Attempt) -> tuple[list[JsonValue], list[str]]:
    if attempt.answer is None:
        return [], []
    return list(attempt.answer.execution.values), list(attempt.answer.execution.display)


def _checked_trust(attempt: Attempt) -> float:
    return round(math.prod(doubt.factor for doubt in attempt.doubts if not doubt.is_opinion), 6)
