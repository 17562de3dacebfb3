"""Conditions through a table that refers to this one. They compile to semi joins, so no row is counted twice."""

from collections.abc import Iterator, Sequence

from tabletrace.builtin.grammar.condition import Condition
from tabletrace.builtin.grammar.rows import Rows
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.language.positions import NOWHERE
from tabletrace.query.tree import Among, Not, Query

_MOST_ROW_SETS = 3


def relations(scope: Scope, child: Scope, row_sets: Sequence[Rows]) -> Iterator[Condition]:
    """ "orders that contain a dairy product", "customers who never ordered"."""
    graph = scope.view.graph
    reached = [a for a in child.view.attributes if a.graph is graph and a.path and a.profile is a.path[-1].parent]
    if not reached or child.view.form != "table":
        return
    key = reached[0]
    parent = next(a for a in scope.own if a.profile is key.profile)
    referring = next(a for a in child.view.attributes if a.profile is key.path[-1].child)
    nearer = {a.graph for a in scope.view.attributes}
    theirs = [
        rows
        for rows in row_sets
        if all(c.attribute.graph not in nearer and c.attribute is not referring for c in rows.conditions)
    ]
    named = child.support.covered | child.table_words(referring)
    # The one "not" of "clients who have not raised a ticket in 2024" denies the tickets, and not the year as well.
    is_denied_once = len(scope.sentence.named("not")) == 1
    for rows in (*[r for r in theirs if r.conditions][: 2 * _MOST_ROW_SETS], *(r for r in theirs if not r.conditions)):
        if not (rows.conditions or named - scope.support.covered or scope.at("not")):
            continue
        held = key.edges[rows.indexes]
        mask = parent.profile.nodes.rows(held[held >= 0].tolist(), parent.edges)
        matching = Query(child.view.source, predicates=rows.predicates, columns=(referring.value.output,))
        among = Among((parent.expression,), matching)
        is_spent = is_denied_once and rows.support.anchors.overlaps(scope.at("not"))
        for kind, cue in (("semi", NOWHERE), ("anti", scope.at("not").when(not is_spent))):
            if kind == "semi" or cue:
                support = rows.support.adding(
                    f"relation|{kind}|conditions={bool(rows.conditions)}|named={bool(named)}|steps={len(key.path)}",
                    f"*relation|{kind}",
                    covered=named,
                    anchors=cue or (named - scope.support.covered).when(not rows.conditions),
                    cost=0.2,
                )
                if support.anchors:
                    predicate, kept = (among, mask) if kind == "semi" else (Not(among), ~mask)
                    yield Condition(
                        kind, predicate, kept, parent, support, link=None if referring.path else key.path[-1]
                    )
