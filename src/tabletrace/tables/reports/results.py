"""Results such as "Gross profit", which a statement works out from its totals."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np

from tabletrace.tables.reports.body import Body, agreement
from tabletrace.tables.reports.totals import Total
from tabletrace.tables.shape.cell_classes import filled

_MOST_COLUMNS = 40
_MOST_ROWS = 200
_RECENT_TOTALS = 6
_RESULT = re.compile(r"\b(?:net|gross|profit|loss|income|earnings|surplus|result|ebit|ebitda|margin)\b", re.I)


def find_results(body: Body, totals: Sequence[Total], headings: set[int]) -> Iterator[Total]:
    """Rows straight after a total that are the sum or difference of up to three figures of that kind above them."""
    amounts = body.amounts()
    summary_rows = {total.row for total in totals}
    following = [row + 1 for row in sorted(summary_rows) if row + 1 < body.size]
    following = [row for row in following if row not in summary_rows and row not in headings][:_MOST_ROWS]
    near = {row + step for row in following for step in range(3) if row + step < body.size}
    for row, cells in body.cells(near, body.labels[:_MOST_COLUMNS]).items() if body.labels else ():
        if row - 1 not in summary_rows or row in summary_rows or row in headings or not filled(cells):
            continue
        label = filled(cells)[0]
        recent = [above for above in range(row - 1, max(row - 500, -1), -1) if above in summary_rows][:_RECENT_TOTALS]
        sums = [
            np.array(signs) @ amounts[list(terms)]
            for count in range(1 if _RESULT.search(label) else 2, 4)
            for terms in combinations(recent, count)
            for signs in product((1, -1), repeat=count)
        ]
        own = amounts[row : row + 1]
        if sums and (agreement(own, np.array(sums), np.zeros(len(sums), np.int64), body.units) >= 0.5).any():
            summary_rows.add(row)
            yield Total(row, label)
