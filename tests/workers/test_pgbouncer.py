"""The service behind a real PgBouncer in transaction mode, with far fewer server connections than clients."""

import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
import sqlalchemy as sa
from benchmarks.cluster.servers import free_port
from tests.app.running import ORDERS, serving, until
from tests.conftest import _do_without

from tabletrace.store.database import Database
from tabletrace_migrations.upgrade import upgrade

SERVER_CONNECTIONS = 2


@pytest.fixture
def pooled_url(pytestconfig, postgres_url, tmp_path):
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    program = program or _do_without(pytestconfig, "install PgBouncer")
    server, port = sa.make_url(postgres_url), free_port()
    password = f" password={server.password}" if server.password else ""
    (tmp_path / "pgbouncer.ini").write_text(
        f"[databases]\n* = host={server.host} port={server.port or 5432} user={server.username}{password}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        f"pool_mode = transaction\ndefault_pool_size = {SERVER_CONNECTIONS}\nserver_round_robin = 1\n"
    )

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    # It refuses to run as root.
    user = ["--user", "nobody"] if os.geteuid() == 0 else []
    with subprocess.Popen([program, "--quiet", *user, tmp_path / "pgbouncer.ini"]) as pooler:
        try:
            until(listens)
            yield server.set(host="127.0.0.1", port=port).render_as_string(hide_password=False)
        finally:
            pooler.kill()


def test_the_service_migrates_and_answers_through_the_pooler_and_leaves_its_sessions_as_they_were(pooled_url, tmp_path):
    def migrate(_):
        with closing(Database(pooled_url)) as database:
            upgrade(database)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(migrate, range(3)))
        with serving(tmp_path, database_url=pooled_url) as service:
            client = service.acting_as("shop")
            table_id = client.upload()["id"]
            jobs = list(pool.map(client.run, [table_id] * 18))
            assert [job["result"]["values"] for job in jobs] == [[47.75]] * 18

            batch = client.post("/v1/batches", json={"questions": ["total freight"] * 2, "table_ids": [table_id]})
            until(lambda: client.get(batch.headers["location"]).json()["finished_at"])
            assert client.post(f"/v1/jobs/{jobs[0]['id']}/feedback", json={"correct": True}).is_success
            assert client.get(f"/v1/jobs/{jobs[0]['id']}/result?format=csv").is_success
            assert client.put(f"/v1/tables/{table_id}", content=ORDERS + b"Spain,1\n").json()["version"] == 2
            assert client.delete(f"/v1/tables/{table_id}?jobs=true").status_code == 204
            with service.store.database.writing() as connection:
                assert connection.scalar(sa.text("SHOW idle_in_transaction_session_timeout")) == "30s"

    left = "SELECT name FROM pg_prepared_statements UNION SELECT name FROM pg_settings WHERE source = 'session'"
    with psycopg.connect(pooled_url, autocommit=True) as other:
        assert [other.execute(left).fetchall() for _ in range(SERVER_CONNECTIONS)] == [[]] * SERVER_CONNECTIONS
