"""Two figures asked for, where the plan gives one: "number of clients and tickets by country"."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tabletrace.builtin.amendments.regrouping import regrouped
from tabletrace.builtin.grammar.aggregations.cells import measured, write_measured
from tabletrace.builtin.grammar.aggregations.dimensions import Dimension
from tabletrace.builtin.grammar.aggregations.grouping import Grouping
from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.grammar.entities import named_entities
from tabletrace.builtin.grammar.measures import Measure
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.support import Support
from tabletrace.language.positions import NOWHERE, Positions

_PLAIN = ("sum", "count", "distinct")


def _named_figures(scope: Scope) -> Iterator[Measure]:
    """What each noun would ask for by itself, covering just that noun."""
    amounts = NOWHERE
    for attribute in (a for a in scope.mentioned if a.kind in ("amount", "count", "level") and not a.is_repeated):
        if attribute.number and (mention := scope.mentions[attribute][0]).score >= 0.7:
            amounts |= mention.positions
            support = scope.use("measured", attribute.number)._replace(covered=mention.positions)
            yield Measure("sum", support, (attribute.number,))
    keys = (a for a in scope.own if a.profile.unique and a.kind in ("id", "code"))
    for mention in filter(None, (scope.table_mention, *(m for a in keys for m in scope.mentions[a]))):
        is_plural = scope.sentence.word(mention.end - 1).endswith("s")
        if mention.how == "exact" and is_plural and not mention.positions.overlaps(amounts):
            yield Measure("count", Support(mention.positions))
    for attribute, mention in named_entities(scope) if scope.at("count") else ():
        support = scope.use("distinct", attribute.value)._replace(covered=mention.positions)
        yield Measure("distinct", support, (attribute.value,))


def _asked_pair(candidate: Candidate) -> tuple[Measure, Measure, int] | None:
    """The question's first figure, the one that follows an "and", and the place of that "and"."""
    scope, sentence, agg = candidate.scope, candidate.scope.sentence, candidate.aggregation
    if agg.family not in ("measure", "breakdown") or "and" not in sentence.texts or candidate.rows.move:
        return None
    if "two measures" in agg.support.features or agg.shape.removeprefix("breakdown ") not in _PLAIN:
        return None
    tested = Positions.union(c.support.named | c.support.anchors for c in candidate.rows.conditions)
    figures = sorted(
        (m for m in _named_figures(scope) if not m.support.covered.overlaps(tested)),
        key=lambda m: m.support.covered.start,
    )
    leads = scope.at("count", "sum") | Positions.of(at for at, text in enumerate(sentence.texts) if text == "the")
    for second in figures[1:]:
        at = (Positions.span(0, second.support.covered.start) - leads).end - 1
        is_a_key = any(text in ("by", "per", "each") for text in sentence.texts[:at]) and second.function == "distinct"
        if sentence.word(at) == "and" and figures[0].support.covered.start < at and not is_a_key:
            return (figures[0], second, at) if second.name != figures[0].name else None
    return None


def both_figures(candidate: Candidate) -> Candidate | None:
    """Two amounts are left alone, since "freight and tax" may well be their sum."""
    scope, agg = candidate.scope, candidate.aggregation
    if not (pair := _asked_pair(candidate)):
        return None
    first, second, at = pair
    if first.support.covered.end != at or first.function == second.function == "sum":
        return None
    if scope.at("average", "median", "percent", "share", "ratio", "max", "min"):
        return None
    counted = (*first.fields, *second.fields)
    keys = tuple(use for use in agg.support.uses if use.role == "key" and use.field not in counted)
    said = Support(agg.support.covered | Positions.at(at), features=("two measures",), uses=keys).joined(second.support)
    said = said.assuming(f"Gave two figures: {first.name} and {second.name}.")
    if keys:
        grouping = Grouping(Dimension(tuple(use.field for use in keys), said), first, also=second)
        return regrouped(candidate, grouping, "breakdown")
    compute, write = partial(measured, [first, second]), partial(write_measured, [first, second])
    both = replace(
        agg, family="measures", shape="measures", support=said.joined(first.support), compute=compute, write=write
    )
    return Candidate(scope, candidate.rows, both)


def missing_figure(candidate: Candidate) -> Positions:
    """The words from the first figure to the second, where the plan gives one number for both."""
    if not (pair := _asked_pair(candidate)):
        return NOWHERE
    first, second, at = pair
    is_added = any(use.role == "second term" for use in candidate.aggregation.support.uses)
    is_split = any(c.support.anchors.start < at < c.support.anchors.end for c in candidate.rows.conditions)
    if is_added and not is_split and first.function == second.function == "sum":
        return NOWHERE
    return first.support.covered | second.support.covered
