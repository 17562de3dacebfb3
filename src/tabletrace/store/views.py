"""A dataset as a token sees it. Every request of a token gets its tables and its model from here."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import overload

from tabletrace.datasets.contents import Contents
from tabletrace.plans.steps import Plan
from tabletrace.policies.confinement import Confinement, RestrictedTable
from tabletrace.policies.copying import lists_cells, of_its_cells
from tabletrace.policies.hiding import Omissions, omissions_of, outline_of, visible_definitions
from tabletrace.policies.policy import Attributes
from tabletrace.policies.restrictions import Restriction
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.store.copies import ConfiningCache
from tabletrace.store.tables import TableVersion
from tabletrace.tables.table import Table


@dataclass(frozen=True)
class Restricted:
    """A dataset under its policies: what is the same for all its tokens."""

    whole: Contents
    versions: Sequence[TableVersion]
    tables: Sequence[Table]
    restrictions: dict[str, Restriction]

    @cached_property
    def outlines(self) -> list[Table]:
        return [
            replace(outline_of(table, each), definitions=visible_definitions(table, self.tables, self.restrictions))
            for table in self.tables
            if not (each := self.restrictions[table.name]).closed
        ]

    @cached_property
    def omissions(self) -> Omissions:
        return omissions_of(self.whole.model, self.tables, self.outlines)

    @cached_property
    def outline(self) -> Contents:
        """Enough to compile a metric query, with no copy made."""
        return replace(self.whole, model=self.omissions.applied_to(self.whole.model), tables=self.outlines)


class View:
    """Its methods block, since a table's copy is made when it is first needed."""

    def __init__(
        self, table_cache: ConfiningCache, workspace: str, dataset: Restricted, attributes: Attributes
    ) -> None:
        self._cache, self._workspace, self._dataset = table_cache, workspace, dataset
        self._versions = {version.schema.name: version for version in dataset.versions}
        tables = {
            name: RestrictedTable(
                id=each.id,
                version=each.version,
                content_hash=each.file.content_hash,
                restriction=dataset.restrictions[name],
            )
            for name, each in self._versions.items()
        }
        self._confinement = Confinement(attributes=attributes, tables=tables, omissions=dataset.omissions)
        self.omissions = dataset.omissions
        self.outline = outline = dataset.outline
        seen = _Copies(outline, cache(self._table))
        self.contents: Contents = _ConfinedContents(outline.dataset_id, outline.model_version, outline.model, seen)

    def confinement_of(self, table_ids: Collection[str]) -> Confinement:
        """What a job on those tables stores."""
        return self._confinement.of(name for name, each in self._versions.items() if each.id in table_ids)

    def confined(self, version: TableVersion) -> TableVersion:
        """One of its tables under its name in the dataset, with whatever definitions the caller has given it."""
        copy = self._cache.confined(self._workspace, version, self._confinement)
        (table,), dataset = self._cache.described([version]), self._dataset
        return replace(copy, definitions=visible_definitions(table, dataset.tables, dataset.restrictions))

    def hidden_texts(self, name: str, texts: Collection[str]) -> set[str]:
        """Those that a table holds only in cells which the token may not see."""
        whole = self._versions[name]
        if not texts or self._dataset.restrictions[name].is_whole:
            return set()
        unseen = {*texts} - self._cache.texts_held(self.confined(whole), texts)
        return self._cache.texts_held(whole, unseen) if unseen else set()

    def _table(self, name: str) -> Table:
        version = self.confined(self._versions[name])
        if self._dataset.restrictions[name].conditions and lists_cells(version.definitions):
            with self._cache.opened([version]) as (copy,):
                version = replace(version, definitions=of_its_cells(copy))
        return self._cache.described([version])[0]


@dataclass(frozen=True)
class _Copies(Sequence[Table]):
    """The tables of an outline, each copied when it is first looked at."""

    outline: Contents
    called: Callable[[str], Table]

    def __len__(self) -> int:
        return len(self.outline.tables)

    @overload
    def __getitem__(self, place: int) -> Table: ...
    @overload
    def __getitem__(self, place: slice) -> list[Table]: ...
    def __getitem__(self, place: int | slice) -> Table | list[Table]:
        found = self.outline.tables[place]
        return self.called(found.name) if isinstance(found, Table) else [self.called(each.name) for each in found]


@dataclass(frozen=True)
class _ConfinedContents(Contents):
    tables: _Copies

    def compile(self, query: MetricQuery) -> tuple[Plan, list[Table]]:
        """Only the tables that it reads are copied."""
        plan, read = self.tables.outline.compile(query)
        return plan, [self.tables.called(table.name) for table in read]
