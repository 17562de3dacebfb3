"""The two clients, which differ only in how they carry out an operation's steps."""

import os
import time
from contextlib import aclosing, closing
from typing import Self

import httpx

from tabletrace.client.reviewing import Reviewing
from tabletrace.client.steps import Compute, Pause, Send, Steps, T

_DEFAULT_URL = "http://127.0.0.1:8000"


class _Configured(Reviewing):
    def __init__(self, url: str | None, key: str | None, timeout: float, retries: int) -> None:
        self._url = (url or os.environ.get("TABLETRACE_URL") or _DEFAULT_URL).rstrip("/")
        if not self._url.startswith(("http://", "https://")):
            raise ValueError(f"The service's URL must begin with http:// or https://, as in {_DEFAULT_URL}.")
        key = (os.environ.get("TABLETRACE_API_KEY", "") if key is None else key).strip()
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._timeout, self._retries = timeout, retries


class Client(_Configured):
    """Safe to share between threads. `url` and `key` default to TABLETRACE_URL and TABLETRACE_API_KEY.

    `http` is for a proxy or a private certificate authority, and is closed with this client.
    """

    _http: httpx.Client

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 60,
        retries: int = 5,
        http: httpx.Client | None = None,
    ) -> None:
        super().__init__(url, key, timeout, retries)
        self._http = http or httpx.Client()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def _block(self, steps: Steps[T]) -> T:
        with closing(steps):
            try:
                step = next(steps)
                while True:
                    try:
                        outcome = self._do(step)
                    except httpx.RequestError as error:
                        step = steps.throw(error)
                    else:
                        step = steps.send(outcome)
            except StopIteration as end:
                result: T = end.value
                return result

    def _do(self, step: Send | Pause | Compute) -> object:
        if isinstance(step, Pause):
            time.sleep(step.seconds)
            return None
        if isinstance(step, Compute):
            return step.function()
        with closing(self._http.send(step.request, stream=True)) as reply:
            if step.sink is None or not reply.is_success:
                reply.read()
            else:
                step.sink.writelines(reply.iter_bytes())
            return reply


class AsyncClient(_Configured):
    """`Client`, with each method a coroutine."""

    _http: httpx.AsyncClient

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 60,
        retries: int = 5,
        http: httpx.AsyncClient | None = None,
    ) -> None:
        super().__init__(url, key, timeout, retries)
        self._http = http or httpx.AsyncClient()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._http.aclose()

    async def _await(self, steps: Steps[T]) -> T:
        with closing(steps):
            try:
                step = next(steps)
                while True:
                    try:
                        outcome = await self._do(step)
                    except httpx.RequestError as error:
                        step = steps.throw(error)
                    else:
                        step = steps.send(outcome)
            except StopIteration as end:
                result: T = end.value
                return result

    async def _do(self, step: Send | Pause | Compute) -> object:
        # Here, so that a program which never awaits does not pay for importing it.
        import anyio

        if isinstance(step, Pause):
            await anyio.sleep(step.seconds)
            return None
        if isinstance(step, Compute):
            return await anyio.to_thread.run_sync(step.function)
        async with aclosing(await self._http.send(step.request, stream=True)) as reply:
            if step.sink is None or not reply.is_success:
                await reply.aread()
            else:
                async for chunk in reply.aiter_bytes():
                    step.sink.write(chunk)
            return reply
