"""Puts each task to the model, in each format and under each noise operation."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from random import Random
from typing import Literal

from tabletrace.evaluation.errors import EvaluationError
from tabletrace.evaluation.journal import Journal, JournalEntry, ProgressCallback, key_of
from tabletrace.evaluation.noise import NOISE, Noise, TextTable
from tabletrace.evaluation.structure.tasks import TASKS, Fact, Task, Transformation
from tabletrace.llm.chat import Message
from tabletrace.llm.client import ModelClient
from tabletrace.llm.errors import ModelError
from tabletrace.result import Failure
from tabletrace.tables.errors import TableError
from tabletrace.tables.formats import TableFormat
from tabletrace.tables.options import Limits
from tabletrace.tables.reading import read_tables

Condition = Noise | Literal["clean"]

_SOURCE_ROWS = 2000


@dataclass(frozen=True)
class Design:
    formats: Sequence[TableFormat]
    noise: Sequence[Noise]
    tasks: Sequence[Task]
    tests: int
    """For each table, format, noise operation and task."""
    rows: int
    seed: int


class Trial(JournalEntry):
    table: str
    test: int
    format: TableFormat
    noise: Condition
    task: Task
    prompt: str = ""
    reply: str = ""
    score: float = 0.0
    prompt_tokens: int = 0
    completion_tokens: int = 0


def read_sheets(paths: Sequence[Path], limits: Limits) -> list[tuple[str, TextTable]]:
    """Each table's name, and the first of its data rows."""
    sheets = []
    for path in paths:
        with tempfile.TemporaryDirectory(prefix="tabletrace-study-") as folder:
            try:
                tables = read_tables(path, Path(folder), limits=limits)
            except TableError as error:
                raise EvaluationError(f"{path}: {error.detail}") from None
            except OSError as error:
                raise EvaluationError(f"cannot read {path}: {error.strerror}.") from None
            usable = [table for table in tables if table.schema.row_count > 1 and len(table.columns) > 1]
            if not usable:
                raise EvaluationError(f"{path} has no table of at least two rows and two columns.")
            sheets += [(table.name, TextTable.of(table, min(table.schema.row_count, _SOURCE_ROWS))) for table in usable]
    return sheets


async def run_study(
    model: ModelClient,
    sheets: Sequence[tuple[str, TextTable]],
    design: Design,
    journal: Journal[Trial],
    concurrency: int,
    progress: ProgressCallback,
) -> list[Trial]:
    """A test has the same rows under every noise operation, and the same question in every format."""
    served, work = await model.served(), {}
    conditions: list[Condition] = ["clean", *design.noise]
    for place, (name, sheet) in enumerate(sheets):
        for test, noise in product(range(design.tests), conditions):
            seed = f"{design.seed} {place} {test}"
            window = _window(sheet, design.rows, Random(seed))
            noisy = window if noise == "clean" else NOISE[noise](window, Random(f"{seed} {noise}"))
            for format, task in product(design.formats, design.tasks):
                item = TASKS[task](noisy, format, Random(f"{seed} {task}"))
                trial = Trial(table=name, test=test, format=format, noise=noise, task=task, prompt=item.prompt)
                work[key_of(served.name, seed, trial.model_dump())] = partial(_ask, model, item, trial)
    return await journal.complete(work, concurrency, progress)


def _window(sheet: TextTable, count: int, random: Random) -> TextTable:
    """As in the paper, rows with a blank are passed over, unless too few would be left."""
    whole = [row for row in sheet.rows if all(map(str.strip, row))]
    rows = whole if len(whole) >= count else [row for row in sheet.rows if any(map(str.strip, row))]
    chosen = sorted(random.sample(range(len(rows)), min(count, len(rows))))
    return TextTable(sheet.columns, [rows[place] for place in chosen], [str(number) for number in range(len(chosen))])


async def _ask(model: ModelClient, item: Fact | Transformation, trial: Trial) -> Trial:
    try:
        completion = await model.complete(
            [Message(role="user", content=item.prompt)], None, max_tokens=item.reply_tokens
        )
    except ModelError as error:
        trial.error = Failure(code=error.code, detail=error.detail)
        return trial
    reply = completion.choices[0].text
    trial.reply, trial.score = reply.encode(errors="replace").decode(), item.score(reply)
    trial.prompt_tokens, trial.completion_tokens = completion.prompt_tokens, completion.completion_tokens
    return trial
