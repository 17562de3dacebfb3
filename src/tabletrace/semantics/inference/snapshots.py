"""Snapshot measures: balances and other levels, which are stated anew on each date and add up only within one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from tabletrace.semantics.inference.measures import with_additivity
from tabletrace.semantics.inference.panels import (
    PeriodColumn,
    find_panel,
    is_holder,
    lists_things,
    periods,
    thing_labels,
)
from tabletrace.semantics.model import MeasureColumn, TableModel
from tabletrace.semantics.scanning import Scan, ScannedColumn, listed
from tabletrace.tables.table import ROW

_PROBED_ROWS = 200
_MOST_AMOUNTS = 16
_CENT = 0.0051


@dataclass(frozen=True)
class _Running:
    """The order in which a column is its previous value plus the row's amount."""

    per: Sequence[ScannedColumn]
    newest_first: bool


def is_level(column: ScannedColumn) -> bool:
    """Stock on Hand and Units in Stock are levels. Stock Received and Stock In are not."""
    said = column.header
    is_named = said.is_headed_by("level", "level ending", "cents", "pence", "opening", "period edge")
    return said.has("accrued") or (is_named and not said.has("flow"))


def find_snapshots(scan: Scan, model: TableModel) -> Iterator[MeasureColumn]:
    additive = dict(with_additivity(scan, model, "additive"))
    levels = [column for column in additive if is_level(column)]
    period = next(iter(periods(scan)), None)
    running = _running_totals(scan, period, list(additive)[:_MOST_AMOUNTS]) if period or levels else {}
    panel = find_panel(scan) if levels or running else None
    for column in dict.fromkeys([*levels, *running]):
        order, dated = running.get(column), period
        per: Sequence[ScannedColumn] | None
        if order and not (panel and panel.things and not panel.is_sparse and order.per):
            per = order.per
        elif panel and not (panel.is_sparse and _is_left_to_pay(scan, column, list(additive)[:_MOST_AMOUNTS])):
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
    tests = [
        f"bool_and(abs({balance.sql}) <= abs({amount.sql})) AND avg(({balance.sql} = {amount.sql})::INTEGER) >= 0.2"
        for amount in amounts
        if not is_level(amount)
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
        rows = _probe(scan, when, per, columns)
        for newest_first in (False, True):
            ordered = sorted(rows, key=lambda row: (row[0], row[1], -row[2] if newest_first else row[2]))
            for column, amount in _steps(ordered, columns):
                order = _Running(per, newest_first)
                if column not in found and _runs(scan, when, order, column, amount):
                    found[column] = order
    return found


def _probe(scan: Scan, when: str, per: Sequence[ScannedColumn], columns: list[ScannedColumn]) -> list[tuple[int, ...]]:
    """The earliest rows of a few things: each with its thing, the place of its date, its row and its numbers."""
    thing = f"hash({listed(per)})" if per else "0"
    chosen = f"WHERE {thing} IN (SELECT {thing} FROM cells LIMIT 5)" if per else ""
    numbers = ", ".join(f"coalesce(CAST({column.sql} AS DOUBLE), 'nan')" for column in columns)
    first = f"SELECT {thing} AS thing, {when} AS moment, {ROW}, {listed(columns)} FROM cells {chosen}"
    return scan.query(
        f"SELECT thing % 1000003, dense_rank() OVER (ORDER BY moment), {ROW}, {numbers} "
        f"FROM ({first} ORDER BY moment, {ROW} LIMIT {_PROBED_ROWS})"
    )


def _steps(rows: list[tuple[int, ...]], columns: list[ScannedColumn]) -> Iterator[tuple[ScannedColumn, str]]:
    """Each column that may be a running total, with the SQL of the amount that it moves by."""
    cells = np.array(rows, dtype=np.float64)
    follows = cells[1:, 0] == cells[:-1, 0]
    moves, numbers = np.abs(np.diff(cells[:, 3:], axis=0))[follows], np.nan_to_num(cells[1:, 3:][follows])
    parts = [*((n,) for n in range(len(columns))), *combinations(range(len(columns)), 2)]
    amounts = np.abs(np.stack([numbers[:, p[0]] - (numbers[:, p[1]] if p[1:] else 0) for p in parts], axis=1))
    for place, column in enumerate(columns):
        moved = moves[:, place] > 0
        if len(np.unique(moves[moved, place])) < (2 if is_level(column) else 4):
            continue
        shares = (np.abs(amounts[moved] - moves[moved, place, None]) < _CENT).mean(axis=0)
        for at in np.flatnonzero(shares >= 0.5):
            terms = [columns[n] for n in parts[at]]
            # Revenue is last month's plus its change, and is no balance for that.
            if column not in terms and (is_level(column) or not any(term.header.has("change") for term in terms)):
                yield column, " - ".join(f"coalesce(CAST({term.sql} AS DOUBLE), 0)" for term in terms)
                break


def _runs(scan: Scan, when: str, order: _Running, column: ScannedColumn, amount: str) -> bool:
    partition = f"PARTITION BY {listed(order.per)} " if order.per else ""
    window = f"{partition}ORDER BY {when}, {ROW}{' DESC' * order.newest_first}"
    value = f"CAST({column.sql} AS DOUBLE)"
    moves = f"SELECT abs({value} - lag({value}) OVER ({window})) AS move, abs({amount}) AS amount FROM cells"
    [(share,)] = scan.query(f"SELECT avg(CAST(abs(move - amount) < {_CENT} AS INTEGER)) FROM ({moves}) WHERE move > 0")
    return bool((share or 0) >= (0.8 if is_level(column) else 0.9))
