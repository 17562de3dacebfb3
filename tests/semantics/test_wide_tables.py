"""Facts are found wherever their columns stand, and a repeated measure may belong to several of them."""

from datetime import date, timedelta
from random import Random

import pytest

from tabletrace.semantics.resolving import model_of

ROWS = 240


def lines(columns):
    return [",".join(columns), *(",".join(map(str, row)) for row in zip(*columns.values(), strict=True))]


def filler(name, count=60):
    """Columns of numbers and of labels that mean nothing."""
    chance = Random(name)
    numbers = {f"{name} {n}": [chance.randrange(100, 9999) for _ in range(ROWS)] for n in range(count)}
    return numbers | {f"{name} tag {n}": chance.choices("abcdefgh", k=ROWS) for n in range(count)}


def sales(target, regions="NSE", products=("Desk", "Lamp", "Sofa", "Rug")):
    chance = Random(1)
    days = sorted(date(2024, 1, 1) + timedelta(chance.randrange(90)) for _ in range(ROWS))
    places, goods = chance.choices(regions, k=ROWS), chance.choices(products, k=ROWS)
    return {
        "Date": days,
        "Region": places,
        "Product": goods,
        "Channel": chance.choices(["Web", "Shop"], k=ROWS),
        "Sales": [chance.randrange(10, 999) for _ in days],
        "Target": [Random(target(*row)).randrange(10, 999) * 50 for row in zip(days, places, goods, strict=True)],
    }


@pytest.mark.parametrize("before", [{}, filler("x")], ids=["narrow", "wide"])
@pytest.mark.parametrize(
    ("columns", "owner"),
    [
        (sales(lambda day, region, product: region + product), "Region and Product"),
        (sales(lambda day, region, product: region + product, "NS", ("Desk", "Lamp")), "Region and Product"),
        (sales(lambda day, region, product: f"{region}{product}{day.month}"), "Region and Product and month of Date"),
        (sales(lambda day, region, product: f"{region}{day.month}"), "Region and month of Date"),
        (sales(lambda day, region, product: region), "Region"),
        (sales(lambda day, region, product: f"{region}{product}{day}"), ""),
    ],
)
def test_a_target_belongs_to_the_fewest_columns_within_which_it_never_changes(table, before, columns, owner):
    assert model_of(table(lines(before | columns))).measure("Target").owner() == owner


def test_several_columns_can_be_declared_as_the_owner(table):
    said = {"Sales": {"entity": ["region", "channel"]}}
    measure = model_of(table(lines(sales(lambda *_: 1)), columns=said)).measure("Sales")
    assert (measure.additivity, measure.entity) == ("repeated", ["Region", "Channel"])


def test_late_columns_are_compared_with_early_ones(table):
    chance = Random(2)
    amounts = [chance.randrange(-900, 999) for _ in range(ROWS)]
    clicks, views = ([chance.randrange(low, 5 * low) for _ in range(ROWS)] for low in (100, 1000))
    early = {"Date": [date(2024, 1, 1) + timedelta(n // 3) for n in range(ROWS)], "Clicks": clicks, "Views": views}
    late = {
        "Order No": [f"A-{n // 3}" for n in range(ROWS)],
        "Insurance": [Random(n // 3).randrange(5, 99) for n in range(ROWS)],
        "Till": [5000 + sum(amounts[: n + 1]) for n in range(ROWS)],
        "CTR": [f"{100 * a / b:.2f}%" for a, b in zip(clicks, views, strict=True)],
    }
    model = model_of(table(lines(early | filler("x", 30) | {"Amount": amounts} | filler("y", 30) | late)))
    found = {each.column: each.additivity for each in model.measures if each.additivity != "additive"}
    assert found == {"Insurance": "repeated", "Till": "snapshot", "CTR": "ratio"}
