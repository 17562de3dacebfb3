"""Replays answers without a planner: python benchmarks/saved_questions.py CASES.jsonl [--url URL]

Each case is asked. Each answer, right or wrong, is then saved and run, read from the saved question's own address, and
computed from its `sql` in a plain DuckDB that has read the same CSV files. With no URL it starts a service of its own.
It exits with 1 if anything differs.
"""

import argparse
import math
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import date
from decimal import Decimal
from pathlib import Path

import duckdb
import httpx

from tabletrace.evaluation.cases import Case, read_cases
from tabletrace.plans.sql import quoted
from tabletrace.tables.values import to_json

WAIT = {"wait": 600}
CHECKS = ("run", "result", "sql")


@contextmanager
def own_service() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        kept = {name: value for name, value in os.environ.items() if not name.endswith(("DATABASE_URL", "REDIS_URL"))}
        settings = {"TABLETRACE_DATA_DIR": folder, "TABLETRACE_LOG_LEVEL": "warning"}
        command = [sys.executable, "-m", "tabletrace_app", "serve", "--port", "0"]
        with subprocess.Popen(command, env=kept | settings, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = re.search(r"http://\S+", server.stdout.readline())
                yield address[0] if address else sys.exit("The service did not start.")
            finally:
                server.terminate()


class Bench:
    def __init__(self, http: httpx.Client, made: ExitStack) -> None:
        self.http, self.made = http, made
        self.plain = duckdb.connect()
        self.tables: dict[Path, dict] = {}
        self.loaded: dict[str, dict] = {}
        self.counts: Counter[str] = Counter()

    def table(self, path: Path, case: Case) -> dict:
        if path not in self.tables:
            query = {"filename": path.name, **case.hints.model_dump(exclude_defaults=True)}
            reply = self.http.post("/v1/tables", params=query, content=path.read_bytes()).raise_for_status()
            self.made.callback(self.http.delete, reply.headers["location"], params={"jobs": True})
            self.tables[path] = reply.json()
        return self.tables[path]

    def check(self, case: Case) -> dict[str, str | None]:
        """For each check, what went wrong. Empty for a case that is not answered."""
        today = {"today": str(case.today or date.today())}
        ids = [self.table(path, case)["id"] for path in case.tables]
        options = {"learn": False, "min_confidence": 0, **today}
        body = {"question": case.question, "task": case.task, "table_ids": ids, "options": options}
        job = self.http.post("/v1/jobs", params=WAIT, json=body).raise_for_status().json()
        if not job["result"] or job["result"]["outcome"] != "answered":
            return {}
        whole = self.http.get(f"/v1/jobs/{job['id']}/result").raise_for_status().json()
        faults = {"sql": self.sql_fault(case, job["result"]["sql"], whole)}
        saved = self.http.post("/v1/saved-questions", json={"job_id": job["id"], "name": case.id})
        if not saved.is_success:
            return faults | dict.fromkeys(("run", "result"), saved.text)
        path = saved.headers["location"]
        self.made.callback(self.http.delete, path)
        self.counts["with parameters"] += bool(saved.json()["parameters"])
        self.counts["with relative dates"] += any(each["relative"] for each in saved.json()["parameters"])
        run = self.http.post(f"{path}/runs", params=WAIT, json=today).raise_for_status().json()
        self.counts["model calls in runs"] += run["usage"]["model_calls"]
        is_same = run["result"] and run["result"]["values"] == job["result"]["values"]
        faults["run"] = None if is_same and not run["usage"]["model_calls"] else str(run["error"] or run["result"])
        result = self.http.get(f"{path}/result", params=today)
        faults["result"] = None if result.json().get("rows") == whole["rows"] else result.text
        return faults

    def sql_fault(self, case: Case, sql: str, whole: dict) -> str | None:
        try:
            for path in case.tables:
                if self.tables[path] != self.loaded.get(name := self.tables[path]["name"]):
                    load = f"CREATE OR REPLACE TABLE {quoted(name)} AS FROM read_csv(?, sample_size = -1)"
                    self.plain.execute(load, [str(path)])
                    self.loaded[name] = self.tables[path]
            rows = self.plain.execute(sql).fetchall()
        except duckdb.Error as error:
            return str(error)
        kinds = [column["type"] for column in whole["columns"]]
        is_same = len(rows) == len(whole["rows"]) and all(
            len(theirs) == len(kinds) and all(map(same, ours, theirs, kinds))
            for ours, theirs in zip(whole["rows"], rows, strict=True)
        )
        return None if is_same else f"{rows[:3]} is not {whole['rows'][:3]}"


def same(ours: object, theirs: object, kind: str) -> bool:
    """Doubles may differ in their last digits, and a month comes back as its first day."""
    if kind in ("integer", "decimal") and isinstance(ours, int | float) and isinstance(theirs, int | float | Decimal):
        return math.isclose(ours, theirs, rel_tol=1e-11, abs_tol=1e-12)
    return to_json(theirs, kind) in (ours, f"{ours}-01" if kind == "date" else ours)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--url", help="A running service. What is made there is deleted afterwards.")
    parser.add_argument("--key", default=os.environ.get("TABLETRACE_API_KEY"), help="A member's or an admin's key.")
    arguments = parser.parse_args()
    cases, answered, passed = read_cases(arguments.cases), 0, Counter()
    with ExitStack() as made:
        url = arguments.url or made.enter_context(own_service())
        headers = {"Authorization": f"Bearer {arguments.key}"} if arguments.url and arguments.key else {}
        bench = Bench(made.enter_context(httpx.Client(base_url=url, headers=headers, timeout=660)), made)
        for case in cases:
            faults = bench.check(case)
            answered += bool(faults)
            for check, fault in faults.items():
                passed[check] += fault is None
                if fault:
                    print(f"{case.id} {check}: {fault[:300]}")
    print(f"{len(cases)} cases, {answered} answered")
    for check in CHECKS:
        print(f"  same values from the {check}: {passed[check]} of {answered}")
    for name, count in bench.counts.items():
        print(f"  {name}: {count}")
    return int(not answered or any(passed[check] < answered for check in CHECKS))


if __name__ == "__main__":
    sys.exit(main())
