"""A job's steps as server-sent events. They are read from the database, so any gateway can go on from any of them."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Header, Response
from fastapi.responses import StreamingResponse
from fastapi.sse import format_sse_event

from tabletrace.resources import Job
from tabletrace.store import jobs as stored
from tabletrace.store.database import OUTAGE
from tabletrace.store.errors import NotFound
from tabletrace.store.events import JobStep, audience_topic, steps_topic
from tabletrace.store.store import Store
from tabletrace_app.access.callers import Caller
from tabletrace_app.backend import Backend, CurrentBackend, CurrentCaller
from tabletrace_app.jobs.waiting import LOOK_AGAIN_SECONDS
from tabletrace_app.problems import Problem, Refusal, documented, problem_for
from tabletrace_app.schemas.jobs import JobState

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

_MEDIA_TYPE = "text/event-stream"
_END = "end"
_QUIET_SECONDS = 15
# The second header keeps nginx from holding events back.
_HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
_DATA = {"status": JobState, "step": JobStep, "end": Job, "problem": Problem}


def _event_schema(name: str) -> dict[str, object]:
    content = {"$ref": f"#/components/schemas/{_DATA[name].__name__}"}
    data = {"type": "string", "contentMediaType": "application/json", "contentSchema": content}
    fields = {"event": {"const": name}, "id": {"type": "string"}, "data": data}
    return {"type": "object", "required": ["event", "data"], "properties": fields}


@router.get(
    "/{job_id}/events",
    response_class=StreamingResponse,
    responses={
        200: {"content": {_MEDIA_TYPE: {"schema": {"oneOf": list(map(_event_schema, _DATA))}}}},
        204: {"description": "The client has had the last event. This stops a browser from connecting again."},
        **documented(404),
    },
)
async def get_job_events(
    job_id: str,
    backend: CurrentBackend,
    caller: CurrentCaller,
    last_event_id: Annotated[
        str, Header(alias="Last-Event-ID", pattern=f"^({_END}|[0-9]{{0,9}})$", description="Where to go on from.")
    ] = "",
) -> Response:
    """Streams `status` while the job is unfinished, a `step` for each step, and `end` with the job.

    Refused and abandoned steps come too. Those that were taken while the database was down are only in the trace.
    """
    await to_thread.run_sync(backend.store.jobs.get, caller.workspace, job_id)
    if last_event_id == _END:
        return Response(status_code=204)
    events = _events(backend, caller, job_id, int(last_event_id or 0))
    return StreamingResponse(events, media_type=_MEDIA_TYPE, headers=_HEADERS)


def _read(store: Store, workspace: str, job_id: str, position: int) -> tuple[stored.Job, dict[int, JobStep]]:
    """The job first: if it had ended by then, these are all its steps."""
    return store.jobs.get(workspace, job_id), store.events.after(workspace, job_id, position)


async def _events(backend: Backend, caller: Caller, job_id: str, position: int) -> AsyncIterator[bytes]:
    told, spoke_at = None, time.monotonic()
    with backend.queue.watching(job_id, steps_topic(job_id)) as news:
        while not backend.closing:
            news.clear()
            try:
                job, steps = await to_thread.run_sync(_read, backend.store, caller.workspace, job_id, position)
                await backend.callers.confirm(caller)
            except (NotFound, Refusal) as error:
                yield format_sse_event(event="problem", data_str=bytes(problem_for(error).body).decode())
                return
            except OUTAGE:
                # The stream is kept, since a browser that came back to a 503 would not try again.
                pass
            else:
                if not job.ended and told != (state := JobState(status=job.status, attempts=job.attempts)):
                    told = state
                    yield format_sse_event(event="status", data_str=state.model_dump_json())
                for number, step in steps.items():
                    yield format_sse_event(event="step", id=str(number), data_str=step.model_dump_json())
                position = max(steps, default=position)
                if job.ended:
                    yield format_sse_event(event="end", id=_END, data_str=Job.of(job).model_dump_json())
                    return
            await backend.queue.announce(audience_topic(job_id))
            if time.monotonic() - spoke_at > _QUIET_SECONDS:
                spoke_at = time.monotonic()
                yield format_sse_event(comment="waiting")
            with suppress(TimeoutError):
                await asyncio.wait_for(news.wait(), LOOK_AGAIN_SECONDS)
