"""Conditions on dates: in, before, after or between periods, and days of the week."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from itertools import pairwise

import numpy as np

from tabletrace.builtin.grammar.conditions.condition import Condition
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.sql import one_of
from tabletrace.language.periods.period import Period
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.language.quantities import comparison_at, joins_a_range
from tabletrace.lexicon.calendar import ANY_YEAR, MONTH_NAMES, WEEKDAYS
from tabletrace.tables.graph import Mask
from tabletrace.views.fields import Attribute, Field, Value


def years_of(attribute: Attribute) -> set[int]:
    column, days = attribute.profile.nodes.column, attribute.profile.date
    if attribute.graph.sampled and column.type in ("date", "datetime") and column.minimum and column.maximum:
        return set(range(int(column.minimum[:4]), int(column.maximum[:4]) + 1))
    return {day.year for day in days.values if day} if days else set()


def _label(period: Period, attribute: Attribute) -> Value:
    first = period.first
    if period.grain == "month":
        named = not period.has_year or attribute.profile.spells_months
        return MONTH_NAMES[first.month - 1] if named else f"{first:%Y-%m}"
    numbered = {"year": first.year, "quarter": (first.month + 2) // 3, "half": (first.month + 5) // 6}
    return float(numbered[period.grain]) if period.grain in numbered else str(first)


def _within(field: Field, first: date | None, last: date | None) -> tuple[str, Mask]:
    days = field.numbers
    mask = (days >= (first or date.min).toordinal()) & (days <= (last or date.max).toordinal())
    if first and last:
        sql = f"= DATE '{first}'" if first == last else f"BETWEEN DATE '{first}' AND DATE '{last}'"
    else:
        sql = f">= DATE '{first}'" if first else f"<= DATE '{last}'"
    return f"{field.sql} {sql}", mask


def _within_any_year(attribute: Attribute, field: Field, first: date | None, last: date | None) -> tuple[str, Mask]:
    low, high = first or date(ANY_YEAR, 1, 1), last or date(ANY_YEAR, 12, 31)
    assert attribute.profile.date
    start, end = (low.month, low.day), (high.month, high.day)
    inside = [
        node for node, day in enumerate(attribute.profile.date.values) if day and start <= (day.month, day.day) <= end
    ]
    if low.day == 1 and date.fromordinal(high.toordinal() + 1).day == 1:
        months = f"= {low.month}" if low.month == high.month else f"BETWEEN {low.month} AND {high.month}"
        sql = f"month({field.sql}) {months}"
    else:
        sql = f"strftime({field.sql}, '%m-%d') BETWEEN '{low:%m-%d}' AND '{high:%m-%d}'"
    return sql, attribute.profile.nodes.rows(inside, attribute.edges)


def _ends(period: Period, operator: str) -> tuple[date | None, date | None]:
    day_before, day_after = (
        date.fromordinal(period.first.toordinal() - 1),
        date.fromordinal(period.last.toordinal() + 1),
    )
    ends = {"<": (None, day_before), "<=": (None, period.last), ">": (day_after, None), ">=": (period.first, None)}
    return ends.get(operator, (period.first, period.last))


def in_period(
    scope: Scope, attribute: Attribute, period: Period, operator: str = "=", cue: Positions = NOWHERE
) -> Condition | None:
    field, has_years = attribute.day, attribute.profile.has_years
    only_years = attribute.kind in ("year", "season")
    if not field or (only_years and not (period.assumption and period.grain == "year")):
        return None
    if (period.has_year and not has_years) or (period.is_part and has_years):
        return None
    is_monthly = attribute.kind == "month" or attribute.profile.nodes.column.grain == "month"
    if is_monthly and period.grain in ("day", "week"):
        return None
    assumption = period.assumption
    if not period.has_year and has_years:
        if len(years := years_of(attribute)) == 1:
            period = period.in_year(years.pop())
        else:
            assumption = f'Took "{scope.sentence.quote(period.positions)}" in every year of the table.'
    ends = _ends(period, operator)
    sql, mask = _within(field, *ends) if period.has_year else _within_any_year(attribute, field, *ends)
    word = scope.sentence.texts[cue.start] if cue else ""
    relative = bool(period.assumption)
    support = scope.date_use("dated", field, period.positions).adding(
        f"period|{operator}|cue={word}",
        f"period|{period.grain}|{attribute.kind}|any={bool(mask.any())}|relative={relative}",
        *scope.context(f"period {operator}", period.positions),
        *([f"*period|relative|{scope.sentence.word(period.positions.start - 1) == 'the'}"] if relative else []),
        covered=cue,
        anchors=period.positions,
    )
    label = _label(period, attribute) if operator == "=" else None
    return Condition(
        "period" if operator == "=" else "dates", sql, mask, attribute, support.assuming(assumption), label, period
    )


def _ranges(scope: Scope) -> Iterator[tuple[Period, Positions]]:
    whole = [period for period in scope.linking.periods if not period.is_part]
    parts = [period for period in scope.linking.periods if period.is_part and not period.has_year]
    for first, second in (*pairwise(whole), *pairwise(parts)):
        cue = joins_a_range(scope.sentence, first.positions.start, first.positions.end, second.positions.start)
        if cue is not None and first.first < second.first and first.has_year == second.has_year:
            joined = replace(first, last=second.last, grain="range", positions=first.positions | second.positions)
            yield joined, cue | scope.at("inclusive")


def _is_source(scope: Scope, period: Period, cue: Positions) -> bool:
    """ "revenue from July orders" is about July, where "from July on" and "from 3 July" start there."""
    goes_on = scope.sentence.word(period.positions.end) in ("on", "forward", "forwards", "to", "until")
    return scope.sentence.word(max(cue.start, 0)) == "from" and period.grain != "day" and not goes_on


def periods(scope: Scope) -> Iterator[Condition]:
    """ "in March 2019", "before 1 October", "between January and June", "last month"."""
    # With no word to tell the date columns apart, a period is about the first of them.
    hinted = [a for a in scope.dates if scope.mentions[a] or scope.likeness(a) > scope.likeness(scope.dates[0]) + 0.05]
    usable = [a for a in scope.dates if a.kind == "date"]
    for attribute in (
        a for a in scope.dates if a in hinted or a not in usable[1:] or len(a.path) != len(usable[0].path)
    ):
        found = [in_period(scope, attribute, period, "between", cue) for period, cue in _ranges(scope)]
        for period in scope.linking.periods:
            compared = comparison_at(scope.sentence, period.positions.start, period.positions.end)
            ways = [
                ("=", NOWHERE),
                *((operator, cue) for operator, cue in compared if not _is_source(scope, period, cue)),
            ]
            found += [in_period(scope, attribute, period, *how) for how in ways]
        yield from filter(None, found)


def weekdays(scope: Scope) -> Iterator[Condition]:
    """ "on a Saturday", "at weekends"."""
    texts = scope.sentence.texts
    said: list[tuple[tuple[str, ...], Positions]]
    said = [
        ((day,), Positions.at(at))
        for at, text in enumerate(texts)
        for day in WEEKDAYS
        if text.removesuffix("s") == day.lower()
    ]
    said += [
        (days, cue) for days, cue in ((WEEKDAYS[5:], scope.at("weekend")), (WEEKDAYS[:5], scope.at("workday"))) if cue
    ]
    for attribute in scope.dates if said else ():
        field = attribute.part("weekday")
        if field and attribute.profile.has_years and attribute.kind in ("date", "date text"):
            codes, labels = field.coded
            for days, positions in said:
                mask = np.isin(codes, [code for code, label in enumerate(labels) if label in days])
                support = scope.date_use("dated", field, positions).adding(
                    f"weekday|{len(days)}", *scope.context(f"weekday {len(days)}", positions), anchors=positions
                )
                label = days[0] if len(days) == 1 else "weekend" if len(days) == 2 else "weekday"
                yield Condition("weekday", one_of(field.sql, days), mask, attribute, support, label)


def days_of_month(scope: Scope) -> Iterator[Condition]:
    """ "on the 15th", "on the 1st of each month"."""
    sentence, attribute = scope.sentence, next(iter(scope.dates), None)
    if not (attribute and attribute.kind == "date" and attribute.day and attribute.profile.date):
        return
    if attribute.profile.nodes.column.grain == "month":
        return
    dated = Positions.union(period.positions for period in scope.linking.periods)
    for day in (q for q in scope.linking.quantities if q.form == "ordinal" and q.value <= 31):
        is_led = sentence.texts[max(day.start - 2, 0) : day.start] == ["on", "the"]
        after = sentence.texts[day.end : day.end + 3]
        is_monthly = after[::2] == ["of", "month"] and after[1] in ("each", "every", "the", "a", "any")
        is_alone = is_monthly or sentence.word(day.end) in ("", "in", "by", "for", "per")
        if is_led and is_alone and not day.positions.overlaps(dated):
            nodes = [node for node, each in enumerate(attribute.profile.date.values) if each and each.day == day.value]
            support = scope.date_use("dated", attribute.day, day.positions).settling(day.positions)
            support = support.adding(anchors=Positions.span(day.end, day.end + 3).when(is_monthly))
            mask = attribute.profile.nodes.rows(nodes, attribute.edges)
            yield Condition("day of month", f"day({attribute.day.sql}) = {day.value:g}", mask, attribute, support)
