"""How well each form of the reward tells a right plan from a wrong one, with no model.

    python benchmarks/reward.py CASES... [--cases 60]

The right plan is the best of the built-in planner's candidates that gives a case's answer. It is paired with the same
plan with a planted fault, and with the planner's best candidates that give other answers. A form's figure is the share
of pairs in which the right plan scores higher, with a tie as a half: 50% is chance.
"""

import argparse
import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from functools import cache
from pathlib import Path

from critic import Trial, executed, is_right, with_fault

from tabletrace.builtin.learning.decision import choose
from tabletrace.builtin.learning.model import shipped_model
from tabletrace.builtin.search import search
from tabletrace.evaluation.cases import Case, read_cases
from tabletrace.plans.engine import Engine, Run
from tabletrace.plans.steps import Plan
from tabletrace.query.compiling import compile_query
from tabletrace.query.errors import QueryError
from tabletrace.question import Question
from tabletrace.reasoning.checks import find_doubts
from tabletrace.reasoning.coverage import coverage
from tabletrace.reasoning.overview import view_tables
from tabletrace.reasoning.rewards import trace_plan
from tabletrace.reasoning.step_parts import keep_steps, needed_steps, source_number
from tabletrace.reasoning.subject import Subject
from tabletrace.reasoning.table_text import filter_values
from tabletrace.reasoning.tabrouge import discounted
from tabletrace.tables.reading import read_tables
from tabletrace.tables.table import Table
from tabletrace.views.cache import cached_views

_CANDIDATES = 4


def candidate_plans(question: Question, tables: Sequence[Table]) -> Iterator[Plan]:
    found = search(question, cached_views(tables))
    for choice in choose(found, shipped_model().ranker)[:_CANDIDATES]:
        with suppress(QueryError):
            yield compile_query(choice.candidate.query, found.linking.model).plan


class Tally:
    def __init__(self) -> None:
        self.pairs: dict[tuple[str, str], Counter[int]] = defaultdict(Counter)
        self.right: Counter[str] = Counter()

    def add(self, run: Run, case: Case, tables: Sequence[Table], chance: random.Random) -> None:
        question = case.asked(date.today())
        ran = [(plan, execution) for plan in candidate_plans(question, tables) if (execution := executed(run, plan))]
        if (right := next((plan for plan, execution in ran if is_right(case, execution)), None)) is None:
            return
        cells = filter_values(view_tables(run, question.text, tables))

        def subject(plan: Plan, number: int) -> Subject:
            return Subject(
                question, tables, Plan(steps=keep_steps(plan.steps, needed_steps(plan.steps, number))), [], cells
            )

        def series(plan: Plan) -> tuple[list[float], list[float]]:
            rouges = [step.reward or 0 for step in trace_plan(run, question.text, plan.steps)]
            return rouges, [coverage(subject(plan, number)).share for number in range(1, len(plan.steps) + 1)]

        def scores(rouges: list[float], shares: list[float]) -> dict[str, float]:
            forms = {"last state": rouges[-1], "best state": max(rouges), "discounted sum": discounted(rouges)}
            return {**{f"TabROUGE, {name}": score for name, score in forms.items()}, "Words covered": shares[-1]}

        rouges, shares = series(right)
        whole = subject(right, len(right.steps))
        self.right.update(plans=1, covered=not coverage(whole).uncovered, doubted=bool(find_doubts(whole)))
        for number in range(2, len(right.steps) + 1):
            if source := source_number(right.steps, number):
                falls = {"TabROUGE": rouges, "Words covered": shares}
                self.right.update({name: each[number - 1] < each[source - 1] for name, each in falls.items()}, steps=1)
        planted = (with_fault(run, Trial(case, tables, right), chance) for _ in range(2))
        rivals = [("planted faults", trial.plan) for trial in planted if trial]
        rivals += [("wrong candidates", plan) for plan, execution in ran if not is_right(case, execution)]
        for kind, wrong in rivals:
            for (form, own), other in zip(scores(rouges, shares).items(), scores(*series(wrong)).values(), strict=True):
                self.pairs[kind, form][(own > other) - (own < other)] += 1

    def report(self) -> None:
        for (kind, form), counts in sorted(self.pairs.items()):
            figure = (counts[1] + counts[0] / 2) / counts.total()
            print(f"{kind:18}{form:26}{figure:6.1%}  higher {counts[1]:4}, tied {counts[0]:4}, lower {counts[-1]:4}")
        right = self.right
        print(f"Along {right['steps']} steps of right plans, TabROUGE fell at {right['TabROUGE']}", end=", ")
        print(f"and the words covered at {right['Words covered']}.")
        print(
            f"Of {right['plans']} right plans, {right['covered']} cover every word and {right['doubted']} are doubted."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--cases", type=int, default=60, help="How many to take from each file.")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    chance, engine, tally = random.Random(arguments.seed), Engine(), Tally()
    with tempfile.TemporaryDirectory() as scratch:
        read = cache(lambda path, hints: read_tables(path, Path(scratch), hints=hints))
        for file in arguments.files:
            cases = [case for case in read_cases(file) if case.answer]
            for case in chance.sample(cases, min(len(cases), arguments.cases)):
                tables = [table for path in case.tables for table in read(path, case.hints)]
                with engine.open(tables) as run:
                    tally.add(run, case, tables, chance)
    tally.report()


if __name__ == "__main__":
    main()
