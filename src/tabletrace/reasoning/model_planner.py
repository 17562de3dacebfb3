"""The model's path: search, the Reasoner's check, the review and a blind comparison, each only where it is needed."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tabletrace.calibration import Calibrator
from tabletrace.llm.client import ModelClient
from tabletrace.llm.errors import ModelError
from tabletrace.options import Options
from tabletrace.plans.engine import Run
from tabletrace.plans.errors import Interrupted
from tabletrace.question import Question
from tabletrace.reasoning.answer_checks import empty_states
from tabletrace.reasoning.attempt import Attempt
from tabletrace.reasoning.budget import Budget
from tabletrace.reasoning.corroboration import weighed
from tabletrace.reasoning.critic.agents import Agents
from tabletrace.reasoning.critic.review import Reviewer
from tabletrace.reasoning.critic.tree import TemplateTree, starter_tree
from tabletrace.reasoning.engine_thread import EngineThread
from tabletrace.reasoning.guidance import Retrieved
from tabletrace.reasoning.hearing import Hearing, hear, may_be_heard
from tabletrace.reasoning.outcomes import alternative_of, result_of
from tabletrace.reasoning.overview import view_tables
from tabletrace.reasoning.prompting import Prompts
from tabletrace.reasoning.queries.running import opinion_on
from tabletrace.reasoning.queries.view import view_dataset
from tabletrace.reasoning.reasoner import Reasoner
from tabletrace.reasoning.search import TrajectorySearch
from tabletrace.reasoning.second_opinion import SecondOpinion
from tabletrace.reasoning.selection import RankedAnswer, rank_answers
from tabletrace.reasoning.settling import Settlement
from tabletrace.reasoning.stepping import Stepper
from tabletrace.result import Result
from tabletrace.semantics.declared import DeclaredModel
from tabletrace.tables.table import Table
from tabletrace.trace import Judgement, Reasoning, StepEvent, Trace

CUT_SHORT = (ModelError, TimeoutError, Interrupted)


class NoUsablePlan(ModelError):
    """The model replied, but never with steps that could be run."""

    code = "no_usable_plan"


def reason_for(error: Exception) -> str:
    return error.detail if isinstance(error, ModelError) else "The time ran out."


@dataclass
class ModelPlanner:
    """One question's use of the model."""

    model: ModelClient
    engine: EngineThread
    question: Question
    tables: Sequence[Table]
    options: Options
    budget: Budget
    trace: Trace
    skills: Retrieved | None
    second_opinion: SecondOpinion
    critiques: Callable[[], TemplateTree]
    on_step: Callable[[StepEvent], None]
    declared: DeclaredModel | None
    """That of the question's dataset, in whose terms it may be answered."""
    _warnings: list[str] = field(default_factory=list)

    async def answer(self, calibration: Calibrator | None = None) -> Result:
        """Raises ModelError, TimeoutError or Interrupted only if no trajectory had finished by then."""
        options, is_fast = self.options, self.options.effort == "fast"
        stepper = await self._prepare()
        candidates = await self._search(stepper)
        heard, hearing = candidates[0].attempt, None if is_fast else await self._heard(stepper, candidates)
        if hearing and hearing.cleared:
            candidates = await self._reviewed(stepper, [hearing.cleared], hearing.judgement)
            self._warnings += (f"A review dismissed this doubt: {doubt.message}" for doubt in heard.doubts)
        else:
            if self._is_wanted(options.reasoner, candidates):
                reasoning = hearing.reasoning if hearing else None
                candidates = await self._reasoned(stepper, candidates, reasoning, may_repair=not is_fast)
            if self._is_wanted(options.critic, candidates):
                # The Judge is asked again if the Reasoner has since objected, or replaced the plan.
                judgement = hearing.judgement if hearing and candidates[0].attempt is heard else None
                candidates = await self._reviewed(stepper, candidates, judgement)
            candidates = candidates if is_fast else await self._settled(stepper, candidates)
        candidates = weighed(candidates, self.second_opinion)
        result = self._result(candidates)
        result = result.model_copy(update={"raw_confidence": result.confidence})
        if calibration is None:
            return result
        return calibration.applied(result, self.trace.model, options.effort, candidates[0].attempt.most_confidence)

    async def review(self, supplied: Attempt) -> Result:
        """A plan that has been run, or its repair. If the review cannot finish, the plan's answer has a warning."""
        candidates = rank_answers([supplied], "vote")
        try:
            stepper = await self._prepare()
            async with asyncio.timeout(self.budget.seconds_left):
                candidates = rank_answers([await self.engine.do(lambda run: stepper.checked(run, supplied))], "vote")
        except CUT_SHORT as error:
            self._warnings.append(f"The review did not finish. {reason_for(error)}")
            return self._result(candidates)
        candidates = await self._reviewed(stepper, candidates)
        if candidates[0].attempt.trajectory.planner == "llm":
            candidates = await self._settled(stepper, candidates)
        return self._result(weighed(candidates, self.second_opinion))

    def _is_wanted(self, option: bool | None, candidates: Sequence[RankedAnswer]) -> bool:
        """Unless its option says, a part runs on doubt: where a check objects, or a step matched nothing."""
        if option is not None or self.options.effort != "standard":
            return self.options.effort == "thorough" if option is None else option
        best = candidates[0].attempt
        return bool(best.doubts or empty_states(best)) and not self.second_opinion.confirms(best)

    async def _prepare(self) -> Stepper:
        def prepare(run: Run) -> Stepper:
            views = view_tables(run, self.question.in_context, self.tables)
            dataset = view_dataset(run, self.question, self.declared, self.engine.tables) if self.declared else None
            if dataset and dataset.metrics and self.options.hints:
                self.second_opinion = opinion_on(run, dataset, self.second_opinion)
            prompts = Prompts(self.question, views, self.options, served.context_length, self.skills, dataset)
            return Stepper(self.question, views, prompts, self.budget, self.second_opinion, self.on_step)

        async with asyncio.timeout(self.budget.seconds_left):
            served = await self.model.served()
            self.trace.model = served.name
            stepper = await self.engine.do(prepare)
        self.trace.skills += [use for use in stepper.prompts.guidance.uses if use not in self.trace.skills]
        self.trace.hints = self.second_opinion.traced()
        return stepper

    async def _search(self, stepper: Stepper) -> list[RankedAnswer]:
        search = TrajectorySearch(self.model, self.engine, stepper, self.trace)
        try:
            async with asyncio.timeout(self.budget.seconds_left):
                await search.run()
        except CUT_SHORT as error:
            if all(attempt.vote is None for attempt in search.attempts):
                raise
            self._warnings.append(f"Not every trajectory finished. {reason_for(error)}")
        candidates = rank_answers(search.attempts, self.options.selection)
        if not candidates:
            problem = search.attempts[-1].trajectory.detail
            raise NoUsablePlan(f"The model gave no plan that could be run. The last problem: {problem}")
        return candidates

    async def _heard(self, stepper: Stepper, candidates: list[RankedAnswer]) -> Hearing | None:
        is_wanted = all(self._is_wanted(part, candidates) for part in (self.options.reasoner, self.options.critic))
        if not (is_wanted and may_be_heard(candidates)) or self._warnings or self.budget.out_of_tokens:
            return None
        parts = self.model, self.engine, stepper, self.trace
        try:
            async with asyncio.timeout(self.budget.seconds_left):
                return await hear(candidates[0], Reasoner(*parts), Settlement(Agents(*parts), stepper, False))
        except CUT_SHORT as error:
            self._warnings.append(f"The hearing of the doubts did not finish. {reason_for(error)}")
            return None

    async def _reasoned(
        self, stepper: Stepper, candidates: list[RankedAnswer], reasoning: Reasoning | None, *, may_repair: bool
    ) -> list[RankedAnswer]:
        reasoner = Reasoner(self.model, self.engine, stepper, self.trace)
        try:
            async with asyncio.timeout(self.budget.seconds_left):
                return await reasoner.checked(candidates, reasoning, may_repair=may_repair)
        except CUT_SHORT as error:
            self._warnings.append(f"The check of the answer against the cells did not finish. {reason_for(error)}")
            return reasoner.unrepaired(candidates)

    async def _reviewed(
        self, stepper: Stepper, candidates: list[RankedAnswer], judgement: Judgement | None = None
    ) -> list[RankedAnswer]:
        if self._warnings or (self.budget.out_of_tokens and not judgement):
            # The model has just failed, or the time has gone: another try would only add the same wait.
            self._warnings.append("The answer was not reviewed.")
            return candidates
        read_tree = self.critiques if self.options.critic_templates else starter_tree
        reviewer = Reviewer(self.model, self.engine, stepper, self.trace, candidates, read_tree)
        try:
            async with asyncio.timeout(self.budget.seconds_left):
                await reviewer.run(self.options.critic_rounds, judgement)
        except CUT_SHORT as error:
            self._warnings.append(f"The review did not finish. {reason_for(error)}")
        if self.trace.reviews[0].ending == "unusable" and not self.trace.reviews[0].route:
            self._warnings.append("The answer was not reviewed, since the Judge's reply could not be read.")
        return reviewer.candidates

    async def _settled(self, stepper: Stepper, candidates: list[RankedAnswer]) -> list[RankedAnswer]:
        if self._warnings or self.budget.out_of_tokens:
            return candidates
        agents = Agents(self.model, self.engine, stepper, self.trace)
        try:
            async with asyncio.timeout(self.budget.seconds_left):
                return await Settlement(agents, stepper, self.options.selection == "vote").settled(candidates)
        except CUT_SHORT as error:
            self._warnings.append(f"The comparison with another plan did not finish. {reason_for(error)}")
            return candidates

    def _result(self, candidates: Sequence[RankedAnswer]) -> Result:
        best, *others = candidates
        attempt = best.attempt
        for trajectory in self.trace.trajectories:
            trajectory.selected = trajectory is attempt.trajectory
        warnings = [*(doubt.message for doubt in attempt.doubts), *self._warnings]
        alternatives = []
        for other in others:
            if other.attempt.is_refusal:
                warnings.append(f"Another trajectory found no answer: {other.attempt.trajectory.detail}")
            elif other.attempt.executed:
                alternatives.append(alternative_of(other.attempt.executed, other.confidence))
        rival = self.second_opinion.objector(attempt)
        if rival and rival.executed and not any(rival.agrees_with(other.attempt) for other in others):
            alternatives.append(alternative_of(rival.executed, min(rival.confidence, best.confidence)))
        planner = attempt.trajectory.planner
        if attempt.executed:
            result = result_of(
                attempt.executed, planner, best.confidence, assumptions=attempt.assumptions, warnings=warnings
            )
        else:
            answer = f"The data cannot answer this. It lacks: {attempt.trajectory.detail}"
            result = Result(
                outcome="unanswerable", answer=answer, confidence=best.confidence, planner=planner, warnings=warnings
            )
        return result.model_copy(update={"calibrated": False, "alternatives": alternatives})
