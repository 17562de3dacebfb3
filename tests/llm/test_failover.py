"""Several servers of one model, and outages."""

import asyncio
import time
from contextlib import ExitStack

import pytest
from tests.scripted_model import Http, ScriptedModel, Stall, in_order

from tabletrace.llm.chat import Message
from tabletrace.llm.client import ModelClient
from tabletrace.llm.conversation import Conversation, conversing
from tabletrace.llm.errors import ModelUnavailable


@pytest.fixture
def servers():
    """Each replies with its own place."""
    with ExitStack() as stack:
        yield [stack.enter_context(ScriptedModel([str(place)])) for place in range(3)]


def use(servers, work, **settings):
    async def main():
        client = ModelClient([server.url for server in servers], first_pause=0.001, **settings)
        try:
            return await work(client)
        finally:
            await client.aclose()

    return asyncio.run(main())


async def say(client, conversation) -> int:
    with conversing(conversation):
        return int((await client.complete([Message(role="user", content="hello")], {})).choices[0].text)


def test_every_client_sends_a_topic_to_the_same_server_and_topics_are_spread(servers):
    async def places(client):
        return [await say(client, Conversation(f"tbl_{number}")) for number in range(30)]

    first = use(servers, places)
    assert use(servers[::-1], places) == first
    assert len(set(first)) > 1


def test_a_conversation_moves_when_its_server_fails_and_then_stays(servers):
    async def work(client):
        conversation = Conversation("orders")
        favourite = await say(client, conversation)
        servers[favourite].script = in_order(Http(503), str(favourite))
        moved = await say(client, conversation)
        shunning = await say(client, Conversation("orders"))
        assert await client.probe() == [True] * 3

        assert favourite != moved == shunning == await say(client, conversation)
        assert await say(client, Conversation("orders")) == favourite

    use(servers, work)


def test_one_popular_topic_spills_over_to_the_other_servers(servers):
    async def work(client):
        calls = [asyncio.create_task(say(client, Conversation("orders"))) for _ in range(12)]
        async with asyncio.timeout(60):
            while sum(len(server.requests) for server in servers) < 12:
                await asyncio.sleep(0.01)
        for call in calls:
            call.cancel()
        await asyncio.gather(*calls, return_exceptions=True)

    for server in servers:
        server.script = [Stall()]
    use(servers, work)
    loads = [len(server.requests) for server in servers]
    assert max(loads) - min(loads) <= 3


def test_a_probe_finds_the_server_that_is_down(servers):
    servers[1].models = Http(503)
    assert use(servers, ModelClient.probe) == [True, False, True]


def test_when_all_fail_each_is_named(servers):
    for server in servers:
        server.script = [Http(503, "loading")]
    with pytest.raises(ModelUnavailable, match="after 4 attempts") as raised:
        use(servers, lambda client: say(client, Conversation()))
    assert all(server.url in raised.value.detail for server in servers)


def test_a_conversation_with_a_deadline_outlasts_the_usual_retries():
    with ScriptedModel(in_order(*[Http(503)] * 8, "7")) as server:
        assert use([server], lambda client: say(client, Conversation(retry_until=time.monotonic() + 600))) == 7


def test_retries_end_at_the_deadline():
    with ScriptedModel([Http(503, "loading")]) as server, pytest.raises(ModelUnavailable, match="loading"):
        use([server], lambda client: say(client, Conversation(retry_until=time.monotonic() + 0.6)))
