"""Joining rows to the time spine, so that each counts in later periods: within a window, or at an offset."""

from collections.abc import Sequence
from typing import Any

from tabletrace.plans.errors import unknown
from tabletrace.plans.sql import quoted
from tabletrace.plans.steps import Aggregate, Group, Join, JoinKey, Select
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.reach import Item
from tabletrace.query.metrics.rows import Condition, Rows
from tabletrace.query.metrics.spines import Keys, Offset, Span, earlier, spine, times_in, within
from tabletrace.query.metrics.times import before, period_start
from tabletrace.query.metrics.writing import column_sql
from tabletrace.semantics.declared import TIME_GRAINS, Accumulation, Window


def _to_spine(rows: Rows, days: Rows, grain: str, tests: Sequence[tuple[Any, str]], *, counts_pairs: bool) -> None:
    """Dates each row anew, by every period of the spine for which its own time passes the comparisons."""
    time = Item("time", grain=grain)
    own = rows.column(rows.sql(time), "time of the row")
    names = {
        sql: rows.names.fresh(f"{grain} of the spine")
        for sql in dict.fromkeys([days.sql(time), *(sql for _, sql in tests)])
    }
    state = days.then(Select(columns=[column_sql(sql, name) for sql, name in names.items()], distinct=True))
    on = [JoinKey(left=own, right=names[sql], comparison=comparison) for comparison, sql in tests]
    rows.then(Join(right=state, on=on, counts_pairs=counts_pairs))
    rows.redate(quoted(names[days.sql(time)]))


def accumulate(rows: Rows, accumulation: Accumulation, grain: str, wanted: Span, span: Span) -> None:
    days = spine(rows.writer, span, grain)
    end = days.sql(Item("time", grain=grain))
    tests = [("<=", end)]
    if accumulation.window:
        tests.append((">", before(end, accumulation.window)))
    elif accumulation.grain_to_date:
        tests.append((">=", period_start(end, accumulation.grain_to_date, rows.writer.reach.declared)))
    days.keep(within(days, wanted.period, "day"))
    _to_spine(rows, days, grain, tests, counts_pairs=False)


def shift(rows: Rows, offset: Offset, conditions: Sequence[Condition], keys: Keys, span: Span) -> None:
    """Each day reads the rows of the day an offset before it. A month before 29 to 31 March is the same day."""
    assert rows.root
    grain = rows.writer.reach.spine_grain_of(rows.root)
    days = spine(rows.writer, span, grain)
    day = days.sql(Item("time", grain=grain))
    tests = []
    starts = [days.sql(item) for item in times_in(keys).values() if item.grain in TIME_GRAINS]
    if isinstance(offset, str) and len(starts) == len(times_in(keys)):
        tests.append(f"({' OR '.join(f'{start} = {day}' for start in starts)})")
    if isinstance(offset, Window) and not offset.is_of_calendar:
        is_whole = all(item.grain == offset.grain for item in times_in(keys).values())
        earlier_day = _move_by_periods(days, day, offset, is_whole)
    else:
        earlier_day = earlier(day, offset, rows.writer)
    days.keep([*tests, *map(days.condition, conditions)])
    _to_spine(rows, days, grain, [("=", earlier_day)], counts_pairs=True)


def _move_by_periods(days: Rows, day: str, offset: Window, is_whole: bool) -> str:
    """Dates the spine's days some periods later, and gives their own dates.

    A day keeps its place in its period, and is lost if the later one is too short. With `is_whole` none is lost.
    """
    grains = days.writer.reach.spine_grains
    if offset.grain not in grains or grains[offset.grain].grain != "day":
        raise QueryError(unknown("grain to count an offset in", offset.grain, [*TIME_GRAINS, *grains]).message)
    period, over = days.sql(Item("time", grain=offset.grain)), f"OVER (ORDER BY {day})"
    opening = quoted(days.column(f"CASE WHEN {period} IS DISTINCT FROM lag({period}) {over} THEN {day} END", "opening"))
    first = days.column(f"max({opening}) {over}", "first day")
    last, start, later, end = map(days.names.fresh, ("last day", "period", "later first day", "later last day"))
    periods = days.writer.add(
        Group(keys=[first], aggregates=[Aggregate(name=last, expression=f"max({day})")]), days.state
    )
    leads = [
        column_sql(f"lead({quoted(a)}, {offset.count}) OVER (ORDER BY _row)", b)
        for a, b in ((first, later), (last, end))
    ]
    periods = days.writer.add(Select(columns=[column_sql(quoted(first), start), *leads]), periods)
    days.then(Join(right=periods, on=[JoinKey(left=first, right=start)]))
    moved = f"{quoted(later)} + ({day} - {quoted(first)})"
    days.keep([f"{quoted(later)} IS NOT NULL" if is_whole else f"{moved} <= {quoted(end)}"])
    days.redate(f"least({moved}, {quoted(end)})")
    return day
