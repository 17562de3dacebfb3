"""Hybrid retrieval over one branch of a bank, in memory."""

import math
from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tabletrace.lexicon.words import stems
from tabletrace.skills.embeddings import Vector

_K1 = 1.2
_B = 0.75
_COMMON_SHARE = 8


@dataclass(frozen=True)
class Hit:
    skill_id: str
    score: float
    dense: float | None
    lexical: float


class BranchIndex:
    """The skills of one operation and polarity. A changed skill takes a new slot, so nothing is ever moved."""

    def __init__(self) -> None:
        self._ids: list[str] = []
        self._slots: dict[str, int] = {}
        self._vectors: Vector = np.zeros((0, 0), dtype=np.float32)
        self._lengths = array("f")
        self._present = array("b")
        self._active = array("b")
        self._embedded = array("b")
        self._postings: defaultdict[str, tuple[array[int], array[float]]] = defaultdict(
            lambda: (array("q"), array("f"))
        )
        self._weights: dict[str, tuple[NDArray[np.int64] | slice, Vector, float]] = {}
        self._mean_length: float | None = None

    @property
    def wasteful(self) -> bool:
        """Whether most slots are dead, so that it is worth building again."""
        return len(self._ids) > 2 * len(self._slots) + 1000

    def put(self, skill_id: str, text: str, vector: Vector | None, active: bool) -> None:
        self.remove(skill_id)
        slot = self._slots[skill_id] = len(self._ids)
        terms = stems(text)
        for term, count in Counter(terms).items():
            slots, counts = self._postings[term]
            slots.append(slot)
            counts.append(count)
        self._ids.append(skill_id)
        self._lengths.append(len(terms))
        self._present.append(True)
        self._active.append(active)
        self._embedded.append(self._put_vector(slot, vector))

    def _put_vector(self, slot: int, vector: Vector | None) -> bool:
        rows, width = self._vectors.shape
        width = width or (0 if vector is None else len(vector))
        if slot >= rows or width != self._vectors.shape[1]:
            grown = np.zeros((max(rows, slot + slot // 2 + 16), width), dtype=np.float32)
            grown[:rows, : self._vectors.shape[1]] = self._vectors
            self._vectors = grown
        if vector is None or len(vector) != width:
            return False
        self._vectors[slot] = vector
        return True

    def remove(self, skill_id: str) -> None:
        self._weights.clear()
        self._mean_length = None
        if (slot := self._slots.pop(skill_id, None)) is not None:
            self._present[slot] = self._active[slot] = False

    def best(
        self, text: str, vector: Vector | None, count: int, dense_weight: float, *, only_active: bool = True
    ) -> list[Hit]:
        """Score = α · Sem + (1 − α) · Lex (SkillTGR, equation 14), or Lex alone where a vector is missing."""
        if not self._slots:
            return []
        lexical = self._lexical(stems(text))
        scores, dense = lexical, None
        if vector is not None and len(vector) == self._vectors.shape[1]:
            # `@` would start BLAS's threads, which then spin on the cores that questions and the database need.
            dense = np.vecdot(self._vectors[: len(self._ids)], vector)
            scores = np.where(_mask(self._embedded), dense_weight * dense + (1 - dense_weight) * lexical, lexical)
        scores = np.where(_mask(self._active if only_active else self._present), scores, -np.inf)
        hits = []
        for _ in range(count):
            slot = int(scores.argmax())
            if scores[slot] == -np.inf:
                break
            similarity = float(dense[slot]) if dense is not None and self._embedded[slot] else None
            hits.append(Hit(self._ids[slot], float(scores[slot]), similarity, float(lexical[slot])))
            scores[slot] = -np.inf
        return hits

    def _lexical(self, terms: tuple[str, ...]) -> Vector:
        """BM25 has no upper bound, so it is divided by what the text would score against itself.

        Dividing by the best score instead would give some skill full marks however little it matched.
        """
        scores = np.zeros(len(self._ids), dtype=np.float32)
        own = 0.0
        for term, count in Counter(terms).items():
            rarity = self._rarity(0)
            if term in self._postings:
                slots, weights, rarity = self._weights.get(term) or self._weigh(term)
                scores[slots] += weights
            own += rarity * count * (_K1 + 1) / (count + _K1 * (1 - _B + _B * len(terms) / self._mean()))
        scores /= own or 1
        return scores.clip(max=1, out=scores)

    def _weigh(self, term: str) -> tuple[NDArray[np.int64] | slice, Vector, float]:
        slots, counts = np.array(self._postings[term][0]), np.array(self._postings[term][1])
        rarity = self._rarity(int(_mask(self._present)[slots].sum()))
        lengths = np.array(self._lengths)[slots] / self._mean()
        weights = (rarity * counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * lengths))).astype(np.float32)
        self._weights[term] = (slots, weights, rarity)
        if len(slots) * _COMMON_SHARE > len(self._ids):
            # Adding a whole row is several times quicker than scattering into much of it.
            row = np.zeros(len(self._ids), dtype=np.float32)
            row[slots] = weights
            self._weights[term] = (slice(None), row, rarity)
        return self._weights[term]

    def _rarity(self, holders: int) -> float:
        return math.log(1 + (len(self._slots) - holders + 0.5) / (holders + 0.5))

    def _mean(self) -> float:
        if self._mean_length is None:
            self._mean_length = float(np.array(self._lengths)[_mask(self._present)].mean()) or 1.0
        return self._mean_length


def _mask(flags: "array[int]") -> NDArray[np.bool_]:
    # A copy, since an array cannot grow while a view of it is alive.
    return np.frombuffer(flags.tobytes(), dtype=np.bool_)
