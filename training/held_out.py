"""How the ranker and the confidence model do on cases that neither has seen."""

from collections.abc import Mapping, Sequence

from tabletrace.builtin.learning.judge import Verdict
from tabletrace.evaluation.cases import Case
from training.judge import fit_judge
from training.lessons import Trial

THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9)


def confidences(folds: Sequence[Sequence[Trial]], fold: int) -> list[float]:
    """The confidence in each choice of one fold, by a judge that was fitted to the other folds."""
    others = [(trial.signs, trial.verdict) for at, trials in enumerate(folds) if at != fold for trial in trials]
    if len(others) < 2:
        return [0.0] * len(folds[fold])
    judge = fit_judge(others)
    return [float(judge.verdicts(trial.signs)[Verdict.RIGHT]) for trial in folds[fold]]


def held_out_table(sources: Mapping[str, Sequence[Case]], rated: Sequence[tuple[Trial, float]]) -> str:
    """`right` is a share of the cases that have an answer, and the rest are shares of all. No trial means no answer."""
    lines = [
        "Held out, in percent: best reading right, then served right / served wrong at each confidence",
        f"{'source':<10}{'cases':>7}{'right':>7}" + "".join(f"{threshold:>14}" for threshold in THRESHOLDS),
    ]
    for source, cases in sources.items():
        if not cases:
            continue
        keys = {(case.tables, case.id) for case in cases}
        own = [(trial.verdict, confidence) for trial, confidence in rated if (trial.case.tables, trial.case.id) in keys]
        right = [confidence for verdict, confidence in own if verdict == Verdict.RIGHT]
        wrong = [confidence for verdict, confidence in own if verdict != Verdict.RIGHT]
        answerable = sum(case.answer is not None for case in cases)
        line = f"{source:<10}{len(cases):>7,}{100 * len(right) / max(answerable, 1):>7.1f}"
        for threshold in THRESHOLDS:
            served = (100 * sum(each >= threshold for each in found) / len(cases) for found in (right, wrong))
            line += "{:>7.1f} /{:>5.1f}".format(*served)
        lines.append(line)
    return "\n".join(lines)
