import json
from pathlib import Path

import pytest
from tests.app.running import ORDERS, refused, serving, until
from tests.scripted_model import ScriptedModel, Stall, step
from typer.testing import CliRunner

from tabletrace_app.cli import app

SKILLS = "/v1/admin/skills"
JARGON = "What is the total haulage for Germany?"
GERMANY = {
    "steps": [
        {"operator": "filter", "condition": "country = 'Germany'"},
        {"operator": "group", "aggregates": [{"name": "most", "expression": "max(freight) * 2"}]},
    ]
}
WRITTEN = {
    "operation": "aggregation",
    "polarity": "successful",
    "trigger": "What is the total freight?",
    "rule": "Freight is 100% net of tax, so add it up as it is.",
}


def settled(service):
    return until(lambda: (stats := service.get(f"{SKILLS}/stats").json())["lessons_waiting"] == 0 and stats)


def listed(service, **filters):
    return service.get(SKILLS, params=filters).raise_for_status().json()["items"]


def ask(service, table_id, question=JARGON, **options):
    return service.ended(service.submit(table_id, question=question, options=options))


def correct(service, job):
    return service.post(f"/v1/jobs/{job['id']}/feedback", json={"correct": False, "plan": GERMANY}).json()


@pytest.fixture
def table_id(service):
    table_id = service.upload()["id"]
    yield table_id
    service.delete(f"/v1/tables/{table_id}")
    for skill in listed(service):
        service.delete(f"{SKILLS}/{skill['id']}")


def test_an_answer_teaches_one_skill_however_often_it_is_asked_and_none_if_it_may_not(service, table_id):
    ask(service, table_id, "What is the total freight?", learn=False)
    assert settled(service)["total"] == 0
    first, _ = (ask(service, table_id, "What is the total freight?") for _ in range(2))
    assert settled(service)["by_origin"]["plan"] == 1
    assert [(skill["job_id"], skill["table_ids"]) for skill in listed(service)] == [(first["id"], [table_id])]


def test_a_correction_holds_at_once_is_counted_and_goes_when_it_is_withdrawn(service, table_id):
    job = ask(service, table_id)
    reply, address = correct(service, job), f"/v1/jobs/{job['id']}/feedback"
    assert (reply["heeded"], reply["found"], reply["values"]) == (True, True, [23])
    assert ask(service, table_id)["result"]["values"] == [23]
    stats = settled(service)
    assert stats["uses"] >= 1
    assert (stats["confirmed_plans"], stats["rejected_plans"]) == (1, int(job["result"]["outcome"] != "unanswerable"))
    assert set(service.get(address).json()["skill_ids"]) > set(reply["skill_ids"])

    assert service.delete(address).status_code == 204
    assert ask(service, table_id)["result"]["values"] == job["result"]["values"]
    refused(service.delete(address), 404, "feedback_not_found")


def test_a_correction_on_an_inline_table_holds_for_the_next_job_that_sends_it(service):
    table = {"name": "orders", "columns": ["country", "freight"], "rows": [["Germany", 11.5], ["France", 4]]}
    body = {"question": JARGON, "table": table}
    first = service.post("/v1/jobs?wait=60", json=body).json()
    correct(service, first)
    second = service.post("/v1/jobs?wait=60", json=body).json()
    assert second["result"]["values"] == [23]
    for job in (first, second):
        service.delete(f"/v1/jobs/{job['id']}")
    assert listed(service) == []


def test_feedback_that_cannot_be_used_says_why(service, table_id):
    unlearned = correct(service, ask(service, table_id, learn=False))
    assert (unlearned["heeded"], "learn: false" in unlearned["detail"], listed(service)) == (False, True, [])
    address = f"/v1/jobs/{ask(service, table_id, 'What is the total freight?')['id']}/feedback"
    assert not service.post(address, json={"correct": False, "expected": [47.75]}).json()["heeded"]
    settled(service)
    assert listed(service, polarity="failed") == []
    assert "correct" in refused(service.post(address, json={"expected": [1]}), 422, "invalid_request")
    broken = {"correct": False, "plan": {"steps": [{"operator": "select", "columns": ["nowhere"]}]}}
    assert "nowhere" in refused(service.post(address, json=broken), 422, "plan_refused")
    refused(service.post("/v1/jobs/job_0/feedback", json={"correct": True}), 404, "job_not_found")


def test_an_admin_imports_finds_edits_disables_and_deletes_a_skill(service, table_id):
    other = {"operation": "lookup", "polarity": "failed", "rule": "Do not guess at a missing name."}
    report = service.post(f"{SKILLS}/import", json={"skills": [WRITTEN, other, WRITTEN]}).json()
    assert report == {"added": 2, "duplicates": 1, "skipped": []}
    [skill] = listed(service, q="FREIGHT 100%")
    assert listed(service, q="%_") == []
    assert listed(service, operation="aggregation") == listed(service, polarity="successful") == [skill]
    page = service.get(SKILLS, params={"limit": 1}).json()
    assert listed(service, cursor=page["next_cursor"]) == [skill]

    def scores(question):
        found = service.get(f"{SKILLS}/search", params={"q": question}).json()["successful"]
        return [(match["skill"]["id"], match["retrieved"]) for match in found]

    assert scores("what is the total freight") == [(skill["id"], True)]
    assert scores("How many goals were scored?") == [(skill["id"], False)]
    address = f"{SKILLS}/{skill['id']}"
    assert service.patch(address, json={"rule": "Add it up.", "version": 1}).json()["version"] == 2
    refused(service.patch(address, json={"rule": "Too late.", "version": 1}), 409, "skill_changed")
    refused(service.patch(address, json={"rule": " "}), 422, "invalid_request")
    service.patch(address, json={"status": "disabled"})
    assert scores("what is the total freight") == []
    history = [(each["change"], each["rule"]) for each in service.get(f"{address}/history").json()["items"]]
    assert history == [("status", "Add it up."), ("edited", "Add it up."), ("added", WRITTEN["rule"])]
    first = service.get(f"{address}/history?limit=2").json()
    last = service.get(f"{address}/history", params={"limit": 2, "cursor": first["next_cursor"]}).json()
    assert ([each["version"] for each in first["items"] + last["items"]], last["next_cursor"]) == ([3, 2, 1], None)
    refused(service.get(f"{address}/history?cursor=2"), 422, "invalid_cursor")
    assert service.delete(address).status_code == 204
    refused(service.get(f"{address}/history"), 404, "skill_not_found")


def test_an_export_restores_a_bank_with_its_corrections(service, table_id):
    correct(service, ask(service, table_id))
    settled(service)
    export = service.get(f"{SKILLS}/export").json()
    assert "Germany" not in service.get(f"{SKILLS}/export?corrections=false").text
    for skill in listed(service):
        service.delete(f"{SKILLS}/{skill['id']}")

    assert service.post(f"{SKILLS}/import", json=export).json()["added"] == len(export["skills"])
    assert service.get(f"{SKILLS}/export").json() == export
    assert ask(service, table_id)["result"]["values"] == [23]
    broken = {"skills": [WRITTEN | {"correction": {}}]}
    assert "0.correction" in refused(service.post(f"{SKILLS}/import", json=broken), 422, "invalid_request")


def test_under_approval_a_correction_waits_and_the_starter_bank_does_not(tmp_path):
    with serving(tmp_path, skill_approval=True, skill_starter=True) as service:
        assert {skill["origin"] for skill in listed(service, status="active")} == {"starter"}
        table_id = service.upload()["id"]
        reply = correct(service, ask(service, table_id))
        assert "approved" in reply["detail"]
        assert ask(service, table_id)["result"]["values"] != [23]
        for skill_id in reply["skill_ids"]:
            service.patch(f"{SKILLS}/{skill_id}", json={"status": "active"})
        assert ask(service, table_id)["result"]["values"] == [23]


def test_the_model_is_shown_skills_and_a_stalled_mentor_gives_way_to_a_question(tmp_path):
    total = step("group", aggregates=[{"name": "total", "expression": "sum(freight)"}], last=True)

    def script(request, _):
        return Stall() if "critique" in json.dumps(request.body.get("response_format")) else total

    with ScriptedModel(script) as model, serving(tmp_path, llm_url=model.url) as service:
        service.post(f"{SKILLS}/import", json={"skills": [WRITTEN]})
        table_id = service.upload()["id"]
        job = ask(service, table_id, WRITTEN["trigger"], effort="fast", skills=True)
        assert WRITTEN["rule"] in model.requests[0].text
        assert model.stalled.wait(60)
        [skill] = listed(service)
        assert [use["id"] for use in service.get(f"/v1/jobs/{job['id']}/trace").json()["skills"]] == [skill["id"]]
        assert (skill["uses"], skill["answered"]) == (1, 1)

        assert ask(service, table_id, WRITTEN["trigger"], effort="fast", skills=True)["result"]["values"] == [47.75]
        assert model.hung_up.wait(60)


def test_warming_adds_a_users_cases_once(tmp_path: Path, monkeypatch):
    monkeypatch.setenv("TABLETRACE_DATA_DIR", str(tmp_path))
    (tmp_path / "orders.csv").write_bytes(ORDERS)
    case = {"tables": ["orders.csv"], "question": "What is the total freight?", "answer": 47.75}
    (cases := tmp_path / "cases.jsonl").write_text(json.dumps(case))
    first, second = (CliRunner().invoke(app, ["skills", "warm", str(cases)]).output for _ in range(2))
    assert ("Added 0" in first, "Added 0" in second, "Added" in first) == (False, True, True)

    cases.write_text('{"id": "1"}')
    assert "line 1: question: Field required" in CliRunner().invoke(app, ["skills", "warm", str(cases)]).output
