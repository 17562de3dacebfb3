"""Works out which dates came from today.

A query's periods hold their own rules. Any other date is matched to an end of a period that the question names. One
that matches ends which will part on another day, or none, is never guessed at: a "last month" that stays put is wrong.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache

from tabletrace.lexicon.calendar import MONTH_NAMES, MONTHS
from tabletrace.lexicon.words import name_words
from tabletrace.plans.errors import shown
from tabletrace.query import tree
from tabletrace.query.parameters import Site
from tabletrace.query.periods import Period, RelativeDay
from tabletrace.query.walking import columns_in
from tabletrace.saved.periods import Periods, read_periods
from tabletrace.saved.template import Moving, SavedError
from tabletrace.saved.values import Form, in_form, read_value

_End = RelativeDay | date
_WHOLE_FORMS = ("date", "year_month", "year")
_PARTS: dict[str, Form] = {
    **dict.fromkeys(("year", "year_in", "yr", "fy", "season", "%y"), "year"),
    **dict.fromkeys(("month", "month_in", "%m"), "month"),
    **dict.fromkeys(("day", "dayofmonth", "%d"), "day"),
    **{"isoyear": "isoyear", "quarter": "quarter", "qtr": "quarter", "week": "week", "weekofyear": "week"},
}
_OLDEST_MOVING_YEAR = 1971


@dataclass(frozen=True, eq=False)
class _Dated:
    site: Site
    form: Form
    value: str


@dataclass(frozen=True)
class _Match:
    period: Period
    end: _End
    form: Form


def date_part(subject: tree.Expression | None) -> Form | None:
    """The part of a date that an expression gives as a number, judged by its function or its column's name."""
    match subject:
        case tree.Column(_, name):
            words = [word.text for word in name_words(name) if not word.is_number]
            return _PARTS.get(words[-1]) if words and not {"per", "of"} & set(words) else None
        case tree.DatePart("year" | "quarter" as grain):
            return grain
        case tree.Call("date_part", (tree.Value(_, name), _)) | tree.Call("strftime", (_, tree.Value(_, name))):
            return _PARTS.get(name.lower())
        case tree.Opaque(sql) if sql.startswith("EXTRACT("):
            return _PARTS.get(sql.removeprefix("EXTRACT(").split()[0].lower())
    return _PARTS.get(subject.function) if isinstance(subject, tree.Call) else None


def moving_dates(
    sites: Sequence[Site], question: str, today: date, fiscal_start: int, columns: Sequence[str]
) -> dict[Site, Moving]:
    """Raises SavedError where the question is relative and some date cannot be accounted for."""
    phrases = {site: site.node.period.phrase for site in sites if isinstance(site.node, tree.During)}
    moving = {site: Moving(phrase=phrases.get(site) or "today", day=site.rule) for site in sites if site.rule}
    # The end of a period that has a rule for only its other end is known to stay put.
    ruled = {id(site.node) for site in moving}
    dated = [each for site in sites if id(site.node) not in ruled and (each := _dated(site))]
    years = sorted({int(each.value[:4]) for each in dated if each.form in _WHOLE_FORMS})
    periods = read_periods(question, today, fiscal_start, years)
    clauses = [[e for e in dated if id(e.site.clause) == key] for key in {id(each.site.clause) for each in dated}]
    matches = {each: match for clause in clauses for each, match in _matched(clause, periods, today) if match}
    moved = {each: match for each, match in matches.items() if len(set(_course(match.end, match.form))) > 1}
    for each, match in moved.items():
        assert isinstance(match.end, RelativeDay)
        suffix = each.site.text.removeprefix(each.value)
        moving[each.site] = Moving(phrase=match.period.phrase, day=match.end, form=match.form, suffix=suffix)
    unclear = [each.site.text for each in dated if each not in matches and _is_suspect(each, today)]
    unclear += _parted_from_their_year(moved, clauses)
    spelt = [site.text for site in sites if site.role != "loose" and site.literal.type == "text" and not _dated(site)]
    unclear += [text for text in (*spelt, *(() if moving else columns)) if _is_unsaid_date(text, question)]
    if not moving and any(period.is_relative for period in periods.said):
        # A table's own name for the period, such as FY25.
        unclear += [text for text in spelt if any(map(str.isdecimal, text)) and text.lower() not in question.lower()]
    if periods.relative_phrase and unclear:
        raise SavedError(
            "dates_unclear",
            f'The question says "{periods.relative_phrase}", and it is not clear how {shown(unclear[0])} in its '
            "plan should move with today. Ask again in other words, or save it with `fixed_dates: true`.",
        )
    return moving


def _dated(site: Site) -> _Dated | None:
    part, parent, text = date_part(site.meaning), site.parent, site.text.removesuffix("%").removesuffix("-")
    if isinstance(parent, tree.Call) and parent.function == "make_date":
        made: tuple[Form, ...] = ("year", "month", "day")
        form = next((f for f, argument in zip(made, parent.arguments, strict=False) if argument is site.node), None)
        # The 1s in make_date(year, 1, 1) only fill the places.
        return _Dated(site, form, text) if form and text != "1" and not columns_in(parent) else None
    if read_value("date", text[:10]) and text[10:11] in ("", " ", "T"):
        return _Dated(site, "date", text[:10])
    if read_value("month", text) or text in MONTH_NAMES:
        return _Dated(site, "month_name" if text in MONTH_NAMES else "year_month", text)
    if len(text) == 4 and text.isdecimal() and text[:2] in ("19", "20"):
        is_a_year = site.role != "loose" or (isinstance(parent, tree.Arithmetic) and parent.operator == "-")
        return _Dated(site, "isoyear" if part == "isoyear" else "year", text) if is_a_year else None
    is_a_part = len(text) <= 2 and text.isdecimal() and (part or site.role == "label")
    return _Dated(site, part or "quarter", text) if is_a_part else None


@lru_cache(maxsize=256)
def _course(end: _End, form: Form) -> tuple[str, ...]:
    """What it gives on each day of a leap year and the next. Two rules with one course are the same."""
    return tuple(in_form(_day(end, date(2024, 1, 1) + timedelta(days)), form) for days in range(731))


def _day(end: _End, today: date) -> date:
    return end if isinstance(end, date) else end.on(today)


def _end(period: Period, side: str, days: int = 0) -> _End:
    rule: RelativeDay | None = getattr(period, f"{side}_rule")
    day: date = getattr(period, side)
    return rule.moved(days=days) if rule else day + timedelta(days)


def _matched(clause: Sequence[_Dated], periods: Periods, today: date) -> list[tuple[_Dated, _Match | None]]:
    """By one period that accounts for the whole clause, such as both ends of a BETWEEN, or else one by one."""
    for named in (periods.said, periods.implied):
        if whole := [period for period in named if all(_matches(each, [period], today) for each in clause)]:
            found = [(each, _sole(_matches(each, whole, today))) for each in clause]
            if all(match for _, match in found):
                return found
            break
    return [(each, _sole(next(filter(None, _by_likelihood(each, periods, today)), []))) for each in clause]


def _by_likelihood(each: _Dated, periods: Periods, today: date) -> Iterator[list[_Match]]:
    yield _matches(each, periods.said, today)
    relative = [period for period in (*periods.said, *periods.loose) if period.is_relative]
    is_vague = periods.relative_phrase and not relative
    if each.form == "date" or (each.form == "year" and (each.site.role == "loose" or is_vague)):
        # "Overdue" and "age" depend on today without naming it.
        yield _matches(each, [Period(today, today, True, RelativeDay("day"), RelativeDay("day"), "today")], today)
    yield _matches(each, periods.implied, today)
    for slips in ((0,), (-1, 1)) if each.form in _WHOLE_FORMS else ():
        ends = [
            (period, _end(period, side, days)) for period in relative for side in ("first", "last") for days in slips
        ]
        yield [
            _Match(period, end, each.form) for period, end in ends if in_form(_day(end, today), each.form) == each.value
        ]
    # A period that the question spells out may hold it, as 2020 does "the last month of 2020".
    for period in (period for period in periods.said if not period.is_relative):
        first, after = (
            in_form(_day(end, today), each.form) for end in (_end(period, "first"), _end(period, "last", 1))
        )
        if each.form not in _WHOLE_FORMS or first <= each.value <= after:
            yield [_Match(period, _end(period, "first"), each.form)]


def _matches(each: _Dated, periods: Sequence[Period], today: date) -> list[_Match]:
    found = []
    for period in periods:
        form = "half" if each.site.role == "label" and each.form == "quarter" and period.months == 6 else each.form
        first, last, sign = _end(period, "first"), _end(period, "last"), each.site.sign
        if sign in (">=", "<", "<=", ">"):
            # `< X` ends a period at X, or at the day before X.
            ends = [first, _end(period, "last", 1)] if sign in (">=", "<") else [last, _end(period, "first", -1)]
            ends = ends if form in _WHOLE_FORMS else ends[:1]
        else:
            ends = [first, last] if form == "date" else [first] * (_course(first, form) == _course(last, form))
        # `month(day) BETWEEN 10 AND 12` has no counterpart once the three months run over a new year.
        if form in (*_WHOLE_FORMS, "week", "isoyear") or _course(first, "year") == _course(last, "year"):
            found += [_Match(period, end, form) for end in ends if in_form(_day(end, today), form) == each.value]
    return found


def _sole(matches: Sequence[_Match]) -> _Match | None:
    return matches[0] if len({_course(match.end, match.form) for match in matches}) == 1 else None


def _is_suspect(each: _Dated, today: date) -> bool:
    if each.form == "year" and not date_part(each.site.meaning):
        return abs(int(each.value) - today.year) <= 5
    return each.form not in _WHOLE_FORMS or int(each.value[:4]) >= _OLDEST_MOVING_YEAR


def _is_unsaid_date(text: str, question: str) -> bool:
    words = re.findall(r"q[1-4]\b|[a-z]+|\d+", text.lower())
    dates = (w for w in words if w in MONTHS or w in ("q1", "q2", "q3", "q4") or (len(w) == 4 and w[:2] == "20"))
    return any(word not in question.lower() for word in dates)


def _parted_from_their_year(moved: dict[_Dated, _Match], clauses: Sequence[Sequence[_Dated]]) -> Iterator[str]:
    """One `year = 2025` cannot serve both last month and the month before it, since in February they differ."""
    compared = {each: match for each, match in moved.items() if each.site.role == "compared"}
    years = [_course(match.end, "year") for match in compared.values() if match.form == "year"]
    for clause in (clause for clause in clauses if not any(each.form in _WHOLE_FORMS for each in clause)):
        for each in (each for each in clause if each in compared):
            own = _course(compared[each].end, "year")
            if any(len({int(a) - int(b) for a, b in zip(own, year, strict=True)}) > 1 for year in years):
                yield each.site.text
