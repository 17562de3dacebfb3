"""A query as a model writes it: a metric query, with comparisons and rankings. It names nothing in its schema."""

from datetime import date
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, StrictInt

from tabletrace.query.analyses.tree import Operation, Operator
from tabletrace.reasoning.shapes import FLAG, NAMES, NUMBER, TEXT, WHOLE, several, shape
from tabletrace.semantics.declared import Window

Transformation = Literal["share", "running_total", "moving_average"]
Statistic = Literal["average", "median", "min", "max"]
Summarising = Literal["count", "share", "sum", "average", "median", "min", "max"]
Shown = Literal["all", "labels", "figures"]
_Day = Annotated[date, Field(ge=date(1000, 1, 1), le=date(9000, 1, 1))]
_Operator = Annotated[Operator, BeforeValidator(lambda given: "<>" if given == "!=" else given)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Condition(_Part):
    dimension: str
    operator: _Operator = "="
    values: list[StrictBool | StrictInt | str | float] = Field(max_length=200)


class _Rows(_Part):
    where: list[Condition] = Field([], max_length=20)
    start_time: _Day | None = None
    end_time: _Day | None = None


class Scoped(_Rows):
    """A metric with conditions or a period of its own."""

    metric: str
    offset: Window | None = None
    statistic: Statistic | None = None
    """Of its single rows, in place of its own aggregation."""
    days_between: list[str] = []


AMetric = Annotated[Scoped, BeforeValidator(lambda given: {"metric": given} if isinstance(given, str) else given)]


class GroupTest(_Part):
    metric: AMetric | None = None
    operator: _Operator
    value: float


class Ranking(_Part):
    limit: int | None = Field(None, ge=1, le=10**9)
    descending: bool = True
    within: list[str] = Field([], max_length=10)


class QueryReply(_Rows):
    operator: Literal["query"]
    metrics: list[AMetric] = Field(min_length=1, max_length=12)
    group_by: list[str] = Field([], max_length=10)
    calculate: Operation | Transformation | None = None
    periods: int | None = Field(None, ge=2, le=1000)
    having: list[GroupTest] = Field([], max_length=10)
    top: Ranking | None = None
    summary: Summarising | None = None
    answer: Shown | None = None


_METRIC = {"$ref": "#/$defs/metric"}
_OPERATOR = {"enum": list(get_args(Operator))}
_VALUES = several({"anyOf": [TEXT, NUMBER, FLAG]})
_ROWS = {"where": {"$ref": "#/$defs/where"}, "start_time": TEXT, "end_time": TEXT}
_STATISTIC = {"statistic": {"enum": list(get_args(Statistic))}, "days_between": NAMES}

QUERY_DEFINITIONS: dict[str, Any] = {
    "where": several(shape("dimension operator values", dimension=TEXT, operator=_OPERATOR, values=_VALUES)),
    "metric": {"anyOf": [TEXT, shape("metric", metric=TEXT, **_ROWS, offset=TEXT, **_STATISTIC)]},
}
QUERY_SHAPE = shape(
    "operator metrics",
    operator={"const": "query"},
    metrics=several(_METRIC),
    group_by=NAMES,
    **_ROWS,
    calculate={"enum": [*get_args(Operation), *get_args(Transformation)]},
    periods=WHOLE,
    having=several(shape("operator value", metric=_METRIC, operator=_OPERATOR, value=NUMBER)),
    top=shape("descending", limit=WHOLE, descending=FLAG, within=NAMES),
    summary={"enum": list(get_args(Summarising))},
    answer={"enum": list(get_args(Shown))},
)
"""A grammar takes the fields only in this order, which is that of the prompt."""
