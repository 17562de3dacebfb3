"""Follow-ups on a table with two dates, a small count, and a column whose name is also small talk."""

import asyncio
from datetime import date, timedelta
from functools import partial

import pytest
from tests.in_memory import table_from_rows

from tabletrace.options import Options
from tabletrace.question import Question

HEADER = ["booked_on", "arrival_date", "branch", "channel", "units", "wait_mins", "fee"]
ROWS = [
    [day - timedelta(90), day, ["North", "South", "East"][n % 3], ["Web", "Phone"][n % 2], 1 + n % 4, n % 17, n + 0.5]
    for n in range(120)
    for day in [date(2023, 1, 5) + timedelta(6 * n)]
]
EAST = [row for row in ROWS if row[2] == "East"]


def followed(answerer, table, first, then):
    earlier = asyncio.run(answerer.answer(Question(first), [table], Options())).result.as_earlier(first)
    return asyncio.run(answerer.answer(Question(then), [table], Options(), follows=earlier)).result


@pytest.fixture(scope="module")
def follow(answerer, tmp_path_factory):
    table = table_from_rows(
        "visits", HEADER, [[str(cell) for cell in row] for row in ROWS], tmp_path_factory.mktemp("t")
    )
    return partial(followed, answerer, table)


@pytest.mark.parametrize(
    ("first", "then", "expected"),
    [
        ("total fee for arrivals in 2023", "what about 2024", sum(row[6] for row in ROWS if row[1].year == 2024)),
        ("total fee for East", "now show average wait", sum(row[5] for row in EAST) / len(EAST)),
        ("which branch has the highest total fee", "how many units was that?", sum(row[4] for row in EAST)),
        ("how many visits at East", "how many of those came through the Web channel?", len(EAST) / 2),
    ],
)
def test_the_follow_up_gives_the_plain_figure(follow, first, then, expected):
    assert follow(first, then).values == [pytest.approx(expected)]


@pytest.mark.parametrize(
    ("first", "then", "expected"),
    [
        ("how many returns have no shipped date", "only 2024", sum(n % 3 == 0 for n in range(61, 120))),
        ("average amount for Lamp", "I'd rather see the median", 59.5),
        ("which product has the highest total amount", "how many units of it were returned?", 120),
        ("how many returns for Lamp", "and of those, how many came through the Direct channel?", 12),
    ],
)
def test_a_word_is_not_taken_for_the_wrong_part_of_the_table(answerer, tmp_path, first, then, expected):
    header = ["order_date", "shipped_date", "product", "channel", "clerk", "units", "amount"]
    channels, clerks = ["Direct", "Agent", "Web", "Phone", "Post"], ["Ida Dunn", "Jo Orr", "Al Ng"]
    rows = [
        [
            visit[1],
            visit[1] + timedelta(40) if n % 3 else "",
            ["Lamp", "Desk"][n % 2],
            channels[n % 5],
            clerks[n % 3],
            1 + n % 3,
            n + 0.5,
        ]
        for n, visit in enumerate(ROWS)
    ]
    table = table_from_rows("returns", header, [[str(cell) for cell in row] for row in rows], tmp_path)
    assert followed(answerer, table, first, then).values == [pytest.approx(expected)]
