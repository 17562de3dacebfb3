"""A dataset's semantic model: read, draft, replace, list its versions and go back to one."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Header, Query, Request, Response

from tabletrace.query.metrics.reading import read_model
from tabletrace.semantics.declared import ModelError, kind_of
from tabletrace.semantics.drafting import draft_model
from tabletrace.store import dataset_models as stored
from tabletrace_app.access.auditing import note_changed, note_dry_run
from tabletrace_app.access.callers import Caller
from tabletrace_app.backend import Backend, CurrentBackend, CurrentCaller, Workspace
from tabletrace_app.bodies.limits import limited
from tabletrace_app.changes.model_effects import effects_of
from tabletrace_app.json_route import JsonRoute
from tabletrace_app.problems import Refusal, documented
from tabletrace_app.schemas.datasets import ModelDocument, ModelReport, ModelVersion, ModelVersionPage
from tabletrace_app.schemas.pages import Cursor, Limit, last_version
from tabletrace_app.schemas.versions import Rollback, Version, entity_tag, is_current

router = APIRouter(prefix="/v1/datasets/{dataset_id}/semantic-model", tags=["datasets"], route_class=JsonRoute)

_MODEL_BODY = {
    "requestBody": {
        "required": True,
        "content": {
            "application/json": {"schema": {"$ref": "#/components/schemas/ModelDocument"}},
            "application/yaml": {"schema": {"type": "string"}},
        },
    }
}


@router.get("", responses=documented(404))
async def get_dataset_model(
    dataset_id: str, response: Response, backend: CurrentBackend, workspace: Workspace, version: Version = None
) -> ModelDocument:
    """In Tabletrace's own form, which PUT takes back. A metric that is not honoured has `refused`, with the reason.

    Where the latest version declares nothing and no `version` is asked for, it is the draft.
    """
    found = await to_thread.run_sync(backend.store.datasets.version, workspace, dataset_id, version)
    if version is None and not found.content.document:
        return await draft_dataset_model(dataset_id, response, backend, workspace)
    response.headers["ETag"] = entity_tag(found.version)
    return ModelDocument(found.content.document)


@router.get("/draft", responses=documented(404))
async def draft_dataset_model(
    dataset_id: str,
    response: Response,
    backend: CurrentBackend,
    workspace: Workspace,
    row_filters: Annotated[bool, Query(description="Whether rows flagged as deleted or as tests are left out.")] = True,
) -> ModelDocument:
    """A model drafted from the tables, to review and to PUT. It changes nothing."""

    def draft() -> ModelDocument:
        dataset = backend.store.datasets.get(workspace, dataset_id)
        latest = backend.store.tables.latest(workspace, [each.id for each in dataset.tables])
        versions = [latest[each.id].called(each.name) for each in dataset.tables if each.id in latest]
        with backend.store.cache.opened(versions) as tables:
            document = draft_model(tables, row_filters=row_filters).document()
        response.headers.update({"ETag": entity_tag(dataset.model_version), "Tabletrace-Draft": "true"})
        # A model's calendar wins over its dataset's, and a guess must not.
        settled = dataset.calendar.model_dump(exclude_none=True)
        return ModelDocument({name: value for name, value in document.items() if name not in settled})

    return await to_thread.run_sync(draft, limiter=backend.suggestion_slots)


@router.put("", openapi_extra=_MODEL_BODY, responses=documented(404, 412, 413))
async def put_dataset_model(
    dataset_id: str,
    request: Request,
    backend: CurrentBackend,
    caller: CurrentCaller,
    dry_run: Annotated[
        bool, Query(description="Checks the model, tests it on the confirmed answers, and changes nothing.")
    ] = False,
    if_match: Annotated[
        str | None, Header(alias="If-Match", description="The `ETag` that the edit was made on.")
    ] = None,
) -> ModelReport:
    """Takes dbt's semantic_manifest.json, or Tabletrace's YAML or JSON. Earlier jobs keep the version they pinned."""
    note_dry_run(request, dry_run)
    datasets, limit = backend.store.datasets, backend.settings.max_request_bytes
    contents = await to_thread.run_sync(datasets.contents, caller.workspace, dataset_id)
    too_large = Refusal(413, "body_too_large", f"The body is larger than {limit:,} bytes.")
    body = b"".join([chunk async for chunk in limited(request, limit, too_large)])
    if not body.strip():
        raise Refusal(422, "invalid_model", "The body is empty. To remove every definition, send {}.")
    try:
        read = await to_thread.run_sync(read_model, body, contents.tables)
    except ModelError as error:
        raise Refusal(422, "invalid_model", str(error)) from None

    def replaced(latest: stored.ModelVersion) -> stored.ModelContent:
        if not is_current(if_match, latest.version):
            detail = f"The model is now at version {latest.version}. Read it again, and redo the edit."
            raise Refusal(412, "model_changed", detail)
        content = stored.ModelContent(latest.content.calendar, read.model.document(), list(read.unsupported))
        # What GET gave of a manifest no longer says what was left out of it.
        return latest.content if content.document == latest.content.document and not read.unsupported else content

    if dry_run:
        latest = await to_thread.run_sync(datasets.version, caller.workspace, dataset_id)
        content = replaced(latest)
        effects = await effects_of(backend, caller.workspace, contents, replace(contents, model=content.in_force()))
        return _report(latest.version, content, content != latest.content).model_copy(update={"effects": effects})
    return await to_thread.run_sync(_changed, backend, caller, request, dataset_id, replaced)


@router.get("/versions", responses=documented(404))
def list_model_versions(
    dataset_id: str, backend: CurrentBackend, workspace: Workspace, limit: Limit = 50, cursor: Cursor = None
) -> ModelVersionPage:
    found = backend.store.datasets.history(workspace, dataset_id, limit + 1, last_version(cursor))
    items = [ModelVersion.of(each) for each in found[:limit]]
    return ModelVersionPage(items=items, next_cursor=f"v{items[-1].version}" if len(found) > limit else None)


@router.post("/rollback", responses=documented(404, 413))
def roll_back_model(
    dataset_id: str, body: Rollback, request: Request, backend: CurrentBackend, caller: CurrentCaller
) -> ModelReport:
    """Makes a new version with an earlier one's model, time zone and fiscal year."""
    earlier = backend.store.datasets.version(caller.workspace, dataset_id, body.version).content
    return _changed(backend, caller, request, dataset_id, lambda _: replace(earlier, restored_from=body.version))


def _changed(
    backend: Backend,
    caller: Caller,
    request: Request,
    dataset_id: str,
    change: Callable[[stored.ModelVersion], stored.ModelContent],
) -> ModelReport:
    datasets = backend.store.datasets
    now, is_new = datasets.edit(caller.workspace, dataset_id, None, None, change, caller.key_id)
    before = datasets.version(caller.workspace, dataset_id, now.version - 1) if is_new else now
    old, new = ({**dict(each.content.calendar), **each.content.document} for each in (before, now))
    note_changed(request, [name for name in old | new if old.get(name) != new.get(name)])
    return _report(now.version, now.content, is_new)


def _report(version: int, content: stored.ModelContent, is_new: bool) -> ModelReport:
    metrics = [name for name, metric in content.in_force().metrics.items() if kind_of(metric) != "refused"]
    return ModelReport(version=version, changed=is_new, metrics=metrics, unsupported=content.unsupported)
