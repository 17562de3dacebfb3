"""Warm plans against the same questions in hand-written SQL: python benchmarks/plans.py [ROWS ...]"""

import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb

from tabletrace.plans.engine import Engine
from tabletrace.plans.steps import Aggregate, Derive, Filter, Group, Join, JoinKey, Order, Plan, Rank, Select, Step
from tabletrace.tables.reading import read_tables
from tabletrace.tables.table import Table

SALES = """
SELECT i AS id, DATE '2020-01-01' + CAST(hash(i, 1) % 1500 AS INTEGER) AS day, 'Region ' || hash(i, 2) % 8 AS region,
    'Country ' || hash(i, 3) % 60 AS country, 'Customer ' || hash(i, 4) % 50000 AS customer,
    CAST(hash(i, 5) % 500 AS INTEGER) AS product, CAST(1 + hash(i, 6) % 20 AS INTEGER) AS quantity,
    CAST(hash(i, 7) % 100000 / 100 AS DECIMAL(9, 2)) AS price, CAST(hash(i, 8) % 30 / 100 AS DECIMAL(3, 2)) AS discount,
    CAST(hash(i, 9) % 100000000 / 100 AS DECIMAL(12, 2)) AS amount
FROM range({rows}) t(i)
"""
PRODUCTS = "SELECT i AS product, 'Category ' || i % 12 AS category FROM range(500) t(i)"


def figure(expression: str, *keys: str) -> Group:
    return Group(keys=list(keys), aggregates=[Aggregate(name="figure", expression=expression)])


def top(column: str, limit: int) -> Rank:
    return Rank(by=[Order(expression=column, descending=True)], limit=limit)


QUESTIONS: dict[str, tuple[list[Step], str]] = {
    "filtered total": (
        [Filter(condition="country = 'Country 7'"), figure("sum(amount)")],
        "SELECT sum(amount) FROM sales WHERE country = 'Country 7'",
    ),
    "breakdown": ([figure("sum(amount)", "region")], "SELECT region, sum(amount) FROM sales GROUP BY 1 ORDER BY 1"),
    "top customers": (
        [figure("sum(price * quantity * (1 - discount))", "customer"), top("figure", 5), Select(columns=["customer"])],
        "SELECT customer FROM sales GROUP BY 1 ORDER BY sum(price * quantity * (1 - discount)) DESC LIMIT 5",
    ),
    "by month": (
        [
            Filter(condition="year(day) = 2022"),
            Derive(name="month", expression="month(day)"),
            figure("count(*)", "month"),
        ],
        "SELECT month(day), count(*) FROM sales WHERE year(day) = 2022 GROUP BY 1 ORDER BY 1",
    ),
    "largest row": ([top("amount", 1), Select(columns=["id"])], "SELECT id FROM sales ORDER BY amount DESC LIMIT 1"),
    "lookup": (
        [Filter(condition="customer = 'Customer 77' AND quantity = 3"), Select(columns=["amount"])],
        "SELECT amount FROM sales WHERE customer = 'Customer 77' AND quantity = 3",
    ),
    "above average": (
        [figure("avg(amount)"), Filter(source="sales", condition="amount > value(s1)"), figure("count(*)")],
        "SELECT count(*) FROM sales WHERE amount > (SELECT avg(amount) FROM sales)",
    ),
    "distinct count": ([figure("count(DISTINCT customer)")], "SELECT count(DISTINCT customer) FROM sales"),
    "join": (
        [Join(right="products", on=[JoinKey(left="product", right="product")]), figure("sum(amount)", "category")],
        "SELECT category, sum(amount) FROM sales JOIN products USING (product) GROUP BY 1 ORDER BY 1",
    ),
}


def milliseconds(action: Callable[[], object]) -> float:
    times = []
    for _ in range(6):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[1:])


def answer(engine: Engine, tables: list[Table], steps: list[Step]) -> object:
    with engine.open(tables) as run:
        return run.execute(Plan(steps=steps)).values


def generated(rows: int, folder: Path) -> tuple[duckdb.DuckDBPyConnection, list[Table]]:
    """The same tables in a plain DuckDB, and as Tabletrace reads them."""
    baseline = duckdb.connect()
    tables = []
    for name, query in (("sales", SALES.format(rows=rows)), ("products", PRODUCTS)):
        baseline.execute(f"CREATE TABLE {name} AS {query}")
        baseline.table(name).write_parquet(str(folder / f"{name}.parquet"))
        tables += read_tables(folder / f"{name}.parquet", folder)
    return baseline, tables


def measure(rows: int, folder: Path) -> None:
    baseline, tables = generated(rows, folder)
    engine = Engine()
    print(f"{rows:,} rows\n{'':16}{'plan ms':>9}{'SQL ms':>9}{'ratio':>7}")
    for name, (steps, sql) in QUESTIONS.items():
        ours = milliseconds(partial(answer, engine, tables, steps))
        theirs = milliseconds(lambda sql=sql: baseline.execute(sql).fetchall())
        print(f"{name:16}{ours:9.1f}{theirs:9.1f}{ours / theirs:7.1f}")
    engine.close()


if __name__ == "__main__":
    for size in [int(argument) for argument in sys.argv[1:]] or [1_000, 1_000_000, 10_000_000]:
        with tempfile.TemporaryDirectory() as directory:
            measure(size, Path(directory))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"Peak memory, with the baseline's copy of the table: {peak:.1f} GB")
