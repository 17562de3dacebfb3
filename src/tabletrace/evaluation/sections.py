"""A report as titled tables of text, which the terminal and the HTML page both show."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tabletrace.evaluation.intervals import Rate
from tabletrace.evaluation.summary import Report, VariantSummary

_SHOWN_THRESHOLDS = (0, 0.5, 0.8, 0.9, 0.95)
_RATE = ("Accuracy", "95% interval", "Cases")
_SURE = 0.8
_COMPARED = ("", "Accuracy", "Cases", "Change", "95% interval", "Won/lost", "Sure,\nwrong")
_PAIRING = f"Changes are in points, paired with the run as configured. Sure is a confidence of {_SURE} or more."
_COMPARISONS = {
    "ablation": ("Ablation", "Each row changes one option."),
    "baseline": ("Baselines", "One call to the same model."),
    "noise": ("Noise", "On the questions whose answer the noise leaves as it is."),
}


@dataclass(frozen=True)
class ReportSection:
    """The first column holds labels, and the others figures."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    remark: str = ""
    plot: str = ""
    """SVG, for the HTML page."""


def percent(rate: Rate) -> str:
    return "-" if rate.percent is None else f"{rate.percent:.1f}%"


def interval(rate: Rate) -> str:
    return "-" if rate.percent is None else f"{rate.low:.1f} to {rate.high:.1f}"


def headline(report: Report) -> str:
    accuracy = report.variants[0].accuracy
    return f"Accuracy {percent(accuracy)} ({accuracy.count:,} of {accuracy.of:,}; 95% interval {interval(accuracy)})"


def sections_of(report: Report) -> Iterator[ReportSection]:
    reference = report.variants[0]
    yield accuracies("By operation", {"all": reference.accuracy, **reference.by_operation})
    yield _served(reference)
    if reference.by_confidence:
        yield _confidence(reference)
    yield _cost(report.variants)
    if reviewing := [each for each in report.variants if each.critic.reviewed.count and each.group != "noise"]:
        yield _critic(reviewing)
    for group, (title, remark) in _COMPARISONS.items():
        if variants := [each for each in report.variants if each.group == group]:
            rows = [_compared(each) for each in variants]
            yield ReportSection(title, _COMPARED, rows, f"{remark} {_PAIRING}")


def accuracies(title: str, rates: Mapping[str, Rate]) -> ReportSection:
    rows = [[label, percent(rate), interval(rate), f"{rate.of:,}"] for label, rate in rates.items()]
    return ReportSection(title, ("", *_RATE), rows)


def _served(summary: VariantSummary) -> ReportSection:
    cases, wrong = summary.accuracy.of, summary.served_wrong.count
    counts = {
        "served right": summary.outcomes.get("answered", 0) - wrong,
        "served wrong": wrong,
        "withheld": summary.outcomes.get("ambiguous", 0),
        "refused": summary.outcomes.get("unanswerable", 0),
        "failed": summary.outcomes.get("failed", 0),
    }
    rows = [[label, f"{count / cases:.1%}", f"{count:,}"] for label, count in counts.items()]
    return ReportSection(
        "Outcomes", ("", "Share", "Cases"), rows, "With --best-reading, no answer is withheld as unsure."
    )


def _compared(summary: VariantSummary) -> list[str]:
    accuracy, change = summary.accuracy, summary.difference
    assert change is not None
    sure = [threshold.precision for threshold in summary.by_confidence if threshold.confidence == _SURE]
    return [
        summary.name,
        percent(accuracy),
        f"{accuracy.of:,}",
        f"{change.points:+.1f}",
        f"{change.low:+.1f} to {change.high:+.1f}",
        f"{change.gained}/{change.lost}",
        "-" if summary.baseline else f"{sum(rate.of - rate.count for rate in sure):,}",
    ]


def _confidence(summary: VariantSummary) -> ReportSection:
    thresholds = [threshold for threshold in summary.by_confidence if threshold.confidence in _SHOWN_THRESHOLDS]
    slices = [(f"confidence ≥ {each.confidence:g}" if each.confidence else "all answers", each) for each in thresholds]
    rows = [
        [label, percent(each.coverage), percent(each.precision), interval(each.precision), f"{each.precision.of:,}"]
        for label, each in [*slices, ("auto, at no tokens", summary.no_tokens)]
        if each is not summary.no_tokens or each.coverage.count
    ]
    remark = f"Coverage is the share of all cases. Calibration error: {summary.calibration_error:.1f} points."
    if summary.uncalibrated:
        remark += f" {summary.uncalibrated:,} of the confidences are uncalibrated."
    return ReportSection(
        "Precision and coverage", ("", "Coverage", "Precision", "95% interval", "Answers"), rows, remark
    )


def _cost(variants: Sequence[VariantSummary]) -> ReportSection:
    rows = [
        [
            each.name,
            f"{each.cost.model_calls:.1f}",
            *(f"{n:,.0f}" for n in (each.cost.prompt_tokens, each.cost.cached_tokens, each.cost.completion_tokens)),
            *(f"{seconds:.2f}" for seconds in (each.cost.median_seconds, each.cost.p95_seconds)),
            f"{sum(each.failures.values()):,}",
        ]
        for each in variants
    ]
    header = ("", "Calls", "Prompt", "Cached", "Reply", "Median s", "p95 s", "Failed")
    return ReportSection(
        "Cost", header, rows, "Model calls and tokens are means for a question. A failure counts as wrong."
    )


def _critic(variants: Sequence[VariantSummary]) -> ReportSection:
    def counted(rate: Rate) -> str:
        return f"{percent(rate)} ({rate.count:,} of {rate.of:,})" if rate.of else "-"

    rows = [[each.name, *(counted(rate) for _, rate in each.critic)] for each in variants]
    remark = "Corrected: of the wrong answers that it reviewed. Degraded: of the right ones."
    return ReportSection("Critic", ("", "Reviewed", "Corrected", "Degraded"), rows, remark)
