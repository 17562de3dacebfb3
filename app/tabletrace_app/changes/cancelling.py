"""Notices a client that hangs up while its upload is being read, so that the upload is not stored."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from fastapi import Request
from starlette.requests import ClientDisconnect


@asynccontextmanager
async def while_connected(request: Request) -> AsyncIterator[Callable[[], None]]:
    """Enter it after the body has been read. What it gives raises, in any thread, once the client has gone."""
    has_gone = threading.Event()

    async def listen() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        has_gone.set()

    def confirm() -> None:
        if has_gone.is_set():
            raise ClientDisconnect

    listening = asyncio.create_task(listen())
    try:
        yield confirm
    finally:
        listening.cancel()
