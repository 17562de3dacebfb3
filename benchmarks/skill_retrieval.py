"""Retrieval from 50,000 skills against a bare NumPy scan: python benchmarks/skill_retrieval.py [EMPTY_DATABASE_URL]

Triggers are random outlines and vectors are random, 384 wide. Retrieval is the whole call: catching up with the
database, dense and BM25 scores for both polarities, and reading the six skills. The scan is a product and an argmax
over the same 50,000. The skills are spread over the five operations, or are all in the question's own.
"""

import random
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import get_args

import numpy as np

from tabletrace.evaluation.cases import read_cases
from tabletrace.question import Operation
from tabletrace.settings import Settings
from tabletrace.skills.embeddings import Embedding
from tabletrace.skills.outlines import outline
from tabletrace.skills.skill import Draft, Skill
from tabletrace.store.bank_edit import BankEdit
from tabletrace.store.column_types import now
from tabletrace.store.schema import skills, workspaces
from tabletrace.store.skill_search import SearchTerms
from tabletrace.store.store import Store
from tabletrace_migrations.upgrade import upgrade

SKILLS = 50_000
QUESTIONS = 200
CHANCE = random.Random(1)
WRITTEN = sorted(Path(__file__).parents[1].glob("training/written/*/cases.jsonl"))[:10]
WORDS = [word for file in WRITTEN for case in read_cases(file) for word in outline(case.question).split()]


def trigger() -> str:
    return outline(" ".join(CHANCE.choices(WORDS, k=CHANCE.randint(5, 12))))


def unit_vectors(count: int, seed: int) -> np.ndarray:
    vectors = np.random.default_rng(seed).standard_normal((count, 384), dtype=np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def fill(store: Store, workspace: str, vectors: np.ndarray, operations: tuple[str, ...]) -> None:
    model = Skill(id="", operation="lookup", polarity="failed", rule="Count the rows.", embedding_model="random")
    shared = dict(model) | {"workspace_id": workspace, "revision": 1, "pardoned": 0, "fingerprint": ""}
    shared |= {"created_at": now(), "updated_at": now()}
    rows = [
        shared
        | {"id": f"skl_{workspace}{place}", "trigger": trigger(), "vector": vector.tobytes()}
        | {"operation": CHANCE.choice(operations), "polarity": CHANCE.choice(("successful", "failed"))}
        for place, vector in enumerate(vectors)
    ]
    with store.database.writing() as connection:
        connection.execute(workspaces.insert().values(id=workspace, name=workspace, created_at=now(), skill_revision=1))
        connection.execute(skills.insert(), rows)


def probe(vector: np.ndarray) -> SearchTerms:
    text, embedding = trigger(), Embedding("random", vector)
    return SearchTerms(text, embedding, text, embedding)


def measure(reader: Store, writer: Store, workspace: str, operations: tuple[str, ...]) -> None:
    vectors, queries = unit_vectors(SKILLS, 1), unit_vectors(QUESTIONS, 2)
    fill(writer, workspace, vectors, operations)
    started = time.perf_counter()
    reader.skill_search.retrieve(workspace, probe(queries[0]), "lookup")
    loading, retrievals, scans = time.perf_counter() - started, [], []
    for asked in map(probe, queries):
        started = time.perf_counter()
        reader.skill_search.retrieve(workspace, asked, "lookup")
        retrievals.append(time.perf_counter() - started)
    # Not in turns, since the scan leaves BLAS's threads spinning.
    for query in queries:
        started = time.perf_counter()
        (vectors @ query).argmax()
        scans.append(time.perf_counter() - started)
    retrieval, scan = statistics.median(retrievals), statistics.median(scans)

    asked = probe(queries[1])
    draft = Draft(operation="lookup", polarity="successful", trigger=asked.outline, rule="Keep the named rows.")
    with writer.database.writing() as connection:
        added = BankEdit(connection, workspace).add(draft, "active", embedding=asked.outline_embedding)
    started = time.perf_counter()
    assert reader.skill_search.retrieve(workspace, asked, "lookup").successful[0].skill.id == added.id
    print(
        f"{len(operations)} operation(s): retrieval {retrieval * 1000:.2f} ms, scan {scan * 1000:.2f} ms, "
        f"ratio {retrieval / scan:.2f}. Another store's new skill is retrieved after "
        f"{(time.perf_counter() - started) * 1000:.0f} ms. The first load takes {loading:.1f} s."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(data_dir=Path(folder), database_url=(sys.argv[1:] or [None])[0], embeddings_model="none")
        with closing(Store(settings)) as one, closing(Store(settings)) as another:
            upgrade(one.database)
            measure(one, another, "spread", get_args(Operation))
            measure(one, another, "together", ("lookup",))
