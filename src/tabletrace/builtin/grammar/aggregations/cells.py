"""Aggregations that read the answer out of the rows, or measure them all at once."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations, product

from tabletrace.builtin.grammar.aggregations.aggregation import (
    ANY_ROWS,
    FILTERED,
    SEVERAL,
    SINGLED,
    UNMOVED,
    Aggregation,
    Parts,
)
from tabletrace.builtin.grammar.entities import named_entities
from tabletrace.builtin.grammar.measures import Measure
from tabletrace.builtin.grammar.other_tables import two_tables
from tabletrace.builtin.grammar.scope import SUPERLATIVES, Scope
from tabletrace.builtin.grammar.support import Support, compatible
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.query.building import COUNT, RUN
from tabletrace.query.tree import Aggregate, Measured, Output
from tabletrace.question import Operation
from tabletrace.views.attributes import Attribute, Variable

_MOST_UNNAMED = 8
_NOT_MEASURES = ("how", "why", "where", "when")
"""Question words that ask for no amount."""


def _reading(
    parts: Parts, shape: str, fields: Sequence[Variable], support: Support, follows: int = ANY_ROWS
) -> Aggregation:
    operation: Operation = "arithmetic" if len(fields[0].attributes) > 1 else "lookup"
    query = parts.query(columns=tuple(field.output for field in fields), distinct=len(fields) == 1)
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


def single_columns(parts: Parts) -> Iterator[Aggregation]:
    """ "how was it paid", "which products", "in what year"."""
    scope = parts.scope
    others = [a for a in scope.attributes if a not in scope.mentioned and (not a.path or a.is_label)]
    worded = any(not attribute.is_numeric and attribute.kind != "code" for attribute in scope.mentioned)
    others.sort(key=lambda a: (not a.is_label, scope.likeness(a) < 0.3, a.kind == "period amount", a.is_numeric))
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
        yield _reading(
            parts,
            "read",
            [attribute.value],
            scope.use("read", attribute.value, unnamed_cost=cost).adding(*dated, covered=covered),
        )
        for field, cue in _parts_of(scope, attribute):
            if field and field.part:
                yield _reading(
                    parts, "read part", [field], scope.use("read", field).adding(covered=cue, cost=0.2 * (not cue))
                )
    for term in parts.terms:
        yield _reading(
            parts,
            "read term",
            [term.field],
            term.support_as(scope, "read").adding(covered=scope.at("count", "sum")),
            FILTERED | SINGLED,
        )


def several_columns(parts: Parts) -> Iterator[Aggregation]:
    """ "the name and price of", "all the values in the first row"."""
    scope = parts.scope
    if cue := scope.at("whole_row", "all_columns"):
        support = Support(
            cue | scope.at("all"),
            cost=0.2,
            features=tuple(
                f"whole row|{scope.sentence.quote(c.positions).lower()}" for c in scope.sentence.named("whole_row")
            ),
        )
        yield _reading(
            parts,
            "whole row",
            [a.value for a in scope.own if not a.profile.is_defined],
            support,
            FILTERED | SINGLED | SEVERAL,
        )
    if not scope.at("plus", "amounts", "with_figures", "by"):
        return
    clear = sorted((a for a in scope.mentioned[:5] if scope.score(a) >= 0.4), key=lambda a: scope.mentions[a][0].start)
    labels = [a for a in scope.own if a.is_label and a not in clear]
    for columns in (*combinations([*labels, *clear], 2), *combinations(clear, 3)):
        support = scope.use("read", columns[0].value, unnamed_cost=0.25)
        for attribute in columns[1:]:
            support = support.joined(scope.use("read too", attribute.value))
        yield _reading(
            parts,
            "read several",
            [a.value for a in columns],
            support.adding(covered=scope.at("amounts", "with_figures", "by"), cost=0.3),
        )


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
            yield Measure.of("sum", scope.use("measured", attribute.value), attribute.value), mention.positions
    keys = (a for a in scope.own if a.profile.unique and a.kind in ("id", "code"))
    for mention in filter(None, (scope.table_mention, *(m for a in keys for m in scope.mentions[a]))):
        is_plural = scope.sentence.word(mention.end - 1).endswith("s")
        if mention.how == "exact" and is_plural and not mention.positions.overlaps(amounts):
            yield Measure("count", Support(mention.positions)), mention.positions
    for attribute, mention in named_entities(scope) if scope.at("count") else ():
        yield Measure.of("distinct", scope.use("distinct", attribute.value), attribute.value), mention.positions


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
            yield first, second, second.support.adding("two measures", covered=leads).settling(Positions.at(before.end))


def measure_pairs(parts: Parts) -> Iterator[tuple[Measure, Measure, Support]]:
    """A measure from each side of an "and", with the support for adding the second."""
    scope = parts.scope
    yield from (*two_tables(scope), *_two_nouns(scope))
    for cue in scope.sentence.named("plus")[:2]:
        before, after = Positions.span(0, cue.start), scope.sentence.everything.since(cue.start)
        plain = [m for m in parts.likeliest_measures(8) if not m.part and (m.support.named or not m.fields)]
        sides = [
            [
                m
                for m in plain
                if (m.support.named or scope.at("count")).overlaps(side)
                or (m.function != "sum" and scope.at(m.function).overlaps(side))
            ]
            for side in (before, after)
        ]
        for first, second in product(sides[0][:4], sides[1][:4]):
            if first is not second and (first.fields or second.fields) and compatible(first.support, second.support):
                order = [
                    f"two measures|{m.function}|{scope.at(m.function).overlaps(side)}"
                    for m, side in ((first, before), (second, after))
                ]
                yield first, second, second.support.adding("two measures", "*two measures", *order, cost=0.25)


def two_totals(parts: Parts) -> Iterator[Aggregation]:
    """ "the average and the median price"."""
    for first, second, extra in measure_pairs(parts):
        query = parts.query(measures=(first.output, second.output))
        yield Aggregation("measures", "measures", "aggregation", first.support.joined(extra), query)


def streaks(parts: Parts) -> Iterator[Aggregation]:
    """ "the most consecutive wins"."""
    if (cue := parts.scope.at("streak")) and parts.scope.view.form == "table":
        support = Support(cue | parts.scope.at("count", "max"))
        longest = Output("longest run", Aggregate("max", Measured()))
        query = parts.query(dimensions=(Output("run", RUN),), measures=(COUNT,), summary=longest)
        yield Aggregation("streak", "streak", "aggregation", support, query, FILTERED)
