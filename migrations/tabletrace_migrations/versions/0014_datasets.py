"""Datasets, the versions of their semantic models, and what refers to them."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def _workspace() -> sa.Column[str]:
    return sa.Column("workspace_id", sa.Text, sa.ForeignKey("workspaces.id"), nullable=False)


def _dataset() -> sa.Column[str]:
    return sa.Column("dataset_id", sa.Text, sa.ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True)


def upgrade() -> None:
    op.create_table(
        "datasets",
        sa.Column("id", sa.Text, primary_key=True),
        _workspace(),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("model_version", sa.Integer, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_index("ix_datasets_workspace_id_id", "datasets", ["workspace_id", "id"])
    op.create_table(
        "dataset_tables",
        _dataset(),
        sa.Column("table_id", sa.Text, sa.ForeignKey("tables.id", ondelete="CASCADE"), primary_key=True),
        _workspace(),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
    )
    op.create_index("ix_dataset_tables_table_id", "dataset_tables", ["table_id"])
    op.create_table(
        "dataset_models",
        _dataset(),
        sa.Column("version", sa.Integer, primary_key=True),
        _workspace(),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("calendar", "document", "unsupported")),
        sa.Column("key_id", sa.Text),
        sa.Column("restored_from", sa.Integer),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.add_column("jobs", sa.Column("dataset_id", sa.Text))
    op.add_column("jobs", sa.Column("model_version", sa.Integer))
    op.add_column("jobs", sa.Column("metric_query", sa.Text))
    op.add_column("jobs", sa.Column("doubt", sa.Text))
    op.add_column("saved_questions", sa.Column("dataset_id", sa.Text))
    op.add_column("imports", sa.Column("dataset_id", sa.Text))
    op.create_index("ix_imports_dataset_id", "imports", ["dataset_id"])
