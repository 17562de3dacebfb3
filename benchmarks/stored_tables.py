"""An upload with 3,000 tables stored, against one with 300: python benchmarks/stored_tables.py [--small]

Two embedded services on SQLite take turns at the same uploads over HTTP, so that other work on the machine hits both.
Every stored table has a file of its own in the local cache, as it has after its upload.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import httpx
from cluster.servers import PATIENCE, free_port
from cluster.service import Process, conditions

from tabletrace.semantics.resolving import stored_form
from tabletrace.settings import Settings
from tabletrace.store.store import Store
from tabletrace.tables.reading import read_tables
from tabletrace_migrations.upgrade import upgrade

WARMING_UPLOADS = 5


def orders(number: int) -> bytes:
    return f"country,freight\nGermany,{number}.50\nFrance,32.25\nSpain,4.00\n".encode()


def fill(folder: Path, count: int) -> None:
    """Stores copies of one table under different hashes, which spares reading a file for each."""
    with closing(Store(Settings(data_dir=folder))) as store, store.scratch() as scratch:
        upgrade(store.database)
        (file := Path(scratch, "orders.csv")).write_bytes(orders(0))
        (table,) = read_tables(file, Path(scratch))
        table = replace(table, inferred=stored_form(table))
        copies = [replace(table, path=Path(scratch, f"{n}.parquet"), content_hash=f"{n:064x}") for n in range(count)]
        for copy in copies:
            shutil.copy(table.path, copy.path)
            store.tables.create("default", [copy])
        store.cache.keep(copies)


def upload_seconds(client: httpx.Client, number: int) -> float:
    started = time.perf_counter()
    client.post("/v1/tables?filename=orders.csv", content=orders(number)).raise_for_status()
    return time.perf_counter() - started


def stored_tables(few: int = 300, many: int = 3000, rounds: int = 60) -> tuple[float, float, float]:
    """The median seconds of an upload with few and with many tables stored, and the median of their ratios."""
    with tempfile.TemporaryDirectory(prefix="tabletrace-stored-") as root, ExitStack() as running:
        clients = []
        for count in (few, many):
            fill(folder := Path(root, str(count)), count)
            port = free_port()
            service = Process(folder, ["serve", "--port", str(port)], {})
            running.callback(service.kill)
            service.ready()
            client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=PATIENCE, trust_env=False)
            clients.append(running.enter_context(client))
        pairs = [[upload_seconds(client, n) for client in clients] for n in range(WARMING_UPLOADS + rounds)]
    pairs = pairs[WARMING_UPLOADS:]
    with_few, with_many = map(statistics.median, zip(*pairs, strict=True))
    return with_few, with_many, statistics.median(second / first for first, second in pairs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="30 tables against 300")
    few, many, rounds = (30, 300, 20) if parser.parse_args().small else (300, 3000, 60)
    with_few, with_many, ratio = stored_tables(few, many, rounds)
    print(f"An upload with {few:,} tables stored {with_few * 1000:.0f} ms, with {many:,} {with_many * 1000:.0f} ms")
    print(f"Ratio {ratio:.2f} (wanted: 1), on {conditions()}")
