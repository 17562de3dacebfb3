"""From the answers of the model and of the built-in planner: a calibration, and which planner to use."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, get_args

from pydantic import BaseModel, Field

from tabletrace.calibration import Calibration, Curve
from tabletrace.evaluation.intervals import Rate, rate
from tabletrace.evaluation.model_check.protocol import Finding
from tabletrace.evaluation.records import Record
from tabletrace.evaluation.summary import Cost, cost_of
from tabletrace.options import CONFIDENCE_IN_DOUBT, SURE_ENOUGH, Effort, Options, Planner

LEAST_MARKS = 10
"""Fewer replies than this make no calibration."""
WRONG_COSTS = 3
"""How many right answers one wrong answer outweighs."""

_Served = tuple[Record, float]


class Score(BaseModel):
    accuracy: Rate = Field(description="With no answer withheld.")
    by_tag: dict[str, Rate]
    served_right: int = Field(description="Under the default options, as is `served_wrong`.")
    served_wrong: int

    @property
    def worth(self) -> int:
        return self.served_right - WRONG_COSTS * self.served_wrong


class ModelVerdict(BaseModel):
    format_version: Literal[1] = 1
    model: str
    protocol: list[Finding]
    scores: dict[Planner, Score]
    served_wrong_uncalibrated: int = Field(description="By the planner `llm`, had the model not been checked.")
    cost: Cost
    failures: dict[str, int]
    call_errors: dict[str, int]
    recommended: Literal["llm", "auto"]
    calibration: Calibration | None
    answers: list[Record]


def verdict_on(model: str, protocol: list[Finding], llm: Sequence[Record], builtin: Sequence[Record]) -> ModelVerdict:
    """The two have the same cases in the same order, asked with a `min_confidence` of 0."""
    calibration = _calibration(model, llm)
    by_model = [(record, _held_out_confidence(record, llm) if calibration else _own(record)) for record in llm]
    by_builtin = [(record, _own(record)) for record in builtin]
    by_auto = [_as_auto(*pair) for pair in zip(by_builtin, by_model, strict=True)]
    scores: dict[Planner, Score] = {"llm": _score(by_model), "auto": _score(by_auto), "builtin": _score(by_builtin)}
    return ModelVerdict(
        model=model,
        protocol=protocol,
        scores=scores,
        served_wrong_uncalibrated=_score([(record, _own(record)) for record in llm]).served_wrong,
        cost=cost_of(llm),
        failures=Counter(record.error.code for record in llm if record.error),
        call_errors=Counter(error for record in llm for error in record.call_errors),
        # On a tie, the one that spends fewer tokens.
        recommended="llm" if scores["llm"].worth > scores["auto"].worth else "auto",
        calibration=calibration,
        answers=[*llm, *builtin],
    )


def _marks(records: Sequence[Record]) -> list[tuple[float, bool]]:
    """Replies that come to no answer of the model's own count as a wrong one at even odds. A timeout does not count."""
    replied = (record for record in records if record.error is None or record.error.code == "no_usable_plan")
    return [
        (CONFIDENCE_IN_DOUBT, False) if record.raw_confidence is None else (record.raw_confidence, record.right)
        for record in replied
    ]


def _calibration(model: str, records: Sequence[Record]) -> Calibration | None:
    if len(marks := _marks(records)) < LEAST_MARKS:
        return None
    curve = Curve.fit_cautiously(marks)
    # Only the default effort was measured, so at the others the curve may lower a confidence but not raise one.
    curves = dict.fromkeys(get_args(Effort), curve.model_copy(update={"raises_from": 1.0}))
    return Calibration(model=model, curves=curves | {Options().effort: curve})


def _own(record: Record) -> float:
    return record.confidence or 0.0


def _held_out_confidence(record: Record, records: Sequence[Record]) -> float:
    """By a curve that was fitted without this answer."""
    if record.raw_confidence is None:
        return _own(record)
    return Curve.fit_cautiously(_marks([other for other in records if other is not record])).of(record.raw_confidence)


def _as_auto(builtin: _Served, model: _Served) -> _Served:
    """What the planner `auto` gives: the built-in answer if that is confident, and otherwise the surer of the two."""
    (record, confidence), (_, model_confidence) = builtin, model
    is_confident = record.outcome == "answered" and confidence >= Options().auto_confidence
    return builtin if is_confident or confidence >= model_confidence else model


def _score(answers: Sequence[_Served]) -> Score:
    records = [record for record, _ in answers]
    served = [each.right for each, confidence in answers if each.outcome == "answered" and confidence >= SURE_ENOUGH]
    tags = sorted({tag for record in records for tag in record.tags} & {"hard", "ordinary", "unanswerable"})
    return Score(
        accuracy=rate(record.right for record in records),
        by_tag={tag: rate(record.right for record in records if tag in record.tags) for tag in tags},
        served_right=sum(served),
        served_wrong=len(served) - sum(served),
    )
