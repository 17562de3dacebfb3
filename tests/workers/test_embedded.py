"""The worker inside the gateway."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from tests.app.running import PATIENCE, TOTAL, Client, Process, StalledModel, refused, serving, until
from tests.scripted_model import Http, ScriptedModel

from tabletrace.plans.errors import Interrupted
from tabletrace_app.jobs.waiting import awaited


@pytest.fixture
def model():
    with StalledModel() as stalled:
        yield stalled


@pytest.fixture
def one_slot(tmp_path, model):
    # With a lease this long, only the word that the queue passes on can end a job within a test's patience.
    with serving(tmp_path, llm_url=model.url, worker_slots=1, lease_seconds=3600) as client:
        yield client


def occupy(client, model) -> str:
    job_id = client.submit(client.upload()["id"])
    assert model.called.wait(PATIENCE)
    return job_id


def test_cancelling_interrupts_the_model_call_and_frees_the_slot(one_slot, model):
    job_id = occupy(one_slot, model)
    assert one_slot.get(f"/v1/jobs/{job_id}?wait=0.05").json()["status"] == "running"
    refused(one_slot.get(f"/v1/jobs/{job_id}/result"), 409, "job_not_ended")

    cancelled = one_slot.post(f"/v1/jobs/{job_id}/cancel").json()

    assert model.hung_up.wait(PATIENCE)
    assert one_slot.run(one_slot.upload()["id"])["status"] == "succeeded"
    assert (cancelled["status"], cancelled["result"]) == ("cancelled", None)
    so_far = one_slot.job(job_id)
    assert one_slot.post(f"/v1/jobs/{job_id}/cancel").json() == so_far == cancelled | {"usage": so_far["usage"]}
    (call,) = one_slot.get(f"/v1/jobs/{job_id}/trace").json()["model_calls"]
    assert (so_far["usage"]["model_calls"], call["error"]) == (1, "Abandoned before the reply came.")


def test_a_queued_job_keeps_what_it_pinned_or_says_what_it_lost(one_slot, model):
    blocker = occupy(one_slot, model)
    changing, doomed = one_slot.upload()["id"], one_slot.upload(filename="doomed.csv")["id"]
    one_slot.patch(f"/v1/tables/{changing}", json={"columns": {"freight": {"unit": "EUR"}}})
    pinned = one_slot.submit(changing, plan={"steps": [{**TOTAL["steps"][0], "source": "orders"}]})
    orphan, unwanted = one_slot.submit(doomed, plan=TOTAL), one_slot.submit(changing, plan=TOTAL)
    waited = one_slot.post("/v1/jobs?wait=0.05", json={"question": "?", "table_ids": [changing], "plan": TOTAL})

    one_slot.put(f"/v1/tables/{changing}", content=b"country,freight\nSpain,1\n")
    one_slot.patch(f"/v1/tables/{changing}", json={"name": "renamed", "columns": {"freight": {"unit": "USD"}}})
    one_slot.delete(f"/v1/tables/{doomed}")
    one_slot.post(f"/v1/jobs/{unwanted}/cancel")
    one_slot.delete(f"/v1/jobs/{blocker}")

    result = one_slot.ended(pinned)["result"]
    assert (result["values"], result["table"]["columns"][0]["unit"]) == ([47.75], "EUR")
    error = one_slot.ended(orphan)["error"]
    assert error["code"] == "table_deleted"
    assert "doomed" in error["detail"]
    assert waited.status_code == 202
    assert one_slot.ended(waited.json()["id"])["status"] == "succeeded"
    assert (one_slot.job(unwanted)["status"], one_slot.job(unwanted)["attempts"]) == ("cancelled", 0)


def test_a_waiting_request_is_woken_without_polling(one_slot, monkeypatch):
    monkeypatch.setattr(awaited, "__defaults__", (3600, None))
    body = {"question": "?", "table_ids": [one_slot.upload()["id"]], "options": {"timeout_seconds": 0.2}}
    assert one_slot.post("/v1/jobs?wait=3600", json=body).status_code == 200


def test_a_stalled_model_ends_the_job_at_its_deadline(one_slot):
    job = one_slot.ended(one_slot.submit(one_slot.upload()["id"], options={"timeout_seconds": 0.3}))
    assert (job["status"], job["error"]["code"]) == ("failed", "timeout")
    assert one_slot.get(f"/v1/jobs/{job['id']}/trace").json()["job_id"] == job["id"]


def test_stopping_answers_the_requests_that_wait(tmp_path, model):
    with ThreadPoolExecutor(1) as pool, ExitStack() as clients:
        with serving(tmp_path, llm_url=model.url) as client:
            body = {"question": "?", "table_ids": [client.upload()["id"]]}
            waiter = clients.enter_context(Client(str(client.base_url)))
            waiting = pool.submit(waiter.post, "/v1/jobs?wait=3600", json=body)
            assert model.called.wait(PATIENCE)
        assert (waiting.result().status_code, waiting.result().json()["status"]) == (202, "running")


def test_everything_survives_a_restart_on_another_machine(tmp_path, database_url, model):
    with serving(tmp_path / "before", database_url=database_url, llm_url=model.url) as client:
        table = client.upload()
        done = client.run(table["id"])
        trace = client.get(f"/v1/jobs/{done['id']}/trace").json()
        interrupted = occupy(client, model)

    with serving(tmp_path / "after", database_url=database_url) as client:
        assert client.get(f"/v1/tables/{table['id']}").json() == table
        assert client.job(done["id"]) == done
        assert client.get(f"/v1/jobs/{done['id']}/trace").json() == trace
        assert client.run(table["id"])["result"]["values"] == [47.75]
        resumed = client.ended(interrupted)
        assert (resumed["status"], resumed["attempts"]) == ("succeeded", 1)


@pytest.mark.parametrize(("max_attempts", "status"), [(2, "succeeded"), (1, "failed")])
def test_a_killed_service_resumes_its_jobs_until_their_attempts_run_out(tmp_path, model, max_attempts, status):
    settings = {"data_dir": tmp_path, "llm_url": model.url, "worker_slots": 1, "lease_seconds": 3600}
    with Process("serve", "--port", "0", **settings) as killed, killed.client() as client:
        running = occupy(client, model)
        queued = client.submit(client.upload()["id"], plan=TOTAL)

    with serving(tmp_path, max_attempts=max_attempts) as client:
        job = client.ended(running)
        assert (job["status"], job["attempts"]) == (status, max_attempts)
        assert status == "succeeded" or job["error"]["code"] == "too_many_attempts"
        assert client.ended(queued)["result"]["values"] == [47.75]


def test_a_model_outage_is_waited_out_until_the_deadline_but_auto_does_not_wait(tmp_path, monkeypatch):
    monkeypatch.setattr("tabletrace.llm.client._LONGEST_PAUSE_SECONDS", 0.02)
    plain = {"effort": "fast", "hints": False, "critic": False, "learn": False}
    with ScriptedModel([], models=Http(503, "loading")) as model, serving(tmp_path, llm_url=model.url) as client:
        table_id = client.upload()["id"]
        patient = client.submit(table_id, options=plain)
        hurried = client.ended(client.submit(table_id, options=plain | {"timeout_seconds": 2}))
        fallen_back = client.ended(client.submit(table_id, options={"planner": "auto", "auto_confidence": 1}))
        until(lambda: client.get("/readyz").json()["down"] == ["model"])
        assert client.job(patient)["status"] == "running"

        model.script, model.models = [{"step": TOTAL["steps"][0], "last": True}], {"data": [{"id": "back"}]}

        assert (client.ended(patient)["result"]["values"], client.job(patient)["attempts"]) == ([47.75], 1)
        # On a busy machine, the time can run out before the model is even called.
        assert hurried["error"]["code"] in ("model_unavailable", "timeout")
        assert fallen_back["result"]["planner"] == "builtin"


def test_a_question_is_answered_while_a_batch_fills_its_own_slots(tmp_path, model):
    with serving(tmp_path, llm_url=model.url, worker_slots=1, batch_slots=2) as client:
        table_id = client.upload()["id"]
        client.post("/v1/batches", json={"questions": ["total freight"] * 5, "table_ids": [table_id]})
        until(lambda: 'tabletrace_queue_depth{lane="batch"} 3.0' in client.get("/metrics").text)

        assert client.run(table_id)["status"] == "succeeded"

        lanes = client.get("/v1/admin/queue").json()["lanes"]
        assert [(lane["lane"], lane["queued"], lane["running"]) for lane in lanes] == [
            ("interactive", 0, 0),
            ("batch", 3, 2),
        ]


@pytest.mark.parametrize("ending", ["cancelled", "failed"])
def test_a_cancellation_or_a_deadline_interrupts_duckdb(tmp_path, monkeypatch, ending):
    began, interrupted = threading.Event(), threading.Event()

    def endless(run, *_):
        began.set()
        try:
            run._connection.execute("SELECT count(*) FROM range(1000000000000000) AS t(n) WHERE hash(n) = 7")
        except Interrupted:
            interrupted.set()
            raise

    monkeypatch.setattr("tabletrace.answering.run_plan", endless)
    with serving(tmp_path) as client:
        table_id = client.upload()["id"]
        # A short deadline can pass before the query begins, so the time is doubled until it does begin.
        for seconds in [3600] if ending == "cancelled" else [0.25 * 2**power for power in range(9)]:
            job_id = client.submit(table_id, plan=TOTAL, options={"timeout_seconds": seconds})
            if until(lambda job_id=job_id: began.is_set() or client.job(job_id)["finished_at"]) is True:
                break
        if ending == "cancelled":
            client.post(f"/v1/jobs/{job_id}/cancel")
        assert interrupted.wait(PATIENCE)
        assert client.ended(job_id)["status"] == ending
