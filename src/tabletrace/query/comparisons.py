"""The ways to combine the measure of one side of a comparison with that of the other."""

from collections.abc import Callable
from dataclasses import dataclass

from tabletrace.query.building import arithmetic, call, compare, percent_change, percentage, value
from tabletrace.query.tree import Branch, Case, Comparison, Expression, Value


@dataclass(frozen=True)
class ComparisonForm:
    words: str
    """With `{a}` for the first side and `{b}` for the second."""
    combine: Callable[[Expression, Expression], Expression]
    unit: str | None = None


def _fall(start: Expression, end: Expression) -> Expression:
    return percentage(arithmetic(start, "-", end), call("abs", start))


FORMS = {
    "difference": ComparisonForm("{a} minus that {b}", lambda a, b: arithmetic(a, "-", b)),
    "change": ComparisonForm("{b} minus that {a}", lambda a, b: arithmetic(b, "-", a)),
    "gap": ComparisonForm("{a}, and how far it is from that {b}", lambda a, b: call("abs", arithmetic(a, "-", b))),
    "ratio": ComparisonForm("{a} divided by that {b}", lambda a, b: arithmetic(a, "/", b)),
    "growth": ComparisonForm("{b}, as a percent change from that {a}", percent_change, "%"),
    "percent above": ComparisonForm("{a}, as a percent change from that {b}", lambda a, b: percent_change(b, a), "%"),
    "percent below": ComparisonForm("{a}, as a percent fall from that {b}", lambda a, b: _fall(b, a), "%"),
    "percent fall": ComparisonForm("{b}, as a percent fall from that {a}", _fall, "%"),
    "percentage": ComparisonForm("{a}, as a percentage of that {b}", percentage, "%"),
    "is higher": ComparisonForm("{a} is higher than that {b}", lambda a, b: compare(a, ">", b)),
    "is lower": ComparisonForm("{a} is lower than that {b}", lambda a, b: compare(a, "<", b)),
    "is equal": ComparisonForm("{a} is the same as that {b}", lambda a, b: compare(a, "=", b)),
}
CHOICE = "choice"
"""The form that gives one of the comparison's two labels."""


def combined(comparison: Comparison, first: Expression, second: Expression) -> Expression:
    if comparison.form != CHOICE:
        return FORMS[comparison.form].combine(first, second)
    higher, lower = comparison.labels
    branches = [Branch(compare(first, ">", second), higher), Branch(compare(first, "<", second), lower)]
    if isinstance(higher, Value) and higher.type == "text":
        branches.append(Branch(compare(first, "=", second), value("tie")))
    return Case(tuple(branches))


def unit_of(comparison: Comparison) -> str | None:
    return None if comparison.form == CHOICE else FORMS[comparison.form].unit
