"""JSON bodies, checked for what neither a database nor a reply could hold."""

import json
import math
import re
from collections.abc import Callable, Coroutine
from typing import Any

from anyio import to_thread
from fastapi import Request, Response
from fastapi.routing import APIRoute

from tabletrace_app.backend import backend_of
from tabletrace_app.bodies.limits import limited
from tabletrace_app.problems import Refusal

MAX_DEPTH = 32
INLINE_TABLE = "table"

_BAD_TEXT = re.compile("[\0\ud800-\udfff]")
_TOKEN = re.compile(r"[^\s,:]")
_QUICK_BYTES = 2**16


class _ParsedRequest(Request):
    def __init__(self, request: Request, body: bytes, value: object) -> None:
        # `curl -d` calls its body a form. The guard, not the content type, is what keeps web pages out.
        headers = [(name, text) for name, text in request.scope["headers"] if name != b"content-type"]
        request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
        super().__init__(request.scope, request.receive)
        self._whole_body = body
        self._value = value

    async def body(self) -> bytes:
        return self._whole_body

    async def json(self) -> Any:
        return self._value


class JsonRoute(APIRoute):
    """A route whose declared body, if it has one, is limited in size and checked before it is validated."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def checked(request: Request) -> Response:
            limit = (await backend_of(request)).settings.max_request_bytes
            detail = f"The body is larger than {limit:,} bytes. Upload a large table with POST /v1/tables."
            body = b"".join([chunk async for chunk in limited(request, limit, Refusal(413, "body_too_large", detail))])
            if not body.strip() and self.body_field and not self.body_field.field_info.is_required():
                body = b"{}"
            value = _parse(body) if len(body) < _QUICK_BYTES else await to_thread.run_sync(_parse, body)
            return await handler(_ParsedRequest(request, body, value))

        return handler if self.body_field is None else checked


def _parse(body: bytes) -> object:
    if not body.strip():
        raise Refusal(422, "malformed_json", "The body is empty; it should be a JSON object.")
    try:
        value = json.loads(_decoded(body))
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise Refusal(422, "malformed_json", f"The body is not valid JSON: {error}.") from None
    if not isinstance(value, dict):
        raise Refusal(422, "invalid_request", "The body should be a JSON object.")
    # A table's cells are for the table reader to judge, as they are in an upload.
    _check({name: member for name, member in value.items() if name != INLINE_TABLE}, "", 0)
    return value


def _decoded(body: bytes) -> str:
    return body.decode(json.detect_encoding(body))


def _too_deep() -> Refusal:
    return Refusal(422, "invalid_request", f"The body is nested more than {MAX_DEPTH} levels deep.")


def _check(value: object, where: str, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise _too_deep()
    if isinstance(value, str) and _BAD_TEXT.search(value):
        raise Refusal(422, "invalid_text", f"{where or 'body'}: Holds a NUL character or half of a surrogate pair.")
    if isinstance(value, float) and not math.isfinite(value):
        raise Refusal(422, "invalid_request", f"{where}: Should be a finite number.")
    if isinstance(value, dict):
        for name, member in value.items():
            _check(name, where, depth)
            _check(member, f"{where}.{name}" if where else name, depth + 1)
    elif isinstance(value, list):
        for index, member in enumerate(value):
            _check(member, f"{where}.{index}", depth + 1)


def member_text(body: bytes, name: str) -> str:
    """A member of a well-formed JSON object as it was written: parsing it would turn 12.50 into 12.5."""
    text, decoder = _decoded(body), json.JSONDecoder()
    found, position = "", text.index("{") + 1
    while text[position := _next_token(text, position)] != "}":
        key, position = decoder.raw_decode(text, position)
        start = _next_token(text, position)
        _, position = decoder.raw_decode(text, start)
        if key == name:
            found = text[start:position]
    return found


def _next_token(text: str, position: int) -> int:
    token = _TOKEN.search(text, position)
    assert token is not None
    return token.start()
