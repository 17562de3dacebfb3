"""A trajectory under way."""

from dataclasses import dataclass, replace
from typing import Literal

from tabletrace.plans.steps import Step
from tabletrace.query.analyses.tree import Analysis
from tabletrace.reasoning.attempt import Attempt
from tabletrace.reasoning.prompting import Turn
from tabletrace.reasoning.replies import Operator
from tabletrace.reasoning.step_parts import keep_steps, needed_steps
from tabletrace.reasoning.tabrouge import discounted
from tabletrace.trace import Ending, TracedStep, Trajectory

Stop = Literal["stalled", "drifted", "budget", "stuck"]


@dataclass(frozen=True)
class OpenTrajectory:
    """Its states are numbered from 1 as they were made, dead ends included."""

    turns: tuple[Turn, ...] = ()
    states: tuple[TracedStep, ...] = ()
    columns: tuple[str, ...] = ()
    current: int = 0
    """The state that the next step reads; 0 is the first table."""
    dropped: tuple[TracedStep, ...] = ()
    """Steps that were refused, or that a later plan replaced."""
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
    output: int = 0
    """The state that a step's `output` made, which the model did not write as a step."""
    doubted: Attempt | None = None
    """A finished plan whose doubts the model has been told of. It stands unless the model gives another."""
    queried: Analysis | None = None
    """The last query that the model has heard back about."""

    @property
    def steps(self) -> list[Step]:
        return [state.step for state in self.states]

    @property
    def replies(self) -> int:
        return sum(turn.is_step for turn in self.turns)

    def cut_to(self, states: int) -> "OpenTrajectory":
        states = min(states, len(self.states))
        dropped, output = (*self.dropped, *self.states[states:]), self.output if self.output <= states else 0
        return replace(self, states=self.states[:states], current=states, dropped=dropped, output=output)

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
            discarded=[*dead_ends, *self.dropped],
        )

    def ended(self, ending: Ending, detail: str | None = None) -> Attempt:
        """What is left of it when it cannot go on."""
        return self.doubted.copy() if self.doubted else Attempt(self.trajectory(ending, detail))
