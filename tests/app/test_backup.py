import sqlite3
import subprocess
from contextlib import closing

import pytest
from benchmarks.cluster.servers import postgres_tools
from tests.app.running import StalledModel, serving
from tests.scripted_model import ScriptedModel, step

SUM = step("group", aggregates=[{"name": "total", "expression": "sum(freight)"}], last=True)
FAST = {"planner": "llm", "effort": "fast", "learn": False}


def copy_sqlite(url, folder, request):
    with (
        closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as live,
        closing(sqlite3.connect(folder / "b")) as copy,
    ):
        live.backup(copy)
    return f"sqlite:///{folder / 'b'}"


def copy_postgres(url, folder, request):
    tools = postgres_tools() or pytest.skip("PostgreSQL's programs are not installed")
    empty = request.getfixturevalue("postgres_url")
    subprocess.run([tools / "pg_dump", "--format", "custom", "--file", folder / "dump", url], check=True)
    subprocess.run([tools / "pg_restore", "--no-owner", "--dbname", empty, folder / "dump"], check=True)
    return empty


def test_a_backup_of_a_running_service_restores_everything_and_ends_its_jobs(database_url, tmp_path, request):
    copy = copy_sqlite if database_url.startswith("sqlite") else copy_postgres
    with StalledModel() as model, serving(tmp_path / "old", database_url=database_url, llm_url=model.url) as old:
        key = old.store.keys.create("main", "admin").secret
        client = old.with_key(key)
        table = client.upload()
        ended = client.run(table["id"])
        trace = client.get(f"/v1/jobs/{ended['id']}/trace").json()
        running = client.submit(table["id"], options=FAST)
        assert model.called.wait(60)
        restored_url = copy(database_url, tmp_path, request)

    with (
        ScriptedModel(lambda *_: SUM) as model,
        serving(tmp_path / "new", database_url=restored_url, llm_url=model.url) as new,
    ):
        client = new.with_key(key)
        assert client.get(f"/v1/tables/{table['id']}").json() == table
        assert client.job(ended["id"]) == ended
        assert client.get(f"/v1/jobs/{ended['id']}/trace").json() == trace
        assert client.ended(running)["result"]["values"] == [47.75]
