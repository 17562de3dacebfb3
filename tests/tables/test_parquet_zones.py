"""Times in a Parquet file keep the zone that they were written in."""

import base64
import io
from datetime import datetime

import duckdb
import polars as pl
import pytest
from tests.app.running import serving
from tests.sources.asking import answer
from tests.tables.files import read


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("data")) as client:
        yield client


def first_row(service, content):
    table = service.upload(content, "sales.parquet")["id"]
    return table, service.get(f"/v1/tables/{table}/rows").json()["items"][0]


@pytest.mark.parametrize("more", [0, 30_000])
def test_each_column_keeps_its_own_zone(service, more):
    times = [datetime(2024, 1, 31, 23, 30), *[datetime(2024, 7, 31, 23, 30)] * more, datetime(2024, 1, 31, 22)]
    frame = pl.DataFrame({"sold_at": times, "amount": [1, *[0] * more, 100]}).with_columns(
        pl.col("sold_at").dt.replace_time_zone("America/Los_Angeles")
    )
    frame = frame.with_columns(
        utc=pl.col("sold_at").dt.convert_time_zone("UTC"),
        office=pl.struct(seen=pl.col("sold_at").dt.convert_time_zone("Asia/Kolkata")),
    )
    frame.write_parquet(file := io.BytesIO())

    table, row = first_row(service, file.getvalue())

    assert row == ["2024-01-31T23:30:00", 1, "2024-02-01T07:30:00", "2024-02-01T13:00:00"]
    assert answer(service, "What is the total amount sold in January 2024?", table) == [101]


def test_time_that_passes_as_the_clocks_change_is_not_lost(tmp_path):
    frame = pl.DataFrame({"start": [datetime(2024, 3, 10, 1)], "end": [datetime(2024, 3, 10, 4)]})
    frame.select(pl.all().dt.replace_time_zone("America/New_York")).write_parquet(file := io.BytesIO())
    seen = read(tmp_path, file.getvalue(), "shifts.parquet")
    assert seen.rows == [["2024-03-10T01:00:00", "2024-03-10T04:00:00"]]
    assert [column.usual_offset for column in seen.table.columns] == [-300, -240]


@pytest.mark.parametrize(
    ("zone", "length", "time"),
    [
        (b"-08:00", None, "2024-01-31T23:30:00"),
        (b"Mars/X", None, "2024-02-01T07:30:00"),
        (b"-08:00", 40, "2024-02-01T07:30:00"),
    ],
    ids=["an offset", "an unknown zone", "a damaged schema"],
)
def test_a_zone_may_be_an_offset_and_is_utc_where_it_cannot_be_read(service, tmp_path, zone, length, time):
    path = tmp_path / "sales.parquet"
    pl.DataFrame(schema={"at": pl.Datetime(time_zone="Israel")}).write_parquet(path)
    [(schema,)] = duckdb.sql(f"SELECT value FROM parquet_kv_metadata('{path}') WHERE key = 'ARROW:schema'").fetchall()
    schema = base64.b64encode(base64.b64decode(schema).replace(b"Israel", zone)[:length]).decode()
    rows = "SELECT TIMESTAMPTZ '2024-02-01 07:30:00+00' AS \"at\""
    duckdb.sql(f"COPY ({rows}) TO '{path}' (KV_METADATA {{'ARROW:schema': '{schema}'}})")

    assert first_row(service, path.read_bytes())[1] == [time]
