"""Where each version came from, what each table was to a job, and which examples have been loaded.

Versions that exist get no `origin`, so an import's limit on old versions never removes one of them.
"""

from datetime import timedelta
from itertools import groupby

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

_TABLES = sa.table("tables", sa.column("id", sa.Text), sa.column("family_id", sa.Text))
_VERSIONS = sa.table(
    "table_versions",
    sa.column("table_id", sa.Text),
    sa.column("version", sa.Integer),
    sa.column("edition", sa.Integer),
    sa.column("created_at", sa.DateTime(timezone=True)),
)
# The sheets of one upload were written one after another, in one transaction.
_SAME_UPLOAD = timedelta(seconds=1)
_SIBLING_PINNED = """EXISTS (
    SELECT 1 FROM job_tables other, tables theirs, tables own
    WHERE other.job_id = job_tables.job_id AND other.position {} job_tables.position
    AND theirs.id = other.table_id AND own.id = job_tables.table_id AND theirs.family_id = own.family_id)"""


def upgrade() -> None:
    op.add_column("tables", sa.Column("left_behind", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("table_versions", sa.Column("edition", sa.Integer, nullable=False, server_default="1"))
    op.add_column("table_versions", sa.Column("read_at", sa.DateTime(timezone=True)))
    op.add_column("table_versions", sa.Column("origin", sa.Text))
    op.add_column("table_versions", sa.Column("restored_from", sa.Integer))
    op.execute("UPDATE table_versions SET read_at = created_at, edition = version")
    _number_editions(op.get_bind())

    op.add_column("job_tables", sa.Column("named", sa.Boolean, nullable=False, server_default=sa.true()))
    op.add_column("job_tables", sa.Column("has_siblings", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("job_tables", sa.Column("left_behind", sa.Boolean, nullable=False, server_default=sa.false()))
    op.execute(f"UPDATE job_tables SET has_siblings = TRUE WHERE {_SIBLING_PINNED.format('<>')}")
    op.execute(f"UPDATE job_tables SET named = FALSE WHERE has_siblings AND {_SIBLING_PINNED.format('<')}")

    op.add_column("imports", sa.Column("keep_versions", sa.Integer))
    op.execute("UPDATE imports SET keep_versions = 10")
    op.add_column("audit_entries", sa.Column("changed", sa.Text))

    op.create_table(
        "loaded_examples",
        sa.Column("table_id", sa.Text, nullable=False),
        sa.Column("workspace_id", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("table_id", name="pk_loaded_examples"),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name="fk_loaded_examples_workspace_id"),
    )
    op.execute(
        """INSERT INTO loaded_examples (table_id, workspace_id)
        SELECT id, workspace_id FROM tables WHERE substr(id, 1, 12) = 'tbl_example_'
        UNION SELECT target, workspace_id FROM audit_entries
        WHERE action = 'delete_table' AND status = 204 AND substr(target, 1, 12) = 'tbl_example_'"""
    )


def _number_editions(connection: sa.Connection) -> None:
    """Gives the sheets that were uploaded together one number."""
    workbooks = sa.select(_TABLES.c.family_id).group_by(_TABLES.c.family_id).having(sa.func.count() > 1)
    query = sa.select(_TABLES.c.family_id, _VERSIONS).join_from(
        _TABLES, _VERSIONS, _TABLES.c.id == _VERSIONS.c.table_id
    )
    query = query.where(_TABLES.c.family_id.in_(workbooks)).order_by(_TABLES.c.family_id, _VERSIONS.c.created_at)
    for _, versions in groupby(connection.execute(query).all(), lambda row: row.family_id):
        edition, seen, last = 0, set[str](), None
        for row in versions:
            if last is None or row.table_id in seen or row.created_at - last > _SAME_UPLOAD:
                edition, seen = edition + 1, set()
            seen.add(row.table_id)
            last = row.created_at
            own = _VERSIONS.update().filter_by(table_id=row.table_id, version=row.version)
            connection.execute(own.values(edition=edition))
