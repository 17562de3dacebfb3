"""The log of a gateway or a worker, and the ids of requests."""

import logging
import re
import secrets
import sys
import threading
import time
from http import HTTPMethod

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tabletrace.log_context import logged_as
from tabletrace.settings import Settings
from tabletrace_app.monitoring.log_lines import JsonLines, TextLines

logger = logging.getLogger(__name__)

# Not a key, which a client might put in the wrong header.
_REQUEST_ID = re.compile(r"(?!.*tt_)[A-Za-z0-9._=-]{1,100}")
_LOGGED = "tabletrace_logged"


def start_log(settings: Settings) -> None:
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    is_text = settings.log_format == "text" or (settings.log_format == "auto" and sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(TextLines() if is_text else JsonLines())
    # Uvicorn logs a request's crash again, without the request's id.
    handler.addFilter(lambda record: record.name == __name__ or not _was_logged(record))
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler])
    for name in ("tabletrace", "tabletrace_app", "tabletrace_workers"):
        logging.getLogger(name).setLevel(level)
    if level > logging.DEBUG:
        # While Redis is away, pydocket warns with a traceback every second for every slot. The queue says it once.
        logging.getLogger("docket").setLevel(logging.ERROR)
    # Left alone, each of these prints an exception's message or a warning's.
    logging.captureWarnings(True)
    sys.excepthook = lambda _kind, error, _frames: logger.critical("process.crashed", exc_info=error)
    sys.unraisablehook = lambda hook: logger.warning("exception.ignored", exc_info=hook.exc_value)
    threading.excepthook = lambda hook: logger.error("thread.crashed", exc_info=hook.exc_value)


def _was_logged(record: logging.LogRecord) -> bool:
    return bool(record.exc_info and getattr(record.exc_info[1], _LOGGED, False))


def method_of(scope: Scope) -> str:
    return str(scope["method"]) if scope["method"] in HTTPMethod.__members__ else "other"


def route_of(scope: Scope) -> str:
    return str(getattr(scope.get("route"), "path", "other"))


class LogRequests:
    """Gives each request an id, or takes the caller's `X-Request-Id`, and logs its route: a path may hold anything."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        given = Headers(scope=scope).get("x-request-id", "")
        request_id = given if _REQUEST_ID.fullmatch(given) else f"req_{secrets.token_hex(8)}"
        started, status = time.perf_counter(), 500

        async def with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message)["X-Request-Id"] = request_id
            await send(message)

        with logged_as(request_id=request_id):
            try:
                await self._app(scope, receive, with_id)
            except Exception as error:
                logger.exception("request.crashed")
                setattr(error, _LOGGED, True)
                raise
            finally:
                _log_request(scope, status, time.perf_counter() - started)


def _log_request(scope: Scope, status: int, seconds: float) -> None:
    # Polls and probes would drown everything else.
    is_routine = status < 400 and scope["method"] in ("GET", "HEAD", "OPTIONS")
    level = logging.DEBUG if is_routine else logging.INFO if status < 500 else logging.WARNING
    if not logger.isEnabledFor(level):
        return
    caller = scope.get("state", {}).get("caller")
    job_id = scope.get("path_params", {}).get("job_id") if status < 400 else None
    logger.log(
        level,
        "request.answered method=%s route=%s status=%d seconds=%.4f workspace=%s key_id=%s job=%s",
        *(method_of(scope), route_of(scope), status, seconds),
        *(caller and caller.workspace, caller and caller.key_id, job_id),
    )
