"""One question about local files, with no store and no queue."""

import asyncio
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from tabletrace.answering import Answer
from tabletrace.options import Options
from tabletrace.question import Question
from tabletrace.settings import Settings
from tabletrace.store.names import distinct_names
from tabletrace.tables.options import Hints
from tabletrace.tables.table import Table
from tabletrace_app.terminal.files import read_file
from tabletrace_workers.answerer import new_engine, open_answerer


def answer_files(
    files: Sequence[Path], question: Question, hints: Hints, options: Options, settings: Settings
) -> Answer:
    async def answer(tables: Sequence[Table]) -> Answer:
        async with open_answerer(settings, new_engine(settings)) as answerer:
            return await answerer.answer(question, tables, options)

    read_at = datetime.now(UTC)
    with tempfile.TemporaryDirectory(prefix="tabletrace-", ignore_cleanup_errors=True) as folder:
        tables = [table for path in files for table in read_file(path, Path(folder), hints, settings.upload)]
        names = distinct_names([table.name for table in tables])
        named = [
            replace(table, id=name, schema=table.schema.model_copy(update={"name": name}))
            for table, name in zip(tables, names, strict=True)
        ]
        answered = asyncio.run(answer(named))
    return replace(answered, result=answered.result and answered.result.model_copy(update={"data_read_at": read_at}))
