"""The trained weights, and the file that holds them: NumPy arrays, with no pickle."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from tabletrace.builtin.learning.judge import Judge
from tabletrace.builtin.learning.ranker import Weights

SHIPPED = Path(__file__).with_name("weights.npz")
STEP = 1 / 512
"""Weights are stored as whole multiples of this, which makes them compress well."""


@dataclass(frozen=True)
class Model:
    ranker: Weights
    judge: Judge

    @classmethod
    def load(cls, path: Path) -> "Model":
        with np.load(path, allow_pickle=False) as arrays:
            ranker, inputs, outputs = (
                arrays[name] * np.float32(STEP) for name in ("ranker", "judge_inputs", "judge_outputs")
            )
        return cls(ranker, Judge(inputs, outputs))


@cache
def shipped_model() -> Model:
    return Model.load(SHIPPED)
