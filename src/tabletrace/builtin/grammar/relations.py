"""Conditions through a table that refers to this one. They compile to semi joins, so no row is counted twice."""

from collections.abc import Iterator, Sequence
from itertools import chain

from tabletrace.builtin.grammar.condition import Condition
from tabletrace.builtin.grammar.rows import Rows
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.language.linking.tokens import bucket
from tabletrace.language.positions import NOWHERE
from tabletrace.query.tree import Among, Not, Query
from tabletrace.views.attributes import Attribute

_MOST_ROW_SETS = 4
_SIZES = ((2, 9), (1, 1), (0, 0))
_DENIAL_REACH = 12


def _shared_key(scope: Scope, child: Scope) -> tuple[Attribute, Attribute] | None:
    """The key of the nearest table that this view has and the child's rows refer to, as each of the two sees it."""
    is_a_parent = any(a.graph is child.view.graph for a in scope.view.attributes)
    keys = {a.profile: a for a in reversed(child.view.attributes) if a.path and a.profile is a.path[-1].parent}
    found = (ours for ours in (scope.own if is_a_parent else scope.view.attributes) if ours.profile in keys)
    return next(((ours, keys[ours.profile]) for ours in found if child.view.form == "table"), None)


def relations(scope: Scope, child: Scope, row_sets: Sequence[Rows]) -> Iterator[Condition]:
    """ "orders that contain a dairy product", "customers who never ordered"."""
    if not (shared := _shared_key(scope, child)):
        return
    parent, key = shared
    referring = next(a for a in child.view.attributes if a.profile is key.path[-1].child)
    nearer = {a.graph for a in scope.view.attributes}
    theirs = [
        rows
        for rows in row_sets
        if all(c.attribute.graph not in nearer and c.attribute is not referring for c in rows.conditions)
    ]
    # "Both A and B" and "A but not B" take a relation for each.
    chosen = [[r for r in theirs if least <= len(r.conditions) <= most][:_MOST_ROW_SETS] for least, most in _SIZES]
    named = child.support.covered | child.table_words(referring)
    # The one "not" of "clients who have not raised a ticket in 2024" denies the tickets, and not the year as well.
    is_denied_once = len(scope.sentence.named("not")) == 1
    for rows in chain(*chosen):
        if not (rows.conditions or named - scope.support.covered or scope.at("not")) or (
            parent.path and not rows.conditions
        ):
            continue
        held = key.edges[rows.indexes]
        mask = parent.profile.nodes.rows(held[held >= 0].tolist(), parent.edges)
        matching = Query(child.view.source, predicates=rows.predicates, columns=(referring.value.output,))
        among = Among((parent.expression,), matching)
        is_spent = is_denied_once and rows.support.anchors.overlaps(scope.at("not"))
        words = rows.support.anchors or named - scope.support.covered
        denial = scope.sentence.cue_before(words.start, ("not",), _DENIAL_REACH)
        gap = denial and bucket(words.start - denial.end, 1, 3, 6)
        for kind, cue in (("semi", NOWHERE), ("anti", scope.at("not").when(not is_spent))):
            if kind == "semi" or cue:
                support = rows.support.adding(
                    f"relation|{kind}|conditions={bool(rows.conditions)}|named={bool(named)}|steps={len(key.path)}",
                    f"relation|{kind}|denial={gap}|through={len(parent.path)}",
                    f"*relation|{kind}",
                    covered=named | scope.table_words(parent),
                    anchors=cue | (named - scope.support.covered).when(not (rows.conditions or cue)),
                    cost=0.2 + 0.1 * len(parent.path),
                )
                if support.anchors:
                    predicate, kept = (among, mask) if kind == "semi" else (Not(among), ~mask)
                    link = None if referring.path or parent.path else key.path[-1]
                    yield Condition(kind, predicate, kept, parent, support, link=link)
