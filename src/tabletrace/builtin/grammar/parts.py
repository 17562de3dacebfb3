"""The parts that a question's candidates are composed of: row sets and aggregations, for each view."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from tabletrace.builtin.grammar.aggregations import cells as readings
from tabletrace.builtin.grammar.aggregations import changes, claims, contrasts, groups, memberships, series
from tabletrace.builtin.grammar.aggregations.aggregation import (
    Aggregation,
    Parts,
)
from tabletrace.builtin.grammar.condition import Condition
from tabletrace.builtin.grammar.conditions import cells, composites, dates, gaps, numbers
from tabletrace.builtin.grammar.constraints import binding_words
from tabletrace.builtin.grammar.measure_families import measures_of
from tabletrace.builtin.grammar.relations import relations
from tabletrace.builtin.grammar.row_measure_families import derived_terms
from tabletrace.builtin.grammar.row_measures import RowMeasure
from tabletrace.builtin.grammar.rows import Rows, conjunctions, moved_rows
from tabletrace.builtin.grammar.scaled_ratios import scales
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.language.linking.schema import SchemaLinking
from tabletrace.language.linking.tokens import Token
from tabletrace.language.positions import Positions
from tabletrace.views.attributes import Attribute

_MOST_CONDITIONS = 30
_MOST_FIGURES = 8
_MOST_VIEWS = 4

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
    numbers.between_columns,
    numbers.alike_columns,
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
    readings.several_totals,
    readings.streaks,
    groups.breakdowns,
    groups.best_groups,
    groups.distinct_extremes,
    groups.groups_where,
    memberships.memberships,
    memberships.with_both,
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
    claims.two_figures,
    claims.uniqueness,
    claims.totals_against_target,
    claims.leaders,
    contrasts.contrast_claims,
)


@dataclass(frozen=True)
class ViewParts:
    scope: Scope
    row_sets: list[Rows]
    aggregations: list[Aggregation]
    binding_words: list[Positions]


def conditions_of(scope: Scope, terms: list[RowMeasure]) -> list[Condition]:
    simple = [*(condition for family in _CONDITIONS for condition in family(scope)), *numbers.comparisons(scope, terms)]
    supports = [*(condition.support for condition in simple), *(term.support for term in terms if term.support)]
    taken = scope.linking.waived | Positions.union(support.settles for support in supports)
    taken |= Positions.union(scale.positions for scale in scales(scope))
    taken |= Positions.union(operand.positions for operand in scope.operands)
    simple = [c for c in simple if (c.support.anchors & taken).within(c.support.settles)]
    simple = scope.likeliest(simple)[:_MOST_CONDITIONS]
    simple += scope.likeliest(composites.against_figure(scope, simple))[:_MOST_FIGURES]
    simple += [*composites.alternatives(scope, simple), *composites.for_both(scope, simple)]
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
    # "More cats than dogs?" has no word that asks.
    may_be_a_claim = may_be_a_claim or (
        not sentence.asks and ("?" in sentence.text or 0 in sentence.at("more", "less"))
    )
    return (*_ANSWERS, *_VERDICTS) if may_be_a_claim else _ANSWERS


def _reach(scope: Scope, attributes: Sequence[Attribute]) -> float:
    """How much of the question some of a view's columns could explain, less a little for each of them."""
    positions = scope.support.covered
    for attribute in attributes:
        for mention in scope.mentions[attribute]:
            positions |= mention.positions
        for link in scope.linking.cells.get(attribute.profile.nodes, ()):
            positions |= link.positions
    own = any(scope.score(a) > 0.3 or a.profile.nodes in scope.linking.cells for a in scope.own) or scope.table_mention
    named = scope.table_mention.score if scope.table_mention else 0
    return scope.weight(positions) + 0.5 * bool(own) + 0.5 * named - 0.001 * len(attributes)


def _likeliest_scopes(scopes: Sequence[Scope]) -> list[Scope]:
    """A table that refers to many others reaches the most, so those that explain much by themselves get places too."""
    joined = sorted(scopes, key=lambda scope: -_reach(scope, scope.view.attributes))
    if len(scopes) <= _MOST_VIEWS:
        return joined
    alone = sorted(scopes, key=lambda scope: -_reach(scope, scope.own))
    return list(dict.fromkeys((*joined[:2], *alone[:2], *joined)))[:_MOST_VIEWS]


def parts_of(linking: SchemaLinking, tokens: list[Token]) -> Iterator[ViewParts]:
    """For each view that could serve, the row sets and the aggregations that the question may be composed of."""
    scopes = [Scope(linking, tokens, view) for view in linking.views if view.attributes]
    scopes = [s for s in scopes if s.view.form != "totals" or any(a.profile.nodes in linking.cells for a in s.own)]
    scopes = _likeliest_scopes(scopes)
    for scope in scopes:
        scope.others = [other for other in scopes if other is not scope]
    terms = {scope: derived_terms(scope) for scope in scopes}
    conditions = {scope: conditions_of(scope, terms[scope]) for scope in scopes}
    plain = {scope: conjunctions(scope, conditions[scope]) for scope in scopes}
    for scope in scopes:
        related = [c for child in scopes if child is not scope for c in relations(scope, child, plain[child])]
        related += composites.either_side(scope, [*conditions[scope], *related], "semi") if related else ()
        row_sets = conjunctions(scope, [*conditions[scope], *related]) if related else plain[scope]
        row_sets = [*row_sets, *moved_rows(scope, row_sets, terms[scope])]
        parts = Parts(scope, conditions[scope], terms[scope], measures_of(scope, terms[scope], conditions[scope]))
        if aggregations := [agg for family in _families(linking) for agg in family(parts)]:
            yield ViewParts(scope, row_sets, aggregations, list(binding_words(scope, terms[scope])))
