import bz2
import csv
import gzip
import io
import json
import tempfile
import zipfile
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.tables.files import read, read_all

from tabletrace.tables.rows import read_written_rows

NAMES = ["name", "seats"]
ROWS = [["Osprey", 140], ["Tern", 95]]
CSV = b"name,seats\nOsprey,140\nTern,95\n"
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]


def zipped(content):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("export/t.csv", content)
    return archive.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", "sep=;\r\nname;seats\r\nOsprey;140\r\nTern;95"),
        ("t.csv", "name,seats\rOsprey,140\rTern,95\r"),
        ("t.csv", '"name", "seats"\n"Osprey", "140"\n"Tern", "95"\n'),
        ("t.csv", "'name','seats'\n'Osprey',140\n'Tern',95\n"),
        ("t.csv", "name#seats\nOsprey#140\nTern#95\n"),
        ("t.txt", "name    seats\nOsprey    140\nTern       95\n"),
        ("t.txt", "```csv\n" + CSV.decode() + "```\n"),
        ("t.csv.gz", gzip.compress(CSV, mtime=0)),
        ("t", bz2.compress(CSV)),
        ("t.zip", zipped(CSV)),
        ("t.json", json.dumps(RECORDS)),
        ("t.json", json.dumps([NAMES, *ROWS])),
        ("t.json", json.dumps({"name": "t", "columns": NAMES, "rows": ROWS})),
        ("t.json", json.dumps({"name": "t", "records": RECORDS})),
        ("t.json", json.dumps({"columns": NAMES, "index": [0, 1], "data": ROWS})),
        ("t.json", json.dumps({"name": ["Osprey", "Tern"], "seats": [140, 95]})),
        ("t.json", json.dumps({"name": {"0": "Osprey", "1": "Tern"}, "seats": {"0": 140, "1": 95}})),
        ("t.json", json.dumps(dict(enumerate(RECORDS)))),
        ("t.json", json.dumps({"result": {"count": 2, "items": RECORDS}})),
        ("t.txt", "\n".join(map(json.dumps, RECORDS))),
        ("t.jsonl", "\n".join(map(json.dumps, [NAMES, *ROWS]))),
        ("t.md", "# Fleet\n\n| name | seats |\n|:--|--:|\n| **Osprey** | 140 |\n| [Tern](http://x) | 95 |\n\nEnd."),
        ("t.txt", " name | seats\n------+------\n Osprey | 140\n Tern | 95\n(2 rows)\n"),
        ("t.xls", "<table><tr><th>name<th>seats<tr><td><b>Osprey</b><td>140<tr><td>Tern<td> 95 </table>"),
    ],
    ids=lambda value: value if len(value) < 9 else "",
)
def test_every_way_of_saving_gives_the_same_table(tmp_path, name, content):
    seen = read(tmp_path, content, name)
    assert (seen.table.name, seen.names, seen.rows) == ("t", NAMES, ROWS)


@pytest.mark.parametrize(
    ("encoding", "cells"),
    [
        ("utf-8-sig", ["Crème", "東京"]),
        ("utf-16", ["Crème", "東京"]),
        ("utf-16-be", ["Crème", "Piña"]),
        ("cp1252", ["Crème brûlée", "Baker’s dozen – €5", "Größe"]),
        ("cp1251", ["Москва", "Санкт-Петербург", "Нижний Новгород"]),
        ("shift_jis", ["東京都", "大阪府", "りんご", "コーヒー"]),
        ("gbk", ["北京市", "上海市", "广东省深圳", "销售部门"]),
    ],
)
def test_common_encodings_are_recognised(tmp_path, encoding, cells):
    text = "place,n\n" + "".join(f"{cell},{index}\n" for index, cell in enumerate(cells))
    assert [row[0] for row in read(tmp_path, text.encode(encoding)).rows] == cells


def test_a_guessed_encoding_is_noted_and_a_hint_replaces_it(tmp_path):
    content = "place,n\nCafé,1\n".encode("mac_roman")
    assert "hint encoding" in read(tmp_path, content).notes["encoding_guessed"].message
    assert read(tmp_path, content, encoding="mac_roman").rows == [["Café", 1]]


def test_backslashes_escape_only_in_files_that_use_them_so(tmp_path):
    assert read(tmp_path, '"a","b"\n"say \\"hi\\"","two\nlines \\\\"\n').rows == [['say "hi"', "two\nlines \\"]]
    assert read(tmp_path, '"a","b"\n"C:\\new\\","x"\n').rows == [["C:\\new\\", "x"]]


def test_a_quote_in_an_unquoted_file_is_an_ordinary_character(tmp_path):
    assert read(tmp_path, 'title#n\n"heroes#1\n12" mix#2\nb " c#3\n', delimiter="#").rows[0] == ['"heroes', 1]


def test_json_is_flattened_and_keeps_every_digit(tmp_path):
    seen = read(
        tmp_path,
        '[{"id": 12345678901234567890, "a": {"b": 1}}, {"tags": ["x", 2], "id": 12345678901234567891}]',
        "t.json",
    )
    assert seen.names == ["id", "a.b", "tags"]
    assert seen.rows == [["12345678901234567890", 1, None], ["12345678901234567891", None, '["x", 2]']]


def test_dates_from_pandas_json_are_dates(tmp_path):
    assert read(tmp_path, '[{"order_date": 1704067200000}]', "t.json").rows == [["2024-01-01"]]


def test_html_spans_repeat_labels_but_not_amounts(tmp_path):
    page = """<html><table><caption>Sales</caption>
    <tr><th rowspan=2>Region<th colspan=2>2024<tr><th>Units<th>Fee
    <tr><td rowspan=2>East<td>1<td rowspan=2>50<tr><td>2<tr><td>West &amp; North<td>3<td>60</table>
    <table><tr><th>a<th>b<tr><td>x<td>1</table></html>"""
    sales, other = read_all(tmp_path, page, "t.html")
    assert (sales.table.name, sales.names) == ("Sales", ["Region", "2024 Units", "2024 Fee"])
    assert sales.rows == [["East", 1, 50], ["East", 2, None], ["West & North", 3, 60]]
    assert other.rows == [["x", 1]]


WORDS = st.text("ab ,;|\t\"'\né東#", max_size=8).map(lambda text: f"x{text}y")
COLUMNS = {
    "text": WORDS,
    "integer": st.integers(-(10**12), 10**12),
    "decimal": st.integers(-(10**9), 10**9).map(lambda cents: Decimal(cents).scaleb(-2)),
    "date": st.dates(date(1900, 1, 1), date(2100, 1, 1)),
}


@st.composite
def tables(draw):
    types = ["text", "integer", *draw(st.lists(st.sampled_from(sorted(COLUMNS)), max_size=4))]
    return types, draw(st.lists(st.tuples(*(COLUMNS[type] for type in types)), min_size=2, max_size=8))


@settings(derandomize=True, database=None, deadline=None, max_examples=80)
@given(
    tables(),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["{:,}", "{}"]),
    st.booleans(),
)
def test_a_random_table_in_a_random_dialect_reads_back(
    table, delimiter, quoting, newline, encoding, spelling, european
):
    types, rows = table
    marks = str.maketrans(",.", ".,") if european else {}

    def spelled(value):
        if isinstance(value, Decimal):
            return spelling.format(value).translate(marks)
        return f"{value:%d.%m.%Y}" if isinstance(value, date) and european else str(value)

    names, written = [f"field {letter}" for letter in "abcdef"[: len(types)]], [list(map(spelled, row)) for row in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=newline).writerows([names, *written])
    with tempfile.TemporaryDirectory() as folder:
        seen = read(Path(folder), text.getvalue().encode(encoding))
        assert (seen.names, seen.types, read_written_rows(seen.table, 0, 99)) == (names, types, written)
        plain = {Decimal: float, date: str}
        assert seen.rows == [[plain.get(type(value), type(value))(value) for value in row] for row in rows]


def test_a_caption_in_the_file_is_cut_to_the_limit(tmp_path):
    seen = read(tmp_path, '{"caption": "' + "x" * 3000 + '", "columns": ["a"], "rows": [[1]]}', "t.json")
    assert seen.table.schema.caption == "x" * 2000
    assert "caption_cut" in seen.notes
