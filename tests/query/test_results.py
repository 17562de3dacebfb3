"""What a user sees of an answer: its table, its chart, its columns' names and its decimals."""

import random
import re

import pytest
from tests.properties.businesses import order_lines
from tests.query.asking import ask, table_of


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    header, rows = order_lines(random.Random(2), 300).tables["sales"]
    assert header == ["Order ID", "Order Date", "Region", "Product", "Units", "Revenue", "Shipping"]
    return table_of(tmp_path_factory.mktemp("lines"), "sales", header, rows)


@pytest.mark.parametrize(
    ("question", "columns", "values", "figures"),
    [
        ("top 2 items by revenue", ["Item", "total Revenue"], ["Desk", "Chair"], [600.5, 150]),
        ("Which 2 sale IDs have the highest cost?", ["Sale ID", "Cost"], [4, 1], [300, 120]),
    ],
)
def test_a_ranking_shows_the_figure_that_ranked_it_but_not_in_its_values(tables, question, columns, values, figures):
    result = ask(question, tables[0], min_confidence=0)
    assert result.values == values
    assert [column.name for column in result.table.columns] == columns
    assert [row[1] for row in result.table.rows] == figures
    assert [point[columns[1]] for point in result.chart["data"]["values"]] == figures


@pytest.mark.parametrize(
    "question",
    [
        "total revenue and average revenue by region",
        "revenue per unit by product",
        "total revenue and total shipping by region",
        "change in revenue from 2023 to 2024 by product",
        "revenue by month as a running total",
        "share of revenue by product",
        "which 3 orders had the highest revenue",
        "number of orders by quarter",
    ],
)
def test_columns_have_names_that_a_person_would_write(lines, question):
    names = [column.name for column in ask(question, lines, min_confidence=0).table.columns]
    assert len(names) > 1
    assert not [name for name in names if re.search(r"""\d\)?$|[_"*(]|\bs\d\.""", name) or len(name) > 40]


@pytest.mark.parametrize(
    "question",
    [
        "total revenue",
        "average revenue per order",
        "total shipping",
        "median revenue",
        "highest revenue",
        "revenue per unit",
        "how much did revenue change from 2023 to 2024",
    ],
)
def test_money_has_two_decimals(lines, question):
    (shown,) = ask(question, lines, min_confidence=0).display
    assert re.fullmatch(r"-?[\d,]+\.\d\d", shown)


def test_money_keeps_its_decimals_when_it_is_round_or_comes_from_cents(tables):
    assert ask("total revenue for lamps", tables[0], min_confidence=0).display == ["60.00"]
    assert ask("total fee in York", tables[-1], min_confidence=0).display == ["4.00"]
