"""One figure where the words ask for groups: "average daily revenue", "revenue trend", "paid vs unpaid revenue"."""

import numpy as np

from tabletrace.builtin.amendments.sides import sides_of
from tabletrace.builtin.grammar.aggregations.dimensions import Dimension
from tabletrace.builtin.grammar.aggregations.grouping import Grouping
from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.grammar.conditions.condition import Condition
from tabletrace.builtin.grammar.measures import Measure
from tabletrace.builtin.grammar.rows import Rows
from tabletrace.builtin.grammar.sql import literal
from tabletrace.builtin.grammar.support import NOTHING, Support
from tabletrace.language.positions import Positions
from tabletrace.lexicon.words import first_of, span
from tabletrace.views.fields import Field, Value

_GRAINS = {"daily": "day", "weekly": "week", "monthly": "month", "quarterly": "quarter"}
_APART = frozenset({"respectively", "separately", "individually", "vs", "versus"})


def plain_figure(candidate: Candidate, function: str | None = None) -> Measure | None:
    """Its one figure, where that is a plain aggregate of its rows."""
    agg = candidate.aggregation
    is_plain = agg.shape in ("sum", "count", "distinct", "average", "median", "min", "max")
    if agg.family != "measure" or not is_plain or candidate.rows.move:
        return None
    fields = tuple(use.field for use in agg.support.uses if use.role in ("measured", "distinct"))
    if len(fields) != (agg.shape != "count"):
        return None
    return Measure(function or agg.shape, agg.support, fields)


def regrouped(candidate: Candidate, grouping: Grouping, family: str, rows: Rows | None = None) -> Candidate | None:
    agg = next(iter(grouping.aggregation(family, candidate.aggregation.operation, NOTHING)), None)
    return Candidate(candidate.scope, rows or candidate.rows, agg) if agg else None


def _period_key(candidate: Candidate, grain: str, words: int, note: str) -> Dimension | None:
    scope = candidate.scope
    filtered = (c.attribute for c in candidate.rows.conditions if c.attribute in scope.dates)
    date = next(filtered, next(iter(scope.dates), None))
    if not (field := date and date.kind == "date" and date.part(grain)):
        return None
    return Dimension((field,), scope.date_use("key", field).adding(covered=Positions(words)).assuming(note))


def unused_grain(candidate: Candidate) -> tuple[str, int] | None:
    """The "daily" or "per day" of an average or a peak of single rows, where a day has several to add up."""
    sentence, scope = candidate.scope.sentence, candidate.scope
    figure = next((use.attribute for use in candidate.aggregation.support.uses if use.role == "measured"), None)
    if not figure or candidate.aggregation.shape.rpartition(" ")[2] not in ("average", "median", "min", "max"):
        return None
    if "price" in figure.profile.roles or not figure.profile.roles & {"revenue", "quantity", "profit"}:
        return None  # A monthly rent or a daily temperature is a row's own.
    for at, text in enumerate(sentence.texts):
        is_per = text in _GRAINS.values() and sentence.word(at - 1) in ("per", "a")
        grain = text if is_per else _GRAINS.get(text)
        if grain and not candidate.covered >> at & 1 and scope.dates and (field := scope.dates[0].part(grain)):
            keys = [use.field for use in candidate.aggregation.support.uses if use.role.endswith("key")]
            codes = np.stack([each.coded[0][candidate.rows.indexes] for each in (field, *keys)])
            if np.unique(codes, axis=1).shape[1] < codes.shape[1]:
                return grain, span(at - is_per, at + 1)
    return None


def by_period_first(candidate: Candidate) -> Candidate | None:
    if not (total := plain_figure(candidate, "sum")) or not (found := unused_grain(candidate)):
        return None
    grain, words = found
    key = _period_key(candidate, grain, words, f"Added up each {grain} first. A {grain} with no rows does not count.")
    return regrouped(candidate, Grouping(key, total, shows=candidate.aggregation.shape), "two levels") if key else None


def as_a_trend(candidate: Candidate) -> Candidate | None:
    sentence = candidate.scope.sentence
    cues = [c.positions for c in sentence.named("by") if sentence.texts[c.end - 1] in ("trend", "time")]
    if not cues or cues[0] & candidate.covered or not (measure := plain_figure(candidate)):
        return None
    key = _period_key(candidate, "month", cues[0], f'Took "{sentence.quote(cues[0])}" as by month.')
    return regrouped(candidate, Grouping(key, measure), "breakdown") if key else None


def counted_not_grouped(candidate: Candidate) -> Candidate | None:
    """ "how many customers per region" counts the customers, and has no row for each of them."""
    agg, sentence = candidate.aggregation, candidate.scope.sentence
    keys = [use for use in agg.support.uses if use.role == "key"]
    if agg.shape != "breakdown count" or len(keys) != 2:
        return None
    for counted, key in (keys, keys[::-1]):
        cue = counted.mention and sentence.cue_before(counted.mention.start, ("count",), 0)
        if cue and sentence.word(cue.end - 1) in ("many", "of") and not counted.field.part:
            support = agg.support.assuming(f"Counted the different values of {counted.field.name}.")
            measure = Measure("distinct", NOTHING, (counted.field,))
            return regrouped(candidate, Grouping(Dimension((key.field,), support), measure), "breakdown")
    return None


def _side_field(candidate: Candidate, sides: list[Condition]) -> Field:
    """The name of the side that each row is on."""
    attribute = sides[0].attribute
    labels = [candidate.scope.sentence.quote(side.support.anchors) for side in sides]
    by_node: list[Value | None] = [None] * (len(attribute.profile.nodes.texts) + 1)
    for side, label in zip(sides, labels, strict=True):
        for node in np.unique(attribute.edges[side.mask]).tolist():
            by_node[node] = label
    cases = " ".join(f"WHEN {side.sql} THEN {literal(label)}" for side, label in zip(sides, labels, strict=True))
    return Field("group", f"CASE {cases} END", "category", (attribute,), "side", by_node=by_node)


def side_by_side(candidate: Candidate) -> Candidate | None:
    """ "paid vs unpaid", "North and South separately"."""
    scope, rows = candidate.scope, candidate.rows
    cue = Positions.of(at for at, text in enumerate(scope.sentence.texts) if text in _APART)
    if not (measure := plain_figure(candidate)):
        return None
    plain = [condition for condition in rows.conditions if condition.is_plain]
    pairs = ([a, b] for a in plain for b in plain if a.attribute is b.attribute and b.kind == f"not {a.kind}")
    if sides := next((pair for pair in pairs if pair[0].sql in pair[1].sql), []):
        rows = Rows(rows.view, tuple(c for c in rows.conditions if c not in sides), rows.support)
    elif cue:
        sides = next((found for condition in plain if (found := sides_of(scope, condition))), [])
    if not sides or np.sum([side.mask for side in sides], axis=0).max() > 1:
        return None
    sides.sort(key=lambda side: first_of(side.support.anchors))
    said = Support(cue).assuming("Gave a figure for each side, and not their total.")
    return regrouped(candidate, Grouping(Dimension((_side_field(candidate, sides),), said), measure), "breakdown", rows)
