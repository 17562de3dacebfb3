"""Tables that come from a source: import, schedule and refresh."""

from datetime import datetime, timedelta
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query, Response

from tabletrace.settings import Settings
from tabletrace.store.column_types import now
from tabletrace_app.backend import CurrentBackend, CurrentCaller, Workspace
from tabletrace_app.changes.misfits import described
from tabletrace_app.json_route import JsonRoute
from tabletrace_app.problems import Refusal, documented
from tabletrace_app.schemas.pages import Cursor, Limit, last_seen
from tabletrace_app.schemas.sources import Freshness, Import, ImportPage, ImportRequest, Schedule
from tabletrace_app.schemas.tables import Table
from tabletrace_workers.importer import Importer

router = APIRouter(prefix="/v1", tags=["sources"], route_class=JsonRoute)


@router.post("/admin/sources/{source_id}/imports", status_code=201, responses=documented(404, 413, 502, 504))
async def create_import(
    source_id: str, body: ImportRequest, response: Response, backend: CurrentBackend, workspace: Workspace
) -> Import:
    """Copies a table or a query's rows into a new table, and answers when that is ready."""
    create, schedule = Importer(backend.settings, backend.store).create, turns(body, backend.settings)
    made = await to_thread.run_sync(
        create,
        workspace,
        source_id,
        body.selection(),
        body.name,
        schedule,
        body.keep_versions,
        limiter=backend.source_slots,
    )
    response.headers["Location"] = f"/v1/admin/imports/{made.id}"
    return Import.of(made)


@router.get("/admin/imports")
def list_imports(
    backend: CurrentBackend,
    workspace: Workspace,
    limit: Limit = 50,
    cursor: Cursor = None,
    source_id: Annotated[str | None, Query(description="Only this source's.")] = None,
) -> ImportPage:
    found = backend.store.imports.page(workspace, limit + 1, last_seen(cursor, "imp"), source_id)
    return ImportPage.of([Import.of(made) for made in found], limit)


@router.get("/admin/imports/{import_id}", responses=documented(404))
def get_import(import_id: str, backend: CurrentBackend, workspace: Workspace) -> Import:
    return Import.of(backend.store.imports.get(workspace, import_id))


@router.patch("/admin/imports/{import_id}", responses=documented(404, 413))
def edit_import(import_id: str, body: Schedule, backend: CurrentBackend, workspace: Workspace) -> Import:
    """Sets or ends its schedule, or sets how many old versions it keeps. What is left out stays.

    A refresh that fails is tried again at the next turn, and one refresh stands for all the turns that were missed.
    """
    imports = backend.store.imports
    if "refresh_seconds" in body.model_fields_set:
        imports.schedule(workspace, import_id, *turns(body, backend.settings))
    if "keep_versions" in body.model_fields_set:
        imports.keep(workspace, import_id, body.keep_versions)
    return Import.of(imports.get(workspace, import_id))


@router.delete("/admin/imports/{import_id}", status_code=204, responses=documented(404))
def delete_import(import_id: str, backend: CurrentBackend, workspace: Workspace) -> None:
    """The table stays, and can no longer be refreshed."""
    backend.store.imports.delete(workspace, import_id)


@router.post("/tables/{table_id}/refresh", responses=documented(404, 409, 413, 502, 504))
async def refresh_table(table_id: str, backend: CurrentBackend, caller: CurrentCaller) -> Table:
    """Reads an imported table again, and makes a version if its rows have changed. A failure changes nothing.

    The tables that a dataset imported are all read together, even once the dataset is gone.
    """

    def refresh() -> Table:
        store, importer = backend.store, Importer(backend.settings, backend.store)
        held = store.imports.take(store.imports.of_table(caller.workspace, table_id))
        importer.refresh(held, importer.new_watch(), caller.key_id, f"POST /v1/tables/{table_id}/refresh")
        return described(store, caller.workspace, store.tables.get(caller.workspace, table_id))

    return await to_thread.run_sync(refresh, limiter=backend.source_slots)


@router.get("/tables/{table_id}/refresh", responses=documented(404, 409))
def get_freshness(table_id: str, backend: CurrentBackend, workspace: Workspace) -> Freshness:
    """When an imported table was last read, when it will be next, and why the last refresh failed if it did."""
    return Freshness.of(backend.store.imports.of_table(workspace, table_id))


def turns(schedule: Schedule, settings: Settings) -> tuple[int | None, datetime | None]:
    seconds, least = schedule.refresh_seconds, settings.source_min_refresh_seconds
    if seconds is None:
        return None, None
    if seconds < least:
        raise Refusal(422, "refresh_too_frequent", f"refresh_seconds: The operator allows no less than {least}.")
    return seconds, schedule.next_refresh_at or now() + timedelta(seconds=seconds)
