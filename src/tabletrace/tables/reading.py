"""Reading a file as tables."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from tabletrace.tables.errors import TableTooLarge
from tabletrace.tables.grid import Progress, Upload
from tabletrace.tables.isolation import parse_in_child
from tabletrace.tables.options import DEFAULT_LIMITS, NO_HINTS, Hints, Limits
from tabletrace.tables.parsing import NeedsIsolation, parse
from tabletrace.tables.readers.archives import unpacked
from tabletrace.tables.table import Table


def read_tables(
    path: Path,
    folder: Path,
    *,
    filename: str | None = None,
    hints: Hints = NO_HINTS,
    limits: Limits = DEFAULT_LIMITS,
    progress: Progress | None = None,
) -> list[Table]:
    """Reads a file, and writes one Parquet file in `folder` for each table in it.

    Blocks, but leaves other threads free to run. Raises `TableError`, and then leaves nothing in `folder`.
    """
    size = path.stat().st_size
    if size > limits.max_bytes:
        raise TableTooLarge("file_too_large", f"The file has {size:,} bytes; the limit is {limits.max_bytes:,}.")
    with _scratch(folder) as scratch:
        deadline = time.monotonic() + limits.max_seconds
        upload = unpacked(Upload(path.absolute(), filename or path.name, scratch, hints, limits, deadline, progress))
        try:
            tables = parse(upload, isolated=False)
        except NeedsIsolation:
            tables = []
        # Outside the handler, so that the first attempt's memory is free again.
        tables = tables or parse_in_child(upload)
        if len(tables) > 1:
            book = {"workbook": Path(filename or path.name).name[:200]}
            tables = [replace(table, schema=table.schema.model_copy(update=book)) for table in tables]
        return [_kept(table, folder) for table in tables]


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    # Inside `folder`, so that a finished file gets its name by one atomic rename.
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.absolute(), prefix=".reading-") as scratch:
        yield Path(scratch)


def _kept(table: Table, folder: Path) -> Table:
    return replace(table, path=table.path.replace(folder / f"{table.content_hash}.parquet"))
