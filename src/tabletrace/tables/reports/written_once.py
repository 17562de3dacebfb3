"""Labels that are written once for a group of rows, as in a pivot table, or on the first line of an order."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tabletrace.tables.kinds.kind import header_words
from tabletrace.tables.reports.body import HEAD_ROWS, Body, Flags, Positions
from tabletrace.tables.reports.totals import Total
from tabletrace.tables.shape.total_labels import group_named

_MOST_KEYS = 6
_CHANCE = 0.01
_DOCUMENTS = {"order", "invoice", "receipt", "bill", "document", "voucher", "transaction", "quote", "po", "entry"}
_REMARKS = {"note", "notes", "comment", "comments", "remark", "remarks", "flag", "memo", "promo", "coupon", "award"}
_OF_A_LINE = {"line", "lineitem", "item", "product", "sku", "variant"}


@dataclass(frozen=True)
class Carried:
    """From each of `starts` to the next, blank cells of these columns stand for the cell in the starting row."""

    columns: list[int]
    starts: Positions


@dataclass
class WrittenOnce:
    carried: list[Carried] = field(default_factory=list)
    doubtful: list[int] = field(default_factory=list)
    """Columns whose blanks may mean "as above" or "unknown"."""


def find_written_once(body: Body, is_data: Flags, totals: Sequence[Total], insist: bool) -> WrittenOnce:
    rows = np.flatnonzero(is_data)
    gapped = [index for index in body.columns if body.counts[index].values and body.has_blanks(index)]
    if len(rows) < 3 or not gapped:
        return WrittenOnce()
    head = rows[:HEAD_ROWS]
    filled = body.filled(gapped, int(head[-1]) + 1)[head]
    once = [index for index, cells in zip(gapped, filled.T, strict=True) if cells[0] and not cells.all()]
    if not once:
        return WrittenOnce()
    found = _leading_labels(body, rows, once, totals, insist)
    return found if found.carried else WrittenOnce(_first_lines(body, rows, once, gapped), found.doubtful)


def _is_label(body: Body, column: int) -> bool:
    """An order's number is carried to its other lines. Its total is not, or it would be counted for each."""
    is_first = column == body.columns[0] and body.store.kinds[column].type == "integer"
    return column in body.labels or body.is_identifier(column) or is_first


def _leading_labels(
    body: Body, rows: Positions, once: Sequence[int], totals: Sequence[Total], insist: bool
) -> WrittenOnce:
    """The first columns, where each is blank only under a label that is blank too."""
    columns = [
        index
        for index in body.columns[:40]
        if body.filled([index], int(rows[:HEAD_ROWS][-1]) + 1)[rows[:HEAD_ROWS]].any()
    ]
    if len(columns) > 2 and columns[0] not in once and _counts_rows(body, columns[0], rows):
        columns = columns[1:]
    if not columns or columns[0] not in once or not _is_label(body, columns[0]):
        return WrittenOnce()
    filled = body.filled(columns)[rows]
    leading = 1
    while leading < len(columns) and columns[leading] in once and _is_label(body, columns[leading]):
        if (filled[:, leading - 1] & ~filled[:, leading]).mean() > 0.1 * filled[:, leading - 1].mean():
            break
        leading += 1
    starts = filled[:, 0]
    rest = filled[:, leading:]
    if not rest.any(axis=1).all() or header_words(body.header[columns[0]]) & _REMARKS:
        return WrittenOnce()
    item = next((columns[place] for place in range(1, len(columns)) if filled[:, place].all()), None)
    named = {group_named(total.label) for total in totals} - {""}
    labels = {cells[0] for cells in body.cells(rows[starts][:HEAD_ROWS], columns[:1]).values()} if named else set()
    together = (filled[:, 1:] == starts[:, None]).all(axis=0).sum()
    odds = 0.0 if named & labels else _chance(body, rows, columns[0], starts, item, int(together))
    if odds > _CHANCE and not (insist and odds < 1):
        return WrittenOnce(doubtful=columns[:leading] if odds < 0.3 and starts.mean() <= 0.7 else [])
    carried = [
        Carried([columns[place]], rows[filled[:, : place + 1].any(axis=1)])
        for place in range(leading)
        if not filled[:, place].all()
    ]
    later = _only_on(body, rows, starts, [index for index in columns[leading:] if body.has_blanks(index)])
    return WrittenOnce([*carried, *([Carried(later, rows[starts])] if later and together else [])])


def _counts_rows(body: Body, column: int, rows: Positions) -> bool:
    """Whether a column numbers the rows."""
    head = rows[:HEAD_ROWS]
    is_whole = body.store.kinds[column].type == "integer"
    return is_whole and bool((np.diff(body.amounts(int(head[-1]) + 1, [column])[head, 0]) == 1).all())


def _chance(body: Body, rows: Positions, column: int, starts: Flags, item: int | None, together: int) -> float:
    """The chance of blanks like these in a column whose blanks mean "unknown".

    `together` is the number of other columns that are blank on exactly the same rows.
    """
    labels = body.keys([column])[rows, 0][starts]
    distinct = len(np.unique(labels))
    repeats = int((labels[1:] == labels[:-1]).sum())
    blank = 1 - starts.mean()
    # A label may be written again at the top of a page, but seldom twice running.
    if len(labels) < 2 or repeats > len(labels) / 50:
        return 1.0
    chance = float(starts.mean())
    if distinct < len(labels):
        chance *= (1 - 1 / distinct) ** (len(labels) - 1 - repeats * distinct)
    elif blank >= 0.4 and (column in body.labels or together or header_words(body.header[column]) & {"year"}):
        # Few tables begin with a column that is mostly unknown, and in which nothing comes twice.
        chance *= 0.01 if blank >= 0.5 else 0.05
    elif not together:
        chance = 1.0
    if together and blank >= 0.15:
        chance *= 0.1**together
    if item is not None:
        items = body.keys([item])[rows, 0]
        groups = starts.cumsum()
        kinds = len(np.unique(items))
        if kinds < len(items) and len(np.unique(items // 2 + groups)) == len(items):
            # Items that recur, though never within a group.
            sizes = np.bincount(groups)
            chance *= (1 - 1 / kinds) ** float((sizes * (sizes - 1) / 2).sum()) if kinds * 3 <= len(items) * 2 else 1
    return min(chance, 1.0)


def _first_lines(body: Body, rows: Positions, once: Sequence[int], gapped: Sequence[int]) -> list[Carried]:
    """An order's number is on each of its lines, and its other fields are on the first alone."""
    head = rows[:HEAD_ROWS]
    size = int(head[-1]) + 1
    keys = [index for index in body.columns[:_MOST_KEYS] if index not in once and _is_label(body, index)]
    for key in keys:
        starts = _run_starts(body.keys([key], size)[head, 0])
        if starts.all() or starts.sum() < 2 or not _anchors(body.filled(once, size)[head], starts):
            continue
        starts = _run_starts(body.keys([key])[rows, 0])
        anchors = _anchors(body.filled(once)[rows], starts)
        # One such column may be what only a first row has, as only a weekend's first race has a pole position.
        is_proven = anchors > 1 and (starts[:-1] & ~starts[1:]).sum() > 1
        if is_proven or anchors > 3 + starts.sum() // 10 or (anchors and header_words(body.header[key]) & _DOCUMENTS):
            columns = _only_on(body, rows, starts, gapped)
            return [Carried(columns, rows[starts])] if columns else []
    return []


def _run_starts(keys: Positions) -> Flags:
    return np.concatenate([[True], keys[1:] != keys[:-1]])


def _anchors(filled: Flags, starts: Flags) -> int:
    """The number of columns that are filled on nearly every first line, and on no other."""
    return int(((filled[starts].mean(axis=0) >= 0.9) & ~filled[~starts].any(axis=0)).sum())


def _only_on(body: Body, rows: Positions, starts: Flags, columns: Sequence[int]) -> list[int]:
    """Those of the columns that hold labels, on first lines alone."""
    labels = [i for i in columns if _is_label(body, i) and not header_words(body.header[i]) & _OF_A_LINE]
    filled = body.filled(labels)[rows]
    is_first_only = filled[starts].any(axis=0) & ~filled[~starts].any(axis=0)
    return [labels[place] for place in np.flatnonzero(is_first_only)]
