"""A new version says what it did, puts each sheet where it belongs, and can be taken back."""

import socket
import threading
from urllib.parse import quote

import pytest
from tests.app.running import ORDERS as CSV
from tests.app.running import PATIENCE, refused, until
from tests.app.test_deletion import expire, stored
from tests.app.test_tables import put, rows, workbook

from tabletrace.store.errors import Mismatch
from tabletrace.store.sheet_matching import SheetOutline, match_sheets
from tabletrace.tables.table import Column, Schema
from tabletrace_app.bodies import intake

ORDERS = [["order_id", "customer_id", "country", "freight"], [1, "a", "Germany", 10], [2, "b", "France", 20]]
MORE_ORDERS = [*ORDERS, [3, "a", "Germany", 5]]
CUSTOMERS = [["customer_id", "name", "city"], ["a", "Ann", "Bonn"], ["b", "Bob", "Lyon"]]
RETURNS = [["reason", "refund"], ["late", 4], ["broken", 3]]
RATES = [["currency", "day", "rate"], ["EUR", "2025-01-01", 1.1]]


def page_of(**sheets):
    """Several tables as Markdown. They are siblings as a workbook's are, and need no process of their own to read."""

    def lines(name, header, *data):
        return [
            f"# {name}",
            "",
            *(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *data)),
            "",
        ]

    return "\n".join(line for name, cells in sheets.items() for line in lines(name, *cells)).encode()


def table(service, table_id):
    return service.get(f"/v1/tables/{table_id}").json()


def statuses(reply):
    assert reply.status_code == 200, reply.text
    return {change["name"]: change["status"] for change in reply.json()["changes"]}


def roll_back(service, table_id, version):
    return service.post(f"/v1/tables/{table_id}/rollback", json={"version": version})


def test_a_workbook_reports_every_sheet_and_rolls_back_as_a_whole(service):
    first = service.upload(workbook(Orders=ORDERS, Customers=CUSTOMERS, Returns=RETURNS), "january.xlsx")
    orders, (customers, returns) = first["id"], first["siblings"]
    key = {"column": "customer_id", "table": "Customers", "references": "customer_id"}
    service.patch(f"/v1/tables/{orders}", json={"keys": [key]}).raise_for_status()

    reply = put(service, orders, workbook(Rates=RATES, Clients=CUSTOMERS, Orders=MORE_ORDERS), "february.xlsx")

    assert statuses(reply) == {"Orders": "updated", "Clients": "renamed", "Returns": "left_behind", "Rates": "added"}
    own, renamed, *_ = reply.json()["changes"]
    assert (own["previous_row_count"], own["row_count"], own["broken"]) == (2, 3, [])
    assert (renamed["table_id"], renamed["previous_name"]) == (customers, "Customers")
    assert reply.json()["definitions"]["keys"] == [key | {"table": customers}]
    assert table(service, returns)["left_behind"]

    back = roll_back(service, orders, 1)

    assert statuses(back) == {
        "Orders": "updated",
        "Customers": "renamed",
        "Returns": "unchanged",
        "Rates": "left_behind",
    }
    assert rows(service, orders)["items"] == ORDERS[1:]
    assert (back.json()["version"], back.json()["read_at"]) == (3, first["read_at"])
    assert not table(service, returns)["left_behind"]
    assert roll_back(service, orders, 1).json()["version"] == 3
    assert statuses(roll_back(service, orders, 2))["Returns"] == "left_behind"
    assert rows(service, orders)["items"] == MORE_ORDERS[1:]
    refused(roll_back(service, orders, 9), 404, "version_not_found")

    page = service.get(f"/v1/tables/{orders}/versions?limit=3").json()
    rest = service.get(f"/v1/tables/{orders}/versions?cursor={page['next_cursor']}").json()
    listed = [(each["version"], each["origin"], each["restored_from"]) for each in page["items"] + rest["items"]]
    assert listed == [(4, "rollback", 2), (3, "rollback", 1), (2, "upload", None), (1, "upload", None)]


def test_orders_are_never_replaced_by_customers(service):
    first = service.upload(workbook(Orders=ORDERS, Customers=CUSTOMERS), "shop.xlsx")
    customers = b"customer_id,name,city\na,Ann,Bonn\n"

    named = put(service, first["id"], workbook(Customers=CUSTOMERS), "shop.xlsx")
    assert first["siblings"][0] in refused(named, 422, "sheet_not_matched")
    refused(put(service, first["id"], customers, "export.csv"), 422, "sheet_not_matched")
    assert table(service, first["id"]) == first

    alone = service.upload()["id"]
    assert "force=true" in refused(put(service, alone, customers), 422, "sheet_not_matched")
    assert put(service, alone, customers, force=True).json()["version"] == 2


def test_a_misread_file_is_sent_again_with_a_hint(service):
    table_id = service.upload(header_row=0)["id"]
    assert put(service, table_id, CSV, "orders.csv", header_row=1).json()["row_count"] == 3


def test_a_sheet_that_is_sent_by_itself_catches_up(service):
    first = service.upload(page_of(Orders=ORDERS, Returns=RETURNS), "shop.md")

    ahead = put(service, first["id"], b"order_id,customer_id,country,freight\n9,a,Spain,1\n")
    level = put(service, first["siblings"][0], b"reason,refund\nlate,1\n")

    assert statuses(ahead) == {"Orders": "updated", "Returns": "left_behind"}
    assert statuses(level) == {"Orders": "unchanged", "Returns": "updated"}


def sheets(text, stored=False):
    """`Orders: id# city` is a sheet with a number and a text."""
    for part in text.split(";"):
        name, words = part.strip().split(":")
        columns = [Column(name=w.rstrip("#"), type="integer" if "#" in w else "text") for w in words.split()]
        schema = Schema(name=name, columns=columns, row_count=1)
        yield SheetOutline(schema, f"old {name}", name, name) if stored else SheetOutline(schema, f"new {name}")


@pytest.mark.parametrize(
    ("old", "new", "renewed"),
    [
        ("Feb: day sales#; Jan: day sales#", "Feb: day sales#; Mar: day sales#", ["Feb", None]),
        ("Jan: day sales#; Shops: shop city", "Feb: day sales#; Shops: shop city", ["Jan", "Shops"]),
        ("1: id# buyer total#; 2: buyer name city", "1: buyer name city; 2: id# buyer total#", ["2", "1"]),
        ("Orders: id# buyer total#; Notes: note", "orders: id# client sum# tax#; Notes: note", ["Orders", "Notes"]),
        ("Sales: region Jan# Feb#", "export: region Mar# Apr#", ["Sales"]),
        ("Orders: id# total#", "Orders: number# sum#", ["Orders"]),
        ("Orders: day country freight#", "export: country postage#", ["Orders"]),
        ("Orders: day customer_id freight#", "Customers: customer_id name", None),
        ("Jan: day sales#; Feb: day sales#", "Feb: day sales#", None),
        ("Jan: day sales#; Feb: day sales#", "Mar: day sales#; Apr: day sales#", None),
        ("Orders: id# buyer total#; People: buyer name", "Orders: buyer name; People: buyer name", None),
        ("Orders: id# buyer name total# day", "People: buyer name city", None),
    ],
)
def test_sheets_are_matched_by_name_where_their_columns_bear_it_out(old, new, renewed):
    family = list(sheets(old, stored=True))
    arguments = (list(sheets(new)), family, family[0].table_id, "columns")
    if renewed is None:
        with pytest.raises(Mismatch):
            match_sheets(*arguments)
    else:
        assert [each and each.table_id for each in match_sheets(*arguments)] == renewed


def test_the_report_names_what_a_version_broke(service):
    orders = service.upload(b"country,freight,weight,zone\nGermany,11.5,1,7\nFrance,32.25,2,8\n")["id"]
    other = service.upload(b"code,load\nx,1\n", "loads.csv")["id"]
    service.patch(f"/v1/tables/{orders}", json={"measures": {"twice": {"expression": "freight * 2"}}})
    service.patch(f"/v1/tables/{other}", json={"keys": {"load": {"table": orders, "references": "weight"}}})
    saved = service.post("/v1/saved-questions", json={"job_id": service.run(orders)["id"], "name": "Freight"}).json()
    job_id = service.ended(service.submit(orders, question="What is the total haulage?"))["id"]
    plan = {"steps": [{"operator": "group", "aggregates": [{"name": "total", "expression": "sum(freight + weight)"}]}]}
    assert service.post(f"/v1/jobs/{job_id}/feedback", json={"correct": False, "plan": plan}).json()["term"]

    new = b"note,country,postage,zone\nhi,Germany,11.5,north\nho,France,3,south\n"
    [change] = put(service, orders, new, "orders.csv").json()["changes"]

    assert {each["name"]: (each["change"], each["previous_name"]) for each in change["columns"]} == {
        "note": ("added", None),
        "postage": ("renamed", "freight"),
        "weight": ("removed", None),
        "zone": ("retyped", None),
    }
    broken = {each["kind"]: each for each in change["broken"]}
    assert broken.keys() == {"definition", "key", "saved_question", "correction"}
    assert (broken["definition"]["name"], broken["key"]["id"], broken["saved_question"]["id"]) == (
        "twice",
        other,
        saved["id"],
    )


@pytest.mark.parametrize("method", ["PUT", "POST"])
def test_an_upload_that_is_cancelled_while_it_is_read_changes_nothing(service, data_dir, monkeypatch, method):
    before = service.upload()
    counts = {**stored(service.store), "audit_entries": None}
    reading, hung_up, read_tables = threading.Event(), threading.Event(), intake.read_tables

    def read_slowly(*arguments, **options):
        reading.set()
        hung_up.wait(PATIENCE)
        return read_tables(*arguments, **options)

    monkeypatch.setattr(intake, "read_tables", read_slowly)
    path, body = "/v1/tables" + f"/{quote(before['id'])}" * (method == "PUT"), CSV + b"Spain,1\n" * 20_000
    head = f"{method} {path}?filename=a.csv HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
    with socket.create_connection((service.base_url.host, service.base_url.port)) as connection:
        connection.sendall(head.encode() + body)
        assert reading.wait(PATIENCE)
    service.get("/healthz")
    hung_up.set()

    until(lambda: not list((data_dir / "scratch").iterdir()))
    assert table(service, before["id"]) == before
    assert {
        name: count for name, count in stored(service.store).items() if name.startswith(("table", "file"))
    }.items() <= counts.items()


def test_a_restored_version_outlives_the_one_whose_file_it_shares(service, data_dir, module_database_url):
    table_id = service.upload()["id"]
    put(service, table_id, b"country,freight\nSpain,1\n")
    roll_back(service, table_id, 1)
    service.post("/v1/saved-questions", json={"job_id": service.run(table_id)["id"], "name": "Keeps it"})

    expire(data_dir, module_database_url, 2, retention_table_days=1)

    assert [each["version"] for each in service.get(f"/v1/tables/{table_id}/versions").json()["items"]] == [3]
    for copy in (data_dir / "cache").iterdir():
        copy.unlink()
    assert len(rows(service, table_id)["items"]) == 3
