"""Stored tables with their files, and the sources that they are imported from."""

import sqlalchemy as sa
from pydantic import JsonValue

from tabletrace.result import Failure
from tabletrace.store.column_types import Document, UserText, UtcTime
from tabletrace.store.schema.of_workspaces import metadata, workspace_column
from tabletrace.tables.definitions import Definitions
from tabletrace.tables.table import Schema

files = sa.Table(
    "files",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    workspace_column(),
    sa.Column("content_hash", sa.Text, nullable=False, index=True),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("created_at", UtcTime, nullable=False),
)

file_chunks = sa.Table(
    "file_chunks",
    metadata,
    sa.Column("file_id", sa.Text, sa.ForeignKey("files.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    workspace_column(),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

tables = sa.Table(
    "tables",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    workspace_column(),
    # The sheets of one workbook share a family, which makes them siblings.
    sa.Column("family_id", sa.Text, nullable=False, index=True),
    # A table that was sent inside a job is not listed, and goes when the job goes.
    sa.Column("inline", sa.Boolean, nullable=False),
    sa.Column("name", UserText, nullable=False),
    sa.Column("caption", UserText),
    sa.Column("definitions", Document(Definitions), nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    # Counts every change, so that an edit can tell that another got in before it.
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("created_at", UtcTime, nullable=False),
    sa.Column("updated_at", UtcTime, nullable=False),
    # Whether it is a sheet that the latest upload of its workbook lacked.
    sa.Column("left_behind", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Index(None, "workspace_id", "inline", "id"),
)

# It outlives its table, so that an example which was deleted is not loaded again. A dataset is here too.
loaded_examples = sa.Table(
    "loaded_examples", metadata, sa.Column("table_id", sa.Text, primary_key=True), workspace_column()
)

table_versions = sa.Table(
    "table_versions",
    metadata,
    sa.Column("table_id", sa.Text, sa.ForeignKey("tables.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    workspace_column(),
    sa.Column("file_id", sa.Text, sa.ForeignKey("files.id"), nullable=False, index=True),
    sa.Column("schema", Document(Schema), nullable=False),
    sa.Column("created_at", UtcTime, nullable=False),
    # The inferred semantic model. A version from before there were any gets it when it is first opened.
    sa.Column("inferred", Document(dict[str, JsonValue])),
    # The sheets of one upload share an edition.
    sa.Column("edition", sa.Integer, nullable=False, server_default="1"),
    # When its rows were uploaded, or last found to be those of their source.
    sa.Column("read_at", UtcTime),
    sa.Column("origin", sa.Text),
    sa.Column("restored_from", sa.Integer),
)

sources = sa.Table(
    "sources",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    workspace_column(),
    sa.Column("name", UserText, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    # The host and the database, for show. The whole URL is in `sealed_url`, encrypted if the operator set a key.
    sa.Column("location", UserText, nullable=False),
    sa.Column("sealed_url", sa.Text, nullable=False),
    sa.Column("created_at", UtcTime, nullable=False),
    sa.Index(None, "workspace_id", "id"),
)

imports = sa.Table(
    "imports",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    workspace_column(),
    sa.Column("source_id", sa.Text, sa.ForeignKey("sources.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("table_id", sa.Text, sa.ForeignKey("tables.id", ondelete="CASCADE"), nullable=False, unique=True),
    *(sa.Column(name, UserText) for name in ("source_schema", "source_table", "query")),
    # As the source declares them: column, schema, table, column.
    sa.Column("foreign_keys", Document(list[tuple[str, str, str, str]]), nullable=False),
    sa.Column("refresh_seconds", sa.Integer),
    sa.Column("next_refresh_at", UtcTime, index=True),
    sa.Column("holder", sa.Text),
    sa.Column("leased_until", UtcTime),
    sa.Column("refreshed_at", UtcTime, nullable=False),
    sa.Column("failed_at", UtcTime),
    sa.Column("keep_versions", sa.Integer),
    # The imports that one dataset made are refreshed together, from one snapshot, even once it has gone.
    sa.Column("dataset_id", sa.Text, index=True),
    sa.Column("error", Document(Failure)),
    sa.Column("created_at", UtcTime, nullable=False),
    sa.Index(None, "workspace_id", "id"),
)
