"""Makes one model call for a question, and records it however it ends."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

from pydantic import JsonValue

from tabletrace.llm.chat import Choice, Message
from tabletrace.llm.client import ModelClient
from tabletrace.llm.errors import ModelError
from tabletrace.reasoning.budget import Budget
from tabletrace.reasoning.prompting import REPLY_TOKENS
from tabletrace.trace import ModelCall

_RECORDED_CHARACTERS = 8000


async def make_call(
    model: ModelClient,
    call: ModelCall,
    budget: Budget,
    messages: Sequence[Message],
    schema: Mapping[str, JsonValue],
    n: int = 1,
    temperature: float = 0.0,
    max_tokens: int = REPLY_TOKENS,
) -> Sequence[Choice]:
    started, call.round = time.monotonic(), budget.rounds + 1
    try:
        completion = await model.complete(messages, schema, n=n, temperature=temperature, max_tokens=max_tokens)
    except ModelError as error:
        call.error = error.detail
        raise
    except asyncio.CancelledError:
        call.error = "Abandoned before the reply came."
        raise
    finally:
        call.seconds = round(time.monotonic() - started, 3)
        budget.rounds = max(budget.rounds, call.round)
    budget.spend(completion)
    call.replies = [choice.text[:_RECORDED_CHARACTERS] for choice in completion.choices]
    call.prompt_tokens, call.cached_tokens = completion.prompt_tokens, completion.cached_tokens
    call.completion_tokens = completion.completion_tokens
    return completion.choices


@asynccontextmanager
async def side_by_side() -> AsyncIterator[asyncio.TaskGroup]:
    """Runs what is started to its end. Unlike a task group, it raises the first error as it is."""
    try:
        async with asyncio.TaskGroup() as group:
            yield group
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
