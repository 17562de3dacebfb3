"""Fits the confidence model to the choices of rankers that had not seen their cases."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from tabletrace.builtin.learning.judge import BIAS, HIDDEN, SLOTS, Judge, Signs, Verdict
from tabletrace.builtin.learning.ranker import softmax
from tabletrace.tables.graph import Floats

_NETWORKS = 5
_BLOCKS = 40
_CAUTION = 1.5
"""The odds of being right are divided by this, since users' tables are stranger than any that were held out."""
_PASSES, _RATE, _DROPOUT, _LEAST_SEEN = 3, 0.04, 0.3, 6


def _fit_network(examples: Sequence[tuple[Signs, Verdict]], seed: int) -> tuple[Floats, Floats]:
    random, count = np.random.default_rng(seed), len(examples[0][0].numbers)
    seen = np.bincount(np.concatenate([signs.slots for signs, _ in examples]), minlength=SLOTS) >= _LEAST_SEEN
    inputs = np.zeros((SLOTS + count, HIDDEN + len(Verdict)))
    inputs[SLOTS:, :HIDDEN] = random.normal(0, 0.3, (count, HIDDEN))
    outputs = random.normal(0, 0.2, (HIDDEN, len(Verdict)))
    input_squares, output_squares = np.full_like(inputs, 0.5), np.full_like(outputs, 0.5)
    numbered = np.arange(SLOTS, SLOTS + count)
    for index in np.concatenate([random.permutation(len(examples)) for _ in range(_PASSES)]):
        signs, verdict = examples[index]
        slots = signs.slots[seen[signs.slots] & (random.random(len(signs.slots)) > _DROPOUT)]
        places = np.concatenate([slots, numbered])
        values = np.concatenate([np.full(len(slots), 1 / (1 - _DROPOUT)), signs.numbers])
        summed = values @ inputs[places]
        hidden = np.maximum(summed[:HIDDEN], 0)
        error = softmax(hidden @ outputs + summed[HIDDEN:])
        error[verdict] -= 1
        by_input = np.outer(values, np.concatenate([(outputs @ error) * (hidden > 0), error]))
        by_output = np.outer(hidden, error)
        input_squares[places] += by_input**2
        output_squares += by_output**2
        by_input[len(slots) :] *= 3
        inputs[places] -= _RATE * by_input / np.sqrt(input_squares[places])
        outputs -= _RATE * by_output / np.sqrt(output_squares)
    return inputs, outputs


def _fit_networks(examples: Sequence[tuple[Signs, Verdict]], count: int) -> Judge:
    inputs, outputs = zip(*(_fit_network(examples, seed) for seed in range(count)), strict=True)
    return Judge(np.array(inputs, np.float32), np.array(outputs, np.float32))


def _temperature(examples: Sequence[tuple[Signs, Verdict]]) -> float:
    """How much too sure a network is of unseen examples. Neighbours share tables, so whole blocks are held out."""
    is_held_out = [place * min(_BLOCKS, len(examples)) // len(examples) % 4 == 0 for place in range(len(examples))]
    judge = _fit_networks([example for example, out in zip(examples, is_held_out, strict=True) if not out], 1)
    unseen = list(compress(examples, is_held_out))
    logs = np.log([judge.verdicts(signs) for signs, _ in unseen])
    truths = logs[np.arange(len(unseen)), [verdict for _, verdict in unseen]]
    return min(np.arange(1, 2, 0.05).tolist(), key=lambda t: (np.logaddexp.reduce(logs / t, axis=1) - truths / t).sum())  # type: ignore[no-any-return]


def fit_judge(examples: Sequence[tuple[Signs, Verdict]]) -> Judge:
    judge, temperature = _fit_networks(examples, _NETWORKS), np.float32(_temperature(examples))
    judge.inputs[:, :, HIDDEN:] /= temperature
    judge.inputs[:, BIAS, HIDDEN + Verdict.RIGHT] -= np.log(_CAUTION)
    return Judge(judge.inputs, judge.outputs / temperature)
