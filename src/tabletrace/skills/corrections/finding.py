"""Searches for a plan that gives the expected values, and judges whether it could have given them by luck."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice

from tabletrace.lexicon.calendar import add_months
from tabletrace.plans.engine import Run
from tabletrace.plans.steps import Filter, Join, Plan, Select
from tabletrace.skills.corrections.guesses import Guess, Guesser, values_of
from tabletrace.skills.corrections.target import Target, Wanted
from tabletrace.skills.corrections.template import Template, template_of
from tabletrace.skills.corrections.wording import Parsed, Slot

MOST_LUCK = 0.05
SMALL_COUNT = 30
_MOST_HITS = 12
_PROBES = 3
_PROBED_VALUES = 200
_WINDOW = 0.25


@dataclass(frozen=True)
class Find:
    plan: Plan
    doubt: str | None
    """Why it cannot be trusted beyond this question."""


def _is_lookup(plan: Plan) -> bool:
    return all(isinstance(step, Filter | Join | Select) for step in plan.steps)


def weakness(target: Target, plan: Plan) -> str | None:
    """Why such values say little about the plan that gave them, however few plans were tried."""
    numbers = [wanted.number for wanted in target.wanted if wanted.number is not None]
    if not numbers and all(wanted.text in ("yes", "no") for wanted in target.wanted):
        return "a wrong plan gives the same yes or no half of the time"
    if not numbers:
        return None if _is_lookup(plan) else "many figures would pick the same names"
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


def _other_values(parsed: Parsed, slot: Slot) -> Iterator[Slot]:
    if slot.first and slot.last:
        for months in (-12, 12, -3) if slot.has_year else (3 - 6 * (slot.last.month > 9),):
            last = add_months(slot.last + timedelta(days=1), months) - timedelta(days=1)
            yield slot.model_copy(update={"first": add_months(slot.first, months), "last": last})
    elif slot.number is not None:
        yield from (slot.model_copy(update={"number": n}) for n in (slot.number * 2, float(slot.number // 2 + 1)))
    columns = (nodes for view in parsed.linking.views for nodes in view.graph.columns)
    for nodes in islice((nodes for nodes in columns if nodes.column.name in slot.cells), 1):
        others = (text for text in nodes.texts if text not in slot.cells.values())
        yield from (slot.model_copy(update={"cells": dict.fromkeys(slot.cells, text)}) for text in others)


def _behaviour(run: Run, parsed: Parsed, template: Template) -> list[list[object]]:
    """What a plan gives for a few siblings of the question. Plans that agree on them all are one reading."""
    slots, found = parsed.wording.slots, []
    for place, slot in enumerate(slots):
        for other in islice(_other_values(parsed, slot), _PROBES):
            plan = template.filled([*slots[:place], other, *slots[place + 1 :]])
            values = values_of(run, plan, _PROBED_VALUES)
            found.append(sorted((f"{v:.9g}" if isinstance(v, int | float) else v for v in values), key=str))
    return found


def _has_rivals(run: Run, parsed: Parsed, plans: Sequence[Plan]) -> bool:
    if len(plans) == 1:
        return False
    first, *others = (template_of(parsed.wording, plan, parsed.linking.tables) for plan in plans)
    # A rival that ignores one of the question's values is simply a worse reading.
    used = {hole.slot for hole in first.holes}
    rivals = [other for other in others if {hole.slot for hole in other.holes} >= used]
    behaviour = _behaviour(run, parsed, first) if rivals else []
    return any(_behaviour(run, parsed, rival) != behaviour for rival in rivals)


class Finder:
    """After `Interrupted`, `best` is still the best find so far."""

    def __init__(self, run: Run, parsed: Parsed, target: Target, rejected: Sequence[object]) -> None:
        self._run, self._parsed, self._target = run, parsed, target
        self._rejected = Target(rejected)
        self._tried: dict[int, set[float]] = defaultdict(set)
        self.count = 0
        self.best: Find | None = None

    def search(self) -> None:
        for guesses in Guesser(self._run, self._parsed, self._target).rounds():
            hits = self._hits(guesses)
            if not hits:
                continue
            find, is_exact = self._judged(hits)
            if self.best is None or is_exact:
                self.best = find
            # A doubtful hit that only rounds to a whole number may be hiding the real count in a later round.
            if is_exact or self.best.doubt is None or not self._target.is_whole:
                return

    def _hits(self, guesses: Iterator[Guess]) -> list[tuple[float, Plan, Guess]]:
        hits: list[tuple[float, Plan, Guess]] = []
        size = len(self._target.wanted)
        for guess in guesses:
            self.count += 1
            if len(guess.values) != size:
                continue
            self._tried[guess.parts].update(v for v in guess.values if isinstance(v, int | float) and math.isfinite(v))
            if len(hits) >= _MOST_HITS or not self._target.matches(guess.values):
                continue
            plan = guess.plan()
            if all(plan != hit[1] for hit in hits):
                values = values_of(self._run, plan, size)
                if self._target.matches(values) and self._rejected.distance(values) > 0:
                    hits.append((self._target.distance(values), plan, guess))
        return hits

    def _judged(self, hits: list[tuple[float, Plan, Guess]]) -> tuple[Find, bool]:
        tables, target = self._parsed.linking.tables, self._target
        numbers = [wanted for wanted in target.wanted if wanted.number is not None]

        def rank(hit: tuple[float, Plan, Guess]) -> tuple[float, int, bool, int]:
            used = {hole.slot for hole in template_of(self._parsed.wording, hit[1], tables).holes}
            return hit[0] * target.is_whole, -len(used), not (numbers or _is_lookup(hit[1])), hit[2].parts

        ranks = [rank(hit) for hit in hits]
        best = [hit for hit, place in zip(hits, ranks, strict=True) if place == min(ranks)]
        (distance, plan, guess), plans = best[0], [hit[1] for hit in best]
        doubt, is_exact = weakness(target, plan), target.is_whole and not distance
        if not doubt and not numbers and guess.adds_a_filter:
            doubt = "many filters would pick the same names"
        # A guess that is more far-fetched than the hit would not have been preferred to it.
        tried = {value for parts, values in self._tried.items() if parts <= max(guess.parts, 1) for value in values}
        if not doubt and numbers and math.prod(_luck(n, tried, is_exact) for n in numbers) > MOST_LUCK:
            doubt = "so many plans give values near it that one could hit it by chance"
        if not doubt and _has_rivals(self._run, self._parsed, plans):
            doubt = "plans that mean different things give the same values"
        return Find(plan, doubt), is_exact
