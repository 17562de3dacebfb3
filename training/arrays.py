"""Writes NumPy arrays to a file, with no pickle and no timestamp, so that the same arrays give the same bytes."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabletrace.builtin.learning.model import STEP, Model


def save_arrays(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            entry = zipfile.ZipInfo(f"{name}.npy")
            entry.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(entry, "w") as file:
                np.save(file, array, allow_pickle=False)


def save_model(model: Model, path: Path) -> None:
    arrays = {"ranker": model.ranker, "judge_inputs": model.judge.inputs, "judge_outputs": model.judge.outputs}
    save_arrays(path, {name: np.round(weights / STEP).astype(np.int16) for name, weights in arrays.items()})
