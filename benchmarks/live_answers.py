"""The same requests imported and live: python -m benchmarks.live_answers FOLDER URL [URL...]

FOLDER has `dataset.json`, `semantic_manifest.json`, `metric_queries.jsonl` and `cases.jsonl`. Each URL is a source
whose default schema has its tables. The first is imported, and each is made a live dataset. Differences are printed.
With `--draft`, each dataset has the model that is drafted from its own tables, and only the questions are asked.
"""

import argparse
import json
import math
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit

from tests.app.running import Client, serving

from tabletrace.query.metrics.request import MetricQuery
from tabletrace.sources.live import pool


def counting_queries() -> list[str]:
    """A list to which each query that is sent to a live source is added."""
    sent, rows = [], pool._Session.rows
    pool._Session.rows = lambda session, sql, seconds: sent.append(sql) or rows(session, sql, seconds)
    return sent


def dataset(service: Client, url: str, mode: str, **fields: object) -> str:
    source = service.post("/v1/admin/sources", json={"name": f"{mode} {time.time()}", "url": url}).json()
    reply = service.post("/v1/datasets", json={**fields, "source_id": source.get("id"), "mode": mode}, timeout=None)
    return reply.json()["id"] if reply.is_success else sys.exit(f"{source} {reply.text}")


def ask(service: Client, dataset_id: str, request: dict) -> dict:
    job = service.post("/v1/jobs", params={"wait": 60}, json={"dataset_id": dataset_id, **request}).json()
    while job.get("status") in ("queued", "running"):
        job = service.get(f"/v1/jobs/{job['id']}", params={"wait": 60}).json()
    return job.get("result") or {"outcome": "failed", "answer": str(job.get("error") or job)}


def same(one: object, other: object) -> bool:
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    if type(one) in (int, float) and type(other) in (int, float):
        return math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-9)
    return one == other


def verdict(imported: dict, live: dict) -> str:
    answered = [each["outcome"] == "answered" for each in (imported, live)]
    if "failed" in (imported["outcome"], live["outcome"]):
        return "failed"
    if all(answered):
        sides = ([each["values"], each["table"]["rows"]] for each in (imported, live))
        return "same values" if same(*sides) else "other values"
    return "answered only " + ("imported" if answered[0] else "live") if any(answered) else "answered by neither"


def requests(folder: Path, draft: bool) -> list[tuple[str, str, dict]]:
    queries, cases = (
        [json.loads(line) for line in (folder / name).read_text().splitlines()]
        for name in ("metric_queries.jsonl", "cases.jsonl")
    )
    found = [
        ("metric queries", each["id"], {"metric_query": {field: each[field] for field in MetricQuery.model_fields}})
        for each in queries * (not draft)
    ]
    for each in cases:
        options = {"learn": False, "today": each.get("today")}
        found.append(("questions", each["id"], {"question": each["question"], "options": options}))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("urls", nargs="+")
    parser.add_argument("--draft", action="store_true")
    parser.add_argument("--sample-rows", type=int, default=50_000, help="TABLETRACE_SOURCE_SAMPLE_ROWS")
    given = parser.parse_args()
    settings = {"source_hosts": [urlsplit(url).netloc.rpartition("@")[2] for url in given.urls]}
    settings |= {"source_sample_rows": given.sample_rows, "embeddings_model": "none"}
    sent, asked, differs = counting_queries(), requests(given.folder, given.draft), False
    with tempfile.TemporaryDirectory() as scratch, serving(Path(scratch), **settings) as service:

        def made(url: str, mode: str) -> str:
            dataset_id = dataset(service, url, mode, **json.loads((given.folder / "dataset.json").read_text()))
            path = f"/v1/datasets/{dataset_id}/semantic-model"
            manifest = given.folder / "semantic_manifest.json"
            model = service.get(f"{path}/draft").raise_for_status().content if given.draft else manifest.read_bytes()
            service.put(path, content=model).raise_for_status()
            return dataset_id

        imported = made(given.urls[0], "import")
        expected = [ask(service, imported, request) for _, _, request in asked]
        for url in given.urls:
            live, counts, queries = made(url, "live"), Counter(), []
            for (kind, name, request), theirs in zip(asked, expected, strict=True):
                sent.clear()
                counts[kind, found := verdict(theirs, mine := ask(service, live, request))] += 1
                queries += [len(sent)] * (mine["outcome"] == "answered")
                if found not in ("same values", "answered by neither"):
                    differs = True
                    print(f"{name}: {found}\n    imported: {theirs['answer'][:300]}\n    live: {mine['answer'][:300]}")
            print(f"Live on {urlsplit(url).scheme}:", *(f"  {a}, {b}: {n}" for (a, b), n in counts.items()), sep="\n")
            print(f"  queries for an answer: median {statistics.median(queries):g}, most {max(queries)}")
    sys.exit(differs)


if __name__ == "__main__":
    main()
