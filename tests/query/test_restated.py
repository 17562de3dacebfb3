"""A target that is set for each period, and stands on every sale, is counted once."""

from datetime import date
from random import Random

import pytest
from tests.query.asking import ask, table_of

MONTHS = [(year, month) for year in (2023, 2024) for month in (1, 2, 4)]
REGIONS = ("North", "South", "West")


def sales(folder, owner):
    """The table, and each target by its owner."""
    pick, targets, rows = Random(1), {}, []
    for n in range(120):
        (year, month), region = pick.choice(MONTHS), pick.choice(REGIONS)
        target = targets.setdefault(owner(region, year, month, n), pick.randrange(2000, 9000))
        rows.append([date(year, month, pick.randrange(1, 28)), region, pick.randrange(100, 999), target])
    return table_of(folder, "sales", ["Date", "Region", "Sales", "Target"], rows), targets


@pytest.mark.parametrize(
    "owner",
    [
        lambda region, year, month, _: (region, year, month),
        lambda region, year, month, _: (region, year, (month - 1) // 3),
        lambda region, year, *_: (region, year),
        lambda _, year, month, __: (year, month),
        lambda *each: each,
    ],
    ids=["region and month", "region and quarter", "region and year", "month", "each row"],
)
def test_the_total_counts_each_target_once(tmp_path, owner):
    table, targets = sales(tmp_path, owner)
    assert ask("total target", table).values == [sum(targets.values())]
