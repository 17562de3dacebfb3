"""Errors as RFC 9457 problem documents, each with a stable code."""

import json
import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from tabletrace.saved.template import SavedError
from tabletrace.store.database import OUTAGE
from tabletrace.store.disk import is_disk_full
from tabletrace.store.errors import Conflict, NotFound, OverQuota, StoreError
from tabletrace.tables.errors import TableError

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")
_LISTED_FAULTS = 10
_RETRY = {"Retry-After": "2"}
_RETRY_LATER = {"Retry-After": "5"}
_EXAMPLES = {
    401: ("key_required", "Send an API key, as in `Authorization: Bearer tt_…`."),
    403: ("role_required", "This needs the role 'member', and the key has 'reader'."),
    404: ("table_not_found", "There is no table 'tbl_1'."),
    409: ("job_not_ended", "Job 'job_1' is still running."),
    410: ("trace_expired", "The trace of 'job_1' was removed by the service's retention settings."),
    412: ("table_changed", "Table 'tbl_1' has changed. Read it again, and redo the edit."),
    413: ("body_too_large", "The body is larger than 33,554,432 bytes."),
    422: ("invalid_request", "question: Field required"),
    429: ("queue_full", "The workspace may have 10,000 unfinished interactive jobs."),
    502: ("source_unreachable", "The source database could not be reached."),
    503: ("database_unavailable", "The database is not available. Try again."),
    504: ("source_too_slow", "The source database did not answer in time."),
    507: ("storage_full", "The service's disk is full. Delete tables or jobs, or give it more room."),
}


class Fault(BaseModel):
    location: str = Field(examples=["options.effort"])
    message: str


class Problem(BaseModel):
    """Its reply has an `X-Request-Id`, as all do. A request may bring its own: up to 100 letters, digits or `._=-`."""

    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(examples=["table_not_found"])
    detail: str = Field(description="Names the cause, for people.")
    errors: list[Fault] | None = Field(None, description="For `invalid_request`: each field at fault.")


class Refusal(Exception):
    """Ends a request with a problem document."""

    def __init__(self, status: int, code: str, detail: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(detail)
        self.status = status
        self.code = code
        self.detail = detail
        self.headers = headers or (_RETRY if status == 503 else None)


def problem(
    status: int, code: str, detail: str, *, errors: list[Fault] | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    document = Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=_text(detail), errors=errors)
    return Response(json.dumps(document.model_dump(exclude_none=True)), status, headers, MEDIA_TYPE)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's problems, for the OpenAPI document."""
    return {status: _documented(status) for status in statuses}


def _documented(status: int) -> dict[str, Any]:
    title = HTTPStatus(status).phrase
    content: dict[str, Any] = {"schema": {"$ref": "#/components/schemas/Problem"}}
    if status in _EXAMPLES:
        code, detail = _EXAMPLES[status]
        content["example"] = Problem(title=title, status=status, code=code, detail=detail).model_dump(exclude_none=True)
    return {"description": title, "content": {MEDIA_TYPE: content}}


def invalid(errors: Sequence[Mapping[str, Any]]) -> Response:
    faults = [_fault(error) for error in errors[:_LISTED_FAULTS]]
    detail = "; ".join(f"{fault.location}: {fault.message}" for fault in faults)
    return problem(422, "invalid_request", detail, errors=faults)


def _fault(error: Mapping[str, Any]) -> Fault:
    path = [str(part)[:100] for part in error["loc"]]
    if len(path) > 1 and path[0] in ("body", "query", "path", "header"):
        path = path[1:]
    message = "Unknown field" if error["type"] == "extra_forbidden" else error["msg"].removeprefix("Value error, ")
    return Fault(location=_text(".".join(path) or "body"), message=_text(message))


def _text(text: str) -> str:
    """A detail may quote a request, and so be long or hold a lone surrogate."""
    return text[:2000].encode(errors="replace").decode()


def _routing(request: Request, error: HTTPException) -> Response:
    path = request.scope["path"]
    if error.status_code == 404:
        return problem(404, "not_found", f"There is nothing at {path}. The routes are listed at /docs.")
    if error.status_code == 405:
        # The router's own Allow header names only the methods of the first route with that path.
        allowed = ", ".join(
            method
            for method in _METHODS
            if any(route.matches({**request.scope, "method": method})[0] is Match.FULL for route in request.app.routes)
        )
        detail = f"{path} does not take {request.method}; it takes {allowed}."
        return problem(405, "method_not_allowed", detail, headers={"Allow": allowed})
    return problem(error.status_code, "bad_request", error.detail, headers=error.headers)


async def _respond(request: Request, error: Exception) -> Response:
    return _routing(request, error) if isinstance(error, HTTPException) else problem_for(error)


def problem_for(error: Exception) -> Response:
    match error:
        case Refusal():
            return problem(error.status, error.code, error.detail, headers=error.headers)
        case OverQuota():
            return problem(429, error.code, error.detail, headers=_RETRY_LATER)
        case StoreError():
            status = 404 if isinstance(error, NotFound) else 409 if isinstance(error, Conflict) else 422
            return problem(status, error.code, error.detail)
        case SavedError():
            return problem(422, error.code, error.detail)
        case TableError():
            return problem(error.status, error.code, error.detail)
        case RequestValidationError():
            return invalid(error.errors())
        case ClientDisconnect():
            return problem(400, "body_incomplete", "The connection closed before the whole body had arrived.")
        case _ if is_disk_full(error):
            logger.error("storage.full error=%s", error)
            return problem(507, *_EXAMPLES[507])
        case _ if isinstance(error, OUTAGE):
            logger.warning("database.unavailable error=%s", error)
            return problem(503, "database_unavailable", "The database is not available. Try again.", headers=_RETRY)
    return problem(500, "internal_error", "An unexpected error ended the request. The gateway's log has the cause.")


def handle_problems(app: FastAPI) -> None:
    for kind in (
        Refusal,
        StoreError,
        SavedError,
        TableError,
        RequestValidationError,
        HTTPException,
        ClientDisconnect,
        *OUTAGE,
        Exception,
    ):
        app.add_exception_handler(kind, _respond)
