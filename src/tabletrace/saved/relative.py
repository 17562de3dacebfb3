"""Works out which dates of a plan came from today, whichever planner wrote it.

A plan holds only fixed dates. Each is matched to an end of a period that the question names. One that matches ends
which will part on another day, or none at all, is never guessed at: a "last month" that stays put is a wrong number.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from sqlglot import exp

from tabletrace.lexicon.calendar import MONTH_NAMES
from tabletrace.plans.errors import shown
from tabletrace.plans.parsing import Node, column_name, function_name
from tabletrace.saved.days import Form, RelativeDay, in_form
from tabletrace.saved.literals import Site
from tabletrace.saved.periods import TODAY, TRIAL_DAYS, End, Periods, Span, day_of, moved, read_periods
from tabletrace.saved.template import Moving, SavedError

_WHOLE_FORMS: tuple[Form, ...] = ("date", "year_month", "year")
_PARTS: dict[str, Form] = {
    **dict.fromkeys(("year", "year_in", "yr", "fy", "season"), "year"),
    **{"isoyear": "isoyear", "quarter": "quarter", "qtr": "quarter", "month": "month", "month_in": "month"},
    **{"week": "week", "weekofyear": "week", "day": "day", "dayofmonth": "day"},
}
_SPELLINGS: tuple[tuple[Form, re.Pattern[str]], ...] = (
    ("date", re.compile(r"([12]\d{3}-\d\d-\d\d)([ T][0-9:.]+|%)?", re.ASCII)),
    ("year_month", re.compile(r"([12]\d{3}-\d\d)(-?%)?", re.ASCII)),
    ("year", re.compile(r"((?:19|20)\d\d)(-?%)?", re.ASCII)),
    ("month_name", re.compile(rf"({'|'.join(MONTH_NAMES)})()")),
)
_MONTH_WORDS = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTH_NAMES)
_DATE_WORDS = re.compile(rf"(?<!\d)20\d\d(?!\d)|\b(?:Q[1-4]|{_MONTH_WORDS})\b", re.IGNORECASE)
_OLDEST_MOVING_YEAR = 1971


@dataclass(frozen=True, eq=False)
class _Dated:
    site: Site
    form: Form
    value: str
    suffix: str = ""


@dataclass(frozen=True)
class _Match:
    span: Span
    end: End
    form: Form

    @property
    def course(self) -> tuple[str, ...]:
        return tuple(in_form(day_of(self.end, day), self.form) for day in TRIAL_DAYS)


def date_part(subject: Node | None) -> Form | None:
    """The part of a date that an expression gives, judged by its function or its column's name."""
    if isinstance(subject, exp.Column):
        words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", column_name(subject))
        return _PARTS.get(words[-1].lower()) if words and not {"per", "of"} & {w.lower() for w in words} else None
    if isinstance(subject, exp.Extract):
        return _PARTS.get(subject.name.lower())
    if subject is not None and function_name(subject) in ("date_part", "strftime"):
        asked = {"%m": "month", "%d": "day", "%Y": "year"}
        names = (asked.get(part.name, part.name.lower()) for part in subject.expressions if part.is_string)
        return _PARTS.get(next(names, ""))
    return _PARTS.get(function_name(subject) or "") if subject is not None else None


def moving_dates(
    sites: Sequence[Site], question: str, today: date, fiscal_start: int, columns: Sequence[str]
) -> dict[Site, Moving]:
    """Raises SavedError where the question is relative and some date of the plan cannot be accounted for."""
    dated = [each for each in map(_dated, sites) if each]
    years = {int(each.value[:4]) for each in dated if each.form in _WHOLE_FORMS}
    periods = read_periods(question, today, fiscal_start, sorted(years))
    clauses = defaultdict(list)
    for each in dated:
        clauses[each.site.clause].append(each)
    matches: dict[_Dated, _Match] = {}
    for clause in clauses.values():
        matches |= _together(clause, periods, today) or _one_by_one(clause, periods, today)
    moving = {each: match for each, match in matches.items() if len(set(match.course)) > 1}
    if periods.relative_phrase:
        unclear = [each.site.text for each in dated if each not in matches and _is_suspect(each, today)]
        unclear += _parted_from_their_year(moving, clauses.values())
        spelt = [site.text for site in sites if site.role != "loose" and site.place.quoted and not _dated(site)]
        unclear += [text for text in (*spelt, *(() if moving else columns)) if _is_unsaid_date(text, question)]
        if unclear:
            raise SavedError(
                "dates_unclear",
                f'The question says "{periods.relative_phrase}", and it is not clear how {shown(unclear[0])} in its '
                "plan should move with today. Ask again in other words, or save it with `fixed_dates: true`.",
            )
    return {
        each.site: Moving(phrase=match.span.phrase, day=match.end, form=match.form, suffix=each.suffix)
        for each, match in moving.items()
        if isinstance(match.end, RelativeDay)
    }


def _dated(site: Site) -> _Dated | None:
    part, parent = date_part(site.meaning), site.node.parent
    if parent is not None and function_name(parent) == "make_date":
        made: tuple[Form, ...] = ("year", "month", "day")
        # The 1s in make_date(year, 1, 1) only fill the places.
        is_filler = site.text == "1" or any(argument.find(exp.Column) for argument in parent.expressions)
        return None if is_filler else _Dated(site, made[site.node.index or 0], site.text)
    for form, spelling in _SPELLINGS:
        if match := spelling.fullmatch(site.text):
            if form == "year" and site.role == "loose" and not isinstance(parent, exp.Sub):
                return None
            return _Dated(site, "isoyear" if part == "isoyear" else form, match[1], match[2] or "")
    if re.fullmatch(r"[0-9]{1,2}", site.text) and (part or site.role == "label"):
        return _Dated(site, part or "quarter", site.text)
    return None


def _together(clause: Sequence[_Dated], periods: Periods, today: date) -> dict[_Dated, _Match]:
    """One period that accounts for the whole clause, such as both ends of a BETWEEN."""
    for spans in (periods.said, periods.implied):
        whole = [span for span in spans if all(_matches(each, [span], today) for each in clause)]
        found = {each: _sole(_matches(each, whole, today)) for each in clause}
        if whole:
            return {each: match for each, match in found.items() if match} if all(found.values()) else {}
    return {}


def _one_by_one(clause: Sequence[_Dated], periods: Periods, today: date) -> dict[_Dated, _Match]:
    found = {}
    for each in clause:
        options = next(filter(None, _by_likelihood(each, periods, today)), [])
        if match := _sole(options):
            found[each] = match
    return found


def _by_likelihood(each: _Dated, periods: Periods, today: date) -> Iterator[list[_Match]]:
    yield _matches(each, periods.said, today)
    is_relative = any(isinstance(span.first, RelativeDay) for span in periods.said)
    is_vague = bool(periods.relative_phrase) and not is_relative and not periods.loose
    if each.form == "date" or (each.form == "year" and (each.site.role == "loose" or is_vague)):
        # "Overdue" and "age" depend on today without naming it.
        yield _matches(each, [Span("today", TODAY, TODAY, "day")], today)
    yield _matches(each, periods.implied, today)
    if each.form in _WHOLE_FORMS:
        for slips in ((0,), (-1, 1)):
            spans = [span for span in (*periods.said, *periods.loose) if isinstance(span.first, RelativeDay)]
            ends = [(span, moved(end, days)) for span in spans for end in (span.first, span.last) for days in slips]
            yield [_Match(span, end, each.form) for span, end in ends if _gives(end, each.form, each.value, today)]
    yield [_Match(span, span.first, each.form) for span in periods.said if _lies_in(each, span)][:1]


def _matches(each: _Dated, spans: Sequence[Span], today: date) -> list[_Match]:
    found = []
    for span in spans:
        form = "half" if each.site.role == "label" and each.form == "quarter" and span.grain == "half" else each.form
        # `month(day) BETWEEN 10 AND 12` has no counterpart once the three months run over a new year.
        if form in (*_WHOLE_FORMS, "week", "isoyear") or _agree(span, "year"):
            ends = _ends(span, each.site.sign, form)
            found += [_Match(span, end, form) for end in ends if _gives(end, form, each.value, today)]
    return found


def _ends(span: Span, sign: str, form: Form) -> list[End]:
    """What a literal on that side of a comparison can be: `< X` ends a period at X, or at the day before X."""
    if sign in (">=", "<", "<=", ">"):
        near, across = (span.first, moved(span.last, 1)) if sign in (">=", "<") else (span.last, moved(span.first, -1))
        return [near, across] if form in _WHOLE_FORMS else [near]
    if form == "date":
        return [span.first, span.last]
    return [span.first] if _agree(span, form) else []


def _agree(span: Span, form: Form) -> bool:
    return _Match(span, span.first, form).course == _Match(span, span.last, form).course


def _gives(end: End, form: Form, value: str, today: date) -> bool:
    return in_form(day_of(end, today), form) == value


def _sole(matches: Sequence[_Match]) -> _Match | None:
    return matches[0] if len({match.course for match in matches}) == 1 else None


def _lies_in(each: _Dated, span: Span) -> bool:
    """Whether a period that the question spells out holds the literal, as 2020 does "the last month of 2020"."""
    if not (isinstance(span.first, date) and isinstance(span.last, date)):
        return False
    if each.form not in _WHOLE_FORMS:
        return True
    return in_form(span.first, each.form) <= each.value <= in_form(day_of(moved(span.last, 1), span.last), each.form)


def _is_suspect(each: _Dated, today: date) -> bool:
    if each.form == "year" and not date_part(each.site.meaning):
        return abs(int(each.value) - today.year) <= 5
    return each.form not in _WHOLE_FORMS or int(each.value[:4]) >= _OLDEST_MOVING_YEAR


def _is_unsaid_date(text: str, question: str) -> bool:
    return any(word.casefold() not in question.casefold() for word in _DATE_WORDS.findall(text))


def _parted_from_their_year(moving: dict[_Dated, _Match], clauses: Iterable[Sequence[_Dated]]) -> Iterator[str]:
    """One `year = 2025` cannot serve both last month and the month before it, since in February they differ."""
    years = [match for each, match in moving.items() if match.form == "year" and each.site.role == "compared"]
    for clause in clauses:
        for each in () if any(other.form in _WHOLE_FORMS for other in clause) else clause:
            if each in moving and each.site.role == "compared":
                own = _Match(moving[each].span, moving[each].end, "year").course
                if any(len({int(a) - int(b) for a, b in zip(own, year.course, strict=True)}) > 1 for year in years):
                    yield each.site.text
