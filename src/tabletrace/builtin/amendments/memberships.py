"""Tests that no single row can pass: "customers who bought both A and B", "only A", "A but not B"."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from tabletrace.builtin.amendments.sides import sides_of
from tabletrace.builtin.grammar.aggregations.aggregation import Values
from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.grammar.conditions.composites import negate
from tabletrace.builtin.grammar.conditions.condition import Condition
from tabletrace.builtin.grammar.rows import Rows
from tabletrace.builtin.grammar.writer import Writer
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.language.sentence import Sentence
from tabletrace.plans.sql import quoted
from tabletrace.plans.steps import Aggregate, Group
from tabletrace.views.fields import Field

_LEAVING_OUT = ("exc", "other", "besides", "apart", "aside", "outside", "ignor", "leav", "non", "minus")


class _Test(NamedTuple):
    """That a thing has some row, or no row, which meets the condition."""

    condition: Condition
    is_wanted: bool
    name: str


def _compute(entity: Field, tests: Sequence[_Test], counts: bool, rows: Rows) -> Values:
    codes, labels = entity.coded
    kept = set(codes[rows.indexes].tolist()) - {len(labels)}
    for test in tests:
        having = set(codes[rows.indexes[test.condition.mask[rows.indexes]]].tolist())
        kept = kept & having if test.is_wanted else kept - having
    return (float(len(kept)),) if counts else tuple(labels[code] for code in sorted(kept))


def _write(entity: Field, tests: Sequence[_Test], counts: bool, writer: Writer, _: Rows) -> None:
    key = writer.column(entity)
    tallies = [
        Aggregate(name=writer.fresh(test.name), expression=f"count(*) FILTER (WHERE {writer.sql(test.condition.sql)})")
        for test in tests
    ]
    writer.add(Group(keys=[key], aggregates=tallies))
    passed = (f"{quoted(n.name)} {'>' if test.is_wanted else '='} 0" for n, test in zip(tallies, tests, strict=True))
    writer.where(" AND ".join([*passed, f"{quoted(key)} IS NOT NULL"]))
    if counts:
        writer.aggregate("count", "count(*)")
    else:
        writer.select([key])


def _varies(entity: Field, condition: Condition) -> bool:
    """Whether one thing's rows differ in the condition's column, as a customer's products do and its city does not."""
    codes, labels = entity.coded
    pairs = np.unique(np.stack([codes, condition.attribute.value.coded[0]])[:, codes < len(labels)], axis=1)
    return bool(pairs.shape[1] > len(np.unique(pairs[0])))


def _denies_a_deed(sentence: Sentence, condition: Condition) -> bool:
    """ "did not buy lamps" and "have not ordered since May", but not "not paid" or "except lamps"."""
    anchors = condition.support.anchors
    cue = anchors & sentence.at("not")
    if not cue or sentence.word(cue.start).startswith(_LEAVING_OUT):
        return False
    between = Positions.span(cue.start, anchors.end) - anchors
    is_bare = sentence.word(cue.start) in ("no", "without", "never")
    if condition.kind == "not period":
        return is_bare or any(sentence.word(at) not in ("in", "on", "from", "during", "the") for at in between)
    return is_bare or any(at in sentence.at("verb") or sentence.word(at).startswith("order") for at in between)


def _undenied(condition: Condition) -> Condition:
    sql = condition.sql.removeprefix("NOT ")
    return replace(condition, sql=sql[1:-1] if sql.startswith("(") else sql, mask=~condition.mask)


def _tests(candidate: Candidate, condition: Condition, start: int) -> tuple[list[_Test], Positions]:
    """What the words from `start` on ask of a thing's rows, and which of them say so."""
    sentence, anchors = candidate.scope.sentence, condition.support.anchors
    lead = Positions.span(start, anchors.start)
    if any(sentence.opens_a_clause(at) for at in range(start, anchors.start + 1)):
        lead = NOWHERE
    said = sentence.quote(anchors - sentence.at("not") or anchors)
    if condition.kind.startswith("not "):
        positives = (c for c in candidate.rows.conditions if not c.kind.startswith("not "))
        is_paired = any(c.attribute is condition.attribute and not (c.mask & ~condition.mask).any() for c in positives)
        is_denied = is_paired or _denies_a_deed(sentence, condition)
        return [_Test(_undenied(condition), False, f"rows with {said}")] * is_denied, NOWHERE
    near = [at for at in lead - candidate.covered if anchors.start - at <= 4]
    if both := Positions.of(at for at in near if sentence.word(at) == "both"):
        sides = sides_of(candidate.scope, condition)
        return [_Test(side, True, f"rows with {sentence.quote(side.support.anchors)}") for side in sides], both
    near = [at for at in near if sentence.word(at - 1) != "the"]  # "the only one" says how many there are.
    only = Positions.of(at for at in near if sentence.word(at) in ("only", "solely", "exclusively", "always"))
    last = anchors.start - 1
    if lead and sentence.word(last) == "all" and sentence.word(last - 1) in ("are", "were"):
        only |= Positions.at(last)
    if only:
        return [_Test(negate(condition, condition.support), False, f"rows without {said}")], only
    return [], NOWHERE


def _named_thing(candidate: Candidate) -> tuple[Field, int] | None:
    """What is listed or counted, and where its name ends."""
    uses, scope = candidate.aggregation.support.uses, candidate.scope
    if candidate.rows.move or candidate.aggregation.shape not in ("read", "distinct") or len(uses) != 1:
        return None
    use = uses[0]
    name = use.mention.positions if use.mention else scope.table_words(use.attribute) or scope.at("wh").before(1)
    if not name or use.attribute.kind in ("amount", "count", "percent"):
        return None
    return use.field, name.start + 1


def over_all_rows(candidate: Candidate) -> Candidate | None:
    if not (named := _named_thing(candidate)):
        return None
    entity, start = named
    tests: list[_Test] = []
    tested: list[Condition] = []
    words = 0
    for condition in candidate.rows.conditions:
        if condition.is_plain and condition.support.anchors >> start and _varies(entity, condition):
            found, said = _tests(candidate, condition, start)
            tests, tested, words = tests + found, tested + [condition] * bool(found), words | said
    if not tests:
        return None
    for condition in candidate.rows.conditions:  # The A of "A but not B".
        if condition not in tested and condition.is_plain and any(condition.attribute is c.attribute for c in tested):
            if any((condition.mask & test.condition.mask).any() for test in tests):
                continue  # A period around the other one.
            tests.append(
                _Test(condition, True, f"rows with {candidate.scope.sentence.quote(condition.support.anchors)}")
            )
            tested.append(condition)
    rest = tuple(condition for condition in candidate.rows.conditions if condition not in tested)
    counts = candidate.aggregation.shape == "distinct"
    note = f"Judged each {entity.name} on all its rows in {candidate.rows.view.source}, and not on one row at a time."
    agg = replace(
        candidate.aggregation,
        support=candidate.aggregation.support.adding(covered=words | candidate.scope.at("not")).assuming(note),
        compute=partial(_compute, entity, tests, counts),
        write=partial(_write, entity, tests, counts),
    )
    return Candidate(candidate.scope, Rows(candidate.rows.view, rest, candidate.rows.support), agg)


def denied_once(candidate: Candidate) -> Candidate | None:
    """The one "not" of "clients who have not raised a ticket in 2024" denies the tickets, and not the year as well."""
    rows = candidate.rows
    for condition in rows.conditions if len(candidate.scope.sentence.named("not")) == 1 else ():
        relation = condition.relation
        if relation and relation.kind != "semi" and any(c.kind.startswith("not ") for c in relation.where):
            where = tuple(_undenied(c) if c.kind.startswith("not ") else c for c in relation.where)
            matching = np.logical_and.reduce([c.mask for c in where])
            codes, labels = relation.child.value.coded
            held = {labels[code] for code in np.unique(codes[matching]).tolist() if code < len(labels)}
            codes, labels = relation.parent.value.coded
            mask = np.array([*(label not in held for label in labels), True])[codes]
            mended = replace(condition, mask=mask, relation=replace(relation, where=where))
            conditions = tuple(mended if c is condition else c for c in rows.conditions)
            support = rows.support.assuming(f"Kept those with no such row in {relation.view.source}.")
            if not rows.move:
                return Candidate(candidate.scope, Rows(rows.view, conditions, support), candidate.aggregation)
    return None


def either_or_both(candidate: Candidate) -> str | None:
    """ "customers who bought desks and lamps" may mean those who bought both."""
    sentence = candidate.scope.sentence
    if not (named := _named_thing(candidate)):
        return None
    for condition in (c for c in candidate.rows.conditions if c.kind == "either"):
        anchors = condition.support.anchors
        is_joined = "and" in sentence.texts[anchors.start : anchors.end]
        if is_joined and anchors >> named[1] and _varies(named[0], condition):
            return f'Took "{sentence.quote(anchors)}" as any of them. Say "both" for those with all of them.'
    return None
