import json
from pathlib import Path

from tabletrace.plans.connection import Connection
from tabletrace.query.metrics.compiling import compile_metric_query
from tabletrace.query.metrics.request import MetricQuery

RECORDED = (Path(__file__).parent / "metricflow_rows.jsonl").read_text().splitlines()


def test_the_rows_that_groups_note_are_those_that_a_second_scan_finds(imported, bikes, engine, monkeypatch):
    reads, arrays = [], Connection.arrays
    monkeypatch.setattr(Connection, "arrays", lambda *given: reads.append(given) or arrays(*given))
    for line in RECORDED[:: len(RECORDED) // 20]:
        plan = compile_metric_query(MetricQuery(**json.loads(line)["query"]), imported.model, bikes).plan
        with engine.open(bikes) as run:
            noted = run.execute(plan)
        count = len(reads)
        with engine.open(bikes) as run:
            # Groups that were computed for another purpose have noted nothing.
            run.size(plan.steps)
            scanned = run.execute(plan)
        assert (noted.evidence, noted.sql) == (scanned.evidence, scanned.sql) and len(reads) == count, line
    assert len(reads) >= 10
