"""The periods that a question names, and the other days that a model may take its words for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

from tabletrace.language.periods.finding import find_periods
from tabletrace.language.positions import Positions
from tabletrace.language.quantities import find_quantities
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.calendar import MONTHS_IN
from tabletrace.lexicon.lists import runs, time_phrases
from tabletrace.query.periods import UNITS, Period, RelativeDay, Unit


@dataclass(frozen=True)
class Periods:
    said: list[Period]
    implied: list[Period]
    """The period before each, and the same one a year earlier, which a plan may compare it with."""
    loose: list[Period]
    """Other days that words such as "the last 3 months" may stand for."""
    relative_phrase: str | None


def is_relative(question: str) -> bool:
    return read_periods(question, date.today(), 1, ()).relative_phrase is not None


def read_periods(question: str, today: date, fiscal_start: int, years: Sequence[int]) -> Periods:
    """A period with no year of its own, such as "March", is taken in each of `years`."""
    sentence = Sentence(question)
    quantities = find_quantities(sentence)
    found = [each for each in find_periods(sentence, quantities, today, fiscal_start) if not each.is_part]
    found += [each.in_year(year) for each in found if not each.has_year for year in years]
    said = [each.held(today, sentence.quote(each.positions)) for each in found]
    loose, vague = [], []
    for start, end, phrase in runs(sentence.texts):
        if phrase in time_phrases()["vague"]:
            vague.append(sentence.quote(Positions.span(start, end)))
        elif (
            (unit := UNITS.get(phrase[-1].removesuffix("s")))
            and unit != "half"
            and (stop := _counted_to(sentence.texts, start, end))
        ):
            count = next((int(q.value) for q in quantities if start <= q.start < end and q.is_count), 1)
            words = sentence.quote(Positions.span(start, stop))
            loose += [Period(r.on(today), r.on(today), True, r, r, words) for r in _loose_days(unit, count, today)]
    phrases = [*(each.phrase for each in said if each.is_relative), *(each.phrase for each in loose), *vague]
    return Periods(said, [other for each in said for other in _implied(each)], loose, next(iter(phrases), None))


def months_meant(question: str) -> int:
    """How many months its quarters and halves have, or 0 if it may mean later ones too, as "since Q1" does."""
    sentence = Sentence(question)
    if any(phrase in time_phrases()["reaching"] for _, _, phrase in runs(sentence.texts)):
        return 0
    found = find_periods(sentence, find_quantities(sentence), date.today())
    return sum(
        MONTHS_IN[grain] for grain, _ in {(p.grain, p.first.month) for p in found} if grain in ("quarter", "half")
    )


def _counted_to(said: Sequence[str], start: int, end: int) -> int | None:
    """For words that end in a unit and count it from today, as "within 30 days" does, where their phrase ends."""
    if any(tuple(said[start:stop]) in time_phrases()["leading"] for stop in range(max(start, end - 3), end)):
        return end
    stops = (end + 1, end + 2) if end - start == 2 else ()
    return next((stop for stop in stops if tuple(said[end:stop]) in time_phrases()["closing"]), None)


def _loose_days(unit: Unit, count: int, today: date) -> Iterator[RelativeDay]:
    """Counted from today, or in whole calendar units with or without the present one."""
    months, days = MONTHS_IN.get(unit, 0), {"day": 1, "week": 7}.get(unit, 0)
    if date.min.year < today.year - count * months / 12 - 21 and today.year + count * months / 12 + 21 < date.max.year:
        yield from (RelativeDay("day", months * steps, days * steps) for steps in (-count, count))
        yield from (RelativeDay(unit, months * n, days * n) for n in (-count, 1 - count, 0, 1, count, count + 1))


def _implied(period: Period) -> Iterator[Period]:
    first, last, before = period.first_rule, period.last_rule, f"the period before {period.phrase}"
    if not (period.first and period.last and period.first.year > 2 * (period.last.year - period.first.year + 1)):
        return
    months = last.months - first.months if first and last else period.months
    # The year to date has no length of its own, so no rule gives the period before it.
    if (first and first.unit) == (last and last.unit):
        days = 0 if months else (period.last - period.first).days + 1
        yield replace(period.shifted(months=-months, days=-days), phrase=before)
    if period.is_relative and months != 12:
        yield replace(period.shifted(months=-12), phrase=f"{period.phrase}, a year earlier")
