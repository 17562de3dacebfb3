"""Several tables on one sheet, above or beside each other."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, islice, pairwise, takewhile, zip_longest

from tabletrace.tables.grid import Grid, Row, Upload, collect
from tabletrace.tables.kinds.kind import IDENTIFYING, header_words
from tabletrace.tables.shape.cell_classes import CellClass, classify, column_class, filled, is_period
from tabletrace.tables.shape.total_labels import has_total_label
from tabletrace.tables.shape.transposition import names_a_field

_NEAR_ROWS = 12
_SHORT_TABLE = 100
_TYPED = ("number", "date", "time")
_DIGIT_FIRST = re.compile(r"\W{0,2}[0-9]")


def split(grid: Grid, upload: Upload, search_all: bool = False) -> list[Grid]:
    """The tables of a grid. A large one is searched only if its two ends show a need, or with `search_all`."""
    hints = upload.hints
    if grid.header_rows is not None or hints.header_row is not None or hints.transpose or hints.flatten is False:
        return [grid]
    parts = _side_by_side(grid, upload) or _stacked(grid, upload, search_all)
    if not parts:
        return [grid]
    grids = [each for part in parts for each in split(part, upload)] if len(parts) > 1 else parts
    upload.limits.check_sheets(len(grids))
    return grids


def _part(grid: Grid, rows: Iterable[Row], upload: Upload) -> Grid:
    part = collect(rows, upload)
    return replace(grid, rows=part.rows, bulk=part.bulk, notes=list(grid.notes), is_part=True)


def _stacked(grid: Grid, upload: Upload, search_all: bool) -> list[Grid]:
    if grid.bulk and not search_all:
        ends = [*grid.rows, *grid.bulk.tail]
        if not any(_cuts(ends)) and not _differ(
            _classes(grid.rows[-_NEAR_ROWS:]), _classes(grid.bulk.tail[:_NEAR_ROWS])
        ):
            return []
    cuts = list(islice(_cuts(grid.all_rows()), upload.limits.max_sheets))
    if not cuts:
        return []
    rows = grid.all_rows()
    lengths = [*(after - before for before, after in pairwise([0, *cuts])), None]
    return [_part(grid, islice(rows, length), upload) for length in lengths]


def _cuts(rows: Iterable[Row]) -> Iterator[int]:
    """Where each table but the first starts, with its titles."""
    source = iter(rows)
    ahead = deque(islice(source, _NEAR_ROWS + 1))
    header: Row = []
    above: deque[Row] = deque(maxlen=_NEAR_ROWS)
    lead: list[Row] = []
    """The empty rows and lone titles since the last row of data."""
    anchor = None
    """A column of figures. A row with one there is no header, which spares most rows a closer look."""
    for index, following in enumerate(chain(source, [None] * len(ahead))):
        row = ahead.popleft()
        if following is not None:
            ahead.append(following)
        if not lead and anchor is not None and anchor < len(row) and _DIGIT_FIRST.match(row[anchor]):
            above.append(row)
        elif len(filled(row)) <= 1 or row[0].startswith("# "):
            lead.append(row)
        else:
            gap = next((place for place, line in enumerate(lead) if not filled(line)), None)
            # Far down, a header with no gap above it must have a title, or stand where figures stop.
            is_likely = index < _SHORT_TABLE or bool(lead) or (anchor is not None and any(map(names_a_field, row[:1])))
            is_set_off, is_titled = gap is not None, any(map(filled, lead))
            if is_likely and _is_header(row, _block(ahead), header, above, is_set_off, is_titled):
                if header and _is_table(header, above):
                    yield index - len(lead) + (gap or 0)
                header, anchor = row, None
                above.clear()
            elif row != header:
                above.append(row)
                anchor = next((place for place, cell in enumerate(row) if _DIGIT_FIRST.match(cell)), None)
            lead = []


def _block(rows: Iterable[Row]) -> list[Row]:
    """The rows of several cells that come next, up to a gap or a line of labels."""
    ahead = list(rows)
    start = next((place for place, row in enumerate(ahead[:3]) if len(filled(row)) > 1), 0)
    return [row for row in takewhile(filled, ahead[start:]) if len(filled(row)) > 1]


def _classes(rows: Sequence[Row]) -> list[CellClass]:
    data = [row for row in rows if not has_total_label(row)] or rows
    return [column_class(column) for column in zip_longest(*data, fillvalue="")]


def _differ(one: Sequence[CellClass], other: Sequence[CellClass]) -> bool:
    return any(a != b and (a in _TYPED or b in _TYPED) for a, b in zip_longest(one, other, fillvalue="blank"))


def _is_header(
    row: Row, below: list[Row], header: Row, above: Sequence[Row], is_set_off: bool, is_titled: bool
) -> bool:
    """Whether a row is a header, and not the present one over again."""
    cells = filled(row)
    if not below or cells == filled(header) or len(set(cells)) == 1 or cells[0].endswith(":"):
        return False
    periods = [cell for cell in cells if is_period(cell)]
    if any(classify(cell) != "text" for cell in cells if cell not in periods) or len(set(periods)) < len(periods):
        return False
    # The rows of a short table end where the next one's labels begin.
    below = (
        below[:1] + list(takewhile(lambda line: any(classify(cell) in _TYPED for cell in line), below[1:]))
        if any(classify(cell) in _TYPED for cell in below[0])
        else below
    )
    classes = _classes(below)
    over_figures = any(
        kind in _TYPED
        and cell.strip()
        and not (is_period(cell) and all(is_period(line[place]) for line in below if filled(line[place : place + 1])))
        for place, (cell, kind) in enumerate(zip(row, classes, strict=False))
    )
    naming = sum(map(names_a_field, cells)) / len(cells)
    if not header:
        return over_figures or (naming >= 0.5 and not above) or (is_set_off and naming == 1)
    narrower = _width([row, *below]) != _width([header, *above])
    if not is_set_off:
        return (
            over_figures
            and len(below) > 1
            and (is_titled or narrower)
            and _differ(classes, _classes(above))
            and naming > 0
        )
    # After a gap in one table, a row may say "pending" where the others have a figure.
    is_new = narrower or is_titled or naming >= 0.5 or bool(set(cells) & set(filled(header)))
    if over_figures:
        return is_new or _differ(classes, _classes(above)) or sum(kind in _TYPED for kind in classes) > 1
    return naming == 1 or (naming >= 0.5 and (narrower or _differ(classes, _classes(above))))


def _width(rows: Iterable[Row]) -> int:
    return max((place + 1 for row in rows for place, cell in enumerate(row) if cell.strip()), default=0)


def _is_table(header: Row, rows: Sequence[Row]) -> bool:
    """Lines such as "Account, 1234" and "Period, March" above a table are notes: their values are not of one kind."""
    if len(filled(header)) > 2 and len(rows) == 1:
        return (
            len(filled(rows[0])) > 2
            and any(classify(cell) == "number" for cell in rows[0])
            and names_a_field(filled(header)[-1])
        )
    if len(rows) < 2 or any(filled(row)[0].endswith(":") for row in rows):
        return False
    kinds = _classes(rows)
    return "number" in kinds or all(map(names_a_field, filled(header)))


def _side_by_side(grid: Grid, upload: Upload) -> list[Grid]:
    rows = [*grid.rows, *(grid.bulk.tail if grid.bulk else [])]
    used = [any(column) for column in zip_longest(*rows, fillvalue="")]
    places = [list(run) for is_used, run in groupby(range(len(used)), used.__getitem__) if is_used]
    if len(places) < 2:
        return []
    blocks: list[_Block] = []
    for run in places:
        block = _Block(run[0], [row[run[0] : run[-1] + 1] for row in rows])
        if not blocks or (block.is_table and blocks[-1].is_table and block.is_apart_from(blocks[-1])):
            blocks.append(block)
        else:
            blocks[-1] = _Block(blocks[-1].start, [row[blocks[-1].start : run[-1] + 1] for row in rows])
    if len(blocks) < 2:
        return []
    ends = list(pairwise([*(block.start for block in blocks), None]))
    if len({tuple(filled(block.header)) for block in blocks}) > 1:
        return [_part(grid, (_cut(row, start, end) for row in grid.all_rows()), upload) for start, end in ends]
    # Tables with one header are one table in sections.
    strips = (chain((_cut(row, start, end) for row in grid.all_rows()), [[]]) for start, end in ends)
    return [replace(_part(grid, chain.from_iterable(strips), upload), is_part=grid.is_part)]


def _cut(row: Row, start: int | None, end: int | None) -> Row:
    """Without the empty column that parts it from the next table."""
    cells = row[start:end]
    cells = cells[:-1] if end is not None and len(row) >= end and not cells[-1] else cells
    # A title in merged cells was repeated over each column.
    return cells[:1] if len(set(cells)) == 1 and classify(cells[0]) == "text" else cells


class _Block:
    """Neighbouring columns between empty ones."""

    def __init__(self, start: int, rows: list[Row]) -> None:
        self.start = start
        used = [index for index, row in enumerate(rows) if any(row)]
        self.top = next((index for index in used if len(set(filled(rows[index]))) > 1), used[-1])
        self.bottom = used[-1]
        self.header = rows[self.top]
        self.is_titled = used[0] < self.top
        self.body = [row for row in rows[self.top + 1 :] if len(filled(row)) > 1][: _SHORT_TABLE + 1]
        classes = _classes(self.body[:_NEAR_ROWS])
        is_headed = all(classify(cell) == "text" or is_period(cell) for cell in filled(self.header))
        self.has_labels = classes[:1] in (["text"], ["date"]) or bool(header_words(self.header[0]) & IDENTIFYING)
        self.has_figures = "number" in classes[1:]
        self.is_table = is_headed and len(self.body) > 1

    def is_apart_from(self, left: "_Block") -> bool:
        """An empty column may be a mere space inside one table, whose rows then run across it."""
        is_uneven = self.top != left.top or abs(self.bottom - left.bottom) > 0
        if not (self.has_labels or self.top != left.top) or not (self.has_figures or left.has_figures):
            return False
        if self.bottom < left.bottom and not self._is_solid():
            return False
        shares_names = bool(set(filled(self.header)[:1]) & set(filled(left.header)))
        are_lists = all(block.has_figures and block._has_keys() for block in (left, self))
        return is_uneven or shares_names or are_lists or (self.is_titled and left.is_titled and self.has_figures)

    def _is_solid(self) -> bool:
        return len(self.body) > _SHORT_TABLE or len(self.body) >= (self.bottom - self.top) * 0.7

    def _has_keys(self) -> bool:
        return self.has_labels and len({row[0] for row in self.body}) == len(self.body) <= _SHORT_TABLE
