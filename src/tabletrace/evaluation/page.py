"""A report as one HTML file, with no script and nothing to fetch."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from html import escape
from importlib.resources import files

from tabletrace.evaluation.intervals import Rate
from tabletrace.evaluation.plots import Estimate, curve_plot, span_plot, symmetric_ticks
from tabletrace.evaluation.records import Record
from tabletrace.evaluation.sections import ReportSection, accuracies, headline, sections_of
from tabletrace.evaluation.summary import Report

PERCENT_TICKS = (0, 25, 50, 75, 100)

_MOST_MISSES = 200
_MISSES = "Misses"
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def report_page(report: Report, records: Sequence[Record]) -> str:
    reference, plots = report.variants[0], dict(_plots(report))
    sections = [replace(section, plot=plots.get(section.title, "")) for section in sections_of(report)]
    if reference.by_tag:
        sections.append(replace(accuracies("By tag", reference.by_tag), plot=_rates_plot(reference.by_tag)))
    if misses := [record for record in records if record.variant == reference.name and not record.right]:
        sections.append(_misses(misses))
    options = ", ".join(f"{name}={value}" for name, value in reference.options.items() if name != "learn")
    about = [
        f"{report.source}, on {report.service}. Model: {', '.join(report.models) or 'none was called'}.",
        f"Options: {options or 'the defaults'}. Seed {report.seed}.",
        f"Tabletrace {report.tabletrace}, {report.created_at:%Y-%m-%d %H:%M} UTC.",
    ]
    return page(headline(report), [" ".join(about), *report.notes], sections)


def page(title: str, lines: Sequence[str], sections: Sequence[ReportSection]) -> str:
    style = files("tabletrace.evaluation").joinpath("page.css").read_text(encoding="utf-8")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>\n{style}</style></head>\n<body><h1>{escape(title)}</h1>\n"
        + "".join(f"<p>{escape(line)}</p>\n" for line in lines)
        + "".join(map(_section, sections))
        + "</body></html>\n"
    )


def _section(section: ReportSection) -> str:
    header = "".join(f'<th scope="col">{escape(name)}</th>' for name in section.header)
    rows = "".join(
        f'<tr><th scope="row">{escape(label)}</th>{"".join(f"<td>{escape(cell)}</td>" for cell in cells)}</tr>\n'
        for label, *cells in section.rows
    )
    style = "prose" if section.title == _MISSES else "figures"
    table = f'<table class="{style}"><thead><tr>{header}</tr></thead><tbody>\n{rows}</tbody></table>'
    return (
        f"<section><h2>{escape(section.title)}</h2><p>{escape(section.remark)}</p>"
        f'<div class="parts"><div>{table}</div>{section.plot}</div></section>\n'
    )


def _plots(report: Report) -> Iterator[tuple[str, str]]:
    reference = report.variants[0]
    yield "By operation", _rates_plot({"all": reference.accuracy, **reference.by_operation})
    points = [
        (threshold.coverage.percent or 0, _span(f"confidence ≥ {threshold.confidence:g}", threshold.precision))
        for threshold in reference.by_confidence
    ]
    if points:
        yield "Precision and coverage", curve_plot(points, "Coverage, %", "Precision, %")
    for group, title in (("ablation", "Ablation"), ("baseline", "Baselines"), ("noise", "Noise")):
        changes = [(each.name, each.difference) for each in report.variants if each.group == group]
        if spans := [Estimate(name, change.points, change.low, change.high) for name, change in changes if change]:
            yield title, span_plot(spans, symmetric_ticks(spans), "Change in accuracy, points")


def _span(label: str, rate: Rate) -> Estimate:
    return Estimate(label, rate.percent or 0, rate.low or 0, rate.high or 0)


def _rates_plot(rates: Mapping[str, Rate]) -> str:
    return span_plot([_span(label, rate) for label, rate in rates.items()], PERCENT_TICKS, "Accuracy, %")


def _misses(misses: Sequence[Record]) -> ReportSection:
    def harm(record: Record) -> tuple[bool, float]:
        return record.outcome == "answered", record.confidence or 0

    rows = [
        [
            record.case,
            record.question,
            "no answer" if record.expected is None else ", ".join(record.expected)[:300],
            (record.error.detail if record.error else record.answer)[:300],
            record.outcome + ("" if record.confidence is None else f", {record.confidence:.0%}"),
        ]
        for record in sorted(misses, key=harm, reverse=True)[:_MOST_MISSES]
    ]
    remark = f"{len(rows):,} of {len(misses):,}, the most confident wrong answers first. answers.jsonl has them all."
    return ReportSection(_MISSES, ("Case", "Question", "Expected", "Answer", "Outcome"), rows, remark)
