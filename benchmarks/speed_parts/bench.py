"""What the parts share: generated files, bare DuckDB, and an embedded service with its three interfaces."""

import os
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from pathlib import Path

import duckdb
import httpx
from cluster.servers import free_port, until

from tabletrace.client import Client

SALES = """
SELECT i + 1 AS order_id, DATE '2020-01-01' + CAST(hash(i, 1) % 1500 AS INTEGER) AS order_date,
    ['North', 'South', 'East', 'West'][CAST(1 + hash(i, 2) % 4 AS INTEGER)] AS region,
    ['France', 'Germany', 'Spain', 'Japan', 'Brazil', 'Canada'][CAST(1 + hash(i, 3) % 6 AS INTEGER)] AS country,
    'Customer ' || hash(i, 4) % 50000 AS customer, 'Product ' || hash(i, 5) % 500 AS product,
    CAST(1 + hash(i, 6) % 20 AS INTEGER) AS quantity, CAST(hash(i, 7) % 100000 / 100 AS DECIMAL(9, 2)) AS price,
    CAST(hash(i, 8) % 30 / 100 AS DECIMAL(3, 2)) AS discount,
    CAST(hash(i, 9) % 1000000 / 100 AS DECIMAL(12, 2)) AS amount
FROM range({first}, {first} + {rows}) t(i)
"""
SMALL_ROWS = 1_000
WAIT = {"wait": 120}

_PACKAGES = ("src", "app", "workers", "migrations")


class Program:
    """The `tabletrace` command of this checkout or of another, with default settings."""

    def __init__(self, folder: Path, checkout: Path | None = None) -> None:
        ignored = ("TABLETRACE_", "PYTHONDONTWRITEBYTECODE")
        self._environment = {name: value for name, value in os.environ.items() if not name.startswith(ignored)}
        self._environment |= {"TABLETRACE_DATA_DIR": str(folder), "TABLETRACE_EMBEDDINGS_MODEL": "none"}
        if checkout:
            self._environment["PYTHONPATH"] = os.pathsep.join(str(checkout / each) for each in _PACKAGES)

    def start(self, *arguments: object, **how: object) -> subprocess.Popen:
        command = [sys.executable, "-m", "tabletrace_app", *map(str, arguments)]
        return subprocess.Popen(command, env=self._environment, **how)

    def run(self, *arguments: object) -> None:
        if self.start(*arguments, stdout=subprocess.DEVNULL).wait():
            raise RuntimeError(f"tabletrace {arguments[0]} failed")


class Service:
    def __init__(self, program: Program, cleanup: ExitStack) -> None:
        port = free_port()
        self._process = program.start("serve", "--port", port, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        cleanup.callback(self._process.wait)
        cleanup.callback(self._process.terminate)
        url = f"http://127.0.0.1:{port}"
        self.http = cleanup.enter_context(httpx.Client(base_url=url, timeout=900, trust_env=False))
        self.client = Client(url, key="", http=self.http)
        until(self._is_ready, "the service to start")

    def _is_ready(self) -> bool:
        if self._process.poll() is not None:
            raise RuntimeError("the service did not start")
        try:
            return self.http.get("/readyz").is_success
        except httpx.TransportError:
            return False

    def call(self, method: str, path: str, **request: object) -> dict:
        return self.http.request(method, path, **request).raise_for_status().json()

    def upload(self, path: Path) -> dict:
        with path.open("rb") as file:
            content = iter(partial(file.read, 2**20), b"")
            return self.call("POST", "/v1/tables", params={"filename": path.name}, content=content)

    def job(self, **body: object) -> dict:
        job = self.call("POST", "/v1/jobs", params=WAIT, json=body)
        assert job["status"] == "succeeded", job
        return job

    def ask(self, table_id: str, question: str) -> dict:
        return self.job(question=question, table_ids=[table_id])

    def cpu_seconds(self) -> float:
        """Linux only, like the next."""
        fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_gigabytes(self) -> float:
        return int(Path(f"/proc/{self._process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1e6


@dataclass(frozen=True)
class Sales:
    """One table as a file, in the service, and in bare DuckDB."""

    label: str
    path: Path
    id: str
    duck: duckdb.DuckDBPyConnection
    rounds: int

    def sql(self, statement: str) -> list[tuple]:
        return self.duck.execute(statement).fetchall()


class Bench:
    def __init__(self, folder: Path, cleanup: ExitStack, large_rows: int, earlier: Path | None) -> None:
        self.folder, self.large_rows, self.earlier = folder, large_rows, earlier
        self.share = min(1, large_rows / 1_000_000)
        """What other counts are scaled by, in a trial with fewer rows."""
        self.duck = self._connect(cleanup)
        self.notes: list[str] = []
        self._cleanup, self._numbers = cleanup, count(1)
        self._sales: dict[int, Sales] = {}

    @staticmethod
    def _connect(cleanup: ExitStack) -> duckdb.DuckDBPyConnection:
        return cleanup.enter_context(duckdb.connect()).execute("SET enable_progress_bar = false")

    def program(self, checkout: Path | None = None) -> Program:
        return Program(self.folder / f"data{next(self._numbers)}", checkout)

    def new_service(self, checkout: Path | None = None) -> Service:
        return Service(self.program(checkout), self._cleanup)

    @cached_property
    def service(self) -> Service:
        return self.new_service()

    def file(self, query: str, name: str = "sales") -> Path:
        """The query's `{first}` differs each time, so that nothing is known of the file yet."""
        number = next(self._numbers)
        (folder := self.folder / f"file{number}").mkdir()
        self.duck.execute(f"COPY ({query.replace('{first}', str(number))}) TO ?", [str(folder / f"{name}.csv")])
        return folder / f"{name}.csv"

    def sales_file(self, rows: int, name: str = "sales") -> Path:
        return self.file(SALES.replace("{rows}", str(rows)), name)

    def sales(self, rows: int) -> Sales:
        if rows not in self._sales:
            path, duck = self.sales_file(rows), self._connect(self._cleanup)
            duck.execute("CREATE TABLE sales AS FROM read_csv(?)", [str(path)])
            rounds = max(1, round(self.share * (15 if rows <= SMALL_ROWS else 5)))
            self._sales[rows] = Sales(f"{rows:,} rows", path, self.service.upload(path)["id"], duck, rounds)
        return self._sales[rows]

    def both_sizes(self) -> list[Sales]:
        return [self.sales(SMALL_ROWS), self.sales(self.large_rows)]

    def scaled(self, number: int) -> int:
        return max(1, round(self.share * number))
