"""How questions and their follow-ups are understood, and which are withheld."""

import random
from pathlib import Path

import pytest

from tabletrace.analytics.catalogs import catalog_of
from tabletrace.datasets.reaching import MOST_REACHED, tables_for
from tabletrace.question import Earlier
from tabletrace.semantics.declared import DeclaredModel
from tabletrace.tables.table import Schema, Table


def conversations():
    found = []
    for line in Path(__file__).with_name("readings.txt").read_text(encoding="utf-8").splitlines():
        if " => " in line:
            found += [] if line.startswith("+") else [[]]
            found[-1].append(line.removeprefix("+ ").split(" => "))
    return found


@pytest.mark.parametrize("turns", conversations(), ids=lambda turns: turns[0][0])
def test_a_question_is_understood_or_withheld(ask, turns):
    result = None
    for question, reading in turns:
        result = ask(question, follows=result)
        assert (result.understood_as if result.outcome == "answered" else "-") == reading, result.answer
        stored = result.as_earlier(question)
        assert Earlier.model_validate_json(stored.model_dump_json()) == stored


def test_a_noun_that_the_model_lacks_is_never_dropped(ask):
    pick = random.Random(3)
    plain = [turns[0][0] for turns in conversations() if turns[0][1] != "-" and ". " not in turns[0][0]]
    for question in pick.sample(plain, 8):
        said = question.split()
        said.insert(pick.randrange(1, len(said)), pick.choice(["saxophone", "for llamas", "of asbestos"]))
        assert ask(" ".join(said)).outcome != "answered", said


def test_among_many_tables_a_question_gets_those_that_its_metric_reaches():
    def model(number):
        keys = {f"fact{number}": {"type": "primary"}, f"place{number}": None}
        return {"entities": keys, "measures": {f"sum{number}": None}}

    models = {f"facts{n}": model(n) for n in range(100)}
    models |= {f"places{n}": {"entities": {f"place{n}": {"type": "primary"}}} for n in range(100)}
    declared = DeclaredModel.model_validate({"models": models, "metrics": {"first": "sum0", "tolls": "sum70"}})
    tables = [Table(Schema(name=name, columns=[], row_count=0), Path(), name) for name in models]
    found = [table.name for table in tables_for(catalog_of(declared), tables, "tolls last week", None)]
    assert found[:2] == ["facts70", "places70"] and len(found) <= MOST_REACHED
