"""Searches for a query that gives the expected values, and judges whether it could have given them by luck."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from tabletrace.plans.engine import Run
from tabletrace.query.tree import Query
from tabletrace.skills.corrections.guesses import Guesser
from tabletrace.skills.corrections.measures import Guess
from tabletrace.skills.corrections.running import values_of
from tabletrace.skills.corrections.target import Target, Wanted
from tabletrace.skills.corrections.template import Slotted
from tabletrace.skills.corrections.wording import Parsed, Slot

MOST_LUCK = 0.05
SMALL_COUNT = 30
_MOST_HITS = 12
_PROBES = 3
_PROBED_VALUES = 200
_WINDOW = 0.25


def weakness(target: Target, is_a_lookup: bool) -> str | None:
    """Why such values say little about the plan that gave them, however few plans were tried."""
    numbers = [wanted.number for wanted in target.wanted if wanted.number is not None]
    if not numbers and all(wanted.text in ("yes", "no") for wanted in target.wanted):
        return "a wrong plan gives the same yes or no half of the time"
    if not numbers:
        return None if is_a_lookup else "many figures would pick the same names"
    if len(numbers) < 3 and all(number.is_integer() and abs(number) < SMALL_COUNT for number in numbers):
        return "many plans give such a small count"
    return None


def _luck(wanted: Wanted, tried: set[float], is_exact: bool) -> float:
    """The chance that a wrong guess lands on the value: the guesses near it, over the values that could be there."""
    if not wanted.number:
        return 1.0
    near = [value for value in tried if 0 < abs(value - wanted.number) <= _WINDOW * abs(wanted.number)]
    step = wanted.step
    if is_exact:
        near = [value for value in near if value == round(value)]
        if len(near) >= 3:
            step = math.gcd(round(wanted.number), *map(round, near))
    others = sum(wanted.distance(value) == math.inf for value in near)
    return min(1.0, (others + 0.5) * step / (2 * _WINDOW * abs(wanted.number)))


def is_a_lookup(query: Query) -> bool:
    return not (query.measures or query.top or query.start or query.shift)


def _other_values(parsed: Parsed, slot: Slot) -> Iterator[Slot]:
    if slot.first and slot.last:
        for months in (-12, 12, -3) if slot.has_year else (3 - 6 * (slot.last.month > 9),):
            period = slot.period.shifted(months=months)
            yield slot.model_copy(update={"first": period.first, "last": period.last, "rules": (None, None)})
    elif slot.number is not None:
        yield from (slot.model_copy(update={"number": n}) for n in (slot.number * 2, float(slot.number // 2 + 1)))
    columns = (nodes for view in parsed.linking.views for nodes in view.graph.columns)
    for nodes in islice((nodes for nodes in columns if nodes.column.name in slot.cells), 1):
        others = (text for text in nodes.texts if text not in slot.cells.values())
        yield from (slot.model_copy(update={"cells": dict.fromkeys(slot.cells, text)}) for text in others)


class QueryFinder:
    """After `Interrupted`, `best` is still the best find so far."""

    def __init__(self, run: Run, parsed: Parsed, target: Target, rejected: Sequence[object]) -> None:
        self._run, self._parsed, self._target, self._model = run, parsed, target, parsed.linking.model
        self._rejected = Target(rejected)
        self._tried: dict[int, set[float]] = defaultdict(set)
        self.count = 0
        self.best: Query | None = None
        self.doubt: str | None = None
        """Why it cannot be trusted beyond this question."""

    def search(self) -> None:
        for guesses in Guesser(self._run, self._parsed, self._target).rounds():
            if not (hits := self._hits(guesses)):
                continue
            query, doubt, is_exact = self._judged(hits)
            if self.best is None or is_exact:
                self.best, self.doubt = query, doubt
            # A doubtful hit that only rounds to a whole number may be hiding the real count in a later round.
            if is_exact or self.doubt is None or not self._target.is_whole:
                return

    def _hits(self, guesses: Iterator[Guess]) -> dict[Query, tuple[float, Guess]]:
        hits: dict[Query, tuple[float, Guess]] = {}
        size = len(self._target.wanted)
        for guess in guesses:
            self.count += 1
            if len(guess.values) != size:
                continue
            self._tried[guess.parts].update(v for v in guess.values if isinstance(v, int | float) and math.isfinite(v))
            if len(hits) < _MOST_HITS and self._target.matches(guess.values) and guess.query not in hits:
                values = values_of(self._run, self._model, guess.query, size)
                if self._target.matches(values) and self._rejected.distance(values) > 0:
                    hits[guess.query] = (self._target.distance(values), guess)
        return hits

    def _judged(self, hits: dict[Query, tuple[float, Guess]]) -> tuple[Query, str | None, bool]:
        target = self._target
        numbers = [wanted for wanted in target.wanted if wanted.number is not None]
        slotted = {query: Slotted(self._parsed.wording, query, self._model) for query in hits}
        ranks = {
            query: (distance * target.is_whole, -len(slotted[query].used), not (numbers or is_a_lookup(query)), g.parts)
            for query, (distance, g) in hits.items()
        }
        query, *rivals = (query for query in hits if ranks[query] == min(ranks.values()))
        distance, guess = hits[query]
        doubt, is_exact = weakness(target, is_a_lookup(query)), target.is_whole and not distance
        if not doubt and not numbers and guess.condition:
            doubt = "many filters would pick the same names"
        # A guess that is more far-fetched than the hit would not have been preferred to it.
        tried = {value for parts, values in self._tried.items() if parts <= max(guess.parts, 1) for value in values}
        if not doubt and numbers and math.prod(_luck(n, tried, is_exact) for n in numbers) > MOST_LUCK:
            doubt = "so many plans give values near it that one could hit it by chance"
        if not doubt and rivals:
            behaviour = self._behaviour(slotted[query])
            if any(self._behaviour(slotted[rival]) != behaviour for rival in rivals):
                doubt = "plans that mean different things give the same values"
        return query, doubt, is_exact

    def _behaviour(self, slotted: Slotted) -> list[list[object]]:
        """What a query gives for a few siblings of the question. Queries that agree on them all are one reading."""
        slots, found = self._parsed.wording.slots, []
        for place, slot in enumerate(slots):
            for other in islice(_other_values(self._parsed, slot), _PROBES):
                query = slotted.filled(
                    [*slots[:place], other, *slots[place + 1 :]], self._parsed.linking.question.today
                )
                values = values_of(self._run, self._model, query, _PROBED_VALUES)
                found.append(sorted((f"{v:.9g}" if isinstance(v, int | float) else v for v in values), key=str))
        return found
