"""`tabletrace skills`"""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tabletrace_app.terminal.messages import fail, printable

if TYPE_CHECKING:
    from tabletrace.evaluation.cases import Case

skills = typer.Typer(no_args_is_help=True, help="Work with the SkillBank.")


@skills.command()
def warm(
    cases: Annotated[
        Path | None,
        typer.Argument(exists=True, dir_okay=False, help="A cases file, as `eval` takes."),
    ] = None,
    wikitq: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="WikiTableQuestions, for its training split.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(dir_okay=False, help="A file to import later, in place of the bank.")
    ] = None,
    workspace: Annotated[str, typer.Option(help="Whose bank the cases go to.")] = "default",
) -> None:
    """Distil skills from questions with known answers, and add them to the bank."""
    from tabletrace.evaluation.cases import read_wikitq
    from tabletrace.evaluation.warming import write_skills

    if bool(cases) == bool(wikitq):
        fail("give either a cases file or --wikitq.", 2)
    try:
        known = _read(cases) if cases else read_wikitq(wikitq or Path(), "random-split-1-train")
        if out:
            write_skills(known, out, _say)
        else:
            _warm_bank(known, printable(workspace))
    except OSError as error:
        fail(str(error))


def _say(line: str) -> None:
    typer.echo(printable(line))


def _read(path: Path) -> "list[Case]":
    from tabletrace.evaluation.errors import EvaluationError
    from tabletrace.evaluation.suites import load_cases

    try:
        return load_cases(path)
    except EvaluationError as error:
        fail(str(error), 2)


def _warm_bank(cases: "list[Case]", workspace: str) -> None:
    from tabletrace.evaluation.warming import drafts_from
    from tabletrace_app.startup.settings import read_settings
    from tabletrace_app.startup.store import migrated_store

    with migrated_store(read_settings()) as store:
        if not store.keys.has_workspace(workspace):
            fail(f"there is no workspace '{workspace}'.", 2)
        store.audit.add(workspace, None, "tabletrace skills warm", "warm_skills")
        store.embeddings.prepare()
        drafts = drafts_from(cases, report=_say)
        store.embeddings.wait()
        actions = Counter(
            store.admission.admit(workspace, draft, store.embeddings.embed_one(draft.search_text)).action
            for draft in drafts
        )
        _say(f"Added {actions['add']:,}, merged {actions['merge']:,} and discarded {actions['discard']:,}.")
        if actions["add"] and store.admission.new_status == "pending":
            _say("The new skills wait for approval.")
