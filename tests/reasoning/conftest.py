import asyncio
from datetime import date

import duckdb
import pytest
from tests.in_memory import table_from_rows
from tests.scripted_model import ScriptedModel

from tabletrace.answering import Answerer
from tabletrace.llm.client import ModelClient
from tabletrace.options import Options
from tabletrace.plans.engine import Engine
from tabletrace.question import Question
from tabletrace.tables.table import ROW, Column, Schema, Table, value_field


@pytest.fixture(scope="session")
def make_table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reasoning")
    return lambda name, columns, rows: table_from_rows(name, columns, rows, folder)


@pytest.fixture(scope="session")
def make_wide_table(tmp_path_factory):
    """One row that counts up from zero, written directly because typing thousands of columns takes long."""

    def make(names):
        path = tmp_path_factory.mktemp("wide") / "wide.parquet"
        cells = ", ".join(f"{place}::BIGINT AS {value_field(place)}" for place in range(len(names)))
        with duckdb.connect() as connection:
            connection.sql(f"SELECT 0::BIGINT AS {ROW}, {cells}").write_parquet(str(path))
        columns = [Column(name=name, type="integer", sql_type="BIGINT", distinct_count=1) for name in names]
        return Table(Schema(name="wide", columns=columns, row_count=1), path, f"{len(names):064x}")

    return make


@pytest.fixture(scope="session")
def deals(make_table):
    rows = [
        ["Ada", "North", "Desk", 120, "2025-01-10"],
        ["Bo", "South", "Lamp", 80, "2025-01-22"],
        ["Cy", "North", "Lamp", 45, "2025-02-03"],
        ["Di", "East", "Desk", 300, "2025-02-14"],
        ["Ada", "North", "Chair", 60, "2025-03-01"],
        ["Bo", "South", "Desk", 150, "2025-03-09"],
    ]
    return make_table("deals", ["rep", "region", "product", "amount", "closed"], rows)


@pytest.fixture(scope="session")
def plan_engine():
    return Engine()


@pytest.fixture
def ask(plan_engine, deals):
    """Answers with a scripted model, or with none; returns the answer and the requests that the model got."""

    def ask(text, script=None, *, tables=None, task="answer", builtin=None, server=None, calibration=None, **options):
        given = {key: options.pop(key, None) for key in ("plan", "skills_source", "critiques", "on_step")}
        given["skills"] = given.pop("skills_source")
        question = Question(text, task, date(2025, 4, 7))
        options = {"reasoner": False, "critic": False, "hints": False, **options}

        async def answer(url):
            model = ModelClient(url, first_pause=0.001) if url else None
            try:
                answerer = Answerer(model, plan_engine, builtin, calibration=calibration)
                return await answerer.answer(question, tables or [deals], Options(**options), **given)
            finally:
                if model:
                    await model.aclose()

        if script is None:
            return asyncio.run(answer(None)), []
        with ScriptedModel(script, **(server or {})) as scripted:
            return asyncio.run(answer(scripted.url)), scripted.requests

    return ask
