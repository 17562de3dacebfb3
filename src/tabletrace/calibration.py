"""Turns the confidence of a model's answers into a probability, by a curve fitted on that model's own results."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Protocol, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tabletrace.options import CONFIDENCE_IN_DOUBT, Effort
from tabletrace.result import Result

LEAST_CASES = 30

_EDGE = 0.005
_RIDGE = 0.01
_STEEPEST = 15
"""Confidences that barely differ can part right from wrong by chance, and would make the curve a cliff."""
_PRIOR_VARIANCES = (1.0, 4.0)
"""Of a cautious curve's slope about 1, and of its shift about 0, in logits."""
_ANSWERS_TO_RAISE = 3


class CalibrationError(ValueError):
    """A calibration cannot be fitted or read."""


class _Value(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Curve(_Value):
    """Platt scaling: sigmoid(slope * logit(raw) + intercept). It never reverses the order of two answers."""

    slope: float = Field(ge=0, le=100)
    intercept: float = Field(ge=-100, le=100)
    cases: int = Field(ge=1, description="How many answers it was fitted on.")
    raises_from: float = Field(0, ge=0, le=1, description="A raw confidence below this is never raised.")

    @classmethod
    def fit(cls, marks: Sequence[tuple[float, bool]]) -> Self:
        """From each answer's `raw_confidence` and whether it was right."""
        if len(marks) < LEAST_CASES:
            raise CalibrationError(f"A calibration needs {LEAST_CASES} answers by the model; there are {len(marks)}.")
        right = sum(is_right for _, is_right in marks)
        # Platt's targets stop short of 0 and 1, so that a sample with no wrong answer does not promise certainty.
        targets = np.array([(right + 1) / (right + 2) if ok else 1 / (len(marks) - right + 2) for _, ok in marks])
        logits = np.array([_logit(raw) for raw, _ in marks])
        inputs = np.column_stack([logits - logits.mean(), np.ones(len(marks))])
        ridge, weights = np.diag([_RIDGE, 0.0]), np.zeros(2)
        # A quarter bounds the logistic curvature, so these steps converge where Newton's can overshoot.
        step = np.linalg.inv(inputs.T @ inputs / 4 + ridge)
        for _ in range(2000):
            predicted = 1 / (1 + np.exp(-inputs @ weights))
            weights -= step @ (inputs.T @ (predicted - targets) + ridge @ weights)
            weights[0] = np.clip(weights[0], 0, _STEEPEST)
        slope, at_mean = map(float, weights)
        return cls(slope=round(slope, 4), intercept=round(at_mean - slope * float(logits.mean()), 4), cases=len(marks))

    @classmethod
    def fit_cautiously(cls, marks: Sequence[tuple[float, bool]]) -> Self:
        """For a few answers, to questions that are not the user's own.

        It starts from the curve that changes nothing, may only get steeper, and is then lowered by one standard error.
        It raises no confidence that is in doubt, or lower than those of all but two right answers.
        """
        logits, right = np.array([_logit(raw) for raw, _ in marks]), np.array([ok for _, ok in marks], dtype=float)
        inputs = np.column_stack([logits - logits.mean(), np.ones(len(marks))])
        prior, changes = 1 / np.array(_PRIOR_VARIANCES), np.zeros(2)
        # The inputs are centred, so the bound on the curvature is diagonal.
        step = 1 / ((inputs**2).sum(axis=0) / 4 + prior)
        for _ in range(500):
            predicted = 1 / (1 + np.exp(-(logits + inputs @ changes)))
            changes -= step * (inputs.T @ (predicted - right) + prior * changes)
            changes[0] = np.clip(changes[0], 0, _STEEPEST)
        error = 1 / math.sqrt(float(predicted @ (1 - predicted) + prior[1]))
        steeper, shift = map(float, changes)
        borne_out = sorted(raw for raw, ok in marks if ok and raw > CONFIDENCE_IN_DOUBT)[_ANSWERS_TO_RAISE - 1 :]
        return cls(
            slope=round(1 + steeper, 4),
            intercept=round(shift - error - steeper * float(logits.mean()), 4),
            cases=len(marks),
            raises_from=min(borne_out, default=1),
        )

    def of(self, raw: float) -> float:
        fitted = round((1 + math.tanh((self.slope * _logit(raw) + self.intercept) / 2)) / 2, 3)
        return min(fitted, raw) if raw < self.raises_from else fitted


class Calibrator(Protocol):
    def applied(self, result: Result, model: str | None, effort: Effort, most: float = 1.0) -> Result: ...


class Calibration(_Value):
    """One model's curves, in a file or in the store. Each effort has its own, since each gathers other evidence."""

    format_version: Literal[1] = 1
    model: str = Field(min_length=1, description="The name that the model is served under.")
    curves: dict[Effort, Curve] = Field(min_length=1)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except OSError as error:
            raise CalibrationError(f"{path} cannot be read: {error.strerror}.") from None
        except ValidationError as error:
            problem = error.errors()[0]
            why = ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]]))
            raise CalibrationError(f"{path} is not a calibration from `tabletrace eval` ({why}).") from None

    def write(self, path: Path) -> None:
        """Keeps the file's curves for other efforts, if they are for the same model."""
        earlier = self.read(path) if path.exists() else self
        curves = {**(earlier.curves if earlier.model == self.model else {}), **self.curves}
        path.write_text(self.model_copy(update={"curves": curves}).model_dump_json(indent=2) + "\n", encoding="utf-8")

    def applied(self, result: Result, model: str | None, effort: Effort, most: float = 1.0) -> Result:
        """The result as it was, unless this model planned it at an effort that has a curve. It gets at most `most`."""
        curve = self.curves.get(effort)
        if curve is None or model != self.model or result.raw_confidence is None:
            return result
        confidence = min(curve.of(result.raw_confidence), most)
        # The curve is fitted on chosen answers. The others share what is left, and none outranks the chosen one.
        left = min(1.0, (1 - confidence) / (sum(other.confidence for other in result.alternatives) or 1))
        alternatives = [
            other.model_copy(update={"confidence": min(round(other.confidence * left, 3), confidence)})
            for other in result.alternatives
        ]
        return result.model_copy(update={"confidence": confidence, "calibrated": True, "alternatives": alternatives})


class Calibrations:
    """All that a process knows of. The first with a curve for the model and the effort is used."""

    def __init__(self, configured: Calibration | None, stored: Sequence[Calibration] = ()) -> None:
        self._configured = [configured] if configured else []
        self.stored = stored
        """Replaced as the store changes."""

    def applied(self, result: Result, model: str | None, effort: Effort, most: float = 1.0) -> Result:
        for calibration in (*self._configured, *self.stored):
            if calibration.model == model and effort in calibration.curves:
                return calibration.applied(result, model, effort, most)
        return result


def _logit(probability: float) -> float:
    bounded = min(max(probability, _EDGE), 1 - _EDGE)
    return math.log(bounded / (1 - bounded))
