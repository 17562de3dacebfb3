"""Whether corrections harm other questions: python benchmarks/learning_interference.py CASES [TABLE_SETS]

Every case gets feedback: a confirmation, or its expected values. Each is then asked again with what all the other cases
on its tables taught, but not what it taught itself.
"""

import asyncio
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from tabletrace.answering import Answerer
from tabletrace.evaluation.cases import Case, read_cases
from tabletrace.evaluation.grading import is_right
from tabletrace.options import Options
from tabletrace.plans.engine import Engine
from tabletrace.result import Result
from tabletrace.skills.corrections.learning import Feedback, learn
from tabletrace.skills.skill import Skill
from tabletrace.tables.reading import read_tables
from tabletrace.tables.table import Table

ENGINE = Engine()
ANSWERER = Answerer(engine=ENGINE)


@dataclass
class Taught:
    skills: list[Skill] = field(default_factory=list)

    def corrections(self, table_ids: list[str]) -> list[Skill]:
        return self.skills


def ask(case: Case, tables: list[Table], taught: Taught) -> tuple[Result, bool]:
    result = asyncio.run(ANSWERER.answer(case.asked(date.today()), tables, Options(), skills=taught)).result
    return result, is_right(case, result.outcome, result.values, result.display)


def measure(cases: list[Case], tables: list[Table], counts: Counter) -> None:
    skills, before = [], {}
    for case in cases:
        result, before[case.id] = ask(case, tables, Taught())
        feedback = Feedback(correct=before[case.id], expected=None if before[case.id] else case.answer or None)
        learned = learn(case.asked(date.today()), tables, result, feedback, ENGINE)
        skills += [Skill(id=case.id, **draft.model_dump()) for draft in learned.drafts]
        if feedback.expected:
            counts.update(corrected=1, found=learned.found, trusted=learned.trusted)
    for case in cases:
        result, right = ask(case, tables, Taught([skill for skill in skills if skill.id != case.id]))
        counts.update(cases=1, before=before[case.id], after=right, lost=before[case.id] and not right)
        if before[case.id] and not right:
            counts.update(lost_served=result.outcome == "answered")
            print(f"lost: {case.question}\n    {result.answer}")
        if result.confirmed_skill:
            counts.update(confirmed=1, confirmed_wrong=not right)


def main(file: Path, most: int | None) -> None:
    groups, counts = defaultdict(list), Counter()
    for case in read_cases(file):
        groups[case.tables].append(case)
    with tempfile.TemporaryDirectory() as folder:
        for paths, cases in list(groups.items())[:most]:
            tables = [table for path in paths for table in read_tables(path, Path(folder), hints=cases[0].hints)]
            measure(cases, tables, counts)
    for line in (
        "{cases} cases: {before} right before, {after} after, {lost} lost, of which {lost_served} served wrong",
        "{corrected} corrections: {found} found a plan, {trusted} trusted",
        "{confirmed} answered by another case's confirmed plan, {confirmed_wrong} of them wrongly",
    ):
        print(line.format_map(counts))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else None)
