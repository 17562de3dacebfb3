"""The words of a question that a candidate does not account for."""

from dataclasses import dataclass
from itertools import pairwise

from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.grammar.entities import MONEY_WORDS
from tabletrace.builtin.grammar.grain import grain_words
from tabletrace.builtin.grammar.scope import PERIOD_CUES
from tabletrace.builtin.qualifiers import dropped_qualifiers
from tabletrace.language.linking.formulas import named_ratios
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.lists import runs, thesaurus, units

_CHANGES = ("grow", "grew", "increase", "decrease", "decline", "shr", "rose", "rise", "fell", "fallen")


@dataclass(frozen=True)
class UnmatchedWords:
    values: Positions
    """Cells, numbers, periods, units and operations that the plan does not use."""
    negations: Positions
    columns: Positions
    """Clear names of columns that the plan does not use."""
    measures: Positions
    """Names of amounts that the plan does not use."""
    unknown: Positions
    """Words that match nothing in the tables, and are not everyday words."""
    concepts: Positions
    """Those of the unknown words that are names of things which tables often have."""
    qualifiers: Positions
    """Words that narrow the rows or the measure, and that the plan drops."""


def _foreign_units(candidate: Candidate) -> Positions:
    """Words that ask for a unit which the plan's measures are not in. Currencies and scales are not converted."""
    sentence = candidate.scope.sentence
    measures = (use for use in candidate.support.uses if use.role in ("measured", "read", "compared"))
    kept = {unit for use in measures if (unit := use.attribute.profile.unit)}
    foreign = NOWHERE
    for at, text in enumerate(sentence.texts):
        if (unit := units().get(text)) and unit not in kept and text not in ("second", "min"):
            is_converted = unit[0] == "time" and at - 1 in candidate.support.anchors
            is_converted |= at in candidate.support.anchors
            is_scale = unit[0] == "scale" and sentence.word(at - 1) == "in" and at not in candidate.covered
            # "height in feet" says nothing of what a plain Height is in.
            is_unstated = unit[0] in ("length", "mass", "volume") and sentence.word(at - 1) == "in" and not kept
            is_unstated |= unit[0] == "money" and sentence.word(at - 1) == "in" and at not in candidate.covered
            is_unstated &= not is_converted and any(use.role == "measured" for use in candidate.support.uses)
            foreign |= Positions.at(at).when(
                is_scale or is_unstated or (not is_converted and any(family == unit[0] for family, _ in kept))
            )
    return foreign


def _unused_operations(candidate: Candidate, unused: Positions) -> Positions:
    """Words such as "highest", "average" and "divided by" that ask for a step which the plan lacks."""
    scope, sentence = candidate.scope, candidate.scope.sentence
    cues = sentence.named("max", "min", "average", "median", "deviation")
    cues += [cue for cue in sentence.named("ratio") if sentence.word(cue.start) == "divided"]
    changes = sentence.named("change", "fall")
    cues += [cue for cue in changes if len(scope.linking.periods) > 1 or cue.start - 1 in scope.at("max", "min")]
    if candidate.aggregation.family == "breakdown" and not any(
        u.attribute.kind == "percent" for u in candidate.support.uses
    ):
        cues += sentence.named("share", "percent")
    # One word of each kind is enough: "the most popular" ranks once.
    met = {cue.name for cue in cues if cue.positions.overlaps(candidate.covered)}
    return (Positions.union(cue.positions for cue in cues if cue.name not in met) & unused) - scope.linking.named


def _unused_measures(candidate: Candidate, unused: Positions) -> Positions:
    """The name of an amount: said in full, listed after "and", or where the plan only counts rows."""
    scope, found = candidate.scope, NOWHERE
    used = {attribute for use in candidate.support.uses for attribute in use.field.attributes}
    counts = candidate.aggregation.shape.endswith("count")
    found |= Positions.of(at for at in unused if counts and scope.sentence.word(at) in MONEY_WORDS - {"cost", "spend"})
    for attribute in (a for a in scope.attributes if a.measure and a not in used):
        for mention in scope.mentions[attribute]:
            is_said = mention.positions.within(unused) and mention.score >= 0.7
            is_said |= counts and mention.start - 1 in scope.at("max", "min") and mention.extent != "part"
            is_listed = mention.how == "exact" and mention.start in unused and mention.start - 1 in scope.at("plus")
            is_listed &= any(each.measure for each in used)
            found |= mention.positions.when(is_listed or (is_said and (counts or mention.quality == "full exact")))
    for other in (
        other for other in scope.others if other.table_mention and other.table_mention.quality == "full exact"
    ):
        # "Units on Returns", where the plan adds up the Units of Sales.
        names = {attribute.name for attribute in used if attribute.measure and not attribute.path}
        if other.table_mention and not scope.table_mention and names.intersection(a.name for a in other.own):
            unused, found = (
                unused | other.table_mention.positions - candidate.covered,
                found | other.table_mention.positions,
            )
    return found & unused


def _rest_of_a_name(candidate: Candidate) -> Positions:
    """The Plus of "Gold Plus", where the plan keeps the cell Gold."""
    sentence, support, found = candidate.scope.sentence, candidate.support, NOWHERE
    capitals = sentence.capitalised.when(sentence.everything - sentence.capitalised - sentence.common)
    left = capitals - support.anchors - support.named - candidate.scope.linking.captioned
    for condition in (c for c in candidate.rows.conditions if c.kind == "cell" and left):
        anchors = condition.support.anchors & capitals
        for at, joint in ((anchors.start - 1, anchors.start), (anchors.end, anchors.end)) if anchors else ():
            is_joined = at in left and sentence.gap(joint) in (" ", "-") and sentence.word(at) != "i"
            found |= Positions.at(at).when(is_joined and at not in condition.support.covered) if at >= 0 else NOWHERE
    return found


def _dropped_conjuncts(candidate: Candidate, unused: Positions) -> Positions:
    """The "kilos" of "orders and kilos", where the plan takes one side of an "and" and nothing of the other."""
    scope, sentence, found = candidate.scope, candidate.scope.sentence, NOWHERE
    telling = sentence.everything - sentence.cued - sentence.common - scope.linking.side_remarks
    functions = sentence.at("sum", "count", "average", "median", "max", "min")
    phrases = sentence.phrases(telling)
    for first, second in pairwise(phrases):
        between = Positions.span(first.end, second.start) - functions
        if sentence.word(first.end) == "and" and sentence.before(between.end) == first.end:
            for one, other in ((first, second), (second, first)):
                is_taken = other.overlaps(candidate.aggregation.support.named | scope.support.covered)
                found |= one.when(is_taken and one.within(unused))
    return found


def _unused_flags(candidate: Candidate, unused: Positions) -> Positions:
    """The "paid" of "the smallest paid invoice", which names a yes/no column before a noun."""
    scope, used = candidate.scope, {use.attribute for use in candidate.support.uses}
    nouns = (candidate.support.named | scope.support.covered) - scope.sentence.common
    named = (m for a in scope.own if a.profile.truth and a not in used for m in scope.mentions[a])
    return unused & Positions.union(
        m.positions for m in named if m.score >= 0.7 and m.how == "exact" and m.end in nouns
    )


def _parts_of_periods(candidate: Candidate, unused: Positions) -> Positions:
    """The "weekdays" of "on weekdays in March" and the "year" of "the year to June", where the plan takes the month."""
    scope, sentence = candidate.scope, candidate.scope.sentence
    if not any(condition.period for condition in candidate.rows.conditions):
        return NOWHERE
    starts = {period.positions.start for period in scope.linking.periods}
    spans = (
        at for at in scope.at(*PERIOD_CUES) if sentence.word(at + 1) in ("to", "ending", "ended") and at + 2 in starts
    )
    return unused & (scope.at("weekend", "workday") | Positions.of(spans))


def _percentages_as_amounts(candidate: Candidate) -> Positions:
    """The 10% of "spend plus 10%", where the plan looks for the rows whose spend is 10."""
    linking = candidate.scope.linking
    amounts = (c for c in candidate.rows.conditions if c.kind == "equal" and c.attribute.kind == "amount")
    taken = Positions.union(c.support.anchors for c in amounts if not c.mask.any())
    return Positions.union(
        q.positions for q in linking.quantities if q.form == "percent" and q.positions.overlaps(taken)
    )


def _is_an_acronym(sentence: Sentence, at: int) -> bool:
    said = sentence.quote(Positions.at(at))
    return len(said) == 2 and said.isupper() and said != "OK" and not sentence.text.isupper()


def missing_ratio(candidate: Candidate) -> Positions:
    """The name of a ratio, such as "click-through rate", where the plan gives only a part of it or something else."""
    support = candidate.support
    if any(use.role == "second term" or use.attribute.kind == "percent" for use in support.uses):
        return NOWHERE
    # A conversion rate is also the share of rows that are marked as converted.
    marked = Positions.union(
        use.mention.positions for use in support.uses if use.mention and use.attribute.kind != "count"
    )
    marked |= support.anchors if any(use.role in ("cell", "flag") for use in support.uses) else NOWHERE
    return next((said for said, _ in named_ratios(candidate.scope.linking) if not said.overlaps(marked)), NOWHERE)


def missing_change(candidate: Candidate) -> Positions:
    """The "grew" of "which country grew the most", where the plan works out no change."""
    linking, sentence = candidate.scope.linking, candidate.scope.sentence
    said = (cue.positions for cue in sentence.named("change", "fall") if sentence.word(cue.start).startswith(_CHANGES))
    return Positions.union(said) - candidate.covered - linking.captioned


def unmatched_words(candidate: Candidate) -> UnmatchedWords:
    scope = candidate.scope
    linking, sentence = scope.linking, scope.sentence
    unused = sentence.everything - candidate.covered - sentence.at("aside") - grain_words(scope, candidate.query)
    values, linked = _foreign_units(candidate) | _unused_operations(candidate, unused), NOWHERE
    for at in unused:
        link, mention = linking.best_cells.get(at), linking.best_mentions.get(at)
        strength = linking.strength(link) if link else 0.0
        if link and strength >= 0.7 and not link.positions.overlaps(candidate.covered | sentence.cued | linking.named):
            values |= link.positions
        if strength >= 0.5 or (mention and mention.score >= 0.5):
            linked |= Positions.at(at)
    for quantity in linking.quantities:
        is_a_cue = quantity.positions.overlaps(sentence.cued - sentence.at("percent")) and quantity.form != "clock"
        if not (is_a_cue or quantity.positions.overlaps(candidate.covered)):
            values |= quantity.positions
    values |= Positions.union(words for words in sentence.quotations if not words.overlaps(candidate.covered))
    values |= unused & sentence.at("half") & sentence.at("than", "more", "less").shifted(1)
    values |= Positions.of(at for at in unused & sentence.at("half") if sentence.word(at + 1) == "of")
    values |= _percentages_as_amounts(candidate) | _rest_of_a_name(candidate)
    values |= _parts_of_periods(candidate, unused) | _unused_flags(candidate, unused)
    # "In the US" and "in IT" are values, though "us" and "it" are everyday words.
    values |= Positions.of(at for at in unused & sentence.at("filler") if _is_an_acronym(sentence, at))
    for period in linking.periods:
        if not period.positions.overlaps(candidate.covered) and sentence.quote(period.positions).lower() != "may":
            values |= period.positions
    plain = Positions.of(at for at, word in enumerate(sentence.words) if word.is_number or len(word.text) < 2)
    unknown = unused - (sentence.cued - sentence.at("figure_name") | linked | values | plain | linking.captioned)
    concepts = NOWHERE
    for start, end, run in runs(linking.stems) if unknown else ():
        concepts |= Positions.span(start, end) & unknown if run in thesaurus().by_name else NOWHERE
    denials = Positions.union(
        cue.positions
        for cue in sentence.named("not")
        if sentence.word(cue.start) not in ("but", "other", "else", "rest")
    )
    negations = (denials & unused) - sentence.at("tag")
    columns = (linking.named & unused) - sentence.cued
    # A column of Hours is named by a word that is also a period's.
    plurals = Positions.of(at for at in sentence.at(*PERIOD_CUES) if sentence.word(at).endswith("s"))
    operations = sentence.cued - plurals.when(candidate.aggregation.shape.endswith("count") and not linking.quantities)
    measures = _unused_measures(candidate, unused - linking.captioned - operations)
    qualifiers = dropped_qualifiers(candidate, unknown) | _dropped_conjuncts(candidate, unused - linking.captioned)
    return UnmatchedWords(values - linking.captioned, negations, columns, measures, unknown, concepts, qualifiers)
