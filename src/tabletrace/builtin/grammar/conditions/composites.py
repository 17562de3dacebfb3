"""Conditions built from others: not, or, and comparisons with a named row."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from tabletrace.builtin.grammar.condition import Condition, looked_up
from tabletrace.builtin.grammar.conditions.numbers import directions
from tabletrace.builtin.grammar.scope import COMPARATIVES, Scope
from tabletrace.builtin.grammar.support import Support
from tabletrace.language.linking.tokens import bucket
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.query.building import all_of, any_of, compare
from tabletrace.query.tree import Not, Output, RowNumber

_NEGATION_REACH = 6
_MOST_ANCHORS = 3


def negate(condition: Condition, support: Support) -> Condition:
    """The other rows, blank ones included."""
    return Condition(f"not {condition.kind}", Not(condition.predicate), ~condition.mask, condition.attribute, support)


def negations(scope: Scope, conditions: Sequence[Condition]) -> Iterator[Condition]:
    """ "not paid in cash", "leavers excluded"."""
    for condition in conditions if scope.at("not") else ():
        anchors = condition.support.anchors
        if condition.kind == "cell" and condition.attribute.profile.nodes.column.null_count:
            condition = _with_blanks(scope, condition)
        if condition.kind in ("flag", "blank", "filled") or not condition.is_plain:
            continue
        before = scope.sentence.cue_before(anchors.start, ("not",), _NEGATION_REACH)
        if cue := before or scope.sentence.cue_after(anchors.end, ("not",), 1):
            gap = bucket(anchors.start - cue.end, -1, 0, 1, 2, 4)
            features = (
                f"not|{condition.kind}|gap={gap}",
                f"not|{scope.sentence.texts[cue.start]}|follows={bool(before)}",
            )
            yield negate(condition, condition.support.adding(*features, anchors=cue.positions))


def _with_blanks(scope: Scope, condition: Condition) -> Condition:
    """The "or blank" of "not Duplicate, or blank" asks for rows that the negation keeps anyway."""
    rest = scope.sentence.everything.since(condition.support.anchors.end)
    others = scope.linking.named | Positions.of(scope.linking.best_cells) | scope.at(*COMPARATIVES)
    lacks = rest.start in scope.at("or") and scope.at("missing", "not").overlaps(rest)
    if lacks and not others.overlaps(rest - condition.support.covered - scope.at("missing")):
        return replace(
            condition,
            support=condition.support.settling(Positions.at(rest.start)).adding(anchors=rest | condition.support.named),
        )
    return condition


def either(scope: Scope, members: Sequence[Condition]) -> Condition:
    support, mask = members[0].support, members[0].mask
    for member in members[1:]:
        other = member.support._replace(named=NOWHERE) if member.attribute is members[0].attribute else member.support
        support, mask = support.joined(other), mask | member.mask
    between = Positions.span(support.anchors.start, support.anchors.end) - support.anchors
    joiner = "or" if between.overlaps(scope.at("or")) else "and" if between.overlaps(scope.at("plus")) else "none"
    same = len({member.attribute for member in members}) == 1
    features = (f"either|{joiner}|same={same}|gap={bucket(len(between) / (len(members) - 1), 1, 3)}", "*either")
    support = support.adding(*features, covered=between & scope.at("or"))
    if not between and all(scope.sentence.gap(m.support.anchors.start).strip() in ("", "-") for m in members[1:]):
        said = scope.sentence.quote(support.anchors)
        support = support.doubting(f'No {members[0].attribute.name} is "{said}"; took it as a list of values.')
    return Condition("either", any_of(member.predicate for member in members), mask, members[0].attribute, support)


def rivals(conditions: Sequence[Condition]) -> list[list[Condition]]:
    """Sets of conditions that name different things in one column, each in the order of the question."""
    groups: dict[tuple[int, str], list[Condition]] = {}
    for condition in sorted(conditions, key=lambda c: (c.support.cost, -len(c.support.anchors))):
        if condition.label is not None and condition.kind != "flag":
            group = groups.setdefault((condition.attribute.index, condition.kind), [])
            if not any(
                c.support.anchors.overlaps(condition.support.anchors) or c.predicate == condition.predicate
                for c in group
            ):
                group.append(condition)
    return [sorted(group[:6], key=lambda c: c.support.anchors) for group in groups.values() if len(group) > 1]


def alternatives(scope: Scope, conditions: Sequence[Condition]) -> Iterator[Condition]:
    """ "France or Brazil", "late or cancelled"."""
    for group in rivals(conditions):
        yield either(scope, group)
        yield from (either(scope, pair) for pair in combinations(group[:3], 2) if len(group) > 2)
    for cue in scope.sentence.named("or")[:2]:
        plain = sorted((c for c in conditions if c.is_plain), key=lambda c: c.support.cost)
        left = [c for c in plain if 0 <= cue.start - c.support.anchors.end <= 2][:2]
        right = [c for c in plain if 0 <= c.support.anchors.start - cue.end <= 5][:3]
        for first in left:
            yield from (
                either(scope, (first, second))
                for second in right
                if first.attribute is not second.attribute or first.label is None or second.label is None
            )


def named_rows(scope: Scope, conditions: Sequence[Condition]) -> list[Condition]:
    """The conditions that may pick out a row to measure others against."""
    few = [c for c in conditions if c.kind in ("cell", "equal", "period") and 0 < c.mask.sum() <= 6]
    # A bare number is a value to compare with ("older than 60"), unless it is a year or a place.
    few = [
        c
        for c in few
        if c.kind != "equal" or c.support.named or c.attribute.kind.startswith(("year", "season", "rank"))
    ]
    return scope.likeliest(few)[:_MOST_ANCHORS]


def against_named_row(scope: Scope, conditions: Sequence[Condition]) -> Iterator[Condition]:
    """ "more medals than Peru", "listed before Chang", "the same city as Alfreds"."""
    for anchor in named_rows(scope, conditions):
        start, rows = anchor.support.anchors.start, np.flatnonzero(anchor.mask)
        reference = anchor.support.adding(*scope.context("reference", anchor.support.anchors))
        if cue := scope.sentence.cue_before(start, ("before", "after", "since", "more", "less"), 5):
            for operator in "><" if scope.view.form == "table" else "":
                word = scope.sentence.texts[cue.start]
                order = next((a.profile.order for a in scope.dates), "")
                support = reference.adding(
                    f"listed|{operator}|{word}",
                    f"listed|{operator}|{word}|{order}",
                    "*listed",
                    anchors=cue.positions,
                    cost=0.1,
                )
                edge = looked_up(scope, "max" if operator == ">" else "min", Output("position", RowNumber()), anchor)
                yield Condition.of(scope, "listed", compare(RowNumber(), operator, edge), anchor.attribute, support)
        cues = (*COMPARATIVES, "before", "after", "at_least")
        fields = [*scope.measure_fields(2), *(a.moment for a in scope.dates[:1] if a.moment and not a.number)]
        for field in fields if scope.at(*cues).overlaps(Positions.span(0, start)) else ():
            pointers = [pointer for pointer in directions(scope, field, *cues) if pointer[1].end <= start]
            values = field.numbers[rows]
            for operator, positions, features in pointers if not np.isnan(values).all() else ():
                edge = looked_up(scope, "max" if operator.startswith(">") else "min", field.output, anchor)
                support = reference.joined(scope.use("than row", field)).adding(
                    *features, f"than row|than={bool(scope.at('than'))}", anchors=positions, cost=0.1
                )
                predicate = compare(field.expression, operator, edge)
                yield replace(
                    Condition.of(scope, "than row", predicate, field.attributes[0], support), reference=anchor
                )
        yield from _sharing(scope, anchor, reference)


def _sharing(scope: Scope, anchor: Condition, reference: Support) -> Iterator[Condition]:
    cue = scope.at("same") or scope.at("not") & Positions.of(
        at for at, text in enumerate(scope.sentence.texts) if text in ("other", "besides", "else")
    )
    others = [a for a in scope.own if a not in scope.mentioned and not a.profile.unique][:3]
    for attribute in (*scope.mentioned[:4], *others) if cue else ():
        codes, labels = attribute.value.coded
        shared = np.unique(codes[anchor.mask])
        if attribute is not anchor.attribute and len(shared) == 1 and shared[0] < len(labels):
            support = reference.joined(scope.use("shared", attribute.value)).adding(
                "*same as row", covered=scope.at("same", "not")
            )
            same = compare(attribute.expression, "=", looked_up(scope, "first", attribute.value.output, anchor))
            mask = (codes == shared[0]) & ~anchor.mask
            yield Condition(
                "same", all_of((same, Not(anchor.predicate))), mask, attribute, support, period=anchor.period
            )
