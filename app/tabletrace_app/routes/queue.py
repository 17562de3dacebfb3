"""The queue, for a workspace's admin."""

from fastapi import APIRouter

from tabletrace_app.backend import CurrentBackend, Workspace
from tabletrace_app.monitoring.queue_health import QueueHealth, queue_health

router = APIRouter(prefix="/v1/admin/queue", tags=["service"])


@router.get("")
async def get_queue(backend: CurrentBackend, workspace: Workspace) -> QueueHealth:
    """The workspace's unfinished jobs, the workers, and any part for which jobs are waiting."""
    return await queue_health(backend.store, backend.queue, workspace)
