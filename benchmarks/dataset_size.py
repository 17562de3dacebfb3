"""CPU time of a warm question, through the service, on a dataset of 20 tables and on one of 300.

It also gives the size of the prompt that a model gets on each.

python -m benchmarks.dataset_size

Each pair of tables is a fact table of 2,000 rows and its dimension, with a model and a metric of their own.
"""

import random
import statistics
import string
import tempfile
import time
from pathlib import Path

from tests.app.running import Client, serving
from tests.scripted_model import ScriptedModel, decline, plan

SIZES = (20, 300)
ROUNDS = 8


def upload_pair(service: Client, word: str, rng: random.Random) -> list[str]:
    rows = (
        f"{row},2025-{rng.randint(1, 12):02}-{rng.randint(1, 28):02},{rng.randint(1, 3)},{rng.randint(1, 900)}\n"
        for row in range(2000)
    )
    facts = f"{word}_sale_id,sold_on,{word}_shop_id,amount\n{''.join(rows)}"
    shops = f"{word}_shop_id,region\n1,North\n2,South\n3,West\n"
    files = {f"{word}_sales.csv": facts, f"{word}_shops.csv": shops}
    return [service.upload(text.encode(), name)["id"] for name, text in files.items()]


def model_of(words: list[str]) -> dict[str, object]:
    models: dict[str, object] = {}
    for word in words:
        shop = f"{word}_shop"
        models[f"{word}_sales"] = {
            "time": "sold_on",
            "entities": {f"{word}_sale": {"type": "primary", "expr": f"{word}_sale_id"}, shop: f"{shop}_id"},
            "dimensions": {"sold_on": {"grain": "day"}},
            "measures": {f"{word}_amount": "amount"},
        }
        models[f"{shop}s"] = {
            "entities": {shop: {"type": "primary", "expr": f"{shop}_id"}},
            "dimensions": {"region": {}},
        }
    return {"models": models, "metrics": {f"{word}_revenue": f"{word}_amount" for word in words}}


def milliseconds(service: Client, body: dict[str, object]) -> float:
    started = time.process_time()
    job = service.post("/v1/jobs?wait=60", json=body | {"options": {"learn": False, "planner": "builtin"}}).json()
    assert job["result"]["outcome"] == "answered" and job["result"]["metrics"], job["result"]["answer"]
    return 1000 * (time.process_time() - started)


def main() -> None:
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=7)) for _ in range(max(SIZES) // 2)]
    first = words[0]
    asked: dict[str, dict[str, object]] = {
        "question": {"question": f"{first} revenue by region in March 2025"},
        "metric query": {"metric_query": {"metrics": [f"{first}_revenue"], "group_by": [f"{first}_shop__region"]}},
    }
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedModel([plan(decline("anything"))]) as model,
        serving(Path(folder), embeddings_model="none", llm_url=model.url) as service,
    ):
        table_ids = [table_id for word in words for table_id in upload_pair(service, word, rng)]
        datasets = {}
        for size in SIZES:
            made = service.post("/v1/datasets", json={"name": str(size), "table_ids": table_ids[:size]}).json()
            service.put(
                f"/v1/datasets/{made['id']}/semantic-model", json=model_of(words[: size // 2])
            ).raise_for_status()
            datasets[size] = {"dataset_id": made["id"]}
        for kind, body in asked.items():
            rounds = [[milliseconds(service, body | datasets[size]) for size in SIZES] for _ in range(ROUNDS + 1)]
            for size, (cold, *warm) in zip(SIZES, zip(*rounds, strict=True), strict=True):
                print(f"{kind}, {size} tables: {statistics.median(warm):.0f} ms warm, {cold:.0f} ms at first")
        for size in SIZES:
            options = {"options": {"learn": False, "effort": "fast"}}
            service.post("/v1/jobs?wait=60", json=asked["question"] | datasets[size] | options).raise_for_status()
            print(f"prompt, {size} tables: {len(model.requests[-1].text):,} characters")


if __name__ == "__main__":
    main()
