"""The SDK's own client, over both transports."""

import asyncio
import json
import subprocess
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from tests.app.regions import MODEL, SECRETS, Shop, as_csv, warehouse
from tests.app.running import PATIENCE, TABLETRACE, environment, refused, serving

from tabletrace_app.agents.results import MOST_ROWS, compact

LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
ACCEPT = {"Accept": "application/json, text/event-stream"}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("data"), max_request_bytes=10_000) as client:
        yield client


@pytest.fixture(scope="module")
def shop(service):
    return Shop(service.acting_as("default"), warehouse())


@asynccontextmanager
async def connected(client, **how):
    """With the key of one of our clients."""
    headers = {name: text for name, text in client.headers.items() if name == "authorization"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=PATIENCE, trust_env=False, verify=False) as http,
        Client(streamable_http_client(f"{client.base_url}/mcp", http_client=http), **how) as agent,
    ):
        yield agent


async def called(agent, tool, **arguments):
    reply = await agent.call_tool(tool, arguments)
    assert json.loads(reply.content[0].text) == reply.structured_content
    assert reply.is_error == ("error" in reply.structured_content)
    return reply.structured_content


def call(client, tool, **arguments):
    async def once():
        async with connected(client) as agent:
            return await called(agent, tool, **arguments)

    return asyncio.run(once())


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_an_agent_learns_the_metrics_and_gets_an_answer_in_two_calls(shop, mode):
    async def converse():
        async with connected(shop.admin, mode=mode) as agent:
            tools = (await agent.list_tools()).tools
            assert [tool.name for tool in tools] == ["list_datasets", "describe_dataset", "query_metrics", "ask"]
            catalog = await called(agent, "describe_dataset")
            metric = catalog["metrics"][0]
            name = next(each for each in catalog["dimensions"][metric["of"][0]] if each.endswith("region"))
            region = catalog["values"]["area__region"][-1]
            return region, await called(
                agent, "query_metrics", metrics=[metric["name"]], where=[f"{name} = '{region}'"]
            )

    region, result = asyncio.run(converse())

    assert (result["outcome"], result["values"], result["confidence"]) == ("answered", [shop.revenue(region)], 1)


def test_an_agent_asks_about_a_table_follows_up_and_is_told_of_a_cut(shop):
    rows = "".join(f"shop {number},{number}\n" for number in range(1, MOST_ROWS + 2))
    table_id = shop.admin.upload(f"shop,sales\n{rows}".encode(), "shops.csv")["id"]
    listing = call(shop.admin, "list_datasets")
    assert listing["tables"] == [{"id": table_id, "name": "shops", "columns": ["shop", "sales"]}]
    assert listing["datasets"][0]["metrics"] == list(MODEL["metrics"])

    total = call(shop.admin, "ask", question="total sales", table_ids=[table_id])
    each = call(shop.admin, "ask", question="by shop", follows=total["job_id"])

    assert total["values"] == [sum(range(MOST_ROWS + 2))]
    assert (each["truncated"], each["row_count"], len(each["rows"])) == (True, MOST_ROWS + 1, MOST_ROWS)
    assert len(each["values"]) == 2 * MOST_ROWS


def test_a_withheld_answer_and_a_mistake_say_what_to_do_next(shop):
    withheld = compact(shop.ask(shop.admin, "average amount", options={"min_confidence": 1}))
    assert (withheld["outcome"], withheld["values"]) == ("ambiguous", []) and "alternative" in withheld["next"]
    picked = call(shop.admin, "ask", follows=withheld["job_id"], alternative=withheld["readings"][0]["alternative"])
    assert picked["outcome"] == "answered"

    assert "nearest: 'revenue'" in call(shop.admin, "query_metrics", metrics=["revenu"])["detail"]
    assert call(shop.admin, "query_metrics", metrics=["revenue"], filter="x")["detail"] == "filter: Unknown field"
    assert call(shop.admin, "describe_dataset", dataset_id="../admin/keys")["error"] == "dataset_not_found"


def test_keys_roles_workspaces_tokens_and_policies_hold(service, shop):
    refused(service.post("/mcp", json=LIST, headers=ACCEPT), 401, "key_required")
    assert shop.admin.post("/mcp", json=LIST | {"params": {"x": "x" * 10_000}}, headers=ACCEPT).status_code == 413
    assert call(service.acting_as("default", "reader"), "ask", question="total revenue")["error"] == "role_required"
    assert (
        call(service.acting_as("other"), "ask", question="revenue", dataset_id=shop.id)["error"] == "dataset_not_found"
    )

    emea = shop.token("EMEA")
    told = [call(emea, "list_datasets"), call(emea, "describe_dataset"), call(emea, "ask", question="total revenue")]
    assert told[-1]["values"] == [shop.revenue("EMEA")]
    assert [secret for secret in SECRETS if secret in json.dumps(told)] == []
    assert call(emea, "ask", question="total amount", table_ids=[shop.tables["orders"]])["error"] == "token_not_allowed"


def test_the_loopback_rules_and_the_rate_limit_hold(tmp_path):
    with serving(tmp_path, rate_limit_per_minute=2) as service:
        refused(service.post("/mcp", json=LIST, headers=ACCEPT | {"Host": "example.com"}), 403, "host_not_allowed")
        elsewhere = ACCEPT | {"Origin": "https://example.com"}
        refused(service.post("/mcp", json=LIST, headers=elsewhere), 403, "origin_not_allowed")
        listing = LIST | {"method": "tools/call", "params": {"name": "list_datasets"}}
        for _ in range(2):
            assert service.post("/mcp", json=listing, headers=ACCEPT).json()["result"]["structuredContent"] == {
                "datasets": []
            }
        refused(service.post("/mcp", json=listing, headers=ACCEPT), 429, "rate_limited")


def test_the_command_serves_files_over_stdio_and_leaves_nothing_behind(tmp_path):
    rows = warehouse()
    for name, each in rows.items():
        (tmp_path / f"{name}.csv").write_bytes(as_csv(each))
    (tmp_path / "model.json").write_text(json.dumps(MODEL))
    (temporary := tmp_path / "tmp").mkdir()
    arguments = [*TABLETRACE[1:], "mcp", *(f"{name}.csv" for name in rows), "--semantic-model", "model.json"]
    variables = environment(data_dir=temporary / "data") | {"TMPDIR": str(temporary)}

    async def converse():
        async with Client(
            StdioServerParameters(command=TABLETRACE[0], args=arguments, env=variables, cwd=tmp_path)
        ) as agent:
            return await called(agent, "ask", question="total revenue")

    assert asyncio.run(converse())["values"] == [round(sum(float(each["amount"]) for each in rows["orders"]), 2)]
    assert list(temporary.iterdir()) == []


def test_neither_the_command_line_nor_the_gateway_loads_the_sdk_at_its_start():
    program = "import sys, tabletrace_app.cli, tabletrace_app.server; sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
