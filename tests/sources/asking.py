"""Importing and asking over HTTP."""

from tests.app.running import Client
from tests.sources.databases import Database


def imported(service: Client, database: Database, **body: object) -> str:
    """The new table's id. The database is registered once."""
    known = [each for each in service.get("/v1/admin/sources").json()["items"] if each["name"] == database.kind]
    [source] = known or [service.post("/v1/admin/sources", json={"name": database.kind, "url": database.url}).json()]
    reply = service.post(f"/v1/admin/sources/{source['id']}/imports", json=body)
    assert reply.status_code == 201, reply.text
    return reply.json()["table_id"]


def answer(service: Client, question: str, *table_ids: str, **fields: object) -> list:
    job = service.ended(service.submit(*table_ids, question=question, **fields))
    assert job["result"] and job["result"]["outcome"] == "answered", job
    return job["result"]["values"]
