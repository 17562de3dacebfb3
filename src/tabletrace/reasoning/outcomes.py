"""Turns executed plans into results. Every planner's result is made here, so all follow the same rules."""

from collections.abc import Sequence
from itertools import cycle

from pydantic import JsonValue

from tabletrace.plans.steps import Filter, Group, Plan, Rank
from tabletrace.query.analyses.outline import metrics_in
from tabletrace.query.analyses.tree import Analysis, leaves_of
from tabletrace.query.describing import as_question
from tabletrace.query.errors import QueryError
from tabletrace.query.lifting import lift
from tabletrace.question import Operation
from tabletrace.reasoning.attempt import Executed
from tabletrace.reasoning.step_parts import made_columns, pieces
from tabletrace.result import Alternative, Author, Result, ResultTable
from tabletrace.semantics.resolving import semantic_model
from tabletrace.tables.table import Table

_ROWS_TOLD = 10


def result_of(
    executed: Executed,
    planner: Author,
    confidence: float,
    *,
    operation: Operation | None = None,
    assumptions: Sequence[str] = (),
    warnings: Sequence[str] = (),
) -> Result:
    """An answer, or `unanswerable` where the plan matched nothing."""
    execution = executed.execution
    result = Result(
        outcome="unanswerable",
        answer=execution.summary,
        confidence=min(max(confidence, 0), 1),
        planner=planner,
        operation=operation or _operation(executed),
        plan=executed.plan,
        explanation=list(execution.explanation),
        sql=execution.sql,
        assumptions=list(dict.fromkeys(assumptions)),
        warnings=list(dict.fromkeys([*warnings, *(note.message for note in execution.warnings)])),
    )
    if not execution.empty:
        table = ResultTable(
            columns=execution.columns, rows=execution.rows, row_count=execution.row_count, truncated=execution.truncated
        )
        answered = {"values": execution.values, "display": execution.display, "evidence": execution.evidence}
        result = result.model_copy(update={"outcome": "answered", "table": table, **answered})
    return as_analysed(result, executed.analysis, executed.words) if executed.analysis else result


def as_analysed(result: Result, analysis: Analysis, asked: str) -> Result:
    """An answer is "subject: values", and `asked` says an analysis's subject better than its compiled steps do."""
    changes = {"analysis": analysis, "understood_as": asked, "metrics": metrics_in(leaves_of(analysis))}
    if result.outcome == "answered" and result.table and result.display:
        rows = len(result.table.rows)
        width = len(result.display) // rows if len(result.display) % rows == 0 else 1
        units = cycle(column.unit for column in result.table.columns[:width])
        shown = [_rounded(*each) for each in zip(result.values, result.display, units, strict=False)]
        cells = [", ".join(shown[at : at + width]) for at in range(0, len(shown), width)]
        more = [f"and {result.table.row_count - _ROWS_TOLD:,} more"] * (len(cells) > _ROWS_TOLD)
        changes["answer"] = f"{asked}: {'; '.join([*cells[:_ROWS_TOLD], *more])}"
    return result.model_copy(update=changes)


def _rounded(value: JsonValue, text: str, unit: str | None) -> str:
    """A quotient is displayed with all its digits, which no sentence needs."""
    if not isinstance(value, float):
        return text
    rounded = f"{value:,.2f}" if abs(value) >= 1 else f"{value:.3g}"
    text = rounded if len(text.partition(".")[2].rstrip("%")) > 4 else text
    return text + "%" * (unit == "%" and not text.endswith("%"))


def alternative_of(executed: Executed, confidence: float) -> Alternative:
    """An alternative does not say whose it is."""
    return as_alternative(result_of(executed, "builtin", confidence))


def over(builtin: Result, asked: Result) -> Result:
    """The built-in planner's result, with the model's as an alternative or a warning where it differs."""
    if (asked.outcome, asked.values) == (builtin.outcome, builtin.values):
        return builtin
    if asked.outcome != "answered" or asked.plan is None:
        return builtin.model_copy(update={"warnings": [*builtin.warnings, f"The model gave no answer: {asked.answer}"]})
    other = as_alternative(asked).model_copy(update={"confidence": min(asked.confidence, builtin.confidence)})
    alternatives = [other, *(each for each in builtin.alternatives if each.values != other.values)]
    warning = "The model had another answer, which was less sure. It is among the alternatives."
    return builtin.model_copy(update={"warnings": [*builtin.warnings, warning], "alternatives": alternatives})


def as_alternative(result: Result) -> Alternative:
    assert result.plan is not None
    return Alternative(
        answer=result.answer,
        values=result.values,
        confidence=result.confidence,
        explanation=result.explanation,
        plan=result.plan,
        query=result.query,
        analysis=result.analysis,
        reading=result.understood_as if result.analysis else None,
    )


def held_to(result: Result, min_confidence: float, tables: Sequence[Table]) -> Result:
    """Below `min_confidence` an answer is withheld, and becomes the first alternative. Each gets its `reading`."""
    result = result.model_copy(update={"alternatives": [_with_reading(each, tables) for each in result.alternatives]})
    if result.outcome != "answered" or result.confidence >= min_confidence or result.plan is None:
        return result
    alternatives = [_with_reading(as_alternative(result), tables), *result.alternatives]
    return Result(
        outcome="ambiguous",
        answer=f"{_why_withheld(result, min_confidence)} {_choice_of(alternatives)}",
        confidence=result.confidence,
        calibrated=result.calibrated,
        raw_confidence=result.raw_confidence,
        planner=result.planner,
        operation=result.operation,
        assumptions=result.assumptions,
        warnings=result.warnings,
        understood_as=result.understood_as,
        alternatives=alternatives,
    )


def _with_reading(alternative: Alternative, tables: Sequence[Table]) -> Alternative:
    if alternative.reading:
        return alternative
    try:
        reading = as_question(alternative.query or lift(alternative.plan, semantic_model(tables)))
    except QueryError:
        # The engine writes an answer as "subject: values".
        reading = alternative.answer.partition(": ")[0]
    return alternative.model_copy(update={"reading": reading})


def _why_withheld(result: Result, min_confidence: float) -> str:
    why = f"The answer is withheld, since its confidence of {result.confidence:.3g} is below {min_confidence:g}."
    return " ".join([why, *(result.warnings or result.assumptions)[:1]])


def _choice_of(alternatives: Sequence[Alternative]) -> str:
    readings = list(dict.fromkeys(f"“{each.reading}”" for each in alternatives))
    return f"{'Readings to choose from' if readings[1:] else 'The reading to confirm'}: {' or '.join(readings)}"


def _operation(executed: Executed) -> Operation:
    """The kind of question, judged by what its plan does."""
    steps = executed.plan.steps
    made = pieces(*(expression for step in steps for expression in made_columns(step).values()))
    if [column.type for column in executed.execution.columns[: executed.execution.width]] == ["boolean"]:
        return "comparison"
    if any(isinstance(step, Rank) and step.limit for step in steps):
        return "comparison" if _names_its_rivals(executed.plan) else "extremum"
    if {"-", "/", "+"} & set(made.signs):
        return "arithmetic"
    if {"min", "max"} & set(made.words):
        return "extremum"
    return "aggregation" if any(isinstance(step, Group) for step in steps) else "lookup"


def _names_its_rivals(plan: Plan) -> bool:
    conditions = (pieces(step.condition) for step in plan.steps if isinstance(step, Filter))
    return any(len(parts.texts) == 2 and {"or", "in"} & set(parts.words) for parts in conditions)
