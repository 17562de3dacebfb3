"""Finishes that lay periods out: side by side, or as a running total."""

from collections.abc import Iterator, Sequence
from functools import partial

from tabletrace.builtin.grammar.conditions.composites import either, rivals
from tabletrace.builtin.grammar.conditions.condition import Condition
from tabletrace.builtin.grammar.finishes.cells import operation_of
from tabletrace.builtin.grammar.finishes.finish import Finish, Parts, Values
from tabletrace.builtin.grammar.finishes.group_keys import Key, keys_of
from tabletrace.builtin.grammar.finishes.grouping import Grouping
from tabletrace.builtin.grammar.rows import Rows
from tabletrace.builtin.grammar.scope import COMPARATIVES, SUPERLATIVES, Scope
from tabletrace.builtin.grammar.sql import literal
from tabletrace.builtin.grammar.support import NOTHING, Support
from tabletrace.builtin.grammar.writer import Writer
from tabletrace.lexicon.words import span, union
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
        rows.memo[periods] = Rows(rows.frame, (*rows.conditions, periods), rows.support)
    narrowed: Rows = rows.memo[periods]
    return narrowed


def _compute_sides(periods: Condition, finish: Finish, rows: Rows) -> Values:
    return finish.compute(_within(periods, rows))


def _write_sides(periods: Condition, finish: Finish, writer: Writer, rows: Rows) -> None:
    writer.keep([periods])
    finish.write(writer, _within(periods, rows))


def side_by_side(parts: Parts) -> Iterator[Finish]:
    """ "revenue in Q1 2025 vs Q1 2024" gives a figure for each period, and never their total."""
    scope = parts.scope
    cue = union(1 << at for at, text in enumerate(scope.sentence.texts) if text in _VERSUS)
    if not cue or scope.at(*_ASKS_FOR_MORE):
        return
    for sides in rivals([c for c in parts.conditions if c.kind == "period" and c.attribute.kind == "date"]):
        if sum(side.mask.astype(int) for side in sides).max() > 1:  # type: ignore[union-attr]
            continue
        periods, field = either(scope, sides), _period_field(scope, sides)
        support = periods.support.settling(periods.support.anchors).adding(
            "side by side", covered=cue | scope.at("than")
        )
        keys = [Key((field,), support)]
        for other in (k for k in keys_of(scope, "key")[:3] if scope.at("by") and k.support.named | k.support.anchors):
            if not other.support.anchors & support.anchors:
                keys.append(Key((*other.fields, field), other.support.joined(support).adding(covered=scope.at("by"))))
        for key in keys:
            for measure in parts.likeliest_measures(5):
                for found in Grouping(key, measure).finish("breakdown", operation_of(measure), NOTHING):
                    compute, write = partial(_compute_sides, periods, found), partial(_write_sides, periods, found)
                    yield Finish(found.family, found.shape, "comparison", found.support, compute, write)


def running_totals(parts: Parts) -> Iterator[Finish]:
    """ "running total of revenue by month"."""
    scope, texts = parts.scope, parts.scope.sentence.texts
    cue = union(1 << at for at, text in enumerate(texts) if text in ("cumulative", "cumulatively"))
    cue |= union(
        span(at, at + 2)
        for at in range(len(texts))
        if texts[at] == "running" and texts[at + 1 : at + 2] in (["total"], ["sum"], ["count"])
    )
    if not cue or cue & -cue & scope.grounding.named or not (scope.at("by") or any(t.endswith("ly") for t in texts)):
        return
    for key in keys_of(scope, "key"):
        field = key.fields[0]
        if field.view.removeprefix("fiscal ") in _IN_ORDER or (not field.view and field.kind in ("year", "date")):
            for measure in (m for m in parts.likeliest_measures(5) if m.shape in ("sum", "count")):
                said = Support(scope.at("by")).settling(cue)
                yield from Grouping(key, measure, shows="running").finish("breakdown", "arithmetic", said)
