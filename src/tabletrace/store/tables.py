"""Stored tables: their immutable versions, their siblings, and what users have said about them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import sqlalchemy as sa
from pydantic import JsonValue

from tabletrace.store.bank_edit import BankEdit
from tabletrace.store.column_types import now
from tabletrace.store.database import AnyRow, Database
from tabletrace.store.dependents import DependentKey, Dependents, find_dependents, follow_rename, is_called, keys_to
from tabletrace.store.errors import Conflict, NotFound
from tabletrace.store.files import Files, Staged, StoredFile
from tabletrace.store.ids import new_id
from tabletrace.store.schema import files, imports, loaded_examples, table_versions, tables
from tabletrace.store.searching import holds_words
from tabletrace.store.sheet_matching import SheetOutline, Trust, match_sheets
from tabletrace.store.versions import (
    Origin,
    VersionEntry,
    contemporary,
    insert_version,
    mark_left_behind,
    next_edition,
    restore,
)
from tabletrace.tables.definitions import Definitions
from tabletrace.tables.table import Schema, Table

_MOST_NAMESAKES = 20


@dataclass(frozen=True)
class Age:
    """How old a version's rows are, and why they may be older than a user thinks."""

    read_at: datetime
    left_behind: bool
    refresh_failed_at: datetime | None

    @classmethod
    def from_row(cls, row: AnyRow) -> "Age":
        has_failed_since = row.failed_at is not None and row.failed_at > row.read_at
        return cls(row.read_at, row.left_behind, row.failed_at if has_failed_since else None)


@dataclass(frozen=True)
class TableVersion:
    """All that it takes to open one version of a table."""

    id: str
    version: int
    schema: Schema
    definitions: Definitions
    file: StoredFile
    age: Age = field(compare=False)
    inferred: dict[str, JsonValue] | None = field(default=None, compare=False, repr=False)
    is_named: bool = field(default=True, compare=False)
    """Among a job's tables, whether it was asked for."""

    @classmethod
    def from_row(cls, row: AnyRow) -> "TableVersion":
        schema = row.schema.model_copy(update={"name": row.name, "caption": row.caption})
        file = StoredFile(row.file_id, row.content_hash, row.size)
        inferred, is_named = getattr(row, "inferred", None), getattr(row, "named", True)
        return cls(row.table_id, row.version, schema, row.definitions, file, Age.from_row(row), inferred, is_named)

    @property
    def age_of_rows(self) -> Age:
        """A live table's `age` is that of its profile. Its rows are read for each answer."""
        return Age(now(), False, None) if self.schema.live else self.age

    def called(self, name: str) -> "TableVersion":
        return replace(self, schema=self.schema.model_copy(update={"name": name}))

    def at(self, path: Path) -> Table:
        return Table(self.schema, path, self.file.content_hash, self.id, self.version, self.definitions, self.inferred)


@dataclass(frozen=True)
class StoredTable:
    content: TableVersion
    siblings: list[str]
    revision: int
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True)
class Renewal:
    """What an upload or a rollback did to one sheet. `before` is None for a sheet that it added."""

    before: TableVersion | None
    after: TableVersion


_VERSIONS = sa.select(
    *table_versions.c["table_id", "version", "schema", "file_id", "edition", "read_at"],
    *files.c["content_hash", "size"],
    *tables.c["family_id", "name", "caption", "definitions", "revision", "created_at", "updated_at", "left_behind"],
    imports.c.failed_at,
).select_from(tables.join(table_versions).join(files).outerjoin(imports, imports.c.table_id == tables.c.id))
_LATEST = _VERSIONS.where(table_versions.c.version == tables.c.version)


def no_table(table_id: str) -> NotFound:
    return NotFound("table_not_found", f"There is no table '{table_id}'.")


class _Undone(Exception):
    """Rolls a dry run back."""


class Tables:
    def __init__(self, database: Database, files: Files) -> None:
        self._database = database
        self._files = files

    def create(
        self,
        workspace: str,
        sheets: Sequence[Table],
        *,
        example_id: str | None = None,
        confirm: Callable[[], None] = lambda: None,
    ) -> StoredTable:
        """Stores the sheets of one file as siblings, and returns the first. `confirm` may raise, to store nothing."""
        table_id = example_id or new_id("tbl")
        with self._files.staged(workspace, sheets) as staged, self._database.writing() as connection:
            for position, sheet in enumerate(staged):
                insert_table(connection, workspace, new_id("tbl") if position else table_id, table_id, sheet)
            if example_id:
                connection.execute(loaded_examples.insert(), {"table_id": example_id, "workspace_id": workspace})
            confirm()
            return _get(connection, workspace, table_id)

    def loaded_examples(self) -> set[str]:
        """Their ids, whether or not they still exist."""
        with self._database.reading() as connection:
            return set(connection.scalars(sa.select(loaded_examples.c.table_id)))

    def add_version(
        self,
        workspace: str,
        table_id: str,
        sheets: Sequence[Table],
        *,
        name: str | None = None,
        trust: Trust = "columns",
        confirm: Callable[[], None] = lambda: None,
        dry_run: bool = False,
    ) -> tuple[StoredTable, list[Renewal]]:
        """Gives a table a new version. A workbook also renews its siblings, and adds any new ones."""
        with self._files.staged(workspace, sheets) as staged, self._writing(dry_run) as connection:
            family = _locked_family(connection, workspace, table_id)
            if family[table_id].schema.live:
                raise Conflict("table_is_live", f"Table '{table_id}' is live, so its rows change only in its source.")
            family_id = family[table_id].family_id
            known = [SheetOutline(row.schema, row.content_hash, row.table_id, row.name) for row in family.values()]
            matches = match_sheets(
                [SheetOutline(each.schema, each.file.content_hash) for each in staged], known, table_id, trust
            )
            members = [family[match.table_id] if match else None for match in matches]
            current = [row.edition for row in family.values() if not row.left_behind]
            is_catching_up = current and all(member and member.left_behind for member in members)
            edition = max(current) if is_catching_up else next_edition(connection, family)
            for sheet, member in zip(staged, members, strict=True):
                if member is None:
                    insert_table(connection, workspace, new_id("tbl"), family_id, sheet, edition=edition)
                    continue
                if len(staged) == 1:
                    # A file's name says nothing of what the sheet is called in its workbook.
                    known_as = {"name": member.schema.name, "workbook": member.schema.workbook}
                    sheet = replace(sheet, schema=sheet.schema.model_copy(update=known_as))
                insert_version(connection, workspace, member.table_id, member.version + 1, sheet, edition, "upload")
                new_name = name if name and member.table_id == table_id else _name_with(member, sheet.schema, family)
                _advance(connection, member, new_name, sheet.schema.caption or member.caption)
            mark_left_behind(connection, family_id, edition)
            confirm()
            return _get(connection, workspace, table_id), _renewals(connection, family_id, family)

    def roll_back(
        self, workspace: str, table_id: str, version: int, *, dry_run: bool = False
    ) -> tuple[StoredTable, list[Renewal]]:
        """Gives a table that version's rows again, and its siblings those that went with them, as new versions."""
        with self._writing(dry_run) as connection:
            family = _locked_family(connection, workspace, table_id)
            query = sa.select(table_versions).filter_by(table_id=table_id, version=version).with_for_update()
            if (wanted := connection.execute(query).first()) is None:
                raise _no_version(table_id, version, family[table_id].version)
            for member in family.values():
                earlier = wanted if member.table_id == table_id else contemporary(connection, member.table_id, wanted)
                if earlier is None or earlier.file_id == member.file_id:
                    continue
                restore(connection, earlier, member.version + 1)
                caption = earlier.schema.caption if member.caption == member.schema.caption else member.caption
                _advance(connection, member, _name_with(member, earlier.schema, family), caption)
            family_id = family[table_id].family_id
            mark_left_behind(connection, family_id, wanted.edition)
            return _get(connection, workspace, table_id), _renewals(connection, family_id, family)

    @contextmanager
    def _writing(self, dry_run: bool) -> Iterator[sa.Connection]:
        with suppress(_Undone), self._database.writing() as connection:
            yield connection
            if dry_run:
                raise _Undone

    def history(self, workspace: str, table_id: str, limit: int, before: int | None = None) -> list[VersionEntry]:
        """Newest first."""
        query = sa.select(*table_versions.c["version", "schema", "origin", "restored_from", "read_at", "created_at"])
        query = query.filter_by(table_id=table_id).order_by(table_versions.c.version.desc()).limit(limit)
        if before is not None:
            query = query.where(table_versions.c.version < before)
        with self._database.reading() as connection:
            _table_row(connection, workspace, table_id)
            return [VersionEntry(row[0], row.schema.whole_row_count, *row[2:]) for row in connection.execute(query)]

    def last_schema_with(self, table: Table, column: str) -> Schema | None:
        """That of the newest earlier version which had the column."""
        query = sa.select(table_versions.c.schema).filter_by(table_id=table.id)
        query = query.where(table_versions.c.version < table.version).order_by(table_versions.c.version.desc())
        with self._database.reading() as connection, connection.execute(query) as rows:
            having = (s for s in rows.scalars() if any(each.name.casefold() == column.casefold() for each in s.columns))
            return next(having, None)

    def meant_by(self, workspace: str, table: StoredTable, name: str) -> list[TableVersion]:
        """The tables that a key of this one may mean by an id or a name: its sibling, or else the newest namesakes."""
        listed = _LATEST.where(tables.c.workspace_id == workspace, tables.c.inline == sa.false())
        meanings = (tables.c.id == name, sa.and_(tables.c.id.in_(table.siblings), is_called(name)), is_called(name))
        with self._database.reading() as connection:
            for meaning in meanings:
                query = listed.where(meaning).order_by(tables.c.id.desc()).limit(_MOST_NAMESAKES)
                if rows := connection.execute(query).all():
                    return [TableVersion.from_row(row) for row in rows]
        return []

    def dependents(self, workspace: str, table_id: str) -> Dependents:
        with self._database.reading() as connection:
            return find_dependents(connection, _table_row(connection, workspace, table_id))

    def keys_to(self, workspace: str, table_id: str) -> list[DependentKey]:
        with self._database.reading() as connection:
            return keys_to(connection, _table_row(connection, workspace, table_id))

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
            old = connection.execute(sa.select(tables).filter_by(workspace_id=workspace, id=table_id)).first()
            if old and old.name != name:
                # Its siblings' keys may change too, so it takes their locks in the order that an upload does.
                _locked_family(connection, workspace, table_id)
            if old is None or not connection.execute(update).rowcount:
                return None
            if old.name != name:
                follow_rename(connection, old)
            return _get(connection, workspace, table_id)

    def keep_inferred(self, version: TableVersion) -> None:
        """Stores the model of a version that had none."""
        update = table_versions.update().filter_by(table_id=version.id, version=version.version, inferred=None)
        with self._database.writing() as connection:
            connection.execute(update.values(inferred=version.inferred))

    def delete(self, workspace: str, table_id: str, check: Callable[[Dependents], None] | None = None) -> list[str]:
        """Returns the content hashes of the files that went with it. `check` may raise, and is not told of jobs."""
        with self._database.writing() as connection:
            if check:
                BankEdit(connection, workspace)
                check(find_dependents(connection, _table_row(connection, workspace, table_id), count_jobs=False))
            file_ids = delete_table(connection, workspace, table_id)
        if not file_ids:
            raise no_table(table_id)
        return self._files.remove_unused(file_ids)


def insert_table(
    connection: sa.Connection,
    workspace: str,
    table_id: str,
    family_id: str,
    sheet: Staged,
    *,
    inline: bool = False,
    edition: int = 1,
    origin: Origin = "upload",
    definitions: Definitions | None = None,
) -> None:
    moment = now()
    row = {
        "id": table_id,
        "workspace_id": workspace,
        "family_id": family_id,
        "inline": inline,
        "name": sheet.schema.name,
        "caption": sheet.schema.caption,
        "definitions": definitions or Definitions(),
        "version": 1,
        "revision": 1,
        "created_at": moment,
        "updated_at": moment,
    }
    connection.execute(tables.insert(), row)
    insert_version(connection, workspace, table_id, 1, sheet, edition, origin)


def delete_table(connection: sa.Connection, workspace: str, table_id: str) -> Sequence[str]:
    """Deletes a table with its versions and what was learned on it, and returns the ids of the files that it used."""
    BankEdit(connection, workspace).forget_table(table_id)
    used = sa.select(table_versions.c.file_id).filter_by(workspace_id=workspace, table_id=table_id)
    file_ids = connection.scalars(used).all()
    connection.execute(tables.delete().filter_by(workspace_id=workspace, id=table_id))
    return file_ids


def _table_row(connection: sa.Connection, workspace: str, table_id: str) -> AnyRow:
    if (row := connection.execute(sa.select(tables).filter_by(workspace_id=workspace, id=table_id)).first()) is None:
        raise no_table(table_id)
    return row


def _family(connection: sa.Connection, family_id: str) -> dict[str, AnyRow]:
    query = _LATEST.where(tables.c.family_id == family_id).order_by(tables.c.created_at, tables.c.id)
    return {row.table_id: row for row in connection.execute(query)}


def _locked_family(connection: sa.Connection, workspace: str, table_id: str) -> dict[str, AnyRow]:
    family_id = _table_row(connection, workspace, table_id).family_id
    # Locked in one order, so that two uploads can neither take the same version number nor deadlock.
    connection.execute(sa.select(tables.c.id).filter_by(family_id=family_id).order_by("id").with_for_update())
    if table_id not in (family := _family(connection, family_id)):
        raise no_table(table_id)
    return family


def _name_with(member: AnyRow, sheet: Schema, family: dict[str, AnyRow]) -> str:
    """A sheet's table follows the sheet's name, unless a user has given it another."""
    return sheet.name if len(family) > 1 and member.name == member.schema.name else str(member.name)


def _advance(connection: sa.Connection, member: AnyRow, name: str, caption: str | None) -> None:
    """Makes the version that was just inserted the latest."""
    if name != member.name:
        follow_rename(connection, connection.execute(sa.select(tables).filter_by(id=member.table_id)).one())
    changes = {"version": member.version + 1, "revision": tables.c.revision + 1, "updated_at": now()}
    connection.execute(tables.update().filter_by(id=member.table_id).values(name=name, caption=caption, **changes))


def _renewals(connection: sa.Connection, family_id: str, before: dict[str, AnyRow]) -> list[Renewal]:
    return [
        Renewal(TableVersion.from_row(before[table_id]) if table_id in before else None, TableVersion.from_row(row))
        for table_id, row in _family(connection, family_id).items()
    ]


def _get(connection: sa.Connection, workspace: str, table_id: str, version: int | None = None) -> StoredTable:
    query = _LATEST if version is None else _VERSIONS.where(table_versions.c.version == version)
    query = query.add_columns(table_versions.c.inferred)
    rows = connection.execute(query.where(tables.c.workspace_id == workspace, tables.c.id == table_id)).all()
    if rows:
        return _with_siblings(connection, rows)[0]
    if version is None:
        raise no_table(table_id)
    raise _no_version(table_id, version, _get(connection, workspace, table_id).content.version)


def _no_version(table_id: str, version: int, latest: int) -> NotFound:
    return NotFound("version_not_found", f"Table '{table_id}' has no version {version}; its latest is {latest}.")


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
