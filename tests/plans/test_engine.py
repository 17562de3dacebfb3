"""Lockdown, deadlines, threads and the warm tables."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from shutil import copyfile

import duckdb
import pytest
from tests.plans.writing import group, join, where

from tabletrace.plans.connection import Connection
from tabletrace.plans.database import Database
from tabletrace.plans.engine import Engine
from tabletrace.plans.errors import Interrupted, StepError
from tabletrace.plans.steps import Plan

COUNT = Plan(steps=[group("count(*)")])
ENDLESS = "SELECT sum(hash(i)) FROM range(1000000000000) t(i)"


@pytest.fixture(scope="module")
def database():
    database = Database("200MB", 1, 1_000, 10)
    yield database
    database.close()


@pytest.mark.parametrize(
    "statement",
    [
        "FROM read_csv('{folder}/secret.csv')",
        "FROM read_text('{folder}/secret.csv')",
        "FROM glob('{folder}/*')",
        "COPY (SELECT 1) TO '{folder}/out.csv'",
        "ATTACH '{folder}/out.db'",
        "LOAD '{folder}/secret.duckdb_extension'",
        "SET enable_external_access = true",
        "SET memory_limit = '100GB'",
        "SET lock_configuration = false",
    ],
)
def test_the_database_refuses_files_extensions_and_settings(database, tmp_path, statement):
    (tmp_path / "secret.csv").write_text("a\n1\n")
    with pytest.raises(duckdb.Error, match=r"disabled|locked"):
        database.cursor().execute(statement.format(folder=tmp_path)).fetchall()
    assert [path.name for path in tmp_path.iterdir()] == ["secret.csv"]


def test_the_database_loads_no_extensions_and_sees_no_python_variables(database):
    names = ("autoinstall_known_extensions", "autoload_known_extensions", "python_enable_replacements")
    settings = ", ".join(f"current_setting('{name}')" for name in names)
    assert database.cursor().execute(f"SELECT {settings}").fetchall() == [(False, False, False)]


def test_a_deadline_stops_a_query_in_progress(database):
    connection = Connection(database, time.monotonic() + 0.1)
    with pytest.raises(Interrupted, match="deadline"):
        connection.execute(ENDLESS)
    connection.close()


def test_another_thread_can_stop_a_query_and_other_runs_go_on(database):
    stopped, other = Connection(database, None), Connection(database, None)
    threading.Timer(0.05, stopped.interrupt).start()
    with pytest.raises(Interrupted):
        stopped.execute(ENDLESS)
    assert other.execute("SELECT 1") == [(1,)]


def test_an_interrupted_or_late_run_does_no_more(engine, tables):
    with engine.open([tables["sales"]]) as run:
        run.interrupt()
        with pytest.raises(Interrupted):
            run.execute(COUNT)
    with engine.open([tables["sales"]], deadline=time.monotonic() - 1) as run, pytest.raises(Interrupted):
        run.state([])


def test_a_run_is_usable_after_an_error(engine, tables):
    with engine.open([tables["sales"]]) as run:
        with pytest.raises(StepError):
            run.state([where("regexp_matches(Country, '(')")])
        assert run.execute(COUNT).values == [6]


def test_a_run_reads_only_its_own_tables(engine, ask, tables):
    ask(group("count(*)"), on="products")
    for name in ("products", "table_1", "duckdb_tables()"):
        with pytest.raises(StepError, match="no table or step"):
            ask(where("true", source=name))


def test_a_join_that_would_explode_is_refused(ask, read):
    table = read("same", "k,n\n" + "".join(f"one,{n}\n" for n in range(11_000)))
    with pytest.raises(StepError, match="121,000,000 rows"):
        ask(join("same", "k"), on=[table])


def test_tables_stay_warm_until_others_push_them_out(tables, tmp_path):
    engine = Engine(warm_tables=1)
    sales = replace(tables["sales"], path=tmp_path / "sales.parquet")
    copyfile(tables["sales"].path, sales.path)

    def count(table):
        with engine.open([table]) as run:
            return run.execute(COUNT).values

    assert count(sales) == [6]
    sales.path.unlink()
    assert count(sales) == [6]
    assert count(tables["products"]) == [4]
    with pytest.raises(FileNotFoundError):
        count(sales)
    engine.close()


def test_threads_share_an_engine_while_it_drops_and_loads_tables(tables):
    engine = Engine(warm_tables=1)
    chosen = list(tables.values()) * 10

    def count(table):
        with engine.open([table]) as run:
            return run.execute(COUNT).values[0]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(count, chosen)) == [table.schema.row_count for table in chosen]
    engine.close()


def test_an_answer_without_evidence_is_otherwise_the_same(engine, tables):
    plan = Plan(steps=[where("Country = 'Germany'"), group("sum(Price)")])
    with engine.open([tables["sales"]]) as run:
        bare, whole = run.execute(plan, evidence=False), run.execute(plan)
    assert ({cell.row for cell in whole.evidence.cells}, bare.evidence.cells) == ({0, 2}, [])
    assert replace(bare, evidence=whole.evidence) == whole


def test_a_thread_is_lent_again_only_once_it_has_been_returned():
    engine = Engine()
    first, second = engine.borrow_thread(), engine.borrow_thread()
    assert first is not second
    engine.return_thread(first)
    assert engine.borrow_thread() is first
    assert engine.borrow_thread() not in (first, second)
    engine.close()
