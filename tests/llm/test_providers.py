"""Each kind of server works with only a URL, a name and a key."""

import asyncio
import json

import jsonschema
import pytest
from tests.in_memory import table_from_rows
from tests.llm.providers import (
    KEY,
    PROVIDERS,
    THINKING,
    Anthropic,
    Azure,
    Gemini,
    Ollama,
    OpenAi,
    Sglang,
    openai_error,
    strict_fault,
)

from tabletrace.answering import Answerer
from tabletrace.llm.chat import Message
from tabletrace.llm.client import ModelClient
from tabletrace.llm.errors import ModelNotFound, ModelRejected, PromptTooLong
from tabletrace.llm.strict import StrictSchema
from tabletrace.options import Options
from tabletrace.question import Question

HELLO = [Message(role="user", content="hello")]
SCHEMA = {
    "type": "object",
    "properties": {
        "operator": {"const": "shift"},
        "source": {"$ref": "#/$defs/source"},
        "distance": {"type": ["integer", "null"]},
        "by": {"type": "array", "items": {"type": "string", "maxLength": 9}, "minItems": 1},
    },
    "required": ["operator"],
    "$defs": {"source": {"enum": ["sales", "s1"]}},
}
REPLY = '{"operator":"shift"}'

every_provider = pytest.mark.parametrize("provider", PROVIDERS)


def replying(provider, reply=REPLY):
    return provider(lambda _: reply)


def use(server, work, name=None, key=KEY, **settings):
    async def main():
        client = ModelClient(server.url, name or server.name, key, first_pause=0.001, **settings)
        try:
            return await work(client)
        finally:
            await client.aclose()

    return asyncio.run(main())


def complete(server, messages=HELLO, **settings):
    return use(server, lambda client: client.complete(messages, SCHEMA, max_tokens=400), **settings)


@every_provider
def test_calls_made_at_once_all_get_their_n_whole_replies_and_later_ones_are_not_refused(provider):
    async def work(client):
        def sample():
            return client.complete(HELLO, SCHEMA, n=3, temperature=0.7, max_tokens=400)

        first = await asyncio.gather(sample(), sample(), sample())
        server.refused.clear()
        return [*first, await sample()]

    with replying(provider) as server:
        completions = use(server, work)
    assert [[choice.text for choice in each.choices] for each in completions] == [[REPLY] * 3] * 4
    assert server.refused == []
    assert "response_format" in server.accepted[-1]


@every_provider
def test_every_request_of_a_question_is_accepted_in_the_end(provider, tmp_path):
    table = table_from_rows("deals", ["rep", "amount"], [["Ada", 120], ["Bo", 80]], tmp_path)
    with replying(provider, "{}") as server:
        question, options = Question("total amount"), Options(effort="fast", hints=False)
        answer = use(server, lambda client: Answerer(client).answer(question, [table], options))
    assert {(call.error, *set(call.replies)) for call in answer.trace.model_calls} == {(None, "{}")}
    # The planner's own schemas keep to the strict rules, but for Anthropic's limit on unions.
    assert provider is Anthropic or all("response_format" in body for body in server.accepted)


@every_provider
def test_a_prompt_that_is_too_long_is_known_as_such(provider):
    with replying(provider) as server, pytest.raises(PromptTooLong):
        complete(server, [Message(role="user", content="some words " * 3200)])


@every_provider
def test_a_wrong_name_is_known_as_such(provider):
    with replying(provider) as server, pytest.raises(ModelNotFound):
        complete(server, name="no-such-model")


@pytest.mark.parametrize("provider", [OpenAi, Azure, Anthropic, Gemini])
def test_a_wrong_key_is_named(provider):
    with replying(provider) as server, pytest.raises(ModelRejected, match="API key"):
        complete(server, key="wrong")


@pytest.mark.parametrize("provider", [OpenAi, Gemini, Sglang])
def test_thinking_is_counted_among_the_tokens(provider):
    with replying(provider) as server:
        assert complete(server).completion_tokens > THINKING


def test_prompts_leave_a_thinking_model_a_part_of_its_context():
    async def work(client):
        await client.complete(HELLO, SCHEMA, max_tokens=400)
        return await client.served()

    with replying(Sglang) as server:
        assert use(server, work).context_length == 6000


def test_a_strict_reply_loses_the_nulls_that_stand_for_absent_fields_and_keeps_one_that_means_something():
    reply = {"operator": "shift", "source": None, "distance": None, "by": None}
    with replying(OpenAi, json.dumps(reply)) as server:
        (choice,) = complete(server).choices
    form = server.accepted[0]["response_format"]["json_schema"]
    assert form["strict"]
    jsonschema.validate(reply, form["schema"])
    assert json.loads(choice.text) == {"operator": "shift", "distance": None}
    assert strict_fault(SCHEMA) and not strict_fault(StrictSchema(SCHEMA).schema, Azure.forbidden)


def test_a_schema_that_is_always_refused_is_soon_sent_only_in_the_prompt():
    wide = {"type": "object", "properties": {f"field_{number}": {"type": "string"} for number in range(17)}}

    async def work(client):
        for _ in range(3):
            await client.complete(HELLO, wide)
        server.refused.clear()
        await client.complete(HELLO, wide)
        await client.complete(HELLO, SCHEMA)

    with replying(Anthropic) as server:
        use(server, work)
    assert server.refused == []
    assert ["response_format" in body for body in server.accepted] == [False] * 4 + [True]
    assert "field_16" in server.accepted[3]["messages"][-1]["content"]


def test_anthropics_list_gives_the_context_length_and_an_alias_that_it_lacks_works():
    with replying(Anthropic) as server:
        assert use(server, ModelClient.describe).context_length == Anthropic.context
        assert complete(server, name="claude-haiku-4-5").choices[0].text == REPLY


@pytest.mark.parametrize(("configured", "lengths"), [(None, [4096, 8000]), (32_768, [32_768, 8000])])
def test_ollama_is_told_not_to_think_and_asked_for_the_length_that_it_runs_with(configured, lengths):
    async def work(client):
        before = await client.served()
        await client.complete(HELLO, SCHEMA, max_tokens=400)
        return [before.context_length, (await client.served()).context_length]

    with replying(Ollama) as server:
        assert use(server, work, context_length=configured) == lengths
    assert [body["max_tokens"] for body in server.accepted] == [400]


def test_a_first_prompt_that_ollama_cuts_by_a_little_is_noticed():
    class Cramped(Ollama):
        context = 3000

    with replying(Cramped) as server, pytest.raises(PromptTooLong, match="3000"):
        complete(server, [Message(role="user", content="some words " * 1600)])
    assert len(server.accepted) == 1


def test_a_key_that_may_not_list_the_models_still_works():
    class Restricted(OpenAi):
        def models(self, headers):
            raise openai_error("You have insufficient permissions. Missing scopes: api.model.read.", status=403)

    with replying(Restricted) as server:
        assert complete(server).choices[0].text == REPLY


def test_an_account_without_credit_is_not_waited_for():
    class Spent(OpenAi):
        def chat(self, body, headers):
            raise openai_error("You exceeded your current quota.", code="insufficient_quota", status=429)

    with replying(Spent) as server, pytest.raises(ModelRejected, match="quota"):
        complete(server)
    assert len(server.refused) == 1
