"""`tabletrace formats`"""

from pathlib import Path
from typing import Annotated, get_args

import typer

from tabletrace_app.terminal.messages import fail

_Names = list[str] | None


def formats(
    files: Annotated[list[Path], typer.Argument(metavar="FILE", exists=True, dir_okay=False, help="Your tables.")],
    format: Annotated[_Names, typer.Option(help="Only these formats, such as csv,json.")] = None,
    noise: Annotated[_Names, typer.Option(help="Only these noise operations, or none.")] = None,
    task: Annotated[_Names, typer.Option(help="Only these tasks, such as navigation.")] = None,
    tests: Annotated[int, typer.Option(min=1, max=100, help="For each table, format, noise and task.")] = 10,
    rows: Annotated[int, typer.Option(min=2, max=200, help="The rows in each test.")] = 10,
    seed: Annotated[int, typer.Option(help="For the rows, the noise and the questions.")] = 0,
    concurrency: Annotated[int, typer.Option(min=1, max=256, help="Model calls at once.")] = 16,
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder for the reports.")] = Path(
        "tabletrace-formats"
    ),
    as_json: Annotated[bool, typer.Option("--json", help="Print report.json in place of the tables.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start again rather than resume.")] = False,
) -> None:
    """Find the table format that your model reads best, by structural tasks on clean and noisy tables."""
    from tabletrace.evaluation.journal import Journal
    from tabletrace.evaluation.noise import NOISE
    from tabletrace.evaluation.page import page
    from tabletrace.evaluation.structure.findings import findings_of, sections_of, verdict
    from tabletrace.evaluation.structure.study import Design, Trial, read_sheets, run_study
    from tabletrace.evaluation.structure.tasks import TASKS
    from tabletrace.tables.formats import TableFormat
    from tabletrace_app.evaluating import output
    from tabletrace_app.evaluating.flags import chosen
    from tabletrace_app.evaluating.services import model_name
    from tabletrace_app.startup.settings import read_settings
    from tabletrace_workers.answerer import open_model

    design = Design(
        formats=chosen("format", format or ["all"], get_args(TableFormat)),
        noise=[] if noise == ["none"] else chosen("noise", noise or ["all"], NOISE),
        tasks=chosen("task", task or ["all"], TASKS),
        tests=tests,
        rows=rows,
        seed=seed,
    )
    settings = read_settings()

    async def run() -> None:
        async with open_model(settings) as model:
            if model is None:
                fail("this study needs a model. Set TABLETRACE_LLM_URL.", 2)
            name, sheets = await model_name(model), read_sheets(files, settings.upload)
            output.prepare_folder(out)
            with Journal(out / output.JOURNAL, Trial, fresh=fresh) as journal, output.progress_bars() as bar:
                trials = await run_study(model, sheets, design, journal, concurrency, bar("Asking"))
        findings = findings_of(trials, name, seed)
        about = f"Tables: {', '.join(findings.tables)}. Up to {rows} rows in each test. Seed {seed}."
        title, sections = verdict(findings), list(sections_of(findings))
        output.write_report(out, findings, page(title, [about, *findings.notes], sections), trials)
        journal.finish()
        if as_json:
            typer.echo(findings.model_dump_json(indent=2).encode())
        else:
            output.print_report(title, [*findings.notes, f"Wrote {out / 'report.html'}."], sections)

    output.run_to_end(run())
