"""Text for a terminal."""

import re
from typing import NoReturn

import typer

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """A cell or a file name could otherwise move the cursor or recolour the screen."""
    return _CONTROL.sub("\ufffd", text)


def warn(message: str) -> None:
    typer.echo(f"tabletrace: {printable(message)}", err=True)


def fail(message: str, status: int = 1) -> NoReturn:
    warn(message)
    raise typer.Exit(status)
