"""Finds a question's periods, and completes each from its neighbours."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date

from tabletrace.language.notation import Notation
from tabletrace.language.periods.dated import bare_days, named_months, numeric_dates, quarters_and_halves, weeks, years
from tabletrace.language.periods.fiscal import fiscal
from tabletrace.language.periods.period import DAY, PeriodMention, whole_months
from tabletrace.language.periods.portions import portions
from tabletrace.language.periods.reader import Reader
from tabletrace.language.periods.relative import ago, named_days, recent, stepped, to_date, unit_left_out
from tabletrace.language.periods.spans import spanned
from tabletrace.language.periods.whole import whole_periods
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.language.quantities import Quantity, joins_a_range
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.calendar import ANY_YEAR, MONTHS_IN, add_months
from tabletrace.query.periods import UNITS, RelativeDay

_FORMS: tuple[Callable[[Reader, int], Iterator[PeriodMention]], ...] = (
    to_date, whole_periods, fiscal, portions, ago, numeric_dates, named_months, quarters_and_halves, weeks, stepped,
    recent, named_days, unit_left_out, bare_days, years,
)  # fmt: skip


def _with_neighbours_year(sentence: Sentence, periods: list[PeriodMention]) -> Iterator[PeriodMention]:
    """In "from January to March 2019", January is of 2019 too; in "from November to March 2019", November is not."""
    for index, period in enumerate(periods):
        dated = next((other for other in (*periods[index:], *reversed(periods[:index])) if other.has_year), None)
        if period.has_year or not dated or dated.grain == "year":
            yield period
            continue
        period = replace(period, anchors=dated.anchors) if dated.anchors[0] == RelativeDay("year") else period
        moved = period.in_year(dated.first.year)
        opening, closing = sorted((moved, dated), key=lambda each: each.positions)
        ends = opening.positions.start, opening.positions.end, closing.positions.start
        wraps = opening.first > closing.last and joins_a_range(sentence, *ends) is not None
        yield period.in_year(dated.first.year + (-1 if opening is moved else 1)) if wraps else moved


def _with_its_grain(reader: Reader, period: PeriodMention) -> PeriodMention:
    """ "in the month of March", "for March month" and "during calendar year 2024" group nothing."""
    start, end, lead = period.positions.start, period.positions.end, r"\b(?:in|for|during|of)(?: the)?"
    before, noun = " ".join(reader.texts[:start]), {"month": "month of", "year": "(?:calendar )?year"}.get(period.grain)
    if not noun or period.assumption:
        return period
    if said := re.search(rf"{lead} ({noun})$", before):
        return replace(period, positions=Positions.span(start - len(said[1].split()), end))
    is_named = period.grain == "month" and reader.phrase(end, r"month (?!(?:end|on|over|to|by) )")
    return (
        replace(period, positions=Positions.span(start, end + 1))
        if is_named and re.search(f"{lead}$", before)
        else period
    )


def _most_recent(reader: Reader, period: PeriodMention) -> PeriodMention:
    """ "last March" is the latest March that is over, where "the last March" may be the table's."""
    sentence, today, start = reader.sentence, reader.today, period.positions.start
    is_last = sentence.word(start - 1) == "last" and sentence.before(start - 1) == start - 2
    if period.has_year or period.grain not in MONTHS_IN or not is_last:
        return period
    moved = period.in_year(today.year - (period.in_year(today.year).last >= today))
    positions = period.positions | Positions.at(start - 1)
    return reader.from_today(replace(moved, positions=positions)).moving("year", first_month=moved.last.month % 12 + 1)


def _a_year_earlier(reader: Reader, period: PeriodMention, periods: list[PeriodMention]) -> PeriodMention:
    """ "the same month last year", "Q1 2024 vs the same period in 2023", "this time last year"."""
    sentence, today, start = reader.sentence, reader.today, period.positions.start
    lead = re.search(
        r"\b(?:same|this|equivalent|corresponding) (time|period|point|stage|day|date|week|month|quarter)(?: in| of)?$",
        " ".join(reader.texts[:start]),
    )
    if not (lead and period.grain == "year" and period.first.month == 1):
        return period
    unit, year = lead[1], period.first.year
    model = next((other for other in periods if other is not period and other.has_year), None)
    # Beside a month with no year, or the two ends of a range, there is no one period to go back from.
    others = [other for other in periods if other is not period]
    is_unclear = len(others) > 1 or not all(other.has_year for other in others)
    if model and (unit == model.grain or unit not in (*MONTHS_IN, "week", "day")):
        # "Last year" is counted from the other period, and not from today.
        year = model.last.year - 1 if period.assumption else year
    elif unit in MONTHS_IN:
        model = whole_months(date(today.year, today.month - (today.month - 1) % MONTHS_IN[unit], 1), unit, NOWHERE)
        model = model.moving(UNITS[unit])
    elif unit == "week":
        monday = today - today.weekday() * DAY
        model = PeriodMention(monday, monday + 6 * DAY, "week", NOWHERE).moving("week")
    elif unit in ("day", "date"):
        model = PeriodMention(today, today, "day", NOWHERE).moving("day")
    else:
        model, is_unclear = PeriodMention(date(today.year, 1, 1), today, "range", NOWHERE).moving("year", "day"), True
    if model.grain == "week" and model.first.weekday() == 0:
        back = round((model.last.year - year) * 365.25 / 7) * 7 * DAY
        first, last = model.first - back, model.last - back
    else:
        first, last = add_months(model.first, 12 * (year - model.last.year)), model.in_year(year).last
    positions = period.positions | Positions.span(start - len(lead[0].split()), start)
    said = f'Took "{sentence.quote(positions)}" as {first} to {last}.'
    moved = replace(model, first=first, last=last, positions=positions, fiscal=None, is_matched=True)
    moved = moved if period.assumption else replace(moved, anchors=(None, None))
    return replace(moved, assumption=said, note=said, is_unclear=is_unclear)


def _of_a_moving_year(reader: Reader, period: PeriodMention) -> PeriodMention:
    """ "March last year" and "Q1 this year"."""
    closing = reader.texts[max(period.positions.end - 2, 0) : period.positions.end]
    return (
        period.moving("year") if closing in (["this", "year"], ["last", "year"]) and not any(period.anchors) else period
    )


def _before_the_other(sentence: Sentence, period: PeriodMention, periods: list[PeriodMention]) -> PeriodMention:
    """Beside June 2024, "the previous month" is May 2024, and not the month before today."""
    others = [other for other in periods if other is not period and other.grain == period.grain and other.has_year]
    if sentence.word(period.positions.start) not in ("previous", "prior") or len(others) != 1:
        return period
    earlier = others[0].previous()
    said = f'Took "{sentence.quote(period.positions)}" as {earlier.first} to {earlier.last}.'
    return replace(earlier, positions=period.positions, assumption=said, note=None)


def _parts(reader: Reader, period: PeriodMention) -> Iterator[PeriodMention]:
    year = Positions.union(q.positions for q in reader.quantities if q.form == "year") & period.positions
    if period.grain in ("month", "quarter", "half", "day") and period.has_year and year != period.positions:
        yield replace(
            period.in_year(ANY_YEAR),
            positions=period.positions - year,
            has_year=False,
            is_part=True,
            anchors=(None, None),
        )
        if year:
            yield replace(whole_months(date(period.first.year, 1, 1), "year", year), is_part=True)


def find_periods(
    sentence: Sentence,
    quantities: list[Quantity],
    today: date,
    fiscal_start: int = 1,
    notation: Notation | None = None,
    *,
    is_current: bool = False,
) -> list[PeriodMention]:
    """The periods in the order of the question, then their parts. With no notation, 3/4/2024 is both of its days."""
    reader, at = Reader(sentence, quantities, today, fiscal_start, notation, is_current), 0
    found: list[PeriodMention] = []
    while at < len(sentence.words):
        try:
            here = next((periods for form in _FORMS if (periods := list(form(reader, at)))), [])
        except (ValueError, OverflowError):  # a period outside the calendar, such as the last 900 quarters of year 1
            here = []
        found += here
        at = here[0].positions.end if here else at + 1
    found = [_of_a_moving_year(reader, _most_recent(reader, period)) for period in found]
    found = [_before_the_other(sentence, period, found) for period in found]
    found = list(_with_neighbours_year(sentence, found))
    with suppress(ValueError, OverflowError):
        found = [_with_its_grain(reader, spanned(reader, period)) for period in found]
    found = [_a_year_earlier(reader, period, found) for period in found]
    return [*found, *(part for period in found for part in _parts(reader, period))]
