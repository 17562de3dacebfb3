"""Which tables came from a source, when each is refreshed next, and who is refreshing it now.

A refresh holds a lease, and stores its version only in a transaction that finds the lease still its own. So however
many workers there are, and whichever of them stall, one refresh makes at most one version.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from tabletrace.result import Failure
from tabletrace.store.column_types import now
from tabletrace.store.database import Database
from tabletrace.store.errors import Conflict, NotFound
from tabletrace.store.files import Files
from tabletrace.store.ids import new_id
from tabletrace.store.schema import files, imports, sources, table_versions, tables
from tabletrace.store.sources import no_source
from tabletrace.store.tables import insert_table, no_table
from tabletrace.store.versions import insert_version, next_edition, remove_old_imports
from tabletrace.tables.table import Schema, Table

ForeignKeys = list[tuple[str, str, str, str]]

KEPT_VERSIONS = 10
"""How many old versions an import keeps by default, beside those that jobs pinned."""

_ABANDONED = Failure(code="refresh_abandoned", detail="The process that was refreshing the table stopped.")


@dataclass(frozen=True)
class Origin:
    source_id: str
    source_schema: str | None
    source_table: str | None
    query: str | None
    foreign_keys: ForeignKeys


@dataclass(frozen=True)
class Import(Origin):
    id: str
    workspace_id: str
    table_id: str
    refresh_seconds: int | None
    next_refresh_at: datetime | None
    holder: str | None
    leased_until: datetime | None
    refreshed_at: datetime
    failed_at: datetime | None
    error: Failure | None
    created_at: datetime
    keep_versions: int | None

    @property
    def is_refreshing(self) -> bool:
        return self.leased_until is not None and self.leased_until > now()

    def next_turn(self) -> datetime | None:
        """The first time on its schedule that is still to come. Turns that were missed are not made up for."""
        if self.refresh_seconds is None or self.next_refresh_at is None:
            return None
        period = timedelta(seconds=self.refresh_seconds)
        return self.next_refresh_at + period * max(0, (now() - self.next_refresh_at) // period + 1)


_IMPORTS = sa.select(*(imports.c[name] for name in Import.__dataclass_fields__))
_FREE = {"holder": None, "leased_until": None}


def _is_free() -> sa.ColumnElement[bool]:
    return sa.or_(imports.c.leased_until.is_(None), imports.c.leased_until <= now())


def _held(held: Import) -> sa.Update:
    return imports.update().filter_by(id=held.id, holder=held.holder)


class Imports:
    def __init__(self, database: Database, files: Files, lease: timedelta) -> None:
        self._database = database
        self._files = files
        self.lease = lease

    def create(
        self,
        workspace: str,
        origin: Origin,
        table: Table,
        refresh_seconds: int | None,
        next_refresh_at: datetime | None,
        keep_versions: int | None = KEPT_VERSIONS,
    ) -> Import:
        """Stores the table and its origin together."""
        import_id, table_id = new_id("imp"), new_id("tbl")
        row = {"id": import_id, "workspace_id": workspace, "table_id": table_id, **vars(origin)}
        row |= {"refresh_seconds": refresh_seconds, "next_refresh_at": next_refresh_at, "keep_versions": keep_versions}
        source = sa.select(sources.c.id).filter_by(workspace_id=workspace, id=origin.source_id)
        with self._files.staged(workspace, [table]) as (staged,), self._database.writing() as connection:
            if connection.scalar(source.with_for_update(read=True)) is None:
                raise no_source(origin.source_id)
            insert_table(connection, workspace, table_id, table_id, staged, origin="import")
            connection.execute(imports.insert(), row | {"refreshed_at": now(), "created_at": now()})
            return _get(connection, workspace, import_id)

    def get(self, workspace: str, import_id: str) -> Import:
        with self._database.reading() as connection:
            return _get(connection, workspace, import_id)

    def of_table(self, workspace: str, table_id: str) -> Import:
        with self._database.reading() as connection:
            if row := connection.execute(_IMPORTS.filter_by(workspace_id=workspace, table_id=table_id)).first():
                return Import(*row)
            if connection.scalar(sa.select(tables.c.id).filter_by(workspace_id=workspace, id=table_id)) is None:
                raise no_table(table_id)
        raise Conflict("table_not_imported", f"Table '{table_id}' has no source. Upload a new version with PUT.")

    def page(
        self, workspace: str, limit: int | None, before: str | None = None, source_id: str | None = None
    ) -> list[Import]:
        """Newest first."""
        query = _IMPORTS.filter_by(workspace_id=workspace).order_by(imports.c.id.desc()).limit(limit)
        if before is not None:
            query = query.where(imports.c.id < before)
        if source_id is not None:
            query = query.filter_by(source_id=source_id)
        with self._database.reading() as connection:
            return [Import(*row) for row in connection.execute(query)]

    def schedule(self, workspace: str, import_id: str, seconds: int | None, next_refresh_at: datetime | None) -> Import:
        update = imports.update().filter_by(workspace_id=workspace, id=import_id)
        with self._database.writing() as connection:
            connection.execute(update.values(refresh_seconds=seconds, next_refresh_at=next_refresh_at))
            return _get(connection, workspace, import_id)

    def keep(self, workspace: str, import_id: str, versions: int | None) -> Import:
        """Sets how many old versions it keeps from its next refresh on. None keeps all."""
        update = imports.update().filter_by(workspace_id=workspace, id=import_id)
        with self._database.writing() as connection:
            connection.execute(update.values(keep_versions=versions))
            return _get(connection, workspace, import_id)

    def delete(self, workspace: str, import_id: str) -> None:
        """Its table stays."""
        with self._database.writing() as connection:
            if not connection.execute(imports.delete().filter_by(workspace_id=workspace, id=import_id)).rowcount:
                raise _no_import(import_id)

    def take(self, wanted: Import) -> Import:
        """Takes the lease, for a refresh that was asked for."""
        if (held := self._take(wanted, sa.true(), {})) is None:
            raise Conflict("refresh_running", f"Table '{wanted.table_id}' is being refreshed already.")
        return held

    def take_due(self) -> Import | None:
        """Takes the lease on the import that is longest due, in any workspace."""
        while True:
            is_due = imports.c.next_refresh_at <= now()
            query = _IMPORTS.where(is_due, _is_free()).order_by(imports.c.next_refresh_at).limit(1)
            with self._database.reading() as connection:
                row = connection.execute(query).first()
            if row is None:
                return None
            due = Import(*row)
            # A refresh that has outlived one process gets one more try this turn, in case it is what kills them.
            last_try = {"next_refresh_at": due.next_turn(), "error": _ABANDONED, "failed_at": now()}
            if held := self._take(due, is_due, last_try if due.holder else {}):
                return held

    def _take(self, wanted: Import, condition: sa.ColumnElement[bool], changes: dict[str, Any]) -> Import | None:
        holder = new_id("ref")
        update = imports.update().where(imports.c.id == wanted.id, condition, _is_free())
        with self._database.writing() as connection:
            taken = connection.execute(
                update.values(holder=holder, leased_until=now() + self.lease, **changes)
            ).rowcount
        return replace(wanted, holder=holder) if taken else None

    def renew(self, held: Import) -> bool:
        with self._database.writing() as connection:
            return bool(connection.execute(_held(held).values(leased_until=now() + self.lease)).rowcount)

    def release(self, held: Import) -> None:
        """Leaves a refresh that was due for another worker."""
        with self._database.writing() as connection:
            connection.execute(_held(held).values(_FREE))

    def fail(self, held: Import, error: Failure) -> None:
        with self._database.writing() as connection:
            _end(connection, held, error=error, failed_at=now())

    def succeed(self, held: Import, table: Table, foreign_keys: ForeignKeys) -> list[str]:
        """Stores a version if the rows have changed. Returns the content hashes of the old files that were removed."""
        with self._database.writing() as connection:
            latest = _locked_version(connection, held)
            if is_unchanged := _has_rows_of(connection, held.table_id, latest, table):
                read = table_versions.update().filter_by(table_id=held.table_id, version=latest)
                connection.execute(read.values(read_at=now()))
                file_ids = _end_well(connection, held, foreign_keys)
        if not is_unchanged:
            with self._files.staged(held.workspace_id, [table]) as (staged,), self._database.writing() as connection:
                version, edition = _locked_version(connection, held) + 1, next_edition(connection, [held.table_id])
                insert_version(connection, held.workspace_id, held.table_id, version, staged, edition, "import")
                file_ids = _end_well(connection, held, foreign_keys, version=version, revision=tables.c.revision + 1)
        return self._files.remove_unused(file_ids)


def _locked_version(connection: sa.Connection, held: Import) -> int:
    """Locks the table before the import, which is the order in which deleting it does."""
    latest: int | None = connection.scalar(sa.select(tables.c.version).filter_by(id=held.table_id).with_for_update())
    if latest is None:
        raise no_table(held.table_id)
    return latest


def _has_rows_of(connection: sa.Connection, table_id: str, version: int, table: Table) -> bool:
    """A file holds the cells alone, so the columns and notes are compared too."""

    def described(schema: Schema) -> object:
        columns = [(each.name, each.header, each.type, each.unit) for each in schema.columns]
        return columns, schema.notes

    query = sa.select(files.c.content_hash, table_versions.c.schema).join_from(table_versions, files)
    stored = connection.execute(
        query.where(table_versions.c.table_id == table_id, table_versions.c.version == version)
    ).one()
    return bool(stored.content_hash == table.content_hash and described(stored.schema) == described(table.schema))


def _end_well(connection: sa.Connection, held: Import, foreign_keys: ForeignKeys, **changes: object) -> Sequence[str]:
    """Returns the ids of the files of the versions that are past the import's limit."""
    if not _end(connection, held, error=None, failed_at=None, refreshed_at=now(), foreign_keys=foreign_keys):
        raise Conflict("refresh_superseded", "The import was deleted, or another refresh took its place.")
    # An unchanged table is touched too, or it would expire while it is being refreshed.
    connection.execute(
        tables.update().filter_by(id=held.table_id).values(updated_at=now(), left_behind=False, **changes)
    )
    keep = connection.scalar(sa.select(imports.c.keep_versions).filter_by(id=held.id))
    return [] if keep is None else remove_old_imports(connection, held.table_id, keep)


def _end(connection: sa.Connection, held: Import, **outcome: object) -> bool:
    """Reads the schedule again, since an admin may have changed it during the refresh."""
    row = connection.execute(_IMPORTS.filter_by(id=held.id, holder=held.holder).with_for_update()).first()
    if row is not None:
        connection.execute(_held(held).values(next_refresh_at=Import(*row).next_turn(), **_FREE, **outcome))
    return row is not None


def _no_import(import_id: str) -> NotFound:
    return NotFound("import_not_found", f"There is no import '{import_id}'.")


def _get(connection: sa.Connection, workspace: str, import_id: str) -> Import:
    row = connection.execute(_IMPORTS.filter_by(workspace_id=workspace, id=import_id)).first()
    if row is None:
        raise _no_import(import_id)
    return Import(*row)
