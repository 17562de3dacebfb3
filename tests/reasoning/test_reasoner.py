"""The Reasoner, and a separate Executor."""

from functools import partial

import pytest
from tests.reasoning.reviewing import preferring, role_of
from tests.reasoning.test_prompting import assert_snapshot, tokens, with_context
from tests.scripted_model import Http, step

from tabletrace.plans.steps import Derive, Plan, Select
from tabletrace.reasoning.agreement import agrees

QUESTION = "Which rep closed the biggest deal?"
BORNE_OUT = 0.875
CY = [{"row": "r2", "column": "amount", "value": "45"}]
DI = [{"row": "r3", "column": "amount", "value": "300"}, {"row": "r3", "column": "rep", "value": "Di"}]


@pytest.fixture
def ask(ask):
    return partial(ask, samples=1)


def by_amount(descending):
    rank = step("rank", by=[{"expression": "amount", "descending": descending}], limit=1)
    return [rank, step("select", columns=["rep"], last=True)]


def says(path, answer=(), fault=""):
    return {"path": path, "thought": "walked", "sound": not fault, "fault": fault, "answer": list(answer)}


def script(plan, *reasoner, repair=None):
    waiting = list(reasoner)

    def reply(request, sample):
        if request.text.startswith("You are the Reasoner"):
            return waiting.pop(0)
        if role_of(request) == "compare":
            return preferring('"descending":true')(request)
        steps = repair if "the check objects" in request.text else plan
        return steps[min(len(request.replies), len(steps) - 1)]

    return reply


def test_the_reasoner_is_shown_the_result_and_its_evidence_and_agreement_changes_nothing(ask):
    unchecked = ask(QUESTION, script(by_amount(True)))[0].result
    answer, requests = ask(QUESTION, script(by_amount(True), says(DI, ["di"])), reasoner=True)
    [reasoning] = answer.trace.reasonings
    assert (answer.result.values, answer.result.confidence, answer.result.warnings) == (
        ["Di"],
        unchecked.confidence,
        [],
    )
    assert reasoning.verdict == "agrees" and [triple.in_table for triple in reasoning.path] == [True, True]
    assert "Result, 1 row:\n`rep` = 'Di'" in requests[2].text and "(r3, `amount`, '300')" in requests[2].text


@pytest.mark.parametrize(
    ("question", "effort", "is_called"),
    [
        (QUESTION, "standard", False),
        (f"{QUESTION[:-1]} in the North?", "standard", True),
        (f"{QUESTION[:-1]} in the North?", "fast", False),
        (QUESTION, "thorough", True),
    ],
)
def test_by_default_the_reasoner_is_called_on_doubt(ask, question, effort, is_called):
    answer, _ = ask(question, script(by_amount(True), says(DI, ["Di"])), effort=effort, reasoner=None)
    assert bool(answer.trace.reasonings) is is_called


def test_at_fast_effort_the_reasoner_starts_no_second_trajectory(ask):
    replies = script(by_amount(False), says(CY, fault="It sorts upwards."), repair=by_amount(True))
    answer, _ = ask(QUESTION, replies, effort="fast", reasoner=True)
    assert (answer.result.outcome, len(answer.trace.trajectories)) == ("ambiguous", 1)
    assert "disagreed" in answer.result.warnings[0]


def test_a_fault_leads_to_a_repair_that_is_checked_in_turn(ask):
    replies = script(by_amount(False), says(CY, fault="It sorts upwards."), says(DI, ["Di"]), repair=by_amount(True))
    answer, requests = ask(QUESTION, replies, reasoner=True)
    assert answer.result.values == ["Di"] and [other.values for other in answer.result.alternatives] == [["Cy"]]
    assert answer.result.alternatives[0].confidence < answer.result.confidence < BORNE_OUT
    assert [(r.trajectory, r.verdict, r.repair) for r in answer.trace.reasonings] == [
        (0, "disagrees", 1),
        (1, "agrees", None),
    ]
    assert [trajectory.selected for trajectory in answer.trace.trajectories] == [False, True]
    assert_snapshot("repair", requests[3].messages[1:])


def test_the_reasoners_own_answer_is_never_returned(ask):
    answer, _ = ask(
        QUESTION, script(by_amount(True), says(DI, ["Zed"]), repair=by_amount(True)), reasoner=True, min_confidence=0
    )
    assert answer.result.values == ["Di"] and answer.result.confidence <= 0.45
    assert "Zed" not in answer.result.model_dump_json() and "disagreed" in answer.result.warnings[0]


def test_a_fault_counts_though_the_reasoner_repeats_the_plans_answer(ask):
    replies = script(by_amount(False), says(CY, ["Cy"], "It sorts upwards."), repair=by_amount(False))
    answer, _ = ask(QUESTION, replies, reasoner=True, min_confidence=0)
    assert answer.result.values == ["Cy"] and answer.result.confidence <= 0.45


def test_a_repair_that_types_in_the_reasoners_answer_does_not_win(ask):
    typed = [step("derive", name="who", expression="'Zed'"), step("select", columns=["who"], distinct=True, last=True)]
    answer, _ = ask(QUESTION, script(by_amount(True), says(DI, ["Zed"]), repair=typed), reasoner=True, min_confidence=0)
    assert answer.result.values == ["Di"]


@pytest.mark.parametrize(
    "triple",
    [("r3", "amount", "301"), ("r99", "amount", "300"), ("r3", "profit", "300"), ("t2.r3", "amount", "300")],
)
def test_a_path_that_is_not_in_the_table_starts_no_repair(ask, triple):
    path = [dict(zip(("row", "column", "value"), triple, strict=True))]
    answer, _ = ask(QUESTION, script(by_amount(True), says(path, ["Bo"])), reasoner=True, min_confidence=0)
    assert [reasoning.verdict for reasoning in answer.trace.reasonings] == ["ungrounded"]
    assert answer.result.values == ["Di"] and 0.45 < answer.result.confidence < BORNE_OUT
    assert len(answer.trace.trajectories) == 1


def test_a_failing_reasoner_loses_no_answer(ask):
    garbled, _ = ask(QUESTION, script(by_amount(True), "Di, surely"), reasoner=True)
    assert garbled.result.confidence == BORNE_OUT and garbled.trace.reasonings[0].verdict == "unusable"
    refused, _ = ask(QUESTION, script(by_amount(True), Http(400, "no")), reasoner=True, min_confidence=0)
    assert refused.result.values == ["Di"] and "did not finish" in refused.result.warnings[-1]


def test_a_disagreement_counts_even_if_the_repair_fails(ask):
    answer, _ = ask(
        QUESTION, script(by_amount(True), says(DI, ["Bo"]), repair=[Http(400, "no")]), reasoner=True, min_confidence=0
    )
    assert answer.result.values == ["Di"] and answer.result.confidence <= 0.45


def test_the_reasoners_prompt_fits_a_short_context_however_wide_the_evidence(ask, make_table):
    table = make_table("wide", [f"note {n}" for n in range(12)], [[f"long text {r} " * 5] * 12 for r in range(30)])
    count = [step("group", aggregates=[{"name": "n", "expression": "count(*)"}], last=True)]
    server = with_context(2048)
    _, requests = ask("How many?", script(count, says([], ["30"])), tables=[table], reasoner=True, server=server)
    assert "(r0, " in requests[-1].text and tokens(requests[-1]) + requests[-1].body["max_tokens"] <= 2048


@pytest.mark.parametrize(
    ("expression", "said", "expected"),
    [
        ("1234.567", ["$1,234.57"], True),
        ("1234.567", ["1235"], True),
        ("1234.567", ["1234.4"], False),
        ("0.4", ["0"], False),
        ("1000", ["1001"], False),
        ("-3", ["3"], False),
        ("1 > 0", ["Yes"], True),
        ("1 > 0", ["no"], False),
        ("'Zoë'", ["zoe"], True),
        ("'Zoë'", ["Zoë", "Bo"], False),
        ("'Zoë'", [], False),
    ],
)
def test_agreement_allows_for_spelling_and_rounding_only(plan_engine, deals, expression, said, expected):
    plan = Plan(steps=[Derive(name="x", expression=expression), Select(columns=["x"], distinct=True)])
    with plan_engine.open([deals]) as run:
        assert agrees(said, run.execute(plan)) is expected


def test_a_separate_executor_is_held_to_the_planners_operator(ask):
    rank, select = by_amount(True)
    replies = [{"operator": "filter"}, rank, {"operator": "rank"}, rank, {"operator": "select"}, select]
    answer, requests = ask(QUESTION, replies, executor="separate", effort="fast", min_confidence=0)
    assert answer.result.values == ["Di"]
    assert [call.role for call in answer.trace.model_calls] == ["planner", "executor"] * 3
    schemas = [request.body["response_format"]["json_schema"]["schema"]["properties"] for request in requests]
    assert set(schemas[2]) == {"thought", "operator"}
    assert [shape["properties"]["operator"]["const"] for shape in schemas[3]["step"]["anyOf"]] == ["rank"]
    assert "the Planner chose filter, not rank" in requests[2].text
