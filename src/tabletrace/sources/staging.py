"""Streams a source's rows into a scratch file, within the limits on an upload."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tabletrace.sources.dialects.dialect import RemoteColumn, Rows
from tabletrace.sources.errors import query_refused
from tabletrace.sources.watch import Watch
from tabletrace.tables.errors import TableTooLarge
from tabletrace.tables.grid import STAGED_OPTIONS, csv_relation
from tabletrace.tables.options import Limits

_BATCH_BYTES = 4 * 2**20
_FIRST_BATCH_ROWS = 16
_MOST_BATCH_ROWS = 5000
_NOT_TEXT = re.compile("[\0-\x08\x0e-\x1f\ufffd]")


@dataclass
class StagedColumn:
    """A field, and what its cells turned out to be."""

    field: RemoteColumn
    types: set[type]
    characters: set[str]
    """Those of the cells that are not all ASCII, if the field `may_fold`."""
    filled: int = 0
    binary: int = 0
    unreadable: int = 0
    """The binary cells that hold no text, and were left blank."""

    @property
    def is_binary(self) -> bool:
        """SQLite lets any column hold some binary cells, and lets a text column hold its text as bytes."""
        is_text = self.field.family == "text"
        return self.unreadable == self.filled > 0 if is_text else 2 * self.binary > self.filled


@dataclass(frozen=True)
class StagedRows:
    columns: list[StagedColumn]
    relation: str
    """SQL that reads the cells as text, in `raw_field` columns."""
    size: int


def stage(rows: Rows, path: Path, limits: Limits, watch: Watch) -> StagedRows:
    if not rows.fields:
        raise query_refused("The query gives no columns.")
    limits.check_columns(len(rows.fields))
    columns = [StagedColumn(field, set(), set()) for field in rows.fields]
    count = size = longest = 0
    wanted = _FIRST_BATCH_ROWS
    with path.open("wb") as file:
        while batch := rows.fetch(wanted):
            watch.check()
            count += len(batch)
            limits.check_rows(count)
            batch, weight = _without_bytes(batch, columns, limits)
            _note_characters(batch, columns)
            lines = io.StringIO()
            widest = max(map(csv.writer(lines, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow, batch))
            if widest > limits.max_cell_characters:
                limits.check_cell(max(len(str(cell)) for row in batch for cell in row))
            weight += file.write(lines.getvalue().replace("\0", "\ufffd").encode(errors="replace"))
            size, longest = size + weight, max(longest, widest)
            if size > limits.max_bytes:
                detail = f"The rows take more than {limits.max_bytes:,} bytes, which is the limit."
                raise TableTooLarge("file_too_large", detail)
            wanted = max(1, min(4 * wanted, _MOST_BATCH_ROWS, _BATCH_BYTES * len(batch) // weight))
    # A result that was cut off must never pass for a whole one.
    watch.check()
    return StagedRows(columns, csv_relation(path, len(columns), STAGED_OPTIONS, max(4 * longest, 2**18)), size)


def _note_characters(batch: Sequence[Sequence[Any]], columns: list[StagedColumn]) -> None:
    for index, column in enumerate(columns):
        if column.field.may_fold:
            unusual = [cell for row in batch if isinstance(cell := row[index], str) and not cell.isascii()]
            column.characters.update(unicodedata.normalize("NFC", " ".join(unusual)))


def _without_bytes(
    batch: Sequence[Sequence[Any]], columns: list[StagedColumn], limits: Limits
) -> tuple[Sequence[Sequence[Any]], int]:
    """Notes what each column holds, and makes its binary cells text or blank. Also returns the size of the blanked."""
    by_column, size = list(zip(*batch, strict=True)), 0
    for column, cells in zip(columns, by_column, strict=True):
        column.types.update(map(type, cells))
        column.filled += len(cells) - cells.count(None)
    if not any(bytes in column.types for column in columns):
        return batch, 0

    def readable(column: StagedColumn, cell: object) -> object:
        nonlocal size
        if not isinstance(cell, bytes):
            return cell
        column.binary += 1
        may_be_text = column.field.is_loose and len(cell) <= limits.max_cell_characters
        if may_be_text and not _NOT_TEXT.search(text := cell.decode(errors="replace")):
            return text
        column.unreadable += 1
        size += len(cell)
        return None

    batch = [list(map(readable, columns, row)) for row in batch]
    return batch, size
