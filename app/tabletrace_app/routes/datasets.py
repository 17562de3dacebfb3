"""Datasets: make, list, edit, refresh and delete."""

from dataclasses import replace
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response

from tabletrace.datasets.calendar import Calendar
from tabletrace.datasets.suggesting import suggest_metrics
from tabletrace.plans.errors import shown
from tabletrace.resources import Job
from tabletrace.store import datasets as stored
from tabletrace.store.dataset_models import ModelContent, ModelVersion
from tabletrace.store.dependents import DependentQuestion
from tabletrace.store.imports import Import
from tabletrace.suggestions.suggestion import MOST_SUGGESTIONS
from tabletrace_app.access.auditing import note_changed
from tabletrace_app.access.callers import Caller
from tabletrace_app.access.guard import check_role
from tabletrace_app.backend import Backend, CurrentBackend, CurrentCaller, Workspace
from tabletrace_app.changes.in_use import in_use
from tabletrace_app.jobs.waiting import Wait
from tabletrace_app.json_route import JsonRoute
from tabletrace_app.problems import Refusal, documented
from tabletrace_app.routes.imports import turns
from tabletrace_app.schemas.datasets import Dataset, DatasetPage, DatasetPatch, DatasetRequest, MetricSuggestionPage
from tabletrace_app.schemas.jobs import JobPage
from tabletrace_app.schemas.pages import Cursor, Limit, last_seen
from tabletrace_app.schemas.sources import Schedule
from tabletrace_workers.importer import Importer

router = APIRouter(prefix="/v1/datasets", tags=["datasets"], route_class=JsonRoute)


@router.post("", status_code=201, responses=documented(404, 413, 502, 504))
async def create_dataset(
    body: DatasetRequest,
    response: Response,
    backend: CurrentBackend,
    caller: CurrentCaller,
    wait: Wait = None,
) -> Dataset:
    """Makes a dataset of stored tables, or of a source's schema, imported or live, and answers when it is ready.

    There is no unfinished dataset to answer with, so the reply waits for it whatever `wait` is.
    """
    limiter = backend.source_slots if body.source_id else None
    made = await to_thread.run_sync(_create, backend, caller, body, limiter=limiter)
    response.headers["Location"] = f"{router.prefix}/{made.id}"
    return Dataset.of(made)


@router.get("")
def list_datasets(
    backend: CurrentBackend,
    workspace: Workspace,
    limit: Limit = 50,
    cursor: Cursor = None,
    q: Annotated[str | None, Query(max_length=200, description="Words that its name must all hold.")] = None,
) -> DatasetPage:
    found = backend.store.datasets.page(workspace, limit + 1, last_seen(cursor, "ds"), words=q)
    return DatasetPage.of([Dataset.of(each) for each in found], limit)


@router.get("/{dataset_id}", responses=documented(404))
def get_dataset(dataset_id: str, backend: CurrentBackend, workspace: Workspace) -> Dataset:
    return Dataset.of(backend.store.datasets.get(workspace, dataset_id))


@router.patch("/{dataset_id}", responses=documented(404, 409, 413))
def edit_dataset(
    dataset_id: str, patch: DatasetPatch, request: Request, backend: CurrentBackend, caller: CurrentCaller
) -> Dataset:
    """What is left out stays. Another time zone or fiscal year makes a new version of the model."""
    store, workspace = backend.store, caller.workspace
    before = store.datasets.get(workspace, dataset_id)
    given = patch.model_dump(include=set(Calendar.model_fields), exclude_unset=True)

    def recalendared(latest: ModelVersion) -> ModelContent:
        content = latest.content
        for name, value in given.items():
            if value is not None and content.document.get(name, value) != value:
                detail = f"{name}: The semantic model says {content.document[name]}, which wins. Change it there."
                raise Refusal(409, "set_by_model", detail)
        return replace(content, calendar=content.calendar.model_copy(update=given), restored_from=None)

    schedule = None
    if "refresh_seconds" in patch.model_fields_set:
        check_role(caller, "admin")
        schedule = (_imported(before).id, *turns(Schedule(refresh_seconds=patch.refresh_seconds), backend.settings))
    store.datasets.edit(workspace, dataset_id, patch.name, patch.table_ids, recalendared, caller.key_id)
    if schedule:
        store.imports.schedule(workspace, *schedule)
    old, new = Dataset.of(before), Dataset.of(store.datasets.get(workspace, dataset_id))
    edited = ("name", "tables", *Calendar.model_fields, "refresh_seconds")
    note_changed(request, [name for name in edited if getattr(old, name) != getattr(new, name)])
    return new


@router.post("/{dataset_id}/refresh", responses=documented(404, 409, 413, 502, 504))
async def refresh_dataset(dataset_id: str, backend: CurrentBackend, caller: CurrentCaller) -> Dataset:
    """Reads the tables that it imported again, from one snapshot, or profiles live ones. A failure changes none."""

    def refresh() -> Dataset:
        store, importer = backend.store, Importer(backend.settings, backend.store)
        held = store.imports.take(_imported(store.datasets.get(caller.workspace, dataset_id)))
        importer.refresh(held, importer.new_watch(), caller.key_id, f"POST {router.prefix}/{dataset_id}/refresh")
        return Dataset.of(store.datasets.get(caller.workspace, dataset_id))

    return await to_thread.run_sync(refresh, limiter=backend.source_slots)


@router.delete("/{dataset_id}", status_code=204, responses=documented(404, 409))
def delete_dataset(
    dataset_id: str,
    backend: CurrentBackend,
    workspace: Workspace,
    force: Annotated[bool, Query(description="Delete it even if a saved question depends on it.")] = False,
) -> None:
    """Deletes it with every version of its model. Its tables and its jobs stay."""
    backend.store.datasets.delete(workspace, dataset_id, None if force else _refuse_if_used)
    backend.store.scrub([])


@router.get("/{dataset_id}/suggested-questions", responses=documented(404))
async def suggest_metric_queries(
    dataset_id: str,
    backend: CurrentBackend,
    workspace: Workspace,
    limit: Annotated[int, Query(ge=1, le=MOST_SUGGESTIONS, description="The most questions.")] = 8,
) -> MetricSuggestionPage:
    """Totals, trends and breakdowns of its metrics, each with the `metric_query` to send."""

    def suggest() -> MetricSuggestionPage:
        contents = backend.store.datasets.contents(workspace, dataset_id)
        return MetricSuggestionPage(items=suggest_metrics(contents, limit), next_cursor=None)

    return await to_thread.run_sync(suggest, limiter=backend.suggestion_slots)


@router.get("/{dataset_id}/confirmed-answers", responses=documented(404))
def list_confirmed_answers(
    dataset_id: str, backend: CurrentBackend, workspace: Workspace, limit: Limit = 50, cursor: Cursor = None
) -> JobPage:
    """Its test set: the jobs whose questions a dry run of a semantic model asks again."""
    store = backend.store
    store.datasets.get(workspace, dataset_id)
    found = store.jobs.page(workspace, limit + 1, last_seen(cursor, "job"), dataset_id=dataset_id, verdict="confirmed")
    return JobPage.of([Job.of(job) for job in found], limit)


def _create(backend: Backend, caller: Caller, body: DatasetRequest) -> stored.Dataset:
    store, workspace = backend.store, caller.workspace
    first = ModelContent(Calendar(fiscal_year_start=body.fiscal_year_start, time_zone=body.time_zone))
    if body.source_id is None:
        return store.datasets.create(workspace, body.name, body.table_ids or [], first, caller.key_id)
    # Only admins choose what of a source the workspace may see.
    check_role(caller, "admin")
    schedule = turns(Schedule(refresh_seconds=body.refresh_seconds), backend.settings)
    importer = Importer(backend.settings, store)
    names = list(dict.fromkeys(body.tables or importer.tables_of(workspace, body.source_id, body.schema_name)))
    if not names:
        raise Refusal(422, "source_table_missing", "The schema has no tables or views.")
    stored.refuse_too_many(len(names))
    with importer.snapshot(workspace, body.source_id, body.schema_name, names, is_live=body.mode == "live") as arrivals:
        return store.datasets.create_imported(workspace, body.name, arrivals, schedule, first, caller.key_id)


def _imported(dataset: stored.Dataset) -> Import:
    if dataset.imported is None:
        detail = f"Dataset '{dataset.id}' has no source. Give its tables new versions one by one."
        raise Refusal(409, "dataset_not_imported", detail)
    return dataset.imported


def _refuse_if_used(saved: list[DependentQuestion]) -> None:
    if saved:
        raise in_use("dataset", [f"the saved question {shown(each.name)} ({each.id})" for each in saved])
