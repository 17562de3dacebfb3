"""Periods that are named by the calendar: 3/4/2024, May, Q1, week 12, FY2024."""

import calendar
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from tabletrace.language.notation import Notation, date_order
from tabletrace.language.periods.period import DAY, PeriodMention, whole_months
from tabletrace.language.periods.reader import Reader
from tabletrace.language.positions import Positions
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.calendar import ANY_YEAR, MONTH_NAMES, MONTHS, MONTHS_IN, add_months


def _days(year: int | None, month: int, day: int, positions: Positions) -> Iterator[PeriodMention]:
    if 1 <= month <= 12 and 1 <= day <= calendar.monthrange(year or ANY_YEAR, month)[1]:
        when = date(year or ANY_YEAR, month, day)
        yield PeriodMention(when, when, "day", positions, year is not None)


def _is_a_bare_day(sentence: Sentence, at: int, match: re.Match[str]) -> bool:
    """ "since 1/5" and "until 5.3." are days with no year, where "over 1/5" and "after 5.3" are numbers."""
    is_marked = match[2] == "/" or (match[2] == "." and match.string[match.end() :].startswith("."))
    is_placed = sentence.word(at - 1) in ("on", "since", "before", "after", "until", "till", "from", "to")
    return is_marked and is_placed and not match[4] and max(len(match[1]), len(match[3])) <= 2


def numeric_dates(reader: Reader, at: int) -> Iterator[PeriodMention]:
    sentence = reader.sentence
    typed = sentence.text[sentence.words[at].start :]
    match = re.match(r"(\d{1,4})([-/.])(\d{1,4})(?:\2(\d{1,4}))?(?!\d)", typed)
    if not match:
        return
    end = at + sum(word.start < sentence.words[at].start + match.end() for word in sentence.words[at:])
    first, second, third, positions = int(match[1]), int(match[3]), match[4], Positions.span(at, end)
    if third and 1500 <= first <= 2100:
        yield from _days(first, second, int(third), positions)
    elif (third and (len(third) == 2 or 1500 <= int(third) <= 2100)) or _is_a_bare_day(sentence, at, match):
        year = int(third) + (2000 if len(third) == 2 else 0) if third else None
        day_first, is_unclear = date_order(sentence.text, match[2], reader.notation or Notation())
        readings = [*_days(year, first, second, positions), *_days(year, second, first, positions)]
        readings = list(dict.fromkeys(reversed(readings) if day_first else readings))
        for period in readings[:1] if reader.notation else readings:
            day = f"{period.first.day} {MONTH_NAMES[period.first.month - 1]} {year or ''}"
            note = f"Read {match[0]} as {day.strip()}."
            yield replace(period, note=note, is_unclear=is_unclear) if len(readings) > 1 else period
    elif not third and match[2] != "." and 1 <= min(first, second) <= 12 and 1900 <= max(first, second) <= 2100:
        yield whole_months(date(max(first, second), min(first, second), 1), "month", positions)


def named_months(reader: Reader, at: int) -> Iterator[PeriodMention]:
    sentence, start = reader.sentence, at
    day = reader.day(at)
    if day is not None:
        at += 1 + (sentence.word(at + 1) == "of")
    elif reader.year(at):
        at += 1
    month = MONTHS.get(sentence.word(at))
    if not month or (sentence.word(at + 1) in ("i", "we") and month == 5 and sentence.gap(at + 1) == " "):
        return
    end = at + 1
    if day is None and (day := reader.day(end)) is not None:
        end += 1
    year, end = (reader.year(start), end) if reader.year(start) else reader.year_after(end)
    if day is not None:
        yield from _days(year, month, day, Positions.span(start, end))
    else:
        yield whole_months(date(year or ANY_YEAR, month, 1), "month", Positions.span(start, end), year is not None)


def quarters_and_halves(reader: Reader, at: int) -> Iterator[PeriodMention]:
    sentence, start = reader.sentence, at
    year = reader.year(at)
    at += year is not None
    one, two = sentence.word(at), sentence.word(at + 1)
    ordinal = next((int(q.value) for q in reader.quantities if q.start == at and q.form == "ordinal"), None)
    if one in ("q", "h", "quarter", "qtr") and two.isdecimal():
        grain, number = "half" if one == "h" else "quarter", int(two)
    elif two in ("quarter", "qtr", "half") and (ordinal or (one in ("last", "final") and reader.year_after(at + 2)[0])):
        grain = "half" if two == "half" else "quarter"
        number = ordinal or 12 // MONTHS_IN[grain]
    else:
        return
    year, end = (year, at + 2) if year else reader.year_after(at + 2)
    if 1 <= number <= 12 // MONTHS_IN[grain]:
        first = date(year or ANY_YEAR, (number - 1) * MONTHS_IN[grain] + 1, 1)
        yield whole_months(first, grain, Positions.span(start, end), year is not None)


def weeks(reader: Reader, at: int) -> Iterator[PeriodMention]:
    """A numbered ISO week."""
    number = reader.sentence.word(at + 1)
    if reader.sentence.word(at) in ("week", "wk", "w") and number.isdecimal():
        year, end = reader.year_after(at + 2)
        if year:
            monday = date.fromisocalendar(year, int(number), 1)
            yield PeriodMention(monday, monday + 6 * DAY, "week", Positions.span(at, end))


def years(reader: Reader, at: int) -> Iterator[PeriodMention]:
    if year := reader.year(at):
        if reader.sentence.word(at + 1) == "s" and year % 10 == 0:
            yield PeriodMention(date(year, 1, 1), date(year + 9, 12, 31), "range", Positions.span(at, at + 2))
        else:
            yield whole_months(date(year, 1, 1), "year", Positions.at(at))


def fiscal(reader: Reader, at: int) -> Iterator[PeriodMention]:
    """A fiscal year goes by the year in which it ends."""
    typed = " ".join(reader.sentence.texts[at : at + 7]) + " "
    marker = r"(?:fy|fiscal year|financial year|fiscal)"
    shorter = r"(?:quarter|half|month|week|ytd|year to date|to date)s?"
    match = re.match(
        rf"(?:(?:fiscal )?q (?P<q>[1-4]) (?:of )?)?"
        rf"(?:{marker} (?P<year>(?:20|19)?\d\d) |(?P<step>this|last|current) {marker} (?!{shorter} ))"
        rf"(?:q (?P<q2>[1-4]) )?|fiscal q (?P<q3>[1-4]) (?:of )?(?P<year2>20\d\d) ",
        typed,
    )
    if not match:
        return
    if match["step"]:
        year = add_months(reader.today, (13 - reader.fiscal_start) % 12).year - (match["step"] == "last")
    else:
        year = int(match["year"] or match["year2"])
        year += 2000 * (year < 100)
    quarter = int(match["q"] or match["q2"] or match["q3"] or 0)
    first = add_months(date(year, 1, 1), 3 * max(quarter - 1, 0) - (13 - reader.fiscal_start) % 12)
    period = whole_months(first, "quarter" if quarter else "year", Positions.span(at, at + len(match[0].split())))
    if match["step"]:
        period = period.moving("year", first_month=reader.fiscal_start)
    else:
        period = replace(period, fiscal=(year, quarter))
    yield replace(period, assumption=f'Took "{reader.sentence.quote(period.positions)}" as {first} to {period.last}.')


def years_ending(reader: Reader, at: int) -> Iterator[PeriodMention]:
    """ "the fiscal year ending 30 June 2024" is the twelve months up to that day, whatever the table's own year is."""
    sentence = reader.sentence
    ending = re.match(
        r"(?:(?:fiscal|financial) year|year|fy|(?:12|twelve) months) end(?:ing|ed)(?: on| in)? ",
        " ".join(sentence.texts[at:]),
    )
    start = at + len(ending[0].split()) if ending else 0
    forms = (numeric_dates, named_months) if ending else ()
    if end := next((period for form in forms for period in form(reader, start) if period.has_year), None):
        first, positions = add_months(end.last + DAY, -12), Positions.span(at, end.positions.end)
        note = f'Took "{sentence.quote(positions)}" as {first} to {end.last}.'
        yield PeriodMention(first, end.last, "range", positions, note=note, is_unclear=end.is_unclear)
