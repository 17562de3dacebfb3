"""How often the built-in planner has a right candidate to choose: python benchmarks/candidates.py CASES ...

No ranker can do better than this share. Where a case has SQL, the second figure leaves out the candidates that give
the right answer by luck.
"""

import sys
import tempfile
from datetime import date
from functools import lru_cache
from pathlib import Path

from tabletrace.builtin.learning.decision import beam
from tabletrace.builtin.learning.model import shipped_model
from tabletrace.builtin.search import search
from tabletrace.evaluation.candidates import closest_to_sql, right_candidates, typed_values
from tabletrace.evaluation.cases import read_cases
from tabletrace.tables.reading import read_tables
from tabletrace.views.joined import views_of


def measure(files: list[Path], folder: Path) -> None:
    @lru_cache(maxsize=1)
    def read(paths, hints):
        views = views_of([table for path in paths for table in read_tables(path, folder, hints=hints)])
        return views, typed_values(views)

    cases = [case for file in files for case in read_cases(file) if case.answer is not None]
    right = earned = 0
    for case in sorted(cases, key=lambda case: case.tables):
        views, typed = read(case.tables, case.hints)
        candidates = beam(search(case.asked(date.today()), views), shipped_model().ranker)
        marks = right_candidates(case, candidates, typed)
        right += bool(marks.any())
        earned += bool(closest_to_sql(case, candidates, marks).any())
    total = len(cases)
    print(f"{total} answerable cases: {right / total:.1%} have a right candidate, {earned / total:.1%} not by luck")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        measure(list(map(Path, sys.argv[1:])), Path(scratch))
