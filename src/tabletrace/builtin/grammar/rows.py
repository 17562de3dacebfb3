"""Row sets: conditions that hold together, then perhaps a move to the best, first or next rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tabletrace.builtin.grammar.condition import Condition
from tabletrace.builtin.grammar.row_measures import RowMeasure
from tabletrace.builtin.grammar.scope import COMPARATIVES, SUPERLATIVES, Scope, runs_backward
from tabletrace.builtin.grammar.support import NOTHING, Support
from tabletrace.builtin.grammar.top_n import TopN, orderings, top_ns
from tabletrace.builtin.grammar.uses import polarity, support_for_date
from tabletrace.language.positions import NOWHERE
from tabletrace.query.building import conjuncts
from tabletrace.query.tree import Expression, Output, Query, RowNumber
from tabletrace.query.walking import columns_in
from tabletrace.tables.graph import Ints
from tabletrace.views.attributes import Variable
from tabletrace.views.calculating import kept_places
from tabletrace.views.joined import JoinedView
from tabletrace.views.preview import Memo

_MOST_CONDITIONS = 5
_BEAM = 16
_MOVED_ROW_SETS, _NEIGHBOURED = 6, 10
_STAND_INS = 6
_READ_AS_NUMBERS = ("number text", "rank text", "date text", "time", "score", "season")


@dataclass(frozen=True, eq=False)
class Move:
    kind: str
    """best or sorted (by `field`), end (of the table's order), before or after."""
    support: Support
    top_n: TopN | None = None
    field: Variable | None = None


@dataclass(eq=False)
class Rows:
    view: JoinedView
    conditions: tuple[Condition, ...]
    support: Support
    move: Move | None = None
    base: "Rows | None" = None
    """What aggregations have worked out about these rows."""

    @cached_property
    def indexes(self) -> Ints:
        if self.move and self.base:
            return _moved(self.base.indexes, self.move, self.view.graph.row_count)
        if not self.conditions:
            return self.view.everything
        if self.stands_in:
            # A sample says nothing of rare values, so any rows will do to show what shape the answer has.
            single = any(
                c.attribute.profile.unique and not c.attribute.path and c.label is not None for c in self.conditions
            )
            return self.view.everything[: 1 if single else _STAND_INS]
        return np.flatnonzero(np.logical_and.reduce([condition.mask for condition in self.conditions]))

    @cached_property
    def stands_in(self) -> bool:
        """Whether its rows are any that were at hand, since the sample has too few that meet its conditions."""
        if self.base:
            return self.base.stands_in
        conditions = self.conditions
        if not self.view.sampled or (not self.view.graph.sampled and all(each.is_plain for each in conditions)):
            return False
        is_scarce = bool(conditions) and np.logical_and.reduce([each.mask for each in conditions]).sum() < 2
        return is_scarce and not any(each.is_all_in_the_sample for each in conditions)

    @cached_property
    def memo(self) -> Memo:
        return Memo(self.predicates)

    @property
    def predicates(self) -> tuple[Expression, ...]:
        return tuple(part for condition in self.conditions for part in conjuncts(condition.predicate))

    def narrowing(self, query: Query) -> Query:
        """A query about all the view's rows, as one about these."""
        move, rows = self.move, Query(self.view.source, predicates=self.predicates)
        if move and move.top_n:
            top = move.top_n.by(move.field.output if move.field else Output("place", RowNumber()))
            # Rows that tie are all kept, unless nothing that is asked of them tells them apart.
            is_all_read = not query.distinct and columns_in(query) == columns_in(top.by) != []
            rows = replace(rows, top=replace(top, cuts_ties=is_all_read and (top.limit or 0) > 1))
        elif move:
            rows = replace(rows, shift="after" if move.kind == "after" else "before")
        if move and query.measures:
            return replace(query, start=rows)
        return replace(
            query, predicates=(*rows.predicates, *query.predicates), top=query.top or rows.top, shift=rows.shift
        )

    @property
    def shape(self) -> str:
        move = self.move
        kinds = "+".join(sorted({c.kind for c in self.conditions}))
        return f"{kinds}>{move.kind}{' k' * bool(move.top_n and move.top_n.limit != 1)}" if move else kinds


def _moved(rows: Ints, move: Move, row_count: int) -> Ints:
    if move.top_n is None:
        neighbours = rows + (1 if move.kind == "after" else -1)
        return neighbours[(neighbours >= 0) & (neighbours < row_count)]
    numbers = move.field.numbers[rows] if move.field else rows.astype(np.float64)
    return rows[kept_places(numbers, move.top_n.descending, move.top_n.limit, move.top_n.offset)]


def _fits(conditions: tuple[Condition, ...], support: Support, other: Condition) -> bool:
    if support.anchors.overlaps(other.support.anchors):
        return False
    for condition in conditions:
        exclusive = condition.attribute is other.attribute and condition.label is not None and other.label is not None
        if (exclusive and not (condition.mask & other.mask).any()) or condition.predicate == other.predicate:
            return False
    return True


def conjunctions(scope: Scope, conditions: Sequence[Condition]) -> list[Rows]:
    """Sets of conditions that use different words, those that explain the most first."""

    def merit(support: Support) -> float:
        return scope.weight(support.covered) - support.cost

    found: list[tuple[float, tuple[Condition, ...], Support]] = [(0.0, (), NOTHING)]
    level: list[tuple[float, int, tuple[Condition, ...], Support]] = [(0.0, -1, (), NOTHING)]
    for size in range(_MOST_CONDITIONS):
        grown = [
            (
                scope.weight(support.covered | other.support.covered) - support.cost - other.support.cost,
                index,
                members,
                support,
            )
            for _, last, members, support in level
            for index, other in enumerate(conditions)
            if index > last and _fits(members, support, other)
        ]
        grown.sort(key=lambda entry: -entry[0])
        level = []
        for gain, index, members, support in grown[: None if size == 0 else _BEAM]:
            level.append((gain, index, (*members, conditions[index]), support.joined(conditions[index].support)))
        found += [(merit(support), members, support) for _, _, members, support in level]
    found.sort(key=lambda entry: -entry[0])
    return [Rows(scope.view, members, support) for _, members, support in found]


def _by_field(scope: Scope, terms: Sequence[RowMeasure]) -> Iterator[Move]:
    """ "the priciest product", "the latest order", "the 3 oldest"."""
    ranking = SUPERLATIVES if scope.at(*SUPERLATIVES) else ()
    dates = [RowMeasure(a.moment) for a in scope.dates[:3] if a.moment and not a.number]
    measures = [RowMeasure(measure) for measure in scope.measure_fields()]
    timely = [
        t
        for t in measures
        if t.field.attributes[0].kind in ("year", "season", "rank", "rank text", "time")
        or t.field.attributes[0] in scope.mentioned
    ]
    for names, sorted_by in (
        (ranking, [*measures, *dates, *terms]),
        (("first", "last"), [*dates, *timely]),
        (("won",), timely[:2]),
    ):
        for top_n in top_ns(scope, "best", names, bare_ordinals=not names and bool(scope.at("by", "order"))):
            for term in sorted_by:
                if top_n.is_backward and top_n.cue in ("max", "min") and not runs_backward(term.field, top_n.word):
                    continue
                use = term.support_as(scope, "sorted")
                if term in dates:
                    use = support_for_date(scope, "sorted", term.field)
                attribute = term.field.attributes[0]
                order = attribute.profile.order if attribute.number else ""
                support = use.joined(top_n.support).adding(
                    f"best|{top_n.descending}|{top_n.cue}|{term.field.kind}|{order}",
                    *polarity(term.field, top_n.word, top_n.descending),
                    cost=0.25 * (top_n.is_backward and attribute.kind not in ("rank", "rank text", "time", "level")),
                )
                yield Move("best", support, top_n, term.field)


def _sorted(scope: Scope, terms: Sequence[RowMeasure]) -> Iterator[Move]:
    """ "sorted by price", "in alphabetical order", "from the oldest to the youngest"."""
    found = orderings(scope)
    labels = [a for a in scope.own if a.is_label and a not in scope.mentioned]
    columns = (
        (*scope.mentioned[:8], *labels, *(a for a in scope.dates[:1] if a not in scope.mentioned)) if found else ()
    )
    fields = [a.alphabetical if a.is_text and a.kind not in _READ_AS_NUMBERS else a.order for a in columns]
    for term in (*map(RowMeasure, filter(None, fields)), *terms[:2]):
        for top_n in found:
            use = term.support_as(scope, "ordered", top_n.support.covered)
            features = (
                f"ordered|{term.field.kind}|{top_n.cue}",
                *polarity(term.field, top_n.word, top_n.descending),
            )
            # What is listed is often what it is sorted by, and is named once.
            yield Move("sorted", use._replace(named=NOWHERE).joined(top_n.support).adding(*features), top_n, term.field)


def _by_order(scope: Scope) -> Iterator[Move]:
    """ "the first game", "the last one listed", "the top row"."""
    order = next((a.profile.order for a in scope.dates), "undated")
    for top_n in top_ns(
        scope, "end", ("first", "last", *SUPERLATIVES, "before", "after", "won", "any_one"), bare_ordinals=True
    ):
        feature = f"end|{top_n.descending}|{top_n.cue}|{order}"
        yield Move(
            "end", top_n.support.adding(feature, cost=0.1 if top_n.cue in ("first", "last", "nth") else 0.5), top_n
        )


def _to_neighbour(scope: Scope, rows: Rows) -> Iterator[Move]:
    """ "the one after Chang"."""
    start, order = rows.support.anchors.start, next((a.profile.order for a in scope.dates), "undated")
    for cue in scope.sentence.named("before", "after", *COMPARATIVES)[:2]:
        word = scope.sentence.texts[cue.start]
        for kind in ("before", "after"):
            features = (
                f"shift|{kind}|{word}|first={cue.start < start}",
                f"shift|{kind}|{word}|{order}",
                f"*shift|{kind}",
            )
            context = scope.context("shifted", rows.support.anchors)
            yield Move(
                kind, Support(cue.positions | scope.at("before", "after"), cost=0.1, features=(*features, *context))
            )


def moved_rows(scope: Scope, row_sets: Sequence[Rows], terms: Sequence[RowMeasure]) -> Iterator[Rows]:
    ordered = scope.view.form == "table"
    moves = [*_by_field(scope, terms), *_sorted(scope, terms), *(_by_order(scope) if ordered else ())]
    bases = [rows for rows in row_sets if len(rows.indexes)]
    several = [rows for rows in bases if len(rows.indexes) > 1]

    def moved(rows: Rows, move: Move) -> Rows:
        return Rows(scope.view, rows.conditions, rows.support.joined(move.support), move, rows)

    for move in moves:
        fitting = [rows for rows in several if not rows.support.anchors.overlaps(move.support.anchors)]
        for rows in dict.fromkeys([*fitting[:_MOVED_ROW_SETS], *(r for r in fitting if not r.conditions)]):
            yield moved(rows, move)
    for rows in bases[:_NEIGHBOURED] if ordered else ():
        if rows.conditions and len(rows.indexes) <= 6 and all(c.is_plain for c in rows.conditions):
            yield from (moved(rows, move) for move in _to_neighbour(scope, rows))
