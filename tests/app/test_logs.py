"""The log holds ids, and neither keys nor cells."""

import json
import logging
import subprocess
import sys

import pytest
from tests.app.running import TOTAL, environment, serving, until

from tabletrace.answering import Answerer
from tabletrace.store.tables import Tables
from tabletrace_app.monitoring.log_lines import JsonLines, TextLines

CELL = "Zanzibar-4711"
KEY = "tt_" + "k" * 43


class Lines(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.lines, self.text = [], ""

    def emit(self, record: logging.LogRecord) -> None:
        self.text += JsonLines().format(record) + TextLines().format(record)
        self.lines.append(json.loads(JsonLines().format(record)))

    def of(self, event: str, **fields: object) -> dict:
        wanted = {"event": event, **fields}.items()
        return until(lambda: [line for line in self.lines if wanted <= line.items()])[0]


@pytest.fixture
def log(caplog):
    caplog.set_level(logging.DEBUG)
    logging.getLogger().addHandler(lines := Lines())
    yield lines
    logging.getLogger().removeHandler(lines)


def leak(*_, **__):
    try:
        raise KeyError(CELL)
    except KeyError as error:
        raise ExceptionGroup(CELL, [ValueError(KEY)]) from error


def test_a_request_leads_to_its_job_and_a_crash_tells_no_cell(log, tmp_path, monkeypatch):
    with serving(tmp_path) as client:
        table_id = client.upload(f"country,freight\n{CELL},1\n".encode(), f"{CELL}.csv")["id"]
        body = {"question": f"total freight for {CELL}", "table_ids": [table_id]}
        asked = client.post("/v1/jobs?wait=90", json=body, headers={"X-Request-Id": "mine-1"})
        mistaken = client.get(f"/v1/jobs/{KEY}?key={KEY}", headers={"X-Request-Id": KEY})
        monkeypatch.setattr(Answerer, "answer", leak)
        crashed = client.run(table_id, plan=TOTAL)
        monkeypatch.setattr(Tables, "page", leak)
        broken = client.get("/v1/tables")

    assert asked.headers["X-Request-Id"] == "mine-1"
    job_id = log.of("job.accepted", request_id="mine-1")["job_id"]
    assert job_id == asked.json()["id"]
    assert "request_id" not in log.of("job.succeeded", job_id=job_id, attempt=1)
    assert log.of("request.answered", request_id=mistaken.headers["X-Request-Id"])["route"] == "/v1/jobs/{job_id}"
    assert log.of("request.crashed", request_id=broken.headers["X-Request-Id"])["error"] == "ExceptionGroup"
    frames = log.of("job.crashed", job_id=crashed["id"])["traceback"]
    assert {"ExceptionGroup", "ValueError", "KeyError"} < set(frames)
    assert any(frame.endswith("in leak") for frame in frames)
    assert CELL not in log.text
    assert KEY not in log.text


def test_what_python_and_libraries_would_print_is_json_without_their_words():
    program = f"""
import asyncio, logging, threading, warnings
from tabletrace.settings import Settings
from tabletrace_app.monitoring.logs import start_log
start_log(Settings())
async def forgotten(): raise ValueError({CELL!r})
async def main():
    asyncio.create_task(forgotten())
    await asyncio.sleep(0.01)
asyncio.run(main())
logging.getLogger("sqlglot").warning({CELL!r} + " is not supported")
logging.getLogger("tabletrace.any").warning("thing.failed cause=%s", "redis://:{CELL}@host {KEY}")
warnings.warn({CELL!r})
(thread := threading.Thread(target=int, args=({CELL!r},))).start()
thread.join()
raise ValueError({CELL!r})
"""
    log = subprocess.run([sys.executable, "-c", program], env=environment(), capture_output=True, text=True).stderr
    assert [json.loads(line)["event"] for line in log.splitlines()] == [
        "Task exception was never retrieved",
        "library.message",
        "thing.failed",
        "library.message",
        "thread.crashed",
        "process.crashed",
    ]
    assert CELL not in log
    assert KEY not in log
