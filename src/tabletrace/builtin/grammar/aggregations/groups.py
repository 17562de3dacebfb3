"""Aggregations over groups: breakdowns, the best groups, conditions on groups, and aggregates of aggregates."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

from tabletrace.builtin.grammar.aggregations.aggregation import Aggregation, Parts
from tabletrace.builtin.grammar.aggregations.cells import operation_of, several_measures
from tabletrace.builtin.grammar.aggregations.dimensions import (
    Dimension,
    described_entities,
    dimension_pairs,
    dimensions_of,
)
from tabletrace.builtin.grammar.aggregations.grouping import OUTER, Grouping, Having, ways_to_show
from tabletrace.builtin.grammar.bounds import limits_on
from tabletrace.builtin.grammar.entities import ranked_entities
from tabletrace.builtin.grammar.lists import measure_words
from tabletrace.builtin.grammar.measures import Measure
from tabletrace.builtin.grammar.scope import COMPARATIVES, SUPERLATIVES, Scope, runs_backward
from tabletrace.builtin.grammar.support import NOTHING, Support, compatible
from tabletrace.builtin.grammar.targets import asks_for_the_gaps, tested_total
from tabletrace.builtin.grammar.top_n import TopN, orderings, top_ns
from tabletrace.builtin.grammar.uses import polarity, support_for
from tabletrace.language.positions import Positions
from tabletrace.query.building import COUNT

_BEAM = 14


def _likeliest(
    scope: Scope, found: Iterable[tuple[Grouping, Support]], most: int = _BEAM
) -> list[tuple[Grouping, Support]]:
    """The beam: those that explain the most for what they cost."""

    def cost(entry: tuple[Grouping, Support]) -> float:
        grouping, said = entry
        supports = (grouping.dimension.support, grouping.measure.support, said)
        if not compatible(*supports):
            return math.inf
        return sum(each.cost for each in supports) - scope.weight(Positions.union(each.covered for each in supports))

    return sorted(found, key=cost)[:most]


def _ways_to_order(scope: Scope, grouping: Grouping) -> Iterator[Grouping]:
    for top_n in orderings(scope):
        yield from (replace(grouping, top_n=top_n, shows=shows) for shows in ("both", "labels"))
        by_label = replace(top_n, support=top_n.support.adding(f"ordered|labels|{top_n.word}", "*ordered|labels"))
        yield replace(grouping, top_n=by_label, orders_labels=True)


def breakdowns(parts: Parts) -> Iterator[Aggregation]:
    """ "sales by branch", "orders per quarter and country", "share of revenue by region".

    Each starts as a dimension and a measure. The likeliest then gain more measures, a test of the groups, or an order.
    """
    scope = parts.scope
    cue = scope.at("by", "order") | scope.at("than").when("than" not in scope.sentence.texts)
    is_listed = scope.at("all", "or", "plus", "amounts", "distinct", "ascending", "descending")
    if not (cue or is_listed or any(text.endswith("ly") for text in scope.sentence.texts)):
        return
    simple = dimensions_of(scope, "key")
    dimensions = [*simple, *dimension_pairs(scope, simple), *described_entities(scope)]
    said = Support(cue | scope.at("all", "with_figures"), cost=0.0 if cue else 0.2)
    plain = [(Grouping(d, measure), said) for d in dimensions for measure in parts.likeliest_measures(7)]
    wider = (
        (Grouping(dimension, replace(first, support=support), also=tuple(others)), said)
        for dimension in dimensions
        for (first, *others), support in several_measures(parts)
    )
    likeliest = [*_likeliest(scope, plain), *_likeliest(scope, wider)]
    tests = cache(lambda measure: list(_havings(parts, measure))[:4])
    tested = (
        (replace(grouping, having=having), said.joined(support).adding("*tested breakdown"))
        for grouping, _ in likeliest
        for having, support in tests(grouping.measure)
    )
    found = [*_likeliest(scope, plain, 4 * _BEAM), *likeliest[len(plain[:_BEAM]) :], *_likeliest(scope, tested)]
    for grouping, support in found:
        yield from grouping.aggregation(parts, "breakdown", operation_of(grouping.measure), support)
        if (share := scope.at("percent", "share")) and grouping.measure.shape in ("sum", "count") and not grouping.also:
            shares = replace(grouping, shows="shares")
            yield from shares.aggregation(parts, "breakdown", "arithmetic", support.adding(covered=share))
    for grouping, support in _likeliest(scope, found) if orderings(scope) else ():
        for ordered in _ways_to_order(scope, grouping):
            yield from ordered.aggregation(parts, "ordered", "extremum", support)


def _asks_for_figures(scope: Scope) -> Positions:
    """The words that may ask to see a measure beside the groups that it picks."""
    return scope.at("amounts", "with_figures") or scope.at("count", "sum", "average").when(scope.at("plus"))


def _havings(parts: Parts, measure: Measure | None) -> Iterator[tuple[Having, Support]]:
    scope = parts.scope
    # The size of a group is tested by words that name no column, so other measures would crowd it out.
    sizes = (m for m in parts.measures if m.shape == "count")
    for tested in dict.fromkeys(m for m in (*parts.likeliest_measures(6), *sizes) if m.function not in ("min", "max")):
        if measure and tested is not measure and tested.function != "count":
            continue
        extra = NOTHING if tested is measure or not measure else tested.support._replace(cost=0.0)
        for bound in (bound for bound in scope.linking.bounds if not scope.linking.is_a_time(bound)):
            if (
                bound.cue
                or bound.operator != "="
                or scope.at("only")
                or (bound.quantity.is_count and not tested.fields)
            ):
                word = scope.form(bound.positions.end)
                table, counted = scope.table_mention, scope.what_is_counted(bound.positions, tested.support.named)
                if counted == "other things" and tested.is_mean and not tested.support.settles:
                    continue
                features = (
                    f"having|beyond cells={tested.exceeds_cells(bound.quantity.value)}",
                    f"having|{tested.shape}|table {scope.distance(table, bound.positions) if table else None}",
                    f"having|{bound.operator}|{tested.shape}|own={tested is measure}",
                    f"having|{tested.shape}|after={word}",
                    f"having|count={not tested.fields}|of={counted}",
                    *scope.context("having", bound.positions),
                )
                support = extra.adding(*features, covered=bound.cue, anchors=bound.positions, cost=0.1)
                yield Having(tested, bound.operator, *limits_on(scope, tested, bound)), support
        for cue in scope.sentence.named("average") if not measure else ():
            if (side := scope.sentence.cue_before(cue.start, ("more", "less"), 3)) and tested.function != "distinct":
                support = extra.adding(
                    f"having|overall|{tested.shape}",
                    covered=cue.positions | scope.at("sum"),
                    anchors=side.positions,
                    cost=0.1,
                )
                yield Having(tested, ">" if side.name == "more" else "<", None), support
        if scope.at("repeated") and tested.function == "count":
            yield Having(tested, ">", 1), extra.adding("*having|repeated", anchors=scope.at("repeated"), cost=0.1)


def group_top_ns(scope: Scope) -> list[TopN]:
    found = top_ns(
        scope,
        "top",
        SUPERLATIVES if scope.at(*SUPERLATIVES) else COMPARATIVES,
        bool(scope.at("by", "order", "verb", "sum", "average", "count") or scope.view.is_long)
        and not scope.at(*SUPERLATIVES),
    )
    # The "more" of "more than 5" compares with a number, and ranks nothing.
    bounded = Positions.union(bound.cue for bound in scope.linking.bounds if bound.quantity.form != "year")
    ranking = (
        top_n
        for top_n in found
        if top_n.cue not in COMPARATIVES or (top_n.support.covered - bounded).overlaps(scope.at(top_n.cue))
    )
    return [top_n for top_n in ranking if not top_n.is_backward or top_n.word in ("best", "top", "better")]


def _asks_for_figures_alone(scope: Scope, measure: Measure, dimension: Dimension) -> tuple[str, ...]:
    """Features for "the counts of the 3 largest regions", which opens with the measure. None where it does not."""
    words = measure_words(scope, measure) | scope.at("figures")
    if not (words and dimension.support.named and words.start < dimension.support.named.start):
        return ()
    return (
        f"figures|{measure.shape}|only={bool(scope.at('only'))}|and={bool(scope.at('plus'))}",
        *scope.context("figures of", dimension.support.named),
    )


def distinct_extremes(parts: Parts) -> Iterator[Aggregation]:
    """ "the 3 highest distinct ages"."""
    scope = parts.scope
    for attribute in (a for a in scope.mentioned[:3] if a.is_numeric and scope.at("distinct")):
        for top_n in (top_n for top_n in top_ns(scope, "top", SUPERLATIVES) if not top_n.is_backward):
            if (top_n.limit or 0) > 1 or top_n.offset:
                support = support_for(scope, "read", attribute.value).joined(top_n.support)
                support = support.adding("*distinct extremes", covered=scope.at("distinct"))
                output = attribute.value.output
                query = parts.query(dimensions=(output,), measures=(COUNT,), top=top_n.by(output), shows="labels")
                yield Aggregation("extremes", "distinct extremes", "extremum", support, query, subject=attribute)


def best_groups(parts: Parts) -> Iterator[Aggregation]:
    """ "which city brings in the most", "top 3 countries by freight, with the amounts"."""
    scope = parts.scope
    found = group_top_ns(scope)
    dimensions = dimensions_of(scope, "ranked key", unnamed=3) if found else []
    asked = [
        f"amounts|{scope.form(c.start)} {scope.shape(c.end - 1)}|late={len(scope.tokens) - c.end < 3}"
        for c in scope.sentence.named("amounts")
    ]
    # Names alone do not answer "the total revenue of the top 5 customers".
    opens_with_a_figure = scope.sentence.asks not in ("which", "who") and any(
        scope.at("sum", "average").overlaps(Positions.span(0, q.start))
        and scope.sentence.word(scope.sentence.before(q.start - 1)) == "of"
        for _, q in ranked_entities(scope)
    )
    for place, measure in enumerate(parts.likeliest_measures(8) if found else ()):
        havings = list(_havings(parts, measure))[:3]
        for dimension in (
            *dimensions,
            *(described_entities(scope) if place < 3 else ()),
            *(
                list(dimension_pairs(scope, dimensions))[:2]
                if scope.at("plus") or "pair" in scope.sentence.texts or "combination" in scope.sentence.texts
                else ()
            ),
        ):
            for top_n in (
                top_n for top_n in found if not top_n.is_backward or runs_backward(measure.field, top_n.word)
            ):
                grouping = Grouping(dimension, measure, top_n=top_n, shows="labels")
                said = Support(
                    scope.at("by"),
                    features=(
                        f"top|{top_n.word}|{measure.shape}",
                        *polarity(measure.field, top_n.word, top_n.descending),
                    ),
                )
                yield from () if opens_with_a_figure else grouping.aggregation(parts, "top", "extremum", said)
                if _asks_for_figures(scope) or (top_n.limit or 0) > 1:
                    yield from replace(grouping, shows="both").aggregation(
                        parts,
                        "top",
                        "extremum",
                        said.adding(*asked, covered=scope.at("amounts", "with_figures", "count", "sum"), cost=0.1),
                    )
                if (top_n.limit or 0) > 1 and (figures := _asks_for_figures_alone(scope, measure, dimension)):
                    alone = said.adding(*figures, covered=scope.at("count", "sum", "only", "figures"), cost=0.1)
                    yield from replace(grouping, shows="figures").aggregation(parts, "top", "extremum", alone)
                for having, support in (
                    havings if dimension in dimensions[:2] or dimension in described_entities(scope)[:2] else ()
                ):
                    yield from replace(grouping, having=having).aggregation(
                        parts, "top", "extremum", said.joined(support)
                    )


def best_groups_together(parts: Parts) -> Iterator[Aggregation]:
    """ "what share of revenue comes from the top 5 customers", "their combined revenue"."""
    scope = parts.scope
    for attribute, quantity in ranked_entities(scope):
        before = Positions.span(0, quantity.start)
        share, total = scope.at("percent", "share") & before, scope.at("sum") & before
        together = total & scope.at("plus")
        if not (share or together or (total and "of" in scope.sentence.texts[: quantity.start])):
            continue
        dimension = Dimension((attribute.value,), support_for(scope, "ranked key", attribute.value))
        said = Support(share | scope.at("sum", "by")).settling(share or together)
        for top_n in (c for c in group_top_ns(scope) if c.limit == quantity.value and not c.is_backward):
            for measure in (m for m in parts.likeliest_measures(6) if m.shape in ("sum", "count")):
                grouping = Grouping(dimension, measure, top_n=top_n, shows="part" if share else "total")
                yield from grouping.aggregation(parts, "top", "arithmetic", said)


def groups_where(parts: Parts) -> Iterator[Aggregation]:
    """ "which customers placed more than 5 orders", "how many cities sold over 1,000"."""
    scope = parts.scope
    havings, ways = list(_havings(parts, None))[:16], list(ways_to_show(scope))
    if (gap := tested_total(scope)) and gap.operator:
        # The gap's words are anchors, which only one of the two supports may hold.
        total = replace(gap.total, support=NOTHING)
        havings = [(Having(total, gap.operator, gap.limit), gap.support.adding("having|target"))]
        ways = [("both", asked)] if (asked := asks_for_the_gaps(scope)) else ways
    elif asked := _asks_for_figures(scope):
        ways.append(("both", asked))
    dimensions = (*dimensions_of(scope, "tested key", unnamed=2)[:3], *described_entities(scope)) if havings else ()
    found = ((Grouping(d, having.measure, having), support) for d in dimensions for having, support in havings)
    for grouping, support in _likeliest(scope, found, 3 * _BEAM):
        for shows, words in ways:
            shown = replace(grouping, shows=shows)
            yield from shown.aggregation(parts, "having", "aggregation", support.adding(covered=words))


def two_levels(parts: Parts) -> Iterator[Aggregation]:
    """ "average number of lines per order", "the highest monthly total"."""
    scope = parts.scope
    outers = [name for name in OUTER if scope.at(name)]
    for dimension in dimensions_of(scope, "inner key")[:3] if outers else ():
        for measure in (m for m in parts.likeliest_measures(10) if m.shape in ("sum", "count", "distinct", "average")):
            for outer in (name for name in outers if name != measure.function):
                said = Support(scope.at(outer, "by"), cost=0.1)
                yield from Grouping(dimension, measure, shows=outer).aggregation(
                    parts, "two levels", "arithmetic", said
                )
