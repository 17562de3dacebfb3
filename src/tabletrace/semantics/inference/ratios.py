"""Ratio measures: a column that is worked out from two others, so that its overall value is a ratio of their totals."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tabletrace.semantics.inference.entities import NEARLY_ALL
from tabletrace.semantics.inference.measures import is_percentage, is_quantity, with_additivity
from tabletrace.semantics.model import MeasureColumn, RatioParts, TableModel
from tabletrace.semantics.scanning import Scan, ScannedColumn

Floats = NDArray[np.float64]

_PROBED_ROWS = 24
_MOST_TRIES = 4


def find_ratios(scan: Scan, model: TableModel) -> Iterator[MeasureColumn]:
    measures = dict(with_additivity(scan, model, "additive", "non_additive"))
    additive = [column for column, measure in measures.items() if measure.additivity == "additive"]
    for column, measure in measures.items():
        said = column.header
        is_said = is_percentage(column) or said.has("rate", "share")
        may_be = is_said or (column.profile.type == "decimal" and not is_quantity(column) and not said.has("reading"))
        others = [other for other in additive if other is not column]
        if not may_be or (said.has("price") and not {"average", "avg"} & set(said.words)) or len(others) < 2:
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
    numbers = ", ".join(f"coalesce(CAST({each.sql} AS DOUBLE), 'nan')" for each in (column, *others))
    cells = np.array(scan.query(f"SELECT {numbers} FROM cells WHERE {column.sql} <> 0 LIMIT {_PROBED_ROWS}"))
    if len(cells) < (2 if is_said else 4) or np.median(np.abs(cells[:, 0])) < 4 * _rounding(column):
        return []
    stated, a, b = cells[:, 0, None, None], cells[:, 1:, None], cells[:, None, 1:]
    found = []
    with np.errstate(all="ignore"):
        forms: list[Floats] = [a / b, (a - b) / a, (a - b) / b] if is_said else [a / b]
        for form, quotients in enumerate(forms):
            for scale in (1, 100, 1000) if is_said else (1,):
                shares = (np.abs(scale * quotients - stated) <= _rounding(column)).mean(axis=0)
                for i, j in np.argwhere(shares >= 0.7):
                    top, other = others[i].name, others[j].name
                    less, bottom = other if form else None, top if form == 1 else other
                    if i != j:
                        found.append(RatioParts(numerator=top, denominator=bottom, less=less, scale=scale))
    return found[:_MOST_TRIES]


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
