"""How the queue is doing, as data."""

from typing import Literal

from anyio import to_thread
from pydantic import BaseModel, Field

from tabletrace.store.jobs import Lane
from tabletrace.store.presence import WorkerReport
from tabletrace.store.queue import JobQueue
from tabletrace.store.store import Store

Part = Literal["queue", "workers", "model", "storage", "secret_key"]


class LaneHealth(BaseModel):
    lane: Lane
    queued: int
    running: int
    longest_wait_seconds: float = Field(description="How long the oldest queued job has waited.")


class QueueHealth(BaseModel):
    down: list[Part] = Field(description="The parts for which jobs are waiting.")
    lanes: list[LaneHealth] = Field(description="This workspace's jobs.")
    workers: list[WorkerReport] = Field(description="They serve every workspace.")


def parts_down(workers: list[WorkerReport] | None) -> list[Part]:
    """The model is down when some worker can reach none of its servers."""
    if workers is None:
        return ["queue"]
    if not workers:
        return ["workers"]
    return ["model"] if any(worker.model_servers and not worker.model_servers_up for worker in workers) else []


def store_parts_down(store: Store) -> list[Part]:
    """Blocks, and raises if the database is away."""
    is_down: dict[Part, bool] = {"secret_key": store.lacks_key(), "storage": not store.has_room()}
    return [part for part in is_down if is_down[part]]


async def queue_health(store: Store, queue: JobQueue, workspace: str) -> QueueHealth:
    backlogs = await to_thread.run_sync(store.attempts.backlog, workspace)
    workers = await queue.workers()
    lanes = [
        LaneHealth(
            lane=lane,
            queued=backlog.queued,
            running=backlog.running,
            longest_wait_seconds=round(backlog.longest_wait, 3),
        )
        for lane, backlog in backlogs.items()
    ]
    return QueueHealth(down=parts_down(workers), lanes=lanes, workers=workers or [])
