import json
import os
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from tests.app.running import ORDERS, PATIENCE, TABLETRACE, Process
from typer.testing import CliRunner

from tabletrace.settings import Settings
from tabletrace_app.cli import app
from tabletrace_app.startup.examples import load_examples
from tabletrace_app.startup.store import migrated_store

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def _in_a_folder_with_orders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TABLETRACE_DATA_DIR", str(tmp_path / "data"))
    Path("orders.csv").write_bytes(ORDERS)
    Path("empty.csv").touch()


def run(line, **settings):
    env = {f"TABLETRACE_{name.upper()}": value for name, value in settings.items()}
    return CliRunner().invoke(app, shlex.split(line), env=env, catch_exceptions=False)


def test_ask_prints_the_answer_and_how_it_was_reached():
    outcome = run("ask orders.csv 'What is the total freight for Germany?' --sql")

    assert outcome.exit_code == 0
    assert "15.5" in outcome.stdout.splitlines()[0]
    assert all(word in outcome.stdout for word in ("How", "SELECT", "Confidence"))
    assert not Path("data").exists()


def test_ask_gives_the_readings_of_a_withheld_answer_and_not_its_figure():
    printed = run("ask orders.csv 'What is the total freight for Germany?' --min-confidence 1").stdout

    assert "- What is the total freight where country is Germany?" in printed
    assert "--min-confidence 0" in printed and "15.5" not in printed


def test_ask_takes_hints_and_prints_the_result_object():
    Path("german.txt").write_text("country#freight\nGermany#1.000\nFrance#2.500\n")

    outcome = run("ask german.txt 'What is the total freight?' --json --delimiter '#' --locale de --trace trace.json")

    assert json.loads(outcome.stdout)["values"] == [3500]
    assert json.loads(Path("trace.json").read_text())["trajectories"]


def test_ask_prints_cells_as_text():
    Path("odd.csv").write_text("country,freight\n[/bold],1.50\n\x1b[2Jx,7.25\n[/bold],3.10\n")
    outcome = CliRunner().invoke(app, ["ask", "odd.csv", "What is the total freight by country?"], color=True)
    assert "[/bold]" in outcome.stdout
    assert "\x1b[2J" not in outcome.stdout


@pytest.mark.parametrize(
    ("line", "settings", "cause"),
    [
        ("ask missing.csv 'total?'", {}, "no file 'missing.csv'"),
        ("ask orders.csv total freight", {}, "in quotes"),
        ("ask 'total freight' orders.csv", {}, "The question comes last"),
        ("ask . 'total?'", {}, "is a folder"),
        ("ask orders.csv ' '", {}, "question is empty"),
        ("ask empty.csv 'total?'", {}, "empty.csv: "),
        ("ask orders.csv 'total?' --effort heroic", {}, "--effort"),
        ("ask orders.csv 'total?' --planner llm", {}, "TABLETRACE_LLM_URL"),
        ("ask orders.csv 'total?'", {"upload_max_rows": "2"}, "more than 2 rows"),
        ("ask orders.csv 'total?'", {"upload_max_rows": "many"}, "TABLETRACE_UPLOAD_MAX_ROWS"),
        ("ask orders.csv 'total?'", {"llm_url": "http://"}, "TABLETRACE_LLM_URL"),
        ("ask orders.csv 'total?' --timeout-seconds 0", {}, "--timeout-seconds"),
        (f"ask '{'how much ' * 40}' total", {}, "in quotes"),
        ("inspect .", {}, "is a folder"),
        ("serve --port 0 --examples .", {}, "empty.csv: "),
        ("serve --host 0.0.0.0", {}, "loopback"),
        ("migrate", {"webhook_networks": "10.0.0.0/8,intranet"}, "TABLETRACE_WEBHOOK_NETWORKS, item 2: "),
        ("worker", {}, "TABLETRACE_REDIS_URL"),
        ("worker", {"redis_url": "redis://:secret@localhost:port"}, "TABLETRACE_REDIS_URL"),
        ("migrate", {"database_url": "mysql://me:secret@localhost/db"}, "TABLETRACE_DATABASE_URL"),
        ("migrate", {"database_url": "sqlite:///orders.csv"}, "not a database"),
        ("migrate", {"data_dir": "orders.csv/data"}, "TABLETRACE_DATA_DIR"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(line, settings, cause):
    outcome = run(line, **settings)

    assert outcome.exit_code != 0
    assert outcome.stdout == ""
    [message] = outcome.stderr.splitlines()
    assert cause in message
    assert "secret" not in message


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["заказы.csv", "клиенты.csv"], "would both be tbl_example__"), (["questions.jsonl"], "should be a job")],
)
def test_examples_that_cannot_all_be_served_are_refused(names, cause):
    Path("examples").mkdir()
    for name in names:
        Path("examples", name).write_bytes(ORDERS)
    assert cause in run("serve --port 0 --examples examples").stderr


def test_a_port_in_use_and_a_database_that_is_down_are_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        busy = run(f"serve --port {taken.getsockname()[1]}")
        down = run("migrate", database_url=f"postgresql://me:secret@127.0.0.1:{closed.getsockname()[1]}/db")

    assert "cannot listen" in busy.stderr
    assert "cannot use the database" in down.stderr
    assert "secret" not in down.stderr


def test_migrate_makes_the_database_and_a_misspelt_setting_is_pointed_out():
    outcome = run("migrate", retention_jobs_days="30")

    assert outcome.exit_code == 0
    assert "Did you mean TABLETRACE_RETENTION_JOB_DAYS?" in outcome.stderr
    assert Path("data/tabletrace.db").exists()


def test_the_command_line_starts_without_the_heavy_libraries():
    script = "import sys, tabletrace_app.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"duckdb", "fastapi", "sqlalchemy", "numpy", "sqlglot", "pydantic"} & set(loaded)


def test_a_cell_that_the_terminal_cannot_spell_is_escaped():
    Path("names.csv").write_text("name,age\nMüller,3\n", encoding="utf-8")
    printed = subprocess.check_output(
        [*TABLETRACE, "inspect", "names.csv"], env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert rb"M\xfcller" in printed


@pytest.fixture(scope="module")
def example_server(tmp_path_factory):
    """On a data folder that has two of the examples already, so that it loads one and leaves the others."""
    settings = Settings(data_dir=tmp_path_factory.mktemp("data"))
    with migrated_store(settings) as store:
        others = tmp_path_factory.mktemp("examples")
        for name in ("customers.csv", "products.csv"):
            (others / name).write_bytes((EXAMPLES / name).read_bytes())
        load_examples(others, settings, store)
    with Process("serve", "--port", "0", "--examples", str(EXAMPLES), data_dir=settings.data_dir) as server:
        yield server


def result_of(line):
    return json.loads(subprocess.check_output(line, shell=True, timeout=PATIENCE))["result"]


def test_the_examples_load_once_and_the_printed_curl_line_works(example_server):
    result = result_of(next(line for line in example_server.child.stdout if line.startswith("curl")))
    with example_server.client() as client:
        tables = client.get("/v1/tables").json()["items"]
        others = [json.loads(body) for body in (EXAMPLES / "questions.jsonl").read_text().splitlines()]
        outcomes = {client.post("/v1/jobs?wait=60", json=body).json()["result"]["outcome"] for body in others}

    orders = [line.split(",") for line in (EXAMPLES / "orders.csv").read_text().splitlines()]
    freight = sum(float(order[9]) for order in orders if order[4] == "Germany")
    assert result["values"] == [pytest.approx(freight)]
    assert sorted(table["name"] for table in tables) == ["customers", "orders", "products"]
    assert outcomes == {"answered"}
