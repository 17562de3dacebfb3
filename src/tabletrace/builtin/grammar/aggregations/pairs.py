"""Two things that a question sets against each other, and the ways to combine their figures."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations

from tabletrace.builtin.grammar.aggregations.aggregation import Parts
from tabletrace.builtin.grammar.conditions.composites import negate, rivals
from tabletrace.builtin.grammar.conditions.condition import Condition
from tabletrace.builtin.grammar.conditions.dates import in_period
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.sql import literal
from tabletrace.builtin.grammar.support import NOTHING, Support
from tabletrace.language.positions import NOWHERE

_MOST_PAIRS = 4


@dataclass(frozen=True)
class Form:
    """A way to combine the first side's figure `a` with the second's `b`."""

    name: str
    sql: str
    compute: Callable[[float, float], float | bool | str | None]
    unit: str | None = None


DIFFERENCES = (
    Form("difference", "{a} - {b}", lambda a, b: a - b),
    Form("change", "{b} - {a}", lambda a, b: b - a),
    Form("gap", "abs({a} - {b})", lambda a, b: abs(a - b)),
)
RATIOS = (Form("ratio", "{a} / {b}", lambda a, b: a / b if b else None),)
PERCENTS = (
    Form("growth", "100 * ({b} - {a}) / {a}", lambda a, b: 100 * (b - a) / a if a else None, "%"),
    Form("percent above", "100 * ({a} - {b}) / {b}", lambda a, b: 100 * (a - b) / b if b else None, "%"),
    Form("percent below", "100 * ({b} - {a}) / {b}", lambda a, b: 100 * (b - a) / b if b else None, "%"),
    Form("percent fall", "100 * ({a} - {b}) / {a}", lambda a, b: 100 * (a - b) / a if a else None, "%"),
    Form("percentage", "100 * {a} / {b}", lambda a, b: 100 * a / b if b else None, "%"),
)
CLAIMS = (
    Form("is higher", "{a} > {b}", lambda a, b: a > b),
    Form("is lower", "{a} < {b}", lambda a, b: a < b),
)
EQUAL = Form("is equal", "{a} = {b}", lambda a, b: a == b)
IN_TIME = {
    (name, order): meaning
    for meaning, names in {
        "later less earlier": ("change", "difference"),
        "earlier less later": ("difference", "change"),
        "growth on earlier": ("growth", "percent above"),
        "fall on earlier": ("percent fall", "percent below"),
        "growth on later": ("percent above", "growth"),
        "fall on later": ("percent below", "percent fall"),
    }.items()
    for name, order in zip(names, ("rising", "falling"), strict=True)
}
"""What a form means for two periods, whichever of them is named first."""


def choice(name: str, higher: float | str | bool, lower: float | str | bool) -> Form:
    """Gives `higher` when the first side is higher, and `lower` when it is lower."""
    a, b = (literal(value).replace("{", "{{").replace("}", "}}") for value in (higher, lower))
    tie = "tie" if isinstance(higher, str) else None
    sql = f"CASE WHEN {{a}} > {{b}} THEN {a} WHEN {{a}} < {{b}} THEN {b}" + (
        " WHEN {a} = {b} THEN 'tie' END" if tie else " END"
    )
    return Form(name, sql, lambda x, y: higher if x > y else lower if x < y else tie)


@dataclass(frozen=True, eq=False)
class Pair:
    first: Condition
    second: Condition
    support: Support
    order: str
    """For periods, rising when the earlier one comes first, or falling."""
    link: str
    """The word that joins the two."""


def _pair(scope: Scope, first: Condition, second: Condition) -> Pair:
    between = range(first.support.anchors.end, second.support.anchors.start)
    words = [scope.form(at) for at in between]
    link = next(
        (w for w in words if w in ("than", "or", "vs", "versus", "minus", "compared", "to", "and", "from", "over")), ""
    )
    order = ""
    if first.period and second.period:
        order = "rising" if first.period.first < second.period.first else "falling"
    elif (
        isinstance(first.label, float)
        and isinstance(second.label, float)
        and first.attribute.kind in ("year", "season")
    ):
        order = "rising" if first.label < second.label else "falling"
    support = first.support.joined(second.support._replace(named=NOWHERE)).adding(
        f"pair|{first.kind}|{link}", covered=scope.at("or", "than", "between")
    )
    return Pair(first, second, support, order, link)


def pairs(parts: Parts) -> list[Pair]:
    scope = parts.scope
    found = [_pair(scope, *two) for group in rivals(parts.conditions) for two in combinations(group[:3], 2)]
    for condition in parts.conditions:
        period, anchors = condition.period, condition.support.anchors
        if condition.kind == "period" and period and period.has_year and scope.at("change", "fall", "before"):
            earlier = in_period(scope, condition.attribute, period.previous())
            if earlier and len(scope.linking.periods) < 3:
                support = condition.support.adding(
                    "pair|implied", covered=scope.at("before", "than", "year", "month", "quarter"), cost=0.1
                )
                found.append(
                    Pair(
                        condition,
                        earlier,
                        support.assuming(f"Compared with the {period.grain} before."),
                        "falling",
                        "implied",
                    )
                )
        rest = scope.sentence.cue_after(anchors.end, ("not",), 12)
        if (
            rest
            and condition.kind in ("flag", "cell", "compared")
            and condition.label != "no"
            and scope.at("than", "or", "difference")
        ):
            other = replace(negate(condition, NOTHING), label="no" if condition.kind == "flag" else "the rest")
            support = condition.support.adding(
                f"pair|rest|{condition.kind}", covered=scope.at("than", "or"), anchors=rest.positions
            )
            found.append(Pair(condition, other, support, "", "rest"))
    return scope.likeliest(found)[:_MOST_PAIRS]
