"""Chooses the rival for a blind comparison, and holds one only where its outcome matters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from tabletrace.options import SURE_ENOUGH
from tabletrace.plans.engine import Run
from tabletrace.plans.errors import StepError
from tabletrace.reasoning.attempt import Attempt, Executed
from tabletrace.reasoning.corroboration import weighed
from tabletrace.reasoning.critic.agents import Agents
from tabletrace.reasoning.planted_faults import with_faults
from tabletrace.reasoning.readings import trajectory_of
from tabletrace.reasoning.second_opinion import Opinion
from tabletrace.reasoning.selection import Candidate, in_order
from tabletrace.reasoning.stepping import Stepper
from tabletrace.trace import Comparison, Rival, Trajectory

_DECOY_TRIES = 12


@dataclass
class Settlement:
    """Holds a blind comparison, where one could settle a disagreement or bear an answer out."""

    agents: Agents
    stepper: Stepper
    may_outvote: bool

    async def settled(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        best, *others = candidates
        opinion = self.stepper.second_opinion
        if objector := opinion.objector(best.attempt):
            comparison = await self._compare(best, "builtin", objector)
            has_won = comparison.winner == "answer"
            return [replace(best, has_won=has_won, has_beaten_planner=has_won), *others]
        as_it_is, at_best = (weighed([each], opinion)[0] for each in (best, replace(best, has_won=True)))
        if best.attempt.is_refusal or not as_it_is.confidence < SURE_ENOUGH <= at_best.confidence:
            return list(candidates)
        if others and self.may_outvote:
            winner = (await self.agents.compare(best.attempt, others[0].attempt, "trajectory")).winner
            if winner == "rival":
                return in_order(others[0], [best, *others[1:]])
        elif others:
            return list(candidates)
        elif (reading := self._unsure_reading(best.attempt)) is not None:
            winner = (await self._compare(best, "builtin", reading)).winner
        elif decoy := await self.agents.engine.do(lambda run: self._decoy(run, best.attempt)):
            winner = (await self._compare(best, "decoy", Opinion(0, decoy))).winner
        else:
            return list(candidates)
        return [replace(best, has_won=winner == "answer"), *others]

    def _unsure_reading(self, attempt: Attempt) -> Opinion | None:
        opinions = self.stepper.second_opinion.opinions
        return next((each for each in opinions if each.executed and not each.agrees_with(attempt)), None)

    async def _compare(self, best: Candidate, kind: Rival, opinion: Opinion) -> Comparison:
        if (executed := opinion.executed) is None:
            rival = Attempt(Trajectory(planner="builtin", ending="declined", detail=opinion.refusal))
        else:
            question = self.stepper.question
            trajectory = await self.agents.engine.do(lambda run: trajectory_of(run, question, executed, "builtin"))
            rival = Attempt(trajectory, executed)
        return await self.agents.compare(best.attempt, rival, kind)

    def _decoy(self, run: Run, attempt: Attempt) -> Executed | None:
        """The plan with one fault that changes its answer. A model that approves of anything cannot tell them apart."""
        assert attempt.answer is not None
        tables = [view.table for view in self.stepper.views]
        for plan in islice(with_faults(attempt.answer.plan, tables), _DECOY_TRIES):
            try:
                decoy = Executed(plan, run.execute(plan))
            except StepError:
                continue
            if not decoy.execution.empty and not decoy.is_like(attempt.answer):
                return decoy
        return None
