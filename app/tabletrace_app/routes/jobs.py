"""Jobs: submit, wait, list, cancel and delete."""

from dataclasses import replace
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response

from tabletrace.resources import Job
from tabletrace.result import Outcome
from tabletrace.store import jobs as stored
from tabletrace.tables.options import Hints
from tabletrace.trace import Trace
from tabletrace_app.backend import Backend, CurrentBackend, CurrentCaller, Workspace
from tabletrace_app.bodies.uploads import ReceivedFile
from tabletrace_app.jobs.following import following
from tabletrace_app.jobs.replies import ACCEPTED, JOB_REPLIES, job_reply
from tabletrace_app.jobs.scoping import scoped
from tabletrace_app.jobs.submitting import IdempotencyKey, refuse_bad_webhook, refuse_beyond_token, refuse_missing_model
from tabletrace_app.jobs.waiting import Wait, awaited
from tabletrace_app.json_route import INLINE_TABLE, JsonRoute, member_text
from tabletrace_app.problems import Refusal, documented
from tabletrace_app.schemas.jobs import JobPage, JobRequest
from tabletrace_app.schemas.pages import Cursor, Limit, last_seen

router = APIRouter(prefix="/v1/jobs", tags=["jobs"], route_class=JsonRoute)


@router.post("", status_code=202, response_description=ACCEPTED, responses=JOB_REPLIES | documented(409))
async def create_job(
    body: JobRequest,
    request: Request,
    response: Response,
    backend: CurrentBackend,
    caller: CurrentCaller,
    idempotency: IdempotencyKey,
    wait: Wait = None,
) -> Job:
    """Asks a question. The job pins the versions that its tables, and its dataset's model, have now.

    If two of its tables have one name, plans call the second `orders_2`.
    """
    refuse_beyond_token(caller, table_ids=body.table_ids, table=body.table, webhook_url=body.webhook_url)
    jobs = backend.store.jobs
    job = await to_thread.run_sync(jobs.replay, caller.workspace, idempotency) if idempotency else None
    is_new = job is None
    if job is None:
        submission = replace(body.submission(), idempotency=idempotency)
        if body.follows is not None:
            submission = await to_thread.run_sync(following, backend.store, caller, body, submission)
        if submission.dataset_id is not None or caller.viewer:
            (submission,) = await to_thread.run_sync(scoped, backend.store, caller, [submission])
        refuse_missing_model(submission, backend.settings)
        refuse_bad_webhook(submission.webhook_url, backend.settings)
        if body.table is None:
            job = await to_thread.run_sync(jobs.accept, caller.workspace, submission)
        else:
            job = await _accept_with_table(await request.body(), backend, caller.workspace, submission)
    return await job_reply(job, response, backend, caller, wait, is_new=is_new)


@router.get("")
def list_jobs(
    backend: CurrentBackend,
    caller: CurrentCaller,
    limit: Limit = 50,
    cursor: Cursor = None,
    status: stored.Status | None = None,
    table_id: Annotated[str | None, Query(description="Only the jobs that used this table.")] = None,
    batch_id: Annotated[str | None, Query(description="Only this batch's jobs.")] = None,
    saved_question_id: Annotated[str | None, Query(description="Only the runs of this saved question.")] = None,
    dataset_id: Annotated[str | None, Query(description="Only the jobs on this dataset.")] = None,
    outcome: Annotated[Outcome | None, Query(description="Only the jobs whose result has this outcome.")] = None,
    verdict: Annotated[stored.Verdict | None, Query(description="Only the jobs whose feedback says this.")] = None,
    q: Annotated[str | None, Query(max_length=200, description="Words in its question or `understood_as`.")] = None,
) -> JobPage:
    """A token has only its own."""
    found = backend.store.jobs.page(
        caller.workspace,
        limit + 1,
        last_seen(cursor, "job"),
        status=status,
        table_id=table_id,
        batch_id=batch_id,
        saved_question_id=saved_question_id,
        dataset_id=dataset_id,
        outcome=outcome,
        verdict=verdict,
        words=q,
        viewer_id=caller.viewer_id,
    )
    return JobPage.of([Job.of(job) for job in found], limit)


@router.get("/{job_id}", responses=documented(404))
async def get_job(job_id: str, backend: CurrentBackend, caller: CurrentCaller, wait: Wait = None) -> Job:
    return Job.of(await awaited(backend, caller, backend.store.jobs.get, job_id, wait))


@router.get("/{job_id}/trace", responses=documented(404, 410))
def get_job_trace(job_id: str, backend: CurrentBackend, workspace: Workspace) -> Trace:
    """How the answer was reached. It is empty until the job has ended."""
    trace = backend.store.jobs.trace(workspace, job_id)
    if not trace.trajectories and backend.store.jobs.has_lost_trace(job_id):
        detail = f"The trace of '{job_id}' was removed by the retention settings, or with a sheet whose cells it held."
        raise Refusal(410, "trace_expired", detail)
    return trace


@router.post("/{job_id}/cancel", responses=documented(404, 409))
async def cancel_job(job_id: str, backend: CurrentBackend, workspace: Workspace) -> Job:
    job = await to_thread.run_sync(backend.store.jobs.cancel, workspace, job_id)
    await backend.queue.announce_end(job_id)
    return Job.of(job)


@router.delete("/{job_id}", status_code=204, responses=documented(404))
async def delete_job(job_id: str, backend: CurrentBackend, workspace: Workspace) -> None:
    """Stops the job if it is running, and deletes it with its result, its trace and its inline table."""
    removed = await to_thread.run_sync(backend.store.jobs.delete, workspace, job_id)
    await backend.queue.announce_end(job_id)
    await to_thread.run_sync(backend.store.scrub, removed)


async def _accept_with_table(
    whole_body: bytes, backend: Backend, workspace: str, submission: stored.Submission
) -> stored.Job:
    jobs = backend.store.jobs
    async with backend.intake.folder() as folder:
        upload = ReceivedFile(folder / "upload", None, is_json=True)
        await to_thread.run_sync(lambda: upload.path.write_bytes(member_text(whole_body, INLINE_TABLE).encode()))
        return await backend.intake.read(
            upload, Hints(), lambda tables: jobs.accept(workspace, replace(submission, inline_table=tables[0]))
        )
