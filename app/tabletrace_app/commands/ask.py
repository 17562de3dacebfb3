"""`tabletrace ask`"""

import gc
import os
from pathlib import Path
from typing import Annotated

import typer

from tabletrace_app.commands import hints as hint
from tabletrace_app.terminal.messages import fail

_ANSWERING = "Answering"


def ask(
    files: Annotated[list[Path], typer.Argument(metavar="FILE", help="The tables.", show_default=False)],
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="In quotes.", show_default=False)],
    as_json: Annotated[bool, typer.Option("--json", help="Print the result object.")] = False,
    sql: Annotated[bool, typer.Option("--sql", help="Also print the SQL.")] = False,
    trace: Annotated[Path | None, typer.Option(dir_okay=False, help="Write the trace to this file.")] = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="Treat the question as a claim.", rich_help_panel=_ANSWERING)
    ] = False,
    planner: Annotated[str | None, typer.Option(help="builtin, llm or auto.", rich_help_panel=_ANSWERING)] = None,
    effort: Annotated[str | None, typer.Option(help="fast, standard or thorough.", rich_help_panel=_ANSWERING)] = None,
    min_confidence: Annotated[
        float | None,
        typer.Option(
            help="Below this, the answer is withheld. By default 0.7; 0 gives the best reading.",
            rich_help_panel=_ANSWERING,
        ),
    ] = None,
    timeout_seconds: Annotated[
        float | None, typer.Option(help="The time allowed for the answer.", rich_help_panel=_ANSWERING)
    ] = None,
    today: Annotated[
        str | None, typer.Option(help="YYYY-MM-DD, from which 'last month' is counted.", rich_help_panel=_ANSWERING)
    ] = None,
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
    """Answer one question about some files, with no server."""
    # NumPy's threads would spin for longer than one question's arithmetic takes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # What is loaded below stays until the end, so a collection would look through it all and find nothing.
    gc.set_threshold(500_000)

    from tabletrace.options import Options
    from tabletrace.question import Question
    from tabletrace.tables.options import Hints
    from tabletrace_app.startup.settings import read_settings
    from tabletrace_app.terminal.asking import answer_files
    from tabletrace_app.terminal.flags import from_flags

    if not question.strip():
        fail("the question is empty.", 2)
    if question.endswith((".csv", ".tsv", ".json", ".xlsx", ".parquet")) and " " not in question:
        fail(f"'{question}' looks like a file. The question comes last, in quotes.", 2)
    # Unlike Path.exists, this takes a name that is too long to be a file's, as a question in the wrong place is.
    if missing := next((path for path in files if not os.path.exists(path)), None):  # noqa: PTH110
        advice = "" if missing.suffix else " If that word is part of the question, put the whole question in quotes."
        fail(f"there is no file '{missing}'.{advice}", 2)
    options = from_flags(
        Options,
        planner=planner,
        effort=effort,
        min_confidence=min_confidence,
        timeout_seconds=timeout_seconds,
        today=today,
    )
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
    asked = Question(question.strip().encode(errors="replace").decode(), "verify" if verify else "answer")
    answer = answer_files(files, asked, hints, options, read_settings())
    if trace is not None:
        try:
            trace.write_text(answer.trace.model_dump_json(indent=2), encoding="utf-8")
        except OSError as error:
            fail(f"cannot write {trace}: {error.strerror}.")
    if answer.result is None:
        fail(answer.error.detail if answer.error else "there is no result.")
    if as_json:
        typer.echo(answer.result.model_dump_json(indent=2).encode())
    else:
        from tabletrace_app.terminal.printing import print_result

        print_result(answer.result, with_sql=sql)
