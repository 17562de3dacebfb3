"""Two things that a question sets against each other, and the ways to combine their figures."""

from dataclasses import dataclass, replace
from itertools import combinations

from tabletrace.builtin.grammar.aggregations.aggregation import Parts
from tabletrace.builtin.grammar.condition import Condition
from tabletrace.builtin.grammar.conditions.composites import negate, rivals
from tabletrace.builtin.grammar.conditions.dates import in_period
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.support import NOTHING, Support
from tabletrace.language.positions import NOWHERE
from tabletrace.query.comparisons import FORMS
from tabletrace.views.attributes import Cell

_MOST_PAIRS = 4


@dataclass(frozen=True)
class Form:
    """A way to combine the first side's figure with the second's."""

    name: str
    labels: tuple[Cell, ...] = ()
    """For a choice, the answer when the first side is higher, and the answer when it is lower."""
    gap: float | None = None
    """For a claim, how far apart the two are said to be."""

    @property
    def unit(self) -> str | None:
        return FORMS[self.name].unit if self.name in FORMS else None


DIFFERENCES = tuple(map(Form, ("difference", "change", "gap")))
RATIOS = (Form("ratio"),)
PERCENTS = tuple(Form(name) for name, form in FORMS.items() if form.unit)
CLAIMS = (Form("is higher"), Form("is lower"))
EQUAL = Form("is equal")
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
