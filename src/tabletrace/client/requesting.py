"""One request, sent again for as long as that is safe and may help.

Pauses double, with jitter, and come on top of any `Retry-After`. One of over two minutes is raised at once.
"""

import json
import random
from collections.abc import Mapping
from datetime import date, timedelta
from decimal import Decimal
from itertools import count
from typing import IO, Any
from urllib.parse import quote

import httpx

from tabletrace.client.errors import NOT_A_PROBLEM, ApiError, ConnectionFailed, error_of
from tabletrace.client.steps import Operation, Pause, Send, Steps

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_HOPELESS = (httpx.UnsupportedProtocol, httpx.LocalProtocolError)
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 8
_LONGEST_RETRY_AFTER_SECONDS = 120


def segment(thing: Any, attribute: str = "id") -> str:
    """An id, given as itself or as what has it, as one part of a path."""
    text = identity(thing, attribute)
    if not text.strip("."):
        raise ValueError(f"{text!r} is not an id.")
    return quote(text, safe="")


def identity(thing: Any, attribute: str = "id") -> str:
    return thing if isinstance(thing, str) else str(getattr(thing, attribute, None) or thing.id)


def given(**fields: object) -> dict[str, Any]:
    """Without the unset ones, which an older service may not know."""
    return {name: value for name, value in fields.items() if value is not None}


def plain(value: Any) -> Any:
    """For what JSON has no form of."""
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"PT{value.total_seconds():f}S"
    if isinstance(value, Decimal):
        return float(value) if Decimal(repr(float(value))) == value else f"{value:f}"
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON.")


class Requesting:
    _http: httpx.Client | httpx.AsyncClient
    _url: str
    _headers: dict[str, str]
    _retries: int
    _timeout: float

    @Operation
    def request(
        self, method: str, path: str, *, json: object = None, params: Mapping[str, Any] | None = None
    ) -> Steps[Any]:
        """Calls a route that has no method here, and returns its JSON."""
        return (yield from self._call(method.upper(), "/" + path.lstrip("/"), body=json, params=params))

    def _call(self, method: str, path: str, **how: Any) -> Steps[Any]:
        reply = yield from self._send(method, path, **how)
        try:
            return reply.json() if reply.content else None
        except ValueError:
            raise ApiError(reply.status_code, NOT_A_PROBLEM, f"{path} did not answer with JSON.") from None

    def _all(self, path: str) -> Steps[list[Any]]:
        items, cursor = [], None
        while True:
            page = yield from self._call("GET", path, params=given(limit=200, cursor=cursor))
            items += page["items"]
            if not (cursor := page["next_cursor"]):
                return items

    def _send(
        self,
        method: str,
        path: str,
        *,
        body: object = None,
        params: Mapping[str, Any] | None = None,
        file: tuple[str, IO[bytes]] | None = None,
        key: str | None = None,
        if_match: str | None = None,
        repeatable: bool = False,
        extra_seconds: float = 0,
        sink: IO[bytes] | None = None,
    ) -> Steps[httpx.Response]:
        """`repeatable` says that doing a POST twice does no harm. `extra_seconds` adds to the reply's timeout."""
        repeatable = repeatable or key is not None or method != "POST"
        headers = self._headers | given(**{"Idempotency-Key": key, "If-Match": if_match})
        content = body if body is None or isinstance(body, bytes) else json.dumps(body, default=plain, allow_nan=False)
        if isinstance(content, str):
            headers["Content-Type"] = "application/json"
        for attempt in count():
            request = self._http.build_request(
                method,
                self._url + path,
                params=params,
                headers=headers,
                content=content,
                files=None if file is None else {"file": file},
                timeout=httpx.Timeout(self._timeout, read=self._timeout + extra_seconds),
            )
            pause = min(_FIRST_PAUSE_SECONDS * 2 ** min(attempt, 10), _LONGEST_PAUSE_SECONDS) * random.uniform(0.5, 1)
            if sink is not None:
                sink.seek(0)
                sink.truncate()
            try:
                reply: httpx.Response = yield Send(request, sink)
            except httpx.RequestError as error:
                is_safe = repeatable or isinstance(error, _NEVER_SENT)
                if attempt >= self._retries or not is_safe or isinstance(error, _HOPELESS):
                    place = request.url.copy_with(userinfo=b"", query=None)
                    raise ConnectionFailed(f"{method} {place} got no answer: {type(error).__name__}.") from error
            else:
                if reply.is_success:
                    return reply
                refusal = error_of(reply)
                if attempt and method == "DELETE" and refusal.status == 404:
                    return httpx.Response(204)
                if attempt >= self._retries or not _may_pass(refusal, repeatable):
                    raise refusal
                pause += refusal.retry_after or 0
            yield Pause(pause)
        raise AssertionError


def _may_pass(refusal: ApiError, repeatable: bool) -> bool:
    if (refusal.retry_after or 0) > _LONGEST_RETRY_AFTER_SECONDS:
        return False
    # A 502 or 504 of the service's own is about a database source, and has been tried for long enough.
    is_outage = refusal.status == 503 or (refusal.status in (502, 504) and refusal.code == NOT_A_PROBLEM)
    return refusal.status == 429 or (is_outage and repeatable)
