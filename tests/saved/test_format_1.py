"""`format_1/saved.jsonl` has templates that release 0.1.0 stored, each with what its runs gave in that release."""

import json
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from tests.app.running import PATIENCE, serving
from tests.releases.record import RELEASES
from tests.releases.test_stored_data import restore

from tabletrace.store.database import Database

FOLDER = Path(__file__).with_name("format_1")
SAVED = [json.loads(line) for line in (FOLDER / "saved.jsonl").read_text(encoding="utf-8").splitlines()]
[RELEASE] = (release for release in RELEASES if release.name == "0.1.0")

COPY = sa.text(
    "INSERT INTO saved_questions (id, workspace_id, name, job_id, task, template, created_at, updated_at) "
    "SELECT :id, workspace_id, name, job_id, task, :template, created_at, updated_at FROM saved_questions LIMIT 1"
)
REQUEUE = sa.text(
    "UPDATE jobs SET status = 'queued', result = NULL, finished_at = NULL WHERE replay IS NOT NULL RETURNING id"
)


@pytest.fixture
def upgraded(tmp_path, database_url):
    """A service on that release's database, with those templates and with its run waiting again."""
    restore(RELEASE, tmp_path, database_url)
    with closing(Database(database_url)) as database, database.writing() as connection:
        for number, saved in enumerate(SAVED):
            connection.execute(COPY, {"id": f"sq_{number}", "template": json.dumps(saved["template"])})
        queued = connection.scalar(REQUEUE)
        connection.execute(sa.text("DELETE FROM traces WHERE job_id = :id"), {"id": queued})
    with serving(tmp_path, database_url=database_url) as service:
        yield service.with_key(json.loads((RELEASE / "account.json").read_text(encoding="utf-8"))["key"]), queued


def test_what_was_saved_gives_what_it_gave_whatever_is_defined_since(upgraded):
    admin, queued = upgraded
    ids = {
        name: admin.upload((FOLDER / f"{name}.csv").read_bytes(), f"{name}.csv")["id"] for name in ("orders", "rates")
    }
    redefined = {"measures": [{"name": "cost", "expression": "freight * 3"}], "fiscal_year_start": 7}
    admin.patch(f"/v1/tables/{ids['orders']}", json=redefined).raise_for_status()

    for number, saved in enumerate(SAVED):
        tables = {"table_ids": [ids[table["name"]] for table in saved["template"]["tables"] if table["is_read"]]}
        for run in saved["runs"]:
            path = f"/v1/saved-questions/sq_{number}/runs"
            job = admin.post(path, params={"wait": PATIENCE}, json=run["body"] | tables).json()
            result = job.get("result") or {}
            gave = result["values"] if result.get("outcome") == "answered" else result.get("outcome", job.get("code"))
            assert {"body": run["body"], "gave": gave, "parameters": job.get("parameters")} == run, saved["template"]
    assert admin.ended(queued)["result"]["values"] == [4]
