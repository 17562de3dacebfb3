"""From a grid to a header and the rows of data below it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby, islice

from tabletrace.tables.errors import TableError
from tabletrace.tables.grid import Grid, Row, Upload, collect
from tabletrace.tables.kinds.kind import SPACES
from tabletrace.tables.notes import NO_HEADER, counted, set_aside
from tabletrace.tables.shape.cell_classes import classify, filled, is_rule
from tabletrace.tables.shape.footers import footer_start
from tabletrace.tables.shape.headers import Header, find_header, joined
from tabletrace.tables.shape.noise import unmerge, unserialise
from tabletrace.tables.shape.transposition import TURNED, lean, turned
from tabletrace.tables.table import Note

_HEADER_SEARCH_ROWS = 160
_VERSIONS = Note(
    code="possible_versions",
    message="The table starts again with the same rows and other figures, and no title says what each block is. "
    "Upload one block, or give the hint flatten=true if they are to be added up.",
    affects_answers=True,
    withholds="totals",
)


@dataclass
class Layout:
    grid: Grid
    header: Row
    """As written; blank where there is none."""
    first_row: int
    """Where the data starts in the grid."""
    rows: list[Row]
    """The data rows, each as wide as the header. With a bulk, those of the grid's two ends."""
    footer_rows: int
    titles: list[Row]
    """The rows above the header."""
    notes: list[Note] = field(default_factory=list)

    @property
    def title(self) -> str | None:
        return " ".join(cell for cell, _ in groupby(filled(self.titles[0])))[:300] if self.titles else None


def lay_out(grid: Grid, upload: Upload) -> Layout:
    grid = _upright(_repaired(grid, upload), upload)
    width = grid.bulk.width if grid.bulk else max(map(len, grid.rows))
    rows = _padded(grid.rows, width)
    place = _header(grid, rows, upload)
    notes = list(grid.notes)
    titles = [row for row in rows[: place.start] if filled(row)]
    if titles:
        message = f"Skipped {counted(len(titles), 'row')} above the header."
        notes.append(set_aside("title_rows_skipped", message, titles))
    header_rows = rows[place.start : place.end]
    header = header_rows[0] if len(header_rows) == 1 else joined(header_rows) if header_rows else [""] * width
    if len(header_rows) > 1:
        message = f"Joined {len(header_rows)} rows into one header. If that is wrong, give the hint header_row."
        notes.append(set_aside("header_rows_joined", message, header_rows))
    elif not header_rows and upload.hints.header_row is None:
        notes.append(NO_HEADER)

    body = rows[place.end :]
    ending = _padded(grid.bulk.tail, width) if grid.bulk else body
    start = footer_start(ending) if grid.header_rows is None else len(ending)
    footer = [row for row in ending[start:] if filled(row)]
    if footer:
        notes.append(
            set_aside("footer_rows_skipped", f"Skipped {counted(len(footer), 'row')} below the table.", footer)
        )
    body = body + ending[:start] if grid.bulk else body[:start]
    data = _without_gaps(body, [*header_rows, *titles[:1]] if header_rows else [], [] if grid.bulk else notes)
    if upload.hints.flatten is None and _has_versions(body, header):
        notes.append(_VERSIONS)
    if header_rows and width > 1:
        notes += _raggedness(grid, place, len(rows) if grid.bulk else place.end + start, header)
    return Layout(grid, header, place.end, data, len(footer), titles, notes)


def _has_versions(body: list[Row], header: Row) -> bool:
    """Whether the table starts again after a gap, with no title, and lists the same things with other figures."""
    starts = [at for at in range(1, len(body)) if body[at] == header and not filled(body[at - 1])]
    if not starts or any(len(filled(row)) == 1 for row in body[max(starts[0] - 3, 0) : starts[0]]):
        return False
    blocks = [body[: starts[0]], body[starts[0] + 1 : (*starts, len(body))[1]]]
    first, second = (
        [tuple(c for c in row if classify(c) != "number") for row in block if filled(row)] for block in blocks
    )
    are_keys = all(len(set(block)) == len(block) > 1 for block in (first, second))
    return are_keys and len(set(first) & set(second)) >= 0.8 * min(len(first), len(second))


def _padded(rows: Sequence[Row], width: int) -> list[Row]:
    return [row if len(row) == width else row + [""] * (width - len(row)) for row in rows]


def _repaired(grid: Grid, upload: Upload) -> Grid:
    for find in (unserialise, unmerge):
        if upload.hints.header_row in (None, 1) and (repair := find(grid.rows)):
            rows = map(repair.apply, islice(grid.all_rows(), repair.first_row, None))
            fixed = collect(chain([repair.header], rows), upload)
            width = len(repair.header)
            fixed_rows = [row + [""] * (width - len(row)) for row in fixed.rows]
            header_rows = 1 if find is unserialise else grid.header_rows
            grid = replace(
                grid, rows=fixed_rows, bulk=fixed.bulk, header_rows=header_rows, notes=[*grid.notes, repair.note]
            )
    return grid


def _upright(grid: Grid, upload: Upload) -> Grid:
    wanted = upload.hints.transpose
    if grid.is_turned or wanted is False or (wanted is None and (grid.bulk or upload.hints.header_row is not None)):
        return grid
    rows = list(islice(filter(any, grid.all_rows()), upload.limits.max_columns + 2))
    rows = _padded(rows, max(map(len, rows), default=0))
    if not rows:
        return grid
    if not wanted and (leaning := lean(rows)) <= 0:
        message = "The table may lie on its side. If its first column is its header, give the hint transpose=true."
        doubt = [Note(code="maybe_transposed", message=message)] if leaning > -1 else []
        return replace(grid, notes=grid.notes + doubt)
    upright = collect(turned(rows), upload)
    notes = grid.notes if wanted else [*grid.notes, TURNED]
    return replace(grid, rows=upright.rows, bulk=upright.bulk, header_rows=1, notes=notes)


def _header(grid: Grid, rows: list[Row], upload: Upload) -> Header:
    wanted = upload.hints.header_row
    if wanted is not None:
        if wanted > len(rows):
            detail = f"The hint header_row={wanted} is past the {counted(len(rows), 'row')} where a header can be."
            raise TableError("invalid_hint", detail)
        return Header(max(wanted - 1, 0), wanted)
    if grid.header_rows is not None:
        return Header(0, grid.header_rows)
    first = next((index for index, row in enumerate(rows) if filled(row)), 0)
    top = rows[first : first + _HEADER_SEARCH_ROWS]
    columns = [column for column in zip(*top, strict=True) if any(cell.strip(SPACES) for cell in column)]
    found = find_header([list(row) for row in zip(*columns, strict=True)])
    return Header(first + found.start, first + found.end)


def _without_gaps(rows: list[Row], headers: list[Row], notes: list[Note]) -> list[Row]:
    """The rows that are neither empty nor the header over again."""
    repeatable = {tuple(cell.strip(SPACES) for cell in header) for header in headers}
    starts = {header[0] for header in repeatable if len(header) > 1}
    data: list[Row] = []
    repeats: list[Row] = []
    empty = pending = 0
    for row in rows:
        first = row[0].strip(SPACES)
        if not first.strip("-=_") and is_rule(row):
            pending += 1
            continue
        empty, pending = empty + pending, 0
        is_header = first in starts and tuple(cell.strip(SPACES) for cell in row) in repeatable
        (repeats if is_header else data).append(row)
    if empty:
        notes.append(Note(code="empty_rows_skipped", message=f"Skipped {counted(empty, 'empty row')}."))
    if repeats:
        notes.append(
            set_aside("repeated_headers_skipped", f"Skipped {counted(len(repeats), 'repeat')} of the header.", repeats)
        )
    return data


def _raggedness(grid: Grid, place: Header, end: int, header: Row) -> list[Note]:
    width, named = max(map(len, grid.rows[place.start : place.end])), len(filled(header))
    numbered = list(enumerate(grid.rows[place.end : end], place.end + 1))
    long = [number for number, row in numbered if len(row) > width and filled(row[width:])]
    short = [number for number, row in numbered if len(row) < named and filled(row)]
    notes = []
    if long or len(header) > max(map(len, grid.rows)):
        example = f", such as row {long[0]:,}," if long else ""
        message = (
            f"Some rows{example} have more cells than the header. The extra cells went into new columns; "
            "if a cell holds a delimiter without quotes, the cells after it are in the wrong column."
        )
        notes.append(Note(code="long_rows", message=message, affects_answers=True))
    if short:
        message = f"Some rows, such as row {short[0]:,}, have fewer cells than the header; the rest were left blank."
        notes.append(Note(code="short_rows", message=message))
    return notes
