"""Tables from rows, and their answers under the default options."""

import asyncio
import csv
from dataclasses import replace
from functools import cache

from tabletrace.answering import Answerer
from tabletrace.options import Options
from tabletrace.question import Question
from tabletrace.tables.definitions import Definitions
from tabletrace.tables.reading import read_tables


def table_of(folder, name, header, rows, definitions=None):
    path = folder / f"{name}.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return replace(read_tables(path, folder)[0], definitions=definitions or Definitions())


@cache
def _answerer():
    return Answerer()


def ask(text, *tables, **options):
    answer = asyncio.run(_answerer().answer(Question(text), list(tables), Options(**options)))
    assert answer.result, answer.error
    return answer.result
