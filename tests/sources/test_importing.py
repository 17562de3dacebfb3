"""Sources over HTTP: register, import, refresh, and keep the credentials in."""

import logging
import secrets
from contextlib import closing

import pytest
import sqlalchemy as sa
from tests.app.running import refused, serving, until

from tabletrace.settings import Settings
from tabletrace.sources.errors import SourceError
from tabletrace.store.store import Store
from tabletrace_migrations.upgrade import upgrade
from tabletrace_workers.importer import Importer

KEY, OTHER_KEY = "k" * 32, "o" * 32


@pytest.fixture(scope="module")
def service(source, tmp_path_factory):
    settings = {**source.allowed, "source_keys": [KEY], "source_min_refresh_seconds": 2}
    with serving(tmp_path_factory.mktemp("data"), **settings) as client:
        yield client


@pytest.fixture
def source_id(service, source):
    return made(service.post("/v1/admin/sources", json={"name": "shop", "url": source.url}))["id"]


def made(reply):
    assert reply.status_code == 201, reply.text
    return reply.json()


def imported(service, source_id, **body):
    return made(service.post(f"/v1/admin/sources/{source_id}/imports", json=body))


def rows(service, table_id, **query):
    return service.get(f"/v1/tables/{table_id}/rows", params=query).json()["items"]


def test_foreign_keys_become_keys_in_whichever_order_the_tables_come(service, source, source_id):
    source.run(
        "CREATE TABLE people (id INTEGER PRIMARY KEY, city VARCHAR(9))",
        "CREATE TABLE goods (id INTEGER PRIMARY KEY, size INTEGER, UNIQUE (id, size))",
        "CREATE TABLE sales (buyer INTEGER, what INTEGER, size INTEGER, FOREIGN KEY (buyer) REFERENCES people (id), "
        "FOREIGN KEY (what) REFERENCES goods (id), FOREIGN KEY (what, size) REFERENCES goods (id, size))",
        "CREATE VIEW cities AS SELECT city FROM people",
    )
    listed = service.get(f"/v1/admin/sources/{source_id}/tables").json()["items"]
    assert {"name": "sales", "kind": "table"} in listed and {"name": "cities", "kind": "view"} in listed

    people, sales, goods, _ = (
        imported(service, source_id, table=name, name=f"my {name}")["table_id"]
        for name in ("people", "sales", "goods", "cities")
    )

    table = service.get(f"/v1/tables/{sales}").json()
    assert table["definitions"]["keys"] == [
        {"column": "buyer", "table": people, "references": "id", "origin": "catalogue"},
        {"column": "what", "table": goods, "references": "id", "origin": "catalogue"},
    ]
    assert "foreign_key_skipped" in [note["code"] for note in table["notes"]]
    service.patch(f"/v1/tables/{sales}", json={"keys": []})
    assert service.post(f"/v1/tables/{sales}/refresh").json()["definitions"]["keys"] == []


def test_a_table_in_another_schema_brings_its_comments_and_keys(service, source, source_id):
    if source.kind != "postgresql":
        missing = service.post(f"/v1/admin/sources/{source_id}/imports", json={"table": "t", "schema": "hr"})
        assert "no schema 'hr'" in refused(missing, 422, "source_table_missing")
        return
    source.run(
        "CREATE SCHEMA hr; CREATE TABLE sites (id int PRIMARY KEY); CREATE TABLE hr.staff (site int REFERENCES sites)",
        "COMMENT ON TABLE hr.staff IS 'Everyone'; COMMENT ON COLUMN hr.staff.site IS 'Where they work'",
    )
    sites = imported(service, source_id, table="sites", schema="public")["table_id"]
    staff = imported(service, source_id, table="staff", schema="hr")["table_id"]

    definitions = service.get(f"/v1/tables/{staff}").json()["definitions"]
    assert (definitions["description"], definitions["columns"]["site"]["description"]) == (
        "Everyone",
        "Where they work",
    )
    assert definitions["keys"] == [{"column": "site", "table": sites, "references": "id", "origin": "catalogue"}]


def test_a_refresh_makes_a_version_and_a_failed_one_keeps_the_last(service, source, source_id):
    source.run("CREATE TABLE loads (freight DECIMAL(6,2))", "INSERT INTO loads VALUES (0.1), (0.2)")
    table_id = imported(service, source_id, query="SELECT freight FROM loads", name="loads")["table_id"]
    refresh = f"/v1/tables/{table_id}/refresh"
    assert service.run(table_id)["result"]["values"] == [0.3]

    source.run("INSERT INTO loads VALUES (1)")
    assert service.post(refresh).json()["version"] == 2
    assert (len(rows(service, table_id, version=1)), len(rows(service, table_id))) == (2, 3)

    source.run("ALTER TABLE loads RENAME TO gone")
    detail = refused(service.post(refresh), 422, "source_query_failed")
    assert "loads" in detail
    assert service.get(refresh).json()["error"] == {"code": "source_query_failed", "detail": detail}
    assert service.run(table_id)["result"]["values"] == [1.3]

    source.run("ALTER TABLE gone RENAME TO loads")
    assert service.post(refresh).json()["version"] == 2
    assert service.get(refresh).json()["error"] is None
    entries = service.get("/v1/admin/audit", params={"limit": 5}).json()["items"]
    assert [(entry["action"], entry["status"]) for entry in entries] == [
        *(("refresh_table", status) for status in (200, 422, 200)),
        ("create_import", 201),
        ("create_source", 201),
    ]


def test_a_schedule_refreshes_at_its_time_of_day(service, source_id):
    schedule = {"refresh_seconds": 86_400, "next_refresh_at": "2020-01-01T06:00:00Z"}
    made_now = imported(service, source_id, query="SELECT 1 AS n", name="one", **schedule)
    path = f"/v1/admin/imports/{made_now['id']}"

    until(lambda: service.get(path).json()["refreshed_at"] != made_now["refreshed_at"])

    turn = service.get(path).json()["next_refresh_at"]
    assert turn.endswith("T06:00:00Z") and turn > made_now["created_at"]
    assert service.get("/v1/admin/audit").json()["items"][0]["request"] == "schedule"
    assert "2" in refused(service.patch(path, json={"refresh_seconds": 1}), 422, "refresh_too_frequent")
    assert service.patch(path, json={"refresh_seconds": None}).json()["next_refresh_at"] is None


def test_tables_outlive_their_source_and_take_their_import_with_them(service, source_id):
    first, second = (imported(service, source_id, query="SELECT 1 AS n", name="one") for _ in range(2))

    service.delete(f"/v1/tables/{first['table_id']}")
    refused(service.get(f"/v1/admin/imports/{first['id']}"), 404, "import_not_found")
    service.delete(f"/v1/admin/sources/{source_id}")
    refused(service.post(f"/v1/tables/{second['table_id']}/refresh"), 409, "table_not_imported")
    assert rows(service, second["table_id"]) == [[1]]


def test_credentials_are_in_no_reply_no_log_and_no_file(mysql, tmp_path, caplog):
    user, password = f"reader_{secrets.token_hex(4)}", f"pä@ss/{secrets.token_hex(8)}"
    url = sa.make_url(mysql.url).set(username=user, password=password)
    right, wrong = (url.set(password=each).render_as_string(hide_password=False) for each in (password, password[1:]))
    mysql.run(f"CREATE USER {user} IDENTIFIED BY '{password}'", f"GRANT SELECT ON {url.database}.* TO {user}")
    caplog.set_level(logging.DEBUG)
    try:
        with serving(tmp_path, **mysql.allowed, source_keys=[KEY]) as service:
            created = service.post("/v1/admin/sources", json={"name": "shop", "url": right})
            path = created.headers["location"]
            replies = [
                created,
                service.patch(path, json={"url": wrong}),
                service.post("/v1/admin/sources", json={"url": right}),
                service.post(f"{path}/imports", json={"query": "SELECT 1", "name": "one"}),
                service.post(f"{path}/imports", json={"query": "SELECT * FROM mysql.user", "name": "users"}),
                *map(service.get, (path, "/v1/admin/sources", "/v1/admin/imports", "/v1/admin/audit")),
            ]
    finally:
        mysql.run(f"DROP USER {user}")

    assert [reply.status_code for reply in replies[:5]] == [201, 502, 422, 201, 422]
    assert "Access denied" in replies[1].text and created.json()["encrypted"]
    assert "source.imported" in caplog.text
    files = [each.read_bytes().decode("latin-1") for each in tmp_path.rglob("*") if each.is_file()]
    for text in (*(reply.text for reply in replies), caplog.text, *files):
        assert user not in text and password[-16:] not in text


def test_a_folder_can_be_withdrawn(sqlite, tmp_path):
    with closing(Store(Settings(data_dir=tmp_path))) as store:
        upgrade(store.database)
        store.sources.create(
            "default", "src_1", "shop", Importer(Settings(**sqlite.allowed), store).admit("src_1", sqlite.url)
        )
        with pytest.raises(SourceError, match="TABLETRACE_SOURCE_FOLDERS"):
            Importer(Settings(source_folders=[tmp_path]), store).address("default", "src_1")
