"""A turn in which the model gives a query. Its compiled steps are run, scored and traced as a plan's. Blocking."""

from dataclasses import dataclass, replace

from tabletrace.plans.engine import Run
from tabletrace.plans.errors import StepError
from tabletrace.query.errors import QueryError
from tabletrace.reasoning.answer_checks import empty_states
from tabletrace.reasoning.attempt import Attempt
from tabletrace.reasoning.draft import OpenTrajectory
from tabletrace.reasoning.prompting import Turn, fill
from tabletrace.reasoning.queries.reading import analysis_of
from tabletrace.reasoning.queries.reply import QueryReply
from tabletrace.reasoning.queries.running import run_analysis
from tabletrace.reasoning.quoting import inert, one_line
from tabletrace.reasoning.readings import trajectory_of
from tabletrace.reasoning.stepping import Stepper, told_doubts, with_assumption

_PROBLEM_CHARACTERS = 600


@dataclass(frozen=True)
class QueryTurn:
    stepper: Stepper
    run: Run
    said: str
    """The reply, as the conversation will repeat it."""

    def after(self, draft: OpenTrajectory, query: QueryReply, assumption: str | None) -> OpenTrajectory | Attempt:
        """The model hears back once of a query that matches nothing or is doubted. Given again, it stands."""
        stepper, dataset = self.stepper, self.stepper.prompts.dataset
        draft = with_assumption(replace(draft.cut_to(0), assumptions=()), assumption)
        if dataset is None or not dataset.takes_queries:
            return self._refused(draft, "no metrics can be queried here, so give steps")
        try:
            executed = run_analysis(self.run, analysis_of(query, dataset), dataset)
            trajectory = trajectory_of(self.run, stepper.question, executed, "llm")
        except (QueryError, StepError) as error:
            return self._refused(draft, str(error))
        trajectory.discarded = list(draft.dropped)
        stepper.taken += enumerate(trajectory.steps, 1)
        attempt = stepper.checked(self.run, Attempt(trajectory, executed, draft.assumptions))
        if draft.queried == executed.analysis:
            return attempt
        draft = replace(draft, queried=executed.analysis, dropped=(*draft.dropped, *trajectory.steps))
        if empty_states(attempt):
            notes = [trajectory.detail or "", *(note.message for note in executed.execution.warnings)]
            note = fill("query_empty", query=inert(executed.words, 600), notes=inert(" ".join(notes), 400))
            return self._tell(replace(draft, problem="the query matches nothing"), note)
        if draft.doubted or not attempt.doubts:
            return attempt
        note = fill("query_doubted", query=inert(executed.words, 600), doubts=told_doubts(attempt))
        return self._tell(replace(draft, doubted=attempt), note)

    def _refused(self, draft: OpenTrajectory, problem: str) -> OpenTrajectory | Attempt:
        note = fill("query_refused", problem=inert(problem, _PROBLEM_CHARACTERS))
        draft = replace(draft, problem=one_line(problem, _PROBLEM_CHARACTERS))
        is_repeat = bool(draft.turns) and draft.turns[-1].reply == self.said
        return draft.ended("failed", draft.problem) if is_repeat else self._tell(draft, note)

    def _tell(self, draft: OpenTrajectory, note: str) -> OpenTrajectory | Attempt:
        budget = self.stepper.budget
        most = budget.steps if self.stepper.prompts.is_stepwise else budget.plans
        if draft.replies + 1 >= most or budget.out_of_tokens:
            return draft.ended("failed", draft.problem)
        return replace(draft, turns=(*draft.turns, Turn(self.said, note, note)))
