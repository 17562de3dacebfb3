"""`tabletrace datasets`"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tabletrace_app.terminal.messages import fail, printable

if TYPE_CHECKING:
    from tabletrace.client import Client, ModelReport

datasets = typer.Typer(no_args_is_help=True, help="Work with the datasets of a running service.")

DatasetId = Annotated[str, typer.Argument(metavar="DATASET", help="The dataset's id.")]
ModelFile = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="YAML, or dbt's semantic_manifest.json.")]
Url = Annotated[str | None, typer.Option(envvar="TABLETRACE_URL", help="By default http://127.0.0.1:8000.")]
Key = Annotated[str | None, typer.Option(envvar="TABLETRACE_API_KEY", help="The service's API key.")]


@datasets.command("list")
def list_datasets(url: Url = None, key: Key = None) -> None:
    """Print each dataset's id and name."""
    with _client(url, key) as client:
        for dataset in client.datasets():
            typer.echo(f"{dataset.id}  {printable(dataset.name)}")


@datasets.command()
def create(
    name: str,
    source: Annotated[str, typer.Option(help="The id of a registered source.")],
    schema: Annotated[str | None, typer.Option(help="By default the connection's.")] = None,
    table: Annotated[list[str] | None, typer.Option(help="One to include. By default all the schema's.")] = None,
    live: Annotated[bool, typer.Option("--live", help="Leave the rows in the source, and run plans there.")] = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Make a dataset of a source's tables, and print its id."""
    with _client(url, key) as client:
        make = client.live_dataset if live else client.import_dataset
        typer.echo(make(name, source, schema=schema, tables=table or None).id)


@datasets.command()
def draft(
    dataset: DatasetId,
    row_filters: Annotated[bool, typer.Option(help="Leave out rows that are flagged as deleted or as tests.")] = True,
    url: Url = None,
    key: Key = None,
) -> None:
    """Print a semantic model drafted from a dataset's tables, as YAML to review and apply."""
    import yaml

    with _client(url, key) as client:
        model = client.draft_semantic_model(dataset, row_filters=row_filters)
    typer.echo(yaml.safe_dump(model, sort_keys=False, allow_unicode=True, width=120), nl=False)


@datasets.command()
def check(dataset: DatasetId, model: ModelFile, url: Url = None, key: Key = None) -> None:
    """Validate a semantic model, test it on the confirmed answers, and change nothing."""
    with _client(url, key) as client:
        report = _checked(client, dataset, model, is_strict=True, allow_changes=False)
    typer.echo(f"The model is valid: {_counts(report)}.")


@datasets.command()
def apply(
    dataset: DatasetId,
    model: ModelFile,
    allow_unsupported: Annotated[
        bool, typer.Option("--allow-unsupported", help="Apply it even if some of it cannot be honoured.")
    ] = False,
    allow_changes: Annotated[
        bool, typer.Option("--allow-changes", help="Apply it even if confirmed answers change or saved questions stop.")
    ] = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Validate and test a semantic model, and make it the dataset's."""
    with _client(url, key) as client:
        _checked(client, dataset, model, is_strict=not allow_unsupported, allow_changes=allow_changes)
        report = client.put_semantic_model(dataset, model)
    typer.echo(f"{'Applied as' if report.changed else 'Unchanged at'} version {report.version}: {_counts(report)}.")


@datasets.command()
def ask(
    dataset: DatasetId,
    question: str,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result object.")] = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Ask a dataset one question."""
    with _client(url, key) as client:
        result = client.ask(client.dataset(dataset), question)
    typer.echo(result.model_dump_json(indent=2) if as_json else printable(result.answer))


def _checked(client: "Client", dataset: str, model: Path, *, is_strict: bool, allow_changes: bool) -> "ModelReport":
    report = client.put_semantic_model(dataset, model, dry_run=True)
    for each in report.unsupported:
        typer.echo(printable(f"{each.place}: {each.reason}"), err=True)
    if report.unsupported and is_strict:
        fail("the parts above cannot be honoured, so nothing was changed.")
    effects = report.effects or {"answers": {"changes": [], "untested": 0}, "saved_questions": []}
    changes = [
        f"{each['question']}: {_told(each['before'])} -> {_told(each['after'])}"
        for each in effects["answers"]["changes"]
    ]
    changes += [
        f"The saved question {each['name']} would stop: {each['detail']}" for each in effects["saved_questions"]
    ]
    for line in changes:
        typer.echo(printable(line), err=True)
    if untested := effects["answers"]["untested"]:
        typer.echo(f"Confirmed answers that could not be tested: {untested:,}", err=True)
    if changes and not allow_changes:
        fail("the answers above would change, so nothing was changed. `apply --allow-changes` accepts that.")
    return report


def _told(answer: dict[str, Any]) -> str:
    return ", ".join(answer["display"]) if answer["outcome"] == "answered" else "no answer"


def _counts(report: "ModelReport") -> str:
    return f"{len(report.metrics):,} metric{'' if len(report.metrics) == 1 else 's'}"


@contextmanager
def _client(url: str | None, key: str | None) -> Iterator["Client"]:
    from tabletrace.client import Client, TabletraceError

    try:
        with Client(url, key) as client:
            yield client
    except (TabletraceError, OSError, ValueError) as error:
        fail(str(error))
