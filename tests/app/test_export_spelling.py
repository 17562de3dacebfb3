"""An export spells its cells in SQL and a result spells them in Python. The two must agree."""

import csv
import io
import json
import random
import re
import sys
from datetime import datetime, timedelta
from decimal import Decimal

import duckdb
import pytest

from tabletrace.plans.engine import Engine
from tabletrace.plans.errors import Interrupted
from tabletrace.plans.steps import Plan
from tabletrace.tables.reading import read_tables
from tabletrace_app.exports.downloads import Download
from tabletrace_app.exports.parquet import write_parquet
from tabletrace_app.exports.text import FORMULA, write_csv, write_json
from tabletrace_app.exports.typed import given_cell
from tabletrace_app.schemas.results import WholeResult

TEXTS = ["plain", "=1+1", "\u3000@x", "-5", "-5x", 'say "a",\r\nb', "back\\slash", "bell\x07", "名前 🙂", "1e5", "it's"]
DERIVED = {
    "third": "price / 3",
    "dust": "price / 10 * 3 - price / 10 * 2",
    "tiny": "price / 100000000000",
    "huge": "price / 7 * 100000000000000000000",
    "product": "price * count",
    "wide": "long * count",
    "beyond": "units * 100000",
    "twice": "took * 2 - took * 3",
    "mean": "took / 7",
    "month": "date_trunc('month', day)",
    "dear": "price > 500",
    "fine": "price * 0.000000000000000001",
    "vast": "long * 1000000000000000",
    "nothing": "NULL",
}


def cells(rng):
    moment = datetime(1850, 1, 1) + timedelta(seconds=rng.randrange(10**10), microseconds=rng.choice([0, 250_000]))
    row = {
        "units": rng.choice([rng.randrange(100), 2**53, -(2**53) - 1, rng.randrange(2**59)]),
        "count": rng.randrange(-50, 50),
        "price": rng.choice([f"{rng.randrange(-(10**5), 10**5) / 100:.2f}", "20.00", "0.00", "0.05"]),
        "long": Decimal(rng.randrange(-(10 ** rng.randrange(1, 21)), 10 ** rng.randrange(1, 21))).scaleb(-3),
        "ratio": repr(rng.random() * 10 ** rng.randrange(-30, 30)),
        "laps": "DNF" if rng.random() < 0.02 else rng.randrange(100),
        "day": moment.date(),
        "at": moment,
        "took": f"{rng.choice([0, 1, 100])}:{rng.choice([0, 7]):02}:{rng.choice(['00', '10', '00.5', '59.125'])}",
        "paid": rng.choice(["yes", "no"]),
        "note": rng.choice(TEXTS),
    }
    return {name: "" if rng.random() < 0.05 else value for name, value in row.items()}


@pytest.fixture(scope="module")
def engine():
    yield (engine := Engine())
    engine.close()


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("spelling"), random.Random(0)
    rows = [cells(rng) for _ in range(600)]
    with (folder / "kinds.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return read_tables(folder / "kinds.csv", folder)


def plan_of(*steps):
    return Plan(steps=[*({"operator": "derive", "name": n, "expression": e} for n, e in DERIVED.items()), *steps])


def csv_cell(value):
    if isinstance(value, str):
        return f"'{value}" if re.match(r"\s*[=+@-]", value) and not re.fullmatch(r"-[0-9.]+", value) else value
    return "" if value is None else f"{Decimal(repr(value)):f}" if type(value) is float else str(value).lower()


def parquet_rows(head, whole, folder):
    with write_parquet(head, whole) as file:
        (folder / "result.parquet").write_bytes(file.read())
    stored = duckdb.read_parquet(str(folder / "result.parquet"))
    return dict(zip(stored.columns, map(str, stored.types), strict=True)), stored.fetchall()


@pytest.mark.parametrize("last", [[], [{"operator": "rank", "by": [{"expression": "price", "descending": True}]}]])
def test_a_plans_export_has_the_cells_of_its_result_in_every_format(engine, tables, last, tmp_path):
    with engine.open(tables) as run, engine.open_empty() as empty:
        result = run.execute(plan_of(*last))
        head = WholeResult(columns=result.columns, row_count=result.row_count, truncated=False, rows=[])
        kinds = [column.type for column in head.columns]
        whole = run.whole(plan_of(*last))
        given = empty.whole_of(len(kinds), [[list(map(given_cell, row, kinds)) for row in result.rows]])

        assert set(kinds) == {"integer", "decimal", "date", "datetime", "duration", "boolean", "text"}
        exported = json.loads(b"".join(write_json(head, whole)))["rows"]
        assert list(map(repr, exported)) == list(map(repr, result.rows))
        expected = io.StringIO()
        csv.writer(expected).writerows([[c.name for c in head.columns], *(map(csv_cell, row) for row in result.rows)])
        for source in (whole, [result.rows]):
            assert b"".join(write_csv(head, source)).decode().split("\r\n") == expected.getvalue().split("\r\n")
        types, rows = parquet_rows(head, whole, tmp_path)
        assert (types, rows) == parquet_rows(head, given, tmp_path)
    chosen = [types[name] for name in ("units", "price", "long", "laps", "beyond", "took", "month")]
    assert chosen == ["BIGINT", "DOUBLE", "DECIMAL(38,3)", "VARCHAR", "DECIMAL(38,0)", "DOUBLE", "DATE"]
    assert [row[3] for row in rows] == [None if row[3] is None else Decimal(str(row[3])) for row in result.rows]


def test_a_formula_is_found_behind_any_kind_of_space():
    characters = list(map(chr, range(sys.maxunicode + 1)))
    found = {each for each in characters if FORMULA.match(f"{each}=1")}
    assert found == {each for each in characters if each.isspace()} | set("=+-@")


def test_an_abandoned_download_stops_its_queries_and_its_rows(engine, tables):
    with Download(engine) as held:
        whole, batches = held.open_run(tables).whole(plan_of()), held.while_wanted(range(3))
        next(batches)
        held.abandon()
        for work in (lambda: next(whole.texts("''")), lambda: next(batches), lambda: held.open_run(tables).state([])):
            with pytest.raises(Interrupted):
                work()
