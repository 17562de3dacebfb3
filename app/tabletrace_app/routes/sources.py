"""The databases that a workspace imports from, for its admin."""

from typing import Annotated

import sqlalchemy as sa
from anyio import to_thread
from fastapi import APIRouter, Query, Response

from tabletrace.sources.catalogue import list_tables
from tabletrace.sources.visiting import visit
from tabletrace.store.ids import new_id
from tabletrace_app.backend import CurrentBackend, Workspace
from tabletrace_app.json_route import JsonRoute
from tabletrace_app.problems import documented
from tabletrace_app.schemas.pages import Cursor, Limit, last_seen
from tabletrace_app.schemas.sources import (
    Source,
    SourcePage,
    SourcePatch,
    SourceRequest,
    SourceTable,
    SourceTablePage,
)
from tabletrace_workers.importer import Importer

router = APIRouter(prefix="/v1/admin/sources", tags=["sources"], route_class=JsonRoute)


@router.post("", status_code=201, responses=documented(413, 502, 504))
async def create_source(
    body: SourceRequest, response: Response, backend: CurrentBackend, workspace: Workspace
) -> Source:
    """Registers a database that the operator allows. It connects once, and stores nothing if that fails."""

    def create() -> Source:
        source_id = new_id("src")
        access = Importer(backend.settings, backend.store).admit(source_id, body.url.get_secret_value())
        return Source.of(backend.store.sources.create(workspace, source_id, body.name, access))

    source = await to_thread.run_sync(create, limiter=backend.source_slots)
    response.headers["Location"] = f"{router.prefix}/{source.id}"
    return source


@router.get("")
def list_sources(backend: CurrentBackend, workspace: Workspace, limit: Limit = 50, cursor: Cursor = None) -> SourcePage:
    found = backend.store.sources.page(workspace, limit + 1, last_seen(cursor, "src"))
    return SourcePage.of([Source.of(source) for source in found], limit)


@router.get("/{source_id}", responses=documented(404))
def get_source(source_id: str, backend: CurrentBackend, workspace: Workspace) -> Source:
    return Source.of(backend.store.sources.get(workspace, source_id))


@router.patch("/{source_id}", responses=documented(404, 413, 502, 504))
async def edit_source(source_id: str, patch: SourcePatch, backend: CurrentBackend, workspace: Workspace) -> Source:
    """Renames a source, or replaces its whole URL, as after a change of password. Its imports follow."""

    def edit() -> Source:
        store, importer = backend.store, Importer(backend.settings, backend.store)
        store.sources.get(workspace, source_id)
        access = None if patch.url is None else importer.admit(source_id, patch.url.get_secret_value())
        edited = store.sources.edit(workspace, source_id, patch.name, access)
        store.scrub([])
        return Source.of(edited)

    return await to_thread.run_sync(edit, limiter=backend.source_slots)


@router.delete("/{source_id}", status_code=204, responses=documented(404))
def delete_source(source_id: str, backend: CurrentBackend, workspace: Workspace) -> None:
    """Forgets its URL and its imports. Their tables stay, and can no longer be refreshed."""
    backend.store.sources.delete(workspace, source_id)
    backend.store.scrub([])


@router.get("/{source_id}/tables", responses=documented(404, 502, 504))
async def list_source_tables(
    source_id: str,
    backend: CurrentBackend,
    workspace: Workspace,
    schema: Annotated[str | None, Query(max_length=200, description="By default the connection's.")] = None,
    limit: Limit = 1000,
    cursor: Cursor = None,
) -> SourceTablePage:
    """The tables and views that the source has now."""

    def look() -> SourceTablePage:
        importer = Importer(backend.settings, backend.store)
        with visit(importer.address(workspace, source_id), backend.settings, importer.brief_watch()) as dialect:
            inspector = sa.inspect(dialect.connection)
            found, schemas = list_tables(inspector, schema), inspector.get_schema_names()
        items = [SourceTable(name=name, kind=kind) for name, kind in found.items() if name > (cursor or "")]
        last = items[limit - 1].name if len(items) > limit else None
        return SourceTablePage(items=items[:limit], next_cursor=last, schemas=schemas)

    return await to_thread.run_sync(look, limiter=backend.source_slots)
