"""Tokens: their life, what they see, and the side channels by which they might see more."""

import copy
import json
from datetime import timedelta

import pytest
from tests.app.regions import MODEL, POLICIES, SECRETS, Shop, as_csv, warehouse
from tests.app.running import PATIENCE, refused, serving, until
from tests.scripted_model import ScriptedModel, plan, step
from tests.sources.live.conftest import foreign as foreign
from tests.sources.live.test_tokens import Sourced, declared

from tabletrace.client import Client
from tabletrace.store.column_types import now
from tabletrace.store.schema import tokens

REVENUE = {"metrics": ["revenue"]}
WAIT = {"wait": PATIENCE}


@pytest.fixture(scope="module")
def service(tmp_path_factory, module_postgres_url):
    """The tests that start a service of their own have SQLite."""
    with serving(tmp_path_factory.mktemp("data"), database_url=module_postgres_url) as client:
        yield client


@pytest.fixture(scope="module")
def admin(service):
    return service.acting_as("default")


@pytest.fixture(scope="module")
def shop(admin):
    return Shop(admin, warehouse())


@pytest.fixture(scope="module")
def emea(shop):
    return shop.token("EMEA")


def values(job):
    assert job.get("result"), job
    return job["result"]["values"]


def leaked(*replies):
    text = json.dumps(replies).lower()
    return [secret for secret in SECRETS if secret.lower() in text]


def save(shop, question=None, **fields):
    job = shop.ask(shop.admin, question, **fields)
    saved = shop.admin.post("/v1/saved-questions", json={"job_id": job["id"], "name": "tile"})
    return f"/v1/saved-questions/{saved.raise_for_status().json()['id']}"


def of(*customers):
    """Feedback with a plan that adds up their orders."""
    named = ", ".join(f"'{each}'" for each in customers)
    join = step("join", source="orders", right="customers", on=[{"left": "customer_id", "right": "customer_id"}])
    total = step("group", aggregates=[{"name": "total", "expression": "sum(amount)"}])
    return {"correct": False, "plan": plan(join, step("filter", condition=f"customer IN ({named})"), total)}


def test_each_token_sees_its_own_regions_and_a_missing_attribute_gives_no_rows(shop, emea):
    assert values(shop.ask(emea, metric_query=REVENUE)) == [shop.revenue("EMEA")]
    assert values(shop.ask(shop.token("APAC", "AMER"), "total revenue")) == [shop.revenue("APAC", "AMER")]
    for attributes in ({}, {"region": []}, {"region": None}, {"Region": "EMEA"}, {"region": "') OR ('1' = '1"}):
        nobody = shop.token(attributes=attributes)
        assert values(shop.ask(nobody, metric_query={"metrics": ["revenue", "order_count"]})) in ([None, 0], [None] * 2)
        assert shop.ask(nobody, "total revenue")["result"]["outcome"] != "answered"
    assert values(shop.ask(shop.admin, metric_query=REVENUE)) > [shop.revenue("EMEA", "APAC", "AMER")]


def test_what_needs_a_hidden_column_or_a_closed_table_is_unavailable_and_names_neither(shop, emea):
    for metric in ("margin", "advertising"):
        problem = shop.ask(emea, metric_query={"metrics": [metric]})
        assert (problem["code"], leaked(problem)) == ("metric_query_refused", [])
        job = shop.ask(emea, f"total {metric}")
        assert (job["result"]["values"], leaked(job)) == ([], [])
    catalog = emea.get(f"{shop.path}/catalog").json()
    assert ([each["name"] for each in catalog["metrics"]], leaked(catalog)) == (["revenue", "order_count"], [])


def test_a_like_column_does_not_answer_for_a_hidden_one(admin):
    goods = [("Desk", "Wood", 120, 71, "Oslo"), ("Lamp", "Metal", 35, 19, "Bergen"), ("Chair", "Wood", 60, 44, "Oslo")]
    names = ("product", "material", "unit_price", "unit_cost", "supplier_city")
    rows = {"products": [dict(zip(names, each, strict=True)) for each in goods]}
    shop = Shop(admin, rows, None, {"hidden_columns": [{"table": "products", "column": "unit_cost"}]})
    token = shop.token()

    for question in ("Which product has the highest cost?", "average cost by material", "highest unit cost"):
        job = shop.ask(token, question)
        assert (job["result"]["outcome"], job["result"]["values"]) == ("ambiguous", [])
        assert "unit_cost" not in json.dumps([job, token.get(f"/v1/jobs/{job['id']}/trace").json()])
    assert values(shop.ask(token, "What is the highest unit price?")) == [120]
    assert values(shop.ask(token, "Which product has the lowest price?")) == ["Lamp"]


def test_a_token_asks_only_on_its_dataset(shop, emea):
    for fields in ({"table_ids": [shop.tables["orders"]]}, {"table": {"records": [{"a": 1}]}}):
        refused(emea.post("/v1/jobs", json={"question": "total amount", **fields}), 403, "token_not_allowed")
    assert shop.ask(emea, "total revenue", webhook_url="http://127.0.0.1/")["code"] == "token_not_allowed"
    other = shop.admin.post("/v1/datasets", json={"name": "open", "table_ids": [shop.tables["orders"]]}).json()["id"]
    own = shop.ask(emea, "total revenue")["id"]
    for fields in ({}, {"follows": own}):
        assert shop.ask(emea, "total amount", dataset_id=other, **fields)["code"] == "dataset_not_found"


def test_jobs_and_idempotency_keys_belong_to_a_subject_with_its_attributes(shop, emea):
    def ask(client):
        body = {"dataset_id": shop.id, "question": "total revenue"}
        return client.post("/v1/jobs", params=WAIT, json=body, headers={"Idempotency-Key": "same"}).json()

    own, renewed = ask(emea), shop.token("EMEA")
    assert ask(renewed)["id"] == own["id"] == renewed.get("/v1/jobs").json()["items"][0]["id"]
    assert shop.admin.job(own["id"])["subject"] == "manager"
    for other in (shop.token("APAC"), shop.token("EMEA", subject="colleague"), shop.admin):
        theirs = ask(other)["id"]
        for part in ("", "/trace", "/result", "/events"):
            refused(emea.get(f"/v1/jobs/{theirs}{part}"), 404, "job_not_found")
        refused(emea.post("/v1/jobs", json={"follows": theirs, "question": "by city"}), 404, "job_not_found")
        assert theirs not in emea.get("/v1/jobs").text


def test_an_export_that_runs_its_plan_again_is_confined_too(shop, emea):
    pairs = step("join", right="orders", on=[{"left": "customer_id", "right": "customer_id"}])
    first = step("select", source="orders", columns=["customer_id"])
    job = shop.ask(emea, "orders", plan=plan(first, *[pairs, step("select", columns=["customer_id"])] * 3))
    table = job["result"]["table"]

    rows = emea.get(f"/v1/jobs/{job['id']}/result").json()["rows"]

    assert table["truncated"] and len(rows) == table["row_count"]
    assert len({cell for [cell] in rows}) == 3


def test_a_saved_question_runs_on_the_tokens_rows_under_an_etag_of_its_own(shop, emea):
    apac = shop.token("APAC")
    for saved in (save(shop, "total revenue"), save(shop, metric_query=REVENUE)):
        assert values(emea.post(f"{saved}/runs", params=WAIT).json()) == [shop.revenue("EMEA")]
        first = emea.get(f"{saved}/result")
        known = {"If-None-Match": first.headers["etag"]}
        assert first.json()["rows"] == [[shop.revenue("EMEA")]]
        assert apac.get(f"{saved}/result", headers=known).json()["rows"] == [[shop.revenue("APAC")]]
        assert emea.get(f"{saved}/result", headers=known).status_code == 304
    refused(emea.post(f"{saved}/runs", json={"table_ids": [shop.tables["orders"]]}), 403, "token_not_allowed")


def test_a_saved_question_does_not_tell_a_token_the_hidden_things_that_it_names(shop, emea):
    of_quokka = save(shop, "total revenue for Quokka")
    filtered = save(shop, metric_query=REVENUE | {"where": ["customer = 'Quokka'"]})
    for saved in (of_quokka, filtered, save(shop, "total cost"), save(shop, metric_query={"metrics": ["margin"]})):
        for reply in (emea.post(f"{saved}/runs", params=WAIT), emea.get(f"{saved}/result")):
            assert leaked(refused(reply, 403, "saved_question_unavailable")) == []

    run = emea.post(f"{of_quokka}/runs", params=WAIT, json={"parameters": {"customer": "Alder"}}).json()
    file = emea.get(f"{of_quokka}/result", params={"customer": "Alder"}).json()
    assert values(run) == file["values"] == values(shop.ask(shop.admin, "total revenue for Alder"))
    assert leaked(run, file, emea.get(f"/v1/jobs/{run['id']}/trace").json()) == []


def test_what_others_taught_is_not_used_and_a_tokens_feedback_waits_for_approval(shop, emea):
    admin, theirs, ours = shop.admin, "total amount of key customers", "total amount of flagship customers"
    assert admin.post(f"/v1/jobs/{shop.ask(admin, theirs)['id']}/feedback", json=of("Quokka", "Alder")).json()["found"]
    assert shop.ask(admin, theirs)["result"]["planner"] == "skill"
    job = shop.ask(emea, theirs)
    assert job["result"]["planner"] != "skill" and leaked(job) == []

    emea.post(f"/v1/jobs/{job['id']}/feedback", json={"correct": False})
    given = emea.post(f"/v1/jobs/{shop.ask(emea, ours)['id']}/feedback", json=of("Birch", "Cedar")).json()
    assert given["pending"] and not given["heeded"]
    assert "skill" not in [shop.ask(each, ours)["result"]["planner"] for each in (emea, admin)]
    newer, older = admin.get("/v1/admin/feedback").json()["items"]
    assert (newer["subject"], newer["question"]) == ("manager", ours)

    with Client(str(admin.base_url), admin.headers["Authorization"].split()[1]) as client:
        client.reject_feedback(older["id"])
        assert client.approve_feedback(newer["id"]).found
        assert client.pending_feedback() == []
    refused(admin.get(f"/v1/jobs/{job['id']}/feedback"), 404)
    askers = (emea, shop.token("APAC"))
    assert [shop.ask(each, ours)["result"]["planner"] == "skill" for each in askers] == [True, False]


def test_a_keys_feedback_tells_a_token_nothing_that_is_hidden(shop):
    admin, token = shop.admin, shop.token("EMEA", subject="corrected")
    for question, customers, planner in (("dear", ["Quokka", "Birch"], False), ("oldest", ["Alder", "Birch"], True)):
        job = shop.ask(token, question := f"total amount of {question} customers")
        assert admin.post(f"/v1/jobs/{job['id']}/feedback", json=of(*customers)).json()["found"]
        job = shop.ask(token, question)
        assert (job["result"]["planner"] == "skill", leaked(job)) == (planner, [])

    own = shop.ask(token, "average amount by status")
    admin.post(f"/v1/jobs/{shop.ask(admin, own['question'])['id']}/feedback", json={"correct": False})
    assert token.get(f"/v1/jobs/{own['id']}/result").status_code == 200


def test_the_model_and_the_definitions_name_no_value_of_hidden_rows_and_compute_the_same(tmp_path):
    model = copy.deepcopy(MODEL) | {"notes": "Wombat pays late."}
    zones = "CASE region WHEN 'EMEA' THEN 'Old world' WHEN 'APAC' THEN 'Down under' END"
    model["models"]["regions"]["dimensions"]["zone"] = zones
    model["models"]["customers"]["dimensions"]["city"] = {"description": "Such as Berlin or Osaka."}
    model["metrics"] |= {
        "key_revenue": {
            "measure": "takings",
            "filter": "{{ Dimension('buyer__customer') }} IN ('Quokka', 'Alder')",
            "description": "Of Quokka and Alder.",
        },
        "core_revenue": {"measure": "takings", "filter": "customer_id <> 'SECRET' AND lower(customer) <> 'bison'"},
        "own_revenue": {"measure": "takings", "filter": "customer_id <> 'SECRET'", "description": "From Berlin."},
        "odd_revenue": {"measure": "takings", "filter": "customer LIKE 'Dingo%'"},
        "average_cost": {"expr": "expenses / order_count"},
    }
    rows = warehouse()
    secret = next(each["customer_id"] for each in rows["customers"] if each["customer"] == "Puma")
    model = json.loads(json.dumps(model).replace("SECRET", secret))
    count = plan(step("group", source="customers", aggregates=[{"name": "n", "expression": "sum(favoured)"}]))
    with ScriptedModel(lambda *_: count) as scripted, serving(tmp_path, llm_url=scripted.url) as admin:
        shop = Shop(admin, rows, model)
        favoured = {"name": "favoured", "expression": "CASE WHEN customer IN ('Moose', 'Birch') THEN 1 ELSE 0 END"}
        said = {"measures": [favoured], "columns": {"customer": {"description": "Cedar, Wombat and others."}}}
        admin.patch(f"/v1/tables/{shop.tables['customers']}", json=said).raise_for_status()
        emea, builtin, llm = shop.token("EMEA"), {"planner": "builtin"}, {"planner": "llm", "min_confidence": 0}

        jobs = [shop.ask(emea, "total favoured", options=llm), shop.ask(emea, "own revenue", options=builtin)]
        assert [values(job) for job in jobs] == [[1], [shop.revenue("EMEA")]]
        for name in ("key_revenue", "core_revenue", "own_revenue"):
            query = {"metrics": [name], "group_by": ["zone"]}
            jobs.append(shop.ask(emea, metric_query=query))
            assert values(jobs[-1]) == values(shop.ask(admin, metric_query=query | {"where": ["region = 'EMEA'"]}))
        for saved in (save(shop, metric_query=query), save(shop, "own revenue", options=builtin)):
            jobs.append(emea.post(f"{saved}/runs", params=WAIT).json())
            assert values(jobs[-1])[-1] == shop.revenue("EMEA")
        problems = [shop.ask(emea, metric_query={"metrics": [name]}) for name in ("odd_revenue", "average_coast")]
        assert [each["code"] for each in problems] == ["metric_query_refused"] * 2

        catalog = emea.get(f"{shop.path}/catalog").json()
        told = [catalog, problems, jobs, [emea.get(f"/v1/jobs/{job['id']}/trace").json() for job in jobs]]
        assert leaked(told) == [] and secret not in json.dumps(told) and "Down under" not in json.dumps(told)
        assert {each["name"]: each.get("description") for each in catalog["metrics"]}["own_revenue"] == "From Berlin."
        # The scripted model answers from another column, as a planner may once the right one is hidden.
        warnings = shop.ask(emea, "average cost of favoured customers", options=llm)["result"]["warnings"]
        assert "may not see" in warnings[0]


def test_a_token_ends_with_its_time_and_with_the_key_that_made_it(service, shop):
    issued = service.store.keys.create("default", "member")
    orphan, brief = shop.token("EMEA", by=service.with_key(issued.secret)), shop.token("EMEA", subject="brief")
    assert orphan.get("/v1/me").json()["dataset_id"] == shop.id

    def age(by):
        with service.store.database.writing() as connection:
            connection.execute(tokens.update().filter_by(subject="brief").values(expires_at=now() - by))

    age(timedelta(seconds=1))
    shop.admin.delete(f"/v1/admin/keys/{issued.key.id}")
    refused(orphan.get("/v1/me"), 401, "token_revoked")
    refused(brief.get("/v1/me"), 401, "token_expired")
    age(timedelta(days=1))
    service.store.tidy()
    until(lambda: brief.get("/v1/me").json()["code"] == "invalid_token")


def test_policies_are_checked_read_back_and_audited_with_tokens(service, shop):
    admin, path = shop.admin, f"{shop.path}/policies"
    for part, place in (
        ("rows", {"table": "region", "column": "x", "attribute": "a"}),
        ("roles", POLICIES["hidden_columns"][0]),
    ):
        assert refused(admin.put(path, json=POLICIES | {part: [place]}), 422, "invalid_policies").startswith(part)
    refused(admin.put(path, json={"row": POLICIES["rows"]}), 422, "invalid_request")
    refused(shop.token("EMEA").get(f"{shop.path}/semantic-model/draft"), 403, "token_not_allowed")
    refused(service.acting_as("default", "member").put(f"{path}%0A", json={}), 404)

    report = admin.get(path).json()
    assert admin.put(path, json=report).json() == report
    seen = {each["name"]: each["rows"] for each in report["tables"]}
    assert seen == {"regions": "some", "customers": "some", "orders": "some", "products": "all", "campaigns": "none"}
    secret = shop.secret("EMEA", subject="user-17")
    audit = admin.get("/v1/admin/audit", params={"limit": 2})
    entries = [(each["action"], each["target"]) for each in audit.json()["items"]]
    assert entries == [("create_token", f"{shop.id} user-17"), ("put_policies", shop.id)]
    assert secret not in audit.text


def test_changes_close_what_they_break_and_copies_go_with_their_table(tmp_path):
    """On a service with no keys, and with no room to keep a copy."""
    with serving(tmp_path, cache_bytes=0) as service:
        shop = Shop(service, warehouse(1))
        emea = shop.token("EMEA")
        job = shop.ask(emea, metric_query=REVENUE)
        assert values(job) == [shop.revenue("EMEA")]
        refused(emea.get("/v1/tables"), 403, "token_not_allowed")
        refused(emea.get("/v1/me", headers={"Host": "example.com"}), 403, "host_not_allowed")
        service.store.cache.trim()
        assert list((tmp_path / "cache").iterdir()) == []

    with serving(tmp_path) as service:
        shop.admin, emea = service, service.with_key(emea.headers["Authorization"].split()[1])
        service.put(f"{shop.path}/policies", json=POLICIES | {"open_tables": ["campaigns"]}).raise_for_status()
        refused(emea.get(f"/v1/jobs/{job['id']}"), 404, "job_not_found")
        assert values(shop.ask(emea, metric_query={"metrics": ["advertising"]})) == [3600]

        def renew(old, new):
            content = as_csv(shop.rows["customers"]).replace(old, new)
            service.put(
                f"/v1/tables/{shop.tables['customers']}?filename=customers.csv", content=content
            ).raise_for_status()
            return set(emea.get(f"{shop.path}/catalog").json()["tables"])

        assert renew(b"email_addr", b"mail") == {"regions", "products", "orders", "campaigns"}
        assert values(shop.ask(emea, metric_query=REVENUE)) == [shop.revenue("EMEA")]
        assert renew(b"region_id", b"area_id") == {"regions", "products", "campaigns"}
        assert "orders" in renew(b"Alder", b"Aspen")

        [orders] = service.store.tables.latest("default", [shop.tables["orders"]]).values()
        assert len(list((tmp_path / "cache").glob(f"{orders.file.content_hash}-*"))) > 1
        service.delete(f"/v1/tables/{orders.id}?force=true").raise_for_status()
        assert list((tmp_path / "cache").glob(f"{orders.file.content_hash}*")) == []
        assert shop.ask(emea, "list each product")["code"] == "dataset_closed"

        service.store.keys.create("default", "admin")
        refused(emea.get("/v1/me"), 401, "token_revoked")


def test_a_column_or_table_that_comes_after_the_policies_is_hidden_until_they_are_set_again(admin):
    shop = Shop(admin, warehouse(2))
    token, path = shop.token("EMEA"), f"{shop.path}/policies"

    def renew(name, **added):
        content = as_csv([row | {new: row[old] for new, old in added.items()} for row in shop.rows[name]])
        admin.put(f"/v1/tables/{shop.tables[name]}?filename={name}.csv", content=content).raise_for_status()

    def is_seen(table, column):
        job = shop.ask(token, table, plan=plan(step("select", source=table, columns=[column])))
        return bool(job.get("result"))

    def new_columns():
        return {each["name"]: each["new_columns"] for each in admin.get(path).json()["tables"] if each["new_columns"]}

    renew("orders", paid_out="cost")
    renew("products", maker="product")
    notes = admin.upload(b"note\nHello\n", "notes.csv")["id"]
    admin.patch(shop.path, json={"table_ids": [*shop.tables.values(), notes]}).raise_for_status()
    assert new_columns() == {"orders": ["paid_out"], "products": ["maker"], "notes": ["note"]}
    assert [is_seen("orders", "amount"), is_seen("orders", "paid_out"), is_seen("products", "maker")] == [1, 0, 0]

    hidden = [*POLICIES["hidden_columns"], {"table": "orders", "column": "paid_out"}]
    admin.put(path, json=POLICIES | {"hidden_columns": hidden}).raise_for_status()
    assert (new_columns(), is_seen("orders", "paid_out"), is_seen("products", "maker")) == ({}, False, True)

    admin.put(path, json={"rows": POLICIES["rows"]}).raise_for_status()
    renew("products", brand="product")
    assert (new_columns(), is_seen("products", "brand")) == ({}, True)


def test_a_prompt_has_nothing_that_others_taught_and_a_tokens_job_teaches_nothing(tmp_path):
    total = plan(step("group", source="orders", aggregates=[{"name": "total", "expression": "sum(amount)"}]))
    rule = {"operation": "aggregation", "polarity": "failed", "trigger": "total amount", "rule": "Leave out Quokka."}
    with ScriptedModel(lambda *_: total) as model, serving(tmp_path, llm_url=model.url) as service:
        shop = Shop(service, warehouse())
        service.post("/v1/admin/skills/import", json={"skills": [rule]}).raise_for_status()

        def prompts(client, **options):
            job = shop.ask(client, "total amount", options=options)
            return client.get(f"/v1/jobs/{job['id']}/trace").json()["model_calls"]

        assert rule["rule"] in json.dumps(prompts(service, learn=False))
        seen = prompts(shop.token("EMEA"))
        assert seen and leaked(seen) == []
        assert service.store.lessons.waiting("default") == 0
        assert len(service.get("/v1/admin/skills").json()["items"]) == 1


def test_a_live_token_is_not_told_a_name_in_the_model_and_a_code_that_its_rows_gain_is_counted(tmp_path, foreign):
    rows = warehouse()
    rows["orders"][0] |= {"customer_id": "C999", "status": "Void"}
    model = copy.deepcopy(MODEL)
    model["metrics"]["sound_revenue"] = {"measure": "takings", "filter": "status IS DISTINCT FROM 'Void'"}
    model["metrics"]["key_revenue"] = {"measure": "takings", "filter": "customer IN ('Quokka', 'Alder')"}
    with serving(tmp_path, **foreign.allowed) as admin:
        shop = Sourced(admin, foreign, declared(rows), model)
        shop.rows, emea, query = rows, shop.token("EMEA"), {"metrics": ["sound_revenue"]}
        assert values(shop.ask(emea, metric_query=query)) == [shop.revenue("EMEA")]
        foreign.run(f"UPDATE {shop.schema}.orders SET status = 'Void'")
        assert values(shop.ask(emea, metric_query=query)) == [None]
        problem = shop.ask(emea, metric_query={"metrics": ["key_revenue"]})
        assert (problem["code"], leaked(problem)) == ("metric_query_refused", [])
