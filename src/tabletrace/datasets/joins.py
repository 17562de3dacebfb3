"""Which tables of a dataset may be joined, judged from keys and names alone. The planner then checks the cells."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from tabletrace.lexicon.words import name_words
from tabletrace.tables.table import Table

_LONGEST_PATH = 4
_UNIQUE_SHARE = 0.9
"""A large table's count of distinct values is an estimate."""

Edges = Mapping[str, Collection[str]]


def name_stems(name: str) -> tuple[str, ...]:
    return tuple(word.stem for word in name_words(name))


class Joins:
    def __init__(self, tables: Sequence[Table]) -> None:
        self.parents: dict[str, list[str]] = {table.name: [] for table in tables}
        self._neighbours: dict[str, list[str]] = {table.name: [] for table in tables}
        for child, parent in dict.fromkeys(_edges(tables)):
            if child != parent:
                self.parents[child].append(parent)
                self._neighbours[child].append(parent)
                self._neighbours[parent].append(child)

    def ancestors(self, names: Sequence[str]) -> dict[str, int]:
        """How many keys lead from those tables to each that they reach, the nearest first."""
        return _distances(names, self.parents)

    def around(self, names: Sequence[str]) -> dict[str, int]:
        """The same, along keys in either direction."""
        return _distances(names, self._neighbours)

    def between(self, names: Sequence[str], goal: str) -> list[str]:
        """The tables on every shortest path, so that a planner sees that there is a choice of roles."""
        for edges in (self.parents, self._neighbours):
            if goal in (distances := _distances(names, edges)):
                found, layer = [], [goal]
                for distance in range(distances[goal] - 1, 0, -1):
                    before = (each for name in layer for each in self._neighbours[name] if name in edges[each])
                    layer = [each for each in dict.fromkeys(before) if distances.get(each) == distance]
                    found += layer
                return found
        return []


def _distances(names: Sequence[str], edges: Edges) -> dict[str, int]:
    distances, layer = dict.fromkeys(names, 0), list(names)
    for distance in range(1, _LONGEST_PATH + 1):
        layer = list(dict.fromkeys(each for name in layer for each in edges[name] if each not in distances))
        distances |= dict.fromkeys(layer, distance)
    return distances


def _edges(tables: Sequence[Table]) -> Iterator[tuple[str, str]]:
    """Declared keys, and other columns whose names end in that of a table's key."""
    known = {name.casefold(): table.name for table in tables for name in (table.id, table.name)}
    keyed: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for table in tables:
        first = table.columns[0]
        if first.distinct_count >= _UNIQUE_SHARE * table.schema.row_count:
            key = name_stems(first.name)
            keyed[(*name_stems(table.name)[-1:], *key) if key == ("id",) else key].append(table.name)
    for table in tables:
        keys = table.definitions.keys
        yield from ((table.name, known[key.table.casefold()]) for key in keys if key.table.casefold() in known)
        declared = {key.column.casefold() for key in keys}
        for column in (each for each in table.columns if each.name.casefold() not in declared):
            stems = name_stems(column.name)
            parents = next((keyed[stems[start:]] for start in range(len(stems)) if stems[start:] in keyed), [])
            # Tables that merely begin with the same column are not each other's parents.
            if table.name not in parents or len(parents) == 2:
                yield from ((table.name, parent) for parent in parents)
