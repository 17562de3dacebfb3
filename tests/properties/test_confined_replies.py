"""All that a token is told equals what a key is told of a copy that never had the hidden rows and columns."""

import json
import os
import random
import re

import pytest
from tests.app.regions import MODEL, NAMES, REGIONS, SECRETS, Shop, seen_from, warehouse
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
ANALYSES = [
    "why did {measure} change in March 2025?",
    "why did {measure} for {value} fall from April 2025 to May 2025?",
    "{measure} by {group} in May 2025 compared with April 2025",
    "what share of {measure} came from {value}?",
    "top 2 {group} by {measure} in each month",
    "which {group} grew the most in {measure} from Q1 2025 to Q2 2025?",
    "which customers had no orders in June 2025?",
    "{measure} for {value} versus Alder",
]
DIMENSIONS = ["buyer__customer", "city", "region", "buyer__contact", "metric_time__month", "product", "contacts"]
METRICS = ["revenue", "revenue", "order_count", "margin", "advertising", "margins"]


def question(rng, wordings=WORDINGS):
    words = {"measure": rng.choice(MEASURES), "group": rng.choice(GROUPS), "value": rng.choice(VALUES)}
    return {"question": rng.choice(wordings).format(**words), "options": {"planner": "builtin"}}


def analysis(rng):
    return question(rng, ANALYSES)


def follow_up(rng):
    return rng.choice([f"and for {rng.choice(VALUES)}?", f"by {rng.choice(GROUPS)}", "why?"])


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
    where = [f"{rng.choice(DIMENSIONS[:4])} = '{rng.choice(VALUES)}'"] * rng.randint(0, 1)
    by = rng.sample(DIMENSIONS, rng.randint(0, 2))
    return {"metric_query": {"metrics": [rng.choice(METRICS)], "group_by": by, "where": where}}


def script(request, _):
    """A function of the prompt alone, so that any difference between two prompts shows in their traces."""
    rng = random.Random(request.text)
    if "Metrics:" not in request.text or rng.random() < 0.3:
        return plan(*steps(rng))
    where = [{"dimension": rng.choice(DIMENSIONS[:4]), "values": [rng.choice(VALUES)]}] * rng.randint(0, 1)
    by = rng.sample(DIMENSIONS, rng.randint(0, 1))
    return plan(step("query", metrics=[rng.choice(METRICS)], group_by=by, where=where))


def near_misses(shop, token, model):
    """All that a model is sent, and a token told, when each query nearly names something hidden."""
    queries = [{"metrics": [name]} for name in ("margn", "margin", "expense", "outlay", "advertisin")]
    queries += [{"metrics": ["revenue"], "group_by": [name]} for name in ("buyer__contac", "email", "day")]
    for name, value in {"region": "APA", "city": "Osak", "buyer__customer": "Quoka", "buyer__contact": "x"}.items():
        queries.append({"metrics": ["revenue"], "where": [{"dimension": name, "values": [value]}]})
    replies, start = [], len(model.requests)
    for query in queries:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(model, "script", lambda *_, query=query: plan(step("query", **query)))
            job = shop.ask(token, "revenue by city", options={"planner": "llm", "learn": False, "min_confidence": 0})
        replies += [job, token.get(f"/v1/jobs/{job['id']}/trace").json()]
    return "\n".join([*(each.text for each in model.requests[start:]), json.dumps(replies)])


def hidden_in(text):
    return [each for each in SECRETS if each in text]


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
def model():
    with ScriptedModel(script) as scripted:
        yield scripted


@pytest.fixture(scope="module")
def service(tmp_path_factory, model):
    with serving(tmp_path_factory.mktemp("data"), llm_url=model.url) as client:
        yield client


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_tokens_whole_reply_is_that_of_a_copy_without_what_is_hidden(service, seed):
    rng, rows = random.Random(seed), warehouse(seed)
    regions = rng.sample(sorted(REGIONS), 1 + seed % 2)
    whole, copy = Shop(service, rows), Shop(service, *seen_from(rows, regions), policies=None)
    token, outcomes = whole.token(*regions), []

    for _ in range(REQUESTS):
        request = rng.choice([question, analysis, supplied, metric_query, of_a_model])(rng)
        replies = told(whole, token, request, then := follow_up(rng))
        assert replies == told(copy, service, request, then), request
        outcomes.append((replies[0].get("result") or {}).get("outcome"))

    assert outcomes.count("answered") > REQUESTS // 5 and None in outcomes
    assert {"unanswerable", "ambiguous"} & set(outcomes)
    catalogs = [client.get(f"{shop.path}/catalog").json() for shop, client in ((whole, token), (copy, service))]
    assert catalogs[0] | {"id": ""} == catalogs[1] | {"id": ""}


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("is_declared", [True, False], ids=["declared", "drafted"])
def test_an_analysis_is_that_of_the_copy_although_a_key_has_just_asked_the_same(service, is_declared, seed):
    rng, rows = random.Random(seed), warehouse(seed)
    seen, model = seen_from(rows, ["EMEA"])
    whole = Shop(service, rows, MODEL if is_declared else None)
    copy, token = Shop(service, seen, model if is_declared else None, policies=None), whole.token("EMEA")
    why, results = question(rng, [f"why did {'revenue' if is_declared else 'amount'} change in March 2025?"]), []

    for request in [why, *(analysis(rng) for _ in range(REQUESTS // 10))]:
        whole.ask(service, **request)
        replies = told(whole, token, request, then := follow_up(rng))
        assert replies == told(copy, service, request, then), request
        results.append(replies[0]["result"])

    assert "in February 2025 to" in results[0]["answer"]


def test_a_refused_query_offers_a_model_nothing_hidden_as_the_nearest_name_or_value(service, model):
    shop = Shop(service, warehouse())
    assert {"APAC", "Osaka", "Quokka", "@"} <= set(hidden_in(near_misses(shop, service, model)))
    assert hidden_in(near_misses(shop, shop.token("EMEA"), model)) == []


def test_a_saved_analysis_that_names_something_hidden_is_not_run_for_a_token(service):
    shop = Shop(service, warehouse())
    token, statuses = shop.token("EMEA"), {}
    for words in ("revenue for Berlin", "revenue excluding Quokka", "margin", "revenue by contact"):
        job = shop.ask(service, f"{words} in March 2025 vs February 2025", options={"planner": "builtin"})
        saved = service.post("/v1/saved-questions", json={"job_id": job["id"], "name": words}).json()
        reply = token.post(f"/v1/saved-questions/{saved['id']}/runs", params={"wait": PATIENCE}, json={})
        assert hidden_in(reply.text) == []
        statuses[words] = reply.status_code
    assert list(statuses.values()) == [200, 403, 403, 403], statuses
