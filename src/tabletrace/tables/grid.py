"""Cells as text, the form that every file format is read into."""

import csv
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Protocol
from uuid import uuid4

from tabletrace.tables.database import file_literal
from tabletrace.tables.errors import TableTooLarge
from tabletrace.tables.kinds.kind import Conventions
from tabletrace.tables.options import Hints, Limits
from tabletrace.tables.table import Note

Row = list[str]
Progress = Callable[[str, float], None]
"""Takes what is being done, and the share of that which is done, from 0 to 1."""

INDENT = "\u2007"
"""Stands before a cell for each step by which a workbook's style indents it, until the layout is known."""

TAIL_ROWS = 50
_CELLS_IN_MEMORY = 300_000
_LEAST_ROWS_IN_MEMORY = 200

# The module's own limit is global and small. `Limits.max_cell_characters` takes its place.
csv.field_size_limit(2**31 - 1)


class Figure(str):
    """A number that the file stored as a number, so its decimal mark is a point whatever the locale."""

    __slots__ = ()


class PointedFigure(Figure):
    """One in a format that groups thousands with commas. Even a small one vouches for the 1,234 below it."""

    __slots__ = ()


class Moment(str):
    """A date that the file stored as a date."""

    __slots__ = ()


class NeedsRowByRow(Exception):
    """DuckDB cannot read this file by itself, so Python has to go through it."""


class MayHoldSeveral(Exception):
    """A large grid has a row that may be the header of another table."""


@dataclass(frozen=True)
class Upload:
    """A file that is being read."""

    path: Path
    filename: str
    scratch: Path
    hints: Hints
    limits: Limits
    deadline: float
    progress: Progress | None = None

    @property
    def suffix(self) -> str:
        return Path(self.filename).suffix.lower()

    def new_path(self) -> Path:
        return self.scratch / uuid4().hex

    def report(self, doing: str, share: float) -> None:
        """Tells of progress, and stops the reading when its time is up."""
        if time.monotonic() > self.deadline:
            raise self.too_slow()
        if self.progress:
            self.progress(doing, share)

    def too_slow(self) -> TableTooLarge:
        detail = f"Reading the file took more than {self.limits.max_seconds:g} seconds, which is the limit."
        return TableTooLarge("reading_too_slow", detail)

    def too_heavy(self) -> TableTooLarge:
        detail = (
            f"Reading the file needs more than {self.limits.max_memory_bytes:,} bytes of memory, which is the limit. "
            "CSV and Parquet files need the least."
        )
        return TableTooLarge("reading_needs_too_much_memory", detail)


class Bulk(Protocol):
    """All the rows of a grid that is too large to hold in Python."""

    @property
    def width(self) -> int: ...

    @property
    def tail(self) -> list[Row]:
        """The last few rows."""

    @property
    def most_rows(self) -> int:
        """A cheap upper bound on the number of rows."""

    def relation(self, first_row: int) -> str:
        """SQL for the rows from one of the grid's `rows` on, as `raw_field` columns; null where a cell is empty."""

    def later_rows(self) -> Iterator[Row]:
        """The rows after the grid's `rows`."""


@dataclass
class Grid:
    rows: list[Row]
    """Every row or, when there is a `bulk`, the first ones."""
    bulk: Bulk | None = None
    name: str | None = None
    caption: str | None = None
    header_rows: int | None = None
    """How many rows the header takes, when the format says so."""
    is_turned: bool = False
    """Whether its reader has already turned it upright."""
    has_indents: bool = False
    is_part: bool = False
    """Whether it is one of several tables on its sheet."""
    conventions: Conventions = field(default_factory=Conventions)
    notes: list[Note] = field(default_factory=list)

    def all_rows(self) -> Iterator[Row]:
        return chain(self.rows, self.bulk.later_rows() if self.bulk else ())


@dataclass(frozen=True)
class _StagedBulk:
    upload: Upload
    head: list[Row]
    rest: Path
    tail: list[Row]
    width: int
    most_rows: int
    longest_row: int
    ragged: bool

    def relation(self, first_row: int) -> str:
        head = staged_relation(self.head[first_row:], self.width, self.upload.new_path())
        # DuckDB cannot pad rows in parallel when cells may hold line breaks.
        options = STAGED_OPTIONS + (", null_padding = true, parallel = false" if self.ragged else "")
        longest_line = max(4 * self.longest_row + 3 * self.width, 2**20)
        return f"(FROM {head} UNION ALL FROM {csv_relation(self.rest, self.width, options, longest_line)})"

    def later_rows(self) -> Iterator[Row]:
        with self.rest.open(encoding="utf-8", newline="") as file:
            yield from csv.reader(file)


def collect(rows: Iterable[Row], upload: Upload) -> Grid:
    """A grid of rows, within the limits. What does not fit in memory goes to a scratch file."""
    limits, source = upload.limits, iter(rows)
    head: list[Row] = []
    cells = 0
    for row in source:
        limits.check_columns(len(row))
        limits.check_cell(max(map(len, row), default=0))
        head.append(row)
        cells += len(row) + 1
        if cells > _CELLS_IN_MEMORY and len(head) >= _LEAST_ROWS_IN_MEMORY:
            break
    following = next(source, None)
    if following is None:
        return Grid(head)
    path, count, longest = upload.new_path(), len(head), 0
    tail, widths, empty = deque(head, maxlen=TAIL_ROWS), set(), [""] * max(1, *map(len, head))
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        write = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow
        for row in chain([following], source):
            tail.append(row)
            # An empty row is kept, since it may part two tables.
            row = row or empty
            length = write(row)
            longest = max(longest, length)
            if length > limits.max_cell_characters:
                limits.check_cell(max(map(len, row)))
            if len(row) not in widths:
                limits.check_columns(len(row))
                widths.add(len(row))
            count += 1
            if count % 4096 == 0:
                limits.check_rows(count - SPARE_ROWS)
    width = max(*widths, *map(len, head))
    return Grid(head, _StagedBulk(upload, head, path, list(tail), width, count, longest, widths != {width}))


SPARE_ROWS = 1_000
"""Room for titles, headers and totals, when the limit on rows is checked before those are known."""

STAGED_OPTIONS = "header = false, delim = ',', quote = '\"', escape = '\"', new_line = '\\n'"


def raw_field(index: int) -> str:
    return f"r{index}"


def staged_relation(rows: Iterable[Sequence[str]], width: int, path: Path) -> str:
    """Writes rows to a file, and gives SQL that reads them. That is far quicker than passing them as parameters."""
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        write = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow
        longest = max((write([*row, *[""] * (width - len(row))]) for row in rows), default=0)
    return csv_relation(path, width, STAGED_OPTIONS, max(4 * longest, 2**16))


def csv_relation(path: Path, width: int, options: str, longest_line: int) -> str:
    """SQL that reads delimited text exactly as told. DuckDB's own guesses misread titles and footers."""
    columns = ", ".join(f"'{raw_field(index)}': 'VARCHAR'" for index in range(width))
    return (
        f"read_csv({file_literal(path)}, columns = {{{columns}}}, auto_detect = false, hive_partitioning = false, "
        f"compression = 'none', max_line_size = {longest_line}, buffer_size = {8 * longest_line}, {options})"
    )
