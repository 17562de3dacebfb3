"""Aggregations that lay periods out: side by side, or as a running total."""

from collections.abc import Iterator, Sequence
from functools import partial

from tabletrace.builtin.grammar.aggregations.aggregation import Aggregation, Parts, Values
from tabletrace.builtin.grammar.aggregations.cells import operation_of
from tabletrace.builtin.grammar.aggregations.dimensions import Dimension, dimensions_of
from tabletrace.builtin.grammar.aggregations.grouping import Grouping
from tabletrace.builtin.grammar.conditions.composites import either, rivals
from tabletrace.builtin.grammar.conditions.condition import Condition
from tabletrace.builtin.grammar.rows import Rows
from tabletrace.builtin.grammar.scope import COMPARATIVES, SUPERLATIVES, Scope
from tabletrace.builtin.grammar.sql import literal
from tabletrace.builtin.grammar.support import NOTHING, Support
from tabletrace.builtin.grammar.writer import Writer
from tabletrace.language.positions import Positions
from tabletrace.views.fields import Field, Value

_VERSUS = ("vs", "versus", "compare", "compared", "comparison")
_ASKS_FOR_MORE = (*COMPARATIVES, *SUPERLATIVES, "difference", "change", "fall", "percent", "ratio")
_IN_ORDER = ("year", "half", "quarter", "month", "week", "day")


def _period_field(scope: Scope, sides: Sequence[Condition]) -> Field:
    """The name of the period that each row falls in."""
    attribute = sides[0].attribute
    are_years = all(side.period and side.period.grain == "year" and not side.period.assumption for side in sides)
    labels = [side.label if are_years and side.label else scope.sentence.quote(side.support.anchors) for side in sides]
    by_node: list[Value | None] = [None] * len(attribute.profile.nodes.texts)
    for side, label in zip(sides, labels, strict=True):
        for node in set(attribute.edges[side.mask].tolist()):
            by_node[node] = label
    cases = " ".join(f"WHEN {side.sql} THEN {literal(label)}" for side, label in zip(sides, labels, strict=True))
    return Field("period", f"CASE {cases} END", "date year", (attribute,), "period", by_node=by_node)


def _within(periods: Condition, rows: Rows) -> Rows:
    if periods not in rows.memo:
        rows.memo[periods] = Rows(rows.view, (*rows.conditions, periods), rows.support)
    narrowed: Rows = rows.memo[periods]
    return narrowed


def _compute_sides(periods: Condition, agg: Aggregation, rows: Rows) -> Values:
    return agg.compute(_within(periods, rows))


def _write_sides(periods: Condition, agg: Aggregation, writer: Writer, rows: Rows) -> None:
    writer.keep([periods])
    agg.write(writer, _within(periods, rows))


def side_by_side(parts: Parts) -> Iterator[Aggregation]:
    """ "revenue in Q1 2025 vs Q1 2024" gives a figure for each period, and never their total."""
    scope = parts.scope
    cue = Positions.of(at for at, text in enumerate(scope.sentence.texts) if text in _VERSUS)
    if not cue or scope.at(*_ASKS_FOR_MORE):
        return
    for sides in rivals([c for c in parts.conditions if c.kind == "period" and c.attribute.kind == "date"]):
        if sum(side.mask.astype(int) for side in sides).max() > 1:  # type: ignore[union-attr]
            continue
        periods, field = either(scope, sides), _period_field(scope, sides)
        support = periods.support.settling(periods.support.anchors).adding(
            "side by side", covered=cue | scope.at("than")
        )
        dimensions = [Dimension((field,), support)]
        for other in (
            k for k in dimensions_of(scope, "key")[:3] if scope.at("by") and k.support.named | k.support.anchors
        ):
            if not other.support.anchors.overlaps(support.anchors):
                dimensions.append(
                    Dimension((*other.fields, field), other.support.joined(support).adding(covered=scope.at("by")))
                )
        for dimension in dimensions:
            for measure in parts.likeliest_measures(5):
                for found in Grouping(dimension, measure).aggregation("breakdown", operation_of(measure), NOTHING):
                    compute, write = partial(_compute_sides, periods, found), partial(_write_sides, periods, found)
                    yield Aggregation(found.family, found.shape, "comparison", found.support, compute, write)


def running_totals(parts: Parts) -> Iterator[Aggregation]:
    """ "running total of revenue by month"."""
    scope, texts = parts.scope, parts.scope.sentence.texts
    cue = Positions.of(at for at, text in enumerate(texts) if text in ("cumulative", "cumulatively"))
    cue |= Positions.union(
        Positions.span(at, at + 2)
        for at in range(len(texts))
        if texts[at] == "running" and texts[at + 1 : at + 2] in (["total"], ["sum"], ["count"])
    )
    if not cue or cue.start in scope.linking.named or not (scope.at("by") or any(t.endswith("ly") for t in texts)):
        return
    for dimension in dimensions_of(scope, "key"):
        field = dimension.fields[0]
        if field.part.removeprefix("fiscal ") in _IN_ORDER or (not field.part and field.kind in ("year", "date")):
            for measure in (m for m in parts.likeliest_measures(5) if m.shape in ("sum", "count")):
                said = Support(scope.at("by")).settling(cue)
                yield from Grouping(dimension, measure, shows="running").aggregation("breakdown", "arithmetic", said)
