"""Conditions built from others: not, or, and comparisons with a named row."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, product

import numpy as np

from tabletrace.builtin.grammar.condition import MIDDLES, Condition, looked_up
from tabletrace.builtin.grammar.conditions.numbers import directions
from tabletrace.builtin.grammar.scope import COMPARATIVES, SUPERLATIVES, Scope
from tabletrace.builtin.grammar.support import Support
from tabletrace.builtin.grammar.uses import support_for
from tabletrace.language.linking.tokens import bucket
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.query.building import all_of, any_of, compare
from tabletrace.query.tree import Function, Not, Output, RowNumber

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
        cue = before or scope.sentence.cue_after(anchors.end, ("not",), 1)
        # The "un" of "uninsured cats" denies its own word, and no other.
        if cue and (cue.end not in scope.denials or cue.end in anchors):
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
    yield from either_side(scope, [c for c in conditions if c.is_plain])


def either_side(scope: Scope, conditions: Sequence[Condition], kind: str | None = None) -> Iterator[Condition]:
    """A condition from each side of an "or". With a `kind`, one of the two is of that kind."""
    for cue in scope.sentence.named("or")[:2]:
        ranked = scope.likeliest(c for c in conditions if c.kind != "anti")
        left = [c for c in ranked if 0 <= cue.start - c.support.anchors.end <= 4]
        left = [*left[:2], *[c for c in left[2:] if c.kind == "flag"][:1]]
        right = [c for c in ranked if 0 <= c.support.anchors.start - cue.end <= 8][:3]
        for first, second in product(left, right):
            is_a_list = first.attribute is second.attribute and None not in (first.label, second.label)
            if not is_a_list and kind in (None, first.kind, second.kind):
                found = either(scope, (first, second))
                yield replace(found, kind=f"either {kind}") if kind else found


def for_both(scope: Scope, conditions: Sequence[Condition]) -> Iterator[Condition]:
    """One value for two columns: "above 85 in both maths and reading"."""
    named = [c for c in conditions if c.support.named and c.kind in ("cell", "equal", "compared")]
    for first, second in combinations(sorted(named, key=lambda c: c.support.named), 2):
        ours, theirs = first.support.named, second.support.named
        is_listed = ours.end < theirs.start and scope.sentence.word(scope.sentence.before(theirs.start)) == "and"
        if is_listed and first.support.anchors == second.support.anchors and first.attribute is not second.attribute:
            support = first.support.beside(second.support).adding("*for both", covered=scope.at("all"), cost=0.1)
            predicate = all_of((first.predicate, second.predicate))
            yield Condition("both", predicate, first.mask & second.mask, first.attribute, support)


def _figures(scope: Scope, start: int) -> Iterator[tuple[Function, Positions]]:
    """What a column may be set against, by the words after a comparison: "the average", "any", "the oldest"."""
    names = ("average", "median", *SUPERLATIVES, "all", "positive")
    if cue := scope.sentence.cue_after(start, names, 4):
        middles = [each for each in MIDDLES if each == cue.name]
        ends: list[Function] = ["max"] if cue.name == "max" else ["min"] if cue.name == "min" else ["max", "min"]
        yield from ((function, cue.positions) for function in middles or ends)


def against_figure(scope: Scope, conditions: Sequence[Condition]) -> Iterator[Condition]:
    """ "an income above the average", "dearer than every lamp", "older than the median age of the nurses"."""
    for comparing in scope.sentence.named(*COMPARATIVES, "at_least", "at_most")[:2]:
        for function, cue in _figures(scope, comparing.end):
            later = [c for c in conditions if c.is_plain and c.support.anchors.start >= cue.end and c.mask.any()]
            is_middle, word = function in MIDDLES, scope.sentence.word(cue.start)
            for field in scope.measure_fields(0 if scope.mentioned and is_middle else 2)[:3]:
                pointers = [each for each in directions(scope, field, comparing.name) if each[1] == comparing.positions]
                for (operator, _, features), among in product(pointers, (None, *later[:2])):
                    if np.isnan(field.numbers).all() or (
                        not among and not is_middle and (function == "max") == (">" in operator)
                    ):
                        continue
                    lead = among and scope.form(scope.sentence.before(among.support.anchors.start))
                    support = support_for(scope, "against average", field).adding(
                        *features,
                        f"against average|{operator}|{scope.sentence.texts[comparing.start]}",
                        f"against|{operator[0]}|{function}|{word}",
                        f"against|middle={is_middle}|among={lead}",
                        *scope.context("average value", cue),
                        covered=scope.at("sum"),
                        anchors=cue | comparing.positions,
                    )
                    predicate = compare(field.expression, operator, looked_up(scope, function, field.output, among))
                    support = support.beside(among.support).adding("*against|among") if among else support
                    yield Condition.of(scope, "average", predicate, field.attributes[0], support)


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
                support = reference.joined(support_for(scope, "than row", field)).adding(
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
            support = reference.joined(support_for(scope, "shared", attribute.value)).adding(
                "*same as row", covered=scope.at("same", "not")
            )
            same = compare(attribute.expression, "=", looked_up(scope, "first", attribute.value.output, anchor))
            mask = (codes == shared[0]) & ~anchor.mask
            yield Condition(
                "same", all_of((same, Not(anchor.predicate))), mask, attribute, support, period=anchor.period
            )
