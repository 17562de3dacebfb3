"""A database with one of everything that the service stores, and what the service says about each."""

import sqlite3
from contextlib import closing
from pathlib import Path

from tests.app.fixtures import add_template
from tests.app.receiver import Receiver
from tests.app.running import PATIENCE, TOTAL, Client, serving, until
from tests.app.source_file import source_folder, source_url
from tests.scripted_model import ScriptedModel, plan, step
from tests.sources.databases import Database

from tabletrace.calibration import Calibration, Curve
from tabletrace.options import Options
from tabletrace.plans.steps import Plan
from tabletrace.settings import Settings
from tabletrace.store.calibrations import StoredCalibrations
from tabletrace.store.jobs import Submission
from tabletrace.store.store import Store

SOURCE_KEY = "a key for the records of releases alone"
WORKSPACE = "shop"

_FIRST = b"day,country,freight\n2025-11-03,Germany,11.50\n2025-11-20,France,32.25\n2025-12-02,Germany,4.00\n"
_SECOND = (
    "Shipments\n\nday,country,freight,zip,paid,took,seen\n"
    "2025-11-03,Germany,€11.50,01067,yes,1:02:03,2025-11-03 09:30:00\n"
    "2025-11-20,France,€32.25,06000,no,0:45:00,2025-11-20 17:05:00\n"
    "2025-12-02,Germany,€4.00,04109,yes,,2025-12-02 08:00:00\n"
    "2025-12-09,Österreich,€7.25,01010,no,2:00:30,\n"
    "Total,,€55.00,,,,\n"
).encode()
_DEFINITIONS = {
    "description": "What was shipped",
    "synonyms": ["shipment"],
    "columns": {"freight": {"synonyms": ["postage"], "unit": "EUR"}, "country": {"labels": {"Österreich": "Austria"}}},
    "measures": [{"name": "gross", "expression": "freight * 2"}],
    "keys": [{"column": "country", "table": "rates", "references": "country"}],
    "default_date_column": "day",
    "fiscal_year_start": 4,
}
_MODEL = {
    "models": {
        "orders": {
            "time": "shipped_on",
            "primary_entity": "shipment",
            "dimensions": {"shipped_on": {"expr": "day", "grain": "day"}},
            "measures": {"carriage": "freight"},
        }
    },
    "metrics": {"postage": "carriage"},
}
_GERMANY = {"operator": "filter", "condition": "country = 'Germany'"}
_HAULAGE = [_GERMANY, {"operator": "group", "aggregates": [{"name": "haulage", "expression": "max(gross) + 1"}]}]
_OTHER_STEPS = [
    {"operator": "filter", "condition": "country = 'Österreich'"},
    {"operator": "shift", "direction": "before", "distance": None},
    {"operator": "join", "right": "rates", "on": [{"left": "country", "right": "country"}]},
    {"operator": "derive", "name": "tax", "expression": "freight * rate"},
    {"operator": "rank", "by": [{"expression": "tax", "descending": True}], "limit": 1},
    {"operator": "select", "columns": ["tax"]},
    {"operator": "unpivot", "columns": ["tax"]},
]
_QUIET = {"learn": False, "today": "2025-12-25"}


def make(data_dir: Path, warehouse_url: str) -> tuple[str, dict]:
    """Returns the database as SQL, and the account of it that test_stored_data.py holds later releases to."""
    warehouse = Database("postgresql", warehouse_url)
    with (
        Receiver() as receiver,
        serving(
            data_dir,
            webhook_hosts=[f"127.0.0.1:{receiver.server_port}"],
            source_folders=[source_folder()],
            source_keys=[SOURCE_KEY],
            **warehouse.allowed,
        ) as service,
    ):
        key, revoked = (service.store.keys.create(WORKSPACE, role, role) for role in ("admin", "reader"))
        admin = service.with_key(key.secret)
        admin.delete(f"/v1/admin/keys/{revoked.key.id}").raise_for_status()
        account = {"key": key.secret, "revoked_key": revoked.secret, **_fill(admin, receiver.url)}
        _add_live_dataset(admin, warehouse)
        add_template(service, WORKSPACE, account["corrected_job"])

    script = [step("group", aggregates=[{"name": "total", "expression": "sum(freight)"}], last=True)]
    with ScriptedModel(script) as model, serving(data_dir, llm_url=model.url, source_keys=[SOURCE_KEY]) as service:
        admin = service.with_key(key.secret)
        _answered(admin, question="total freight", table_ids=[account["table"]], options=_QUIET | {"effort": "fast"})
        model.script = [plan(step("query", metrics=["postage"], group_by=["metric_time__month"], top={"limit": 1}))]
        of_a_model = {"dataset_id": account["dataset"], "options": _QUIET | {"effort": "fast"}}
        _answered(admin, question="the month with the most postage", **of_a_model)
        account["replies"] = {path: admin.get(path).raise_for_status().json() for path in _paths(admin)}

    with closing(Store(Settings(data_dir=data_dir))) as store:
        curve = Curve(slope=1.5, intercept=-1, cases=60, raises_from=0.75)
        StoredCalibrations(store.database).put(Calibration(model="checked", curves={"standard": curve}))
        waiting = Submission("total", [account["table"]], options=Options(learn=False), plan=Plan(**TOTAL))
        account["queued_job"] = {"id": store.jobs.accept(WORKSPACE, waiting).id, "values": [55]}
    with closing(sqlite3.connect(data_dir / "tabletrace.db")) as database:
        return "".join(f"{statement}\n" for statement in database.iterdump()), account


def _post(admin: Client, path: str, **body: object) -> dict:
    reply = admin.post(path, json=body)
    assert reply.is_success, reply.text
    return reply.json()


def _answered(admin: Client, path: str = "/v1/jobs", **body: object) -> dict:
    job = _post(admin, f"{path}?wait={PATIENCE}", **body)
    assert job["result"] and job["result"]["outcome"] == "answered", job
    return job


def _fill(admin: Client, webhook_url: str) -> dict:
    rates = admin.upload(b"country,rate\nGermany,0.5\nFrance,0.25\n", "rates.csv")["id"]
    table = admin.upload(_FIRST, "orders.csv")["id"]
    about = {"table_ids": [table], "options": _QUIET}
    first = _answered(admin, question="total freight for Germany last month", **about, webhook_url=webhook_url)
    admin.put(f"/v1/tables/{table}?filename=orders.csv", content=_SECOND).raise_for_status()
    admin.patch(f"/v1/tables/{table}", json=_DEFINITIONS).raise_for_status()

    _answered(admin, question="the most tax", table_ids=[table, rates], plan={"steps": _OTHER_STEPS}, options=_QUIET)
    admin.run(table, plan={"steps": [{"operator": "select", "columns": ["nothing"]}]}, options=_QUIET)
    _post(admin, f"/v1/batches?wait={PATIENCE}", questions=["how many orders"], **about, metadata={"tile": 7})
    inline = {"records": [{"freight": 1.5}]}
    retried = {"question": "total", "table": inline, "plan": TOTAL, "options": _QUIET, "metadata": {"from": "Köln"}}
    retried_job = admin.ended(admin.post("/v1/jobs", json=retried, headers={"Idempotency-Key": "once"}).json()["id"])

    saved = f"/v1/saved-questions/{_post(admin, '/v1/saved-questions', job_id=first['id'], name='Freight')['id']}"
    runs = [{"today": "2026-01-09"}, {"today": "2025-12-25", "parameters": {"country": "France"}}]
    saved_runs = [
        {"path": saved, "body": body, "values": _answered(admin, f"{saved}/runs", **body)["result"]["values"]}
        for body in runs
    ]
    # One run is enough to keep, and each job adds some 8 KB to the record.
    admin.delete(f"/v1/jobs/{admin.get('/v1/jobs').json()['items'][0]['id']}").raise_for_status()

    taught = {"question": "What is the total haulage for Germany?", "table_ids": [table]}
    corrected = admin.ended(_post(admin, "/v1/jobs", **taught)["id"])["id"]
    feedback = _post(admin, f"/v1/jobs/{corrected}/feedback", correct=False, plan={"steps": _HAULAGE}, comment="Gross.")
    assert feedback["skill_ids"], feedback

    source = _post(admin, "/v1/admin/sources", name="zoo", url=source_url())["id"]
    imported = _post(admin, f"/v1/admin/sources/{source}/imports", table="animals")["table_id"]
    dataset = _post(admin, "/v1/datasets", name="shop", table_ids=[table, rates], fiscal_year_start=4)["id"]
    admin.put(f"/v1/datasets/{dataset}/semantic-model", json=_MODEL).raise_for_status()
    queried = _answered(admin, dataset_id=dataset, metric_query={"metrics": ["postage"], "start_time": "2025-12-01"})
    saved = f"/v1/saved-questions/{_post(admin, '/v1/saved-questions', job_id=queried['id'], name='Postage')['id']}"
    saved_runs.append({"path": saved, "body": {}, "values": queried["result"]["values"]})
    on_dataset = {"dataset_id": dataset, "options": _QUIET}
    compared = _answered(admin, question="postage in December 2025 compared with November 2025", **on_dataset)
    _post(admin, f"/v1/jobs/{compared['id']}/feedback", correct=True)
    saved = f"/v1/saved-questions/{_post(admin, '/v1/saved-questions', job_id=compared['id'], name='Change')['id']}"
    saved_runs.append({"path": saved, "body": {}, "values": compared["result"]["values"]})
    latest = _answered(admin, question="postage in December 2025", **on_dataset)
    follow_ups = [
        {"body": body, "values": _answered(admin, **body)["result"]["values"]}
        for body in (
            {"follows": first["id"], "question": "and for France?"},
            {"follows": latest["id"], "question": "and in November 2025?"},
        )
    ]
    admin.ended(_post(admin, "/v1/jobs", question="why?", follows=compared["id"])["id"])
    policies = {"rows": [{"table": "rates", "column": "country", "attribute": "country"}]}
    admin.put(f"/v1/datasets/{dataset}/policies", json=policies).raise_for_status()
    viewer = {"dataset_id": dataset, "subject": "user-17", "attributes": {"country": ["France"]}}
    token = admin.with_key(_post(admin, "/v1/tokens", **viewer)["token"])
    confined = _answered(token, dataset_id=dataset, metric_query={"metrics": ["postage"]})
    _post(token, f"/v1/jobs/{confined['id']}/feedback", correct=False)
    _post(admin, "/v1/datasets", name="zoo", source_id=source)
    until(lambda: not admin.get("/v1/admin/skills/stats").json()["lessons_waiting"])
    until(lambda: admin.get("/v1/admin/webhooks/deliveries?status=delivered").json()["items"])
    return {
        "table": table,
        "dataset": dataset,
        "follow_ups": follow_ups,
        "viewers": {confined["id"]: viewer},
        "corrected_job": corrected,
        "taught": {"body": taught, "values": feedback["values"]},
        "retried": {"key": "once", "body": retried, "job": retried_job["id"]},
        "saved_runs": saved_runs,
        "source": {"id": source, "table": imported, "file": "zoo.db"},
        "webhook_secret": admin.get("/v1/admin/webhooks/secret").json()["secret"],
    }


def _add_live_dataset(admin: Client, warehouse: Database) -> None:
    """It has no job, since none could be run again without its source."""
    warehouse.run(
        "CREATE TABLE visits (visit_id INTEGER PRIMARY KEY, day DATE, shop TEXT, spent NUMERIC(9, 2))",
        "INSERT INTO visits VALUES (1, '2025-11-03', 'North', 1.5), (2, '2025-11-04', 'South', 4)",
    )
    source = _post(admin, "/v1/admin/sources", name="warehouse", url=warehouse.url)["id"]
    dataset = _post(admin, f"/v1/datasets?wait={PATIENCE}", name="visits", source_id=source, mode="live")["id"]
    policies = {
        "rows": [{"table": "visits", "column": "shop", "attribute": "shop"}],
        "hidden_columns": [{"table": "visits", "column": "spent"}],
    }
    admin.put(f"/v1/datasets/{dataset}/policies", json=policies).raise_for_status()


def _paths(admin: Client) -> list[str]:
    def items(path: str) -> list[dict]:
        return admin.get(path).raise_for_status().json()["items"]

    lists = ("keys", "audit", "skills", "sources", "imports", "critiques", "critiques/history", "webhooks/deliveries")
    paths = [*(f"/v1/admin/{name}" for name in lists), "/v1/tables", "/v1/saved-questions", "/v1/datasets"]
    paths.append("/v1/admin/feedback")
    for dataset in items("/v1/datasets"):
        paths.append(f"/v1/datasets/{dataset['id']}/policies")
        paths += [f"/v1/datasets/{dataset['id']}/semantic-model{rest}" for rest in ("", "/versions")]
    for table in (each for each in items("/v1/tables") if not each["live"]):
        paths += [f"/v1/tables/{table['id']}/rows?version={n + 1}" for n in range(table["version"])]
    for job in items("/v1/jobs"):
        path = f"/v1/jobs/{job['id']}"
        paths.append(path)
        if job["usage"]["model_calls"]:
            paths.append(f"{path}/trace")
        if admin.get(f"{path}/feedback").is_success:
            paths += [f"{path}/feedback", f"{path}/trace"]
    paths += [f"/v1/batches/{batch['id']}" for batch in items("/v1/batches")]
    return paths + [f"/v1/admin/skills/{skill['id']}/history" for skill in items("/v1/admin/skills")]
