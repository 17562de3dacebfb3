"""Ratio measures: a column that is worked out from two others, so that its overall value is a ratio of their totals."""

from collections.abc import Iterator
from math import isqrt

import numpy as np

from tabletrace.semantics.inference.constancy import NEARLY_ALL
from tabletrace.semantics.inference.measures import is_percentage, is_quantity, nearest, with_additivity
from tabletrace.semantics.model import MeasureColumn, RatioParts, TableModel
from tabletrace.semantics.scanning import HEAD_ROWS, Floats, Scan, ScannedColumn
from tabletrace.tables.table import ROW

_PROBED_ROWS = 24
_MOST_TRIES = 4
_NEAREST = 40
_MOST_PAIRS = 1_000_000
"""The pairs of parts that are tried for all the columns whose headers call them ratios, the nearest first."""


def find_ratios(scan: Scan, model: TableModel) -> Iterator[MeasureColumn]:
    measures = dict(with_additivity(scan, model, "additive", "non_additive"))
    additive = [column for column, measure in measures.items() if measure.additivity == "additive"]
    named = {column for column in measures if is_percentage(column) or column.header.has("rate", "share")}
    reach = max(_NEAREST, isqrt(_MOST_PAIRS // max(len(named), 1)))
    for column, measure in measures.items():
        said, is_said = column.header, column in named
        may_be = is_said or (column.profile.type == "decimal" and not is_quantity(column) and not said.has("reading"))
        if not may_be or (said.has("price") and not {"average", "avg"} & set(said.words)):
            continue
        others = [other for other in nearest(column, additive, reach if is_said else _NEAREST) if other is not column]
        if len(others) < 2:
            continue
        for parts in _candidates(scan, column, others, is_said):
            share, exact = _fit(scan, column, parts)
            if share < NEARLY_ALL:
                continue
            below = next(other for other in others if other.name == parts.denominator)
            # Where the product is exact to the cent, the amount was worked out from the price, and not the other way.
            is_price = exact >= NEARLY_ALL and parts.scale == 1 and not parts.less and not is_percentage(column)
            if is_price and (is_quantity(below) or below.header.has("counted")):
                yield measure.model_copy(update={"additivity": "non_additive"})
            elif is_said or (exact < NEARLY_ALL and not measure.is_money):
                yield measure.model_copy(update={"additivity": "ratio", "parts": parts})
            break


def _rounding(column: ScannedColumn) -> float:
    """How far a cell may be from the true quotient. A double may have been rounded too."""
    decimals = column.decimals
    if decimals is None or decimals > 6:
        return 5.1e-7
    return 0.51 * 10.0**-decimals


def _candidates(scan: Scan, column: ScannedColumn, others: list[ScannedColumn], is_said: bool) -> list[RatioParts]:
    """The forms that fit most of a few rows: a / b, and for margins and growth (a - b) / a and (a - b) / b."""
    rows = np.flatnonzero(np.abs(scan.head(column)) > 0)[:_PROBED_ROWS].tolist()
    if len(rows) < _PROBED_ROWS and scan.rows > HEAD_ROWS and (is_said or len(scan.measures) <= _NEAREST):
        rows = [row for (row,) in scan.query(f"SELECT {ROW} FROM cells WHERE {column.sql} <> 0 LIMIT {_PROBED_ROWS}")]
    if len(rows) < (2 if is_said else 4):
        return []
    cells, rounding = scan.numbers([column, *others], rows), _rounding(column)
    if np.median(np.abs(cells[:, 0])) < 4 * rounding:
        return []
    stated, parts = cells[:, :1], cells[:, 1:]
    found = []
    with np.errstate(all="ignore"):
        for form in range(3 if is_said else 1):
            for scale in (1, 100, 1000) if is_said else (1,):
                # Only the pairs that fit one of three rows are tried on the rest.
                early = scale * _quotients(form, parts[:3, :, None], parts[:3, None, :]) - stated[:3, :, None]
                tops, bottoms = np.nonzero((np.abs(early) <= rounding).any(axis=0))
                fits = np.abs(scale * _quotients(form, parts[:, tops], parts[:, bottoms]) - stated) <= rounding
                for at in np.flatnonzero((fits.mean(axis=0) >= 0.7) & (tops != bottoms))[:_MOST_TRIES]:
                    top, other = others[tops[at]].name, others[bottoms[at]].name
                    less, bottom = other if form else None, top if form == 1 else other
                    found.append(RatioParts(numerator=top, denominator=bottom, less=less, scale=scale))
    return found[:_MOST_TRIES]


def _quotients(form: int, a: Floats, b: Floats) -> Floats:
    return (a - b) / (a if form == 1 else b) if form else a / b


def _fit(scan: Scan, column: ScannedColumn, parts: RatioParts) -> tuple[float, float]:
    """The share of all rows on which the column is that ratio, and the share on which it gives the numerator."""
    sql = {each.name: f"CAST({each.sql} AS DOUBLE)" for each in scan.measures}
    top = f"({sql[parts.numerator]} - {sql[parts.less]})" if parts.less else sql[parts.numerator]
    stated, bottom = sql[column.name], sql[parts.denominator]
    fits = f"coalesce(abs({parts.scale} * {top} / {bottom} - {stated}) <= {_rounding(column)}, false)"
    exact = f"abs({stated} * {bottom} / {parts.scale} - {top}) <= 0.0051"
    shares = f"avg(CAST({fits} AS INTEGER)), avg(CAST({exact} AS INTEGER))"
    [(share, exactly)] = scan.query(f"SELECT {shares} FROM cells WHERE {stated} IS NOT NULL AND {bottom} <> 0")
    return share or 0, exactly or 0
