"""The study's figures, as `report.json` holds them, and as tables of text."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from importlib.metadata import version
from statistics import fmean
from typing import Literal, TypeVar

from pydantic import BaseModel, Field

from tabletrace.evaluation.intervals import Mean, mean
from tabletrace.evaluation.page import PERCENT_TICKS
from tabletrace.evaluation.plots import Estimate, span_plot
from tabletrace.evaluation.sections import ReportSection
from tabletrace.evaluation.structure.study import Condition, Trial
from tabletrace.evaluation.structure.tasks import FACT_FINDING, Task
from tabletrace.tables.formats import TableFormat

_Key = TypeVar("_Key", bound=Hashable)


class Score(BaseModel):
    format: TableFormat
    noise: Condition
    task: Task
    score: Mean = Field(description="pass@1 for a fact-finding task, and cell F1 for a transformation.")
    change: float = Field(description="Points gained over the clean table.")


class Standing(BaseModel):
    format: TableFormat
    score: Mean = Field(description="Over every task and noise operation.")
    prompt_tokens: float
    failed: int


class StudyReport(BaseModel):
    format_version: Literal[1] = 1
    tabletrace: str = Field(default_factory=lambda: version("tabletrace"))
    model: str
    tables: list[str]
    seed: int
    notes: list[str]
    formats: list[Standing] = Field(description="The best first; of two that tie, the shorter.")
    cells: list[Score]


def findings_of(trials: Sequence[Trial], model: str, seed: int) -> StudyReport:
    groups = _grouped(trials, lambda trial: (trial.format, trial.noise, trial.task))
    scores = {key: mean([trial.score for trial in group]) for key, group in groups.items()}
    cells = [
        Score(
            format=format,
            noise=noise,
            task=task,
            score=score,
            change=round(score.percent - scores[format, "clean", task].percent, 2),
        )
        for (format, noise, task), score in scores.items()
    ]
    standings = [
        Standing(
            format=format,
            score=mean([trial.score for trial in group]),
            prompt_tokens=round(fmean([trial.prompt_tokens for trial in group if not trial.error] or [0]), 1),
            failed=sum(trial.error is not None for trial in group),
        )
        for format, group in _grouped(trials, lambda trial: trial.format).items()
    ]
    failures = [trial.error for trial in trials if trial.error]
    examples = {failure.code: failure.detail for failure in failures}
    counts = Counter(failure.code for failure in failures)
    return StudyReport(
        model=model,
        tables=list(dict.fromkeys(trial.table for trial in trials)),
        seed=seed,
        notes=[f"{count:,} calls failed with {code} and score 0: {examples[code]}" for code, count in counts.items()],
        formats=sorted(standings, key=lambda standing: (-standing.score.percent, standing.prompt_tokens)),
        cells=cells,
    )


def verdict(findings: StudyReport) -> str:
    best, *others = findings.formats
    if not best.score.percent:
        return f"{findings.model} scored nothing in any format"
    close = sum(other.score.high >= best.score.low for other in others)
    doubt = f", but its interval overlaps {close} of the other {len(others)}" if close else ""
    return f"{findings.model} does best with table_format={best.format} ({best.score.percent:.1f}%){doubt}"


def sections_of(findings: StudyReport) -> Iterator[ReportSection]:
    rows = [
        [
            each.format,
            f"{each.score.percent:.1f}%",
            f"{each.score.low:.1f} to {each.score.high:.1f}",
            *(f"{count:,.0f}" for count in (each.score.of, each.prompt_tokens, each.failed)),
        ]
        for each in findings.formats
    ]
    spans = [Estimate(each.format, each.score.percent, each.score.low, each.score.high) for each in findings.formats]
    yield ReportSection(
        "Formats",
        ("", "Score", "95% interval", "Calls", "Prompt tokens", "Failed"),
        rows,
        "The mean over every task and noise operation.",
        span_plot(spans, PERCENT_TICKS, "Score, %"),
    )
    for title, is_fact in (("Fact finding, pass@1", True), ("Transformation, cell F1", False)):
        if cells := [cell for cell in findings.cells if (cell.task in FACT_FINDING) == is_fact]:
            yield from _family(title, cells, [each.format for each in findings.formats])


def _family(title: str, cells: Sequence[Score], formats: Sequence[TableFormat]) -> Iterator[ReportSection]:
    tasks = list(dict.fromkeys(cell.task for cell in cells))
    clean = {(cell.format, cell.task): cell.score.percent for cell in cells if cell.noise == "clean"}
    rows = []
    for format in formats:
        scores = [clean[format, task] for task in tasks]
        rows.append([format, *(f"{score:.1f}" for score in (*scores, fmean(scores)))])
    yield ReportSection(
        title, ("", *(task.replace("_", " ") for task in tasks), "mean"), rows, "On clean tables, in percent."
    )
    changes = defaultdict(list)
    for cell in cells:
        changes[cell.noise, cell.format].append(cell.change)
    if noises := list(dict.fromkeys(cell.noise for cell in cells if cell.noise != "clean")):
        rows = [
            [noise.replace("_", " "), *(f"{fmean(changes[noise, format]):+.1f}" for format in formats)]
            for noise in noises
        ]
        header = ("", *(format.replace("_", " ") for format in formats))
        yield ReportSection(
            f"{title}, under noise", header, rows, "The change in points. report.json has it for each task."
        )


def _grouped(trials: Sequence[Trial], key: Callable[[Trial], _Key]) -> dict[_Key, list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[key(trial)].append(trial)
    return groups
