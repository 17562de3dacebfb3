"""The period that an outline's filters keep, and the periods that a follow-up makes of it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta

from tabletrace.builtin.grammar.conditions.condition import Condition
from tabletrace.follow_ups.filters import is_about_blanks, is_negative, swapped, tests_on
from tabletrace.follow_ups.fragment import FILTER, Edit, Setting
from tabletrace.follow_ups.outline import Outline
from tabletrace.language.periods.period import Period
from tabletrace.lexicon.calendar import MONTHS_IN, add_months
from tabletrace.lexicon.words import first_of, span
from tabletrace.views.fields import Attribute

Days = tuple[date, date]

_DAY = timedelta(days=1)
_RECURRING = re.compile(r"\b(dayname|isodow|dayofweek|weekday|hour)\(", re.IGNORECASE)
_PART = re.compile(r"(year|quarter|month)\(.*\) = '?(\d{1,4})'?", re.IGNORECASE)
_COMPARED = re.compile(r".*? (=|>=|<=|>|<|BETWEEN) (?:DATE )?'?([\d-]{4,10})'?(?: AND (?:DATE )?'?([\d-]{4,10})'?)?")


def is_recurring(test: str) -> bool:
    """Whether it is about weekdays or hours, which hold in any period."""
    return bool(_RECURRING.search(test))


def period_tests(setting: Setting, attribute: Attribute) -> list[str]:
    tests = tests_on(setting.earlier, setting.formulas, attribute.profile)
    return [test for test in tests if not (is_recurring(test) or is_about_blanks(test) or is_negative(test))]


def _days_in(text: str) -> Days:
    parts = [int(part) for part in text.split("-")]
    first = date(*[*parts, 1, 1][:3])
    return first, first if len(parts) == 3 else add_months(first, 12 if len(parts) == 1 else 1) - _DAY


def days_of(tests: Sequence[str]) -> Days | None:
    """The first and last day that the tests keep, if they keep one unbroken period."""
    parts = {match[1].lower(): int(match[2]) for test in tests if (match := _PART.fullmatch(test))}
    first, last = date.min, date.max
    try:
        for test in (test for test in tests if not _PART.fullmatch(test)):
            if not (match := _COMPARED.fullmatch(test)):
                return None
            (low, high), sign = _days_in(match[2]), match[1]
            high = _days_in(match[3])[1] if match[3] else high
            first = first if "<" in sign else max(first, high + _DAY if sign == ">" else low)
            last = last if ">" in sign else min(last, low - _DAY if sign == "<" else high)
        year = parts.get("year", first.year if first.year == last.year else 0)
        for grain, number in parts.items():
            low = date(year, 1 if grain == "year" else (number - 1) * MONTHS_IN[grain] + 1, 1)
            first, last = max(first, low), min(last, add_months(low, MONTHS_IN[grain]) - _DAY)
    except (ValueError, OverflowError):
        return None
    return (first, last) if date.min < first <= last < date.max else None


def _test(setting: Setting, attribute: Attribute, days: Days) -> str:
    assert attribute.day
    if attribute.kind == "year":
        sql = f"{attribute.sql} = {days[0].year}"
    else:
        sql = f"{attribute.day.sql} BETWEEN DATE '{days[0]}' AND DATE '{days[1]}'"
    return setting.formulas.adopted(sql, setting.scope.view)


def _shifted(days: Days, months: int) -> Days:
    first, last = days
    ends_a_month = (last + _DAY).day == 1
    return add_months(first, months), add_months(last + _DAY, months) - _DAY if ends_a_month else add_months(
        last, months
    )


def in_context(setting: Setting, condition: Condition) -> Iterator[tuple[str, float, tuple[str, ...]]]:
    """What a period may mean after the earlier one, each with its cost and assumptions.

    After February 2024, "March" is March 2024, and "2023" is February 2023 or else the whole year.
    """
    attribute, period, fragment = condition.attribute, condition.period, setting.fragment
    literal, notes = setting.formulas.adopted(condition.sql, setting.scope.view), condition.support.assumptions
    days = days_of(period_tests(setting, attribute))
    if not (period and days and days[0].year == days[1].year and condition.kind == "period"):
        yield literal, 0.0, notes
    elif fragment.sentence.word(first_of(period.positions)) == "last" and _is_of_the_year(setting, period):
        end = date(days[0].year, 12, 31)
        yield _dated(
            setting,
            attribute,
            period,
            replace(period, first=add_months(end + _DAY, -MONTHS_IN[period.grain]), last=end),
        )
    elif period.is_matched:
        first, last = _shifted(days, 12 * (period.last.year - days[0].year or -1))
        yield _dated(setting, attribute, period, replace(period, first=first, last=last))
    elif not period.has_year:
        yield _dated(setting, attribute, period, period.in_year(days[0].year))
    elif period.grain == "year" and days[0].year != period.first.year and (days[1] - days[0]).days < 364:
        if not fragment.says("every") and period.first.month == 1:
            first, last = _shifted(days, 12 * (period.first.year - days[0].year))
            yield _dated(setting, attribute, period, replace(period, first=first, last=last))
        yield literal, 0.0 if fragment.says("every") else 0.15, notes
    else:
        yield literal, 0.0, notes


def _is_of_the_year(setting: Setting, period: Period) -> bool:
    after = setting.scope.sentence.texts[period.positions.bit_length() :]
    return period.grain in MONTHS_IN and after[:1] == ["of"] and after[2:3] == ["year"]


def _dated(setting: Setting, attribute: Attribute, said: Period, meant: Period) -> tuple[str, float, tuple[str, ...]]:
    note = f"Took {setting.fragment.quote(said.positions)} as {meant.first} to {meant.last}, from the earlier question."
    return _test(setting, attribute, (meant.first, meant.last)), 0.0, (note,)


def neighbours(setting: Setting) -> Iterator[Edit]:
    """ "the year before", "and the next month?", "all of that year", "same month last year"."""
    fragment, sentence = setting.fragment, setting.scope.sentence
    for attribute in (a for a in setting.scope.attributes if a.day):
        old = period_tests(setting, attribute)
        days = days_of(old)
        for grain, at in (
            (g, at) for g in (*MONTHS_IN, "week", "day") for at, t in enumerate(sentence.texts) if t == g
        ):
            before, after, same = sentence.word(at - 1), sentence.word(at + 1), fragment.word("same")
            back = before in ("previous", "prior", "preceding") or after in ("before", "earlier", "prior")
            back |= before == "last" and bool(same)
            on = before in ("next", "following", "subsequent") or after in ("after", "later")
            whole = grain == "year" and (before in ("whole", "entire", "full") or before == "that")
            if not days or not (back or on or whole) or (attribute.kind == "year" and grain != "year"):
                continue
            step = -1 if back else 1
            if whole and not (back or on):
                new = date(days[0].year, 1, 1), date(days[1].year, 12, 31)
            elif grain in MONTHS_IN:
                new = _shifted(days, step * MONTHS_IN[grain])
            else:
                new = (
                    days[0] + step * _DAY * (7 if grain == "week" else 1),
                    days[1] + step * _DAY * (7 if grain == "week" else 1),
                )
            if not whole and (new[0] <= days[1] if on else new[1] >= days[0]):
                continue
            said = span(max(at - 1, 0), at + 1 + (after in ("before", "earlier", "prior", "after", "later")))
            covers = span(first_of(same), first_of(same) + 2) if same else fragment.says("every")
            test, note = _test(setting, attribute, new), f"Took {fragment.quote(said)} as {new[0]} to {new[1]}."

            def apply(outline: Outline, old: Sequence[str] = old, test: str = test) -> Outline:
                return swapped(outline, setting.formulas, set(old), (test,))

            yield Edit(FILTER, said, apply, -0.5, covers, (note,))
