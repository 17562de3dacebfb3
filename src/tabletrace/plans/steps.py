"""The plan language: eight steps, each of which turns one state into the next."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class _Step(_Part):
    source: str | None = Field(
        None,
        description="A table's name, or an earlier step (`s1` is the first). "
        "By default the step before, or the first table.",
    )


class Filter(_Step):
    """Keeps the rows that meet a condition."""

    operator: Literal["filter"] = "filter"
    condition: str


class Derive(_Step):
    """Adds a column."""

    operator: Literal["derive"] = "derive"
    name: str
    expression: str
    unit: str | None = Field(None, description="The new column's unit, where it does not follow from the expression.")


class Select(_Step):
    """Keeps some columns."""

    operator: Literal["select"] = "select"
    columns: list[str] = Field(min_length=1)
    distinct: bool = False
    beside: list[str] = Field(
        [],
        description="More columns for the result's `table` and not for its `values`, such as what a ranking is by.",
        exclude_if=lambda columns: not columns,
    )


class Aggregate(_Part):
    name: str
    expression: str = Field(description="An expression over rows, such as `sum(price * quantity) / count(*)`.")
    unit: str | None = Field(None, description="The figure's unit, where it does not follow from the expression.")


class Group(_Step):
    """Aggregates: one row for each combination of the keys, or a single row when there are none."""

    operator: Literal["group"] = "group"
    keys: list[str] = []
    aggregates: list[Aggregate] = Field(min_length=1)


class Order(_Part):
    expression: str
    descending: bool = False


class Rank(_Step):
    """Orders the rows. With a limit, keeps the places after `offset`, and every row that ties with one of them."""

    operator: Literal["rank"] = "rank"
    by: list[Order] = Field(min_length=1)
    limit: int | None = Field(None, ge=1)
    offset: int = Field(0, ge=0)


class Shift(_Step):
    """Moves to the table's rows before or after the current ones, in source order."""

    operator: Literal["shift"] = "shift"
    direction: Literal["before", "after"]
    distance: int | None = Field(
        1, ge=1, description="How many rows away. Null takes all rows before the first, or after the last."
    )


class JoinKey(_Part):
    left: str
    right: str


class Join(_Step):
    """Adds the columns of matching rows, or keeps the rows that have a match (`semi`) or have none (`anti`)."""

    operator: Literal["join"] = "join"
    right: str = Field(description="A table's name, or an earlier step.")
    on: list[JoinKey] = Field(min_length=1)
    kind: Literal["inner", "left", "full", "semi", "anti"] = "inner"


class Unpivot(_Step):
    """Turns columns into rows, with each column's name beside its value."""

    operator: Literal["unpivot"] = "unpivot"
    columns: list[str] = Field(min_length=1)
    name_column: str = "name"
    value_column: str = "value"


Step = Annotated[
    Filter | Derive | Select | Group | Rank | Shift | Join | Unpivot,
    Field(discriminator="operator"),
]


class Plan(_Part):
    """Steps whose last state is the answer."""

    format_version: Literal[1] = 1
    steps: list[Step] = Field(min_length=1)
