"""A client for one model on one or more OpenAI-compatible servers, with retries and failover."""

import asyncio
import random
import time
from asyncio import sleep
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TypeVar

from pydantic import JsonValue

from tabletrace.llm.chat import Completion, Message, ServedModel
from tabletrace.llm.conversation import Conversation, current_conversation
from tabletrace.llm.dialect import Chat, Dialect
from tabletrace.llm.endpoint import Away
from tabletrace.llm.errors import ModelError, ModelUnavailable
from tabletrace.llm.routing import Routing
from tabletrace.llm.server import ModelServer

_LONGEST_PAUSE_SECONDS = 4.0
_LONGEST_ASKED_PAUSE_SECONDS = 30.0
_LAST_TRY_SECONDS = 0.5
"""Retries end this long before the deadline, so that the job fails with the outage as its cause, not the time."""
_PROBE_SECONDS = 5

_T = TypeVar("_T")


class ModelClient:
    """Use it from a single event loop; cancelling a call closes its connection."""

    def __init__(
        self,
        url: str | Sequence[str],
        model: str | None = None,
        api_key: str | None = None,
        *,
        read_timeout: float = 300.0,
        context_length: int | None = None,
        retries: int = 3,
        first_pause: float = 0.5,
    ) -> None:
        urls = [url] if isinstance(url, str) else url
        self._servers = [ModelServer(each, model, api_key, read_timeout, context_length) for each in urls or [""]]
        self.urls = [server.url for server in self._servers]
        """The addresses without credentials, fit for messages."""
        self._routing = Routing(self.urls)
        self._retries = retries
        self._first_pause = first_pause

    async def aclose(self) -> None:
        for server in self._servers:
            await server.aclose()

    async def describe(self) -> ServedModel:
        """Asks a server for the model's name and context length."""
        return await self._on_any(ModelServer.describe, settles=False)

    async def served(self) -> ServedModel:
        """As `describe`, but remembered until a call fails in a way that suggests another model was loaded."""
        return await self._on_any(ModelServer.served, settles=False)

    async def complete(
        self,
        messages: Sequence[Message],
        schema: Mapping[str, JsonValue] | None,
        *,
        n: int = 1,
        temperature: float = 0.0,
        max_tokens: int = 512,
    ) -> Completion:
        """Gives `n` replies, in free text if there is no schema. At temperature 0 it gives one, as all would be alike.

        The replies hold no thinking, and `max_tokens` does not count it.
        """
        chat = Chat(messages, schema, n if temperature > 0 else 1, temperature, max_tokens)
        return await self._on_any(lambda server: server.complete(chat))

    @property
    def dialects(self) -> list[Dialect]:
        """What has been learned of each server so far."""
        return [server.dialect for server in self._servers]

    async def probe(self) -> list[bool]:
        """Whether each server lists the model now. Calls keep away from those that do not."""

        async def is_up(place: int) -> bool:
            try:
                async with asyncio.timeout(_PROBE_SECONDS):
                    await self._servers[place].describe()
            except (ModelError, TimeoutError):
                self._routing.note(place, is_up=False)
                return False
            self._routing.note(place, is_up=True)
            return True

        return list(await asyncio.gather(*map(is_up, range(len(self._servers)))))

    async def _on_any(self, call: Callable[[ModelServer], Awaitable[_T]], settles: bool = True) -> _T:
        """Tries each server in turn, and pauses only when all have failed."""
        conversation, rounds = current_conversation(), 0
        while True:
            failures = []
            for place in self._routing.order(conversation):
                if settles:
                    # Before the reply, so that the calls which a job makes side by side go to one server.
                    conversation.server = place
                try:
                    with self._routing.calling(place):
                        outcome = await call(self._servers[place])
                except Away as failure:
                    self._routing.note(place, is_up=False)
                    failures.append(failure)
                else:
                    if settles:
                        self._routing.note(place, is_up=True)
                    return outcome
            rounds += 1
            pause = self._pause(conversation, failures, rounds)
            if pause is None:
                raise _unavailable(failures, rounds)
            await sleep(pause)

    def _pause(self, conversation: Conversation, failures: Sequence[Away], rounds: int) -> float | None:
        """None when it is time to give up."""
        usual = min(self._first_pause * 2.0 ** min(rounds - 1, 16), _LONGEST_PAUSE_SECONDS) * random.uniform(0.75, 1.25)
        pause = min(max(usual, min(failure.retry_after or 0, _LONGEST_ASKED_PAUSE_SECONDS)) for failure in failures)
        if conversation.retry_until is None:
            return None if rounds > self._retries or all(failure.is_silent for failure in failures) else pause
        left = conversation.retry_until - time.monotonic() - _LAST_TRY_SECONDS
        return min(pause, left) if left > 0 else None


def _unavailable(failures: Sequence[Away], rounds: int) -> ModelUnavailable:
    detail = ". ".join(failure.detail for failure in failures) + (f", after {rounds} attempts." if rounds > 1 else ".")
    if any(failure.is_silent for failure in failures):
        detail += " If it is only slow, raise TABLETRACE_LLM_TIMEOUT_SECONDS."
    return ModelUnavailable(detail)
