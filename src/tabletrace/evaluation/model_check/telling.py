"""A verdict in words and tables."""

from collections.abc import Iterator

from tabletrace.evaluation.intervals import Rate
from tabletrace.evaluation.model_check.verdict import ModelVerdict
from tabletrace.evaluation.sections import ReportSection, interval


def sections_of(verdict: ModelVerdict) -> Iterator[ReportSection]:
    rows = [(each.subject, each.found, "ok" if each.is_sound else "POOR") for each in verdict.protocol]
    unanswered = sum(verdict.call_errors.values())
    calls = sum(record.usage.model_calls for record in verdict.answers)
    rows.append(("Calls with no reply", f"{unanswered:,} of {calls:,}", "POOR" if unanswered else "ok"))
    yield ReportSection(f"Protocol of {verdict.model}", ("", "Found", ""), rows)

    scores = verdict.scores.values()
    accuracy = [
        ("Right", *(_share(score.accuracy) for score in scores)),
        ("95% interval", *(interval(score.accuracy) for score in scores)),
        *((f"  {tag}", *(_share(score.by_tag[tag]) for score in scores)) for tag in verdict.scores["llm"].by_tag),
        ("Served right", *(str(score.served_right) for score in scores)),
        ("Served wrong", *(str(score.served_wrong) for score in scores)),
    ]
    remark = "Right counts withheld answers too. Served is under the default options"
    if verdict.calibration:
        remark += f" and the calibration; without it, llm serves {verdict.served_wrong_uncalibrated} wrong"
    yield ReportSection("Accuracy", ("Planner", *verdict.scores), accuracy, f"{remark}.")

    cost = verdict.cost
    tokens = (f"{count:,.0f}" for count in (cost.prompt_tokens, cost.cached_tokens, cost.completion_tokens))
    yield ReportSection(
        "Cost of a question",
        ("", "Median seconds", "95th percentile", "Calls", "Prompt tokens", "Cached", "Written"),
        [("llm", f"{cost.median_seconds:.1f}", f"{cost.p95_seconds:.1f}", f"{cost.model_calls:.1f}", *tokens)],
    )


def notes_on(verdict: ModelVerdict) -> list[str]:
    notes = [f"No reply to {count:,} of the calls: {error}" for error, count in list(verdict.call_errors.items())[:3]]
    notes += [f"{count:,} of the questions failed with {code}." for code, count in verdict.failures.items()]
    if "timeout" in verdict.failures:
        notes.append("For a slow server, lower --concurrency or raise --timeout-seconds.")
    return notes


def recommendation(verdict: ModelVerdict) -> str:
    if verdict.recommended == "llm":
        return "Recommended: the planner llm, which is the default when a model is set."
    advice = 'Recommended: the planner auto. Give jobs "options": {"planner": "auto"}.'
    if verdict.scores["auto"].worth <= verdict.scores["builtin"].worth and "timeout" not in verdict.failures:
        advice += " On these questions the model added nothing to the built-in planner."
    return advice


def _share(rate: Rate) -> str:
    return f"{rate.count} of {rate.of}"
