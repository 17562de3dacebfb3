"""A saved metric query. Each run compiles it anew, so it follows its dataset's model."""

from collections.abc import Sequence

from pydantic import ValidationError

from tabletrace.plans.steps import Plan
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.saved.template import ParameterSpec, Replay, SavedError, SavedTable, StepParameters, Template
from tabletrace.tables.definitions import Definitions
from tabletrace.tables.table import Table


def metric_template(question: str, query: MetricQuery, plan: Plan, tables: Sequence[Table]) -> Template:
    """Its parameters are those of `start_time`, `end_time` and `limit` that the query has."""
    days = {"start_time": query.start_time, "end_time": query.end_time}
    parameters = [ParameterSpec(name=name, type="date", default=[day.isoformat()]) for name, day in days.items() if day]
    if query.limit:
        parameters.append(ParameterSpec(name="limit", type="integer", default=[str(query.limit)], minimum=1))
    return Template(
        question=question,
        wording=question,
        plan=plan,
        metric_query=query,
        steps=[StepParameters() for _ in plan.steps],
        parameters=parameters,
        tables=held(tables),
        confidence=1,
        calibrated=True,
        operation="aggregation",
    )


def held(tables: Sequence[Table]) -> list[SavedTable]:
    return [SavedTable(id=table.id, name=table.name, definitions=Definitions(), is_read=True) for table in tables]


def bound_query(query: MetricQuery, replay: Replay) -> MetricQuery:
    try:
        return MetricQuery.model_validate(query.model_dump() | replay.parameters)
    except ValidationError as error:
        raise SavedError("invalid_parameter", f"{error.errors()[0]['msg'].removeprefix('Value error, ')}.") from None
