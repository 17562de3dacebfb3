import csv
import io
import socket
import threading
from datetime import date, datetime, timedelta
from decimal import Decimal

import duckdb
import openpyxl
from python_calamine import CalamineWorkbook
from tests.app.running import PATIENCE, refused, until

from tabletrace.plans.errors import Interrupted
from tabletrace_app.exports import downloads
from tabletrace_app.exports.xlsx import write_xlsx

MANY = 10_500
"""Past the rows that a job holds, and more than one batch of a download."""


def select(*columns):
    return {"steps": [{"operator": "select", "columns": columns}]}


def export(service, job, format_name):
    return service.get(f"/v1/jobs/{job['id']}/result", params={"format": format_name})


def csv_rows(reply):
    assert reply.headers["content-type"].startswith("text/csv")
    return list(csv.reader(io.StringIO(reply.content.decode("utf-8-sig"), newline="")))


def sheet_rows(reply):
    assert reply.status_code == 200, reply.text
    return CalamineWorkbook.from_filelike(io.BytesIO(reply.content)).get_sheet_by_index(0).to_python()


def parquet(reply, folder):
    assert reply.status_code == 200, reply.text
    (folder / "result.parquet").write_bytes(reply.content)
    return duckdb.read_parquet(str(folder / "result.parquet"))


def test_a_truncated_result_is_exported_whole_from_the_pinned_version(service, tmp_path):
    table_id = service.upload(b"n,label\n" + b"".join(b"%d,row %d\n" % (n, n) for n in range(MANY)))["id"]
    job = service.run(table_id, plan=select("n", "label"))
    service.put(f"/v1/tables/{table_id}", content=b"n,label\n1,new\n")

    as_json = export(service, job, "json").json()

    assert job["result"]["table"]["truncated"]
    assert (as_json["row_count"], as_json["truncated"]) == (MANY, False)
    assert as_json["columns"] == job["result"]["table"]["columns"]
    assert as_json["rows"] == [[n, f"row {n}"] for n in range(MANY)]
    assert csv_rows(export(service, job, "csv")) == [["n", "label"], *([str(n), f"row {n}"] for n in range(MANY))]
    assert parquet(export(service, job, "parquet"), tmp_path).fetchall() == [(n, f"row {n}") for n in range(MANY)]
    assert sheet_rows(export(service, job, "xlsx"))[1:] == as_json["rows"]
    service.delete(f"/v1/tables/{table_id}")
    refused(export(service, job, "csv"), 410, "table_deleted")


def test_a_result_that_was_not_cut_outlives_its_table(service):
    table_id = service.upload()["id"]
    job = service.run(table_id)
    service.delete(f"/v1/tables/{table_id}")
    assert service.get(f"/v1/jobs/{job['id']}/result").json()["rows"] == [[47.75]]


def test_csv_keeps_formulas_as_text_and_negative_numbers_as_numbers(service):
    rows = [["=1+1", -5], ["+cmd", -0.25], ["-x", 0.00000015], ["@cell", None], ['say "a",\nb', 3]]
    job = service.run(table={"columns": ["=note", "change"], "rows": rows}, plan=select("=note", "change"))

    header, *exported = csv_rows(export(service, job, "csv"))

    assert header == ["'=note", "change"]
    assert [row[0] for row in exported] == ["'=1+1", "'+cmd", "'-x", "'@cell", 'say "a",\nb']
    assert [float(row[1]) if row[1] else None for row in exported] == [row[1] for row in rows]
    assert export(service, job, "json").json()["rows"] == rows


def test_a_failed_job_has_no_result_and_an_unknown_format_is_refused(service):
    table_id = service.upload()["id"]
    assert "nothing" in refused(export(service, service.run(table_id, plan=select("nothing")), "csv"), 409, "no_result")
    assert "'csv'" in refused(export(service, service.run(table_id), "pdf"), 422, "invalid_request")


def test_a_workbook_holds_no_formula_and_all_text_comes_back_as_it_was(service):
    texts = ["=1+1", "+cmd", "-x", "@cell", "<r><t>a</t></r> & b", "_x0041_", "bell\x07here", "two\nlines", "名前 🙂"]
    rows = [[text, -number - 0.5] for number, text in enumerate(texts)]
    job = service.run(table={"columns": ["=note", "change"], "rows": rows}, plan=select("=note", "change"))

    reply = export(service, job, "xlsx")

    assert sheet_rows(reply) == [["=note", "change"], *job["result"]["table"]["rows"]]
    header, *cells = openpyxl.load_workbook(io.BytesIO(reply.content)).active.iter_rows()
    assert {(text.data_type, number.data_type) for text, number in cells} == {("s", "n")}
    assert [cell.value for cell in (header[0], cells[0][0]) if cell.quotePrefix] == ["=note", "=1+1"]


def test_codes_and_long_numbers_keep_their_digits_and_dates_their_type(service, tmp_path):
    table_id = service.upload(
        b"zip,amount,day,at,took,paid\n"
        b"00501,1234567890123456.78,2024-02-29,2024-02-29 17:30:00,1:02:03,yes\n"
        b"10001,-2.50,1850-01-01,,0:00:30,no\n"
    )["id"]
    columns = ["zip", "amount", "day", "at", "took", "paid", "big"]
    steps = [{"operator": "derive", "name": "big", "expression": "1234567890123456"}, *select(*columns)["steps"]]
    job = service.run(table_id, plan={"steps": steps})
    at = datetime(2024, 2, 29, 17, 30)

    book = openpyxl.load_workbook(io.BytesIO(export(service, job, "xlsx").content))

    assert list(book.active.values)[1:] == [
        ("00501", "1234567890123456.78", datetime(2024, 2, 29), at, timedelta(seconds=3723), True, "1234567890123456"),
        ("10001", -2.5, "1850-01-01", None, timedelta(seconds=30), False, "1234567890123456"),
    ]
    assert parquet(export(service, job, "parquet"), tmp_path).fetchall() == [
        ("00501", Decimal("1234567890123456.78"), date(2024, 2, 29), at, 3723, True, 1234567890123456),
        ("10001", Decimal("-2.5"), date(1850, 1, 1), None, 30, False, 1234567890123456),
    ]


def test_parquet_loses_no_odd_cell(service, tmp_path):
    job = service.run(service.upload(b"laps\n" + b"12\n" * 30 + b"DNF\n")["id"], plan=select("laps"))
    assert job["result"]["table"]["columns"][0]["type"] == "integer"
    assert parquet(export(service, job, "parquet"), tmp_path).fetchall()[-2:] == [("12",), ("DNF",)]


def test_what_a_sheet_cannot_hold_is_refused_and_not_cut(service):
    table_id = service.upload(b"k,n\n" + b"".join(b"a,%d\n" % n for n in range(1024)))["id"]
    squared = [{"operator": "join", "right": "orders", "on": [{"left": "k", "right": "k"}]}, *select("n")["steps"]]
    long = service.run(table={"columns": ["note"], "rows": [["x" * 32_768], ["y"]]}, plan=select("note"))

    many = export(service, service.run(table_id, plan={"steps": squared}), "xlsx")

    assert "1,048,575 rows under its header, and the result has 1,048,576" in refused(many, 422, "too_large_for_xlsx")
    assert "A2" in refused(export(service, long, "xlsx"), 422, "too_large_for_xlsx")


def test_a_batch_comes_in_every_format(service, tmp_path):
    body = {"questions": [{"question": "=total", "plan": select("freight")}], "table_ids": [service.upload()["id"]]}
    path = f"/v1/batches/{service.post('/v1/batches?wait=90', json=body).json()['id']}/result"

    assert sheet_rows(service.get(path, params={"format": "xlsx"}))[1][2:4] == ["=total", "succeeded"]
    stored = parquet(service.get(path, params={"format": "parquet"}), tmp_path)
    assert stored.select("position", "question", "truncated").fetchall() == [(0, "=total", False)]


def test_a_workbook_shows_percentages_and_currencies_as_such(service):
    table = {"columns": ["share", "fee"], "rows": [["12.3%", "$1,200.50"], ["7%", "$3"]]}
    job = service.run(table=table, plan=select("share", "fee"))
    sheet = openpyxl.load_workbook(io.BytesIO(export(service, job, "xlsx").content)).active
    assert [(cell.value, cell.number_format) for cell in sheet[2]] == [(0.123, "0.00%"), (1200.5, '"$"#,##0.00')]


def test_the_export_of_a_ranking_has_the_figure_that_ranked_it(service):
    table_id = service.upload(b"Region,Revenue\nNorth,5.50\nSouth,20.00\nNorth,7.25\nWest,1.00\nWest,2.00\n")["id"]
    job = service.ended(service.submit(table_id, question="top 2 regions by total revenue"))

    assert job["result"]["values"] == ["South", "North"]
    rows = [["South", 20], ["North", 12.75]]
    assert export(service, job, "json").json()["rows"] == rows
    assert sheet_rows(export(service, job, "xlsx")) == [["Region", "total Revenue"], *rows]
    assert csv_rows(export(service, job, "csv"))[::2] == [["Region", "total Revenue"], ["North", "12.75"]]


def test_a_download_that_is_left_before_its_first_byte_stops_its_work(service, monkeypatch):
    job = service.run(service.upload(b"n\n" + b"".join(b"%d\n" % n for n in range(MANY)))["id"], plan=select("n"))
    begun, abandoned, endings = threading.Event(), threading.Event(), []
    abandon = downloads.Download.abandon

    def late_writer(*arguments):
        begun.set()
        abandoned.wait(PATIENCE)
        try:
            endings.append(write_xlsx(*arguments))
        except Interrupted:
            endings.append("stopped")
            raise

    monkeypatch.setattr(downloads, "write_xlsx", late_writer)
    monkeypatch.setattr(downloads.Download, "abandon", lambda held: (abandon(held), abandoned.set()))
    with socket.create_connection((service.base_url.host, service.base_url.port)) as leaving:
        leaving.sendall(f"GET /v1/jobs/{job['id']}/result?format=xlsx HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        assert begun.wait(PATIENCE)

    assert until(lambda: endings) == ["stopped"]
    assert len(csv_rows(export(service, job, "csv"))) == MANY + 1


def test_a_short_result_that_was_cut_for_its_width_is_exported_whole(service):
    rows = [[number * place for place in range(125)] for number in range(900)]
    names = [f"n{place}" for place in range(125)]
    table_id = service.upload("\n".join(",".join(map(str, row)) for row in [names, *rows]).encode())["id"]
    job = service.run(table_id, plan=select(*names))
    assert job["result"]["table"]["truncated"]
    assert csv_rows(export(service, job, "csv"))[1:] == [list(map(str, row)) for row in rows]
