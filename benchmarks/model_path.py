"""Asks a file of cases through the model's path, with the starter skills: its accuracy, round trips and tokens.

    python benchmarks/model_path.py http://localhost:8001/v1 CASES

A server does not count the reply's schema, so that is added here at four characters a token. Calls that were made side
by side are one sequential call. The options are the defaults, but for the time allowed.
"""

import argparse
import asyncio
import json
import os
import statistics
import tempfile
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from pathlib import Path

from pydantic import JsonValue

from tabletrace.answering import Answer, Answerer
from tabletrace.evaluation.cases import Case, read_cases
from tabletrace.evaluation.grading import is_right
from tabletrace.llm.chat import Completion, Message
from tabletrace.llm.client import ModelClient
from tabletrace.options import Options
from tabletrace.settings import Settings
from tabletrace.skills.starter import starter_drafts
from tabletrace.store.store import Store
from tabletrace.tables.reading import read_tables
from tabletrace_migrations.upgrade import upgrade

_SECONDS = 7200
_WORKSPACE = "benchmark"
_schema_tokens: ContextVar[list[int]] = ContextVar("schema_tokens")


class CountingClient(ModelClient):
    async def complete(
        self, messages: Sequence[Message], schema: Mapping[str, JsonValue] | None, **sampling: float
    ) -> Completion:
        _schema_tokens.get().append(len(json.dumps(schema, ensure_ascii=False)) // 4)
        return await super().complete(messages, schema, **sampling)


@dataclass(frozen=True)
class Mark:
    verdict: str
    is_best_right: bool
    rounds: int
    calls: int
    tokens: int


def mark_of(case: Case, answer: Answer, schema_tokens: int) -> Mark:
    result = answer.result
    if result is None:
        verdict, is_best_right = "failed", False
    else:
        right = is_right(case, result.outcome, result.values, result.display)
        verdict = (
            "right" if right else {"answered": "served wrong", "ambiguous": "withheld"}.get(result.outcome, "declined")
        )
        is_withheld = result.outcome == "ambiguous"
        is_best_right = is_right(case, "answered", result.alternatives[0].values) if is_withheld else right
    rounds = max((call.round or 0 for call in answer.trace.model_calls), default=0)
    return Mark(verdict, is_best_right, rounds, answer.usage.model_calls, answer.usage.prompt_tokens + schema_tokens)


def with_starter_skills(folder: Path) -> Store:
    store = Store(Settings(data_dir=folder, database_url=None))
    upgrade(store.database)
    store.keys.create(_WORKSPACE, "reader")
    store.admission.load_starter(starter_drafts())
    while store.keep_skills_ready():
        pass
    return store


async def ask(cases: Sequence[Case], arguments: argparse.Namespace, scratch: Path) -> list[Mark]:
    key = os.environ.get("TABLETRACE_LLM_API_KEY")
    model = CountingClient(arguments.url, arguments.model, key, read_timeout=_SECONDS)
    answerer, slots = Answerer(model), asyncio.Semaphore(arguments.concurrency)
    options = Options(**{"timeout_seconds": _SECONDS, **arguments.options})
    read, store = cache(lambda path, hints: read_tables(path, scratch, hints=hints)), with_starter_skills(scratch)

    async def one(case: Case) -> Mark:
        async with slots:
            tables = [replace(table, id=table.name) for path in case.tables for table in read(path, case.hints)]
            _schema_tokens.set([])
            skills = store.skill_search.source(_WORKSPACE, tables)
            answer = await answerer.answer(case.asked(date.today()), tables, options, skills=skills)
        mark = mark_of(case, answer, sum(_schema_tokens.get()))
        roles = " ".join(call.role for call in answer.trace.model_calls)
        print(f"{case.id:24}{mark.verdict:14}{mark.rounds:3} rounds{mark.tokens:8,} tokens  {roles}", flush=True)
        if arguments.traces:
            record = {"result": answer.result, "error": answer.error, "trace": answer.trace}
            dumped = {name: part and part.model_dump(mode="json") for name, part in record.items()}
            (arguments.traces / f"{cases.index(case):04}.json").write_text(json.dumps({"id": case.id, **dumped}))
        return mark

    try:
        return await asyncio.gather(*map(one, cases))
    finally:
        await model.aclose()
        store.close()


def report(marks: Sequence[Mark]) -> None:
    verdicts = [mark.verdict for mark in marks]
    counts = (f"{each} {verdicts.count(each)}" for each in ("right", "served wrong", "withheld", "declined", "failed"))
    print(f"Of {len(marks)}: {', '.join(counts)}. Best reading right: {sum(mark.is_best_right for mark in marks)}.")
    print(f"Mean sequential calls: {statistics.mean(mark.rounds for mark in marks):.2f}")
    print(f"Mean requests: {statistics.mean(mark.calls for mark in marks):.2f}")
    print(f"Mean prompt tokens, with the schema: {statistics.mean(mark.tokens for mark in marks):,.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url")
    parser.add_argument("cases", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--concurrency", type=int, default=8)
    parser.add_argument("--options", type=json.loads, default={}, help="A job's options, as JSON.")
    parser.add_argument("--traces", type=Path, help="A folder for each case's result and trace.")
    arguments = parser.parse_args()
    if arguments.traces:
        arguments.traces.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        report(asyncio.run(ask(read_cases(arguments.cases), arguments, Path(scratch))))


if __name__ == "__main__":
    main()
