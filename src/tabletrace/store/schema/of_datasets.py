"""Datasets, their tables and the versions of their models."""

import sqlalchemy as sa
from pydantic import JsonValue

from tabletrace.datasets.calendar import Calendar
from tabletrace.semantics.declared import Unsupported
from tabletrace.store.column_types import Document, UserText, UtcTime
from tabletrace.store.schema.of_workspaces import metadata, workspace_column

datasets = sa.Table(
    "datasets",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    workspace_column(),
    sa.Column("name", UserText, nullable=False),
    sa.Column("model_version", sa.Integer, nullable=False),
    # Counts every change, so that a process can tell whether what it remembers of the dataset still holds.
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("created_at", UtcTime, nullable=False),
    sa.Column("updated_at", UtcTime, nullable=False),
    sa.Index(None, "workspace_id", "id"),
)


def dataset_column() -> sa.Column[str]:
    return sa.Column("dataset_id", sa.Text, sa.ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True)


dataset_tables = sa.Table(
    "dataset_tables",
    metadata,
    dataset_column(),
    sa.Column("table_id", sa.Text, sa.ForeignKey("tables.id", ondelete="CASCADE"), primary_key=True, index=True),
    workspace_column(),
    sa.Column("position", sa.Integer, nullable=False),
    # What the table was called when it joined. The model knows it by this, so renaming the table breaks nothing.
    sa.Column("name", UserText, nullable=False),
)

dataset_models = sa.Table(
    "dataset_models",
    metadata,
    dataset_column(),
    sa.Column("version", sa.Integer, primary_key=True),
    workspace_column(),
    sa.Column("calendar", Document(Calendar), nullable=False),
    sa.Column("document", Document(dict[str, JsonValue]), nullable=False),
    sa.Column("unsupported", Document(list[Unsupported]), nullable=False),
    sa.Column("key_id", sa.Text),
    sa.Column("restored_from", sa.Integer),
    sa.Column("created_at", UtcTime, nullable=False),
)
