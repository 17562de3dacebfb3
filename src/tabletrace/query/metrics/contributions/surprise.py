"""Whether the value that contributes most to a change stands out, or only holds much of the metric.

A value's excess is its contribution less what it would have contributed had it moved like all the others together.
It stands out where the excess is more than chance gives, by either of two measures of chance: how much the figures
vary from day to day, and how much the other values differ from each other.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_FALSE_ALARMS = 0.01
"""The chance that noise alone makes a value stand out, shared among all the values that are tried."""
_MOST = 0.5
_LEAST_SHARE = 1 / 3
"""Of the change, for a value that explains most of it only together with the next few."""
_MOST_SHARE = 5
"""Past this, the change is only what is left of far larger moves in both directions."""
_LEAST_EXCESS = 0.25
_LEAST_OWN_MOVE = 0.5
"""Of the excess."""
_FEWEST_DAYS = 4
_USUAL_DRIFT, _DRIFT_WEIGHT = 0.04, 3
"""With no days to compare, values are first taken to drift apart by this much, as if three more of them had."""
_FAR_OUT = 4
"""In deviations of all the other values together, what one rare event must exceed."""


@dataclass(frozen=True)
class Breakdown:
    """Each array has a row for the period before and one for the period after, and a column for each value."""

    figures: Floats
    """Whose difference is the value's contribution."""
    sizes: Floats
    """How much of the metric, or of its denominator, the value holds."""
    variances: Floats | None
    """Of `figures`, where the days or a count tell it."""
    freedom: float
    """The degrees of freedom of those variances."""
    level: float
    """What a unit of size is worth in `figures`."""
    is_ratio: bool
    lengthening: float = 1
    """The days of the period after, for each day of the period before."""


@dataclass(frozen=True)
class Leader:
    """The value of one dimension that contributes most."""

    place: int
    share: float
    size: float
    """Its share of the metric, or of its denominator."""
    fit: float
    """The squared excess for its size. It is greatest for the rows that moved, and less for more or fewer."""
    stands_out: bool


def breakdown_of(moments: Floats, days: tuple[int, int] | None, *, is_ratio: bool, is_count: bool) -> Breakdown:
    """`moments` is by period, by the columns of `Comparison.moments` and by value. `days` are those that have rows."""
    figures, sizes, level = moments[:, 0], np.abs(moments[:, 0]), 1.0
    squares = moments[:, 1] if days else None
    if is_ratio:
        below = moments[:, 1].sum(axis=1, keepdims=True)
        level = float((figures.sum(axis=1, keepdims=True) / below).mean())
        figures, sizes = (figures - level * moments[:, 1]) / below, np.abs(moments[:, 1] / below)
        squares = (moments[:, 2] - 2 * level * moments[:, 3] + level**2 * moments[:, 4]) / below**2 if days else None
    if days and squares is not None and min(days) >= _FEWEST_DAYS:
        count = np.array(days, dtype=np.float64)[:, None]
        variances = np.maximum(squares - figures**2 / count, 0) * count / (count - 1)
        return Breakdown(figures, sizes, variances, sum(days) - 2, abs(level), is_ratio, days[1] / days[0])
    return Breakdown(figures, sizes, sizes if is_count else None, 1e6, abs(level), is_ratio)


def leader_of(breakdown: Breakdown, dimensions: int) -> Leader:
    """`dimensions` is how many are tried."""
    changes = breakdown.figures[1] - breakdown.figures[0]
    shares = changes / changes.sum()
    first, *others = map(int, np.argsort(-shares, kind="stable")[:3])
    least = NormalDist().inv_cdf(1 - _FALSE_ALARMS / (dimensions * len(shares)))

    def is_surprising(place: int) -> bool:
        return _excess(breakdown, place)[0] / changes.sum() >= _LEAST_EXCESS and _score(breakdown, place) >= least

    stands_out = _LEAST_SHARE <= shares[first] <= _MOST_SHARE and is_surprising(first) and _has_moved(breakdown, first)
    if stands_out and shares[first] < _MOST:
        stands_out = shares[first] + sum(shares[each] for each in others if is_surprising(each)) >= _MOST
    sizes = breakdown.sizes.sum(axis=0)
    size, (excess, weight) = sizes[first] / sizes.sum(), _excess(breakdown, first)
    fit = excess**2 / (size + weight**2 * (1 - size)) if size and size < 1 else 0
    return Leader(first, float(shares[first]), float(size), float(fit), bool(stands_out and fit))


def _has_moved(breakdown: Breakdown, place: int) -> bool:
    """A value that held steady from day to day has an excess too, where the others fell."""
    if breakdown.is_ratio:
        return True
    moves = breakdown.figures[1] - breakdown.lengthening * breakdown.figures[0]
    excess, _ = _excess(breakdown, place)
    return bool(moves[place] / excess >= _LEAST_OWN_MOVE)


def _excess(breakdown: Breakdown, place: int) -> tuple[float, float]:
    """With the value's size for each unit of the others' size."""
    changes = breakdown.figures[1] - breakdown.figures[0]
    sizes = breakdown.sizes.mean(axis=0) if breakdown.is_ratio else breakdown.sizes[0]
    rest = sizes.sum() - sizes[place]
    if rest <= 1e-9 * sizes.sum():
        return 0, 0
    weight = sizes[place] / rest
    return float(changes[place] - weight * (changes.sum() - changes[place])), float(weight)


def _score(breakdown: Breakdown, place: int) -> float:
    """The excess in standard deviations of a normal distribution."""
    excess, weight = _excess(breakdown, place)
    among_values = _among_values(breakdown, place, excess, weight)
    if breakdown.variances is None:
        return among_values
    is_other, sizes = np.arange(breakdown.sizes.shape[1]) != place, breakdown.sizes
    growth = 1 if breakdown.is_ratio else sizes[1, is_other].sum() / sizes[0, is_other].sum()
    variances = growth**2 * breakdown.variances[0] + breakdown.variances[1]
    rest = variances[is_other].sum()
    is_rare = sizes[:, place].min() < sizes[:, place].max() / 10 and sizes[:, place].sum() < sizes[:, is_other].sum()
    if is_rare and breakdown.freedom > 20 and excess**2 > _FAR_OUT**2 * rest * (1 + weight**2):
        # One huge order is its value's whole variance, so it would never stand out from that.
        return math.inf
    if breakdown.is_ratio and (mix := _mix(breakdown, place)) / excess > _MOST:
        # A shift of weight towards a value does not depend on how the others' ratios happened to move.
        return max(among_values, _as_normal(mix**2, variances[place], breakdown.freedom))
    return max(among_values, _as_normal(excess**2, variances[place] + weight**2 * rest, breakdown.freedom))


def _mix(breakdown: Breakdown, place: int) -> float:
    """What the change in its weight contributes, at its ratio over both periods."""
    before, after = weights = breakdown.sizes[:, place]
    return float((after - before) * breakdown.figures[:, place].sum() / weights.sum()) if weights.any() else 0


def _among_values(breakdown: Breakdown, place: int, excess: float, weight: float) -> float:
    """The lower of two scores: where a value's variance grows with its size, and where with the square of that."""
    sizes = breakdown.sizes.mean(axis=0)
    is_other = (np.arange(len(sizes)) != place) & (sizes > 0)
    changes = (breakdown.figures[1] - breakdown.figures[0])[is_other]
    before = (sizes if breakdown.is_ratio else breakdown.sizes[0])[is_other]
    residuals = changes - before * changes.sum() / before.sum()
    prior = _DRIFT_WEIGHT if breakdown.variances is None else 0
    freedom = len(residuals) - 1 + prior
    if freedom < 2:
        return 0
    scores = []
    for power in (1, 2):
        scales, own = sizes[is_other] ** power, breakdown.sizes[:, place].max() ** power
        drift = (_USUAL_DRIFT * breakdown.level) ** 2 * sizes[is_other].mean() ** (2 - power)
        # Values that agree by chance must not make the least difference a surprise.
        spread = max(((residuals**2 / scales).sum() + prior * drift) / freedom, drift / 16)
        scores.append(_as_normal(excess**2, spread * (own + weight**2 * scales.sum()), freedom))
    return min(scores)


def _as_normal(square: float, variance: float, freedom: float) -> float:
    """Student's t as a normal deviate: z² = (n - 1/2)·ln(1 + t²/n), with n degrees of freedom."""
    return math.sqrt((freedom - 0.5) * math.log1p(square / variance / freedom)) if variance > 0 else math.inf
