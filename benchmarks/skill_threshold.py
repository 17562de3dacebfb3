"""What each threshold retrieves from a warmed bank: python benchmarks/skill_threshold.py WARMING_CASES CASES ...

"Any" is the share of questions that retrieve a skill. "Fits" is taken over the questions that retrieve a successful
skill and that the built-in planner gets right: how often one of those skills has the method of that right plan.
"""

import sys
import tempfile
from contextlib import closing
from datetime import date
from functools import cache
from pathlib import Path

from tabletrace.builtin.planner import BuiltinPlanner
from tabletrace.evaluation.cases import read_cases
from tabletrace.evaluation.matching import Expected
from tabletrace.evaluation.warming import drafts_from
from tabletrace.plans.engine import Engine
from tabletrace.plans.errors import StepError
from tabletrace.settings import Settings
from tabletrace.skills.distil import method_of
from tabletrace.skills.operations import classify
from tabletrace.skills.outlines import Outliner
from tabletrace.skills.skill import Draft
from tabletrace.store.store import Store
from tabletrace.tables.reading import read_tables
from tabletrace_migrations.upgrade import upgrade

CASES = 400
THRESHOLDS = (0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


def right_methods(file: Path, folder: Path) -> list[tuple[str, str | None]]:
    planner, engine = BuiltinPlanner(), Engine()
    read = cache(lambda path, hints: read_tables(path, folder, hints=hints))
    found = []
    for case in read_cases(file)[:CASES]:
        tables = [table for path in case.tables for table in read(path, case.hints)]
        method = None
        for reading in planner.propose(case.asked(date.today()), tables).readings[: 1 if case.answer else 0]:
            try:
                with engine.open(tables) as run:
                    execution = run.execute(reading.plan)
            except StepError:
                continue
            if any(Expected.of(case).matches(values) for values in (execution.values, execution.display)):
                method = method_of(reading.plan, Outliner(tables))
        found.append((case.question, method))
    return found


def report(drafts: list[Draft], questions: list[tuple[str, str | None]], settings: Settings) -> None:
    with closing(Store(settings)) as store:
        upgrade(store.database)
        store.admission.load_starter(drafts)
        store.embeddings.prepare(download=True)
        store.embeddings.wait()
        while store.keep_skills_ready():
            pass
        search = store.skill_search
        nearest = [search.nearest("default", search.probe(text), classify(text), 3) for text, _ in questions]
        print(f"  {store.embeddings.model or 'lexical'}, {len(drafts)} skills")
    for threshold in THRESHOLDS:
        anything = sum(any(m.score >= threshold for m in (*near.successful, *near.failed)) for near in nearest)
        fits = [
            any(rule.endswith(f": {method}.") for rule in rules)
            for near, (_, method) in zip(nearest, questions, strict=True)
            if method and (rules := [m.skill.rule for m in near.successful if m.score >= threshold])
        ]
        share = f"{sum(fits) / len(fits):4.0%}" if fits else "   -"
        print(f"    {threshold:.1f}  any {anything / len(nearest):4.0%}   fits {share} of {len(fits)}")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    warmed = drafts_from(read_cases(Path(sys.argv[1])))
    for name in sys.argv[2:]:
        with tempfile.TemporaryDirectory() as scratch:
            asked = right_methods(Path(name), Path(scratch))
            print(f"{name}: {len(asked)} questions")
            for model in (None, "none"):
                report(warmed, asked, Settings(data_dir=Path(scratch), database_url=None, embeddings_model=model))
