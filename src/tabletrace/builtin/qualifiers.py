"""Words that narrow the rows or the figure, and that a plan drops: "part-time staff", "net revenue", "after tax"."""

from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.lexicon.lists import runs, thesaurus
from tabletrace.builtin.lexicon.opposites import denies
from tabletrace.builtin.wording.sentence import Sentence
from tabletrace.tables.words import each_of, first_of, name_words, span, union

_STATE_CUES = ("net", "gross", "late", "missing", "staying", "won", "lost", "repeated", "negative", "weekend")
_ADJUSTING = frozenset(
    {"including", "incl", "inc", "excluding", "excl", "ex", "plus", "before", "after", "pre", "post"}
)
_BEING = frozenset({"is", "are", "was", "were", "been", "be", "still", "currently"})
_PLACING = frozenset({"in", "for", "from", "with", "at", "on", "to", "via", "among"})
_BEFORE_A_NOUN = frozenset({"", "many", "of", "the", "our", "all", "total", "average", "for", "from", "list", "which"})


def _valued(candidate: Candidate, unused: int) -> int:
    """Dropped words that other tables have as a value, such as "full time" and "completed"."""
    found = 0
    for start, end, run in runs(candidate.scope.grounding.stems):
        is_a_value = any(c >= thesaurus().first_value for c in thesaurus().by_name.get(run, ()))
        if is_a_value and not span(start, end) & ~unused and span(start, end) & ~candidate.scope.sentence.common:
            found |= span(start, end)
    return found


def _is_joined(sentence: Sentence, at: int) -> bool:
    return at < len(sentence.words) and sentence.gap(at).strip() in ("", "-")


def _with_its_hyphens(sentence: Sentence, positions: int, unused: int) -> int:
    for at in each_of(unused):
        positions |= (sentence.gap(at) == "-" and positions >> (at - 1) & 1) << at
    for at in reversed(each_of(unused)):
        positions |= (positions >> (at + 1) & 1 and sentence.gap(at + 1) == "-") << at
    return positions


def _narrows(sentence: Sentence, phrase: int, nouns: int) -> bool:
    """Whether it stands where an adjective does: before a noun, after "are", or as a participle after a noun."""
    start, end = first_of(phrase), phrase.bit_length()
    if nouns >> end & 1 and _is_joined(sentence, end):
        return True
    is_a_participle = sentence.word(end - 1).endswith("ed") and phrase >> 1 & nouns
    return sentence.word(start - 1) in _BEING or bool(is_a_participle and end == len(sentence.words))


def dropped_qualifiers(candidate: Candidate, unknown: int) -> int:
    """`unknown` holds the words that match nothing in the tables."""
    grounding, sentence = candidate.scope.grounding, candidate.scope.sentence
    unused = sentence.everything & ~(candidate.covered | sentence.at("aside") | grounding.captioned)
    nouns = grounding.named | grounding.captioned | candidate.support.named | sentence.at("rows")
    nouns = (nouns | candidate.covered & ~sentence.cued) & ~sentence.common
    found = 0
    for phrase in sentence.phrases(_with_its_hyphens(sentence, unknown, unused)):
        is_placed = sentence.word(sentence.before(first_of(phrase))) in _PLACING
        if is_placed or phrase.bit_count() > 1 or phrase & sentence.capitalised or _narrows(sentence, phrase, nouns):
            found |= phrase
    # These have other uses too, so "who opened tickets" is told from "how many opened tickets".
    states = _valued(candidate, unused) | unused & ~sentence.common & (sentence.at(*_STATE_CUES) | ~sentence.cued)
    states |= union(1 << at for at in each_of(unused & sentence.at("verb")) if sentence.word(at).endswith("ed"))
    for phrase in sentence.phrases(states & ~unknown & ~grounding.named):
        start, end = first_of(phrase), phrase.bit_length()
        is_before_a_noun = (nouns | unknown) >> end & 1 and _is_joined(sentence, end)
        is_a_predicate = sentence.word(start - 1) in _BEING or phrase.bit_count() > 1
        if phrase & sentence.at("net", "gross") or (is_before_a_noun and sentence.word(start - 1) in _BEFORE_A_NOUN):
            found |= phrase
        elif is_a_predicate and phrase & ~sentence.at("verb") and not phrase & ~_valued(candidate, unused):
            found |= phrase
    for at in each_of(unused & ~sentence.common & (unknown | grounding.named | ~sentence.cued)):
        if sentence.word(lead := sentence.before(at)) in _ADJUSTING:
            found |= span(lead, at + 1)
    return found


def opposite_figure(candidate: Candidate) -> int:
    """The "unpaid amount" for which the plan takes Paid Amount, or the other way round."""
    sentence = candidate.scope.sentence
    for use in (use for use in candidate.support.uses if use.role in ("measured", "sorted", "read", "compared")):
        header = [word.text for word in name_words(use.attribute.name)]
        for at, text in enumerate(sentence.texts):
            is_opposed = any(denies(text, word) or denies(word, text) for word in header)
            is_beside = use.mention and use.mention.positions & 3 << at
            if is_opposed and is_beside and text not in header and not candidate.support.anchors >> at & 1:
                return 1 << at | (use.mention.positions if use.mention else 0)
    return 0
