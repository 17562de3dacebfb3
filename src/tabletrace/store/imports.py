"""Which tables came from a source, when each is refreshed next, and who is refreshing it now.

A refresh holds a lease, and stores its version only in a transaction that finds the lease still its own. So however
many workers there are, and whichever of them stall, one refresh makes at most one version. The imports that a
dataset made share each lease, and get their versions in one transaction.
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
from tabletrace.store.files import Files, Staged
from tabletrace.store.ids import new_id
from tabletrace.store.schema import files, imports, sources, table_versions, tables
from tabletrace.store.sources import no_source
from tabletrace.store.tables import insert_table, no_table
from tabletrace.store.versions import insert_version, next_edition, remove_old_imports
from tabletrace.tables.definitions import Definitions
from tabletrace.tables.table import Schema, Table

ForeignKeys = list[tuple[str, str, str, str]]

KEPT_VERSIONS = 10
"""How many old versions an import keeps by default, beside those that jobs pinned."""

_ABANDONED = Failure(code="refresh_abandoned", detail="The process that was refreshing the table stopped.")


@dataclass(frozen=True)
class ImportOrigin:
    source_id: str
    source_schema: str | None
    source_table: str | None
    query: str | None
    foreign_keys: ForeignKeys


@dataclass(frozen=True)
class Import(ImportOrigin):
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
    dataset_id: str | None

    @property
    def is_refreshing(self) -> bool:
        return self.leased_until is not None and self.leased_until > now()

    def next_turn(self) -> datetime | None:
        """The first time on its schedule that is still to come. Turns that were missed are not made up for."""
        if self.refresh_seconds is None or self.next_refresh_at is None:
            return None
        period = timedelta(seconds=self.refresh_seconds)
        return self.next_refresh_at + period * max(0, (now() - self.next_refresh_at) // period + 1)


@dataclass(frozen=True)
class Arrival:
    """A table that has been read from a source, and is yet to be stored."""

    table_id: str
    origin: ImportOrigin
    table: Table
    definitions: Definitions | None = None


@dataclass(frozen=True)
class Reread:
    """What a refresh found for one import."""

    held: Import
    table: Table
    foreign_keys: ForeignKeys


_IMPORTS = sa.select(*(imports.c[name] for name in Import.__dataclass_fields__))
_FREE = {"holder": None, "leased_until": None}


def _is_free() -> sa.ColumnElement[bool]:
    return sa.or_(imports.c.leased_until.is_(None), imports.c.leased_until <= now())


def _together(one: Import) -> sa.ColumnElement[bool]:
    """It, and the imports that are refreshed with it."""
    return imports.c.id == one.id if one.dataset_id is None else imports.c.dataset_id == one.dataset_id


def _held(held: Import) -> sa.Update:
    return imports.update().filter_by(holder=held.holder)


class Imports:
    def __init__(self, database: Database, files: Files, lease: timedelta) -> None:
        self._database = database
        self._files = files
        self.lease = lease

    def create(
        self,
        workspace: str,
        origin: ImportOrigin,
        table: Table,
        refresh_seconds: int | None,
        next_refresh_at: datetime | None,
        keep_versions: int | None = KEPT_VERSIONS,
    ) -> Import:
        """Stores the table and its origin together."""
        arrival = Arrival(new_id("tbl"), origin, table)
        settings = {"refresh_seconds": refresh_seconds, "next_refresh_at": next_refresh_at}
        with self._files.staged(workspace, [table]) as (staged,), self._database.writing() as connection:
            import_id = insert_import(connection, workspace, arrival, staged, keep_versions=keep_versions, **settings)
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

    def held_with(self, held: Import) -> list[Import]:
        """All that its lease covers, itself included."""
        query = _IMPORTS.filter_by(holder=held.holder).order_by(imports.c.table_id)
        with self._database.reading() as connection:
            found = [Import(*row) for row in connection.execute(query)]
        if not found:
            raise _superseded()
        return found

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
        """Also that of the imports which are refreshed with it."""
        with self._database.writing() as connection:
            update = imports.update().where(_together(_get(connection, workspace, import_id)))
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
        together = sa.select(imports.c.id, sa.and_(condition, _is_free())).where(_together(wanted))
        update = imports.update().where(_together(wanted))
        with self._database.writing() as connection:
            # Locked in one order, since two workers may each come by another of them.
            may_take = dict(connection.execute(together.order_by(imports.c.table_id).with_for_update()).all())
            if not may_take.get(wanted.id):
                return None
            connection.execute(update.values(holder=holder, leased_until=now() + self.lease, **changes))
        return replace(wanted, holder=holder)

    def renew(self, held: Import) -> bool:
        with self._database.writing() as connection:
            return bool(connection.execute(_held(held).values(leased_until=now() + self.lease)).rowcount)

    def release(self, held: Import) -> None:
        """Leaves a refresh that was due for another worker."""
        with self._database.writing() as connection:
            connection.execute(_held(held).values(_FREE))

    def fail(self, held: Import, error: Failure) -> None:
        together = _IMPORTS.filter_by(holder=held.holder).order_by(imports.c.table_id)
        with self._database.writing() as connection:
            for row in connection.execute(together).all():
                _end(connection, Import(*row), error=error, failed_at=now())

    def succeed(self, workspace: str, rereads: Sequence[Reread]) -> list[str]:
        """Stores a version of each table whose rows have changed, all at once.

        Returns the content hashes of the old files that were removed.
        """
        while True:
            with self._database.reading() as connection:
                changed = _changed(connection, rereads)
            with (
                self._files.staged(workspace, list(changed.values())) as staged,
                self._database.writing() as connection,
            ):
                latest = {each.held.id: _locked_version(connection, each.held) for each in rereads}
                # An upload may have come since.
                if _changed(connection, rereads).keys() != changed.keys():
                    continue
                new = dict(zip(changed, staged, strict=True))
                file_ids = [
                    file_id
                    for each in rereads
                    for file_id in _renew(connection, each, latest[each.held.id], new.get(each.held.id))
                ]
            return self._files.remove_unused(file_ids)


def imports_of_datasets(connection: sa.Connection, dataset_ids: Sequence[str]) -> dict[str, Import]:
    """One of each dataset's, for those that have any."""
    first = sa.select(sa.func.min(imports.c.id)).where(imports.c.dataset_id.in_(dataset_ids))
    query = _IMPORTS.where(imports.c.id.in_(first.group_by(imports.c.dataset_id)))
    return {row.dataset_id: Import(*row) for row in connection.execute(query)}


def insert_import(
    connection: sa.Connection, workspace: str, arrival: Arrival, staged: Staged, **settings: object
) -> str:
    """Stores the table and its origin, and returns the import's id. `settings` are columns of `imports`."""
    import_id, table_id, source_id = new_id("imp"), arrival.table_id, arrival.origin.source_id
    source = sa.select(sources.c.id).filter_by(workspace_id=workspace, id=source_id)
    if connection.scalar(source.with_for_update(read=True)) is None:
        raise no_source(source_id)
    insert_table(connection, workspace, table_id, table_id, staged, origin="import", definitions=arrival.definitions)
    row = {"id": import_id, "workspace_id": workspace, "table_id": table_id, **vars(arrival.origin), **settings}
    connection.execute(imports.insert(), row | {"refreshed_at": now(), "created_at": now()})
    return import_id


def _changed(connection: sa.Connection, rereads: Sequence[Reread]) -> dict[str, Table]:
    """By the import's id."""
    return {
        each.held.id: each.table for each in rereads if not _has_rows_of(connection, each.held.table_id, each.table)
    }


def _renew(connection: sa.Connection, reread: Reread, latest: int, staged: Staged | None) -> Sequence[str]:
    """`staged` is None where the rows are as they were."""
    held = reread.held
    if staged is None:
        read = table_versions.update().filter_by(table_id=held.table_id, version=latest)
        connection.execute(read.values(read_at=now()))
        return _end_well(connection, held, reread.foreign_keys)
    edition = next_edition(connection, [held.table_id])
    insert_version(connection, held.workspace_id, held.table_id, latest + 1, staged, edition, "import")
    return _end_well(connection, held, reread.foreign_keys, version=latest + 1, revision=tables.c.revision + 1)


def _locked_version(connection: sa.Connection, held: Import) -> int:
    """Locks the table before the import, which is the order in which deleting it does."""
    latest: int | None = connection.scalar(sa.select(tables.c.version).filter_by(id=held.table_id).with_for_update())
    if latest is None:
        raise no_table(held.table_id)
    return latest


def _has_rows_of(connection: sa.Connection, table_id: str, table: Table) -> bool:
    """Of the latest version. A file holds the cells alone, so the columns and notes are compared too."""

    def described(schema: Schema) -> object:
        columns = [(each.name, each.header, each.type, each.unit) for each in schema.columns]
        return columns, schema.notes

    query = sa.select(files.c.content_hash, table_versions.c.schema).join_from(table_versions, files)
    latest = sa.select(tables.c.version).filter_by(id=table_id).scalar_subquery()
    query = query.where(table_versions.c.table_id == table_id, table_versions.c.version == latest)
    if (stored := connection.execute(query).first()) is None:
        raise no_table(table_id)
    return bool(stored.content_hash == table.content_hash and described(stored.schema) == described(table.schema))


def _end_well(connection: sa.Connection, held: Import, foreign_keys: ForeignKeys, **changes: object) -> Sequence[str]:
    """Returns the ids of the files of the versions that are past the import's limit."""
    if not _end(connection, held, error=None, failed_at=None, refreshed_at=now(), foreign_keys=foreign_keys):
        raise _superseded()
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
        update = imports.update().filter_by(id=held.id)
        connection.execute(update.values(next_refresh_at=Import(*row).next_turn(), **_FREE, **outcome))
    return row is not None


def _superseded() -> Conflict:
    return Conflict("refresh_superseded", "The import was deleted, or another refresh took its place.")


def _no_import(import_id: str) -> NotFound:
    return NotFound("import_not_found", f"There is no import '{import_id}'.")


def _get(connection: sa.Connection, workspace: str, import_id: str) -> Import:
    row = connection.execute(_IMPORTS.filter_by(workspace_id=workspace, id=import_id)).first()
    if row is None:
        raise _no_import(import_id)
    return Import(*row)
