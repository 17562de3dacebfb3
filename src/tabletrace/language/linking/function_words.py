"""Tells a function word from a code that is spelt like it: "in" from IN, "us" from US."""

import re
from dataclasses import dataclass

from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.language.sentence import Sentence

_PRONOUNS = frozenset({"i", "me", "we", "us", "it", "he", "she", "him", "her", "you", "who"})
_PREPOSITIONS = frozenset({"in", "on", "at", "to", "by", "of", "for", "per", "via", "from", "with", "as", "during"})
_CONJUNCTIONS = frozenset({"and", "or", "but", "nor", "if", "so", "than", "vs", "versus"})
_DETERMINERS = frozenset({"the", "an", "my", "our", "his", "its", "no", "any", "all"})
_COPULAS = frozenset({"is", "are", "was", "were", "am", "be", "equals", "=", "!=", "not"})
FUNCTION_WORDS = _PRONOUNS | _PREPOSITIONS | _CONJUNCTIONS | _DETERMINERS | {
    "a", "is", "are", "was", "am", "be", "do", "did", "has", "had", "can", "not", "how",
}  # fmt: skip

_SHORT_CODE = re.compile(r"[A-Z]{1,3}")
_QUOTES = frozenset("\"'“”‘’`")


def is_a_short_code(cell: str) -> bool:
    return bool(_SHORT_CODE.fullmatch(cell.strip()))


@dataclass(frozen=True)
class Place:
    """Where a function word stands in its question."""

    sentence: Sentence
    at: int
    names: Positions
    """The words that name any column or table."""
    column: Positions = NOWHERE
    """The words that name the column which has the code."""
    peers: Positions = NOWHERE
    """The words that are other cells of that column."""

    @property
    def holds_a_value(self) -> bool:
        return self._is_marked or self._follows_its_column or self._is_listed or self._stands_as_a_noun

    @property
    def _is_marked(self) -> bool:
        """By quotes, or by capitals that neither the whole question nor plain English explains."""
        sentence, at = self.sentence, self.at
        typed = sentence.quote(Positions.at(at))
        is_quoted = sentence.gap(at)[-1:] in _QUOTES and sentence.text[sentence.words[at].end :][:1] in _QUOTES
        is_usual = sentence.text.isupper() or typed == "I" or (at == 0 and len(typed) == 1)
        return is_quoted or (typed.isupper() and not is_usual)

    @property
    def _ends_its_phrase(self) -> bool:
        """Whether it lacks the noun that a preposition, an article or a conjunction would need after it."""
        following = self.sentence.word(self.at + 1)
        is_set_off = bool(set(self.sentence.gap(self.at + 1)) & set(",;?)"))
        return not following or is_set_off or following in _PREPOSITIONS | _CONJUNCTIONS

    @property
    def _follows_its_column(self) -> bool:
        """ "country is in" and "grade a", but not "by country in 2024" or "which country is it"."""
        sentence, last = self.sentence, self.at - 1
        while sentence.word(last) in _COPULAS:
            last -= 1
        if last not in self.column:
            return False
        first = next(phrase.start for phrase in sentence.phrases(self.column) if last in phrase)
        is_asked_for = sentence.word(first - 1) in ("which", "what", "by", "per", "each", "every")
        is_a_label = len(sentence.word(self.at)) == 1 and last == self.at - 1
        return not is_asked_for and (self._ends_its_phrase or is_a_label or sentence.word(self.at - 1) == "=")

    @property
    def _is_listed(self) -> bool:
        """The "or" of "ca, or and wa", but not that of "ca or wa"."""
        sentence, at = self.sentence, self.at

        def joins(step: int) -> bool:
            has_a_comma = "," in sentence.gap(at + (step > 0)) and at + step in self.peers
            is_joined = sentence.word(at + step) in _CONJUNCTIONS and at + 2 * step in self.peers
            return has_a_comma or is_joined

        return joins(1) or (joins(-1) and self._ends_its_phrase)

    @property
    def _stands_as_a_noun(self) -> bool:
        """ "in the us", "total us sales" and "customers in or", but not "bought from us" or "which one is it in"."""
        sentence, at = self.sentence, self.at
        before = sentence.word(at - 1)
        if sentence.word(at) in _PRONOUNS:
            opens_a_name = at == 0 or before in _PREPOSITIONS or at - 1 in sentence.at("count", "sum", "average")
            is_a_place = before == "in" and not (sentence.quoted or "with" in sentence.texts[:at])
            is_a_subject = sentence.word(at) in ("i", "we", "he", "she", "you", "who")
            return before in ("the", "our") or (
                not is_a_subject and (is_a_place or (opens_a_name and at + 1 in self.names))
            )
        # "Which country" may be the noun of a preposition that is left at the end.
        is_stranded = any(
            text in ("which", "what", "who") and place + 1 in self.names | self.column
            for place, text in enumerate(sentence.texts[:at])
        )
        is_governed = before in ("the", "in", "from", "for") or (before in _COPULAS and not sentence.word(at + 1))
        # In "in or after 2020" a conjunction joins two prepositions.
        is_joining = sentence.word(at) in _CONJUNCTIONS and sentence.word(at + 1) in _PREPOSITIONS - {"in", "by"}
        return is_governed and self._ends_its_phrase and not (is_stranded or is_joining)
