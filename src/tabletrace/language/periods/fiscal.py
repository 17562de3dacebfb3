"""Fiscal years, which go by the year in which they end, and their quarters and halves: FY24/25, Q1 FY24, FQ2."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from tabletrace.language.periods.dated import part_of_a_year
from tabletrace.language.periods.period import PeriodMention, whole_months
from tabletrace.language.periods.reader import Reader
from tabletrace.language.positions import Positions
from tabletrace.lexicon.calendar import MONTHS_IN, add_months

_MARKER = r"(?:fy|fiscal year|fiscal)"
_SHORTER = r"(?:quarter|half|month|week|ytd|year to date|to date|[qh] [1-4](?= \w))s?"
_YEAR = (
    rf"{_MARKER} (?P<year>(?:20|19)?\d\d) (?:(?P<closing>(?:20)?\d\d) )?"
    rf"|(?P<step>this|current|last) {_MARKER} (?!{_SHORTER} )"
)


def _year(reader: Reader, at: int) -> tuple[int, bool, int] | None:
    """Its number, whether it is counted from today, and where its words end."""
    if not (found := reader.phrase(at, _YEAR)):
        return None
    match, end = found
    if match["step"]:
        return _this_year(reader) - (match["step"] == "last"), True, end
    year = int(match["year"]) + 2000 * (len(match["year"]) == 2)
    is_marked = match["closing"] and reader.sentence.gap(end - 1).strip() in ("/", "-", "–")
    if is_marked and int(match["closing"]) % 100 == (year + 1) % 100:
        return year + 1, False, end
    return year, False, end - bool(match["closing"])


def _this_year(reader: Reader) -> int:
    return add_months(reader.today, (13 - reader.fiscal_start) % 12).year


def _period(reader: Reader, year: int, grain: str, number: int, positions: Positions) -> PeriodMention:
    months = MONTHS_IN[grain] * (number - 1) - (13 - reader.fiscal_start) % 12
    return whole_months(add_months(date(year, 1, 1), months), grain, positions)


def fiscal(reader: Reader, at: int) -> Iterator[PeriodMention]:
    part = part_of_a_year(reader, at)
    after = part.end + (reader.word(part.end) in ("of", "in")) if part else at
    if named := _year(reader, after):
        year, is_moving, end = named
        if not part and (part := part_of_a_year(reader, end)):
            end = part.end
    elif part and part.is_fiscal and reader.year_after(part.end)[0]:
        said, end = reader.year_after(part.end)
        is_moving = reader.word(end - 1) == "year"
        year = (said or 0) + (_this_year(reader) - reader.today.year) * is_moving
    elif part and part.is_fiscal and reader.is_current:
        # With no year, it is the latest that has begun.
        period = _period(reader, _this_year(reader), part.grain, part.number, Positions.span(at, part.end))
        period = whole_months(
            add_months(period.first, -12 * (period.first > reader.today)), part.grain, period.positions
        )
        yield reader.from_today(period.moving("year", first_month=period.first.month))
        return
    else:
        return
    grain, number = (part.grain, part.number) if part else ("year", 1)
    period = _period(reader, year, grain, number, Positions.span(at, end))
    if is_moving:
        period = period.moving("year", first_month=reader.fiscal_start)
    elif grain != "half":
        period = replace(period, fiscal=(year, number if part else 0))
    yield replace(period, assumption=reader.took(period))
