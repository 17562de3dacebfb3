"""What a dataset says of time, for a model that does not: dbt's manifest has no place for it."""

from pydantic import BaseModel, ConfigDict, Field

from tabletrace.semantics.declared import Zone


class Calendar(BaseModel):
    model_config = ConfigDict(frozen=True)

    fiscal_year_start: int | None = Field(
        None, ge=1, le=12, description="The month that opens the fiscal year, unless the model says."
    )
    time_zone: Zone | None = Field(None, description="Where days begin and end, unless the model says.")
