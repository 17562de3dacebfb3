"""Chooses the rival for a blind comparison, and holds one only where its outcome matters."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from tabletrace.options import SURE_ENOUGH
from tabletrace.plans.engine import Run
from tabletrace.plans.errors import StepError
from tabletrace.plans.steps import Plan
from tabletrace.query.errors import QueryError
from tabletrace.reasoning.attempt import Attempt, Executed
from tabletrace.reasoning.corroboration import weighed
from tabletrace.reasoning.critic.agents import Agents
from tabletrace.reasoning.planted_faults import with_faults
from tabletrace.reasoning.queries.faults import faulty_analyses
from tabletrace.reasoning.queries.running import run_analysis
from tabletrace.reasoning.readings import trajectory_of
from tabletrace.reasoning.second_opinion import Opinion
from tabletrace.reasoning.selection import RankedAnswer, in_order
from tabletrace.reasoning.stepping import Stepper
from tabletrace.trace import Rival, Trajectory

_DECOY_TRIES = 20


@dataclass
class Settlement:
    """Holds a blind comparison, where one could settle a disagreement or bear an answer out."""

    agents: Agents
    stepper: Stepper
    may_outvote: bool

    async def settled(self, candidates: Sequence[RankedAnswer]) -> list[RankedAnswer]:
        best, *others = candidates
        opinion = self.stepper.second_opinion
        if objector := opinion.objector(best.attempt):
            rival = await self.agents.engine.do(lambda run: self._attempt_of(run, objector))
            has_won = (await self.agents.compare(best.attempt, rival, "builtin")).winner == "answer"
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
        elif rivals := await self.rivals(best.attempt, 1):
            [(kind, rival)] = rivals
            winner = (await self.agents.compare(best.attempt, rival, kind)).winner
        else:
            return list(candidates)
        return [replace(best, has_won=winner == "answer"), *others]

    async def rivals(self, attempt: Attempt, count: int) -> list[tuple[Rival, Attempt]]:
        """Up to `count` plans with other answers: the built-in planner's, its objection first, and then decoys."""

        def find(run: Run) -> list[tuple[Rival, Attempt]]:
            opinion = self.stepper.second_opinion
            objector = opinion.objector(attempt)
            own = (e for e in opinion.opinions if e is objector or (e.executed and not e.agrees_with(attempt)))
            found: list[tuple[Rival, Opinion]] = [("builtin", each) for each in islice(own, count)]
            known = [each.executed for _, each in found if each.executed]
            found += (("decoy", Opinion(0, e)) for e in islice(self._decoys(run, attempt, known), count - len(found)))
            return [(kind, self._attempt_of(run, each)) for kind, each in found]

        return await self.agents.engine.do(find)

    def _attempt_of(self, run: Run, opinion: Opinion) -> Attempt:
        if (executed := opinion.executed) is None:
            return Attempt(Trajectory(planner="builtin", ending="declined", detail=opinion.refusal))
        return Attempt(trajectory_of(run, self.stepper.question, executed, "builtin"), executed)

    def _decoys(self, run: Run, attempt: Attempt, known: Sequence[Executed]) -> Iterator[Executed]:
        """The plan with one fault that gives a new answer. A model that approves of anything cannot tell them apart."""
        assert attempt.answer is not None
        seen = [attempt.answer, *known]
        for run_faulty in islice(self._faulty(run, attempt.answer), _DECOY_TRIES):
            try:
                decoy = run_faulty()
            except (QueryError, StepError):
                continue
            if not decoy.execution.empty and not any(map(decoy.is_like, seen)):
                seen.append(decoy)
                yield decoy

    def _faulty(self, run: Run, answer: Executed) -> Iterator[Callable[[], Executed]]:
        if answer.analysis and (dataset := self.stepper.prompts.dataset):
            return (partial(run_analysis, run, each, dataset) for each in faulty_analyses(answer.analysis, dataset))
        plans = with_faults(answer.plan, [view.table for view in self.stepper.views])
        return (partial(_executed, run, plan) for plan in plans)


def _executed(run: Run, plan: Plan) -> Executed:
    return Executed(plan, run.execute(plan))
