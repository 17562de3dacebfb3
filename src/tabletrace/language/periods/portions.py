"""Stretches of another period: the last week of May, early June."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from tabletrace.language.periods.dated import named_months, quarters_and_halves, years
from tabletrace.language.periods.period import DAY, PeriodMention
from tabletrace.language.periods.reader import Reader
from tabletrace.language.periods.relative import stepped
from tabletrace.language.positions import Positions
from tabletrace.lexicon.calendar import MONTH_NAMES, MONTHS_IN, add_months

_THIRDS = {"early": 0, "start": 0, "beginning": 0, "mid": 1, "middle": 1, "late": 2, "end": 2}
_BOUNDING = frozenset(
    {"by", "until", "till", "to", "through", "before", "after", "since", "from", "of", "and", "between"}
)
"""After these, "the end of May" is a bound and not a stretch of days."""


def _stretch(whole: PeriodMention, is_first: bool, count: int, unit: str) -> tuple[date, date]:
    """The first or last days, weeks, months or half of a period."""
    start, after = whole.first, whole.last + DAY
    if unit == "half" and whole.grain == "month":
        cut = start + 15 * DAY
    elif unit == "half":
        cut = start + (after - start) // 2
    elif unit == "month":
        cut = add_months(start, count) if is_first else add_months(after, -count)
    else:
        length = DAY * count * (7 if unit == "week" else 1)
        cut = start + length if is_first else after - length
    return (start, min(cut, after) - DAY) if is_first else (max(cut, start), whole.last)


def portions(reader: Reader, at: int) -> Iterator[PeriodMention]:
    """ "the last two weeks of May", "the first half of March", "early June"."""
    sentence = reader.sentence
    one, third = sentence.word(at), _THIRDS.get(sentence.word(at))
    count, end = next(
        ((int(q.value), q.end) for q in reader.quantities if q.start == at + 1 and q.is_count), (0, at + 1)
    )
    unit = reader.word(end).removesuffix("s")
    is_counted = one in ("first", "last", "final") or (one, unit) == ("second", "half")
    if is_counted and unit in ("day", "week", "month", "half") and sentence.word(end + 1) == "of":
        inner = end + 2
    elif third is not None and (one in ("early", "mid", "late")) != (sentence.word(at + 1) == "of"):
        inner = at + 1 + (sentence.word(at + 1) == "of")
    else:
        return
    forms = (named_months, quarters_and_halves, stepped, years) if sentence.word(inner) else ()
    whole = next((period for form in forms for period in form(reader, inner) if period.grain in MONTHS_IN), None)
    if whole is None:
        return
    if third is None:
        # Halves and single months of a year have forms of their own, and "the last day of 2024" may be the last row.
        if whole.grain == "year" and (unit == "half" or not count):
            return
        first, last = _stretch(whole, one == "first", count or 1, unit)
    elif whole.grain == "month" and sentence.word(sentence.before(at)) not in _BOUNDING:
        first = whole.first + 10 * third * DAY
        last = whole.last if third == 2 else first + 9 * DAY
    else:
        return
    positions = Positions.span(at, whole.positions.end)
    days = " to ".join(f"{day.day} {MONTH_NAMES[day.month - 1]}" for day in dict.fromkeys((first, last)))
    note = f'Took "{sentence.quote(positions)}" as {days}.'
    # With no year, it is not known on which day February ends.
    is_unclear = third is not None or (not whole.has_year and (last.month, last.day) == (2, 29))
    grain = "range" if first.day == (last + DAY).day == 1 else "week"  # A table of months has no part of one.
    yield replace(whole, first=first, last=last, grain=grain, positions=positions, note=note, is_unclear=is_unclear)
