"""A Redis that evicts under `allkeys-lru`, which may take any of the queue's keys and leave the others."""

import shutil
from contextlib import ExitStack

import pytest
import redis
from benchmarks.cluster.servers import Redis
from tests.app.running import TOTAL, serving, until
from tests.conftest import _do_without
from tests.workers.working import worker_of


@pytest.fixture
def server(pytestconfig, tmp_path):
    """One of its own, since the test changes its configuration."""
    shutil.which("redis-server") or _do_without(pytestconfig, "install redis-server")
    with ExitStack() as cleanup:
        server = Redis(tmp_path)
        cleanup.callback(server.crash)
        yield server


def evict_streams(connection):
    """Another program fills the memory, while the jobs' own keys have been read more lately than the streams."""
    streams = list(connection.scan_iter(_type="stream"))
    recent = [key for key in connection.scan_iter() if key not in streams]
    assert len(streams) == 2
    connection.config_set("maxmemory-policy", "allkeys-lru")
    connection.config_set("maxmemory", connection.info("memory")["used_memory"] + 2**20)
    until(lambda: all(connection.object("idletime", stream) >= 1 for stream in streams))
    for number in range(10_000):
        connection.touch(*recent)
        connection.set(f"another-program:{number}", b"x" * 20_000)
        if not connection.exists(*streams):
            break
    connection.config_set("maxmemory", 0)
    assert not connection.exists(*streams)
    assert connection.exists(*recent)


def test_jobs_whose_entries_were_evicted_run_once_and_are_learned_from(server, postgres_url, tmp_path):
    shared = {"database_url": postgres_url, "redis_url": server.url, "lease_seconds": 4}
    with serving(tmp_path, **shared) as gateway, redis.Redis.from_url(server.url) as connection:
        table_id = gateway.upload()["id"]
        jobs = [gateway.submit(table_id, plan=TOTAL) for _ in range(30)]
        batch = gateway.post("/v1/batches", json={"questions": ["total freight"] * 2, "table_ids": [table_id]})
        evict_streams(connection)
        jobs.append(gateway.submit(table_id, question="What is the total freight for Germany?"))

        with worker_of(tmp_path, **shared):
            assert {(job["status"], job["attempts"]) for job in map(gateway.ended, jobs)} == {("succeeded", 1)}
            until(lambda: gateway.get(batch.headers["location"]).json()["finished_at"])
            until(lambda: gateway.get("/v1/admin/skills").json()["items"])
