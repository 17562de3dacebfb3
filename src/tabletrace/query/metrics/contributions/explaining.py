"""Tries each dimension that a metric reaches, and names the value that best explains its change."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from tabletrace.plans.errors import StepError
from tabletrace.plans.steps import Filter, Plan
from tabletrace.plans.wording import listed
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.compiling import compile_metric_query
from tabletrace.query.metrics.contributions.comparing import Comparison
from tabletrace.query.metrics.contributions.dimensions import MAX_DIMENSIONS, MAX_VALUES, Candidate, candidates, named
from tabletrace.query.metrics.contributions.quotients import Quotient, as_quotient
from tabletrace.query.metrics.contributions.surprise import Floats, Leader, breakdown_of, leader_of
from tabletrace.query.metrics.defining import spoken
from tabletrace.query.metrics.formulas import roots_of
from tabletrace.query.metrics.reach import METRIC_TIME, Reach, coarsest
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.query.metrics.times import widened
from tabletrace.query.periods import Period
from tabletrace.semantics.declared import DeclaredModel
from tabletrace.tables.table import Table

RowsOf = Callable[[Plan], Iterable[Sequence[Any]]]
"""Gives all the rows of a plan, as `Run.rows` does."""

_AS_GOOD = 0.97
"""Of values that fit nearly as well as the best, the narrowest is named."""
_MOST_PERIOD_LABELS = 60


@dataclass(frozen=True)
class Contribution:
    value: str | float | bool | None
    before: float | None
    after: float | None
    """The metric for this value. A ratio has none in a period where its denominator is zero."""
    change: float
    """What it adds to the change of the whole."""
    share: float
    """That as a percentage of the whole's change. It exceeds 100 where other values moved the other way."""
    rate: float | None = None
    mix: float | None = None
    """For a ratio, the parts of `change` that come from the value's own ratio, and from its weight in the whole."""


@dataclass(frozen=True)
class Change:
    finding: Literal["explained", "nothing_stands_out", "contrary", "unchanged"]
    """`contrary` where the metric moved the other way than was asked."""
    before: float
    after: float
    unit: str | None
    days: tuple[int, int]
    """How many days, or months of monthly data, have rows in the earlier and in the later period."""
    plan: Plan
    """Where it is `explained`, its `values` are the one value, and its table has `contributions` beside that.
    Otherwise it gives `before`, `after` and their difference."""
    dimension: str | None = None
    label: str | None = None
    contributions: tuple[Contribution, ...] = ()
    """The largest of the dimension's values, the cause first. Empty unless it is `explained`."""
    tried: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    """Dimensions that are past the limits, that cannot be computed, or whose groups do not add up to the whole."""


@dataclass(frozen=True)
class _Groups:
    values: list[object]
    moments: Floats


def tables_reached(
    model: DeclaredModel, tables: Sequence[Table], metric: str, where: Sequence[str] = ()
) -> list[Table]:
    """Those that `explain_change` may read. It reads no cells."""
    query, reach = MetricQuery(metrics=[metric], where=list(where)), Reach(model)
    names = set(compile_metric_query(query.model_copy(update={"group_by": [METRIC_TIME]}), model, tables).tables)
    for each in candidates(reach, roots_of(reach, metric.lower()), tables)[:MAX_DIMENSIONS]:
        with suppress(QueryError):
            names.update(compile_metric_query(query.model_copy(update={"group_by": [each.name]}), model, tables).tables)
    return [table for table in tables if table.name in names]


def explain_change(
    model: DeclaredModel,
    tables: Sequence[Table],
    metric: str,
    where: Sequence[str],
    period: Period,
    earlier: Period,
    rows_of: RowsOf,
    direction: Literal["up", "down"] | None = None,
    dimension: str | None = None,
) -> Change:
    """`where` is as in a metric query. It runs four plans for the whole, one for each dimension and one to end with.

    Given a `dimension`, as in "which store was it?", it names the value of that which contributes most, whether or
    not it stands out.

    Raises QueryError for a metric whose change cannot be shared out, and for a period that has no rows.
    """
    comparison = _comparison(model, tables, metric.lower(), where, (earlier, period))
    totals, days, adds_up_by_day = _totals(comparison, rows_of)
    before, after = map(float, totals[:, 0] / totals[:, 1] if comparison.quotient.is_ratio else totals[:, 0])
    change = Change("unchanged", before, after, comparison.unit, days, comparison.totals())
    if np.isclose(before, after, rtol=1e-9, atol=0):
        return change
    if direction and direction != ("up" if after > before else "down"):
        return replace(change, finding="contrary")
    roots = roots_of(comparison.reach, metric.lower())
    found = [named(comparison.reach, roots, dimension)] if dimension else candidates(comparison.reach, roots, tables)
    read = {by: groups for by in found[:MAX_DIMENSIONS] if (groups := _groups(comparison, by, rows_of, adds_up_by_day))}
    tried = {by: each for by, each in read.items() if _adds_up(each.moments[:, : totals.shape[1]], totals)}
    leaders = _leaders(comparison, tried, days if adds_up_by_day else None)
    skipped = tuple(each.name for each in found if each not in tried)
    change = replace(change, finding="nothing_stands_out", tried=tuple(each.name for each in tried), skipped=skipped)
    if not (by := found[0] if dimension and tried else _narrowest(leaders)):
        _check_tried(comparison, [each for each in read if each not in tried], has_tried=bool(tried))
        return change
    plan = comparison.contributions(by, has_fallen=after < before)
    contributions = tuple(_contribution(row) for row in rows_of(plan))
    return replace(
        change, finding="explained", plan=plan, dimension=by.name, label=by.label, contributions=contributions
    )


def _comparison(
    model: DeclaredModel, tables: Sequence[Table], metric: str, where: Sequence[str], periods: tuple[Period, Period]
) -> Comparison:
    compile_metric_query(MetricQuery(metrics=[metric], group_by=[METRIC_TIME], where=list(where)), model, tables)
    reach = Reach(model)
    grain = coarsest(*map(reach.grain_of, roots_of(reach, metric)))
    for period in periods:
        if not (period.first and period.last and period.has_year):
            raise QueryError("A change is between two periods that each have a first and a last day.")
        whole = widened(period.first, period.last, grain, model)
        if (whole.first, whole.last) != (period.first, period.last):
            raise QueryError(f"{metric} is known only by {grain}, and {_shown(period)} is not made of whole ones.")
    if _shown(periods[0]) == _shown(periods[1]):
        raise QueryError("A change is between two different periods.")
    return Comparison(spoken(metric), model.metrics[metric].unit, as_quotient(model, metric), tables, where, periods)


def _shown(period: Period) -> str:
    return f"{period.first} to {period.last}"


def _totals(comparison: Comparison, rows_of: RowsOf) -> tuple[Floats, tuple[int, int], bool]:
    """The parts in each period, the days that have rows, and whether the days add up, as a snapshot's do not."""
    totals, days, adds_up = [], [], True
    for period in comparison.periods:
        whole, daily = comparison.writer(), comparison.writer()
        comparison.parts_by(whole, period, [])
        comparison.parts_by(daily, period, [METRIC_TIME])
        [total] = np.array(list(rows_of(Plan(steps=whole.steps))), dtype=np.float64)
        each = np.array([row[1:] for row in rows_of(Plan(steps=daily.steps))], dtype=np.float64)
        if not len(each) or (comparison.quotient.is_ratio and not total[1]):
            raise QueryError(f"There is no {comparison.metric} from {_shown(period)}, so there is nothing to compare.")
        totals.append(total)
        days.append(len(each))
        adds_up &= _adds_up(each.T, total)
    return np.array(totals), (days[0], days[1]), adds_up


def _adds_up(groups: Floats, totals: Floats) -> bool:
    """The groups are along the last axis."""
    return bool((np.abs(groups.sum(axis=-1) - totals) <= 1e-7 * np.abs(groups).sum(axis=-1)).all())


def _groups(comparison: Comparison, by: Candidate, rows_of: RowsOf, by_day: bool) -> _Groups | None:
    """None where there are too many, or the dimension cannot be computed."""
    try:
        limit = Filter(condition=f"row_number() OVER () <= {MAX_VALUES + 1}")
        rows = list(rows_of(Plan(steps=[*comparison.moments(by.name, by_day=by_day).steps, limit])))
    except (QueryError, StepError):
        return None
    if not 0 < len(rows) <= MAX_VALUES:
        return None
    moments = np.array([row[1:] for row in rows], dtype=np.float64).T.reshape(2, -1, len(rows))
    return _Groups([row[0] for row in rows], moments)


def _leaders(
    comparison: Comparison, tried: dict[Candidate, _Groups], days: tuple[int, int] | None
) -> dict[Candidate, Leader]:
    """Those that stand out."""
    quotient, leaders = comparison.quotient, {}
    several = {by: groups for by, groups in tried.items() if len(groups.values) > 1}
    splits = {np.sort(groups.moments[:, 0]).round(6).tobytes() for groups in several.values()}
    for by, groups in several.items():
        breakdown = breakdown_of(groups.moments, days, is_ratio=quotient.is_ratio, is_count=quotient.is_count)
        # A label of the periods themselves, such as "March", has no value in both, and explains nothing.
        is_of_time = len(groups.values) <= _MOST_PERIOD_LABELS and not breakdown.sizes.all(axis=0).any()
        if not (is_of_time or (quotient.is_ratio and _defines_ratio(by, quotient, groups.moments))):
            leader = leader_of(breakdown, len(splits))
            if leader.stands_out and groups.values[leader.place] is not None:
                leaders[by] = leader
    return leaders


def _narrowest(leaders: dict[Candidate, Leader]) -> Candidate | None:
    best = max((leader.fit for leader in leaders.values()), default=0)
    near = (each for each, leader in leaders.items() if leader.fit >= _AS_GOOD * best)
    return min(near, key=lambda each: (round(leaders[each].size, 6), each.obscurity), default=None)


def _defines_ratio(by: Candidate, quotient: Quotient, moments: Floats) -> bool:
    """It is no explanation of a cancellation rate that more orders have the status "cancelled"."""
    above, below = moments[:, 0], moments[:, 1]
    rates = above[(below != 0) & (above != 0)] / below[(below != 0) & (above != 0)]
    is_all_or_nothing = not above.any(axis=0).all() and np.allclose(rates, rates[:1])
    return is_all_or_nothing or bool(by.columns and by.columns <= quotient.columns)


def _check_tried(comparison: Comparison, overlapping: Sequence[Candidate], *, has_tried: bool) -> None:
    """That nothing stands out is said only where the dimensions could be tried."""
    if overlapping:
        labels = listed([each.label for each in overlapping[:3]], "or")
        raise QueryError(
            f"A change in {comparison.metric} cannot be shared out by {labels}, because the groups overlap and do not "
            "add up to the whole, and no other value was found to explain it."
        )
    if not has_tried:
        raise QueryError(f"{comparison.metric.capitalize()} has no dimension by which to break its change down.")


def _contribution(row: Sequence[Any]) -> Contribution:
    before, after = (None if cell is None else float(cell) for cell in row[2:4])
    change, *split, share = map(float, row[4:])
    return Contribution(row[1], before, after, change, share, *split)
