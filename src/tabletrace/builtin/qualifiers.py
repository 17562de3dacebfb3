"""Words that narrow the rows or the measure, and that a plan drops: "part-time staff", "net revenue", "after tax"."""

from collections.abc import Iterator, Sequence

from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.language.linking.mentions import Mention
from tabletrace.language.linking.names import definition_of
from tabletrace.language.linking.schema import SchemaLinking
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.lists import runs, thesaurus
from tabletrace.lexicon.opposites import denies
from tabletrace.lexicon.words import name_words
from tabletrace.views.attributes import Attribute

_STATE_CUES = ("net", "gross", "late", "missing", "staying", "won", "lost", "repeated", "negative", "weekend")
_ADJUSTING = frozenset(
    {"including", "incl", "inc", "excluding", "excl", "ex", "plus", "before", "after", "pre", "post"}
)
_MEASURE_ROLES = ("measured", "sorted", "read", "compared")
_TAXES = frozenset({"vat", "tax", "taxes", "gst"})
_WITH = frozenset({"including", "incl", "inc", "inclusive", "included", "with", "after"})
_WITHOUT = frozenset({"excluding", "excl", "exc", "ex", "without", "before", "pre"})
_ASKING = frozenset({"", "many", "do", "did", "which", "what"})
_BEING = frozenset({"is", "are", "was", "were", "been", "be", "still", "currently"})
_PLACING = frozenset({"in", "for", "from", "with", "at", "on", "to", "via", "among"})
_BEFORE_A_NOUN = frozenset({"", "many", "of", "the", "our", "all", "total", "average", "for", "from", "list", "which"})


def _valued(candidate: Candidate, unused: Positions) -> Positions:
    """Dropped words that other tables have as a value, such as "full time" and "completed"."""
    found = NOWHERE
    for start, end, run in runs(candidate.scope.linking.stems):
        is_a_value = thesaurus().is_a_value(run)
        # The "full" of "full time" may have found a cell that means something else.
        is_dropped = Positions.span(start, end).within(unused | candidate.support.anchors)
        if is_a_value and is_dropped and (Positions.span(start, end) & unused) - candidate.scope.sentence.common:
            found |= Positions.span(start, end)
    return found


def _is_joined(sentence: Sentence, at: int) -> bool:
    return at < len(sentence.words) and sentence.gap(at).strip() in ("", "-")


def _with_its_hyphens(sentence: Sentence, positions: Positions, unused: Positions) -> Positions:
    for at in unused:
        positions |= Positions.at(at).when(sentence.gap(at) == "-" and at - 1 in positions)
    for at in reversed(list(unused)):
        positions |= Positions.at(at).when(at + 1 in positions and sentence.gap(at + 1) == "-")
    return positions


def _narrows(sentence: Sentence, phrase: Positions, nouns: Positions) -> bool:
    """Whether it stands where an adjective does: before a noun, after "are", or as a participle after a noun."""
    start, end = phrase.start, phrase.end
    if end in nouns and _is_joined(sentence, end):
        return True
    is_a_participle = sentence.word(end - 1).endswith("ed") and phrase.shifted(-1) & nouns
    return sentence.word(start - 1) in _BEING or bool(is_a_participle and end == len(sentence.words))


def _unknown_modifiers(sentence: Sentence, unknown: Positions, unused: Positions, nouns: Positions) -> Positions:
    """Any but a lone noun for the rows or a lone verb, which need not be in the tables."""
    found = NOWHERE
    for phrase in sentence.phrases(_with_its_hyphens(sentence, unknown, unused)):
        start, end = phrase.start, phrase.end
        if sentence.word(end).isdecimal() and (sentence.gap(end) in ("", "-") or phrase.overlaps(sentence.capitalised)):
            continue  # The letters of a code.
        is_placed = sentence.word(sentence.before(start)) in _PLACING
        is_a_noun = sentence.word(start - 1) in _ASKING and sentence.word(end - 1).endswith("s")
        if is_placed or end - start > 1 or phrase.overlaps(sentence.capitalised):
            found |= phrase
        elif not is_a_noun and sentence.word(start) != "often":
            found |= phrase.when(_narrows(sentence, phrase, nouns))
    return found


def _states(candidate: Candidate, unused: Positions, nouns: Positions) -> Positions:
    """Known words have other uses too, so "how many opened tickets" is told from "who opened tickets"."""
    sentence = candidate.scope.sentence
    unused -= sentence.at("only", "rows")
    valued = _valued(candidate, unused)
    states = valued | (unused - sentence.common) & (sentence.at(*_STATE_CUES) | (sentence.everything - sentence.cued))
    states |= Positions.of(at for at in unused & sentence.at("verb") if sentence.word(at).endswith("ed"))
    found = unused & sentence.at("net", "gross")
    found |= (
        unused & sentence.at("distinct") & Positions.union(m.positions for _, m in _measures(candidate)).shifted(-1)
    )
    for phrase in sentence.phrases(states):
        lead, end = sentence.word(phrase.start - 1), phrase.end
        is_before_a_noun = end in nouns and _is_joined(sentence, end) and lead in _BEFORE_A_NOUN
        is_a_predicate = (lead in _BEING or len(phrase) > 1) and phrase - sentence.at("verb")
        if is_before_a_noun or (is_a_predicate and phrase.within(valued)):
            found |= phrase
    return found


def _measures(candidate: Candidate) -> Iterator[tuple[Attribute, Mention]]:
    for use in candidate.support.uses:
        if use.mention and use.role in _MEASURE_ROLES and use.attribute.is_numeric:
            yield use.attribute, use.mention


def _basis(words: Sequence[str]) -> str | None:
    """Whether the words speak of an amount that is net or gross of tax."""
    is_of_tax = bool(_TAXES.intersection(words))
    if "net" in words or (is_of_tax and _WITHOUT.intersection(words)):
        return "net"
    return "gross" if "gross" in words or (is_of_tax and _WITH.intersection(words)) else None


def _other_basis(candidate: Candidate) -> Positions:
    """The thesaurus lets "net sales" find Revenue, but only a header or a definition can say that it is net."""
    sentence, found = candidate.scope.sentence, NOWHERE
    asides = [cue.positions for cue in sentence.named("aside")]
    taxed = [aside for aside in asides if _TAXES.intersection(sentence.texts[at] for at in aside)]
    for attribute, mention in _measures(candidate):
        synonyms = definition_of(attribute.graph.table, attribute.name).synonyms
        stated = {_basis([word.text for word in name_words(name)]) for name in (attribute.name, *synonyms)}
        stated |= {"net"} if attribute.is_signed else set()
        for phrase in (mention.positions, *taxed):
            said = _basis([sentence.texts[at] for at in phrase])
            # Pay is gross before tax, where a price is net before tax.
            if said and said not in stated and (phrase.overlaps(sentence.at("net", "gross")) or not any(stated)):
                found |= phrase
    return found


def _small_talk(linking: SchemaLinking) -> Positions:
    """Side remarks, on which the confidence model decides. "Urgent ones only" and "(part-time)" are none."""
    sentence = linking.sentence
    tags, openers = sentence.at("tag"), Positions.of(clause.start for clause in sentence.clauses)
    narrowing = sentence.at("only", "not") - tags | sentence.capitalised - sentence.cued - openers
    remarks = (clause for clause in sentence.clauses if clause.within(linking.side_remarks) and len(clause) > 2)
    return Positions.union(each for each in remarks if not narrowing.overlaps(each)) | linking.side_remarks & tags


def dropped_qualifiers(candidate: Candidate, unknown: Positions) -> Positions:
    """`unknown` holds the words that match nothing in the tables."""
    linking, sentence = candidate.scope.linking, candidate.scope.sentence
    unused = sentence.everything - (candidate.covered | sentence.at("aside") | linking.captioned)
    nouns = linking.named | linking.captioned | candidate.support.named | sentence.at("rows")
    nouns = (nouns | candidate.covered - sentence.cued) - sentence.common
    found = _unknown_modifiers(sentence, unknown, unused, nouns) | _other_basis(candidate)
    found |= _states(candidate, unused - unknown - linking.named, nouns | unknown)
    for at in (unused - sentence.common) & (unknown | linking.named | (sentence.everything - sentence.cued)):
        if sentence.word(lead := sentence.before(at)) in _ADJUSTING:
            found |= Positions.span(lead, at + 1)
    return found - _small_talk(linking)


def opposite_measure(candidate: Candidate) -> Positions:
    """The "unpaid amount" for which the plan takes Paid Amount, or the other way round."""
    denied = candidate.scope.sentence.denials()
    for attribute, mention in _measures(candidate):
        header = [word.text for word in name_words(attribute.name)]
        for at, text in enumerate(candidate.scope.sentence.texts):
            is_opposed = text not in header and any(denies(text, word) or denies(word, text) for word in header)
            is_opposed = is_opposed and at not in candidate.support.anchors
            if (is_opposed or (at in denied and text in header)) and mention.positions.overlaps(
                Positions.span(at, at + 2)
            ):
                return Positions.at(at) | mention.positions
    return NOWHERE
