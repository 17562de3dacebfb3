"""Whether a column is constant among the rows that share a key.

A wide table has too many pairs of a key and a measure to query each. Two early rows that share the key and differ in
the measure rule a pair out, and SQL over all the rows decides the few that are left.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tabletrace.semantics.scanning import HEAD_ROWS, Scan, ScannedColumn

NEARLY_ALL = 0.95
ENOUGH_GROUPS = 5

Key = tuple[str, ...]
"""SQL for each of its parts."""

_MOST_PAIRS = 256
_TELLING_PAIRS = 48
_QUERIED_TOGETHER = 25


@dataclass(frozen=True)
class Constancy:
    """How a column behaves within the groups of rows that share a key."""

    groups: int
    """Those in which several rows have a value."""
    constant: int
    """Those of them in which the values are all the same."""

    @property
    def share(self) -> float:
        return self.constant / self.groups if self.groups else 1.0


def constancy(scan: Scan, key: Key, values: Sequence[str]) -> list[Constancy]:
    """Of each SQL value within the groups of the key."""
    inner = ", ".join(f"CASE WHEN count({v}) > 1 THEN min({v}) = max({v}) END AS same{n}" for n, v in enumerate(values))
    outer = ", ".join(f"count(same{n}), count(nullif(same{n}, false))" for n in range(len(values)))
    filled = " AND ".join(f"({part}) IS NOT NULL" for part in key)
    [row] = scan.query(f"SELECT {outer} FROM (SELECT {inner} FROM cells WHERE {filled} GROUP BY {', '.join(key)})")
    return [Constancy(*row[at : at + 2]) for at in range(0, len(row), 2)]


@dataclass(frozen=True)
class _Pairs:
    """Early rows that share a key. The first `groups` pairs are each of another group."""

    rows: NDArray[np.intp]
    others: NDArray[np.intp]
    groups: int


class Constancies:
    """Of some measures, within any keys."""

    def __init__(self, scan: Scan, measures: Sequence[ScannedColumn]) -> None:
        self._scan, self._measures = scan, measures
        self._places = {column: place for place, column in enumerate(measures)}
        self._codes: dict[str, NDArray[np.uint64]] = {}
        self._pairs: dict[Key, _Pairs] = {}
        self._found: dict[tuple[Key, ScannedColumn], Sequence[Constancy]] = {}

    def holds(self, key: Key, column: ScannedColumn, share: float = 1, groups: int = 1) -> bool:
        """Whether it is constant in that share of the groups, and in so many. Zeros are no evidence, since they are
        the same on the lines of any document.
        """
        if not self._may_hold(key, column, share, groups):
            return False
        if (key, column) not in self._found:
            batch = self._measures[self._places[column] :][:_QUERIED_TOGETHER]
            batch = [each for each in batch if self._may_hold(key, each, share, groups)]
            found = constancy(self._scan, key, [sql for each in batch for sql in (each.sql, f"nullif({each.sql}, 0)")])
            self._found |= {(key, each): found[2 * at : 2 * at + 2] for at, each in enumerate(batch)}
        every, nonzero = self._found[key, column]
        return every.share >= share and nonzero.constant >= groups and every.groups - every.constant < nonzero.constant

    def completing(self, key: Key, column: ScannedColumn) -> list[ScannedColumn]:
        """The labels that may make it constant when added to the key: they differ wherever it does."""
        pairs = self._pairs_of(key)
        telling = np.flatnonzero(self._differs(pairs, column))[:_TELLING_PAIRS]
        mine, theirs = self._labels[pairs.rows[telling]], self._labels[pairs.others[telling]]
        return [self._scan.labels[at] for at in np.flatnonzero(((mine != theirs) | (mine == 0)).all(axis=0))]

    def explaining(self, column: ScannedColumn) -> list[ScannedColumn]:
        """The two labels that are the same most beyond chance, on rows where it is the same."""
        pairs = self._paired(np.nan_to_num(self._scan.head(column)).view(np.uint64))
        same = (self._labels[pairs.rows] == self._labels[pairs.others]).sum(axis=0) / max(len(pairs.rows), 1)
        return [self._scan.labels[at] for at in np.argsort(self._by_chance - same, kind="stable")[:2]]

    def _may_hold(self, key: Key, column: ScannedColumn, share: float, groups: int) -> bool:
        pairs = self._pairs_of(key)
        if pairs.groups < groups and self._scan.rows <= HEAD_ROWS:
            return False
        differs = self._differs(pairs, column)
        return not differs.any() if share == 1 else bool(differs[: pairs.groups].sum() <= max(2, pairs.groups // 2))

    def _differs(self, pairs: _Pairs, column: ScannedColumn) -> NDArray[np.bool_]:
        values = self._scan.head(column)
        return np.abs(values[pairs.rows] - values[pairs.others]) > 0

    @cached_property
    def _labels(self) -> NDArray[np.uint64]:
        """A row for each early row, and a column for each label."""
        codes = self._coded([label.sql for label in self._scan.labels])
        return np.stack(codes, axis=1) if codes else np.zeros((min(self._scan.rows, HEAD_ROWS), 0), np.uint64)

    @cached_property
    def _by_chance(self) -> NDArray[np.float64]:
        """How often two rows have the same label."""
        counts = (np.unique(codes, return_counts=True)[1] for codes in self._labels.T)
        return np.array([np.square(each / len(self._labels)).sum() for each in counts])

    def _coded(self, parts: Sequence[str]) -> list[NDArray[np.uint64]]:
        """A number for each value of each part, and 0 for a blank."""
        new = [part for part in parts if part not in self._codes]
        hashes = [f"CASE WHEN ({part}) IS NULL THEN 0::UBIGINT ELSE hash({part}) | 1::UBIGINT END" for part in new]
        self._codes |= zip(new, self._scan.arrays(hashes), strict=True)
        return [self._codes[part] for part in parts]

    def _pairs_of(self, key: Key) -> _Pairs:
        if key not in self._pairs:
            codes = np.ones(min(self._scan.rows, HEAD_ROWS), np.uint64)
            for part in self._coded(key):
                codes = np.where((codes == 0) | (part == 0), np.uint64(0), codes * np.uint64(1_000_003) + part)
            self._pairs[key] = self._paired(codes)
        return self._pairs[key]

    @staticmethod
    def _paired(codes: NDArray[np.uint64]) -> _Pairs:
        order = np.argsort(codes, kind="stable")
        ordered = codes[order]
        places = np.flatnonzero((ordered[1:] == ordered[:-1]) & (ordered[1:] != 0))
        is_first = np.diff(places, prepend=-2) > 1
        firsts, later = places[is_first][: _MOST_PAIRS // 2], places[~is_first]
        chosen = np.concatenate([firsts, later[:: 2 * len(later) // _MOST_PAIRS + 1]])
        return _Pairs(order[chosen], order[chosen + 1], len(firsts))
