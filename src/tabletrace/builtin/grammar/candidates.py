"""Lists the candidates for a question: row sets paired with aggregations, over every view that could serve."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tabletrace.builtin.grammar.aggregations import cells as readings
from tabletrace.builtin.grammar.aggregations import changes, claims, contrasts, groups, memberships, series
from tabletrace.builtin.grammar.aggregations.aggregation import (
    FILTERED,
    SEVERAL,
    SINGLED,
    WHOLE,
    Aggregation,
    Parts,
)
from tabletrace.builtin.grammar.condition import Condition
from tabletrace.builtin.grammar.conditions import cells, composites, dates, gaps, numbers
from tabletrace.builtin.grammar.constraints import binding_words, is_ruled_out
from tabletrace.builtin.grammar.grain import at_its_grain
from tabletrace.builtin.grammar.measure_families import measures_of
from tabletrace.builtin.grammar.relations import relations
from tabletrace.builtin.grammar.row_measure_families import derived_terms
from tabletrace.builtin.grammar.row_measures import RowMeasure
from tabletrace.builtin.grammar.rows import Rows, conjunctions, moved_rows
from tabletrace.builtin.grammar.scaled_ratios import scales
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.support import Support
from tabletrace.language.linking.schema import SchemaLinking
from tabletrace.language.linking.tokens import Token
from tabletrace.language.positions import Positions
from tabletrace.query.tree import Query
from tabletrace.question import Operation
from tabletrace.tables.graph import Floats
from tabletrace.views.preview import Values

MOST_CANDIDATES = 320
_MOST_CONDITIONS = 30
_MOST_VIEWS = 4
_COST_WINDOW = 3.0
_CROWDING = 0.22

_CONDITIONS: tuple[Callable[[Scope], Iterator[Condition]], ...] = (
    cells.named_cells,
    cells.text_matches,
    cells.flags,
    cells.blanks,
    cells.still_open,
    dates.periods,
    dates.weekdays,
    dates.days_of_month,
    numbers.signs,
    numbers.against_average,
    numbers.between_columns,
    numbers.results,
    gaps.days_apart,
    gaps.overdue,
    gaps.on_the_same_day,
    gaps.against_target,
)
_ANSWERS: tuple[Callable[[Parts], Iterator[Aggregation]], ...] = (
    readings.single_columns,
    readings.several_columns,
    readings.totals,
    readings.two_totals,
    readings.streaks,
    groups.breakdowns,
    groups.best_groups,
    groups.groups_where,
    memberships.memberships,
    groups.two_levels,
    groups.best_groups_together,
    series.side_by_side,
    series.running_totals,
    contrasts.choices,
    contrasts.differences,
    changes.changes_by_group,
)
_VERDICTS: tuple[Callable[[Parts], Iterator[Aggregation]], ...] = (
    claims.existence,
    claims.quantified,
    claims.stated_figures,
    claims.totals_against_target,
    claims.leaders,
    contrasts.contrast_claims,
)


@dataclass(eq=False)
class Candidate:
    scope: Scope
    rows: Rows
    aggregation: Aggregation

    @property
    def covered(self) -> Positions:
        return self.scope.support.covered | self.rows.support.covered | self.aggregation.support.covered

    @cached_property
    def _at_its_grain(self) -> tuple[Query, list[str], bool]:
        by_rows = self.rows.narrowing(self.aggregation.query)
        query, notes = at_its_grain(self.scope, self.rows, self.aggregation, by_rows)
        return query, notes, query is by_rows

    @property
    def query(self) -> Query:
        return self._at_its_grain[0]

    @property
    def notes_on_grain(self) -> list[str]:
        return self._at_its_grain[1]

    @cached_property
    def support(self) -> Support:
        return self.scope.support.joined(self.rows.support).joined(self.aggregation.support)

    @cached_property
    def values(self) -> Values:
        """The answer on the rows that the planner holds; only DuckDB's answer is ever returned."""
        if self._at_its_grain[2] or self.rows.stands_in:
            return self.scope.preview.values(self.aggregation.query, self.rows.indexes, self.rows.memo)
        return self.scope.preview.of(self.query)

    @property
    def operation(self) -> Operation:
        picks = self.rows.move and self.rows.move.top_n and self.aggregation.operation == "lookup"
        return "extremum" if picks else self.aggregation.operation


def conditions_of(scope: Scope, terms: list[RowMeasure]) -> list[Condition]:
    simple = [*(condition for family in _CONDITIONS for condition in family(scope)), *numbers.comparisons(scope, terms)]
    supports = [*(condition.support for condition in simple), *(term.support for term in terms if term.support)]
    taken = scope.linking.waived | Positions.union(support.settles for support in supports)
    taken |= Positions.union(scale.positions for scale in scales(scope))
    taken |= Positions.union(operand.positions for operand in scope.operands)
    simple = [c for c in simple if (c.support.anchors & taken).within(c.support.settles)]
    simple = scope.likeliest(simple)[:_MOST_CONDITIONS]
    simple += composites.alternatives(scope, simple)
    built = [*composites.negations(scope, simple), *composites.against_named_row(scope, simple)]
    return [*simple, *scope.likeliest(built)[: _MOST_CONDITIONS // 2]]


def _families(linking: SchemaLinking) -> Sequence[Callable[[Parts], Iterator[Aggregation]]]:
    """A claim takes a verdict, with or without a closing ", right?", and so may a question that opens like "is ..."."""
    sentence = linking.sentence
    if linking.question.task == "verify":
        return _VERDICTS
    clause_starts = Positions.of(
        at for at in range(len(sentence.words)) if at == 0 or set(sentence.gap(at)) & set(",:;-–.?")
    )
    asks = sentence.at("asks") & clause_starts
    if sentence.is_tagged and 0 not in sentence.at("wh", "asks"):
        return _VERDICTS
    if 0 in sentence.at("asks") and not sentence.at("or", "wh"):
        return _VERDICTS
    may_be_a_claim = (asks and 0 not in sentence.at("wh")) or sentence.at("tag") or sentence.is_tagged
    return (*_ANSWERS, *_VERDICTS) if may_be_a_claim else _ANSWERS


def _reach(scope: Scope) -> float:
    """How much of the question the view could explain, less a little for each table that it needs for that."""
    positions = scope.support.covered
    for attribute in scope.view.attributes:
        for mention in scope.mentions[attribute]:
            positions |= mention.positions
        for link in scope.linking.cells.get(attribute.profile.nodes, ()):
            positions |= link.positions
    own = any(scope.score(a) > 0.3 or a.profile.nodes in scope.linking.cells for a in scope.own) or scope.table_mention
    return (
        scope.weight(positions) + 0.5 * bool(own) + 0.5 * bool(scope.table_mention) - 0.001 * len(scope.view.attributes)
    )


def _row_class(rows: Rows) -> int:
    if rows.move:
        return SEVERAL if rows.move.top_n and rows.move.top_n.limit != 1 else SINGLED
    return FILTERED if rows.conditions else WHOLE


def _costs(scope: Scope, row_sets: Sequence[Rows], aggregations: Sequence[Aggregation]) -> Floats:
    """The prior cost of each pairing: its parts' own, and that of the words which neither explains."""
    places = np.arange(len(scope.tokens))
    weights = np.array([token.cost for token in scope.tokens])

    def unpack(supports: Sequence[Support]) -> tuple[Floats, Floats, Floats]:
        covered, anchors = np.array(
            [((s.covered | scope.support.covered).bits, s.anchors.bits) for s in supports], np.int64
        ).T
        return 1.0 - (covered[:, None] >> places & 1), anchors, np.array([s.cost for s in supports])

    open_rows, row_anchors, row_costs = unpack([rows.support for rows in row_sets])
    open_aggs, agg_anchors, agg_costs = unpack([agg.support for agg in aggregations])
    costs = (open_rows * weights) @ open_aggs.T + row_costs[:, None] + agg_costs + scope.support.cost
    follows = np.array([_row_class(rows) for rows in row_sets])[:, None] & np.array([f.follows for f in aggregations])
    fits = (follows > 0) & (row_anchors[:, None] & agg_anchors == 0)  # type: ignore[operator]
    settled = np.array([r.support.settles.bits for r in row_sets])[:, None] | np.array(
        [f.support.settles.bits for f in aggregations]
    )
    return np.where(fits & (settled == settled[fits].max(initial=0)), costs, np.inf)


def _cheapest(
    scope: Scope, row_sets: Sequence[Rows], aggregations: Sequence[Aggregation]
) -> Iterator[tuple[float, Rows, Aggregation]]:
    """Each further candidate of one shape costs a little more, so that no shape crowds out the others."""
    costs = _costs(scope, row_sets, aggregations).ravel()
    places = np.flatnonzero(costs <= min(costs.min() + _COST_WINDOW, 1e9))
    numbering: dict[str, int] = {}
    row_shapes = np.array(
        [numbering.setdefault(rows.move.kind if rows.move else "", len(numbering)) for rows in row_sets]
    )
    agg_shapes = np.array([numbering.setdefault(agg.shape, len(numbering)) for agg in aggregations])
    shapes = row_shapes[places // len(aggregations)] * len(numbering) + agg_shapes[places % len(aggregations)]
    order = np.lexsort((costs[places], shapes))
    places, shapes = places[order], shapes[order]
    crowded = costs[places] + _CROWDING * np.log1p(np.arange(len(places)) - np.searchsorted(shapes, shapes))
    for index in np.argsort(crowded, kind="stable")[: MOST_CANDIDATES * 5 // 4].tolist():
        row_place, agg_place = divmod(int(places[index]), len(aggregations))
        rows, agg = row_sets[row_place], aggregations[agg_place]
        if not is_ruled_out(scope, rows, agg):
            yield float(crowded[index]), rows, agg


def list_candidates(linking: SchemaLinking, tokens: list[Token]) -> list[Candidate]:
    scopes = [Scope(linking, tokens, view) for view in linking.views if view.attributes]
    scopes = [s for s in scopes if s.view.form != "totals" or any(a.profile.nodes in linking.cells for a in s.own)]
    scopes = sorted(scopes, key=lambda scope: -_reach(scope))[:_MOST_VIEWS]
    for scope in scopes:
        scope.others = [other for other in scopes if other is not scope]
    terms = {scope: derived_terms(scope) for scope in scopes}
    conditions = {scope: conditions_of(scope, terms[scope]) for scope in scopes}
    plain = {scope: conjunctions(scope, conditions[scope]) for scope in scopes}
    found: list[tuple[float, Scope, Rows, Aggregation]] = []
    for scope in scopes:
        related = [c for child in scopes if child is not scope for c in relations(scope, child, plain[child])]
        row_sets = conjunctions(scope, [*conditions[scope], *related]) if related else plain[scope]
        row_sets = [*row_sets, *moved_rows(scope, row_sets, terms[scope])]
        parts = Parts(scope, conditions[scope], terms[scope], measures_of(scope, terms[scope], conditions[scope]))
        if not (aggregations := [agg for family in _families(linking) for agg in family(parts)]):
            continue
        found += [(cost, scope, rows, agg) for cost, rows, agg in _cheapest(scope, row_sets, aggregations)]
    for words in (words for scope in scopes for words in binding_words(scope, terms[scope])):
        found = [entry for entry in found if words.within(Candidate(*entry[1:]).covered)] or found
    settled = Positions.union(rows.support.settles | agg.support.settles for _, _, rows, agg in found)
    found = [entry for entry in found if entry[2].support.settles | entry[3].support.settles == settled] or found
    found.sort(key=lambda entry: entry[0])
    return [Candidate(*entry[1:]) for entry in found[:MOST_CANDIDATES] if entry[0] <= found[0][0] + _COST_WINDOW]
