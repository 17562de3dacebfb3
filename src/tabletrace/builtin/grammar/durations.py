"""Terms for the time between two columns of a row."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from itertools import combinations, pairwise

import numpy as np

from tabletrace.builtin.grammar.row_measures import RowMeasure, derived
from tabletrace.builtin.grammar.scope import COMPARATIVES, Scope
from tabletrace.builtin.grammar.uses import support_for, support_for_date
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.lexicon.lists import units
from tabletrace.query.building import arithmetic, call, days_between
from tabletrace.views.attributes import Attribute, Variable


def in_order(first: Attribute, second: Attribute) -> tuple[Variable, Variable]:
    assert first.day
    assert second.day
    later = np.nansum(np.sign(second.day.numbers - first.day.numbers)) >= 0
    return (first.day, second.day) if later else (second.day, first.day)


def day_number(day: Variable) -> Variable:
    """A date as a number, so that two can be taken from each other."""
    return replace(day, expression=days_between(date(1970, 1, 1), day.expression), name="day")


def _clock_unit(scope: Scope) -> tuple[str, float, Positions] | None:
    """The hours, minutes or seconds that the question speaks of: the word, its size in seconds, and its position."""
    said = ((at, text) for at, text in enumerate(scope.sentence.texts) if text in ("hours", "minutes", "seconds"))
    return next(((text, units()[text][1], Positions.at(at)) for at, text in said), None)


def elapsed(scope: Scope) -> Iterator[RowMeasure]:
    """ "days from order to shipping"."""
    asked = _clock_unit(scope)
    cue = scope.at("elapsed") or (asked[2] if asked and asked[2] - scope.linking.named else NOWHERE)
    dates = [a for a in scope.dates if a.kind == "date"]
    for start, end in (in_order(*pair) for pair in combinations(dates[:4], 2)) if cue else ():
        support = (
            support_for_date(scope, "start", start)
            .joined(support_for_date(scope, "end", end))
            .adding(covered=cue | scope.at("difference", "between"))
        )
        if not all(use.mention for use in support.uses):
            support = support.assuming(f"Counted the days from {start.attributes[0].name} to {end.attributes[0].name}.")
        first, last = (field.attributes[0] for field in (start, end))
        if asked and first.moment and last.moment and first.time_of_day and last.time_of_day:
            name, seconds, said = asked
            apart = arithmetic(call("epoch", last.expression), "-", call("epoch", first.expression))
            yield derived(scope, "days", name, arithmetic(apart, "/", seconds), support.adding(covered=said), name)
        elif scope.at("elapsed"):
            yield derived(scope, "days", "days", days_between(start.expression, end.expression), support, "days")


def years_between(scope: Scope) -> Iterator[RowMeasure]:
    """ "how long did he serve", where the table has a first and a last year."""
    cue = scope.at("elapsed", "spread") | scope.at("year").when(scope.at("count", "max", "min", *COMPARATIVES))
    if not (cue or "longest" in scope.sentence.texts or "shortest" in scope.sentence.texts):
        return
    years = [a.number if a.kind in ("year", "season") else a.part("year") for a in scope.dates if a.profile.has_years]
    for start, end in pairwise(filter(None, years[:3])):
        support = support_for(scope, "start", start, unnamed_cost=0.1).joined(
            support_for(scope, "end", end, unnamed_cost=0.1)
        )
        apart = arithmetic(end.expression, "-", start.expression)
        yield derived(scope, "years", "years", apart, support.adding(covered=cue))
