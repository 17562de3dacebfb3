"""The ranker: a log-linear model over hashed features."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tabletrace.builtin.learning.features import Encoded, Hashes
from tabletrace.tables.graph import Floats, Ints

BITS = 23
Weights = NDArray[np.float32]
CROSS_SCALE = 0.3
"""Crossed features are many and sparse; a small value makes them learn more slowly than plain ones."""


def _slots(codes: Hashes) -> Ints:
    return ((codes * np.uint32(2654435761)) >> np.uint32(32 - BITS)).astype(np.intp)


@dataclass
class Layout:
    """Where one question's features lie in the weights."""

    plain: Ints
    starred: Ints
    crossed: Ints
    words: Floats
    starts: Ints

    @classmethod
    def of(cls, encoded: Encoded) -> "Layout":
        starred = np.flatnonzero(encoded.features & 1)
        mixed = encoded.features[starred, None] * np.uint32(0x85EBCA6B) + encoded.question
        words = (encoded.unused[:, None] >> np.arange(encoded.word_count) & 1).astype(np.float64)
        ends = np.cumsum(encoded.sizes, dtype=np.intp)
        return cls(
            _slots(encoded.features), starred, _slots(mixed ^ mixed >> np.uint32(15)), words, ends - encoded.sizes
        )


def scores_in(weights: Weights, encoded: Encoded, layout: Layout) -> Floats:
    by_feature = weights[layout.plain].astype(np.float64)
    by_feature[layout.starred] += CROSS_SCALE * weights[layout.crossed].sum(axis=1)
    by_group = np.add.reduceat(by_feature[encoded.members], layout.starts)
    unused = layout.words @ by_group[: encoded.word_count]
    return by_group[encoded.groups].sum(axis=1) + unused + encoded.priors  # type: ignore[no-any-return]


def score(weights: Weights, encoded: Encoded) -> Floats:
    return scores_in(weights, encoded, Layout.of(encoded))


def softmax(scores: Floats) -> Floats:
    raised = np.exp(scores - scores.max())
    return raised / raised.sum()  # type: ignore[no-any-return]
