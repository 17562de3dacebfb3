"""Downloading a job's whole result."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import xlsxwriter

from .bench import SMALL_ROWS, Bench, Sales
from .measuring import Row, in_turns


def exports(bench: Bench) -> Iterator[Row]:
    large = bench.large_rows // 2
    for rows in (SMALL_ROWS, large):
        for format_name in ("csv", "parquet", "json"):
            sales, target = bench.sales(rows), bench.folder / f"export.{format_name}"
            copy = partial(sales.sql, f"COPY sales TO '{target}'")
            yield from _rows(bench, sales, target, "`COPY`", copy, 3 if rows == large else None)
    for rows in (SMALL_ROWS, large // 25):
        sales, target = bench.sales(rows), bench.folder / "export.xlsx"
        yield from _rows(bench, sales, target, "XlsxWriter", partial(_write_workbook, sales, target), None)


def _rows(bench: Bench, sales: Sales, target: Path, against: str, baseline: partial, most: int | None) -> Iterator[Row]:
    service, format_name = bench.service, target.suffix[1:]
    plan = {"steps": [{"operator": "select", "columns": sales.duck.table("sales").columns}]}
    job_id = service.job(question="Everything", table_ids=[sales.id], plan=plan)["id"]

    def download() -> None:
        route = f"/v1/jobs/{job_id}/result?format={format_name}"
        with service.http.stream("GET", route) as reply, target.open("wb") as file:
            file.writelines(reply.raise_for_status().iter_raw())

    rounds = min(sales.rounds, 2) if format_name == "xlsx" else sales.rounds
    *seconds, theirs = in_turns(rounds, download, partial(service.client.export, job_id, target), baseline)
    for interface, ours in zip(("HTTP", "client"), seconds, strict=True):
        yield Row(f"Export as {format_name}, {sales.label}", interface, ours, against, theirs, most)


def _write_workbook(sales: Sales, target: Path) -> None:
    with xlsxwriter.Workbook(target, {"constant_memory": True, "default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(sales.sql("FROM sales")):
            sheet.write_row(number, 0, row)
