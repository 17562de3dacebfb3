"""Computed keys and columns, rankings within groups, and output on the last step."""

import json
import re
from pathlib import Path

import pytest
from tests.plans.writing import derive, group, select, top, where

from tabletrace.plans.aliases import Aliased, aliased
from tabletrace.plans.errors import StepError
from tabletrace.plans.steps import Filter, Plan
from tabletrace.query.compiling import compile_query
from tabletrace.query.errors import QueryError
from tabletrace.query.lifting import lift
from tabletrace.semantics.resolving import semantic_model

BY_YEAR = group("sum(Quantity)", by=["year(Day) AS year"])


def test_the_manuals_common_shapes_give_what_it_says(ask):
    section = (Path(__file__).parents[2] / "docs/plans.md").read_text().split("## Common shapes")[1].split("\n## ")[0]
    plans = [Plan(steps=json.loads(block)) for block in re.findall(r"```json\n(.*?)```", section, re.S)]
    assert [ask(*plan.steps, on="sales products").rows for plan in plans] == [
        [[2023, "Ball", 2], [2023, "Kite", 2], [2024, "Kite", 3], [2024, "Yo-yo", 0]],
        [[-1]],
        [["Ball"], ["Drum"], ["Flute"]],
        [["Ball", 2], ["Kite", 5], ["Drum", 0], ["Flute", 0]],
    ]


@pytest.mark.parametrize(
    ("item", "parts"),
    [
        ("year(Day) as y", Aliased("year(Day)", "y")),
        ('CAST(a AS INT) AS "a ""b"""', Aliased("CAST(a AS INT)", 'a "b"')),
        ("Sold AS new", Aliased("Sold", "new")),
        ("Sold as new", None),
        ("CAST(a AS INT)", None),
        ("'x AS y'", None),
        ("Men's AS y", None),
    ],
)
def test_an_item_is_taken_apart_at_its_last_as(item, parts):
    assert aliased(item) == parts


def test_a_column_whose_name_looks_computed_is_still_that_column(ask, read):
    result = ask(select("Cost AS Paid"), on=[read("looks", "Cost,Cost AS Paid\n1,2\n")])
    assert (result.rows, result.explanation) == ([[2]], ["Show Cost AS Paid."])


def test_the_items_of_a_step_all_read_the_state_before_it(ask):
    swapped = ask(where('"Order" = 1'), select("Quantity * 10 AS Price", "Price AS Quantity", "_row AS place"))
    assert ([c.name for c in swapped.columns], swapped.display) == (
        ["Price", "Quantity", "place"],
        ["20", "$1,200.50", "0"],
    )
    grouped = ask(group("sum(Quantity)", by=["Quantity // 2 AS Quantity"]), top("x"))
    assert (grouped.rows, grouped.evidence.row_count) == ([[1, 5]], 2)


def test_groups_come_in_the_order_of_a_key_that_takes_its_columns_name(ask):
    assert ask(group("count(*)", by=["-Quantity AS Quantity"]), select("Quantity")).values == [-3, -2, -1, 0]


def test_usual_spellings_can_be_keys_and_partitions(ask, read):
    gifts = [read("spelt", "City,Amount\nYork,1\nYork,2\nYORK,3\nLeeds,4\n")]
    most = ask(group("sum(Amount)", by=["canonical(City) AS City"]), top("x"), on=gifts)
    assert (most.rows, most.evidence.row_count) == ([["York", 6]], 3)
    assert ask(top("Amount", partition=["canonical(City)"], output=["Amount"]), on=gifts).values == [4, 3]


def test_a_key_can_compare_with_an_earlier_value(ask):
    result = ask(group("avg(Price)"), group("count(*)", by=["Price > value(s1) AS dear"], source="sales"), top("x"))
    assert result.rows == [[False, 4]]


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ([select("Price * Quantity")], "needs a name"),
        ([select("2023-24")], "no column '2023-24'"),
        ([select("Prce * 2 AS x")], "nearest: 'Price'"),
        ([select("Price AS x", "Quantity AS x")], "two columns would be called 'x'"),
        ([select("Price AS _row")], "reserved"),
        ([select("sum(Price) AS x")], "put it in a group step"),
        ([group("count(*)", by=["1 AS one"])], "constant"),
        ([group("count(*)", by=["lag(Price) OVER () AS before"])], "a window cannot be a key"),
        ([top("Price", partition=["'Country'"])], "cannot partition by the constant"),
        ([top("Price", output=["Country"]), select("Country")], "only the last step"),
    ],
)
def test_a_slip_is_refused_with_what_to_write(ask, steps, said):
    with pytest.raises(StepError, match=re.escape(said)):
        ask(*steps)


def test_output_is_a_last_select_and_plans_without_the_new_fields_are_stored_as_before(engine, tables):
    short = Filter(condition="Quantity = 3", output=["Country"])
    assert Plan(steps=[short]) == Plan(steps=[where("Quantity = 3"), select("Country")])
    assert set(top("x").model_dump()) == {"operator", "source", "by", "limit", "offset"}
    with engine.open([tables["sales"]]) as run:
        assert run.state([short]).rows == [["France"]]


def test_a_ranking_within_groups_warns_of_ties_and_of_a_blank_group(ask):
    result = ask(top("Quantity > 0", partition=["Country"], output=["Order"]))
    assert result.values == [2, 5, 1, 3, 6]
    assert [note.message for note in result.warnings] == [
        "A tie at the cut keeps 5 rows for 3 places.",
        "Rows where Country is blank are ranked as one group.",
    ]
    assert not ask(top("Price", partition=["year(Day)"])).warnings


def test_odd_cells_are_groups_of_their_own(ask):
    runners = ask(top("_row", partition=["Laps"], output=["Runner"]), on="race").values
    assert runners[-2:] == ["Cy Marsh", "Ed Sato"]


def test_the_explanation_says_what_each_name_stands_for(ask):
    result = ask(BY_YEAR, select("year", "x * 2 AS profit"))
    assert result.explanation == [
        "For each year (the year of Day), add up Quantity.",
        "Show year and profit (total Quantity times 2).",
    ]
    assert result.summary == "Total Quantity times 2 by year: 2023 (8); 2024 (6)"
    result = ask(top("Price", partition=["year(Day)"], output=["Product"]))
    assert result.explanation[0] == "Keep the 2 rows with the highest Price within each year of Day."
    assert result.summary == "Product with the highest Price within each year of Day: Kite, Kite"


@pytest.mark.parametrize(
    "steps",
    [
        [BY_YEAR],
        [BY_YEAR, top("x", output=["year"])],
        [BY_YEAR, where("year = 2024"), select("x * 2 AS twice")],
        [group("sum(Quantity)", by=["Product AS item"]), select("item AS thing", "x")],
        [where("Quantity > 1"), select("Product", "Quantity * 2 AS twice")],
        [derive("n", "Quantity + 1"), top("n", output=["n + 1 AS n"])],
    ],
)
def test_a_short_plan_lifts_to_a_query_with_the_same_answer(ask, tables, steps):
    model = semantic_model([tables["sales"]])
    again = compile_query(lift(Plan(steps=steps), model), model).plan
    assert ask(*again.steps).values == ask(*steps).values


@pytest.mark.parametrize("step", [top("Price", partition=["Country"]), select("Price * 2 AS Price", "Price AS old")])
def test_what_no_query_can_say_is_not_lifted(tables, step):
    with pytest.raises(QueryError):
        lift(Plan(steps=[step]), semantic_model([tables["sales"]]))
