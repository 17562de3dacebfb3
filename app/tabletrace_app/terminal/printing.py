"""A result, laid out for a person at a terminal."""

import re
from collections.abc import Sequence

from pydantic import JsonValue
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tabletrace.result import Result, ResultTable
from tabletrace_app.terminal.messages import printable

_SHOWN_ROWS = 30
_LONG_FRACTION = re.compile(r"[0-9,]+\.[0-9]{10,}(?![0-9eE])")
_HEADINGS = {"answered": "", "unanswerable": "Cannot answer: ", "ambiguous": "Not sure: "}


def print_result(result: Result, *, with_sql: bool) -> None:
    console = Console(highlight=False)
    # Text objects, since Rich would take square brackets in a plain string for markup.
    heading = Text.assemble((_HEADINGS[result.outcome], "bold yellow"), (printable(result.answer), "bold"))
    console.print(heading, soft_wrap=True)
    if result.table is not None and result.table.row_count * len(result.table.columns) > 1:
        console.print(_grid(result.table, result.display))
        if (hidden := result.table.row_count - len(result.table.rows[:_SHOWN_ROWS])) > 0:
            console.print(Text(f"… and {hidden:,} more of {result.table.row_count:,} rows", "dim"))
    _section(console, "Warnings", [f"! {line}" for line in result.warnings], "yellow")
    _section(console, "Assumed", [f"- {line}" for line in result.assumptions])
    _section(console, "How", [f"{number}. {line}" for number, line in enumerate(result.explanation, 1)])
    if result.outcome == "ambiguous":
        readings = [f"- {each.reading} ({each.confidence:.0%})" for each in result.alternatives]
        advice = ["Ask one of these, or add --min-confidence 0 to take the first."] if readings else []
        _section(console, "Readings", [*readings, *advice])
    else:
        _section(
            console, "Other readings", [f"- {each.answer} ({each.confidence:.0%})" for each in result.alternatives]
        )
    if with_sql and result.sql:
        _section(console, "SQL", result.sql.split("\n"))
    if result.outcome != "unanswerable":
        calibration = "" if result.calibrated else ", uncalibrated"
        console.print(Text(f"\nConfidence {result.confidence:.0%}{calibration} ({result.planner} planner)", "dim"))


def _section(console: Console, title: str, lines: Sequence[str], style: str = "") -> None:
    if lines:
        console.print(Text(f"\n{title}", "bold"))
        for line in lines:
            console.print(Text(f"  {printable(line)}", style), soft_wrap=True)


def _grid(table: ResultTable, display: Sequence[str]) -> Table:
    grid = Table(box=box.ROUNDED)
    for column in table.columns:
        title = f"{column.name} ({column.unit})" if column.unit else column.name
        is_number = column.type in ("integer", "decimal")
        grid.add_column(Text(printable(title)), justify="right" if is_number else "left", overflow="fold")
    width = len(table.columns)
    # `display` is the cells row by row, unless blanks have been left out of it.
    is_whole = len(display) == width * len(table.rows)
    for number, row in enumerate(table.rows[:_SHOWN_ROWS]):
        cells = display[number * width : (number + 1) * width] if is_whole else map(_plain, row)
        grid.add_row(*(Text(printable(_shortened(value, cell))) for value, cell in zip(row, cells, strict=True)))
    return grid


def _shortened(value: JsonValue, cell: str) -> str:
    """An average comes with every digit that a double has."""
    if isinstance(value, float) and (long := _LONG_FRACTION.search(cell)):
        rounded = f"{value:,.4f}" if abs(value) >= 1 else f"{value:.4g}"
        return cell[: long.start()] + rounded.lstrip("-") + cell[long.end() :]
    return cell


def _plain(value: JsonValue) -> str:
    return "" if value is None else str(value)
