"""The gateway's figures, for Prometheus."""

import time
from collections.abc import Mapping

from prometheus_client import Counter, Gauge, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tabletrace.store.attempts import Backlog
from tabletrace.store.jobs import Lane
from tabletrace_app.monitoring.logs import method_of, route_of

_REQUESTS = Counter("tabletrace_http_requests", "Requests answered.", ["method", "route", "status"])
_SECONDS = Histogram("tabletrace_http_request_seconds", "The time to answer, waiting included.", ["method", "route"])
_UNFINISHED = Gauge("tabletrace_jobs_unfinished", "Jobs that have not ended, in the whole service.", ["status"])
_QUEUE_DEPTH = Gauge("tabletrace_queue_depth", "Queued jobs, in the whole service.", ["lane"])
_QUEUE_AGE = Gauge("tabletrace_queue_age_seconds", "How long the oldest queued job has waited.", ["lane"])
_WORKERS = Gauge("tabletrace_workers", "The worker processes that are alive.")
_UP = Gauge("tabletrace_part_up", "Whether the database and the queue answer.", ["part"])


def note_backlog(backlogs: Mapping[Lane, Backlog] | None) -> None:
    """None if the database is away. The figures then go, rather than stand still."""
    _UP.labels("database").set(backlogs is not None)
    if backlogs is None:
        for gauge in (_UNFINISHED, _QUEUE_DEPTH, _QUEUE_AGE):
            gauge.clear()
        return
    _UNFINISHED.labels("queued").set(sum(backlog.queued for backlog in backlogs.values()))
    _UNFINISHED.labels("running").set(sum(backlog.running for backlog in backlogs.values()))
    for lane, backlog in backlogs.items():
        _QUEUE_DEPTH.labels(lane).set(backlog.queued)
        _QUEUE_AGE.labels(lane).set(backlog.longest_wait)


def note_workers(count: int | None) -> None:
    """None if the queue is away."""
    _UP.labels("queue").set(count is not None)
    _WORKERS.set(float("nan") if count is None else count)


class CountRequests:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status = time.perf_counter(), 500

        async def noting_status(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
            await send(message)

        try:
            await self._app(scope, receive, noting_status)
        finally:
            # Labels come from fixed sets, or any client could make the list of series grow without end.
            method, route = method_of(scope), route_of(scope)
            _REQUESTS.labels(method, route, status).inc()
            _SECONDS.labels(method, route).observe(time.perf_counter() - started)
