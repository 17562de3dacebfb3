"""Saved questions, follow-ups and suggestions, on a service whose model fails any job that calls it."""

import pytest
from tests.app.running import PATIENCE, TOTAL, refused, serving
from tests.app.test_deletion import expire
from tests.scripted_model import Http, ScriptedModel

from tabletrace.query.tree import During
from tabletrace.query.walking import find

ORDERS = b"day,country,freight\n2025-11-03,Germany,11.50\n2025-11-20,France,32.25\n2025-12-02,Germany,4.00\n"
BUILTIN = {"planner": "builtin", "today": "2025-12-25"}
SAVED = "/v1/saved-questions"


@pytest.fixture(scope="module")
def model():
    with ScriptedModel([Http(400, {})]) as server:
        yield server


@pytest.fixture(scope="module")
def service(data_dir, module_database_url, model):
    with serving(data_dir, database_url=module_database_url, llm_url=model.url) as client:
        admin = client.acting_as("default")
        admin.store = client.store
        yield admin


def post(service, path, **body):
    reply = service.post(path, params={"wait": PATIENCE}, json=body or None)
    assert reply.status_code == 200, reply.text
    return reply.json()


def ask(service, question, *table_ids, **fields):
    fields = {"options": BUILTIN | {"learn": False}, **fields}
    return post(service, "/v1/jobs", question=question, table_ids=table_ids, **fields)


def save(service, job, **fields):
    reply = service.post(SAVED, json={"job_id": job["id"], "name": "Freight", **fields})
    assert reply.status_code == 201, reply.text
    return reply.headers["location"]


def run(service, path, **body):
    return post(service, f"{path}/runs", **body)


def where(condition):
    return {"steps": [{"operator": "filter", "condition": condition}, *TOTAL["steps"]]}


def test_a_run_replays_the_plan_on_the_latest_version_with_its_parameters(service):
    table_id = service.upload(ORDERS)["id"]
    job = ask(service, "total freight for Germany", table_id)
    path = save(service, job)
    service.put(f"/v1/tables/{table_id}", content=b"freight,country,day\n7,Germany,2026-01-01\n9,France,2026-01-01\n")

    same, france = run(service, path), run(service, path, parameters={"country": "France"}, options=None)
    unknown = run(service, path, parameters={"country": "France' OR 'a' = 'a"})["result"]

    assert (same["result"]["values"], same["result"]["plan"]) == ([7], job["result"]["plan"])
    assert (same["tables"], same["usage"]["model_calls"]) == ([{"id": table_id, "version": 2}], 0)
    assert same["result"]["confidence"] == job["result"]["confidence"]
    assert (france["question"], france["result"]["values"]) == ("total freight for France", [9])
    assert (france["parameters"], f"{SAVED}/{france['saved_question_id']}") == ({"country": "France"}, path)
    assert (unknown["outcome"], unknown["values"]) == ("unanswerable", [])
    refused(service.post(f"{path}/runs", json={"parameters": {"land": "France"}}), 422, "unknown_parameter")


def test_relative_dates_move_with_today_unless_they_are_fixed(service):
    job = ask(service, "total freight last month", service.upload(ORDERS)["id"])
    moving, fixed = save(service, job), save(service, job, fixed_dates=True)

    assert job["result"]["values"] == run(service, fixed, today="2026-01-09")["result"]["values"] == [43.75]
    assert run(service, moving, options={"today": "2026-01-09"})["result"]["values"] == [4]
    assert service.get(f"{moving}/result?today=2026-01-09").json()["values"] == [4]
    assert {each["relative"] for each in service.get(moving).json()["parameters"]} == {"last month"}
    refused(service.get(f"{moving}/result?today=0001-01-01"), 422, "invalid_parameter")


@pytest.mark.parametrize(
    ("content", "code"),
    [(b"country,postage\nGermany,1\n", "column_missing"), (b"country,freight\nGermany,heavy\n", "column_changed")],
)
def test_a_column_that_has_gone_or_changed_type_fails_the_run_and_is_named(service, content, code):
    table_id = service.upload(ORDERS)["id"]
    path = save(service, service.run(table_id))
    service.put(f"/v1/tables/{table_id}", content=content)

    job = run(service, path)

    assert (job["status"], job["error"]["code"]) == ("failed", code)
    assert "'freight'" in job["error"]["detail"] == refused(service.get(f"{path}/result"), 409, code)


def test_a_plan_outlives_a_new_name_and_follows_its_measure_and_no_column_may_hide_it(service):
    table_id = service.upload(ORDERS)["id"]
    table = f"/v1/tables/{table_id}"
    service.patch(table, json={"measures": [{"name": "cost", "expression": "freight * 2"}]})
    step = {"operator": "group", "source": "orders", "aggregates": [{"name": "all", "expression": "sum(cost)"}]}
    path = save(service, service.run(table_id, plan={"steps": [step]}))
    known = {"If-None-Match": service.get(f"{path}/result").headers["etag"]}
    service.patch(table, json={"name": "shipments", "measures": [{"name": "cost", "expression": "freight * 3"}]})

    assert (
        run(service, path)["result"]["values"]
        == service.get(f"{path}/result", headers=known).json()["values"]
        == [143.25]
    )
    assert run(service, path, table_ids=[service.upload(b"freight\n2\n")["id"]])["result"]["values"] == [6]
    service.put(table, content=b"freight,cost\n1,5\n")
    assert "'cost'" in refused(service.get(f"{path}/result"), 409, "column_changed")
    service.patch(table, json={"measures": []})
    assert "measure 'cost'" in refused(service.get(f"{path}/result"), 409, "column_missing")


def test_a_ranking_follows_its_measure_and_carries_it_and_its_run_holds_the_bound_query(service):
    table_id = service.upload(ORDERS)["id"]
    table = f"/v1/tables/{table_id}"
    service.patch(table, json={"measures": [{"name": "cost", "expression": "freight * 2"}]})
    path = save(service, ask(service, "which country had the highest total cost last month", table_id))
    first = service.get(url := f"{path}/result?format=csv&today=2025-12-25")
    service.patch(table, json={"name": "shipments", "measures": [{"name": "cost", "expression": "100 - freight"}]})

    second, job = (
        service.get(url, headers={"If-None-Match": first.headers["etag"]}),
        run(service, path, today="2026-01-09"),
    )

    rows = [reply.text.splitlines()[1].split(",") for reply in (first, second)]
    assert [(country, float(cost)) for country, cost in rows] == [("France", 64.5), ("Germany", 88.5)]
    assert (job["result"]["values"], job["result"]["table"]["rows"]) == (["Germany"], [["Germany", 96]])
    [during] = find(service.store.jobs.with_queries("default", job["id"]).result.query, During)
    assert (str(during.period.first), during.period.is_relative) == ("2025-12-01", True)


def test_a_run_may_name_other_tables(service):
    orders, rates = service.upload(ORDERS)["id"], service.upload(b"country,rate\nFrance,2\n", "rates.csv")["id"]
    join = {"operator": "join", "right": "rates", "on": [{"left": "country", "right": "country"}]}
    path = save(service, service.run(orders, rates, plan={"steps": [join, *TOTAL["steps"]]}))
    other = service.upload(b"country,rate\nGermany,2\n", "tariffs.csv")["id"]
    service.delete(f"/v1/tables/{rates}?force=true")

    assert run(service, path, table_ids=[orders, other])["result"]["values"] == [15.5]
    assert "'rates'" in refused(service.post(f"{path}/runs", json={"table_ids": [orders]}), 422, "tables_not_matched")
    assert "'rates'" in refused(service.post(f"{path}/runs"), 404, "table_deleted")


def test_a_reader_polls_the_result_and_is_told_when_nothing_has_changed(service):
    table_id = service.upload(ORDERS)["id"]
    url = save(service, service.run(table_id, plan=where("country <> 'France'"))) + "/result?format=csv"
    reader, jobs = service.acting_as("default", "reader"), service.get("/v1/jobs").json()

    first = reader.get(url)
    known = {"If-None-Match": f'"other", W/{first.headers["etag"]}'}

    assert first.text.split() == ["total", "15.5"]
    assert (reader.get(url, headers=known).status_code, service.get("/v1/jobs").json()) == (304, jobs)
    assert reader.get(f"{url}&country=Germany", headers=known).text.split() == ["total", "32.25"]
    assert "nearest: 'Germany'" in refused(reader.get(f"{url}&country=Germny"), 409, "no_result")
    refused(reader.get(f"{url}&contry=Germany"), 422, "unknown_parameter")
    service.put(f"/v1/tables/{table_id}", content=ORDERS + b"2026-01-01,Peru,1\n")
    assert reader.get(url, headers=known).text.split() == ["total", "16.5"]


def test_a_list_with_no_rows_is_an_empty_file_and_a_total_of_none_is_refused(service):
    table_id, plan = service.upload(ORDERS)["id"], where("freight > 5")
    total, rows = (save(service, service.run(table_id, plan=each)) for each in (plan, {"steps": plan["steps"][:1]}))

    assert service.get(f"{rows}/result?format=csv&freight_above=99").text == "day,country,freight\r\n"
    assert service.get(f"{rows}/result?format=parquet&freight_above=99").content.startswith(b"PAR1")
    refused(service.get(f"{total}/result?freight_above=99"), 409, "no_result")


def test_saved_questions_are_listed_renamed_and_deleted_and_a_retried_run_is_the_first(service):
    table_id = service.upload(ORDERS)["id"]
    first, second = (save(service, service.run(table_id)) for _ in range(2))
    retried = [service.post(f"{path}/runs", headers={"Idempotency-Key": "k"}) for path in (first, first, second)]

    assert retried[0].json()["id"] == retried[1].json()["id"]
    refused(retried[2], 422, "idempotency_key_reused")
    assert service.patch(first, json={"name": "Postage"}).json() == service.get(first).json()
    assert [each["name"] for each in service.get(f"{SAVED}?table_id={table_id}").json()["items"]] == [
        "Freight",
        "Postage",
    ]
    (named,) = service.get(SAVED, params={"table_id": table_id, "q": "post"}).json()["items"]
    runs = service.get("/v1/jobs", params={"saved_question_id": named["id"]}).json()["items"]
    assert (named["name"], [job["id"] for job in runs]) == ("Postage", [retried[0].json()["id"]])
    assert service.delete(first).status_code == 204
    refused(service.get(first), 404, "saved_question_not_found")
    assert service.ended(retried[0].json()["id"])["result"]["values"] == [47.75]
    refusal = service.run(table_id, plan=where("country = 'Peru'"))
    refused(service.post(SAVED, json={"job_id": refusal["id"], "name": "Peru"}), 409, "no_result")


def test_a_follow_up_inherits_its_tables_and_keeps_the_earlier_relative_dates_when_saved(service):
    table_id = service.upload(ORDERS + b"2025-12-05,France,1.00\n")["id"]
    first = ask(service, "total freight for Germany last month", table_id)

    second = post(service, "/v1/jobs", question="and for France?", follows=first["id"], options={"planner": "builtin"})

    assert (second["follows"], second["tables"]) == (first["id"], first["tables"])
    assert second["result"]["values"] == [32.25]
    path = save(service, second)
    assert service.get(path).json()["question"] == second["result"]["understood_as"]
    assert run(service, path, today="2026-01-09")["result"]["values"] == [1]


def test_a_user_picks_an_alternative_or_edits_the_plan(service):
    doubtful = ask(service, "total freight", service.upload(ORDERS)["id"], options=BUILTIN | {"min_confidence": 1})
    follows = doubtful["id"]

    picked = post(service, "/v1/jobs", follows=follows, alternative=0)
    edited = post(service, "/v1/jobs", follows=follows, plan=where("country = 'France'"))

    assert picked["result"]["values"] == doubtful["result"]["alternatives"][0]["values"] == [47.75]
    assert (picked["question"], edited["result"]["values"]) == ("total freight", [32.25])
    refused(service.post("/v1/jobs", json={"follows": follows, "alternative": 9}), 422, "no_such_alternative")
    assert "question" in refused(service.post("/v1/jobs", json={"follows": follows}), 422, "invalid_request")
    stranger = service.acting_as("stranger")
    refused(stranger.post("/v1/jobs", json={"follows": follows, "question": "by month"}), 404, "job_not_found")


def test_a_conversation_goes_on_past_refusals_and_from_a_chosen_alternative(service):
    table_id = service.upload(ORDERS + b"2025-11-05,France,1.00\n")["id"]
    job = ask(service, "total freight for Germany last month", table_id, options=BUILTIN | {"min_confidence": 1})
    job = post(service, "/v1/jobs", follows=job["id"], alternative=0)
    outcomes = []
    for text in ("what about Atlantis", "purple monkey dishwasher", "what about France"):
        job = post(service, "/v1/jobs", question=text, follows=job["id"], options={"planner": "builtin"})
        outcomes.append(job["result"]["outcome"])

    assert (outcomes, job["result"]["values"]) == (["unanswerable", "unanswerable", "answered"], [33.25])
    [during] = find(service.store.jobs.with_queries("default", job["id"]).result.query, During)
    assert during.period.is_relative


def test_a_failed_job_can_be_followed_only_with_a_plan(service):
    failed = service.run(service.upload(ORDERS)["id"], plan=where("nothing = 1"))["id"]
    refused(service.post("/v1/jobs", json={"follows": failed, "question": "by month"}), 409, "no_result")
    assert post(service, "/v1/jobs", follows=failed, plan=TOTAL)["result"]["values"] == [47.75]


def test_a_suggested_question_is_answered(service):
    table_id = service.upload(ORDERS)["id"]
    items = service.get(f"/v1/tables/{table_id}/suggested-questions?limit=2").json()["items"]
    assert [ask(service, item["question"], table_id)["result"]["outcome"] for item in items] == ["answered"] * 2


def test_neither_deleting_its_job_nor_expiry_breaks_a_saved_question(service, data_dir, module_database_url):
    inline = service.run(table={"columns": ["freight"], "rows": [[1], [2]]})
    unsaved, table_id = service.upload()["id"], service.upload()["id"]
    paths = [save(service, job) for job in (inline, service.run(table_id))]

    service.delete(f"/v1/jobs/{inline['id']}")
    expire(data_dir, module_database_url, 2, retention_job_days=1, retention_table_days=1)

    refused(service.get(f"/v1/tables/{unsaved}"), 404)
    assert [run(service, path)["result"]["values"] for path in paths] == [[3], [47.75]]
