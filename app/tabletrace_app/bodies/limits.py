"""Request bodies, under a limit on their size."""

from collections.abc import AsyncIterator

from fastapi import Request

from tabletrace_app.problems import Refusal


async def limited(request: Request, limit: int, too_large: Refusal) -> AsyncIterator[bytes]:
    """The body's chunks. One whose Content-Length is past the limit is refused before any of it is read."""
    announced = request.headers.get("content-length", "")
    if announced.isdecimal() and int(announced) > limit:
        raise too_large
    received = 0
    async for chunk in request.stream():
        received += len(chunk)
        if received > limit:
            raise too_large
        yield chunk
