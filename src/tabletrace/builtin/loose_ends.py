"""The words of a question that a candidate does not account for."""

from dataclasses import dataclass

from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.language.linking.formulas import named_ratios
from tabletrace.lexicon.lists import runs, thesaurus, units
from tabletrace.lexicon.words import each_of, span, union

_CHANGES = ("grow", "grew", "increase", "decrease", "decline", "shr", "rose", "rise", "fell", "fallen")


@dataclass(frozen=True)
class LooseEnds:
    """Each field holds word positions."""

    values: int
    """Cells, numbers, periods, units and operations that the plan does not use."""
    negations: int
    columns: int
    """Clear names of columns that the plan does not use."""
    unknown: int
    """Words that match nothing in the tables, and are not everyday words."""
    concepts: int
    """Those of the unknown words that are names of things which tables often have."""


def _foreign_units(candidate: Candidate) -> int:
    """Words that ask for a unit which the plan's figures are not in. Currencies and scales are not converted."""
    sentence = candidate.scope.sentence
    figures = (use for use in candidate.support.uses if use.role in ("measured", "read", "compared"))
    kept = {unit for use in figures if (unit := use.attribute.profile.unit)}
    foreign = 0
    for at, text in enumerate(sentence.texts):
        if (unit := units().get(text)) and unit not in kept and text not in ("second", "min"):
            is_converted = unit[0] == "time" and candidate.rows.support.anchors << 1 >> at & 1
            is_converted |= candidate.support.anchors >> at & 1
            is_scale = unit[0] == "scale" and sentence.word(at - 1) == "in" and not candidate.covered >> at & 1
            # "height in feet" says nothing of what a plain Height is in.
            is_unstated = unit[0] in ("length", "mass", "volume") and sentence.word(at - 1) == "in" and not kept
            is_unstated &= not is_converted and any(use.role == "measured" for use in candidate.support.uses)
            foreign |= (
                bool(is_scale or is_unstated or (not is_converted and any(family == unit[0] for family, _ in kept)))
                << at
            )
    return foreign


def _unused_operations(candidate: Candidate, unused: int) -> int:
    """Words such as "highest", "average" and "divided by" that ask for a step which the plan lacks."""
    scope, sentence = candidate.scope, candidate.scope.sentence
    cues = sentence.named("max", "min", "average", "median", "deviation")
    cues += [cue for cue in sentence.named("ratio") if sentence.word(cue.start) == "divided"]
    cues += sentence.named("change", "fall") if len(scope.grounding.periods) > 1 else []
    # One word of each kind is enough: "the most popular" ranks once.
    met = {cue.name for cue in cues if cue.positions & candidate.covered}
    return union(cue.positions for cue in cues if cue.name not in met) & unused & ~scope.grounding.named


def _percentages_as_amounts(candidate: Candidate) -> int:
    """The 10% of "spend plus 10%", where the plan looks for the rows whose spend is 10."""
    grounding = candidate.scope.grounding
    amounts = (c for c in candidate.rows.conditions if c.kind == "equal" and c.attribute.kind == "amount")
    taken = union(c.support.anchors for c in amounts if not c.mask.any())
    return union(q.positions for q in grounding.quantities if q.form == "percent" and q.positions & taken)


def missing_ratio(candidate: Candidate) -> int:
    """The name of a ratio, such as "click-through rate", where the plan gives only a part of it or something else."""
    support = candidate.support
    if any(use.role == "second term" or use.attribute.kind == "percent" for use in support.uses):
        return 0
    # A conversion rate is also the share of rows that are marked as converted.
    marked = union(use.mention.positions for use in support.uses if use.mention and use.attribute.kind != "count")
    marked |= support.anchors if any(use.role in ("cell", "flag") for use in support.uses) else 0
    return next((said for said, _ in named_ratios(candidate.scope.grounding) if not said & marked), 0)


def missing_change(candidate: Candidate) -> int:
    """The "grew" of "which country grew the most", where the plan works out no change."""
    grounding, sentence = candidate.scope.grounding, candidate.scope.sentence
    said = (cue.positions for cue in sentence.named("change", "fall") if sentence.word(cue.start).startswith(_CHANGES))
    return union(said) & ~candidate.covered & ~grounding.captioned


def loose_ends(candidate: Candidate) -> LooseEnds:
    scope = candidate.scope
    grounding, sentence = scope.grounding, scope.sentence
    unused = sentence.everything & ~candidate.covered & ~sentence.at("aside")
    values, linked = _foreign_units(candidate) | _unused_operations(candidate, unused), 0
    for at in each_of(unused):
        link, mention = grounding.best_cells.get(at), grounding.best_mentions.get(at)
        strength = grounding.strength(link) if link else 0.0
        if link and strength >= 0.7 and not link.positions & (candidate.covered | sentence.cued | grounding.named):
            values |= link.positions
        if strength >= 0.5 or (mention and mention.score >= 0.5):
            linked |= 1 << at
    for quantity in grounding.quantities:
        if not quantity.positions & (candidate.covered | sentence.cued & ~sentence.at("percent")):
            values |= quantity.positions
    values |= 0 if sentence.quoted & candidate.covered else sentence.quoted
    values |= unused & sentence.at("half") & sentence.at("than", "more", "less") << 1
    values |= union(1 << at for at in each_of(unused & sentence.at("half")) if sentence.word(at + 1) == "of")
    values |= _percentages_as_amounts(candidate)
    for period in grounding.periods:
        if not period.positions & candidate.covered and sentence.quote(period.positions).lower() != "may":
            values |= period.positions
    plain = sum(1 << at for at, word in enumerate(sentence.words) if word.is_number or len(word.text) < 2)
    unknown = unused & ~(sentence.cued & ~sentence.at("figure_name") | linked | values | plain | grounding.captioned)
    concepts = 0
    for start, end, run in runs(grounding.stems) if unknown else ():
        concepts |= span(start, end) & unknown if run in thesaurus().by_name else 0
    denials = union(
        cue.positions
        for cue in sentence.named("not")
        if sentence.word(cue.start) not in ("but", "other", "else", "rest")
    )
    negations = denials & unused & ~sentence.at("tag")
    return LooseEnds(
        values & ~grounding.captioned, negations, grounding.named & unused & ~sentence.cued, unknown, concepts
    )
