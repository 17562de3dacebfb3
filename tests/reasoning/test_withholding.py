"""What a model's answer gives with the default options."""

import json

import pytest
from tests.reasoning.reviewing import CORRECT, QUESTION, figure, roles
from tests.reasoning.test_selection import LOOSE, NORTH, TOTAL, branching
from tests.scripted_model import step

from tabletrace.calibration import Calibration, Curve
from tabletrace.options import CONFIDENCE_IN_DOUBT
from tabletrace.reasoning.replies import reply_schema

SURE_OF_ALL = Calibration(model="scripted", curves={"thorough": Curve(slope=0, intercept=5, cases=30)})
BY_REP = step("group", keys=["rep"], aggregates=[{"name": "sold", "expression": "sum(amount)"}])


@pytest.mark.parametrize("calibration", [None, SURE_OF_ALL])
@pytest.mark.parametrize(
    ("question", "expression"),
    [
        (QUESTION, "sum(amount)"),
        ("total amount last month", "sum(amount)"),
        ("total amount that is not refunded", "sum(amount)"),
        ("total amount", "count(*)"),
        ("total net amount", "sum(amount)"),
    ],
)
def test_an_omission_is_withheld_whatever_the_votes_the_judge_and_the_calibration(
    ask, question, expression, calibration
):
    script = roles(step=figure(expression), judge=CORRECT)
    result = ask(question, script, effort="thorough", critic=True, calibration=calibration)[0].result
    assert (result.outcome, result.values) == ("ambiguous", [])
    assert max(result.confidence, result.alternatives[0].confidence) <= CONFIDENCE_IN_DOUBT
    assert result.warnings[0] in result.answer


def test_one_clean_trajectory_that_states_an_assumption_is_answered(ask):
    result = ask(QUESTION, [NORTH, {**TOTAL, "assumption": "Every deal counts."}])[0].result
    assert (result.values, result.assumptions) == ([225], ["Every deal counts."])


def test_a_withheld_answer_lists_its_readings_and_not_their_figures(ask):
    result = ask(QUESTION, branching(NORTH, LOOSE), samples=2)[0].result
    first, second = (each.reading for each in result.alternatives)
    assert first == "What is the total amount where region is North?"
    assert result.answer.endswith(f"Readings to choose from: “{first}” or “{second}”")
    assert "225" not in result.answer


@pytest.mark.parametrize(
    ("by", "kept", "rows", "values"),
    [
        ("`sold`", ["rep"], [["Di", 300], ["Bo", 230]], ["Di", "Bo"]),
        ("SOLD", ["sold", "rep"], [[300, "Di"], [230, "Bo"]], [300, "Di", 230, "Bo"]),
        ("sold * 2", ["rep"], [["Di"], ["Bo"]], ["Di", "Bo"]),
    ],
)
def test_the_column_that_ranked_the_rows_is_in_the_table_and_not_in_the_values(ask, by, kept, rows, values):
    rank = step("rank", by=[{"expression": by, "descending": True}], limit=2)
    result = ask("top 2 reps by amount", [BY_REP, rank, step("select", columns=kept, last=True)])[0].result
    assert (result.table.rows, result.values) == (rows, values)
    assert (result.chart is not None) == (len(rows[0]) == 2)


def test_the_model_is_offered_neither_beside_nor_a_full_join():
    schema = json.dumps(reply_schema(["rep"], ["deals"]))
    assert '"anti"' in schema and '"beside"' not in schema and '"full"' not in schema
