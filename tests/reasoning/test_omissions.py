import pytest

from tabletrace.plans.steps import Aggregate, Filter, Group, Plan
from tabletrace.question import Question
from tabletrace.reasoning.omissions import omissions
from tabletrace.reasoning.subject import Subject


@pytest.fixture(scope="module")
def left_out(make_table):
    columns = ["shipper", "hub", "status", "revenue", "Cost/Mile", "insured", "sent"]
    rows = [
        ["Bell Carriers", "FAR", "Open", 10, 1.5, True, "2025-01-10"],
        ["Ace", "LAX", "Done", 5, 2.5, False, "2025-03-02"],
    ]
    table = make_table("shipments", columns, rows)

    def left_out(question, condition, measure, cells=(), rows=1):
        steps = [Filter(condition=condition)] if condition else []
        plan = Plan(steps=[*steps, Group(aggregates=[Aggregate(name="revenue", expression=measure)])])
        subject = Subject(Question(question), [table], plan, ["revenue"], cells, answer_rows=rows)
        return [doubt.message for doubt in omissions(subject)]

    return left_out


@pytest.mark.parametrize(
    ("question", "condition", "measure", "named"),
    [
        ("revenue last month", None, "sum(revenue)", "last month"),
        ("revenue of ace this year", "shipper = 'Ace'", "sum(revenue)", "this year"),
        ("revenue in q1 2025", "year(sent) = 2025", "sum(revenue)", "q1"),
        ("revenue at weekends", None, "sum(revenue)", "weekends"),
        ("total revenue", None, "count(*)", "revenue"),
        ("revenue of insured shipments", None, "sum(revenue)", "insured"),
        ("net revenue", None, "sum(revenue)", "net"),
        ("how many overdue shipments has ace", "shipper = 'Ace'", "count(*)", "overdue"),
    ],
)
def test_a_period_a_measure_or_a_qualifier_that_is_left_out_is_named(left_out, question, condition, measure, named):
    (message,) = left_out(question, condition, measure)
    assert f'"{named}"' in message


@pytest.mark.parametrize(
    ("question", "measure", "is_left_out"),
    [
        ("revenue, highest first as rank 1", "rank() OVER (ORDER BY revenue)", False),
        ("revenue in zone 1", "rank() OVER (ORDER BY revenue)", True),
        ("revenue in 2025 against 2024", "lag(revenue) OVER (ORDER BY sent)", False),
        ("revenue in 2025 against 2024", "sum(revenue)", True),
        ("revenue from 2024 to 2025", "lag(revenue) OVER (ORDER BY sent)", True),
    ],
)
def test_a_window_stands_for_the_first_place_and_for_the_period_before(left_out, question, measure, is_left_out):
    assert bool(left_out(question, "year(sent) = 2025" if "2025" in question else None, measure)) == is_left_out


@pytest.mark.parametrize("wording", ["before revenue", "leaving revenue out", "with revenue excluded"])
def test_a_column_that_is_named_to_be_left_out_is_no_omission(left_out, wording):
    assert left_out(f"cost/mile {wording}", None, 'sum("Cost/Mile")') == []


@pytest.mark.parametrize("question", ["revenue at each of the four hubs", "revenue by hub, numbered 1 to 4"])
def test_a_number_may_describe_the_rows_of_the_answer(left_out, question):
    assert left_out(question, None, "sum(revenue)", rows=4) == []
    assert left_out(question, None, "sum(revenue)", rows=6) != []


@pytest.mark.parametrize(
    ("question", "condition", "measure", "cells"),
    [
        ("revenue last month", "sent >= '2025-03-01' AND sent < '2025-04-01'", "sum(revenue)", []),
        ("revenue this year", "year(sent) = 2025", "sum(revenue)", []),
        ("revenue in q1", None, "sum(revenue) FILTER (quarter(sent) = 1)", []),
        ("revenue before 1 March", "sent <= '2025-02-28'", "sum(revenue)", []),
        ("revenue of insured shipments", "insured", "sum(revenue)", []),
        ("how many pending shipments", "status = 'Open'", "count(*)", []),
        ("net revenue", None, 'sum(revenue - "Cost/Mile")', []),
        ("average CPM to 2 decimal places", None, 'avg("Cost/Mile")', []),
        ("how many carriers are there", None, "count(DISTINCT shipper)", ["Bell Carriers"]),
        ("revenue so far at LAX", "hub = 'LAX'", "sum(revenue)", ["FAR", "LAX"]),
    ],
)
def test_a_right_plan_in_other_words_leaves_nothing_out(left_out, question, condition, measure, cells):
    assert left_out(question, condition, measure, cells) == []
