"""The HTTP application. With no Redis set, it runs a worker too."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.metadata import version
from typing import Any

from anyio import to_thread
from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Route

from tabletrace.answering import Answerer
from tabletrace.settings import Settings
from tabletrace.store.queue import JobQueue
from tabletrace.store.store import Store
from tabletrace_app.access.callers import Callers
from tabletrace_app.access.guard import Guard
from tabletrace_app.access.roles import MCP_PATH
from tabletrace_app.agents.endpoint import McpEndpoint
from tabletrace_app.backend import Backend
from tabletrace_app.bodies.intake import Intake
from tabletrace_app.console import serving as console
from tabletrace_app.full_disk import FullDisk
from tabletrace_app.monitoring.metrics import CountRequests
from tabletrace_app.openapi import complete
from tabletrace_app.problems import documented, handle_problems
from tabletrace_app.routes import (
    access,
    batches,
    catalogs,
    critiques,
    datasets,
    events,
    evidence,
    feedback,
    health,
    imports,
    jobs,
    misses,
    policies,
    queue,
    results,
    saved_questions,
    semantic_models,
    skills,
    sources,
    suggestions,
    tables,
    webhooks,
)
from tabletrace_workers.answerer import new_engine
from tabletrace_workers.chores import tidying
from tabletrace_workers.worker import working


class Gateway(FastAPI):
    def openapi(self) -> dict[str, Any]:
        return complete(super().openapi())


def create_gateway(settings: Settings, store: Store) -> Gateway:
    """The store must have been migrated."""
    callers = Callers(store.keys, store.tokens)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as running:
            # Known from the start, so that /healthz can answer to any Host while the database is away.
            await callers.has_keys()
            with store.database.making_room():
                engine = new_engine(settings, store.warehouses)
            job_queue = await running.enter_async_context(JobQueue.open(settings))
            await running.enter_async_context(tidying(store))
            store.embeddings.prepare()
            if settings.embedded:
                await running.enter_async_context(working(settings, store, job_queue, engine))
            else:
                await to_thread.run_sync(store.reseal)
            intake = Intake(settings, store)
            app.state.backend = Backend(settings, store, job_queue, engine, intake, callers, Answerer(engine=engine))
            yield

    app = Gateway(
        title="Tabletrace",
        summary="Answers questions about tables, with the plan, SQL and evidence behind each answer.",
        version=version("tabletrace"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        responses=documented(403),
        generate_unique_id_function=lambda route: route.name,
    )
    data = (tables, suggestions, datasets, semantic_models, catalogs, policies)
    asking = (jobs, results, evidence, events, batches, saved_questions, feedback, misses)
    for resource in (*data, *asking, sources, imports, skills, critiques, access, webhooks, queue):
        app.include_router(resource.router, responses=documented(422, 503, 507))
    app.include_router(health.router)
    app.routes.append(Route(MCP_PATH, McpEndpoint(app, settings.max_request_bytes), methods=["POST"]))
    app.include_router(console.router)
    handle_problems(app)
    app.add_middleware(Guard, settings, callers, store)
    app.add_middleware(FullDisk, store.database)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=("GET", "POST", "PUT", "PATCH", "DELETE"),
            allow_headers=(
                "Authorization",
                "Idempotency-Key",
                "If-Match",
                "If-None-Match",
                "Last-Event-ID",
                "Mcp-Method",
                "Mcp-Name",
                "Mcp-Protocol-Version",
                "X-Request-Id",
            ),
            expose_headers=(
                "Content-Disposition",
                "ETag",
                "Location",
                "Retry-After",
                "Tabletrace-Data-Read-At",
                "Tabletrace-Stale",
                "X-Request-Id",
            ),
        )
    app.add_middleware(CountRequests)
    return app
