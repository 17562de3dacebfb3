"""Periods of a given length that start or end with another: the week of 11 March, the 28 days ending 30 June."""

import re
from dataclasses import replace

from tabletrace.language.periods.period import DAY, PeriodMention
from tabletrace.language.periods.reader import Reader
from tabletrace.language.positions import Positions
from tabletrace.lexicon.calendar import MONTHS_IN, add_months

_LEAD = re.compile(
    r"\b(?:(?:fiscal )?(?P<unit>day|week|fortnight|month|quarter|year)s?|fy) "
    r"(?P<link>ending|ended|to|through|of|commencing|beginning|starting)(?: on| in| at)?(?: [a-z]+day)?$"
)
_DAYS_IN = {"day": 1, "week": 7, "fortnight": 14}


def spanned(reader: Reader, period: PeriodMention) -> PeriodMention:
    """ "the fiscal year ending 30 June 2024" is the twelve months up to that day, whatever the table's own year is."""
    lead = _LEAD.search(" ".join(reader.texts[: period.positions.start]))
    if not (lead and (period.has_year or reader.is_current)) or period.grain not in ("day", "month", "quarter"):
        return period
    start, unit, link = period.positions.start - len(lead[0].split()), lead["unit"] or "year", lead["link"]
    count = next((each for each in reader.quantities if each.end == start and each.is_count), None)
    start, size = (count.start, int(count.value)) if count else (start, 1)
    is_a_year_to = (unit, link, period.grain, count) == ("year", "to", "month", None)
    is_closed = link in ("ending", "ended") or (count is not None and link in ("to", "through")) or is_a_year_to
    is_opened = unit in ("week", "fortnight") and period.grain == "day" and link not in ("to", "through")
    # In "by week ending 3 March" and "from last week to 3 March", the unit has another job.
    if not (is_closed or is_opened) or reader.word(start - 1) in ("by", "per", "each", "every", "last", "this", "top"):
        return period
    edge = period if period.has_year else period.latest(reader.today)
    if not is_closed:
        first = edge.first - DAY * edge.first.weekday() * (link == "of" and unit == "week")
        last = first + DAY * (size * _DAYS_IN[unit] - 1)
    elif unit in MONTHS_IN:
        first, last = add_months(edge.last + DAY, -size * MONTHS_IN[unit]), edge.last
    else:
        first, last = edge.last - DAY * (size * _DAYS_IN[unit] - 1), edge.last
    grain = "week" if (unit, size) == ("week", 1) else "range"
    found = replace(edge, first=first, last=last, grain=grain, positions=Positions.span(start, period.positions.end))
    found = replace(found, in_days=edge.in_days and unit not in MONTHS_IN, fiscal=None, assumption=None)
    if edge.grain != "day" and unit not in MONTHS_IN:
        found = replace(found, anchors=(None, None))
    # "The year to March" is twelve months in a company's accounts, and three in most other places.
    return replace(found, note=reader.took(found), is_unclear=edge.is_unclear or (is_a_year_to and last.month != 12))
