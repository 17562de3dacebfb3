"""Kinds of question that invite a confident wrong number, with the shipped weights and against SQL."""

import csv
from datetime import date, timedelta
from types import SimpleNamespace

import duckdb
import pytest
from tests.builtin.business import ROWS, business_tables
from tests.builtin.shop import TODAY, plan_of, tidy
from tests.in_memory import table_from_rows

from tabletrace.builtin.doubts import doubts
from tabletrace.builtin.learning.decision import choose
from tabletrace.builtin.learning.model import shipped_model
from tabletrace.builtin.planner import BuiltinPlanner
from tabletrace.builtin.search import search
from tabletrace.builtin.unmatched import unmatched_words
from tabletrace.options import SURE_ENOUGH
from tabletrace.question import Question
from tabletrace.views.cache import cached_views
from tabletrace.views.period_headers import PeriodHeader, period_header


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    return business_tables(tmp_path_factory.mktemp("business"))


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    with duckdb.connect() as database:
        for name, (header, rows) in ROWS.items():
            with (folder / name).open("w", newline="") as file:
                csv.writer(file).writerows([header.split(","), *rows])
            database.execute(f"CREATE TABLE {name} AS FROM read_csv(?, normalize_names = true)", [str(folder / name)])
        yield database


def propose(table, text):
    return BuiltinPlanner().propose(Question(text, today=TODAY), [table])


SALES = "sum(quantity * unit_price)"
GAP = "sum(if({}, quantity, -quantity))"
READ = [
    ("gym_daily", "how many signups in December 2023", "sum(signups) FILTER (month(date) = 12)"),
    ("till_daily", "how many transactions at Alder", "sum(transactions) FILTER (shop = 'Alder')"),
    ("clinics", "how many clinics have more than 4 doctors", "count(*) FILTER (doctors > 4)"),
    ("hires", "what percent of revenue came from Ghent", f"100 * {SALES} FILTER (warehouse = 'Ghent') / {SALES}"),
    ("clinics", "percent of patients in Kent", "100 * sum(patients) FILTER (county = 'Kent') / sum(patients)"),
    ("hires", "There were 24 lost hires, correct?", "true"),
    ("hires", "So the average rating is above 4, yes?", "avg(rating) > 4"),
    ("hires", "H105 was delivered, isn't that so?", "true"),
    (
        "promotions",
        "click-through rate on Lumo",
        "100 * sum(link_clicks) FILTER (network = 'Lumo') / sum(ad_views) FILTER (network = 'Lumo')",
    ),
    ("hires", "how many hires are unrefunded", "count(*) - count(refund_date)"),
    ("hires", "total quantity, lost ones included", "sum(quantity)"),
    ("hires", "total quantity including lost hires", "sum(quantity)"),
    ("hires", "total quantity (returned hires too)", "sum(quantity)"),
    ("hires", "total quantity whether or not the hire was lost", "sum(quantity)"),
    ("hires", "how many hires in Ghent, including the returned ones", "count(*) FILTER (warehouse = 'Ghent')"),
    ("hires", "total quantity not including lost hires", "sum(quantity) FILTER (outcome <> 'Lost')"),
    ("hires", "Of the agents with at least 10 hires, who has the best average rating?", "'Kai'"),
    ("hires", "which agent has the best average rating, minimum 10 hires", "'Kai'"),
    ("hires", "what are the distinct outcomes", "DISTINCT outcome"),
    ("hires", "how many unique customers", "count(DISTINCT customer)"),
    ("hires", "What is the 2024 total quantity minus the 2023 total?", GAP.format("year(hire_date) = 2024")),
    ("hires", "total quantity for Ghent minus the Hamburg total", GAP.format("warehouse = 'Ghent'")),
    ("hires", "total quantity minus the lost hires", "sum(quantity) FILTER (outcome <> 'Lost')"),
    ("hires", "how many hires left the Hamburg warehouse", "count(*) FILTER (warehouse = 'Hamburg')"),
    ("hires", "total quantity from December to January 2024", "sum(quantity) FILTER (month(hire_date) IN (12, 1))"),
    ("invoices", "how many unpaid invoices", "count(*) FILTER (status <> 'Paid')"),
    ("invoices", "how many unsettled invoices", "count(*) FILTER (status <> 'Paid')"),
    ("invoices", "how many outstanding invoices", "count(*) FILTER (status <> 'Paid')"),
    ("invoices", "how many invoices are not unpaid", "count(*) FILTER (status = 'Paid')"),
    ("invoices", "how many cashless invoices", "count(*) FILTER (_method <> 'Cash')"),
    ("invoices", "how many invoices were disapproved", "count(*) FILTER (NOT approved)"),
    ("members", "how many active members", "count(*) FILTER (NOT inactive)"),
    ("members", "how many members are insured", "count(*) FILTER (cover = 'Full')"),
    ("members", "average height in feet", "avg(height_cm) / 30.48"),
    ("members", "total distance in miles", "sum(distance_km) / 1.609344"),
    ("pantry", "average quantity", "avg(unitsinstock)"),
    ("kiosks", "total revenue of Dock over all quarters", "26"),
]


@pytest.mark.parametrize(("name", "text", "sql"), READ, ids=[text for _, text, _ in READ])
def test_the_best_reading_is_the_right_one(tables, database, engine, name, text, sql):
    proposal = propose(tables[name], text)
    assert proposal.readings, proposal.refusal
    with engine.open([tables[name]]) as run:
        values = run.execute(proposal.readings[0].plan).values
    expected = database.execute(f"SELECT {sql} FROM {name}").fetchall()
    assert set(tidy(values)) == set(tidy(cell for (cell,) in expected))


@pytest.mark.parametrize(
    ("name", "text", "named"),
    [
        ("clinics", "what percent of revenue came from Kent", '"revenue"'),
        ("banners", "what is the click-through rate on Lumo", '"click-through rate"'),
        ("invoices", "total unpaid amount", '"unpaid amount"'),
        ("hires", "total quantity for the Lisbon warehouse", '"Lisbon"'),
        ("hires", "which warehouse grew the most", '"grew"'),
    ],
)
def test_a_figure_that_cannot_be_had_is_refused_by_name(tables, name, text, named):
    proposal = propose(tables[name], text)
    assert named in proposal.refusal
    assert proposal.refusal_confidence <= 0.99


@pytest.mark.parametrize(
    ("name", "text", "dropped"),
    [
        ("members", "how many part-time members", "part-time"),
        ("members", "how many members are full time", "full time"),
        ("invoices", "how many completed invoices", "completed"),
        ("invoices", "total net revenue", "net"),
        ("invoices", "total net sales", "net"),
        ("invoices", "total revenue including VAT", "VAT"),
        ("invoices", "total revenue excluding VAT", "VAT"),
        ("banners", "total net spend by network", "net"),
        ("banners", "half of total spend", "half"),
        ("banners", "unique clicks by network", "unique"),
    ],
)
def test_a_dropped_qualifier_is_named_and_unsure(tables, name, text, dropped):
    proposal = propose(tables[name], text)
    if proposal.refusal:
        assert dropped in proposal.refusal.partition("The columns")[0]
    else:
        assert proposal.readings[0].confidence < SURE_ENOUGH
        assert any(dropped in doubt for doubt in proposal.readings[0].doubts)


@pytest.mark.parametrize(
    ("right", "lacking", "is_refused"), [(0.6, 0, False), (0.3, 0.3, False), (0.06, 0, False), (0.06, 0.3, True)]
)
def test_a_wild_guess_is_only_offered_where_the_table_may_lack_something(tables, right, lacking, is_refused):
    judge = SimpleNamespace(verdicts=lambda _: [right, 1 - right - lacking, lacking])
    planner = BuiltinPlanner(SimpleNamespace(ranker=shipped_model().ranker, judge=judge))
    proposal = planner.propose(Question("total quantity"), [tables["hires"]])
    assert proposal.readings[0].confidence == right
    assert bool(proposal.refusal) == is_refused


@pytest.fixture(scope="module")
def trips(tmp_path_factory):
    """The same rows as three countries write them, and with no sign of any."""
    folder, days = tmp_path_factory.mktemp("trips"), [date(2024, 1, 1) + timedelta(3 * n) for n in range(60)]
    ways = {"de": ("%d.%m.%Y", "1,"), "gb": ("%d/%m/%Y", "1."), "us": ("%m/%d/%Y", "1."), "iso": ("%Y-%m-%d", "1")}
    return {
        way: table_from_rows(
            "trips",
            ["Date", "Distance", "Price"],
            [[f"{day:{form}}", 30 * n, f"{whole}{40 + n}"] for n, day in enumerate(days)],
            folder,
        )
        for way, (form, whole) in ways.items()
    }


@pytest.mark.parametrize(
    ("way", "condition", "sql", "is_unclear"),
    [
        ("de", "since 03.04.2024", ">= DATE '2024-04-03'", False),
        ("de", "since 3/4/2024", ">= DATE '2024-04-03'", False),
        ("gb", "from 3/4/2024 to 5/6/2024", "'2024-04-03' AND DATE '2024-06-05'", False),
        ("us", "since 3/4/2024", ">= DATE '2024-03-04'", False),
        ("us", "since 03.04.2024", ">= DATE '2024-04-03'", True),
        ("iso", "since 03.04.2024", ">= DATE '2024-04-03'", False),
        ("iso", "since 3/4/2024", ">= DATE '2024-03-04'", True),
        ("iso", "from 3/4/2024 to 25/4/2024", "'2024-04-03' AND DATE '2024-04-25'", False),
        ("de", "with a distance over 1.000", "> 1000", False),
        ("de", "with a distance over 1.200,5", "> 1200.5", False),
        ("de", "with a distance over 1,000", "> 1000", True),
        ("de", "with a price above 1,80", "> 1.8", False),
        ("de", "with a price above 1.80", "> 1.8", False),
        ("gb", "with a price above 1,80", "> 1.8", True),
        ("gb", "with a distance over 1 000", "> 1000", False),
        ("iso", "with a distance over 1.250", "> 1250", True),
    ],
)
def test_dates_and_numbers_are_read_as_the_table_writes_them(trips, way, condition, sql, is_unclear):
    found = search(Question(f"how many trips {condition}"), cached_views([trips[way]]))
    best = choose(found, shipped_model().ranker)[0].candidate
    assert plan_of(best).steps[0].condition.endswith(sql)
    assert any(doubt.startswith("Read") for doubt in doubts(best)) == is_unclear


@pytest.mark.parametrize(
    ("name", "text", "assumed"),
    [
        ("bills", "total amount for Leeds", "could also mean"),
        ("bills", "total net amount in January 2024", "could also mean Payment Date"),
        ("hires", "unique customers in Ghent", '"unique"'),
        ("hires", "total quantity including Ghent", "Kept only"),
        ("pantry", "total quantity per unit", "first number"),
    ],
)
def test_a_choice_that_the_words_leave_open_is_stated_and_unsure(tables, name, text, assumed):
    best = propose(tables[name], text).readings[0]
    assert best.confidence < SURE_ENOUGH
    assert any(assumed in doubt for doubt in best.doubts)


@pytest.mark.parametrize(
    ("name", "text"), [("bills", "total gross amount for Leeds"), ("hires", "total quantity in January 2024")]
)
def test_a_column_that_is_named_or_the_rows_own_date_has_no_rival(tables, name, text):
    assert propose(tables[name], text).readings[0].confidence >= 0.8


@pytest.mark.parametrize(
    ("header", "period"),
    [
        ("rev_q2", PeriodHeader("quarter", None, 4, "rev")),
        ("SalesMar2024", PeriodHeader("month", 2024, 3, "Sales")),
        ("2025-03", PeriodHeader("month", 2025, 3, "")),
        ("Pupils 2019-20", PeriodHeader("year", 2019, 1, "Pupils")),
        ("Margin", None),
    ],
)
def test_a_header_gives_its_period(header, period):
    assert period_header(header) == period


def test_views_are_built_once_for_a_table(tables):
    assert cached_views([tables["bills"]]) is cached_views([tables["bills"]])
    assert cached_views([tables["bills"]]) is not cached_views([tables["hires"]])


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("combined gas and power kWh in 2024", [sum(2 * n + 107 for n in range(24, 48))]),
        ("how many meters have had 3 or more readings", [12]),
        ("did we stay within the total budget for 2024?", None),
    ],
)
def test_a_reading_that_drops_or_bends_a_word_is_not_sure(text, right, engine, tmp_path):
    header = ["Reading No", "Meter No", "Meter Type", "Date", "Gas (kWh)", "Power (kWh)", "Budget"]
    rows = [
        [
            f"R-{n}",
            f"M-{n % 12}",
            ["Smart", "Dial"][n % 2],
            f"{2023 + n // 24}-{n % 12 + 1:02}-09",
            n + 7,
            n + 100,
            9 * n,
        ]
        for n in range(48)
    ]
    table = table_from_rows("readings", header, rows, tmp_path)
    for reading in propose(table, text).readings[:1]:
        with engine.open([table]) as run:
            assert reading.confidence < 0.8 or list(run.execute(reading.plan).values) == right


@pytest.mark.parametrize("odd", ["#DIV/0!", "about 4"])
def test_an_odd_cell_is_left_out_of_a_worked_out_amount(odd, engine, tmp_path):
    rows = [[f"item {n}", str(n + 2), "2.5" if n else odd] for n in range(20)]
    table = table_from_rows("lines", ["item", "quantity", "unit_price"], rows, tmp_path)
    with engine.open([table]) as run:
        found = run.execute(propose(table, "total revenue").readings[0].plan).values
    assert tidy(found) == tidy([2.5 * sum(range(3, 22))])


@pytest.fixture
def energy(tmp_path):
    header = ["Site", "Month", "Electricity (kWh)", "Gas (kWh)", "Cost", "Budget"]
    rows = [
        [site, f"{2023 + n // 12}-{n % 12 + 1:02}", 900 + 13 * n, 400 + 7 * n, 50.5 + n, 60 + 3 * n]
        for site in ("Mill", "Forge", "Wharf")
        for n in range(24)
    ]
    return table_from_rows("energy", header, rows, tmp_path)


def test_a_year_checked_as_an_amount_is_a_shortfall(energy):
    reading = propose(energy, "Did Mill stay within its total budget for 2024?").readings[0]
    assert reading.confidence < SURE_ENOUGH
    assert any("2024" in doubt for doubt in reading.doubts)


def test_one_of_two_figures_that_share_a_unit_is_missed(energy):
    found = search(Question("combined gas and electricity kWh"), cached_views([energy]))
    sums = (candidate for candidate in found.candidates if candidate.aggregation.shape == "sum")
    only_gas = next(c for c in sums if [use.field.name for use in c.support.uses] == ["Gas (kWh)"])
    assert found.linking.sentence.quote(unmatched_words(only_gas).measures) == "electricity"
