"""The policies of datasets, and each dataset as a viewer sees it under them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import sqlalchemy as sa

from tabletrace.datasets.contents import Contents
from tabletrace.policies.confinement import Viewer
from tabletrace.policies.links import Link, present_links
from tabletrace.policies.policy import KnownColumns, Policies, PolicyError
from tabletrace.policies.restrictions import Restriction, check_roles, restrictions_of
from tabletrace.store.copies import ConfiningCache
from tabletrace.store.database import Database
from tabletrace.store.datasets import Datasets, no_dataset
from tabletrace.store.errors import Mismatch
from tabletrace.store.hidden_texts import HiddenTexts
from tabletrace.store.keys import REMEMBERED_SECONDS
from tabletrace.store.schema import dataset_policies, datasets
from tabletrace.store.tables import Tables, TableVersion
from tabletrace.store.views import Restricted, View

_REMEMBERED_DATASETS = 32
_REMEMBERED_VIEWS = 128


@dataclass(frozen=True)
class StoredPolicies:
    version: int = 0
    """0 until any have been set."""
    policies: Policies = field(default_factory=Policies)
    links: list[Link] = field(default_factory=list)
    known_columns: KnownColumns | None = None


@dataclass(frozen=True)
class _Moment:
    """A dataset under its policies, as a key of a cache. Any change to a dataset gives it another `Contents`."""

    workspace: str
    identity: int
    policy_version: int
    contents: Contents = field(compare=False)
    stored: StoredPolicies = field(compare=False)


class DatasetPolicies:
    def __init__(self, database: Database, table_store: Tables, dataset_store: Datasets, cache: ConfiningCache) -> None:
        self._database = database
        self._tables = table_store
        self._datasets = dataset_store
        self._cache = cache
        self.texts = HiddenTexts(table_store, cache)
        self._restricted = lru_cache(_REMEMBERED_DATASETS)(self._restrict)
        self._views = lru_cache(_REMEMBERED_VIEWS)(self._view)

    def get(self, workspace: str, dataset_id: str) -> tuple[StoredPolicies, dict[str, Restriction]]:
        """With what they now mean for each table."""
        moment = self._moment(workspace, dataset_id)
        return moment.stored, self._restricted(moment).restrictions

    def put(self, workspace: str, dataset_id: str, given: Policies) -> None:
        """They hold at every gateway from the moment this returns. Only a change, or a new column, makes a version."""
        contents = self._datasets.contents(workspace, dataset_id)
        versions = self._versions(workspace, contents)
        tables = self._cache.described(versions)
        try:
            policies, links = given.spelt_as(tables), list[Link]()
            if policies.rows:
                with self._cache.opened(versions) as opened:
                    links = present_links(contents.model, opened)
            known = policies.known_columns(tables)
            check_roles(policies, restrictions_of(policies, links, known, contents.model, tables))
        except PolicyError as error:
            raise Mismatch("invalid_policies", str(error)) from None
        own = sa.select(datasets.c.id).filter_by(workspace_id=workspace, id=dataset_id).with_for_update()
        with self._database.writing() as connection:
            if connection.scalar(own) is None:
                raise no_dataset(dataset_id)
            before = _read(connection, dataset_id)
            if (now := StoredPolicies(before.version, policies, links, known)) == before:
                return
            connection.execute(dataset_policies.delete().filter_by(dataset_id=dataset_id))
            row = vars(replace(now, version=before.version + 1))
            connection.execute(dataset_policies.insert(), {"dataset_id": dataset_id, "workspace_id": workspace, **row})
        time.sleep(REMEMBERED_SECONDS)

    def view(self, workspace: str, viewer: Viewer) -> View:
        """Viewers with the same values for the attributes that the rules name share one."""
        moment = self._moment(workspace, viewer.dataset_id)
        named = sorted({rule.attribute for rule in moment.stored.policies.rows})
        return self._views(moment, tuple((name, tuple(viewer.attributes.get(name, ()))) for name in named))

    def _moment(self, workspace: str, dataset_id: str) -> _Moment:
        contents = self._datasets.contents(workspace, dataset_id)
        with self._database.reading() as connection:
            stored = _read(connection, dataset_id)
        return _Moment(workspace, id(contents), stored.version, contents, stored)

    def _restrict(self, moment: _Moment) -> Restricted:
        contents, stored = moment.contents, moment.stored
        versions = self._versions(moment.workspace, contents)
        tables = self._cache.described(versions)
        restrictions = restrictions_of(stored.policies, stored.links, stored.known_columns, contents.model, tables)
        return Restricted(contents, versions, tables, restrictions)

    def _view(self, moment: _Moment, attributes: Sequence[tuple[str, Sequence[str]]]) -> View:
        given = {name: list(values) for name, values in attributes}
        return View(self._cache, self.texts, moment.workspace, self._restricted(moment), given)

    def _versions(self, workspace: str, contents: Contents) -> list[TableVersion]:
        """Under their names in the dataset, each with its inferred model."""
        table_ids = [table.id for table in contents.tables]
        latest = self._tables.latest(workspace, table_ids)
        if uninferred := [version for version in latest.values() if version.inferred is None]:
            with self._cache.opened(uninferred):
                latest = self._tables.latest(workspace, table_ids)
        return [latest[table.id].called(table.name) for table in contents.tables if table.id in latest]


def _read(connection: sa.Connection, dataset_id: str) -> StoredPolicies:
    fields = dataset_policies.c["version", "policies", "links", "known_columns"]
    query = sa.select(*fields).filter_by(dataset_id=dataset_id)
    return StoredPolicies(*connection.execute(query).first() or ())
