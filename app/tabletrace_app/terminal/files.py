"""A file that was named on the command line, read as tables."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tabletrace.tables.errors import TableError
from tabletrace.tables.options import Hints, Limits
from tabletrace.tables.reading import read_tables
from tabletrace.tables.table import Table
from tabletrace_app.terminal.messages import fail, printable

_PROGRESS_BYTES = 2**20


def read_file(path: Path, folder: Path, hints: Hints, limits: Limits) -> list[Table]:
    """Shows its progress on a large one, and ends the command if it cannot be read."""
    try:
        if path.is_dir():
            fail(f"{path} is a folder; name a file in it.", 2)
        if path.stat().st_size < _PROGRESS_BYTES:
            return read_tables(path, folder, hints=hints, limits=limits)
        with _progress_bar() as show:
            return read_tables(path, folder, hints=hints, limits=limits, progress=show)
    except TableError as error:
        fail(f"{path}: {error.detail}")
    except OSError as error:
        fail(f"cannot read {path}: {error.strerror}.")


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, float], None]]:
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    console = Console(stderr=True)
    columns = (TextColumn("{task.description}", markup=False), *Progress.get_default_columns()[1:3])
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Reading", total=1)
        yield lambda doing, share: bar.update(task, description=printable(doing), completed=share)
