"""The plan language: eight steps, each of which turns one state into the next."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

_ITEMS = "Each is a column, a measure, or an expression with a name, such as `year(order_date) AS year`."


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class _Step(_Part):
    source: str | None = Field(
        None,
        description="A table's name, or an earlier step (`s1` is the first). "
        "By default the step before, or the first table. Names match without regard to case.",
    )


class _StepWithOutput(_Step):
    output: list[str] = Field(
        [],
        description="On the last step, the answer's columns. It is short for one more step, a `select` of them.",
        exclude_if=lambda columns: not columns,
    )


class Filter(_StepWithOutput):
    """Keeps the rows that meet a condition."""

    operator: Literal["filter"] = "filter"
    condition: str


class Derive(_StepWithOutput):
    """Adds a column, or replaces the one of that name."""

    operator: Literal["derive"] = "derive"
    name: str
    expression: str
    unit: str | None = Field(None, description="The new column's unit, where it does not follow from the expression.")


class Select(_Step):
    """Keeps some columns, and computes others. All read the state before it, so none can use another's name."""

    operator: Literal["select"] = "select"
    columns: list[str] = Field(min_length=1, description=_ITEMS)
    distinct: bool = Field(False, description="Keeps each combination where it first appears.")
    beside: list[str] = Field(
        [],
        description="More columns for the result's `table` and not for its `values`, such as what a ranking is by.",
        exclude_if=lambda columns: not columns,
    )


class Aggregate(_Part):
    name: str
    expression: str = Field(description="An expression over rows, such as `sum(price * quantity) / count(*)`.")
    unit: str | None = Field(None, description="The figure's unit, where it does not follow from the expression.")


class Group(_StepWithOutput):
    """Aggregates: one row for each combination of the keys, or a single row when there are none.

    Rows come in the order of the keys: weekdays and months by the calendar, and blanks last.
    """

    operator: Literal["group"] = "group"
    keys: list[str] = Field([], description=_ITEMS)
    aggregates: list[Aggregate] = Field(min_length=1)


class Order(_Part):
    expression: str
    descending: bool = False


class Rank(_StepWithOutput):
    """Orders the rows. With a limit, keeps the places after `offset`, and every row that ties with one of them.

    With scores 9, 9 and 7, the first place and the second are both the two 9s. A limit never keeps a row whose first
    key is blank.
    """

    operator: Literal["rank"] = "rank"
    by: list[Order] = Field(min_length=1)
    limit: int | None = Field(None, ge=1)
    offset: int = Field(0, ge=0)
    partition: list[str] = Field(
        [],
        description="Columns or expressions. The rows that share their values are ranked apart: the top N of each.",
        exclude_if=lambda keys: not keys,
    )


class Shift(_StepWithOutput):
    """Moves to the table's rows before or after the current ones, in source order."""

    operator: Literal["shift"] = "shift"
    direction: Literal["before", "after"]
    distance: int | None = Field(
        1, ge=1, description="How many rows away. Null takes all rows before the first, or after the last."
    )


class JoinKey(_Part):
    left: str
    right: str
    comparison: Literal["=", "is", "<", "<=", ">", ">="] = Field(
        "=", description="With `is`, blanks match each other.", exclude_if=lambda comparison: comparison == "="
    )


class Join(_StepWithOutput):
    """Adds the columns of matching rows, or keeps the rows that have a match (`semi`) or have none (`anti`).

    Text keys match numbers by value, and a right-hand column whose name is taken becomes `products.Price`. Where rows
    are repeated, `min`, `max` and `count(DISTINCT …)` still work. `count(*)` counts the joined rows: it warns if the
    left side repeats, and is refused if both do.
    """

    operator: Literal["join"] = "join"
    right: str = Field(description="A table's name, or an earlier step.")
    on: list[JoinKey] = Field(min_length=1)
    kind: Literal["inner", "left", "full", "semi", "anti"] = "inner"
    counts_pairs: bool = Field(
        False,
        description="Whether a row is meant to count once for each of its matches in the next `group`.",
        exclude_if=lambda counts: not counts,
    )

    @property
    def is_on_equal_keys(self) -> bool:
        return all(key.comparison == "=" for key in self.on)


class Unpivot(_StepWithOutput):
    """Turns columns into rows, with each column's name beside its value, blanks included."""

    operator: Literal["unpivot"] = "unpivot"
    columns: list[str] = Field(min_length=1)
    name_column: str = "name"
    value_column: str = "value"


Step = Annotated[
    Filter | Derive | Select | Group | Rank | Shift | Join | Unpivot,
    Field(discriminator="operator"),
]


def with_output_selected(steps: Sequence[Step]) -> list[Step]:
    """The steps, with the last one's `output` written out as the `select` that it stands for."""
    if not steps or isinstance(last := steps[-1], Select) or not last.output:
        return list(steps)
    return [*steps[:-1], last.model_copy(update={"output": []}), Select(columns=last.output)]


class Plan(_Part):
    """Steps whose last state is the answer."""

    format_version: Literal[1] = 1
    steps: list[Step] = Field(min_length=1)

    @field_validator("steps")
    @classmethod
    def _select_output(cls, steps: list[Step]) -> list[Step]:
        return with_output_selected(steps)
