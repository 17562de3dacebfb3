"""What the client raises."""

import math
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx


class TabletraceError(Exception):
    """The base of them all."""


class ConnectionFailed(TabletraceError):
    """The service did not answer, even after the retries."""


class NoWholeTable(TabletraceError):
    """A result has no table, or only its first rows."""


class WaitTimeout(TabletraceError):
    """The job goes on: `wait` for it again, or `cancel` it."""

    def __init__(self, job_id: str) -> None:
        super().__init__(job_id)
        self.job_id = job_id

    def __str__(self) -> str:
        return f"Job '{self.job_id}' has not ended in the time allowed."


class JobFailed(TabletraceError):
    """The job failed or was cancelled. A question that the table cannot answer is a result, and not this."""

    def __init__(self, job_id: str, code: str, detail: str) -> None:
        super().__init__(job_id, code, detail)
        self.job_id, self.code, self.detail = job_id, code, detail

    def __str__(self) -> str:
        return f"{self.detail} ({self.code})"


class ApiError(TabletraceError):
    """The service refused a request. `code` is stable, and is `http_error` if a proxy answered in its place."""

    def __init__(
        self, status: int, code: str, detail: str, request_id: str | None = None, retry_after: float | None = None
    ) -> None:
        super().__init__(status, code, detail, request_id, retry_after)
        self.status, self.code, self.detail = status, code, detail
        self.request_id, self.retry_after = request_id, retry_after

    def __str__(self) -> str:
        return f"{self.detail} ({self.status} {self.code})"


class AccessDenied(ApiError):
    """401 or 403."""


class NotFound(ApiError):
    """404 or 410."""


class Conflict(ApiError):
    """409 or 412."""


class InvalidRequest(ApiError):
    """400, 413, 415 or 422."""


class RateLimited(ApiError):
    """429."""


class ServerError(ApiError):
    """500 and above."""


NOT_A_PROBLEM = "http_error"

_BY_STATUS: dict[int, type[ApiError]] = {
    **dict.fromkeys((401, 403), AccessDenied),
    **dict.fromkeys((404, 410), NotFound),
    **dict.fromkeys((400, 413, 415, 422), InvalidRequest),
    **dict.fromkeys((409, 412), Conflict),
    429: RateLimited,
}


def error_of(reply: httpx.Response) -> ApiError:
    status = reply.status_code
    try:
        problem = reply.json()
        code, detail = str(problem["code"]), str(problem["detail"])
    except (ValueError, KeyError, TypeError):
        code, detail = NOT_A_PROBLEM, f"{reply.request.url.path} answered {reply.reason_phrase or status}."
    kind = _BY_STATUS.get(status, ServerError if status >= 500 else ApiError)
    return kind(status, code, detail, reply.headers.get("x-request-id"), _seconds(reply.headers.get("retry-after", "")))


def _seconds(retry_after: str) -> float | None:
    """The header holds either seconds or a date."""
    with suppress(ValueError):
        return max(0.0, seconds) if math.isfinite(seconds := float(retry_after)) else None
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return None
