from pathlib import Path

import pytest

from tabletrace.datasets.finding import MOST_TABLES, Finder
from tabletrace.semantics.declared import DeclaredModel
from tabletrace.tables.definitions import Definitions, Key
from tabletrace.tables.table import Column, Schema, Table


def table(name, columns, examples=(), keys=()):
    listed = [Column(name=each, type="text", distinct_count=3, examples=list(examples)) for each in columns.split()]
    said = Definitions(keys=[Key(column=column, table=parent, references="id") for column, parent in keys])
    return Table(Schema(name=name, columns=listed, row_count=3), Path(), name, f"tbl_{name}", definitions=said)


MODEL = DeclaredModel.model_validate(
    {
        "models": {"orders": {"table": "fct_orders", "measures": {"net": "net_amt"}}},
        "metrics": {"revenue": {"measure": "net", "synonyms": ["turnover"]}, "doubled": {"expr": "2 * revenue"}},
    }
)
TABLES = [
    table("fct_orders", "order_id net_amt billed seller_id", keys=[("billed", "places")]),
    table("places", "id city region_id"),
    table("sellers", "id surname region_id"),
    table("regions", "id label", ["Nordics"]),
    table("tickets", "ticket_id minutes"),
    *(table(f"log{number}", f"entry{'x' * number}_id weight city") for number in range(1, 40)),
]
FINDER = Finder(MODEL, TABLES)


@pytest.mark.parametrize(
    ("question", "names"),
    [
        ("turnover last month", "fct_orders"),
        ("doubled in 2025", "fct_orders"),
        ("revenue by city", "fct_orders places"),
        ("Nordics revenue", "fct_orders regions places sellers"),
        ("revenue of Okonkwo", "fct_orders places sellers regions"),
        ("revenue and tickets", "fct_orders tickets"),
        ("average minutes", "tickets"),
    ],
)
def test_the_tables_are_those_that_the_words_name_and_those_on_every_shortest_path(question, names):
    found = FINDER.find(question)
    assert (found.names, found.doubt) == (names.split(), None)


@pytest.mark.parametrize(("question", "cause"), [("total weight", "“weight” may be in"), ("how many?", "No word")])
def test_tables_that_are_only_a_guess_come_with_a_doubt(question, cause):
    found = FINDER.find(question)
    assert (len(found.names), cause in found.doubt) == (MOST_TABLES, True)


def test_a_follow_up_keeps_the_earlier_tables_first():
    assert FINDER.find("by surname", ["fct_orders"]).names == ["fct_orders", "sellers"]
