"""Keys, tokens, policies and the audit log."""

import sqlalchemy as sa

from tabletrace.policies.links import Link
from tabletrace.policies.policy import Attributes, KnownColumns, Policies
from tabletrace.store.column_types import Document, UserText, UtcTime
from tabletrace.store.schema.of_datasets import dataset_column
from tabletrace.store.schema.of_workspaces import metadata, workspace_column

# A revoked key's row stays, which is what keeps the service closed after its last key has gone.
api_keys = sa.Table(
    "api_keys",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    workspace_column(),
    sa.Column("name", UserText),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("secret_hash", sa.Text, nullable=False, unique=True),
    sa.Column("hint", sa.Text, nullable=False),
    sa.Column("created_at", UtcTime, nullable=False),
    sa.Column("last_used_at", UtcTime),
    sa.Column("revoked_at", UtcTime),
    sa.Index(None, "workspace_id", "id"),
)

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    workspace_column(),
    # Null for one that was made while the service had no keys.
    sa.Column("key_id", sa.Text, sa.ForeignKey("api_keys.id")),
    sa.Column("dataset_id", sa.Text, sa.ForeignKey("datasets.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("subject", UserText, nullable=False),
    sa.Column("attributes", Document(Attributes), nullable=False),
    sa.Column("secret_hash", sa.Text, nullable=False, unique=True),
    sa.Column("expires_at", UtcTime, nullable=False, index=True),
)

dataset_policies = sa.Table(
    "dataset_policies",
    metadata,
    dataset_column(),
    workspace_column(),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("policies", Document(Policies), nullable=False),
    # The keys that the tables had when it was set. One that is lost afterwards closes its table.
    sa.Column("links", Document(list[Link]), nullable=False),
    # Null unless it hides a column.
    sa.Column("known_columns", Document(KnownColumns)),
)

audit_entries = sa.Table(
    "audit_entries",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    workspace_column(),
    sa.Column("key_id", sa.Text),
    sa.Column("request", UserText, nullable=False),
    sa.Column("action", sa.Text),
    sa.Column("target", UserText),
    sa.Column("status", sa.Integer),
    sa.Column("created_at", UtcTime, nullable=False),
    # The names of the fields that an edit changed, and none of their values.
    sa.Column("changed", Document(list[str])),
    sa.Index(None, "workspace_id", "id"),
)
