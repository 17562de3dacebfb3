"""A live dataset on PostgreSQL, over HTTP."""

import csv
import io
import secrets

import pytest
import sqlalchemy as sa
from tests.app.running import PATIENCE, refused, serving, until
from tests.scripted_model import ScriptedModel, plan, step
from tests.sources.databases import Database

from tabletrace.sources.live import pool

TOTAL = step("group", aggregates=[{"name": "total", "expression": "sum(amount)"}])
BY_PRODUCT = step("group", keys=["product"], aggregates=[{"name": "total", "expression": "sum(amount)"}])
ROWS, SAMPLE_ROWS, MOST_ROWS = 3_000, 200, 2_000


class Live:
    """A schema of its own, as a dataset. Reading `slow` takes as long as `pace` says."""

    def __init__(self, service, database):
        self.service, self.database, self.schema = service, database, f"s{secrets.token_hex(4)}"
        self.run(
            f"CREATE SCHEMA {self.schema}",
            "CREATE TABLE shops (shop_id int PRIMARY KEY, city text)",
            "INSERT INTO shops VALUES (1, 'York'), (2, 'Bath')",
            "CREATE TABLE sales (sale_id int PRIMARY KEY, shop_id int REFERENCES shops, product text, amount int)",
            "INSERT INTO sales SELECT n, 1 + n % 2, (ARRAY['Desk', 'Chair'])[1 + n % 3 % 2], 2 + n % 3 * 4 "
            f"FROM generate_series(1, {ROWS}) n",
            "UPDATE sales SET product = 'Lamp' WHERE sale_id = 2345",
            "CREATE TABLE pace AS SELECT 0.0 AS seconds",
            "CREATE VIEW slow AS SELECT 7 AS amount FROM pace WHERE pg_sleep(seconds)::text = ''",
        )
        self.make("sales", "shops", "slow")

    def make(self, *tables, url=None, mode="live"):
        source = {"name": secrets.token_hex(4), "url": url or self.database.url}
        self.source_id = self.service.post("/v1/admin/sources", json=source).json()["id"]
        body = {"name": "shop", "source_id": self.source_id, "schema": self.schema, "mode": mode}
        self.made = self.service.post("/v1/datasets", json=body | {"tables": tables or None}).json()
        self.id, self.tables = self.made["id"], {each["name"]: each["id"] for each in self.made["tables"]}

    def run(self, *statements):
        return self.database.run(f"SET search_path = {self.schema}", *statements)

    def ask(self, question, **fields):
        body = {"dataset_id": self.id, "question": question, **fields}
        return self.service.post("/v1/jobs", params={"wait": PATIENCE}, json=body).json()

    def submit(self, table, *steps, **fields):
        return self.service.submit(self.tables[table], plan=plan(*steps), **fields)

    def ran(self, table, *steps, **fields):
        return self.service.ended(self.submit(table, *steps, **fields))

    def sleepers(self):
        mine = "datname = current_database() AND wait_event = 'PgSleep'"
        return self.run(f"SELECT count(*) FROM pg_stat_activity WHERE {mine}")[0][0]


@pytest.fixture(scope="module")
def service(tmp_path_factory, postgresql):
    limits = {"source_sample_rows": SAMPLE_ROWS, "source_max_rows": MOST_ROWS, "source_max_queries": 2}
    with serving(tmp_path_factory.mktemp("data"), **postgresql.allowed, **limits) as client:
        yield client


@pytest.fixture
def live(service, postgresql):
    return Live(service, postgresql)


@pytest.fixture
def sent(monkeypatch):
    found, rows = [], pool._Session.rows
    monkeypatch.setattr(pool._Session, "rows", lambda *given: found.append(given[1]) or rows(*given))
    return found


def test_a_question_is_answered_from_the_rows_as_they_are_now_in_few_queries(live, sent):
    path = f"/v1/datasets/{live.id}/semantic-model"
    live.service.put(path, content=live.service.get(f"{path}/draft").content).raise_for_status()
    live.run("UPDATE sales SET amount = 1000 WHERE sale_id = 2998")
    sent.clear()
    result = live.ask("total amount in York")["result"]

    [(total,)] = live.run("SELECT sum(amount) FROM sales WHERE shop_id = 1")
    assert (live.made["mode"], result["values"], live.database.run(result["sql"])) == ("live", [total], [(total,)])
    assert len(sent) == 2, "one for the answer, and one for its evidence"
    assert result["evidence"]["row_count"] == ROWS // 2
    cells = [each for each in result["evidence"]["cells"] if each["column"] == "amount"]
    amounts = dict(live.run("SELECT sale_id, amount FROM sales WHERE shop_id = 1"))
    assert cells and all(amounts[cell["key"]["sale_id"]] == cell["value"] for cell in cells)


def test_why_is_answered_from_one_snapshot_while_rows_arrive(live, monkeypatch):
    live.run(
        "ALTER TABLE sales ADD sale_date date",
        "UPDATE sales SET sale_date = DATE '2025-02-01' + sale_id % 59",
        "DELETE FROM sales WHERE shop_id = 2 AND sale_date >= '2025-03-01' AND sale_id % 10 > 1",
    )
    live.make("sales", "shops")
    rows = pool._Session.rows

    def rows_after_a_sale(*given):
        live.run("INSERT INTO sales SELECT max(sale_id) + 1, 1, 'Desk', 2, DATE '2025-03-05' FROM sales")
        return rows(*given)

    monkeypatch.setattr(pool._Session, "rows", rows_after_a_sale)
    assert live.ask("why did the amount fall in March 2025?")["result"]["values"] == ["Bath"]


def test_a_profile_has_every_value_of_a_dimension_and_a_refresh_finds_new_ones(live):
    path = f"/v1/tables/{live.tables['sales']}"
    assert live.service.get(path).json()["row_count"] == ROWS
    assert live.ask("total amount for Lamp")["result"]["values"] == [10]

    live.run("INSERT INTO sales VALUES (0, 1, 'Sofa', 99)")
    unknown = live.ask("total amount for Sofa")["result"]
    assert unknown["outcome"] != "answered"
    assert live.service.get(f"{path}/rows", params={"limit": 1}).json()["items"] == [[0, 1, "Sofa", 99]]
    live.service.post(f"/v1/datasets/{live.id}/refresh").raise_for_status()
    assert live.ask("total amount for Sofa")["result"]["values"] == [99]
    refused(live.service.put(path, content=b"a\n1\n", params={"filename": "a.csv"}), 409, "table_is_live")


def test_padded_text_that_comes_after_the_profile_is_read_as_an_import_reads_it(live):
    def figures():
        tests = ("= 'Desk'", "<> 'Desk'", "IN ('Desk', 'Lamp', 'Bed', 'Cot')", "NOT IN ('Desk', 'Lamp')", "IS NULL")
        plans = [[step("filter", condition=f"product {test}"), TOTAL] for test in tests]
        plans += [[BY_PRODUCT], [step("select", columns=["product"], distinct=True)]]
        plans += [[step("group", aggregates=[{"name": "n", "expression": "count(DISTINCT product)"}])]]
        return [sorted(live.ran("sales", *each)["result"]["table"]["rows"], key=str) for each in plans]

    cells = ("'Desk '", "' Desk'", "E'Chair\\t'", "U&'\\00A0Lamp'", "U&'Desk\\FEFF'", "'  '", "''")
    live.run(*(f"INSERT INTO sales VALUES ({-n}, 1, {cell}, {10**n})" for n, cell in enumerate(cells)))
    found = figures()
    live.make("sales", mode="import")
    assert found == figures()


def test_a_padded_group_is_computed_again_on_the_same_snapshot(live, monkeypatch):
    live.run("INSERT INTO sales VALUES (0, 1, 'Lamp ', 5)")
    rows = pool._Session.rows

    def rows_before_a_sale(*given):
        try:
            yield from rows(*given)
        finally:
            live.run("INSERT INTO sales SELECT max(sale_id) + 1, 1, 'Lamp', 100 FROM sales")

    monkeypatch.setattr(pool._Session, "rows", rows_before_a_sale)
    assert ["Lamp", 15] in live.ran("sales", BY_PRODUCT)["result"]["table"]["rows"]


def test_a_filter_that_allows_for_padding_still_uses_an_index(live):
    live.run(
        f"INSERT INTO sales SELECT {ROWS} + n, 1, 'Item ' || n % 500, 1 FROM generate_series(1, 20000) n",
        "CREATE INDEX by_product ON sales (product)",
        "ANALYZE sales",
    )
    sql = live.ran("sales", step("filter", condition="product = 'Lamp'"), TOTAL)["result"]["sql"]
    assert "by_product" in str(live.run(f"EXPLAIN {sql}"))


def test_a_value_of_a_dimension_that_is_an_expression_is_read_from_the_sample(live, sent):
    sales = {"dimensions": {"line": "product || 'ware'"}, "measures": {"amount": None}}
    model = {"models": {"sales": sales}, "metrics": {"revenue": "amount"}}
    live.service.put(f"/v1/datasets/{live.id}/semantic-model", json=model).raise_for_status()
    sent.clear()

    assert (live.ask("revenue for Lampware")["result"]["values"], len(sent)) == ([10], 2)


def test_a_table_too_slow_to_scan_is_profiled_from_its_first_rows(tmp_path, postgresql):
    with serving(tmp_path, **postgresql.allowed, source_sample_rows=50, source_profile_seconds=0.2) as service:
        live = Live(service, postgresql)
        live.run(
            "CREATE VIEW endless AS "
            "SELECT amount, sale_id AS balance FROM sales WHERE pg_sleep(60 * (sale_id / 1000))::text = ''"
        )
        live.make("endless")
        table = service.get(f"/v1/tables/{live.tables['endless']}").json()
        live.run("DELETE FROM sales WHERE sale_id >= 1000")
        amount, balance = (live.ask(f"total {each}")["result"] for each in ("amount", "balance"))

    assert "profile_incomplete" in [note["code"] for note in table["notes"]]
    assert (amount["values"], balance["outcome"]) == ([5994], "ambiguous")
    until(lambda: live.sleepers() == 0)


@pytest.mark.parametrize(
    ("rows", "exception"),
    [
        (
            "order_id, 5 + order_id % 17 AS premium, (order_id * 7 + line * 31) % 200 AS amount "
            "FROM generate_series(1, 20000) order_id, generate_series(1, 3) line ORDER BY 1",
            "19001, 90000, 1",
        ),
        (
            "DATE '2025-01-01' + day AS stock_date, product_id, (product_id * 7 + day * 13) % 90 AS units_on_hand "
            "FROM generate_series(0, 29) day, generate_series(1, 500) product_id ORDER BY 1",
            "DATE '2025-01-01' + day, 500 + n, 7 FROM generate_series(1, 120) n, generate_series(0, 28, 28) day",
        ),
    ],
    ids=["repeated", "balance"],
)
def test_a_total_does_not_rest_on_a_sample_that_the_whole_table_contradicts(live, rows, exception):
    def total(mode="live"):
        live.make("facts", mode=mode)
        return live.ask(f"total {'premium' if 'premium' in rows else 'units on hand'}")["result"]

    live.run(f"CREATE TABLE facts AS SELECT {rows}")
    assert total()["outcome"] == "answered"
    live.run(f"INSERT INTO facts SELECT {exception}")
    # The sample is random, and now and then it holds the exception.
    assert total()["values"] in ([], total("import")["values"])


def test_a_collation_holds_for_letters_that_come_after_the_profile(live):
    live.run(
        "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false)",
        "ALTER TABLE sales ALTER product TYPE text COLLATE blind",
    )
    live.make("sales")
    live.run("INSERT INTO sales VALUES (0, 1, 'LÂMP', 99)")
    assert live.ask("total amount for Lamp")["result"]["values"] == [109]


def test_a_table_that_was_empty_when_it_was_profiled_is_not_added_up_unseen(live):
    live.run("CREATE TABLE stock (day date, product text, on_hand int)")
    live.make("stock")
    live.run("INSERT INTO stock SELECT DATE '2025-01-01' + n / 2, 'P' || n % 2, n FROM generate_series(0, 19) n")

    assert live.ask("total on hand")["result"]["outcome"] != "answered"
    live.service.post(f"/v1/datasets/{live.id}/refresh").raise_for_status()
    assert live.ask("total on hand")["result"]["values"] == [18 + 19]


def test_a_deadline_and_a_cancellation_stop_the_query_in_the_source(live):
    live.run(f"UPDATE pace SET seconds = {10 * PATIENCE}")
    assert live.ran("slow", TOTAL, options={"timeout_seconds": 1})["error"]["code"] == "timeout"
    until(lambda: live.sleepers() == 0)

    jobs = [live.submit("slow", TOTAL) for _ in range(3)]
    until(lambda: all(live.service.job(each)["status"] == "running" for each in jobs) and live.sleepers() >= 2)
    assert live.ran("sales", TOTAL, options={"timeout_seconds": 0.5})["error"]["code"] == "timeout"
    assert live.sleepers() == 2
    for each in jobs:
        live.service.post(f"/v1/jobs/{each}/cancel").raise_for_status()
    until(lambda: live.sleepers() == 0)
    assert live.ran("sales", TOTAL)["result"]["values"] == [6 * ROWS]


def test_connections_are_pooled_and_cannot_write(live):
    live.run(
        "CREATE VIEW who AS SELECT pg_backend_pid() AS amount",
        f"CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM {live.schema}.sales RETURNING 1'",
    )
    live.make("who")
    [pid] = live.ran("who", TOTAL)["result"]["values"]
    assert live.ran("who", TOTAL)["result"]["values"] == [pid]
    live.run(f"SELECT pg_terminate_backend({pid}, 5000)")
    assert live.ran("who", TOTAL)["result"]["values"] not in ([], [pid])

    live.run("CREATE OR REPLACE VIEW who AS SELECT wipe() AS amount")
    assert "read-only" in live.ran("who", TOTAL)["error"]["detail"]
    assert live.run("SELECT count(*) FROM sales") == [(ROWS,)]


def test_an_outage_or_a_change_is_an_error_and_never_an_old_figure(live, account):
    live.run(
        f"GRANT USAGE ON SCHEMA {live.schema} TO {account.username}", f"GRANT SELECT ON sales TO {account.username}"
    )
    live.make(url=account.render_as_string(hide_password=False))
    job = live.ask("total amount")
    saved = live.service.post("/v1/saved-questions", json={"job_id": job["id"], "name": "total"}).json()
    path = f"/v1/saved-questions/{saved['id']}/result"
    before = live.service.get(path)
    live.run("UPDATE sales SET amount = 1")
    assert "etag" not in before.headers
    assert [each.json()["rows"] for each in (before, live.service.get(path))] == [[[6 * ROWS]], [[ROWS]]]

    live.run("ALTER TABLE sales RENAME amount TO sum")
    assert live.ask("total amount")["error"]["code"] == "source_changed"
    live.run(
        f"ALTER ROLE {account.username} NOLOGIN",
        f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = '{account.username}'",
    )
    for job in (live.ask("total amount"), live.ran("sales", TOTAL)):
        assert (job["result"], job["error"]["code"]) == (None, "source_unreachable")
        assert account.password not in job["error"]["detail"]
    refused(live.service.get(path), 502, "source_unreachable")
    live.service.delete(f"/v1/admin/sources/{live.source_id}").raise_for_status()
    assert live.ask("total amount")["error"]["code"] == "source_deleted"


def test_a_result_past_the_cap_is_cut_and_its_export_is_refused(live):
    def export(last):
        job = live.ran("sales", step("filter", condition=f"sale_id <= {last}"), step("select", columns=["sale_id"]))
        assert (job["result"]["table"]["truncated"], job["result"]["table"]["row_count"]) == (last > MOST_ROWS, last)
        return live.service.get(f"/v1/jobs/{job['id']}/result", params={"format": "csv"})

    assert [int(each) for (each,) in [*csv.reader(io.StringIO(export(MOST_ROWS).text))][1:]] == [
        *range(1, MOST_ROWS + 1)
    ]
    assert "2,000" in refused(export(MOST_ROWS + 1), 413, "source_too_many_rows")


def test_a_live_table_is_not_combined_with_a_stored_one(live):
    stored = live.service.upload(b"shop_id,area\n1,5\n", "areas.csv")["id"]
    join = step("join", source="sales", right="areas", on=[{"left": "shop_id", "right": "shop_id"}])
    job = live.service.run(live.tables["sales"], stored, plan=plan(join, TOTAL))

    assert "'sales' is live" in job["error"]["detail"].replace('"', "'")


def test_a_model_plans_on_a_live_table(tmp_path, postgresql):
    steps = plan(step("filter", condition="product = 'Desk'"), TOTAL)
    with (
        ScriptedModel(lambda *_: steps) as model,
        serving(tmp_path, **postgresql.allowed, source_sample_rows=SAMPLE_ROWS, llm_url=model.url) as service,
    ):
        live = Live(service, postgresql)
        options = {"planner": "llm", "effort": "fast", "min_confidence": 0}
        job = service.ended(service.submit(live.tables["sales"], question="amount of Desk", options=options))
        trace = service.get(f"/v1/jobs/{job['id']}/trace").text

    assert [tuple(job["result"]["values"])] == live.run("SELECT sum(amount) FROM sales WHERE product = 'Desk'")
    assert "3,000 rows" in trace


def test_suggested_questions_are_checked_on_the_sample(live, sent):
    sent.clear()
    suggested = live.service.get(f"/v1/tables/{live.tables['sales']}/suggested-questions").json()["items"]

    assert suggested and not sent
    for each in suggested:
        assert live.service.run(live.tables["sales"], plan=each["plan"])["result"]["outcome"] == "answered"


@pytest.fixture
def account(postgresql):
    name = f"reader_{secrets.token_hex(4)}"
    postgresql.run(f"CREATE ROLE {name} LOGIN PASSWORD 'open-sesame'")
    yield sa.make_url(postgresql.url).set(username=name, password="open-sesame")
    postgresql.run(f"DROP OWNED BY {name}", f"DROP ROLE {name}")


@pytest.mark.parametrize("mode", ["live", "import"])
def test_an_account_with_grants_on_some_columns_gets_those(live, account, mode):
    live.run(
        f"GRANT USAGE ON SCHEMA {live.schema} TO {account.username}",
        f"GRANT SELECT (product, amount) ON sales TO {account.username}",
    )
    live.make(url=account.render_as_string(hide_password=False), mode=mode)

    [table] = [live.service.get(f"/v1/tables/{each}").json() for each in live.tables.values()]
    assert [column["name"] for column in table["columns"]] == ["product", "amount"]
    assert "columns_not_granted" in [note["code"] for note in table["notes"]]
    assert live.ask("total amount for Lamp")["result"]["values"] == [10]


def test_an_account_with_grants_on_some_columns_imports_from_mysql(tmp_path, mysql):
    name = f"reader_{secrets.token_hex(4)}"
    mysql.run(
        "CREATE TABLE staff (id INT PRIMARY KEY, team TEXT, salary INT)",
        "INSERT INTO staff VALUES (1, 'Sales', 9)",
        *(f"CREATE USER {name}@'{host}'" for host in ("%", "localhost")),
        f"GRANT SELECT (id, team) ON staff TO {name}@'%', {name}@'localhost'",
    )
    try:
        url = sa.make_url(mysql.url).set(username=name, password="").render_as_string(hide_password=False)
        assert [column.name for column in Database("mysql", url).read(tmp_path, "staff").columns] == ["id", "team"]
    finally:
        mysql.run(f"DROP USER {name}@'%', {name}@'localhost'")


def test_only_postgresql_and_trino_can_be_live(tmp_path, sqlite):
    sqlite.run("CREATE TABLE sales (amount INT)")
    with serving(tmp_path, **sqlite.allowed) as service:
        source = service.post("/v1/admin/sources", json={"name": "file", "url": sqlite.url}).json()
        reply = service.post("/v1/datasets", json={"name": "x", "source_id": source["id"], "mode": "live"})
        assert "sqlite" in refused(reply, 422, "live_not_supported")


def test_all_the_evidence_is_paged_from_the_source(service, live):
    def paged(job, table, **query):
        page = service.get(f"/v1/jobs/{job['id']}/evidence", params={"table_id": live.tables[table], **query}).json()
        return page["row_count"], [row["cells"][:2] for row in page["items"]]

    chairs = live.ran("sales", step("filter", condition="product = 'Chair'"), TOTAL)
    assert paged(chairs, "sales", offset=999) == (1000, [["6", "Chair"]])
    steps = [
        step("join", right="shops", on=[{"left": "shop_id", "right": "shop_id"}]),
        step("filter", condition="city = 'Bath'"),
        TOTAL,
    ]
    joined = live.ask("sales in Bath", plan=plan({**steps[0], "source": "sales"}, *steps[1:]))
    assert (paged(joined, "shops"), paged(joined, "sales")[0]) == ((1, [["2", "Bath"]]), ROWS // 2)
