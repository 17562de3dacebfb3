"""The table versions, names and definitions that a job was accepted with."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from tabletrace.store.errors import NotFound, no_job
from tabletrace.store.names import distinct_names
from tabletrace.store.reads import depends_on
from tabletrace.store.schema import files, imports, job_tables, jobs, table_versions, tables
from tabletrace.store.tables import TableVersion, no_table
from tabletrace.tables.definitions import Definitions

_SAME_VERSION = sa.and_(
    table_versions.c.table_id == job_tables.c.table_id, table_versions.c.version == job_tables.c.version
)
_PINNED = (
    sa.select(
        *job_tables.c["table_id", "version", "name", "caption", "definitions"],
        *job_tables.c["position", "named", "has_siblings", "left_behind"],
        *table_versions.c["schema", "file_id", "inferred", "read_at"],
        *files.c["content_hash", "size"],
        imports.c.failed_at,
    )
    .select_from(job_tables.outerjoin(table_versions, _SAME_VERSION).outerjoin(files))
    .outerjoin(imports, imports.c.table_id == job_tables.c.table_id)
    .where(job_tables.c.job_id == sa.bindparam("job"))
    .order_by(job_tables.c.position)
)
_FAMILIES = sa.select(tables.c.family_id).where(
    tables.c.workspace_id == sa.bindparam("workspace"), tables.c.id.in_(sa.bindparam("ids", expanding=True))
)
# One statement, so that a workbook's sheets are all from before a new upload or all from after it.
_WITH_SIBLINGS = (
    sa.select(*tables.c["id", "family_id", "version", "name", "caption", "definitions", "left_behind"])
    .where(tables.c.family_id.in_(_FAMILIES))
    .order_by(tables.c.created_at, tables.c.id)
)


@dataclass(frozen=True)
class Pin:
    id: str
    version: int


@dataclass(frozen=True)
class Alias:
    """How an earlier plan knows a table, whatever has been done to the table's own name and definitions since."""

    name: str
    definitions: Definitions | None = None
    is_named: bool = True
    """False for a table that, like another sheet of a workbook, is only there in case the plan reads it."""


_SPELT = sa.cast(job_tables.c.position, sa.Text) + " " + sa.cast(job_tables.c.version, sa.Text) + " "

PINS = (
    sa.select(sa.func.aggregate_strings(_SPELT + job_tables.c.table_id, ","))
    .where(job_tables.c.job_id == jobs.c.id)
    .scalar_subquery()
)
"""A job's pins as one column for `read_pins`, so that polling a job takes one statement."""


def read_pins(text: str) -> list[Pin]:
    parts = sorted((pin.split(" ") for pin in text.split(",")), key=lambda part: int(part[0]))
    return [Pin(table_id, int(version)) for _, version, table_id in parts]


def pin_rows(
    connection: sa.Connection,
    workspace: str,
    table_ids: Sequence[str],
    owned: str | None = None,
    aliases: Mapping[str, Alias] | None = None,
    *,
    with_siblings: bool = True,
) -> list[dict[str, object]]:
    """Rows of `job_tables`, less the job's id: the tables in the order asked, and then their siblings.

    `owned` is the one that came inside the job.
    """
    found = {row.id: row for row in connection.execute(_WITH_SIBLINGS, {"workspace": workspace, "ids": table_ids})}
    for table_id in table_ids:
        if table_id not in found:
            raise no_table(table_id)
    rows = [found[table_id] for table_id in dict.fromkeys([*table_ids, *(found if with_siblings else ())])]
    known = {row.id: (aliases or {}).get(row.id, Alias(row.name)) for row in rows}
    names = distinct_names([alias.name for alias in known.values()])
    sizes = Counter(row.family_id for row in rows)
    return [
        {
            "position": position,
            "workspace_id": workspace,
            "table_id": row.id,
            "version": row.version,
            "owned": row.id == owned,
            "name": name,
            "caption": row.caption,
            "definitions": known[row.id].definitions or row.definitions,
            "named": row.id in table_ids and known[row.id].is_named,
            "has_siblings": sizes[row.family_id] > 1 or not known[row.id].is_named,
            "left_behind": row.left_behind,
        }
        for position, (row, name) in enumerate(zip(rows, names, strict=True))
    ]


def pinned_versions(connection: sa.Connection, job_id: str) -> list[TableVersion]:
    """Less any deleted sheets that the job does not depend on."""
    rows = connection.execute(_PINNED, {"job": job_id}).all()
    if not rows:
        raise no_job(job_id)
    if gone := [row for row in rows if row.file_id is None]:
        result = connection.scalar(sa.select(jobs.c.result).filter_by(id=job_id))
        if needed := next((row for row in gone if depends_on(row, result)), None):
            raise NotFound("table_deleted", f"The job's table '{needed.name}' ({needed.table_id}) has been deleted.")
    return [TableVersion.from_row(row) for row in rows if row.file_id is not None]


def tables_to_follow(connection: sa.Connection, job_id: str) -> list[str]:
    """The ids that a job on the same tables names: less siblings, and deleted sheets that this one did not read."""
    query = sa.select(
        *job_tables.c["table_id", "name", "position", "named", "has_siblings"], tables.c.id.label("alive")
    )
    query = query.outerjoin_from(job_tables, tables, tables.c.id == job_tables.c.table_id)
    pins = connection.execute(query.where(job_tables.c.job_id == job_id).order_by(job_tables.c.position)).all()
    if all(pin.alive for pin in pins):
        return [pin.table_id for pin in pins if pin.named]
    result = connection.scalar(sa.select(jobs.c.result).filter_by(id=job_id))
    return [pin.table_id for pin in pins if (pin.alive and pin.named) or depends_on(pin, result)]
