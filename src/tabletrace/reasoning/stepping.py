"""Runs and scores the steps that a model proposes, and checks the plans that they make. Blocking."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from tabletrace.plans.engine import Run
from tabletrace.plans.errors import StepError
from tabletrace.plans.results import State
from tabletrace.plans.steps import Plan, Step
from tabletrace.question import Question
from tabletrace.reasoning.answer_checks import answer_doubts, kind_doubts
from tabletrace.reasoning.attempt import Attempt, Executed
from tabletrace.reasoning.budget import Budget
from tabletrace.reasoning.checks import find_doubts
from tabletrace.reasoning.coverage import Coverage, coverage
from tabletrace.reasoning.doubt import MISFITS, Doubt
from tabletrace.reasoning.draft import OpenTrajectory
from tabletrace.reasoning.prompting import Prompts, Turn
from tabletrace.reasoning.queries.checks import check_query
from tabletrace.reasoning.queries.running import bypasses
from tabletrace.reasoning.quoting import inert, one_line
from tabletrace.reasoning.rewards import read_state, traced
from tabletrace.reasoning.second_opinion import SecondOpinion
from tabletrace.reasoning.step_parts import keep_steps, needed_steps, with_ranking_beside
from tabletrace.reasoning.step_text import as_reply
from tabletrace.reasoning.subject import Subject
from tabletrace.reasoning.table_text import TableView, filter_values, rows_text
from tabletrace.tables.table import Table
from tabletrace.trace import StepEvent, TracedStep

_MOST_DOUBTS = 4


@dataclass
class Stepper:
    question: Question
    views: Sequence[TableView]
    prompts: Prompts
    budget: Budget
    second_opinion: SecondOpinion
    on_step: Callable[[StepEvent], None]
    taken: list[tuple[int, TracedStep]] = field(default_factory=list)
    """The steps that it has run or refused, with their numbers."""

    @property
    def tables(self) -> list[Table]:
        """Those that the prompt shows, and then any others that a dataset's metrics read."""
        shown = {view.table.name: view.table for view in self.views}
        beside = self.prompts.dataset.tables if self.prompts.dataset else ()
        return [*(view.table for view in self.views), *(table for table in beside if table.name not in shown)]

    def take(self, run: Run, draft: OpenTrajectory, step: Step) -> tuple[OpenTrajectory, State | StepError]:
        """The trajectory with one more state, or with the step among those that were refused."""
        steps = [*draft.steps, step]
        try:
            state = read_state(run, steps)
        except StepError as error:
            return self.refused(draft, step, error), error
        scored = traced(self.question.in_context, steps, state, draft.states)
        self.taken.append((len(steps), scored))
        columns = tuple(dict.fromkeys((*draft.columns, *(column.name for column in state.columns))))
        return replace(draft, states=(*draft.states, scored), columns=columns), state

    def refused(self, draft: OpenTrajectory, step: Step, error: StepError) -> OpenTrajectory:
        refused = TracedStep(step=step, error=error.message)
        self.taken.append((len(draft.states) + 1, refused))
        return replace(draft, dropped=(*draft.dropped, refused), problem=one_line(error.message, 400))

    def can_answer(self, state: State) -> bool:
        is_verdict = state.row_count <= 1 and [column.type for column in state.columns] == ["boolean"]
        return self.question.task != "verify" or is_verdict

    def finish(self, run: Run, draft: OpenTrajectory, last: int) -> Attempt:
        """The attempt whose answer is state `last`. Raises StepError."""
        trajectory = draft.trajectory(draft.stop or "answered", last=last)
        plan = Plan(steps=with_ranking_beside([step.step for step in trajectory.steps]))
        execution = run.execute(plan)
        if execution.empty:
            trajectory.ending, trajectory.detail = "empty", execution.summary
        else:
            trajectory.values = list(execution.values)
        return self.checked(run, Attempt(trajectory, Executed(plan, execution), draft.assumptions), draft.turns)

    def checked(self, run: Run, attempt: Attempt, turns: Sequence[Turn] = ()) -> Attempt:
        """The attempt with what the checks that need no model hold against it."""
        executed = attempt.executed
        # The checks are crude, and the built-in planner has made finer ones of an answer that it is sure of.
        if executed is None or (self.second_opinion.repeats(attempt) and not executed.execution.violations):
            return attempt
        dataset = self.prompts.dataset
        if dataset and executed.analysis:
            found = check_query(executed.analysis, dataset)
            return replace(
                attempt, doubts=(*found.doubts, *kind_doubts(self.question, executed)), uncovered=found.uncovered
            )
        shown = [column.name for column in executed.execution.columns[: executed.execution.width]]
        # Only rows count as seen: a doubt about a number names that number.
        seen = "\n".join([self.prompts.data, self.prompts.earlier, *(turn.data for turn in turns)])
        subject = self._subject(executed.plan, attempt.assumptions)
        subject = replace(subject, answer_columns=shown, seen=seen, answer_rows=executed.execution.row_count)
        doubts = (*find_doubts(subject), *answer_doubts(run, self.question, executed), *attempt.doubts)
        if dataset and attempt.answer:
            doubts += tuple(Doubt(message, MISFITS, is_omission=True) for message in bypasses(executed, dataset))
        return replace(attempt, doubts=doubts, uncovered=coverage(subject).uncovered)

    def headline(self, draft: OpenTrajectory, number: int) -> str:
        """A state's size and its reward: how many of the question's words it covers, the change, and those left."""
        headline = f"s{number}: {rows_text(draft.states[number - 1].row_count or 0)}"
        if not self.prompts.shows_reward:
            return headline
        now, earlier = self._coverage(draft, number), (n for n in needed_steps(draft.steps, number) if n != number)
        change = len(now.covered) - len({word for each in earlier for word in self._coverage(draft, each).covered})
        headline += f", reward {len(now.covered)}/{len(now.covered) + len(now.uncovered)} ({change:+})"
        return headline + (f", yet to cover: {inert(', '.join(now.uncovered))}" if now.uncovered else "")

    def state_turn(self, draft: OpenTrajectory, said: str, state: State) -> Turn:
        """What the model is told of its newest state."""
        headline = self.headline(draft, len(draft.states))
        data = self.prompts.state_data(draft.steps, state)
        return Turn(said, f"{headline}\n{data}", headline, data=data)

    def resumed(self, run: Run, kept: Sequence[TracedStep], instruction: str) -> OpenTrajectory:
        """A trajectory that has taken some steps of an earlier plan, as if the model had just proposed them."""
        draft, is_stepwise = OpenTrajectory(states=tuple(kept), current=len(kept)), self.prompts.is_stepwise
        turns, columns = [], []
        for count in range(1 if is_stepwise else max(len(kept), 1), len(kept) + 1):
            so_far = draft.cut_to(count)
            state = run.state(so_far.steps)
            columns += [column.name for column in state.columns]
            turns.append(replace(self.state_turn(so_far, as_reply(so_far.steps, is_stepwise), state), is_step=False))
        instruction = instruction if is_stepwise else f"{instruction}\n{self.prompts.go_on(len(kept))}"
        return replace(draft, turns=tuple(turns), columns=tuple(columns), instruction=instruction, kept=len(turns))

    def _coverage(self, draft: OpenTrajectory, number: int) -> Coverage:
        plan = Plan(steps=keep_steps(draft.steps, needed_steps(draft.steps, number)))
        return coverage(self._subject(plan, draft.assumptions))

    def _subject(self, plan: Plan, assumptions: Sequence[str]) -> Subject:
        tables = [view.table for view in self.views]
        return Subject(self.question, tables, plan, [], filter_values(self.views), assumptions=assumptions)


def with_assumption(draft: OpenTrajectory, assumption: str | None) -> OpenTrajectory:
    stated = one_line(assumption or "", 300)
    return replace(draft, assumptions=tuple(dict.fromkeys((*draft.assumptions, stated)))) if stated else draft


def declined(draft: OpenTrajectory, lacks: str) -> Attempt:
    return Attempt(draft.trajectory("declined", one_line(lacks, 300)))


def told_doubts(attempt: Attempt) -> str:
    """The first few, as the model hears them."""
    return "\n".join(inert(doubt.message) for doubt in attempt.doubts[:_MOST_DOUBTS])


def why_empty(notes: Sequence[str]) -> str:
    return "".join(f"\n<data>{inert(note)}</data>" for note in notes[:2])
