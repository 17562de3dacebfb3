"""A Vega-Lite chart for a result's table: a line over time, or bars for a breakdown."""

import re
from collections.abc import Sequence
from itertools import permutations

from pydantic import JsonValue

from tabletrace.lexicon.calendar import MONTH_NAMES
from tabletrace.plans.aliases import column_of
from tabletrace.plans.results import ResultColumn
from tabletrace.plans.steps import Group, Plan, Rank, Unpivot
from tabletrace.result import ResultTable
from tabletrace.semantics.headers import header

SCHEMA = "https://vega.github.io/schema/vega-lite/v6.json"
MOST_POINTS = 2_000
MOST_BARS = 200
MOST_SERIES = 20

Spec = dict[str, JsonValue]
Columns = dict[str, list[JsonValue]]

_UPRIGHT_BARS = 12
_NUMERIC = ("integer", "decimal")
_MONTH = re.compile(r"\d{4}-(?:0[1-9]|1[0-2])")
_DAY = re.compile(r"\d{4}-\d\d-\d\d(?:T[\d:.]+)?")
_PERIOD = re.compile(r"(?:^|[\W_])(year|yr|fy|half|quarter|month|week|hour)(?: \d)?$", re.IGNORECASE)
_PARTS = {
    "half": ("{} H{}", {f"{mark}{n}": n for n in (1, 2) for mark in ("", "h")}),
    "quarter": ("{} Q{}", {f"{mark}{n}": n for n in range(1, 5) for mark in ("", "q")}),
    "month": (
        "{}-{:02}",
        {text.lower(): n for n, name in enumerate(MONTH_NAMES, 1) for text in (str(n), f"{n:02}", name, name[:3])},
    ),
    "week": ("{} W{:02}", {text: n for n in range(54) for text in (str(n), f"{n:02}", f"w{n}", f"w{n:02}")}),
}
"""How each part of a year is written after the year, and the number that each of its spellings stands for."""


def chart_of(table: ResultTable, plan: Plan) -> Spec | None:
    """None unless the table is whole, and has one or two labels with a figure, or one label with several."""
    if table.truncated or not 2 <= len(table.rows) <= MOST_POINTS:
        return None
    columns = {column.name: [row[place] for row in table.rows] for place, column in enumerate(table.columns)}
    keys = _keys(plan)
    measures = [c for c in table.columns if c.name.lower() not in keys and _is_a_measure(c, columns[c.name])]
    if len(measures) == len(table.columns) and (
        _PERIOD.search(measures[0].name) or header(measures[0].name).is_identifier
    ):
        measures = measures[1:]
    labels = [column for column in table.columns if column not in measures]
    is_ranked = any(isinstance(step, Rank) and step.limit for step in plan.steps[-2:])
    labels, columns = _on_one_axis(labels, columns, is_ranked)
    if not (measures and 1 <= len(labels) <= 2) or len(measures) > (4 if len(labels) == 1 else 1):
        return None
    if len(set(zip(*(map(str, columns[label.name]) for label in labels), strict=True))) < len(table.rows):
        # Vega-Lite would stack the rows that share a label, and so draw a total that nobody asked for.
        return None
    charts = [_chart(labels, measure, columns, is_ranked) for measure in measures]
    if charts[0] is None or len({_plain(name) for name in columns}) < len(columns):
        return None
    data: list[JsonValue] = [
        {_plain(name): cells[at] for name, cells in columns.items()} for at in range(len(table.rows))
    ]
    return {"$schema": SCHEMA, "data": {"values": data}, **(charts[0] if len(charts) == 1 else {"vconcat": [*charts]})}


def chart_of_contributions(table: ResultTable) -> Spec:
    """Bars of what each value adds to a change. For a ratio they are split into rate and mix, which add up."""
    label, (change, *split) = table.columns[1], table.columns[4:-1]
    data: list[JsonValue] = [
        {"value": row[1], "part": part.name, "change": row[table.columns.index(part)]}
        for row in table.rows
        for part in split or [change]
    ]
    encoding: Spec = {
        "y": {"field": "value", "type": "nominal", "title": label.name, "sort": None},
        "x": {**_channel(change, "quantitative"), "field": "change"},
    }
    encoding["tooltip"] = [{"field": "value", "type": "nominal", "title": label.name}, encoding["x"]]
    if split:
        encoding["color"] = {"field": "part", "type": "nominal", "title": None}
    return {"$schema": SCHEMA, "data": {"values": data}, "mark": "bar", "encoding": encoding}


def _on_one_axis(labels: list[ResultColumn], columns: Columns, is_ranked: bool) -> tuple[list[ResultColumn], Columns]:
    """Makes one label, such as "2024 Q1", of a year and a part of it, and puts the rows in its order."""
    for year, part in permutations(labels, 2):
        name = f"{year.name} and {part.name}"
        if name in columns or (periods := _periods(year.name, part.name, columns)) is None:
            continue
        order = list(range(len(periods)))
        if not is_ranked:
            order.sort(key=[(period is None, period or "") for period in periods].__getitem__)
        joined: Columns = {key: [cells[at] for at in order] for key, cells in columns.items()}
        joined[name] = [periods[at] for at in order]
        return [*(label for label in labels if label not in (year, part)), ResultColumn(name=name, type="text")], joined
    return labels, columns


def _periods(year: str, part: str, columns: Columns) -> list[str | None] | None:
    whole, kind = (found[1].lower() if (found := _PERIOD.search(name)) else "" for name in (year, part))
    # A fiscal year's months do not start at January, nor do all fall in the year that it is named after.
    is_fiscal = whole == "fy" or "fiscal" in year.lower()
    if whole not in ("year", "yr", "fy") or kind not in _PARTS or (is_fiscal and kind == "month"):
        return None
    form, spellings = _PARTS[kind]
    periods: list[str | None] = []
    for first, second in zip(columns[year], columns[part], strict=True):
        number = spellings.get(str(second).lower())
        if number is None and (first, second) != (None, None):
            return None
        periods.append(None if first is None else form.format(first, number))
    return periods


def _keys(plan: Plan) -> set[str]:
    """The columns that label the rows even if they hold numbers."""
    for step in reversed(plan.steps):
        if isinstance(step, Group):
            return {column_of(key).strip('"').lower() for key in step.keys}
        if isinstance(step, Unpivot):
            return {step.name_column.lower()}
    return set()


def _is_a_measure(column: ResultColumn, cells: Sequence[JsonValue]) -> bool:
    filled = [cell for cell in cells if cell is not None]
    is_id = re.search(r"(?:^|[\W_])id$|[a-z]I[Dd]$|^ID$", column.name)
    return column.type in _NUMERIC and bool(filled) and not is_id and all(isinstance(c, int | float) for c in filled)


def _plain(name: str) -> str:
    """A key for the data. Vega-Lite puts field names into expressions, where these break even when escaped."""
    return re.sub(r"""[\\'"]""", "_", name) + "_" * (name in ("__proto__", "constructor"))


def _channel(column: ResultColumn, kind: str, **more: JsonValue) -> Spec:
    """An unescaped dot or bracket in a field would reach into a nested object."""
    title = f"{column.name} ({column.unit})" if column.unit and column.unit not in column.name else column.name
    return {"field": re.sub(r"([.\[\]])", r"\\\1", _plain(column.name)), "type": kind, "title": title, **more}


def _is_season(cell: JsonValue) -> bool:
    """2009-10 is more often a season or a fiscal year than October."""
    return isinstance(cell, str) and bool(_MONTH.fullmatch(cell)) and (int(cell[:4]) + 1) % 100 == int(cell[5:])


def _time(column: ResultColumn, cells: Sequence[JsonValue]) -> Spec | None:
    filled = [cell for cell in cells if cell is not None]
    is_other_period = column.type == "text" and ("week" in column.name.lower() or all(map(_is_season, filled)))
    if filled and all(isinstance(cell, str) and _MONTH.fullmatch(cell) for cell in filled) and not is_other_period:
        # Browsers read a bare day or month as UTC, and would draw it a day early in the Americas.
        return _channel(column, "temporal", timeUnit="utcyearmonth")
    if filled and all(isinstance(cell, str) and _DAY.fullmatch(cell) for cell in filled):
        is_day = all(len(str(cell)) == 10 for cell in filled)
        return _channel(column, "temporal", **({"timeUnit": "utcyearmonthdate"} if is_day else {}))
    return (
        _channel(column, "ordinal", sort=None if column.type == "text" else "ascending")
        if _PERIOD.search(column.name)
        else None
    )


def _chart(labels: Sequence[ResultColumn], measure: ResultColumn, columns: Columns, is_ranked: bool) -> Spec | None:
    sizes = {label.name: len(set(map(str, columns[label.name]))) for label in labels}
    times = {label.name: axis for label in labels if not is_ranked and (axis := _time(label, columns[label.name]))}
    main = next((c for c in reversed(labels) if c.name in times), max(labels, key=lambda c: sizes[c.name]))
    series = next((label for label in labels if label is not main), None)
    if series and sizes[series.name] > MOST_SERIES:
        return None
    amount = _channel(measure, "quantitative")
    encoding: Spec = {"color": _channel(series, "nominal")} if series else {}
    tips = (times.get(label.name) or _channel(label, "nominal") for label in labels)
    encoding["tooltip"] = [*({key: tip[key] for key in tip if key != "sort"} for tip in tips), amount]
    if main.name in times and sizes[main.name] > 1:
        return {"mark": {"type": "line", "point": True}, "encoding": {"x": times[main.name], "y": amount, **encoding}}
    if len(columns[main.name]) > MOST_BARS:
        return None
    across, along = ("x", "y") if sizes[main.name] <= _UPRIGHT_BARS else ("y", "x")
    if series:
        # Side by side, since averages and shares cannot be stacked.
        encoding[f"{across}Offset"] = _channel(series, "nominal")
    return {"mark": "bar", "encoding": {across: _channel(main, "nominal", sort=None), along: amount, **encoding}}
