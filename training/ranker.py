"""Fits the ranker's weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabletrace.builtin.learning.features import Encoded
from tabletrace.builtin.learning.ranker import BITS, CROSS_SCALE, Layout, Weights, scores_in, softmax
from tabletrace.tables.graph import Mask

_LEAST_PLAIN, _LEAST_CROSSED = 3, 10
_RATE = 0.17
_DROPOUT = 0.3
"""The share of a question's words that is hidden at each update, so that no one word is leant on."""
_PASSES = 5
_CAUTION = 1.5
"""AdaGrad's starting sum of squares: the more, the less a rare feature moves."""


@dataclass
class Lesson:
    encoded: Encoded
    right: Mask
    """The candidates that give the expected answer, and are most like the case's SQL where it has some."""
    weight: float = 1.0


def _learnable(lessons: Sequence[Lesson]) -> Mask:
    """Features that right candidates seldom have would only memorise their questions."""
    counts = np.zeros(1 << BITS, np.float32)
    for lesson in lessons:
        encoded, layout = lesson.encoded, Layout.of(lesson.encoded)
        counts[layout.plain] += 1 / _LEAST_PLAIN
        used = np.zeros(len(encoded.sizes), np.bool_)
        used[encoded.groups[lesson.right]] = used[: encoded.word_count] = True
        present = np.zeros(len(encoded.features), np.bool_)
        present[encoded.members[np.repeat(used, encoded.sizes)]] = True
        counts[layout.crossed[present[layout.starred]]] += 1 / _LEAST_CROSSED
    return counts >= 0.999


def fit(lessons: Sequence[Lesson], seed: int = 0) -> Weights:
    """Maximises the summed probability of the right candidates, by AdaGrad with averaging over the last passes."""
    lessons = [lesson for lesson in lessons if lesson.right.any() and not lesson.right.all()]
    rates = _learnable(lessons) * np.float32(_RATE)
    weights, squares = np.zeros(1 << BITS, np.float32), np.full(1 << BITS, _CAUTION, np.float32)
    total, snapshots = np.zeros(1 << BITS, np.float32), 0
    random = np.random.default_rng(seed)
    for done in range(_PASSES):
        for place, index in enumerate(random.permutation(len(lessons)), 1):
            lesson = lessons[index]
            encoded, layout = lesson.encoded, Layout.of(lesson.encoded)
            layout.crossed = layout.crossed[:, random.random(len(encoded.question)) > _DROPOUT]
            scores = scores_in(weights, encoded, layout)
            pull = lesson.weight * (softmax(np.where(lesson.right, scores, -np.inf)) - softmax(scores))
            by_group = np.bincount(encoded.groups.ravel(), np.repeat(pull, encoded.groups.shape[1]), len(encoded.sizes))
            by_group[: encoded.word_count] = pull @ layout.words
            by_feature = np.bincount(encoded.members, np.repeat(by_group, encoded.sizes), len(encoded.features))
            moving = np.abs(by_feature[layout.starred]) > 1e-3
            crossed = layout.crossed[moving]
            slots = np.concatenate([layout.plain, crossed.ravel()])
            gradient = np.concatenate([by_feature, np.repeat(by_feature[layout.starred][moving], crossed.shape[1])])
            squares[slots] = grown = squares[slots] + gradient**2
            step = rates[slots] * gradient / np.sqrt(grown)
            step[len(by_feature) :] *= CROSS_SCALE * 1.5
            weights[slots] += step
            if done and place % (len(lessons) // 4 or 1) == 0:
                total, snapshots = total + weights, snapshots + 1
    return total / np.float32(snapshots or 1)
