"""Gives each state of a plan its reward and its place in the trace."""

from collections.abc import Sequence

from tabletrace.plans.engine import Run
from tabletrace.plans.results import State
from tabletrace.plans.steps import Step, Unpivot
from tabletrace.reasoning.quoting import one_line
from tabletrace.reasoning.step_parts import made_columns, pieces, source_number
from tabletrace.reasoning.tabrouge import tabrouge
from tabletrace.trace import Preview, TracedStep

SCORED_CELLS = 4000
"""The reward is exact for a state of up to this many cells, and estimated from that many beyond."""

_DILUTED_CELLS = 40_000
"""Past this the reward is all but zero whatever the cells hold, so the preview's rows estimate it as well as any."""
_PREVIEW_ROWS = 10
_PREVIEW_COLUMNS = 40
_PREVIEW_CHARACTERS = 200


def read_state(run: Run, steps: Sequence[Step]) -> State:
    """The state after the steps, with as many rows as its reward needs."""
    rows, columns = run.size(steps)
    scored_rows = 0 if rows * columns > _DILUTED_CELLS else SCORED_CELLS // columns
    return run.state(steps, window=max(_PREVIEW_ROWS, scored_rows))


def traced(question: str, steps: Sequence[Step], state: State, earlier: Sequence[TracedStep]) -> TracedStep:
    """The last of the steps, which gave `state`. `earlier` holds the steps before it."""
    columns = [column.name for column in state.columns]
    made = {
        name: expression
        for step in steps
        if not isinstance(step, Unpivot)
        for name, expression in made_columns(step).items()
    }
    source = source_number(steps, len(steps))
    if state.row_count and made.keys() >= set(columns) and source:
        # A bare figure shares no word with the question, right or wrong, so it is scored by the rows it came from.
        reward = earlier[source - 1].reward
    else:
        literals = pieces(*made.values()).texts
        reward = tabrouge(
            question, columns, state.rows, row_count=state.row_count, made_columns=made, literals=literals
        )
    return TracedStep(step=steps[-1], row_count=state.row_count, preview=_preview(state), reward=reward)


def trace_plan(run: Run, question: str, steps: Sequence[Step]) -> list[TracedStep]:
    """Every step of a finished plan, with its state and reward, unless a live source would have to compute it."""
    result: list[TracedStep] = []
    for count in range(1, len(steps) + 1):
        if run.is_at_hand(steps[:count]):
            result.append(traced(question, steps[:count], read_state(run, steps[:count]), result))
        else:
            result.append(TracedStep(step=steps[count - 1]))
    return result


def _preview(state: State) -> Preview:
    whole = [row[:_PREVIEW_COLUMNS] for row in state.rows[:_PREVIEW_ROWS]]
    is_long = any(cell and len(cell) > _PREVIEW_CHARACTERS for row in whole for cell in row)
    return Preview(
        columns=[column.name for column in state.columns[:_PREVIEW_COLUMNS]],
        rows=[[cell and one_line(cell, _PREVIEW_CHARACTERS) for cell in row] for row in whole],
        truncated=is_long or state.row_count > len(whole) or len(state.columns) > _PREVIEW_COLUMNS,
    )
