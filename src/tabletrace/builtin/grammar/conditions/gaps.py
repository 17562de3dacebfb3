"""Conditions on how far one column lies from another, where the question's words settle which two they are."""

from collections.abc import Iterator
from dataclasses import replace

from tabletrace.builtin.grammar.condition import Condition
from tabletrace.builtin.grammar.conditions.numbers import compared
from tabletrace.builtin.grammar.lateness import delays, same_day, undone_deadlines
from tabletrace.builtin.grammar.row_measures import RowMeasure
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.targets import asks_for_the_gaps, gap_of
from tabletrace.query.building import all_of, compare, percentage


def days_apart(scope: Scope) -> Iterator[Condition]:
    """ "more than 7 days late", "within 30 days of the order date"."""
    for delay in delays(scope):
        field, bound = delay.term.field, delay.bound
        for condition in compared(scope, delay.term, bound, True) if bound else ():
            assert bound
            found = replace(condition, support=condition.support.settling(bound.positions | bound.cue), label=None)
            if delay.is_one_sided and bound.operator == "<":
                predicate = all_of((compare(field.expression, ">", 0), found.predicate))
                found = replace(found, predicate=predicate, mask=scope.preview.mask(predicate))
            yield found


def overdue(scope: Scope) -> Iterator[Condition]:
    """ "overdue invoices"."""
    for term in undone_deadlines(scope):
        yield _by_days(scope, term, ">")


def on_the_same_day(scope: Scope) -> Iterator[Condition]:
    """ "closed the same day"."""
    for term in same_day(scope):
        yield _by_days(scope, term, "=")


def _by_days(scope: Scope, term: RowMeasure, operator: str) -> Condition:
    assert term.support
    field, support = term.field, term.support.adding("columns|keeps=some")
    return Condition.of(scope, "columns", compare(field.expression, operator, 0), field.attributes[0], support)


def against_target(scope: Scope) -> Iterator[Condition]:
    """ "over budget", "more than 10% below target"."""
    if not (gap := gap_of(scope)) or not (gap.operator and gap.field) or asks_for_the_gaps(scope):
        return
    size = percentage(gap.field.expression, gap.target.expression) if gap.is_percentage else gap.field.expression
    support = gap.support.adding("target", "columns|keeps=some")
    yield Condition.of(scope, "columns", compare(size, gap.operator, gap.limit), gap.field.attributes[0], support)
