"""Snapshot measures: balances and other levels, which are stated anew on each date and add up only within one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from tabletrace.semantics.headers import Header
from tabletrace.semantics.inference.measures import nearest, with_additivity
from tabletrace.semantics.inference.panels import (
    PeriodColumn,
    find_panel,
    is_holder,
    lists_things,
    periods,
    thing_labels,
)
from tabletrace.semantics.model import MeasureColumn, TableModel
from tabletrace.semantics.scanning import Floats, Scan, ScannedColumn, listed
from tabletrace.tables.table import ROW

_PROBED_ROWS = 200
_MOST_AMOUNTS = 16
_SCREENED_ROWS = 24
_CENT = 0.0051


@dataclass(frozen=True)
class _Running:
    """The order in which a column is its previous value plus the row's amount."""

    per: Sequence[ScannedColumn]
    newest_first: bool


def is_level(column: ScannedColumn) -> bool:
    """Stock on Hand and Units in Stock are levels. Stock Received and Stock In are not."""
    return _names_a_level(column.header)


@lru_cache(maxsize=4096)
def _names_a_level(said: Header) -> bool:
    is_named = said.is_headed_by("level", "level ending", "cents", "pence", "opening", "period edge")
    return said.has("accrued") or (is_named and not said.has("flow"))


def find_snapshots(scan: Scan, model: TableModel) -> Iterator[MeasureColumn]:
    additive = dict(with_additivity(scan, model, "additive"))
    columns = list(additive)
    levels = [column for column in additive if is_level(column)]
    period = next(iter(periods(scan)), None)
    running = _running_totals(scan, period, columns) if period or levels else {}
    panel = find_panel(scan) if levels or running else None
    for column in dict.fromkeys([*levels, *running]):
        order, dated = running.get(column), period
        per: Sequence[ScannedColumn] | None
        if order and not (panel and panel.things and not panel.is_sparse and order.per):
            per = order.per
        elif panel and not (panel.is_sparse and _is_left_to_pay(scan, column, columns)):
            per, dated = panel.things if panel.is_sparse else None, panel.period
        elif period and column.header.only("running") and len(additive) > 1 and not lists_things(scan):
            # A statement that leaves some of its entries out.
            per = [label for label in thing_labels(scan)[:1] if is_holder(label)]
        else:
            continue
        facts = {
            "additivity": "snapshot",
            "date": dated and dated.column.name,
            "year": dated and dated.year and dated.year.name,
            "date_order": dated and dated.expression,
            "per": None if per is None else [label.name for label in per],
            "newest_first": order.newest_first if order else per is not None and _runs_backwards(scan, dated),
            "is_opening": column.header.has("opening"),
        }
        yield additive[column].model_copy(update=facts)


def _is_left_to_pay(scan: Scan, balance: ScannedColumn, amounts: Sequence[ScannedColumn]) -> bool:
    """Whether it is what remains of each row's own amount, as in a list of open invoices: often all, and never more."""
    left = scan.head(balance)
    row = np.nan_to_num(np.abs(left)).argmax()
    tests = [
        f"bool_and(abs({balance.sql}) <= abs({amount.sql})) AND avg(({balance.sql} = {amount.sql})::INTEGER) >= 0.2"
        for amount in amounts
        if not is_level(amount) and not abs(left[row]) > abs(scan.head(amount)[row])
        if not (np.abs(left) > np.abs(scan.head(amount))).any()
    ]
    return bool(tests) and any(scan.query(f"SELECT {', '.join(tests)} FROM cells")[0])


def _runs_backwards(scan: Scan, period: PeriodColumn | None) -> bool:
    ends = f"SELECT arg_min({period.sql}, {ROW}) > arg_max({period.sql}, {ROW}) FROM cells" if period else None
    return bool(ends and scan.query(ends)[0][0])


def _running_totals(
    scan: Scan, period: PeriodColumn | None, columns: list[ScannedColumn]
) -> dict[ScannedColumn, _Running]:
    """The columns that move, from one row to the next, by another column or by the difference of two."""
    found: dict[ScannedColumn, _Running] = {}
    if len(columns) < 2 or scan.rows < 3:
        return found
    labels = thing_labels(scan)
    holders = [label for label in labels if is_holder(label)][:3]
    keys = [*([label] for label in (labels[:4] if any(map(is_level, columns)) else holders)), holders[:2]]
    when = period.sql if period else "NULL::INTEGER"
    # An account's own rows come first, since those of a file that is sorted by account also run on as a whole.
    for per in dict.fromkeys(map(tuple, [*filter(None, keys), []])):
        rows = _probe(scan, when, per)
        numbers = scan.numbers(columns, rows[:, 2].tolist())
        for newest_first in (False, True):
            places = np.lexsort((-rows[:, 2] if newest_first else rows[:, 2], rows[:, 1], rows[:, 0]))
            for column, amount in _steps(rows[places, 0], numbers[places], columns):
                order = _Running(per, newest_first)
                if column not in found and _runs(scan, when, order, column, amount):
                    found[column] = order
    return found


def _probe(scan: Scan, when: str, per: Sequence[ScannedColumn]) -> NDArray[np.int64]:
    """The earliest rows of a few things: each with its thing, the place of its date and its row."""
    thing = f"hash({listed(per)})" if per else "0"
    chosen = f"WHERE {thing} IN (SELECT {thing} FROM cells LIMIT 5)" if per else ""
    first = f"SELECT {thing} AS thing, {when} AS moment, {ROW} FROM cells {chosen}"
    rows = scan.query(
        f"SELECT thing % 1000003, dense_rank() OVER (ORDER BY moment), {ROW} "
        f"FROM ({first} ORDER BY moment, {ROW} LIMIT {_PROBED_ROWS})"
    )
    return np.array(rows, dtype=np.int64)


def _steps(
    things: NDArray[np.int64], cells: Floats, columns: list[ScannedColumn]
) -> Iterator[tuple[ScannedColumn, str]]:
    """Each column that may be a running total, with the SQL of the amount that it moves by."""
    follows, is_wide = things[1:] == things[:-1], len(columns) > _MOST_AMOUNTS
    moves, numbers = np.abs(np.diff(cells, axis=0))[follows], np.nan_to_num(cells[1:][follows])
    sizes, places = np.abs(numbers), {column: place for place, column in enumerate(columns)}
    for place, column in enumerate(columns):
        moved, is_named = np.flatnonzero(moves[:, place] > 0), is_level(column)
        if len(np.unique(moves[moved, place])) < (2 if is_named else 4):
            continue
        moved = moved[:: -(-len(moved) // _SCREENED_ROWS)]
        move, near = moves[moved, place, None], {places[each] for each in nearest(column, columns, _MOST_AMOUNTS)}
        if is_wide:
            # An amount, or the debit and the credit, may stand far from the balance.
            hits = (np.abs(sizes[moved] - move) < _CENT).mean(axis=0)
            near |= {*np.flatnonzero(hits >= 0.2)[:_MOST_AMOUNTS].tolist(), *range(_MOST_AMOUNTS * is_named)}
        pool = sorted(near - {place})
        firsts, seconds = _pairs(len(pool))
        amounts = numbers[moved[:, None], pool]
        amounts = np.abs(np.hstack([amounts, amounts[:, firsts] - amounts[:, seconds]]))
        for at in np.flatnonzero((np.abs(amounts - move) < _CENT).mean(axis=0) >= (0.7 if is_wide else 0.5)):
            parts = [at] if at < len(pool) else [firsts[at - len(pool)], seconds[at - len(pool)]]
            terms = [columns[pool[part]] for part in parts]
            # Revenue is last month's plus its change, and is no balance for that.
            if is_named or not any(term.header.has("change") for term in terms):
                yield column, " - ".join(f"coalesce(CAST({term.sql} AS DOUBLE), 0)" for term in terms)
                break


@cache
def _pairs(count: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    return np.triu_indices(count, 1)


def _runs(scan: Scan, when: str, order: _Running, column: ScannedColumn, amount: str) -> bool:
    partition = f"PARTITION BY {listed(order.per)} " if order.per else ""
    window = f"{partition}ORDER BY {when}, {ROW}{' DESC' * order.newest_first}"
    value = f"CAST({column.sql} AS DOUBLE)"
    moves = f"SELECT abs({value} - lag({value}) OVER ({window})) AS move, abs({amount}) AS amount FROM cells"
    [(share,)] = scan.query(f"SELECT avg(CAST(abs(move - amount) < {_CENT} AS INTEGER)) FROM ({moves}) WHERE move > 0")
    return bool((share or 0) >= (0.8 if is_level(column) else 0.9))
