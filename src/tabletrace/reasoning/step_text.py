"""Steps as a prompt shows them: the way that the model writes one, with names in backticks."""

import json
from collections.abc import Iterator, Sequence

from pydantic import JsonValue

from tabletrace.plans.steps import Shift, Step
from tabletrace.plans.tokens import requoted
from tabletrace.reasoning.quoting import inert, name
from tabletrace.reasoning.step_parts import rewrite_expressions
from tabletrace.trace import TracedStep, Trajectory

_STEP_CHARACTERS = 1000


def step_line(step: Step) -> str:
    return inert(f"{step.operator} {_compact(_arguments(step))}", _STEP_CHARACTERS)


def chain_lines(steps: Sequence[TracedStep]) -> Iterator[str]:
    for number, traced in enumerate(steps, 1):
        yield f"s{number}: {step_line(traced.step)} leaves {traced.row_count or 0:,} row(s)"


def moves_of(trajectory: Trajectory) -> list[str]:
    """A line for each step that its planner wrote. A query is one, whatever it was compiled to."""
    if not trajectory.query:
        return list(chain_lines(trajectory.steps))
    rows = trajectory.steps[-1].row_count or 0
    return [
        f"s1: query of the metrics, as they are defined: {inert(trajectory.query, _STEP_CHARACTERS)}; {rows:,} row(s)"
    ]


def as_reply(steps: Sequence[Step], is_stepwise: bool) -> str:
    """The reply that would have proposed the steps, or only the last of them."""
    written: list[JsonValue] = [{"operator": step.operator, **_arguments(step)} for step in steps]
    return inert(_compact({"step": written[-1], "last": False} if is_stepwise else {"steps": written}), 6000)


def _arguments(step: Step) -> dict[str, JsonValue]:
    ticked = rewrite_expressions(step, lambda expression: requoted(expression, name))
    # `beside` is not the model's to write.
    arguments = ticked.model_dump(mode="json", exclude={"operator", "beside"}, exclude_none=True)
    # A shift's null distance is not its default: it means every row.
    return {**arguments, "distance": step.distance} if isinstance(step, Shift) else arguments


def _compact(value: JsonValue) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
