"""A token on a live dataset is told what it would be told on an import, and nothing of what is hidden."""

import json
import os
import random
import re
import secrets

import pytest
from tests.app.regions import MODEL, POLICIES, REGIONS, SECRETS, Shop, seen_from, warehouse
from tests.app.running import refused, serving
from tests.properties.test_confined_replies import (
    analysis,
    follow_up,
    hidden_in,
    metric_query,
    near_misses,
    of_a_model,
    question,
    script,
    supplied,
    told,
)
from tests.scripted_model import ScriptedModel, plan, step
from tests.sources.databases import Database
from tests.sources.live.shop import create

SEEDS = int(os.environ.get("TABLETRACE_TEST_SEEDS", "1"))
REQUESTS = 9 if SEEDS == 1 else 30
TYPES = {
    **dict.fromkeys(("region_id", "order_id", "cost", "spend"), "INTEGER"),
    **{"order_date": "DATE", "day": "DATE", "amount": "DECIMAL(9, 2)"},
}


def declared(rows):
    """The first column of each table is its key."""
    return {
        name: (
            ", ".join(
                f"{each} {TYPES.get(each, 'VARCHAR')}{' PRIMARY KEY' * (not n)}" for n, each in enumerate(kept[0])
            ),
            [list(row.values()) for row in kept],
        )
        for name, kept in rows.items()
    }


class Sourced(Shop):
    """The dataset of a schema, which is made unless it is given."""

    def __init__(self, admin, database, tables, model=MODEL, policies=POLICIES, *, mode="live", schema=None):
        self.admin, self.schema = admin, schema or f"{database.url.rpartition('/')[2]}_{secrets.token_hex(4)}"
        if not schema:
            database.run(f"CREATE SCHEMA {self.schema}")
            create(database, tables, self.schema)
        source = admin.post("/v1/admin/sources", json={"name": secrets.token_hex(4), "url": database.url}).json()
        body = {"name": "shop", "source_id": source["id"], "schema": self.schema, "mode": mode}
        made = admin.post("/v1/datasets", json=body).raise_for_status().json()
        self.id, self.tables = made["id"], {each["name"]: each["id"] for each in made["tables"]}
        self.path = f"/v1/datasets/{self.id}"
        if model:
            admin.put(f"{self.path}/semantic-model", json=model).raise_for_status()
        if policies:
            admin.put(f"{self.path}/policies", json=policies).raise_for_status()

    def ran(self, client, *steps):
        return self.ask(client, "rows", plan=plan(*steps))


@pytest.fixture(scope="module")
def model():
    with ScriptedModel(script) as scripted:
        yield scripted


@pytest.fixture(scope="module")
def service(tmp_path_factory, foreign, model):
    hosts = [*foreign.allowed["source_hosts"]]
    if trino := os.environ.get("TABLETRACE_TEST_TRINO_URL"):
        hosts += Database("trino", trino).allowed["source_hosts"]
    limits = {"source_sample_rows": 60, "source_max_queries": 1, "source_timeout_seconds": 60}
    with serving(tmp_path_factory.mktemp("data"), source_hosts=hosts, llm_url=model.url, **limits) as client:
        yield client


@pytest.fixture(scope="module")
def shop(service, foreign):
    shop = Sourced(service, foreign, declared(rows := warehouse()))
    shop.rows = rows
    return shop


def answer(job):
    """What does not depend on where the rows are."""
    if not (result := job.get("result")):
        return (job.get("error") or job)["detail"]
    # A live column may gain blanks, so its plan always leaves them out, and says so.
    said = re.sub(r" where \w+ is not blank", "", result["answer"])
    return [said, *(result[field] for field in ("outcome", "values", "table", "assumptions"))]


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("engine", ["foreign", "trino"])
def test_a_tokens_reply_is_that_on_an_import_and_that_on_a_live_copy_without_what_is_hidden(
    service, request, engine, seed
):
    rng, rows, database = random.Random(seed), warehouse(seed), request.getfixturevalue(engine)
    regions = rng.sample(sorted(REGIONS), 1 + seed % 2)
    live, (seen, model) = Sourced(service, database, declared(rows)), seen_from(rows, regions)
    imported = Sourced(service, database, None, mode="import", schema=live.schema)
    copy = Sourced(service, database, declared(seen), model, None)
    token, on_import, outcomes = live.token(*regions), imported.token(*regions), []

    def renamed(shop, replies):
        text = json.dumps(replies, indent=0).replace(shop.schema, "schema")
        return re.sub(r"had at [^,]+", "had", text).splitlines()

    for _ in range(REQUESTS):
        asked, then = rng.choice([question, analysis, supplied, metric_query, of_a_model])(rng), follow_up(rng)
        replies = told(live, token, asked, then)
        assert renamed(live, replies) == renamed(copy, told(copy, service, asked, then)), asked
        is_repeatable = "_row" not in str(asked) and "llm" not in str(asked)
        if is_repeatable and (engine == "foreign" or "plan" not in asked):
            assert answer(replies[0]) == answer(told(imported, on_import, asked, then)[0]), asked
        outcomes.append((replies[0].get("result") or {}).get("outcome"))
    assert outcomes.count("answered") > REQUESTS // 5 and None in outcomes


def test_a_models_query_reads_the_tokens_rows_alone_and_is_offered_nothing_hidden(shop, model, monkeypatch):
    token = shop.token("EMEA")
    assert hidden_in(near_misses(shop, token, model)) == []
    monkeypatch.setattr(model, "script", lambda *_: plan(step("query", metrics=["revenue"])))
    result = shop.ask(token, "revenue", options={"planner": "llm"})["result"]
    assert (result["planner"], result["values"]) == ("llm", [shop.revenue("EMEA")])


def test_a_model_cannot_leave_out_a_misspelt_value_unnoticed(service, shop, model, monkeypatch):
    def without(city):
        where = [{"dimension": "city", "operator": "<>", "values": [city]}]
        monkeypatch.setattr(model, "script", lambda *_: plan(step("query", metrics=["revenue"], where=where)))
        return shop.ask(service, "revenue outside the German capital", options={"planner": "llm"})["result"]

    assert without("berlin")["understood_as"] == "Revenue where city is not Berlin"
    misspelt = without("Berln")
    assert misspelt["outcome"] == "ambiguous" and "nearest: 'Berlin'" in misspelt["answer"]


def test_each_token_gets_its_own_rows_as_they_are_now_and_a_missing_attribute_none(service, foreign):
    shop = Sourced(service, foreign, declared(rows := warehouse()))
    shop.rows = rows

    def revenue(*regions):
        return shop.ask(shop.token(*regions), metric_query={"metrics": ["revenue"]})["result"]["table"]["rows"][0][0]

    assert [revenue("EMEA"), revenue("APAC", "AMER")] == [shop.revenue("EMEA"), shop.revenue("APAC", "AMER")]
    assert [revenue(), revenue("emea"), revenue("') OR TRUE --")] == [None] * 3
    foreign.run(f"UPDATE {shop.schema}.customers SET region_id = 2 WHERE region_id = 1")
    assert [revenue("EMEA"), revenue("APAC")] == [None, shop.revenue("EMEA", "APAC")]
    for path in service.store.cache._folder.glob("*-*.parquet"):
        path.unlink()
    assert revenue("APAC") == shop.revenue("EMEA", "APAC")

    foreign.run(f"ALTER TABLE {shop.schema}.regions DROP region")
    failed = shop.ask(shop.token("APAC"), metric_query={"metrics": ["revenue"]})["error"]
    assert failed["code"] == "source_changed" and "region" not in failed["detail"]


def test_a_hidden_row_cannot_make_a_tokens_query_fail(shop):
    hidden = next(each for each in shop.rows["customers"] if each["region_id"] == 2)["customer"]

    def overflowing_on(name):
        test = f"CAST(CASE WHEN customer = '{name}' THEN 1e30 ELSE 1 END * region_id AS BIGINT) > 0"
        steps = step("filter", source="customers", condition=test), step("select", columns=["customer"])
        return shop.ran(shop.token("EMEA"), *steps)

    assert "out of range" in overflowing_on("Alder")["error"]["detail"]
    assert sorted(overflowing_on(hidden)["result"]["values"]) == ["Alder", "Birch", "Cedar"]


def test_a_saved_question_does_not_name_a_hidden_value_that_the_profile_lacks(service, shop, foreign):
    foreign.run(
        f"INSERT INTO {shop.schema}.orders (order_id, customer_id) SELECT n, 'X' || n FROM generate_series(1, 1000) n",
        f"UPDATE {shop.schema}.orders SET status = 'Note ' || order_id WHERE order_id <= 1000",
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tabletrace.sources.live.sampling.MOST_VALUES", 10)
        service.post(f"{shop.path}/refresh").raise_for_status()
    foreign.run(f"UPDATE {shop.schema}.orders SET status = 'Disputed' WHERE order_id = 900")

    def saved(status):
        job = shop.ask(service, metric_query={"metrics": ["order_count"], "where": [f"status = '{status}'"]})
        made = service.post("/v1/saved-questions", json={"job_id": job["id"], "name": status}).json()
        return shop.token("EMEA").get(f"/v1/saved-questions/{made['id']}/result")

    refused(saved("Disputed"), 403, "saved_question_unavailable")
    assert not [each for each in SECRETS if each in saved("Shipped").raise_for_status().text]


def test_roles_shared_keys_numbers_and_collations_keep_the_rows_that_an_import_keeps(service, foreign):
    foreign.run("CREATE COLLATION public.folded (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
    places = [["a", "EMEA", 7], ["b", "APAC", 7], ["c", "emea", 8], ["d", "EMEA", 7], ["D", "APAC", 7], ["e", None, 7]]
    ends = [(start, end) for start in ("a", "A", "b", "c", "d", "z", None) for end in ("a", "b", "e", None)]
    text = "VARCHAR COLLATE public.folded"
    tables = {
        "places": (f"place_id {text}, region {text}, brand INTEGER", places),
        "trips": (f"id INTEGER PRIMARY KEY, start_id {text}, end_id {text}", [[n, *e] for n, e in enumerate(ends)]),
    }
    live = Sourced(service, foreign, tables, None, None)
    shops = live, Sourced(service, foreign, None, None, None, mode="import", schema=live.schema)
    rules = [{"table": "places", "column": each, "attribute": each} for each in ("region", "brand")]
    for shop in shops:
        keys = [
            {"column": each, "table": shop.tables["places"], "references": "place_id"}
            for each in ("start_id", "end_id")
        ]
        service.patch(f"/v1/tables/{shop.tables['trips']}", json={"keys": keys}).raise_for_status()
        service.put(f"{shop.path}/policies", json={"rows": rules}).raise_for_status()

    def ids(*brands):
        tokens = (shop.token(attributes={"region": ["Emea"], "brand": brands}) for shop in shops)
        select = step("select", source="trips", columns=["id"])
        return [shop.ran(token, select)["result"]["values"] for shop, token in zip(shops, tokens, strict=True)]

    assert ids("7", "8") == [[0, 3, 4, 7, 12, 15, 24]] * 2
    assert ids("7", "08", "8.0") == [[0, 3, 4, 7, 24]] * 2


def test_a_table_whose_rule_is_outside_its_source_is_closed(service, shop):
    zones = service.upload(b"region_id,zone\n1,West\n2,East\n3,West\n", "zones.csv")["id"]
    made = service.post("/v1/datasets", json={"name": "mixed", "table_ids": [shop.tables["customers"], zones]}).json()
    rule = {"table": "zones", "column": "zone", "attribute": "zone"}

    reply = service.put(f"/v1/datasets/{made['id']}/policies", json={"rows": [rule]})

    assert "is live, and the other is not in its source" in reply.raise_for_status().text
