import random
import uuid

import pytest
from tests.query.asking import ask, table_of

from tabletrace.language.linking.cells import linked_cells
from tabletrace.language.linking.schema import SchemaLinking
from tabletrace.question import Question
from tabletrace.views.cache import cached_views

RARE = [
    ["a3f1c2de-2019-4b7e-9a10-5d2024e8f3ab", "Harbour & Vine, Inc.", "max_2021@sales.example.com", "AB-2023-0042"],
    ["0e5d7a44-1c3b-4f00-8a21-77be90c1d2a0", "Vision 2020 Ltd.", "o'neil+top5@example.org", "7Q/15-B"],
    ["de1ab2c3-0001-4a2a-b3b3-000000000012", "The Société Générale de l'Eau et du Gaz (Nord) S.A.", "a@b.io", "X1-23"],
    ["11111111-2222-4333-8444-555555555555", "Macy's Of The West Inc.", "first.last@example.com", "X12-3"],
]  # fmt: skip


@pytest.fixture(scope="module", params=[300, 56_000])
def accounts(request, tmp_path_factory):
    draw = random.Random(1)

    def word():
        return "".join(draw.choice("bdfgklmnprstvz") + draw.choice("aeiou") for _ in range(3))

    rows = [
        [uuid.UUID(int=draw.getrandbits(128)), f"{word()} {word()} Inc.".title(), f"{word()}{n}@example.com", f"K-{n}"]
        for n in range(request.param)
    ]
    rows = [[*row, f"{2019 + n % 6}-03-09", 1000 + n % 977] for n, row in enumerate(rows)]
    for n, row in enumerate(RARE):
        rows.insert(101 + 7 * n, [*row, "2022-05-05", 11 + n])
    header = ["Account ID", "Company", "Email", "Reference", "Signed", "Sales"]
    return table_of(tmp_path_factory.mktemp("accounts"), "accounts", header, rows)


@pytest.mark.parametrize("write", [str, str.lower, str.upper])
def test_any_whole_cell_is_found_in_a_column_of_any_size(accounts, write):
    for place, row in enumerate(RARE):
        for cell in row:
            result = ask(f"What are the total sales for {write(cell)}?", accounts, min_confidence=0)
            assert (cell, result.outcome, result.values) == (cell, "answered", [11 + place])


@pytest.mark.parametrize(
    ("said", "cell"),
    [
        ("harbour & vine inc", RARE[0][1]),
        ("Vision 2020 Ltd's", RARE[1][1]),
        ("the societe generale de l’eau et du gaz nord sa", RARE[2][1]),
        ("macys of the west inc", RARE[3][1]),
        (RARE[0][0].replace("-", ""), RARE[0][0]),
    ],
)
def test_punctuation_and_accents_may_differ(accounts, said, cell):
    assert linked_cells(f"show {said} sales", accounts)[0].text == cell


def test_a_number_inside_a_cell_is_no_quantity_or_period(accounts):
    for cell in (cell for row in RARE for cell in row):
        linking = SchemaLinking(Question(f"sales for {cell} in 2022"), cached_views([accounts]))
        found = {linking.sentence.quote(each.positions) for each in (*linking.quantities, *linking.periods)}
        assert (cell, found) == (cell, {"2022"})


def test_an_id_that_is_one_digit_off_is_not_answered(accounts):
    assert ask(f"What are the total sales for {RARE[0][0][:-1]}c?", accounts).outcome != "answered"


@pytest.fixture(scope="module")
def places(tmp_path_factory):
    countries, states = ["IN", "US", "IT", "AT", "NO", "DE", "FR"], ["ON", "OR", "ME", "CA", "WA"]
    offices = ["United States", "Germany", "Japan"]
    rows = [[countries[n % 7], states[n % 5], offices[n % 3], f"{2023 + n % 2}-04-02", n] for n in range(70)]
    folder = tmp_path_factory.mktemp("places")
    coded = table_of(folder, "orders", ["Country", "State", "Date", "Sales"], [row[:2] + row[3:] for row in rows])
    return coded, table_of(folder, "offices", ["Office", "Date", "Sales"], [row[2:] for row in rows])


def cells_in(question, table):
    linking = SchemaLinking(Question(question), cached_views([table]))
    return {text for links in linking.cells.values() for link in links for text in link.texts}


@pytest.mark.parametrize(
    ("question", "cells"),
    [
        ("total sales by country in 2024", ""),
        ("sales for each state on 2 April 2024", ""),
        ("Show me sales by state or country", ""),
        ("How many orders were placed with us?", ""),
        ("Which country is it in?", ""),
        ("Tell us which state the largest order is in", ""),
        ("orders with no sales at all", ""),
        ("sales in or after 2024", ""),
        ("In 2024, what were sales?", ""),
        ("TOTAL SALES BY COUNTRY IN 2024", ""),
        ("SHOW ME SALES IN DE OR FR", "DE FR"),
        ("sales in ca or wa", "CA WA"),
        ("sales in IN in 2024", "IN"),
        ("US sales on 2 April", "US"),
        ("sales in 'on' or \"me\"", "ON ME"),
        ("sales in the us", "US"),
        ("SALES IN THE US IN 2024", "US"),
        ("total us sales", "US"),
        ("orders where country is in", "IN"),
        ("orders where state = or and sales > 3", "OR"),
        ("sales in ca, or and wa", "CA OR WA"),
    ],
)
def test_a_function_word_is_a_code_only_where_a_value_stands(places, question, cells):
    assert cells_in(question, places[0]) == set(cells.split())


@pytest.mark.parametrize(
    ("question", "cells"),
    [("sales in the us", {"United States"}), ("US sales", {"United States"}), ("TELL US TOTAL SALES", set())],
)
def test_the_same_holds_for_a_name_that_the_code_is_short_for(places, question, cells):
    assert cells_in(question, places[1]) == cells


@pytest.mark.parametrize(
    ("question", "rows"),
    [
        ("What were total sales in NO?", range(4, 70, 7)),
        ("What were total sales in OR?", range(1, 70, 5)),
        ("total sales where country is in", range(0, 70, 7)),
        ("total sales in the us in 2024", range(1, 70, 14)),
        ("WHAT WERE TOTAL SALES IN 2024?", range(1, 70, 2)),
    ],
)
def test_a_code_that_is_spelt_like_a_function_word_only_filters(places, question, rows):
    result = ask(question, places[0], min_confidence=0)
    assert (result.outcome, result.values) == ("answered", [sum(rows)])
