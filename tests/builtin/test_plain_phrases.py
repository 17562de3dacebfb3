"""Phrases that mean one thing, with the shipped weights, on tables whose figures can be checked by eye."""

import csv
import io

import pytest
from tests.builtin.shop import TODAY, plan_of, tidy
from tests.in_memory import table_from_rows

from tabletrace.builtin.learning.decision import choose
from tabletrace.builtin.learning.model import shipped_model
from tabletrace.builtin.search import search
from tabletrace.plans.steps import Join
from tabletrace.question import Question
from tabletrace.views.cache import cached_views

TEXTS = {
    "vehicle_log": """\
Date,Vehicle,Depot,Distance km,Litres,Fuel Price,Total Fuel Cost EUR
2023-11-02,V-01,Leeds,100,20,1.5,30.5
2023-12-05,V-01,Leeds,900,60,1.5,90.5
2024-01-09,V-02,Leeds,300,30,1.6,48.5
2024-01-21,V-02,Leeds,200,30,1.7,51.5
2024-02-14,V-03,York,250,25,1.6,40.5
2024-03-03,V-03,York,250,25,1.8,45.5
2024-03-18,V-03,York,500,50,1.7,85.5
""",
    "vehicles": "Vehicle,Make,Depot\nV-01,Ford,Hull\nV-02,Iveco,Hull\nV-09,Ford,York\n",
    "invoices": """\
Invoice No,Customer,Invoice Date,Due Date,Paid Date,Amount
INV-101,Alder,2024-01-01,2024-01-31,2024-02-20,100.5
INV-102,Birch,2024-01-05,2024-02-04,2024-02-12,200.5
INV-103,Alder,2024-01-10,2024-02-09,2024-02-16,300.5
INV-104,Cedar,2024-01-20,2024-02-19,2024-02-01,400.5
INV-105,Birch,2024-02-01,2024-03-02,,500.5
INV-106,Cedar,2024-03-25,2024-04-24,,600.5
INV-107,Cedar,2024-03-01,2024-03-31,,700.5
""",
    "spending": """\
Month,Department,Budget,Actual,Forecast
2024-01,Sales,1000,1300,900
2024-02,Sales,1000,950,900
2024-01,Legal,500,550,700
2024-02,Legal,500,300,700
2024-01,Finance,3000,3100,2000
2024-02,Finance,3000,3000,2000
""",
    "reps": "Rep,Units,Revenue,Target\nAda,14,900,1000\nBen,11,1500,1200\nCyd,30,800,800\n",
    "annual": "Year,Visits,Complaints\n2021,4000,11\n2022,5000,12\n2023,8000,13\n2024,3000,14\n",
    "staff": "Name,Annual Base Salary,Salary Increase,Extra Pay\nAda,40000,900,12\nBen,50000,700,0\nCyd,66000,0,34\n",
    "members": "Member,Age,Fee\nIda Dunn,18,20\nBen Ng,44,30\nCyd Orr,60,70\n",
    "tickets": """\
Ticket ID,Opened,Closed,Agent,Priority
501,2024-01-02,2024-01-02,Ada,Urgent
502,2024-01-03,2024-01-09,Ada,Normal
503,2024-01-04,,Ben,Normal
504,2024-01-05,2024-01-25,Ben,Normal
505,2024-01-06,,Cyd,Urgent
506,2024-01-07,2024-01-10,Cyd,Normal
""",
}
QUESTIONS = [
    ("vehicle_log", "how many vehicles do we have", [3]),
    ("vehicle_log", "how many vehicles per depot", ["Leeds", 2, "York", 1]),
    ("vehicle_log", "litres per 100 km", [9.6]),
    ("vehicle_log", "which vehicle uses the most litres per 100 km", ["V-02"]),
    ("vehicle_log", "which vehicles use more than 11 litres per 100 km", ["V-02"]),
    ("vehicle_log", "average fuel cost", [56.07]),
    ("vehicle_log vehicles", "total litres by vehicle", ["V-01", 80, "V-02", 60, "V-03", 100]),
    ("vehicle_log", "litres in Q1 2024 vs Q4 2023", ["Q1 2024", 160, "Q4 2023", 80]),
    ("vehicle_log", "litres by depot, 2024 vs 2023", ["Leeds", 2023, 80, "Leeds", 2024, 60, "York", 2024, 100]),
    ("vehicle_log", "York litres as a percent of Leeds litres", [71.43]),
    ("vehicle_log", "running total of litres by year", [2023, 80, 2024, 240]),
    ("vehicle_log", "what share of litres comes from the top 2 vehicles", [75]),
    ("vehicle_log", "combined litres of the top 2 vehicles", [180]),
    ("invoices", "days between the first and last invoice", [84]),
    ("vehicle_log vehicles", "total litres by depot", ["Leeds", 140, "York", 100]),
    ("invoices", "how many invoices were paid more than 7 days late", [2]),
    ("invoices", "how many invoices were paid less than 8 days late", [1]),
    ("invoices", "how many invoices were paid over 2 weeks early", [1]),
    ("invoices", "how many invoices were paid at least 7 days after the due date", [3]),
    ("invoices", "what is the oldest unpaid invoice", ["INV-105"]),
    ("invoices", "total amount of overdue invoices", [1201]),
    ("invoices", "how many invoices are more than 30 days overdue", [1]),
    ("spending", "which departments are over budget", ["Finance", "Sales"]),
    ("spending", "which departments are under budget", ["Legal"]),
    ("spending", "which departments are more than 10% over budget", ["Sales"]),
    ("spending", "which departments are under budget and by how much", ["Legal", 150]),
    ("spending", "which departments have a forecast above budget", ["Legal"]),
    ("spending", "which department is most over budget", ["Sales"]),
    ("spending", "what percent of departments are over budget", [66.67]),
    ("spending", "how many rows are over budget", [3]),
    ("spending", "is Legal over budget", [False]),
    ("reps", "who missed their target", ["Ada"]),
    ("reps", "which reps hit their target", ["Ben", "Cyd"]),
    ("annual", "complaints per 1,000 visits", [2.5]),
    ("annual", "complaints last year", [13]),
    ("staff", "average salary", [52000]),
    ("members", "is anyone younger than 18?", [False]),
    ("members", "is anyone older than 60?", [False]),
    ("members", "I'd like the average fee", [40]),
    ("tickets", "which agents have no urgent tickets", ["Ben"]),
    ("tickets", "how many tickets were closed within a week", [3]),
    ("tickets", "how many tickets were closed the same day", [1]),
    ("tickets", "what is the oldest open ticket", [503]),
]


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    rows = {name: list(csv.reader(io.StringIO(text))) for name, text in TEXTS.items()}
    return {name: table_from_rows(name, header, body, folder) for name, (header, *body) in rows.items()}


def _best(used, text):
    found = search(Question(text, today=TODAY), cached_views(used))
    return choose(found, shipped_model().ranker)[0].candidate


@pytest.mark.parametrize(("names", "text", "expected"), QUESTIONS, ids=[text for _, text, _ in QUESTIONS])
def test_the_best_reading_is_the_plain_one(tables, engine, names, text, expected):
    used = [tables[name] for name in names.split()]
    best = _best(used, text)
    plan = plan_of(best)
    with engine.open(used) as run:
        assert sorted(tidy(run.execute(plan).values), key=str) == sorted(tidy(expected), key=str)
    assert sorted(tidy(best.values), key=str) == sorted(tidy(expected), key=str)
    assert not any(isinstance(step, Join) for step in plan.steps)


def test_a_column_that_the_table_lacks_is_still_joined(tables):
    plan = plan_of(_best([tables["vehicle_log"], tables["vehicles"]], "total litres by make"))
    assert [step.kind for step in plan.steps if isinstance(step, Join)] == ["left"]
