"""Tests that no single row can pass: "customers who bought both A and B", "only A", "A but not B"."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import combinations

from tabletrace.builtin.grammar.aggregations.aggregation import Aggregation, Parts
from tabletrace.builtin.grammar.aggregations.dimensions import determines, dimensions_of
from tabletrace.builtin.grammar.aggregations.grouping import of_passing, ways_to_show
from tabletrace.builtin.grammar.condition import Condition
from tabletrace.builtin.grammar.conditions.composites import rivals
from tabletrace.builtin.grammar.scope import SUPERLATIVES, Scope
from tabletrace.builtin.grammar.support import Support, compatible
from tabletrace.builtin.grammar.uses import support_for
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.query.building import compare, negated
from tabletrace.query.tree import Aggregate, Expression, Not, Output
from tabletrace.views.attributes import Attribute

_LEAVING_OUT = ("exc", "other", "besides", "apart", "aside", "outside", "ignor", "leav", "non", "minus")
_TESTED = ("cell", "either", "period", "dates", "flag", "compared")
_PLAINLY_SAID = 0.3
_LABELS = ("category", "numbered category", "code", "id", "name", "numbered name", "number text")

_Test = tuple[Expression, bool]
"""A predicate, and whether an entity must have a row that meets it, or must have none."""


def varies(entity: Attribute, condition: Condition) -> bool:
    """Whether one entity's rows differ in the condition's column, as a customer's products do and its city does not."""
    return not determines(entity, condition.attribute)


def listed_entities(scope: Scope) -> Iterator[tuple[Attribute, Positions]]:
    """What a question opens by asking for, where that has several rows each, with the words that name it."""
    opening = (
        scope.sentence.common
        | scope.at("count", "distinct", "all", "percent", "share")
        | Positions.of(scope.linking.best_cells)
    )
    for attribute in (a for a in scope.attributes if a.kind in _LABELS and (a.is_repeated or not a.profile.unique)):
        for mention in scope.mentions[attribute][:2]:
            is_named = mention.score >= 0.6 or scope.sentence.word(mention.start) == "who"
            is_named &= mention.how == "exact" or not mention.positions.overlaps(scope.support.covered)
            if is_named and Positions.span(0, mention.start).within(opening):
                yield attribute, mention.positions


def _denies_a_deed(scope: Scope, condition: Condition) -> bool:
    """ "did not buy lamps" and "have not ordered since May", but not "not paid" or "except lamps"."""
    sentence, anchors = scope.sentence, condition.support.anchors
    cue = (anchors & scope.at("not")).start
    if cue < 0 or sentence.word(cue).startswith(_LEAVING_OUT):
        return False
    between = Positions.span(cue, anchors.end) - anchors
    if sentence.word(cue) in ("no", "without", "never"):
        return True
    if condition.kind == "not period":
        return any(sentence.word(at) not in ("in", "on", "from", "during", "the") for at in between)
    return any(at in scope.at("verb") or sentence.word(at).startswith("order") for at in between)


def _lead(scope: Scope, condition: Condition, name: Positions, *words: str) -> Positions:
    """One of these words, shortly before the condition and in its clause. "The only one" says how many there are."""
    sentence, start = scope.sentence, condition.support.anchors.start
    near = Positions.span(max(name.end, start - 4), start)
    if any(sentence.opens_a_clause(at) for at in range(name.end, start + 1)):
        return NOWHERE
    return Positions.of(at for at in near if sentence.word(at) in words and sentence.word(at - 1) != "the")


def _readings(scope: Scope, conditions: Sequence[Condition], name: Positions) -> Iterator[tuple[list[_Test], Support]]:
    for sides in rivals(conditions):
        if both := _lead(scope, sides[0], name, "both"):
            support = reduce(
                Support.joined, (side.support._replace(named=NOWHERE) for side in sides[1:]), sides[0].support
            )
            yield [(side.predicate, True) for side in sides], support.settling(both)
    for condition in conditions:
        anchors = condition.support.anchors
        is_all = scope.sentence.texts[max(anchors.start - 2, 0) : anchors.start] in (["are", "all"], ["were", "all"])
        only = _lead(scope, condition, name, "only", "solely", "exclusively", "always", *["all"] * is_all)
        if only and not condition.kind.startswith("not "):
            yield [(negated(condition.predicate), False)], condition.support.settling(only)
        never = Positions.of(at for at in anchors.since(name.end) if scope.sentence.word(at) in ("never", "no"))
        if never and condition.kind == "flag" and isinstance(condition.predicate, Not):
            yield [(negated(condition.predicate), False)], condition.support.settling(never)
        if not condition.kind.startswith("not "):
            continue
        lacked, cue = negated(condition.predicate), (anchors & scope.at("not")).since(name.end)
        had = [c for c in conditions if c.attribute is condition.attribute and c.label is not None]
        had = [c for c in had if c.support.anchors.end <= anchors.start and not (c.mask & ~condition.mask).any()]
        if had:
            support = had[0].support.joined(condition.support._replace(named=NOWHERE)).adding(covered=scope.at("not"))
            yield [(had[0].predicate, True), (lacked, False)], support.settling(cue)
        elif _denies_a_deed(scope, condition):
            yield [(lacked, False)], condition.support.settling(cue)


def memberships(parts: Parts) -> Iterator[Aggregation]:
    scope = parts.scope
    if scope.view.form != "table" or not scope.at("not", "all", "only") or scope.at(*SUPERLATIVES):
        return
    # A table of customers is asked through `relations`, which also finds those with no rows here.
    for entity, name in (found for found in listed_entities(scope) if not (found[0].path and scope.at("not"))):
        later = (c for c in parts.conditions if c.is_plain and c.support.anchors.start >= name.end)
        conditions = [c for c in scope.likeliest(later) if c.support.cost < _PLAINLY_SAID and c.kind.endswith(_TESTED)]
        conditions = [c for c in conditions if c.attribute is not entity and varies(entity, c)]
        for tests, support in _readings(scope, conditions, name):
            # Among several tables a relation may say the same, and better.
            support = support._replace(settles=NOWHERE) if scope.others and scope.linking.tables[1:] else support
            said = (
                support_for(scope, "tested key", entity.value)
                .joined(support)
                .adding("having|none")
                .assuming(_note(scope, entity))
            )
            yield from _passing(parts, entity, tests, said)


def _note(scope: Scope, entity: Attribute) -> str:
    return f"Judged each {entity.name} on all its rows in {scope.view.source.table}, and not on one row at a time."


def _passing(parts: Parts, entity: Attribute, tests: Sequence[_Test], said: Support) -> Iterator[Aggregation]:
    tallies = [Aggregate("count", where=predicate) for predicate, _ in tests]
    having = tuple(compare(n, ">" if wanted else "=", 0) for n, (_, wanted) in zip(tallies, tests, strict=True))
    query = parts.query(dimensions=(entity.value.output,), measures=(Output("matching rows", tallies[0]),))
    for shows, words in ways_to_show(parts.scope):
        summary = None if shows == "labels" else of_passing(shows, having)
        shown = replace(query, shows="labels", summary=summary, having=() if shows == "percent" else having)
        yield Aggregation("having", "having count", "aggregation", said.adding(covered=words), shown, subject=entity)


def with_both(parts: Parts) -> Iterator[Aggregation]:
    """ "cities with a branch over 50 staff and one under 10", "colleges that have midfielders as well as defenders"."""
    scope = parts.scope
    if scope.view.form != "table" or not scope.at("plus", "all", "same", "amounts"):
        return
    plain = sorted(
        scope.likeliest(c for c in parts.conditions if c.kind in _TESTED)[:6], key=lambda c: c.support.anchors
    )
    for first, second in combinations(plain, 2):
        if first.attribute is not second.attribute or (first.mask & second.mask).any():
            continue
        between = Positions.span(first.support.anchors.end, second.support.anchors.start)
        features = (
            "*both",
            f"both|{first.kind}|cue={bool(scope.at('all'))}",
            *(f"both|{scope.form(at)}" for at in between),
        )
        both = first.support.beside(second.support).adding(*features, covered=scope.at("all", "same"), cost=0.1)
        for dimension in dimensions_of(scope, "tested key")[:3] if compatible(first.support, second.support) else ():
            entity = dimension.fields[0].attributes[0]
            if dimension.support.named and not dimension.fields[0].part and varies(entity, first):
                said = dimension.support.joined(both).assuming(_note(scope, entity))
                yield from _passing(parts, entity, [(first.predicate, True), (second.predicate, True)], said)
