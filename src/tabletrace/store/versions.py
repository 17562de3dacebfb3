"""The rows of a table's versions. Every function here works inside its caller's transaction.

The sheets that came in one upload share an `edition`. A sheet whose latest version is of another edition than its
workbook's is left behind, and results that read it say so.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import sqlalchemy as sa

from tabletrace.store.column_types import now
from tabletrace.store.database import AnyRow
from tabletrace.store.files import Staged
from tabletrace.store.schema import job_tables, table_versions, tables

Origin = Literal["upload", "import", "rollback"]


@dataclass(frozen=True)
class VersionEntry:
    version: int
    row_count: int
    origin: Origin | None
    restored_from: int | None
    read_at: datetime
    created_at: datetime


def insert_version(
    connection: sa.Connection, workspace: str, table_id: str, version: int, sheet: Staged, edition: int, origin: Origin
) -> None:
    moment = now()
    row = {
        "table_id": table_id,
        "version": version,
        "workspace_id": workspace,
        "file_id": sheet.file.id,
        "schema": sheet.schema,
        "inferred": sheet.inferred,
        "edition": edition,
        "origin": origin,
        "read_at": moment,
        "created_at": moment,
    }
    connection.execute(table_versions.insert(), row)


def next_edition(connection: sa.Connection, table_ids: Collection[str]) -> int:
    highest = sa.select(sa.func.max(table_versions.c.edition)).where(table_versions.c.table_id.in_(table_ids))
    return (connection.scalar(highest) or 0) + 1


def mark_left_behind(connection: sa.Connection, family_id: str, edition: int) -> None:
    """Call it once the workbook has the versions of that edition."""
    latest = sa.select(table_versions.c.edition).filter_by(table_id=tables.c.id, version=tables.c.version)
    update = tables.update().filter_by(family_id=family_id)
    connection.execute(update.values(left_behind=latest.correlate(tables).scalar_subquery() != edition))


def contemporary(connection: sa.Connection, table_id: str, wanted: AnyRow) -> AnyRow | None:
    """A sheet's version that came with `wanted`, or else the one that it had then. Locked, so that it cannot expire."""
    own = sa.select(table_versions).filter_by(table_id=table_id).order_by(table_versions.c.version.desc()).limit(1)
    for condition in (table_versions.c.edition == wanted.edition, table_versions.c.created_at <= wanted.created_at):
        if found := connection.execute(own.where(condition).with_for_update()).first():
            return found
    return None


def restore(connection: sa.Connection, earlier: AnyRow, version: int) -> None:
    """Makes a new version of an earlier one, with which it shares its file."""
    changes = {"version": version, "origin": "rollback", "restored_from": earlier.version, "created_at": now()}
    connection.execute(table_versions.insert(), earlier._asdict() | changes)


def remove_old_imports(connection: sa.Connection, table_id: str, keep: int) -> Sequence[str]:
    """Keeps the latest version and `keep` before it, and all that a job pinned. Returns the others' file ids."""
    own = sa.select(table_versions.c.version).filter_by(table_id=table_id).order_by(table_versions.c.version.desc())
    oldest_kept = connection.scalar(own.offset(keep).limit(1))
    if oldest_kept is None:
        return []
    pinned = sa.select(job_tables.c.version).filter_by(table_id=table_id)
    old = table_versions.delete().filter_by(table_id=table_id, origin="import")
    old = old.where(table_versions.c.version < oldest_kept, table_versions.c.version.not_in(pinned))
    return connection.scalars(old.returning(table_versions.c.file_id)).all()
