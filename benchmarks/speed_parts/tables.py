"""Uploading and reading tables."""

import shutil
import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count

from .bench import SMALL_ROWS, Bench, Service
from .measuring import Row, in_turns, timed

_WIDE_ROWS = 500


def upload(bench: Bench) -> Iterator[Row]:
    service, program = bench.service, bench.program()
    ways = {
        "HTTP": service.upload,
        "client": service.client.upload,
        "`inspect`": partial(program.run, "inspect"),
    }
    for way in ways.values():
        way(bench.sales_file(SMALL_ROWS))
    for rows in (SMALL_ROWS, bench.large_rows):
        for interface, way in ways.items():
            pairs = []
            for _ in range(bench.scaled(5 if interface == "HTTP" else 2)):
                path = bench.sales_file(rows)
                load = partial(bench.duck.execute, "CREATE OR REPLACE TABLE loaded AS FROM read_csv(?)", [str(path)])
                pairs.append((timed(partial(way, path)), timed(load)))
                shutil.rmtree(path.parent)
            ours, theirs = map(statistics.median, zip(*pairs, strict=True))
            target = 3 if (rows, interface) == (bench.large_rows, "HTTP") else None
            yield Row(f"Upload, {rows:,} rows", interface, ours, "`read_csv`", theirs, target)
    bench.notes.append(f"The service's peak memory after the uploads: {service.peak_gigabytes():.2f} GB")


def columns(bench: Bench) -> Iterator[Row]:
    """A quarter of the columns are text, and the rest are numbers."""

    def first_use(width: int) -> tuple[float, float]:
        kinds = ("'kind ' || hash(i, {n}) % 7 AS label_{n}", *["hash(i, {n}) % 10000 / 100 AS figure_{n}"] * 3)
        others = ", ".join(kinds[n % 4].format(n=n) for n in range(width - 2))
        known = "['North', 'South'][1 + i % 2] AS region, hash(i) % 1000 AS amount"
        path, table = bench.file(f"SELECT {known}, {others} FROM range({{first}}, {{first}} + {_WIDE_ROWS}) t(i)"), {}
        uploading = timed(lambda: table.update(bench.service.upload(path)))
        return uploading, timed(lambda: bench.service.ask(table["id"], "What is the total amount by region?"))

    first_use(10)
    few, many = bench.scaled(200) + 2 * (bench.share < 1), bench.scaled(2000)
    rounds = [(*first_use(few), *first_use(many)) for _ in range(bench.scaled(2))]
    medians = [statistics.median(each) for each in zip(*rounds, strict=True)]
    for place, work in enumerate(("Upload", "First question")):
        yield Row(f"{work}, {many:,} columns", "HTTP", medians[2 + place], f"{few} columns", medians[place], 10)


def stored(bench: Bench) -> Iterator[Row]:
    numbers, few, many = count(), bench.scaled(300), bench.scaled(3000)

    def add(service: Service) -> None:
        number = next(numbers)
        service.call("POST", f"/v1/tables?filename=table{number}.csv", content=f"name,amount\na,{number}\nb,1\n")

    services = {size: bench.new_service() for size in (many, few)}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, (service for size, service in services.items() for _ in range(size))))
    ours, theirs = in_turns(bench.scaled(30), *(partial(add, service) for service in services.values()))
    yield Row(f"Upload, {many:,} tables stored", "HTTP", ours, f"{few} tables", theirs, 1)


def rows(bench: Bench) -> Iterator[Row]:
    for sales in bench.both_sizes():
        page = partial(bench.service.call, "GET", f"/v1/tables/{sales.id}/rows?limit=100")
        ours, theirs = in_turns(sales.rounds, page, partial(sales.sql, "FROM sales LIMIT 100"))
        yield Row(f"A page of 100, {sales.label}", "HTTP", ours, "SQL", theirs)
