"""What is inferred from a table's headers and cells, and what is rightly not."""

from datetime import date, timedelta
from random import Random

import pytest

from tabletrace.semantics.resolving import model_of

MONTHS = ["Jan", "Feb", "Mar", "Apr"]


def day(number):
    return date(2020, 1, 1) + timedelta(days=number)


def panel(header, things=3, dates=4, when=lambda n: day(7 * n)):
    amounts = Random(1)
    rows = (f"{when(n)},Thing {t},{amounts.randrange(100, 999)}" for n in range(dates) for t in range(things))
    return [header, *rows]


def statement(rows, accounts=1, header="Date,Account,Amount,Balance"):
    chance, balances, lines = Random(2), [1000] * accounts, []
    for n in range(rows):
        account, amount = chance.randrange(accounts), chance.randrange(-90, 99)
        balances[account] += amount
        lines.append(f"{day(n * 400 // rows // 40 * 9)},Account {account},{amount},{balances[account]}")
    return [header, *lines]


def order_lines(orders, extra="Shipping"):
    chance, lines = Random(3), [f"Order ID,Date,Customer ID,Product,Units,Unit Price,Amount,{extra}"]
    for order in range(orders):
        charge = chance.randrange(100, 999) / 100
        for product in chance.sample(range(9), 1 + order % 3):
            units = chance.randrange(1, 9)
            cells = f"P{product},{units},{product + 1}.50,{units * (product + 1.5):.2f},{charge:.2f}"
            lines.append(f"{1000 + order},{day(order % 900)},C{order % 7},{cells}")
    return lines


def kinds(model):
    return {measure.column: measure.additivity for measure in model.measures}


@pytest.mark.parametrize("size", [4, 4_100, 30_000])
def test_the_same_facts_are_found_at_any_size(table, size):
    stock = model_of(table(panel("Date,Product,Stock on Hand", things=size)))
    assert (stock.measures[0].additivity, stock.measures[0].date, stock.measures[0].per) == ("snapshot", "Date", None)
    assert (stock.grain.kind, stock.grain.key) == ("series", ["Date", "Product"])

    lines = model_of(table(order_lines(2 * size + 2)))
    assert kinds(lines) == {"Units": "additive", "Unit Price": "non_additive", "Amount": "additive"} | {
        "Shipping": "repeated"
    }
    assert [(e.name, e.is_document) for e in lines.entities] == [("order", True), ("customer", False)]
    assert (lines.grain.kind, lines.quantity, lines.item) == ("line", "Units", "Product")

    balance = model_of(table(statement(5 * size, accounts=3 + size // 10))).measure("Balance")
    assert (balance.additivity, balance.per, balance.newest_first) == ("snapshot", ["Account"], False)


def test_one_late_row_can_rule_a_fact_out(table):
    lines = order_lines(4_000, "Extra")
    assert kinds(model_of(table(lines)))["Extra"] == "repeated"
    late = lines[-1].rpartition(",")[0] + ",0.01"
    assert kinds(model_of(table([*lines, late])))["Extra"] == "additive"


@pytest.mark.parametrize(
    ("header", "when", "order"),
    [
        ("Month,Customer,MRR", lambda n: MONTHS[n], 'month_in("Month")'),
        ("Year,Department,Headcount", lambda n: 2020 + n, '"Year"'),
        (
            "Quarter,Plan,Active Subscribers",
            lambda n: f"Q{n + 1} 2024",
            'number("Quarter", 2) * 100 + number("Quarter")',
        ),
        ("Week Start,Warehouse,Units in Stock", day, '"Week Start"'),
        (
            "Year,Month,Team,Staff",
            lambda n: f"{2020 + n // 2},{MONTHS[n % 2]}",
            'number("Year") * 100 + month_in("Month")',
        ),
    ],
)
def test_a_snapshot_may_be_dated_in_many_ways(table, header, when, order):
    [measure] = model_of(table(panel(header, when=when))).measures
    assert (measure.additivity, measure.date_order, measure.per) == ("snapshot", order, None)


@pytest.mark.parametrize(
    "header", ["Stock Received", "New MRR", "Stock In", "Staff Cost", "Balance Enquiries", "Sales"]
)
def test_a_flow_is_no_snapshot(table, header):
    assert kinds(model_of(table(panel(f"Date,Product,{header}")))) == {header: "additive"}


@pytest.mark.parametrize(
    "header",
    [
        "Date,Subscription,Plan,MRR",
        "Start Date,Label,Plan,MRR",
        "Kickoff,Venture,Stage,FTEs",
        "Date,Invoice No,Customer,Balance",
    ],
)
def test_a_level_that_is_stated_once_for_each_thing_adds_up(table, header):
    rows = [f"{day(n)},S-{n},Kind {n % 3},{n * n % 97 + 5}" for n in range(30)]
    assert set(kinds(model_of(table([header, *rows]))).values()) == {"additive"}


def test_customers_may_come_and_go_but_missed_dates_make_a_panel_sparse(table):
    churning = [f"{day(n)},C{c},{c + 5}" for c in range(12) for n in range(c, c + 3)]
    assert model_of(table(["Date,Customer,MRR", *churning])).measures[0].per is None
    counted = [f"{day(n)},P{n % 4},{n * n % 50 + 2}" for n in range(24)]
    assert model_of(table(["Date,Product,Stock", *counted])).measures[0].per == ["Product"]


def test_a_running_balance_is_known_by_its_arithmetic_whatever_its_name_and_order(table):
    header, *rows = statement(40, header="Date,Account,Betrag,Saldo")
    for lines, newest_first in ((rows, False), (rows[::-1], True)):
        model = model_of(table([header, *lines]))
        assert kinds(model) == {"Betrag": "additive", "Saldo": "snapshot"}
        assert (model.measure("Saldo").per, model.measure("Saldo").newest_first) == ([], newest_first)
    assert kinds(model_of(table(statement(40, header="Date,Account,Change,Revenue"))))["Revenue"] == "additive"


@pytest.mark.parametrize(
    ("header", "entity"),
    [
        ("Date,Region,Sales,Target", "Region"),
        ("Date,Customer,Sales,Credit Limit", "Customer"),
        ("Date,Invoice No,Paid,Invoice Total", "Invoice No"),
        ("Date,Customer ID,Tip,Amount", None),
        ("Date,Member,Tip,Member Fee", None),
        ("Date,Invoice No,Tip,Amount", None),
    ],
)
def test_a_parents_amount_is_repeated_and_a_recurring_payment_is_not(table, header, entity):
    rows = [f"{day(n * n % 83)},K-{n % 6},{n * 7 % 31 + 2},{(n % 6 + 1) * 500}" for n in range(36)]
    assert model_of(table([header, *rows])).measures[-1].entity == entity


def test_a_budget_for_each_month_adds_up_though_it_never_changes(table):
    rows = [f"{month},Dept {d},{d * 31 + m * m},{d * 100}" for m, month in enumerate(MONTHS) for d in (1, 2, 3)]
    assert kinds(model_of(table(["Month,Department,Actual,Budget", *rows])))["Budget"] == "additive"


def test_few_documents_need_a_header_or_a_sum_to_show_a_repeated_amount(table):
    lines = "Order,Item,Net,Gross,Extra\nA1,Pen,4,10,3\nA1,Ink,6,10,3\nA2,Pen,7,7,5\n"
    assert kinds(model_of(table(lines))) == {"Net": "additive", "Gross": "repeated", "Extra": "additive"}


def test_an_export_whose_orders_are_only_named_has_lines(table):
    lines = "Name,Status,Total,Lineitem name\n#1001,paid,9.50,Soap\n#1001,,,Salt\n#1002,open,4.00,Soap\n"
    model = model_of(table(lines, "orders_export"))
    assert [(e.name, e.key, e.stated_once) for e in model.entities] == [("order", "Name", ["Status", "Total"])]
    assert kinds(model) == {"Total": "additive"}


def test_ratios_are_found_with_their_parts_and_other_rates_do_not_add_up(table):
    figures = [(1200, 700, 31), (950, 810, 17), (4100, 1250, 90), (333, 100, 7), (780, 655, 29)]
    rows = [f"{r},{c},{o},{100 * (r - c) / r:.1f}%,{r / o:.2f},{o % 5}.5,{o}%,{2000 + o},{o}" for r, c, o in figures]
    model = model_of(table(["Revenue,Cost,Orders,Margin,AOV,Rating,Churn,Year,Store ID", *rows]))
    assert model.measure("Margin").parts.model_dump() == {"numerator": "Revenue", "less": "Cost"} | {
        "denominator": "Revenue",
        "scale": 100,
    }
    assert (model.measure("AOV").parts.denominator, model.measure("AOV").is_money) == ("Orders", True)
    assert list(kinds(model).items())[-2:] == [("Rating", "non_additive"), ("Churn", "non_additive")]


def test_a_currency_column_is_about_money_that_has_no_currency_of_its_own(table):
    model = model_of(table("Qty,amount_cents,Currency,Amount USD\n2,500,usd,5.00\n3,900,eur,9.90\n"))
    assert [m.column for m in model.measures if m.unit_column] == ["amount_cents"]
    assert (model.measure("amount_cents").scale, model.measure("amount_cents").unit) == (0.01, None)
    assert model_of(table("Amount,Currency\n5,usd\n9,USD\n")).measures[0].unit_column is None


def test_units_of_one_family_convert_to_the_commonest(table):
    weight, cost = model_of(table("Weight,Unit,Cost\n2,kg,1.50\n500,g,2.50\n3,kg,4.00\n")).measures
    assert (weight.unit, weight.unit_column.factors, cost.unit_column) == ("kg", {"kg": 1, "g": 0.001}, None)
    assert model_of(table("Qty,UoM\n2,kg\n5,litres\n")).measures[0].unit_column.factors == {}
    assert model_of(table("Staff,Business Unit\n2,North\n5,South\n")).measures[0].unit_column is None


@pytest.mark.parametrize(
    ("header", "marks", "amount", "negative"),
    [
        ("Type", ("Debit", "Credit"), 5, ["Debit"]),
        ("Dr/Cr", ("D", "C"), 5, ["D"]),
        ("Type", ("Debit", "Credit"), -5, None),
        ("Card Type", ("Debit", "Credit"), 5, None),
        ("Payment Method", ("Debit", "Credit"), 5, None),
        ("Grade", ("D", "C"), 5, None),
    ],
)
def test_only_debit_marks_beside_unsigned_amounts_are_signs(table, header, marks, amount, negative):
    signs = model_of(table([f"Amount,{header}", f"{amount},{marks[0]}", f"9,{marks[1]}"])).measures[0].sign_column
    assert (signs and signs.negative) == negative


@pytest.mark.parametrize("padding", [0, 21_000])
def test_spellings_are_merged_but_not_in_case_sensitive_codes(table, padding):
    rows = ["York,aB3x", "YORK,Ab3X", "new  york,zZ9q", "New York,Zz9Q", "New York,k1Kk"]
    model = model_of(table(["City,Link", *(f"Town {n},link{n}" for n in range(padding)), *rows]))
    assert [(d.column, d.spellings) for d in model.dimensions] == [("City", {"new york": "New York", "york": "York"})]


def test_fiscal_columns_give_the_month_that_opens_the_year(table):
    rows = ["2023-07-09,FY24,Q1,2023-09-01", "2023-09-30,FY24,Q1,2024-01-01", "2024-01-02,FY24,Q3,2024-02-01"]
    time = model_of(table(["Day,fy,fiscal_qtr,Due", *rows])).time
    assert (time.default_date, time.fiscal_year_start) == ("Day", 7)
    assert (time.fiscal_columns.years, time.fiscal_columns.quarters) == ({"FY24": 2024}, {"Q1": 1, "Q3": 3})


def test_definitions_overrule_and_switch_off_what_was_inferred(table):
    lines = order_lines(12)
    columns = {
        "shipping": {"additivity": "additive"},
        "Amount": {"entity": "order id", "scale": 0.01, "unit": "£"},
        "Units": {"date": "date", "per": ["product"]},
        "Unit Price": {"is_measure": False},
    }
    model = model_of(table(lines, columns=columns, entities=[], quantity_column=False, fiscal_year_start=4))
    assert kinds(model) == {"Units": "snapshot", "Amount": "repeated", "Shipping": "additive"}
    assert {measure.origin for measure in model.measures} == {"declared"}
    assert (model.measure("Shipping").entity, model.measure("Amount").entity) == (None, "Order ID")
    assert (model.measure("Units").date_order, model.measure("Units").per) == ('"Date"', ["Product"])
    assert (model.entities, model.grain.kind, model.quantity, model.time.fiscal_year_start) == ([], "event", None, 4)
    assert kinds(model_of(table(lines, columns={"Amount": {"entity": "Gone"}})))["Amount"] == "additive"


def test_a_header_that_only_resembles_a_price_or_a_reading_adds_up(table):
    model = model_of(table("Hours,Wait Mins,Severance,Rating Count,Hourly Rate\n2,5,100,7,20\n3,9,250,4,30\n"))
    assert [(m.additivity, m.is_money) for m in model.measures[:-1]] == [("additive", False)] * 4
    assert (model.measures[-1].additivity, model.measures[-1].is_money) == ("non_additive", True)
