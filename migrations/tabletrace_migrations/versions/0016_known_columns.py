"""The columns that a dataset had when its policies were set."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("dataset_policies", sa.Column("known_columns", sa.Text))
