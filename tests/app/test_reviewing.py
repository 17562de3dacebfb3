"""Checking answers: all their evidence, their verdicts, the missed ones, and the confirmed ones as a test set."""

import random

import pytest
from tests.app.running import PATIENCE, TOTAL, refused
from tests.app.test_datasets import CUSTOMERS, MODEL, ORDERS, REVENUE, WITH_TESTS, Shop, on_one_database
from typer.testing import CliRunner

from tabletrace.client import Client
from tabletrace_app.commands.datasets import datasets


@pytest.fixture
def shop(service):
    return Shop(
        service, [service.upload(*each)["id"] for each in ((ORDERS, "orders.csv"), (CUSTOMERS, "customers.csv"))]
    )


@pytest.fixture
def client(service):
    with Client(str(service.base_url)) as made:
        yield made


def judge(service, job, correct):
    service.post(f"/v1/jobs/{job['id']}/feedback", json={"correct": correct}).raise_for_status()
    return job


def all_evidence(service, job, **query):
    rows, cursor = [], None
    while cursor is not None or not rows:
        page = service.get(f"/v1/jobs/{job['id']}/evidence", params={**query, "cursor": cursor or ""}).json()
        rows, cursor = [*rows, *page["items"]], page["next_cursor"]
    assert len(rows) == page["row_count"]
    return [column["name"] for column in page["columns"]], rows


@on_one_database
def test_the_pages_of_evidence_hold_each_row_that_was_added_up_once(service, client):
    rng = random.Random(19)
    orders = [(number, rng.choice("ABCD"), rng.randrange(1, 500)) for number in range(700)]
    table_id = service.upload(
        "\n".join(["number,code,freight", *(",".join(map(str, row)) for row in orders)]).encode()
    )["id"]
    zones = service.upload(b"code,zone\nA,near\nB,far\nC,near\nD,far\n", "zones.csv")["id"]
    joined = {"operator": "join", "right": "zones", "on": [{"left": "code", "right": "code"}]}
    for steps, codes in [
        ([], "ABCD"),
        ([{"operator": "filter", "condition": "code = 'B'"}], "B"),
        ([joined, {"operator": "filter", "condition": "zone = 'near'"}], "AC"),
    ]:
        job = service.run(table_id, zones, plan={"steps": [*steps, *TOTAL["steps"]]})
        names, rows = all_evidence(service, job, table_id=table_id, limit=rng.randrange(90, 160))
        assert [row["row"] for row in rows] == [number for number, code, _ in orders if code in codes]
        assert (names[0], rows[-1]["read"]) == ("freight", [0, 1] if steps else [0])
        assert [sum(int(row["cells"][0]) for row in rows)] == job["result"]["values"]

    assert [row["row"] for row in all_evidence(service, job, table_id=zones, limit=1)[1]] == [0, 2]
    assert client.evidence(job["id"], zones, offset=2)["items"] == []
    refused(service.get(f"/v1/jobs/{job['id']}/evidence?table_id={service.upload()['id']}"), 404, "table_not_found")
    refused(service.get(f"/v1/jobs/{job['id']}/evidence?cursor=x"), 422, "invalid_cursor")
    service.delete(f"/v1/tables/{zones}").raise_for_status()
    refused(service.get(f"/v1/jobs/{job['id']}/evidence"), 410)


@on_one_database
def test_the_evidence_of_a_tokens_job_holds_only_what_the_token_saw(service, shop):
    rules = {"rows": [{"table": "customers", "column": "segment", "attribute": "market"}]}
    service.put(f"{shop.path}/policies", json=rules).raise_for_status()
    asked = {"dataset_id": shop.id, "subject": "someone", "attributes": {"market": "Trade"}}
    token = service.with_key(service.post("/v1/tokens", json=asked).json()["token"])
    job = token.post(f"/v1/jobs?wait={PATIENCE}", json={"dataset_id": shop.id, "metric_query": REVENUE}).json()

    assert [row["cells"][0] for row in all_evidence(service, job)[1]] == ["2550"]
    refused(token.get(f"/v1/jobs/{job['id']}/evidence"), 403, "token_not_allowed")


def test_a_list_shows_verdicts_and_finds_a_follow_up_by_its_title(service):
    table_id = service.upload()["id"]
    first = judge(service, service.ended(service.submit(table_id, question="total freight for Germany")), True)
    second = service.ended(service.submit(question="and for France?", follows=first["id"]))
    judge(service, second, False)

    def listed(**query):
        items = service.get("/v1/jobs", params={"table_id": table_id, **query}).json()["items"]
        return [(job["id"], job["verdict"]) for job in items]

    assert listed(q="FREIGHT") == [(second["id"], "wrong"), (first["id"], "confirmed")]
    assert listed(q="freight france") == listed(verdict="wrong") == [(second["id"], "wrong")]
    assert listed(q="32.25") == listed(q="fre.ght") == listed(q='(*"\\') == []
    service.delete(f"/v1/jobs/{second['id']}/feedback").raise_for_status()
    assert service.job(second["id"])["verdict"] is None


def test_misses_are_grouped_by_their_word_until_they_are_answered(service, shop, client):
    for question in ("wombats in 2025", "Wombats in 2025", "wombat by segment", "numbats in 2025"):
        shop.send(question=question)
    judge(service, shop.send(metric_query=REVENUE).json(), False)

    def missed():
        return [(each["word"], each["count"], len(each["questions"])) for each in client.misses(shop.id)]

    assert missed() == [("wombat", 3, 2), ("numbats", 1, 1), (None, 1, 1)]
    assert client.misses(shop.id)[-1]["questions"][0]["kind"] == "wrong"
    shop.put(MODEL.replace("revenue: amount", "revenue: {measure: amount, synonyms: [numbats]}")).raise_for_status()
    assert shop.send(question="numbats in 2025").json()["result"]["values"] == [39.5]
    assert missed() == [("wombat", 3, 2), (None, 1, 1)]
    service.delete(shop.path).raise_for_status()
    assert missed() == []


@on_one_database
def test_confirmed_answers_test_a_model_before_it_is_applied_and_then_follow_it(service, shop, client, tmp_path):
    whole = shop.send(question="revenue").json()
    asked = [
        {"metric_query": REVENUE},
        {"question": "revenue in January 2025"},
        {"question": "by segment", "follows": whole["id"]},
    ]
    for job in (whole, *(shop.send(**each).json() for each in asked)):
        judge(service, job, True)
    saved = [client.save(shop.send(**each).json()["id"], "Takings").id for each in asked[:2]]
    assert len(client.confirmed_answers(shop.id)) == 4

    effects = shop.put(WITH_TESTS, params={"dry_run": True}).json()["effects"]
    assert (effects["redefined"], effects["answers"]["tested"], effects["saved_questions"]) == (["revenue"], 4, [])
    moved = [(each["before"]["display"][-1], each["after"]["display"][-1]) for each in effects["answers"]["changes"]]
    assert [tuple(float(text.replace(",", "")) for text in pair) for pair in moved] == [
        (39.5, 1038.5),
        (39.5, 1038.5),
        (25.5, 1024.5),
    ]
    effects = shop.put(MODEL.replace("revenue:", "takings:"), params={"dry_run": True}).json()["effects"]
    assert (effects["added"], effects["removed"]) == (["takings"], ["revenue"])
    assert sorted(each["id"] for each in effects["saved_questions"]) == saved
    assert service.get("/v1/admin/audit").json()["items"][0]["action"] == "try_put_dataset_model"

    (path := tmp_path / "model.yml").write_text(WITH_TESTS)
    command = ["apply", shop.id, str(path), "--url", str(service.base_url)]
    stopped = CliRunner().invoke(datasets, command)
    assert (stopped.exit_code, client.dataset(shop.id).model_version) == (1, 2)
    assert "revenue: 39.50 -> 1,038.50" in stopped.stderr
    assert CliRunner().invoke(datasets, [*command, "--allow-changes"]).exit_code == 0
    assert shop.send(question="revenue").json()["result"]["values"] == [1038.5]


def test_a_dry_run_says_what_a_version_would_break_and_stores_nothing(service, shop):
    table_id = service.get(shop.path).json()["tables"][0]["id"]
    path, renamed = f"/v1/tables/{table_id}", ORDERS.replace(b"amount_cents", b"net_cents")

    tried = service.put(
        f"{path}?filename=orders.csv&dry_run=true", content=renamed + b"5,2025-03-01,1,7,false\n"
    ).json()
    (change,) = tried["changes"]
    assert (change["row_count"], [each["kind"] for each in change["broken"]]) == (5, ["dataset"])
    assert (service.get(path).json()["version"], shop.send(metric_query=REVENUE).json()["result"]["values"]) == (
        1,
        [39.5],
    )

    assert service.put(f"{path}?filename=orders.csv", content=renamed).json()["version"] == 2
    assert service.post(f"{path}/rollback?dry_run=true", json={"version": 1}).json()["changes"][0]["broken"] == []
    assert service.get(path).json()["version"] == 2


@on_one_database
@pytest.mark.parametrize("is_planned", [True, False])
def test_a_saved_question_takes_values_as_people_write_them_and_says_when_it_cannot_run(service, client, is_planned):
    sales = b"region,amount\nNorth,600\nSouth,900\nSouth,1200\nSouth,1500\n"
    table_id = service.upload(sales)["id"]
    steps = [
        {"operator": "filter", "condition": "region = 'North' AND amount > 500"},
        {"operator": "group", "aggregates": [{"name": "rows", "expression": "count(*)"}]},
    ]
    job_id = service.submit(
        table_id,
        question="how many rows in North have an amount over 500",
        plan=None if is_planned else {"steps": steps},
    )
    saved = client.save(service.ended(job_id)["id"], "Large")
    path = f"/v1/saved-questions/{saved.id}"

    assert client.run(saved, {"region": "south", "amount_above": "1,000"}).values == [2]
    assert service.get(f"{path}/result?region=SOUTH").json()["values"] == [3]
    refused(service.get(f"{path}/result?amount_above=1,00"), 422, "invalid_parameter")
    assert service.get(path).json()["problem"] is None

    service.put(f"/v1/tables/{table_id}?filename=a.csv", content=sales.replace(b"amount", b"net")).raise_for_status()
    assert service.get(path).json()["problem"]["code"] == "column_missing"
    repaired = client.repair_saved(saved, client.ask(table_id, "total net for South"))
    assert (repaired.id, repaired.problem, client.run(saved).values) == (saved.id, None, [3600])
