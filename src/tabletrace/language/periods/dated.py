"""Periods that are named by the calendar: 3/4/2024, May, Q1, week 12."""

import calendar
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

from tabletrace.language.notation import Notation, date_order
from tabletrace.language.periods.period import DAY, PeriodMention, whole_months
from tabletrace.language.periods.reader import Reader
from tabletrace.language.positions import Positions
from tabletrace.language.quantities import joins_a_range
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.calendar import ANY_YEAR, MONTH_NAMES, MONTHS, MONTHS_IN

_LINKS = frozenset({"to", "through", "thru", "until", "till", "and", "the"})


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


def bare_days(reader: Reader, at: int) -> Iterator[PeriodMention]:
    """The end of a range that leaves its month to the other: the 1st of "1st to 14th May", the 14 of "May 1-14"."""
    sentence, day = reader.sentence, reader.day(at)
    if not day or not any(q.start == at and q.form in ("digits", "ordinal") for q in reader.quantities):
        return
    for other in (
        p for start in range(max(at - 4, 0), at + 4) for p in named_months(reader, start) if p.grain == "day"
    ):
        is_opening, ends = at < other.positions.start, sorted((Positions.at(at), other.positions))
        between = set(sentence.texts[ends[0].end : ends[1].start])
        is_linked = joins_a_range(sentence, ends[0].start, ends[0].end, ends[1].start) is not None
        if is_linked and between <= _LINKS and at not in other.positions and is_opening == (day < other.first.day):
            year, end = (None, at + 1) if is_opening else reader.year_after(at + 1)
            year = year or (other.first.year if other.has_year else None)
            yield from _days(year, other.first.month, day, Positions.span(at, end))
            return


@dataclass(frozen=True)
class YearPart:
    grain: str
    number: int
    end: int
    """The position after its words."""
    is_fiscal: bool


def part_of_a_year(reader: Reader, at: int) -> YearPart | None:
    """ "Q3", "3Q", "FQ3", "the third fiscal quarter", "the last half of 2024"."""
    start, at = at, at + (reader.word(at) in ("fiscal", "calendar"))
    one, two = reader.word(at), reader.word(at + 1)
    ordinal = next((int(q.value) for q in reader.quantities if q.start == at and q.form == "ordinal"), None)
    end = at + 2 + (two in ("fiscal", "calendar"))
    if one in ("q", "fq", "h", "quarter") and two.isdecimal():
        name, number = one, int(two)
    elif one.isdecimal() and two in ("q", "h") and reader.is_joined(at, end) and _is_no_duration(reader, at):
        name, number = two, int(one)
    elif (name := reader.word(end - 1)) in ("quarter", "half") and ordinal:
        number = ordinal
    elif name in ("quarter", "half") and one in ("last", "final") and reader.year_after(end)[0]:
        number = 12 // MONTHS_IN[name]
    else:
        return None
    grain, is_fiscal = "half" if name[0] == "h" else "quarter", not {"fiscal", "fq"}.isdisjoint(reader.texts[start:end])
    return YearPart(grain, number, end, is_fiscal) if 1 <= number <= 12 // MONTHS_IN[grain] else None


def _is_no_duration(reader: Reader, at: int) -> bool:
    """1H24 is half a year, and 1h30 an hour and a half."""
    is_dated = reader.year(at + 2) or (reader.year(at + 2, short=True) or 9999) <= reader.today.year + 1
    return reader.word(at + 1) == "q" or (reader.sentence.quote(Positions.at(at + 1)) == "H" and bool(is_dated))


def quarters_and_halves(reader: Reader, at: int) -> Iterator[PeriodMention]:
    year = reader.year(at)
    if not (part := part_of_a_year(reader, at + (year is not None))):
        return
    end = part.end
    if not year and reader.word(end - 1) in ("q", "h") and (year := reader.year(end, reader.is_joined(at, end + 1))):
        end += 1
    elif not year:
        year, end = reader.year_after(end)
    first = date(year or ANY_YEAR, (part.number - 1) * MONTHS_IN[part.grain] + 1, 1)
    if not part.is_fiscal:
        yield whole_months(first, part.grain, Positions.span(at, end), year is not None)


def weeks(reader: Reader, at: int) -> Iterator[PeriodMention]:
    """A numbered ISO week."""
    number = reader.sentence.word(at + 1)
    if reader.word(at) in ("week", "w") and number.isdecimal():
        year, end = reader.year_after(at + 2)
        if year:
            monday = date.fromisocalendar(year, int(number), 1)
            yield PeriodMention(monday, monday + 6 * DAY, "week", Positions.span(at, end))


def years(reader: Reader, at: int) -> Iterator[PeriodMention]:
    if reader.word(at) == "cy" and (year := reader.year(at + 1, short=True)):
        yield whole_months(date(year, 1, 1), "year", Positions.span(at, at + 2))
    elif year := reader.year(at):
        if reader.sentence.word(at + 1) == "s" and year % 10 == 0:
            yield PeriodMention(date(year, 1, 1), date(year + 9, 12, 31), "range", Positions.span(at, at + 2))
        else:
            yield whole_months(date(year, 1, 1), "year", Positions.at(at))
