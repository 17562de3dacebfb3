"""`canonical(x)`, and money's two decimals."""

from dataclasses import replace

import duckdb
import pytest
from tests.plans.writing import derive, group, join, select, top, where

from tabletrace.plans.errors import StepError
from tabletrace.semantics import spellings
from tabletrace.tables.definitions import Definitions

GIFTS = "City,Amount\nYork,10.10\nyork ,20.10\nYORK,5\nYork,1\nNew  York,7\nNew York,8\nLeeds,30\n,2\n"
AS_ONE = derive("City", 'canonical("City")')


@pytest.fixture(scope="module")
def gifts(read):
    return [read("gifts", GIFTS)]


def test_spellings_of_one_value_are_one_group_under_the_usual_one(ask, gifts):
    result = ask(AS_ONE, group("sum(Amount)", by=["City"]), on=gifts)
    assert result.rows == [["Leeds", 30], ["New York", 15], ["York", 36.2], [None, 2]]
    assert result.summary == "Total Amount by City: Leeds (30.00); New York (15.00); York (36.20); blank (2.00)"
    assert result.explanation[0].startswith("Treat values of City that differ only in case or spacing as one")
    assert result.evidence.row_count == 8


@pytest.mark.parametrize("steps", [[AS_ONE, where("City = 'york'")], [where("canonical(City) IN ('YORK')")]])
def test_a_value_may_be_given_in_any_of_its_spellings(ask, gifts, steps):
    result = ask(*steps, group("count(*)"), on=gifts)
    assert (result.values, result.warnings, result.evidence.row_count) == ([4], [], 4)


def test_canonical_serves_as_a_key_and_inside_an_aggregate(ask, gifts):
    assert ask(group("count(*)", by=["canonical(City)"]), top("x"), on=gifts).values == ["York", 4]
    assert ask(group("count(DISTINCT canonical(City))"), on=gifts).values == [3]
    assert ask(select("canonical(City)", distinct=True), on=gifts).values == ["York", "New York", "Leeds"]


def test_a_value_that_no_cell_has_is_named_with_the_nearest(ask, gifts):
    result = ask(AS_ONE, where("City = 'Leds'"), group("sum(Amount)"), on=gifts)
    assert result.empty
    assert result.summary.startswith("No cell of City is 'Leds'; nearest: 'Leeds'")


def test_a_column_with_one_spelling_of_each_value_is_itself(ask):
    assert ask(select("canonical(Product)")).values == ask(select("Product")).values
    with pytest.raises(StepError, match="takes a column"):
        ask(select("canonical(lower(Product))"))


def test_the_usual_spelling_is_the_columns_whichever_rows_are_left(ask, gifts, read):
    assert ask(where("Amount = 5"), AS_ONE, select("City"), on=gifts).values == ["York"]
    regions = read("regions", "City,Region\nYork,North\nLeeds,North\n")
    steps = AS_ONE, join("regions", "City"), group("count(*)")
    assert ask(*steps, on=[*gifts, regions]).values == [5]


def test_the_sql_merges_spellings_too(ask, gifts, folder):
    result = ask(AS_ONE, where("City IS NOT NULL"), group("count(*)", by=["City"]), on=gifts)
    with duckdb.connect() as plain:
        plain.execute(f"CREATE TABLE gifts AS FROM read_csv('{folder / 'gifts.csv'}')")
        assert list(map(list, plain.execute(result.sql).fetchall())) == result.rows


def test_spellings_beyond_those_that_the_model_lists_are_merged_too(ask, read, monkeypatch):
    monkeypatch.setattr(spellings, "MOST_LISTED", 10)
    towns = [read("towns", "Town,N\n" + "".join(f"Town {n},1\nTOWN {n},2\nTown {n},3\n" for n in range(3_000)))]
    as_one = derive("Town", "canonical(Town)")
    assert ask(as_one, group("count(DISTINCT Town)"), on=towns).values == [3_000]
    assert ask(as_one, where("Town = 'town 2999'"), group("sum(N)"), on=towns).values == [6]


def test_definitions_add_spellings_or_keep_them_apart(ask, gifts):
    def cities(said):
        table = replace(gifts[0], definitions=Definitions(columns={"city": {"spellings": said}}))
        return ask(select("canonical(City)", distinct=True), on=[table]).values

    assert cities({"leeds": "York"}) == ["York", "New York"]
    assert {"York", "york", "YORK"} <= set(cities(False))


@pytest.mark.parametrize(
    ("expression", "value", "shown"),
    [
        ("sum(Revenue)", 11283.2, "11,283.20"),
        ("avg(Revenue)", 11283.2 / 3, "3,761.07"),
        ("max(Revenue) - min(Revenue)", 9716.9, "9,716.90"),
        ("sum(Revenue) / sum(Weight)", 11283.2 / 4.5, "2,507.38"),
        ("sum(Weight)", 4.5, "4.5"),
        ("max(Revenue) / sum(Revenue) * 0 + 0.5", 0.5, "0.5"),
        ("count(Revenue)", 3, "3"),
    ],
)
def test_money_is_shown_with_two_decimals_and_stays_exact(ask, read, expression, value, shown):
    result = ask(group(expression), on=[read("takings", "Revenue,Weight\n10000,1.5\n1000.1,2\n283.1,1\n")])
    assert (result.values, result.display) == ([pytest.approx(value)], [shown])
    assert result.summary.endswith(f": {shown}")
