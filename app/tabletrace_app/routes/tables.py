"""Tables: upload, read, describe and delete."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, TypeVar

from anyio import to_thread
from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import JsonValue, ValidationError

from tabletrace.plans.errors import shown
from tabletrace.semantics.resolving import semantic_model
from tabletrace.store.dependents import Dependents
from tabletrace.store.erasure import erase_jobs_of_table
from tabletrace.store.errors import NotFound
from tabletrace.store.names import distinct_names
from tabletrace.store.tables import no_table
from tabletrace.tables import table as local
from tabletrace.tables.rows import read_rows, read_written_rows
from tabletrace_app.access.auditing import note_changed, note_dry_run
from tabletrace_app.access.guard import check_role_for_table
from tabletrace_app.backend import Backend, CurrentBackend, CurrentCaller, Workspace
from tabletrace_app.bodies.uploads import receive
from tabletrace_app.changes.cancelling import while_connected
from tabletrace_app.changes.in_use import in_use
from tabletrace_app.changes.misfits import described, refuse_new_misfits
from tabletrace_app.changes.report import reported
from tabletrace_app.json_route import JsonRoute
from tabletrace_app.problems import Refusal, documented
from tabletrace_app.schemas.pages import Cursor, Limit, bad_cursor, last_seen, last_version
from tabletrace_app.schemas.tables import (
    RowPage,
    Table,
    TablePage,
    TablePatch,
    TableSemantics,
    UploadQuery,
    VersionQuery,
)
from tabletrace_app.schemas.versions import (
    DRY_RUN,
    Rollback,
    TableDependents,
    TableVersion,
    TableVersionPage,
    Version,
    entity_tag,
    is_current,
)

Hinted = TypeVar("Hinted", bound=UploadQuery)
Saved = TypeVar("Saved")

router = APIRouter(prefix="/v1/tables", tags=["tables"], route_class=JsonRoute)

_PAGE_CELLS = 500_000
_ROW_CURSOR = re.compile(r"v([0-9]{1,9})r([0-9]{1,15})")
_FILE = {"type": "string", "format": "binary"}
_UPLOAD_BODY = {
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {"schema": {"type": "object", "required": ["file"], "properties": {"file": _FILE}}},
            "application/json": {"schema": {"$ref": "#/components/schemas/JsonTable"}},
            "application/octet-stream": {"schema": _FILE},
        },
    }
}


@router.post("", status_code=201, openapi_extra=_UPLOAD_BODY, responses=documented(413))
async def create_table(
    request: Request,
    response: Response,
    query: Annotated[UploadQuery, Query()],
    backend: CurrentBackend,
    workspace: Workspace,
) -> Table:
    """Uploads a file. Each sheet of a workbook becomes a table; the reply describes the first.

    The hints hold for this upload alone. If the client hangs up before the table is committed, nothing is stored.
    """
    create = backend.store.tables.create
    stored = await _take(request, query, backend, lambda sheets, _, confirm: create(workspace, sheets, confirm=confirm))
    response.headers["Location"] = f"{router.prefix}/{stored.content.id}"
    return Table.of(stored)


@router.get("")
def list_tables(
    backend: CurrentBackend,
    workspace: Workspace,
    limit: Limit = 50,
    cursor: Cursor = None,
    q: Annotated[str | None, Query(max_length=200, description="Words that its name or caption must all hold.")] = None,
) -> TablePage:
    found = backend.store.tables.page(workspace, limit + 1, last_seen(cursor, "tbl"), words=q)
    return TablePage.of([described(backend.store, workspace, stored) for stored in found], limit)


@router.get("/{table_id}", responses=documented(404))
def get_table(
    table_id: str, response: Response, backend: CurrentBackend, workspace: Workspace, version: Version = None
) -> Table:
    stored = backend.store.tables.get(workspace, table_id, version)
    response.headers["ETag"] = entity_tag(stored.revision)
    return described(backend.store, workspace, stored)


@router.put("/{table_id}", openapi_extra=_UPLOAD_BODY, responses=documented(404, 409, 413))
async def replace_table(
    table_id: str,
    request: Request,
    query: Annotated[VersionQuery, Query()],
    backend: CurrentBackend,
    workspace: Workspace,
) -> Table:
    """Uploads a new version, and reports what it did to each sheet. Earlier jobs keep the version they pinned.

    A sheet renews a table if it keeps all or most of its columns, or some and the same types in order. With the hint
    `header_row`, `transpose`, `flatten`, `delimiter` or `encoding`, the same name is enough.
    """
    tables = backend.store.tables
    await to_thread.run_sync(tables.get, workspace, table_id)
    stored, renewals = await _take(
        request,
        query,
        backend,
        lambda sheets, given, confirm: tables.add_version(
            workspace, table_id, sheets, name=given.name, trust=given.trust(), confirm=confirm, dry_run=given.dry_run
        ),
    )
    return await to_thread.run_sync(reported, backend.store, workspace, stored, renewals)


@router.get("/{table_id}/versions", responses=documented(404))
def list_versions(
    table_id: str, backend: CurrentBackend, workspace: Workspace, limit: Limit = 50, cursor: Cursor = None
) -> TableVersionPage:
    """The versions that are still stored."""
    found = backend.store.tables.history(workspace, table_id, limit + 1, last_version(cursor))
    items = [TableVersion(**vars(each)) for each in found[:limit]]
    return TableVersionPage(items=items, next_cursor=f"v{items[-1].version}" if len(found) > limit else None)


@router.post("/{table_id}/rollback", responses=documented(404, 413))
def roll_back_table(
    table_id: str,
    body: Rollback,
    request: Request,
    backend: CurrentBackend,
    workspace: Workspace,
    dry_run: Annotated[bool, Query(description=DRY_RUN)] = False,
) -> Table:
    """Makes a new version with an earlier one's rows. The other sheets of its workbook go back with it.

    A sheet that was added since stays, and is left behind. Sending it twice changes nothing more.
    """
    store = backend.store
    note_dry_run(request, dry_run)
    return reported(store, workspace, *store.tables.roll_back(workspace, table_id, body.version, dry_run=dry_run))


@router.patch("/{table_id}", responses=documented(404, 412, 413))
def edit_table(
    table_id: str,
    patch: TablePatch,
    request: Request,
    response: Response,
    backend: CurrentBackend,
    caller: CurrentCaller,
    if_match: Annotated[
        str | None, Header(alias="If-Match", description="The `ETag` that the edit was made on.")
    ] = None,
) -> Table:
    """Edits the name, caption and definitions. Later jobs use them; it makes no new version.

    It is refused only for a definition that it breaks, or changes and leaves broken. So they can be repaired one at a
    time: a measure first, and then those that use it.
    """
    store, workspace = backend.store, caller.workspace
    check_role_for_table(caller, store, table_id)
    while True:
        stored = store.tables.get(workspace, table_id)
        content, tag = stored.content, entity_tag(stored.revision)
        if not is_current(if_match, stored.revision):
            detail = f"Table '{table_id}' has changed, and its ETag is now {tag}. Read it again, and redo the edit."
            raise Refusal(412, "table_changed", detail)
        try:
            definitions = patch.applied_to(content.definitions)
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from None
        refuse_new_misfits(store, workspace, stored, definitions)
        name = patch.name or content.schema.name
        caption = patch.caption if "caption" in patch.model_fields_set else content.schema.caption
        if saved := store.tables.describe(workspace, table_id, stored.revision, name, caption, definitions):
            before = {"name": content.schema.name, "caption": content.schema.caption, **vars(content.definitions)}
            after = {"name": name, "caption": caption, **vars(definitions)}
            note_changed(request, [field for field in after if after[field] != before[field]])
            response.headers["ETag"] = entity_tag(saved.revision)
            return described(store, workspace, saved)


@router.get("/{table_id}/dependents", responses=documented(404))
def get_dependents(table_id: str, backend: CurrentBackend, workspace: Workspace) -> TableDependents:
    """What deleting the table would stop, break or take with it."""
    return TableDependents(**vars(backend.store.tables.dependents(workspace, table_id)))


@router.delete("/{table_id}", status_code=204, responses=documented(404, 409))
def delete_table(
    table_id: str,
    backend: CurrentBackend,
    caller: CurrentCaller,
    jobs: Annotated[bool, Query(description="Also delete the jobs that used it, which hold some cells.")] = False,
    force: Annotated[
        bool, Query(description="Delete it even if a dataset, a saved question or another table's key depends on it.")
    ] = False,
) -> None:
    """Deletes a table with all its versions. Its siblings stay, and by default so do the jobs that used it.

    Those can no longer be followed, saved or corrected. A job that read only another sheet is spared even by `jobs`,
    and loses just the alternatives, feedback and trace that hold this one's cells. An example is not loaded again.
    """
    store, workspace = backend.store, caller.workspace
    # Its jobs go even if the table has gone already, so that a request which was cut short can be sent again.
    try:
        check_role_for_table(caller, store, table_id)
        removed = store.tables.delete(workspace, table_id, None if force else _refuse_if_used)
    except NotFound:
        if not (jobs and store.jobs.page(workspace, 1, table_id=table_id)):
            raise
        removed = []
    if jobs:
        removed += store.files.remove_unused(erase_jobs_of_table(store.database, workspace, table_id))
    store.scrub(removed)


@router.get("/{table_id}/rows", responses=documented(404, 413, 502, 504))
def list_rows(
    table_id: str,
    backend: CurrentBackend,
    workspace: Workspace,
    version: Version = None,
    limit: Annotated[int, Query(ge=1, le=10_000, description="The most rows on a page.")] = 100,
    offset: Annotated[int, Query(ge=0, lt=10**15, description="The row to begin at, when there is no cursor.")] = 0,
    cursor: Cursor = None,
    written: Annotated[
        bool, Query(description="Gives the cells as text, as they were written, and the total rows after the rest.")
    ] = False,
) -> RowPage:
    """A live table's rows come from its source as they are now, in the order of their key."""
    if cursor:
        place = _ROW_CURSOR.fullmatch(cursor)
        if place is None or version not in (None, int(place[1])):
            raise bad_cursor()
        version, offset = int(place[1]), int(place[2])
    content = backend.store.tables.get(workspace, table_id, version).content
    schema = content.schema
    limit, row_count = min(limit, max(1, _PAGE_CELLS // len(schema.columns))), schema.row_count
    rows: Sequence[Sequence[JsonValue]]
    if schema.live:
        with backend.engine.open(backend.store.cache.described([content])) as run:
            cells, row_count = run.page(offset, min(limit, backend.settings.source_max_rows))
        rows = [[cell.text if written else cell.value for cell in row] for row in cells]
    else:
        with backend.store.cache.opened([content]) as (table,):
            rows = (read_written_rows if written else read_rows)(table, offset, limit)
    end, last = offset + len(rows), row_count + (schema.total_row_count if written else 0)
    return RowPage(
        items=rows,
        next_cursor=f"v{content.version}r{end}" if end < last else None,
        columns=[column.name for column in schema.columns],
        version=content.version,
        offset=offset,
        row_count=row_count,
    )


@router.get("/{table_id}/semantic-model", responses=documented(404))
def get_semantic_model(
    table_id: str,
    backend: CurrentBackend,
    workspace: Workspace,
    version: Version = None,
    beside: Annotated[
        list[str] | None, Query(max_length=50, description="The ids of more tables to look for keys in.")
    ] = None,
) -> TableSemantics:
    """What the table's rows and columns mean, and its keys with its siblings and the tables that it has keys to."""
    store = backend.store
    stored = store.tables.get(workspace, table_id, version)
    content = stored.content
    wanted = [*stored.siblings, *(key.table for key in content.definitions.keys), *(beside or ())]
    others = store.tables.latest(workspace, [each for each in wanted if each != table_id and each.isprintable()])
    if missing := set(beside or ()) - {table_id, *others}:
        raise no_table(min(missing))
    with store.cache.opened([content, *others.values()]) as opened:
        names = distinct_names([table.name for table in opened])
        tables = [
            replace(table, schema=table.schema.model_copy(update={"name": name}))
            for table, name in zip(opened, names, strict=True)
        ]
        model = semantic_model(tables)
    return TableSemantics(
        **dict(model.models[names[0]]),
        table_id=table_id,
        version=content.version,
        tables={table.name: table.id for table in tables},
        relationships=[key for key in model.relationships if names[0] in (key.table, key.parent)],
    )


async def _take(
    request: Request,
    query: Hinted,
    backend: Backend,
    save: Callable[[list[local.Table], Hinted, Callable[[], None]], Saved],
) -> Saved:
    async with backend.intake.folder() as folder:
        upload = await receive(request, folder, backend.settings.upload.max_bytes)
        try:
            query = query.model_validate({**upload.fields, **query.model_dump(exclude_defaults=True)})
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from None
        upload = replace(upload, filename=query.filename or upload.filename)
        keep = not (isinstance(query, VersionQuery) and query.dry_run)
        note_dry_run(request, not keep)
        async with while_connected(request) as confirm:
            return await backend.intake.read(
                upload, query.hints(), lambda sheets: save(sheets, query, confirm), keep=keep
            )


def _refuse_if_used(dependents: Dependents) -> None:
    names = [
        *(f"the dataset {shown(each.name)} ({each.id})" for each in dependents.datasets),
        *(f"the saved question {shown(each.name)} ({each.id})" for each in dependents.saved_questions),
        *(f"the key {shown(key.column)} of {shown(key.table_name)} ({key.table_id})" for key in dependents.keys),
        *(f"the correction {skill_id}" for skill_id in dependents.correction_ids),
    ]
    # Its own corrections go with it, as its rows do. The others would outlive it, broken.
    if dependents.datasets or dependents.saved_questions or dependents.keys:
        raise in_use("table", names)
