"""How many planted faults a model's review repairs, and how many right plans it spoils.

    python benchmarks/critic.py http://localhost:8001/v1 CASES...

The right plans are the built-in planner's, on cases that it gets right, in equal numbers from each file. Half get one
wrong step that still runs and gives a wrong answer. All are shuffled and reviewed as supplied plans, with hints off,
since the built-in planner would check each with the right plan. Nothing is printed until every review has ended.
"""

import argparse
import asyncio
import os
import random
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from itertools import islice
from pathlib import Path

from tabletrace.answering import Answer, Answerer
from tabletrace.builtin.planner import BuiltinPlanner
from tabletrace.evaluation.cases import Case, read_cases
from tabletrace.evaluation.matching import Expected
from tabletrace.llm.client import ModelClient
from tabletrace.options import Options
from tabletrace.plans.engine import Engine, Run
from tabletrace.plans.errors import StepError
from tabletrace.plans.results import Execution
from tabletrace.plans.steps import Plan
from tabletrace.reasoning.planted_faults import FAULTS
from tabletrace.result import Result
from tabletrace.tables.reading import read_tables
from tabletrace.tables.table import Table

_LEAST_CONFIDENCE = 0.5
"""Below it, too many plans give the right answer by luck."""
_SECONDS = 3600


@dataclass(frozen=True)
class Trial:
    case: Case
    tables: Sequence[Table]
    plan: Plan
    fault: str | None = None
    wrong_step: int | None = None


def is_right(case: Case, answer: Execution | Result | None) -> bool:
    expected = Expected.of(case)
    return answer is not None and (expected.matches(answer.values) or expected.matches(answer.display))


def executed(run: Run, plan: Plan) -> Execution | None:
    try:
        execution = run.execute(plan)
    except StepError:
        return None
    return None if execution.empty else execution


def with_fault(run: Run, trial: Trial, chance: random.Random) -> Trial | None:
    steps = trial.plan.steps
    for fault in chance.sample(FAULTS, len(FAULTS)):
        changes = [(place, wrong) for place, step in enumerate(steps) for wrong in fault(step, trial.tables)]
        for place, wrong in chance.sample(changes, min(len(changes), 8)):
            plan = Plan(steps=[*steps[:place], wrong, *steps[place + 1 :]])
            if (execution := executed(run, plan)) and not is_right(trial.case, execution):
                return replace(trial, plan=plan, fault=fault.__name__, wrong_step=place + 1)
    return None


def pairs(file: Path, engine: Engine, folder: Path, chance: random.Random) -> Iterator[tuple[Trial, Trial]]:
    """Right plans in a random order, each with a wrong twin, so that both halves come from the same kind of plan."""
    planner, cases = BuiltinPlanner(), [case for case in read_cases(file) if case.answer]
    read = cache(lambda path, hints: read_tables(path, folder, hints=hints))
    for case in chance.sample(cases, len(cases)):
        tables = [table for path in case.tables for table in read(path, case.hints)]
        readings = planner.propose(case.asked(date.today()), tables).readings
        if readings and readings[0].confidence >= _LEAST_CONFIDENCE:
            right = Trial(case, tables, readings[0].plan)
            with engine.open(tables) as run:
                wrong = is_right(case, executed(run, right.plan)) and with_fault(run, right, chance)
            if wrong:
                yield right, wrong


async def review(trials: Sequence[Trial], engine: Engine, arguments: argparse.Namespace) -> list[Answer]:
    model = ModelClient(arguments.url, arguments.model, os.environ.get("TABLETRACE_LLM_API_KEY"), read_timeout=_SECONDS)
    answerer, slots = Answerer(model, engine), asyncio.Semaphore(arguments.concurrency)
    options = Options(critic=True, hints=False, timeout_seconds=_SECONDS)

    async def one(trial: Trial) -> Answer:
        async with slots:
            return await answerer.answer(trial.case.asked(date.today()), trial.tables, options, plan=trial.plan)

    try:
        return await asyncio.gather(*map(one, trials))
    finally:
        await model.aclose()


def report(trials: Sequence[Trial], answers: Sequence[Answer]) -> None:
    counts: Counter[str] = Counter()
    for trial, answer in zip(trials, answers, strict=True):
        reviews, ends_right = answer.trace.reviews, is_right(trial.case, answer.result)
        if not reviews or reviews[-1].ending == "interrupted":
            counts["unfinished"] += 1
        if trial.fault:
            outcome = "repaired" if ends_right else "missed"
            counts["located"] += bool(reviews) and reviews[0].wrong_step == trial.wrong_step
        else:
            outcome = "kept" if ends_right else "spoiled"
        counts[outcome] += 1
        counts["noted", bool(trial.fault)] += any(each.judgement and each.judgement.findings for each in reviews[:1])
        endings = " ".join(each.ending for each in reviews)
        print(f"{trial.case.id:28}{trial.fault or 'untouched':20}{outcome:10}{endings}")
    planted, untouched = counts["repaired"] + counts["missed"], counts["kept"] + counts["spoiled"]
    print(f"repaired {counts['repaired']} of {planted}; the Critic named the planted step in {counts['located']}")
    print(f"spoiled {counts['spoiled']} of {untouched}; reviews that did not finish: {counts['unfinished']}")
    print(f"the checks noted something in {counts['noted', True]} planted and {counts['noted', False]} untouched plans")
    print(f"prompt tokens for each review: {sum(a.usage.prompt_tokens for a in answers) / len(answers):,.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url")
    parser.add_argument("cases", type=Path, nargs="+")
    parser.add_argument("--model")
    parser.add_argument("--plans", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--concurrency", type=int, default=8)
    arguments = parser.parse_args()
    chance, engine = random.Random(arguments.seed), Engine()
    with tempfile.TemporaryDirectory() as scratch:
        share = arguments.plans // len(arguments.cases)
        found = [pair for file in arguments.cases for pair in islice(pairs(file, engine, Path(scratch), chance), share)]
        if not found:
            raise SystemExit("The built-in planner gets none of these cases right, so there is no plan to review.")
        trials = [pair[place % 2] for place, pair in enumerate(found)]
        chance.shuffle(trials)
        report(trials, asyncio.run(review(trials, engine, arguments)))


if __name__ == "__main__":
    main()
