"""`tabletrace keys`"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tabletrace_app.terminal.messages import fail, printable

if TYPE_CHECKING:
    from tabletrace.settings import Settings
    from tabletrace.store.store import Store

keys = typer.Typer(no_args_is_help=True, help="Create, list and revoke API keys.")


@keys.command()
def create(
    workspace: Annotated[str, typer.Option(help="Made if it is new. What was stored without keys is in `default`.")],
    role: Annotated[Literal["reader", "member", "admin"], typer.Option(help="What the key may do.")],
    name: Annotated[str | None, typer.Option(help="Who or what will use it.")] = None,
) -> None:
    """Print a new key. It is not stored, and cannot be shown again."""
    from tabletrace.skills.starter import starter_drafts
    from tabletrace.store.keys import MAX_NAME_CHARACTERS

    if name is not None and len(name) > MAX_NAME_CHARACTERS:
        fail(f"a key's name has at most {MAX_NAME_CHARACTERS} characters.", 2)
    with _opened() as (settings, store):
        is_first, is_new = not store.keys.exist(), not store.keys.has_workspace(workspace)
        issued = store.keys.create(workspace, role, name)
        store.audit.add(workspace, None, "tabletrace keys create", "create_key", issued.key.id)
        typer.echo(issued.secret)
        _tell(f"Made {issued.key.id}, with the role {role} in the{' new' * is_new} workspace {workspace}.")
        if is_first:
            _tell(f"The service on {store.database.description} now needs a key for every request under /v1.")
        # Workers that are running gave the starter bank only to the workspaces of their day.
        if is_new and settings.skill_starter:
            store.admission.load_starter(starter_drafts())


@keys.command("list")
def list_keys(
    workspace: Annotated[str | None, typer.Option(help="By default, all.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print them as JSON.")] = False,
) -> None:
    """List the keys, revoked ones included."""
    from tabletrace_app.schemas.access import ApiKey

    with _opened() as (_, store):
        if workspace is not None and not store.keys.has_workspace(printable(workspace)):
            fail(f"there is no workspace '{workspace}'.")
        found = [ApiKey.of(key) for key in store.keys.page(workspace)]
    if as_json:
        typer.echo(json.dumps([key.model_dump(mode="json") for key in found], indent=2))
        return
    rows = [["ID", "WORKSPACE", "ROLE", "KEY", "CREATED", "USED", "REVOKED", "NAME"]]
    for key in found:
        days = map(_day, (key.created_at, key.last_used_at, key.revoked_at))
        rows.append([key.id, key.workspace, key.role, key.hint, *days, " ".join((key.name or "").split())])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        typer.echo(printable("  ".join(map(str.ljust, row, widths)).rstrip()))


@keys.command()
def revoke(key: Annotated[str, typer.Argument(help="The key's id, or the key itself.")]) -> None:
    """Revoke a key. Every gateway refuses it from the moment this returns."""
    with _opened() as (_, store):
        found = store.keys.find(printable(key)) or store.keys.get(None, printable(key))
        store.audit.add(found.workspace_id, None, "tabletrace keys revoke", "revoke_key", found.id)
        store.keys.revoke(found.workspace_id, found.id)
        _tell(f"Revoked {found.id}.")
        if all(each.revoked_at for each in store.keys.page(None)):
            _tell("That was the last key. The service stays closed until `tabletrace keys create` makes another.")


@contextmanager
def _opened() -> "Iterator[tuple[Settings, Store]]":
    from tabletrace.store.errors import StoreError
    from tabletrace_app.startup.settings import read_settings
    from tabletrace_app.startup.store import migrated_store

    settings = read_settings()
    with migrated_store(settings) as store:
        try:
            yield settings, store
        except StoreError as error:
            fail(error.detail)


def _tell(line: str) -> None:
    """On standard error, so that standard output holds the key alone."""
    typer.echo(printable(line), err=True)


def _day(moment: datetime | None) -> str:
    return "-" if moment is None else moment.date().isoformat()
