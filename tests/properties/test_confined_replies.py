"""All that a token is told equals what a key is told of a copy that never had the hidden rows and columns."""

import json
import os
import random
import re

import pytest
from tests.app.regions import NAMES, REGIONS, Shop, seen_from, warehouse
from tests.app.running import PATIENCE, serving
from tests.scripted_model import ScriptedModel, plan, step

SEEDS = int(os.environ.get("TABLETRACE_TEST_SEEDS", "1"))
REQUESTS = 30
PASSING = {"created_at", "started_at", "finished_at", "read_at", "data_read_at", "seconds", "subject"}

VALUES = [
    *REGIONS,
    *(each for lists in (REGIONS, NAMES) for names in lists.values() for each in names),
    "Quoka",
    "Lamp",
]
COLUMNS = {
    "orders": ["amount", "cost", "status", "customer_id", "order_date", "_row"],
    "customers": ["customer", "email_addr", "email", "city", "region_id"],
    "regions": ["region", "region_id"],
    "campaigns": ["spend"],
    "orders totals": ["amount"],
}
MEASURES = ["revenue", "revenue", "amount", "cost", "margin", "spend", "order count"]
GROUPS = ["customer", "city", "region", "product", "month", "status", "email addr", "contact"]
WORDINGS = [
    "total {measure}",
    "{measure} by {group}",
    "{measure} for {value}",
    "{measure} for {value} by {group} in March 2025",
    "which {group} has the highest {measure}?",
    "how many orders did {value} place?",
    "list each {group}",
    "how many customers are there?",
]


def question(rng):
    words = {"measure": rng.choice(MEASURES), "group": rng.choice(GROUPS), "value": rng.choice(VALUES)}
    return {"question": rng.choice(WORDINGS).format(**words), "options": {"planner": "builtin"}}


def steps(rng):
    table = rng.choice([*COLUMNS, "orders", "customers"])
    column, value = rng.choice(COLUMNS[table]), rng.choice(VALUES)
    join = step("join", source="orders", right="customers", on=[{"left": "customer_id", "right": "customer_id"}])
    return rng.choice(
        [
            [step("select", source=table, columns=[column])],
            [step("filter", source=table, condition=f"{column} = '{value}'")],
            [step("group", source=table, keys=[column], aggregates=[{"name": "n", "expression": "count(*)"}])],
            [step("rank", source=table, by=[{"expression": column, "descending": True}], limit=2)],
            [join, step("filter", condition=f"customer <> '{value}'"), step("select", columns=[column])],
        ]
    )


def supplied(rng):
    return {"question": "orders", "plan": plan(*steps(rng))}


def of_a_model(rng):
    return question(rng) | {"options": {"planner": "llm", "effort": "fast", "min_confidence": 0}}


def metric_query(rng):
    names = ["buyer__customer", "city", "region", "buyer__contact", "metric_time__month", "product", "contacts"]
    where = [f"{rng.choice(names[:4])} = '{rng.choice(VALUES)}'"] * rng.randint(0, 1)
    metrics = [rng.choice(["revenue", "revenue", "order_count", "margin", "advertising", "margins"])]
    return {"metric_query": {"metrics": metrics, "group_by": rng.sample(names, rng.randint(0, 2)), "where": where}}


def told(shop, client, request, follow_up):
    """The job, its trace, its export and a follow-up, less their ids and times."""

    def lasting(value):
        if isinstance(value, dict):
            return {name: lasting(each) for name, each in value.items() if name not in PASSING}
        return list(map(lasting, value)) if isinstance(value, list) else value

    replies = [job := shop.ask(client, **request | {"options": request.get("options", {}) | {"learn": False}})]
    if "id" in job:
        replies += [client.get(f"/v1/jobs/{job['id']}/{part}").json() for part in ("trace", "result")]
        body = {"follows": job["id"], "question": follow_up, "options": {"planner": "builtin", "learn": False}}
        replies.append(client.post("/v1/jobs", params={"wait": PATIENCE}, json=body).json())
    text = json.dumps(lasting(replies))
    for name, table_id in shop.tables.items():
        text = text.replace(table_id, name)
    return json.loads(re.sub(r"\b(job|ds)_[0-9a-f]{30}", r"\1", text))


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    def script(request, _):
        """A function of the prompt alone, so that any difference between two prompts shows in their traces."""
        return plan(*steps(random.Random(request.text)))

    with ScriptedModel(script) as model, serving(tmp_path_factory.mktemp("data"), llm_url=model.url) as client:
        yield client


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_tokens_whole_reply_is_that_of_a_copy_without_what_is_hidden(service, seed):
    rng, rows = random.Random(seed), warehouse(seed)
    regions = rng.sample(sorted(REGIONS), 1 + seed % 2)
    whole, copy = Shop(service, rows), Shop(service, *seen_from(rows, regions), policies=None)
    token, outcomes = whole.token(*regions), []

    for _ in range(REQUESTS):
        request = rng.choice([question, question, supplied, metric_query, of_a_model])(rng)
        follow_up = rng.choice([f"and for {rng.choice(VALUES)}?", f"by {rng.choice(GROUPS)}"])
        replies = told(whole, token, request, follow_up)
        assert replies == told(copy, service, request, follow_up), request
        outcomes.append((replies[0].get("result") or {}).get("outcome"))

    assert outcomes.count("answered") > REQUESTS // 5 and "unanswerable" in outcomes and None in outcomes
    catalogs = [client.get(f"{shop.path}/catalog").json() for shop, client in ((whole, token), (copy, service))]
    assert catalogs[0] | {"id": ""} == catalogs[1] | {"id": ""}
