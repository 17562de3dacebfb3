"""A correction is about only the tables that its plan reads, so it outlives the other sheets of a workbook.

It works on the JSON alone, so that it does not depend on the library's types. The correction itself is unchanged.
"""

import json

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

_SKILLS = sa.table("skills", sa.column("id", sa.Text), sa.column("correction", sa.Text))
_ABOUT = sa.table("skill_tables", sa.column("skill_id", sa.Text), sa.column("table_key", sa.Text))


def upgrade() -> None:
    connection = op.get_bind()
    for skill_id, text in connection.execute(sa.select(_SKILLS).where(_SKILLS.c.correction.is_not(None))).all():
        correction = json.loads(text)
        steps, tables = correction["plan"]["steps"], correction["tables"]
        sources = {(step.get(field) or "").lower() for step in steps for field in ("source", "right")}
        read = [table for table in tables if sources & {table["id"], *_names(table["name"].lower())}]
        read += tables[: not steps[0].get("source")]
        unread = [table["id"] for table in tables if table not in read] if read else []
        connection.execute(_ABOUT.delete().where(_ABOUT.c.skill_id == skill_id, _ABOUT.c.table_key.in_(unread)))


def _names(name: str) -> tuple[str, str]:
    return name, f"{name} totals"
