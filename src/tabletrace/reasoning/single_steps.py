"""A turn of RE-TAB's own loop, in which the model gives one step and is shown its state. Blocking."""

from dataclasses import dataclass, replace

from tabletrace.plans.engine import Run
from tabletrace.plans.errors import StepError
from tabletrace.plans.steps import Select, Step
from tabletrace.reasoning.attempt import Attempt
from tabletrace.reasoning.doubt import TOLD_TO_FINISH, Doubt
from tabletrace.reasoning.draft import OpenTrajectory, Stop
from tabletrace.reasoning.prompting import Turn, fill
from tabletrace.reasoning.queries.reply import QueryReply
from tabletrace.reasoning.quoting import inert, one_line
from tabletrace.reasoning.replies import Decline, Describe, Finish, Operator, StepReply
from tabletrace.reasoning.step_parts import source_number, state_number
from tabletrace.reasoning.stepping import Stepper, declined, why_empty, with_assumption
from tabletrace.reasoning.stopping import reward_stop

_REFUSALS_IN_A_ROW = 3
_CLOSING_TURNS = 2
_STOPS: dict[Stop, str] = {
    "stalled": "its steps stopped making progress",
    "drifted": "its states kept drifting from the question",
    "budget": "the budget ran out",
    "stuck": "several steps in a row were refused",
}


@dataclass(frozen=True)
class StepTurn:
    stepper: Stepper
    run: Run
    said: str
    """The reply, as the conversation will repeat it."""

    def after(self, draft: OpenTrajectory, reply: StepReply) -> OpenTrajectory | Attempt:
        draft, step = with_assumption(draft, reply.assumption), reply.step
        assert not isinstance(step, QueryReply)
        if isinstance(step, Decline):
            return declined(draft, step.lacks)
        if isinstance(step, Describe):
            described = self.stepper.prompts.described(step.names)
            return self._tell(draft, Turn(self.said, described, described, data=described))
        try:
            if isinstance(step, Finish):
                return self._take_as_answer(draft, step.source)
            if step.source is None and draft.current != len(draft.states):
                step = step.model_copy(update={"source": self._name(draft.current)})
            return self._take(draft, step, reply.last or draft.stop is not None)
        except StepError as error:
            return self.refused(draft, error.message)

    def handed_to_executor(self, draft: OpenTrajectory, operator: Operator) -> OpenTrajectory:
        request = fill("executor", operator=operator)
        return replace(draft, turns=(*draft.turns, Turn(self.said, request, request, is_step=False)), operator=operator)

    def refused(self, draft: OpenTrajectory, problem: str) -> OpenTrajectory | Attempt:
        feedback = fill("refused", problem=inert(problem, 400), current=inert(self._name(draft.current)))
        draft = replace(draft, refusals_in_a_row=draft.refusals_in_a_row + 1, problem=one_line(problem, 400))
        return self._tell(draft, Turn(self.said, feedback, feedback))

    def _take(self, before: OpenTrajectory, step: Step, is_last: bool) -> OpenTrajectory | Attempt:
        draft, state = self.stepper.take(self.run, before, step)
        if isinstance(state, StepError):
            # A model that repeats a step just refused will hardly mend it on a third try.
            is_repeat = draft.refusals_in_a_row > 0 and before.dropped[-1:] == draft.dropped[-1:]
            draft = replace(draft, refusals_in_a_row=_REFUSALS_IN_A_ROW) if is_repeat else draft
            return self.refused(draft, state.message)
        draft, number = replace(draft, refusals_in_a_row=0), len(draft.states)
        source = source_number(draft.steps, number)
        accepts_none = draft.stop is not None or (source is not None and draft.states[source - 1].row_count == 0)
        if state.row_count == 0 and not accepts_none:
            return self._found_nothing(draft, [note.message for note in state.notes])
        if is_last and self.stepper.can_answer(state):
            attempt = self._finish(draft, number)
            if accepts_none or not attempt.is_refusal:
                return attempt
            return self._found_nothing(draft, [attempt.trajectory.detail or ""])
        turn = self.stepper.state_turn(draft, self.said, state)
        if is_last:
            draft = replace(draft, problem="the last state of a claim is not one boolean")
            turn = turn.followed_by(fill("not_boolean"))
        return self._tell(replace(draft, current=number), turn)

    def _take_as_answer(self, draft: OpenTrajectory, source: str | None) -> OpenTrajectory | Attempt:
        views = self.stepper.views
        number = draft.current if source is None else state_number(source)
        if not number:
            # A table as it stands has no step of its own, and a plan needs one.
            table = next((view.table for view in views if view.table.name == source), views[0].table)
            whole = Select(source=source or table.name, columns=[column.name for column in table.columns])
            return self._take(draft, whole, is_last=True)
        if number > len(draft.states):
            return self.refused(draft, f"there is no state s{number}")
        if not self.stepper.can_answer(self.run.state(draft.steps[:number], window=0)):
            return self.refused(draft, fill("not_boolean"))
        return self._finish(draft, number)

    def _finish(self, draft: OpenTrajectory, last: int) -> Attempt:
        attempt = self.stepper.finish(self.run, draft, last)
        stopped = (
            [Doubt(f"The model was told to finish because {_STOPS[draft.stop]}.", TOLD_TO_FINISH)] if draft.stop else []
        )
        return replace(attempt, doubts=(*attempt.doubts, *stopped))

    def _found_nothing(self, draft: OpenTrajectory, notes: list[str]) -> OpenTrajectory | Attempt:
        """An empty state is kept, but the next step reads it only by name: a slip must not become a count of 0."""
        current, why = inert(self._name(draft.current)), why_empty(notes)
        feedback = fill("empty", state=f"s{len(draft.states)}", current=current, notes=why)
        return self._tell(draft, Turn(self.said, feedback, feedback, data=why))

    def _tell(self, draft: OpenTrajectory, turn: Turn) -> OpenTrajectory | Attempt:
        """Adds a turn, and asks for the last step if the trajectory should stop."""
        stop = draft.stop or self._reason_to_stop(draft)
        if stop is None:
            return replace(draft, turns=(*draft.turns, turn))
        if draft.closing_turns == _CLOSING_TURNS:
            return draft.ended("failed", draft.problem or _STOPS[stop])
        turn = turn.followed_by(fill("closing", reason=_STOPS[stop]))
        return replace(draft, turns=(*draft.turns, turn), stop=stop, closing_turns=draft.closing_turns + 1)

    def _reason_to_stop(self, draft: OpenTrajectory) -> Stop | None:
        budget = self.stepper.budget
        if draft.refusals_in_a_row >= _REFUSALS_IN_A_ROW:
            return "stuck"
        if len(draft.states) > 1 and draft.states[-1] == draft.states[-2] and draft.states[-1].row_count == 0:
            return "stalled"
        if draft.replies + 1 >= budget.steps or budget.out_of_tokens:
            return "budget"
        return reward_stop(draft.states[max(draft.kept - 1, 0) :])

    def _name(self, state: int) -> str:
        return f"s{state}" if state else self.stepper.views[0].table.name
