import pytest
from tests.tables.files import read, refusal

from tabletrace.tables.options import Limits

HEADER = "Store,City,Units,Price\n"
BODY = "Alder,Leeds,3,1.50\nBirch,York,4,2.25\nCedar,Hull,10,0.75\nDogwood,Bath,6,3.00\n"
NAMES = ["Store", "City", "Units", "Price"]
ROWS = [["Alder", "Leeds", 3, 1.5], ["Birch", "York", 4, 2.25], ["Cedar", "Hull", 10, 0.75], ["Dogwood", "Bath", 6, 3]]
CELLS = [line.split(",") for line in (HEADER + BODY).splitlines()]


def lines(rows):
    return "".join(",".join(row) + "\n" for row in rows)


def serialised(separator, link):
    return [separator.join(link.join(pair) for pair in zip(NAMES, row, strict=True)) for row in CELLS[1:]]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Stock report\n\n" + HEADER + BODY, "title_rows_skipped"),
        ("Stock report,,,\n,,,\n" + HEADER + BODY, "title_rows_skipped"),
        ("Stock report, spring 2024\n" + HEADER + BODY, "title_rows_skipped"),
        ("Exported:,2024-05-01\nUser:,ops\n\n" + HEADER + BODY, "title_rows_skipped"),
        (HEADER + BODY + "\nSource: stock count, May\n* provisional\n", "footer_rows_skipped"),
        (HEADER + BODY + "All prices are shown before tax and shipping,,,\n", "footer_rows_skipped"),
        (HEADER + BODY.replace("Cedar", ",,,\nCedar"), "empty_rows_skipped"),
        (HEADER + BODY.replace("Cedar", HEADER + "Cedar"), "repeated_headers_skipped"),
        (lines(["", *row[:2], "", *row[2:], ""] for row in CELLS), "empty_columns_skipped"),
        (HEADER + BODY + "Total,,23,7.50\n", "total_rows_set_aside"),
        (HEADER + BODY + ",,23,7.50\n", "total_rows_set_aside"),
        (HEADER + "All stores,,23,7.50\n" + BODY, "total_rows_set_aside"),
        (HEADER + BODY + "Total,,23,\nAverage,,5.75,1.88\n\nSource: count\n", "total_rows_set_aside"),
        (lines(zip(*CELLS, strict=True)), "transposed"),
        (",0,1,2,3\n" + lines(zip(*CELLS, strict=True)), "transposed"),
        ("row\n" + "".join(f'"{row}"\n' for row in serialised(", ", ": ")), "rows_unserialised"),
        ("\n".join(serialised(",", ":")), "rows_unserialised"),
        ("0\n" + "\n".join(serialised("; ", "=")), "rows_unserialised"),
        ("row\n" + "".join(f'"{dict(zip(NAMES, row, strict=True))}"\n' for row in CELLS[1:]), "rows_unserialised"),
        (lines([row[0], "-----".join(row[1:])] for row in CELLS), "columns_unmerged"),
        (lines([" | ".join(row[:2]), *row[2:]] for row in CELLS), "columns_unmerged"),
    ],
)
def test_a_messy_file_gives_its_clean_twin_and_a_note(tmp_path, text, code):
    seen = read(tmp_path, text)
    assert (seen.names, seen.rows) == (NAMES, ROWS)
    assert code in seen.notes


@pytest.mark.parametrize(
    "text",
    [
        HEADER + BODY,
        HEADER + BODY + "Elm,,,\n",
        "Metric,North,South,East\nRevenue,100,200,150\nCost,50,80,70\nProfit,50,120,80\n",
        "Account,2021,2022,2023\nRevenue,100,200,150\nCost,50,80,70\nProfit,50,120,80\n",
        "Player,1,2,3\nAda,4,3,5\nBo,3,3,4\n",
        "Film,Gross\nHeat,187\nTotal Recall,261\nAlien,104\n",
        'Ticket,Comment\nT1,"status: open, owner: Ada"\nT2,"status: shut, owner: Bo"\n',
        "Route,Fare\nLeeds--York,4\nHull--Bath,9\n",
        "Name\nSmith, John\nDoe, Jane\n",
        "Amount\n1,234.5\n56\n7,000\n",
    ],
)
def test_a_clean_table_is_never_repaired(tmp_path, text):
    seen = read(tmp_path, text)
    header, *rows = text.splitlines()
    assert (seen.names, len(seen.rows), seen.notes) == (header.split(","), len(rows), {})


def test_skipped_rows_are_kept_in_their_note_and_a_title_is_the_caption(tmp_path):
    seen = read(tmp_path, "Stock report\n" + HEADER + BODY)
    assert seen.table.schema.caption == "Stock report"
    assert seen.notes["title_rows_skipped"].rows == [["Stock report"]]


def test_a_file_with_no_header_keeps_its_first_row(tmp_path):
    seen = read(tmp_path, BODY)
    assert (seen.names[0], seen.rows) == ("column 1", ROWS)
    assert "header_row=1" in seen.notes["no_header"].message
    assert read(tmp_path, BODY, header_row=1).names[0] == "Alder"
    assert len(read(tmp_path, HEADER + BODY, header_row=0).rows) == 5


def test_names_are_unique_and_never_blank(tmp_path):
    seen = read(tmp_path, 'a,A,,"two\nlines",a 2,_row\n1,2,3,4,5,6\n7,8,9,1,2,3\n')
    assert seen.names == ["a", "A 3", "column 3", "two lines", "a 2", "_row 2"]
    assert seen.table.columns[3].header == "two\nlines"


@pytest.mark.parametrize("top", [",2023,,2024,", "Store,2023,2023,2024,2024"])
def test_two_header_rows_become_one(tmp_path, top):
    seen = read(tmp_path, f"{top}\nStore,Units,Sales,Units,Sales\nAlder,1,20,3,40\nBirch,5,60,7,80\n")
    assert seen.names == ["Store", "2023 Units", "2023 Sales", "2024 Units", "2024 Sales"]
    assert len(seen.rows) == 2


def test_a_row_of_units_joins_the_header(tmp_path):
    seen = read(tmp_path, "Part,Mass,Price\n,kg,EUR\nBolt,2,5\nNut,1,3\n")
    assert [(column.name, column.unit) for column in seen.table.columns[1:]] == [
        ("Mass (kg)", "kg"),
        ("Price (EUR)", "EUR"),
    ]


def test_ragged_rows_lose_no_cell(tmp_path):
    seen = read(tmp_path, "a,b,c\nx,1,2\ny,3\nz,4,5,late\nw,6,7\n")
    assert seen.rows[1:3] == [["y", 3, None, None], ["z", 4, 5, "late"]]
    assert seen.notes["long_rows"].affects_answers and "short_rows" in seen.notes


def test_subtotals_are_stored_after_the_data(tmp_path):
    text = 'Region,Store,Sales\nEast,a,600\nEast,b,700\nEast Total,,"1,300"\nWest,c,5\nWest Total,,5\n'
    seen = read(tmp_path, text + 'Grand Total,,"1,305"\n')
    assert [row[2] for row in seen.rows] == [600, 700, 5]
    assert seen.totals == [["East Total", None, "1,300"], ["West Total", None, "5"], ["Grand Total", None, "1,305"]]
    assert seen.table.columns[2].maximum == "700"


def test_a_total_label_does_not_turn_its_column_into_text(tmp_path):
    seen = read(tmp_path, "Year,Sales\n2020,5\n2021,6\nTotal,11\n")
    assert (seen.types, seen.table.columns[0].odd_count, seen.totals) == (["integer"] * 2, 0, [["Total", "11"]])


def test_totals_in_a_block_of_their_own_are_found(tmp_path):
    text = "Sex,Year,People\nTotal,2020,30\nTotal,2021,70\nMen,2020,10\nMen,2021,31\nWomen,2020,20\nWomen,2021,39\n"
    assert len(read(tmp_path, text).totals) == 2


def test_a_company_called_total_is_data(tmp_path):
    seen = read(tmp_path, "Company,Revenue\nShell,380\nBP,240\nTotal,260\n")
    assert len(seen.rows) == 3 and seen.notes["possible_total_rows"].affects_answers


def test_the_hint_settles_which_way_a_table_lies(tmp_path):
    assert read(tmp_path, lines(zip(*CELLS, strict=True)), transpose=False).names[1] == "Alder"
    assert read(tmp_path, "Metric,2021,2022\nRevenue,5,6\n", transpose=True).rows == [[2021, 5], [2022, 6]]


def test_merged_columns_keep_their_minus_signs(tmp_path):
    assert read(tmp_path, "k,a-----b\nx,1------2\ny,-3-----4\n").rows == [["x", 1, -2], ["y", -3, 4]]


def test_a_table_on_its_side_may_have_more_records_than_the_limit_on_columns(tmp_path):
    records = [NAMES, *CELLS[1:] * 5]
    narrow = Limits(max_columns=10)
    seen = read(tmp_path, lines(zip(*records, strict=True)), limits=narrow)
    assert (seen.names, seen.rows) == (NAMES, ROWS * 5) and "transposed" in seen.notes
    assert read(tmp_path, lines(zip(*records, strict=True)), limits=narrow, transpose=True).names == NAMES
    assert refusal(tmp_path / "out", lines(row * 5 for row in CELLS), limits=narrow).code == "too_many_columns"


def test_records_keyed_by_a_date_are_turned_but_accounts_with_a_row_of_words_are_not(tmp_path):
    records = "Released,2019,2020,2021,2022\nTitle,Ash,Elm,Oak,Yew\nLabel,North,North,South,East\nSales,5,6,7,8\n"
    assert read(tmp_path, records).names == ["Released", "Title", "Label", "Sales"]
    accounts = "Line,2019,2020,2021,2022\nType,Actual,Actual,Actual,Budget\nSales,5,6,7,8\nCost,1,2,3,4\n"
    assert read(tmp_path, accounts).names[:2] == ["Line", "2019"]


def test_width_alone_does_not_turn_a_table(tmp_path):
    survey = [[f"Frage {letter}" for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"], ["gut", "nie"] * 13, ["oft", "gut"] * 13]
    assert read(tmp_path, lines(survey)).names == survey[0]
