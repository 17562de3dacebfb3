"""The service on a small file system that is really full: a tmpfs in a mount namespace of the test's own."""

import random
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
import sqlalchemy as sa
from tests.app.running import ORDERS, TABLETRACE, TOTAL, Process, refused, serving
from tests.conftest import _do_without

MEBIBYTE = 2**20


class Disk:
    def __init__(self, folder, holder):
        self._folder = folder
        self._enter = ("nsenter", f"--target={holder}", "--user", "--mount", "--preserve-credentials")
        self.seen = Path(f"/proc/{holder}/root{folder}")

    def serve(self):
        return Process("serve", "--port", "0", command=(*self._enter, *TABLETRACE), data_dir=self._folder / "data")

    def fill(self, leaving=0):
        with (self.seen / "filler").open("ab", buffering=0) as filler:
            with suppress(OSError):
                while True:
                    filler.write(bytes(MEBIBYTE))
            assert shutil.disk_usage(self.seen).free == 0
            filler.truncate(filler.tell() - leaving)

    def empty(self):
        (self.seen / "filler").unlink()


@pytest.fixture
def disk(pytestconfig, tmp_path):
    if not (shutil.which("unshare") and shutil.which("nsenter")):
        _do_without(pytestconfig, "a small file system needs Linux, with unshare and nsenter")
    script = 'mount -t tmpfs -o size=128m tmpfs "$0" && echo mounted && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            _do_without(pytestconfig, "a small file system needs user namespaces, which this system forbids")
        yield Disk(tmp_path, holder.pid)


def large_table():
    """It takes 5 MB as Parquet, which is more than one of the database's chunks."""
    chance = random.Random(0)
    return "\n".join(["n,noise", *(f"{n},x{chance.randbytes(1000).hex()}" for n in range(5000))]).encode()


def test_a_full_disk_refuses_writes_shows_in_readyz_and_is_mended_by_deleting_a_table(disk):
    def down():
        return client.get("/readyz").json()["down"]

    content = large_table()
    with disk.serve() as service, service.client() as client:
        small, large = client.upload()["id"], client.upload(content, "large.csv")["id"]
        job = client.run(small, options={"learn": False})
        assert client.delete(f"/v1/tables/{client.upload()['id']}").status_code == 204

        # Room for the upload but not for what is read from it, then for that but not for the database's copy.
        for room in (len(content) + MEBIBYTE, len(content) + 6 * MEBIBYTE):
            disk.fill(leaving=room)
            refused(client.post("/v1/tables", content=content + b"\n0,y"), 507, "storage_full")
            assert down() == []
            disk.empty()

        disk.fill()
        assert down() == ["storage"]
        refused(client.post("/v1/tables", content=ORDERS), 507, "storage_full")
        refused(client.post("/v1/jobs", json={"question": "?", "table_ids": [small]}), 507, "storage_full")
        refused(client.patch(f"/v1/tables/{small}", json={"name": "renamed"}), 507, "storage_full")
        refused(client.post("/v1/admin/webhooks/secret/rotate"), 507, "storage_full")
        assert client.job(job["id"]) == job

    disk.fill()
    with disk.serve() as service, service.client() as client:
        disk.fill()
        assert down() == ["storage"]
        assert client.delete(f"/v1/tables/{large}").status_code == 204
        assert down() == []
        assert client.run(client.upload()["id"])["result"]["values"] == [47.75]
        assert len(client.get("/v1/tables").json()["items"]) == 2
    assert (disk.seen / "data/tabletrace.db").stat().st_size < MEBIBYTE


def test_postgresqls_word_for_a_full_disk_gives_507_and_costs_a_job_no_attempt(tmp_path, postgres_url, caplog):
    """The server's disk is not ours to fill, so a trigger raises its error."""

    def run(statement):
        with client.store.database.writing() as connection:
            return connection.execute(sa.text(statement))

    with serving(tmp_path, database_url=postgres_url) as client:
        table_id = client.upload()["id"]
        run("CREATE FUNCTION no_room() RETURNS trigger AS 'BEGIN RAISE disk_full; END' LANGUAGE plpgsql")
        for table in ("file_chunks", "traces", "audit_entries"):
            run(f"CREATE TRIGGER no_room BEFORE INSERT ON {table} EXECUTE FUNCTION no_room()")

        refused(client.post("/v1/tables", content=ORDERS), 507, "storage_full")
        assert client.get("/readyz").json()["down"] == ["storage"]
        job_id = client.submit(table_id, plan=TOTAL)
        assert client.get(f"/v1/jobs/{job_id}?wait=0.5").json()["finished_at"] is None

        run("DROP TRIGGER no_room ON traces")
        assert (client.ended(job_id)["status"], client.job(job_id)["attempts"]) == ("succeeded", 1)
        refused(client.post("/v1/admin/webhooks/secret/rotate"), 507, "storage_full")
        assert client.delete(f"/v1/tables/{table_id}").status_code == 204
        assert f"audit.deletion_not_stored workspace=default key_id=None target={table_id} status=204" in caplog.text
