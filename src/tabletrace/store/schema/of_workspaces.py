"""Workspaces, to which every other row belongs."""

import sqlalchemy as sa

from tabletrace.store.column_types import UserText, UtcTime

DEFAULT_WORKSPACE = "default"

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    }
)


def workspace_column() -> sa.Column[str]:
    return sa.Column("workspace_id", sa.Text, sa.ForeignKey("workspaces.id"), nullable=False)


workspaces = sa.Table(
    "workspaces",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("name", UserText, nullable=False, unique=True),
    sa.Column("created_at", UtcTime, nullable=False),
    # Counts the changes to its skills, and its row is the lock on them.
    sa.Column("skill_revision", sa.BigInteger),
    sa.Column("starter_bank", sa.Text),
    # Unlike a key, a signing secret cannot be kept as a hash.
    sa.Column("webhook_secret", sa.Text),
    sa.Column("former_webhook_secret", sa.Text),
    sa.Column("webhook_secret_changed_at", UtcTime),
)
