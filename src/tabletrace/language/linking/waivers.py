"""Phrases which say that there is no such filter: "cancelled ones included", "whether or not paid"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.words import stems
from tabletrace.views.profile import Profile

_STATES = frozenset(stems("status state outcome stage result"))
_SMALL = r"(?: (?:the|any|all|our|those|ones|that|it|they|is|are|was|were))*"
_INCLUDING = re.compile(rf"(?<!not )(?<!without )\b(?:including|incl|inclusive of){_SMALL}$")
_EVEN = re.compile(rf"\beven(?: if)?{_SMALL}$")
_WHETHER = r"whether(?: or not)?(?:(?: the)? \w+ (?:is|are|was|were))?"
_REGARDLESS = re.compile(rf"\b(?:(?:regardless|irrespective) of(?: {_WHETHER})?|(?=whether or not){_WHETHER}){_SMALL}$")
_ASKS_WHETHER = frozenset({"", "by", "on", "and", "me", "us", "know", "check", "confirm", "see", "say", "out", "show"})
_INCLUDED = re.compile(r"(?:(?!not )\w+ )?(?:included|too|as well|or not)\b")


@dataclass(frozen=True)
class LinkedValue:
    """Words that name a cell or a yes/no column."""

    positions: Positions
    profile: Profile


def _is_a_state(sentence: Sentence, value: LinkedValue) -> bool:
    """ "including returned orders" widens, where "orders including oat milk" narrows."""
    end = value.positions.end
    is_worded_so = sentence.word(end - 1).endswith("ed") or sentence.word(end) == "ones"
    return bool(is_worded_so or value.profile.truth or _STATES.intersection(value.profile.stems))


def _phrase(sentence: Sentence, first: LinkedValue, end: int) -> Positions:
    """The words of the waiver around the values that lie from `first` up to `end`, if there is one."""
    start = first.positions.start
    before = " ".join(sentence.texts[:start])
    for pattern in (_INCLUDING, _EVEN, _REGARDLESS):
        if found := pattern.search(before):
            opening = start - len(found[0].split())
            waives = sentence.opens_a_clause(opening)
            waives |= pattern is _INCLUDING and _is_a_state(sentence, first)
            waives |= pattern is _REGARDLESS and sentence.word(opening - 1) not in _ASKS_WHETHER
            closing = end + 2 * (sentence.texts[end : end + 2] == ["or", "not"]) + (sentence.word(end) == "ones")
            return (
                Positions.span(opening, closing)
                if waives and sentence.word(closing) not in ("only", "alone")
                else NOWHERE
            )
    found = _INCLUDED.match(" ".join(sentence.texts[end:]))
    is_set_off = sentence.opens_a_clause(start) or sentence.opens_a_clause(sentence.before(start) + 1)
    return (
        Positions.span(start, end + len(found[0].split()))
        if found and is_set_off and 0 not in sentence.at("asks")
        else NOWHERE
    )


def find_waivers(sentence: Sentence, values: Sequence[LinkedValue]) -> Iterator[Positions]:
    for first in values:
        kin = sorted({value.positions for value in values if value.profile is first.profile})
        # Beside another value of its column it adds to that one, as in "Kent, including Medway".
        if first.positions != kin[0] or any(stem.startswith("incl") for stem in first.profile.stems):
            continue
        end = first.positions.end
        for other in kin[1:]:
            if Positions.span(end, max(other.start, end)).within(sentence.common):
                end = max(end, other.end)
        if end == kin[-1].end and (phrase := _phrase(sentence, first, end)):
            yield phrase
