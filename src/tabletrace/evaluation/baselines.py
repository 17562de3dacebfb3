"""Three plain ways to ask the same model: a direct answer, chain of thought, and text-to-SQL."""

import asyncio
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import BaseModel, JsonValue

from tabletrace.evaluation.baseline_sql import declaration, run_select
from tabletrace.evaluation.cases import Case
from tabletrace.evaluation.grading import is_right
from tabletrace.evaluation.noise import TextTable
from tabletrace.evaluation.records import MOST_VALUES, Record
from tabletrace.evaluation.variants import Baseline
from tabletrace.llm.chat import Message
from tabletrace.llm.client import ModelClient
from tabletrace.llm.errors import ModelError
from tabletrace.llm.tokens import estimate_prompt, estimate_tokens
from tabletrace.options import Options
from tabletrace.plans.errors import ExecutionError
from tabletrace.reasoning.quoting import inert
from tabletrace.reasoning.replies import BadReply, object_of, read_json
from tabletrace.result import Failure, Usage
from tabletrace.store.names import distinct_names
from tabletrace.tables.errors import TableError
from tabletrace.tables.formats import TableFormat, render
from tabletrace.tables.reading import read_tables
from tabletrace.tables.table import Table

_REPLY_TOKENS: dict[Baseline, int] = {"direct": 256, "chain_of_thought": 1024, "text_to_sql": 512}
_SQL_ROWS = 10
_CELL_CHARACTERS = 1000
_TEXT = {"type": "string"}
_ANSWER = {"type": "array", "items": _TEXT}
_FIELDS: dict[Baseline, dict[str, Any]] = {
    "direct": {"answer": _ANSWER},
    "chain_of_thought": {"reasoning": _TEXT, "answer": _ANSWER},
    "text_to_sql": {"sql": _TEXT},
}


class _Answered(BaseModel):
    reasoning: str = ""
    answer: list[JsonValue]


class _Query(BaseModel):
    sql: str


async def ask_baseline(model: ModelClient, baseline: Baseline, case: Case, options: Options, record: Record) -> Record:
    """One greedy call, on the tables as our reader reads them. Fills in the record."""
    with tempfile.TemporaryDirectory(prefix="tabletrace-baseline-", ignore_cleanup_errors=True) as folder:
        try:
            tables = await asyncio.to_thread(_read, case, Path(folder))
            served = await model.served()
            record.model, reply_tokens = served.name, min(_REPLY_TOKENS[baseline], served.context_length // 4)
            room = served.context_length - reply_tokens
            messages, record.table_cut = await asyncio.to_thread(prompt, baseline, case, tables, options, room)
            async with asyncio.timeout(options.timeout_seconds):
                await _answer(model, baseline, messages, reply_tokens, tables, record)
        except (TableError, ModelError) as error:
            record.error = Failure(code=error.code, detail=error.detail)
        except BadReply as error:
            record.error = Failure(code="unusable_reply", detail=f"The model gave no answer: {error}.")
        except ExecutionError as error:
            record.error = Failure(code="sql_failed", detail=f"The model's query failed: {error.message}")
        except TimeoutError:
            record.error = Failure(code="timeout", detail=f"No answer within {options.timeout_seconds:g} seconds.")
    record.right = is_right(case, record.outcome, record.values)
    record.values = record.values[:MOST_VALUES]
    record.answer = ", ".join(map(str, record.values))[:1000]
    return record


def prompt(
    baseline: Baseline, case: Case, tables: Sequence[Table], options: Options, room: int
) -> tuple[list[Message], bool]:
    """The messages, with as many rows as fit in `room` tokens, and whether rows that they need were left out."""
    system = files("tabletrace.evaluation").joinpath("prompts", f"{baseline}.txt").read_text(encoding="utf-8").strip()
    asking = "Is this claim true?" if case.task == "verify" else "Question:"
    question = f"Today is {case.today or options.today or date.today()}.\n{asking} {case.question}"

    def messages(data: str) -> list[Message]:
        user = f"<data>\n{data}\n</data>\n{question}"
        return [Message(role="system", content=system), Message(role="user", content=user)]

    room -= estimate_prompt(messages(""))
    texts, is_cut = {}, False
    # The smallest first, so that what they leave of their share goes to the large ones.
    for done, table in enumerate(sorted(tables, key=lambda table: table.schema.row_count * len(table.columns))):
        text, is_whole = _table_text(table, options.table_format, room // (len(tables) - done), baseline)
        texts[table.name], is_cut = text, is_cut or not is_whole
        room -= estimate_tokens(text)
    return messages("\n\n".join(texts[table.name] for table in tables)), is_cut and baseline != "text_to_sql"


def _table_text(table: Table, format: TableFormat, room: int, baseline: Baseline) -> tuple[str, bool]:
    is_sql = baseline == "text_to_sql"
    total = table.schema.row_count + (0 if is_sql else table.schema.total_row_count)
    sheet = TextTable.of(table, min(total, _SQL_ROWS if is_sql else max(room // len(table.columns), 0)))
    columns, *rows = ([inert(cell, _CELL_CHARACTERS) for cell in row] for row in (sheet.columns, *sheet.rows))
    title = inert(f"Table {table.name}" + (f": {table.schema.caption}" if table.schema.caption else ""))
    if is_sql:
        title += "\n" + inert(declared := declaration(table), len(declared))
    count = len(rows)
    while True:
        extent = "" if count == total else f"\nThe first {count} of {total} rows:"
        text = f"{title}{extent}\n{render(format, columns, rows[:count])}"
        if (tokens := estimate_tokens(text)) <= room or not count:
            return text, count == total
        count = max(0, min(count - 1, count * room // tokens))


def _read(case: Case, folder: Path) -> list[Table]:
    tables = [table for path in case.tables for table in read_tables(path, folder, hints=case.hints)]
    names = distinct_names([table.name for table in tables])
    return [
        replace(table, schema=table.schema.model_copy(update={"name": name}))
        for table, name in zip(tables, names, strict=True)
    ]


async def _answer(
    model: ModelClient,
    baseline: Baseline,
    messages: Sequence[Message],
    reply_tokens: int,
    tables: Sequence[Table],
    record: Record,
) -> None:
    fields, started, usage = _FIELDS[baseline], time.monotonic(), Usage(model_calls=1)
    try:
        completion = await model.complete(messages, object_of(fields, list(fields)), max_tokens=reply_tokens)
        usage = Usage(
            model_calls=1,
            prompt_tokens=completion.prompt_tokens,
            cached_tokens=completion.cached_tokens,
            completion_tokens=completion.completion_tokens,
        )
        choice = completion.choices[0]
        if baseline == "text_to_sql":
            sql = read_json(choice, _Query, "a query").sql.strip()
            record.explanation = [sql]
            record.values = await asyncio.to_thread(run_select, sql, tables) if sql else []
        else:
            reply = read_json(choice, _Answered, "an answer")
            record.explanation, record.values = [reply.reasoning] if reply.reasoning else [], reply.answer
        record.outcome = "answered" if record.values else "unanswerable"
    finally:
        record.usage = usage.model_copy(update={"seconds": round(time.monotonic() - started, 4)})
