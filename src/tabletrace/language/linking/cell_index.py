"""The words and spellings by which a column's cells are looked up."""

import re
from collections import defaultdict
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from rapidfuzz import process
from rapidfuzz.distance import OSA

from tabletrace.lexicon.words import JOINERS, fold, words
from tabletrace.tables.graph import CellNodes

_INDEXED_WORDS = 60
_SCRAMBLED = re.compile(r"(?=\S{16,}$)(?:\S*?\d[-_]?[A-Za-z]){3}|[\da-fA-F-]{24,}$")
"""A UUID, a hash or a token, whose pieces mean nothing."""
_PUNCTUATION = re.compile(r"[\W_]+")


def letters_of(text: str) -> str:
    return _PUNCTUATION.sub("", fold(text))


class CellIndex:
    """The words of a column's text cells."""

    def __init__(self, nodes: CellNodes) -> None:
        self.stems: dict[int, tuple[str, ...]] = {}
        self.by_stem: dict[str, set[int]] = defaultdict(set)
        self.by_whole: dict[str, set[int]] = defaultdict(set)
        self.by_initials: dict[str, set[int]] = defaultdict(set)
        self.by_letters: dict[str, list[int]] = defaultdict(list)
        """By all of a cell's letters and digits."""
        spelt: set[str] = set()
        for cell, text in enumerate(nodes.texts):
            if nodes.column.type != "text" and nodes.values[cell] is not None:
                continue
            self.by_letters[letters_of(text)].append(cell)
            if _SCRAMBLED.match(text):
                continue
            found = words(text)[:_INDEXED_WORDS]
            self.stems[cell] = tuple(word.stem for word in found)
            for word in found:
                self.by_stem[word.stem].add(cell)
                if len(word.text) >= 4 and not word.is_number:
                    spelt.add(word.text)
            self.by_whole["".join(word.text for word in found)].add(cell)
            named = [word for word in found if word.text not in JOINERS]
            if 2 <= len(named) <= 5 and not any(word.is_number for word in named):
                self.by_initials["".join(word.text[0] for word in named)].add(cell)
        self.spelt: dict[str, list[str]] = defaultdict(list)
        for text in sorted(spelt):
            self.spelt[text[0]].append(text)


_indexes: WeakKeyDictionary[CellNodes, CellIndex] = WeakKeyDictionary()


def index_of(nodes: CellNodes) -> CellIndex:
    if nodes not in _indexes:
        _indexes[nodes] = CellIndex(nodes)
    return _indexes[nodes]


def near_spellings(text: str, known: Sequence[str]) -> list[str]:
    """Known words that a slip of the hand could have turned into this one. "Austria" is too far from "Australia"."""
    if len(text) < 4 or not text.isalpha():
        return []
    found = process.extract(text, known, scorer=OSA.distance, score_cutoff=2 if len(text) >= 9 else 1, limit=3)
    return [
        word
        for word, _, _ in found
        if word[0] == text[0] and (len(text) >= 6 or len(word) > len(text) or sorted(word) == sorted(text))
    ]
