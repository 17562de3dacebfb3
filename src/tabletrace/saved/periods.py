"""The periods that a question names, each as a rule that gives its ends for any today."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import get_args

from tabletrace.language.periods.finding import find_periods
from tabletrace.language.periods.period import Period
from tabletrace.language.quantities import find_quantities
from tabletrace.language.sentence import Sentence
from tabletrace.saved.days import RelativeDay

TRIAL_DAYS = (
    *(date(2023, 5, 17) + timedelta(23 * step) for step in range(32)),
    *(date(2024, 1, 1), date(2024, 2, 29), date(2024, 3, 31), date(2024, 12, 31), date(2027, 1, 1)),
    # A week that runs over a new year, as last week and as the one before.
    *(date(2025, 1, 8), date(2025, 1, 15)),
)
"""Two rules that agree on these days are taken to be the same. They cover every month and weekday, and the edges."""

TODAY = RelativeDay(unit="day")

_UNITS = get_args(RelativeDay.model_fields["unit"].annotation)
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_COUNT = rf"\d{{1,3}}|{'|'.join(_NUMBERS)}"
_UNIT = "day|week|month|quarter|year"
_SPOKEN = re.compile(
    r"\b(?:last|past|previous|prior|trailing|recent|next|coming|upcoming|this|current|within|older than|"
    rf"(?:start|beginning|end) of the)\s+(?:({_COUNT})\s+)?(?:[a-z]+\s+)??({_UNIT})s?\b"
    rf"|\b(?:({_COUNT})|an?)\s+({_UNIT})s?\s+(?:ago|back|from now)\b",
    re.IGNORECASE | re.ASCII,
)
_VAGUE = re.compile(r"\b(?:so far|to date|recently|lately|tomorrow|year[- ]over[- ]year|yoy)\b", re.IGNORECASE)

End = RelativeDay | date


@dataclass(frozen=True)
class Span:
    phrase: str
    first: End
    last: End
    grain: str = "range"


@dataclass(frozen=True)
class Periods:
    said: list[Span]
    implied: list[Span]
    """The period before each, and the same one a year earlier, which a plan may compare it with."""
    loose: list[Span]
    """Other days that words such as "3 months ago" may stand for."""
    relative_phrase: str | None


def day_of(end: End, today: date) -> date:
    return end if isinstance(end, date) else end.on(today)


def moved(end: End, days: int) -> End:
    return end + timedelta(days) if isinstance(end, date) else end.moved(days=days)


def is_relative(question: str) -> bool:
    return read_periods(question, date.today(), 1, ()).relative_phrase is not None


def read_periods(question: str, today: date, fiscal_start: int, years: Sequence[int]) -> Periods:
    """A period with no year of its own, such as "March", is taken in each of `years`."""
    sentence = Sentence(question)
    quantities = find_quantities(sentence)
    days = (*TRIAL_DAYS, today)
    readings = [[p for p in find_periods(sentence, quantities, day, fiscal_start) if not p.is_part] for day in days]
    said: list[Span] = []
    implied: list[Span] = []
    relative = []
    for period in readings[-1]:
        phrase = sentence.quote(period.positions)
        if all(any((p.first, p.last) == (period.first, period.last) for p in found) for found in readings):
            for each in [period] if period.has_year else [period, *map(period.in_year, years)]:
                said.append(Span(phrase, each.first, each.last, each.grain))
                implied.append(Span(phrase, each.previous().first, each.previous().last, each.grain))
            continue
        relative.append(phrase)
        same = [next((p for p in found if p.positions == period.positions), period) for found in readings]
        said += _fitted(phrase, same, days, fiscal_start)
        implied += _fitted(f"the period before {phrase}", [each.previous() for each in same], days, fiscal_start)
    implied += [
        Span(f"{span.phrase}, a year earlier", span.first.moved(months=-12), span.last.moved(months=-12), span.grain)
        for span in said
        if isinstance(span.first, RelativeDay) and isinstance(span.last, RelativeDay) and span.grain != "year"
    ]
    spoken = list(_SPOKEN.finditer(question))
    relative += [match[0] for match in (*spoken, *_VAGUE.finditer(question))]
    loose = [Span(match[0], day, day) for match in spoken for day in _loose_days(match)]
    return Periods(said, implied, loose, relative[0] if relative else None)


def _fitted(phrase: str, periods: Sequence[Period], days: Sequence[date], fiscal_start: int) -> list[Span]:
    first = _rule([period.first for period in periods], days, fiscal_start)
    last = _rule([period.last for period in periods], days, fiscal_start)
    return [Span(phrase, first, last, periods[-1].grain)] if first and last else []


def _rule(wanted: Sequence[date], days: Sequence[date], fiscal_start: int) -> RelativeDay | None:
    """The rule that gives each wanted day on its today."""
    for anchor in (RelativeDay(unit=unit, first_month=month) for month in (1, fiscal_start) for unit in _UNITS):
        start, target = anchor.on(days[0]), wanted[0]
        rules = [anchor.moved(days=(target - start).days)]
        for offset in (0, -1, 1, target.day - 1):
            month = target - timedelta(offset)
            rules.append(anchor.moved(months=12 * (month.year - start.year) + month.month - start.month, days=offset))
        for rule in rules:
            if all(rule.on(day) == expected for day, expected in zip(days, wanted, strict=True)):
                return rule
    return None


def _loose_days(match: re.Match[str]) -> Iterator[RelativeDay]:
    """Counted from today, or in whole calendar units with or without the present one."""
    number, unit = (match[1] or match[3] or "1").lower(), (match[2] or match[4]).lower()
    count = int(number) if number.isdigit() else _NUMBERS.index(number) + 1
    months, days = {"day": (0, 1), "week": (0, 7), "month": (1, 0), "quarter": (3, 0), "year": (12, 0)}[unit]
    for steps in (-count, count):
        yield TODAY.moved(months=months * steps, days=days * steps)
    for steps in (-count, 1 - count, 0, 1, count, count + 1):
        yield RelativeDay.model_validate({"unit": unit}).moved(months=months * steps, days=days * steps)
