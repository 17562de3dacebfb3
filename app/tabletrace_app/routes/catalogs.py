"""What can be asked of a dataset."""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query

from tabletrace.datasets.catalog import Catalog, catalog_of
from tabletrace_app.backend import CurrentBackend, CurrentCaller
from tabletrace_app.jobs.scoping import contents_for
from tabletrace_app.problems import documented

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])


@router.get("/{dataset_id}/catalog", responses=documented(404), response_model_exclude_none=True)
async def get_catalog(
    dataset_id: str,
    backend: CurrentBackend,
    caller: CurrentCaller,
    q: Annotated[str | None, Query(max_length=200, description="Words that a metric or a table must all hold.")] = None,
) -> Catalog:
    """Its metrics, what each can be grouped by, and its tables' columns. A token gets only what it may see."""

    def describe() -> Catalog:
        name = backend.store.datasets.get(caller.workspace, dataset_id).name
        return catalog_of(contents_for(backend.store, caller, dataset_id), name, q)

    return await to_thread.run_sync(describe, limiter=backend.suggestion_slots)
