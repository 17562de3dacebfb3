"""What a token's metric query costs beside a key's that filters the same rows: `python -m benchmarks.tokens [ROWS]`."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import duckdb
from tests.app.regions import MODEL, Shop, warehouse
from tests.app.running import serving

ORDERS = """
    SELECT i AS order_id, DATE '2025-01-01' + (i % 180)::INT AS order_date, 'C' || (101 + i % 9) AS customer_id,
        i % 90 AS cost, 'P' || (1 + i % 3) AS product_id, ['Shipped', 'Returned'][1 + i % 2] AS status,
        (i % 997 + 0.25)::DECIMAL(8, 2) AS amount
    FROM range({rows}) AS numbers(i)
"""


def main(rows: int) -> None:
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as admin:
        shop = Shop(admin, warehouse(), MODEL | {"notes": "Returned orders count too."})
        duckdb.sql(ORDERS.format(rows=rows)).write_parquet(str(path := Path(folder) / "orders.parquet"))
        address = f"/v1/tables/{shop.tables['orders']}?filename=orders.parquet"
        admin.put(address, content=path.read_bytes()).raise_for_status()

        def timed(client, *where: str) -> tuple[float, list]:
            start = time.perf_counter()
            job = shop.ask(client, metric_query={"metrics": ["revenue"], "where": where})
            return time.perf_counter() - start, job["result"]["values"]

        token = shop.token("EMEA")
        first, values = timed(token)
        assert values == timed(admin, "region = 'EMEA'")[1]
        pairs = [(timed(token)[0], timed(admin, "region = 'EMEA'")[0]) for _ in range(15)]
        confined, filtered = map(statistics.median, zip(*pairs, strict=True))
        print(
            f"{rows:,} rows: first {first:.2f} s, then {confined * 1000:.0f} ms, {confined / filtered:.2f} of a key's"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
