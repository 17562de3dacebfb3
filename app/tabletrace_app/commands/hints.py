"""The flags of `ask` and `inspect` that say how to read a file. Each has the name of the API's hint."""

from typing import Annotated, Any

import typer


def _flag(description: str, *names: str) -> Any:
    return typer.Option(*names, help=description, rich_help_panel="Hints for reading")


Name = Annotated[str | None, _flag("The table's name.")]
Caption = Annotated[str | None, _flag("What the table is about.")]
Delimiter = Annotated[str | None, _flag("One character, or tab, comma, semicolon, pipe or space.")]
Encoding = Annotated[str | None, _flag("Such as cp1252.")]
HeaderRow = Annotated[int | None, _flag("From 1; 0 for no header.")]
Sheet = Annotated[str | None, _flag("One sheet of a workbook: its name, or its position from 1.")]
Locale = Annotated[str | None, _flag("How numbers and dates are written, such as de or en-GB.")]
DayFirst = Annotated[bool | None, _flag("How to read 03/04/2025.", "--day-first/--month-first")]
Transpose = Annotated[bool | None, _flag("Whether the header is the first column.")]
Flatten = Annotated[bool | None, _flag("Whether it is a report, with sections or labels written once.")]
