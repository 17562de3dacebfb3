"""Every route of the OpenAPI document needs a key and a role, keeps to its workspace, and is closed to tokens."""

import json
import re
from dataclasses import dataclass

import pytest
import sqlalchemy as sa
from tests.app.fixtures import BODIES, MARK, QUERIES, make_fixtures
from tests.app.receiver import Receiver
from tests.app.running import refused, serving, until
from tests.app.source_file import source_folder

from tabletrace.store.schema import metadata

PUBLIC = {"/healthz", "/readyz", "/metrics"}
ROLES = ["reader", "member", "admin"]
FOR_ADMINS = {"edit_dataset", "delete_dataset", "put_dataset_model", "roll_back_model", "get_policies", "put_policies"}
FOR_ADMINS_IN_A_DATASET = {"edit_table", "delete_table"}
FOR_TOKENS = {
    *("get_identity", "get_catalog", "run_saved_question", "get_saved_question_result", "give_feedback"),
    *("create_job", "list_jobs", "get_job", "get_job_events", "get_job_result", "get_job_trace", "cancel_job"),
}


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    spec: dict

    def __str__(self):
        return f"{self.method} {self.path}"

    @property
    def name(self):
        return self.spec["operationId"]

    @property
    def role(self):
        if self.path.startswith("/v1/admin/") or self.name in FOR_ADMINS:
            return "admin"
        return "reader" if self.method == "GET" else "member"

    def body(self, ids):
        if "requestBody" not in self.spec:
            return None
        assert self.name in BODIES, f"add '{self.name}' to BODIES in fixtures.py"
        return BODIES[self.name](ids)

    def names_a_thing(self, ids):
        return "{" in self.path or any(each in json.dumps(self.body(ids)) for each in ids.values())

    def filters(self, ids):
        names = [each["name"] for each in self.spec.get("parameters", ()) if each["in"] == "query"]
        return [{}, *({name: ids[name]} for name in names if name in ids)]

    def call(self, client, ids, body_ids=None, **query):
        for name in re.findall(r"{(\w+)}", self.path):
            assert name in ids, f"make a '{name}' in make_fixtures(), in fixtures.py"
        query |= QUERIES.get(self.name, {})
        return client.request(self.method, self.path.format(**ids), params=query, json=self.body(body_ids or ids))


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as server:
        yield server


@pytest.fixture(scope="module")
def service(tmp_path_factory, receiver):
    hosts = [f"127.0.0.1:{receiver.server_port}"]
    with serving(tmp_path_factory.mktemp("data"), webhook_hosts=hosts, source_folders=[source_folder()]) as client:
        yield client


@pytest.fixture(scope="module")
def routes(service):
    paths = service.get("/openapi.json").json()["paths"]
    assert {path for path in paths if not path.startswith("/v1/")} == PUBLIC
    return [
        Route(method.upper(), path, spec)
        for path in paths
        if path not in PUBLIC
        for method, spec in paths[path].items()
    ]


@pytest.fixture(scope="module")
def owner(service):
    # The default workspace, since that is where a route which forgot the caller's would look.
    return service.acting_as("default")


@pytest.fixture(scope="module")
def ids(service, owner, receiver):
    made = make_fixtures(owner, service, receiver.url)
    until(lambda: not owner.get("/v1/admin/webhooks/deliveries?status=pending").json()["items"])
    return made


def stored_rows(service, but=()):
    """All that the default workspace holds."""
    with service.store.database.reading() as connection:
        return {
            name: connection.execute(
                sa.select(table)
                .where(table.c.get("workspace_id", table.c.get("id")) == "default")
                .order_by(*table.primary_key)
            ).all()
            for name, table in metadata.tables.items()
            if name not in but
        }


def test_no_route_answers_without_a_key(service, routes, ids):
    for route in routes:
        reply = route.call(service, ids)
        assert (reply.status_code, reply.headers.get("www-authenticate")) == (401, "Bearer"), str(route)
        assert route.spec["security"] == [{"key": []}, *[{"token": []}] * (route.name in FOR_TOKENS)]
    for path in (*PUBLIC, "/docs"):
        assert service.get(path).status_code == 200


def test_no_route_answers_to_a_lesser_role(service, routes, ids):
    clients = {role: service.acting_as("default", role) for role in ("reader", "member")}
    before = stored_rows(service, but=("audit_entries", "api_keys"))

    for route in routes:
        assert route.spec["x-role"] == route.role, str(route)
        for role in ROLES[: ROLES.index(route.role)]:
            assert route.role in refused(route.call(clients[role], ids), 403, "role_required"), str(route)
        if route.name in FOR_ADMINS_IN_A_DATASET:
            assert "dataset" in refused(route.call(clients["member"], ids), 403, "role_required"), str(route)

    assert stored_rows(service, but=("audit_entries", "api_keys")) == before


def test_no_route_shows_a_token_what_is_not_its_own_or_lets_it_change_anything(service, owner, routes, ids):
    table_id = owner.upload()["id"]
    own = owner.post("/v1/datasets", json={"name": "other", "table_ids": [table_id]}).json()["id"]
    token = owner.with_key(owner.post("/v1/tokens", json={"dataset_id": own, "subject": "someone"}).json()["token"])
    before = stored_rows(service, but=("api_keys",))

    for route in routes:
        for query in route.filters(ids):
            reply = route.call(token, ids, **query)
            if route.name not in FOR_TOKENS:
                refused(reply, 403, "token_not_allowed")
                refused(route.call(token, ids | {"dataset_id": own, "table_id": table_id}), 403, "token_not_allowed")
            elif route.names_a_thing(ids):
                assert reply.status_code in (403, 404), f"{route}: {reply.text}"
            else:
                assert reply.is_success and not [each for each in (MARK, *ids.values()) if each in reply.text]

    assert stored_rows(service, but=("api_keys",)) == before


def test_no_route_shows_or_changes_what_is_another_workspaces(service, owner, routes, ids, receiver):
    stranger = service.acting_as("stranger")
    secrets = [MARK, owner.get("/v1/admin/webhooks/secret").json()["secret"], *ids.values()]
    before = stored_rows(service)

    # Reading first, while the stranger has nothing of its own with the mark on it.
    for route in sorted(routes, key=lambda route: route.method != "GET"):
        if route.names_a_thing(ids):
            reply = route.call(stranger, ids)
            assert reply.status_code == 404 and reply.json()["code"].endswith("_not_found"), f"{route}: {reply.text}"
            continue
        for query in route.filters(ids):
            reply = route.call(stranger, ids, **query)
            assert reply.is_success, f"{route}: {reply.text}"
            shown = reply.text.replace(QUERIES.get(route.name, {}).get("q", "\0"), "")
            assert not [each for each in secrets[route.method != "GET" :] if each in shown], f"{route}: {reply.text}"

    own = make_fixtures(stranger, service, receiver.url)
    for route in routes:
        if "{" in route.path and any(each in json.dumps(route.body(ids)) for each in ids.values()):
            assert route.call(stranger, own, body_ids=ids).status_code == 404, str(route)
    assert stored_rows(service) == before


def test_every_route_serves_its_own_workspace_at_its_role(service, owner, routes, ids, receiver):
    """Which shows that the refusals above were not for some fault in the requests."""
    clients = {role: service.acting_as("default", role) for role in ROLES}

    def turn(route):
        """A deletion comes after those that it would leave nothing to delete."""
        takes_others = ("delete_source", "delete_job", "delete_table")
        return route.method == "DELETE", route.method != "GET", route.name in takes_others

    for route in sorted(routes, key=turn):
        client = clients["admin" if route.name in FOR_ADMINS_IN_A_DATASET else route.role]
        reply = route.call(client, ids)
        if (route.method == "DELETE" or route.name == "reject_feedback") and reply.status_code == 404:
            ids = make_fixtures(owner, service, receiver.url)
            reply = route.call(client, ids)
        assert reply.is_success or reply.status_code == 409, f"{route}: {reply.text}"
