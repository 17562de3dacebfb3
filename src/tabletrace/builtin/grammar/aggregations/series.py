"""Aggregations that lay periods or values out: side by side, or as a running total."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tabletrace.builtin.grammar.aggregations.aggregation import Aggregation, Parts
from tabletrace.builtin.grammar.aggregations.cells import operation_of
from tabletrace.builtin.grammar.aggregations.dimensions import Dimension, dimensions_of
from tabletrace.builtin.grammar.aggregations.grouping import Grouping
from tabletrace.builtin.grammar.condition import Condition
from tabletrace.builtin.grammar.conditions.composites import either, rivals
from tabletrace.builtin.grammar.scope import COMPARATIVES, SUPERLATIVES, Scope
from tabletrace.builtin.grammar.support import NOTHING, Support
from tabletrace.language.positions import Positions
from tabletrace.query.building import value
from tabletrace.query.tree import Branch, Case, Not
from tabletrace.views.attributes import Variable

_ASKS_FOR_MORE = (*COMPARATIVES, *SUPERLATIVES, "difference", "change", "fall", "percent", "ratio")
_IN_ORDER = ("year", "half", "quarter", "month", "week", "day")


def sides_field(scope: Scope, sides: Sequence[Condition]) -> Variable:
    """The name of the side that each row is on."""
    attribute = sides[0].attribute
    if all(
        side.kind == "cell" and side.mask.any() and len(getattr(side.predicate, "values", ())) == 1 for side in sides
    ):
        return attribute.value
    are_years = all(side.period and side.period.grain == "year" and not side.period.assumption for side in sides)
    labels = [side.label if are_years and side.label else scope.sentence.quote(side.support.anchors) for side in sides]
    case = Case(tuple(Branch(side.predicate, value(label)) for side, label in zip(sides, labels, strict=True)))
    name, kind = ("period", "date year") if sides[0].period else ("group", "category")
    return Variable(name, case, kind, (attribute,), name)


def _sides(parts: Parts, cue: Positions) -> Iterator[list[Condition]]:
    """Periods or values of one column, or a value and its opposite, as in "paid vs unpaid"."""
    named = [c for c in parts.conditions if c.kind == "cell" or (c.kind == "period" and c.attribute.kind == "date")]
    for sides in rivals(named) if cue else ():
        if sum(side.mask.astype(int) for side in sides).max() <= 1:  # type: ignore[union-attr]
            yield sides
    for one in named:
        for other in (c for c in parts.conditions if c.predicate == Not(one.predicate)):
            if not one.support.anchors.overlaps(other.support.anchors):
                yield sorted((one, other), key=lambda side: side.support.anchors)


def side_by_side(parts: Parts) -> Iterator[Aggregation]:
    """ "revenue in Q1 2025 vs Q1 2024" and "North and South separately" give a figure for each, never their total."""
    scope = parts.scope
    cue = scope.at("apart")
    for sides in () if scope.at(*_ASKS_FOR_MORE) else _sides(parts, cue):
        both, field = either(scope, sides), sides_field(scope, sides)
        support = both.support.adding("side by side", covered=cue | scope.at("than"))
        # On a short table, "A vs B" may be one match.
        support = support.settling(support.anchors) if sides[0].period or scope.view.is_long else support
        dimensions = [Dimension((field,), support, (both.predicate,))]
        for other in dimensions_of(scope, "key")[:3] if scope.at("by") else ():
            words = other.support.named | other.support.anchors
            if words and not other.support.anchors.overlaps(support.anchors) and field not in other.fields:
                joined = other.support.joined(support).adding(covered=scope.at("by"))
                dimensions.append(Dimension((*other.fields, field), joined, (both.predicate,)))
        for dimension in dimensions:
            for measure in parts.likeliest_measures(5):
                found = Grouping(dimension, measure).aggregation(parts, "breakdown", operation_of(measure), NOTHING)
                yield from (replace(each, operation="comparison", subject=None) for each in found)


def running_words(scope: Scope) -> Positions:
    """The words that ask for a running total, unless they name a column."""
    cue = scope.at("running")
    return cue.when(cue.start not in scope.linking.named)


def running_totals(parts: Parts) -> Iterator[Aggregation]:
    """ "running total of revenue by month"."""
    scope = parts.scope
    cue = running_words(scope)
    if not cue or not (scope.at("by") or any(text.endswith("ly") for text in scope.sentence.texts)):
        return
    dimensions = dimensions_of(scope, "key")
    for dimension in dimensions:
        field = dimension.fields[0]
        if field.part.removeprefix("fiscal ") in _IN_ORDER or (
            not field.part and field.kind.startswith(("year", "date"))
        ):
            others = (d for d in dimensions[:3] if d.support.named and not d.fields[0].attributes[0].day)
            split = (Dimension((*other.fields, field), other.support.joined(dimension.support)) for other in others)
            said = Support(scope.at("by", "sum")).settling(cue)
            for each in (dimension, *split):
                for measure in (m for m in parts.likeliest_measures(5) if m.shape in ("sum", "count")):
                    yield from Grouping(each, measure, shows="running").aggregation(
                        parts, "breakdown", "arithmetic", said
                    )
