"""What one correction teaches a service, over HTTP: python benchmarks/learning.py URL [--verbose] [--decoys]

Every jargon question is asked before any feedback is sent. Each one that is answered wrongly is then corrected once,
with its values to two decimals and no plan. The right values come from plain SQL. The tables are deleted at the end.
`--decoys` instead sends each question a figure that is a little off, and counts the plans that are still trusted.
"""

import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import httpx
from learning_cases.tables import TABLES, csv_of

ROWS, LATER_ROWS = 1200, 1500


@dataclass(frozen=True)
class Asked:
    table: str
    question: str
    sql: str | None


@dataclass
class Case:
    asked: list[Asked] = field(default_factory=list)
    """The question to correct, then its siblings."""
    near_misses: list[Asked] = field(default_factory=list)


def read_cases() -> list[Case]:
    cases = []
    for block in (Path(__file__).parent / "learning_cases" / "questions.txt").read_text().split("\n\n")[1:]:
        head, *lines = block.splitlines()
        (table, selected), case = head.split(": ", 1), Case()
        for line in lines:
            question, *parts = line.removeprefix("! ").split(" | ")
            sql = "SELECT {} FROM {table} WHERE {}".format(*[selected, *parts][-2:], table=table) if parts else None
            (case.near_misses if line.startswith("!") else case.asked).append(Asked(table, question, sql))
        cases.append(case)
    return cases


def is_right(result: dict, rows: list[tuple] | None) -> bool:
    if rows is None or result["outcome"] != "answered":
        return rows is None and result["outcome"] != "answered"
    # A ranking's table also has the figure that ranked it.
    width = len(result["values"]) // len(result["table"]["rows"])
    found = sorted((row[:width] for row in result["table"]["rows"]), key=str)
    cells, wanted = [c for row in found for c in row], [c for row in sorted(rows, key=str) for c in row]
    return len(cells) == len(wanted) and all(
        isinstance(a, int | float) and abs(a - b) < 1e-4 if isinstance(b, float) else a == b
        for a, b in zip(cells, wanted, strict=True)
    )


class Service:
    def __init__(self, client: httpx.Client, folder: Path, verbose: bool) -> None:
        self.client, self.folder, self.verbose = client, folder, verbose
        self.truth = duckdb.connect()
        self.ids: dict[str, str] = {}

    def load(self, row_count: int) -> None:
        for name in TABLES:
            path = self.folder / f"{name}.csv"
            path.write_text(csv_of(name, row_count))
            self.truth.execute(f"CREATE OR REPLACE TABLE {name} AS FROM read_csv(?)", [str(path)])
            method, url = ("PUT", f"/v1/tables/{self.ids[name]}") if name in self.ids else ("POST", "/v1/tables")
            reply = self.client.request(method, url, params={"filename": path.name}, content=path.read_bytes())
            self.ids[name] = reply.raise_for_status().json()["id"]

    def expected(self, asked: Asked) -> list[tuple] | None:
        return self.truth.execute(asked.sql).fetchall() if asked.sql else None

    def ask(self, asked: Asked, label: str | None = None) -> tuple[dict, bool]:
        request = {"question": asked.question, "table_ids": [self.ids[asked.table]], "options": {"planner": "builtin"}}
        job = self.client.post("/v1/jobs?wait=120", json=request).raise_for_status().json()
        right = is_right(job["result"], self.expected(asked))
        if label and self.verbose and not right:
            result = job["result"]
            print(
                f"{label}: {asked.question} -> {result['answer'][:110]} ({result['planner']}, {result['confidence']})"
            )
        return job, right

    def correct(self, job: dict, asked: Asked) -> dict:
        values = [round(v, 2) if isinstance(v, float) else v for row in self.expected(asked) for v in row]
        reply = self.client.post(f"/v1/jobs/{job['id']}/feedback", json={"correct": False, "expected": values})
        learned = reply.raise_for_status().json()
        if self.verbose and not learned["trusted"]:
            print(f"untrusted: {asked.question} -> {learned['detail']}")
        return learned


def measure(service: Service) -> None:
    cases, counts, seconds = read_cases(), Counter(), []
    service.load(ROWS)
    first = [(case, *service.ask(case.asked[0])) for case in cases]
    wrong = [(case, job) for case, job, right in first if not right]
    counts["before"] = sum(service.ask(sibling)[1] for case, _ in wrong for sibling in case.asked[1:])
    misses = [miss for case, _ in wrong for miss in case.near_misses]
    counts["misses before"] = sum(service.ask(miss)[1] for miss in misses)
    for case, job in wrong:
        started = time.monotonic()
        learned = service.correct(job, case.asked[0])
        seconds.append(time.monotonic() - started)
        counts.update(found=learned["found"], trusted=learned["trusted"])
    counts["same"] = sum(service.ask(case.asked[0], "same")[1] for case, _ in wrong)
    near = [service.ask(miss, "near miss") for miss in misses]
    siblings = [service.ask(sibling, "sibling") for case, _ in wrong for sibling in case.asked[1:-1]]
    service.load(LATER_ROWS)
    siblings += [service.ask(case.asked[-1], "new version") for case, _ in wrong]

    def confidently_wrong(answers: list[tuple[dict, bool]]) -> int:
        results = (job["result"] for job, right in answers if not right)
        return sum(result["outcome"] == "answered" and result["confidence"] >= 0.8 for result in results)

    for name, count, total in (
        ("questions first answered wrongly", len(wrong), len(cases)),
        ("  a plan was found", counts["found"], len(wrong)),
        ("  and trusted", counts["trusted"], len(wrong)),
        ("  right when asked again", counts["same"], len(wrong)),
        ("siblings right before", counts["before"], len(siblings)),
        ("siblings right after", sum(right for _, right in siblings), len(siblings)),
        ("  wrong at confidence >= 0.8", confidently_wrong(siblings), len(siblings)),
        ("near misses given a confirmed plan", sum(bool(j["result"]["confirmed_skill"]) for j, _ in near), len(near)),
        ("  right before", counts["misses before"], len(near)),
        ("  right after", sum(right for _, right in near), len(near)),
        ("  wrong at confidence >= 0.8", confidently_wrong(near), len(near)),
    ):
        print(f"{name:36}{count:4} of {total:<4}{100 * count / total:6.1f}%")
    print(f"seconds a correction: median {statistics.median(seconds):.2f}, most {max(seconds):.2f}")


def measure_decoys(service: Service) -> None:
    service.load(ROWS)
    draw, counts = random.Random(0), Counter()
    for asked in (case.asked[0] for case in read_cases()):
        (value, *others), *_ = service.expected(asked)
        if others or isinstance(value, str):
            continue
        factor = 1 + draw.choice((-1, 1)) * draw.uniform(0.03, 0.2)
        feedback = {"correct": False, "expected": [round(value * factor, 2 if isinstance(value, float) else None)]}
        url = f"/v1/jobs/{service.ask(asked)[0]['id']}/feedback"
        learned = service.client.post(url, json=feedback).raise_for_status().json()
        service.client.delete(url).raise_for_status()
        counts.update(sent=1, found=learned["found"], trusted=learned["trusted"])
    print(f"{counts['sent']} decoys: a plan was found for {counts['found']}, and trusted for {counts['trusted']}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    with httpx.Client(base_url=sys.argv[1], timeout=180, trust_env=False) as http, tempfile.TemporaryDirectory() as at:
        served = Service(http, Path(at), "--verbose" in sys.argv)
        try:
            (measure_decoys if "--decoys" in sys.argv else measure)(served)
        finally:
            for table_id in served.ids.values():
                http.delete(f"/v1/tables/{table_id}")
