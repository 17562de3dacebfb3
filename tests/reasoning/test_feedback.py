"""What the model is told of its plan, and how its reply to that is read."""

import pytest
from tests.scripted_model import plan, step

from tabletrace.reasoning.overview import view_tables

BY_REP = step("group", keys=["`rep`"], aggregates=[{"name": "`all sold`", "expression": "sum(amount)"}])
TOP = step("rank", by=[{"expression": "`all sold`", "descending": True}], limit=1, output=["`rep`"])


def test_a_name_may_be_quoted_wherever_a_step_takes_one(ask):
    join = step("join", source="`deals`", right="`s2`", kind="semi", on=[{"left": "`deals`.`rep`", "right": '"rep"'}])
    reply = plan(BY_REP, {"step": {**TOP["step"], "output": []}}, join, step("select", columns=["`product`"]))
    answer, requests = ask("product of the rep with the highest amount", [reply])
    assert (answer.result.values, len(requests)) == (["Desk"], 1)


@pytest.mark.parametrize("keep", [2, 3])
def test_keeping_every_step_keeps_its_output(ask, keep):
    answer, requests = ask("top rep by amount, for slide 7", [plan(BY_REP, TOP), plan(keep=keep)], min_confidence=0)
    assert answer.result.values == ["Di"]
    assert 's3 is the "output" of s2.' in requests[1].text and "A reward of" in requests[1].text


def test_a_join_that_covers_no_new_word_gains_nothing(ask):
    north = step("filter", condition="region = 'North'")
    join = step("join", source="deals", right="s1", kind="semi", on=[{"left": "closed", "right": "closed"}])
    _, requests = ask("amount in the North", [plan(north, join, step("select", columns=["nothing"]))])
    assert "s2: 3 rows, reward 1/2 (+0)" in requests[1].text


def test_a_narrow_preview_keeps_the_columns_of_the_refused_step(ask, make_wide_table):
    table = make_wide_table([f"c{place}" for place in range(60)])
    refused = step("derive", name="x", expression="c57 + nothing")
    _, requests = ask("sum", [plan(step("filter", condition="c1 = 1"), refused)], tables=[table])
    assert '"c57": [57]' in requests[1].messages[-1]["content"]


@pytest.mark.parametrize(
    ("question", "cells"),
    [
        ("give its ID", []),
        ("buyers in region ID", ["ID"]),
        ("which companies ran up a debt, and what rank do they hold", []),
        ("what of rancho and Holdings", ["Consolidated Holdings", "Rancho grande"]),
    ],
)
def test_an_everyday_word_brings_up_no_cell(make_table, plan_engine, question, cells):
    rows = [[1, "Campbell Soup Company", "ID"], [2, "Consolidated Holdings", "WA"], [3, "Rancho grande", "WA"]]
    table = make_table("buyers", ["buyerID", "name", "region"], rows)
    with plan_engine.open([table]) as run:
        [view] = view_tables(run, question, [table])
    assert sorted(cell.text for cell in view.linked) == cells


def test_rows_are_shown_as_a_condition_must_write_them(ask, make_table):
    table = make_table("bills", ["day", "paid", "sum"], [["2/25/2019", "Yes", "1,200"], ["3/1/2019", "No", "7"]])
    _, requests = ask("bills", [plan(step("select", columns=["day"]))], tables=[table])
    assert all(
        shown in requests[0].text for shown in ('["2019-02-25", "2019-03-01"]', '["true", "false"]', "[1200, 7]")
    )


def test_the_reasoner_sees_the_rows_of_the_result_before_those_of_its_window(ask):
    before = step("derive", name="change", expression="amount - lag(amount) OVER (ORDER BY closed)")
    reply = plan(before, step("filter", condition="product = 'Chair'", output=["change"]))
    _, requests = ask("change in amount for Chair", [reply], reasoner=True)
    assert "that it reached:\n(r4, " in requests[-1].text
