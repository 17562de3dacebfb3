"""CSV, TSV and their relatives."""

import csv
import io
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from tabletrace.tables.database import literal
from tabletrace.tables.errors import TableError
from tabletrace.tables.grid import TAIL_ROWS, Grid, NeedsRowByRow, Row, Upload, collect, csv_relation
from tabletrace.tables.kinds.kind import Conventions
from tabletrace.tables.readers.dialects import NO_DELIMITER, Dialect, detect, has_literal_quotes, named_delimiter
from tabletrace.tables.readers.encodings import Text
from tabletrace.tables.shape.footers import is_remark
from tabletrace.tables.shape.total_labels import has_total_label
from tabletrace.tables.shape.transposition import MAX_FIELDS, TURNED, lean, turned
from tabletrace.tables.table import Note

_SAMPLE_BYTES = 2**15
_SIDEWAYS_BYTES = 2**25
_HEAD_ROWS = 500
_LONGEST_QUICK_LINE = 2**19
_LONGEST_ROW = 2**24
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*(?:\r\n|\n|\r)', re.IGNORECASE)


def read_delimited(text: Text, upload: Upload, row_by_row: bool) -> Grid:
    sample, offset = text.start(_SAMPLE_BYTES), 0
    delimiter = named_delimiter(upload.hints.delimiter) if upload.hints.delimiter else None
    if declared := _SEPARATOR_LINE.match(sample):
        delimiter = delimiter or (declared[1] if declared[1] not in '"\\\r' else None)
        sample, offset = sample[declared.end() :], len(declared[0].encode())
    if text.size > _SAMPLE_BYTES:
        sample = sample[: sample.rfind("\n") + 1] or sample
    dialect = detect(sample, delimiter, upload.suffix)
    if dialect.delimiter == "\t" and dialect.quote == '"' and not dialect.backslash and has_literal_quotes(text.path):
        dialect = replace(dialect, quote=None)
    lines = _Lines(text, offset, upload)
    try:
        grid = collect(lines.rows(dialect), upload) if row_by_row else _sampled(lines, dialect)
    except TableError as error:
        if error.code != "too_many_columns" or not (sideways := _sideways(text, offset, dialect, upload, row_by_row)):
            raise
        grid = sideways
    else:
        _refuse_cut_row(grid, text)
    grid.conventions = Conventions(
        likely_decimal_comma={";": True, "\t": None, NO_DELIMITER: None}.get(dialect.delimiter, False)
    )
    if not delimiter and dialect.delimiter not in ",\t" + NO_DELIMITER:
        grid.notes.append(Note(code="delimiter_detected", message=f"Cells are separated by {dialect.delimiter!r}."))
    return grid


def _sideways(text: Text, offset: int, dialect: Dialect, upload: Upload, row_by_row: bool) -> Grid | None:
    """A table on its side has a column for each record, so the limit on columns is for the upright table."""
    wanted = upload.hints.transpose
    if wanted is False or (wanted is None and upload.hints.header_row is not None) or text.size > _SIDEWAYS_BYTES:
        return None
    if not row_by_row:
        raise NeedsRowByRow
    most = upload.limits.max_columns if wanted else MAX_FIELDS
    rows = list(islice(filter(any, _Lines(text, offset, upload).rows(dialect)), most + 1))
    if len(rows) > most or len(set(map(len, rows))) != 1 or not (wanted or lean(rows) > 0):
        return None
    grid = collect(turned(rows), upload)
    return replace(grid, header_rows=1, is_turned=True, notes=[] if wanted else [TURNED])


class _Lines:
    """The lines of a file, watched so that a quote that never closes cannot swallow the rest unnoticed."""

    def __init__(self, text: Text, offset: int, upload: Upload) -> None:
        self.text, self.upload, self.offset = text, upload, offset
        self.taken: list[str] | None = None
        self._row_length = self._line_number = 0
        self._ended = False

    def rows(self, dialect: Dialect) -> Iterator[Row]:
        first_line = 1
        try:
            for row in dialect.rows(self._lines()):
                if self._ended:
                    detail = f"The file is truncated, or a quote that opens on line {first_line:,} is never closed."
                    raise TableError("truncated_file", detail)
                self._row_length, first_line = 0, self._line_number + 1
                yield row
        except csv.Error as error:
            raise TableError("malformed_csv", f"Line {first_line:,} cannot be read: {error}.") from error

    def _lines(self) -> Iterator[str]:
        limits = self.upload.limits
        longest = max(_LONGEST_ROW, 2 * limits.max_cell_characters)
        with self.text.path.open("rb") as raw:
            raw.seek(self.offset)
            file = io.TextIOWrapper(raw, encoding="utf-8", newline="")
            while line := file.readline(longest + 1):
                self._row_length += len(line)
                self._line_number += 1
                if self._row_length > longest:
                    raise limits.row_too_long(self._line_number, longest)
                if self._line_number % 8192 == 0:
                    self.upload.report("Parsing", raw.tell() / self.text.size)
                if self.taken is not None:
                    self.taken.append(line)
                # DOS ends a file with this character.
                if line != "\x1a":
                    yield line
        self._ended = True


@dataclass(frozen=True)
class _DelimitedBulk:
    lines: _Lines
    dialect: Dialect
    offsets: list[int]
    """Where each of the grid's rows starts in the file."""
    header_is_first: bool
    width: int
    ragged: bool
    tail: list[Row]
    most_rows: int

    def relation(self, first_row: int) -> str:
        path, upload = self.lines.text.path, self.lines.upload
        skips_header = first_row == 1 and self.header_is_first
        if self.offsets[first_row] and not skips_header:
            # DuckDB counts the lines that it skips in its own way, so it gets a copy that starts at the right byte.
            with path.open("rb") as source, (path := upload.new_path()).open("wb") as copy:
                source.seek(self.offsets[first_row])
                shutil.copyfileobj(source, copy, 2**20)
        quote = literal(self.dialect.quote or "")
        options = (
            f"header = {skips_header}, delim = {literal(self.dialect.delimiter)}, quote = {quote}, escape = {quote}, "
            f"strict_mode = true, null_padding = {self.ragged}"
        )
        return csv_relation(path, self.width, options, min(_LONGEST_QUICK_LINE, upload.limits.max_cell_characters))

    def later_rows(self) -> Iterator[Row]:
        raise NeedsRowByRow


def _sampled(lines: _Lines, dialect: Dialect) -> Grid:
    """The two ends of a large file. DuckDB reads all of it, strictly; what it refuses is read row by row."""
    limits, size = lines.upload.limits, lines.text.size
    if dialect.backslash or dialect.padded or not dialect.delimiter.isascii() or limits.max_cell_characters < 2**16:
        raise NeedsRowByRow
    lines.taken = []
    head: list[Row] = []
    offsets = [lines.offset]
    for row in islice(lines.rows(dialect), _HEAD_ROWS):
        limits.check_columns(len(row))
        head.append(row)
        offsets.append(offsets[-1] + len("".join(lines.taken).encode()))
        lines.taken.clear()
        if offsets[-1] > _LONGEST_QUICK_LINE:
            raise NeedsRowByRow
    width = max(map(len, head))
    tail = _tail(lines.text, dialect)
    if len(head) < _HEAD_ROWS or not tail or max(map(len, tail)) > width:
        raise NeedsRowByRow
    ragged = any(0 < len(row) < width for row in head[_HEAD_ROWS // 10 :] + tail)
    header_is_first = lines.offset == 0 and len(head[0]) == width
    # A row takes at least a byte for each cell.
    most_rows = size // width if size // width <= limits.max_rows else _count_lines(lines.text)
    return Grid(head, _DelimitedBulk(lines, dialect, offsets, header_is_first, width, ragged, tail, most_rows))


def _tail(text: Text, dialect: Dialect) -> list[Row]:
    with text.path.open("rb") as file:
        file.seek(max(0, text.size - _SAMPLE_BYTES))
        lines = io.StringIO(file.read().decode("utf-8", "ignore"), newline="").readlines()[1:]
    # The first of these lines may lie inside a quoted cell. Counting quotes back from the end finds a row's start.
    quotes = sum(line.count(dialect.quote) for line in lines) if dialect.quote else 0
    while lines and dialect.quote and quotes % 2:
        quotes -= lines.pop(0).count(dialect.quote)
    try:
        return list(dialect.rows(lines, strict=True))[-TAIL_ROWS:]
    except csv.Error as error:
        raise NeedsRowByRow from error


def _count_lines(text: Text) -> int:
    with text.path.open("rb") as file:
        return 1 + sum(chunk.count(b"\n") or chunk.count(b"\r") for chunk in iter(lambda: file.read(2**20), b""))


def _refuse_cut_row(grid: Grid, text: Text) -> None:
    *others, last = (grid.bulk.tail if grid.bulk else grid.rows[-TAIL_ROWS:]) or [[]]
    widths = {len(row) for row in others}
    if len(others) < 3 or len(widths) > 1 or not 1 < len(last) < min(widths):
        return
    with text.path.open("rb") as file:
        file.seek(-1, io.SEEK_END)
        if file.read() in b"\r\n" or is_remark(last[0]) or has_total_label(last):
            return
    detail = (
        f"The file looks truncated: it stops in its last row, after {len(last)} of {min(widths)} cells. "
        "If that row is complete, end it with a line break."
    )
    raise TableError("truncated_file", detail)
