"""The time spine: the declared table of days, or else the days that the data and the query span."""

from collections.abc import Sequence
from dataclasses import dataclass

from tabletrace.plans.sql import quoted
from tabletrace.plans.steps import Aggregate, Group, Join, JoinKey, Select
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.reach import FISCAL_GRAINS, Item, Root, coarsest, fineness
from tabletrace.query.metrics.rows import Condition, Rows
from tabletrace.query.metrics.times import before, period_start
from tabletrace.query.metrics.writing import ColumnNames, Writer, column_sql
from tabletrace.query.periods import Period
from tabletrace.query.sql import during
from tabletrace.semantics.declared import TIME_GRAINS, Window

Keys = dict[str, Item]
"""What is grouped by, under the names of its columns."""
Offset = Window | str
"""A window before each period, or the grain at whose start it is read."""


@dataclass(frozen=True)
class Span:
    """What the spine of one query has to cover."""

    roots: tuple[Root, ...]
    period: Period | None
    grain: str | None
    """The finest by which the query groups its time."""


def times_in(keys: Keys) -> Keys:
    """The finest first."""
    return dict(sorted(((n, i) for n, i in keys.items() if i.kind == "time"), key=lambda key: fineness(key[1].grain)))


def by_finest_time(keys: Keys) -> Keys:
    """Without the longer periods, which the spine gives back."""
    longer = list(times_in(keys))[1:]
    return {name: item for name, item in keys.items() if name not in longer}


def splits_weeks(keys: Keys) -> bool:
    grains = [item.grain for item in times_in(keys).values()]
    return grains[:1] == ["week"] and len(set(grains)) > 1


def within(rows: Rows, period: Period | None, grain: str) -> list[str]:
    if not period:
        return []
    return [during(rows.time() if grain == "day" else rows.sql(Item("time", grain=grain)), period)]


def earlier(time: str, offset: Offset, writer: Writer) -> str:
    return before(time, offset) if isinstance(offset, Window) else period_start(time, offset, writer.reach.declared)


def spine(writer: Writer, span: Span, grain: str) -> Rows:
    """Rows at least as fine as the grain."""
    declared = writer.reach.declared
    fitting = [each for each in declared.time_spines if fineness(each.grain) <= fineness(grain)]
    if fitting:
        chosen = max(fitting, key=lambda each: fineness(each.grain))
        rows = Rows.of_table(writer, chosen.table)
        rows.redate(rows.expression(quoted(chosen.column)))
        return rows
    if fineness(grain) < fineness("day"):
        raise QueryError(f"this needs a time spine by {grain}, and none is declared")
    period = span.period or Period(None, None)
    ends = {
        "min": [f"DATE '{period.first}'"] * bool(period.first),
        "max": [f"DATE '{period.last}'"] * bool(period.last),
    }
    for root in span.roots:
        rows = Rows.of(writer, root)
        day = rows.sql(Item("time", grain="day"))
        state = rows.then(Group(aggregates=[Aggregate(name=end, expression=f"{end}({day})") for end in ends]))
        for end, days in ends.items():
            days.append(f"value({state}, {quoted(end)})")
    whole = (
        span.grain
        if span.grain in FISCAL_GRAINS
        else coarsest("day", span.grain if span.grain in TIME_GRAINS else "day")
    )
    first = period_start(f"least({', '.join(ends['min'])})", whole, declared)
    last = period_start(f"greatest({', '.join(ends['max'])})", whole, declared)
    last += f" + INTERVAL 1 {whole.removeprefix('fiscal_').upper()} - INTERVAL 1 DAY"
    bounds = [Aggregate(name="first day", expression=first), Aggregate(name="last day", expression=last)]
    rows = Rows(writer, f"{writer.add(Group(aggregates=bounds), state)} days", ["day"])
    rows.redate('"day"')
    return rows


def on_spine(
    writer: Writer,
    state: str,
    keys: Keys,
    values: Sequence[str],
    span: Span,
    conditions: Sequence[Condition],
    offset: Offset | None,
    *,
    keeps_all: bool,
) -> str:
    """Groups beside each period of the query, or beside the period that comes an offset after theirs."""
    times = times_in(keys)
    grains = [item.grain for each in conditions for item in each.items if item] + [i.grain for i in times.values()]
    rows = spine(writer, span, min(("day", *filter(None, grains)), key=fineness))
    taken = ColumnNames([*keys, *values])
    names = {name: taken.fresh(f"{name} of the spine") for name in times}
    columns = [column_sql(rows.sql(item), names[name]) for name, item in times.items()]
    on = [JoinKey(left=names[name], right=name) for name in times]
    if offset:
        name, finest = next(iter(times.items()))
        on = [JoinKey(left=taken.fresh(f"earlier {name}"), right=name)]
        columns.append(column_sql(earlier(rows.sql(finest), offset, writer), on[0].left))
    rows.keep([*map(rows.condition, conditions), *within(rows, span.period, "day")])
    rows.then(Select(columns=columns, distinct=True))
    rows.then(Join(right=state, on=on, kind="left" if keeps_all else "inner"))
    return rows.then(Select(columns=[*(column_sql(quoted(names.get(n, n)), n) for n in keys), *values]))
