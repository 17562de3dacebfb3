"""Which of some texts would tell a token of cells that it may not see."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import lru_cache

from tabletrace.policies.confinement import Confinement, RestrictedTable
from tabletrace.policies.texts import texts_by_column
from tabletrace.store.copies import ConfiningCache
from tabletrace.store.tables import Tables, TableVersion

_REMEMBERED = 2_048


@dataclass(frozen=True)
class _Search:
    """As a key of a cache. That of a whole table serves all the tokens of its dataset."""

    content_hash: str
    texts: frozenset[str]
    columns: frozenset[str] | None
    version: TableVersion = field(compare=False)


class HiddenTexts:
    def __init__(self, tables: Tables, cache: ConfiningCache) -> None:
        self._tables, self._cache = tables, cache
        self._found = lru_cache(_REMEMBERED)(self._search)

    def hidden(self, workspace: str, confinement: Confinement, texts: Collection[str]) -> frozenset[str]:
        """Those that the confinement's tables hold, and only in cells which it hides. Blocks."""
        if not (wanted := frozenset(texts)):
            return wanted

        def whole(pin: RestrictedTable) -> TableVersion:
            return self._tables.get(workspace, pin.id, pin.version).content

        confined = [(pin, whole(pin)) for pin in confinement.tables.values() if not pin.restriction.is_whole]
        found = [self._held(version, wanted) for _, version in confined]
        hidden = frozenset(text for columns in found for held in columns.values() for text in held)
        for (pin, version), columns in zip(confined, found, strict=True):
            shown = frozenset(name for name in columns if columns[name] & hidden) - {*pin.restriction.hidden}
            if shown and not pin.restriction.closed:
                copy = self._cache.confined(workspace, version, confinement)
                hidden = hidden.difference(*self._held(copy, hidden, shown).values())
        for pin in confinement.tables.values():
            if hidden and pin.restriction.is_whole:
                hidden = hidden.difference(*self._held(whole(pin), wanted).values())
        return hidden

    def _held(
        self, version: TableVersion, texts: frozenset[str], columns: frozenset[str] | None = None
    ) -> dict[str, set[str]]:
        return self._found(_Search(version.file.content_hash, texts, columns, version))

    def _search(self, search: _Search) -> dict[str, set[str]]:
        with self._cache.opened([search.version]) as (table,):
            return texts_by_column(table, search.texts, search.columns)
