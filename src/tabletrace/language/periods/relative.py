"""Periods that are counted from today: last month, YTD, two weeks ago."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from tabletrace.language.periods.period import DAY, PeriodMention, whole_months
from tabletrace.language.periods.reader import Reader
from tabletrace.language.positions import Positions
from tabletrace.lexicon.calendar import MONTHS_IN, add_months
from tabletrace.query.periods import UNITS, RelativeDay

_FISCAL = ("fiscal", "financial")


def relative(reader: Reader, at: int) -> Iterator[PeriodMention]:
    sentence, today = reader.sentence, reader.today
    start, at = at, at + (sentence.word(at) in _FISCAL)
    one, end = sentence.word(at), at + 1
    count = next((int(q.value) for q in reader.quantities if q.start == end and q.is_count), None)
    end += count is not None
    is_fiscal_quarter = not count and sentence.word(end) in _FISCAL and sentence.word(end + 1) == "quarter"
    end += is_fiscal_quarter
    first_month = reader.fiscal_start if is_fiscal_quarter or start < at else 1
    unit = sentence.word(end).removesuffix("s")
    to_date = {"ytd": "year", "qtd": "quarter", "mtd": "month"}.get(one)
    if sentence.texts[at + 1 : at + 3] == ["to", "date"] and one in MONTHS_IN:
        to_date = one

    def opening(grain: str) -> date:
        return RelativeDay(UNITS[grain], first_month=first_month).on(today)

    if start < at and not to_date:
        return
    if one in ("today", "yesterday"):
        day = today - DAY * (one == "yesterday")
        period = PeriodMention(day, day, "day", Positions.at(at)).moving("day", in_days=True)
    elif to_date:
        positions = Positions.span(start, at + (3 if one == to_date else 1))
        period = PeriodMention(opening(to_date), today, "range", positions)
        period = period.moving(UNITS[to_date], "day", first_month=first_month)
    elif one not in ("this", "current", "last", "previous", "past", "prior", "next") or unit not in (
        *MONTHS_IN,
        "week",
        "day",
    ):
        return
    elif count or (one == "past" and unit != "half"):
        length = (count or 1) * (1 if one == "next" else -1)
        if unit in MONTHS_IN:
            far = add_months(today, length * MONTHS_IN[unit])
        else:
            far = today + DAY * length * (7 if unit == "week" else 1)
        period = PeriodMention(min(far, today) + DAY, max(far, today), "range", Positions.span(at, end + 1))
        period = period.moving("day", in_days=unit not in MONTHS_IN)
    elif unit in ("day", "half"):
        return
    else:
        step = 0 if one in ("this", "current") else 1 if one == "next" else -1
        if unit == "week":
            monday = today + DAY * (7 * step - today.weekday())
            period = PeriodMention(monday, monday + 6 * DAY, "week", Positions.span(at, end + 1))
        else:
            period = whole_months(add_months(opening(unit), step * MONTHS_IN[unit]), unit, Positions.span(at, end + 1))
        period = period.moving(UNITS[unit], first_month=first_month)
    said = sentence.quote(period.positions)
    yield replace(period, assumption=f'Took "{said}" as {period.first} to {period.last}, since today is {today}.')


def ago(reader: Reader, at: int) -> Iterator[PeriodMention]:
    """ "two months ago" is that whole month."""
    sentence, today = reader.sentence, reader.today
    count, end = next(((int(q.value), q.end) for q in reader.quantities if q.start == at and q.is_count), (0, at + 1))
    count, unit = count or sentence.word(at) == "a", sentence.word(end).removesuffix("s")
    if sentence.texts[at : at + 3] == ["day", "before", "yesterday"]:
        count, unit = 2, "day"
    elif not (count and sentence.word(end + 1) == "ago" and unit in ("day", "week", "month", "quarter", "year")):
        return
    positions = Positions.span(at, end + 2)
    if unit in MONTHS_IN:
        opening = date(today.year, today.month - (today.month - 1) % MONTHS_IN[unit], 1)
        period = whole_months(add_months(opening, -count * MONTHS_IN[unit]), unit, positions)
    else:
        first = today - DAY * (count if unit == "day" else 7 * count + today.weekday())
        period = PeriodMention(first, first + 6 * DAY * (unit == "week"), unit, positions)
    period = period.moving(UNITS[unit], in_days=unit == "day")
    # "more than 30 days ago" points the other way from "more".
    if not sentence.cue_before(at, ("more", "less", "than", "at_least", "at_most"), 0):
        said = sentence.quote(positions)
        yield replace(period, assumption=f'Took "{said}" as {period.first} to {period.last}, since today is {today}.')
