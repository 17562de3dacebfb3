"""The parts of an analysis. They are stored with results and saved questions, so a new field needs a default.

A figure is a metric, an aggregate or a calculation of two figures; a measure is always one that the model declares.
A figure may have predicates and a period of its own, and calculations combine figures. So one small tree says
comparisons, shares, targets and sets alike: "customers who bought in 2025 and not in 2026" counts the customers whose
orders are above 0 in the one period, and 0 in the other.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from tabletrace.query.metrics.reach import METRIC_TIME
from tabletrace.query.periods import Period

ALL_TIME = Period(None, None)

Operator = Literal["=", "<>", "<", "<=", ">", ">="]
Function = Literal["sum", "count", "count_distinct", "average", "min", "max", "median", "percentile"]
Operation = Literal["sum", "difference", "ratio", "percentage", "growth"]
Shows = Literal["all", "labels", "figures", "verdict"]
Value = str | bool | int | float


@dataclass(frozen=True)
class Field:
    """A dimension or an entity of one model. With no model, it is the time by which each figure is dated."""

    model: str = ""
    name: str = METRIC_TIME
    via: tuple[str, ...] = ()
    """The roles that lead to it, where there are several ways."""
    grain: str | None = None
    """For a time: a grain of a metric query, or `weekday`."""
    is_entity: bool = False
    key: str | None = None
    """The entity whose key tells apart two rows of one name."""
    is_period: bool = field(default=False, compare=False)
    """Whether each date has one value of it, such as a term. A level is then read on each value's own last date."""
    kind: Literal["field"] = "field"


@dataclass(frozen=True)
class Amount:
    """What a measure adds up, in one row."""

    measure: str
    kind: Literal["amount"] = "amount"


@dataclass(frozen=True)
class Elapsed:
    """The time from one time dimension of a model to another. Days are those of the calendar."""

    start: Field
    end: Field
    unit: str = "day"
    kind: Literal["elapsed"] = "elapsed"


Operand = Field | Amount | Elapsed


@dataclass(frozen=True)
class Among:
    """With no values, it tests for a blank."""

    field: Field
    values: tuple[Value, ...] = ()
    is_denied: bool = False
    kind: Literal["among"] = "among"


@dataclass(frozen=True)
class Bound:
    operand: Operand
    operator: Operator
    value: float
    kind: Literal["bound"] = "bound"


@dataclass(frozen=True)
class During:
    field: Field
    period: Period
    kind: Literal["during"] = "during"


@dataclass(frozen=True)
class Lasts:
    """A row has not ended some units of time after its start."""

    span: Elapsed
    count: int
    kind: Literal["lasts"] = "lasts"


Predicate = Among | Bound | During | Lasts


@dataclass(frozen=True)
class Scope:
    """What holds for one figure alone."""

    where: tuple[Predicate, ...] = ()
    period: Period | None = None
    """In place of the analysis's."""
    offset: tuple[int, str] | None = None
    """In a series, how many of which unit before each period it is read."""


@dataclass(frozen=True)
class Defined:
    metric: str
    scope: Scope = Scope()
    kind: Literal["defined"] = "defined"


@dataclass(frozen=True)
class Aggregate:
    """A figure that no metric defines. It counts the rows that the model's metrics count."""

    model: str
    function: Function = "count"
    operand: Operand | None = None
    percentile: float | None = None
    weight: Operand | None = None
    like: str | None = None
    """The metric whose filters it keeps, in place of those that the model's metrics share."""
    scope: Scope = Scope()
    kind: Literal["aggregate"] = "aggregate"


@dataclass(frozen=True)
class Calculation:
    """`percentage` is the left as one of the right, and `growth` is from the right to the left."""

    operation: Operation
    left: "Figure"
    right: "Figure"
    kind: Literal["calculation"] = "calculation"


Leaf = Defined | Aggregate
Figure = Defined | Aggregate | Calculation


@dataclass(frozen=True)
class Threshold:
    """A test of groups."""

    figure: Figure
    operator: Operator
    value: float


@dataclass(frozen=True)
class Top:
    """Orders the groups by the first figure. Those that share the fields `within` are ranked apart."""

    limit: int | None = 1
    descending: bool = True
    within: tuple[Field, ...] = ()
    offset: int = 0


@dataclass(frozen=True)
class Transform:
    """Makes the first figure its share of all groups, its running total, or its average or total of `size` periods."""

    function: Literal["share", "running", "moving", "trailing"]
    size: int = 1


@dataclass(frozen=True)
class Summary:
    """Aggregates the groups over some fields. A `share` is of those that meet the first `base` thresholds."""

    function: Literal["count", "share", "sum", "average", "median", "min", "max"]
    over: tuple[Field, ...]
    base: int = 1


@dataclass(frozen=True)
class Analysis:
    figures: tuple[Figure, ...]
    by: tuple[Field, ...] = ()
    where: tuple[Predicate, ...] = ()
    period: Period | None = None
    transform: Transform | None = None
    having: tuple[Threshold, ...] = ()
    summary: Summary | None = None
    top: Top | None = None
    shows: Shows = "all"
    """What the result's `values` hold. Its table has both. A `verdict` is whether the thresholds are met."""
    why_since: Period | None = None
    """Makes it ask what explains the first figure's change from this period. `by` then has the fields to try."""
    direction: Literal["up", "down"] | None = None
    """Which way such a question says that the figure moved."""


def leaves(figure: Figure) -> Iterator[Leaf]:
    if isinstance(figure, Calculation):
        yield from leaves(figure.left)
        yield from leaves(figure.right)
    else:
        yield figure


def leaves_of(analysis: Analysis) -> list[Leaf]:
    figures = (*analysis.figures, *(each.figure for each in analysis.having))
    return list(dict.fromkeys(leaf for figure in figures for leaf in leaves(figure)))


def is_comparative(analysis: Analysis) -> bool:
    """Whether it is more than some figures of one period, perhaps grouped and ranked."""
    found = leaves_of(analysis)
    is_scoped = any(leaf.scope.period or leaf.scope.offset for leaf in found)
    is_statistic = any(isinstance(leaf, Aggregate) and (leaf.weight or leaf.percentile) for leaf in found)
    is_fiscal = any(field.grain and field.grain.startswith("fiscal") for field in analysis.by)
    is_windowed = bool(analysis.transform and analysis.transform.function != "share")
    is_of_cohort = any(isinstance(each, Lasts) for leaf in found for each in leaf.scope.where)
    is_of_two = any(isinstance(each.figure, Calculation) for each in analysis.having) or any(
        isinstance(each, Calculation) and each.operation in ("difference", "growth") for each in analysis.figures
    )
    is_within = bool(analysis.top and analysis.top.within)
    kinds = (is_scoped, is_statistic, is_fiscal, is_windowed, is_of_cohort, is_of_two, is_within)
    return any(kinds) or analysis.why_since is not None


def scoped(
    figure: Figure, *where: Predicate, period: Period | None = None, offset: tuple[int, str] | None = None
) -> Figure:
    """The figure with further predicates, or in another period."""
    if isinstance(figure, Calculation):
        left, right = (scoped(side, *where, period=period, offset=offset) for side in (figure.left, figure.right))
        return replace(figure, left=left, right=right)
    own = figure.scope
    return replace(figure, scope=Scope((*own.where, *where), period or own.period, offset or own.offset))
