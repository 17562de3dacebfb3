"""What is deleted, or has expired, is gone from the database and from the data folder."""

from collections import Counter
from contextlib import closing
from datetime import timedelta

import sqlalchemy as sa
from tests.app.running import ORDERS, PATIENCE, TOTAL, refused, serving, until

from tabletrace.settings import Settings
from tabletrace.store.column_types import now
from tabletrace.store.jobs import Submission
from tabletrace.store.schema import metadata
from tabletrace.store.store import Store
from tabletrace.tables.reading import read_tables
from tabletrace_migrations.upgrade import upgrade

CELL = "Zanzibarbarian"
TABLE = {"columns": ["country", "freight"], "rows": [[CELL, 1], ["France", 2]]}
ALL = {"steps": [{"operator": "select", "columns": ["country"]}]}


def stored(store):
    """How many rows each table of the database has, for those that hold users' data."""
    with store.database.reading() as connection:
        counts = {
            name: connection.scalar(sa.select(sa.func.count()).select_from(table))
            for name, table in metadata.tables.items()
        }
    return {name: count for name, count in counts.items() if count and name not in ("workspaces", "skill_removals")}


def holders(folder):
    return [path.name for path in folder.rglob("*") if path.is_file() and CELL.encode() in path.read_bytes()]


def expire(folder, database_url, days_on, **settings):
    with closing(Store(Settings(data_dir=folder, database_url=database_url, **settings))) as store:
        removed = Counter()
        while some := store.retention.expire_some(now() + timedelta(days_on)):
            removed += some
        return removed


def test_deleting_leaves_no_row_and_no_byte(tmp_path, database_url):
    with serving(tmp_path, database_url=database_url) as service:
        table_id = service.post("/v1/tables", json=TABLE).json()["id"]
        job = service.ended(service.submit(table_id, question=f"What is the total freight for {CELL}?"))
        service.post(f"/v1/jobs/{job['id']}/feedback", json={"correct": True}).raise_for_status()
        batch = {"questions": [{"question": "all", "plan": ALL}], "table_ids": [table_id]}
        batch_id = service.post(f"/v1/batches?wait={PATIENCE}", json=batch).json()["id"]
        inline = service.post(f"/v1/jobs?wait={PATIENCE}", json={"question": "all", "table": TABLE, "plan": ALL}).json()
        assert holders(tmp_path)

        service.delete(f"/v1/tables/{table_id}").raise_for_status()
        assert service.job(job["id"]) == job | {"verdict": "confirmed"}
        service.delete(f"/v1/tables/{table_id}?jobs=true").raise_for_status()
        service.delete(f"/v1/batches/{batch_id}").raise_for_status()
        service.delete(f"/v1/jobs/{inline['id']}").raise_for_status()

        assert stored(service.store) == {"audit_entries": 4}
        assert holders(tmp_path) == []
        assert list((tmp_path / "cache").iterdir()) == []


def test_each_kind_expires_in_its_own_time_and_a_correction_outlives_its_job(tmp_path, database_url):
    days = {"retention_trace_days": 1, "retention_job_days": 3, "retention_table_days": 5, "retention_audit_days": 7}
    question = "What is the total haulage?"
    with serving(tmp_path, database_url=database_url) as service:
        table_id = service.upload()["id"]
        job = service.ended(service.submit(table_id, question=question))
        service.post(f"/v1/jobs/{job['id']}/feedback", json={"correct": False, "plan": TOTAL}).raise_for_status()
        batch = {"questions": [{"question": "total", "plan": TOTAL}] * 2, "table_ids": [table_id]}
        service.post(f"/v1/batches?wait={PATIENCE}", json=batch)
        service.post(f"/v1/jobs?wait={PATIENCE}", json={"question": "all", "table": TABLE, "plan": ALL})
        service.post("/v1/admin/webhooks/secret/rotate")
        until(lambda: not service.get("/v1/admin/skills/stats").json()["lessons_waiting"])

        assert expire(tmp_path, database_url, 0.9, **days) == expire(tmp_path, database_url, 9) == {}
        assert expire(tmp_path, database_url, 2, **days).keys() == {"traces", "steps"}
        refused(service.get(f"/v1/jobs/{job['id']}/trace"), 410, "trace_expired")
        assert service.job(job["id"]) == job | {"verdict": "wrong"}

        assert expire(tmp_path, database_url, 4, **days) == {"jobs": 2, "batches": 1}
        assert service.ended(service.submit(table_id, question=question))["result"]["planner"] == "skill"
        assert expire(tmp_path, database_url, 6, **days) == {"jobs": 1, "tables": 1}
        assert stored(service.store) == {"audit_entries": 1}
        assert expire(tmp_path, database_url, 8, **days) == {"audit_entries": 1}


def test_nothing_that_an_unfinished_job_needs_expires(tmp_path, database_url):
    days = {"retention_job_days": 1, "retention_table_days": 1}
    (tmp_path / "orders.csv").write_bytes(ORDERS)
    sheets = read_tables(tmp_path / "orders.csv", tmp_path)
    with closing(Store(Settings(data_dir=tmp_path, database_url=database_url))) as store:
        upgrade(store.database)
        table_id = store.tables.create("default", sheets).content.id
        job = store.jobs.accept("default", Submission("total?", [table_id]))
        for _ in range(2):
            store.tables.add_version("default", table_id, sheets)

        assert expire(tmp_path, database_url, 2, **days) == {"versions": 1}
        assert [table.version for table in store.jobs.tables(job.id)] == [1]
        store.jobs.cancel("default", job.id)
        assert expire(tmp_path, database_url, 2, **days) == {"jobs": 1, "tables": 1}
        assert stored(store) == {}


def test_a_worker_applies_the_settings_by_itself(tmp_path):
    with serving(tmp_path, retention_table_days=1e-6) as service:
        service.post("/v1/tables", json=TABLE).raise_for_status()
        until(lambda: not stored(service.store) and not list((tmp_path / "cache").iterdir()))
