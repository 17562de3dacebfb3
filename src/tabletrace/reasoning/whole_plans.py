"""A turn in which the model gives a whole plan. It hears back only if something is amiss. Blocking."""

from dataclasses import dataclass, replace

from tabletrace.plans.engine import Run
from tabletrace.plans.errors import StepError
from tabletrace.reasoning.attempt import Attempt
from tabletrace.reasoning.draft import OpenTrajectory
from tabletrace.reasoning.prompting import Turn, fill
from tabletrace.reasoning.quoting import inert, one_line
from tabletrace.reasoning.replies import Decline, Describe, PlanReply
from tabletrace.reasoning.step_parts import source_number
from tabletrace.reasoning.stepping import Stepper, declined, told_doubts, why_empty, with_assumption


@dataclass(frozen=True)
class PlanTurn:
    stepper: Stepper
    run: Run
    said: str
    """The reply, as the conversation will repeat it."""

    def after(self, draft: OpenTrajectory, reply: PlanReply) -> OpenTrajectory | Attempt:
        if reply.keep > len(draft.states):
            return self.refused(draft, f"there is no state s{reply.keep} to keep")
        told = draft
        draft = with_assumption(replace(draft, assumptions=draft.assumptions * bool(reply.keep)), reply.assumption)
        # Who keeps every step that they wrote, and adds none, means to keep its `output` too.
        draft = draft.cut_to(draft.output if not reply.steps and 0 < reply.keep == draft.output - 1 else reply.keep)
        moves = reply.moves
        for place, move in enumerate(moves, 1):
            if isinstance(move, Decline):
                return declined(draft, move.lacks)
            if isinstance(move, Describe):
                described = self.stepper.prompts.described(move.names)
                return self._tell(draft, described, described)
            draft, state = self.stepper.take(self.run, draft, move)
            if isinstance(state, StepError):
                return self.refused(draft, state.message, f"s{len(draft.states) + 1}")
            output = len(draft.states) if reply.has_output and place == len(moves) else draft.output
            draft = replace(draft, current=len(draft.states), output=output)
            if not state.row_count and not _is_known_to_be_empty(draft, told):
                return self._found_nothing(draft, [note.message for note in state.notes])
        return self._finished(draft, told)

    def refused(self, draft: OpenTrajectory, problem: str, what: str = "The reply") -> OpenTrajectory | Attempt:
        note = fill("plan_refused", what=what, problem=inert(problem, 400))
        return self._tell(replace(draft, problem=one_line(problem, 400)), note)

    def _finished(self, draft: OpenTrajectory, told: OpenTrajectory) -> OpenTrajectory | Attempt:
        if not draft.states:
            return self.refused(draft, "it has no steps")
        try:
            if not self.stepper.can_answer(self.run.state(draft.steps, window=0)):
                return self.refused(draft, fill("not_boolean"), "The plan")
            attempt = self.stepper.finish(self.run, draft, len(draft.states))
        except StepError as error:
            return self.refused(draft, error.message, "The plan")
        if attempt.is_refusal and draft.states != told.states and all(state.row_count for state in draft.states):
            return self._found_nothing(draft, [attempt.trajectory.detail or ""])
        if draft.doubted or not attempt.doubts:
            return attempt
        return self._tell(replace(draft, doubted=attempt), fill("doubted", doubts=told_doubts(attempt)))

    def _found_nothing(self, draft: OpenTrajectory, notes: list[str]) -> OpenTrajectory | Attempt:
        """A slip must not become a count of 0, so the plan goes past an empty state only once the model has seen it."""
        name = f"s{len(draft.states)}"
        note = fill("plan_empty", state=name, notes=why_empty(notes))
        return self._tell(replace(draft, problem=f"{name} matches nothing"), note)

    def _tell(self, draft: OpenTrajectory, note: str, data: str = "") -> OpenTrajectory | Attempt:
        """Adds a turn with every state's reward and the last rows that there were, unless the trajectory is spent."""
        stepper = self.stepper
        is_repeat = bool(draft.turns) and draft.turns[-1].reply == self.said
        if is_repeat or draft.replies + 1 >= stepper.budget.plans or stepper.budget.out_of_tokens:
            return draft.ended("failed", draft.problem or "it gave no steps")
        lines = [stepper.headline(draft, number) for number in range(1, len(draft.states) + 1)]
        legend = [fill("output", state=draft.output, step=draft.output - 1)] if draft.output else []
        legend += [fill("reward")] if lines and stepper.prompts.shows_reward else []
        ending = [*legend, note, stepper.prompts.go_on(len(draft.states))]
        brief = "\n".join([*lines, *ending])
        if shown := max((number for number, state in enumerate(draft.states, 1) if state.row_count), default=0):
            # The step that was refused or matched nothing says which columns are needed next.
            planned = [*draft.steps, *(each.step for each in draft.dropped[-1:])]
            lines.insert(shown, stepper.prompts.state_data(planned, self.run.state(draft.steps[:shown])))
            data += lines[shown]
        return replace(draft, turns=(*draft.turns, Turn(self.said, "\n".join([*lines, *ending]), brief, data=data)))


def _is_known_to_be_empty(draft: OpenTrajectory, told: OpenTrajectory) -> bool:
    """Whether the newest state comes from an empty one, or is one that the model was shown and has asked for again."""
    number = len(draft.states)
    source = source_number(draft.steps, number)
    is_inherited = source is not None and draft.states[source - 1].row_count == 0
    return is_inherited or draft.states == told.states[:number]
