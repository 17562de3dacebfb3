"""Terms for the time between two columns of a row."""

from collections.abc import Iterator
from itertools import combinations, pairwise

import numpy as np

from tabletrace.builtin.grammar.scope import COMPARATIVES, Scope
from tabletrace.builtin.grammar.term import Term, derived
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.lexicon.lists import units
from tabletrace.views.fields import Attribute, Field


def in_order(first: Attribute, second: Attribute) -> tuple[Field, Field]:
    assert first.day
    assert second.day
    later = np.nansum(np.sign(second.day.numbers - first.day.numbers)) >= 0
    return (first.day, second.day) if later else (second.day, first.day)


def _clock_unit(scope: Scope) -> tuple[str, float, Positions] | None:
    """The hours, minutes or seconds that the question speaks of: the word, its size in seconds, and its position."""
    said = ((at, text) for at, text in enumerate(scope.sentence.texts) if text in ("hours", "minutes", "seconds"))
    return next(((text, units()[text][1], Positions.at(at)) for at, text in said), None)


def elapsed(scope: Scope) -> Iterator[Term]:
    """ "days from order to shipping"."""
    asked = _clock_unit(scope)
    cue = scope.at("elapsed") or (asked[2] if asked and asked[2] - scope.linking.named else NOWHERE)
    dates = [a for a in scope.dates if a.kind == "date"]
    for start, end in (in_order(*pair) for pair in combinations(dates[:4], 2)) if cue else ():
        support = (
            scope.date_use("start", start)
            .joined(scope.date_use("end", end))
            .adding(covered=cue | scope.at("difference", "between"))
        )
        if not all(use.mention for use in support.uses):
            support = support.assuming(f"Counted the days from {start.attributes[0].name} to {end.attributes[0].name}.")
        first, last = (field.attributes[0] for field in (start, end))
        if asked and first.moment and last.moment and first.time_of_day and last.time_of_day:
            name, seconds, said = asked
            sql = f"((epoch({last.sql}) - epoch({first.sql})) / {seconds:g})"
            numbers = np.round((last.moment.numbers - first.moment.numbers) * 86400) / seconds
            yield derived("days", name, sql, numbers, support.adding(covered=said), name)
        elif scope.at("elapsed"):
            sql = f"date_diff('day', {start.sql}, {end.sql})"
            yield derived("days", "days", sql, end.numbers - start.numbers, support, "days")


def years_between(scope: Scope) -> Iterator[Term]:
    """ "how long did he serve", where the table has a first and a last year."""
    cue = scope.at("elapsed", "spread") | scope.at("year").when(scope.at("count", "max", "min", *COMPARATIVES))
    if not (cue or "longest" in scope.sentence.texts or "shortest" in scope.sentence.texts):
        return
    years = [a.number if a.kind in ("year", "season") else a.part("year") for a in scope.dates if a.profile.has_years]
    for start, end in pairwise(filter(None, years[:3])):
        support = scope.use("start", start, unnamed_cost=0.1).joined(scope.use("end", end, unnamed_cost=0.1))
        yield derived(
            "years", "years", f"({end.sql} - {start.sql})", end.numbers - start.numbers, support.adding(covered=cue)
        )
