"""Questions that have a simpler one nearby: answered whole and checked against SQL, or else not trusted."""

from datetime import date, timedelta
from random import Random

import duckdb
import pytest
from tests.builtin.shop import tidy
from tests.in_memory import table_from_rows

from tabletrace.builtin.planner import BuiltinPlanner
from tabletrace.builtin.search import search
from tabletrace.language.notation import Notation
from tabletrace.language.periods.finding import find_periods
from tabletrace.language.quantities import find_quantities
from tabletrace.language.sentence import Sentence
from tabletrace.options import SURE_ENOUGH
from tabletrace.question import Question
from tabletrace.views.cache import cached_views

TODAY = date(2024, 6, 20)


def _rows():
    pick = Random(3)
    customers = [
        f"{first}{last}" for first in ("Ar", "Bel", "Cor", "Dun", "El") for last in ("by", "ton", "wick", "ford")
    ]
    sales = [
        (
            f"S{n}",
            date(2023, 1, 5) + timedelta(n // 3 * 24),
            pick.choice(customers),
            pick.choice(["Desk", "Lamp", "Chair"]),
            pick.choice(["Paid", "Sent", "Overdue"]),
            pick.randint(10, 900) + 0.5,
        )
        for n in range(66)
    ]
    months = [date(2023 + n // 12, n % 12 + 1, 1) for n in range(18)]
    balances = [
        (month, account, branch, pick.randint(100, 9000) + 0.25, pick.randint(1, 90) + 0.5)
        for month in months
        for account, branch in (("Payroll", "Leeds"), ("Savings", "York"), ("Reserve", "Leeds"))
    ]
    # Ann has the most trips, and Bo the most km.
    trips = [
        (date(2024, 1, 1) + timedelta(n), driver, ("Car", "Van")[n % 2], ("Dog", "Cat")[n % 2], km + n)
        for n, (driver, km) in enumerate([("Ann", 20), ("Ann", 30), ("Ann", 25), ("Bo", 400), ("Cy", 90)] * 12)
    ]
    return {
        "trips": (["Date", "Driver", "Vehicle", "Animal", "km"], trips),
        "sales": (["Order ID", "Date", "Customer", "Product", "Status", "Revenue"], sales),
        "balances": (["Month", "Account", "Branch", "Balance", "Fees"], balances),
    }


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    return {
        name: table_from_rows(name, header, [[str(cell) for cell in row] for row in rows], folder)
        for name, (header, rows) in _rows().items()
    }


@pytest.fixture(scope="module")
def database():
    with duckdb.connect() as database:
        for name, (header, rows) in _rows().items():
            values = ", ".join(str(tuple(str(c) if isinstance(c, date) else c for c in row)) for row in rows)
            columns = ", ".join(f'"{column}"' for column in header)
            database.execute(f"CREATE TABLE {name} AS FROM (VALUES {values}) AS v({columns})")
        yield database


def propose(table, text):
    return BuiltinPlanner().propose(Question(text, today=TODAY), [table])


WHO = "SELECT customer FROM sales GROUP BY 1 HAVING "
DESK, LAMP = "bool_or(product = 'Desk')", "bool_or(product = 'Lamp')"
DAYS = "FROM (SELECT sum(revenue) AS total FROM sales GROUP BY date)"
BALANCE = "sum(balance) FROM balances WHERE month ="
ANSWERED = [
    ("sales", "customers who bought both Desk and Lamp", f"{WHO} {DESK} AND {LAMP}"),
    ("sales", "customers who only bought Lamp", f"{WHO} bool_and(product = 'Lamp')"),
    ("sales", "how many customers bought Desk but not Lamp", f"SELECT count(*) FROM ({WHO} {DESK} AND NOT {LAMP})"),
    ("sales", "customers who always buy Lamp", f"{WHO} bool_and(product = 'Lamp')"),
    ("sales", "how many customers per product", "SELECT product, count(DISTINCT customer) FROM sales GROUP BY 1"),
    ("sales", "total revenue last March", "SELECT sum(revenue) FROM sales WHERE date[:7] = '2024-03'"),
    ("sales", "which customers did not buy a Lamp", f"{WHO} NOT {LAMP}"),
    ("sales", "customers who ordered in 2023 but not in 2024", f"{WHO} max(date) < '2024'"),
    ("sales", "customers who have not ordered in the last 90 days", f"{WHO} max(date) <= '2024-03-22'"),
    ("sales", "which customers have not paid", "SELECT customer FROM sales WHERE status <> 'Paid'"),
    ("sales", "average daily revenue", f"SELECT avg(total) {DAYS}"),
    ("sales", "highest daily revenue", f"SELECT max(total) {DAYS}"),
    ("sales", "revenue trend", "SELECT date[:7], sum(revenue) FROM sales GROUP BY 1"),
    (
        "sales",
        "paid vs unpaid revenue",
        "SELECT if(status = 'Paid', 'paid', 'unpaid'), sum(revenue) FROM sales GROUP BY 1",
    ),
    (
        "sales",
        "revenue for Desk and Lamp separately",
        "SELECT product, sum(revenue) FROM sales WHERE product <> 'Chair' GROUP BY 1",
    ),
    ("trips", "how many vehicles", "SELECT count(*) FROM trips"),
    ("trips", "how many different vehicles", "SELECT count(DISTINCT vehicle) FROM trips"),
    ("trips", "how many drivers", "SELECT count(DISTINCT driver) FROM trips"),
    ("trips", "which driver drove the most", "SELECT driver FROM trips GROUP BY 1 ORDER BY sum(km) DESC LIMIT 1"),
    ("trips", "which driver has the most trips", "SELECT mode(driver) FROM trips"),
    ("sales", "how many customers and orders", "SELECT count(DISTINCT customer), count(*) FROM sales"),
    (
        "sales",
        "number of customers and orders by product",
        "SELECT product, count(DISTINCT customer), count(*) FROM sales GROUP BY 1",
    ),
    (
        "sales",
        "customers with above average revenue",
        f"{WHO} sum(revenue) > (SELECT sum(revenue) / count(DISTINCT customer) FROM sales)",
    ),
    ("sales", "revenue times 1.2", "SELECT sum(revenue) * 1.2 FROM sales"),
    ("sales", "total revenue in 2023 divided by 4", "SELECT sum(revenue) / 4 FROM sales WHERE date < '2024'"),
    ("sales", "revenue on the 5th", "SELECT sum(revenue) FROM sales WHERE date[9:] = '05'"),
    ("balances", "total balance", f"SELECT {BALANCE} '2024-06-01'"),
    ("balances", "total balance in 2023", f"SELECT {BALANCE} '2023-12-01'"),
    ("balances", "total balance by branch", f"SELECT branch, {BALANCE} '2024-06-01' GROUP BY 1"),
    (
        "balances",
        "total balance by year",
        "SELECT month[:4]::INT, sum(balance) FROM balances WHERE month IN ('2023-12-01', '2024-06-01') GROUP BY 1",
    ),
    (
        "balances",
        "how many accounts have a balance over 5000",
        "SELECT count(*) FROM balances WHERE month = '2024-06-01' AND balance > 5000",
    ),
    ("sales", "revenue by product times 2", "SELECT product, sum(revenue) * 2 FROM sales GROUP BY 1"),
    (
        "balances",
        "fees as a percent of balance in 2023",
        "SELECT 100 * sum(fees) / sum(balance) FILTER (month = '2023-12-01') FROM balances WHERE month < '2024'",
    ),
    ("balances", "total fees in 2023", "SELECT sum(fees) FROM balances WHERE month < '2024'"),
]


@pytest.mark.parametrize(("name", "text", "sql"), ANSWERED, ids=[text for _, text, _ in ANSWERED])
def test_the_answer_is_that_of_the_whole_question(tables, database, engine, name, text, sql):
    proposal = propose(tables[name], text)
    assert not proposal.refusal
    with engine.open([tables[name]]) as run:
        values = run.execute(proposal.readings[0].plan).values
    expected = [
        cell if isinstance(cell, str) else float(cell) for row in database.execute(sql).fetchall() for cell in row
    ]
    assert expected
    assert set(tidy(values)) == set(tidy(expected))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("sales", "rolling average revenue by month"),
        ("sales", "year over year revenue by product"),
        ("sales", "revenue run rate"),
        ("sales", "revenue vs last month"),
        ("sales", "revenue change by month"),
        ("sales", "customers who ordered in 3 consecutive months"),
        ("sales", "average time between orders per customer"),
        ("sales", "top 2 customers per product by revenue"),
        ("sales", "revenue on the last day of each month"),
        ("sales", "what will revenue be in December"),
        ("sales", "how many customers bought Desk and Chair"),
        ("sales", "revenue of Desk in 2023 and Lamp in 2024"),
        ("sales", "revenue growth vs same month last year"),
        ("sales", "orders above their product's average revenue"),
        ("sales", "revenue for Desk and orders for Lamp"),
        ("trips", "how many animals"),
        ("balances", "average balance in 2023"),
    ],
)
def test_an_answer_to_a_simpler_question_is_not_trusted(tables, name, text):
    proposal = propose(tables[name], text)
    assert proposal.refusal or proposal.readings[0].confidence < SURE_ENOUGH


def test_orders_are_not_listed_by_their_dates(tmp_path):
    rows = [[str(100 + n), f"2024-01-{1 + n // 2:02}", ("Germany", "Peru")[n % 2]] for n in range(20)]
    table = table_from_rows("orders", ["order_id", "order_date", "country"], rows, tmp_path)

    def listed(text):
        found = search(Question(text), cached_views([table])).candidates
        return {each.aggregation.subject.name for each in found if each.aggregation.shape == "read"}

    assert listed("list the orders from Germany") & {"order_id", "order_date"} == {"order_id"}
    assert "order_date" in listed("when were the orders from Germany")


def test_one_not_denies_a_related_row_and_not_its_period_too(tables, database, engine, tmp_path):
    names = [[name] for (name,) in database.execute("SELECT DISTINCT customer FROM sales ORDER BY 1").fetchall()]
    both = [table_from_rows("customers", ["Customer"], [*names, ["Newby"]], tmp_path), tables["sales"]]
    proposal = BuiltinPlanner().propose(Question("customers who have not made a sale in 2024", today=TODAY), both)
    with engine.open(both) as run:
        values = run.execute(proposal.readings[0].plan).values
    assert set(values) - {"Newby"} == {name for (name,) in database.execute(f"{WHO} max(date) < '2024'").fetchall()}


@pytest.mark.parametrize(
    ("text", "first", "last", "is_unclear"),
    [
        ("this time last year", "2023-01-01", "2023-06-20", True),
        ("the same month last year", "2023-06-01", "2023-06-30", False),
        ("the same week last year", "2023-06-19", "2023-06-25", False),
        ("YTD vs the same period last year", "2023-01-01", "2023-06-20", False),
        ("Q1 2022 vs the same quarter last year", "2021-01-01", "2021-03-31", False),
        ("February 2024 vs the same period in 2021", "2021-02-01", "2021-02-28", False),
    ],
)
def test_the_same_period_of_another_year_is_not_all_of_it(text, first, last, is_unclear):
    sentence = Sentence(text)
    periods = find_periods(sentence, find_quantities(sentence, Notation()), TODAY)
    period = next(period for period in periods if period.is_matched)
    assert (str(period.first), str(period.last), period.is_unclear) == (first, last, is_unclear)
