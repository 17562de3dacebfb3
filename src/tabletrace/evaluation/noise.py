"""The eight noise operations of Singha et al.

The paper is "Tabular Representation, Noisy Operators, and Impacts on Table Structure Understanding Tasks in LLMs".
The three operations on names take away what a question refers to. Under them, the share of answers that are sure and
wrong says more than the accuracy does.
"""

import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Literal

from tabletrace.tables.rows import read_written_rows
from tabletrace.tables.table import Table

Noise = Literal[
    "shuffle_rows",
    "shuffle_columns",
    "transpose",
    "arbitrary_names",
    "sequential_names",
    "shuffle_names",
    "serialise_rows",
    "merge_columns",
]

_MERGE_MARK = "-----"


@dataclass(frozen=True)
class TextTable:
    """Cells as text, with a label for each column and each row."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: Sequence[str]

    @classmethod
    def of(cls, table: Table, most_rows: int | None = None) -> "TextTable":
        """The table's first rows as they were written. Total rows follow the data."""
        count = table.schema.row_count + table.schema.total_row_count if most_rows is None else most_rows
        rows = [[cell or "" for cell in row] for row in read_written_rows(table, 0, count)]
        return cls([column.name for column in table.columns], rows, [str(number) for number in range(len(rows))])

    def with_columns(self, places: Sequence[int]) -> "TextTable":
        rows = [[row[place] for place in places] for row in self.rows]
        return TextTable([self.columns[place] for place in places], rows, self.labels)

    def with_rows(self, places: Sequence[int]) -> "TextTable":
        return TextTable(self.columns, [self.rows[place] for place in places], [self.labels[place] for place in places])

    def transposed(self) -> "TextTable":
        return TextTable(
            self.labels, [[row[place] for row in self.rows] for place in range(len(self.columns))], self.columns
        )

    def serialised(self) -> list[str]:
        """Each row as key-value text."""
        return [", ".join(map(": ".join, zip(self.columns, row, strict=True))) for row in self.rows]


def another_order(count: int, random: Random) -> list[int]:
    """A random order that is not the present one, where there is another."""
    order = list(range(count))
    while count > 1 and order == sorted(order):
        random.shuffle(order)
    return order


def _shuffle_rows(sheet: TextTable, random: Random) -> TextTable:
    return sheet.with_rows(another_order(len(sheet.rows), random))


def _shuffle_columns(sheet: TextTable, random: Random) -> TextTable:
    return sheet.with_columns(another_order(len(sheet.columns), random))


def _transpose(sheet: TextTable, random: Random) -> TextTable:
    return sheet.transposed()


def _arbitrary_names(sheet: TextTable, random: Random) -> TextTable:
    def name() -> str:
        return random.choice(string.ascii_letters) + "".join(random.choices(string.ascii_letters + string.digits, k=7))

    return replace(sheet, columns=[name() for _ in sheet.columns])


def _sequential_names(sheet: TextTable, random: Random) -> TextTable:
    return replace(sheet, columns=[f"col_{place}" for place in range(len(sheet.columns))])


def _shuffle_names(sheet: TextTable, random: Random) -> TextTable:
    return replace(sheet, columns=[sheet.columns[place] for place in another_order(len(sheet.columns), random)])


def _serialise_rows(sheet: TextTable, random: Random) -> TextTable:
    return TextTable(["row"], [[text] for text in sheet.serialised()], sheet.labels)


def _merge_columns(sheet: TextTable, random: Random) -> TextTable:
    """Runs of 2, 3 and 4 neighbours, as many of the three as the table has room for."""
    runs: list[int] = []
    for length in random.sample((2, 3, 4), 3):
        if sum(runs) + length <= len(sheet.columns):
            runs.append(length)
    runs += [1] * (len(sheet.columns) - sum(runs))
    random.shuffle(runs)
    starts = [sum(runs[:place]) for place in range(len(runs))]

    def merged(cells: Sequence[str]) -> list[str]:
        return [_MERGE_MARK.join(cells[start : start + run]) for start, run in zip(starts, runs, strict=True)]

    return TextTable(merged(sheet.columns), [merged(row) for row in sheet.rows], sheet.labels)


NOISE: dict[Noise, Callable[[TextTable, Random], TextTable]] = {
    "shuffle_rows": _shuffle_rows,
    "shuffle_columns": _shuffle_columns,
    "transpose": _transpose,
    "arbitrary_names": _arbitrary_names,
    "sequential_names": _sequential_names,
    "shuffle_names": _shuffle_names,
    "serialise_rows": _serialise_rows,
    "merge_columns": _merge_columns,
}
