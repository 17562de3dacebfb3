"""Ratios with a scale: "litres per 100 km", "complaints per thousand visits"."""

from collections.abc import Iterator
from dataclasses import dataclass

from tabletrace.builtin.grammar.measures import Measure
from tabletrace.builtin.grammar.row_measures import RowMeasure, derived
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.support import Support
from tabletrace.builtin.grammar.uses import support_for
from tabletrace.language.linking.mentions import Mention
from tabletrace.language.positions import Positions
from tabletrace.language.quantities import Quantity
from tabletrace.lexicon.lists import units
from tabletrace.query.building import arithmetic
from tabletrace.views.attributes import Attribute, Variable
from tabletrace.views.profile import MEASURE_KINDS

_REACH = 3


@dataclass(frozen=True)
class _Ratio:
    top: Variable
    bottom: Variable
    scale: float
    support: Support


def scales(scope: Scope) -> Iterator[Quantity]:
    """The numbers that follow "per", which are neither limits nor values."""
    for quantity in scope.linking.quantities:
        follows = scope.sentence.word(quantity.start - 1) == "per" or (
            scope.sentence.texts[max(quantity.start - 2, 0) : quantity.start] == ["for", "every"]
        )
        if follows and quantity.form in ("digits", "spelt", "scaled") and quantity.value > 0:
            yield quantity


def _is_in_other_units(scope: Scope, attribute: Attribute, mention: Mention) -> bool:
    said = (units().get(text) for text in scope.sentence.texts[mention.start : mention.end])
    return any(unit and attribute.profile.unit and unit != attribute.profile.unit for unit in said)


def _ratios(scope: Scope) -> Iterator[_Ratio]:
    for quantity in scales(scope):
        per = quantity.start - 1 - (scope.sentence.word(quantity.start - 1) == "every")
        measures = [
            (m, a)
            for a in scope.mentioned
            if a.kind in (*MEASURE_KINDS, "number text") and not a.is_repeated
            for m in scope.mentions[a]
        ]
        if any(m.start <= per < m.end for m, _ in measures):
            continue  # A column holds the ratio.
        after = [(m, a) for m, a in measures if 0 <= m.start - quantity.end <= 1 and m.score >= 0.3]
        if not after:
            continue
        under, bottom = max(after, key=lambda pair: (-pair[0].start, pair[0].score))
        before = [(m, a) for m, a in measures if m.end <= per and a is not bottom and m.score >= 0.3]
        if not before:
            continue
        over, top = max(
            before, key=lambda pair: (pair[0].end >= per - _REACH, pair[0].score >= 0.6, pair[0].end, pair[0].score)
        )
        if _is_in_other_units(scope, top, over) or _is_in_other_units(scope, bottom, under):
            continue
        assert top.number
        assert bottom.number
        uses = support_for(scope, "first term", top.number).joined(support_for(scope, "second term", bottom.number))
        words = over.positions | Positions.span(per, under.end)
        support = Support(uses.covered, features=("formula",), uses=uses.uses).settling(words)
        formula = f"{quantity.value:g} × {top.name} / {bottom.name}"
        said = scope.sentence.quote(words)
        yield _Ratio(top.number, bottom.number, quantity.value, support.assuming(f'Computed "{said}" as {formula}.'))


def scaled_terms(scope: Scope) -> Iterator[RowMeasure]:
    for ratio in _ratios(scope):
        each = arithmetic(arithmetic(ratio.scale, "*", ratio.top.expression), "/", ratio.bottom.expression)
        yield derived(scope, "ratio", f"{ratio.top.name} per {ratio.scale:g} {ratio.bottom.name}", each, ratio.support)


def scaled_measures(scope: Scope) -> Iterator[Measure]:
    for ratio in _ratios(scope):
        support = ratio.support.adding(covered=scope.at("sum", "average", "count"))
        yield Measure.ratio(support, ratio.top, ratio.bottom, scale=ratio.scale)
