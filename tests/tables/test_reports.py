"""A report gives the table that it was made from, and a clean table is left as it is."""

import io
import os
import random
from dataclasses import astuple, replace

import openpyxl
import pytest
from openpyxl.styles import Alignment
from tests.tables import reports
from tests.tables.files import read, read_all
from tests.tables.reports import LAYOUTS, sales, text

SEEDS = range(int(os.environ.get("TABLETRACE_TEST_SEEDS", "1")) * 2)


def as_rows(data):
    return [list(astuple(sale)) for sale in data]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_report_gives_the_table_that_it_was_made_from(tmp_path, layout, seed):
    data = sales(seed)
    seen = read(tmp_path, layout(data))
    assert seen.rows == as_rows(data)
    assert seen.notes and not any(note.withholds for note in seen.notes.values())


@pytest.mark.parametrize(
    "layout",
    [reports.labels_once, reports.parents_not_indented, reports.headings_and_totals, reports.totals_with_no_blank]
    if len(SEEDS) == 2
    else LAYOUTS,
)
def test_so_does_one_whose_groups_are_longer_than_any_sample(tmp_path, layout):
    data = sales(3, lines=7_000)
    assert read(tmp_path, layout(data)).rows == as_rows(data)


@pytest.mark.parametrize("layout", [reports.headings_and_totals] if len(SEEDS) == 2 else LAYOUTS)
def test_so_does_one_with_thousands_of_groups(tmp_path, layout):
    copies = ((number, sale) for number in range(900) for sale in sales(number))
    data = [replace(sale, region=f"{sale.region} {n}", store=f"{sale.store}-{n}") for n, sale in copies]
    assert read(tmp_path, layout(data)).rows == as_rows(data)


@pytest.mark.parametrize("seed", range(len(SEEDS) * 10))
def test_a_table_with_unknown_cells_is_left_as_it_is(tmp_path, seed):
    chance = random.Random(seed)
    rows = as_rows(sales(seed))
    chance.shuffle(rows)
    for column in chance.sample(range(5), chance.randint(1, 3)):
        share = chance.choice([0.1, 0.3, 0.6])
        for row in chance.sample(rows, int(share * len(rows))):
            row[column] = None
    assert read(tmp_path, text([reports.WIDE, *rows])).rows == rows


@pytest.mark.parametrize(
    "table",
    [
        "Date,Account,Side,Amount\n2025-01-02,Bank,D,1203.55\n2025-01-02,Sales,C,1002.96\n2025-01-02,VAT,C,200.59\n"
        "2025-01-05,Bank,D,744.12\n2025-01-05,Sales,C,620.10\n2025-01-05,VAT,C,124.02\n",
        "Employee,Item,Amount\nAda,Gross,3120.55\nAda,Net,2500.10\nAda,Tax,620.45\n"
        "Bo,Gross,2871.30\nBo,Net,2301.07\nBo,Tax,570.23\n",
        "Month,Region No,Target\n2025-01,1,10\n2025-01,2,25\n2025-01,3,31\n2025-02,1,12\n2025-02,2,20\n2025-02,3,47\n",
        "Employee,Salary\nAda,90000\n  Bo,52000\n  Cy,48000\nDi,85000\n  Ed,51000\n  Flo,47000\n",
        "Pupil,Maths,Art\nS-01,,\nS-02,61,70\nS-03,55,48\nS-04,,\nS-05,72,66\nS-06,80,59\n",
        "Rank,Nation,Gold\n1,Kenya,5\n2,Peru,3\n,Chile,3\n,Laos,3\n5,Fiji,1\n,Oman,1\n",
        "Race,Circuit,Pole,Winner\n1,Ash,Ada,Bo\n2,Ash,,Cy\n3,Elm,Bo,Ada\n4,Elm,,Bo\n5,Oak,Cy,Cy\n6,Oak,,Ada\n",
        "Model,Body,Stock\nAsh,4 DR,5\nElm,2 DR,7\nOak,4 DR,9\n",
    ],
)
def test_a_table_that_only_looks_like_a_report_is_left_as_it_is(tmp_path, table):
    seen = read(tmp_path, table)
    header, *lines = table.splitlines()
    assert (seen.names, len(seen.rows), seen.notes) == (header.split(","), len(lines), {})


def test_the_levels_are_named_as_the_report_names_them(tmp_path):
    data = sales(1)
    assert read(tmp_path, reports.headings_with_keys(data)).names == reports.WIDE
    assert read(tmp_path, reports.outline_form(data)).names == reports.WIDE
    assert read(tmp_path, reports.parents_indented(data)).names[:3] == ["Group", "Subgroup", "Item"]
    assert read(tmp_path, reports.parents_indented(data).replace("Item", "Region / Store / Item")).names == reports.WIDE
    titled = reports.headings_and_totals(data).replace("Sales Detail", "Sales by Region and Store")
    assert read(tmp_path, titled).names == reports.WIDE


ACCOUNTS = """Larkspur Ltd,
Profit and Loss,
,
,Total
Income,
   Design,900.00
   Gardens,120.50
      Planting,410.25
      Mowing,300.00
   Total Gardens,830.75
Total Income,"1,730.75"
Expenses,
   Rent,500.00
   Fuel,85.10
Total Expenses,585.10
Net Income,"1,145.65"
"""


def test_accounts_keep_their_own_postings_and_lose_their_results(tmp_path):
    seen = read(tmp_path, ACCOUNTS)
    assert seen.rows == [
        ["Income", None, "Design", 900],
        ["Income", "Gardens", "Gardens", 120.5],
        ["Income", "Gardens", "Planting", 410.25],
        ["Income", "Gardens", "Mowing", 300],
        ["Expenses", None, "Rent", 500],
        ["Expenses", None, "Fuel", 85.1],
    ]
    assert [row[2] for row in seen.totals] == ["Total Gardens", "Total Income", "Total Expenses", "Net Income"]


def test_a_chart_of_accounts_needs_no_indents(tmp_path):
    accounts = [["Assets", 9_135.42], ["Cash", 2_410.17], ["Till", 310.05], ["Bank", 2_100.12], ["Stock", 6_725.25]]
    accounts += [["Debts", 4_020.90], ["Loan", 3_500.35], ["Tax", 520.55]]
    seen = read(tmp_path, text([["Account", "Balance"], *accounts]))
    assert [row[:3] for row in seen.rows] == [
        ["Assets", "Cash", "Till"],
        ["Assets", "Cash", "Bank"],
        ["Assets", None, "Stock"],
        ["Debts", None, "Loan"],
        ["Debts", None, "Tax"],
    ]


def test_a_ledger_loses_its_balances_and_keeps_its_dates(tmp_path):
    lines = ["Date,Source,Debit,Balance"]
    for account, debit in (("Rent", 500), ("Fuel", 40)):
        lines += [f"{account},,,", "Opening Balance,,,100", f"2025-01-03,Bill,{debit},{100 + debit}"]
        lines += [
            f"2025-01-20,Card,7,{107 + debit}",
            f"Total {account},,{debit + 7},",
            f"Closing Balance,,,{107 + debit}",
        ]
    seen = read(tmp_path, "General Ledger\n\n" + "\n".join(lines) + "\n")
    assert (seen.names[0], seen.types[1]) == ("Account", "date")
    assert [(row[0], row[3]) for row in seen.rows] == [("Rent", 500), ("Rent", 7), ("Fuel", 40), ("Fuel", 7)]


@pytest.mark.parametrize("number_once", [False, True])
def test_an_order_has_its_labels_on_each_line_and_its_amounts_once(tmp_path, number_once):
    orders = (
        "Name,Status,Coupon,Total,Item\n#1,paid,TEN,30,Soap\n#1,,,,Salt\n#2,open,,5,Soap\n#3,paid,,9,Oil\n#3,,,,Soap\n"
    )
    seen = read(tmp_path, orders.replace("#1,,", ",,").replace("#3,,", ",,") if number_once else orders)
    assert seen.rows == [
        ["#1", "paid", "TEN", 30, "Soap"],
        ["#1", "paid", "TEN", None, "Salt"],
        ["#2", "open", None, 5, "Soap"],
        ["#3", "paid", None, 9, "Oil"],
        ["#3", "paid", None, None, "Soap"],
    ]
    assert "labels_filled_down" in seen.notes


def workbook(rows, prepare):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    prepare(book.active)
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("by_outline", [False, True])
def test_a_workbook_shows_its_parents_by_indent_or_outline_though_they_hold_averages(tmp_path, by_outline):
    def prepare(sheet):
        for row in (3, 4, 6, 7):
            if by_outline:
                sheet.row_dimensions[row].outlineLevel = 1
            else:
                sheet.cell(row, 1).alignment = Alignment(indent=1)

    rows = [["Kind", "Average of Price"], ["Tea", 3], ["Green", 2], ["Black", 4], ["Cake", 6], ["Plum", 5], ["Fig", 7]]
    seen = read(tmp_path, workbook(rows, prepare), "t.xlsx")
    assert seen.rows == [["Tea", "Green", 2], ["Tea", "Black", 4], ["Cake", "Plum", 5], ["Cake", "Fig", 7]]
    assert seen.table.columns[1].examples[0] == "Green"


def test_hidden_rows_are_read_with_a_warning(tmp_path):
    rows = [["Quote", "Value"], ["A", 5], ["B", 7], ["C", 9]]
    seen = read(tmp_path, workbook(rows, lambda sheet: setattr(sheet.row_dimensions[3], "hidden", True)), "t.xlsx")
    assert seen.rows == rows[1:]
    assert seen.notes["hidden_rows"].affects_answers and "1 row" in seen.notes["hidden_rows"].message


AMBIGUOUS = {
    "possible_parent_rows": "Item,Cost\nStaff,900\n  of which overtime,120\nRent,400\n  of which parking,30\nFuel,70\n",
    "possible_total_rows": "Store,City,Units\nAlder,Leeds,3\nBirch,York,4\nTotal so far,,90\nCedar,Hull,10\n",
    "possible_labels_once": "Owner,Job,Cost\nAda,J1,5\n,J2,7\nBo,J3,4\nAda,J4,8\n,J5,6\n,J6,2\nCy,J7,3\nBo,J8,9\n",
    "possible_versions": "Team,Budget\nOps,50\nSales,70\n\nTeam,Budget\nOps,55\nSales,60\n",
}


@pytest.mark.parametrize("code", AMBIGUOUS)
def test_an_ambiguous_layout_is_left_as_it_is_until_a_hint_settles_it(tmp_path, code):
    seen = read(tmp_path, AMBIGUOUS[code])
    assert seen.notes[code].withholds and "flatten=" in seen.notes[code].message
    plain = read(tmp_path, AMBIGUOUS[code], flatten=False)
    assert plain.rows == seen.rows and not any(note.withholds for note in plain.notes.values())


def test_the_hint_flattens_what_was_ambiguous_and_leaves_what_was_not(tmp_path):
    owners = [row[0] for row in read(tmp_path, AMBIGUOUS["possible_labels_once"], flatten=True).rows]
    assert owners == ["Ada", "Ada", "Bo", "Ada", "Ada", "Ada", "Cy", "Bo"]
    assert read(tmp_path, reports.labels_once(sales(0)), flatten=False).rows[1][:2] == [None, None]


STORES = [["Store", "Sales"], ["Alder", 5], ["Birch", 6], ["Cedar", 8]]
COSTS = [["Item", "Kind", "Cost"], ["Rent", "fixed", 7], ["Fuel", "other", 8]]


def beside(left, right):
    width, height = len(left[-1]), max(len(left), len(right))
    left, right = ([*side, *[[]] * (height - len(side))] for side in (left, right))
    return [[*one, *[""] * (width + 1 - len(one)), *other] for one, other in zip(left, right, strict=True)]


@pytest.mark.parametrize(
    ("rows", "names"),
    [
        ([*STORES, [], *COSTS], ["t Store", "t Item"]),
        ([["Shops"], *STORES, [], [], ["Costs"], *COSTS], ["Shops", "Costs"]),
        ([*STORES, ["Costs"], *COSTS], ["t Store", "Costs"]),
        (beside(STORES, COSTS), ["t Store", "t Item"]),
        (beside([["Shops"], *STORES], [[], ["Costs"], *COSTS]), ["Shops", "Costs"]),
    ],
)
def test_tables_on_one_sheet_become_several(tmp_path, rows, names):
    tables = read_all(tmp_path, text(rows))
    assert [[seen.names, *seen.rows] for seen in tables] == [STORES, COSTS]
    assert [seen.table.name for seen in tables] == names and "several_tables" in tables[1].notes
    assert len(read_all(tmp_path, text(rows), flatten=False)) == 1


@pytest.mark.parametrize("later_rows", [3, 40_000])
def test_a_second_table_is_found_however_far_down(tmp_path, later_rows):
    first = [["Order", "Store", "Sales"], *([f"order {n}", "Alder", n % 97] for n in range(60_000))]
    second = [["Item", "Kind", "Cost"], *([f"item {n}", "fixed", n % 89] for n in range(later_rows))]
    tables = read_all(tmp_path, text(first) + "\n" + text(second))
    assert [(seen.names, seen.table.schema.row_count) for seen in tables] == [
        (first[0], 60_000),
        (second[0], later_rows),
    ]


@pytest.mark.parametrize("join", [lambda one, other: [*one, [], *other], beside])
def test_blocks_with_one_header_are_one_table_in_sections(tmp_path, join):
    seen = read(tmp_path, text(join([["North"], *STORES], [["South"], *STORES[:3]])))
    assert seen.rows == [*(["North", *row] for row in STORES[1:]), *(["South", *row] for row in STORES[1:3])]


@pytest.mark.parametrize(
    "above",
    [
        "Site:,Leeds,Counted by:,Ada\nDate:,2025-01-31,Sheet:,7\n",
        "Report,Stock count,Period,January\n\n",
        "Figures exclude damaged goods,Checked on Friday,Not yet audited,See overleaf\n\n",
        "Customer Name,Tansy Deli\nOrder Date,2025-09-15\n",
    ],
)
def test_notes_above_the_header_are_not_data(tmp_path, above):
    seen = read(tmp_path, above + "Part,Category,Bin,Quantity\nBolt,Fixings,A1,4\nNut,Fixings,A2,9\nOil,Fluids,B1,2\n")
    assert (seen.names, len(seen.rows)) == (["Part", "Category", "Bin", "Quantity"], 3)


def test_a_row_of_units_and_formats_is_not_data(tmp_path):
    seen = read(
        tmp_path, "Date,Boiler,Gas,Heat,Cost\nyyyy-mm-dd,-,m3,°C,EUR '000\n2025-01-01,A,9,80,1\n2025-01-02,B,7,65,2\n"
    )
    assert (seen.names, len(seen.rows)) == (["Date", "Boiler", "Gas (m3)", "Heat (°C)", "Cost (EUR '000)"], 2)


def test_a_summary_below_the_table_is_not_data(tmp_path):
    seen = read(tmp_path, text([*COSTS, ["Tax", "fixed", 2], [], ["Summary"], ["Items", 3], ["Largest", 8]]))
    assert len(seen.rows) == 3 and "footer_rows_skipped" in seen.notes


@pytest.mark.parametrize(
    "printed",
    [
        "+-------+-------+\n| Store | Sales |\n+-------+-------+\n"
        "| Alder |     5 |\n| Birch |     6 |\n| Cedar |     8 |\n+-------+-------+\n",
        "Store    Sales\n-------- -----\nAlder        5\nBirch        6\nCedar        8\n\n(3 rows affected)\n",
        "Store,Sales\n-----,-----\nAlder,5\nBirch,6\nCedar,8\n=====,=====\n",
    ],
)
def test_rules_are_not_data(tmp_path, printed):
    seen = read(tmp_path, printed, "t.txt")
    assert [seen.names, *seen.rows] == STORES


@pytest.mark.parametrize(
    ("header", "cells", "values"),
    [
        ("Amount", ["20.00", "5.50 CR", "7.25"], [20, -5.5, 7.25]),
        ("Amount", ["20.00", "5.50 DR", "7.25"], [20, -5.5, 7.25]),
        ("Balance", ["20.00 CR", "5.50 CR", "7.25 CR"], [20, 5.5, 7.25]),
        ("Closing Balance", ["20.00 Dr", "5.50 Cr", "7.25 Dr"], [20, -5.5, 7.25]),
    ],
)
def test_dr_and_cr_are_signs(tmp_path, header, cells, values):
    seen = read(tmp_path, text([["Party", header], *zip("ABC", cells, strict=True)]))
    assert [row[1] for row in seen.rows] == values


@pytest.mark.parametrize("rows_before", [1, 80_000])
@pytest.mark.parametrize("titles", [['"Heroes"', "Low"], ['"Blue Hour" study', "Low"], ['"Untitled (red', 'Nail 5"']])
def test_a_tab_separated_cell_keeps_its_quotes(tmp_path, titles, rows_before):
    lines = "Lot\tTitle\tPrice\n" + "L0\tPlain title\t1\n" * rows_before + "".join(f"L1\t{t}\t2\n" for t in titles)
    assert [row[1] for row in read(tmp_path, lines, "t.tsv").rows[-2:]] == titles


def test_quotes_that_a_spreadsheet_put_in_a_tab_separated_file_are_taken_off(tmp_path):
    titles = ['"Heroes"', "two\nlines", "Low"]
    assert [
        row[0] for row in read(tmp_path, text([["Title", "Price"], *([t, 1] for t in titles)], "\t")).rows
    ] == titles


@pytest.mark.parametrize(
    "between",
    [
        "Subtotal,Sum,,{sum}\n,Avg,,{sum}\n,Count,1,\n",
        ",,Totals:,{sum}\n,,History Balance:,{sum}\n",
        "Total for {stage},,,{sum}\n,,,Page 1 of 2\n",
    ],
)
def test_the_lines_that_follow_a_total_are_not_data(tmp_path, between):
    deals = [["Open", "Ada", "Mill", 70], ["Won", "Bo", "Quay", 45], ["Lost", "Cy", "Yard", 81]]
    lines = "".join(text([deal]) + between.format(stage=deal[0], sum=deal[3]) for deal in deals)
    assert read(tmp_path, "Stage,Owner,Deal,Amount\n" + lines + "Won,Di,Dock,9\nWon,Ed,Pier,8\n").rows[:3] == deals


def test_a_heading_may_carry_a_balance_or_several_keys(tmp_path):
    entries = {"Rent": [["Bill", "Ash", 500], ["Card", "Elm", 7]], "Fuel": [["Bill", "Oak", 40], ["Bill", "Elm", 3]]}
    flat = [[account, *entry] for account, own in entries.items() for entry in own]
    ledger = [["", "Type", "Name", "Amount", "Balance"]]
    activity = []
    for account, own in entries.items():
        total = sum(entry[2] for entry in own)
        ledger += [
            [account, "", "", "", 99],
            *(["", *entry, 1] for entry in own),
            [f"Total {account}", "", "", total, 2],
        ]
        activity += [["Account:", account, "Balance:", f"{total}.00"], ["No", "Type", "Name", "Amount"]]
        activity += [[7, *entry] for entry in own] * 2
    assert [row[:4] for row in read(tmp_path, text(ledger)).rows] == flat
    assert [[row[0], *row[2:]] for row in read(tmp_path, text(activity)).rows] == [*flat[:2] * 2, *flat[2:] * 2]


@pytest.mark.parametrize("name", ["All districts", "Borduria"])
def test_a_total_of_all_above_parents_is_set_aside_too(tmp_path, name):
    rows = [[name, 21_709, 1_830], ["North", 11_475, 942], ["  Ardmore", 4_248, 630], ["  Brayton", 7_227, 312]]
    rows += [["South", 10_234, 888], ["  Dunholm", 2_637, 134], ["  Eskdale", 7_597, 754]]
    seen = read(tmp_path, text([["District", "Homes", "Area"], *rows]))
    assert [row[1] for row in seen.rows] == ["Ardmore", "Brayton", "Dunholm", "Eskdale"]


def test_records_over_two_lines_keep_their_figures_and_withhold_counts(tmp_path):
    amounts = [343, 706, 657, 233, 478, 718, 585, 740]
    rows = [row for n, amount in enumerate(amounts) for row in ([1000 + n, f"Firm {n} and", amount], ["", "Sons", ""])]
    seen = read(tmp_path, text([["Invoice", "Customer", "Amount"], *rows]))
    assert [row[-1] for row in seen.rows if row[-1]] == amounts
    assert seen.notes["possible_continuations"].withholds == "counts"
