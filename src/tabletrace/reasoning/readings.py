"""Results of plans that need no model: the built-in planner's readings, or a plan that came with the job. Blocking."""

from collections.abc import Sequence
from dataclasses import replace

from tabletrace.plans.engine import Run
from tabletrace.plans.errors import Interrupted, StepError
from tabletrace.plans.steps import Plan
from tabletrace.query.compiling import compile_query
from tabletrace.query.errors import QueryError
from tabletrace.query.tree import Column, Output
from tabletrace.question import Proposal, Question, Reading
from tabletrace.reasoning.attempt import Attempt, Executed
from tabletrace.reasoning.outcomes import alternative_of, result_of
from tabletrace.reasoning.rewards import trace_plan
from tabletrace.reasoning.tabrouge import discounted
from tabletrace.result import Alternative, Author, Result
from tabletrace.semantics.resolving import semantic_model
from tabletrace.tables.table import Table
from tabletrace.trace import Trace, TracedStep, Trajectory

_LARGE_TABLE_ROWS = 1_000_000
_CLOSE_SHARE = 0.2


def run_plan(run: Run, question: Question, plan: Plan, trace: Trace) -> Result:
    """Raises StepError if the engine refuses the plan."""
    executed = _execute(run, question, plan, "supplied", trace)
    return result_of(executed, "supplied", 1.0, warnings=[each.message for each in executed.execution.violations])


def attempt_of(run: Run, question: Question, plan: Plan, trace: Trace) -> Attempt:
    """A supplied plan, ready for review. Raises StepError if the engine refuses it."""
    executed = _execute(run, question, plan, "supplied", trace)
    return Attempt(trace.trajectories[-1], executed)


def run_proposal(run: Run, question: Question, tables: Sequence[Table], proposal: Proposal, trace: Trace) -> Result:
    """The first reading that the engine accepts, with the later ones that give other answers as alternatives."""
    refusal, confidence = proposal.refusal, proposal.refusal_confidence
    for place, reading in enumerate(() if refusal else proposal.readings):
        try:
            executed = _execute(run, question, reading.plan, "builtin", trace)
        except StepError as error:
            refusal, confidence = refusal or f"The question could not be computed: {error.message}", 0.0
            continue
        if violations := executed.execution.violations:
            reading = reading.doubted(*(violation.message for violation in violations))
            if split := _split(reading, violations[0].split_by, tables):
                trace.trajectories[-1].selected = False
                return run_proposal(run, question, tables, Proposal((split,)), trace)
        result = result_of(
            executed,
            "builtin",
            reading.confidence,
            operation=reading.operation,
            assumptions=reading.assumptions,
            warnings=(*reading.doubts, *reading.warnings),
        )
        others = _worth_running(proposal.readings[place + 1 :], reading.confidence, tables)
        return result.model_copy(update={"query": reading.query, "alternatives": _alternatives(run, others, executed)})
    refusal = refusal or "No reading of the question fits the table."
    trace.trajectories.append(Trajectory(planner="builtin", selected=True, ending="declined", detail=refusal))
    others = _worth_running(proposal.readings, confidence, tables) if proposal.refusal else []
    alternatives = _alternatives(run, others, None)
    return Result(
        outcome="unanswerable", answer=refusal, confidence=confidence, planner="builtin", alternatives=alternatives
    )


def _split(reading: Reading, units: str | None, tables: Sequence[Table]) -> Reading | None:
    """Amounts in several currencies have a total for each."""
    query = reading.query
    if not units or not query.measures or query.top or query.having or query.summary or query.comparison:
        return None
    dimension = Output(units, Column(query.source.table, units))
    if dimension in query.dimensions:
        return None
    try:
        split = replace(query, dimensions=(*query.dimensions, dimension))
        return replace(reading, query=split, plan=compile_query(split, semantic_model(tables)).plan)
    except QueryError:
        return None


def _execute(run: Run, question: Question, plan: Plan, planner: Author, trace: Trace) -> Executed:
    try:
        executed = Executed(plan, run.execute(plan))
        trajectory = trajectory_of(run, question, executed, planner)
    except StepError as error:
        errors = {error.step_index: error.message}
        steps = [TracedStep(step=step, error=errors.get(place)) for place, step in enumerate(plan.steps)]
        trace.trajectories.append(Trajectory(planner=planner, ending="failed", detail=error.message, steps=steps))
        raise
    trajectory.selected = True
    trace.trajectories.append(trajectory)
    return executed


def trajectory_of(run: Run, question: Question, executed: Executed, planner: Author) -> Trajectory:
    execution, steps = executed.execution, trace_plan(run, question.in_context, executed.plan.steps)
    return Trajectory(
        planner=planner,
        ending="empty" if execution.empty else "answered",
        detail=execution.summary if execution.empty else None,
        reward=discounted(step.reward or 0 for step in steps),
        values=[] if execution.empty else list(execution.values),
        query=executed.words or None,
        steps=steps,
    )


def _worth_running(readings: Sequence[Reading], best: float, tables: Sequence[Table]) -> Sequence[Reading]:
    """Each reading costs a scan, so on a large or live table only the close ones are run."""
    if all(table.schema.row_count <= _LARGE_TABLE_ROWS and not table.live for table in tables):
        return readings
    return [reading for reading in readings if reading.confidence >= best * _CLOSE_SHARE]


def _alternatives(run: Run, readings: Sequence[Reading], chosen: Executed | None) -> list[Alternative]:
    known = {chosen.answer_key} if chosen and readings else set()
    alternatives = []
    for reading in readings:
        try:
            executed = Executed(reading.plan, run.execute(reading.plan, evidence=False))
        except StepError:
            continue
        except Interrupted:
            break
        if not executed.execution.empty and (key := executed.answer_key) not in known:
            known.add(key)
            alternative = alternative_of(executed, reading.confidence)
            alternatives.append(alternative.model_copy(update={"query": reading.query}))
    return alternatives
