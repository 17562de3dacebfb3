"""From a question and tables to a result and its trace: the cascade of confirmed plans, planners and the model."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol, TypeVar

from tabletrace.analytics.cues import may_be_analytic
from tabletrace.builtin.planner import BuiltinPlanner
from tabletrace.calibration import Calibrator
from tabletrace.charts import chart_of
from tabletrace.datasets.setting import InDataset
from tabletrace.follow_ups.restating import restated
from tabletrace.language.sentence import MOST_WORDS
from tabletrace.lexicon.words import words
from tabletrace.llm.errors import ModelError
from tabletrace.options import CONFIDENCE_IN_DOUBT, Options
from tabletrace.plans.engine import Engine, Run
from tabletrace.plans.errors import Interrupted, StepError
from tabletrace.plans.steps import Plan
from tabletrace.question import Earlier, Proposal, Question
from tabletrace.reasoning.budget import Budget
from tabletrace.reasoning.engine_thread import EngineThread
from tabletrace.reasoning.outcomes import held_to, over
from tabletrace.reasoning.readings import attempt_of, run_plan, run_proposal
from tabletrace.reasoning.second_opinion import SecondOpinion, second_opinion
from tabletrace.result import Failure, Result, Usage
from tabletrace.suggestions.suggestion import MOST_SUGGESTIONS, Suggestion
from tabletrace.tables.table import Table
from tabletrace.trace import StepEvent, Trace

if TYPE_CHECKING:
    # `tabletrace ask` with no model uses none of these, and loading them would take longer than its answer.
    from tabletrace.datasets.analysing import Analyst
    from tabletrace.llm.client import ModelClient
    from tabletrace.query.analyses.tree import Analysis
    from tabletrace.reasoning.critic.tree import TemplateTree
    from tabletrace.reasoning.model_planner import ModelPlanner
    from tabletrace.skills.corrections.recall import Recall
    from tabletrace.skills.skill import Retrieved, SkillSource

logger = logging.getLogger(__name__)

_T = TypeVar("_T")


class Proposer(Protocol):
    def propose(self, question: Question, tables: Sequence[Table]) -> Proposal: ...


@dataclass(frozen=True)
class Answer:
    """A result or the reason that there is none, with the trace so far in both cases."""

    result: Result | None
    error: Failure | None
    trace: Trace
    usage: Usage


class Answerer:
    """Answers questions. One serves a whole process, and any number of questions at once."""

    def __init__(
        self,
        model: ModelClient | None = None,
        engine: Engine | None = None,
        builtin: Proposer | None = None,
        *,
        calibration: Calibrator | None = None,
    ) -> None:
        self._model = model
        self._calibration = calibration
        self._engine = engine or Engine()
        self._builtin = builtin or BuiltinPlanner()

    async def answer(
        self,
        question: Question,
        tables: Sequence[Table],
        options: Options,
        *,
        plan: Plan | None = None,
        follows: Earlier | None = None,
        thread: str | None = None,
        insists: bool = True,
        skills: SkillSource | None = None,
        critiques: Callable[[], TemplateTree] | None = None,
        dataset: InDataset | None = None,
        on_step: Callable[[StepEvent], None] | None = None,
        on_cancel: Callable[[Answer], None] | None = None,
    ) -> Answer:
        """Answers a question, or runs the plan that is given. Cancelling it stops its queries and model calls.

        With `follows`, the question may be a fragment that edits the earlier query. `thread` is all that its user
        said on the way to it. A given plan whose answer was rejected is held back, unless the caller `insists`.
        `critiques` reads the workspace's template tree, and may block. The callbacks run on the event loop and must
        not: `on_step` gets each step that has been run, and `on_cancel` the trace and usage of a cancelled call.
        """
        started, budget = time.monotonic(), Budget.of(options)
        if options.today:
            question = replace(question, today=options.today)
        if follows and plan is None:
            question = replace(question, earlier=follows)
        skills = None if options.skills is False else skills
        trace, recall, every = Trace(), None, [*tables, *(dataset.beside if dataset else ())]
        if skills and (taught := await asyncio.to_thread(skills.corrections, [table.id for table in every])):
            from tabletrace.skills.corrections.recall import Recall

            recall = await asyncio.to_thread(Recall, question, thread or question.in_context, every, taught, trace)
            tables, every = recall.tables[: len(tables)], recall.tables
        with EngineThread(self._engine, every, budget.deadline) as engine:
            job = _Job(
                question, tables, options, budget, engine, self._builtin, skills, critiques, on_step, trace, recall
            )
            job.dataset = dataset
            job.picked = follows.analysis if follows and plan == follows.plan else None
            try:
                outcome = await job.finish(await self._outcome(job, plan, insists))
            except (TimeoutError, Interrupted):
                outcome = job.timed_out()
            except ModelError as error:
                outcome = Failure(code=error.code, detail=error.detail)
            except StepError as error:
                detail = f"The plan was refused at step {error.step_index + 1}: {error.message}"
                outcome = Failure(code="plan_refused", detail=detail)
            except asyncio.CancelledError:
                if on_cancel:
                    on_cancel(_answer(None, None, job.trace, started))
                raise
        if isinstance(outcome, Failure):
            return _answer(None, outcome, job.trace, started)
        if follows and plan is None and outcome.plan is None:
            outcome = outcome.model_copy(update={"followed": follows})
        elif follows and plan is not None and plan == follows.plan:
            outcome = outcome.model_copy(update={"query": follows.query})
        return _answer(held_to(outcome, options.min_confidence, tables), None, job.trace, started)

    async def suggest(self, tables: Sequence[Table], limit: int = 8, timeout_seconds: float = 30) -> list[Suggestion]:
        """Questions about the first table that the built-in planner answers rightly. May raise TimeoutError."""
        if not 1 <= limit <= MOST_SUGGESTIONS:
            raise ValueError(f"limit must be from 1 to {MOST_SUGGESTIONS}")
        from tabletrace.suggestions.checking import suggestions_for

        def propose(text: str) -> Proposal:
            return self._builtin.propose(Question(text), tables)

        with EngineThread(self._engine, [each.sample for each in tables], time.monotonic() + timeout_seconds) as engine:
            try:
                async with asyncio.timeout(timeout_seconds):
                    return await engine.do(lambda run: suggestions_for(run, tables[0], propose, limit))
            except Interrupted:
                raise TimeoutError from None

    async def _outcome(self, job: _Job, plan: Plan | None, insists: bool) -> Result | Failure:
        model, options = self._model, job.options
        planner = options.planner or ("llm" if model else "builtin")
        if plan is not None:
            supplied = await self._supplied(job, plan)
            return supplied if isinstance(supplied, Failure) else await job.vetted(supplied, insists)
        if planner == "llm" and model is None:
            detail = 'The planner "llm" needs a model. Set TABLETRACE_LLM_URL, or use the planner "builtin".'
            return Failure(code="no_model", detail=detail)
        if job.question.earlier and (edited := await job.compute(job.edit_analysis)):
            return edited
        if job.question.earlier:
            await job.compute(lambda _: job.follow(asks_model=planner == "llm"))
        if job.recall and not job.question.earlier and (confirmed := await job.compute(job.remember)):
            return confirmed
        if planner == "llm" and model:
            if change := await job.compute(job.explain_change):
                return change
            asked = await job.ask(model, self._calibration)
            return job.rather(await job.compute(job.read), asked) if job.has_conceded else asked
        builtin = await job.compute(job.read)
        is_confident = builtin.confidence >= max(options.auto_confidence, options.min_confidence)
        if planner == "builtin" or model is None or (is_confident and builtin.outcome == "answered"):
            return builtin
        from tabletrace.reasoning.model_planner import CUT_SHORT, reason_for

        try:
            asked = await job.ask(model, self._calibration)
        except CUT_SHORT as error:
            warning = f"This is the built-in planner's answer, because the model gave none. {reason_for(error)}"
            return builtin.model_copy(update={"warnings": [*builtin.warnings, warning]})
        return job.rather(builtin, asked) if job.has_conceded or asked.confidence < builtin.confidence else asked

    async def _supplied(self, job: _Job, plan: Plan) -> Result | Failure:
        if not job.options.critic:
            return await job.compute(lambda run: run_plan(run, job.question, plan, job.trace))
        if self._model is None:
            detail = 'A review needs a model. Set TABLETRACE_LLM_URL, or leave out the option "critic".'
            return Failure(code="no_model", detail=detail)
        attempt = await job.compute(lambda run: attempt_of(run, job.question, plan, job.trace))
        return await (await job.model_planner(self._model)).review(attempt)


@dataclass
class _Job:
    """One question while it is being answered."""

    question: Question
    tables: Sequence[Table]
    options: Options
    budget: Budget
    engine: EngineThread
    builtin: Proposer
    skills: SkillSource | None
    critiques: Callable[[], TemplateTree] | None
    on_step: Callable[[StepEvent], None] | None
    trace: Trace
    recall: Recall | None
    dataset: InDataset | None = None
    picked: Analysis | None = None
    """What the supplied plan was compiled from."""
    proposal: Proposal | None = None
    leans_on: Earlier | None = None
    """The earlier question, where the answer may draw on it."""

    async def compute(self, work: Callable[[Run], _T]) -> _T:
        async with asyncio.timeout(self.budget.seconds_left):
            return await self._do(work)

    async def _do(self, work: Callable[[Run], _T]) -> _T:
        """Reports the steps of any plans that the work ran. Such a plan runs as a whole, so they come together."""
        first = len(self.trace.trajectories)
        outcome = await self.engine.do(work)
        for place, trajectory in enumerate(self.trace.trajectories[first:], first):
            for number, step in enumerate(trajectory.steps, 1):
                self._report(StepEvent(**dict(step), planner=trajectory.planner, trajectories=[place], number=number))
        return outcome

    def _report(self, event: StepEvent) -> None:
        if self.on_step:
            self.on_step(event)

    def follow(self, *, asks_model: bool) -> None:
        """Reads a follow-up. The model is always shown the earlier question, and judges for itself what it needs."""
        from tabletrace.follow_ups.planner import read_follow_up

        question = self.question

        def propose(text: str) -> Proposal:
            return self.builtin.propose(Question(text, question.task, question.today), self.tables)

        try:
            reading = read_follow_up(question, self.tables, propose)
        except Exception:
            if not asks_model:
                raise
            logger.exception("follow_up.crashed")
            self.proposal, self.leans_on = Proposal(), question.earlier
            return
        self.proposal = reading.proposal
        self.leans_on = question.earlier if asks_model or not reading.new_question else None
        if reading.new_question and not asks_model:
            earlier = question.earlier if reading.proposal else None
            self.question = replace(question, text=reading.new_question, earlier=earlier)

    async def finish(self, outcome: Result | Failure) -> Result | Failure:
        """Adds the question as it was understood, the review and the chart."""
        if isinstance(outcome, Failure):
            return outcome
        result, earlier = outcome, self.leans_on
        if picked := self.picked:
            result = await self.compute(lambda run: self._analyst(run).retold(outcome, picked))
        if earlier and not result.analysis:
            result = await asyncio.to_thread(restated, outcome, earlier, self.question.text, self.tables)
        if self.dataset and not result.analysis:
            result = await asyncio.to_thread(self._reviewed, result)
        if self.dataset and self.dataset.hidden_names and self.options.min_confidence > CONFIDENCE_IN_DOUBT:
            from tabletrace.datasets.hidden_names import unless_about_hidden

            result = await asyncio.to_thread(unless_about_hidden, self.dataset, self.question.text, self.tables, result)
        if result.table and result.plan and not result.chart:
            result = result.model_copy(update={"chart": chart_of(result.table, result.plan)})
        return result

    def _reviewed(self, result: Result) -> Result:
        if self.dataset is None:
            return result
        from tabletrace.datasets.results import reviewed

        return reviewed(self.dataset, self.question.in_context, self.tables, result)

    def remember(self, run: Run) -> Result | None:
        """The answer of a query that feedback has confirmed, if one fits."""
        if self.recall is None:
            return None
        understood = self.recall.understood(self.question, lambda analysis: self._analyst(run).result_of(analysis))
        return understood or self.recall.confirmed(run, self.question, self.dataset.model if self.dataset else None)

    def read(self, run: Run) -> Result:
        """The built-in answer: an analysis of the model's metrics, or else the general planner's reading."""

        def planned() -> Result:
            return self._reviewed(run_proposal(run, self.question, self.tables, self._proposal(), self.trace))

        is_taught = bool(self.recall and self.recall.has_terms)
        if self.leans_on or is_taught or not (self.dataset or may_be_analytic(self.question.text)):
            return self._served(run, planned())
        return self._served(run, self._analyst(run).preferred(planned))

    def edit_analysis(self, run: Run) -> Result | None:
        """A follow-up of an analysis, or one that makes an analysis of the earlier question, as "why?" does."""
        assert self.question.earlier
        if not (self.question.earlier.analysis or self.dataset or may_be_analytic(self.question.text)):
            return None
        result = self._analyst(run).follow_up()
        if result is None and self.question.earlier.analysis:
            self.question = replace(self.question, earlier=None)
        return result and self._served(run, result)

    def explain_change(self, run: Run) -> Result | None:
        """No plan of a model's can try every dimension, so "why" is answered without one."""
        result = self._analyst(run).why() if may_be_analytic(self.question.text) and not self.leans_on else None
        return result and self._served(run, result)

    def _analyst(self, run: Run) -> Analyst:
        from tabletrace.datasets.analysing import Analyst

        return Analyst(self.question, self.tables, self.dataset, run, self.trace)

    def _served(self, run: Run, result: Result) -> Result:
        return self.recall.served(run, self.question, result) if self.recall else result

    def _proposal(self) -> Proposal:
        if self.proposal is None:
            self.proposal = self.builtin.propose(self.question, self.tables)
        return self.proposal

    async def ask(self, model: ModelClient, calibration: Calibrator | None) -> Result:
        return await self.vetted(await (await self.model_planner(model)).answer(calibration))

    @property
    def has_conceded(self) -> bool:
        """Whether the model, comparing blind, chose the built-in planner's best reading over its own."""
        best = [hint.plan for hint in self.trace.hints[:1]]
        lost = (each for each in self.trace.comparisons if each.winner == "rival" and each.rival == "builtin")
        return any(each.rival_plan in (*best, None) for each in lost)

    def rather(self, builtin: Result, asked: Result) -> Result:
        """The built-in planner's result, although the model gave one too."""
        last = [each for each in self.trace.trajectories if each.planner != "llm"][-1:]
        for trajectory in self.trace.trajectories:
            trajectory.selected = any(trajectory is each for each in last)
        return over(builtin, asked)

    async def vetted(self, outcome: Result, insists: bool = False) -> Result:
        if (recall := self.recall) is None:
            return outcome
        # The model may have used all the time, and a rejected answer must be held back even then.
        vet = recall.warned if insists else recall.served
        return await self._do(lambda run: vet(run, self.question, outcome))

    async def model_planner(self, model: ModelClient) -> ModelPlanner:
        from tabletrace.reasoning.critic.tree import starter_tree
        from tabletrace.reasoning.model_planner import ModelPlanner

        skills, opinion = await self.compute(lambda run: (self._retrieved(), self._second_opinion(run)))
        return ModelPlanner(
            model,
            self.engine,
            self.question,
            self._prompt_tables,
            self.options,
            self.budget,
            self.trace,
            skills,
            opinion,
            self.critiques or starter_tree,
            self._report,
            self.dataset.model if self.dataset else None,
        )

    @property
    def _prompt_tables(self) -> Sequence[Table]:
        return self.recall.prompt_tables[: len(self.tables)] if self.recall else self.tables

    def _retrieved(self) -> Retrieved | None:
        if self.skills is None or (self.options.skills is None and self.options.effort == "fast"):
            return None
        from tabletrace.skills.operations import classify
        from tabletrace.skills.traps.finding import find_traps

        traps = find_traps(self.question, self._prompt_tables)
        return self.skills.retrieve(self.question.text, classify(self.question.text), traps)

    def _second_opinion(self, run: Run) -> SecondOpinion:
        # The refusal of a long question says nothing about the tables, so it must not count against the model.
        if not self.options.hints or len(words(self.question.text)) > MOST_WORDS:
            return SecondOpinion()
        if self.recall and self.recall.hides_a_term:
            return SecondOpinion()
        try:
            proposal = self._proposal()
        except Exception:
            # The model can do without it, so a fault in the other planner must not end its job.
            logger.exception("hints.crashed")
            return SecondOpinion()
        return second_opinion(run, proposal, self.recall.is_rejected if self.recall else lambda *_: False)

    def timed_out(self) -> Failure:
        detail = f"No answer within {self.options.timeout_seconds:g} seconds (the option timeout_seconds)."
        if self.trace.model_calls and not self.trace.model_calls[-1].replies:
            detail += " The model had not replied."
        return Failure(code="timeout", detail=detail)


def _answer(result: Result | None, error: Failure | None, trace: Trace, started: float) -> Answer:
    calls = trace.model_calls
    usage = Usage(
        model_calls=len(calls),
        prompt_tokens=sum(call.prompt_tokens for call in calls),
        cached_tokens=sum(call.cached_tokens for call in calls),
        completion_tokens=sum(call.completion_tokens for call in calls),
        seconds=round(time.monotonic() - started, 4),
    )
    # A query that is still being interrupted may yet add to the job's own trace.
    return Answer(result, error, trace.model_copy(update={"trajectories": list(trace.trajectories)}), usage)
