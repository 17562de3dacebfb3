"""Fits a model's confidence to how often it was right in a run."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

from tabletrace.calibration import Calibration, CalibrationError, Curve
from tabletrace.evaluation.errors import EvaluationError
from tabletrace.evaluation.records import Record
from tabletrace.evaluation.summary import calibration_error
from tabletrace.options import Effort

_FOLDS = 5


def calibrate(records: Sequence[Record], effort: Effort, path: Path) -> str:
    """Writes the calibration, and says what it gains on answers that it was not fitted to."""
    # An answer that `min_confidence` withheld is graded as wrong whatever it was, so it would drag the curve down.
    given = (record for record in records if record.outcome != "ambiguous")
    planned = [record for record in given if record.raw_confidence is not None and record.model]
    marks = [(record.raw_confidence or 0.0, record.right) for record in planned]
    models = sorted({record.model or "" for record in planned})
    if len(models) > 1:
        raise EvaluationError(f"no calibration was written: more than one model answered ({', '.join(models)}).")
    try:
        curve = Curve.fit(marks)
        Calibration(model=models[0], curves={effort: curve}).write(path)
    except CalibrationError as error:
        raise EvaluationError(f"no calibration was written. {error}") from None
    except OSError as error:
        raise EvaluationError(f"cannot write {path}: {error.strerror}.") from None
    after = _held_out_error(marks)
    gain = "too few to cross-validate it" if after is None else f"cross-validated, it is {after:.1f} with the fit"
    return (
        f"Calibrated {models[0]} at {effort} effort on {len(marks):,} answers. Their calibration error is "
        f"{calibration_error(marks):.1f} points; {gain}. To use it, set TABLETRACE_CALIBRATION_FILE={path}."
    )


def _held_out_error(marks: Sequence[tuple[float, bool]]) -> float | None:
    shuffled = Random(0).sample(marks, len(marks))
    held_out = []
    for fold in range(_FOLDS):
        try:
            curve = Curve.fit([mark for place, mark in enumerate(shuffled) if place % _FOLDS != fold])
        except CalibrationError:
            return None
        held_out += [(curve.of(raw), right) for raw, right in shuffled[fold::_FOLDS]]
    return calibration_error(held_out)
