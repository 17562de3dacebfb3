"""A timestamp keeps the day and time that it was written with, wherever it comes from."""

import json

import pytest
from tests.app.running import serving
from tests.sources.asking import answer, imported

JANUARY = "What is the total amount in January 2024?"
SALES = [
    ("2024-01-01T00:30:00+05:30", 1),
    ("2024-01-31T23:30:00-08:00", 100),
    ("2024-02-01T00:30:00+00:00", 1000),
    ("2024-02-01 00:45:00.5 +0100", 2000),
    ("2023-12-31T23:30Z", 4000),
]


@pytest.fixture(scope="module")
def service(sqlite, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("data"), **sqlite.allowed) as client:
        yield client


def as_csv(rows):
    return "\n".join(["sold_at,amount", *(f'"{time}",{amount}' for time, amount in rows)]).encode()


def as_json(rows):
    return json.dumps([{"sold_at": time, "amount": amount} for time, amount in rows]).encode()


@pytest.mark.parametrize(("write", "filename"), [(as_csv, "sales.csv"), (as_json, "sales.json")])
@pytest.mark.parametrize("before", [0, 60_000])
def test_offsets_may_be_mixed_however_late_they_come(service, write, filename, before):
    days = [("2023-06-01T00:00:00+00:00", 0)] * before
    table = service.upload(write([*days, *SALES, *days[:500]]), filename)

    assert answer(service, JANUARY, table["id"]) == [101]


@pytest.mark.parametrize(
    "zone",
    [
        *("+00:00", "-08", " -0800", " PST", " -0800 PST", " UTC+5:30", " GMT-8", "−08:00", "-07:52:58"),
        *("+01:00[Europe/Paris]", " America/Los_Angeles", " GMT-0800 (Pacific Standard Time)"),
    ],
)
def test_any_way_of_writing_a_zone_is_read(service, zone):
    table = service.upload(
        as_csv([(f"2024-01-31 23:30:00{zone}", 1), (f"2024-02-01 12:30:00{zone}", 2), ("2024-02-01 00:30:00Z", 3)]),
        "sales.csv",
    )

    rows = service.get(f"/v1/tables/{table['id']}/rows").json()["items"]
    assert rows == [["2024-01-31T23:30:00", 1], ["2024-02-01T12:30:00", 2], ["2024-02-01T00:30:00", 3]]
    assert bool(table["notes"]) == (zone != "+00:00")


@pytest.mark.parametrize("declared", ["TEXT", "DATETIME"])
def test_sqlites_text_may_have_any_offset(service, sqlite, declared):
    sqlite.run(
        f"CREATE TABLE sales_{declared} (sold_at {declared}, amount INTEGER)",
        f"INSERT INTO sales_{declared} VALUES {', '.join(map(str, SALES))}",
    )

    table = imported(service, sqlite, table=f"sales_{declared}")

    assert service.get(f"/v1/tables/{table}").json()["columns"][0]["type"] == "datetime"
    assert answer(service, JANUARY, table) == [101]


@pytest.mark.parametrize(
    "condition",
    [
        "sold_at = '2024-01-31T23:30:00-08:00'",
        "sold_at IN ('2024-01-31 23:30:00 PST')",
        "sold_at = TIMESTAMP '2024-01-31 23:30:00 -0800'",
        "sold_at BETWEEN '2024-01-31T00:00:00-08:00' AND '2024-01-31T23:59:59-08:00'",
        "date(sold_at) = date('2024-01-31T23:30:00-08:00')",
    ],
)
def test_a_literal_with_an_offset_is_compared_as_written(service, condition):
    table = service.upload(as_csv(SALES), "sales.csv")
    total = {"operator": "group", "aggregates": [{"name": "total", "expression": "sum(amount)"}]}

    plan = {"steps": [{"operator": "filter", "condition": condition}, total]}
    assert answer(service, "How much?", table["id"], plan=plan) == [100]
