"""`tabletrace trajectories`"""

from typing import Annotated

import typer

from tabletrace_app.terminal.messages import fail


def trajectories(
    workspace: Annotated[str, typer.Option(help="Whose jobs to export.")] = "default",
    judged: Annotated[bool, typer.Option("--judged", help="Only jobs that have feedback.")] = False,
    unlearned: Annotated[
        bool, typer.Option("--unlearned", help="Also jobs with learn: false, such as an evaluation's.")
    ] = False,
) -> None:
    """Print stored trajectories with their rewards and feedback, as JSON Lines, for post-training."""
    from tabletrace.store.errors import NotFound
    from tabletrace.store.trajectories import examples
    from tabletrace_app.startup.settings import read_settings
    from tabletrace_app.startup.store import migrated_store

    count = 0
    with migrated_store(read_settings()) as store:
        try:
            for example in examples(store.database, workspace, only_judged=judged, with_unlearned=unlearned):
                typer.echo(example.model_dump_json().encode())
                count += 1
        except NotFound as error:
            fail(error.detail, 2)
    typer.echo(f"Exported {count:,} {'trajectory' if count == 1 else 'trajectories'}.", err=True)
