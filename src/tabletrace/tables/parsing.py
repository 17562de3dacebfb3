"""From an unpacked file to its tables. A format is known by its content first, and by its extension second."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import duckdb

from tabletrace.tables.building import build
from tabletrace.tables.cells import LIGHT_COLUMNS, cell_store
from tabletrace.tables.errors import TableError
from tabletrace.tables.grid import Grid, MayHoldSeveral, NeedsRowByRow, Upload
from tabletrace.tables.readers.archives import ZIP_MARK
from tabletrace.tables.readers.delimited import read_delimited
from tabletrace.tables.readers.encodings import Text, decoded
from tabletrace.tables.readers.json_tables import looks_like_json, read_json
from tabletrace.tables.readers.markup import looks_like_html, looks_like_markdown, read_html, read_markdown
from tabletrace.tables.readers.parquet import PARQUET_MARK, read_parquet
from tabletrace.tables.readers.ruled import looks_ruled, read_ruled
from tabletrace.tables.readers.workbooks import XLS_MARK, chosen_sheet, read_workbook
from tabletrace.tables.shape.cell_classes import filled
from tabletrace.tables.shape.headers import column_names
from tabletrace.tables.shape.layout import Layout, lay_out
from tabletrace.tables.shape.splitting import split
from tabletrace.tables.table import Note, Table

SMALL_BYTES = 2**20
_SMALL_MARKUP_BYTES = 2**15
_LIGHT_CELLS = 300_000
_DEFAULT_SHEET = re.compile(r"(?:sheet|tabelle|feuil|hoja|foglio|blad) ?[0-9]*", re.IGNORECASE)


class NeedsIsolation(Exception):
    """This file should be read in a process of its own."""


def parse(upload: Upload, isolated: bool) -> list[Table]:
    with upload.path.open("rb") as file:
        start = file.read(5)
    is_parquet = start.startswith(PARQUET_MARK) and not start[4:].decode("latin-1").isprintable()
    if is_parquet or start.startswith((ZIP_MARK, XLS_MARK)):
        if not isolated:
            raise NeedsIsolation
        return build_all([read_parquet(upload)] if is_parquet else read_workbook(upload), upload, isolated)
    text = decoded(upload)
    try:
        return build_all(_text_grids(text, upload, isolated), upload, isolated)
    except NeedsRowByRow as error:
        raise NeedsIsolation from error


def _text_grids(text: Text, upload: Upload, isolated: bool) -> list[Grid]:
    start = text.start(2**15)
    formats = (
        (looks_like_json, read_json, SMALL_BYTES),
        (looks_like_html, read_html, _SMALL_MARKUP_BYTES),
        (looks_ruled, read_ruled, SMALL_BYTES),
        (looks_like_markdown, read_markdown, _SMALL_MARKUP_BYTES),
    )
    for looks_like, read, small in formats:
        if not upload.hints.delimiter and looks_like(start, upload.suffix):
            if text.size > small and not isolated:
                raise NeedsIsolation
            grids = read(text, upload)
            break
    else:
        grids = [read_delimited(text, upload, row_by_row=isolated or text.size <= SMALL_BYTES)]
    if upload.hints.sheet and len(grids) > 1:
        grids = [grids[chosen_sheet([grid.name or "" for grid in grids], upload.hints.sheet)]]
    for grid in grids:
        grid.notes[:0] = text.notes
    return grids


def build_all(grids: Sequence[Grid], upload: Upload, isolated: bool) -> list[Table]:
    grids = [grid for grid in grids if grid.bulk or any(map(filled, grid.rows))]
    if not grids:
        raise TableError("empty_file", "The file is empty: it has no filled cell.")
    tables = [
        table
        for grid, name in zip(grids, _names(grids, upload), strict=True)
        for table in _tables(grid, name, upload, isolated)
    ]
    upload.limits.check_sheets(len(tables))
    tables = [
        replace(table, schema=table.schema.model_copy(update={"name": name}))
        for table, name in zip(tables, column_names([table.name for table in tables]), strict=True)
    ]
    # The first table is the one that a reply describes, so a cover sheet must not take that place.
    ordered = sorted(tables, key=lambda table: len(table.columns) == 1 or table.schema.row_count == 0)
    if ordered[0] is not tables[0]:
        message = f"The sheet {tables[0].name!r} looks like notes, so {ordered[0].name!r} comes first."
        ordered[0].schema.notes.append(Note(code="sheets_reordered", message=message))
    return ordered


def _names(grids: Sequence[Grid], upload: Upload) -> list[str]:
    stem = PurePosixPath(upload.filename.replace("\\", "/")).stem.strip() or "table"
    if len(grids) > 1:
        return column_names([grid.name or f"{upload.hints.name or stem} {n}" for n, grid in enumerate(grids, 1)])
    own = (grids[0].name or "").strip()
    return column_names([upload.hints.name or (own if own and not _DEFAULT_SHEET.fullmatch(own) else stem)])


def _tables(grid: Grid, name: str, upload: Upload, isolated: bool) -> list[Table]:
    try:
        return [_build(part, name, upload, isolated, part is grid) for part in split(grid, upload)]
    except MayHoldSeveral:
        return [_build(part, name, upload, isolated, False) for part in split(grid, upload, search_all=True)]


def _as_part(layout: Layout, sheet: str) -> str:
    """Says that a table shared its sheet, and names it after its own title, or else its first column."""
    message = (
        f"{sheet!r} holds several tables, and this is one of them. To read it as one, give the hint flatten=false."
    )
    layout.notes.append(Note(code="several_tables", message=message))
    titles = [cells[0].lstrip("# ") for row in layout.titles if len(cells := filled(row)) == 1]
    titles = [
        title.removesuffix(":") for title in titles if title.strip("-=") and ": " not in title and len(title) <= 60
    ]
    return titles[-1] if titles else f"{sheet} {next(iter(filled(layout.header)), '')}"


def _build(grid: Grid, name: str, upload: Upload, isolated: bool, may_hold_several: bool) -> Table:
    width = max(map(len, grid.rows), default=0)
    is_light = not grid.bulk and width <= LIGHT_COLUMNS and width * len(grid.rows) <= _LIGHT_CELLS
    if not isolated and width > LIGHT_COLUMNS:
        raise NeedsIsolation
    try:
        layout = lay_out(grid, upload)
        with cell_store(upload, is_light) as store:
            return build(layout, _as_part(layout, name) if grid.is_part else name, upload, store, may_hold_several)
    except (duckdb.OutOfMemoryException, MemoryError) as error:
        raise upload.too_heavy() from error
    except (duckdb.InvalidInputException, duckdb.NotImplementedException, duckdb.ConversionException) as error:
        if grid.bulk and not isolated:
            raise NeedsRowByRow from error
        raise
