"""The semantic model that was inferred for a table version. Earlier versions get theirs on first use."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("table_versions", sa.Column("inferred", sa.Text))
