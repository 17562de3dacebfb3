"""Predicates on values and dates, and what happens where a metric's own filter rules them out."""

from collections.abc import Sequence
from dataclasses import replace

from tabletrace.analytics.constructs.edits import plain
from tabletrace.analytics.counting import aggregate_of
from tabletrace.analytics.fields import field_for
from tabletrace.analytics.linking.calendars import in_time_order
from tabletrace.analytics.linking.mention import Mention
from tabletrace.analytics.linking.phrases import phrases
from tabletrace.analytics.parse import HEADS, Parse, Placed, Unfit
from tabletrace.language.positions import Positions
from tabletrace.lexicon.calendar import WEEKDAYS
from tabletrace.lexicon.words import stems
from tabletrace.query.analyses.describing import field_name, figure_name
from tabletrace.query.analyses.tree import (
    Aggregate,
    Among,
    Calculation,
    Defined,
    During,
    Field,
    Figure,
    Predicate,
    Value,
    leaves,
    leaves_of,
    scoped,
)
from tabletrace.query.metrics.formulas import inputs_of
from tabletrace.query.walking import find, rewritten

_DAYS = {"weekend": (6, 7), "workweek": (1, 2, 3, 4, 5)}
_EVERY = "This takes every such day, where the question may mean one."


def find_filters(parse: Parse) -> None:
    _of_each_figure(parse)
    parse.where += predicates_of(parse, parse.all("value"), parse.roots)
    _on_days(parse)


def _of_each_figure(parse: Parse) -> None:
    """In "online revenue and urgent tickets", each value is its own figure's."""
    own = [next((v for v in parse.all("value") if v.end == each.positions.start), None) for each in parse.figures]
    for place, (figure, value) in enumerate(zip(parse.figures, own, strict=True)) if any(own[1:]) else ():
        if value:
            (predicate,) = predicates_of(parse, [value], parse.outline.roots(figure.it))
            parse.figures[place] = replace(figure, it=scoped(figure.it, predicate.it))


def _on_days(parse: Parse) -> None:
    """ "on Mondays", "weekends vs weekdays"."""
    mentions, field = parse.take_all("day_name", "weekend", "workweek"), Field(grain="weekday")
    days = [_DAYS.get(each.kind) or (WEEKDAYS.index(each.name) + 1,) for each in mentions]
    if {each.kind for each in mentions} == set(_DAYS):
        parse.where += [Placed(Among(field, _DAYS["weekend"], e.kind == "workweek"), e.positions) for e in mentions]
    elif mentions:
        denial, positions = parse.before(mentions[0].start, ("not",)), Positions.union(e.positions for e in mentions)
        parse.take(denial)
        parse.where.append(Placed(Among(field, tuple(day for each in days for day in each), bool(denial)), positions))
        # "Last Friday" and "on Friday" are one day.
        if len(mentions) == 1 and any(
            each.kind == "day_name" and not parse.text(each).endswith("s") for each in mentions
        ):
            parse.doubts += [] if parse.all("average") or any(e.kind == "average" for e in parse.cover) else [_EVERY]


def predicates_of(parse: Parse, values: Sequence[Mention], roots: Sequence[str]) -> list[Placed[Predicate]]:
    """A list of one field's values is one predicate."""
    found: list[Placed[Among]] = []
    for mention in values:
        if parse.word(mention.start - 1) == "each" and not parse.after(mention.end, ("entity", "dimension", *HEADS)):
            raise Unfit
        denial = parse.before(mention.start, ("not",), ("entity", "dimension"))
        last = found[-1] if found else None
        is_listed = last is not None and _is_a_list(parse, last.positions.end, mention.start)
        if denial is None and last and parse.word(mention.start - 1) == "to" and not parse.all("versus", "ratio"):
            is_listed = bool(in_time_order((*last.it.values, *mention.options[0].values)))
        alike = [o for o in mention.options if last and (o.model, o.name) == (last.it.field.model, last.it.field.name)]
        if last and is_listed and alike and not denial and not set(alike[0].values) & set(last.it.values):
            parse.take(mention)
            listed = replace(last.it, values=(*last.it.values, *alike[0].values))
            found[-1] = Placed(listed, last.positions | mention.positions)
            continue
        if last and "or" in parse.between(last.positions.end, mention.start) and not last.it.is_denied and not denial:
            raise Unfit
        chosen = field_for(parse, mention, roots)
        is_a_flag = any(isinstance(each, int) for each in chosen.values)
        if is_a_flag and chosen.field.model not in roots and not chosen.qualifiers and mention.cost + chosen.cost > 0.2:
            parse.cost += 0.2
            parse.doubts.append(
                f"It is a guess that {parse.quote(mention.positions)} is {field_name(chosen.field, parse.outline)}."
            )
        if chosen.field.model not in roots and _is_another_form(parse, mention, chosen.values):
            parse.cost += 0.3
            parse.doubt(mention)
        parse.take(denial, parse.before(mention.start, ("exactly",)), parse.after(mention.end, ("exactly",)))
        is_denied = denial is not None or (is_listed and not alike and last is not None and last.it.is_denied)
        is_denied ^= chosen.is_denied
        found.append(Placed(Among(chosen.field, chosen.values, is_denied), mention.positions))
        parse.cost += 0.3 * _names_a_date(parse, mention, chosen.field, bool(denial))
        is_after_the_figure = any(0 < each.positions.end <= mention.start for each in parse.figures)
        if is_after_the_figure and not is_denied and parse.after(mention.end, ("period",)):
            parse.outcome = found[-1].it
    return [Placed(each.it, each.positions) for each in found]


def _is_another_form(parse: Parse, mention: Mention, values: Sequence[Value]) -> bool:
    """Whether an event is taken for a class with the same stem, as "graduated" may be for the Graduate level."""
    said, stored = parse.text(mention), str(values[0]).lower() if values else ""
    is_an_event = said.endswith(("ed", "ing", "ation")) and not stored.endswith(("ed", "ing", "ion"))
    return is_an_event and said != stored and stems(said) == stems(stored)


def _is_a_list(parse: Parse, start: int, end: int) -> bool:
    words = set(parse.between(start, end))
    kinds = ("versus", "plus", "minus", "over", "under", "rise")
    is_compared = any(each.kind in kinds and start <= each.start < end for each in parse.cover)
    is_joined = end - start <= 4 and bool(words & {",", "and", "or", "with", "to"}) and "from" not in words
    is_parted = any(each.kind in ("share", "count") and start <= each.start < end for each in parse.cover)
    return is_compared or (is_joined and not is_parted)


def _names_a_date(parse: Parse, value: Mention, field: Field, is_denied: bool) -> bool:
    """In "orders shipped in May", May is when they were shipped. Those "not shipped" are not the delivered ones."""
    if not (is_denied or parse.after(value.end, ("period",))):
        return False
    twins = (each for each in parse.links.mentions if each.kind == "time" and each.positions == value.positions)
    return any(option.model == field.model for each in twins if each.cost < 0.3 for option in each.options)


def find_dates(parse: Parse) -> None:
    """A date that is named takes the period beside it. With none, it must not be blank."""
    for mention in parse.all("time"):
        period = parse.after(mention.end, ("period",), ("value", "entity", "not")) or parse.before(
            mention.start, ("period",)
        )
        denial = parse.before(mention.start, ("not",))
        field = field_for(parse, mention, parse.roots).field
        if is_own_time(parse, field) and not denial:
            is_dated = parse.all("period", "before") or any(each.it.grain for each in parse.by)
            if not (is_dated or parse.word(mention.start).endswith("ed") or not parse.figures[0].positions):
                raise Unfit
            is_the_figure = not parse.figures[0].positions or parse.word(mention.end - 1) in ("date", "dates")
            parse.cost += 0.25 * (not (_is_a_verb(parse, mention) or is_the_figure))
            if period and len(parse.all("period")) > 1 and not parse.all("versus", "change", "growth", "rise", "fall"):
                parse.cost += 0.1
            continue
        others = [each for each in parse.all("period") if each is not period]
        # Those who "have not booked in 2026" have no blank date, and no row of a period lacks its own date.
        if denial and ((period and others) or (parse.all("period") and is_own_time(parse, field))):
            raise Unfit
        period = period or (others[0] if len(others) == 1 and field.model in parse.roots else None)
        grains = [each for each in parse.by if each.it.grain and not each.it.model]
        if grains and field.model in parse.roots and not denial:
            parse.by = [
                replace(each, it=replace(field, grain=each.it.grain)) if each in grains else each for each in parse.by
            ]
            if parse.summary:
                parse.summary = replace(
                    parse.summary,
                    over=tuple(f if f.model else replace(field, grain=f.grain) for f in parse.summary.over),
                )
        if period and period.period and not denial:
            note_period(parse, period)
            if any(parse.word(period.end) in ("or", "and") and each.start == period.end + 1 for each in others):
                raise Unfit
            parse.where.append(Placed(During(field, period.period), mention.positions | period.positions))
        elif not period or field.model in parse.roots:
            parse.take(denial, parse.before(mention.start, ("since",)))
            parse.cost += 0 if grains else 0.2 if _is_a_verb(parse, mention) and field.model in parse.roots else 0.6
            parse.where.append(Placed(Among(field, (), denial is None), mention.positions))
        else:
            raise Unfit


def _is_a_verb(parse: Parse, mention: Mention) -> bool:
    said = parse.word(mention.start)
    return said.endswith(("ed", "ing")) or (said,) in phrases("neutral") or parse.lead(mention.start) == "we"


def is_own_time(parse: Parse, field: Field) -> bool:
    """Whether it is the date of every figure, or the date of its parent that a figure's rows are dated by."""
    outline = parse.outline
    own = [(outline.roots(leaf)[0], outline.time_of(leaf)) for each in parse.figures for leaf in leaves(each.it)]
    return all(each == (field.model, field.name) for each in own)


def note_period(parse: Parse, mention: Mention) -> None:
    parse.take(mention)
    if mention.note:
        (parse.doubts if mention.is_unclear else parse.assumptions).append(mention.note)


def check_filters(parse: Parse) -> None:
    """ "Cancelled revenue" is not the revenue, which leaves cancelled orders out, of cancelled orders."""
    wanted = [each.it for each in parse.where if isinstance(each.it, Among) and not each.it.is_denied]
    fields = [each.field for each in wanted if each.values]
    if len(set(fields)) < len(fields):
        raise Unfit
    is_dated = parse.period or any(not each.it.model for each in parse.by)
    if is_dated and not all(leaf.scope.period or parse.outline.time_of(leaf) for leaf in leaves_of(parse.analysis())):
        raise Unfit
    if parse.period and all(leaf.scope.period for leaf in leaves_of(parse.analysis())):
        raise Unfit
    if any(_is_never_dated(parse, leaf) for leaf in leaves_of(parse.analysis()) if isinstance(leaf, Defined)):
        raise Unfit
    parse.figures = [replace(each, it=_without_its_filter(parse, each.it)) for each in parse.figures]
    parse.figures = [replace(each, it=_admitting(parse, each.it, wanted, each.positions)) for each in parse.figures]
    for figure in (each.it for each in parse.figures if isinstance(each.it, Defined)):
        for test in parse.outline.tests_of(figure.metric):
            for field in (each.it for each in parse.by if {each.it.name} == test.names and test.values):
                parse.cost += 0.1 if test.is_denied or len(test.values or ()) > 1 else 0.6
                name, metric = field_name(field, parse.outline), figure_name(figure, parse.outline)
                parse.warnings.append(f"The metric {metric} leaves out some values of {name}.")


def _is_never_dated(parse: Parse, leaf: Defined) -> bool:
    """Whether the metric keeps only the rows that lack a date which the question goes by, as open tickets do."""
    dated = (each.it for each in parse.where if not isinstance(each.it, Among) or each.it.is_denied)
    names = {field.name.lower() for field in find(tuple(dated), Field)}
    tests = (each for each in parse.outline.tests_of(leaf.metric) if each.sql.lower().endswith(" is null"))
    return any(each.names <= names for each in tests)


def _without_its_filter(parse: Parse, figure: Figure) -> Figure:
    """ "Orders by status" and "the share of orders that were cancelled" count all statuses, if a metric does."""
    outline, (leaf, *_) = parse.outline, leaves(figure)
    is_a_share = isinstance(figure, Calculation) and figure.operation == "percentage"
    if not isinstance(leaf, Defined) or outline.kind(leaf) != "count" or not (measure := outline.measure_of(leaf)):
        return figure
    names = {each.it.name for each in parse.by} | {each.name for each in find(leaf.scope, Field) if is_a_share}
    kept = {(t.names, t.values, t.is_denied) for t in outline.tests_of(leaf.metric) if not t.names <= names}
    if len(kept) == len(outline.tests_of(leaf.metric)) or any(e.metric != leaf.metric for e in find(figure, Defined)):
        return figure
    twins = (name for name in outline.simple[outline.home(measure)] if outline.measure_of(Defined(name)) == measure)
    whole = next((n for n in twins if {(t.names, t.values, t.is_denied) for t in outline.tests_of(n)} == kept), None)
    if (
        whole is None
        and is_a_share
        and kept <= {(t.names, t.values, t.is_denied) for t in outline.usual_tests(outline.home(measure))}
    ):
        every = aggregate_of(outline, measure)
        return rewritten(figure, lambda node: replace(every, scope=node.scope) if isinstance(node, Defined) else None)
    if whole is None:
        return figure
    parse.cost += 0.05
    return rewritten(figure, lambda node: replace(node, metric=whole) if isinstance(node, Defined) else None)


def _admitting(parse: Parse, figure: Figure, wanted: list[Among], positions: Positions) -> Figure:
    if isinstance(figure, Calculation):
        left, right = (_admitting(parse, side, wanted, positions) for side in (figure.left, figure.right))
        # A share of rows that the metric leaves out is one of all the rows, and not of the metric's.
        if figure.operation == "percentage" and left != figure.left and isinstance(left, Aggregate):
            if plain(figure.left) != plain(right):
                parse.doubts.append("The metric leaves out the rows whose share is asked for.")
            elif isinstance(right, Defined):
                right = replace(left, scope=right.scope)
        return replace(figure, left=left, right=right)
    outline = parse.outline
    wanted = [*wanted, *(each for each in figure.scope.where if isinstance(each, Among) and not each.is_denied)]
    if not isinstance(figure, Defined) or not _rules_out(parse, figure.metric, wanted):
        return figure
    if not (measure := outline.measure_of(figure)):
        raise Unfit
    parse.cost += 0.3
    parse.assumptions.append(
        f"{figure_name(figure, outline).capitalize()} leaves such rows out, so its measure is used."
    )
    if any(
        not test.is_denied and test not in outline.usual_tests(outline.home(measure))
        for test in outline.tests_of(figure.metric)
    ):
        parse.cost += 0.5
    return replace(aggregate_of(outline, measure), scope=figure.scope)


def _rules_out(parse: Parse, metric: str, wanted: list[Among]) -> bool:
    tests = parse.outline.tests_of(metric)
    if any(
        {each.field.name} == test.names and not all(map(test.admits, each.values)) for each in wanted for test in tests
    ):
        return True
    inputs = inputs_of(parse.outline.declared.metrics[metric]).values()
    return bool(inputs) and all(_rules_out(parse, each.metric, wanted) for each in inputs)
