"""`tabletrace train`"""

from pathlib import Path
from typing import Annotated

import typer

from tabletrace_app.terminal.messages import fail


def train(
    data: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="The folder with the public data sets.")],
    out: Annotated[
        Path | None, typer.Option(help="Where to write the weights; by default, over the package's.")
    ] = None,
) -> None:
    """Rebuild the built-in planner's weights."""
    from tabletrace.builtin.training import train as train_planner

    try:
        train_planner(data, out)
    except OSError as error:
        fail(str(error))
