"""Periods that depend on the earlier question's: "and March?", "the year before", "the whole year"."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from typing import TypeVar

from tabletrace.builtin.grammar.condition import Condition
from tabletrace.follow_ups.edit import Setting, taking
from tabletrace.follow_ups.predicates import about, predicates_in
from tabletrace.language.positions import Positions
from tabletrace.lexicon.calendar import MONTHS_IN
from tabletrace.query.periods import Period
from tabletrace.query.tree import During, Expression, OneOf, Value
from tabletrace.query.walking import find, rewritten

_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?![\d/-])")
_T = TypeVar("_T")
_DAYS_IN = {"week": 7, "day": 1}


def _year_of(period: Period) -> int | None:
    first, last = period.first, period.last
    return first.year if period.has_year and first and last and first.year == last.year else None


def _in_year(period: Period, year: int) -> Period:
    day = period.last or period.first
    assert day
    return replace(period.shifted(months=12 * (year - day.year)), has_year=True, first_rule=None, last_rule=None)


def _whole(year: int) -> Period:
    return Period(date(year, 1, 1), date(year, 12, 31))


def dated_by(earlier: object, root: _T) -> _T:
    """With the earlier year for each period that has none."""
    year = next(filter(None, map(_year_of, find(earlier, Period))), None)
    return rewritten(root, lambda n: _in_year(n, year) if year and isinstance(n, Period) and not n.has_year else None)


def in_context(setting: Setting, condition: Condition) -> Iterator[Condition]:
    """After February 2024, "March" is March 2024, and "2025" is February 2025 or else all of it."""
    held = [test for test in about(setting.earlier, condition.predicate) if isinstance(test, During)]
    if not (year := held and _year_of(held[0].period)):
        yield condition
        return
    old, new, every = held[0], condition.predicate, setting.fragment.says("every")
    support = condition.support.adding(covered=every)
    dated = dated_by(old, new)
    is_relative = condition.period and condition.period.assumption and setting.fragment.word("last", "ago")
    if dated != new:
        yield replace(condition, predicate=dated, support=support._replace(assumptions=()))
    elif not isinstance(new, During) or not (other := _year_of(new.period)):
        yield replace(condition, support=support)
    elif condition.period and condition.period.is_matched:
        # "The same month last year" is counted from the earlier question's month, and not from today.
        same = replace(old, period=_in_year(old.period, year - 1 if is_relative else other))
        yield replace(condition, predicate=same, support=taking(support.anchors, cost=-0.2), period=None)
    elif is_relative and (new.period.first, new.period.last) == (old.period.first, old.period.last):
        # Where "last year" is the very year that was asked about, it can only mean the one before.
        before = _moved(old, "", -1) or new
        yield replace(condition, predicate=before, support=support._replace(assumptions=()))
    elif new.period.months == 12 and old.period != _whole(year) and old.period.months < 12 and not every:
        same = replace(new, period=_in_year(old.period, other))
        yield replace(condition, predicate=same, support=support.assuming("Kept the same part of the year."))
        yield replace(condition, support=support.adding(cost=0.15))
    else:
        yield replace(condition, support=support)


def _moved(test: Expression, unit: str, steps: int) -> Expression | None:
    if isinstance(test, OneOf) and len(test.values) == 1 and isinstance(cell := test.values[0], Value):
        text, years = _YEAR.subn(lambda found: str(int(found[0]) + steps), cell.text)
        return replace(test, values=(replace(cell, text=text),)) if years == 1 and unit == "year" else None
    if not (isinstance(test, During) and (period := test.period).first and period.last and period.has_year):
        return None
    days = (period.last - period.first).days + 1
    if unit in MONTHS_IN or (not unit and period.months):
        months = MONTHS_IN.get(unit, period.months)
        return replace(test, period=period.shifted(months=steps * months)) if days <= 31 * months else None
    step = _DAYS_IN.get(unit, days)
    return replace(test, period=period.shifted(days=steps * step)) if days <= step else None


def _shifts(setting: Setting, test: Expression) -> Iterator[tuple[Expression | None, Positions]]:
    fragment, sentence = setting.fragment, setting.fragment.sentence
    same = fragment.word("same") | fragment.word("this") & fragment.word("time").shifted(-1)
    ahead = fragment.says("later") | fragment.word("next")
    back = sentence.at("before") | fragment.word("earlier") | fragment.word("last", "ago").when(same)
    for at in fragment.word(*MONTHS_IN, *_DAYS_IN, "period", "one"):
        unit = sentence.word(at) if sentence.word(at) not in ("period", "one") else ""
        near = Positions.span(max(at - 1, 0), at + 2)
        for words, steps in ((ahead & near, 1), (back & near, -1)):
            if words and at - 1 not in same:
                again = same | same.shifted(1) & fragment.says("time") | fragment.word("a") & near
                yield _moved(test, unit, steps), words | Positions.at(at) | again
    year = _year_of(test.period) if isinstance(test, During) else None
    that_year = fragment.word("year") & (fragment.word("that", "the") | fragment.says("every")).shifted(1)
    if year and that_year and isinstance(test, During):
        if every := fragment.says("every"):
            yield replace(test, period=_whole(year)), that_year | every
        for at in fragment.word(*MONTHS_IN) - that_year & sentence.at("first", "last").shifted(1):
            months = MONTHS_IN[sentence.word(at)]
            first = Period(date(year, 1, 1), date(year - 1, 12, 31))
            part = replace(first, last=first.shifted(months=months).last)
            part = part.shifted(months=(12 - months) * (at - 1 in sentence.at("last")))
            yield replace(test, period=part), that_year | Positions.span(at - 1, at + 1)


def relative_periods(setting: Setting) -> Iterator[Condition]:
    """Periods that are counted from the earlier question's, and not from today."""
    for test in dict.fromkeys(predicates_in(setting.earlier)):
        attribute = next(iter(setting.attributes(test)), None)
        is_timed = isinstance(test, During) or setting.is_timed(test)
        for predicate, words in _shifts(setting, test) if is_timed else ():
            if predicate and attribute:
                yield Condition.of(setting.scope, "period", predicate, attribute, taking(words, cost=-0.3))
