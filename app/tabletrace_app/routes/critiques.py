"""The critic's template tree, for its admin."""

from typing import Annotated

from fastapi import APIRouter, Query

from tabletrace_app.backend import CurrentBackend, Workspace
from tabletrace_app.json_route import JsonRoute
from tabletrace_app.problems import documented
from tabletrace_app.schemas.critiques import (
    HIGHEST_VERSION,
    CritiqueHistory,
    CritiqueRestore,
    CritiqueTree,
    CritiqueVersion,
)
from tabletrace_app.schemas.pages import Cursor, Limit, history_page

router = APIRouter(prefix="/v1/admin/critiques", tags=["critiques"], route_class=JsonRoute)


@router.get("", responses=documented(404))
def get_critiques(
    backend: CurrentBackend,
    workspace: Workspace,
    version: Annotated[int | None, Query(ge=0, le=HIGHEST_VERSION, description="By default the latest.")] = None,
) -> CritiqueTree:
    """The kinds of fault that the Critic knows, with their templates."""
    return CritiqueTree.of(backend.store.critiques.tree(workspace, version))


@router.get("/history")
def get_critique_history(
    backend: CurrentBackend, workspace: Workspace, limit: Limit = 50, cursor: Cursor = None
) -> CritiqueHistory:
    versions, next_cursor = history_page(backend.store.critiques.history(workspace), limit, cursor)
    return CritiqueHistory(items=[CritiqueVersion(**vars(version)) for version in versions], next_cursor=next_cursor)


@router.post("/restore", responses=documented(404))
def restore_critiques(body: CritiqueRestore, backend: CurrentBackend, workspace: Workspace) -> CritiqueTree:
    """Makes an earlier tree the latest, under a new version."""
    return CritiqueTree.of(backend.store.critiques.restore(workspace, body.version))


@router.delete("/templates/{template_id}", status_code=204, responses=documented(404))
def delete_critique_template(template_id: str, backend: CurrentBackend, workspace: Workspace) -> None:
    """Removes a learned template, and any branch that this leaves bare."""
    backend.store.critiques.remove(workspace, template_id)
