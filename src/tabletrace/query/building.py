"""Short ways to build expressions."""

from collections.abc import Callable, Iterable
from datetime import date
from functools import reduce
from typing import Any

from tabletrace.query.tree import (
    Aggregate,
    AllOf,
    AnyOf,
    Arithmetic,
    Call,
    Compare,
    Expression,
    Measured,
    Not,
    OneOf,
    Opaque,
    Output,
    Value,
)

Plain = str | float | bool | date
Operand = Expression | Plain

ROWS = Aggregate("count")
COUNT = Output("count", ROWS)
RUN = Opaque("_row - row_number() OVER (ORDER BY _row)")
"""The same for rows that follow one another in their table."""
MEASURED = Output("", Measured())


def value(plain: Plain) -> Value:
    if isinstance(plain, bool):
        return Value("boolean", "true" if plain else "false")
    if isinstance(plain, str):
        return Value("text", plain.replace("\0", ""))
    if isinstance(plain, date):
        return Value("date", plain.isoformat())
    return Value("number", str(int(plain)) if plain == int(plain) else repr(round(plain, 12)))


def plain_value(literal: Value) -> Plain:
    if literal.type == "date":
        return date.fromisoformat(literal.text)
    if literal.type == "boolean":
        return literal.text == "true"
    return float(literal.text) if literal.type == "number" else literal.text


def _node(operand: Operand) -> Expression:
    return value(operand) if isinstance(operand, str | int | float | date) else operand


def call(function: str, *arguments: Operand) -> Call:
    return Call(function, tuple(map(_node, arguments)))


def compare(left: Operand, operator: Any, right: Operand) -> Expression:
    """Equality with a literal is always a `OneOf`, so that it has one form."""
    subject, other = _node(left), _node(right)
    return (
        OneOf(subject, (other,)) if operator == "=" and isinstance(other, Value) else Compare(operator, subject, other)
    )


def one_of(subject: Expression, values: Iterable[Plain]) -> OneOf:
    return OneOf(subject, tuple(dict.fromkeys(map(value, values))))


def arithmetic(left: Operand, operator: Any, right: Operand) -> Arithmetic:
    return Arithmetic(operator, _node(left), _node(right))


def added(terms: Iterable[Expression]) -> Expression:
    return reduce(lambda left, right: Arithmetic("+", left, right), terms)


def percentage(part: Operand, whole: Operand) -> Arithmetic:
    return arithmetic(arithmetic(100, "*", part), "/", whole)


def percent_change(start: Expression, end: Expression) -> Arithmetic:
    """From a negative base too, a rise is positive."""
    return percentage(arithmetic(end, "-", start), call("abs", start))


def days_between(start: Operand, end: Operand) -> Call:
    return call("date_diff", "day", start, end)


def _occurrences(pattern: str) -> Callable[[Expression], Expression]:
    """The number of matches of a pattern that takes in every letter, and so every x."""
    return lambda text: call(
        "length", call("regexp_replace", call("regexp_replace", text, pattern, "x", "g"), "[^x]", "", "g")
    )


WORD, ITEM = r"\S+", r"[^,;|\[\]\s][^,;|]*"
SIZES: dict[str, Callable[[Expression], Expression]] = {
    "characters": lambda text: call("length", text),
    "words": _occurrences(WORD),
    "items": _occurrences(ITEM),
}
"""How long a text is."""


def conjuncts(predicate: Expression) -> tuple[Expression, ...]:
    return predicate.predicates if isinstance(predicate, AllOf) else (predicate,)


def all_of(predicates: Iterable[Expression]) -> Expression:
    parts = tuple(dict.fromkeys(part for predicate in predicates for part in conjuncts(predicate)))
    return parts[0] if len(parts) == 1 else AllOf(parts)


def any_of(predicates: Iterable[Expression]) -> Expression:
    """Lists of one subject become one list."""
    flat = (part for each in predicates for part in (each.predicates if isinstance(each, AnyOf) else (each,)))
    parts = tuple(dict.fromkeys(flat))
    lists = [part for part in parts if isinstance(part, OneOf)]
    if len(lists) == len(parts) and len({each.subject for each in lists}) == 1:
        return OneOf(lists[0].subject, tuple(dict.fromkeys(member for each in lists for member in each.values)))
    return parts[0] if len(parts) == 1 else AnyOf(parts)


def negated(predicate: Expression) -> Expression:
    return predicate.predicate if isinstance(predicate, Not) else Not(predicate)
