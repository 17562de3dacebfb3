"""Finds, adds and replaces the predicates of a query, wherever in it they stand."""

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace

from tabletrace.follow_ups.edit import Unfit
from tabletrace.query.building import all_of, conjuncts
from tabletrace.query.tree import (
    Aggregate,
    Among,
    Between,
    Compare,
    DatePart,
    During,
    Expression,
    IsBlank,
    Not,
    OneOf,
    Opaque,
    Query,
    Value,
)
from tabletrace.query.walking import children, columns_in, find, rewritten

Predicates = tuple[Expression, ...]
_TESTS = (OneOf, Compare, During, Opaque)


def affirmed(test: Expression) -> Expression:
    return test.predicate if isinstance(test, Not) else test


def subject_of(test: Expression) -> Hashable:
    """What it is about. One of two predicates about the same may stand in for the other."""
    test = affirmed(test)
    if isinstance(test, Among):
        return test

    cycles = (p.grain for p in find(test, DatePart) if p.grain in ("weekday", "hour") and not isinstance(test, During))
    return frozenset(
        [isinstance(test, IsBlank), *((column.table, column.name) for column in columns_in(test)), *cycles]
    )


def _is_settled(node: object) -> bool:
    return isinstance(node, Among) and node.is_settled


def predicates_in(node: object) -> Iterator[Expression]:
    """Those of the query, of its measures and of the queries inside it, but for what an earlier answer settled."""
    if isinstance(node, Query):
        yield from (test for test in node.predicates if not _is_settled(test))
    elif isinstance(node, Aggregate) and node.where:
        yield from conjuncts(node.where)
    for child in children(node):
        yield from () if _is_settled(child) else predicates_in(child)


def about(query: Query, test: Expression) -> Predicates:
    """The query's predicates with the same subject as another."""
    return tuple(dict.fromkeys(each for each in predicates_in(query) if subject_of(each) == subject_of(test)))


def are_apart(one: Expression, other: Expression) -> bool:
    """Whether no row could meet two predicates about the same subject."""
    match one, other:
        case OneOf(subject, ours), OneOf(same, theirs):
            return subject == same and set(ours).isdisjoint(theirs)
        case During(_, ours), During(_, theirs) if ours.has_year == theirs.has_year:
            return any(a.last and b.first and a.last < b.first for a, b in ((ours, theirs), (theirs, ours)))
    ends = [_ends(one), _ends(other)]
    return max(low for low, _ in ends) > min(high for _, high in ends)


def _ends(test: Expression) -> tuple[float, float]:
    """The lowest and the highest number that may meet it."""
    match test:
        case Compare(operator, _, Value("number", text)) if operator != "<>":
            return (-math.inf, float(text)) if "<" in operator else (float(text), math.inf)
        case Between(_, Value("number", low), Value("number", high)):
            return float(low), float(high)
        case OneOf(_, (Value("number", text),)):
            return float(text), float(text)
    return -math.inf, math.inf


def exchanged(query: Query, old: Predicates, new: Predicates = ()) -> Query:
    """With some predicates in the place of others."""

    def within(tests: Predicates) -> Predicates:
        kept = rewritten(tuple(test for test in tests if test not in old), exchange)
        return tuple(dict.fromkeys((*kept, *new))) if set(tests) & set(old) else kept

    def exchange(node: object) -> object:
        if isinstance(node, Query) and node.predicates:
            return replace(rewritten(replace(node, predicates=()), exchange), predicates=within(node.predicates))
        if isinstance(node, Aggregate) and node.where:
            tests = within(conjuncts(node.where))
            return replace(node, where=all_of(tests) if tests else None)
        return node if _is_settled(node) else None

    return rewritten(query, exchange)


def narrowed(query: Query, tests: Predicates) -> Query:
    """With more predicates. They apply before the top rows are picked: the top 5, "only 2024", is the top 5 of 2024."""
    if query.shift:
        raise Unfit("The earlier answer is a shift to the next rows, which no filter can be added to.")
    measures = rewritten(query.measures, lambda node: _narrowed_part(node, query, tests))
    query = replace(query, measures=measures)
    if query.start and query.measures and query.start.top:
        return replace(query, start=narrowed(query.start, tests))
    return replace(query, predicates=tuple(dict.fromkeys((*query.predicates, *tests))))


def _narrowed_part(node: object, query: Query, tests: Predicates) -> Query | None:
    """A measure may be a ratio to another query's value, which is then about the same rows."""
    if isinstance(node, Query) and node.source != query.source:
        raise Unfit("The earlier question's measure draws on several tables.")
    return narrowed(node, tests) if isinstance(node, Query) else None


def without(query: Query, is_unwanted: Callable[[Expression], object]) -> Query:
    return exchanged(query, tuple(filter(is_unwanted, predicates_in(query))))


def check_one_sided(query: Query, test: Expression) -> None:
    """Raises Unfit where the query's measure depends on the test's subject in a way that no edit can follow."""
    columns = set(columns_in(test))
    names, aggregates = " and ".join(sorted(c.name for c in columns)), list(find(query.measures, Aggregate))
    parts = {each.where for each in aggregates if columns & set(columns_in(each.where))}
    if len(parts) > 1 or columns & set(columns_in(query.comparison)):
        raise Unfit(f"The earlier question sets values of {names} against each other.")
    inner = (found for each in aggregates for kind in _TESTS for found in find(each.of, kind))
    if columns & set(columns_in(tuple(inner))):
        raise Unfit(f"The earlier question's measure tests that column, {names}.")
