"""Footnotes and sources below a table."""

import re
from collections.abc import Sequence

from tabletrace.tables.grid import Row
from tabletrace.tables.shape.cell_classes import CellClass, classify, column_class, filled
from tabletrace.tables.shape.total_labels import has_total_label, is_total_label

_REMARK = re.compile(
    r"[*†‡©¹²³]|# |\[\w\] |\(\d+ rows?|\d+ (?:rows?|records?)\b|(?:data )?(?:sources?|notes?|quelle|legend|key) ?[:.]"
    r"|(?:copyright|footnotes?|confidential|end of (?:report|file))\b"
    r"|(?:report )?(?:generated|exported|printed|prepared|downloaded|last updated)(?::| on| by| at| from| \d)",
    re.IGNORECASE,
)
_MAX_ROWS = 30


def is_remark(cell: str) -> bool:
    return bool(_REMARK.match(cell.strip()))


def footer_start(rows: Sequence[Row]) -> int:
    """Where the footer starts among the rows below the header; their number when there is none."""
    used = [index for index, row in enumerate(rows) if index >= len(rows) - 4 * _MAX_ROWS and filled(row)]
    if len(used) < 2:
        return len(rows)
    if (summary := _summary_start(rows, used)) is not None:
        return summary
    usual = max(len(filled(rows[index])) for index in used)
    place = len(used)
    while place > max(1, len(used) - _MAX_ROWS) and _is_loose(rows[used[place - 1]], usual):
        place -= 1
    column = [rows[index][0].strip() for index in used[:place]]
    for index in used[place:]:
        cells = filled(rows[index])
        set_off = not filled(rows[index - 1])
        if is_remark(cells[0]) or (usual > 1 and _is_out_of_place(cells, column, set_off)):
            return index
    return len(rows)


def _summary_start(rows: Sequence[Row], used: list[int]) -> int | None:
    """Where lines such as "Orders, 12" start, after a gap: their figures stand under columns that have none."""
    gaps = [index for index in used[2:][-_MAX_ROWS:] if not filled(rows[index - 1])]
    for start in gaps:
        table = [rows[index] for index in used if index < start and not has_total_label(rows[index])]
        classes = [column_class(column) for column in zip(*table, strict=True)]
        lines = [rows[index] for index in used if index >= start]
        valued = [row for row in lines if len(filled(row)) > 1]
        if valued and len(classes) > 2 and all(len(filled(row)) == 2 and _misfits(row, classes) for row in valued):
            return start
    return None


def _misfits(row: Row, classes: Sequence[CellClass]) -> bool:
    (_, label), (place, value) = [(place, classify(cell)) for place, cell in enumerate(row) if filled([cell])]
    return label == "text" and value != classes[place] and value != "blank"


def _is_loose(row: Row, usual: int) -> bool:
    """Whether a row is one piece of text, perhaps cut at its commas or repeated across the table."""
    cells = filled(row)
    if is_total_label(cells[0]) and any(classify(cell) == "number" for cell in cells[1:]):
        return False
    if is_remark(cells[0]) and (len(cells) < usual or all(classify(cell) == "text" for cell in cells[1:])):
        return len(cells) < usual or usual == 1 or len(set(cells)) == 1 or row[1].startswith(" ")
    if usual == 1 or not row[0].strip() or (is_total_label(cells[0]) and len(cells) > 1):
        return False
    cut_at_commas = len(cells) < usual and all(cell.startswith(" ") for cell in row[1 : len(cells)])
    return len(cells) == 1 or cut_at_commas or (len(set(cells)) == 1 and len(cells) > 2)


def _is_out_of_place(cells: list[str], column: list[str], set_off: bool) -> bool:
    """A last row with only its first cell may be data, so it takes more than that to make it a footnote."""
    if classify(cells[0]) != "text":
        return False
    words = len(cells[0].split())
    longer = words > max(len(cell.split()) for cell in column)
    typed = column_class(column) in ("number", "date")
    return (
        (set_off and (longer or typed))
        or (words >= 4 and typed)
        or (words >= 5 and len(cells[0]) > 1.5 * max(map(len, column)))
    )
