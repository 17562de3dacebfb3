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
from tabletrace.query.periods import UNITS, Period, RelativeDay
from tabletrace.query.tree import AnyOf, During, Expression, OneOf, Value
from tabletrace.query.walking import find, rewritten

_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?![\d/-])")
_T = TypeVar("_T")
_DAYS_IN = {"week": 7, "day": 1}
_BACK = ("previous", "prior", "preceding")
_AHEAD = ("next", "following", "subsequent")


def _year_of(period: Period) -> int | None:
    first, last = period.first, period.last
    return first.year if period.has_year and first and last and first.year == last.year else None


def _in_year(period: Period, year: int) -> Period:
    """An open end is that of the year."""
    day = period.last or period.first
    assert day
    moved, whole = period.shifted(months=12 * (year - day.year)), _whole(year)
    return Period(moved.first or whole.first, moved.last or whole.last)


def _whole(year: int) -> Period:
    return Period(date(year, 1, 1), date(year, 12, 31))


def dated_by(earlier: object, root: _T) -> _T:
    """With the earlier year for each period that has none."""
    year = next(filter(None, map(_year_of, find(earlier, Period))), None)
    return rewritten(root, lambda n: _in_year(n, year) if year and isinstance(n, Period) and not n.has_year else None)


def in_context(setting: Setting, condition: Condition) -> Iterator[Condition]:
    """After February 2024, "March" is March 2024, and "2025" is February 2025 or else all of it."""
    fragment, new, support = setting.fragment, condition.predicate, condition.support
    held = [test for test in about(setting.earlier, new) if isinstance(test, During)]
    said = fragment.quote(support.anchors)
    if held and condition.period and support.anchors.overlaps(fragment.word(*_BACK, *_AHEAD)):
        support = support.doubting(f"Counted {said} from today, and not from the earlier question's period.")
    days = (t.period for t in predicates_in(setting.earlier) if isinstance(t, During))
    if condition.kind == "weekday" and any(period.first == period.last for period in days):
        support = support.doubting(f"Kept the earlier day, if it is {said}.")
    is_bounded = any(not (test.period.first and test.period.last) for test in held)
    is_plain = fragment.word("in", "during", "for", "only", "just") or (
        condition.period and condition.period.assumption
    )
    if is_bounded and condition.kind == "period" and not is_plain:
        support = support.doubting(f"Took {said} alone, and not as the new end of the earlier period.")
    is_open = isinstance(new, During) and not (new.period.has_year or (new.period.first and new.period.last))
    listed = tuple(test for test in about(setting.earlier, new) if isinstance(test, AnyOf))
    if not (held or is_open) and len({_year_of(period) for period in find(listed, Period)}) == 1:
        dated = dated_by(listed, new)
        yield replace(condition, predicate=dated, support=support._replace(assumptions=()) if dated != new else support)
        return
    if not (year := held and _year_of(held[0].period)):
        is_unclear = is_open and condition.attribute.profile.has_years
        yield replace(condition, support=support.doubting(f"Took {said} in every year." if is_unclear else None))
        return
    old, every = held[0], fragment.says("every")
    support = support.adding(covered=every)
    dated = dated_by(old, new)
    is_relative = condition.period and condition.period.assumption and fragment.word("last", "ago")
    if dated != new:
        if is_open and old.period.months != 12:
            support = support.doubting(f"Took {said} within {year}, and not within the earlier question's period.")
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
    elif new.period.months == 12 and other != year and old.period.months < 12 and not every:
        # After "the last 30 days", a year is as likely to be all of it, unless the two are set side by side.
        is_alike = fragment.says("compares") | fragment.word("same", "than") | setting.scope.at("change", "fall")
        same = replace(new, period=_in_year(old.period, other))
        yield replace(condition, predicate=same, support=support.assuming("Kept the same part of the year."))
        yield replace(condition, support=support.adding(cost=0.15 * bool(is_alike or not old.period.is_relative)))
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
        return replace(test, period=period.shifted(months=steps * months)) if days <= 31 * months * abs(steps) else None
    step = _DAYS_IN.get(unit, days)
    return replace(test, period=period.shifted(days=steps * step)) if days <= step * abs(steps) else None


def _around(test: Expression, unit: str) -> Expression | None:
    """The calendar's month, quarter or year that has the whole period in it."""
    if not (isinstance(test, During) and (period := test.period).first and period.last and period.has_year):
        return None
    start = RelativeDay(UNITS[unit])
    first, last = start.on(period.first), start.moved(months=MONTHS_IN[unit], days=-1).on(period.first)
    return replace(test, period=Period(first, last)) if period.last <= last else None


def _adjoining(test: Expression, unit: str, steps: int) -> Expression | None:
    """The units next to its period. The quarter before March is Q4, though the year before it is another March."""
    if not (isinstance(test, During) and (period := test.period).first and period.last and period.has_year):
        return _moved(test, unit, steps) if abs(steps) == 1 else None
    months, days = steps * MONTHS_IN.get(unit, 0), steps * _DAYS_IN.get(unit, 0)
    far, near = period.shifted(months=months, days=days), period.bounding("<" if steps < 0 else ">")
    opening, closing = (far, near) if steps < 0 else (near, far)
    stretch = replace(opening, last=closing.last, last_rule=closing.last_rule)
    if abs(steps) > 1 and unit:
        return replace(test, period=stretch)
    if unit in ("", "year") or (stretch.first, stretch.last) == (far.first, far.last):
        return _moved(test, unit, steps)
    return _moved(around, unit, steps) if unit in MONTHS_IN and (around := _around(test, unit)) else None


def _shifts(setting: Setting, test: Expression) -> Iterator[tuple[Expression | None, Positions]]:
    fragment, sentence = setting.fragment, setting.fragment.sentence
    same = fragment.word("same") | fragment.word("this") & fragment.word("time").shifted(-1)
    again = same | same.shifted(1) & fragment.says("time")
    ahead = fragment.says("later") | fragment.word(*_AHEAD)
    back = sentence.at("before") | fragment.word("earlier", *_BACK) | fragment.word("last", "ago").when(same)
    counts = {q.end: q for q in fragment.linking.quantities if q.is_count}
    for at, word in enumerate(sentence.texts):
        unit, count = word.removesuffix("s") if at in counts else word, counts.get(at)
        start, number = (count.start, int(count.value)) if count else (at, 1)
        if unit not in (*MONTHS_IN, *_DAYS_IN, "period", "one") or start - 1 in same:
            continue
        unit, near = "" if unit in ("period", "one") else unit, Positions.span(max(start - 1, 0), at + 2)
        is_beside = sentence.word(start - 1) in ("the", *_BACK, *_AHEAD) and not same
        for words, steps in ((ahead & near, number), (back & near, -number)):
            if words:
                words |= Positions.span(start, at + 1) | again | fragment.word("a") & near
                yield (_adjoining if is_beside else _moved)(test, unit, steps), words
        if unit in MONTHS_IN and not count and start - 1 in fragment.says("every") - fragment.word("any", "every"):
            yield _around(test, unit), Positions.span(start - 1, at + 1)
    year = _year_of(test.period) if isinstance(test, During) else None
    that_year = fragment.word("year") & (fragment.word("that", "the") | fragment.says("every")).shifted(1)
    if year and that_year and isinstance(test, During):
        if every := fragment.says("every") - that_year.shifted(-1):
            yield _around(test, "year"), that_year | every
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
