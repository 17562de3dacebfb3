"""The service on a real socket, in a thread or as processes, and a model server that never answers."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import httpx

from tabletrace.settings import Settings
from tabletrace.store.store import Store
from tabletrace_app.server import GatewayServer, listen, url_of
from tabletrace_migrations.upgrade import upgrade

PATIENCE = 90
TABLETRACE = (sys.executable, "-m", "tabletrace_app")

ORDERS = b"country,freight\nGermany,11.50\nFrance,32.25\nGermany,4.00\n"
TOTAL = {"steps": [{"operator": "group", "aggregates": [{"name": "total", "expression": "sum(freight)"}]}]}


def until(condition: Callable[[], Any]) -> Any:
    give_up = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < give_up, "the condition never came true"
        time.sleep(0.05)
    return value


def refused(reply: httpx.Response, status: int, code: str | None = None) -> str:
    """Checks that a reply is this problem, and returns its detail."""
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    problem = reply.json()
    assert problem["status"] == status
    assert problem["title"]
    assert problem["code"] == (code or problem["code"]), problem
    return problem["detail"]


class Client(httpx.Client):
    store: Store
    """That of a service which runs in this process."""

    def __init__(self, url: str, key: str | None = None) -> None:
        headers = {} if key is None else {"Authorization": f"Bearer {key}"}
        # There is no TLS here, and loading the certificates would take most of a client's time.
        super().__init__(base_url=url, headers=headers, timeout=PATIENCE + 10, trust_env=False, verify=False)
        self._others: list[Client] = []

    def __exit__(self, *_: object) -> None:
        for client in (*self._others, self):
            client.close()

    def with_key(self, key: str) -> "Client":
        """Another client of the same service, which is closed with this one."""
        self._others.append(Client(str(self.base_url), key))
        return self._others[-1]

    def acting_as(self, workspace: str, role: str = "admin") -> "Client":
        return self.with_key(self.store.keys.create(workspace, role).secret)

    def upload(self, content: bytes = ORDERS, filename: str = "orders.csv", **hints: object) -> dict:
        reply = self.post("/v1/tables", content=content, params={"filename": filename, **hints})
        assert reply.status_code == 201, reply.text
        return reply.json()

    def submit(self, *table_ids: str, question: str = "What is the total freight?", **fields: object) -> str:
        reply = self.post("/v1/jobs", json={"question": question, "table_ids": table_ids, **fields})
        assert reply.status_code == 202, reply.text
        return reply.json()["id"]

    def job(self, job_id: str) -> dict:
        return self.get(f"/v1/jobs/{job_id}").json()

    def ended(self, job_id: str) -> dict:
        job = self.get(f"/v1/jobs/{job_id}", params={"wait": PATIENCE}).json()
        assert job["finished_at"] is not None, job
        return job

    def run(self, *table_ids: str, plan: dict = TOTAL, **fields: object) -> dict:
        return self.ended(self.submit(*table_ids, plan=plan, **fields))


@contextmanager
def serving(data_dir: Path, **settings: Any) -> Iterator[Client]:
    chosen = Settings(data_dir=data_dir, **{"drain_seconds": 0, **settings})
    ready = threading.Event()
    with closing(Store(chosen)) as store, listen("127.0.0.1", 0) as listener:
        upgrade(store.database)
        server = GatewayServer(chosen, store, on_ready=ready.set)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        until(lambda: ready.is_set() or not thread.is_alive())
        assert ready.is_set(), "the server did not start"
        try:
            with Client(url_of(listener)) as client:
                client.store = store
                yield client
        finally:
            server.should_exit = True
            thread.join(PATIENCE)
            assert not thread.is_alive(), "the server did not stop"


def environment(**settings: object) -> dict[str, str]:
    return {**os.environ, **{f"TABLETRACE_{name.upper()}": str(value) for name, value in settings.items()}}


class Process:
    """A `tabletrace` command that runs until the block ends. Entering waits for its first line."""

    def __init__(self, *arguments: str, command: tuple[str, ...] = TABLETRACE, **settings: object) -> None:
        self.child = subprocess.Popen(
            [*command, *arguments], env=environment(**settings), stdout=subprocess.PIPE, text=True, cwd="/"
        )

    def __enter__(self) -> "Process":
        watchdog = threading.Timer(PATIENCE, self.child.kill)
        watchdog.start()
        self.greeting = self.child.stdout.readline()
        watchdog.cancel()
        assert self.greeting, f"the command ended with status {self.child.wait()}"
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self.child.stdout.close()

    def client(self) -> Client:
        return Client(re.search(r"http://\S+", self.greeting)[0])

    def kill(self) -> None:
        self.child.kill()
        self.child.wait()

    def terminate(self) -> int:
        self.child.terminate()
        return self.child.wait(PATIENCE)


class StalledModel(ThreadingHTTPServer):
    """Holds each chat request until its client hangs up, which keeps a job running for as long as a test needs."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Stall)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.called = threading.Event()
        self.hung_up = threading.Event()

    def __enter__(self) -> "StalledModel":
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Stall(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = json.dumps({"data": [{"id": "stalled", "max_model_len": 32768}]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self) -> None:
        self.server.called.set()
        try:
            self.rfile.read()
        finally:
            self.server.hung_up.set()

    def log_message(self, *_: object) -> None:
        pass
