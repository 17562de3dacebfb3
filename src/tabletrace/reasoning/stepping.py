"""One turn of the RE-TAB loop: run the step that the model proposed, and decide what it is told. Blocking."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from pydantic import JsonValue

from tabletrace.llm.chat import Choice
from tabletrace.plans.engine import Run
from tabletrace.plans.errors import StepError
from tabletrace.plans.results import State
from tabletrace.plans.steps import Plan, Select, Step
from tabletrace.question import Question
from tabletrace.reasoning.answer_checks import answer_doubts
from tabletrace.reasoning.attempt import Attempt, Executed
from tabletrace.reasoning.budget import Budget
from tabletrace.reasoning.checks import find_doubts
from tabletrace.reasoning.doubt import Doubt
from tabletrace.reasoning.hints import Hints
from tabletrace.reasoning.prompting import Prompts, Turn, fill
from tabletrace.reasoning.quoting import inert, one_line
from tabletrace.reasoning.replies import (
    BadReply,
    Decline,
    Finish,
    Operator,
    operator_schema,
    read_operator,
    read_reply,
    reply_schema,
    without_thinking,
)
from tabletrace.reasoning.rewards import read_state, traced
from tabletrace.reasoning.step_parts import keep_steps, needed_steps, source_number, state_number, with_ranking_beside
from tabletrace.reasoning.step_text import as_reply
from tabletrace.reasoning.stopping import reward_stop
from tabletrace.reasoning.subject import Subject
from tabletrace.reasoning.table_text import TableView
from tabletrace.reasoning.tabrouge import discounted
from tabletrace.trace import Ending, Role, StepEvent, TracedStep, Trajectory

Stop = Literal["stalled", "drifted", "budget", "stuck"]

_REFUSALS_IN_A_ROW = 3
_CLOSING_TURNS = 2
_STOPS: dict[Stop, str] = {
    "stalled": "the reward stopped rising",
    "drifted": "the reward kept falling",
    "budget": "the budget ran out",
    "stuck": "several steps in a row were refused",
}


@dataclass(frozen=True)
class OpenTrajectory:
    """A trajectory under way. Its states are numbered from 1 as they were made, dead ends included."""

    turns: tuple[Turn, ...] = ()
    states: tuple[TracedStep, ...] = ()
    columns: tuple[str, ...] = ()
    current: int = 0
    """The state that the next step reads; 0 is the first table."""
    refused: tuple[TracedStep, ...] = ()
    refusals_in_a_row: int = 0
    problem: str | None = None
    assumptions: tuple[str, ...] = ()
    stop: Stop | None = None
    """Set once the model has been told to give its last step."""
    closing_turns: int = 0
    operator: Operator | None = None
    """What a separate Planner has chosen, while the Executor is yet to give its arguments."""
    instruction: str | None = None
    """What was wrong with an earlier plan, in a trajectory that is to repair it."""
    kept: int = 0
    """How many of its first states and turns it took over from that plan."""

    @property
    def steps(self) -> list[Step]:
        return [state.step for state in self.states]

    def trajectory(self, ending: Ending, detail: str | None = None, last: int | None = None) -> Trajectory:
        """The steps that a state rests on (by default the current one), with the rest as discarded."""
        kept = needed_steps(self.steps, last or self.current)
        renumbered = zip(kept, keep_steps(self.steps, kept), strict=True)
        steps = [self.states[number - 1].model_copy(update={"step": step}) for number, step in renumbered]
        dead_ends = [state for number, state in enumerate(self.states, 1) if number not in kept]
        return Trajectory(
            planner="llm",
            ending=ending,
            detail=detail,
            reward=discounted(step.reward or 0 for step in steps),
            steps=steps,
            discarded=[*dead_ends, *self.refused],
        )


@dataclass
class Stepper:
    question: Question
    views: Sequence[TableView]
    prompts: Prompts
    budget: Budget
    hints: Hints
    on_step: Callable[[StepEvent], None]
    taken: list[tuple[int, TracedStep]] = field(default_factory=list)
    """The steps that `advance` has run or refused, with their numbers."""

    def role(self, draft: OpenTrajectory) -> Role:
        if not self.prompts.separates_executor:
            return "step"
        return "executor" if draft.operator else "planner"

    def schema(self, draft: OpenTrajectory) -> dict[str, JsonValue]:
        if self.role(draft) == "planner":
            return operator_schema(closing=draft.stop is not None)
        tables = [view.table for view in self.views]
        columns = [*(column.name for table in tables for column in table.columns), *draft.columns]
        sources = [table.name for table in tables]
        sources += [f"{table.name} totals" for table in tables if table.schema.total_row_count]
        sources += [f"s{number}" for number in range(1, len(draft.states) + 1)]
        return reply_schema(columns, sources, closing=draft.stop is not None, only=draft.operator)

    def advance(self, run: Run, draft: OpenTrajectory, choice: Choice) -> OpenTrajectory | Attempt:
        """The trajectory after one more reply: still under way, or finished."""
        role, planned, draft = self.role(draft), draft.operator, replace(draft, operator=None)
        try:
            if role == "planner":
                return self._hand_to_executor(draft, choice)
            reply = read_reply(choice)
            if planned and reply.step.operator != planned:
                raise BadReply(f"the Planner chose {planned}, not {reply.step.operator}")
        except BadReply as error:
            return self._refuse(draft, inert(choice.text, 200) or "{}", str(error))
        if reply.assumption and (assumption := one_line(reply.assumption, 300)):
            draft = replace(draft, assumptions=tuple(dict.fromkeys((*draft.assumptions, assumption))))
        if isinstance(reply.step, Decline):
            return self.checked(run, Attempt(draft.trajectory("declined", one_line(reply.step.lacks, 300))))
        said = inert(without_thinking(choice.text), 4000)
        if isinstance(reply.step, Finish):
            return self._take_as_answer(run, draft, said, reply.step.source)
        step = reply.step
        if step.source is None and draft.current != len(draft.states):
            step = step.model_copy(update={"source": self._name(draft.current)})
        try:
            return self._take_step(run, draft, said, step, reply.last or draft.stop is not None)
        except StepError as error:
            refused = TracedStep(step=step, error=error.message)
            self.taken.append((len(draft.states) + 1, refused))
            # A model that repeats a step just refused will hardly mend it on a third try.
            is_repeat = draft.refusals_in_a_row > 0 and draft.refused[-1:] == (refused,)
            count = _REFUSALS_IN_A_ROW if is_repeat else draft.refusals_in_a_row
            draft = replace(draft, refused=(*draft.refused, refused), refusals_in_a_row=count)
            return self._refuse(draft, said, error.message)

    def resumed(self, run: Run, kept: Sequence[TracedStep], instruction: str) -> OpenTrajectory:
        """A trajectory that has taken some steps of an earlier plan, as if the model had just proposed them."""
        steps, turns, columns = [each.step for each in kept], [], []
        for count, each in enumerate(kept, 1):
            state = run.state(steps[:count])
            columns += [column.name for column in state.columns]
            feedback, brief = self.prompts.state_feedback(steps[:count], state, each.reward or 0)
            turns.append(Turn(as_reply(each.step), feedback, brief, is_step=False))
        return OpenTrajectory(
            tuple(turns), tuple(kept), tuple(columns), len(kept), instruction=instruction, kept=len(kept)
        )

    def checked(self, run: Run, attempt: Attempt, turns: Sequence[Turn] = ()) -> Attempt:
        """The attempt with what the checks that need no model, and the built-in planner, hold against it."""
        doubts = []
        if executed := attempt.executed:
            views = self.views
            subject = Subject(
                self.question,
                [view.table for view in views],
                executed.plan,
                answer_columns=[column.name for column in executed.execution.columns[: executed.execution.width]],
                filter_values=[c.text for v in views for c in v.linked if c.row_count < v.table.schema.row_count],
                seen="\n".join(
                    [self.prompts.data, self.prompts.hinted, self.prompts.earlier, *(turn.feedback for turn in turns)]
                ),
            )
            doubts = [*find_doubts(subject), *answer_doubts(run, self.question, executed)]
        return replace(attempt, doubts=(*doubts, *self.hints.doubts(attempt.answer), *attempt.doubts))

    def _hand_to_executor(self, draft: OpenTrajectory, choice: Choice) -> OpenTrajectory:
        operator = read_operator(choice)
        request = fill("executor", operator=operator)
        turn = Turn(inert(without_thinking(choice.text), 400), request, request, is_step=False)
        return replace(draft, turns=(*draft.turns, turn), operator=operator)

    def _take_step(
        self, run: Run, draft: OpenTrajectory, said: str, step: Step, is_last: bool
    ) -> OpenTrajectory | Attempt:
        steps = [*draft.steps, step]
        state = read_state(run, steps)
        scored = traced(self.question.in_context, steps, state, draft.states)
        self.taken.append((len(steps), scored))
        columns = tuple(dict.fromkeys((*draft.columns, *(column.name for column in state.columns))))
        draft = replace(draft, states=(*draft.states, scored), columns=columns, refusals_in_a_row=0)
        source = source_number(steps, len(steps))
        accepts_none = draft.stop is not None or (source is not None and draft.states[source - 1].row_count == 0)
        if state.row_count == 0 and not accepts_none:
            return self._found_nothing(draft, said, [note.message for note in state.notes])
        feedback, brief = self.prompts.state_feedback(steps, state, scored.reward or 0)
        if is_last and not self._can_answer(state):
            draft = replace(draft, problem="the last state of a claim is not one boolean")
            feedback, brief = f"{feedback}\n{fill('not_boolean')}", f"{brief}\n{fill('not_boolean')}"
        elif is_last:
            attempt = self._finish(run, draft, len(steps))
            if accepts_none or not attempt.is_refusal:
                return attempt
            return self._found_nothing(draft, said, [attempt.trajectory.detail or ""])
        return self._tell(replace(draft, current=len(steps)), Turn(said, feedback, brief))

    def _take_as_answer(
        self, run: Run, draft: OpenTrajectory, said: str, source: str | None
    ) -> OpenTrajectory | Attempt:
        number = draft.current if source is None else state_number(source)
        try:
            if not number:
                # A table as it stands has no step of its own, and a plan needs one.
                table = next((v.table for v in self.views if v.table.name == source), self.views[0].table)
                whole = Select(source=source or table.name, columns=[column.name for column in table.columns])
                return self._take_step(run, draft, said, whole, is_last=True)
            if number > len(draft.states):
                return self._refuse(draft, said, f"there is no state s{number}")
            if not self._can_answer(run.state(draft.steps[:number], window=0)):
                return self._refuse(draft, said, fill("not_boolean"))
            return self._finish(run, draft, number)
        except StepError as error:
            return self._refuse(draft, said, error.message)

    def _can_answer(self, state: State) -> bool:
        is_verdict = state.row_count <= 1 and [column.type for column in state.columns] == ["boolean"]
        return self.question.task != "verify" or is_verdict

    def _finish(self, run: Run, draft: OpenTrajectory, last: int) -> Attempt:
        trajectory = draft.trajectory(draft.stop or "answered", last=last)
        plan = Plan(steps=with_ranking_beside([step.step for step in trajectory.steps]))
        execution = run.execute(plan)
        if execution.empty:
            trajectory.ending, trajectory.detail = "empty", execution.summary
        else:
            trajectory.values = list(execution.values)
        stopped = (Doubt(f"The model was told to finish because {_STOPS[draft.stop]}.", 0.6),) if draft.stop else ()
        attempt = Attempt(trajectory, Executed(plan, execution), draft.assumptions, stopped)
        return self.checked(run, attempt, draft.turns)

    def _found_nothing(self, draft: OpenTrajectory, said: str, notes: Sequence[str]) -> OpenTrajectory | Attempt:
        """An empty state is kept, but the next step reads it only by name: a slip must not become a count of 0."""
        why = "".join(f"\n<data>{inert(note)}</data>" for note in notes[:2])
        feedback = fill("empty", state=f"s{len(draft.states)}", current=inert(self._name(draft.current)), notes=why)
        return self._tell(draft, Turn(said, feedback, feedback))

    def _refuse(self, draft: OpenTrajectory, said: str, problem: str) -> OpenTrajectory | Attempt:
        feedback = fill("refused", problem=inert(problem, 400), current=inert(self._name(draft.current)))
        draft = replace(draft, refusals_in_a_row=draft.refusals_in_a_row + 1, problem=one_line(problem, 400))
        return self._tell(draft, Turn(said, feedback, feedback))

    def _tell(self, draft: OpenTrajectory, turn: Turn) -> OpenTrajectory | Attempt:
        """Adds a turn, and asks for the last step if the trajectory should stop."""
        stop = draft.stop or self._reason_to_stop(draft)
        if stop is None:
            return replace(draft, turns=(*draft.turns, turn))
        if draft.closing_turns == _CLOSING_TURNS:
            return Attempt(draft.trajectory("failed", draft.problem or _STOPS[stop]))
        closing = fill("closing", reason=_STOPS[stop])
        turn = Turn(turn.reply, f"{turn.feedback}\n{closing}", f"{turn.brief}\n{closing}")
        return replace(draft, turns=(*draft.turns, turn), stop=stop, closing_turns=draft.closing_turns + 1)

    def _reason_to_stop(self, draft: OpenTrajectory) -> Stop | None:
        if draft.refusals_in_a_row >= _REFUSALS_IN_A_ROW:
            return "stuck"
        if len(draft.states) > 1 and draft.states[-1] == draft.states[-2] and draft.states[-1].row_count == 0:
            return "stalled"
        if sum(turn.is_step for turn in draft.turns) + 1 >= self.budget.steps or self.budget.out_of_tokens:
            return "budget"
        return reward_stop(draft.states[max(draft.kept - 1, 0) :])

    def _name(self, state: int) -> str:
        return f"s{state}" if state else self.views[0].table.name
