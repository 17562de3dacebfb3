"""What a follow-up's number is a number of, by its unit and by the words beside it."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tabletrace.builtin.grammar.conditions.numbers import compared
from tabletrace.builtin.grammar.row_measures import RowMeasure
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.follow_ups.edit import Setting
from tabletrace.language.positions import Positions
from tabletrace.language.quantities import Bound, Quantity
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.lists import units
from tabletrace.views.attributes import Attribute

_OF_ANY_NUMBER = ("more", "less", "fewer", "higher", "lower", "greater", "bigger", "larger", "smaller", "over", "under")


def _fullness(bound: Bound) -> int:
    """A range outdoes a comparison, but the "30s" of "under 30s" does not."""
    is_a_range = bound.upper and bound.upper.start > bound.quantity.start
    return 3 if is_a_range else 2 if bound.cue else int(bound.operator != "=")


def fullest_bounds(scope: Scope) -> Iterator[Bound]:
    """Without the ends of a range by themselves, or the plain 50 of "50+" and "over 50"."""
    for bound in scope.linking.bounds:
        rivals = [b for b in scope.linking.bounds if b.operator != "=" and b.positions.overlaps(bound.positions)]
        if _fullness(bound) >= max(map(_fullness, rivals), default=0):
            yield bound


def unit_of(sentence: Sentence, quantity: Quantity) -> tuple[str, float] | None:
    """The family and size of the unit that it is given in. A percent is a family of its own."""
    if quantity.form == "percent":
        return "percent", 1
    is_money = re.search(r"[$€£¥₹]\s*$", sentence.gap(quantity.start))
    return units().get(sentence.word(quantity.end)) or (("money", 0) if is_money else None)


def _is_a_fraction(attribute: Attribute) -> bool:
    return attribute.kind != "flag" and attribute.profile.limits[1] <= 1


def is_in_unit(scope: Scope, bound: Bound, attribute: Attribute | None) -> bool:
    """Whether the column could hold a number in the bound's unit. With no column, it is a count."""
    said = unit_of(scope.sentence, bound.upper or bound.quantity)
    if not said or not attribute:
        return not said
    if said[0] == "percent":
        is_marked = {"pct", "percent", "level"}.intersection(attribute.profile.stems) and attribute.profile.limits[
            1
        ] <= 100
        return attribute.kind == "percent" or bool(is_marked) or _is_a_fraction(attribute)
    if held := ("time", 1) if attribute.kind == "time" else attribute.profile.unit:
        is_same_currency = said[0] != "money" or said[1] in (0, held[1])
        return (held[0] == said[0] and is_same_currency) or (held[0], said[0]) == ("scale", "money")
    is_money = attribute.kind == "amount" or bool(attribute.profile.roles & {"revenue", "cost", "price", "profit"})
    is_named = any(m.how == "exact" and bound.positions.end in m.positions for m in scope.mentions[attribute])
    return is_named or (said[0] == "money" and is_money)


def words_beside(setting: Setting, bound: Bound) -> Positions:
    """Those that may say what the number is of: "quantity over 3", "over 3 units", "heavier than 3"."""
    sentence, phrase = setting.scope.sentence, bound.positions | bound.cue
    idle = sentence.common | sentence.at("sum", "not", "than") | setting.fragment.says("chat")
    lead = (sentence.everything - idle).before(phrase.start).end - 1
    found = Positions.span(lead if lead >= 0 and "," not in sentence.gap(phrase.start) else phrase.start, phrase.end)
    found |= Positions.at(bound.positions.end).when(not sentence.gap(bound.positions.end).strip())
    adjective = Positions.of(at for at in bound.cue if sentence.word(at).endswith("er"))
    return (found - phrase - idle | adjective - setting.fragment.word(*_OF_ANY_NUMBER)) & sentence.everything


def columns_beside(setting: Setting, bound: Bound) -> list[Attribute]:
    """The columns of numbers that the words beside a bound name."""
    scope, words = setting.scope, words_beside(setting, bound) - setting.fragment.tables
    numeric = (a for a in scope.mentioned if a.number and a.is_numeric and a.kind not in ("id", "flag"))
    return [a for a in numeric if any(m.positions.overlaps(words) for m in scope.mentions[a])]


def may_be_of(setting: Setting, bound: Bound, attribute: Attribute | None) -> bool:
    """Whether neither its unit nor the words beside it speak of something else."""
    beside = columns_beside(setting, bound)
    is_counted = bound.positions.end in setting.fragment.tables and bound.operator != "="
    return is_in_unit(setting.scope, bound, attribute) and (
        attribute in beside if beside else not (attribute and is_counted)
    )


def as_held(scope: Scope, bound: Bound, quantity: Quantity, attribute: Attribute | None) -> float:
    """One of a bound's numbers as the column would write it. In a column of fractions, 20 is 20%."""
    if not (attribute and attribute.number):
        return quantity.value
    is_a_percent = (bound.upper or quantity).form == "percent"
    is_a_percent |= attribute.kind == "percent" and _is_a_fraction(attribute) and quantity.value > 1
    is_scaled = attribute.profile.unit and attribute.profile.unit[0] == "scale"
    said = replace(
        quantity,
        end=bound.positions.end,
        form="percent" if is_a_percent else "digits",
        unscaled=quantity.unscaled if is_scaled else None,
    )
    held = next((c.label for c in compared(scope, RowMeasure(attribute.number), Bound("=", said), True)), None)
    return round(held, 9) if isinstance(held, float) else quantity.value
