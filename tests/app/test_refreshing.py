"""What refreshes store, and what they leave."""

import secrets
import sqlite3
from contextlib import closing

from tests.app.source_file import source_folder
from tests.app.test_deletion import stored
from tests.app.test_tables import put, rows


class Loads:
    """A source's table, and its import."""

    def __init__(self, service):
        self.service, self.file = service, source_folder() / f"{secrets.token_hex(4)}.db"
        self.run("CREATE TABLE loads (freight INTEGER); INSERT INTO loads VALUES (1)")
        source = service.post("/v1/admin/sources", json={"name": "shop", "url": f"sqlite:///{self.file}"}).json()
        self.made = service.post(f"/v1/admin/sources/{source['id']}/imports", json={"table": "loads"}).json()
        self.id, self.path = self.made["table_id"], f"/v1/tables/{self.made['table_id']}"

    def run(self, script):
        with closing(sqlite3.connect(self.file)) as database:
            database.executescript(script)

    def refresh(self, script=""):
        self.run(script)
        return self.service.post(f"{self.path}/refresh")

    def versions(self):
        return [each["version"] for each in self.service.get(f"{self.path}/versions").json()["items"]]


def test_an_unchanged_refresh_stores_nothing_and_a_renamed_column_is_a_change(service):
    loads = Loads(service)
    before, counts = service.get(loads.path).json(), stored(service.store)

    after = loads.refresh().json()

    assert stored(service.store) == counts | {"audit_entries": counts["audit_entries"] + 1}
    assert (after["version"], after["revision"]) == (1, before["revision"])
    assert after["read_at"] > before["read_at"]
    assert loads.refresh("ALTER TABLE loads RENAME freight TO postage").json()["version"] == 2


def test_old_versions_go_but_for_those_that_a_job_used_or_a_user_uploaded(service):
    loads, grow = Loads(service), "INSERT INTO loads VALUES (1)"
    path, files = f"/v1/admin/imports/{loads.made['id']}", stored(service.store)["files"]
    service.patch(path, json={"refresh_seconds": 86_400})
    assert loads.made["keep_versions"] == 10
    assert service.patch(path, json={"keep_versions": 1}).json()["refresh_seconds"] == 86_400
    job = service.run(loads.id)
    put(service, loads.id, b"freight\n7\n")

    for _ in range(4):
        loads.refresh(grow)

    assert loads.versions() == [6, 5, 2, 1]
    assert stored(service.store)["files"] == files + 3
    saved = service.post("/v1/saved-questions", json={"job_id": job["id"], "name": "Freight"}).json()
    assert rows(service, loads.id, version=1)["items"] == [[1]]
    service.delete(f"/v1/jobs/{job['id']}")
    loads.refresh()
    assert loads.versions() == [6, 5, 2]
    assert service.get(f"/v1/saved-questions/{saved['id']}/result").json()["values"] == [5]
    service.patch(path, json={"keep_versions": None})
    loads.refresh(grow)
    assert loads.versions() == [7, 6, 5, 2]
