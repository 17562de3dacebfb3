"""Saved questions: save, list, rename, move, delete, run, and read as a file."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import JsonValue

from tabletrace.datasets.contents import Contents
from tabletrace.options import Options
from tabletrace.plans.errors import Interrupted
from tabletrace.resources import Job
from tabletrace.result import Result
from tabletrace.saved.binding import Binding, bind
from tabletrace.saved.metric_queries import bound_query, metric_template
from tabletrace.saved.parameters import RESERVED_NAMES
from tabletrace.saved.saving import make_template
from tabletrace.saved.template import Template
from tabletrace.store import saved_questions as stored
from tabletrace.store.datasets import no_dataset
from tabletrace.store.jobs import Job as StoredJob
from tabletrace.store.jobs import Submission
from tabletrace.store.pins import Alias
from tabletrace.store.store import Store
from tabletrace.store.tables import TableVersion
from tabletrace.store.views import View
from tabletrace_app.access.callers import Caller
from tabletrace_app.backend import Backend, CurrentBackend, CurrentCaller, Workspace
from tabletrace_app.exports.downloads import Format, Held, download, in_every_format
from tabletrace_app.exports.saved_results import SECONDS, Current, compute, entity_tag, is_unchanged
from tabletrace_app.jobs.corrections import corrections_of, refuse_rejected_job, with_taught
from tabletrace_app.jobs.replies import ACCEPTED, JOB_REPLIES, job_reply, no_result
from tabletrace_app.jobs.saved_for_tokens import view_of_saved, without_hidden_values
from tabletrace_app.jobs.saved_problems import problem_of, refuse_rejected_origin
from tabletrace_app.jobs.saved_tables import as_modelled, dataset_of, latest_as, moved_to, versions_for
from tabletrace_app.jobs.scoping import compiled, confined, on_dataset
from tabletrace_app.jobs.submitting import IdempotencyKey, refuse_bad_webhook, refuse_beyond_token
from tabletrace_app.jobs.waiting import Wait
from tabletrace_app.json_route import JsonRoute
from tabletrace_app.problems import Refusal, documented
from tabletrace_app.schemas.pages import Cursor, Limit, last_seen
from tabletrace_app.schemas.saved_questions import (
    TODAY,
    Elsewhere,
    RunRequest,
    SavedQuestion,
    SavedQuestionPage,
    SavedQuestionPatch,
    SavedQuestionRequest,
    SavedResult,
)

router = APIRouter(prefix="/v1/saved-questions", tags=["saved questions"], route_class=JsonRoute)

_PARAMETERS = {
    "name": "parameters",
    "in": "query",
    "description": "Each under its own name, as in `?country=France`. Repeat a name to give a list.",
    "style": "form",
    "explode": True,
    "schema": {"type": "object", "additionalProperties": {"type": "string"}},
}
_CACHE_BUSTER = "_"


@router.post("", status_code=201, responses=documented(404, 409, 413))
async def save_question(
    body: SavedQuestionRequest, response: Response, backend: CurrentBackend, workspace: Workspace
) -> SavedQuestion:
    """Saves a job's query or plan. Its literals become parameters, and its relative dates move with today.

    It outlives the job. A table that came inside the job becomes an ordinary, listed one.
    """
    saved = await to_thread.run_sync(_save, backend, workspace, body, limiter=backend.export_slots)
    response.headers["Location"] = f"{router.prefix}/{saved.id}"
    return SavedQuestion.of(saved)


@router.get("")
def list_saved_questions(
    backend: CurrentBackend,
    workspace: Workspace,
    limit: Limit = 50,
    cursor: Cursor = None,
    table_id: Annotated[str | None, Query(description="Only those that read this table.")] = None,
    dataset_id: Annotated[str | None, Query(description="Only those on this dataset.")] = None,
    q: Annotated[str | None, Query(max_length=200, description="Words that its name must all hold.")] = None,
) -> SavedQuestionPage:
    found = backend.store.saved_questions.page(
        workspace, limit + 1, last_seen(cursor, "sq"), table_id=table_id, dataset_id=dataset_id, words=q
    )
    return SavedQuestionPage.of([_checked(backend.store, workspace, saved) for saved in found], limit)


@router.get("/{saved_question_id}", responses=documented(404))
def get_saved_question(saved_question_id: str, backend: CurrentBackend, workspace: Workspace) -> SavedQuestion:
    return _checked(backend.store, workspace, backend.store.saved_questions.get(workspace, saved_question_id))


@router.patch("/{saved_question_id}", responses=documented(404, 409, 413))
def edit_saved_question(
    saved_question_id: str, body: SavedQuestionPatch, backend: CurrentBackend, workspace: Workspace
) -> SavedQuestion:
    """Renames it, moves it, or puts another job's question in its place. Its id stays, for dashboards."""
    store = backend.store
    template = store.saved_questions.get(workspace, saved_question_id).template
    job, other = None, moved_to(store, workspace, template, body) if body.table_ids or body.dataset_id else None
    if body.job_id is not None:
        job, other = _saveable(backend, workspace, body.job_id, fixed_dates=False)
    return _checked(store, workspace, store.saved_questions.edit(workspace, saved_question_id, body.name, other, job))


@router.delete("/{saved_question_id}", status_code=204, responses=documented(404))
def delete_saved_question(saved_question_id: str, backend: CurrentBackend, workspace: Workspace) -> None:
    """Its runs and its tables stay."""
    backend.store.saved_questions.delete(workspace, saved_question_id)
    backend.store.scrub([])


@router.post("/{saved_question_id}/runs", status_code=202, response_description=ACCEPTED, responses=JOB_REPLIES)
async def run_saved_question(
    saved_question_id: str,
    response: Response,
    backend: CurrentBackend,
    caller: CurrentCaller,
    idempotency: IdempotencyKey,
    body: RunRequest | None = None,
    wait: Wait = None,
) -> Job:
    """Starts a job that answers it again on the latest table versions, with no planner and no model."""
    jobs, workspace, body = backend.store.jobs, caller.workspace, body or RunRequest()
    refuse_beyond_token(caller, table_ids=body.table_ids, webhook_url=body.webhook_url)
    if idempotency:
        idempotency = replace(idempotency, request_hash=f"{saved_question_id} {idempotency.request_hash}")
    job = await to_thread.run_sync(jobs.replay, workspace, idempotency) if idempotency else None
    is_new = job is None
    if job is None:
        submission = await to_thread.run_sync(_submission, backend.store, caller, saved_question_id, body)
        refuse_bad_webhook(body.webhook_url, backend.settings)
        job = await to_thread.run_sync(jobs.accept, workspace, replace(submission, idempotency=idempotency))
    return await job_reply(job, response, backend, caller, wait, is_new=is_new)


@router.get(
    "/{saved_question_id}/result",
    response_class=StreamingResponse,
    responses=in_every_format(SavedResult) | {304: {"description": "Not Modified"}} | documented(404, 409),
    openapi_extra={"parameters": [_PARAMETERS]},
)
async def get_saved_question_result(
    saved_question_id: str,
    request: Request,
    backend: CurrentBackend,
    caller: CurrentCaller,
    held: Held,
    format_name: Format = "json",
    today: Annotated[date | None, Query(description=TODAY)] = None,
    if_none_match: Annotated[str | None, Header(alias="If-None-Match", description="An earlier `ETag`.")] = None,
) -> Response:
    """The whole answer on the latest table versions. It starts no job, and a reader's key is enough.

    A list with no rows is an empty table. The `ETag` changes with all that the answer depends on, and a match gives
    304 without running the plan. The parameter `_` is ignored, for tools that defeat caches.
    """
    store, query = backend.store, request.query_params
    given: dict[str, JsonValue] = {
        name: [*query.getlist(name)] for name in query if name not in (*RESERVED_NAMES, _CACHE_BUSTER)
    }
    saved = await to_thread.run_sync(store.saved_questions.get, caller.workspace, saved_question_id)
    today = today or date.today()
    current = await to_thread.run_sync(_current, store, caller, saved, given, today)
    headers = _age_headers(current.versions) | {"Cache-Control": "no-store"}
    if not current.is_live:
        headers |= {"ETag": entity_tag(current, format_name), "Cache-Control": "private, no-cache"}
        if is_unchanged(if_none_match, headers["ETag"]):
            return Response(status_code=304, headers=headers)

    def prepare() -> Response:
        return download(store, held, saved.id, format_name, *compute(backend, held, current, today), headers)

    return await to_thread.run_sync(prepare, limiter=backend.export_slots)


def _bound(
    store: Store,
    caller: Caller,
    saved: stored.SavedQuestion,
    place: Elsewhere,
    given: dict[str, JsonValue],
    today: date,
) -> tuple[Template, Binding, Contents | None, View | None]:
    """As it runs now, its parameters filled in, its dataset as the caller sees it, and for a token the view."""
    view = view_of_saved(store, caller, saved)
    if view and place.dataset_id not in (None, saved.template.dataset_id):
        raise no_dataset(place.dataset_id or "")
    refuse_rejected_origin(store, saved)
    dataset = view.contents if view else dataset_of(store, caller.workspace, saved.template, place)
    template = as_modelled(saved.template, dataset)
    binding = bind(template, given, today)
    return template, without_hidden_values(view, saved, binding, given) if view else binding, dataset, view


def _current(
    store: Store, caller: Caller, saved: stored.SavedQuestion, given: dict[str, JsonValue], today: date
) -> Current:
    workspace, query = caller.workspace, None
    template, binding, dataset, view = _bound(store, caller, saved, Elsewhere(), given, today)
    if dataset and template.metric_query:
        plan, tables = compiled(dataset, query := bound_query(template.metric_query, binding.replay))
        binding, versions = replace(binding, plan=plan), latest_as(store, workspace, tables)
    else:
        versions = versions_for(store, workspace, template, dataset, None)
    versions = [view.confined(each) for each in versions] if view else versions
    skills = corrections_of(store, workspace, store.cache.described(versions), caller.viewer_id)
    return Current(binding, versions, skills, dataset, query)


def _age_headers(versions: Sequence[TableVersion]) -> dict[str, str]:
    """A file has no other place for these. They hold no user's text."""
    ages = [table.age_of_rows for table in versions]
    causes = {
        "refresh_failed": any(age.refresh_failed_at for age in ages),
        "sheet_left_behind": any(age.left_behind for age in ages),
    }
    headers = {"Tabletrace-Data-Read-At": min(age.read_at for age in ages).isoformat().replace("+00:00", "Z")}
    stale = ", ".join(cause for cause, holds in causes.items() if holds)
    return headers | ({"Tabletrace-Stale": stale} if stale else {})


def _checked(store: Store, workspace: str, saved: stored.SavedQuestion) -> SavedQuestion:
    return SavedQuestion.of(saved, problem_of(store, workspace, saved))


def _save(backend: Backend, workspace: str, body: SavedQuestionRequest) -> stored.SavedQuestion:
    job, template = _saveable(backend, workspace, body.job_id, fixed_dates=body.fixed_dates)
    return backend.store.saved_questions.create(workspace, body.name, job.id, job.task, template)


def _saveable(backend: Backend, workspace: str, job_id: str, *, fixed_dates: bool) -> tuple[StoredJob, Template]:
    store = backend.store
    job = store.jobs.with_queries(workspace, job_id)
    if job.result is None:
        raise no_result(job)
    if job.result.outcome != "answered":
        pick = " Pick one of its `alternatives` first." if job.result.alternatives else ""
        raise Refusal(409, "no_result", f"Job '{job.id}' has no answer to save: {job.result.answer}{pick}")
    refuse_rejected_job(store, workspace, job)
    if job.metric_query and job.result.plan:
        tables = store.cache.described(store.jobs.tables(job.id))
        template = metric_template(job.question, job.metric_query, job.result.plan, tables)
    else:
        template = _template(backend, workspace, job, job.result, None if fixed_dates else job.today)
    return job, template.model_copy(update={"dataset_id": job.dataset_id})


def _template(backend: Backend, workspace: str, job: StoredJob, result: Result, today: date | None) -> Template:
    store, question = backend.store, result.understood_as or job.question
    model = store.datasets.model(job.dataset_id, job.model_version) if job.dataset_id and job.model_version else None
    with store.cache.opened(store.jobs.tables(job.id)) as declared:
        tables = with_taught(store, workspace, declared, "", result.query)
        try:
            with backend.engine.open(tables, time.monotonic() + SECONDS) as run:
                return make_template(run, tables, result, question, job.wording, today, model)
        except Interrupted:
            raise Refusal(409, "timeout", f"The plan could not be read within {SECONDS} seconds.") from None


def _submission(store: Store, caller: Caller, saved_id: str, body: RunRequest) -> Submission:
    saved = store.saved_questions.get(caller.workspace, saved_id)
    today = body.today or body.options.today or date.today()
    template, binding, dataset, view = _bound(store, caller, saved, body, body.parameters, today)
    submission = Submission(
        question=binding.question,
        dataset_id=dataset.dataset_id if dataset else None,
        model_version=dataset.model_version if dataset else None,
        task=saved.task,
        # Its user has accepted this reading, however unsure the planner was.
        options=Options(today=today, learn=False, min_confidence=0, timeout_seconds=body.options.timeout_seconds),
        plan=binding.plan,
        thread=binding.wording,
        saved_question_id=saved.id,
        replay=binding.replay,
        metadata=body.metadata,
        webhook_url=body.webhook_url,
    )
    if dataset and template.metric_query:
        query = bound_query(template.metric_query, binding.replay)
        submission = on_dataset(dataset, replace(submission, metric_query=query))
    else:
        versions = versions_for(store, caller.workspace, template, dataset, body.table_ids)
        versions = [view.confined(each) for each in versions] if view else versions
        aliases = {each.id: Alias(each.schema.name, each.definitions) for each in versions}
        submission = replace(submission, table_ids=list(aliases), aliases=aliases)
    return confined(view, caller, submission) if view else submission
