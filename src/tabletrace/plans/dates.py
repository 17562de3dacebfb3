"""Functions of dates and times."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from tabletrace.lexicon.calendar import MONTH_NAMES, WEEKDAYS
from tabletrace.plans.comparisons import moment_literal
from tabletrace.plans.errors import StepError, shown, unknown
from tabletrace.plans.sql import string
from tabletrace.plans.terms import (
    MOMENTS,
    MONTH,
    CheckedExpression,
    as_number,
    as_text,
    computed,
    in_utc,
    string_literal,
    written,
)

_CLOCK_PARTS = ("hour", "minute", "second")
PARTS = (
    *("year", "quarter", "month", "week", "day", "decade", "century", "isoyear", "isodow", "yearweek"),
    *("dayofweek", "dayofmonth", "dayofyear", "weekday", "weekofyear", *_CLOCK_PARTS),
)
_SPANS = ("decade", "year", "quarter", "month", "week", "day", *_CLOCK_PARTS)
_CALENDARS = {
    "%A": WEEKDAYS,
    "%B": MONTH_NAMES,
    "%a": tuple(name[:3] for name in WEEKDAYS),
    "%b": tuple(name[:3] for name in MONTH_NAMES),
}
_INTERVAL = re.compile(r"\s*(-?\d{1,9})\s*([a-z]+)", re.ASCII)


def as_moment(term: CheckedExpression, use: str) -> CheckedExpression:
    if term.type in MOMENTS:
        return term
    if isinstance(term.literal, str) and (moment := moment_literal(term.literal)):
        return moment
    if term.literal is not None:
        advice = "write a date as '2024-01-31'"
    elif term.type == "text":
        advice = f"use year_in({term.name}), month_in({term.name}) or date_in({term.name}) to read a date in text"
    else:
        advice = "use it as it is, or build a date with make_date(year, month, day)"
    raise StepError(f"{use} needs a date, but {term.name} is of type {term.type}; {advice}")


def part(name: str, term: CheckedExpression) -> CheckedExpression:
    name = {"dow": "dayofweek", "doy": "dayofyear"}.get(name, name.removesuffix("s"))
    if name == "epoch":
        return epoch(name, [term])
    if name not in PARTS:
        raise unknown("date part", name, PARTS)
    if name in _CLOCK_PARTS and term.type == "duration":
        seconds = f"CAST(floor({term.sql}) AS BIGINT)"
        sql = {"hour": f"({seconds} // 3600)", "minute": f"({seconds} // 60 % 60)", "second": f"({seconds} % 60)"}[name]
        return replace(computed(sql, "integer", [term]), is_label=True)
    if name in _CLOCK_PARTS and term.type == "text":
        text = written(term).sql
        formats = "['%I:%M %p', '%I:%M:%S %p', '%I:%M%p']"
        subject = f"coalesce(CAST(try_strptime({text}, {formats}) AS TIME), TRY_CAST({text} AS TIME))"
    else:
        subject = as_moment(term, f"{name}()").sql
    return replace(computed(f"{name}({subject})", "integer", [term], digits=6), is_label=True)


def named_part(name: str, terms: Sequence[CheckedExpression]) -> CheckedExpression:
    return part(string_literal(terms[0], f"the first argument of {name}()").lower(), terms[1])


def _span(text: str) -> str:
    span = text.lower().removesuffix("s")
    if span not in _SPANS:
        raise unknown("date part", text, _SPANS)
    return span


def truncate(name: str, terms: Sequence[CheckedExpression]) -> CheckedExpression:
    span = _span(string_literal(terms[0], f"the first argument of {name}(), such as 'month',"))
    sql = f"date_trunc('{span}', {as_moment(terms[1], f'{name}()').sql})"
    if span in _CLOCK_PARTS:
        return computed(sql, "datetime", terms)
    return computed(f"CAST({sql} AS DATE)", "date", terms, unit=MONTH if span == "month" else None)


def difference(name: str, terms: Sequence[CheckedExpression]) -> CheckedExpression:
    span = _span(string_literal(terms[0], f"the first argument of {name}(), such as 'day',"))
    moments = [as_moment(term, f"{name}()") for term in terms[1:]]
    # Days and longer spans are counted on the calendar, as they were written.
    start, end = (term.sql for term in (in_utc(*moments) if span in _CLOCK_PARTS else moments))
    return computed(f"{name}('{span}', {start}, {end})", "integer", terms, unit=f"{span}s", digits=12)


def calendar_name(name: str, terms: Sequence[CheckedExpression]) -> CheckedExpression:
    named = computed(f"{name}({as_moment(terms[0], f'{name}()').sql})", "text", terms)
    return replace(named, calendar=WEEKDAYS if name == "dayname" else MONTH_NAMES)


def day(name: str, terms: Sequence[CheckedExpression]) -> CheckedExpression:
    if name == "date":
        return cast(terms[0], "date")
    return computed(f"last_day({as_moment(terms[0], 'last_day()').sql})", "date", terms)


def cast(term: CheckedExpression, kind: Literal["date", "datetime"]) -> CheckedExpression:
    if term.literal is not None:
        term = as_moment(term, "a cast")
    if term.type == kind:
        return term
    if term.type != "text":
        term = as_moment(term, "a cast")
    return computed(f"TRY_CAST({term.sql} AS {'DATE' if kind == 'date' else 'TIMESTAMP'})", kind, [term])


def as_instants(terms: Sequence[CheckedExpression]) -> Sequence[CheckedExpression]:
    """The sides of a comparison as SQL has them: where one has a time of day, a date is its midnight."""
    if not any(term.type in MOMENTS for term in terms):
        return terms
    read = [(moment_literal(term.literal) if isinstance(term.literal, str) else None) or term for term in terms]
    if not any(term.type == "datetime" for term in read):
        return terms
    return [cast(term, "datetime") if term.type == "date" else term for term in read]


def in_zone(name: str, terms: Sequence[CheckedExpression]) -> CheckedExpression:
    """in_zone(x, 'UTC', 'Asia/Tokyo'): a time in the first zone as the second one's clocks show it."""
    moment = as_moment(terms[0], f"{name}()")
    old, new = (string(string_literal(term, f"a zone in {name}()")) for term in terms[1:])
    if moment.type == "date":
        return moment
    return computed(f"timezone({new}, timezone({old}, {moment.sql}))", "datetime", [moment])


def _pattern(term: CheckedExpression, name: str) -> str:
    pattern = string_literal(term, f"the format in {name}()")
    if len(pattern) > 100 or "%z" in pattern.lower():
        raise StepError(f"the format in {name}() may have at most 100 characters, and no time zone")
    return pattern


def read(name: str, terms: Sequence[CheckedExpression]) -> CheckedExpression:
    pattern = _pattern(terms[1], name)
    sql = f"try_strptime({as_text(terms[0]).sql}, {string(pattern)})"
    if re.search("%-?[HIMSTXcf]", pattern):
        return computed(sql, "datetime", terms)
    return computed(f"CAST({sql} AS DATE)", "date", terms)


def write(name: str, terms: Sequence[CheckedExpression]) -> CheckedExpression:
    moment, layout = terms[::-1] if "%" in str(terms[0].literal) else terms
    pattern = _pattern(layout, name)
    text = computed(f"strftime({as_moment(moment, 'strftime()').sql}, {string(pattern)})", "text", terms)
    return replace(text, calendar=_CALENDARS.get(pattern, ()))


def make(name: str, terms: Sequence[CheckedExpression]) -> CheckedExpression:
    numbers = " || '-' || ".join(f"CAST({as_number(term, 'make_date()').sql} AS INTEGER)" for term in terms)
    # make_date fails on 30 February, and try() cannot hold the subquery of a value().
    return computed(f"TRY_CAST({numbers} AS DATE)", "date", terms)


def epoch(name: str, terms: Sequence[CheckedExpression]) -> CheckedExpression:
    term = terms[0]
    if term.type == "duration":
        return computed(term.sql, "decimal", terms, binding=term.binding, digits=term.digits, scale=term.scale)
    subject = term if term.type == "interval" else in_utc(as_moment(term, "epoch()"))[0]
    return computed(f"epoch({subject.sql})", "decimal", terms, scale=None)


def interval(amount: CheckedExpression, unit: str) -> CheckedExpression:
    """An interval. Its unit is "days" when adding it to a date gives a date."""
    if amount.literal is None:
        spans = [_span(unit)]
        sql = f"INTERVAL (CAST({as_number(amount, 'an interval').sql} AS INTEGER)) {spans[0].upper()}"
    else:
        text = f"{amount.literal} {unit}".lower()
        if _INTERVAL.sub("", text).strip():
            raise StepError(f"cannot read the interval {shown(text)}; write it like INTERVAL 3 MONTH")
        pairs = [(count, _span(span)) for count, span in _INTERVAL.findall(text)]
        spans = [span for _, span in pairs]
        sql = f"INTERVAL '{' '.join(f'{count} {span}' for count, span in pairs)}'"
    return computed(sql, "interval", [amount], unit=None if set(spans) & set(_CLOCK_PARTS) else "days")
