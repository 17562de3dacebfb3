"""The days, months, quarters and years that a question names."""

import calendar
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta

from tabletrace.builtin.wording.notation import Notation, date_order
from tabletrace.builtin.wording.quantities import Quantity, joins_a_range
from tabletrace.builtin.wording.sentence import Sentence
from tabletrace.tables.words import first_of, span, union

ANY_YEAR = 2000
"""The year of a period that names none. It is a leap year, and the one that `date_in` gives such cells."""
MONTH_NAMES = (
    "January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November",
    "December",
)  # fmt: skip
MONTHS = {name.lower()[:length]: number for number, name in enumerate(MONTH_NAMES, 1) for length in (3, 9)} | {
    "sept": 9
}
MONTHS_IN = {"month": 1, "quarter": 3, "half": 6, "year": 12}
_DAY = timedelta(days=1)
_THIRDS = {"early": 0, "start": 0, "beginning": 0, "mid": 1, "middle": 1, "late": 2, "end": 2}
_BOUNDING = frozenset(
    {"by", "until", "till", "to", "through", "before", "after", "since", "from", "of", "and", "between"}
)
"""After these, "the end of May" is a bound and not a stretch of days."""


@dataclass(frozen=True)
class Period:
    first: date
    last: date
    grain: str
    positions: int
    has_year: bool = True
    assumption: str | None = None
    is_part: bool = False
    """The month or the year of a longer phrase, for tables that keep them in columns of their own."""
    note: str | None = None
    """How words were read that could mean other days, such as 3/4/2024 and "early May"."""
    is_unclear: bool = False
    is_matched: bool = False
    """Whether it is "the same" stretch of another year."""

    def in_year(self, year: int) -> "Period":
        def moved(day: date, to_month_end: bool) -> date:
            most = calendar.monthrange(year, day.month)[1]
            return date(year, day.month, most if to_month_end else min(day.day, most))

        return replace(
            self, first=moved(self.first, False), last=moved(self.last, self.grain in MONTHS_IN), has_year=True
        )

    def previous(self) -> "Period":
        if self.grain in MONTHS_IN:
            return replace(self, first=add_months(self.first, -MONTHS_IN[self.grain]), last=self.first - _DAY)
        return replace(self, first=self.first - (self.last - self.first) - _DAY, last=self.first - _DAY)


def add_months(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def _months(first: date, grain: str, positions: int, has_year: bool = True) -> Period:
    return Period(first, add_months(first, MONTHS_IN[grain]) - _DAY, grain, positions, has_year)


@dataclass(frozen=True)
class _Reader:
    sentence: Sentence
    quantities: list[Quantity]
    today: date
    fiscal_start: int
    notation: Notation | None

    def year(self, at: int, short: bool = False) -> int | None:
        text = self.sentence.word(at)
        if re.fullmatch(r"1[5-9]\d\d|20\d\d", text):
            return int(text)
        if re.fullmatch(r"\d\d", text) and (short or self.sentence.gap(at).endswith(("'", "’"))):
            return int(text) + (2000 if int(text) < 70 else 1900)
        return None

    def day(self, at: int) -> int | None:
        text = self.sentence.word(at)
        return int(text) if re.fullmatch(r"[0-3]?\d", text) and not self.year(at) else None

    def year_after(self, at: int) -> tuple[int | None, int]:
        """The year that follows, if any, and where the phrase then ends."""
        after = at + (self.sentence.word(at) in ("of", "in"))
        if year := self.year(after):
            return year, after + 1
        if self.sentence.word(after + 1) == "year" and self.sentence.word(after) in ("this", "last"):
            return self.today.year - (self.sentence.word(after) == "last"), after + 2
        return None, at


def _days(year: int | None, month: int, day: int, positions: int) -> Iterator[Period]:
    if 1 <= month <= 12 and 1 <= day <= calendar.monthrange(year or ANY_YEAR, month)[1]:
        when = date(year or ANY_YEAR, month, day)
        yield Period(when, when, "day", positions, year is not None)


def _is_a_bare_day(sentence: Sentence, at: int, match: re.Match[str]) -> bool:
    """ "since 1/5" and "until 5.3." are days with no year, where "over 1/5" and "after 5.3" are numbers."""
    is_marked = match[2] == "/" or (match[2] == "." and match.string[match.end() :].startswith("."))
    is_placed = sentence.word(at - 1) in ("on", "since", "before", "after", "until", "till", "from", "to")
    return is_marked and is_placed and not match[4] and max(len(match[1]), len(match[3])) <= 2


def _numeric_dates(reader: _Reader, at: int) -> Iterator[Period]:
    sentence = reader.sentence
    typed = sentence.text[sentence.words[at].start :]
    match = re.match(r"(\d{1,4})([-/.])(\d{1,4})(?:\2(\d{1,4}))?(?!\d)", typed)
    if not match:
        return
    end = at + sum(word.start < sentence.words[at].start + match.end() for word in sentence.words[at:])
    first, second, third, positions = int(match[1]), int(match[3]), match[4], span(at, end)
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
        yield _months(date(max(first, second), min(first, second), 1), "month", positions)


def _named_months(reader: _Reader, at: int) -> Iterator[Period]:
    sentence, start = reader.sentence, at
    day = reader.day(at)
    if day is not None:
        at += 1 + (sentence.word(at + 1) == "of")
    elif reader.year(at):
        at += 1
    month = MONTHS.get(sentence.word(at))
    if not month or sentence.word(at + 1) in ("i", "we"):
        return
    end = at + 1
    if day is None and (day := reader.day(end)) is not None:
        end += 1
    year, end = (reader.year(start), end) if reader.year(start) else reader.year_after(end)
    if day is not None:
        yield from _days(year, month, day, span(start, end))
    else:
        yield _months(date(year or ANY_YEAR, month, 1), "month", span(start, end), year is not None)


def _quarters_and_halves(reader: _Reader, at: int) -> Iterator[Period]:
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
        yield _months(first, grain, span(start, end), year is not None)


def _weeks(reader: _Reader, at: int) -> Iterator[Period]:
    """A numbered ISO week."""
    number = reader.sentence.word(at + 1)
    if reader.sentence.word(at) in ("week", "wk", "w") and number.isdecimal():
        year, end = reader.year_after(at + 2)
        if year:
            monday = date.fromisocalendar(year, int(number), 1)
            yield Period(monday, monday + 6 * _DAY, "week", span(at, end))


def _years(reader: _Reader, at: int) -> Iterator[Period]:
    if year := reader.year(at):
        if reader.sentence.word(at + 1) == "s" and year % 10 == 0:
            yield Period(date(year, 1, 1), date(year + 9, 12, 31), "range", span(at, at + 2))
        else:
            yield _months(date(year, 1, 1), "year", 1 << at)


def _relative(reader: _Reader, at: int) -> Iterator[Period]:
    sentence, today = reader.sentence, reader.today
    one, end = sentence.word(at), at + 1
    count = next((int(q.value) for q in reader.quantities if q.start == end and q.is_count), None)
    end += count is not None
    unit = sentence.word(end).removesuffix("s")
    to_date = {"ytd": "year", "qtd": "quarter", "mtd": "month"}.get(one)
    if sentence.texts[at + 1 : at + 3] == ["to", "date"] and one in MONTHS_IN:
        to_date = one

    def opening(grain: str) -> date:
        return date(today.year, today.month - (today.month - 1) % MONTHS_IN[grain], 1)

    if one in ("today", "yesterday"):
        day = today - _DAY * (one == "yesterday")
        period = Period(day, day, "day", 1 << at)
    elif to_date:
        period = Period(opening(to_date), today, "range", span(at, at + (3 if one == to_date else 1)))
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
            far = today + _DAY * length * (7 if unit == "week" else 1)
        period = Period(min(far, today) + _DAY, max(far, today), "range", span(at, end + 1))
    elif unit in ("day", "half"):
        return
    else:
        step = 0 if one in ("this", "current") else 1 if one == "next" else -1
        if unit == "week":
            monday = today + _DAY * (7 * step - today.weekday())
            period = Period(monday, monday + 6 * _DAY, "week", span(at, end + 1))
        else:
            period = _months(add_months(opening(unit), step * MONTHS_IN[unit]), unit, span(at, end + 1))
    said = sentence.quote(period.positions)
    yield replace(period, assumption=f'Took "{said}" as {period.first} to {period.last}, since today is {today}.')


def _ago(reader: _Reader, at: int) -> Iterator[Period]:
    """ "two months ago" is that whole month."""
    sentence, today = reader.sentence, reader.today
    count, end = next(((int(q.value), q.end) for q in reader.quantities if q.start == at and q.is_count), (0, at + 1))
    count, unit = count or sentence.word(at) == "a", sentence.word(end).removesuffix("s")
    if sentence.texts[at : at + 3] == ["day", "before", "yesterday"]:
        count, unit = 2, "day"
    elif not (count and sentence.word(end + 1) == "ago" and unit in ("day", "week", "month", "quarter", "year")):
        return
    positions = span(at, end + 2)
    if unit in MONTHS_IN:
        opening = date(today.year, today.month - (today.month - 1) % MONTHS_IN[unit], 1)
        period = _months(add_months(opening, -count * MONTHS_IN[unit]), unit, positions)
    else:
        first = today - _DAY * (count if unit == "day" else 7 * count + today.weekday())
        period = Period(first, first + 6 * _DAY * (unit == "week"), unit, positions)
    # "more than 30 days ago" points the other way from "more".
    if not sentence.cue_before(at, ("more", "less", "than", "at_least", "at_most"), 0):
        said = sentence.quote(positions)
        yield replace(period, assumption=f'Took "{said}" as {period.first} to {period.last}, since today is {today}.')


def _stretch(whole: Period, is_first: bool, count: int, unit: str) -> tuple[date, date]:
    """The first or last days, weeks, months or half of a period."""
    start, after = whole.first, whole.last + _DAY
    if unit == "half" and whole.grain == "month":
        cut = start + 15 * _DAY
    elif unit == "half":
        cut = start + (after - start) // 2
    elif unit == "month":
        cut = add_months(start, count) if is_first else add_months(after, -count)
    else:
        length = _DAY * count * (7 if unit == "week" else 1)
        cut = start + length if is_first else after - length
    return (start, min(cut, after) - _DAY) if is_first else (max(cut, start), whole.last)


def _portions(reader: _Reader, at: int) -> Iterator[Period]:
    """ "the last two weeks of May", "the first half of March", "early June"."""
    sentence = reader.sentence
    one, third = sentence.word(at), _THIRDS.get(sentence.word(at))
    count, end = next(
        ((int(q.value), q.end) for q in reader.quantities if q.start == at + 1 and q.is_count), (0, at + 1)
    )
    unit = sentence.word(end).removesuffix("s")
    is_counted = one in ("first", "last", "final") or (one, unit) == ("second", "half")
    if is_counted and unit in ("day", "week", "month", "half") and sentence.word(end + 1) == "of":
        inner = end + 2
    elif third is not None and (one in ("early", "mid", "late")) != (sentence.word(at + 1) == "of"):
        inner = at + 1 + (sentence.word(at + 1) == "of")
    else:
        return
    forms = (_named_months, _quarters_and_halves, _relative, _years) if sentence.word(inner) else ()
    whole = next((period for form in forms for period in form(reader, inner) if period.grain in MONTHS_IN), None)
    if whole is None:
        return
    if third is None:
        # Halves and single months of a year have forms of their own, and "the last day of 2024" may be the last row.
        if whole.grain == "year" and (unit == "half" or not count):
            return
        first, last = _stretch(whole, one == "first", count or 1, unit)
    elif whole.grain == "month" and sentence.word(sentence.before(at)) not in _BOUNDING:
        first = whole.first + 10 * third * _DAY
        last = whole.last if third == 2 else first + 9 * _DAY
    else:
        return
    positions = span(at, whole.positions.bit_length())
    days = " to ".join(f"{day.day} {MONTH_NAMES[day.month - 1]}" for day in dict.fromkeys((first, last)))
    note = f'Took "{sentence.quote(positions)}" as {days}.'
    # With no year, it is not known on which day February ends.
    is_unclear = third is not None or (not whole.has_year and (last.month, last.day) == (2, 29))
    grain = "range" if first.day == (last + _DAY).day == 1 else "week"  # A table of months has no part of one.
    yield replace(whole, first=first, last=last, grain=grain, positions=positions, note=note, is_unclear=is_unclear)


def _fiscal(reader: _Reader, at: int) -> Iterator[Period]:
    """A fiscal year goes by the year in which it ends."""
    typed = " ".join(reader.sentence.texts[at : at + 7]) + " "
    marker = r"(?:fy|fiscal year|financial year|fiscal)"
    match = re.match(
        rf"(?:(?:fiscal )?q (?P<q>[1-4]) (?:of )?)?"
        rf"(?:{marker} (?P<year>(?:20|19)?\d\d) |(?P<step>this|last|current) {marker} )"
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
    period = _months(first, "quarter" if quarter else "year", span(at, at + len(match[0].split())))
    yield replace(period, assumption=f'Took "{reader.sentence.quote(period.positions)}" as {first} to {period.last}.')


_FORMS: tuple[Callable[[_Reader, int], Iterator[Period]], ...] = (
    _fiscal, _portions, _ago, _numeric_dates, _named_months, _quarters_and_halves, _weeks, _relative, _years,
)  # fmt: skip


def _with_neighbours_year(sentence: Sentence, periods: list[Period]) -> Iterator[Period]:
    """In "from January to March 2019", January is of 2019 too; in "from November to March 2019", November is not."""
    for index, period in enumerate(periods):
        dated = next((other for other in (*periods[index:], *reversed(periods[:index])) if other.has_year), None)
        if period.has_year or not dated or dated.grain == "year":
            yield period
            continue
        moved = period.in_year(dated.first.year)
        opening, closing = sorted((moved, dated), key=lambda each: each.positions)
        ends = first_of(opening.positions), opening.positions.bit_length(), first_of(closing.positions)
        wraps = opening.first > closing.last and joins_a_range(sentence, *ends) is not None
        yield period.in_year(dated.first.year + (-1 if opening is moved else 1)) if wraps else moved


def _whole_week(sentence: Sentence, period: Period) -> Period:
    """ "the week of Monday 11 March 2024" is seven days, not one."""
    start = first_of(period.positions)
    opening = re.search(
        r"\bweek (?:of|starting|beginning|commencing)(?: [a-z]+day)?$", " ".join(sentence.texts[:start])
    )
    if not (opening and period.grain == "day" and period.has_year):
        return period
    positions = period.positions | span(start - len(opening[0].split()), start)
    first = period.first - _DAY * period.first.weekday() * (" of" in opening[0])
    return replace(period, first=first, last=first + 6 * _DAY, grain="week", positions=positions)


def _most_recent(reader: _Reader, period: Period) -> Period:
    """ "last March" is the latest March that is over, where "the last March" may be the table's."""
    sentence, today, start = reader.sentence, reader.today, first_of(period.positions)
    is_last = sentence.word(start - 1) == "last" and sentence.before(start - 1) == start - 2
    if period.has_year or period.grain not in MONTHS_IN or not is_last:
        return period
    moved = period.in_year(today.year - (period.in_year(today.year).last >= today))
    positions = period.positions | 1 << start - 1
    said = f'Took "{sentence.quote(positions)}" as {moved.first} to {moved.last}, since today is {today}.'
    return replace(moved, positions=positions, assumption=said)


def _a_year_earlier(reader: _Reader, period: Period, periods: list[Period]) -> Period:
    """ "the same month last year", "Q1 2024 vs the same period in 2023", "this time last year"."""
    sentence, today, start = reader.sentence, reader.today, first_of(period.positions)
    lead = re.search(
        r"\b(?:same|this|equivalent|corresponding) (time|period|point|stage|day|date|week|month|quarter)(?: in| of)?$",
        " ".join(sentence.texts[:start]),
    )
    if not (lead and period.grain == "year" and period.first.month == 1):
        return period
    unit, year = lead[1], period.first.year
    model = next((other for other in periods if other is not period and other.has_year), None)
    is_unclear = False
    if model and (unit == model.grain or unit not in (*MONTHS_IN, "week", "day")):
        # "Last year" is counted from the other period, and not from today.
        year = model.last.year - 1 if period.assumption else year
    elif unit in MONTHS_IN:
        model = _months(date(today.year, today.month - (today.month - 1) % MONTHS_IN[unit], 1), unit, 0)
    elif unit == "week":
        monday = today - today.weekday() * _DAY
        model = Period(monday, monday + 6 * _DAY, "week", 0)
    elif unit in ("day", "date"):
        model = Period(today, today, "day", 0)
    else:
        model, is_unclear = Period(date(today.year, 1, 1), today, "range", 0), True
    if model.grain == "week" and model.first.weekday() == 0:
        back = round((model.last.year - year) * 365.25 / 7) * 7 * _DAY
        first, last = model.first - back, model.last - back
    else:
        first, last = add_months(model.first, 12 * (year - model.last.year)), model.in_year(year).last
    positions = period.positions | span(start - len(lead[0].split()), start)
    said = f'Took "{sentence.quote(positions)}" as {first} to {last}.'
    return Period(
        first, last, model.grain, positions, assumption=said, note=said, is_unclear=is_unclear, is_matched=True
    )


def _parts(reader: _Reader, period: Period) -> Iterator[Period]:
    year = union(q.positions for q in reader.quantities if q.form == "year") & period.positions
    if period.grain in ("month", "quarter", "half", "day") and period.has_year and year != period.positions:
        yield replace(period.in_year(ANY_YEAR), positions=period.positions & ~year, has_year=False, is_part=True)
        if year:
            yield replace(_months(date(period.first.year, 1, 1), "year", year), is_part=True)


def find_periods(
    sentence: Sentence, quantities: list[Quantity], today: date, fiscal_start: int = 1, notation: Notation | None = None
) -> list[Period]:
    """The periods in the order of the question, then their parts. With no notation, 3/4/2024 is both of its days."""
    reader, at = _Reader(sentence, quantities, today, fiscal_start, notation), 0
    found: list[Period] = []
    while at < len(sentence.words):
        try:
            here = next((periods for form in _FORMS if (periods := list(form(reader, at)))), [])
        except (ValueError, OverflowError):  # a period outside the calendar, such as the last 900 quarters of year 1
            here = []
        found += here
        at = here[0].positions.bit_length() if here else at + 1
    found = [_most_recent(reader, period) for period in found]
    found = [_whole_week(sentence, period) for period in _with_neighbours_year(sentence, found)]
    found = [_a_year_earlier(reader, period, found) for period in found]
    return [*found, *(part for period in found for part in _parts(reader, period))]
