"""Aggregations that give, for each group, the change from one period to another."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from tabletrace.builtin.grammar.aggregations.aggregation import Aggregation, Parts
from tabletrace.builtin.grammar.aggregations.dimensions import dimensions_of
from tabletrace.builtin.grammar.aggregations.grouping import Grouping
from tabletrace.builtin.grammar.aggregations.pairs import pairs
from tabletrace.builtin.grammar.scope import SUPERLATIVES
from tabletrace.builtin.grammar.support import Support
from tabletrace.builtin.grammar.top_n import top_ns
from tabletrace.query.tree import Comparison


def changes_by_group(parts: Parts) -> Iterator[Aggregation]:
    """ "which region grew the most from 2023 to 2024", "change in sales by product, Q1 to Q2"."""
    scope = parts.scope
    cue, percent = scope.at("change", "fall"), scope.at("percent", "rate")
    if not (pair := next((pair for pair in pairs(parts) if pair.order), None) if cue else None):
        return
    totals = [m for m in parts.likeliest_measures(4) if m.function in ("sum", "count") and not m.part][:2]
    earlier, later = (pair.first, pair.second) if pair.order == "rising" else (pair.second, pair.first)
    dimensions = dimensions_of(scope, "ranked key", unnamed=1)[:2]
    # A plain "change" is an amount, where growth may be a rate.
    is_plain = not percent and scope.sentence.words[cue.start].stem == "chang"
    for total, dimension, form in product(totals, dimensions, ("change",) if is_plain else ("change", "growth")):
        support = pair.support.joined(total.support).adding(covered=cue | percent.when(form == "growth"))
        comparison = Comparison(form, earlier.predicate, later.predicate)
        grouping = Grouping(dimension, replace(total, support=support), comparison=comparison)
        if scope.at("by"):
            yield from grouping.aggregation(parts, "breakdown", "arithmetic", Support(scope.at("by")))
        for top_n in top_ns(scope, "top", SUPERLATIVES):
            said = Support(features=(f"change|{top_n.descending}|{top_n.cue}|fall={bool(scope.at('fall'))}",))
            yield from replace(grouping, top_n=top_n, shows="labels").aggregation(parts, "top", "extremum", said)
