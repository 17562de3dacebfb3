"""Aggregating the rows of one model: with filters, as a snapshot, over a window, at an offset or as conversions."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from tabletrace.plans.sql import quoted
from tabletrace.plans.steps import Aggregate, Group, Join, JoinKey, Select
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.reach import Item, Root, coarsest, fineness
from tabletrace.query.metrics.redating import accumulate, shift
from tabletrace.query.metrics.rows import Condition, Rows
from tabletrace.query.metrics.spines import (
    Keys,
    Offset,
    Span,
    by_finest_time,
    on_spine,
    splits_weeks,
    times_in,
    within,
)
from tabletrace.query.metrics.templates import Reference
from tabletrace.query.metrics.times import before
from tabletrace.query.metrics.writing import ColumnNames, Writer, column_sql, unbracketed
from tabletrace.semantics.declared import TIME_GRAINS, Accumulation, Measure, Window

_FUNCTIONS = {"sum": "sum", "average": "avg", "min": "min", "max": "max", "median": "median"}
_OF_PARTS = {"sum": "sum", "count": "sum", "sum_boolean": "sum", "min": "min", "max": "max"}
"""What makes an aggregate of many days from those of each."""


@dataclass(frozen=True)
class Attribution:
    """Each conversion belongs to the latest base event of its entity that is not after it. Of a tie, to either."""

    base: "Aggregation"
    matches: tuple[tuple[str, str], ...]
    """The entity and the constant properties, as the base event and the conversion name them."""
    window: Window | None


@dataclass(frozen=True)
class Aggregation:
    """One measure as a query needs it."""

    root: Root
    measure: Measure
    own: tuple[Condition, ...] = ()
    """The filters of its own definition."""
    outer: tuple[Condition, ...] = ()
    """Those of the query, and of the metrics that are made from it."""
    fill: int | None = None
    on_every_period: bool = False
    offset: Offset | None = None
    accumulation: Accumulation | None = None
    attribution: Attribution | None = None

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return tuple(dict.fromkeys((*self.own, *self.outer)))

    def is_plain(self, keys: Keys) -> bool:
        """Whether it can share a `group` with others of its root."""
        is_spread = self.on_every_period and times_in(keys)
        return not (is_spread or self.offset or self.accumulation or self.attribution or self.measure.snapshot)


@dataclass
class Figure:
    """The columns that an aggregation is given."""

    name: str
    unit: str | None = None
    presence: str | None = None
    """Where it is wanted, the one that is above zero in the groups that it has."""


def aggregate_sql(measure: Measure, value: str, only: str = "") -> str:
    """A count of no rows is 0."""
    where = f" FILTER (WHERE {only})" if only else ""
    value = unbracketed(value)
    if value == "1" and measure.agg in ("sum", "count"):
        return f"count(*){where}"
    if measure.agg in ("count", "count_distinct", "sum_boolean"):
        function = {"count": "count(", "count_distinct": "count(DISTINCT ", "sum_boolean": "count_if("}[measure.agg]
        return f"{function}{value}){where}"
    if measure.agg == "percentile":
        return f"quantile_{'disc' if measure.discrete else 'cont'}({value}, {measure.percentile:.10f}){where}"
    return f"{_FUNCTIONS[measure.agg]}({value}){where}"


def _aggregated(measure: Measure, value: str, only: str, has_keys: bool) -> str:
    """As in MetricFlow, a count is a sum of ones, and so is blank over no rows."""
    sql = aggregate_sql(measure, value, only)
    may_be_empty = bool(only) if has_keys else measure.agg != "count_distinct"
    if not (may_be_empty and sql.startswith("count")) or (not has_keys and measure.agg == "count_distinct"):
        return sql
    rows = aggregate_sql(Measure(), "1", only)
    return f"nullif({sql}, 0)" if sql == rows else f"CASE WHEN {rows} > 0 THEN {sql} END"


def _key_columns(rows: Rows, keys: Keys) -> list[str]:
    return [column_sql(rows.sql(item), name) for name, item in keys.items()]


def _figures(figure: Figure, sql: str, only: str = "") -> list[Aggregate]:
    present = (
        [Aggregate(name=figure.presence, expression=aggregate_sql(Measure(), "1", only))] if figure.presence else []
    )
    return [Aggregate(name=figure.name, expression=sql, unit=figure.unit), *present]


def write_together(writer: Writer, figures: Mapping[Aggregation, Figure], keys: Keys, span: Span) -> str:
    """Plain aggregations of one root, in one pass over its rows."""
    root = next(iter(figures)).root
    rows = Rows.of(writer, root)
    tests = {each: list(dict.fromkeys(map(rows.condition, each.conditions))) for each in figures}
    shared = [test for test in next(iter(tests.values())) if all(test in others for others in tests.values())]
    rests = {each: " AND ".join(test for test in tests[each] if test not in shared) for each in figures}
    aggregates = []
    for each, figure in figures.items():
        sql = _aggregated(each.measure, rows.expression(each.measure.expr or ""), rests[each], bool(keys))
        aggregates += _figures(figure, sql, rests[each])
    if keys and all(rests.values()):
        shared.append(f"({' OR '.join(dict.fromkeys(rests.values()))})")
    columns = _key_columns(rows, keys)
    rows.keep([*shared, *(within(rows, span.period, writer.reach.grain_of(root)) if span.period else ())])
    return rows.then(Group(keys=columns, aggregates=aggregates))


def write_alone(writer: Writer, it: Aggregation, figure: Figure, asked: Keys, span: Span) -> str:
    keys, day = dict(asked), None
    if it.accumulation and times_in(asked):
        finest = Item("time", grain=writer.reach.spine_grain_of(it.root))
        if finest not in asked.values():
            keys[day := ColumnNames([*asked, figure.name]).fresh(f"each {finest.grain}")] = finest
    times = times_in(keys)
    if it.offset and not times:
        raise QueryError("it is read at an offset in time, so group by metric_time")
    if it.accumulation and (it.accumulation.window or it.accumulation.grain_to_date) and not times:
        raise QueryError("it accumulates over a window of time, so group by metric_time")
    if it.accumulation and not times and not _is_at_one_time(it):
        raise QueryError("running totals do not add up, so group by metric_time, or filter to one time")
    shifts_groups = bool(it.offset) and _shifts_whole_periods(it.offset, keys)
    values = [figure.name, *filter(None, [figure.presence])]
    of_time = [each for each in it.conditions if each.is_of_time]
    if it.attribution:
        state = _conversions(writer, it, it.attribution, figure, keys, span)
    else:
        state = _measured(writer, it, figure, by_finest_time(keys) if shifts_groups else keys, span, shifts_groups)
    is_spread = it.on_every_period and bool(times)
    if shifts_groups or is_spread:
        offset = it.offset if shifts_groups else None
        state = on_spine(writer, state, keys, values, span, of_time, offset, keeps_all=is_spread)
    rows = Rows(writer, state, [*keys, *values])
    rows.known = {item: quoted(name) for name, item in keys.items()}
    if it.offset or is_spread:
        rows.keep([rows.condition(c) for c in it.outer if not c.is_of_time and set(c.items) <= set(rows.known)])
    value = quoted(figure.name)
    if it.accumulation and it.fill is not None:
        value = f"coalesce({value}, {it.fill})"
    if it.accumulation and day:
        way = it.accumulation.period_agg
        sql = f"avg({value})" if way == "average" else f"{way}({value} ORDER BY {quoted(day)})"
        return rows.then(Group(keys=list(asked), aggregates=_figures(figure, sql)))
    if value != quoted(figure.name) or (is_spread and figure.presence):
        present = [column_sql("1", figure.presence)] if figure.presence else []
        rows.then(Select(columns=[*keys, column_sql(value, figure.name), *present]))
    return rows.state


def _is_at_one_time(it: Aggregation) -> bool:
    """Whether a total over all time is asked for as of one time. Those of several times do not add up."""
    tests = [each.template for each in it.conditions if each.has_time]
    is_one = any(len(test.holes) == 1 and re.fullmatch(r" = '[^']*'", "".join(test.pieces)) for test in tests)
    return is_one or not tests


def _shifts_whole_periods(offset: Offset | None, keys: Keys) -> bool:
    grain = next(iter(times_in(keys).values())).grain
    if grain not in TIME_GRAINS or offset is None or splits_weeks(keys):
        return False
    if isinstance(offset, Window):
        return offset.is_of_calendar and fineness(grain) <= fineness(offset.grain)
    return grain != "week" and fineness(grain) <= fineness(offset)


def _measured(writer: Writer, it: Aggregation, figure: Figure, keys: Keys, span: Span, shifts_groups: bool) -> str:
    rows, measure = Rows.of(writer, it.root), it.measure
    conditions = [each for each in it.conditions if not (it.offset and each.is_of_time)]
    items = [*keys.values(), *(item for each in conditions for item in each.items if item)]
    grains = [item.grain or "day" for item in items if item.kind == "time"]
    accumulation = it.accumulation if grains else None
    shifts_rows = bool(it.offset) and not shifts_groups
    value = rows.expression(measure.expr or "")
    models = writer.reach.declared.models
    dated = [item for item in items if any(models[hop.model].validity for hop in item.path)]
    # What does not depend on time is joined before the spine repeats the rows.
    for item in items:
        if item.kind != "time" and item not in dated:
            rows.sql(item)
    is_mixed = any(each.has_time and not each.is_of_time for each in conditions)
    if (accumulation or shifts_rows) and measure.agg in _OF_PARTS and not (measure.snapshot or dated or is_mixed):
        tests = [each for each in conditions if not each.is_of_time]
        rows = _by_day(rows, tests, keys, aggregate_sql(measure, value), figure.name)
        conditions = [each for each in conditions if each.is_of_time]
        measure, value = Measure.model_validate({"agg": _OF_PARTS[measure.agg]}), quoted(figure.name)
    if accumulation:
        standard = [grain if grain in TIME_GRAINS else "day" for grain in grains]
        grain = coarsest(min(standard, key=fineness), writer.reach.spine_grain_of(it.root))
        accumulate(rows, accumulation, grain, replace(span, period=None) if it.offset else span, span)
    if it.offset and shifts_rows:
        shift(rows, it.offset, [each for each in it.conditions if each.is_of_time], keys, span)
    columns, tests_sql = _key_columns(rows, keys), [*map(rows.condition, conditions)]
    if span.period and not shifts_groups:
        tests_sql += within(rows, span.period, writer.reach.grain_of(it.root))
    at_one_time = _at_one_time(rows, it, keys)
    rows.keep(tests_sql)
    rows.keep(at_one_time)
    return rows.then(Group(keys=columns, aggregates=_figures(figure, _aggregated(measure, value, "", bool(keys)))))


def _by_day(rows: Rows, conditions: Sequence[Condition], keys: Keys, sql: str, name: str) -> Rows:
    """Far fewer rows to join to the spine."""
    assert rows.root
    others = {key: item for key, item in keys.items() if item.kind != "time"}
    day = ColumnNames([*keys, name]).fresh("time of the rows")
    columns = _key_columns(rows, others | {day: Item("time", grain=rows.writer.reach.spine_grain_of(rows.root))})
    rows.keep([*map(rows.condition, conditions)])
    state = rows.then(Group(keys=columns, aggregates=[Aggregate(name=name, expression=sql)]))
    days = Rows(rows.writer, state, [*keys, day, name])
    days.root, days.known = rows.root, {item: quoted(key) for key, item in others.items()}
    days.redate(quoted(day))
    return days


def _at_one_time(rows: Rows, it: Aggregation, keys: Keys) -> list[str]:
    """Keeps a snapshot's rows at the last or first time of each period, among the rows that the filters left."""
    if not (snapshot := it.measure.snapshot):
        return []
    grain = rows.writer.reach.grain_of(it.root) if it.root.time else None
    own = rows.writer.reach.declared.models[it.root.model].dimensions[snapshot.dimension].grain
    time = Item("dimension", snapshot.dimension, grain=grain or own)
    if snapshot.dimension == it.root.time:
        time = Item("time", grain=grain)
    entities = [rows.sql(Item("entity", name)) for name in snapshot.per]
    periods = [rows.sql(item) for item in keys.values() if replace(item, grain=time.grain) == time]
    partition = f"PARTITION BY {', '.join([*entities, *periods])}" if entities or periods else ""
    at = rows.sql(time)
    return [f"{at} = {snapshot.choice}({at}) OVER ({partition})", *(f"{each} IS NOT NULL" for each in entities)]


def _conversions(writer: Writer, it: Aggregation, of: Attribution, figure: Figure, keys: Keys, span: Span) -> str:
    reach = writer.reach
    base, rows = Rows.of(writer, of.base.root), Rows.of(writer, it.root)
    time = Item("time", grain=coarsest(reach.spine_grain_of(it.root), reach.spine_grain_of(of.base.root)))
    names = {
        name: rows.names.fresh(f"{name} of the base") for name in (*keys, "base time", *(m[0] for m in of.matches))
    }
    columns = [column_sql(base.sql(item), names[name]) for name, item in keys.items()]
    columns.append(column_sql(base.sql(time), at := names["base time"]))
    on = []
    for theirs, ours in of.matches:
        key = rows.names.fresh(f"{theirs} to match")
        columns.append(column_sql(base.sql(reach.item(Reference((theirs,)), of.base.root)), key))
        on.append(JoinKey(left=rows.column(rows.sql(reach.item(Reference((ours,)), it.root)), ours), right=key))
    base.keep([*map(base.condition, of.base.conditions), *within(base, span.period, reach.grain_of(of.base.root))])
    events = base.then(Select(columns=columns))
    value = rows.expression(it.measure.expr or "")
    rows.keep([*map(rows.condition, it.own)])
    on.append(JoinKey(left=rows.column(rows.sql(time), "time of the conversion"), right=at, comparison=">="))
    if of.window:
        start = rows.column(before(rows.sql(time), of.window), "start of its window")
        on.append(JoinKey(left=start, right=at, comparison="<"))
    rows.then(Join(right=events, on=on))
    rows.keep([f"row_number() OVER (PARTITION BY _row ORDER BY {quoted(at)} DESC) = 1"])
    aggregates = _figures(figure, _aggregated(it.measure, value, "", bool(keys)))
    return rows.then(Group(keys=[column_sql(quoted(names[name]), name) for name in keys], aggregates=aggregates))
