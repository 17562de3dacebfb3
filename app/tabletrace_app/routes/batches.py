"""Batches: submit, follow, export, cancel and delete."""

from anyio import to_thread
from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from tabletrace.resources import BatchSummary
from tabletrace.store import batches as stored
from tabletrace_app.backend import Backend, CurrentBackend, CurrentCaller, Workspace
from tabletrace_app.exports.batches import download_batch
from tabletrace_app.exports.downloads import Format, Held, in_every_format
from tabletrace_app.jobs.replies import ACCEPTED
from tabletrace_app.jobs.scoping import scoped
from tabletrace_app.jobs.submitting import IdempotencyKey, refuse_bad_webhook, refuse_missing_model
from tabletrace_app.jobs.waiting import Wait, awaited
from tabletrace_app.json_route import JsonRoute
from tabletrace_app.problems import documented
from tabletrace_app.schemas.batches import Batch, BatchExport, BatchPage, BatchRequest
from tabletrace_app.schemas.pages import Cursor, Limit, last_seen

router = APIRouter(prefix="/v1/batches", tags=["batches"], route_class=JsonRoute)

# Nothing announces a batch's end.
_LOOK_AGAIN_SECONDS = 0.5


@router.post(
    "",
    status_code=202,
    response_description=ACCEPTED,
    responses={200: {"model": Batch, "description": "Ended within `wait`."}, **documented(404, 413)},
)
async def create_batch(
    body: BatchRequest,
    response: Response,
    backend: CurrentBackend,
    caller: CurrentCaller,
    idempotency: IdempotencyKey,
    wait: Wait = None,
) -> Batch:
    """Asks up to 1,000 questions, each as a job. They wait in a lane of their own, and hold up no other job."""
    batches, workspace = backend.store.batches, caller.workspace
    batch = await to_thread.run_sync(batches.replay, workspace, idempotency) if idempotency else None
    if batch is None:
        submissions = await to_thread.run_sync(scoped, backend.store, caller, body.submissions())
        for submission in submissions:
            refuse_missing_model(submission, backend.settings)
        refuse_bad_webhook(body.webhook_url, backend.settings)
        batch = await to_thread.run_sync(
            batches.accept, workspace, submissions, body.metadata, body.webhook_url, idempotency
        )
        await backend.queue.enqueue_many(await to_thread.run_sync(batches.job_ids, batch.id), "batch")
    if wait and not batch.ended:
        batch = await awaited(backend, caller, batches.get, batch.id, wait, _LOOK_AGAIN_SECONDS)
    if wait is not None and batch.ended:
        response.status_code = 200
    response.headers["Location"] = f"{router.prefix}/{batch.id}"
    return await _with_job_ids(backend, batch)


@router.get("")
def list_batches(backend: CurrentBackend, workspace: Workspace, limit: Limit = 50, cursor: Cursor = None) -> BatchPage:
    found = backend.store.batches.page(workspace, limit + 1, last_seen(cursor, "bat"))
    return BatchPage.of([BatchSummary(**vars(batch)) for batch in found], limit)


@router.get("/{batch_id}", responses=documented(404))
async def get_batch(batch_id: str, backend: CurrentBackend, caller: CurrentCaller, wait: Wait = None) -> Batch:
    batch = await awaited(backend, caller, backend.store.batches.get, batch_id, wait, _LOOK_AGAIN_SECONDS)
    return await _with_job_ids(backend, batch)


@router.get(
    "/{batch_id}/result",
    response_class=StreamingResponse,
    responses=in_every_format(BatchExport) | documented(404),
)
async def get_batch_result(
    batch_id: str, backend: CurrentBackend, workspace: Workspace, held: Held, format_name: Format = "json"
) -> StreamingResponse:
    """Every job of the batch as it stands, in the order of the questions. JSON has each job whole.

    One that feedback has rejected is given as `ambiguous`.
    """
    batch = await to_thread.run_sync(backend.store.batches.get, workspace, batch_id)
    return await to_thread.run_sync(
        download_batch, backend.store, held, batch, format_name, limiter=backend.export_slots
    )


@router.post("/{batch_id}/cancel", responses=documented(404, 409))
async def cancel_batch(batch_id: str, backend: CurrentBackend, workspace: Workspace) -> Batch:
    """Cancels the jobs that have not ended. The others keep their results."""
    for job_id in await to_thread.run_sync(backend.store.batches.cancel, workspace, batch_id):
        await backend.queue.announce_end(job_id)
    return await _with_job_ids(backend, await to_thread.run_sync(backend.store.batches.get, workspace, batch_id))


@router.delete("/{batch_id}", status_code=204, responses=documented(404))
async def delete_batch(batch_id: str, backend: CurrentBackend, workspace: Workspace) -> None:
    """Stops the batch, and deletes it with its jobs."""
    for job_id in await to_thread.run_sync(backend.store.batches.delete, workspace, batch_id):
        await backend.queue.announce_end(job_id)
    await to_thread.run_sync(backend.store.scrub, [])


async def _with_job_ids(backend: Backend, batch: stored.Batch) -> Batch:
    return Batch(**vars(batch), job_ids=await to_thread.run_sync(backend.store.batches.job_ids, batch.id))
