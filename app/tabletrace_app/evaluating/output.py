"""Progress bars, tables of figures, and the folder that results go to."""

import asyncio
import signal
from collections.abc import Callable, Coroutine, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel
from rich import box, progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tabletrace.evaluation.errors import EvaluationError
from tabletrace.evaluation.journal import ProgressCallback
from tabletrace.evaluation.sections import ReportSection
from tabletrace_app.terminal.messages import fail, printable

JOURNAL = "unfinished.jsonl"
CANNOT_RUN = 2
_INTERRUPTED = 130
_REPORT_FILES = ("report.json", "report.html", "answers.jsonl")

_T = TypeVar("_T")


def run_to_end(work: Coroutine[Any, Any, _T]) -> _T:
    """Runs the work, and ends the command with a message if it cannot finish."""

    async def stoppable() -> _T:
        # A CI runner stops a job with SIGTERM, and the uploaded tables should go then too.
        if task := asyncio.current_task():
            with suppress(NotImplementedError, RuntimeError):
                asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        return await work

    try:
        return asyncio.run(stoppable())
    except (KeyboardInterrupt, asyncio.CancelledError):
        fail("interrupted. The same command goes on from here.", _INTERRUPTED)
    except EvaluationError as error:
        fail(str(error), CANNOT_RUN)
    except OSError as error:
        fail(f"cannot write {error.filename or 'the results'}: {error.strerror}.", CANNOT_RUN)


def prepare_folder(folder: Path) -> None:
    """An earlier report must not pass for that of a run which then fails."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in _REPORT_FILES:
        (folder / name).unlink(missing_ok=True)


def write_report(folder: Path, report: BaseModel, page: str, answers: Iterable[BaseModel]) -> None:
    lines = "".join(f"{answer.model_dump_json()}\n" for answer in answers)
    for name, text in zip(_REPORT_FILES, (report.model_dump_json(indent=2) + "\n", page, lines), strict=True):
        (folder / name).write_text(text, encoding="utf-8", errors="replace")


@contextmanager
def progress_bars() -> Iterator[Callable[[str], ProgressCallback]]:
    """Gives a function that starts a bar. Where there is no terminal, each tenth of the work gets a line."""
    console = Console(stderr=True)
    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
    with progress.Progress(
        "{task.description}", *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bars:

        def start(doing: str) -> ProgressCallback:
            task, tenths = bars.add_task(doing, total=None, visible=False), -1

            def show(done: int, total: int) -> None:
                nonlocal tenths
                bars.update(task, completed=done, total=total, visible=True)
                if not console.is_terminal and total and 10 * done // total > tenths:
                    tenths = 10 * done // total
                    console.print(f"{doing}: {done:,} of {total:,}", highlight=False)

            return show

        yield start


def print_report(title: str, notes: Sequence[str], sections: Iterable[ReportSection]) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = max(console.width, 120)
    for section in sections:
        grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for place, name in enumerate(section.header):
            grid.add_column(Text(name), justify="right" if place else "left", overflow="fold")
        for row in section.rows:
            # Text objects, since Rich would take square brackets in a plain string for markup.
            grid.add_row(*(Text(printable(cell)) for cell in row))
        console.print(Text(section.title, "bold"), grid, sep="\n")
        console.print(Text(f"{section.remark}\n" if section.remark else "", "dim"))
    for note in notes:
        console.print(Text(printable(note)), soft_wrap=True)
    console.print(Text(printable(title), "bold"), soft_wrap=True)
