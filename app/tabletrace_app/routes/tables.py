"""Tables: upload, read, describe and delete."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from tabletrace.plans.definitions import check_definitions
from tabletrace.plans.errors import DefinitionError
from tabletrace.semantics.resolving import semantic_model
from tabletrace.store.errors import NotFound
from tabletrace.store.names import distinct_names
from tabletrace.store.store import Store
from tabletrace.store.tables import StoredTable, TableVersion, no_table
from tabletrace.tables import table as local
from tabletrace.tables.definitions import Definitions
from tabletrace.tables.options import Hints
from tabletrace.tables.rows import read_rows, read_written_rows
from tabletrace_app.backend import Backend, CurrentBackend, Workspace
from tabletrace_app.bodies.json_route import JsonRoute
from tabletrace_app.bodies.uploads import receive
from tabletrace_app.problems import Refusal, documented
from tabletrace_app.schemas.pages import Cursor, Limit, bad_cursor, last_seen
from tabletrace_app.schemas.tables import RowPage, Table, TablePage, TablePatch, TableSemantics, UploadQuery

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

Version = Annotated[int | None, Query(ge=1, lt=10**9, description="By default the latest.")]


@router.post("", status_code=201, openapi_extra=_UPLOAD_BODY, responses=documented(413))
async def create_table(
    request: Request,
    response: Response,
    query: Annotated[UploadQuery, Query()],
    backend: CurrentBackend,
    workspace: Workspace,
) -> Table:
    """Uploads a file. Each sheet of a workbook becomes a table; the reply describes the first."""
    stored = await _take(request, query, backend, lambda sheets, _: backend.store.tables.create(workspace, sheets))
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
    return TablePage.of([Table.of(stored) for stored in found], limit)


@router.get("/{table_id}", responses=documented(404))
def get_table(table_id: str, backend: CurrentBackend, workspace: Workspace, version: Version = None) -> Table:
    return Table.of(backend.store.tables.get(workspace, table_id, version))


@router.put("/{table_id}", openapi_extra=_UPLOAD_BODY, responses=documented(404, 413))
async def replace_table(
    table_id: str,
    request: Request,
    query: Annotated[UploadQuery, Query()],
    backend: CurrentBackend,
    workspace: Workspace,
) -> Table:
    """Uploads a new version. The name and definitions carry over, and earlier jobs keep the version they pinned."""
    tables = backend.store.tables
    await to_thread.run_sync(tables.get, workspace, table_id)
    stored = await _take(
        request, query, backend, lambda sheets, hints: tables.add_version(workspace, table_id, sheets, name=hints.name)
    )
    try:
        await to_thread.run_sync(_check, backend.store, stored.content, stored.content.definitions)
    except DefinitionError as error:
        message = f"The table's definitions do not fit this version: {error}"
        return Table.of(stored, local.Note(code="definitions_outdated", message=message))
    return Table.of(stored)


@router.patch("/{table_id}", responses=documented(404, 413))
def edit_table(table_id: str, patch: TablePatch, backend: CurrentBackend, workspace: Workspace) -> Table:
    """Edits the name, caption and definitions. Later jobs use them; it makes no new version."""
    tables = backend.store.tables
    while True:
        stored = tables.get(workspace, table_id)
        content = stored.content
        definitions = patch.applied_to(content.definitions)
        if definitions != content.definitions:
            try:
                _check(backend.store, content, definitions)
            except DefinitionError as error:
                raise Refusal(422, "invalid_definitions", str(error)) from None
        name = patch.name or content.schema.name
        caption = patch.caption if "caption" in patch.model_fields_set else content.schema.caption
        if saved := tables.describe(workspace, table_id, stored.revision, name, caption, definitions):
            return Table.of(saved)


@router.delete("/{table_id}", status_code=204, responses=documented(404))
def delete_table(
    table_id: str,
    backend: CurrentBackend,
    workspace: Workspace,
    jobs: Annotated[bool, Query(description="Also delete the jobs that used it, which hold some cells.")] = False,
) -> None:
    """Deletes a table with all its versions. Its siblings stay, and by default so do the jobs that used it."""
    store = backend.store
    # Its jobs go even if the table has gone already, so that a request which was cut short can be sent again.
    try:
        removed = store.tables.delete(workspace, table_id)
    except NotFound:
        if not (jobs and store.jobs.page(workspace, 1, table_id=table_id)):
            raise
        removed = []
    if jobs:
        removed += store.jobs.delete_about(workspace, table_id)
    store.scrub(removed)


@router.get("/{table_id}/rows", responses=documented(404))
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
    if cursor:
        place = _ROW_CURSOR.fullmatch(cursor)
        if place is None or version not in (None, int(place[1])):
            raise bad_cursor()
        version, offset = int(place[1]), int(place[2])
    content = backend.store.tables.get(workspace, table_id, version).content
    schema = content.schema
    with backend.store.cache.opened([content]) as (table,):
        read = read_written_rows if written else read_rows
        rows = read(table, offset, min(limit, max(1, _PAGE_CELLS // len(schema.columns))))
    end, last = offset + len(rows), schema.row_count + (schema.total_row_count if written else 0)
    return RowPage(
        items=rows,
        next_cursor=f"v{content.version}r{end}" if end < last else None,
        columns=[column.name for column in schema.columns],
        version=content.version,
        offset=offset,
        row_count=schema.row_count,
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
    request: Request, query: UploadQuery, backend: Backend, save: Callable[[list[local.Table], Hints], StoredTable]
) -> StoredTable:
    async with backend.intake.folder() as folder:
        upload = await receive(request, folder, backend.settings.upload.max_bytes)
        try:
            query = UploadQuery.model_validate({**upload.fields, **query.model_dump(exclude_defaults=True)})
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from None
        upload, hints = replace(upload, filename=query.filename or upload.filename), query.hints()
        return await backend.intake.read(upload, hints, lambda sheets: save(sheets, hints))


def _check(store: Store, content: TableVersion, definitions: Definitions) -> None:
    if definitions != Definitions():
        with store.cache.opened([content]) as (table,):
            check_definitions(table, definitions)
