"""Runs of whole periods, and the short names of periods to date: the last 3 full months, FYTD, TTM."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tabletrace.language.periods.period import DAY, PeriodMention
from tabletrace.language.periods.reader import Reader
from tabletrace.language.positions import Positions
from tabletrace.lexicon.calendar import MONTHS_IN, add_months
from tabletrace.lexicon.numbers import CARDINALS
from tabletrace.query.periods import UNITS, RelativeDay

_WHOLE = re.compile(
    r"(?:last|past|previous|prior|latest|most recent) (?:(?P<count>\w+) )?(?:full|whole|completed?|closed|calendar) "
    r"(?:calendar )?(?P<fiscal>fiscal |financial )?(?P<unit>day|week|month|quarter|year)s? "
    r"|(?:last|past|previous|prior) (?P<count2>\w+) (?P<fiscal2>fiscal |financial )(?P<unit2>quarter|year)s "
    r"|(?P<twelve>ttm|ltm|trailing (?:12|twelve) months) "
)
_TO_DATE = re.compile(
    r"(?:(?P<year>fytd|(?:(?:this|current) )?(?:fy|fiscal year|financial year) (?:to date|ytd|so far))"
    r"|(?P<quarter>fqtd)|(?P<week>wtd|week to date)) "
)


def _noted(reader: Reader, period: PeriodMention) -> PeriodMention:
    said = reader.sentence.quote(period.positions)
    return replace(
        period, assumption=f'Took "{said}" as {period.first} to {period.last}, since today is {reader.today}.'
    )


def whole_periods(reader: Reader, at: int) -> Iterator[PeriodMention]:
    """They end before the one that is under way."""
    if not (match := _WHOLE.match(" ".join(reader.sentence.texts[at : at + 7]) + " ")):
        return
    said, unit = match["count"] or match["count2"] or "1", match["unit"] or match["unit2"] or "month"
    if not (count := 12 if match["twelve"] else int(said) if said.isdecimal() else CARDINALS.get(said, 0)):
        return
    first_month = reader.fiscal_start if match["fiscal"] or match["fiscal2"] else 1
    after = RelativeDay(UNITS[unit], first_month=first_month).on(reader.today)
    days = DAY * count * (7 if unit == "week" else 1)
    first = add_months(after, -count * MONTHS_IN[unit]) if unit in MONTHS_IN else after - days
    positions = Positions.span(at, at + len(match[0].split()))
    period = PeriodMention(first, after - DAY, unit if count == 1 else "range", positions)
    yield _noted(reader, period.moving(UNITS[unit], first_month=first_month, in_days=unit == "day"))


def to_date(reader: Reader, at: int) -> Iterator[PeriodMention]:
    if match := _TO_DATE.match(" ".join(reader.sentence.texts[at : at + 6]) + " "):
        unit = UNITS[match.lastgroup or ""]
        first = RelativeDay(unit, first_month=reader.fiscal_start).on(reader.today)
        period = PeriodMention(first, reader.today, "range", Positions.span(at, at + len(match[0].split())))
        yield _noted(reader, period.moving(unit, "day", first_month=reader.fiscal_start))
