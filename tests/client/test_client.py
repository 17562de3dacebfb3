"""Both clients against a real service, over a line that the tests can break."""

import asyncio
import inspect
import subprocess
import sys
import time
from datetime import date, datetime, timedelta
from decimal import Decimal
from email.utils import formatdate

import anyio
import httpx
import pandas
import polars
import pytest
from tests.app.running import ORDERS, TOTAL, StalledModel, serving

from tabletrace.client import (
    AccessDenied,
    AsyncClient,
    Client,
    Conflict,
    ConnectionFailed,
    InvalidRequest,
    Job,
    JobFailed,
    NotFound,
    NoWholeTable,
    RateLimited,
    ResultTable,
    ServerError,
    WaitTimeout,
    clients,
)

GERMANY = "What is the total freight for Germany?"
LOST = "the request arrives, and its reply is lost"
CUT = "the reply stops halfway"


class Line(httpx.BaseTransport, httpx.AsyncBaseTransport):
    """Passes requests on, but meets each of the next ones with one of its `faults`."""

    def __init__(self):
        self.faults, self.requests, self.pauses = [], [], []
        self._real = httpx.HTTPTransport(verify=False)

    def handle_request(self, request):
        self.requests.append(request)
        fault = self.faults.pop(0) if self.faults else None
        if isinstance(fault, Exception):
            raise fault
        if isinstance(fault, httpx.Response):
            return fault
        reply = self._real.handle_request(request)
        body = reply.read()
        if fault == LOST:
            raise httpx.ReadError(LOST)
        return httpx.Response(reply.status_code, headers=reply.headers, stream=Body(body, is_cut=fault == CUT))

    async def handle_async_request(self, request):
        await request.aread()
        return self.handle_request(request)

    def close(self):
        self._real.close()


class Body(httpx.SyncByteStream, httpx.AsyncByteStream):
    def __init__(self, data, is_cut):
        self._data, self._is_cut = data, is_cut

    def __iter__(self):
        yield self._data[:9]
        if self._is_cut:
            raise httpx.ReadError(CUT)
        yield self._data[9:]

    async def __aiter__(self):
        for chunk in self:
            yield chunk


class Awaited:
    """An `AsyncClient` that a test can call as it would a `Client`."""

    def __init__(self, client):
        self._client = client

    def __getattr__(self, name):
        return lambda *arguments, **keywords: asyncio.run(getattr(self._client, name)(*arguments, **keywords))


@pytest.fixture
def line():
    with Line() as line:
        yield line


@pytest.fixture(params=["sync", "async"])
def client(request, service, line, monkeypatch):
    """Its pauses are noted, and not taken."""
    kind, http = (Client, httpx.Client) if request.param == "sync" else (AsyncClient, httpx.AsyncClient)
    made = kind(str(service.base_url), "", retries=2, http=http(transport=line, trust_env=False))
    do = made._do

    def without_pausing(step):
        if isinstance(step, clients.Pause):
            line.pauses.append(step.seconds)
            step = clients.Pause(0)
        return do(step)

    monkeypatch.setattr(made, "_do", without_pausing)
    return made if kind is Client else Awaited(made)


@pytest.fixture
def orders(tmp_path):
    path = tmp_path / "tbl_orders.csv"
    path.write_bytes(ORDERS)
    return path


def problem(status, code, **headers):
    return httpx.Response(status, json={"code": code, "detail": "Not now."}, headers=headers)


def test_importing_the_client_loads_nothing_of_the_engine():
    program = "import sys, tabletrace.client; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())

    assert {name.split(".")[1] for name in loaded if name.startswith("tabletrace.")} == {"client"}
    heavy = {"duckdb", "numpy", "sqlalchemy", "sqlglot", "fastapi", "onnxruntime", "redis", "pandas", "polars"}
    assert not loaded & {*heavy, "tabletrace_app", "tabletrace_workers"}


def test_a_question_is_asked_followed_up_saved_run_and_exported(client, orders, tmp_path):
    result = client.ask(orders, GERMANY)
    assert (result.outcome, result.values) == ("answered", [15.5])
    assert client.follow_up(result, "and for France?").values == [32.25]
    assert client.feedback(result, True).job_id == result.job_id

    saved = client.save(result, "freight")
    orders.write_bytes(ORDERS + b"Germany,1\n")
    assert client.upload(orders, replace=result.tables[0].id).version == 2
    assert client.run(saved).values == [16.5]
    france = {saved.parameters[0].name: "France"}
    assert client.run(saved.id, france).values == [32.25]
    assert client.whole_table(saved.id, france, today=date(2024, 1, 1)).rows == [[32.25]]
    assert "15.5" in client.export(result, tmp_path / "old.csv").read_text()
    assert polars.read_parquet(client.export(saved, tmp_path / "new.parquet")).item() == 16.5

    assert saved.id in [each.id for each in client.saved_questions()]
    client.delete_saved(saved)
    with pytest.raises(NotFound):
        client.run(saved)


def test_a_table_is_described_listed_and_deleted(client, orders):
    table = client.upload(orders, name="shipments")

    assert client.edit_table(table, synonyms=["load"]).definitions["synonyms"] == ["load"]
    assert client.tables()[0] == client.table(table.id)
    assert client.wait(client.submit(table, client.suggested_questions(table)[0])).outcome == "answered"
    client.delete_table(table)
    assert table.id not in [each["id"] for each in client.request("get", "v1/tables")["items"]]


def test_the_async_client_asks_several_questions_at_once_on_its_own_connections(service, orders):
    async def ask_both():
        async with AsyncClient(str(service.base_url), "") as client:
            assert inspect.iscoroutinefunction(client.ask) and "question" in inspect.signature(client.ask).parameters
            return await asyncio.gather(*(client.ask(str(orders), "total", plan=TOTAL) for _ in range(2)))

    assert [result.values for result in anyio.run(ask_both)] == [[47.75], [47.75]]


def test_a_lost_reply_makes_no_second_job(client, line, service, orders):
    line.faults = [httpx.ConnectError("refused"), None, LOST, httpx.Response(502, text="<h1>Bad gateway</h1>")]

    result = client.ask(orders, "total", plan=TOTAL)

    assert result.values == [47.75]
    jobs = service.get("/v1/jobs", params={"table_id": result.tables[0].id}).json()["items"]
    assert [job["id"] for job in jobs] == [result.job_id]


def test_retry_after_is_honoured_within_reason(client, line):
    in_a_minute = formatdate(time.time() + 60, usegmt=True)
    line.faults = [
        problem(429, "rate_limited", **{"Retry-After": "30"}),
        problem(503, "x", **{"Retry-After": in_a_minute}),
    ]
    client.tables()
    assert 30 <= line.pauses[0] < 31 and 10 < line.pauses[1] < 62

    line.faults = [problem(429, "rate_limited", **{"Retry-After": "3600"})]
    with pytest.raises(RateLimited) as caught:
        client.tables()
    assert (caught.value.retry_after, len(line.pauses)) == (3600, 2)


def test_retries_end_and_what_is_not_safe_to_repeat_gets_none(client, line):
    for faults, call, error in [
        ([httpx.ConnectError("refused")] * 3, lambda: client.tables(), ConnectionFailed),
        ([httpx.ReadError("reset")], lambda: client.save("job_1", "name"), ConnectionFailed),
        ([problem(502, "source_unreachable")], lambda: client.refresh("tbl_1"), ServerError),
    ]:
        line.faults, line.requests = list(faults), []
        with pytest.raises(error):
            call()
        assert len(line.requests) == len(faults)


def test_an_export_is_whole_or_leaves_the_file_alone(client, line, orders, tmp_path):
    result, target = client.ask(orders, "total", plan=TOTAL), tmp_path / "out" / "total.csv"
    target.parent.mkdir()

    line.faults = [CUT]
    whole = client.export(result, target).read_text(encoding="utf-8-sig")
    assert whole.split() == ["total", "47.75"]

    line.faults = [CUT] * 3
    with pytest.raises(ConnectionFailed):
        client.export(result, target)
    assert [each.read_text(encoding="utf-8-sig") for each in target.parent.iterdir()] == [whole]


def test_errors_have_types_and_name_their_cause(client, service, orders):
    with pytest.raises(NotFound, match="tbl_none") as caught:
        client.ask("tbl_none", GERMANY)
    assert (caught.value.code, bool(caught.value.request_id)) == ("table_not_found", True)
    with pytest.raises(InvalidRequest, match="effort"):
        client.ask(orders, GERMANY, options={"effort": "heroic"})
    with pytest.raises(JobFailed, match="freight"):
        client.ask(polars.DataFrame({"a": [1]}), "total", plan=TOTAL)
    with pytest.raises(ValueError, match="upload"):
        client.ask(orders, GERMANY, idempotency_key="mine")
    with pytest.raises(TypeError, match="dict"):
        client.ask({"a": [1]}, GERMANY)
    with pytest.raises(AccessDenied), Client(str(service.base_url), "tt_wrong") as stranger:
        stranger.tables()


def test_a_job_outlasts_the_wait_for_it_and_can_be_cancelled(orders, tmp_path):
    with (
        StalledModel() as model,
        serving(tmp_path / "data", llm_url=model.url) as service,
        Client(str(service.base_url), "") as client,
    ):
        with pytest.raises(WaitTimeout) as caught:
            client.ask(orders, GERMANY, timeout=0.2)
        assert client.cancel(caught.value.job_id).status == "cancelled"
        with pytest.raises(JobFailed, match="cancelled"):
            client.wait(caught.value.job_id)


def test_frames_keep_their_values_there_and_back(service):
    columns = {
        "city": ["Köln", "São, Paulo"],
        "n": [1, None],
        "price": [1.234, 2.5],
        "open": [True, False],
        "seen": [datetime(2024, 2, 1, 3, 4, 5), datetime(2024, 3, 1)],
        "took": [timedelta(days=1, seconds=1.5), None],
        "kept": [timedelta(days=30), timedelta(microseconds=250)],
    }
    plan = {"steps": [{"operator": "select", "columns": list(columns)}]}
    with Client(str(service.base_url), "") as client:
        for frame in (pandas.DataFrame(columns).set_index("city"), polars.DataFrame(columns)):
            result = client.ask(frame, "all of it", plan=plan)

            assert result.to_polars().to_dict(as_series=False) == columns
            assert [dtype.kind for dtype in result.to_pandas().dtypes] == list("OifbMmm")


def test_no_frame_is_made_of_part_of_a_result_or_of_no_answer(service, orders):
    with Client(str(service.base_url), "") as client:
        plan = {"steps": [{"operator": "select", "columns": ["n"]}]}
        result = client.ask(polars.DataFrame({"n": range(10_500)}), "every n", plan=plan)
        with pytest.raises(NoWholeTable, match="whole_table"):
            result.to_pandas()
        assert client.whole_table(result).to_pandas()["n"].sum() == sum(range(10_500))
        with pytest.raises(NoWholeTable, match="unanswerable"):
            client.ask(orders, "What is the average salary of the engineers?").to_polars()


def test_long_numbers_months_and_unknown_types_convert_without_loss():
    types = {"id": "integer", "sum": "decimal", "month": "date", "place": "geometry"}
    table = ResultTable(
        columns=[{"name": name, "type": type} for name, type in types.items()],
        rows=[["9007199254740993", "12345678901234567890.01", "2024-02", "POINT (1 2)"], [1, 0.1, None, None]],
        row_count=2,
    )
    first = [9007199254740993, Decimal("12345678901234567890.01"), date(2024, 2, 1), "POINT (1 2)"]

    assert list(table.to_polars().row(0)) == first
    assert list(table.to_pandas().iloc[0]) == [*first[:2], pandas.Timestamp(first[2]), first[3]]


def test_what_a_later_service_adds_is_kept(service):
    job = service.run(service.upload()["id"])
    job |= {"status": "archived", "cost": 3, "result": job["result"] | {"outcome": "estimated", "tone": "dry"}}

    read = Job.model_validate(job)

    assert (read.status, read.cost, read.result.outcome, read.result.tone) == ("archived", 3, "estimated", "dry")


def test_the_result_inside_a_job_stands_for_that_job(service):
    job = service.run(service.upload()["id"])
    with Client(str(service.base_url), "") as client:
        assert client.whole_table(client.job(job["id"]).result).rows == [[47.75]]


def test_a_table_is_renewed_rolled_back_and_left_by_its_saved_question(client):
    table, later = (client.upload(pandas.DataFrame({"country": ["Spain"], "freight": [n]})) for n in (2, 5))
    saved = client.save(client.ask(table, "total", plan=TOTAL), "Freight")
    client.edit_table(table, if_revision=table.revision, measures={"twice": {"expression": "freight * 2"}})
    with pytest.raises(Conflict, match="table_changed"):
        client.edit_table(table, if_revision=table.revision, measures=[])

    renewed = client.upload(pandas.DataFrame({"country": ["Peru"], "postage": [3]}), replace=table)

    assert [each.name for each in renewed.changes[0].broken] == ["twice", "Freight"]
    assert client.roll_back(table, 1).broken_definitions == []
    assert [each.origin for each in client.versions(table)] == ["rollback", "upload", "upload"]
    assert [each["id"] for each in client.dependents(table).saved_questions] == [saved.id]
    with pytest.raises(Conflict, match="table_in_use"):
        client.delete_table(table)
    client.move_saved(saved, [later])
    client.delete_table(table, jobs=True)
    assert client.run(saved).values == [5]
