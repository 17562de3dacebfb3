"""Runs against any live model server, and is skipped without one.

    TABLETRACE_LIVE_LLM_URL=http://127.0.0.1:8000/v1 pytest tests/live

These check the wire, not the model's skill, so the smallest model passes them.
"""

import asyncio
import os

import pytest
from tests.in_memory import table_from_rows

from tabletrace.answering import Answerer
from tabletrace.llm.chat import Message
from tabletrace.llm.client import ModelClient
from tabletrace.llm.errors import ModelNotFound, PromptTooLong
from tabletrace.options import Options
from tabletrace.question import Question
from tabletrace.reasoning.replies import Decline, Finish, read_reply, reply_schema

URL = os.environ.get("TABLETRACE_LIVE_LLM_URL", "")
SECONDS = 900
PROMPT = [Message(role="user", content="Select the column Región. Reply with JSON.")]
SCHEMA = reply_schema(["Región", "Año"], ["ventas"], closing=True)

pytestmark = pytest.mark.skipif(not URL, reason="TABLETRACE_LIVE_LLM_URL is not set")


def live(work, model=None):
    async def main():
        name, key = model or os.environ.get("TABLETRACE_LIVE_LLM_MODEL"), os.environ.get("TABLETRACE_LIVE_LLM_API_KEY")
        client = ModelClient(URL, name, key, read_timeout=SECONDS)
        try:
            return await work(client)
        finally:
            await client.aclose()

    return asyncio.run(main())


def test_sampled_replies_follow_the_schema():
    completion = live(lambda client: client.complete(PROMPT, SCHEMA, n=2, temperature=0.7, max_tokens=400))
    assert completion.prompt_tokens > 0
    for choice in completion.choices:
        if not choice.cut_off:
            step = read_reply(choice).step
            assert isinstance(step, Finish | Decline) or step.operator in ("select", "group")
    assert not all(choice.cut_off for choice in completion.choices)


def test_a_reply_at_the_token_limit_is_known_as_cut_off():
    assert live(lambda client: client.complete(PROMPT, SCHEMA, max_tokens=3)).choices[0].cut_off


def test_a_prompt_beyond_the_context_is_known_as_too_long():
    async def overflow(client):
        words = "many plain words " * (await client.served()).context_length
        await client.complete([Message(role="user", content=words)], SCHEMA, max_tokens=3)

    with pytest.raises(PromptTooLong):
        live(overflow)


def test_an_unknown_model_is_refused():
    with pytest.raises(ModelNotFound):
        live(lambda client: client.complete(PROMPT, SCHEMA, max_tokens=3), model="no-such-model")


def test_a_question_ends_with_a_trace_and_every_request_is_accepted(tmp_path):
    rows = [["Ada", "North", 120], ["Bo", "South", 80], ["Cy", "North", 45]]
    table = table_from_rows("deals", ["rep", "region", "amount"], rows, tmp_path)
    options = Options(effort="fast", timeout_seconds=SECONDS)
    answer = live(lambda client: Answerer(client).answer(Question("total amount in the North"), [table], options))
    assert answer.result or answer.error.code == "no_usable_plan"
    assert answer.trace.trajectories
    assert {call.error for call in answer.trace.model_calls} == {None}
