"""Expressions and aggregates on arrays. As in SQL, a blank (NaN) makes most results blank, tests included."""

import operator
from collections.abc import Callable
from datetime import date
from functools import reduce
from typing import Any

import numpy as np

from tabletrace.lexicon.calendar import ANY_YEAR
from tabletrace.query import tree
from tabletrace.query.periods import Period
from tabletrace.tables.graph import Floats, Ints

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": lambda a, b: a / np.where(b == 0, np.nan, b)},
    **{"=": operator.eq, "<>": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
}
_EPOCH = date(1970, 1, 1).toordinal()
_CALLS: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "floor": np.floor,
    "coalesce": lambda a, b: np.where(np.isnan(a), b, a),
    "round": lambda a, places: np.round(a, int(places)),
    "date_diff": lambda _, start, end: np.floor(end) - np.floor(start),
    "epoch": lambda days: np.round((days - _EPOCH) * 86400),
    "day": lambda days: _month_and_day(days) % 100,
}
_BLANK = np.array(np.nan)


def calculated(node: tree.Expression, leaf: Callable[[tree.Expression], Floats | None]) -> Floats:
    """`leaf` gives the values of what only the caller knows, such as a column, and None for the rest."""
    if (known := leaf(node)) is not None:
        return known

    def of(part: tree.Expression) -> Floats:
        return calculated(part, leaf)

    match node:
        case tree.Value("number", text):
            return np.array(float(text))
        case tree.Value("boolean", text):
            return np.array(float(text == "true"))
        case tree.Value("date", text):
            return np.array(float(date.fromisoformat(text).toordinal()))
        case tree.Today(day):
            return np.array(float(day.toordinal()))
        case tree.Arithmetic(sign, left, right):
            return _OPERATORS[sign](of(left), of(right))  # type: ignore[no-any-return]
        case tree.Call(name, arguments) if name in _CALLS:
            return _CALLS[name](*map(of, arguments))  # type: ignore[no-any-return]
        case tree.Case(branches, otherwise):
            rest = of(otherwise) if otherwise else _BLANK
            return reduce(lambda later, each: np.where(of(each.when) == 1, of(each.then), later), branches[::-1], rest)
        case tree.Compare(sign, left, right):
            a, b = of(left), of(right)
            return _unless_blank(_OPERATORS[sign](a, b), a + b)
        case tree.OneOf(subject, values):
            numbers = of(subject)
            return _unless_blank(reduce(operator.or_, (numbers == of(each) for each in values)), numbers)
        case tree.Between(subject, low, high):
            numbers = of(subject)
            return _unless_blank((numbers >= of(low)) & (numbers <= of(high)), numbers)
        case tree.During(subject, period):
            return _during(np.floor(of(subject)), period)
        case tree.IsBlank(subject):
            return np.isnan(of(subject)).astype(np.float64)
        case tree.Not(predicate, keeps_blanks):
            return (of(predicate) != 1).astype(np.float64) if keeps_blanks else 1 - of(predicate)
        case tree.AllOf(predicates):
            return reduce(np.minimum, map(of, predicates))
        case tree.AnyOf(predicates):
            return reduce(np.fmax, map(of, predicates))
    return _BLANK


def _unless_blank(passed: Any, numbers: Floats) -> Floats:
    return np.where(np.isnan(numbers), np.nan, passed)


def _month_and_day(days: Floats) -> Floats:
    """Such as 315 for 15 March."""
    dates = (np.nan_to_num(days, nan=_EPOCH) - _EPOCH).astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    return _unless_blank(100 * (months.astype(int) % 12 + 1) + (dates - months).astype(int) + 1, days)


def _during(days: Floats, period: Period) -> Floats:
    if period.has_year:
        low, high = (period.first or date.min).toordinal(), (period.last or date.max).toordinal()
    else:
        ends = (period.first or date(ANY_YEAR, 1, 1), period.last or date(ANY_YEAR, 12, 31))
        days, (low, high) = _month_and_day(days), (100 * end.month + end.day for end in ends)
    return _unless_blank((days >= low) & (days <= high), days)


def aggregated(function: str, numbers: Floats, groups: Ints, count: int) -> Floats:
    """By group; NaN where a group has no numbers."""
    present = numbers == numbers
    if not present.all():
        numbers, groups = numbers[present], groups[present]
    sizes = np.bincount(groups, minlength=count)
    if function in ("sum", "average", "deviation"):
        sums = np.where(sizes > 0, np.bincount(groups, numbers, count), np.nan)
        if function == "deviation":
            squares = np.bincount(groups, (numbers - (sums / np.maximum(sizes, 1))[groups]) ** 2, count)
            return np.sqrt(squares / np.where(sizes > 1, sizes - 1, np.nan))
        return sums / np.maximum(sizes, 1) if function == "average" else sums
    ranked = np.append(numbers[np.lexsort((numbers, groups))], np.nan)
    starts = np.cumsum(sizes) - sizes
    middle = (ranked[starts + (sizes - 1) // 2] + ranked[starts + sizes // 2]) / 2
    chosen = {"max": ranked[starts + sizes - 1], "median": middle}.get(function, ranked[starts])
    return np.where(sizes > 0, chosen, np.nan)


def kept_places(numbers: Floats, descending: bool, limit: int | None, offset: int) -> Ints:
    """The positions that a rank step would keep, in its order."""
    present = np.flatnonzero(~np.isnan(numbers))
    keys = -numbers[present] if descending else numbers[present]
    if len(keys) <= offset:
        return present[:0]
    if limit == 1 and not offset:
        return present.compress(keys <= keys.min() + 1e-9)
    order = np.argsort(keys, kind="stable")
    ranked = keys[order]
    last = ranked[min(offset + (limit or len(keys)), len(keys)) - 1]
    return present[order].compress((ranked >= ranked[offset]) & (ranked <= last))
