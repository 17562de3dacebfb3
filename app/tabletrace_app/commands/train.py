"""`tabletrace train`"""

import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from tabletrace_app.terminal.messages import fail

_CHECKOUT = Path(__file__).parents[3]


def train(
    data: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="The folder with the public data sets.")],
    out: Annotated[
        Path | None, typer.Option(help="Where to write the weights; by default, over the package's.")
    ] = None,
) -> None:
    """Rebuild the built-in planner's weights. It runs in a checkout of the repository."""
    if not (_CHECKOUT / "app" / "tabletrace_app").is_dir() or not (_CHECKOUT / "training").is_dir():
        fail(
            "The trainer and its cases are not in the installed package. In a checkout of Tabletrace's repository, "
            "run `make install` and then `.venv/bin/tabletrace train DATA`."
        )
    paths = [str(path.resolve()) for path in (data, out) if path]
    raise typer.Exit(subprocess.run([sys.executable, "-u", "-m", "training", *paths], cwd=_CHECKOUT).returncode)
