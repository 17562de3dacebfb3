import csv
import io
from decimal import Decimal

import duckdb
import pytest
from tests.in_memory import table_from_rows
from tests.tables.files import Seen, read

from tabletrace.tables.rows import read_written_rows
from tabletrace.tables.values import to_json


def column(tmp_path, cells, header="x", delimiter=",", **hints):
    text = io.StringIO()
    rows = [["key", header], *([f"k{index}", cell] for index, cell in enumerate(cells))]
    csv.writer(text, delimiter=delimiter).writerows(rows)
    seen = read(tmp_path, text.getvalue(), header_row=1, **hints)
    assert [row[1] or "" for row in read_written_rows(seen.table, 0, 99)] == cells
    return seen.table.columns[1], [row[1] for row in seen.rows], seen.notes


@pytest.mark.parametrize(
    ("cells", "type", "unit", "values"),
    [
        (["1,234", "56", "-7,000,001"], "integer", None, [1234, 56, -7000001]),
        (["1.234,5", "0,25", "1 000"], "decimal", None, [1234.5, 0.25, 1000]),
        (["1'234.50", "12,34,567.10"], "decimal", None, [1234.5, 1234567.1]),
        (["$1,200.50", "($3.10)", "-$4", "$ (5)", "$ -"], "decimal", "$", [1200.5, -3.1, -4, -5, None]),
        (["12,50 €", "−3,00 €"], "decimal", "€", [12.5, -3]),
        (["Rs.500", "Rs.1,200.50", "-Rs. 30"], "decimal", "Rs.", [500, 1200.5, -30]),
        (["１，２００", "３４．５", "－７", "8"], "decimal", None, [1200, 34.5, -7, 8]),
        (["２０２４年１月５日", "2024-02-01"], "date", None, ["2024-01-05", "2024-02-01"]),
        (["2,400.00 CR", "950.00 DR", "19.99Cr", "5 Dr."], "decimal", None, [2400, -950, 19.99, -5]),
        (["45-", "+3", "(12)"], "integer", None, [-45, 3, -12]),
        (["12.5%", "-3 %"], "decimal", "%", [12.5, -3]),
        (["3 kg", "4.5kg"], "decimal", "kg", [3, 4.5]),
        (["1 year", "12 years"], "integer", "year", [1, 12]),
        (["$1.2M", "$300K", "$2 billion", "$15"], "integer", "$", [1200000, 300000, 2000000000, 15]),
        (["100m", "400 m"], "integer", "m", [100, 400]),
        (["1.5E+03", "2.25e-1"], "decimal", None, [1500, 0.225]),
        (["12.0", "7.0", ""], "integer", None, [12, 7, None]),
        (["1999[1]", "2004*", "N/A", "-"], "integer", None, [1999, 2004, None, None]),
        (["0", "1", "1"], "integer", None, [0, 1, 1]),
        (["Yes", "no", "Y", "FALSE"], "boolean", None, [True, False, True, False]),
        (["2024-01-31", "5 Feb 2024", "March 3rd, 2024"], "date", None, ["2024-01-31", "2024-02-05", "2024-03-03"]),
        (["31/01/2024", "02/03/2024"], "date", None, ["2024-01-31", "2024-03-02"]),
        (["1/31/99", "2/3/24"], "date", None, ["1999-01-31", "2024-02-03"]),
        (["01.02.2024", "3. März 2024"], "date", None, ["2024-02-01", "2024-03-03"]),
        (["2024-01-05 00:00:00", "07-Jan-24"], "date", None, ["2024-01-05", "2024-01-07"]),
        (["2017-01", "Feb 2017"], "date", None, ["2017-01", "2017-02"]),
        (["1/13/2024 12:05 AM", "1/14/2024 3:00 pm"], "datetime", None, ["2024-01-13T00:05:00", "2024-01-14T15:00:00"]),
        (
            ["2024-01-01T01:00:00+05:30", "2024-01-01T01:00:00Z"],
            "datetime",
            None,
            ["2024-01-01T01:00:00", "2024-01-01T01:00:00"],
        ),
        (["1:02:03", "2:03.5", "59.1"], "duration", None, ["PT1H2M3S", "PT2M3.5S", "PT59.1S"]),
        (["1h 30m", "45 min", "PT2H"], "duration", None, ["PT1H30M", "PT45M", "PT2H"]),
        (["P2D", "-PT1M5S", "P1DT1H"], "duration", None, ["PT48H", "-PT1M5S", "PT25H"]),
        (["13:08", "09:30"], "duration", None, ["PT13H8M", "PT9H30M"]),
        (["7:30 pm", "12:15 AM"], "duration", None, ["PT19H30M", "PT15M"]),
    ],
)
def test_values_are_read_as_people_mean_them(tmp_path, cells, type, unit, values):
    found, read_values, _ = column(tmp_path, cells)
    assert (found.type, found.unit, found.odd_count, read_values) == (type, unit, 0, values)


@pytest.mark.parametrize(
    "cells",
    [
        ["1st", "3rd"],
        ["P12D", "P3D"],
        ["3-1", "0-2"],
        ["1992/93", "1993/94"],
        ["2001-02", "2002-03"],
        ["5 May", "March 12"],
        ["1B", "2B", "3B"],
        ["1.2.3", "10.0.1"],
        ["01067", "75001"],
        ["+4912345678", "+4412345679"],
        ["Jan-24", "Feb-03"],
        ["12345678901234567890", "12345678901234567891"],
        ["$5", "€7", "$9", "£3"],
        ["None", "Low", "Nan"],
    ],
)
def test_what_only_looks_like_a_value_stays_text(tmp_path, cells):
    found, values, _ = column(tmp_path, cells)
    assert (found.type, values) == ("text", cells)


def test_months_as_spreadsheets_print_them_are_dates(tmp_path):
    assert column(tmp_path, ["Dec-23", "Jan-24"], "Month")[1] == ["2023-12", "2024-01"]


def test_a_birth_with_a_short_year_is_in_the_past(tmp_path):
    assert column(tmp_path, ["3/25/48", "1/2/05"], "Date of Birth")[1] == ["1948-03-25", "2005-01-02"]


def test_answers_are_told_which_side_is_negative_only_where_one_is(tmp_path):
    assert column(tmp_path, ["2.50 CR", "1.50 DR"])[2]["debits_negative"].affects_answers
    assert not column(tmp_path, ["2.50 DR", "1.50 DR"])[2]["credits_negative"].affects_answers


def test_na_is_namibia_among_countries_and_blank_elsewhere(tmp_path):
    assert column(tmp_path, ["ZA", "NA"])[1] == ["ZA", "NA"]
    assert column(tmp_path, ["Kenya", "NA"], "Country")[1] == ["Kenya", "NA"]
    assert column(tmp_path, ["late", "NA", "n/a", "NULL"])[1] == ["late", None, None, None]


def test_a_few_odd_cells_are_counted_and_reported(tmp_path):
    found, values, notes = column(tmp_path, ["4", "5", "ask Bob", "6", "n/a", "7"])
    assert (found.type, found.odd_count, found.null_count, values) == ("integer", 1, 2, [4, 5, None, 6, None, 7])
    note = notes["odd_cells"]
    assert "'ask Bob'" in note.message and note.affects_answers and note.columns == ["x"]


def test_a_column_that_cannot_tell_day_from_month_names_the_hint(tmp_path):
    cells = ["01/02/2024", "03/04/2024"]
    _, values, notes = column(tmp_path, cells)
    assert values[0] == "2024-01-02"
    assert "day_first=true" in notes["date_order_assumed"].message and notes["date_order_assumed"].affects_answers
    for hint in ({"day_first": True}, {"locale": "en_GB"}):
        assert column(tmp_path, cells, **hint)[1:] == (["2024-02-01", "2024-04-03"], {})


def test_an_unclear_decimal_mark_follows_the_hint_or_the_other_columns(tmp_path):
    assert column(tmp_path, ["1.234", "12"], locale="de")[1] == [1234, 12]
    assert column(tmp_path, ["1.234", "12"], delimiter=";")[2]["decimal_mark_assumed"].affects_answers
    assert read(tmp_path, "a;b;c\nx;1.234;0.5\ny;2;1.25\n").rows[0] == ["x", 1.234, 0.5]
    assert read(tmp_path, "a\tb\tc\nx\t1.234\t0,5\ny\t2\t1,25\n").rows[0] == ["x", 1234, 0.5]
    assert read(tmp_path, '[{"a": 1.234}, {"a": 2}]', "t.json", locale="de").rows == [[1.234], [2]]


@pytest.mark.parametrize(
    ("text", "is_a_guess"),
    [
        ("a;b;c\nx;1,916;0,5\ny;1,948;1,25\n", False),
        ("a\tb\tc\td\nx\t1,916\t0,5\t2,5\ny\t1,948\t1,25\t3,75\n", False),
        ("a\tb\tc\nx\t1,916\t0,5\ny\t1,948\t1,25\n", True),
        ("a;b;c;d\nx;1,916;0,5;2.5\ny;1,948;1,25;3.75\n", True),
    ],
)
def test_a_decimal_mark_that_the_rest_of_the_file_settles_is_no_guess(tmp_path, text, is_a_guess):
    table = read(tmp_path, text)
    assert table.rows[0][1] == 1.916
    assert ("decimal_mark_assumed" in table.notes) == is_a_guess


@pytest.mark.parametrize(
    ("text", "value", "is_a_guess"),
    [
        ('Town,People\nEly,"1,234"\nRye,"2,517"\n', 1234, False),
        ("Part,Weight\nBolt,1.234\nNut,2.517\n", 1.234, False),
        ("Town\tPeople\nEly\t1,234\nRye\t2,517\n", 1234, False),
        ("Name\tEinwohner\nAue\t1.234\nHof\t2.517\n", 1.234, True),
        ("Name\tEinwohner\nAue\t1.250\nHof\t987\n", 1250, False),
        ("Name;Einwohner\nAue;1.250\nHof;987\n", 1250, False),
        ("Name;Einwohner\nAue;1.234\nHof;2.517\n", 1234, True),
        ("Name,Einwohner\nAue,1.250\nHof,987\n", 1.25, True),
    ],
)
def test_a_mark_before_three_digits_is_a_guess_only_where_nothing_speaks_for_it(tmp_path, text, value, is_a_guess):
    seen = read(tmp_path, text)
    assert (seen.rows[0][1], any(note.other_reading for note in seen.notes.values())) == (value, is_a_guess)


def test_one_slip_does_not_turn_thousands_into_decimals(tmp_path):
    _, values, notes = column(tmp_path, ["12,345", "8,100", "23,45", "9,000", "14,250"])
    assert values == [12345, 8100, None, 9000, 14250] and notes["decimal_mark_assumed"].affects_answers


def test_money_adds_up_exactly(tmp_path):
    table = table_from_rows("t", ["amount"], [["0.10"]] * 30 + [["$1,000,000,000,000.01"]], tmp_path)
    assert duckdb.connect().execute("SELECT sum(c0) FROM read_parquet(?)", [str(table.path)]).fetchone() == (
        Decimal("1000000000003.01"),
    )


def test_one_label_spelled_in_two_ways_is_joined_or_reported(tmp_path):
    found, _, notes = column(tmp_path, ["Café Noir", "Cafe\u0301\u00a0Noir", " Café Noir "])
    assert (found.distinct_count, notes) == (1, {})
    assert column(tmp_path, ["Acme", "ACME."])[2]["similar_values"].affects_answers


def test_the_profile_describes_the_data_rows(tmp_path):
    found, _, _ = column(tmp_path, ["1,500", "20", "20", ""])
    assert (found.minimum, found.maximum, found.distinct_count, found.examples) == ("20", "1500", 2, ["20", "1,500"])
    assert found.has_text and not found.plain


def test_values_in_memory_are_typed_like_a_file(tmp_path):
    seen = Seen(table_from_rows("t", ["a", "b", "c"], [[1, 0.1, True], [None, 2.5, False]], tmp_path))
    assert (seen.types, seen.rows) == (["integer", "decimal", "boolean"], [[1, 0.1, True], [None, 2.5, False]])


def test_the_hash_covers_cells_and_headers(tmp_path):
    hashes = [table_from_rows("t", [name], [[cell]], tmp_path).content_hash for name, cell in ("a1", "a1", "b1", "a2")]
    assert hashes[0] == hashes[1] and len(set(hashes)) == 3


def test_a_number_that_a_double_cannot_hold_is_a_string():
    assert to_json(2**53 + 1, "integer") == "9007199254740993"
    assert to_json(Decimal("0.1234567890123456789"), "decimal") == "0.1234567890123456789"
    assert to_json(Decimal("11283.28"), "decimal") == 11283.28


def test_a_letter_beside_a_measurement_is_no_multiplier(tmp_path):
    assert column(tmp_path, ["273 K", "300 K"], "Temperature")[1] == [273, 300]
    assert column(tmp_path, ["273 K", "300 K"], "Followers")[1] == [273_000, 300_000]
    found, values, _ = column(tmp_path, ["5 mm", "5 MM", "6 mm", "7 mm"])
    assert (found.odd_count, values) == (1, [5, None, 6, 7])


def test_text_keeps_its_full_width_characters(tmp_path):
    assert column(tmp_path, ["第１課", "第２課"])[1] == ["第１課", "第２課"]


def test_a_full_width_number_outside_the_sample_is_read(tmp_path):
    rows = [[number] for number in range(2000)]
    rows[1001] = ["１２３４５"]
    [found] = table_from_rows("late", ["units"], rows, tmp_path).columns
    assert (found.type, found.odd_count, found.maximum) == ("integer", 0, "12345")
