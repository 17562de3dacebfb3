"""A model's plan is held to the semantic model, whose facts are in its prompt."""

import pytest
from tests.reasoning.test_prompting import assert_snapshot
from tests.scripted_model import step

QUESTION = "What is the total stock?"
TOTAL = step("group", aggregates=[{"name": "total", "expression": "sum(Stock)"}], last=True)
LATEST = step("filter", condition="Date = max(Date) OVER ()")


@pytest.fixture(scope="module")
def stock(make_table):
    days = [("2024-01-31", "Desk", 5), ("2024-01-31", "Lamp", 7), ("2024-02-29", "Desk", 4), ("2024-02-29", "Lamp", 9)]
    rows = [[*day, town] for day, town in zip(days, ("York", "YORK", "York", "Ely"), strict=True)]
    products = make_table("products", ["Product", "price_cents"], [["Desk", 9000], ["Lamp", 1500]])
    return [make_table("stock", ["Date", "Product", "Stock", "Town"], rows), products]


def test_a_plan_with_a_violation_has_little_confidence_however_many_trajectories_agree(ask, stock):
    answer, requests = ask(QUESTION, [TOTAL], tables=stock, min_confidence=0, effort="thorough")
    assert answer.result.values == [25] and answer.result.confidence <= 0.4
    assert "Stock is stated anew for each Date" in answer.result.warnings[0]
    assert_snapshot("semantic_model", requests[0].messages[1:])


def test_a_plan_that_respects_the_facts_is_not_doubted(ask, stock):
    result = ask(QUESTION, [LATEST, TOTAL], tables=stock, min_confidence=0)[0].result
    assert (result.values, result.warnings) == ([13], []) and result.confidence > 0.5
