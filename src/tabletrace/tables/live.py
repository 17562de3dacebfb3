"""Where the rows of a live table are. Its own file holds only a sample of them, from which no figure may come."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

LiveEngine = Literal["postgresql", "trino"]

CELL = "cell"
"""Stands for a column in the DuckDB SQL of a condition."""


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True)


class LiveColumn(_Part):
    name: str = Field(description="As the source spells it.")
    type: str = Field(description="The engine's name for it, without a length or a precision.")
    is_unique: bool = Field(False, description="Whether a constraint keeps its values from repeating.")
    has_own_collation: bool = False
    is_cleaned: bool = Field(
        False, description="Whether its cells are read as an import stores them, which costs time and any index."
    )
    null_count: int = Field(0, description="When the table was profiled.")
    has_all_values: bool = Field(False, description="Whether the sample holds every value that it had then.")


class Among(_Part):
    """Keeps the rows whose cell is one of some values. With no values it keeps none."""

    column: LiveColumn
    sql: str = Field(CELL, description="What is compared.")
    values: tuple[str, ...]


class Matching(_Part):
    """Keeps the rows whose cell is a key of another table of the source, if that has every row with the key."""

    column: LiveColumn
    sql: str = Field(CELL, description="What is compared.")
    parent: "LiveTable"
    references: LiveColumn
    key_sql: str = Field(CELL, description="What it is compared with.")


class Blank(_Part):
    """Keeps the rows whose cell is blank, or those whose cell is not."""

    column: LiveColumn
    is_blank: bool = True


class AnyOf(_Part):
    conditions: "tuple[Condition, ...]"


Condition = Among | Matching | Blank | AnyOf


class LiveTable(_Part):
    source_id: str
    engine: LiveEngine
    path: tuple[str, ...] = Field(description="Its qualified name, part by part.")
    columns: tuple[LiveColumn, ...] = Field(description="One for each of the table's.")
    key: tuple[int, ...] = Field((), description="The places of the columns of its primary key, if it has one.")
    conditions: tuple[Condition, ...] = Field((), description="What a row of the source must meet to be in it.")
    is_confined: bool = Field(False, description="Whether it is a token's, who is told nothing of the source.")
    row_count: int = Field(0, description="When it was profiled.")
    is_counted: bool = Field(True, description="False where counting took too long, and `row_count` is the sample's.")
    is_sampled: bool = Field(False, description="Whether it had rows then that its file lacks.")

    def narrowed(self, conditions: Sequence[Condition]) -> Self:
        return self.model_copy(update={"conditions": (*self.conditions, *conditions), "is_confined": True})
