"""`tabletrace eval`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tabletrace_app.terminal.messages import fail

if TYPE_CHECKING:
    from tabletrace.evaluation.summary import Report

_CASES = "Cases"
_ASKING = "Asking"
_STUDIES = "Studies"


def evaluate(
    cases: Annotated[
        Path, typer.Argument(exists=True, help="A cases file, or the folder of WikiTableQuestions or TabFact.")
    ],
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder for the reports.")] = Path("tabletrace-eval"),
    as_json: Annotated[bool, typer.Option("--json", help="Print report.json in place of the tables.")] = False,
    fail_under: Annotated[
        float | None, typer.Option(metavar="PERCENT", help="Exit with status 1 if accuracy is below this.")
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start again rather than resume.")] = False,
    split: Annotated[str | None, typer.Option(help="The benchmark's split.", rich_help_panel=_CASES)] = None,
    sample: Annotated[
        int | None, typer.Option(min=1, help="Use this many, drawn at random.", rich_help_panel=_CASES)
    ] = None,
    seed: Annotated[int, typer.Option(help="For the sample and the noise.", rich_help_panel=_CASES)] = 0,
    semantic_model: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            dir_okay=False,
            help="Make the cases' tables one dataset with this model, and ask that.",
            rich_help_panel=_CASES,
        ),
    ] = None,
    url: Annotated[
        str | None, typer.Option(help="A running service. By default, a private one.", rich_help_panel=_ASKING)
    ] = None,
    key: Annotated[
        str | None, typer.Option(envvar="TABLETRACE_API_KEY", help="Its API key.", rich_help_panel=_ASKING)
    ] = None,
    planner: Annotated[str | None, typer.Option(help="builtin, llm or auto.", rich_help_panel=_ASKING)] = None,
    effort: Annotated[str | None, typer.Option(help="fast, standard or thorough.", rich_help_panel=_ASKING)] = None,
    option: Annotated[
        list[str] | None,
        typer.Option("--option", "-o", metavar="NAME=VALUE", help="Any option of a job.", rich_help_panel=_ASKING),
    ] = None,
    best_reading: Annotated[
        bool, typer.Option("--best-reading", help="Withhold no answer: min_confidence=0.", rich_help_panel=_ASKING)
    ] = False,
    concurrency: Annotated[int, typer.Option(min=1, max=256, help="Questions at once.", rich_help_panel=_ASKING)] = 4,
    ablate: Annotated[
        bool, typer.Option("--ablate", help="Switch each part off, and run the baselines.", rich_help_panel=_STUDIES)
    ] = False,
    noise: Annotated[
        list[str] | None,
        typer.Option(help="Also ask on noisy tables: all, transpose, shuffle_rows…", rich_help_panel=_STUDIES),
    ] = None,
    warm: Annotated[
        str | None,
        typer.Option(
            metavar="CASES",
            help="First learn from this file or split. With --url it needs an admin, and the tables and skills stay.",
            rich_help_panel=_STUDIES,
        ),
    ] = None,
    calibrate: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="Write a calibration for the model here.", rich_help_panel=_STUDIES),
    ] = None,
) -> None:
    """Measure accuracy and cost on questions with known answers. To compare table formats, see `formats`."""
    from tabletrace.evaluation.calibrating import calibrate as fit_calibration
    from tabletrace.evaluation.noise import NOISE
    from tabletrace.evaluation.sections import headline, sections_of
    from tabletrace.options import Options
    from tabletrace_app.evaluating.flags import chosen, job_options
    from tabletrace_app.evaluating.output import print_report, run_to_end
    from tabletrace_app.evaluating.questions import EvalRequest, evaluate_questions
    from tabletrace_app.startup.settings import read_settings

    if fail_under is not None and not (fail_under == 0 or 1 < fail_under <= 100):
        fail("--fail-under is a percentage above 1 and up to 100, such as 90.", 2)
    options, settings = job_options(option or [], planner=planner, effort=effort), read_settings()
    if best_reading and options.get("min_confidence"):
        fail("--best-reading means min_confidence=0, so give only one of them.", 2)
    # A curve must be fitted to the unsure answers too.
    if best_reading or calibrate:
        options.setdefault("min_confidence", 0.0)
    if calibrate and (planner == "builtin" or not (url or settings.llm_url)):
        fail("--calibrate needs answers from a model. The built-in planner comes calibrated.", 2)
    if calibrate and not calibrate.parent.is_dir():
        fail(f"--calibrate: there is no folder {calibrate.parent}.", 2)
    noises = chosen("noise", noise or [], NOISE)
    request = EvalRequest(
        cases, split, sample, seed, options, ablate, noises, warm, url, key, concurrency, out, fresh, semantic_model
    )

    async def run() -> "Report":
        report, records = await evaluate_questions(request, settings)
        if as_json:
            typer.echo(report.model_dump_json(indent=2).encode())
        else:
            print_report(headline(report), [*report.notes, f"Wrote {out / 'report.html'}."], sections_of(report))
        if calibrate:
            scored = [record for record in records if record.variant == report.variants[0].name]
            typer.echo(fit_calibration(scored, Options(**options).effort, calibrate), err=as_json)
        return report

    accuracy = run_to_end(run()).variants[0].accuracy
    if fail_under is not None and 100 * accuracy.count < fail_under * accuracy.of:
        fail(f"accuracy is {accuracy.percent:.2f}%, which is under {fail_under:g}%.")
