"""The service that an evaluation asks: a running one, or a private one inside this process."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import httpx
from anyio import to_thread

from tabletrace.calibration import Calibration
from tabletrace.evaluation.errors import EvaluationError
from tabletrace.evaluation.service import Service
from tabletrace.llm.client import ModelClient
from tabletrace.llm.errors import ModelError
from tabletrace.llm.transport import direct_mounts
from tabletrace.settings import Settings
from tabletrace.store.calibrations import StoredCalibrations
from tabletrace.store.store import Store
from tabletrace_app.gateway import create_gateway
from tabletrace_app.startup.store import migrated_store

_TIMEOUT = httpx.Timeout(660, connect=10, pool=None)
"""Longer than a service may take to read an upload."""


@asynccontextmanager
async def remote_service(url: str, key: str | None) -> AsyncIterator[Service]:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or not 0 < (address.port or 80) < 2**16:
        raise EvaluationError("--url must be an HTTP address, such as http://127.0.0.1:8000.")
    key = (key or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise EvaluationError("the key may hold only printable ASCII characters.")
    async with httpx.AsyncClient(
        base_url=address.copy_with(path=address.path.rstrip("/").removesuffix("/v1")),
        headers={"Authorization": f"Bearer {key}"} if key else {},
        timeout=_TIMEOUT,
        mounts=direct_mounts(address),
        limits=httpx.Limits(max_connections=None),
    ) as http:
        yield Service(http, str(address.copy_with(username=None, password=None, query=None)))


@asynccontextmanager
async def private_service(
    settings: Settings, data_dir: Path, concurrency: int, calibrations: Sequence[Calibration] = ()
) -> AsyncIterator[Service]:
    """The whole embedded service, on a store of its own and with no socket, so that it answers as a real one does."""
    own = {"data_dir": data_dir, "database_url": None, "redis_url": None, "rate_limit_per_minute": None}
    settings = settings.model_copy(
        update={**own, "worker_slots": concurrency, "drain_seconds": 0, "skill_approval": False}
    )
    with migrated_store(settings) as store:
        for calibration in calibrations:
            StoredCalibrations(store.database).put(calibration)
        gateway = create_gateway(settings, store)
        transport = httpx.ASGITransport(gateway, raise_app_exceptions=False)
        async with (
            gateway.router.lifespan_context(gateway),
            httpx.AsyncClient(transport=transport, base_url="http://localhost") as http,
        ):
            if settings.llm_url:
                await to_thread.run_sync(_ready_skills, store)
            yield Service(http, "the service in this process", is_private=True)


async def model_name(model: ModelClient) -> str:
    try:
        return (await model.describe()).name
    except ModelError as error:
        raise EvaluationError(error.detail) from None


def _ready_skills(store: Store) -> None:
    """Otherwise the first questions would find their skills by words, and the later ones by meaning."""
    store.embeddings.wait()
    store.embeddings.prepare(download=True)
    store.embeddings.wait()
    while store.keep_skills_ready():
        pass
