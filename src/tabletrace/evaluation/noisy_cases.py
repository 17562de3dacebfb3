"""Noise for a question set: the noisy files, and the questions whose answer the noise leaves as it is."""

import csv
import io
import re
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from tabletrace.evaluation.cases import Case
from tabletrace.evaluation.noise import NOISE, Noise, TextTable
from tabletrace.tables.options import Hints
from tabletrace.tables.reading import read_tables

_ROW_ORDER = re.compile(
    r"\b(?:first|second|third|fourth|fifth|last|final|next|previous\w*|prior|preced\w+|follow\w+|succe\w+|before|after"
    r"|above|below|under|between|top|bottom|listed|consecutive\w*|streak|straight|in a row|row|rows)\b",
    re.IGNORECASE,
)
_COLUMN_ORDER = re.compile(r"\b(?:columns?|leftmost|rightmost)\b", re.IGNORECASE)


@dataclass(frozen=True)
class TableFile:
    """A file as it is uploaded."""

    name: str
    content: bytes
    hints: Hints


def keeps_answer(noise: Noise, case: Case) -> bool:
    """Judged by the question's words, and by the tag `positional`. It errs towards leaving a question out."""
    if noise == "shuffle_rows":
        return "positional" not in case.tags and not _ROW_ORDER.search(case.question)
    if noise == "shuffle_columns":
        return "positional" not in case.tags and not _COLUMN_ORDER.search(case.question)
    return True


def clean_sheets(path: Path, hints: Hints) -> list[tuple[TextTable, Hints]]:
    """Each table in a file, under its header as written, with its name and caption. Raises `TableError`."""
    sheets = []
    with tempfile.TemporaryDirectory(prefix="tabletrace-noise-") as folder:
        for table in read_tables(path, Path(folder), hints=hints):
            sheet, headers = TextTable.of(table), [column.header for column in table.columns]
            kept = Hints(name=table.name, caption=table.schema.caption)
            sheets.append((replace(sheet, columns=headers) if any(headers) else sheet, kept))
    return sheets


def noisy_file(sheet: TextTable, hints: Hints, noise: Noise, seed: int) -> TableFile:
    """The table as CSV. The noise depends on the seed and the table alone."""
    noisy = NOISE[noise](sheet, Random(f"{seed} {noise} {hints.name} {sheet.columns}"))
    lines = [noisy.columns, *noisy.rows]
    if noise == "transpose":
        # No row of 0, 1, 2… on top, which would give the transposition away.
        lines = [[label, *row] for label, row in zip(noisy.labels, noisy.rows, strict=True)]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(lines)
    return TableFile("noisy.csv", text.getvalue().encode(), hints)
