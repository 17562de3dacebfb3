"""The depth of each row in an outline that shows in nothing but its figures, with each parent before its children."""

from collections.abc import Iterable, Iterator

import numpy as np

from tabletrace.tables.reports.body import Floats, Positions

_MOST_LEVELS = 4
_MOST_COLUMNS = 3
_PROBED_ROWS = 200


def depths_from_sums(amounts: Floats, units: Floats) -> Iterator[Positions]:
    """Outlines that some column's figures allow. One may stop short, after the last group that it completes.

    >>> next(depths_from_sums(np.array([[30.0], [10], [20], [9], [4], [5]]), np.ones(1))).tolist()
    [0, 1, 1, 0, 1, 1]
    """
    fullest = np.argsort(-(amounts != 0).sum(axis=0)[::-1], kind="stable")[:_MOST_COLUMNS]
    columns = [np.rint(amounts[:, -1 - place] / units[-1 - place]) for place in fullest]
    if not amounts.all():
        # Debits and credits each leave rows out.
        columns.append(np.rint(amounts.sum(axis=1) / units.min()))
    for column in columns:
        is_signed = bool((column < 0).any() and (column > 0).any())
        running, rounding = column[1:].cumsum(), np.arange(1, len(column)) / 2
        for levels in range(1, _MOST_LEVELS + 1) if column[0] else ():
            # If the first row is a parent, each level below it adds up to it once.
            gaps = abs(running - levels * column[0])
            for slack, may_close in ((0.0, not gaps.all()), (0.5, (gaps <= levels * rounding).any())):
                if may_close and (depths := _even(map(float, column), levels, slack, is_signed)):
                    yield np.array(depths)
        if np.mean(_uneven(column[:_PROBED_ROWS].tolist())) > 0.3:
            yield np.array(_uneven(column.tolist()))


def _even(values: Iterable[float], levels: int, slack: float, is_signed: bool) -> list[int]:
    """Depths if every leaf has that many parents. Each figure may have been rounded by `slack`."""
    depths: list[int] = []
    totals: list[float] = []
    sums: list[float] = []
    leaves: list[int] = []
    complete = 0
    for value in values:
        depth = len(totals)
        if not value and depths[-1:] == [levels]:
            depths.append(levels)
        elif depth < levels:
            depths.append(depth)
            totals, sums, leaves = [*totals, value], [*sums, 0], [*leaves, 0]
        else:
            depths.append(depth)
            sums = [total + value for total in sums]
            leaves = [count + 1 for count in leaves]
            while totals and abs(totals[-1] - sums[-1]) <= min(slack * leaves[-1], abs(totals[-1]) * 0.005):
                del totals[-1], sums[-1], leaves[-1]
            if totals and not is_signed and abs(sums[-1]) > abs(totals[-1]):
                return []
        complete = complete if totals else len(depths)
    return depths[:complete]


def _uneven(values: list[float]) -> list[int]:
    """Depths if a row is the parent of whichever rows and groups after it add up to it, as in a chart of accounts."""
    starts = [len(values)]
    sums = [0.0]
    heights = {0.0: 0}
    changes = [0] * (len(values) + 1)
    for row in range(len(values) - 1, -1, -1):
        value = values[row]
        height = heights.get(sums[-1] - value, len(sums))
        if value and height < len(sums) - 1 and sums[height] == sums[-1] - value:
            changes[row + 1] += 1
            changes[starts[height]] -= 1
            del starts[height + 1 :], sums[height + 1 :]
        starts.append(row)
        sums.append(sums[-1] + value)
        heights[sums[-1]] = len(sums) - 1
    return list(np.cumsum(changes[:-1]).tolist())
