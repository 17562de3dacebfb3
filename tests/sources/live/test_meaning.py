"""What a live table means is found from its sample as an import finds it from all its rows."""

from contextlib import closing

import pytest
from tests.sources.live.shop import Both

from tabletrace.semantics.resolving import model_of

DAY = "DATE '2025-01-01' + day"
TABLES = {
    # Its first rows are all of one day, and few products come twice in a sample from all over.
    "stock": f"SELECT {DAY} AS stock_date, product_id, (product_id * 7 + day * 13) % 90 AS units_on_hand "
    "FROM generate_series(0, 11) day, generate_series(1, 2500) product_id ORDER BY 1",
    # One product has more rows than the sample may.
    "shelves": f"SELECT {DAY} AS stock_date, product_id, store_id, (store_id + day * 13) % 90 AS units_on_hand "
    "FROM generate_series(0, 19) day, generate_series(1, 40) product_id, generate_series(1, 30) store_id ORDER BY 1",
    "accounts": f"SELECT {DAY} AS balance_date, account_id, (account_id * 7 + day * 13) % 900 AS balance "
    "FROM generate_series(0, 59) day, generate_series(1, 400) account_id "
    "WHERE hashint4(day * 1000 + account_id) % 3 = 0",
    "lines": "SELECT order_id, DATE '2025-01-01' + order_id / 50 AS order_date, 5 + order_id % 17 AS shipping_cost, "
    "(order_id * 7 + line * 31) % 200 AS amount FROM generate_series(1, 3) line, generate_series(1, 3000) order_id "
    "ORDER BY line",
}


@pytest.fixture(scope="module")
def both(foreign, tmp_path_factory):
    foreign.run(*(f"CREATE TABLE {name} AS {sql}" for name, sql in TABLES.items()))
    with closing(
        Both(foreign, dict.fromkeys(TABLES), tmp_path_factory.mktemp("meaning"), source_sample_rows=500)
    ) as it:
        yield it


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("stock", [("snapshot", None)]),
        ("shelves", [("snapshot", None)]),
        ("accounts", [("snapshot", ["account_id"])]),
        ("lines", [("repeated", None), ("additive", None)]),
    ],
)
def test_balances_and_repeated_amounts_are_found_however_the_rows_lie(both, name, expected):
    imported, live = (next(each for each in tables if each.name == name) for tables in (both.imported, both.live))

    assert live.is_sampled
    assert [(each.additivity, each.per) for each in model_of(live).measures] == expected
    assert model_of(live).measures == model_of(imported).measures
    assert not any(note.affects_answers for note in live.schema.notes)
