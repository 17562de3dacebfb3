"""The pairings of row sets with aggregations that are worth a ranker's look. Few of them become candidates."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tabletrace.builtin.grammar.aggregations.aggregation import FILTERED, SEVERAL, SINGLED, SORTED, WHOLE, Aggregation
from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.grammar.constraints import is_ruled_out
from tabletrace.builtin.grammar.parts import ViewParts
from tabletrace.builtin.grammar.rows import Rows
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.support import Support
from tabletrace.tables.graph import Floats, Ints, Mask

Bits = NDArray[np.int64]
"""Sets of word positions."""

_MOST_PAIRINGS = 1600
_COST_WINDOW = 4.0
_CROWDING = 0.22


@dataclass
class Pool:
    row_sets: list[tuple[Scope, Rows]]
    aggregations: list[tuple[Scope, Aggregation]]
    pairs: Ints
    """The place of each pairing's row set, and of its aggregation."""
    covered: Bits
    costs: Floats
    """A rough prior, which needs no training."""
    tiers: Ints
    """Words that can be read in only one way come first: a pairing counts only if none of a lower tier does."""
    _made: dict[int, Candidate | None] = field(default_factory=dict)

    def _candidate(self, place: int) -> Candidate | None:
        if place not in self._made:
            (scope, rows), (_, agg) = self.row_sets[self.pairs[place, 0]], self.aggregations[self.pairs[place, 1]]
            candidate = Candidate(scope, rows, agg)
            # No reading takes the "paid" of "unpaid" without its "un".
            is_undenied = any(at in candidate.covered and at - 1 not in candidate.covered for at in scope.denials)
            self._made[place] = None if is_undenied or is_ruled_out(scope, rows, agg) else candidate
        return self._made[place]

    def marks(self, candidates: Collection[Candidate]) -> Mask:
        """Which pairings these are."""
        return np.array([self._made.get(place) in candidates for place in range(len(self.costs))], np.bool_)

    def best(self, merits: Floats, most: int) -> list[Candidate]:
        found: list[Candidate] = []
        tier = 0
        for place in np.lexsort((-merits, self.tiers)).tolist():
            if len(found) == most or (found and self.tiers[place] != tier):
                break
            tier = self.tiers[place]
            found += filter(None, [self._candidate(place)])
        return found


def _row_class(rows: Rows) -> int:
    if rows.move:
        return {None: SORTED, 1: SINGLED}.get(rows.move.top_n.limit, SEVERAL) if rows.move.top_n else SINGLED
    return FILTERED if rows.conditions else WHOLE


def _unpacked(scope: Scope, supports: Sequence[Support]) -> tuple[Bits, Bits, Bits, Floats]:
    covered, anchors, settles = np.array([(s.covered, s.anchors, s.settles) for s in supports], np.int64).T
    return covered | scope.support.covered.bits, anchors, settles, np.array([each.cost for each in supports])


def _cheapest(parts: ViewParts) -> tuple[Ints, Ints, Bits, Bits, Floats]:
    """The rows, aggregation, covered words, settled words and cost of a view's cheapest pairings.

    A pairing costs what its parts do, and what the words do that neither explains. Each further one of a shape costs a
    little more, so that no shape crowds out the others.
    """
    scope, row_sets, aggregations = parts.scope, parts.row_sets, parts.aggregations
    row_words, row_anchors, row_settles, row_costs = _unpacked(scope, [rows.support for rows in row_sets])
    agg_words, agg_anchors, agg_settles, agg_costs = _unpacked(scope, [agg.support for agg in aggregations])
    open_rows, open_aggs = (1.0 - (w[:, None] >> np.arange(len(scope.tokens)) & 1) for w in (row_words, agg_words))
    costs = (open_rows * [token.cost for token in scope.tokens]) @ open_aggs.T + row_costs[:, None] + agg_costs
    follows = np.array([_row_class(rows) for rows in row_sets])[:, None] & np.array([f.follows for f in aggregations])
    fits = (follows > 0) & (row_anchors[:, None] & agg_anchors == 0)
    settled = row_settles[:, None] | agg_settles
    fits &= settled == settled[fits].max(initial=0)
    rows, aggs = np.nonzero(fits & (costs <= costs[fits].min(initial=np.inf) + _COST_WINDOW))
    numbering: dict[str, int] = {}
    row_shapes = np.array([numbering.setdefault(r.move.kind if r.move else "", len(numbering)) for r in row_sets])
    agg_shapes = np.array([numbering.setdefault(agg.shape, len(numbering)) for agg in aggregations])
    shapes = row_shapes[rows] * len(numbering) + agg_shapes[aggs]
    order = np.lexsort((costs[rows, aggs], shapes))
    rows, aggs, shapes = rows[order], aggs[order], shapes[order]
    crowded = costs[rows, aggs] + _CROWDING * np.log1p(np.arange(len(rows)) - np.searchsorted(shapes, shapes))
    kept = np.argsort(crowded, kind="stable")[:_MOST_PAIRINGS]
    rows, aggs = rows[kept], aggs[kept]
    return rows, aggs, row_words[rows] | agg_words[aggs], settled[rows, aggs], crowded[kept] + scope.support.cost


def pool_of(views: Sequence[ViewParts]) -> Pool:
    row_sets: list[tuple[Scope, Rows]] = []
    aggregations: list[tuple[Scope, Aggregation]] = []
    found = [(*(np.zeros(0, np.int64) for _ in range(4)), np.zeros(0))]
    for parts in views:
        rows, aggs, *rest = _cheapest(parts)
        found.append((rows + len(row_sets), aggs + len(aggregations), *rest))
        row_sets += [(parts.scope, each) for each in parts.row_sets]
        aggregations += [(parts.scope, each) for each in parts.aggregations]
    rows, aggs, covered, settled, costs = map(np.concatenate, zip(*found, strict=True))
    binding = dict.fromkeys(words.bits for parts in views for words in parts.binding_words if words)
    lapses = [*(covered & words != words for words in binding), settled != np.bitwise_or.reduce(settled)]
    tiers = np.unique(np.array(lapses), axis=1, return_inverse=True)[1].ravel()
    kept = np.lexsort((costs, tiers))[:_MOST_PAIRINGS]
    (used_rows, rows), (used_aggs, aggs) = (np.unique(each[kept], return_inverse=True) for each in (rows, aggs))
    return Pool(
        [row_sets[place] for place in used_rows],
        [aggregations[place] for place in used_aggs],
        np.stack([rows, aggs], axis=1),
        covered[kept],
        costs[kept],
        tiers[kept],
    )
