"""`tabletrace inspect`"""

import json
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tabletrace_app.commands import hints as hint
from tabletrace_app.terminal.messages import printable

if TYPE_CHECKING:
    from tabletrace.semantics.model import SemanticModel
    from tabletrace.tables.table import Table

_CELL_WIDTH = 40
_PREVIEW_COLUMNS = 12


def inspect(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The table or workbook.", show_default=False)],
    as_json: Annotated[bool, typer.Option("--json", help="Print the description as JSON.")] = False,
    rows: Annotated[int, typer.Option(min=0, help="How many rows to show.")] = 5,
    name: hint.Name = None,
    caption: hint.Caption = None,
    delimiter: hint.Delimiter = None,
    encoding: hint.Encoding = None,
    header_row: hint.HeaderRow = None,
    sheet: hint.Sheet = None,
    locale: hint.Locale = None,
    day_first: hint.DayFirst = None,
    transpose: hint.Transpose = None,
    flatten: hint.Flatten = None,
) -> None:
    """Show how a file is read: its columns, their types, what the reader decided, and what the data means."""
    from tabletrace.semantics.resolving import semantic_model
    from tabletrace.tables.options import Hints
    from tabletrace_app.startup.settings import read_settings
    from tabletrace_app.terminal.files import read_file
    from tabletrace_app.terminal.flags import from_flags

    hints = from_flags(
        Hints,
        name=name,
        caption=caption,
        delimiter=delimiter,
        encoding=encoding,
        header_row=header_row,
        sheet=sheet,
        locale=locale,
        day_first=day_first,
        transpose=transpose,
        flatten=flatten,
    )
    with tempfile.TemporaryDirectory(prefix="tabletrace-") as folder:
        first, *others = read_file(file, Path(folder), hints, read_settings().upload)
        model = semantic_model([first, *others])
        if as_json:
            siblings = [_described(table, model, rows) for table in others]
            described = {**_described(first, model, rows), "siblings": siblings}
            typer.echo(json.dumps(described, indent=2, ensure_ascii=False).encode())
        else:
            for table in (first, *others):
                _print(table, model, rows)


def _described(table: "Table", model: "SemanticModel", rows: int) -> dict[str, object]:
    from tabletrace.tables.rows import read_rows

    described = table.schema.model_dump(mode="json")
    described["set_aside_row_count"] = described.pop("total_row_count")
    keys = [key.model_dump(mode="json") for key in model.parents_of(table.name)]
    described["semantic_model"] = {**model.models[table.name].model_dump(mode="json"), "relationships": keys}
    return {**described, "rows": read_rows(table, 0, rows)}


def _print(table: "Table", model: "SemanticModel", rows: int) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table as Grid
    from rich.text import Text

    from tabletrace.semantics.describing import describe_key, describe_model
    from tabletrace.tables.notes import counted
    from tabletrace.tables.rows import read_rows

    def cell(value: object) -> Text:
        # Rich would take square brackets in a plain string for markup.
        text = Text(" ".join(printable("" if value is None else str(value)).split()))
        text.truncate(_CELL_WIDTH, overflow="ellipsis")
        return text

    console, schema = Console(highlight=False), table.schema
    size = f"{counted(schema.row_count, 'row')}, {counted(len(schema.columns), 'column')}"
    console.print(Text.assemble((printable(schema.name), "bold"), f": {size}"))
    if schema.caption:
        console.print(Text(printable(schema.caption), "dim"))
    columns = Grid("Column", "Type", "Blank", "Odd", "Distinct", "Values", box=box.ROUNDED)
    for column in schema.columns:
        detail = "code" if column.is_code else "time of day" if column.is_clock else column.grain or column.unit
        ranged = column.type in ("integer", "decimal", "date", "datetime") and column.minimum is not None
        values = f"{column.minimum} to {column.maximum}" if ranged else ", ".join(column.examples[:3])
        counts = (
            f"{count:,}" for count in (column.null_count - column.odd_count, column.odd_count, column.distinct_count)
        )
        columns.add_row(
            *map(cell, (column.name, f"{column.type} ({detail})" if detail else column.type, *counts, values))
        )
    console.print(columns)
    if shown := read_rows(table, 0, rows):
        count = min(_PREVIEW_COLUMNS, max(console.width // 13, 1))
        more = len(schema.columns) - count
        preview = Grid(box=box.SIMPLE_HEAD, caption=f"and {counted(more, 'more column')}" if more > 0 else None)
        for column in schema.columns[:count]:
            preview.add_column(cell(column.name), justify="right" if column.type in ("integer", "decimal") else "left")
        for row in shown:
            preview.add_row(*map(cell, row[:count]))
        console.print(preview)
    for note in schema.notes:
        mark, style = ("!", "yellow") if note.affects_answers else ("-", "")
        console.print(Text(f"{mark} {printable(note.message)}", style), soft_wrap=True)
    for fact in (*describe_model(model.models[table.name]), *map(describe_key, model.parents_of(table.name))):
        console.print(Text(f"= {printable(fact)}"), soft_wrap=True)
