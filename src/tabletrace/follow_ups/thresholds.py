"""Edits by a number that names no column of its own: "over 200?", "only those above 50,000"."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tabletrace.follow_ups.edit import Edit, Setting, Stage, Unfit, taking
from tabletrace.follow_ups.predicates import exchanged, narrowed, predicates_in
from tabletrace.language.quantities import Bound
from tabletrace.query.building import compare, value
from tabletrace.query.tree import Aggregate, Between, Compare, Expression, GroupAverage, Measured, Query, Value


def _test(subject: Expression, bound: Bound, old: Compare | None) -> Expression:
    if bound.upper:
        return Between(subject, value(bound.quantity.value), value(bound.upper.value))
    return compare(subject, old.operator if old and not bound.cue else bound.operator, bound.quantity.value)


def _is_replaced(setting: Setting, old: Compare | None, new: Expression) -> bool:
    """ "But under 35" keeps "over 30"."""
    is_other_end = old and isinstance(new, Compare) and old.operator[0] != new.operator[0]
    return bool(old) and not (is_other_end and setting.fragment.says("narrows"))


def _of_groups(setting: Setting, bound: Bound, query: Query) -> Query:
    old = next((test for test in reversed(query.having) if isinstance(test, Compare)), None)
    if not query.dimensions or query.transform:
        raise Unfit("The earlier answer has no groups whose measure could be tested.")
    new = _test(old.left if old else Measured(), bound, old)
    kept = (test for test in query.having if test != old or not _is_replaced(setting, old, new))
    return replace(query, having=(*kept, new))


def _of_rows(setting: Setting, bound: Bound, subject: Expression, old: Compare | None, query: Query) -> Query:
    new = _test(subject, bound, old)
    return exchanged(query, (old,), (new,)) if old and _is_replaced(setting, old, new) else narrowed(query, (new,))


def thresholds(setting: Setting) -> Iterator[Edit]:
    fragment, scope, earlier = setting.fragment, setting.scope, setting.earlier
    held = [t for t in predicates_in(earlier) if isinstance(t, Compare) and isinstance(t.right, Value)]
    held = [test for test in held if isinstance(test.right, Value) and test.right.type == "number"]
    measure = earlier.measures[0].expression if earlier.measures else None
    for bound in scope.linking.bounds:
        is_a_place = bound.quantity.form == "ordinal" or bound.cue.overlaps(fragment.word("top", "first", "next"))
        is_dated = scope.linking.is_a_time(bound) or (bound.quantity.form == "year" and not bound.cue)
        if is_a_place or is_dated or bound.quantity.form in ("percent", "clock"):
            continue
        support, is_bounded = taking(bound.positions, bound.cue), bound.cue or bound.upper
        if earlier.dimensions and (is_bounded or earlier.having):
            counted = fragment.tables & bound.positions.shifted(1)
            is_of_rows = fragment.tables.before(bound.positions.start) or (
                counted and setting.attributes(measure) and not setting.naming(measure)
            )
            cost = 0.5 * bool(is_of_rows) + 0.15 * bool(held and not earlier.having and not fragment.pronouns) - 0.25
            yield Edit(Stage.THRESHOLD, support.adding(cost=cost), partial(_of_groups, setting, bound))
        for test in held:
            support = support.adding(covered=setting.naming(test))
            yield Edit(Stage.THRESHOLD, support.adding(cost=-0.22), partial(_of_rows, setting, bound, test.left, test))
        if is_bounded and not held and isinstance(measure, Aggregate) and measure.of and measure.function != "distinct":
            yield Edit(Stage.THRESHOLD, support.adding(cost=0.2), partial(_of_rows, setting, bound, measure.of, None))
    for cue in scope.sentence.named("average") if earlier.dimensions and not earlier.transform else ():
        if side := scope.sentence.cue_before(cue.start, ("more", "less"), 2):
            test_of_groups = compare(Measured(), ">" if side.name == "more" else "<", GroupAverage(Measured()))
            support = taking(cue.positions | side.positions, cost=-0.25)
            yield Edit(Stage.THRESHOLD, support, partial(replace, having=(test_of_groups,)))
