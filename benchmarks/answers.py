"""Whole answers, with evidence, trace and rewards, against hand-written SQL: python benchmarks/answers.py [ROWS]

The plans are given, so planning is not in the figures. Times are CPU time, which other work disturbs least.
"""

import asyncio
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from plans import QUESTIONS, generated

from tabletrace.answering import Answerer
from tabletrace.options import Options
from tabletrace.plans.steps import Plan
from tabletrace.question import Question
from tabletrace.tables.table import Table


def milliseconds(action: Callable[[], object]) -> float:
    times = []
    for _ in range(4):
        start = time.process_time()
        action()
        times.append(time.process_time() - start)
    return 1000 * statistics.median(times[1:])


def answer(answerer: Answerer, tables: list[Table], question: str, plan: Plan) -> None:
    error = asyncio.run(answerer.answer(Question(question), tables, Options(), plan=plan)).error
    if error:
        sys.exit(error.detail)


def measure(rows: int, folder: Path) -> None:
    baseline, tables = generated(rows, folder)
    answerer = Answerer()
    print(f"{rows:,} rows\n{'':16}{'answer ms':>10}{'SQL ms':>9}{'ratio':>7}")
    for name, (steps, sql) in QUESTIONS.items():
        ours = milliseconds(partial(answer, answerer, tables, name, Plan(steps=steps)))
        theirs = milliseconds(lambda sql=sql: baseline.execute(sql).fetchall())
        print(f"{name:16}{ours:10.1f}{theirs:9.1f}{ours / theirs:7.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        measure(int(sys.argv[1]) if sys.argv[1:] else 10_000_000, Path(directory))
