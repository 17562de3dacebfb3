"""What a request is told of a job that it started, or of one that has no result to give."""

from functools import partial

from fastapi import Response

from tabletrace.resources import Job
from tabletrace.store import jobs as stored
from tabletrace_app.access.callers import Caller
from tabletrace_app.backend import Backend
from tabletrace_app.jobs.waiting import awaited
from tabletrace_app.problems import Refusal, documented

ACCEPTED = "Accepted, and not known to have ended."
JOB_REPLIES = documented(404, 409, 413) | {200: {"model": Job, "description": "Ended within `wait`."}}


async def job_reply(
    job: stored.Job, response: Response, backend: Backend, caller: Caller, wait: float | None, *, is_new: bool
) -> Job:
    """The reply to a request that started a job. A new job is put in the queue."""
    enqueue = partial(backend.queue.enqueue, job.id) if is_new else None
    if wait and not job.ended:
        job = await awaited(backend, caller, backend.store.jobs.get, job.id, wait, start=enqueue)
    elif enqueue:
        await enqueue()
    if wait is not None and job.ended:
        response.status_code = 200
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return Job.of(job)


def no_result(job: stored.Job) -> Refusal:
    if not job.ended:
        return Refusal(409, "job_not_ended", f"Job '{job.id}' is still {job.status}.")
    if job.result is not None:
        return Refusal(409, "no_result", f"Job '{job.id}' has no result table: {job.result.answer}")
    ending = f"failed: {job.error.detail}" if job.error else "was cancelled."
    return Refusal(409, "no_result", f"Job '{job.id}' {ending}")
