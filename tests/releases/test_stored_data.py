"""What any release stored opens whole today, on either database."""

import json
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from tests.app.running import PATIENCE, refused, serving
from tests.app.source_file import source_folder, source_url
from tests.releases.record import RELEASES
from tests.releases.stored import SOURCE_KEY, WORKSPACE

from tabletrace.store.column_types import Document
from tabletrace.store.database import Database
from tabletrace.store.schema import metadata


def passing(reply):
    """Its fields that follow the clock or the running release, and not what was stored."""
    return {"last_used_at", "caps", *["default"] * bool(reply.get("relative"))}


def losses(then, now, where):
    """Where a value lacks or has changed something of an earlier one. It may have more fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        for name in then.keys() - passing(then):
            yield from losses(then[name], now.get(name, "(missing)"), f"{where}.{name}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for place, pair in enumerate(zip(then, now, strict=True)):
            yield from losses(*pair, f"{where}.{place}")
    elif then != now:
        yield f"{where} was {then!r} and is {now!r}"


def restore(release, folder, url):
    """PostgreSQL is migrated as far as the release went, and then given the same rows."""
    with closing(sqlite3.connect(folder / "tabletrace.db")) as file:
        file.executescript((release / "database.sql").read_text(encoding="utf-8"))
        [revision] = file.execute("SELECT version_num FROM alembic_version").fetchone()
    if url.startswith("sqlite"):
        return
    file = sa.create_engine(f"sqlite:///{folder / 'tabletrace.db'}", poolclass=sa.NullPool)
    with closing(Database(url)) as database, database.writing() as target, file.connect() as source:
        config = Config(attributes={"connection": target})
        config.set_main_option("script_location", "tabletrace_migrations:.")
        command.upgrade(config, revision)
        (released := sa.MetaData()).reflect(source, only=lambda name, _: name != "alembic_version")
        target.exec_driver_sql("SET LOCAL TIME ZONE 'UTC'; DELETE FROM workspaces")
        for table in released.sorted_tables:
            if rows := source.execute(table.select()).mappings().all():
                target.execute(table.insert(), rows)


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture
def service(release, tmp_path, database_url):
    restore(release, tmp_path, database_url)
    with serving(tmp_path, database_url=database_url, source_keys=[SOURCE_KEY], source_folders=[source_folder()]) as it:
        yield it


@pytest.fixture
def account(release):
    return json.loads((release / "account.json").read_text(encoding="utf-8"))


@pytest.fixture
def replies(release):
    return json.loads((release / "replies.json").read_text(encoding="utf-8"))


def test_everything_reads_as_it_did_and_no_stored_field_is_dropped(service, account, replies):
    admin = service.with_key(account["key"])

    assert [loss for path, reply in replies.items() for loss in losses(reply, admin.get(path).json(), path)] == []
    assert admin.get("/v1/admin/webhooks/secret").json()["secret"] == account["webhook_secret"]
    refused(service.with_key(account["revoked_key"]).get("/v1/me"), 401, "key_revoked")
    assert service.store.sources.url(WORKSPACE, account["source"]["id"]).endswith(account["source"]["file"])

    # The API shows only part of some documents, and a model reads past a field that it no longer has.
    columns = [each for table in metadata.tables.values() for each in table.c if isinstance(each.type, Document)]
    with service.store.database.reading() as connection:
        for column in columns:
            texts = sa.select(sa.type_coerce(column, sa.Text)).where(column.is_not(None))
            for text in connection.scalars(texts).all():
                again = column.type.process_bind_param(column.type.process_result_value(text, None), None)
                assert list(losses(json.loads(text), json.loads(again), str(column))) == []


def test_plans_saved_questions_corrections_and_waiting_work_give_the_same_answers(service, account, replies):
    admin = service.with_key(account["key"])

    def result(path, body, viewer=None):
        client = admin.with_key(admin.post("/v1/tokens", json=viewer).json()["token"]) if viewer else admin
        job = client.post(path, params={"wait": PATIENCE}, json=body).json()
        assert job.get("result"), job
        return job["result"]

    latest = {table["id"]: table["version"] for table in replies["/v1/tables"]["items"]}
    jobs = [reply for reply in replies.values() if reply.get("result") and reply["result"]["outcome"] == "answered"]
    repeatable = [job for job in jobs if all(latest.get(each["id"], 1) == each["version"] for each in job["tables"])]
    assert repeatable
    for job in repeatable:
        viewer = account.get("viewers", {}).get(job["id"])
        again = result("/v1/jobs", {"follows": job["id"], "plan": job["result"]["plan"]}, viewer)
        assert (again["values"], again["table"]["rows"]) == (job["result"]["values"], job["result"]["table"]["rows"])

    for run in account["saved_runs"]:
        assert result(f"{run['path']}/runs", run["body"])["values"] == run["values"]
    for follow_up in account.get("follow_ups", ()):
        assert result("/v1/jobs", follow_up["body"])["values"] == follow_up["values"]
    taught = result("/v1/jobs", account["taught"]["body"])
    assert (taught["planner"], taught["values"]) == ("skill", account["taught"]["values"])

    retried, queued, source = account["retried"], account["queued_job"], account["source"]
    retry = admin.post("/v1/jobs", json=retried["body"], headers={"Idempotency-Key": retried["key"]})
    assert retry.json().get("id") == retried["job"]
    assert admin.ended(queued["id"])["result"]["values"] == queued["values"]
    admin.patch(f"/v1/admin/sources/{source['id']}", json={"url": source_url()}).raise_for_status()
    path = f"/v1/tables/{source['table']}"
    before = admin.get(path).json()
    assert admin.post(f"{path}/refresh").json()["read_at"] > before["read_at"]
