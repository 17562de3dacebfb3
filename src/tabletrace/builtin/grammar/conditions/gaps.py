"""Conditions on how far one column lies from another, where the question's words settle which two they are."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tabletrace.builtin.grammar.conditions.condition import COMPARE, Condition
from tabletrace.builtin.grammar.conditions.numbers import compared
from tabletrace.builtin.grammar.lateness import delays, same_day, undone_deadlines
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.sql import literal
from tabletrace.builtin.grammar.targets import asks_for_the_gaps, gap_of
from tabletrace.builtin.grammar.term import Term


def days_apart(scope: Scope) -> Iterator[Condition]:
    """ "more than 7 days late", "within 30 days of the order date"."""
    for delay in delays(scope):
        field, bound = delay.term.field, delay.bound
        for condition in compared(scope, delay.term, bound, True) if bound else ():
            assert bound
            found = replace(condition, support=condition.support.settling(bound.positions | bound.cue), label=None)
            if delay.is_one_sided and bound.operator == "<":
                found = replace(found, sql=f"{field.sql} > 0 AND {found.sql}", mask=found.mask & (field.numbers > 0))
            yield found


def overdue(scope: Scope) -> Iterator[Condition]:
    """ "overdue invoices"."""
    for term in undone_deadlines(scope):
        yield _by_days(term, ">")


def on_the_same_day(scope: Scope) -> Iterator[Condition]:
    """ "closed the same day"."""
    for term in same_day(scope):
        yield _by_days(term, "=")


def _by_days(term: Term, operator: str) -> Condition:
    assert term.support
    field, support = term.field, term.support.adding("columns|keeps=some")
    return Condition(
        "columns", f"{field.sql} {operator} 0", COMPARE[operator](field.numbers, 0), field.attributes[0], support
    )


def against_target(scope: Scope) -> Iterator[Condition]:
    """ "over budget", "more than 10% below target"."""
    if not (gap := gap_of(scope)) or not gap.operator or asks_for_the_gaps(scope):
        return
    sql, numbers = gap.field.sql, gap.field.numbers
    if gap.is_percentage:
        whole = gap.target.numbers
        sql, numbers = f"100 * {sql} / {gap.target.sql}", 100 * numbers / np.where(whole == 0, np.nan, whole)
    mask = COMPARE[gap.operator](numbers, gap.limit)
    support = gap.support.adding("yardstick", "columns|keeps=some")
    yield Condition("columns", f"{sql} {gap.operator} {literal(gap.limit)}", mask, gap.field.attributes[0], support)
