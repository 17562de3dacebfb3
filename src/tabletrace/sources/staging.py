"""Streams a source's rows into a scratch file, within the limits on an upload."""

import csv
import io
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


@dataclass(frozen=True)
class StagedRows:
    fields: list[RemoteColumn]
    types: list[set[type]]
    """For each field, the Python types of its cells."""
    relation: str
    """SQL that reads the cells as text, in `raw_field` columns."""
    size: int


def stage(rows: Rows, path: Path, limits: Limits, watch: Watch) -> StagedRows:
    if not rows.fields:
        raise query_refused("The query gives no columns.")
    limits.check_columns(len(rows.fields))
    types: list[set[type]] = [set() for _ in rows.fields]
    count = size = longest = 0
    wanted = _FIRST_BATCH_ROWS
    with path.open("wb") as file:
        while batch := rows.fetch(wanted):
            watch.check()
            count += len(batch)
            limits.check_rows(count)
            batch, weight = _without_bytes(batch, types)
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
    return StagedRows(rows.fields, types, csv_relation(path, len(types), STAGED_OPTIONS, max(4 * longest, 2**18)), size)


def _without_bytes(batch: Sequence[Sequence[Any]], types: list[set[type]]) -> tuple[Sequence[Sequence[Any]], int]:
    """Notes each column's types, and blanks the binary cells. Also returns the size of those."""
    for seen, column in zip(types, zip(*batch, strict=True), strict=True):
        seen.update(map(type, column))
    if not any(bytes in seen for seen in types):
        return batch, 0
    size = sum(len(cell) for row in batch for cell in row if isinstance(cell, bytes))
    return [[None if isinstance(cell, bytes) else cell for cell in row] for row in batch], size
