from concurrent.futures import ThreadPoolExecutor

import pytest
from tests.app.running import PATIENCE, TOTAL, refused

QUESTION = "What is the total freight?"


@pytest.fixture(scope="module")
def orders(service):
    return service.upload()["id"]


def test_a_job_is_accepted_then_polled_then_traced(service, orders):
    metadata = {"dashboard": {"tile": [1, "ü"]}}
    body = {"question": QUESTION, "table_ids": [orders], "plan": TOTAL, "metadata": metadata}
    accepted = service.post("/v1/jobs", json={**body, "task": "answer", "follows": None, "webhook_url": None})

    assert (accepted.status_code, accepted.json()["status"], accepted.json()["result"]) == (202, "queued", None)
    job = service.get(accepted.headers["location"], params={"wait": PATIENCE}).json()
    assert (job["status"], job["error"], job["attempts"], job["metadata"]) == ("succeeded", None, 1, metadata)
    assert job["tables"] == [{"id": orders, "version": 1}]
    assert job["result"]["values"] == [47.75]
    assert job["result"]["evidence"]["cells"][0]["table_id"] == orders
    trace = service.get(f"/v1/jobs/{job['id']}/trace").json()
    assert trace["job_id"] == job["id"]
    assert trace["trajectories"][0]["values"] == [47.75]


def test_a_question_is_answered_and_its_plan_can_be_sent_back(service, orders):
    body = {"question": "What is the total freight for Germany?", "table_ids": [orders]}
    reply = service.post("/v1/jobs", json=body, params={"wait": PATIENCE})

    assert reply.status_code == 200
    result = reply.json()["result"]
    assert (result["planner"], result["values"]) == ("builtin", [15.5])
    assert service.run(orders, plan=result["plan"])["result"]["values"] == [15.5]


def test_a_plan_that_cannot_run_fails_the_job_and_says_why(service, orders):
    job = service.run(orders, plan={"steps": [{"operator": "select", "columns": ["fraight"]}]})
    assert (job["status"], job["result"]) == ("failed", None)
    assert "fraight" in job["error"]["detail"]


def test_an_inline_table_belongs_to_its_job(service):
    job = service.run(table={"name": "t", "records": [{"freight": 1.5}, {"freight": 2}]})
    table_id = job["tables"][0]["id"]

    assert job["result"]["values"] == [3.5]
    assert service.get(f"/v1/tables/{table_id}/rows").json()["items"] == [[1.5], [2]]
    assert table_id not in service.get("/v1/tables").text
    assert service.delete(f"/v1/jobs/{job['id']}").status_code == 204
    refused(service.get(f"/v1/tables/{table_id}"), 404)
    for method, path in [("GET", ""), ("GET", "/trace"), ("GET", "/result"), ("POST", "/cancel"), ("DELETE", "")]:
        refused(service.request(method, f"/v1/jobs/{job['id']}{path}"), 404, "job_not_found")


def test_deleting_a_job_leaves_an_uploaded_table(service, orders):
    service.delete(f"/v1/jobs/{service.run(orders)['id']}")
    assert service.get(f"/v1/tables/{orders}").status_code == 200


def test_an_inline_table_keeps_digits_that_a_float_would_lose(service):
    body = """{"metadata": {"table": "}"}, "table" : {"columns": ["amount"], "rows": [[1234567890123456.78]]},
               "question": "amount?", "plan": {"steps": [{"operator": "select", "columns": ["amount"]}]}}"""
    job = service.post("/v1/jobs", content=body, params={"wait": PATIENCE}).json()
    assert job["result"]["values"] == ["1234567890123456.78"]


def test_two_tables_with_one_name_can_be_told_apart(service, orders):
    other = service.upload(b"country,freight\nSpain,100\n")["id"]
    job = service.run(orders, other, orders, plan={"steps": [{**TOTAL["steps"][0], "source": "orders_2"}]})
    assert [table["id"] for table in job["tables"]] == [orders, other]
    assert job["result"]["values"] == [100]


def test_retries_with_one_idempotency_key_make_one_job(service):
    table_id = service.upload()["id"]
    body = {"question": QUESTION, "table_ids": [table_id], "plan": TOTAL}

    def post(json):
        return service.post("/v1/jobs", json=json, headers={"Idempotency-Key": table_id})

    with ThreadPoolExecutor(6) as pool:
        ids = {reply.json()["id"] for reply in pool.map(post, [body] * 6)}

    assert [job["id"] for job in service.get("/v1/jobs", params={"table_id": table_id}).json()["items"]] == [*ids]
    refused(post({**body, "question": "Another?"}), 422, "idempotency_key_reused")
    service.delete(f"/v1/tables/{table_id}")
    assert post(dict(reversed(body.items()))).json()["id"] in ids


def test_jobs_are_listed_newest_first_by_page_and_by_status(service):
    table_id = service.upload()["id"]
    broken = {"steps": [{"operator": "select", "columns": ["none"]}]}
    ids = [service.run(table_id, plan=plan)["id"] for plan in (TOTAL, broken, TOTAL)]

    def page(**params):
        return service.get("/v1/jobs", params={"table_id": table_id, **params}).json()

    first = page(limit=2)
    second = page(limit=2, cursor=first["next_cursor"])

    assert [job["id"] for job in first["items"] + second["items"]] == ids[::-1]
    assert second["next_cursor"] is None
    assert [job["id"] for job in page(status="failed")["items"]] == [ids[1]]


def test_jobs_are_found_by_their_words_and_by_their_outcome(service):
    table_id = service.upload()["id"]
    nothing = {"steps": [{"operator": "filter", "condition": "country = 'Peru'"}, *TOTAL["steps"]]}
    answered = service.run(table_id, question="Walnut freight in all")["id"]
    refusal = service.run(table_id, plan=nothing, question="Walnut freight for Peru")["id"]

    def found(**params):
        return [job["id"] for job in service.get("/v1/jobs", params=params).json()["items"]]

    assert found(q="walnut") == [refusal, answered]
    assert found(q="peru WALNUT") == found(q="walnut", outcome="unanswerable") == [refusal]
    assert found(table_id=table_id, outcome="answered") == [answered]


def test_a_job_that_has_ended_cannot_be_cancelled(service, orders):
    job = service.run(orders)
    refused(service.post(f"/v1/jobs/{job['id']}/cancel"), 409, "job_ended")
    assert service.job(job["id"]) == job


def test_a_job_on_an_unknown_table_is_refused_and_not_stored(service, orders):
    before = service.get("/v1/jobs?limit=1").json()["items"]
    reply = service.post("/v1/jobs", json={"question": QUESTION, "table_ids": [orders, "tbl_none"]})
    assert "tbl_none" in refused(reply, 404, "table_not_found")
    assert service.get("/v1/jobs?limit=1").json()["items"] == before


def test_asking_for_a_model_that_is_not_set_names_the_setting(service, orders):
    reply = service.post("/v1/jobs", json={"question": QUESTION, "table_ids": [orders], "options": {"planner": "llm"}})
    assert "TABLETRACE_LLM_URL" in refused(reply, 422, "no_model")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"question": "  "}, "question"),
        ({"question": "x" * 4001}, "4000"),
        ({"table_ids": []}, "table_ids"),
        ({"table": {"records": []}}, "either"),
        ({"table_ids": None, "table": {"rows": []}}, "columns"),
        ({"alternative": 0}, "`alternative` needs `follows`"),
        ({"options": {"effort": "heroic"}}, "options.effort"),
        ({"plan": {"steps": [{"operator": "drop"}]}}, "plan.steps.0"),
        ({"metadata": {"big": "x" * 70_000}}, "metadata"),
        ({"quesiton": "x"}, "quesiton"),
    ],
)
def test_a_bad_field_is_named(service, orders, fields, cause):
    reply = service.post("/v1/jobs", json={"question": QUESTION, "table_ids": [orders], **fields})
    assert cause in refused(reply, 422, "invalid_request")


def test_an_inline_tables_caption_has_the_limit_of_an_uploads(service):
    table = {"columns": ["a"], "rows": [[1]], "caption": "x" * 2001}
    reply = service.post("/v1/jobs", json={"question": "How many rows?", "table": table})
    assert "2000" in refused(reply, 422, "invalid_request")
