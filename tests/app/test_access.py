"""Keys from first to last, the audit log, CORS and the limits."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from tests.app.running import ORDERS, TOTAL, refused, serving
from tests.scripted_model import ScriptedModel, Stall
from typer.testing import CliRunner

from tabletrace_app.access.keyless import keyless_refusal
from tabletrace_app.access.rate_limit import RateLimit
from tabletrace_app.cli import app
from tabletrace_app.problems import Refusal

PAGE = "https://app.example.com"


def command(folder, line):
    return CliRunner().invoke(app, line.split(), env={"TABLETRACE_DATA_DIR": str(folder)})


def test_the_first_key_closes_the_service_and_revoking_the_last_does_not_open_it(tmp_path):
    with serving(tmp_path) as service:
        table_id = service.upload()["id"]
        assert service.get("/v1/me").json().items() >= {"workspace": "default", "role": "admin", "key_id": None}.items()
        assert "keys create" in refused(service.with_key("made-up").get("/v1/me"), 401, "invalid_key")
        assert "proxy" in refused(service.get("/v1/me", headers={"X-Forwarded-For": "x"}), 403, "host_not_allowed")

        [key] = command(tmp_path, "keys create --workspace default --role admin --name ci").stdout.splitlines()
        refused(service.get("/v1/tables"), 401, "key_required")
        admin = service.with_key(key)
        assert admin.get(f"/v1/tables/{table_id}", headers={"Host": "tables.example.com"}).status_code == 200
        [listed] = json.loads(command(tmp_path, "keys list --json").stdout)
        assert (listed["name"], listed["id"]) == ("ci", admin.get("/v1/me").json()["key_id"])
        assert listed["last_used_at"] is not None
        assert listed["id"] in command(tmp_path, "keys list").stdout

        assert "last key" in command(tmp_path, f"keys revoke {key}").stderr
        refused(admin.get("/v1/tables"), 401, "key_revoked")
        refused(service.get("/v1/tables"), 401, "key_required")

    with serving(tmp_path) as service:
        refused(service.get("/v1/tables"), 401, "key_required")
        admin = service.with_key(command(tmp_path, "keys create --workspace default --role admin").stdout.strip())
        trail = [(entry["request"], entry["key_id"]) for entry in admin.get("/v1/admin/audit").json()["items"]]
        assert trail == [(f"tabletrace keys {verb}", None) for verb in ("create", "revoke", "create")]
    assert not any(key.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("serve --host 0.0.0.0", "tabletrace keys create"),
        ("keys create --workspace a/b --role admin", "letters, digits"),
        ("keys list --workspace nobody", "no workspace 'nobody'"),
        ("keys revoke key_1", "no key 'key_1'"),
        (f"keys revoke tt_{'x' * 43}", "no key with that id"),
    ],
)
def test_a_mistake_with_keys_is_named(tmp_path, line, cause):
    outcome = command(tmp_path, line)
    assert (outcome.exit_code > 0, outcome.stdout) == (True, "")
    assert cause in outcome.stderr


def test_without_keys_a_loopback_host_header_does_not_admit_another_machine():
    def refusal(peer):
        return keyless_refusal({"method": "GET", "client": (peer, 1)}, {"host": "localhost"}, ())

    assert refusal("127.0.0.1") is None
    assert refusal("192.0.2.1").code == "host_not_allowed"


def test_a_key_is_shown_once_and_what_admins_do_is_on_record(service):
    admin = service.acting_as("audited")
    made = admin.post("/v1/admin/keys", json={"role": "member", "name": "reports"}).json()
    member = service.with_key(made["key"])
    table_id = member.upload()["id"]
    member.delete(f"/v1/tables/{table_id}")
    refused(member.post("/v1/admin/keys", json={"role": "admin"}), 403, "role_required")
    refused(admin.post("/v1/admin/keys", json={"role": "admin", "workspace": "default"}), 422)
    assert made["key"] not in refused(admin.delete(f"/v1/admin/keys/{made['key']}"), 404, "key_not_found")
    assert admin.delete(f"/v1/admin/keys/{made['id']}").status_code == 204
    refused(member.get("/v1/me"), 401, "key_revoked")

    keys, log = admin.get("/v1/admin/keys"), admin.get("/v1/admin/audit")
    assert made["key"] not in keys.text + log.text
    revoked, own = keys.json()["items"]
    assert (revoked["id"], bool(revoked["revoked_at"]), own["revoked_at"]) == (made["id"], True, None)
    assert [(e["key_id"], e["action"], e["target"], e["status"]) for e in reversed(log.json()["items"])] == [
        (own["id"], "create_key", made["id"], 201),
        (made["id"], "delete_table", table_id, 204),
        (made["id"], None, None, 403),
        (own["id"], "create_key", None, 422),
        (own["id"], "revoke_key", "tt_…", 404),
        (own["id"], "revoke_key", made["id"], 204),
    ]


def test_only_listed_origins_get_cors_and_each_key_has_its_own_rate(tmp_path):
    def preflight(origin):
        asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        return service.options("/v1/jobs", headers={"Origin": origin, **asked}).headers

    with serving(tmp_path, cors_origins=f"{PAGE}/, http://localhost:5173", rate_limit_per_minute=2) as service:
        assert service.post("/v1/tables", content=ORDERS, headers={"Origin": PAGE}).status_code == 201
        refused(service.get("/v1/me", headers={"Origin": f"{PAGE}.example.org"}), 403, "origin_not_allowed")
        eager, other = service.acting_as("default"), service.acting_as("default")
        assert preflight(PAGE)["access-control-allow-origin"] == PAGE
        assert "access-control-allow-origin" not in preflight("https://example.org")

        limited = next(reply for _ in range(50) if (reply := eager.get("/v1/me", headers={"Origin": PAGE})).is_error)
        assert "2 requests a minute" in refused(limited, 429, "rate_limited")
        assert 1 <= int(limited.headers["retry-after"]) <= 30
        assert "Retry-After" in limited.headers["access-control-expose-headers"]
        assert other.get("/v1/me").status_code == eager.get("/healthz").status_code == 200


def test_a_request_sent_after_retry_after_gets_through():
    moment = 0
    limit = RateLimit(6, lambda: moment)
    for _ in range(6):
        limit.spend("key")
    for moment, wait in ((0, "10"), (7.5, "3")):
        with pytest.raises(Refusal) as refusal:
            limit.spend("key")
        assert refusal.value.headers == {"Retry-After": wait}, moment
    moment += 3
    limit.spend("key")


def test_a_workspace_cannot_pass_its_quota_even_with_requests_that_arrive_together(tmp_path, database_url):
    with (
        ScriptedModel([Stall()]) as model,
        serving(tmp_path, database_url=database_url, llm_url=model.url, max_queued_jobs=3) as service,
        ThreadPoolExecutor(8) as pool,
    ):
        client, other = service.acting_as("busy"), service.acting_as("other")
        tables = {"table_ids": [client.upload()["id"]]}

        def ask(key):
            return client.post("/v1/jobs", json={"question": "why?", **tables}, headers={"Idempotency-Key": key})

        def batch(size):
            return client.post("/v1/batches", json={"questions": ["why?"] * size, **tables})

        assert batch(2).status_code == 202
        replies = dict(zip("abcdefgh", pool.map(ask, "abcdefgh"), strict=True))
        accepted = [key for key, reply in replies.items() if reply.status_code == 202]
        assert len(accepted) == 3
        for reply in (ask("z"), batch(2)):
            assert "3 unfinished" in refused(reply, 429, "queue_full")
            assert reply.headers["retry-after"]
        refused(batch(4), 422, "batch_too_large")
        assert other.run(other.upload()["id"], plan=TOTAL)["status"] == "succeeded"

        client.post(f"/v1/jobs/{ask(accepted[0]).json()['id']}/cancel").raise_for_status()
        assert ask("z").status_code == 202
