"""A scripted model server with a fixed delay, and the questions that it knows the steps for."""

import asyncio
import json
import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Coroutine
from contextlib import suppress

from .servers import free_port

SHOPS = 50
TABLE = "shop,amount\n" + "".join(f"s{shop},{amount}\n" for shop in range(SHOPS) for amount in (shop, 1000))
OPTIONS = {"planner": "llm", "effort": "fast", "hints": False, "critic": False, "learn": False}
POISON = "Poison: what is the total amount for shop s0?"


def question(number: int) -> str:
    return f"What is the total amount for shop s{number % SHOPS}?"


def answer(number: int) -> list[int]:
    return [number % SHOPS + 1000]


def _steps(shop: str) -> list[dict]:
    return [
        {"operator": "filter", "condition": f"shop = '{shop}'"},
        {"operator": "select", "columns": ["amount"]},
        {"operator": "group", "aggregates": [{"name": "total", "expression": "sum(amount)"}]},
    ]


CALLS_PER_JOB = len(_steps(""))


def _completion(request: dict) -> dict:
    messages = request["messages"]
    text = "\n".join(message["content"] for message in messages)
    asked = re.findall(r"total amount for shop (s\d+)\?", text)
    steps = _steps(asked[-1] if asked else "")
    turn = min(sum(message["role"] == "assistant" for message in messages), len(steps) - 1)
    content = json.dumps({"step": steps[turn], "last": turn == len(steps) - 1})
    usage = {"prompt_tokens": len(text) // 4, "completion_tokens": len(content) // 4}
    return {
        "choices": [{"message": {"content": content}, "finish_reason": "stop"}] * request.get("n", 1),
        "usage": usage,
    }


class Model:
    """Runs on a thread of its own. A caller is known by the API key that it sends."""

    def __init__(self, seconds: float, slots: int = 10_000) -> None:
        self.seconds = seconds
        self._port = free_port()
        self.url = f"http://127.0.0.1:{self._port}/v1"
        self.waiting: Counter[str] = Counter()
        """The calls that have no reply yet, by caller."""
        self.on_poison: Callable[[str], None] = lambda caller: None
        self.served: list[float] = []
        """When each call got its slot."""
        self._slots = asyncio.Semaphore(slots)
        self._released = asyncio.Event()
        self._released.set()
        self._connections: set[asyncio.Task] = set()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.start()

    def _do(self, work: Coroutine):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def start(self) -> None:
        self._server = self._do(asyncio.start_server(self._serve, "127.0.0.1", self._port, backlog=1024))

    def crash(self) -> None:
        async def close() -> None:
            self._server.close()
            for connection in self._connections:
                connection.cancel()
            await asyncio.gather(*self._connections, return_exceptions=True)

        self._do(close())

    def hold(self) -> None:
        """Replies wait for `release`, which keeps jobs running until a fault has struck."""
        self._loop.call_soon_threadsafe(self._released.clear)

    def release(self) -> None:
        self._loop.call_soon_threadsafe(self._released.set)

    def busy_seconds(self, start: float, end: float) -> float:
        """Slot-seconds of work between two times on `time.monotonic()`."""
        return sum(max(0, min(begun + self.seconds, end) - max(begun, start)) for begun in list(self.served))

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._connections.add(task := asyncio.current_task())
        try:
            with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
                while True:
                    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                    headers = dict(line.lower().split(": ", 1) for line in lines)
                    if first.startswith("GET"):
                        reply = {"data": [{"id": "scripted", "max_model_len": 32768}]}
                    else:
                        body = await reader.readexactly(int(headers["content-length"]))
                        reply = await self._chat(headers.get("authorization", "").removeprefix("bearer "), body)
                    data = json.dumps(reply).encode()
                    writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(data), data))
        finally:
            self._connections.discard(task)
            writer.close()

    async def _chat(self, caller: str, body: bytes) -> dict:
        if POISON.encode() in body:
            self.on_poison(caller)
        self.waiting[caller] += 1
        try:
            await self._released.wait()
            async with self._slots:
                self.served.append(time.monotonic())
                await asyncio.sleep(self.seconds)
        finally:
            self.waiting[caller] -= 1
        return _completion(json.loads(body))
