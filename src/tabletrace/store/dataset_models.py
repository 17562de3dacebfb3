"""The rows of the versions of a dataset's semantic model. Every function works inside its caller's transaction."""

from dataclasses import dataclass, field
from datetime import datetime

import sqlalchemy as sa
from pydantic import JsonValue

from tabletrace.datasets.calendar import Calendar
from tabletrace.semantics.declared import DeclaredModel, Unsupported
from tabletrace.store.column_types import now
from tabletrace.store.database import AnyRow
from tabletrace.store.errors import NotFound
from tabletrace.store.schema import dataset_models


@dataclass(frozen=True)
class ModelContent:
    calendar: Calendar = field(default_factory=Calendar)
    document: dict[str, JsonValue] = field(default_factory=dict)
    unsupported: list[Unsupported] = field(default_factory=list)
    restored_from: int | None = field(default=None, compare=False)

    def in_force(self) -> DeclaredModel:
        return DeclaredModel.model_validate(self.calendar.model_dump() | self.document)


@dataclass(frozen=True)
class ModelVersion:
    version: int
    content: ModelContent
    key_id: str | None
    created_at: datetime


def insert_model(
    connection: sa.Connection, workspace: str, dataset_id: str, version: int, content: ModelContent, key_id: str | None
) -> None:
    row = {"dataset_id": dataset_id, "version": version, "workspace_id": workspace, "key_id": key_id}
    connection.execute(dataset_models.insert(), {**row, **vars(content), "created_at": now()})


def read_version(connection: sa.Connection, dataset_id: str, version: int) -> ModelVersion:
    row = connection.execute(sa.select(dataset_models).filter_by(dataset_id=dataset_id, version=version)).first()
    if row is None:
        raise NotFound("version_not_found", f"The semantic model of '{dataset_id}' has no version {version}.")
    return _version(row)


def versions(connection: sa.Connection, dataset_id: str, limit: int, before: int | None) -> list[ModelVersion]:
    """Newest first."""
    query = sa.select(dataset_models).filter_by(dataset_id=dataset_id).order_by(dataset_models.c.version.desc())
    if before is not None:
        query = query.where(dataset_models.c.version < before)
    return [_version(row) for row in connection.execute(query.limit(limit))]


def _version(row: AnyRow) -> ModelVersion:
    content = ModelContent(row.calendar, row.document, row.unsupported, row.restored_from)
    return ModelVersion(row.version, content, row.key_id, row.created_at)
