import io
import zipfile
from datetime import date, datetime, time, timedelta

import duckdb
import openpyxl
import pytest
import xlwt
from tests.tables.files import read, read_all, refusal
from xlwt.CompoundDoc import XlsDoc

from tabletrace.tables.options import Limits
from tabletrace.tables.rows import read_written_rows


def saved(book):
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def test_xlsx_cells_keep_the_meaning_of_their_formats(tmp_path):
    when = datetime(2024, 1, 2, 3, 4)
    book = workbook(
        Orders=[
            [],
            [None, "Region", "Fee", "Share", "Zip", "Day", "At", "Start", "Took", "Sum"],
            [None, "East", 50.5, 0.07, 1067, date(2024, 1, 2), when, time(9, 30), timedelta(hours=26), 0.1 + 0.2],
            [None, None, None, 0.125, 75001, date(2024, 2, 3), when, time(14, 0), timedelta(minutes=5), "=1+1"],
        ]
    )
    sheet = book["Orders"]
    for cell, code in {"C3": '"$"#,##0.00', "D3": "0%", "D4": "0.0%", "E3": "00000", "E4": "00000"}.items():
        sheet[cell].number_format = code
    sheet.merge_cells("B3:B4")
    sheet.merge_cells("C3:C4")
    seen = read(tmp_path, saved(book), "t.xlsx", locale="de")
    assert seen.rows == [
        ["East", 50.5, 7, "01067", "2024-01-02", "2024-01-02T03:04:00", "PT9H30M", "PT26H", 0.3],
        ["East", None, 12.5, "75001", "2024-02-03", "2024-01-02T03:04:00", "PT14H", "PT5M", None],
    ]
    assert [column.unit for column in seen.table.columns[1:3]] == ["$", "%"]
    assert seen.notes["formulas_not_computed"].affects_answers


def test_each_visible_sheet_is_a_table_and_notes_come_last(tmp_path):
    book = workbook(
        About=[["Read me"], ["Figures are provisional."]], Empty=[], Sales=[["a", "b"], ["x", 1]], Old=[["c"], [2]]
    )
    book["Old"].sheet_state = "hidden"
    tables = read_all(tmp_path, saved(book), "t.xlsx")
    assert [seen.table.name for seen in tables] == ["Sales", "About"]
    assert {"hidden_sheets_skipped", "sheets_reordered"} <= set(tables[0].notes)
    assert read(tmp_path, saved(book), "t.xlsx", sheet="old").rows == [[2]]


def test_a_wrong_sheet_names_the_right_ones(tmp_path):
    assert "Sales" in refusal(tmp_path, saved(workbook(Sales=[["a"], [1]])), "t.xlsx", sheet="Costs").detail


def test_xls_has_dates_percentages_and_merged_cells(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sheet1")
    for column, name in enumerate(["Region", "Share", "Day"]):
        sheet.write(0, column, name)
    sheet.write_merge(1, 2, 0, 0, "East")
    for row in (1, 2):
        sheet.write(row, 1, row / 4, xlwt.easyxf(num_format_str="0%"))
        sheet.write(row, 2, date(2024, 1, row), xlwt.easyxf(num_format_str="DD/MM/YYYY"))
    assert read(tmp_path, saved(book), "t.xls").rows == [["East", 25, "2024-01-01"], ["East", 50, "2024-01-02"]]


def test_ods_has_percentages_merged_cells_and_saved_formula_results(tmp_path):
    def text(value, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{value}</text:p></table:table-cell>'

    def number(type, value, more=""):
        return f'<table:table-cell office:value-type="{type}" office:value="{value}" {more}/>'

    rows = [
        text("Region") + text("Share") + text("Units"),
        text("East", 'table:number-rows-spanned="2"') + number("percentage", 0.25) + number("float", 3),
        "<table:covered-table-cell/>" + number("percentage", 0.5) + number("float", 6, 'table:formula="of:=2*3"'),
    ]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Sales">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert read(tmp_path, content.getvalue(), "t.ods").rows == [["East", 25, 3], ["East", 50, 6]]


def test_parquet_keeps_its_values(tmp_path):
    path = tmp_path / "made.parquet"
    duckdb.connect().execute(
        "COPY (SELECT i AS id, {'city': 'York'} AS place, (i / 8)::DOUBLE AS share, '007' AS code, "
        "TIMESTAMPTZ '2024-01-01 12:00:00+02' AS seen, INTERVAL 90 SECOND AS took FROM range(30000) t(i)) TO ?",
        [str(path)],
    )
    seen = read(tmp_path, path.read_bytes(), "t.parquet")
    assert seen.names == ["id", "place.city", "share", "code", "seen", "took"]
    assert seen.last_row == [29999, "York", 3749.875, "007", "2024-01-01T10:00:00", "PT1M30S"]
    assert refusal(tmp_path / "out", path.read_bytes()[:-20], "t.parquet").code == "truncated_file"


@pytest.mark.parametrize(
    ("cell", "code"), [("XFD1048576", "too_many_cells"), ("CV900000", "reading_needs_too_much_memory")]
)
def test_a_small_workbook_that_asks_for_vast_memory_is_refused(tmp_path, cell, code):
    book = workbook(Sales=[["a"]])
    book["Sales"][cell] = 1
    error = refusal(tmp_path, saved(book), "t.xlsx", limits=Limits(max_memory_bytes=2**29))
    assert (error.code, error.status) == (code, 413)


def test_a_truncated_workbook_says_so(tmp_path):
    assert refusal(tmp_path, saved(workbook(Sales=[["a"], [1]]))[:-200], "t.xlsx").code == "truncated_file"


def test_xlsx_numbers_are_written_as_the_sheet_shows_them_but_never_rounded(tmp_path):
    shown = {
        '"$"#,##0.00': (1200.5, "$1,200.50", "-$1,200.50"),
        '_("$"* #,##0_);_("$"* (#,##0);_("$"* "-"_)': (1200, "$1,200", "-$1,200"),
        "#,##0.00\\ [$€-407]": (1200, "1,200.00 €", "-1,200.00 €"),
        "[$CHF-807] 0.00": (3.5, "CHF 3.50", "-CHF 3.50"),
        "#,##0": (1234, "1,234", "-1,234"),
        "0.00": (1.2345, "1.2345", "-1.2345"),
        "0.00E+00": (1200, "1200", "-1200"),
        "0.0%": (0.07, "7.0%", "-7.0%"),
    }
    numbers = [number for number, *_ in shown.values()]
    book = workbook(Sales=[list("abcdefgh"), numbers, [-number for number in numbers]])
    for column, code in zip(book["Sales"].columns, shown, strict=True):
        for cell in column[1:]:
            cell.number_format = code
    seen = read(tmp_path, saved(book), "t.xlsx", locale="de")
    assert read_written_rows(seen.table, 0, 2) == [[texts[row] for texts in shown.values()] for row in (1, 2)]
    assert seen.rows == [[*numbers[:-1], 7], [*(-number for number in numbers[:-1]), -7]]
    assert [column.unit for column in seen.table.columns] == ["$", "$", "€", "CHF", None, None, None, "%"]


@pytest.mark.parametrize("title", [["Sales in May"], ["Sales in May"] * 3])
def test_a_title_is_the_caption_once_and_without_padding(tmp_path, title):
    rows = [title, [], ["Region", "Units", "Fee", "Tax"], ["East", 1, 2, 3], ["West", 5, 7, 9]]
    seen = read(tmp_path, saved(workbook(Sales=rows)), "t.xlsx")
    assert (seen.table.schema.caption, seen.notes["title_rows_skipped"].rows) == ("Sales in May", [title])


def test_a_workbook_with_a_password_is_called_encrypted(tmp_path):
    # Excel wraps such a workbook in the container of the old format, as a stream of this name.
    XlsDoc().save(container := io.BytesIO(), bytes(4096))
    entry, name = container.getvalue().index("Workbook".encode("utf-16-le")), "EncryptedPackage\0".encode("utf-16-le")
    container.getbuffer()[entry : entry + 66] = name.ljust(64, b"\0") + len(name).to_bytes(2, "little")
    error = refusal(tmp_path, container.getvalue(), "salaries.xlsx")
    assert error.code == "encrypted_file" and "encrypted with a password" in error.detail
