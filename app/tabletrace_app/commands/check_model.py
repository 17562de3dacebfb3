"""`tabletrace check-model`"""

from typing import Annotated

import typer

from tabletrace_app.terminal.messages import fail


def check_model(
    url: Annotated[
        str | None,
        typer.Option(help="The model server. By default TABLETRACE_LLM_URL, or the one that `serve --model` starts."),
    ] = None,
    model: Annotated[str | None, typer.Option(help="Its name there. By default TABLETRACE_LLM_MODEL.")] = None,
    questions: Annotated[int | None, typer.Option(min=1, help="Ask only this many of the 60.")] = None,
    concurrency: Annotated[int, typer.Option(min=1, max=256, help="Questions at once.")] = 4,
    timeout_seconds: Annotated[float, typer.Option(min=1, max=86_400, help="The time allowed for each.")] = 300,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures and every answer as JSON.")] = False,
    forget: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Remove this model's stored calibration, and check nothing.")
    ] = None,
) -> None:
    """Try a model on bundled questions, recommend a planner, and store a calibration for the workers."""
    from tabletrace.evaluation.model_check.telling import notes_on, recommendation, sections_of
    from tabletrace.llm.client import ModelClient
    from tabletrace.store.calibrations import StoredCalibrations
    from tabletrace_app.evaluating.checking import check, keep_calibration
    from tabletrace_app.evaluating.output import print_report, run_to_end
    from tabletrace_app.startup.settings import read_settings
    from tabletrace_app.startup.store import migrated_store
    from tabletrace_workers.model_servers import Vllm

    settings = read_settings()
    if not (url or settings.llm_url):
        settings = settings.model_copy(update={"llm_url": Vllm().url, "llm_model": None})
    chosen = {"llm_url": url or settings.llm_url, "llm_model": model or settings.llm_model}
    settings = settings.model_copy(update=chosen)
    try:
        ModelClient(settings.llm_urls)
    except ValueError as error:
        fail(f"--url: {error}", 2)
    # First, so that a database which cannot be used is known before minutes of work.
    with migrated_store(settings) as store:
        stored = StoredCalibrations(store.database)
        if forget is not None:
            if not stored.remove(forget):
                known = ", ".join(each.model for each in stored.all()) or "none"
                fail(f"no calibration is stored for {forget!r}. The models that have one are: {known}.")
            typer.echo(f"The calibration of {forget} is removed.")
            return
        verdict = run_to_end(check(settings, questions, concurrency, timeout_seconds))
        kept = keep_calibration(verdict, stored, store.database.description)
    if as_json:
        typer.echo(verdict.model_dump_json(indent=2).encode())
        typer.echo(kept, err=True)
    else:
        print_report(recommendation(verdict), [*notes_on(verdict), kept], sections_of(verdict))
