"""Datasets: their tables, and the immutable versions of their semantic models."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

import sqlalchemy as sa

from tabletrace.datasets.calendar import Calendar
from tabletrace.datasets.contents import MAX_TABLES, Contents
from tabletrace.plans.errors import shown
from tabletrace.semantics.declared import DeclaredModel
from tabletrace.store.cache import TableCache
from tabletrace.store.column_types import now
from tabletrace.store.database import AnyRow, Database
from tabletrace.store.dataset_models import ModelContent, ModelVersion, insert_model, read_version, versions
from tabletrace.store.dependents import DependentQuestion
from tabletrace.store.errors import Mismatch, NotFound
from tabletrace.store.files import Files
from tabletrace.store.ids import new_id
from tabletrace.store.imports import KEPT_VERSIONS, Arrival, Import, imports_of_datasets, insert_import
from tabletrace.store.schema import (
    dataset_models,
    dataset_tables,
    datasets,
    loaded_examples,
    saved_questions,
    table_versions,
    tables,
)
from tabletrace.store.searching import holds_words
from tabletrace.store.tables import Tables, no_table

_REMEMBERED = 32
"""How many datasets' contents, and how many models, a process keeps at hand."""


@dataclass(frozen=True)
class Member:
    id: str
    name: str


@dataclass(frozen=True)
class Dataset:
    id: str
    name: str
    model_version: int
    calendar: Calendar
    tables: list[Member]
    imported: Import | None
    """One of the imports that it made, which are all refreshed together."""
    is_live: bool
    """Whether those are live."""
    created_at: datetime
    updated_at: datetime


_DATASETS = sa.select(datasets, dataset_models.c.calendar).join(
    dataset_models,
    sa.and_(dataset_models.c.dataset_id == datasets.c.id, dataset_models.c.version == datasets.c.model_version),
)
# Revisions only rise, and a deleted table lowers the count, so any change gives another stamp.
_STAMP = (
    sa.select(datasets.c.model_version, datasets.c.revision, sa.func.count(tables.c.id), sa.func.sum(tables.c.revision))
    .select_from(datasets.outerjoin(dataset_tables).outerjoin(tables, tables.c.id == dataset_tables.c.table_id))
    .where(datasets.c.workspace_id == sa.bindparam("workspace"), datasets.c.id == sa.bindparam("dataset"))
    .group_by(datasets.c.model_version, datasets.c.revision)
)


def no_dataset(dataset_id: str) -> NotFound:
    return NotFound("dataset_not_found", f"There is no dataset '{dataset_id}'.")


def refuse_too_many(count: int) -> None:
    if count > MAX_TABLES:
        raise Mismatch("too_many_tables", f"A dataset has at most {MAX_TABLES} tables, and this would have {count:,}.")


class Datasets:
    def __init__(self, database: Database, files: Files, table_store: Tables, cache: TableCache) -> None:
        self._database = database
        self._files = files
        self._tables = table_store
        self._cache = cache
        self._contents = lru_cache(_REMEMBERED)(self._read_contents)
        self.model = lru_cache(_REMEMBERED)(self._read_model)

    def create(
        self,
        workspace: str,
        name: str,
        table_ids: Sequence[str],
        first: ModelContent,
        key_id: str | None = None,
        example_id: str | None = None,
    ) -> Dataset:
        dataset_id = example_id or new_id("ds")
        with self._database.writing() as connection:
            if example_id:
                connection.execute(loaded_examples.insert(), {"table_id": example_id, "workspace_id": workspace})
            return _insert(connection, workspace, dataset_id, name, table_ids, first, key_id)

    def create_imported(
        self,
        workspace: str,
        name: str,
        arrivals: Sequence[Arrival],
        schedule: tuple[int | None, datetime | None],
        first: ModelContent,
        key_id: str | None,
    ) -> Dataset:
        """Stores the dataset with all its tables, or nothing."""
        dataset_id = new_id("ds")
        settings = {"refresh_seconds": schedule[0], "next_refresh_at": schedule[1], "keep_versions": KEPT_VERSIONS}
        staging = self._files.staged(workspace, [each.table for each in arrivals])
        with staging as staged, self._database.writing() as connection:
            for arrival, file in zip(arrivals, staged, strict=True):
                insert_import(connection, workspace, arrival, file, dataset_id=dataset_id, **settings)
            return _insert(connection, workspace, dataset_id, name, [each.table_id for each in arrivals], first, key_id)

    def get(self, workspace: str, dataset_id: str) -> Dataset:
        with self._database.reading() as connection:
            return _get(connection, workspace, dataset_id)

    def ids(self, workspace: str) -> list[str]:
        with self._database.reading() as connection:
            return list(connection.scalars(sa.select(datasets.c.id).filter_by(workspace_id=workspace)))

    def page(self, workspace: str, limit: int, before: str | None = None, *, words: str | None = None) -> list[Dataset]:
        """Newest first."""
        query = _DATASETS.where(datasets.c.workspace_id == workspace, *holds_words(words, datasets.c.name))
        if before is not None:
            query = query.where(datasets.c.id < before)
        with self._database.reading() as connection:
            return _whole(connection, connection.execute(query.order_by(datasets.c.id.desc()).limit(limit)).all())

    def edit(
        self,
        workspace: str,
        dataset_id: str,
        name: str | None,
        table_ids: Sequence[str] | None,
        change: Callable[[ModelVersion], ModelContent],
        key_id: str | None,
    ) -> tuple[ModelVersion, bool]:
        """Returns the model's latest version, and whether it is new. `change` gets the one before, and may raise."""
        own = datasets.update().filter_by(workspace_id=workspace, id=dataset_id)
        touch = own.values(revision=datasets.c.revision + 1, updated_at=now(), **({"name": name} if name else {}))
        with self._database.writing() as connection:
            if (number := connection.scalar(touch.returning(datasets.c.model_version))) is None:
                raise no_dataset(dataset_id)
            if table_ids is not None:
                _set_tables(connection, workspace, dataset_id, table_ids)
            latest = read_version(connection, dataset_id, number)
            if (content := change(latest)) == latest.content:
                return latest, False
            insert_model(connection, workspace, dataset_id, number + 1, content, key_id)
            connection.execute(own.values(model_version=number + 1))
            return read_version(connection, dataset_id, number + 1), True

    def version(self, workspace: str, dataset_id: str, number: int | None = None) -> ModelVersion:
        """By default the latest."""
        with self._database.reading() as connection:
            latest = _row(connection, workspace, dataset_id).model_version
            return read_version(connection, dataset_id, number or latest)

    def history(self, workspace: str, dataset_id: str, limit: int, before: int | None) -> list[ModelVersion]:
        """Newest first."""
        with self._database.reading() as connection:
            _row(connection, workspace, dataset_id)
            return versions(connection, dataset_id, limit, before)

    def delete(self, workspace: str, dataset_id: str, check: Callable[[list[DependentQuestion]], None] | None) -> None:
        """Its tables and its jobs stay. `check` is told of its saved questions, and may raise."""
        saved = sa.select(*saved_questions.c["id", "name"]).filter_by(workspace_id=workspace, dataset_id=dataset_id)
        with self._database.writing() as connection:
            if not connection.execute(datasets.delete().filter_by(workspace_id=workspace, id=dataset_id)).rowcount:
                raise no_dataset(dataset_id)
            if check:
                check([DependentQuestion(*row) for row in connection.execute(saved.order_by(saved_questions.c.id))])

    def contents(self, workspace: str, dataset_id: str) -> Contents:
        """As they are now. Unless something has changed, this costs one statement."""
        with self._database.reading() as connection:
            stamp = connection.execute(_STAMP, {"workspace": workspace, "dataset": dataset_id}).first()
        if stamp is None:
            raise no_dataset(dataset_id)
        return self._contents(workspace, dataset_id, *stamp)

    def _read_contents(self, workspace: str, dataset_id: str, model_version: int, *_stamp: int) -> Contents:
        members = self.get(workspace, dataset_id).tables
        latest = self._tables.latest(workspace, [member.id for member in members])
        named = [latest[each.id].called(each.name) for each in members if each.id in latest]
        return Contents(dataset_id, model_version, self.model(dataset_id, model_version), self._cache.described(named))

    def _read_model(self, dataset_id: str, number: int) -> DeclaredModel:
        """The model in force in a version that a job has pinned."""
        with self._database.reading() as connection:
            try:
                return read_version(connection, dataset_id, number).content.in_force()
            except NotFound:
                raise NotFound("dataset_deleted", f"The dataset '{dataset_id}' has been deleted.") from None


def _insert(
    connection: sa.Connection,
    workspace: str,
    dataset_id: str,
    name: str,
    table_ids: Sequence[str],
    first: ModelContent,
    key_id: str | None,
) -> Dataset:
    row = {"id": dataset_id, "workspace_id": workspace, "name": name, "model_version": 1, "revision": 1}
    connection.execute(datasets.insert(), row | {"created_at": now(), "updated_at": now()})
    _set_tables(connection, workspace, dataset_id, table_ids)
    insert_model(connection, workspace, dataset_id, 1, first, key_id)
    return _get(connection, workspace, dataset_id)


def _set_tables(connection: sa.Connection, workspace: str, dataset_id: str, table_ids: Sequence[str]) -> None:
    """Those, and the other sheets of their workbooks. One that is in the dataset already keeps its name there."""
    listed = (tables.c.workspace_id == workspace, tables.c.inline == sa.false())
    families = sa.select(tables.c.family_id).where(*listed, tables.c.id.in_(table_ids))
    query = sa.select(*tables.c["id", "name"]).where(*listed, tables.c.family_id.in_(families)).order_by(tables.c.id)
    names: dict[str, str] = {row.id: row.name for row in connection.execute(query.with_for_update(read=True))}
    if missing := next((table_id for table_id in table_ids if table_id not in names), None):
        raise no_table(missing)
    refuse_too_many(len(names))
    former = dataset_tables.delete().filter_by(dataset_id=dataset_id).returning(*dataset_tables.c["table_id", "name"])
    names |= {row.table_id: row.name for row in connection.execute(former) if row.table_id in names}
    name, count = Counter(name.casefold() for name in names.values()).most_common(1)[0]
    if count > 1:
        detail = f"{count} of the tables are called {shown(name)}, and a model knows each by its name. Rename them."
        raise Mismatch("table_names_repeat", detail)
    own = {"dataset_id": dataset_id, "workspace_id": workspace}
    ordered = enumerate(dict.fromkeys([*table_ids, *names]))
    rows = [own | {"table_id": table_id, "position": place, "name": names[table_id]} for place, table_id in ordered]
    connection.execute(dataset_tables.insert(), rows)


def _row(connection: sa.Connection, workspace: str, dataset_id: str) -> AnyRow:
    query = _DATASETS.where(datasets.c.workspace_id == workspace, datasets.c.id == dataset_id)
    if (row := connection.execute(query).first()) is None:
        raise no_dataset(dataset_id)
    return row


def _get(connection: sa.Connection, workspace: str, dataset_id: str) -> Dataset:
    return _whole(connection, [_row(connection, workspace, dataset_id)])[0]


def _whole(connection: sa.Connection, rows: Sequence[AnyRow]) -> list[Dataset]:
    ids, members = [row.id for row in rows], defaultdict(list)
    query = sa.select(dataset_tables).where(dataset_tables.c.dataset_id.in_(ids)).order_by(dataset_tables.c.position)
    for member in connection.execute(query):
        members[member.dataset_id].append(Member(member.table_id, member.name))
    imported = imports_of_datasets(connection, ids)
    firsts = sa.select(*table_versions.c["table_id", "schema"]).join_from(tables, table_versions)
    firsts = firsts.where(
        table_versions.c.version == tables.c.version, tables.c.id.in_([each.table_id for each in imported.values()])
    )
    live = {row.table_id for row in connection.execute(firsts) if row.schema.live} if imported else set()
    return [
        Dataset(
            id=row.id,
            name=row.name,
            model_version=row.model_version,
            calendar=row.calendar,
            tables=members[row.id],
            imported=imported.get(row.id),
            is_live=row.id in imported and imported[row.id].table_id in live,
            created_at=row.created_at,
            updated_at=row.updated_at,
        )
        for row in rows
    ]
