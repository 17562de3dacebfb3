"""Answers metric queries with MetricFlow on DuckDB, one JSON line for each. `metric_queries.py` starts it."""

import json
import logging
import sys
import time
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import duckdb
from metricflow.engine.metricflow_engine import MetricFlowEngine, MetricFlowQueryRequest
from metricflow.protocols.sql_client import SqlEngine
from metricflow.sql.render.duckdb_renderer import DuckDbSqlPlanRenderer
from metricflow_semantics.model.dbt_manifest_parser import parse_manifest_from_dbt_generated_manifest
from metricflow_semantics.model.semantic_manifest_lookup import SemanticManifestLookup


def database(folder: Path, manifest: dict) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"threads": 1})
    connection.execute("SET TimeZone = 'UTC'")
    relation = manifest["semantic_models"][0]["node_relation"]
    if relation.get("database"):
        connection.execute(f'ATTACH \':memory:\' AS "{relation["database"]}"; USE "{relation["database"]}"')
    connection.execute(f'CREATE SCHEMA IF NOT EXISTS "{relation["schema_name"]}"; USE "{relation["schema_name"]}"')
    for path in sorted((folder / "tables").glob("*.csv")):
        connection.execute(f'CREATE TABLE "{path.stem}" AS FROM read_csv(?, sample_size = -1)', [str(path)])
    return connection


def plain(value: object) -> object:
    return value.isoformat()[:19].removesuffix("T00:00:00") if hasattr(value, "isoformat") else float(value)


def main(folder: Path) -> None:
    logging.disable()
    text = (folder / "semantic_manifest.json").read_text()
    connection = database(folder, json.loads(text))
    client = SimpleNamespace(sql_engine_type=SqlEngine.DUCKDB, sql_plan_renderer=DuckDbSqlPlanRenderer())
    engine = MetricFlowEngine(SemanticManifestLookup(parse_manifest_from_dbt_generated_manifest(text)), client)
    for line in sys.stdin:
        query, start = json.loads(line), time.process_time()
        first, last = (query.get(end) and datetime.fromisoformat(query[end]) for end in ("start_time", "end_time"))
        request = MetricFlowQueryRequest.create(
            metric_names=query["metrics"],
            group_by_names=query.get("group_by"),
            where_constraints=query.get("where") or None,
            time_constraint_start=first,
            time_constraint_end=last,
            order_by_names=query.get("order_by"),
            limit=query.get("limit"),
        )
        try:
            sql = engine.explain(request).sql_statement.sql
            # Fetching a time with its zone would need another package.
            found = connection.sql(sql)
            casts = (
                f'CAST("{c}" AS TIMESTAMP)' if "ZONE" in str(t) else f'"{c}"'
                for c, t in zip(found.columns, found.types, strict=True)
            )
            rows = found.project(", ".join(casts)).fetchall()
            reply = {"columns": found.columns, "rows": rows, "seconds": time.process_time() - start}
        except Exception as error:
            reply = {"error": " ".join(str(error).split())[:400]}
        print(json.dumps(reply, default=plain), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
