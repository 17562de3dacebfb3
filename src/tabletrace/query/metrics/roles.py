"""Whether a question settles the way by which a plan reaches a table, where there are several."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tabletrace.plans.wording import listed
from tabletrace.query.metrics.defining import column_named, names_of, spoken
from tabletrace.query.metrics.mentions import Question
from tabletrace.query.metrics.reach import Hop, Reach
from tabletrace.tables.table import Table

Join = frozenset[tuple[str, str]]
"""The table and the column at each end."""
_Path = tuple[Hop, ...]


def _steps(start: str, path: _Path) -> Iterator[tuple[str, Hop]]:
    """Each hop, after the model that it leaves."""
    return zip([start, *(hop.model for hop in path)], path, strict=False)


@dataclass(frozen=True)
class Roles:
    question: Question
    reach: Reach
    homes: Mapping[str, Table]
    """By model, the tables that the plan reads."""
    joins: set[Join]

    def doubts(self, starts: Sequence[str]) -> Iterator[str]:
        for start in starts:
            ways: dict[str, list[_Path]] = {}
            for path in self.reach.paths(start)[1:]:
                if table := self.homes.get(path[-1].model):
                    ways.setdefault(table.name, []).append(path)
            for target, paths in ways.items():
                taken = [path for path in paths if self._is_taken(start, path)]
                if not all(self._beats(start, path, rival) for path in taken for rival in paths if rival not in taken):
                    names = dict.fromkeys(" of ".join(spoken(hop.entity) for hop in path[::-1]) for path in paths)
                    options = listed(list(names)[:5], "or")
                    yield f"{target} can be reached as {options}, and the question does not settle which."

    def _end(self, model: str, entity: str) -> tuple[str, str] | None:
        table = self.homes.get(model)
        column = table and column_named(table, entity, self.reach.declared.models[model].entities[entity].expr)
        return (table.name, column.name) if table and column else None

    def _is_taken(self, start: str, path: _Path) -> bool:
        ends = ({self._end(model, hop.entity), self._end(hop.model, hop.entity)} for model, hop in _steps(start, path))
        return all(each in self.joins for each in ends)

    def _beats(self, start: str, path: _Path, rival: _Path) -> bool:
        """It is named and the rival is not; or neither is, and it is the nearer or the default."""
        if self._is_named(start, rival, path):
            return False
        ours, theirs = ((len(each), not self.reach.is_default(start, each)) for each in (path, rival))
        return ours < theirs or self._is_named(start, path, rival)

    def _is_named(self, start: str, path: _Path, other: _Path) -> bool:
        """By a word that tells it from the other."""
        theirs = {name.casefold() for name in self._names(start, other)}
        return self.question.names(name for name in self._names(start, path) if name.casefold() not in theirs)

    def _names(self, start: str, path: _Path) -> Iterator[str]:
        models = self.reach.declared.models
        for model, hop in _steps(start, path):
            yield from names_of(hop.entity, models[model].entities[hop.entity])
            yield from names_of(hop.model, models[hop.model])
