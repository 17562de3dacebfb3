"""Scores conversations with the built-in planner: python benchmarks/follow_ups.py CASES.jsonl [--misses]

A case is a line of JSON with `id`, `tables` (CSV paths, relative to the file), `earlier` (the questions asked before),
`question`, and `answer`: its cells as text, row by row, or null where the tables cannot answer. `width` is the cells in
a row, and "ordered" in `tags` makes the rows' order count. `earlier_answer` and `earlier_width` are of the first one.
"""

import asyncio
import json
import statistics
import sys
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

from tabletrace.answering import Answerer
from tabletrace.evaluation.cases import Case
from tabletrace.evaluation.matching import Expected
from tabletrace.options import Options
from tabletrace.question import Question
from tabletrace.result import Result
from tabletrace.tables.reading import read_tables


def is_right(result: Result | None, answer: list[str] | None, width: int, tags: list[str]) -> bool:
    if result is None or answer is None:
        return result is not None and result.outcome != "answered"
    case = Case(id="", tables=(), question="", answer=answer, width=width, tags=tags)
    return result.outcome == "answered" and Expected.of(case).matches(result.values)


async def score(path: Path, folder: Path, shows_misses: bool) -> None:
    answerer, counts, seconds = Answerer(), Counter[str](), []
    read = cache(lambda name: read_tables(path.parent / name, folder))
    cases = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]
    for case in cases:
        tables = [table for name in case["tables"] for table in read(name)]
        said, results, earlier = [*case["earlier"], case["question"]], [], None
        for text in said:
            answer = await answerer.answer(Question(text), tables, Options(planner="builtin"), follows=earlier)
            results.append(answer.result)
            earlier = answer.result.as_earlier(text) if answer.result else None
        seconds.append(answer.usage.seconds)
        last, began_well = results[-1], is_right(results[0], case["earlier_answer"], case["earlier_width"], [])
        right = is_right(last, case["answer"], case["width"], case["tags"])
        is_wrong_answer = not right and last is not None and last.outcome == "answered"
        counts.update(
            {
                "follow-ups right": right,
                "first questions wrong": not began_well,
                "misses after a wrong first question": not right and not began_well,
                "misses that were refusals": not right and not is_wrong_answer,
                "wrong at a confidence of 0.8 or more": is_wrong_answer and last.confidence >= 0.8,
            }
        )
        if shows_misses and not (right and began_well):
            print(f"{case['id']}: expected {case['answer']}, and at first {case['earlier_answer']}")
            for text, result in zip(said, results, strict=True):
                print(f"  {text}\n    {f'{result.confidence:.2f} {result.answer}' if result else 'failed'}")
    for name, count in counts.items():
        print(f"{name}: {count:d} of {len(cases)}")
    print(f"median time of a follow-up: {1000 * statistics.median(seconds):.0f} ms")


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as directory:
        asyncio.run(score(Path(sys.argv[1]), Path(directory), "--misses" in sys.argv))
