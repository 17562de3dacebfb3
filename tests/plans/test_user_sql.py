"""A result's SQL gives the same rows in plain DuckDB, however the table got there."""

from datetime import date, datetime
from decimal import Decimal

import duckdb
import openpyxl
import pytest
from tests.plans.writing import derive, group, join, select, top, where

from tabletrace.plans.sql import quoted
from tabletrace.plans.steps import Shift, Unpivot
from tabletrace.tables.reading import read_tables

MIXED = """Month,Zip,Region,Balance,Share,Start time,Seen,Reach,Active,Hours,Fee,Units
2023-01,01234,North,"(1,200.50)",12.5%,13:08,31.01.2023 10:00,1.2M,Y,7:30,Rs.500,１２
2023-02,00501, South,300.25,7%,09:30,01.02.2023 23:59,300K,N,8:15,Rs.20,3
2024-01,01234,N/A,N/A,0.5%,18:45,15.01.2024 08:15,2M,Y,0:45,Rs.7,４
"""
PLANS = [
    ("sales", [where("Paid = 'Yes' AND Day < '2024'"), group("sum(Price * Quantity * (1 - Discount))")]),
    ("sales", [derive("m", "date_trunc('month', Day)"), group("avg(Price)", "count(*)", by=["m", "Paid"])]),
    ("sales", [top("Price", 3), select("Day", "Product", "Price")]),
    ("sales", [top("Day", None), select("Country", distinct=True)]),
    ("sales", [where("Product = 'Drum'"), Shift(direction="before", distance=None), select("Order")]),
    ("sales", [group("avg(Price)"), where("Price > value(s1)", "sales"), select("Order")]),
    ("sales", [derive("run", "sum(Price) OVER (ORDER BY _row)"), select("run")]),
    ("sales products", [join("products", "Product", kind="left"), group("sum(Price)", by=["Category"])]),
    ("race", [where("has(Club, 'oslo')"), group("sum(Laps)", "max(number(Score, 2))", "min(year_in(Born))")]),
    ("yields", [Unpivot(columns=["2022", "2023"]), group("sum(value)", by=["name"])]),
    ("yields", [top("_row"), select("Farm")]),
    ("mixed", [where("year(Month) = 2023"), group("sum(Balance)", "sum(Share)", "sum(Reach)", by=["Month"])]),
    ("mixed", [where("Zip = '01234' AND Active"), group("count(Region)", "max(Seen)")]),
    ("mixed", [where("\"Start time\" < '12:00' AND Region = 'South'"), select("Zip")]),
    ("mixed", [where("Hours > '7:45'"), select("Zip")]),
    ("mixed", [group("sum(Fee)", "sum(Units)")]),
]


def load_typed(plain, table, path):
    columns = ", ".join(f"c{index} AS {quoted(column.name)}" for index, column in enumerate(table.columns))
    rows = f"read_parquet('{table.path}') WHERE file_row_number < {table.schema.row_count}"
    plain.execute(f"CREATE TABLE {quoted(table.name)} AS SELECT {columns} FROM {rows}")


def load_file(plain, table, path):
    plain.execute(f"CREATE TABLE {quoted(table.name)} AS FROM read_csv('{path}', sample_size=-1)")


def comparable(value):
    if isinstance(value, date | datetime):
        return value.isoformat()
    return round(float(value), 9) if isinstance(value, Decimal | float) else value


@pytest.fixture(scope="module", params=[load_typed, load_file])
def loaded(request, tables, read, folder):
    everything = {**tables, "mixed": read("mixed", MIXED)}
    plain = duckdb.connect()
    for name, table in everything.items():
        request.param(plain, table, folder / f"{name}.csv")
    return everything, plain


@pytest.mark.parametrize(("names", "steps"), PLANS)
def test_the_sql_gives_the_same_rows(ask, loaded, names, steps):
    tables, plain = loaded
    result = ask(*steps, on=[tables[name] for name in names.split()])
    assert not result.empty
    ours, theirs = (
        [[comparable(v) for v in row] for row in rows] for rows in (result.rows, plain.sql(result.sql).fetchall())
    )
    assert theirs == ours, result.sql


def test_the_sql_names_only_what_the_plan_uses(ask):
    assert ask(where("country = 'Spain'"), group("sum(Quantity)")).sql == (
        'WITH "sales rows" AS (\n  SELECT "Country", "Quantity"\n  FROM "sales"\n'
        '), s1 AS (\n  SELECT "Quantity"\n  FROM "sales rows"\n  WHERE "Country" = \'Spain\'\n'
        '), s2 AS (\n  SELECT sum("Quantity") AS "x"\n  FROM s1\n'
        ')\nSELECT "x" FROM s2'
    )


def test_the_sql_does_not_parse_what_a_workbook_stored_as_numbers_and_dates(ask, tmp_path):
    book = openpyxl.Workbook()
    for row in (["Day", "Units", "Fee"], [date(2024, 1, 2), 1200, 0.1], [date(2024, 2, 3), 3, 0.2]):
        book.active.append(row)
    book.active["B2"].number_format = "#,##0"
    book.active["C2"].number_format = book.active["C3"].number_format = '"$"0.00'
    book.save(tmp_path / "fees.xlsx")
    [table] = read_tables(tmp_path / "fees.xlsx", tmp_path)
    result = ask(where("year(Day) = 2024 AND Units > 0"), group("sum(Fee)"), on=[table])
    assert result.sql.count("CAST") == 1, result.sql
    plain = duckdb.connect()
    load_typed(plain, table, None)
    assert plain.sql(result.sql).fetchall() == [(Decimal("0.30"),)]
