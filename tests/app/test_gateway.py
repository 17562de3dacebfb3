"""The routes about the service itself, the guard, and the limits on bodies."""

import re
import socket

import pytest
from tests.app.running import ORDERS, refused, serving, until

from tabletrace.tables.options import Limits

LIMIT = 2000
FORM = {"Content-Type": "multipart/form-data; boundary=x"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="module")
def gateway(folder):
    with serving(folder, upload=Limits(max_bytes=LIMIT, max_rows=5), max_request_bytes=LIMIT) as client:
        yield client


def leftovers(folder):
    return list((folder / "scratch").glob("*"))


def begin_upload(gateway, length):
    connection = socket.create_connection((gateway.base_url.host, gateway.base_url.port), timeout=30)
    connection.sendall(b"POST /v1/tables HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\na,b\n1," % length)
    return connection


def test_the_service_reports_on_itself(gateway):
    job = gateway.run(gateway.upload()["id"])

    assert gateway.get("/healthz").json() == {"status": "ok"}
    assert gateway.get("/readyz").json() == {
        "status": "ok",
        "database": "sqlite",
        "queue": "memory",
        "workers": 1,
        "down": [],
        "retrieval": "lexical",
        "embedding_model": None,
        "retrieval_detail": "Embeddings are turned off.",
    }
    assert "swagger" in gateway.get("/docs").text
    metrics = gateway.get("/metrics").text
    assert 'tabletrace_http_requests_total{method="GET",route="/v1/jobs/{job_id}",status="200"}' in metrics
    assert 'tabletrace_jobs_unfinished{status="queued"} 0.0' in metrics
    assert job["id"] not in metrics
    until(lambda: 'tabletrace_jobs_ended_total{ending="answered",status="succeeded"}' in gateway.get("/metrics").text)


def test_the_openapi_document_has_the_steps_and_the_problems_and_no_loose_reference(gateway):
    reply = gateway.get("/openapi.json")
    schemas = reply.json()["components"]["schemas"]

    assert {"Filter", "Derive", "Select", "Group", "Rank", "Shift", "Join", "Unpivot", "Problem"} <= set(schemas)
    assert set(re.findall(r"#/components/schemas/([\w-]+)", reply.text)) <= set(schemas)
    assert "HTTPValidationError" not in schemas


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8000", "127.0.0.1:9", "[::1]:8000"])
def test_loopback_hosts_are_served(gateway, host):
    assert gateway.get("/v1/tables", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


@pytest.mark.parametrize("host", ["example.com", "localhost.example.com", "127.0.0.1.example.com:8000", "0.0.0.0", ""])
def test_any_other_host_header_is_refused(gateway, host):
    refused(gateway.get("/v1/tables", headers={"Host": host}), 403, "host_not_allowed")


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.com"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ],
)
def test_another_web_page_cannot_upload(gateway, headers):
    refused(gateway.post("/v1/tables", content=ORDERS, headers=headers), 403, "origin_not_allowed")


def test_another_web_page_can_link_to_the_service_but_not_embed_it(gateway):
    def get(destination):
        return gateway.get("/docs", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": destination})

    assert get("document").status_code == 200
    refused(get("script"), 403, "origin_not_allowed")


def test_an_upload_announced_as_too_large_is_refused_before_it_is_sent(gateway):
    with begin_upload(gateway, 10**12) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize(
    "body",
    [{"content": iter([b"a,b\n"] * LIMIT)}, {"files": {"file": ("a.csv", b"x" * (LIMIT + 1))}}],
    ids=["chunked", "multipart"],
)
def test_an_upload_that_turns_out_too_large_is_refused(gateway, folder, body):
    assert "2,000 bytes" in refused(gateway.post("/v1/tables", **body), 413, "upload_too_large")
    assert leftovers(folder) == []


def test_a_file_of_exactly_the_limit_is_taken(gateway):
    content = b"a,b\n1,".ljust(LIMIT, b"x")
    assert gateway.post("/v1/tables", files={"file": ("a.csv", content)}).status_code == 201


def test_the_readers_limits_hold_for_uploads_and_inline_tables(gateway, folder):
    table = {"columns": ["n"], "rows": [[n] for n in range(6)]}
    before = gateway.get("/v1/tables").json()

    refused(gateway.post("/v1/tables", json=table), 413, "too_many_rows")
    refused(gateway.post("/v1/jobs", json={"question": "how many?", "table": table}), 413, "too_many_rows")
    refused(gateway.post("/v1/jobs", json={"question": "x" * LIMIT}), 413, "body_too_large")

    assert gateway.get("/v1/tables").json() == before
    assert leftovers(folder) == []


def test_an_abandoned_upload_holds_up_nothing_and_leaves_nothing(gateway, folder):
    with begin_upload(gateway, 100):
        until(lambda: leftovers(folder))
        gateway.upload()
        before = gateway.get("/v1/tables").json()
    until(lambda: not leftovers(folder))
    assert gateway.get("/v1/tables").json() == before


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"files": {"upload": ("a.csv", ORDERS)}}, "call that part 'file'"),
        ({"files": [("file", ("a.csv", ORDERS))] * 2}, "more than one file"),
        ({"content": b'--x\r\nContent-Disposition: form-data; name="file"\r\n\r\na,b\n1,2', "headers": FORM}, "ends"),
        ({"content": b"--x\r\n\x01: \r\n\r\n", "headers": FORM}, "cannot be read"),
        ({"content": ORDERS, "headers": {"Content-Type": "multipart/form-data"}}, "no boundary"),
    ],
)
def test_a_broken_form_is_refused_with_its_cause(gateway, folder, body, cause):
    assert cause in refused(gateway.post("/v1/tables", **body), 422, "malformed_form")
    assert leftovers(folder) == []
