"""A model server on this host: started, watched, started again, and stopped with the process that needs it."""

import asyncio
import logging
import os
import socket
import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import httpx
from anyio.from_thread import start_blocking_portal

from tabletrace_workers.metrics import count_vllm_restart
from tabletrace_workers.model_servers import LocalServer, StartFailed

logger = logging.getLogger(__name__)

_LONGEST_PAUSE_SECONDS = 60


@asynccontextmanager
async def supervising(server: LocalServer, port_flag: str = "--vllm-port") -> AsyncIterator[asyncio.Future[None]]:
    """Yields a future that is done when the server first answers, or has StartFailed if it never did."""
    command = server.command()
    try:
        socket.create_server(("127.0.0.1", server.port)).close()
    except OSError:
        taken = f"port {server.port} is taken, so {server.title} cannot use it. Choose another: {port_flag}."
        raise StartFailed(taken) from None
    ready: asyncio.Future[None] = asyncio.get_running_loop().create_future()
    supervisor = asyncio.create_task(_supervise(server, command, ready))
    try:
        yield ready
    finally:
        supervisor.cancel()
        await asyncio.gather(supervisor, return_exceptions=True)


@contextmanager
def supervised(server: LocalServer, port_flag: str) -> Iterator[None]:
    """For a caller with no event loop yet. Entering waits until the server answers, and may raise StartFailed."""
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(supervising(server, port_flag)) as ready:
        portal.call(asyncio.wait_for, ready, None)
        yield


async def _supervise(server: LocalServer, command: list[str], ready: asyncio.Future[None]) -> None:
    pause = server.look_seconds
    while True:
        started = time.monotonic()
        logger.info("%s.starting model=%s port=%d", server.title.lower(), server.model, server.port)
        try:
            async with _running(command) as process:
                cause = await _watch(server, process, ready)
        except OSError as error:
            cause = f"could not be started ({error.strerror})"
        if not ready.done():
            failure = f"{server.title} {cause} before it was ready. Its own output, above, has the cause."
            ready.set_exception(StartFailed(failure + server.advice))
            return
        pause = server.look_seconds if time.monotonic() - started > 600 else min(2 * pause, _LONGEST_PAUSE_SECONDS)
        logger.error("%s.lost cause=%s pause=%g", server.title.lower(), cause, pause)
        count_vllm_restart()
        await asyncio.sleep(pause)


@asynccontextmanager
async def _running(command: list[str]) -> AsyncIterator[asyncio.subprocess.Process]:
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("TABLETRACE_")}
    # A session of its own keeps a terminal's Ctrl-C from it, since the jobs that drain still need it.
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        *("-I", str(Path(__file__).with_name("lifeline.py")), *command),
        stdin=asyncio.subprocess.PIPE,
        env={"VLLM_NO_USAGE_STATS": "1", **environment},
        start_new_session=True,
    )
    try:
        yield process
    finally:
        assert process.stdin is not None
        process.stdin.close()
        await process.wait()


async def _watch(server: LocalServer, process: asyncio.subprocess.Process, ready: asyncio.Future[None]) -> str:
    """Returns what became of the server."""
    give_up, has_answered = time.monotonic() + server.start_seconds, False
    async with httpx.AsyncClient(timeout=10, trust_env=False) as http:
        while process.returncode is None:
            if await _is_healthy(http, server.port):
                give_up = time.monotonic() + server.silent_seconds
                if not has_answered:
                    has_answered = True
                    logger.info("%s.ready port=%d", server.title.lower(), server.port)
                if not ready.done():
                    ready.set_result(None)
            elif time.monotonic() > give_up:
                return f"gave no answer for {server.silent_seconds if has_answered else server.start_seconds:g} seconds"
            await asyncio.sleep(server.look_seconds)
    return f"exited with status {process.returncode}"


async def _is_healthy(http: httpx.AsyncClient, port: int) -> bool:
    try:
        return (await http.get(f"http://127.0.0.1:{port}/health")).is_success
    except httpx.HTTPError:
        return False
