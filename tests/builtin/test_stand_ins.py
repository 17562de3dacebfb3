"""A column or a cell that only resembles what was asked for is not served as it."""

from datetime import date, timedelta
from random import Random

import pytest
from tests.in_memory import table_from_rows

from tabletrace.builtin.search import search
from tabletrace.builtin.stand_ins import stand_ins
from tabletrace.builtin.unmatched import unmatched_words
from tabletrace.question import Question
from tabletrace.views.cache import cached_views


@pytest.fixture(scope="module")
def hires(tmp_path_factory):
    pick = Random(5)
    header = ["Hire No", "Date", "Area", "Plan", "Tool", "Qty", "Unit Price", "Freight", "Diesel (litres)"]
    rows = [
        [
            f"H{n}",
            str(date(2024, 1, 1) + timedelta(n)),
            pick.choice(["North", "South", "East", "Canada"]),
            pick.choice(["Gold", "Silver"]),
            pick.choice(["Drill", "Saw"]),
            str(pick.randint(1, 9)),
            f"${pick.randint(5, 90)}.50",
            f"${pick.randint(5, 400)}.25",
            str(pick.randint(5, 60)),
        ]
        for n in range(80)
    ]
    return cached_views([table_from_rows("hires", header, rows, tmp_path_factory.mktemp("hires"))])


def doubts_of(views, text, *columns):
    """Those of the cheapest candidate that adds up or averages, and uses just these columns."""
    found = search(Question(text), views).candidates
    candidate = next(
        c
        for c in found
        if c.aggregation.shape in ("sum", "average") and {use.field.name for use in c.support.uses} == set(columns)
    )
    left_out = [candidate.scope.sentence.words[at].text.title() for at in unmatched_words(candidate).values]
    return " ".join([*stand_ins(candidate), *candidate.support.doubts, *left_out])


@pytest.mark.parametrize(
    ("text", "columns", "named"),
    [
        ("total expenses", ["Freight"], "expenses"),
        ("average freight time", ["Freight"], "freight time"),
        ("total diesel cost", ["Diesel (litres)"], "diesel cost"),
        ("total freight in €", ["Freight"], "€"),
        ("total cost", ["Unit Price"], "one item"),
        ("total freight in the Northwest", ["Freight", "Area"], "Northwest"),
        ("total freight in the South East", ["Freight", "Area"], "South East"),
        ("total freight on the Gold Plus plan", ["Freight", "Plan"], "Plus"),
    ],
)
def test_a_stand_in_is_named(hires, text, columns, named):
    assert named in doubts_of(hires, text, *columns)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("total freight cost", ["Freight"]),
        ("total shipping in dollars", ["Freight"]),
        ("total freight in $", ["Freight"]),
        ("total Canadian freight", ["Freight", "Area"]),
        ("total freight in the northern area", ["Freight", "Area"]),
        ("total freight in the South, East", ["Freight", "Area"]),
    ],
)
def test_another_form_of_the_same_name_is_no_stand_in(hires, text, columns):
    assert not doubts_of(hires, text, *columns)
