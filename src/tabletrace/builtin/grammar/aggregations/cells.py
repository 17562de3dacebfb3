"""Aggregations that read the answer out of the rows, or measure them all at once."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, product

import numpy as np

from tabletrace.builtin.grammar.aggregations.aggregation import (
    ANY_ROWS,
    FILTERED,
    SEVERAL,
    SINGLED,
    UNMOVED,
    Aggregation,
    Parts,
    Values,
    as_values,
)
from tabletrace.builtin.grammar.measures import Measure
from tabletrace.builtin.grammar.rows import Rows
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.support import Support, compatible
from tabletrace.builtin.grammar.writer import Writer
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.plans.sql import quoted
from tabletrace.question import Operation
from tabletrace.views.fields import Attribute, Field

_MOST_UNNAMED = 8
_NOT_MEASURES = ("how", "why", "where", "when")
"""Question words that ask for no amount."""
_MOST_VALUES = 400
"""Longer lists are told apart by their first rows."""


def _read(fields: Sequence[Field], rows: Rows) -> Values:
    indexes = rows.indexes[: _MOST_VALUES * 4]
    if len(fields) == 1:
        codes, labels = fields[0].coded
        return tuple(labels[code] for code in dict.fromkeys(codes[indexes].tolist()) if code < len(labels))
    columns = [
        [labels[c] if c < len(labels) else None for c in codes[indexes].tolist()]
        for codes, labels in (f.coded for f in fields)
    ]
    return tuple(cell for row in zip(*columns, strict=True) for cell in row)


def _write_read(fields: Sequence[Field], writer: Writer, rows: Rows) -> None:
    names = [writer.column(field) for field in fields]
    codes, labels = fields[0].coded
    blank = codes[rows.indexes] == len(labels)
    if len(fields) == 1 and blank.any() and not blank.all():
        writer.where(f"{quoted(names[0]) if fields[0].part else f'text({quoted(names[0])})'} IS NOT NULL")
    writer.select(names, distinct=len(fields) == 1)


def _reading(shape: str, fields: Sequence[Field], support: Support, follows: int = ANY_ROWS) -> Aggregation:
    operation: Operation = "arithmetic" if len(fields[0].attributes) > 1 else "lookup"
    subject = fields[0].attributes[0]
    return Aggregation(
        "read", shape, operation, support, partial(_read, fields), partial(_write_read, fields), follows, subject
    )


def _parts_of(scope: Scope, attribute: Attribute) -> Iterator[tuple[Field | None, Positions]]:
    """The parts of a cell that the question may ask for, each with the words that ask."""
    is_a_name = attribute.is_label and attribute.kind == "numbered name"
    if not (attribute.is_numeric or is_a_name) and (
        scope.at("count", "sum", "max", "min") or (attribute in scope.mentioned)
    ):
        yield from ((attribute.number, scope.at("count")), (attribute.second_number, scope.at("count")))
    if attribute.kind in ("date", "date text", "season"):
        for part in ("year", "month", "month name", "quarter", "weekday"):
            cue = scope.at(part.removesuffix(" name"))
            dated = attribute.profile.has_years or part == "month name"
            if (
                cue
                and dated
                and (attribute.kind != "season" or part == "year")
                and (part != "month name" or attribute.profile.spells_months)
            ):
                yield attribute.part(part), cue
    yield from ((attribute.part(part), NOWHERE) for part in attribute.profile.more)


def single_columns(parts: Parts) -> Iterator[Aggregation]:
    """ "how was it paid", "which products", "in what year"."""
    scope = parts.scope
    others = [a for a in scope.attributes if a not in scope.mentioned and (not a.path or a.is_label)]
    worded = any(not attribute.is_numeric and attribute.kind != "code" for attribute in scope.mentioned)
    others.sort(key=lambda a: (not a.is_label, scope.likeness(a) < 0.3, a.kind == "period amount", a.is_numeric))
    for attribute in (*scope.mentioned, *others[:_MOST_UNNAMED]):
        if scope.sentence.asks in _NOT_MEASURES and attribute.kind in ("amount", "count", "percent") and worded:
            continue
        dated = [f"read|first date={attribute is scope.dates[0]}"] if attribute in scope.dates else []
        cost = 0.25 if attribute.is_label and not attribute.path else 0.45
        covered = (
            scope.at("count", "sum")
            if attribute.number
            else scope.at("distinct").when(scope.at("wh")) | scope.at("day").when(attribute.day)
        )
        yield _reading(
            "read",
            [attribute.value],
            scope.use("read", attribute.value, unnamed_cost=cost).adding(*dated, covered=covered),
        )
        for field, cue in _parts_of(scope, attribute):
            if field and field.part:
                yield _reading("read part", [field], scope.use("read", field).adding(covered=cue, cost=0.2 * (not cue)))
    for term in parts.terms:
        yield _reading(
            "read term",
            [term.field],
            term.support_as(scope, "read").adding(covered=scope.at("count", "sum")),
            FILTERED | SINGLED,
        )


def several_columns(parts: Parts) -> Iterator[Aggregation]:
    """ "the name and price of", "all the values in the first row"."""
    scope = parts.scope
    if cue := scope.at("whole_row", "all_columns"):
        support = Support(
            cue | scope.at("all"),
            cost=0.2,
            features=tuple(
                f"whole row|{scope.sentence.quote(c.positions).lower()}" for c in scope.sentence.named("whole_row")
            ),
        )
        yield _reading(
            "whole row", [a.value for a in scope.own if not a.profile.is_measure], support, FILTERED | SINGLED | SEVERAL
        )
    if not scope.at("plus", "amounts", "with_figures", "by"):
        return
    clear = sorted((a for a in scope.mentioned[:5] if scope.score(a) >= 0.4), key=lambda a: scope.mentions[a][0].start)
    labels = [a for a in scope.own if a.is_label and a not in clear]
    for columns in (*combinations([*labels, *clear], 2), *combinations(clear, 3)):
        support = scope.use("read", columns[0].value, unnamed_cost=0.25)
        for attribute in columns[1:]:
            support = support.joined(scope.use("read too", attribute.value))
        yield _reading(
            "read several",
            [a.value for a in columns],
            support.adding(covered=scope.at("amounts", "with_figures", "by"), cost=0.3),
        )


def measured(measures: Sequence[Measure], rows: Rows) -> Values:
    return tuple(value for measure in measures for value in as_values(measure.of(rows.indexes)))


def write_measured(measures: Sequence[Measure], writer: Writer, _: Rows) -> None:
    writer.group([], measures)


def operation_of(measure: Measure) -> Operation:
    if (
        measure.part
        or measure.function in ("ratio", "percentage", "range")
        or any(len(f.attributes) > 1 for f in measure.fields)
    ):
        return "arithmetic"
    return "extremum" if measure.function in ("min", "max") else "aggregation"


def totals(parts: Parts) -> Iterator[Aggregation]:
    """ "total freight", "how many orders", "what share of sales"."""
    for measure in parts.measures:
        follows = UNMOVED | SEVERAL * (measure.function in ("sum", "average")) | SINGLED * (measure.function == "count")
        compute, write = partial(measured, [measure]), partial(write_measured, [measure])
        subject = measure.fields[0].attributes[0] if measure.fields else None
        yield Aggregation(
            "measure", measure.shape, operation_of(measure), measure.support, compute, write, follows, subject
        )


def measure_pairs(parts: Parts) -> Iterator[tuple[Measure, Measure, Support]]:
    """A measure from each side of an "and", with the support for adding the second."""
    scope = parts.scope
    for cue in scope.sentence.named("plus")[:2]:
        before, after = Positions.span(0, cue.start), scope.sentence.everything.since(cue.start)
        plain = [m for m in parts.likeliest_measures(8) if not m.part and (m.support.named or not m.fields)]
        sides = [
            [
                m
                for m in plain
                if (m.support.named or scope.at("count")).overlaps(side)
                or (m.function != "sum" and scope.at(m.function).overlaps(side))
            ]
            for side in (before, after)
        ]
        for first, second in product(sides[0][:4], sides[1][:4]):
            if first is not second and (first.fields or second.fields) and compatible(first.support, second.support):
                order = [
                    f"two measures|{m.function}|{scope.at(m.function).overlaps(side)}"
                    for m, side in ((first, before), (second, after))
                ]
                yield first, second, second.support.adding("two measures", "*two measures", *order, cost=0.25)


def two_totals(parts: Parts) -> Iterator[Aggregation]:
    """ "the average and the median price"."""
    for first, second, extra in measure_pairs(parts):
        compute, write = partial(measured, [first, second]), partial(write_measured, [first, second])
        yield Aggregation("measures", "measures", "aggregation", first.support.joined(extra), compute, write)


def _longest_run(rows: Rows) -> Values:
    runs = rows.indexes - np.arange(len(rows.indexes))
    return (float(np.bincount(runs).max()),) if len(runs) else ()


def _write_longest_run(writer: Writer, _: Rows) -> None:
    run = writer.derive("run", "_row - row_number() OVER (ORDER BY _row)")
    (length,) = writer.group([run], [Measure("count", Support())])
    writer.aggregate("longest run", f"max({quoted(length)})")


def streaks(parts: Parts) -> Iterator[Aggregation]:
    """ "the most consecutive wins"."""
    if (cue := parts.scope.at("streak")) and parts.scope.view.form == "table":
        support = Support(cue | parts.scope.at("count", "max"))
        yield Aggregation("streak", "streak", "aggregation", support, _longest_run, _write_longest_run, FILTERED)
