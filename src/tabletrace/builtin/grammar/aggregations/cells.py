"""Aggregations that read the answer out of the rows, or measure them all at once."""

from collections.abc import Iterator, Sequence
from itertools import permutations

from tabletrace.builtin.grammar.aggregations.aggregation import (
    ANY_ROWS,
    FILTERED,
    SEVERAL,
    SINGLED,
    SORTED,
    UNMOVED,
    Aggregation,
    Parts,
)
from tabletrace.builtin.grammar.entities import named_entities
from tabletrace.builtin.grammar.lists import column_lists, measure_lists
from tabletrace.builtin.grammar.measures import Measure
from tabletrace.builtin.grammar.other_tables import two_tables
from tabletrace.builtin.grammar.scope import SUPERLATIVES, Scope
from tabletrace.builtin.grammar.support import Support
from tabletrace.builtin.grammar.uses import support_for
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.query.building import COUNT, RUN
from tabletrace.query.tree import Aggregate, Measured, Output
from tabletrace.question import Operation
from tabletrace.views.attributes import Attribute, Variable
from tabletrace.views.profile import MEASURE_KINDS

_MOST_UNNAMED = 10
_NOT_MEASURES = ("how", "why", "where", "when")
"""Question words that ask for no amount."""


def _reading(
    parts: Parts,
    shape: str,
    fields: Sequence[Variable],
    support: Support,
    follows: int = ANY_ROWS,
    distinct: bool = False,
) -> Aggregation:
    operation: Operation = "arithmetic" if len(fields[0].attributes) > 1 else "lookup"
    query = parts.query(columns=tuple(field.output for field in fields), distinct=distinct)
    return Aggregation("read", shape, operation, support, query, follows, fields[0].attributes[0])


def _parts_of(scope: Scope, attribute: Attribute) -> Iterator[tuple[Variable | None, Positions]]:
    """The parts of a cell that the question may ask for, each with the words that ask."""
    is_a_name = attribute.is_label and attribute.kind == "numbered name"
    if not (attribute.is_numeric or is_a_name) and (
        scope.at("count", "sum", "max", "min") or (attribute in scope.mentioned)
    ):
        yield from ((attribute.number, scope.at("count")), (attribute.second_number, scope.at("count")))
    if attribute.kind in ("date", "date text", "season"):
        for part in ("year", "month", "month name", "quarter", "weekday"):
            cue = scope.at(part.removesuffix(" name"))
            dated = attribute.profile.has_years or part == "month name"
            if (
                cue
                and dated
                and (attribute.kind != "season" or part == "year")
                and (part != "month name" or attribute.profile.spells_months)
            ):
                yield attribute.part(part), cue
    yield from ((attribute.part(part), NOWHERE) for part in attribute.profile.more)


def _is_asked_of_each(scope: Scope, name: Positions) -> bool:
    """Whether the rows are named after the column, as in "the phone of each branch", so that each has an answer."""
    table = scope.table_mention
    return bool(table and table.start > name.start and not scope.at("distinct")) and scope.sentence.asks != "which"


def single_columns(parts: Parts) -> Iterator[Aggregation]:
    """ "how was it paid", "which products", "in what year"."""
    scope = parts.scope
    others = [a for a in scope.attributes if a not in scope.mentioned and (not a.path or a.is_label)]
    worded = any(not attribute.is_numeric and attribute.kind != "code" for attribute in scope.mentioned)
    others.sort(key=lambda a: (not a.is_label, scope.remoteness(a), a.kind == "period amount", a.is_numeric))
    for attribute in (*scope.mentioned, *others[:_MOST_UNNAMED]):
        if scope.sentence.asks in _NOT_MEASURES and attribute.kind in ("amount", "count", "percent") and worded:
            continue
        dated = [f"read|first date={attribute is scope.dates[0]}"] if attribute in scope.dates else []
        cost = 0.25 if attribute.is_label and not attribute.path else 0.45
        covered = (
            scope.at("count", "sum")
            if attribute.number
            else scope.at("distinct").when(scope.at("wh")) | scope.at("day").when(attribute.day)
        )
        # "Unique clicks" are a measure of their own, where distinct levels are a list.
        covered |= scope.at("distinct").when(attribute.additivity != "additive" and not scope.at("count", "sum"))
        support = support_for(scope, "read", attribute.value, unnamed_cost=cost).adding(*dated, covered=covered)
        yield _reading(parts, "read", [attribute.value], support, distinct=True)
        if (support.named or attribute.is_numeric) and (
            attribute.is_repeated or attribute.profile.nodes.counts.max(initial=0) > 1
        ):
            # Names are given once each. But the prices of five products are five, whether or not they differ.
            is_of_each = attribute.kind in MEASURE_KINDS or _is_asked_of_each(scope, support.named)
            follows = SEVERAL | (SORTED | UNMOVED * is_of_each) * bool(support.named)
            each = support._replace(covered=support.covered - scope.at("distinct"))
            features = (
                f"each|{attribute.kind}",
                f"each|repeated={attribute.is_repeated}|unique={attribute.profile.unique}",
            )
            yield _reading(parts, "read each", [attribute.value], each.adding(*features), follows)
        for field, cue in _parts_of(scope, attribute):
            if field and field.part:
                support = support_for(scope, "read", field).adding(covered=cue, cost=0.2 * (not cue))
                yield _reading(parts, "read part", [field], support, distinct=True)
    for term in parts.terms:
        support = term.support_as(scope, "read").adding(covered=scope.at("count", "sum"))
        yield _reading(parts, "read term", [term.field], support, FILTERED | SINGLED, distinct=True)
        yield _reading(parts, "read each", [term.field], support, SEVERAL)


def several_columns(parts: Parts) -> Iterator[Aggregation]:
    """ "the name and price of", "all the values in the first row"."""
    scope = parts.scope
    if cue := scope.at("whole_row", "all_columns"):
        said = (scope.sentence.quote(each.positions).lower() for each in scope.sentence.named("whole_row"))
        support = Support(cue | scope.at("all"), cost=0.2, features=tuple(f"whole row|{words}" for words in said))
        yield _reading(parts, "whole row", [a.value for a in scope.own if not a.profile.is_defined], support)
    for listed in column_lists(scope):
        support = listed.support.adding(covered=scope.at("amounts", "with_figures", "by"), cost=0.1)
        yield _reading(parts, "read several", listed.items, support)
        if (cue := scope.at("distinct")) or all(field.is_repeated for field in listed.items):
            support = support.adding(f"each once|cue={bool(cue)}", covered=cue, cost=0.1 * (not cue))
            yield _reading(parts, "read several", listed.items, support, distinct=True)


def operation_of(measure: Measure) -> Operation:
    if (
        measure.part
        or measure.function in ("ratio", "percentage", "range")
        or any(len(f.attributes) > 1 for f in measure.fields)
    ):
        return "arithmetic"
    return "extremum" if measure.function in ("min", "max") else "aggregation"


def totals(parts: Parts) -> Iterator[Aggregation]:
    """ "total freight", "how many orders", "what share of sales"."""
    for measure in parts.measures:
        follows = UNMOVED | SEVERAL * (measure.function in ("sum", "average")) | SINGLED * (measure.function == "count")
        query = parts.query(measures=(measure.output,))
        subject = measure.fields[0].attributes[0] if measure.fields else None
        yield Aggregation("measure", measure.shape, operation_of(measure), measure.support, query, follows, subject)


def _nouns(scope: Scope) -> Iterator[tuple[Measure, Positions]]:
    """What each noun would ask for by itself: an amount's total, or a count of the rows or of an entity."""
    amounts = NOWHERE
    for attribute in (a for a in scope.mentioned if a.kind in ("amount", "count", "level") and not a.is_repeated):
        if (mention := scope.mentions[attribute][0]).score >= 0.7:
            amounts |= mention.positions
            yield Measure.of("sum", support_for(scope, "measured", attribute.value), attribute.value), mention.positions
    keys = (a for a in scope.own if a.profile.unique and a.kind in ("id", "code"))
    for mention in filter(None, (scope.table_mention, *(m for a in keys for m in scope.mentions[a]))):
        is_plural = scope.sentence.word(mention.end - 1).endswith("s")
        if mention.how == "exact" and is_plural and not mention.positions.overlaps(amounts):
            yield Measure("count", Support(mention.positions)), mention.positions
    for attribute, mention in named_entities(scope) if scope.at("count") else ():
        yield (
            Measure.of("distinct", support_for(scope, "distinct", attribute.value), attribute.value),
            mention.positions,
        )


def _two_nouns(scope: Scope) -> Iterator[tuple[Measure, Measure, Support]]:
    """ "number of clients and tickets". Two amounts are left out, since "freight and tax" may well be their sum."""
    if "and" not in scope.sentence.texts or scope.at("average", "median", "percent", "share", "ratio", *SUPERLATIVES):
        return
    leads = scope.at("count", "sum") | Positions.of(at for at, text in enumerate(scope.sentence.texts) if text == "the")
    for (first, before), (second, after) in permutations(_nouns(scope), 2):
        is_next = scope.sentence.word(before.end) == "and" and Positions.span(before.end + 1, after.start).within(leads)
        is_a_figure = leads.before(before.start) and not scope.at("by").before(before.start)
        is_apart = before.end < after.start and first.output != second.output
        if is_next and is_a_figure and is_apart and {first.function, second.function} != {"sum"}:
            support = second.support.adding("two nouns", "*two nouns", covered=leads)
            is_counted = scope.at("count").before(before.start)
            yield first, second, support.settling(Positions.at(before.end).when(is_counted))


def several_measures(parts: Parts) -> list[tuple[tuple[Measure, ...], Support]]:
    """Lists of measures, each with the support for all of them."""
    scope = parts.scope
    if several_measures not in scope.memo:
        pairs = [((a, b), a.support.joined(extra)) for a, b, extra in (*two_tables(scope), *_two_nouns(scope))]
        lists = measure_lists(scope, parts.likeliest_measures(20))
        scope.memo[several_measures] = [*pairs, *((each.items, each.support.adding(cost=0.1)) for each in lists)]
    return scope.memo[several_measures]  # type: ignore[no-any-return]


def several_totals(parts: Parts) -> Iterator[Aggregation]:
    """ "the average and the median price"."""
    for measures, support in several_measures(parts):
        query = parts.query(measures=tuple(measure.output for measure in measures))
        yield Aggregation("measures", "measures", "aggregation", support, query)


def streaks(parts: Parts) -> Iterator[Aggregation]:
    """ "the most consecutive wins"."""
    if (cue := parts.scope.at("streak")) and parts.scope.view.form == "table":
        support = Support(cue | parts.scope.at("count", "max"))
        longest = Output("longest run", Aggregate("max", Measured()))
        query = parts.query(dimensions=(Output("run", RUN),), measures=(COUNT,), summary=longest)
        yield Aggregation("streak", "streak", "aggregation", support, query, FILTERED)
