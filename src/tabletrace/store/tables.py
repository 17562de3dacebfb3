"""Stored tables: their immutable versions, their siblings, and what users have said about them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from pydantic import JsonValue

from tabletrace.store.bank_edit import BankEdit
from tabletrace.store.column_types import now
from tabletrace.store.database import Database
from tabletrace.store.errors import Mismatch, NotFound
from tabletrace.store.files import Files, Staged, StoredFile
from tabletrace.store.ids import new_id
from tabletrace.store.schema import files, table_versions, tables
from tabletrace.store.searching import holds_words
from tabletrace.tables.definitions import Definitions
from tabletrace.tables.table import Schema, Table

AnyRow = sa.Row[*tuple[Any, ...]]


@dataclass(frozen=True)
class TableVersion:
    """All that it takes to open one version of a table."""

    id: str
    version: int
    schema: Schema
    definitions: Definitions
    file: StoredFile
    inferred: dict[str, JsonValue] | None = field(default=None, compare=False, repr=False)

    @classmethod
    def from_row(cls, row: AnyRow) -> "TableVersion":
        schema = row.schema.model_copy(update={"name": row.name, "caption": row.caption})
        file = StoredFile(row.file_id, row.content_hash, row.size)
        return cls(row.table_id, row.version, schema, row.definitions, file, getattr(row, "inferred", None))

    def at(self, path: Path) -> Table:
        return Table(self.schema, path, self.file.content_hash, self.id, self.version, self.definitions, self.inferred)


@dataclass(frozen=True)
class StoredTable:
    content: TableVersion
    siblings: list[str]
    revision: int
    created_at: datetime
    updated_at: datetime


_VERSIONS = sa.select(
    *table_versions.c["table_id", "version", "schema", "file_id"],
    *files.c["content_hash", "size"],
    *tables.c["family_id", "name", "caption", "definitions", "revision", "created_at", "updated_at"],
).select_from(tables.join(table_versions).join(files))
_LATEST = _VERSIONS.where(table_versions.c.version == tables.c.version)


def no_table(table_id: str) -> NotFound:
    return NotFound("table_not_found", f"There is no table '{table_id}'.")


class Tables:
    def __init__(self, database: Database, files: Files) -> None:
        self._database = database
        self._files = files

    def create(self, workspace: str, sheets: Sequence[Table], *, table_id: str | None = None) -> StoredTable:
        """Stores the sheets of one file as siblings, and returns the first."""
        table_id = table_id or new_id("tbl")
        with self._files.staged(workspace, sheets) as staged, self._database.writing() as connection:
            for position, sheet in enumerate(staged):
                insert_table(connection, workspace, new_id("tbl") if position else table_id, table_id, sheet)
            return _get(connection, workspace, table_id)

    def add_version(
        self, workspace: str, table_id: str, sheets: Sequence[Table], *, name: str | None = None
    ) -> StoredTable:
        """Gives a table a new version. A workbook also renews its siblings, by sheet name, and adds any new ones."""
        with self._files.staged(workspace, sheets) as staged, self._database.writing() as connection:
            family_id = connection.scalar(sa.select(tables.c.family_id).filter_by(workspace_id=workspace, id=table_id))
            # Locked in one order, so that two uploads can neither take the same version number nor deadlock.
            connection.execute(sa.select(tables.c.id).filter_by(family_id=family_id).order_by("id").with_for_update())
            family = connection.execute(_LATEST.where(tables.c.family_id == family_id)).all()
            if family_id is None or table_id not in (member.table_id for member in family):
                raise no_table(table_id)
            for sheet, member in zip(staged, _match_sheets(staged, family, table_id), strict=True):
                if member is None:
                    insert_table(connection, workspace, new_id("tbl"), family_id, sheet)
                    continue
                insert_version(connection, workspace, member.table_id, member.version + 1, sheet)
                changes = {
                    "version": member.version + 1,
                    "revision": member.revision + 1,
                    "name": name if name and member.table_id == table_id else member.name,
                    "caption": sheet.schema.caption or member.caption,
                    "updated_at": now(),
                }
                connection.execute(tables.update().filter_by(id=member.table_id).values(changes))
            return _get(connection, workspace, table_id)

    def get(self, workspace: str, table_id: str, version: int | None = None) -> StoredTable:
        with self._database.reading() as connection:
            return _get(connection, workspace, table_id, version)

    def latest(self, workspace: str, table_ids: Sequence[str]) -> dict[str, TableVersion]:
        """Those that exist, by id. One statement, so that a workbook's sheets are all from the same upload."""
        query = _LATEST.where(tables.c.workspace_id == workspace, tables.c.id.in_(table_ids)).order_by(tables.c.id)
        query = query.add_columns(table_versions.c.inferred)
        with self._database.reading() as connection:
            return {row.table_id: TableVersion.from_row(row) for row in connection.execute(query)}

    def page(
        self, workspace: str, limit: int, before: str | None = None, *, words: str | None = None
    ) -> list[StoredTable]:
        """Newest first."""
        query = _LATEST.where(tables.c.workspace_id == workspace, tables.c.inline == sa.false())
        query = query.where(*holds_words(words, tables.c.name, tables.c.caption))
        if before is not None:
            query = query.where(tables.c.id < before)
        with self._database.reading() as connection:
            return _with_siblings(connection, connection.execute(query.order_by(tables.c.id.desc()).limit(limit)).all())

    def describe(
        self, workspace: str, table_id: str, revision: int, name: str, caption: str | None, definitions: Definitions
    ) -> StoredTable | None:
        """Saves an edit of that revision; None if the table has changed since."""
        update = tables.update().filter_by(workspace_id=workspace, id=table_id, revision=revision)
        update = update.values(
            name=name, caption=caption, definitions=definitions, revision=revision + 1, updated_at=now()
        )
        with self._database.writing() as connection:
            return _get(connection, workspace, table_id) if connection.execute(update).rowcount else None

    def keep_inferred(self, version: TableVersion) -> None:
        """Stores the model of a version that had none."""
        update = table_versions.update().filter_by(table_id=version.id, version=version.version, inferred=None)
        with self._database.writing() as connection:
            connection.execute(update.values(inferred=version.inferred))

    def delete(self, workspace: str, table_id: str) -> list[str]:
        """Returns the content hashes of the files that went with it."""
        with self._database.writing() as connection:
            file_ids = delete_table(connection, workspace, table_id)
        if not file_ids:
            raise no_table(table_id)
        return self._files.remove_unused(file_ids)


def insert_table(
    connection: sa.Connection, workspace: str, table_id: str, family_id: str, sheet: Staged, *, inline: bool = False
) -> None:
    moment = now()
    row = {
        "id": table_id,
        "workspace_id": workspace,
        "family_id": family_id,
        "inline": inline,
        "name": sheet.schema.name,
        "caption": sheet.schema.caption,
        "definitions": Definitions(),
        "version": 1,
        "revision": 1,
        "created_at": moment,
        "updated_at": moment,
    }
    connection.execute(tables.insert(), row)
    insert_version(connection, workspace, table_id, 1, sheet)


def delete_table(connection: sa.Connection, workspace: str, table_id: str) -> Sequence[str]:
    """Deletes a table with its versions and what was learned on it, and returns the ids of the files that it used."""
    BankEdit(connection, workspace).forget_table(table_id)
    used = sa.select(table_versions.c.file_id).filter_by(workspace_id=workspace, table_id=table_id)
    file_ids = connection.scalars(used).all()
    connection.execute(tables.delete().filter_by(workspace_id=workspace, id=table_id))
    return file_ids


def insert_version(connection: sa.Connection, workspace: str, table_id: str, version: int, sheet: Staged) -> None:
    row = {
        "table_id": table_id,
        "version": version,
        "workspace_id": workspace,
        "file_id": sheet.file.id,
        "schema": sheet.schema,
        "inferred": sheet.inferred,
        "created_at": now(),
    }
    connection.execute(table_versions.insert(), row)


def _match_sheets(sheets: Sequence[Staged], family: Sequence[AnyRow], table_id: str) -> list[AnyRow | None]:
    """For each sheet, the table that it renews, or None if it is new."""
    target = next(member for member in family if member.table_id == table_id)
    if len(sheets) == 1:
        return [target]
    # A table answers to the name that it was read under, and failing that to the one that a user gave it.
    by_name = {member.name: member for member in family} | {member.schema.name: member for member in family}
    matches: list[AnyRow | None] = []
    for sheet in sheets:
        member = by_name.get(sheet.schema.name)
        matches.append(None if any(member is taken for taken in matches) else member)
    if not any(member is target for member in matches):
        names = ", ".join(f"'{sheet.schema.name}'" for sheet in sheets)
        raise Mismatch(
            "sheet_not_matched",
            f"The file has no sheet called '{target.schema.name}'. Choose one of {names} with the hint `sheet`.",
        )
    return matches


def _get(connection: sa.Connection, workspace: str, table_id: str, version: int | None = None) -> StoredTable:
    query = _LATEST if version is None else _VERSIONS.where(table_versions.c.version == version)
    query = query.add_columns(table_versions.c.inferred)
    rows = connection.execute(query.where(tables.c.workspace_id == workspace, tables.c.id == table_id)).all()
    if rows:
        return _with_siblings(connection, rows)[0]
    if version is None:
        raise no_table(table_id)
    latest = _get(connection, workspace, table_id).content.version
    raise NotFound("version_not_found", f"Table '{table_id}' has no version {version}; its latest is {latest}.")


def _with_siblings(connection: sa.Connection, rows: Sequence[AnyRow]) -> list[StoredTable]:
    families = defaultdict(list)
    members = sa.select(*tables.c["family_id", "id"]).where(tables.c.family_id.in_({row.family_id for row in rows}))
    for member in connection.execute(members.order_by(tables.c.created_at, tables.c.id)):
        families[member.family_id].append(member.id)
    return [
        StoredTable(
            content=TableVersion.from_row(row),
            siblings=[member for member in families[row.family_id] if member != row.table_id],
            revision=row.revision,
            created_at=row.created_at,
            updated_at=row.updated_at,
        )
        for row in rows
    ]
