"""A measure against its budget or target: "over budget", "missed their quota", "10% under plan"."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tabletrace.builtin.grammar.measures import Measure
from tabletrace.builtin.grammar.other_tables import amounts, peers, total_of
from tabletrace.builtin.grammar.row_measures import RowMeasure, derived
from tabletrace.builtin.grammar.scope import SUPERLATIVES, Scope, once
from tabletrace.builtin.grammar.support import NOTHING, Support
from tabletrace.builtin.grammar.uses import support_for
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.language.quantities import Bound
from tabletrace.lexicon.words import stems
from tabletrace.query.building import arithmetic, percentage
from tabletrace.query.tree import Aggregate, Output, Query, Source
from tabletrace.views.attributes import Attribute, Variable
from tabletrace.views.profile import MEASURE_KINDS

_LIMITS = frozenset(stems("budget budgeted allocation allocated allowance limit"))
_TARGETS = _LIMITS | frozenset(stems("target quota goal plan planned forecast estimate estimated"))
_ACTUALS = frozenset(stems("actual actuals spent achieved"))
_SIDES = {
    **dict.fromkeys(("over", "above", "exceed", "exceeds", "exceeded", "exceeding", "more", "higher"), ">"),
    **dict.fromkeys(("under", "below", "less", "lower"), "<"),
    "within": "<=",
}
_OUTCOMES = {
    **dict.fromkeys(("beat", "beats", "beating", "ahead", "surpassed"), ">"),
    **dict.fromkeys(("miss", "missed", "misses", "short", "behind"), "<"),
    **dict.fromkeys(("hit", "hits", "met", "meet", "meets", "meeting", "reach", "reached", "achieved"), ">="),
}
"""For a measure of which more is better."""
_SPENDING = {"overspent": ">", "overspend": ">", "overspending": ">", "underspent": "<", "underspend": "<"}
_REACHING = frozenset(stems("reach achieve attain hit meet met close use spend spent"))
_MIRRORED = {">": "<", "<": ">", ">=": "<=", "<=": ">="}
_DENIED = {">": "<=", "<": ">=", ">=": "<", "<=": ">"}
_ALIKE = 2.5
"""The most that a measure and its target typically differ by, as a factor."""


@dataclass(frozen=True)
class Gap:
    """How far a measure lies beyond its target, on the side that the question names."""

    field: Variable | None
    """The gap of each row, where the target is the row's own."""
    target: Variable
    total: Measure
    """The gap of the totals, as a percentage if `is_percentage`."""
    support: Support
    operator: str | None
    """How the gap is tested; None where the question asks for its size."""
    limit: float = 0
    is_percentage: bool = False


def _phrases(scope: Scope, measures: list[Attribute]) -> Iterator[tuple[Attribute, Positions]]:
    """Each target that follows a word such as "over", with the words from that one to its name."""
    sentence = scope.sentence
    for attribute in (a for a in measures if _TARGETS & set(a.profile.stems)):
        for mention in scope.mentions[attribute]:
            at = sentence.before(mention.start)
            at -= sentence.word(at) in ("than", "of")
            says_it = any(scope.linking.stems[n] in _TARGETS for n in range(mention.start, mention.end))
            has_a_value = any(0 <= q.start - mention.end <= 1 and q.form != "year" for q in scope.linking.quantities)
            if says_it and (sentence.word(at) in _SIDES or sentence.word(at) in _OUTCOMES):
                is_a_margin = sentence.word(mention.end) in ("by", "in", "for", "on")
                if is_a_margin or not has_a_value:
                    yield attribute, Positions.span(at, mention.end)
        if _LIMITS & set(attribute.profile.stems):
            yield from ((attribute, Positions.at(at)) for at, text in enumerate(sentence.texts) if text in _SPENDING)


def _is_by_row(scope: Scope, target: Attribute) -> bool:
    return target in scope.attributes and not target.is_repeated and target.additivity != "repeated"


def _factor(scope: Scope, measure: Attribute, target: Attribute) -> float:
    with np.errstate(all="ignore"):
        if _is_by_row(scope, target):
            logs = np.abs(np.log(measure.value.numbers / target.value.numbers))
        else:
            ours, theirs = (_grand_total(scope, attribute) for attribute in (measure, target))
            logs = np.abs(np.log(np.array([ours]) / theirs))
    return float(np.exp(np.median(logs[np.isfinite(logs)]))) if np.isfinite(logs).any() else np.inf


def _grand_total(scope: Scope, attribute: Attribute) -> float:
    """Of all its table's rows, scaled up from a sample."""
    graph, total = attribute.graph, Output("", Aggregate("sum", attribute.expression))
    found = scope.preview.of(Query(Source(graph.table.name), measures=(total,)))
    scale = 1 if attribute.additivity == "repeated" else graph.table.schema.row_count / max(graph.row_count, 1)
    return found[0] * scale if found and isinstance(found[0], float) else np.nan


def _actual(scope: Scope, measures: list[Attribute], target: Attribute, words: Positions) -> Attribute | None:
    """The measure that is held against the target, where the words or the headers single one out."""
    others = [a for a in measures if a is not target]
    skipped = scope.sentence.common | scope.at("verb", "not", "more", "less", "at_least")
    skipped |= Positions.union(quantity.positions for quantity in scope.linking.quantities)
    subject = (Positions.span(0, words.start) - scope.sentence.common - (skipped - scope.linking.named)).end
    alike = [a for a in others if _factor(scope, a, target) < _ALIKE]
    plain = [a for a in alike if not _TARGETS & set(a.profile.stems)]
    is_a_limit = bool(_LIMITS & set(target.profile.stems))
    actuals = [a for a in others if _ACTUALS & set(a.profile.stems)]
    kin = [a for a in plain if set(target.profile.stems) - _TARGETS & set(a.profile.stems)]
    choices = (
        [
            a
            for a in (alike if _is_by_row(scope, target) else others)
            if any(m.end == subject and m.score >= 0.7 for m in scope.mentions[a])
        ],
        actuals,
        [a for a in actuals if a in kin],
        kin,
        [a for a in plain if ("cost" in a.profile.roles) == is_a_limit],
        plain,
    )
    return next((found[0] for found in choices if len(found) == 1), None)


def _margin(scope: Scope, words: Positions) -> Bound | None:
    """The 10% of "more than 10% over budget" and of "over budget by more than 10%"."""
    end = words.end
    for bound in (b for b in scope.linking.bounds if b.operator in _MIRRORED and not b.upper):
        follows = scope.sentence.word(end) == "by" and (bound.cue | bound.positions).start == end + 1
        if follows or bound.quantity.end == words.start:
            return bound
    return None


def _asks_how_far(scope: Scope, words: Positions) -> bool:
    sentence, ranking = scope.sentence, scope.at(*SUPERLATIVES)
    rest = sentence.everything - Positions.span(0, words.end) - sentence.common
    is_ranked = bool(ranking.shifted(1).overlaps(words) or rest.start in ranking) and "often" not in sentence.texts
    return is_ranked or sentence.asks in ("how much", "how far") or sentence.word(words.start).endswith("spend")


def _side(scope: Scope, actual: Attribute, target: Attribute, words: Positions) -> str | None:
    word = scope.sentence.word(words.start)
    if word not in _OUTCOMES:
        return _SIDES.get(word) or _SPENDING[word]
    if actual.profile.roles & {"bad", "lasting"}:
        return None if "lasting" in actual.profile.roles else _MIRRORED[_OUTCOMES[word]]
    # To beat a budget is to spend less or to earn more.
    return None if _LIMITS & set(target.profile.stems) else _OUTCOMES[word]


def _is_spoken_for(scope: Scope, words: Positions) -> bool:
    """Whether a column or a cell already says it, as a status of "Over budget" does."""
    link = scope.linking.best_cells.get(words.start)
    return bool(words.start in scope.linking.named or (link and scope.linking.strength(link) >= 0.7))


def _is_elsewhere(scope: Scope, attribute: Attribute) -> bool:
    own = scope.view.attribute_of(attribute.expression)
    return own is None or own.is_repeated


@once
def gap_of(scope: Scope) -> Gap | None:
    sentence = scope.sentence
    measures = [a for a in scope.attributes if a.is_numeric and a.kind in MEASURE_KINDS and not a.is_repeated]
    elsewhere = ((other, [a for a in amounts(other) if _is_elsewhere(scope, a)]) for other in peers(scope))
    phrases = [(owner, *phrase) for owner, held in ((scope, measures), *elsewhere) for phrase in _phrases(owner, held)]
    found = sorted(phrases, key=lambda each: -each[0].score(each[1]))
    if not found or (len(found) > 1 and found[0][0].score(found[0][1]) == found[1][0].score(found[1][1])):
        return None
    owner, target, words = found[0]
    if _is_spoken_for(scope, words) or "ratio" in sentence.texts or sentence.opposites():
        return None
    actual = _actual(scope, measures, target, words)
    if not actual or not (side := _side(scope, actual, target, words)):
        return None
    margin, is_a_size = _margin(scope, words), _asks_how_far(scope, words)
    rest = [cue for cue in sentence.named("percent") if not (margin and cue.positions.overlaps(margin.positions))]
    if any(sentence.word(cue.end) != "of" for cue in rest):
        return None
    high, low = (actual, target) if side[0] == ">" else (target, actual)
    uses = support_for(scope, "left", actual.value, unnamed_cost=0).joined(
        support_for(owner, "right", target.value, unnamed_cost=0)
    )
    operator = margin.operator if margin else ">" + side[1:]
    words |= margin.cue | margin.positions if margin else NOWHERE
    if denial := sentence.cue_before(words.start, ("not",), 1):
        operator, words = _DENIED[operator], words | denial.positions
    if not margin and any(q.end == words.start and q.form != "year" for q in scope.linking.quantities):
        return None
    support, name = uses.settling(words), f"{high.name} − {low.name}"
    is_percentage = bool(margin and margin.quantity.form == "percent")
    above, below, whole = (total_of(scope, each, NOTHING).expression for each in (high, low, target))
    field, total = None, arithmetic(above, "-", below)
    if _is_by_row(scope, target):
        field = derived(scope, "difference", name, arithmetic(high.expression, "-", low.expression), uses).field
    output = (
        Output(f"{name} as % of {target.name}", percentage(total, whole), "%") if is_percentage else Output(name, total)
    )
    measure = Measure("percentage" if is_percentage else "sum", support, output, (field or actual.value,))
    tested = None if is_a_size and not margin else operator
    return Gap(field, target.value, measure, support, tested, margin.quantity.value if margin else 0, is_percentage)


def gap_totals(scope: Scope) -> Iterator[Measure]:
    """ "how far is the West below its target", where the target is not each row's own."""
    if (gap := gap_of(scope)) and not (gap.operator or gap.field):
        yield replace(gap.total, support=gap.support.adding(covered=scope.at("difference", "sum")))


def attainments(scope: Scope) -> Iterator[Measure]:
    """ "attainment by rep", "what percent of target did we reach"."""
    sentence, owners = scope.sentence, ((scope, amounts(scope)), *((o, amounts(o)) for o in peers(scope)))
    targets = [(owner, a) for owner, held in owners for a in held if _TARGETS & set(a.profile.stems)]
    said = Positions.of(at for at, text in enumerate(sentence.texts) if text == "attainment") - scope.linking.named
    for owner, target in targets if said or scope.at("percent") else ():
        names = (
            m.positions for m in owner.mentions[target] if _TARGETS & {scope.linking.stems[at] for at in m.positions}
        )
        words = said if len(targets) == 1 else NOWHERE
        for name in names:
            cue = sentence.cue_before(name.start, ("percent",), 3)
            words = said | name if said else Positions.span(cue.start, name.end) if cue else NOWHERE
        measures = [a for a in scope.own if a.is_numeric and a.kind in MEASURE_KINDS]
        if words and (actual := _actual(scope, measures, target, words)):
            ours, theirs = (total_of(scope, each, NOTHING).expression for each in (actual, target))
            support = support_for(scope, "first term", actual.value, unnamed_cost=0)
            support = support.joined(support_for(owner, "second term", target.value, unnamed_cost=0))
            reached = Positions.of(at for at, stem in enumerate(scope.linking.stems) if stem in _REACHING)
            support = support.adding(covered=reached | scope.at("sum", "percent") | owner.support.covered)
            output = Output(f"{actual.name} as % of {target.name}", percentage(ours, theirs), "%")
            yield Measure("percentage", support.settling(words), output, (actual.value, target.value))


def unmet_target(scope: Scope, support: Support) -> Positions:
    """The "missed target" of a question, where a reading holds nothing against the target."""
    stemmed, is_compared = scope.linking.stems, len({u.attribute for u in support.uses if u.attribute.is_numeric}) > 1
    for at in () if is_compared else (at for at, stem in enumerate(stemmed) if stem in _TARGETS):
        verb = scope.sentence.before(at)
        if scope.sentence.word(verb) in (*_OUTCOMES, "make", "made") and not support.anchors.overlaps(
            Positions.span(verb, at + 1)
        ):
            return Positions.span(verb, at + 1)
    return NOWHERE


def gap_sizes(scope: Scope) -> Iterator[RowMeasure]:
    """ "which department is most over budget", "how far under target"."""
    if (gap := gap_of(scope)) and gap.field and not gap.operator:
        yield RowMeasure(gap.field, gap.support.adding(covered=scope.at("difference")))


def asks_for_the_gaps(scope: Scope) -> Positions:
    """The closing words of "which departments are over budget, and by how much"."""
    end = len(scope.sentence.texts)
    return Positions.span(end - 4, end) if scope.sentence.texts[-4:] == ["and", "by", "how", "much"] else NOWHERE


def tested_total(scope: Scope) -> Gap | None:
    """The gap that is tested on totals: a department is over budget when all its rows together are."""
    gap = gap_of(scope)
    is_of_totals = gap and (not gap.field or asks_for_the_gaps(scope) or not scope.speaks_of_rows(gap.support.settles))
    return gap if gap and gap.operator and is_of_totals else None
