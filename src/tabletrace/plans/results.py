"""What running steps gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from tabletrace.plans.terms import SourceColumn
from tabletrace.tables.table import ColumnType, Note, Table


class _Value(BaseModel):
    model_config = ConfigDict(frozen=True)


class ResultColumn(_Value):
    name: str
    type: ColumnType
    unit: str | None = None


class EvidenceCell(_Value):
    table_id: str
    version: int
    row: int = Field(description="Zero-based, in that version of the table. Negative for a live table: see `key`.")
    key: dict[str, JsonValue] | None = Field(
        None, description="For a live table, the row's key by its columns.", exclude_if=lambda key: key is None
    )
    column: str
    value: JsonValue


class Evidence(_Value):
    """The source cells that the answer rests on.

    Those of a winning group are its own rows. All rows behind a `value()`, a window or a semi join count too.
    """

    row_count: int = Field(0, description="How many rows of the tables it rests on, less live ones that were joined.")
    cells: list[EvidenceCell] = Field([], description="The cells that the plan read, in the first of those rows.")
    truncated: bool = False


@dataclass(frozen=True)
class State:
    """The table that a step leaves."""

    columns: list[ResultColumn]
    row_count: int
    rows: list[list[str | None]]
    """The first rows as text, with None for a blank."""
    values: list[list[JsonValue]]
    """The same rows, typed."""
    row_ids: list[int]
    """The `_row` of each."""
    notes: list[Note]
    """Why it is empty, and what a user would be warned of."""


@dataclass(frozen=True)
class Reach:
    """What a plan needs of its tables."""

    tables: list[Table]
    named: list[SourceColumn]
    """The columns that its steps name, themselves or through a measure."""
    columns: list[SourceColumn]
    """Those, and any that pass through to the result."""


@dataclass(frozen=True)
class Violation:
    """Something that a plan does against what the data means, such as adding up balances over several dates."""

    message: str
    """What is wrong, and what to do instead."""
    split_by: str | None = None
    """The currency or unit column, where grouping by it would mend the plan."""


@dataclass(frozen=True)
class Execution:
    """The answer that a plan computes."""

    columns: list[ResultColumn]
    rows: list[list[JsonValue]]
    row_count: int
    truncated: bool
    """Whether `rows`, and so `values`, stop short of `row_count`."""
    width: int
    """How many of the columns `values` holds. The others stand beside the answer."""
    values: list[JsonValue]
    display: list[str]
    sql: str
    explanation: list[str]
    summary: str
    evidence: Evidence
    warnings: list[Note]
    empty: bool
    """Whether nothing matched in a way that leaves the question unanswerable. `summary` then says why."""
    read_states: Callable[[], list[State]] = field(repr=False, compare=False)
    violations: list[Violation] = field(default_factory=list)

    @cached_property
    def states(self) -> list[State]:
        """The state after each step. They cost a query each, so they are read on first use, while the run is open."""
        return self.read_states()
