import threading

import pytest
from tests.app.running import PATIENCE, TOTAL, StalledModel, serving, until
from tests.workers.working import worker_of

from tabletrace.answering import run_plan
from tabletrace.settings import Settings

ONE_CALL = {"effort": "fast", "timeout_seconds": 3600}


def load(client, lane="interactive"):
    """The workspace's running and queued jobs."""
    [found] = [each for each in client.get("/v1/admin/queue").json()["lanes"] if each["lane"] == lane]
    return found["running"], found["queued"]


def test_a_lone_workspace_fills_the_worker_and_another_still_gets_half(tmp_path, postgres_url, redis_url):
    shared = {"database_url": postgres_url, "redis_url": redis_url}
    with (
        StalledModel() as model,
        serving(tmp_path, **shared) as gateway,
        worker_of(tmp_path, llm_url=model.url, worker_slots=4, **shared),
    ):
        heavy, light, third = map(gateway.acting_as, ("heavy", "light", "third"))
        heavy_table, light_table = heavy.upload()["id"], light.upload()["id"]
        costly = [heavy.submit(heavy_table, options=ONE_CALL) for _ in range(10)]
        until(lambda: load(heavy) == (4, 6))

        assert light.run(light_table)["result"]["values"] == [47.75]

        for _ in range(5):
            light.submit(light_table, options=ONE_CALL)
        until(lambda: load(light) == (2, 3))
        assert third.run(third.upload()["id"])["attempts"] == 1
        assert (load(heavy), load(light)) == ((4, 6), (2, 3))

        # The slots that were lent are paid back before the queue moves on.
        for job_id in costly[:3]:
            heavy.post(f"/v1/jobs/{job_id}/cancel")
        until(lambda: (load(heavy), load(light)) == ((2, 5), (2, 3)))


def test_a_batch_does_not_wait_for_the_whole_of_another_workspaces(tmp_path):
    with StalledModel() as model, serving(tmp_path, llm_url=model.url, batch_slots=2) as service:
        heavy, light = map(service.acting_as, ("heavy", "light"))
        body = {"questions": ["total freight"] * 5, "table_ids": [heavy.upload()["id"]], "options": ONE_CALL}
        heavy.post("/v1/batches", json=body)
        until(lambda: load(heavy, "batch") == (2, 3))

        body |= {"table_ids": [light.upload()["id"]], "options": {"planner": "builtin"}}
        batch = light.post("/v1/batches", json=body)

        until(lambda: light.get(batch.headers["location"]).json()["finished_at"])
        assert load(heavy, "batch") == (2, 3)


def test_a_workspace_computes_on_fewer_threads_while_another_has_a_job(tmp_path, monkeypatch):
    computing, may_end = [], threading.Semaphore(0)

    def costly(run, question, *rest):
        if question.text == "costly":
            computing.append(question)
            may_end.acquire()
        return run_plan(run, question, *rest)

    def count_ended():
        return len(heavy.get("/v1/jobs?status=succeeded").json()["items"])

    monkeypatch.setattr("tabletrace.answering.run_plan", costly)
    with StalledModel() as model, serving(tmp_path, llm_url=model.url) as service:
        heavy, light = map(service.acting_as, ("heavy", "light"))
        heavy_table, light_table = heavy.upload()["id"], light.upload()["id"]
        try:
            for _ in range(20):
                heavy.submit(heavy_table, question="costly", plan=TOTAL)
            until(lambda: load(heavy) == (20, 0) and len(computing) >= 16)
            waiting = light.submit(light_table, options=ONE_CALL)
            assert model.called.wait(PATIENCE) and len(computing) == 16

            may_end.release(13)
            until(lambda: count_ended() == 13 and len(computing) > 16)
            assert light.run(light_table)["status"] == "succeeded" and len(computing) == 17

            light.post(f"/v1/jobs/{waiting}/cancel")
            until(lambda: len(computing) == 20)
        finally:
            may_end.release(20)


@pytest.mark.parametrize("pool", ["anyio", "asyncio"])
def test_jobs_that_block_in_a_shared_pool_leave_threads_for_another_workspace(tmp_path, monkeypatch, pool):
    blocked, release = [], threading.Event()

    def block():
        blocked.append(threading.get_ident())
        release.wait()

    with serving(tmp_path, worker_slots=41) as service:
        heavy, light = map(service.acting_as, ("heavy", "light"))
        heavy_table, light_table = heavy.upload()["id"], light.upload()["id"]
        if pool == "anyio":
            owner, name = service.store.cache, "opened"
        else:
            owner, name = type(service.store.skill_search.source("heavy", [])), "corrections"
        unblocked = getattr(owner, name)

        def blocking(*arguments):
            if heavy_table in repr(arguments[-1]):
                block()
            return unblocked(*arguments)

        monkeypatch.setattr(owner, name, blocking)
        try:
            jobs = [heavy.submit(heavy_table) for _ in range(41)]
            until(lambda: len(blocked) == 41)
            assert light.run(light_table)["status"] == "succeeded"
            for job_id in jobs:
                heavy.post(f"/v1/jobs/{job_id}/cancel")
        finally:
            release.set()


def test_by_default_a_worker_has_more_jobs_under_way_than_its_model_has_slots(tmp_path):
    with StalledModel() as model, serving(tmp_path, llm_url=model.url, llm_slots=4) as service:
        client = service.acting_as("shop")
        table_id = client.upload()["id"]
        for _ in range(8):
            client.submit(table_id, options=ONE_CALL)
        until(lambda: load(client) == (6, 2))

    chosen = [Settings(), Settings(llm_url=model.url), Settings(llm_url=model.url, worker_slots=3)]
    assert [settings.interactive_slots for settings in chosen] == [16, 48, 3]
