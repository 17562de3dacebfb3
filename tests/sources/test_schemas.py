"""A source's whole schema as a dataset, read and refreshed from one snapshot."""

import pytest
from tests.app.running import refused, serving

from tabletrace.sources import reading


@pytest.fixture
def service(tmp_path, source):
    with serving(tmp_path, **source.allowed) as client:
        yield client


def test_a_schema_comes_with_its_keys_and_is_read_and_refreshed_from_one_snapshot(service, source, monkeypatch):
    source.run(
        *["PRAGMA journal_mode = WAL"] * (source.kind == "sqlite"),
        "CREATE TABLE buyers (id INT PRIMARY KEY)",
        "CREATE TABLE sales (id INT PRIMARY KEY, who INT, FOREIGN KEY (who) REFERENCES buyers (id))",
        *["COMMENT ON TABLE sales IS 'What was sold'"] * (source.kind == "postgresql"),
        *["ALTER TABLE sales COMMENT 'What was sold'"] * (source.kind == "mysql"),
    )
    stage, written = reading.stage, []

    def stage_while_the_source_changes(*arguments):
        staged, number = stage(*arguments), len(written)
        written.append(source.run(f"INSERT INTO buyers VALUES ({number})", f"INSERT INTO sales VALUES ({number}, 0)"))
        return staged

    def tables():
        return [service.get(f"/v1/tables/{each['id']}").json() for each in dataset["tables"]]

    monkeypatch.setattr(reading, "stage", stage_while_the_source_changes)
    source_id = service.post("/v1/admin/sources", json={"name": "shop", "url": source.url}).json()["id"]
    body = {"name": "shop", "source_id": source_id, "refresh_seconds": 3600}
    refused(service.post("/v1/datasets", json=body | {"tables": ["sales", "gone"]}), 422, "source_table_missing")
    assert service.get("/v1/tables").json()["items"] == []
    dataset = service.post("/v1/datasets", json=body).raise_for_status().json()
    path, (buyers, sales) = f"/v1/datasets/{dataset['id']}", tables()

    assert (buyers["row_count"], sales["row_count"], dataset["refresh_seconds"]) == (0, 0, 3600)
    assert [(key["column"], key["table"]) for key in sales["definitions"]["keys"]] == [("who", buyers["id"])]
    assert sales["definitions"]["description"] == (None if source.kind == "sqlite" else "What was sold")
    service.post(f"{path}/refresh").raise_for_status()
    assert [each["row_count"] for each in tables()] == [2, 2]
    service.post(f"/v1/tables/{sales['id']}/refresh").raise_for_status()
    assert [each["row_count"] for each in tables()] == [4, 4]

    source.run("DROP TABLE sales")
    refused(service.post(f"{path}/refresh"), 422, "source_table_missing")
    assert [each["row_count"] for each in tables()] == [4, 4]
    assert service.get(path).json()["error"]["code"] == "source_table_missing"
    member = service.acting_as("default", "member")
    refused(member.post("/v1/datasets", json=body), 403, "role_required")
    refused(member.patch(path, json={"refresh_seconds": None}), 403, "role_required")


def test_instants_are_read_in_utc_whatever_the_sources_own_zone(tmp_path, postgresql):
    postgresql.run("CREATE SCHEMA log", "CREATE TABLE log.visits AS SELECT timestamptz '2025-01-01 23:30+00' AS seen")
    postgresql.set_zone("Asia/Tokyo")
    with serving(tmp_path, **postgresql.allowed) as service:
        source_id = service.post("/v1/admin/sources", json={"name": "log", "url": postgresql.url}).json()["id"]
        dataset = service.post("/v1/datasets", json={"name": "log", "source_id": source_id, "schema": "log"}).json()
        service.post(f"/v1/datasets/{dataset['id']}/refresh").raise_for_status()
        rows = service.get(f"/v1/tables/{dataset['tables'][0]['id']}/rows").json()
    assert (rows["items"], rows["version"]) == ([["2025-01-01T23:30:00"]], 1)
