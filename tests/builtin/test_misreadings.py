"""Kinds of question that invite a confident wrong number, with the shipped weights and against SQL."""

import csv

import duckdb
import pytest
from tests.builtin.business import ROWS, business_tables
from tests.builtin.shop import TODAY, tidy

from tabletrace.builtin.frames.cache import cached_frames
from tabletrace.builtin.frames.period_headers import PeriodHeader, period_header
from tabletrace.builtin.planner import BuiltinPlanner
from tabletrace.question import Question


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
        ("hires", "which warehouse grew the most", '"grew"'),
    ],
)
def test_a_figure_that_cannot_be_had_is_refused_by_name(tables, name, text, named):
    assert named in propose(tables[name], text).refusal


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
    assert best.confidence <= 0.7
    assert any(assumed in note.message for note in best.assumptions)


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


def test_frames_are_built_once_for_a_table(tables):
    assert cached_frames([tables["bills"]]) is cached_frames([tables["bills"]])
    assert cached_frames([tables["bills"]]) is not cached_frames([tables["hires"]])
