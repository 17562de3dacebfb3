"""Conditions on dates: in, before, after or between periods, and days of the week."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from tabletrace.builtin.grammar.condition import Condition
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.uses import support_for, support_for_date
from tabletrace.language.periods.period import PeriodMention
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.language.quantities import comparison_at, joins_a_range
from tabletrace.lexicon.calendar import MONTH_NAMES, WEEKDAYS
from tabletrace.query.building import all_of, call, compare, one_of
from tabletrace.query.tree import Column, DatePart, During
from tabletrace.views.attributes import Attribute, Cell


def years_of(attribute: Attribute) -> set[int]:
    column, days = attribute.profile.nodes.column, attribute.profile.date
    if attribute.graph.sampled and column.type in ("date", "datetime") and column.minimum and column.maximum:
        return set(range(int(column.minimum[:4]), int(column.maximum[:4]) + 1))
    return {day.year for day in days.values if day} if days else set()


def _label(period: PeriodMention, attribute: Attribute) -> Cell:
    first = period.first
    if period.grain == "month":
        named = not period.has_year or attribute.profile.spells_months
        return MONTH_NAMES[first.month - 1] if named else f"{first:%Y-%m}"
    numbered = {"year": first.year, "quarter": (first.month + 2) // 3, "half": (first.month + 5) // 6}
    return float(numbered[period.grain]) if period.grain in numbered else str(first)


def _fiscal_columns(scope: Scope, period: PeriodMention) -> Condition | None:
    """A fiscal period by the table's own columns, whatever calendar they keep."""
    for table in dict.fromkeys(attribute.expression.table for attribute in scope.attributes) if period.fiscal else ():
        own = scope.view.model.models[table].time.fiscal_columns
        if not (own and period.fiscal and (own.quarter or not period.fiscal[1])):
            continue
        named = [(own.year, own.years, period.fiscal[0]), (own.quarter or "", own.quarters, period.fiscal[1])]
        tests, attributes = [], []
        for name, numbers, wanted in named[: 1 + bool(period.fiscal[1])]:
            attribute = scope.view.attribute_of(Column(table, name))
            assert attribute
            cells = [cell for cell, number in numbers.items() if number == wanted] or [str(wanted)]
            tests.append(one_of(attribute.expression, map(float, cells) if attribute.is_numeric else cells))
            attributes.append(attribute)
        support = support_for(scope, "dated", attributes[0].value, unnamed_cost=0)._replace(named=NOWHERE)
        support = support.adding("period|=|cue=", covered=scope.at("fiscal")).settling(period.positions)
        found = Condition.of(
            scope, "period", all_of(tests), attributes[0], support, scope.sentence.quote(period.positions)
        )
        return replace(found, period=period)
    return None


def in_period(
    scope: Scope, attribute: Attribute, period: PeriodMention, operator: str = "=", cue: Positions = NOWHERE
) -> Condition | None:
    if operator == "=" and (own := _fiscal_columns(scope, period)):
        return own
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
    said = scope.sentence.quote(period.positions)
    day = field.expression.of if isinstance(field.expression, DatePart) else field.expression
    predicate = During(day, period.held(scope.linking.question.today, said).bounding(operator))
    mask = scope.preview.mask(predicate)
    word = scope.sentence.texts[cue.start] if cue else ""
    relative = bool(period.assumption)
    support = support_for_date(scope, "dated", field, period.positions).adding(
        f"period|{operator}|cue={word}",
        f"period|{period.grain}|{attribute.kind}|any={bool(mask.any())}|relative={relative}",
        *scope.context(f"period {operator}", period.positions),
        *([f"*period|relative|{scope.sentence.word(period.positions.start - 1) == 'the'}"] if relative else []),
        covered=cue,
        anchors=period.positions,
    )
    if has_years and not period.has_year and operator not in ("=", "between") and not scope.dates_in_use:
        support = support.doubting(f'The question does not say which year "{said}" is in.')
    label = _label(period, attribute) if operator == "=" else None
    is_fiscal = period.fiscal or any(mark in said.lower() for mark in ("fiscal", "financial", "fy", "fq"))
    time = scope.view.model.models[attribute.expression.table].time
    is_stated = period.grain == "range" and not any(period.anchors)
    if is_fiscal and not is_stated and not only_years and time.fiscal_year_start is None:
        support = support.doubting(
            f'The table does not say when its fiscal year starts, so "{said}" may be other days.'
        )
    kind = "period" if operator == "=" else "dates"
    return Condition(kind, predicate, mask, attribute, support.assuming(assumption), label, period)


def _ranges(scope: Scope) -> Iterator[tuple[PeriodMention, Positions]]:
    whole = [period for period in scope.linking.periods if not period.is_part]
    parts = [period for period in scope.linking.periods if period.is_part and not period.has_year]
    for first, second in (*pairwise(whole), *pairwise(parts)):
        cue = joins_a_range(scope.sentence, first.positions.start, first.positions.end, second.positions.start)
        if cue is not None and first.first < second.first and first.has_year == second.has_year:
            joined = replace(first, last=second.last, grain="range", positions=first.positions | second.positions)
            joined = replace(joined, anchors=(first.anchors[0], second.anchors[1]), fiscal=None)
            yield joined, cue | scope.at("inclusive")


def _is_source(scope: Scope, period: PeriodMention, cue: Positions) -> bool:
    """ "revenue from July orders" is about July, where "from July on" and "from 3 July" start there."""
    goes_on = scope.sentence.word(period.positions.end) in ("on", "forward", "forwards", "to", "until")
    return scope.sentence.word(max(cue.start, 0)) == "from" and period.grain != "day" and not goes_on


def _is_of_amounts(scope: Scope, attribute: Attribute, cue: Positions) -> bool:
    """No date is above 2000, though a year may be. And "over" and "within" bound an amount, but span a period."""
    word = scope.sentence.word(cue.start)
    is_of_size = word.startswith(("above", "below", "exceed", "under"))
    return word in ("over", "within") or (attribute.kind == "date" and is_of_size)


def periods(scope: Scope) -> Iterator[Condition]:
    """ "in March 2019", "before 1 October", "between January and June", "last month"."""
    if not scope.dates:
        yield from filter(None, (_fiscal_columns(scope, period) for period in scope.linking.periods))
    # With no word to tell the date columns apart, a period is about the first of them.
    hinted = [a for a in scope.dates if scope.mentions[a] or scope.likeness(a) > scope.likeness(scope.dates[0]) + 0.05]
    usable = [a for a in scope.dates if a.kind == "date"]
    for attribute in (
        a for a in scope.dates if a in hinted or a not in usable[1:] or len(a.path) != len(usable[0].path)
    ):
        found = [in_period(scope, attribute, period, "between", cue) for period, cue in _ranges(scope)]
        for period in scope.linking.periods:
            compared = comparison_at(scope.sentence, period.positions.start, period.positions.end)
            compared = (each for each in compared if not _is_of_amounts(scope, attribute, each[1]))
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
            for days, positions in said:
                support = support_for_date(scope, "dated", field, positions).adding(
                    f"weekday|{len(days)}", *scope.context(f"weekday {len(days)}", positions), anchors=positions
                )
                label = days[0] if len(days) == 1 else "weekend" if len(days) == 2 else "weekday"
                yield Condition.of(scope, "weekday", one_of(field.expression, days), attribute, support, label)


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
            support = support_for_date(scope, "dated", attribute.day, day.positions).settling(day.positions)
            support = support.adding(anchors=Positions.span(day.end, day.end + 3).when(is_monthly))
            predicate = compare(call("day", attribute.day.expression), "=", day.value)
            yield Condition.of(scope, "day of month", predicate, attribute, support)
