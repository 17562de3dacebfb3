"""A run's figures, as `report.json` holds them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from statistics import fmean
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from tabletrace.evaluation.intervals import Difference, Rate, difference, rate
from tabletrace.evaluation.records import Record
from tabletrace.evaluation.variants import Variant
from tabletrace.options import Options

_THRESHOLDS = [step / 20 for step in range(20)] + [0.99]
_BINS = 10


class Slice(BaseModel):
    """Some of the answers: their share of all cases, and how many of them are right."""

    coverage: Rate
    precision: Rate


class ConfidenceSlice(Slice):
    confidence: float = Field(description="The answers at this confidence or above.")


class Cost(BaseModel):
    """Means for a question. Seconds leave out the upload and the queue."""

    model_calls: float
    prompt_tokens: float
    cached_tokens: float
    completion_tokens: float
    median_seconds: float
    p95_seconds: float


class Critic(BaseModel):
    reviewed: Rate
    corrected: Rate = Field(description="Of the reviewed answers that were wrong, those that came out right.")
    degraded: Rate = Field(description="Of the reviewed answers that were right, those that came out wrong.")


class VariantSummary(Variant):
    accuracy: Rate
    served_wrong: Rate = Field(description="Of all cases, those that were answered, and wrongly.")
    difference: Difference | None
    by_operation: dict[str, Rate]
    by_tag: dict[str, Rate]
    outcomes: dict[str, int]
    failures: dict[str, int]
    by_confidence: list[ConfidenceSlice]
    no_tokens: Slice = Field(description="What `auto` answers without the model: confident answers with no call.")
    calibration_error: float | None = Field(description="In points, over the answers that have a confidence.")
    uncalibrated: int = Field(description="Answers whose confidence is no probability.")
    critic: Critic
    cost: Cost
    tables_cut: int = Field(description="Cases whose rows did not all fit in a baseline's prompt.")


class Report(BaseModel):
    format_version: Literal[1] = 1
    tabletrace: str = Field(default_factory=lambda: version("tabletrace"))
    created_at: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    source: str
    service: str
    seed: int
    models: list[str]
    notes: list[str] = []
    variants: list[VariantSummary] = Field(description="The first is the reference.")


def summarise(variants: Sequence[Variant], records: Iterable[Record]) -> list[VariantSummary]:
    """A variant that ran no case is left out."""
    by_variant = _grouped(records, lambda record: [record.variant])
    reference = {record.case: record.right for record in by_variant[variants[0].name]}
    return [_summary(each, by_variant[each.name], reference) for each in variants if each.name in by_variant]


def calibration_error(marks: Iterable[tuple[float, bool]]) -> float | None:
    """The mean gap between confidence and accuracy over ten equal bins, each weighted by its size, in points."""
    bins: dict[int, list[float]] = defaultdict(list)
    for confidence, right in marks:
        bins[min(int(confidence * _BINS), _BINS - 1)].append(confidence - right)
    count = sum(map(len, bins.values()))
    return round(100 * sum(abs(sum(gaps)) for gaps in bins.values()) / count, 2) if count else None


def _summary(variant: Variant, records: Sequence[Record], reference: dict[str, bool]) -> VariantSummary:
    answered = [record for record in records if record.outcome == "answered"]
    rated = [(record.confidence, record) for record in answered if record.confidence is not None]
    reviewed = [record for record in records if record.right_before_review is not None]
    bar = Options(**variant.options).auto_confidence

    def sliced(chosen: Sequence[Record]) -> Slice:
        coverage = rate(place < len(chosen) for place in range(len(records)))
        return Slice(coverage=coverage, precision=rate(record.right for record in chosen))

    def above(threshold: float) -> list[Record]:
        return [record for confidence, record in rated if confidence >= threshold]

    pairs = [] if variant.group == "reference" else [(reference[record.case], record.right) for record in records]
    return VariantSummary(
        **dict(variant),
        accuracy=rate(record.right for record in records),
        served_wrong=rate(record.outcome == "answered" and not record.right for record in records),
        difference=difference(pairs),
        by_operation=_accuracies(records, lambda record: [record.operation]),
        by_tag=_accuracies(records, lambda record: set(record.tags)),
        outcomes=Counter(str(record.outcome) for record in records),
        failures=Counter(record.error.code for record in records if record.error),
        by_confidence=[
            ConfidenceSlice(confidence=threshold, **dict(sliced(above(threshold))))
            for threshold in _THRESHOLDS
            if above(threshold)
        ],
        no_tokens=sliced([record for record in above(bar) if not record.usage.model_calls]),
        calibration_error=calibration_error((confidence, record.right) for confidence, record in rated),
        uncalibrated=sum(not record.calibrated for _, record in rated),
        critic=Critic(
            reviewed=rate(record.right_before_review is not None for record in records),
            corrected=rate(record.right for record in reviewed if not record.right_before_review),
            degraded=rate(not record.right for record in reviewed if record.right_before_review),
        ),
        cost=cost_of(records),
        tables_cut=sum(record.table_cut for record in records),
    )


def cost_of(records: Sequence[Record]) -> Cost:
    def mean(name: str) -> float:
        return round(fmean(getattr(record.usage, name) for record in records), 2)

    # A question that was refused never ran, and its zero would flatter the latency.
    median, p95 = np.percentile([record.usage.seconds for record in records if record.usage.seconds] or [0], [50, 95])
    means = {name: mean(name) for name in ("model_calls", "prompt_tokens", "cached_tokens", "completion_tokens")}
    return Cost(**means, median_seconds=round(float(median), 4), p95_seconds=round(float(p95), 4))


def _accuracies(records: Iterable[Record], labels: Callable[[Record], Iterable[str]]) -> dict[str, Rate]:
    return {label: rate(each.right for each in group) for label, group in sorted(_grouped(records, labels).items())}


def _grouped(records: Iterable[Record], labels: Callable[[Record], Iterable[str]]) -> dict[str, list[Record]]:
    groups: dict[str, list[Record]] = {}
    for record in records:
        for label in labels(record):
            groups.setdefault(label, []).append(record)
    return groups
