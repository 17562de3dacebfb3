"""Results on a dataset: that of a metric query, and a planner's held against the semantic model."""

from collections.abc import Iterator, Sequence

from tabletrace.datasets.setting import InDataset
from tabletrace.options import CONFIDENCE_IN_DOUBT
from tabletrace.plans.errors import shown
from tabletrace.plans.results import Execution
from tabletrace.plans.steps import Plan
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.query.metrics.reviewing import review_plan
from tabletrace.result import Result, ResultTable
from tabletrace.semantics.declared import DeclaredModel
from tabletrace.tables.notes import counted
from tabletrace.tables.table import Table


def in_words(query: MetricQuery) -> str:
    """What stands as the question of a job that has none, such as `revenue by metric_time__month from 2026-01-01`."""
    parts = {
        "": ", ".join(query.metrics),
        "by ": ", ".join(query.group_by),
        "where ": " and ".join(query.where),
        "from ": query.start_time,
        "to ": query.end_time,
    }
    return " ".join(f"{word}{part}" for word, part in parts.items() if part)


def metric_result(query: MetricQuery, plan: Plan, execution: Execution) -> Result:
    """Always an answer: where nothing matches, its table has no rows or a null."""
    columns, rows = execution.columns, execution.rows
    values = [cell for row in rows for cell in row]
    is_whole = len(execution.values) == len(values)
    display = execution.display if is_whole else ["" if cell is None else str(cell) for cell in values]
    if query.group_by or not rows:
        answer = f"{in_words(query)}: {counted(execution.row_count)}"
    else:
        told = [text or "no value" for text in display]
        answer = f"{in_words(query)}: {'; '.join(told)}"
    return Result(
        outcome="answered",
        answer=answer,
        values=values,
        display=display,
        table=ResultTable(columns=columns, rows=rows, row_count=execution.row_count, truncated=execution.truncated),
        confidence=1,
        planner="supplied",
        operation="aggregation",
        plan=plan,
        metrics=query.metrics,
        explanation=execution.explanation,
        sql=execution.sql,
        evidence=execution.evidence,
        warnings=list(dict.fromkeys(note.message for note in execution.warnings)),
    )


def reviewed(dataset: InDataset, question: str, tables: Sequence[Table], result: Result) -> Result:
    """Names the metrics used, and doubts a plan that may bypass the model.

    A plan that a user gave, saved or confirmed keeps its confidence, and has the doubts as warnings.
    """
    if result.plan is None or result.outcome != "answered":
        return result
    model, doubt, tables = dataset.model, dataset.doubt, [*tables, *dataset.beside]
    review = review_plan(result.understood_as or question, result.plan, model, tables)
    is_planned = result.planner in ("builtin", "llm")
    doubts = [*review.doubts, *([doubt] if doubt and is_planned else []), *_codes_shown(model, tables, result)]
    return result.model_copy(
        update={
            "metrics": list(review.metrics),
            "warnings": list(dict.fromkeys([*doubts, *result.warnings])),
            "confidence": min(result.confidence, CONFIDENCE_IN_DOUBT if doubts and is_planned else 1),
        }
    )


def _codes_shown(model: DeclaredModel, tables: Sequence[Table], result: Result) -> Iterator[str]:
    """A planner groups by the column, where the model's dimension turns its codes into names."""
    expressions = " ".join(each.expr or "" for one in model.models.values() for each in one.dimensions.values())
    texts = {value for value in result.values if isinstance(value, str)}
    for name, said in (entry for table in tables for entry in table.definitions.columns.items()):
        for code in sorted(texts & said.labels.keys())[:1]:
            if said.labels[code] != code and f"'{said.labels[code]}'" in expressions:
                yield f"This shows {name} as {shown(code)}, which the model calls {shown(said.labels[code])}."
