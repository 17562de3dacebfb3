"""A warm job on a live dataset against hand-written SQL in its source, by the clock, in one run.

python -m benchmarks.live_speed postgresql://me@127.0.0.1:5432/empty [--rows 20000000]
python -m benchmarks.live_speed trino://me@127.0.0.1:8080/tpch/sf1

On PostgreSQL it makes the schema `speed_ROWS` if that is missing, and applies its drafted model. On Trino the URL
names a schema of TPC-H. The service is a process of its own, whose peak memory is printed: compare two sizes.
"""

import argparse
import re
import statistics
import sys
import tempfile
import time
from contextlib import closing
from decimal import Decimal
from functools import partial
from pathlib import Path

import sqlalchemy as sa
from benchmarks.live_answers import ask, dataset, same
from tests.app.running import Process

TABLES = """
CREATE SCHEMA speed_{rows}; SET search_path = speed_{rows};
CREATE TABLE stores AS SELECT n AS store_id, 'Store ' || n AS store,
    (ARRAY['North', 'South', 'East', 'West'])[1 + n % 4] AS region FROM generate_series(1, 200) n;
SELECT setseed(0.5);
CREATE TABLE sales AS SELECT n AS sale_id, DATE '2022-01-01' + CAST(n * 1095.0 / {rows} AS int) AS sale_date,
    1 + CAST(floor(random() * 200) AS int) AS store_id, 1 + CAST(floor(random() * 50000) AS int) AS customer_id,
    (ARRAY['Web', 'Phone', 'Shop'])[1 + floor(random() * 3)] AS channel, 1 + CAST(random() * 9 AS int) AS quantity,
    CAST(random() * 500 AS numeric(10, 2)) AS amount FROM generate_series(1, {rows}) n;
ALTER TABLE stores ADD PRIMARY KEY (store_id);
ALTER TABLE sales ADD PRIMARY KEY (sale_id), ADD FOREIGN KEY (store_id) REFERENCES stores
"""
IN_2023 = "sale_date >= DATE '2023-01-01' AND sale_date < DATE '2024-01-01'"
SALES = {
    "total amount": "SELECT sum(amount) FROM sales",
    "total amount for Web in 2023": f"SELECT sum(amount) FROM sales WHERE channel = 'Web' AND {IN_2023}",
    "average amount by channel": "SELECT channel, avg(amount) FROM sales GROUP BY 1",
    "total quantity by month in 2023": "SELECT to_char(month, 'YYYY-MM'), total FROM (SELECT date_trunc('month', "
    f"CAST(sale_date AS timestamp)) AS month, sum(quantity) AS total FROM sales WHERE {IN_2023} GROUP BY 1) AS months",
    "total amount by region": "SELECT region, sum(amount) FROM sales JOIN stores USING (store_id) GROUP BY 1",
    "top 5 stores by amount": "SELECT store, sum(amount) FROM sales JOIN stores USING (store_id) GROUP BY 1 "
    "ORDER BY 2 DESC LIMIT 5",
    "how many sales had an amount over 400?": "SELECT count(*) FROM sales WHERE amount > 400",
}
TPCH_MODEL = """
models:
  lineitem:
    time: shipdate
    entities: {order: orderkey}
    dimensions: {shipdate: {grain: day}, shipmode: {label: ship mode}, returnflag: {label: return flag}}
    measures: {revenue: extendedprice * (1 - discount), quantity: }
  orders:
    time: orderdate
    entities: {order: {type: primary, expr: orderkey}, customer: custkey}
    dimensions: {orderdate: {grain: day}, orderpriority: {label: priority}}
    measures: {totalprice: }
  customer:
    entities: {customer: {type: primary, expr: custkey}}
    dimensions: {mktsegment: {label: segment}}
metrics: {revenue: revenue, units: quantity, bookings: totalprice}
"""
REVENUE, IN_1995 = "sum(extendedprice * (1 - discount))", "shipdate BETWEEN DATE '1995-01-01' AND DATE '1995-12-31'"
TPCH = {
    "total revenue": f"SELECT {REVENUE} FROM lineitem",
    "revenue for TRUCK in 1995": f"SELECT {REVENUE} FROM lineitem WHERE shipmode = 'TRUCK' AND {IN_1995}",
    "units by ship mode": "SELECT shipmode, sum(quantity) FROM lineitem GROUP BY 1",
    "revenue by month in 1995": f"SELECT date_format(month, '%Y-%m'), total FROM (SELECT date_trunc('month', shipdate) "
    f"AS month, {REVENUE} AS total FROM lineitem WHERE {IN_1995} GROUP BY 1)",
    "revenue by priority": f"SELECT orderpriority, {REVENUE} FROM lineitem JOIN orders USING (orderkey) GROUP BY 1",
    "bookings by segment": "SELECT mktsegment, sum(totalprice) FROM orders JOIN customer USING (custkey) GROUP BY 1",
}


def by_hand(connection, sql: str) -> list[list]:
    (cursor := connection.cursor()).execute(sql)
    return [[float(cell) if isinstance(cell, Decimal) else cell for cell in row] for row in cursor.fetchall()]


def timed(work) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def peak_megabytes(service: Process) -> int:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{service.child.pid}/status").read_text())[1]) // 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", type=sa.make_url)
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--sql", action="store_true", help="print each answer's SQL")
    given = parser.parse_args()
    url, is_trino, ratios = given.url, given.url.drivername == "trino", []
    engine = sa.create_engine(url if is_trino else url.set(drivername="postgresql+psycopg"))
    fields = {"tables": ["lineitem", "orders", "customer"]} if is_trino else {"schema": f"speed_{given.rows}"}
    with closing(engine.raw_connection()) as source, tempfile.TemporaryDirectory() as data:
        if not is_trino:
            source.driver_connection.autocommit = True
            if fields["schema"] not in sa.inspect(engine).get_schema_names():
                source.execute(TABLES.format(rows=given.rows))
                source.execute("VACUUM ANALYZE sales, stores")
            source.execute(f"SET search_path = {fields['schema']}")
        settings = {"data_dir": data, "source_hosts": f"{url.host}:{url.port}", "embeddings_model": "none"}
        with Process("serve", "--port", "0", log_level="warning", **settings) as process, process.client() as service:
            started = time.perf_counter()
            live = dataset(service, url.render_as_string(hide_password=False), "live", name="speed", **fields)
            print(f"Made in {time.perf_counter() - started:.0f} s. Peak memory: {peak_megabytes(process)} MB")
            path = f"/v1/datasets/{live}/semantic-model"
            model = TPCH_MODEL if is_trino else service.get(f"{path}/draft").content
            service.put(path, content=model).raise_for_status()
            for question, sql in (TPCH if is_trino else SALES).items():
                sides = partial(ask, service, live, {"question": question}), partial(by_hand, source, sql)
                result, rows = (side() for side in sides)
                if result["outcome"] != "answered" or not same(sorted(result["table"]["rows"]), sorted(rows)):
                    print(f"{question}: {result['answer']}, against {rows[:5]}")
                    ratios.append(float("inf"))
                    continue
                rounds = [[timed(side) for side in sides] for _ in range(given.rounds)]
                ours, theirs = map(statistics.median, zip(*rounds, strict=True))
                ratios.append(statistics.median(job / hand for job, hand in rounds))
                print(f"{ratios[-1]:5.2f}  {ours:6.2f} s against {theirs:6.2f} s  {question}", flush=True)
                print(result["sql"] if given.sql else "", end="\n" * given.sql)
            print(f"Median {statistics.median(ratios):.2f}, worst {max(ratios):.2f}.", end=" ")
            print(f"Peak memory: {peak_megabytes(process)} MB")
    sys.exit(max(ratios) > 1.3)


if __name__ == "__main__":
    main()
