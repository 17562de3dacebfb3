"""Datasets through the service: their models, metric queries, questions, and what builds on those."""

import json

import pytest
from tests.app.running import PATIENCE, refused
from typer.testing import CliRunner

from tabletrace.client import Client
from tabletrace.datasets.contents import MAX_TABLES
from tabletrace.semantics.declared import MAX_METRICS
from tabletrace_app.commands.datasets import datasets

ORDERS = b"""order_id,ordered_on,customer_id,amount_cents,is_test
1,2025-01-05,1,1000,false
2,2025-01-20,2,2550,false
3,2025-02-03,1,400,false
4,2025-02-04,2,99900,true
"""
CUSTOMERS = b"customer_id,segment\n1,Retail\n2,Trade\n"
TICKETS = b"ticket_id,minutes\n1,5\n2,7\n"
MODEL = """
models:
  orders:
    time: ordered_on
    filter: NOT is_test
    entities: {order: {type: primary, expr: order_id}, customer: customer_id}
    dimensions: {ordered_on: {grain: day}}
    measures: {amount: amount_cents / 100.0}
  customers:
    entities: {customer: {type: primary, expr: customer_id}}
    dimensions: {segment: }
metrics:
  revenue: amount
"""
WITH_TESTS = MODEL.replace("    filter: NOT is_test\n", "")
REVENUE = {"metrics": ["revenue"]}
on_one_database = pytest.mark.parametrize("module_database_url", ["sqlite"], indirect=True)


@pytest.fixture(scope="module")
def tables(service):
    files = {"orders": ORDERS, "customers": CUSTOMERS, "tickets": TICKETS}
    return {name: service.upload(content, f"{name}.csv")["id"] for name, content in files.items()}


class Shop:
    def __init__(self, service, table_ids, model=MODEL):
        self.service = service
        made = service.post("/v1/datasets?wait=5", json={"name": "shop", "table_ids": list(table_ids)})
        assert made.status_code == 201, made.text
        self.id, self.path = made.json()["id"], made.headers["location"]
        self.put(model).raise_for_status()

    def put(self, model, **how):
        return self.service.put(f"{self.path}/semantic-model", content=model, **how)

    def send(self, **body):
        return self.service.post(f"/v1/jobs?wait={PATIENCE}", json={"dataset_id": self.id, **body})

    def ask(self, **body):
        return self.send(**body).raise_for_status().json()

    def save(self, job):
        reply = self.service.post("/v1/saved-questions", json={"job_id": job["id"], "name": "tile"})
        return reply.raise_for_status().headers["location"]


@pytest.fixture
def shop(service, tables):
    return Shop(service, tables.values())


def test_a_metric_query_gives_a_column_for_each_name_and_opens_only_the_tables_that_it_reads(service, shop, tables):
    by = ["metric_time__month", "customer__segment"]
    job = shop.ask(metric_query=REVENUE | {"group_by": by, "order_by": by})

    result = job["result"]
    assert [column["name"] for column in result["table"]["columns"]] == [*by, "revenue"]
    rows = [["2025-01-01", "Retail", 10], ["2025-01-01", "Trade", 25.5], ["2025-02-01", "Retail", 4]]
    assert (result["table"]["rows"], result["metrics"], job["model_version"]) == (rows, ["revenue"], 2)
    assert {table["id"] for table in job["tables"]} == {tables["orders"], tables["customers"]}
    assert service.get(f"/v1/jobs/{job['id']}/result").json()["rows"] == rows
    assert [each["id"] for each in service.get(f"/v1/jobs?dataset_id={shop.id}").json()["items"]] == [job["id"]]
    refused(service.post("/v1/jobs", json={"follows": job["id"], "question": "only Trade"}), 422, "invalid_request")
    assert shop.ask(metric_query=REVENUE | {"start_time": "2030-01-01"})["result"]["values"] == [None]


@on_one_database
def test_bad_requests_are_refused_with_their_cause(service, shop, tables):
    assert "profit" in refused(shop.send(metric_query={"metrics": ["profit"]}), 422, "metric_query_refused")
    refused(shop.send(metric_query=REVENUE, question="revenue"), 422, "invalid_request")
    refused(shop.send(question="revenue", table_ids=[tables["orders"]]), 422, "invalid_request")
    assert "nothing" in refused(shop.put(MODEL.replace("amount_cents", "nothing")), 422, "invalid_model")
    refused(shop.put(""), 422, "invalid_model")
    too_many = {"metrics": {f"m{number}": "amount" for number in range(MAX_METRICS + 1)}}
    assert "2000" in refused(shop.put(json.dumps(too_many)), 422, "invalid_model").replace(",", "")
    refused(shop.put(WITH_TESTS, headers={"If-Match": '"1"'}), 412, "model_changed")
    assert service.get(shop.path).json()["model_version"] == 2

    def create(**body):
        return service.post("/v1/datasets", json={"name": "x", **body})

    assert "500" in refused(create(table_ids=["tbl_1"] * (MAX_TABLES + 1)), 422, "invalid_request")
    twins = [tables["tickets"], service.upload(TICKETS, "Tickets.csv")["id"]]
    refused(create(table_ids=twins), 422, "table_names_repeat")
    assert "Mars" in refused(create(table_ids=twins[:1], time_zone="Mars"), 422, "invalid_request")


def test_a_change_of_the_model_is_a_version_that_is_pinned_audited_and_undone(service, shop):
    path = f"{shop.path}/semantic-model"
    earlier = shop.ask(question="What is the revenue?")["id"]
    assert shop.put(service.get(path).content).json()["changed"] is False
    assert shop.put(WITH_TESTS, params={"dry_run": True}).json()["version"] == 2

    assert shop.put(WITH_TESTS).json() == {"version": 3, "changed": True, "metrics": ["revenue"], "unsupported": []}
    entry = service.get("/v1/admin/audit").json()["items"][0]
    assert (entry["action"], entry["target"], entry["changed"]) == ("put_dataset_model", shop.id, ["models"])
    assert shop.ask(metric_query=REVENUE)["result"]["values"] == [1038.5]
    assert service.job(earlier)["model_version"] == 2
    assert "is_test" in service.store.jobs.tables(earlier)[0].definitions.measures[0].expression
    assert service.get(f"{path}?version=2").json()["models"]["orders"]["filter"] == ["NOT is_test"]

    assert service.post(f"{path}/rollback", json={"version": 2}).json()["version"] == 4
    assert shop.ask(metric_query=REVENUE)["result"]["values"] == [39.5]
    assert service.patch(shop.path, json={"fiscal_year_start": 2}).json()["model_version"] == 5
    listed = service.get(f"{path}/versions?limit=2").json()
    assert [(each["fiscal_year_start"], each["restored_from"]) for each in listed["items"]] == [(2, None), (None, 2)]
    shop.put(f"{MODEL}fiscal_year_start: 4").raise_for_status()
    refused(service.patch(shop.path, json={"fiscal_year_start": 7}), 409, "set_by_model")


@on_one_database
def test_a_question_finds_its_tables_and_uses_the_metric_and_a_follow_up_finds_more(service, shop, tables):
    job = shop.ask(question="What is the revenue in January 2025?")
    assert (job["result"]["values"], job["result"]["metrics"]) == ([35.5], ["revenue"])
    assert [each["table_id"] for each in job["result"]["data"]] == [tables["orders"]]

    body = {"question": "by segment", "follows": job["id"]}
    followed = service.post(f"/v1/jobs?wait={PATIENCE}", json=body).json()
    assert (followed["dataset_id"], followed["result"]["values"]) == (shop.id, ["Retail", 10, "Trade", 25.5])
    again = shop.ask(question="the same", plan=followed["result"]["plan"])
    assert again["result"]["values"] == followed["result"]["values"]


@on_one_database
def test_an_answer_that_bypasses_the_model_is_withheld_until_a_user_confirms_it(service):
    shop = Shop(service, [service.upload(ORDERS)["id"], service.upload(CUSTOMERS, "customers.csv")["id"]])
    question = "What is the last order id?"
    job = shop.ask(question=question)
    assert (job["result"]["outcome"], "filter" in job["result"]["answer"]) == ("ambiguous", True)

    service.post(f"/v1/jobs/{job['id']}/feedback", json={"correct": True, "alternative": 0}).raise_for_status()
    result = shop.ask(question=question)["result"]
    assert (result["planner"], result["values"], "filter" in result["warnings"][0]) == ("skill", [4], True)
    saved = shop.save(shop.ask(question=question))
    assert service.get(f"{saved}/result").json()["warnings"] == result["warnings"][:1]


def summing(*conditions):
    filters = [{"operator": "filter", "condition": each} for each in conditions]
    total = {"operator": "group", "aggregates": [{"name": "revenue", "expression": "sum(amount_cents / 100.0)"}]}
    return {"correct": False, "plan": {"steps": [*filters, total]}}


@on_one_database
def test_a_confirmed_plan_goes_around_the_model_only_for_its_own_question_and_filters(service):
    orders = service.upload(ORDERS + b"5,2025-01-21,2,7700,true\n")["id"]
    shop = Shop(service, [orders, service.upload(CUSTOMERS, "customers.csv")["id"]])

    def told(month):
        result = shop.ask(question=f"revenue in {month} 2025")["result"]
        return result["planner"], result["values"]

    job = shop.ask(question="revenue in February 2025")
    february = summing("ordered_on BETWEEN DATE '2025-02-01' AND DATE '2025-02-28'")
    given = service.post(f"/v1/jobs/{job['id']}/feedback", json=february).json()
    assert (told("February"), told("January")[0]) == (("skill", [1003]), "builtin")
    assert (given["found"], given["trusted"]) == (True, False)

    [skill] = service.get(f"/v1/jobs/{shop.ask(question=job['question'])['id']}/trace").json()["skills"][-1:]
    service.patch(f"/v1/admin/skills/{skill['id']}", json={"correction": {"plan": february["plan"]}}).raise_for_status()
    shop.put(MODEL + "  takings: amount\n").raise_for_status()
    assert told("February") == ("skill", [1003])
    shop.put(MODEL.replace("NOT is_test", "[NOT is_test, amount_cents > 100]")).raise_for_status()
    assert told("February")[0] != "skill"


@on_one_database
def test_a_confirmed_or_saved_plan_is_not_served_once_the_model_has_a_filter_that_it_lacks(service):
    shop = Shop(service, [service.upload(ORDERS)["id"], service.upload(CUSTOMERS, "customers.csv")["id"]], WITH_TESTS)
    job = shop.ask(question="list the order ids")
    saved = shop.save(job)
    service.post(f"/v1/jobs/{job['id']}/feedback", json={"correct": True}).raise_for_status()
    assert shop.ask(question=job["question"])["result"]["planner"] == "skill"
    assert service.get(f"{saved}/result").json()["rows"] == [[1], [2], [3], [4]]

    shop.put(MODEL).raise_for_status()
    assert shop.ask(question=job["question"])["result"]["outcome"] == "ambiguous"
    assert "filter" in refused(service.get(f"{saved}/result"), 409, "no_result")


@on_one_database
def test_a_saved_analysis_takes_in_a_new_spelling_and_is_stopped_by_a_new_name(service):
    orders = ORDERS + b"5,2025-02-05,3,700,false\n"
    customers = service.upload(CUSTOMERS, "customers.csv")["id"]
    shop = Shop(service, [service.upload(orders)["id"], customers])
    retail, trade = (shop.save(shop.ask(question=f"revenue for {each}")) for each in ("Retail", "Trade"))

    def third_customer_is(segment):
        content = CUSTOMERS + b"3,%s\n" % segment
        service.put(f"/v1/tables/{customers}?filename=customers.csv", content=content).raise_for_status()

    third_customer_is(b"RETAIL ")
    assert [service.get(f"{each}/result").json()["rows"] for each in (retail, trade)] == [[[21]], [[25.5]]]
    assert service.get(f"{trade}/result", params={"segment": "Retail"}).json()["rows"] == [[21]]
    third_customer_is(b"Re-tail")
    assert "Re-tail" in refused(service.get(f"{retail}/result"), 409, "column_changed")


@on_one_database
def test_a_batch_takes_questions_and_metric_queries(service, shop):
    questions = ["What is the total of minutes?", {"metric_query": REVENUE}, "What is the revenue?"]
    batch = service.post(f"/v1/batches?wait={PATIENCE}", json={"dataset_id": shop.id, "questions": questions}).json()
    jobs = service.get(f"/v1/batches/{batch['id']}/result").json()["items"]
    assert [job["result"]["values"] for job in jobs] == [[12], [39.5], [39.5]]


@pytest.mark.parametrize(
    "asked", [{"question": "What is the revenue?"}, {"metric_query": REVENUE}], ids=["words", "query"]
)
def test_a_saved_question_follows_the_model_and_holds_its_dataset(service, shop, tables, asked):
    saved, other = shop.save(shop.ask(**asked)), Shop(service, tables.values())
    first = service.get(f"{saved}/result")
    shop.put(WITH_TESTS).raise_for_status()

    second = service.get(f"{saved}/result", headers={"If-None-Match": first.headers["etag"]})
    assert (first.json()["rows"], second.json()["rows"]) == ([[39.5]], [[1038.5]])
    runs = [service.post(f"{saved}/runs?wait={PATIENCE}", json=body).json() for body in ({}, {"dataset_id": other.id})]
    assert [(run["result"]["values"], run["model_version"]) for run in runs] == [([1038.5], 3), ([39.5], 2)]
    refused(service.post(f"{saved}/runs", json={"table_ids": [tables["orders"]]}), 422, "tables_not_matched")

    assert "tile" in refused(service.delete(shop.path), 409, "dataset_in_use")
    service.patch(saved, json={"dataset_id": other.id}).raise_for_status()
    assert service.delete(shop.path).status_code == 204
    assert service.get(f"{saved}/result").json()["rows"] == [[39.5]]


@on_one_database
def test_the_days_of_a_saved_metric_query_are_its_parameters(service, shop):
    saved = shop.save(shop.ask(metric_query=REVENUE | {"start_time": "2025-01-01", "end_time": "2025-01-31"}))
    assert service.get(f"{saved}/result?end_time=2025-01-10").json()["rows"] == [[10]]
    refused(service.get(f"{saved}/result?end_time=2024-01-10"), 422, "invalid_parameter")


def test_a_dataset_follows_its_tables_and_is_one_of_their_dependents(service):
    orders, customers = service.upload(ORDERS)["id"], service.upload(CUSTOMERS, "customers.csv")["id"]
    shop = Shop(service, [orders, customers])
    service.patch(f"/v1/tables/{orders}", json={"name": "renamed"}).raise_for_status()
    service.put(f"/v1/tables/{orders}?filename=o.csv", content=ORDERS + b"5,2025-03-01,1,50,false\n").raise_for_status()
    assert shop.ask(metric_query=REVENUE)["result"]["values"] == [40]

    assert service.get(f"/v1/tables/{orders}/dependents").json()["datasets"] == [{"id": shop.id, "name": "shop"}]
    assert shop.id in refused(service.delete(f"/v1/tables/{orders}"), 409, "table_in_use")
    service.delete(f"/v1/tables/{orders}?force=true").raise_for_status()
    assert "orders" in refused(shop.send(metric_query=REVENUE), 422, "metric_query_refused")
    assert shop.ask(question="What is the revenue?")["result"]["outcome"] != "answered"


@on_one_database
def test_each_suggestion_has_a_metric_query_that_answers(service, shop):
    items = service.get(f"{shop.path}/suggested-questions").json()["items"]
    assert [each["question"] for each in items] == ["revenue", "revenue by month", "revenue by segment"]
    assert [shop.ask(metric_query=each["metric_query"])["result"]["values"][-1] for each in items] == [39.5, 4, 14]


@on_one_database
def test_the_client_and_the_command_check_and_apply_a_model(service, tables, tmp_path):
    url, path = str(service.base_url), tmp_path / "model.yml"

    def command(name, model):
        path.write_text(model)
        done = CliRunner().invoke(datasets, [name, dataset.id, str(path), "--url", url])
        return done.exit_code, done.output.strip()

    with Client(url) as client:
        dataset = client.create_dataset("shop", list(tables.values()), time_zone="UTC")
        status, said = command("apply", MODEL.replace("amount_cents", "nothing"))
        assert (status, "nothing" in said) == (1, True)
        assert command("check", MODEL) == (0, "The model is valid: 1 metric.")
        assert client.semantic_model(dataset, version=1) == {}
        assert command("apply", MODEL) == (0, "Applied as version 2: 1 metric.")
        assert command("apply", MODEL) == (0, "Unchanged at version 2: 1 metric.")
        assert client.query_metrics(dataset, ["revenue"], end_time="2025-01-31").values == [35.5]
        assert client.query_metrics(dataset, **client.suggested_queries(dataset)["revenue"]).values == [39.5]
        assert client.ask(dataset.id, "What is the revenue?").metrics == ["revenue"]
        assert client.roll_back_model(dataset, 1).metrics == []
        assert [each.version for each in client.model_versions(dataset)] == [3, 2, 1]
        client.delete_dataset(dataset)
        assert dataset.id not in [each.id for each in client.datasets()]


@on_one_database
def test_a_saved_analysis_moves_with_today_and_checks_its_values(service, shop):
    today = {"today": "2025-02-15"}
    saved = shop.save(shop.ask(question="Retail revenue last month", options=today))
    names = [each["name"] for each in service.get(saved).json()["parameters"]]
    assert names == ["segment", "start_time", "end_time"]

    def rows(**given):
        return service.get(f"{saved}/result", params=today | given).json()["rows"]

    assert [rows(), rows(today="2025-03-01"), rows(segment="trade")] == [[[10]], [[4]], [[25.5]]]
    assert "Wholesale" in refused(service.get(f"{saved}/result?segment=Wholesale"), 409, "no_result")
    run = service.post(f"{saved}/runs?wait={PATIENCE}", json=today).json()["result"]
    assert (run["values"], run["metrics"]) == ([10], ["revenue"])

    both = shop.save(shop.ask(question="revenue this month vs last month", options=today))
    assert service.get(f"{both}/result", params=today).json()["rows"] == [[4, 35.5]]
    assert "March" in refused(service.get(f"{both}/result?today=2025-03-10"), 409, "no_result")
    shop.put(MODEL.replace("revenue:", "takings:")).raise_for_status()
    assert "revenue" in refused(service.get(f"{saved}/result"), 409, "no_result")


@on_one_database
def test_feedback_on_an_analysis_is_heeded_and_a_withheld_one_can_be_picked(service):
    shop = Shop(service, [service.upload(ORDERS)["id"], service.upload(CUSTOMERS, "customers.csv")["id"]])
    withheld = shop.ask(question="revenue by segment in colour")
    assert withheld["result"]["outcome"] == "ambiguous"
    picked = service.post(f"/v1/jobs?wait={PATIENCE}", json={"follows": withheld["id"], "alternative": 0}).json()
    assert (picked["result"]["values"], picked["result"]["metrics"]) == (["Retail", 14, "Trade", 25.5], ["revenue"])

    service.post(f"/v1/jobs/{withheld['id']}/feedback", json={"correct": True, "alternative": 0}).raise_for_status()
    again = shop.ask(question="revenue by segment in colour")["result"]
    assert (again["planner"], again["values"], again["warnings"]) == ("skill", picked["result"]["values"], [])
    shop.put(WITH_TESTS).raise_for_status()
    assert shop.ask(question="revenue by segment in colour")["result"]["values"][-1] == 1024.5

    wrong = shop.ask(question="Trade revenue in January 2025")
    service.post(f"/v1/jobs/{wrong['id']}/feedback", json={"correct": False}).raise_for_status()
    assert shop.ask(question="Trade revenue in January 2025")["result"]["outcome"] == "ambiguous"
