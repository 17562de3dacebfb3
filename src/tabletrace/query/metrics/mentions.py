"""Which of a model's metrics and roles a question names."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tabletrace.lexicon.words import stems
from tabletrace.query.metrics.defining import names_of
from tabletrace.semantics.declared import DeclaredModel

_COUNTING = [stems(words) for words in ("how many", "number of", "count of", "count", "total")]


@dataclass(frozen=True)
class Mention:
    metrics: tuple[str, ...]
    """Those that the words may mean."""
    is_a_thing: bool
    """Whether the words may only say what is spoken of, as "customers" does in "revenue from new customers"."""


class Question:
    def __init__(self, text: str) -> None:
        self._stems = stems(text)

    def places(self, name: str) -> Iterator[range]:
        wanted = stems(name)
        for start in range(len(self._stems)) if wanted else ():
            if self._stems[start : start + len(wanted)] == wanted:
                yield range(start, start + len(wanted))

    def names(self, names: Iterable[str]) -> bool:
        return any(place for name in names for place in self.places(name))

    def mentions(self, model: DeclaredModel) -> list[Mention]:
        """Words that are part of a longer name, as "sales" is of "sales rep", name no metric of their own."""
        metrics: dict[range, dict[str, None]] = {}
        for name, metric in model.metrics.items():
            for place in (place for each in names_of(name, metric) for place in self.places(each)):
                metrics.setdefault(place, {})[name] = None
        parts = [
            part
            for name, each in model.models.items()
            for part in ((name, each), *each.entities.items(), *each.dimensions.items())
        ]
        things = (
            {place for part in parts for each in names_of(*part) for place in self.places(each)} if metrics else set()
        )
        return [
            Mention(tuple(names), place in things and not self._is_counted(place))
            for place, names in metrics.items()
            if not any(set(place) < set(other) for other in (*metrics, *things))
        ]

    def _is_counted(self, place: range) -> bool:
        return any(self._stems[: place.start][-len(words) :] == words for words in _COUNTING)
