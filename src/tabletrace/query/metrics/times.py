"""Grains and windows of time, as SQL and as days."""

from datetime import date, timedelta
from typing import get_args

from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.reach import DATE_PARTS, FISCAL_GRAINS
from tabletrace.query.periods import UNITS, Period, RelativeDay
from tabletrace.query.sql import sql_of
from tabletrace.query.tree import DatePart, RowNumber
from tabletrace.semantics.declared import DeclaredModel, Weekday, Window

_LENGTHS = {"day": (0, 1), "week": (0, 7), "month": (1, 0), "quarter": (3, 0), "year": (12, 0)}
"""In months and days."""


def _days_after_monday(declared: DeclaredModel) -> int:
    return get_args(Weekday).index(declared.week_start)


def period_start(time: str, grain: str, declared: DeclaredModel) -> str:
    if grain == "week" and (days := _days_after_monday(declared)):
        return f"(date_trunc('week', {time} - INTERVAL {days} DAY) + INTERVAL {days} DAY)"
    if grain in FISCAL_GRAINS:
        months = f"INTERVAL {(declared.fiscal_year_start or 1) - 1} MONTH"
        return f"(date_trunc('{grain.removeprefix('fiscal_')}', {time} - {months}) + {months})"
    start = f"date_trunc('{grain}', {time})"
    return f"as_sql({start})" if grain == "month" else start


def at_grain(time: str, grain: str, declared: DeclaredModel) -> str:
    """A period is its first day. A fiscal year is the year in which it ends, and a fiscal quarter 1 to 4."""
    if grain in DATE_PARTS:
        return f"{DATE_PARTS[grain]}({time})"
    if grain in FISCAL_GRAINS:
        part = DatePart("year" if grain == "fiscal_year" else "quarter", RowNumber(), declared.fiscal_year_start)
        return sql_of(part, lambda node: time if node == RowNumber() else None)
    return period_start(time, grain, declared)


def before(time: str, window: Window) -> str:
    if not window.is_of_calendar:
        raise QueryError(f"only the offset of a simple or a cumulative metric can be counted in {window.grain}")
    return f"({time} - INTERVAL {window.count} {window.grain.upper()})"


def widened(start: date | None, end: date | None, grain: str, declared: DeclaredModel) -> Period:
    """The whole periods that some days fall in."""
    grain = grain if grain in _LENGTHS else "day"
    shift = timedelta(_days_after_monday(declared) if grain == "week" else 0)
    first = RelativeDay(UNITS[grain])
    last = first.moved(months=_LENGTHS[grain][0], days=_LENGTHS[grain][1] - 1)
    return Period(start and first.on(start - shift) + shift, end and last.on(end - shift) + shift)
