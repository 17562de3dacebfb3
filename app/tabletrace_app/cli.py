"""The command line."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from tabletrace_app.commands.ask import ask
from tabletrace_app.commands.check_model import check_model
from tabletrace_app.commands.datasets import datasets
from tabletrace_app.commands.eval import evaluate
from tabletrace_app.commands.formats import formats
from tabletrace_app.commands.inspect import inspect
from tabletrace_app.commands.keys import keys
from tabletrace_app.commands.mcp import mcp
from tabletrace_app.commands.migrate import migrate
from tabletrace_app.commands.serve import serve
from tabletrace_app.commands.skills import skills
from tabletrace_app.commands.train import train
from tabletrace_app.commands.trajectories import trajectories
from tabletrace_app.commands.worker import worker

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (ask, inspect, serve, worker, mcp, migrate, train):
    app.command()(command)
app.command("eval")(evaluate)
app.command()(check_model)
app.command()(formats)
app.command()(trajectories)
app.add_typer(datasets, name="datasets")
app.add_typer(keys, name="keys")
app.add_typer(skills, name="skills")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"tabletrace {version('tabletrace')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Answers questions about tables, with the plan, SQL and evidence behind each answer."""


def main() -> None:
    # By default the collector would walk the imported modules many times while they load, and once more at the end.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # A pipe on Windows, or a terminal in the C locale, cannot spell every cell.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="tabletrace")
