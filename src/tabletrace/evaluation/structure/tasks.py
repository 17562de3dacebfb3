"""The seven structural tasks. Each makes its own question and answer from a table, so none needs labels."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from random import Random
from typing import Literal

from tabletrace.evaluation.noise import TextTable, another_order
from tabletrace.evaluation.structure.replies import read_table
from tabletrace.llm.tokens import estimate_tokens
from tabletrace.reasoning.replies import without_thinking
from tabletrace.tables.formats import TableFormat, render

Task = Literal["navigation", "column_lookup", "row_lookup", "data_type", "reconstruction", "transpose", "reorder"]
FACT_FINDING: tuple[Task, ...] = ("navigation", "column_lookup", "row_lookup", "data_type")

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?")
_EXAMPLE = TextTable(["a", "b"], [["x", "1"]], ["0"])
_SPARE_TOKENS = 12


@dataclass(frozen=True)
class Fact:
    """Scored by pass@1: one greedy reply, which is right or wrong."""

    prompt: str
    accepted: Sequence[str]

    @property
    def reply_tokens(self) -> int:
        return 2 * max(map(estimate_tokens, self.accepted)) + _SPARE_TOKENS

    def score(self, reply: str) -> float:
        said = without_thinking(reply).strip()
        bare = said.removesuffix(".").strip("`*\"'")
        return float(bool({_comparable(said), _comparable(bare)} & set(map(_comparable, self.accepted))))


@dataclass(frozen=True)
class Transformation:
    """Scored by F1 over the cells, each at its row and column position. Headers and row labels are not counted."""

    prompt: str
    wanted: TextTable
    format: TableFormat

    @property
    def reply_tokens(self) -> int:
        # The estimate does not count indentation, of which HTML has a run on every line.
        text = written(self.wanted, self.format)
        return 3 * (estimate_tokens(text) + text.count("\n")) // 2 + _SPARE_TOKENS

    def score(self, reply: str) -> float:
        header, *rows = read_table(self.format, reply) or [[]]
        has_labels = header[:1] == [""] or any(len(row) > len(self.wanted.columns) for row in rows)
        given, wanted = set(_placed([row[has_labels:] for row in rows])), set(_placed(self.wanted.rows))
        return 2 * len(given & wanted) / (len(given) + len(wanted))


def written(sheet: TextTable, format: TableFormat) -> str:
    return render(format, sheet.columns, [[cell or None for cell in row] for row in sheet.rows], sheet.labels)


def _placed(rows: Sequence[Sequence[str]]) -> Iterator[tuple[int, int, str | Decimal]]:
    return ((down, across, _comparable(cell)) for down, row in enumerate(rows) for across, cell in enumerate(row))


def _comparable(text: str) -> str | Decimal:
    text = " ".join(text.split())
    return Decimal(text) if _NUMBER.fullmatch(text) else text.casefold()


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _filled_cell(sheet: TextTable, random: Random) -> tuple[int, int]:
    return random.choice([(down, across) for down, across, cell in _placed(sheet.rows) if cell != ""])


def _navigation(sheet: TextTable, format: TableFormat, random: Random) -> Fact:
    down, across = _filled_cell(sheet, random)
    question = f"What value is at row {_quoted(sheet.labels[down])}, column {_quoted(sheet.columns[across])}?"
    return Fact(f"{written(sheet, format)}\n{question} Reply with it alone.", [sheet.rows[down][across]])


def _places_of_a_value(sheet: TextTable, random: Random) -> tuple[str, list[tuple[int, int]]]:
    down, across = _filled_cell(sheet, random)
    value = sheet.rows[down][across]
    return _quoted(value), [place[:2] for place in _placed(sheet.rows) if place[2] == _comparable(value)]


def _column_lookup(sheet: TextTable, format: TableFormat, random: Random) -> Fact:
    value, places = _places_of_a_value(sheet, random)
    question = f"Which column holds {value}? Reply with its name alone."
    return Fact(f"{written(sheet, format)}\n{question}", [sheet.columns[across] for _, across in places])


def _row_lookup(sheet: TextTable, format: TableFormat, random: Random) -> Fact:
    value, places = _places_of_a_value(sheet, random)
    question = f"Which row holds {value}? Reply with its index alone."
    return Fact(f"{written(sheet, format)}\n{question}", [sheet.labels[down] for down, _ in places])


def _data_type(sheet: TextTable, format: TableFormat, random: Random) -> Fact:
    _, across = _filled_cell(sheet, random)
    cells = [row[across] for row in sheet.rows]
    if all(_NUMBER.fullmatch(cell) for cell in cells if cell):
        dtype = "int64" if all(cell and "." not in cell for cell in cells) else "float64"
    else:
        dtype = "bool" if all(cell.lower() in ("true", "false") for cell in cells) else "object"
    question = f"Is the pandas dtype of column {_quoted(sheet.columns[across])} int64, float64, bool or object?"
    return Fact(f"{written(sheet, format)}\n{question} Reply with it alone.", [dtype])


def _reconstruction(sheet: TextTable, format: TableFormat, random: Random) -> Transformation:
    lines = "\n".join(sheet.serialised())
    order = f"Write these rows as a table in this format:\n{written(_EXAMPLE, format)}\nReply with the table alone."
    return Transformation(f"{lines}\n{order}", sheet, format)


def _transpose(sheet: TextTable, format: TableFormat, random: Random) -> Transformation:
    order = "Transpose this table. Reply with the table alone, in the same format."
    return Transformation(f"{written(sheet, format)}\n{order}", sheet.transposed(), format)


def _reorder(sheet: TextTable, format: TableFormat, random: Random) -> Transformation:
    wanted = sheet.with_columns(another_order(len(sheet.columns), random))
    names = ", ".join(map(_quoted, wanted.columns))
    order = f"Put the columns in the order {names}. Reply with the table alone, in the same format."
    return Transformation(f"{written(sheet, format)}\n{order}", wanted, format)


TASKS: dict[Task, Callable[[TextTable, TableFormat, Random], Fact | Transformation]] = {
    "navigation": _navigation,
    "column_lookup": _column_lookup,
    "row_lookup": _row_lookup,
    "data_type": _data_type,
    "reconstruction": _reconstruction,
    "transpose": _transpose,
    "reorder": _reorder,
}
