import pytest
from tests.in_memory import table_from_rows

from tabletrace.language.linking.cells import linked_cells
from tabletrace.lexicon.words import words
from tabletrace.tables.graph import graph_of

ROWS = [
    ["Australia", "Research & Development", "Ewallet", 3],
    ["Côte d'Ivoire", "Sales", "Cash", 4],
    ["Australia", "Sales", "Credit card", None],
]


@pytest.fixture
def table(tmp_path):
    return table_from_rows("t", ["Country", "Department", "Payment", "Count"], ROWS, tmp_path)


def test_the_graph_has_one_node_for_each_distinct_cell(table):
    country, *_, count = graph_of(table).columns
    assert (country.texts, country.edges.tolist()) == (["Australia", "Côte d'Ivoire"], [0, 1, 0])
    assert country.rows([0]).tolist() == [True, False, True]
    assert count.edges.tolist() == [0, 1, -1]


@pytest.mark.parametrize(
    ("question", "cell", "rows"),
    [
        ("orders from australia", "Australia", 2),
        ("orders from Austrlaia", "Australia", 2),
        ("orders from cote d'ivoire", "Côte d'Ivoire", 1),
        ("staff in R&D", "Research & Development", 1),
        ("paid by e-wallet", "Ewallet", 1),
        ("paid with credit cards", "Credit card", 1),
    ],
)
def test_a_cell_is_found_however_it_is_typed(table, question, cell, rows):
    best = linked_cells(question, table)[0]
    assert (best.text, best.row_count) == (cell, rows)


def test_a_lookalike_is_not_linked(table):
    assert linked_cells("orders from Austria", table) == []


def test_a_sign_keeps_its_meaning_however_it_is_written():
    assert [word.text for word in words("≠ <> != ≧ ≦ ＞")] == ["!=", "!=", "!=", "≥", "≤", ">"]
