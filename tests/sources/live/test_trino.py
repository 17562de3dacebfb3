"""What only Trino's connection does."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from tests.app.running import until
from tests.plans.writing import group
from tests.sources.databases import Database
from tests.sources.live.shop import Both

from tabletrace.plans.errors import Interrupted
from tabletrace.plans.steps import Plan
from tabletrace.settings import Settings
from tabletrace.sources.addresses import allowed_address
from tabletrace.sources.errors import SourceUnreachable
from tabletrace.sources.live.pool import Pool


def test_a_deadline_and_a_cancellation_stop_the_query(trino, tmp_path):
    numbers = " CROSS JOIN ".join(f"UNNEST(sequence(1, size)) AS {name}({name})" for name in "abc")
    trino.run(
        "CREATE TABLE pace AS SELECT 1 AS size",
        f"CREATE VIEW slow AS SELECT a + b + c AS n FROM pace CROSS JOIN {numbers}",
    )
    plan = Plan(steps=[group("sum(n)")])

    def running():
        mine = "source = 'tabletrace' AND state NOT IN ('FINISHED', 'FAILED') AND query LIKE '%slow%'"
        return trino.run(f"SELECT count(*) FROM system.runtime.queries WHERE {mine}")[0][0]

    with closing(Both(trino, {"slow": None}, tmp_path)) as both, ThreadPoolExecutor() as threads:
        trino.run("INSERT INTO pace VALUES (9000)")
        for seconds in (3, None):
            with both.engine.open(both.live, seconds and time.monotonic() + seconds) as run:
                work = threads.submit(run.execute, plan)
                until(running)
                if seconds is None:
                    run.interrupt()
                with pytest.raises(Interrupted):
                    work.result()
            until(lambda: not running())
    trino.run("DROP VIEW slow")


@contextmanager
def coordinator(reply):
    """A server that gives every request this reply. It yields its port and the paths that it was asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(200)
            self.send_header("Content-Length", str(len(body := json.dumps(reply).encode())))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_DELETE = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.server_port, asked
        server.shutdown()


def test_an_outage_is_an_error_and_no_address_but_the_allowed_one_is_asked(tmp_path):
    def failure(port):
        database = Database("trino", f"trino://me@127.0.0.1:{port}/shop/public")
        settings = Settings(data_dir=tmp_path, **database.allowed)
        pool = Pool(settings, lambda: allowed_address(database.url, settings))
        with pool.session(lambda: None) as session, pytest.raises(SourceUnreachable) as raised:
            list(session.rows("SELECT 1", None))
        return raised.value.detail

    with coordinator({}) as (other, asked_of_other):
        onward = f"http://127.0.0.1:{other}/v1/statement/1"
        with coordinator({"id": "1", "stats": {}, "infoUri": onward, "nextUri": onward}) as (port, asked):
            assert "another address" in failure(port)

    assert (len(asked), asked_of_other) == (1, [])
    assert f"127.0.0.1:{port}" in failure(port)
