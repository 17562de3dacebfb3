"""Whether the service is up, and how it is doing."""

from typing import Literal

from anyio import to_thread
from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, Field

from tabletrace.store.database import OUTAGE
from tabletrace_app.backend import CurrentBackend
from tabletrace_app.monitoring.metrics import note_backlog, note_workers
from tabletrace_app.monitoring.queue_health import Part, parts_down, store_parts_down
from tabletrace_app.problems import Refusal, documented

router = APIRouter(tags=["service"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Readiness(Health):
    database: Literal["sqlite", "postgresql"]
    queue: Literal["memory", "redis"]
    workers: int = Field(description="The worker processes that are alive. With none, jobs wait.")
    down: list[Part] = Field(
        description="`workers` or `model`: jobs are accepted, and wait. `storage`: a disk is full, so only reading and "
        "deleting work. `secret_key`: some stored secret is under a key that this process does not have."
    )
    retrieval: Literal["hybrid", "lexical"] = Field(description="How this process finds skills.")
    embedding_model: str | None
    retrieval_detail: str | None = Field(description="Why retrieval is lexical.")


@router.get("/healthz")
async def get_health() -> Health:
    """Answers whenever the process is alive."""
    return Health()


@router.get("/readyz", responses=documented(503))
async def get_readiness(backend: CurrentBackend) -> Readiness:
    """503 if the database or the queue is down. What the gateway can do without is named in `down`."""
    database = backend.store.database
    workers = await backend.queue.workers()
    try:
        down = await to_thread.run_sync(store_parts_down, backend.store)
    except OUTAGE:
        also = " Neither is Redis." if workers is None else ""
        raise Refusal(503, "database_unavailable", f"The database is not available.{also}") from None
    if workers is None:
        raise Refusal(503, "queue_unavailable", "Redis is not available. Accepted jobs wait until it is back.")
    embeddings = backend.store.embeddings
    embeddings.prepare()
    model = embeddings.model
    return Readiness(
        database="sqlite" if database.is_sqlite else "postgresql",
        queue="memory" if backend.settings.embedded else "redis",
        workers=len(workers),
        down=[*parts_down(workers), *down],
        retrieval="hybrid" if model else "lexical",
        embedding_model=model,
        retrieval_detail=None if model else embeddings.absence,
    )


@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(backend: CurrentBackend) -> Response:
    """Prometheus metrics."""
    try:
        note_backlog(await to_thread.run_sync(backend.store.attempts.backlog))
    except OUTAGE:
        note_backlog(None)
    workers = await backend.queue.workers()
    note_workers(None if workers is None else len(workers))
    return Response(await to_thread.run_sync(generate_latest), media_type=CONTENT_TYPE_LATEST)
