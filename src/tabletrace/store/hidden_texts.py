"""Which of some texts would tell a token of cells that it may not see."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import lru_cache

from tabletrace.policies.confinement import Confinement, RestrictedTable
from tabletrace.policies.texts import texts_by_column
from tabletrace.sources.live.confining import texts_beyond_profile
from tabletrace.store.copies import ConfiningCache
from tabletrace.store.tables import Tables, TableVersion

_REMEMBERED = 2_048
_IN_SOURCE = ""
"""Stands for the column of a text that a live table has, and its profile lacks."""


@dataclass(frozen=True)
class _Search:
    """As a key of a cache. That of a whole table serves all the tokens of its dataset."""

    content_hash: str
    texts: frozenset[str]
    columns: frozenset[str] | None
    asks_source: bool
    version: TableVersion = field(compare=False)


class HiddenTexts:
    def __init__(self, tables: Tables, cache: ConfiningCache) -> None:
        self._tables, self._cache = tables, cache
        self._found = lru_cache(_REMEMBERED)(self._search)

    def hidden(
        self,
        workspace: str,
        confinement: Confinement,
        texts: Collection[str],
        *,
        asks_source: bool = True,
        only_names: bool = False,
    ) -> frozenset[str]:
        """Those that the confinement's tables hold, and only in cells which it hides. Blocks.

        Unless it `asks_source`, a live table is taken to hold what its profile does. `only_names` passes over codes
        that many rows share, such as a status.
        """
        if not (wanted := frozenset(texts)):
            return wanted

        def whole(pin: RestrictedTable) -> TableVersion:
            return self._tables.get(workspace, pin.id, pin.version).content

        def held(version: TableVersion, among: frozenset[str], columns: frozenset[str] | None) -> dict[str, set[str]]:
            return self._found(_Search(version.file.content_hash, among, columns, asks_source, version))

        confined = [(pin, whole(pin)) for pin in confinement.tables.values() if not pin.restriction.is_whole]
        found = [held(version, wanted, _naming(pin, version) if only_names else None) for pin, version in confined]
        hidden = frozenset(text for columns in found for each in columns.values() for text in each)
        for pin, version in confined:
            if hidden and not pin.restriction.closed:
                columns = held(version, wanted, None)
                if shown := frozenset(name for name in columns if columns[name] & hidden) - {*pin.restriction.hidden}:
                    copy = self._cache.confined(workspace, version, confinement)
                    hidden = hidden.difference(*held(copy, hidden, None if version.schema.live else shown).values())
        for pin in confinement.tables.values():
            if hidden and pin.restriction.is_whole:
                hidden = hidden.difference(*held(whole(pin), wanted, None).values())
        return hidden

    def _search(self, search: _Search) -> dict[str, set[str]]:
        with self._cache.opened([search.version]) as (table,):
            found = texts_by_column(table, search.texts, search.columns)
        if table.live and search.asks_source:
            rest = search.texts.difference(*found.values())
            found[_IN_SOURCE] = texts_beyond_profile(self._cache.warehouses, table.live, rest)
        return found


def _naming(pin: RestrictedTable, version: TableVersion) -> frozenset[str]:
    """Its columns of text that are hidden, that a rule tests, or whose values mostly name one row each."""
    restriction, schema = pin.restriction, version.schema
    guarded = {*restriction.hidden, *(name for each in restriction.conditions.values() for name in each.columns)}
    return frozenset(
        column.name
        for column in schema.columns
        if column.type == "text"
        and (column.name in guarded or 2 * column.distinct_count > schema.row_count - column.null_count)
    )
