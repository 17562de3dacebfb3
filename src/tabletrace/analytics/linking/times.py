"""Mentions of periods: those that are named, and the ranges and bounds that the words around them make."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from itertools import pairwise

from tabletrace.analytics.linking.mention import Mention
from tabletrace.language.notation import Notation
from tabletrace.language.periods.finding import find_periods
from tabletrace.language.periods.period import PeriodMention, whole_months
from tabletrace.language.positions import Positions
from tabletrace.language.quantities import Quantity, joins_a_range
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.calendar import MONTHS
from tabletrace.query.periods import Period, RelativeDay

_THE_END = r"(?:the )?(?:end|close) of(?: the)?"
_THE_START = r"(?:the )?(?:start|beginning) of(?: the)?"
_BOUNDS = (
    (rf"(?:since|starting from)(?: {_THE_START})?|from {_THE_START}", ">="),
    (r"before|prior to", "<"),
    (r"after", ">"),
    (rf"(?:until|till|through|thru|up to|up until)(?: {_THE_END})?|by {_THE_END}", "<="),
    (rf"since {_THE_END}", ">"),
    (
        rf"as (?:of|at)(?: {_THE_END})?|(?:on )?the last day of|closing|exit|exited|exiting"
        r"|finish|finished|close out|closed out|eoy|eom|eoq",
        "at",
    ),
    (
        rf"(?:at )?{_THE_END}|(?:at )?(?:year|month|quarter) end|end",
        "at",
    ),
)
_UNTIL_NOW = re.compile(r"(?:until|till|to|through|up to) (?:today|now|date)\b")
_LINKING = frozenset({"to", "through", "thru", "until", "till", "and", "the", "up"})
_TO_DATE = (("ytd",), ("to", "date"), ("year", "to", "date"), ("so", "far"))


def period_mentions(sentence: Sentence, quantities: list[Quantity], today: date, fiscal_start: int) -> list[Mention]:
    found = find_periods(sentence, quantities, today, fiscal_start, Notation(), is_current=True)
    named = [_mention(sentence, each, today) for each in found if not each.is_part and not each.is_matched]
    # Beside another period, "the same month last year" is left to the comparison.
    matched = Positions.union(each.positions for each in found if each.is_matched and named)
    years = (each for each in quantities if each.form == "year" and each.positions.within(matched))
    named += [_mention(sentence, whole_months(date(int(e.value), 1, 1), "year", e.positions), today) for e in years]
    named = named or [_mention(sentence, each, today) for each in found if each.is_matched]
    named = [_whole_month(sentence, each) for each in _a_year_apart(sentence, named, today)]
    named += [each for one in named for each in _as_a_month(sentence, one, today)] if len(named) == 1 else []
    named = [_weighed(sentence, each, named, today) for each in named]
    named.sort(key=lambda each: each.start)
    pairs = list(pairwise(named))
    named += [each for pair in pairs for each in _of_a_year(sentence, *pair)]
    named.sort(key=lambda each: each.start)
    ranges = [each for one in named for other in named for each in _range(sentence, one, other, named)]
    ranges += [each for one in ranges for other in named for each in _of_a_year(sentence, one, other)]
    return [*named, *ranges, *(each for one in named for each in _bounded(sentence, one, today))]


def _a_year_apart(sentence: Sentence, named: list[Mention], today: date) -> list[Mention]:
    """In "November vs November last year" and "November on November", the first has not the year of the second."""
    if len(named) != 2 or not (named[0].period and named[1].period):
        return named
    said = [sentence.texts[each.start : each.end] for each in named]
    is_bare = [not any(word in ("last", "year") or re.fullmatch(r"\d{4}", word) for word in each) for each in said]
    first, second = named[0].period, named[1].period
    if not any(is_bare) or (first.first, first.last) != (second.first, second.last) or not first.first:
        return named
    if all(is_bare) and sentence.texts[named[0].end : named[1].start] not in (["on"], ["over"], ["vs"], ["versus"]):
        return named
    bare, other = named if is_bare[0] else named[::-1]
    assert other.period
    if (later := other.period.shifted(months=12)).first and later.first <= today:
        return [replace(bare, period=later, note=None), other]
    return [bare, replace(other, period=other.period.shifted(months=-12), note=None)]


def _whole_month(sentence: Sentence, one: Mention) -> Mention:
    """ "The end of October" is when October ends, and not its last days."""
    if not (one.period and one.period.last and sentence.texts[one.start : one.start + 2] == ["end", "of"]):
        return one
    rule = one.period.first_rule and replace(one.period.first_rule, days=0)
    month = replace(one.period, first=one.period.last.replace(day=1), first_rule=rule)
    return replace(one, positions=one.positions.since(one.start + 2), period=month, note=None, is_unclear=False)


def _as_a_month(sentence: Sentence, one: Mention, today: date) -> Iterator[Mention]:
    """In 2026, "Aug 26" may be the month. "On Aug 26" is the day, and "in Aug 26" is not."""
    month, number, lead = MONTHS.get(sentence.word(one.start)), sentence.word(one.end - 1), sentence.word(one.start - 1)
    is_bare = one.name == "yearless" and len(one.positions) == 2 and not sentence.words[one.end - 1].is_ordinal
    if month and is_bare and number.isdecimal() and lead != "on" and 0 <= today.year % 100 - int(number) <= 1:
        found = whole_months(date(2000 + int(number), month, 1), "month", one.positions)
        if found.first <= today:
            period = found.held(today, "")
            yield Mention(
                "period",
                one.positions,
                -0.01 - 0.3 * (lead == "in"),
                period=period,
                note=_took(sentence, one.positions, period),
            )


def _took(sentence: Sentence, positions: Positions, period: Period) -> str:
    return f'Took "{sentence.quote(positions)}" as {period.first} to {period.last}.'


def _weighed(sentence: Sentence, one: Mention, named: list[Mention], today: date) -> Mention:
    """2000 is more likely an amount than a year. Beside another period, "the previous month" is the one before that."""
    assert one.period
    is_remote = abs((one.period.first or today).year - today.year) > 15 and len(one.positions) == 1
    is_beside = len(named) > 1 and sentence.word(one.start) in ("previous", "prior")
    return replace(one, cost=one.cost + 0.5 * is_remote + 0.3 * is_beside)


def _mention(sentence: Sentence, found: PeriodMention, today: date, cost: float = 0.0) -> Mention:
    """A month or a day with no year is the latest that has begun."""
    said, name = sentence.quote(found.positions), "" if found.has_year else "yearless"
    if not found.has_year:
        found = found.latest(today)
        found = replace(found, assumption=f'Took "{said}" as {found.first} to {found.last}, since today is {today}.')
    note = found.note or found.assumption
    period = found.held(today, said)
    return Mention("period", found.positions, cost, name, period=period, note=note, is_unclear=found.is_unclear)


def _of_a_year(sentence: Sentence, one: Mention, other: Mention) -> Iterator[Mention]:
    """ "March, 2025", "Q2 of last fiscal year", "2026 YTD"."""
    assert one.period and other.period
    if other.start < one.end or not set(sentence.texts[one.end : other.start]) <= {"of", "in", "the"}:
        return
    positions = Positions.span(one.start, other.end)
    for part, year in ((one, other), (other, one)):
        assert part.period and year.period
        first, last, opening = part.period.first, part.period.last, year.period.first
        if year.period.months != 12 or not (first and last and opening):
            continue
        is_to_date = tuple(sentence.texts[part.start : part.end]) in _TO_DATE
        if is_to_date and year.period.last and opening <= last <= year.period.last:
            period = replace(part.period, first=opening, first_rule=year.period.first_rule)
        elif part.name == "yearless" or is_to_date:
            is_quarter = MONTHS.keys().isdisjoint(sentence.texts[part.start : part.end])
            inside = first.month - 1 if is_quarter and part.period.months else (first.month - opening.month) % 12
            months = 12 * (opening.year - first.year) + opening.month - first.month + inside
            period = replace(part.period, first_rule=None, last_rule=None).shifted(months=months)
            if (rule := year.period.first_rule) and period.months:
                last_rule = rule.moved(months=inside + period.months, days=-1)
                period = replace(period, first_rule=rule.moved(months=inside), last_rule=last_rule)
        else:
            continue
        note = _took(sentence, positions, period)
        yield Mention("period", positions, period=period, note=note)


def _range(sentence: Sentence, one: Mention, other: Mention, named: list[Mention]) -> Iterator[Mention]:
    assert one.period and other.period
    if other.start < one.end or (cue := joins_a_range(sentence, one.start, one.end, other.start)) is None:
        return
    if not set(sentence.texts[one.end : other.start]) <= _LINKING:
        return
    if any(one.end <= each.start < other.start for each in named):
        return
    first, second, name = one.period, other.period, "yearless" if one.name and other.name else ""
    is_under_way = False
    if one.name == "yearless" and first.first and second.last:
        years = second.last.year - first.first.year
        wraps = (first.shifted(months=12 * years).first or date.min) > second.last
        is_under_way = bool(name) and years < 0 and not wraps
        first = first.shifted(months=12 * (years - wraps))
        first = first if second.is_relative else replace(first, first_rule=None, last_rule=None)
    if (first.first or date.min) <= (second.last or date.max):
        positions = Positions.span(one.start, other.end) | cue
        period = Period(first.first, second.last, True, first.first_rule, second.last_rule)
        # The range has begun, though its end has not. A change is still between two ends that have.
        period = Period(period.first, period.last).shifted(months=12) if is_under_way else period
        note = None if is_under_way else other.note
        yield Mention("period", positions, name=name, period=period, ends=(first, second), note=note)


def _bounded(sentence: Sentence, one: Mention, today: date) -> Iterator[Mention]:
    assert one.period
    before = " ".join(sentence.texts[: one.start])
    for pattern, operator in _BOUNDS:
        if match := re.search(rf"(?:^| )({pattern})(?: the)?$", before):
            positions = Positions.span(one.start - len(match[0].split()), one.end)
            period = one.period.bounding(operator)
            if operator in (">=", ">"):
                period = replace(period, last=today, last_rule=RelativeDay("day"))
                closing = _UNTIL_NOW.match(" ".join(sentence.texts[one.end :]))
                positions |= Positions.span(one.end, one.end + len(closing[0].split()) if closing else 0)
            ends = (one.period,) if operator in (">=", ">") else ()
            yield replace(one, positions=positions, period=period, name="end" * (operator == "at"), ends=ends)
    after = sentence.texts[one.end : one.end + 2]
    if after[:1] in (["closed"], ["ended"], ["close"], ["finished"]):
        opening = one.start - (sentence.word(one.start - 1) == "when")
        cost = 0.1 * (opening == one.start and after[0] != "close")
        yield replace(one, positions=Positions.span(opening, one.end + 1), name="end", cost=cost)
    if after[:1] == ["end"] or (after[1:] == ["end"] and after[0] in ("year", "month", "quarter")):
        yield replace(one, positions=Positions.span(one.start, one.end + after.index("end") + 1), name="end")
    for phrase in _TO_DATE:
        if tuple(sentence.texts[one.end : one.end + len(phrase)]) == phrase and (so_far := _to_date(one, today)):
            positions = Positions.span(one.start, one.end + len(phrase))
            yield replace(one, positions=positions, period=so_far, note=_took(sentence, positions, so_far))


def _to_date(one: Mention, today: date) -> Period | None:
    """ "This year to date" and "March to date" end today, and "last year to date" ended a year ago."""
    period, now = one.period, Period(today, today, True, RelativeDay("day"), RelativeDay("day"))
    if not (period and period.first and period.last) or period.first > today:
        return None
    if period.last < today and one.name != "yearless":
        now = now.shifted(months=-period.months)
        if not (period.is_relative and period.first <= (now.last or today) <= period.last):
            return None
    return replace(period, last=now.last, last_rule=now.last_rule if period.is_relative else None)
