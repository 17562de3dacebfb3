"""A vector for each common word, so that "timetabled" can be seen to be near "scheduled" with no model to run."""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tabletrace.lexicon.words import stem

SHIPPED = Path(__file__).with_name("vectors.npz")
Matrix = NDArray[np.float32]
_KIN_LETTERS, _KIN_LIKENESS = 4, 0.38


class Vectors:
    def __init__(self, words: Sequence[str], matrix: NDArray[np.int8]) -> None:
        self._matrix = matrix
        self._places = {word: place for place, word in enumerate(words)}

    def _place(self, word: str) -> int:
        return self._places[word] if word in self._places else self._stem_places.get(stem(word), -1)

    @cached_property
    def _stem_places(self) -> dict[str, int]:
        return {stem(word): self._places[word] for word in sorted(self._places, key=len, reverse=True)}

    def knows(self, word: str) -> bool:
        """Whether it is a real word or a common name, rather than a slip or a code."""
        return word in self._places

    def of(self, words: Iterable[str]) -> Matrix:
        """A row of unit length for each word, or of zeros where the word is unknown."""
        places = np.array([self._place(word) for word in words], np.intp)
        return (self._matrix[places] * (places[:, None] >= 0) / 127).astype(np.float32)

    def are_kin(self, first: str, second: str) -> bool:
        """Whether they are forms of one word that the stemmer misses, such as "denial" and "denied".

        Opposites are near in meaning too, so the words must also begin alike.
        """
        if len(first) <= _KIN_LETTERS or first[:_KIN_LETTERS] != second[:_KIN_LETTERS]:
            return False
        a, b = self.of((first, second))
        return float(a @ b) >= _KIN_LIKENESS


@cache
def vectors() -> Vectors:
    with np.load(SHIPPED, allow_pickle=False) as arrays:
        return Vectors(arrays["words"].tobytes().decode().split(), arrays["matrix"])
