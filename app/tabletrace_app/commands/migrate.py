"""`tabletrace migrate`"""

import typer


def migrate() -> None:
    """Bring the database up to the current schema, as `serve` and `worker` also do when they start."""
    from tabletrace_app.startup.settings import read_settings
    from tabletrace_app.startup.store import migrated_store

    with migrated_store(read_settings()) as store:
        typer.echo(f"{store.database.description} is up to date.")
