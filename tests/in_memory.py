"""Tables for tests, with no file to read."""

import time
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from tabletrace.tables.grid import Figure, Upload, collect
from tabletrace.tables.kinds.kind import Conventions
from tabletrace.tables.options import DEFAULT_LIMITS, Hints
from tabletrace.tables.parsing import build_all
from tabletrace.tables.readers.workbooks import cell_text
from tabletrace.tables.table import Table


def table_from_rows(name: str, columns: Sequence[str], rows: Sequence[Sequence[object]], folder: Path) -> Table:
    """A table from values in memory, typed as if they had been read from a file."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.absolute()) as temporary:
        scratch = Path(temporary)
        deadline = time.monotonic() + DEFAULT_LIMITS.max_seconds
        upload = Upload(scratch, name, scratch, Hints(name=name, transpose=False), DEFAULT_LIMITS, deadline)
        grid = collect(chain([list(columns)], ([_text(value) for value in row] for row in rows)), upload)
        grid.header_rows, grid.conventions = 1, Conventions(likely_decimal_comma=False)
        table = build_all([grid], upload, isolated=True)[0]
        return replace(table, path=table.path.replace(folder / f"{table.content_hash}.parquet"))


def _text(value: object) -> str:
    if isinstance(value, float | Decimal):
        return Figure(value)
    return "" if value is None else cell_text(value)
