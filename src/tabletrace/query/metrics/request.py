"""A query of metrics, in MetricFlow's names."""

from datetime import date
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

_Name = Annotated[str, Field(min_length=1, max_length=400)]
_Day = Annotated[date, Field(ge=date(1000, 1, 1), le=date(9000, 1, 1))]


class MetricQuery(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    metrics: list[_Name] = Field(min_length=1, max_length=50)
    group_by: list[_Name] = Field([], max_length=20, description="Such as `metric_time__month` or `customer__segment`.")
    where: list[Annotated[str, Field(max_length=8_000)]] = Field(
        [], max_length=50, description="Conditions, such as `{{ Dimension('customer__segment') }} = 'enterprise'`."
    )
    start_time: _Day | None = None
    end_time: _Day | None = Field(None, description="Inclusive. Both ends widen to the grain of `metric_time`.")
    order_by: list[_Name] = Field([], max_length=70, description="Names that were asked for; `-name` is descending.")
    limit: int | None = Field(None, ge=1, le=10**12)

    @model_validator(mode="after")
    def _runs_forwards(self) -> Self:
        if self.start_time and self.end_time and self.start_time > self.end_time:
            raise ValueError("start_time is after end_time")
        return self
