"""A dataset as a token sees it. Every request of a token gets its tables and its model from here."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import overload

from tabletrace.datasets.contents import Contents
from tabletrace.plans.steps import Plan
from tabletrace.policies.confinement import Confinement, RestrictedTable
from tabletrace.policies.copying import lists_cells, of_its_cells
from tabletrace.policies.hiding import (
    Omissions,
    masked_definitions,
    omissions_of,
    outline_of,
    visible_definitions,
    with_values,
)
from tabletrace.policies.masking import Masker, possible_cells
from tabletrace.policies.policy import Attributes
from tabletrace.policies.restrictions import Restriction
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.store.copies import ConfiningCache
from tabletrace.store.hidden_texts import HiddenTexts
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
    def masker(self) -> Masker:
        return Masker.of(self.whole.model, self.tables)

    @cached_property
    def written(self) -> frozenset[str]:
        """The texts that admins wrote, and may have taken from cells."""
        return frozenset(possible_cells(self.whole.model, *(table.definitions for table in self.tables)))


class View:
    """Its methods block, since a table's copy is made when it is first needed."""

    def __init__(
        self,
        table_cache: ConfiningCache,
        texts: HiddenTexts,
        workspace: str,
        dataset: Restricted,
        attributes: Attributes,
    ) -> None:
        self._cache, self._texts, self._workspace, self._dataset = table_cache, texts, workspace, dataset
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
        self._confinement = Confinement(attributes=attributes, tables=tables)
        whole, masker = dataset.whole, dataset.masker
        values = self.hidden_in_definitions(dataset.written)
        self.omissions = with_values(dataset.omissions, values, masker, whole.model, dataset.tables, dataset.outlines)
        outlines = [replace(t, definitions=masked_definitions(t, self.omissions, masker)) for t in dataset.outlines]
        self.outline = replace(whole, model=self.omissions.for_queries(whole.model), tables=outlines)
        """Enough to compile a metric query, with no copy made."""
        model, seen = self.omissions.applied_to(whole.model), _Copies(self.outline, cache(self._table))
        self.contents: Contents = _ConfinedContents(whole.dataset_id, whole.model_version, model, seen)

    def confinement_of(self, table_ids: Collection[str]) -> Confinement:
        """What a job on those tables stores."""
        needed = self._confinement.of(name for name, each in self._versions.items() if each.id in table_ids)
        return needed.model_copy(update={"omissions": self.omissions})

    def confined(self, version: TableVersion) -> TableVersion:
        """One of its tables under its name in the dataset, with whatever definitions the caller has given it."""
        (table,), dataset = self._cache.described([version]), self._dataset
        table = replace(table, definitions=visible_definitions(table, dataset.tables, dataset.restrictions))
        # A saved question brings definitions of its own, and taught ones.
        values = self.omissions.values | self.hidden_in_definitions(possible_cells(table.definitions) - dataset.written)
        said = masked_definitions(table, self.omissions.model_copy(update={"values": values}), dataset.masker)
        copy = replace(self._cache.confined(self._workspace, version, self._confinement), definitions=said)
        if dataset.restrictions[table.name].conditions and lists_cells(said):
            with self._cache.opened([copy]) as (opened,):
                return replace(copy, definitions=of_its_cells(opened))
        return copy

    def hidden_texts(self, texts: Collection[str]) -> frozenset[str]:
        """Those that the dataset holds only in cells which the token may not see."""
        return self._texts.hidden(self._workspace, self._confinement, texts)

    def hidden_in_definitions(self, texts: Collection[str]) -> frozenset[str]:
        """It asks no source. Live rows may take on a code at any time, so there a code is not held to be hidden."""
        is_live = self._dataset.masker.is_live
        return self._texts.hidden(self._workspace, self._confinement, texts, asks_source=False, only_names=is_live)

    def _table(self, name: str) -> Table:
        return self._cache.described([self.confined(self._versions[name])])[0]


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
