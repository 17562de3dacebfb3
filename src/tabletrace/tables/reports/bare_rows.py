"""Rows with a few cells and no figure: the headings of sections and pages, or data with little filled in."""

import re
from collections.abc import Sequence

from tabletrace.tables.cells import is_empty
from tabletrace.tables.grid import Row
from tabletrace.tables.reports.body import Body, Flags
from tabletrace.tables.shape.cell_classes import filled
from tabletrace.tables.table import text_field, value_field

_MOST_COLUMNS = 40
_MOST_CELLS = 6
_LOOSE_ROWS = 1_000
_KEYED = re.compile(r"([^\W\d][^:]{0,30}?)(?: ?: +| {2,})(\S.*)")
_PAGE = re.compile(r"-? ?(?:page|seite|página):? *[0-9]+(?: ?(?:of|von|de|sur|/) ?[0-9]+)? ?-?", re.I)
_AMOUNT = re.compile(r"\W*[0-9][0-9 ,.]*[.,][0-9]{2}\b")


def bare_rows(body: Body) -> dict[int, Row]:
    """Rows with a few cells and no figure, by position. Their cells are those of `body.columns`."""
    columns = body.columns[:_MOST_COLUMNS]
    # The first column may hold an account's number.
    figures = [index for index in body.figures if index not in columns[:1]]
    most = max(1, min(_MOST_CELLS, len(columns) * 2 // 3)) if figures else 1
    full = [index for index in columns if not body.has_blanks(index)]
    tests = []
    if len(columns) > 1 and len(full) <= most and not any(index in full for index in figures):
        cells = " + ".join(f"(NOT {is_empty(index)})::INTEGER" for index in columns)
        no_figure = " AND ".join([f"{value_field(index)} IS NULL" for index in figures] or ["true"])
        tests.append(f"CASE WHEN {no_figure} THEN {cells} BETWEEN 1 AND {most} END")
    if len(columns) > 1 and body.counts[columns[0]].odd:
        # "Account:" among numbers or dates begins a heading, whatever follows it.
        tests.append(f"suffix({text_field(columns[0])}, ':')")
    rows = body.store.rows_where(" OR ".join(tests)) if tests else []
    if len(rows) > _LOOSE_ROWS and rows[0] and len(rows) * 2 > body.size:
        return {}
    return body.cells(rows, columns)


def page_furniture(bare: dict[int, Row], titles: Sequence[Row]) -> set[int]:
    """The rows that number a page, or repeat a title of the report at the top of one."""
    if not bare:
        return set()
    repeated = {_unnumbered(title) for title in titles[:1] if len(" ".join(title).split()) > 2 and not pairs_in(title)}
    return {row for row, cells in bare.items() if _unnumbered(cells) in repeated or any(map(_PAGE.fullmatch, cells))}


def continuations(body: Body, bare: dict[int, Row], is_data: Flags) -> list[str]:
    """The text of rows that may be the second lines of records: they lack the first cell, which every other row has."""
    loose = {row: cells for row, cells in bare.items() if is_data[row] and not cells[0]}
    if not loose or not body.figures or 0 in loose:
        return []
    is_record = is_data & ~body.flags(list(loose))
    are_led = is_record.any() and body.filled(body.columns[:1])[is_record].all()
    return [" ".join(filled(cells)) for cells in loose.values()] if are_led else []


def _unnumbered(cells: Row) -> str:
    return re.sub(r"[0-9\s]+", " ", " ".join(cells)).strip()


def pairs_in(cells: Row) -> list[tuple[str, str]]:
    """The keys and labels of a heading such as "Vendor: Acme", in one cell or in two for each pair."""
    parts = filled(cells)
    if len(parts) % 2 == 0 and all(key.endswith(":") for key in parts[::2]):
        pairs = [(key.removesuffix(":").strip(), label) for key, label in zip(parts[::2], parts[1::2], strict=True)]
        # An amount there, such as the account's balance, would be repeated on each row.
        return [(key, label) for key, label in pairs if not _AMOUNT.match(label)]
    found = [_KEYED.fullmatch(part) for part in parts]
    return [(pair[1], pair[2]) for pair in found if pair] if all(found) else []
