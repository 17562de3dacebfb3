"""A table's versions, what a new one changed, and what depends on a table."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field

from tabletrace.store.dependents import DependentDataset, DependentKey, DependentQuestion
from tabletrace.store.versions import Origin

Version = Annotated[int | None, Query(ge=1, lt=10**9, description="By default the latest.")]
DRY_RUN = "Answers as it would, with its `changes`, and stores nothing."
SheetStatus = Literal["updated", "unchanged", "renamed", "added", "left_behind"]


def entity_tag(revision: int) -> str:
    return f'"{revision}"'


def is_current(if_match: str | None, revision: int) -> bool:
    """A weak tag counts, since a proxy that compresses a reply weakens its tag."""
    return if_match is None or if_match.strip() == "*" or entity_tag(revision) in if_match


class ColumnChange(BaseModel):
    name: str
    change: Literal["added", "removed", "renamed", "retyped"]
    previous_name: str | None = Field(None, description="For `renamed`, the column of that type that stood there.")
    detail: str | None = Field(None, description="For `retyped`, the type and unit before and after.")


class Breakage(BaseModel):
    kind: Literal["definition", "key", "saved_question", "correction", "dataset"] = Field(
        description="A `definition` is the sheet's own, and a `key` is another table's."
    )
    id: str = Field(description="That of the table, saved question, skill or dataset to repair.")
    name: str
    detail: str


class SheetChange(BaseModel):
    table_id: str
    name: str
    status: SheetStatus = Field(description="A sheet that is `left_behind` was not in the upload, and keeps its rows.")
    version: int
    row_count: int
    previous_name: str | None
    previous_version: int | None
    previous_row_count: int | None
    columns: list[ColumnChange]
    broken: list[Breakage]


class Rollback(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"version": 1}]})

    version: int = Field(ge=1, lt=10**9, description="The version to go back to.")


class TableVersion(BaseModel):
    version: int
    row_count: int
    origin: Origin | None = Field(description="Null for a version from before this was recorded.")
    restored_from: int | None = Field(description="For a rollback, the version whose rows it has.")
    read_at: datetime
    created_at: datetime


class TableVersionPage(BaseModel):
    items: list[TableVersion] = Field(description="Newest first.")
    next_cursor: str | None = Field(description="Null on the last page.")


class TableDependents(BaseModel):
    datasets: list[DependentDataset] = Field(description="They would lose it, and the metrics that read it.")
    saved_questions: list[DependentQuestion] = Field(description="They would stop until they are moved.")
    keys: list[DependentKey] = Field(description="Other tables' keys to it, which would break.")
    correction_ids: list[str] = Field(description="The corrections that would be deleted with it.")
    job_count: int = Field(description="The jobs that `jobs=true` would delete.")
    import_id: str | None = Field(description="The import that would be deleted with it.")
