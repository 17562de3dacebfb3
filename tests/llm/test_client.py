"""The client against real HTTP.

The files in fixtures/ are responses of a real llama-server and a real vLLM. test_providers.py has the other servers.
"""

import asyncio
import json
import os
from pathlib import Path

import httpx
import pytest
from tests.scripted_model import Http, ScriptedModel, Stall, in_order

from tabletrace.llm.chat import Message
from tabletrace.llm.client import ModelClient
from tabletrace.llm.errors import ModelError, ModelNotFound, ModelRejected, ModelUnavailable, PromptTooLong
from tabletrace.llm.server import ASSUMED_CONTEXT_LENGTH
from tabletrace.llm.transport import direct_mounts, proxy_for
from tabletrace.reasoning.replies import BadReply, read_reply

HELLO = [Message(role="user", content="hello")]
SCHEMA = {"type": "object"}


def recorded(name, server="llama_server"):
    response = json.loads((Path(__file__).parent / "fixtures" / server / f"{name}.json").read_text())
    return Http(response["status"], response["body"])


def use(server, work, **settings):
    async def main():
        client = ModelClient(settings.pop("url", server.url), first_pause=0.001, **settings)
        try:
            return await work(client)
        finally:
            await client.aclose()

    return asyncio.run(main())


def complete(server, messages=HELLO, n=1, temperature=0.0, **settings):
    return use(server, lambda client: client.complete(messages, SCHEMA, n=n, temperature=temperature), **settings)


@pytest.mark.parametrize(
    ("models", "name", "length"),
    [
        (recorded("models"), "smol", 8192),
        (recorded("models", "vllm"), "smol", 8192),
        ({"data": [{"id": "hosted"}]}, "hosted", ASSUMED_CONTEXT_LENGTH),
    ],
    ids=["llama-server", "vllm", "unstated"],
)
def test_the_only_model_and_its_context_length_are_found(models, name, length):
    with ScriptedModel([], models=models) as server:
        served = use(server, ModelClient.describe)
    assert (served.name, served.context_length) == (name, length)


def test_a_configured_context_length_wins():
    with ScriptedModel([]) as server:
        assert use(server, ModelClient.describe, context_length=2048).context_length == 2048


def test_a_name_without_its_tag_finds_the_latest():
    with ScriptedModel([], models={"data": [{"id": "a:latest"}, {"id": "b:latest"}]}) as server:
        assert use(server, ModelClient.describe, model="b").name == "b:latest"


def test_several_models_need_a_choice():
    with (
        ScriptedModel([], models={"data": [{"id": "a"}, {"id": "b"}]}) as server,
        pytest.raises(ModelNotFound, match=r"Set TABLETRACE_LLM_MODEL.*a, b"),
    ):
        complete(server)


def test_a_wrong_name_is_caught_though_llama_server_would_answer_to_it():
    with ScriptedModel(["{}"], models=recorded("models")) as server, pytest.raises(ModelNotFound, match="smol"):
        complete(server, model="smoll")
    assert server.requests == []


def test_a_named_model_works_without_a_model_list():
    with ScriptedModel(["{}"], models=Http(404, "no such route")) as server:
        assert complete(server, model="hosted").choices[0].text == "{}"


def test_a_url_without_v1_is_pointed_out():
    with ScriptedModel([]) as server, pytest.raises(ModelNotFound, match="ends in /v1"):
        complete(server, url=server.url.removesuffix("/v1"))


@pytest.mark.parametrize("url", ["", "localhost:8000/v1", "ftp://127.0.0.1/v1", "http://"])
def test_a_malformed_url_is_refused_at_once(url):
    with pytest.raises(ValueError, match="http://host:port/v1"):
        ModelClient(url)


def test_a_key_that_no_header_can_carry_is_refused_at_once():
    with pytest.raises(ValueError, match="printable ASCII"):
        ModelClient("http://127.0.0.1/v1", api_key="open\nsesame")


def test_the_request_has_the_schema_and_the_key_and_turns_thinking_off():
    with ScriptedModel(["{}"]) as server:
        complete(server, api_key="sesame")
    (request,) = server.requests
    assert request.body["response_format"]["json_schema"]["schema"] == SCHEMA
    assert request.body["chat_template_kwargs"] == {"enable_thinking": False}
    assert request.headers["Authorization"] == "Bearer sesame"


def test_a_real_reply_is_a_step_with_its_usage():
    with ScriptedModel([recorded("step")]) as server:
        completion = complete(server)
    assert read_reply(completion.choices[0]).step.condition.startswith("\"Región\" = 'North'")
    assert (completion.prompt_tokens, completion.completion_tokens) == (856, 53)


def test_a_real_reply_that_ran_out_of_tokens_is_known_as_cut_off():
    with ScriptedModel([recorded("cut_off")]) as server:
        completion = complete(server)
    assert completion.cached_tokens == 855
    with pytest.raises(BadReply, match="cut off"):
        read_reply(completion.choices[0])


def test_a_reply_that_vllm_cut_off_is_known_as_such():
    with ScriptedModel([recorded("cut_off", "vllm")]) as server, pytest.raises(BadReply, match="cut off"):
        read_reply(complete(server).choices[0])


def test_a_model_that_vllm_does_not_serve_is_not_found():
    with ScriptedModel([recorded("unknown_model", "vllm")]) as server, pytest.raises(ModelNotFound):
        complete(server)


def test_several_replies_are_never_asked_for_at_temperature_zero():
    refusal = recorded("replies_at_temperature_zero", "vllm")
    with ScriptedModel(lambda request, _: refusal if "n" in request.body else "{}") as server:
        complete(server, n=3)
    assert "n" not in server.requests[0].body


def test_a_server_with_too_few_slots_is_asked_for_each_reply_apart_from_then_on():
    async def twice(client):
        return [await client.complete(HELLO, SCHEMA, n=8, temperature=0.7) for _ in range(2)]

    with ScriptedModel(lambda request, _: recorded("too_many_replies") if "n" in request.body else "{}") as server:
        completions = use(server, twice)
    assert [len(completion.choices) for completion in completions] == [8, 8]
    assert [request.body.get("n") for request in server.requests] == [8] + [None] * 16


def test_a_server_that_refuses_template_options_is_asked_without_them():
    refusal = Http(400, {"error": {"message": "Unrecognized request argument: chat_template_kwargs"}})
    with ScriptedModel(lambda request, _: refusal if "chat_template_kwargs" in request.body else "{}") as server:
        assert complete(server).choices[0].text == "{}"


@pytest.mark.parametrize(
    "response",
    [
        recorded("prompt_too_long"),
        recorded("prompt_too_long", "vllm"),
        Http(200, {"choices": [{"message": {"content": "{}"}}], "usage": {"prompt_tokens": 2048}}),
    ],
    ids=["llama-server", "vllm", "ollama cuts it silently"],
)
def test_a_prompt_that_is_too_long_is_known_as_such(response):
    with ScriptedModel([response]) as server, pytest.raises(PromptTooLong):
        complete(server, [Message(role="user", content="some words " * 4000)])
    assert len(server.requests) == 1


def test_overload_and_server_errors_are_retried():
    script = in_order(Http(429, "slow down", {"Retry-After": "0"}), Http(503, "loading"), Http(500, "oops"), "{}")
    with ScriptedModel(script) as server:
        assert complete(server).choices[0].text == "{}"
    assert len(server.requests) == 4


def test_pauses_double_unless_the_server_names_one(monkeypatch):
    pauses = []

    async def sleep(seconds):
        pauses.append(seconds)

    monkeypatch.setattr("tabletrace.llm.client.sleep", sleep)
    with ScriptedModel(in_order(Http(503), Http(503), Http(429, "", {"Retry-After": "7"}), "{}")) as server:
        complete(server)
    assert pauses == [pytest.approx(0.001, rel=0.26), pytest.approx(0.002, rel=0.26), 7]


def test_retries_end_with_the_servers_own_words():
    with (
        ScriptedModel([Http(503, {"error": {"message": "out of\nmemory"}})]) as server,
        pytest.raises(ModelUnavailable, match=r"HTTP 503 \(out of memory\), after 4 attempts"),
    ):
        complete(server)


def test_a_bad_request_is_not_retried_and_does_not_repeat_the_key():
    with ScriptedModel([Http(400, {"message": "bad token sesame"})]) as server, pytest.raises(ModelRejected) as raised:
        complete(server, api_key="sesame")
    assert len(server.requests) == 1
    assert raised.value.detail.endswith("bad token ***")


def test_a_refused_key_names_its_setting():
    with ScriptedModel([Http(401)]) as server, pytest.raises(ModelRejected, match="TABLETRACE_LLM_API_KEY"):
        complete(server)


def test_a_server_that_is_down_is_named_without_its_password():
    with ScriptedModel([]) as server:
        pass
    with pytest.raises(ModelUnavailable, match="cannot be reached") as raised:
        complete(server, url=server.url.replace("//", "//ada:sesame@"))
    assert server.url in raised.value.detail
    assert "sesame" not in raised.value.detail


def test_a_silent_server_is_given_up_on_at_the_read_timeout():
    async def work(client):
        await client.complete(HELLO, SCHEMA)

    with (
        ScriptedModel([Stall()], models=Http(200, {"data": [{"id": "m"}]})) as server,
        pytest.raises(ModelUnavailable, match="TABLETRACE_LLM_TIMEOUT_SECONDS"),
    ):
        use(server, work, read_timeout=0.3)


@pytest.mark.parametrize("body", ["<html>Welcome</html>", {"choices": []}, {"choices": [{"message": 3}]}, []])
def test_a_response_in_another_format_is_a_clear_error(body):
    with ScriptedModel([Http(200, body)]) as server, pytest.raises(ModelError, match="OpenAI format"):
        complete(server)


def test_missing_usage_is_estimated_so_that_the_budget_still_runs_out():
    with ScriptedModel([Http(200, {"choices": [{"message": {"content": "{}"}}]})]) as server:
        completion = complete(server)
    assert completion.prompt_tokens > 0
    assert completion.completion_tokens > 0


def test_a_password_in_the_url_is_sent_as_basic_authentication():
    with ScriptedModel(["{}"]) as server:
        complete(server, url=server.url.replace("//", "//ada:open%40sesame@"))
    assert server.requests[0].headers["Authorization"] == "Basic YWRhOm9wZW5Ac2VzYW1l"


@pytest.mark.parametrize("variable", ["http_proxy", "all_proxy"])
def test_a_model_elsewhere_is_called_through_the_proxy_and_one_on_loopback_never_is(monkeypatch, variable):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with ScriptedModel(["{}"]) as server, ScriptedModel(["{}"]) as proxy:
        monkeypatch.setenv(variable, proxy.url.removesuffix("/v1"))
        complete(server)
        complete(server, url=server.url.replace("127.0.0.1", "localhost"))
        with httpx.Client(mounts=direct_mounts(httpx.URL(server.url)), verify=False) as http:
            http.post(f"{server.url}/chat/completions", json={"messages": []})
        assert (len(server.requests), len(proxy.requests)) == (3, 0)
        complete(server, url="http://model.invalid/v1")
        assert (len(server.requests), len(proxy.requests)) == (3, 1)


def test_every_spelling_of_this_host_is_spared_the_proxy_and_so_is_an_exempt_one(monkeypatch):
    monkeypatch.setenv("http_proxy", "proxy.invalid:3128")
    monkeypatch.setenv("no_proxy", "exempt.invalid")
    spared = ["127.8.0.1", "[::1]", "[::ffff:127.0.0.1]", "0.0.0.0", "LOCALHOST.", "llm.localhost", "exempt.invalid"]
    assert [host for host in spared if proxy_for(httpx.URL(f"http://{host}:8100/v1"))] == []
    assert proxy_for(httpx.URL("http://localhost.invalid/v1")) == "http://proxy.invalid:3128"


def test_an_error_that_only_quotes_the_request_teaches_nothing():
    async def work(client):
        with pytest.raises(ModelRejected):
            await client.complete([Message(role="user", content="bad")], None)
        await client.complete(HELLO, None)

    def script(request, _):
        return Http(400, {"message": f"Invalid input: {list(request.body)}"}) if request.text == "bad" else "{}"

    with ScriptedModel(script) as server:
        use(server, work)
    assert server.requests[-1].body.keys() == server.requests[0].body.keys()


def test_a_schema_that_is_refused_once_goes_in_the_prompt_and_the_next_is_enforced_again():
    async def work(client):
        return [await client.complete(HELLO, SCHEMA) for _ in range(2)]

    refusal = Http(400, {"error": {"message": "The provided JSON schema contains features not supported by xgrammar."}})
    with ScriptedModel(in_order(refusal, "{}")) as server:
        use(server, work)
    assert ["response_format" in request.body for request in server.requests] == [True, False, True]
    assert server.requests[1].text.endswith('{"type":"object"}')


@pytest.mark.parametrize(
    "counts", [[2048], [2900, 2000], [2900, 2900]], ids=["to a usual length", "by dropping a turn", "to any length"]
)
def test_a_cut_of_less_than_half_is_noticed_where_no_context_length_is_known(counts):
    opening = [Message(role="system", content="some words " * 1000), Message(role="user", content="cells " * 900)]

    async def converse(client):
        await client.complete(opening, SCHEMA)
        await client.complete([*opening, Message(role="assistant", content="{}"), *HELLO], SCHEMA)

    replies = [Http(200, {"choices": [{"message": {}}], "usage": {"prompt_tokens": count}}) for count in counts]
    with ScriptedModel(replies, models={"data": [{"id": "behind-a-gateway"}]}) as server, pytest.raises(PromptTooLong):
        use(server, converse)
    assert len(server.requests) == len(counts)


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ('<think>{"a":1}</think>\n{"a":2}', '{"a":2}'),
        ('{"a":1} or rather</think>{"a":2}', '{"a":2}'),
        ('<think>perhaps {"a":1}', ""),
        ('{"cell":"</think>"}', '{"cell":"</think>"}'),
    ],
)
def test_a_draft_in_the_thinking_is_never_taken_for_the_reply(text, reply):
    with ScriptedModel([text]) as server:
        assert complete(server).choices[0].text == reply
