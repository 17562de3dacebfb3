import asyncio
from dataclasses import replace
from datetime import date

import duckdb
import pytest
from benchmarks.learning_cases.tables import csv_of

from tabletrace.answering import Answerer
from tabletrace.llm.client import ModelClient
from tabletrace.options import Options
from tabletrace.plans.engine import Engine
from tabletrace.question import Question
from tabletrace.skills.corrections.learning import Feedback, learn
from tabletrace.skills.skill import Retrieved, Skill
from tabletrace.tables.reading import read_tables

TODAY = date(2024, 4, 10)


class Office:
    """Asks, gives feedback and keeps what was learned, as the service does."""

    def __init__(self, engine, tables):
        self.engine, self.tables, self.skills = engine, tables, []
        self.retrieved = Retrieved()

    def retrieve(self, question, operation, traps):
        return self.retrieved

    def corrections(self, table_ids):
        return self.skills

    def answer(self, text, tables=None, url=None, task="answer", **options):
        async def answer():
            model = ModelClient(url) if url else None
            try:
                question, chosen = Question(text, task, TODAY), Options(reasoner=False, **options)
                return await Answerer(model, self.engine).answer(question, tables or self.tables, chosen, skills=self)
            finally:
                if model:
                    await model.aclose()

        return asyncio.run(answer())

    def ask(self, text, tables=None, **options):
        return self.answer(text, tables, **options).result

    def tell(self, text, result=None, *, correct=False, seconds=30, **feedback):
        feedback = Feedback(correct=correct, **feedback)
        question = Question(text, today=TODAY)
        learned = learn(
            question, self.tables, result or self.ask(text), feedback, self.engine, seconds, skills=self.skills
        )
        for draft in learned.drafts:
            self.skills.append(
                Skill.model_validate_json(draft.model_dump_json()[:-1] + f',"id":"k{len(self.skills)}"}}')
            )
        return learned


@pytest.fixture(scope="session")
def plans_engine():
    engine = Engine()
    yield engine
    engine.close()


@pytest.fixture(scope="session")
def read_orders(tmp_path_factory):
    def read(row_count):
        folder = tmp_path_factory.mktemp("orders")
        (folder / "orders.csv").write_text(csv_of("orders", row_count))
        return replace(read_tables(folder / "orders.csv", folder)[0], id="tbl_orders")

    return read


@pytest.fixture(scope="session")
def orders(read_orders):
    return read_orders(600)


@pytest.fixture(scope="session")
def later_orders(read_orders):
    return replace(read_orders(700), version=2)


@pytest.fixture(scope="session")
def truth(orders):
    """The values of plain SQL on the file."""

    def truth(selected, where, table=orders):
        sql = f"SELECT {selected} FROM read_csv(?) WHERE {where}"
        with duckdb.connect() as connection:
            rows = connection.execute(sql, [str(table.path.parent / "orders.csv")]).fetchall()
        return [round(value, 4) if isinstance(value, float) else value for row in rows for value in row]

    return truth


@pytest.fixture
def office(plans_engine, orders):
    return Office(plans_engine, [orders])


@pytest.fixture(scope="module")
def taught(plans_engine, orders, truth):
    """An office that has had one correction. Tests that use it give no more feedback."""
    office = Office(plans_engine, [orders])
    expected = truth("sum(units * unit_price)", "region = 'North' AND year(order_date) = 2023")
    assert office.tell("What was the GMV for North in 2023?", expected=expected).trusted
    return office
