"""Answers without a model, and the choice of planner."""

import asyncio
import threading
from dataclasses import dataclass

import pytest
from tests.scripted_model import Http, step

from tabletrace.answering import Answerer
from tabletrace.options import Options
from tabletrace.plans.errors import Interrupted
from tabletrace.plans.steps import Aggregate, Filter, Group, Plan
from tabletrace.query.tree import Opaque, Output, Query, Source
from tabletrace.question import Proposal, Question, Reading
from tabletrace.reasoning.engine_thread import EngineThread
from tabletrace.reasoning.tabrouge import tabrouge
from tabletrace.result import Result
from tabletrace.trace import Trace

QUESTION = "total amount where region is North"
MODEL = [
    step("group", aggregates=[{"name": "n", "expression": "sum(amount) FILTER (WHERE region = 'North')"}], last=True)
]


def total(condition):
    return Plan(steps=[Filter(condition=condition), Group(aggregates=[Aggregate(name="t", expression="sum(amount)")])])


def reading(condition, confidence=0.9, **notes):
    query = Query(Source("sales"), predicates=(Opaque(condition),), measures=(Output("t", Opaque("sum(amount)")),))
    return Reading(query, total(condition), confidence, "aggregation", **notes)


@dataclass
class Proposes:
    proposal: Proposal

    def propose(self, question, tables):
        return self.proposal


def proposes(*readings):
    return Proposes(Proposal(readings))


def test_the_first_reading_is_the_answer_with_its_notes_and_a_scored_trajectory(ask):
    notes = {"assumptions": ("Assumed.",), "warnings": ("Warned.",)}
    answer, _ = ask(QUESTION, builtin=proposes(reading("region = 'North'", **notes)))
    result, (trajectory,) = answer.result, answer.trace.trajectories
    assert (result.values, result.planner, result.confidence, result.calibrated) == ([225], "builtin", 0.9, True)
    assert (result.assumptions, result.warnings) == (["Assumed."], ["Warned."])
    preview = trajectory.steps[0].preview
    assert trajectory.steps[0].reward == tabrouge(QUESTION, preview.columns, preview.rows) > 0
    assert (trajectory.selected, trajectory.values, answer.usage.model_calls) == (True, [225], 0)
    assert Result.model_validate_json(result.model_dump_json()) == result.model_copy(update={"query": None})
    assert Trace.model_validate_json(answer.trace.model_dump_json()) == answer.trace


def test_other_readings_are_alternatives_only_if_they_give_other_values(ask):
    conditions = [
        "region = 'North'",
        "rep IN ('Ada', 'Cy')",
        "nope = 1",
        "region = 'West'",
        "rep = 'Di'",
        "amount = 300",
    ]
    result = ask(QUESTION, builtin=proposes(*map(reading, conditions)))[0].result
    assert [(other.values, other.plan) for other in result.alternatives] == [([300], total("rep = 'Di'"))]


def test_a_reading_that_the_engine_refuses_falls_to_the_next(ask):
    answer, _ = ask(
        QUESTION, builtin=proposes(reading("nope = 1"), reading("region = 'North'", 0.05)), min_confidence=0
    )
    assert (answer.result.values, answer.result.confidence) == ([225], 0.05)
    assert [trajectory.ending for trajectory in answer.trace.trajectories] == ["failed", "answered"]


@pytest.mark.parametrize(
    ("builtin", "named"),
    [
        (Proposes(Proposal(refusal="There is no profit column.", refusal_confidence=0.9)), "profit"),
        (proposes(reading("region = 'West'"), reading("amount > 0")), "West"),
        (proposes(reading("nope = 1")), "nope"),
    ],
)
def test_a_refusal_or_an_empty_execution_is_unanswerable(ask, builtin, named):
    result = ask(QUESTION, builtin=builtin)[0].result
    assert (result.outcome, result.values, result.table) == ("unanswerable", [], None)
    assert named in result.answer


def test_below_the_least_confidence_the_readings_are_offered_and_none_is_given(ask):
    builtin = proposes(reading("region = 'North'", 0.5), reading("rep = 'Di'", 0.4))
    result = ask(QUESTION, builtin=builtin, min_confidence=0.6)[0].result
    assert (result.outcome, result.values, result.display, result.table) == ("ambiguous", [], [], None)
    assert [(other.values, other.confidence) for other in result.alternatives] == [([225], 0.5), ([300], 0.4)]


def test_a_supplied_plan_is_run_without_any_planner(ask):
    answer, requests = ask(QUESTION, MODEL, plan=total("rep = 'Di'"))
    assert (answer.result.values, answer.result.planner, requests) == ([300], "supplied", [])


def test_a_supplied_plan_that_is_refused_names_its_step(ask):
    error = ask(QUESTION, plan=total("nope = 1"))[0].error
    assert error.code == "plan_refused"
    assert "step 1" in error.detail
    assert "nope" in error.detail


def test_the_llm_planner_without_a_model_is_a_clear_error(ask):
    error = ask(QUESTION, planner="llm")[0].error
    assert error.code == "no_model"
    assert "TABLETRACE_LLM_URL" in error.detail


@pytest.mark.parametrize(
    ("planner", "confidence", "chosen"),
    [(None, 0.9, "llm"), ("builtin", 0.1, "builtin"), ("auto", 0.9, "builtin"), ("auto", 0.5, "llm")],
)
def test_the_planner_that_answers(ask, planner, confidence, chosen):
    answer, requests = ask(QUESTION, MODEL, planner=planner, builtin=proposes(reading("amount > 0", confidence)))
    assert (answer.result.planner, bool(requests)) == (chosen, chosen == "llm")
    assert [trajectory.planner for trajectory in answer.trace.trajectories if trajectory.selected] == [chosen]


def test_auto_falls_back_to_the_built_in_answer_with_a_warning(ask):
    result = ask(
        QUESTION, [Http(503, "gone")], planner="auto", builtin=proposes(reading("amount > 0", 0.5)), min_confidence=0
    )[0].result
    assert (result.planner, result.values) == ("builtin", [755])
    assert "HTTP 503" in result.warnings[0]


def test_a_planner_that_hangs_does_not_hold_the_job_past_its_deadline(plan_engine, deals):
    release = threading.Event()

    class Hangs:
        def propose(self, question, tables):
            release.wait(60)
            return Proposal()

    answering = Answerer(None, plan_engine, Hangs()).answer(Question(QUESTION), [deals], Options(timeout_seconds=0.05))
    answer = asyncio.run(answering)
    release.set()
    assert answer.error.code == "timeout"


def test_leaving_the_engine_thread_interrupts_the_work_on_it(plan_engine, deals):
    started, left, ended, raised = threading.Event(), threading.Event(), threading.Event(), []

    def work(run):
        run.state([])
        started.set()
        left.wait(30)
        try:
            run.execute(total("amount > 0"))
        except Interrupted as error:
            raised.append(error)
        ended.set()

    async def abandon():
        with EngineThread(plan_engine, [deals], deadline=float("inf")) as engine:
            task = asyncio.create_task(engine.do(work))
            await asyncio.to_thread(started.wait, 30)
            task.cancel()
        left.set()

    asyncio.run(abandon())
    assert ended.wait(30)
    assert len(raised) == 1


def test_on_a_large_table_only_close_readings_are_run(ask, deals, monkeypatch):
    builtin = proposes(reading("region = 'North'", 0.6), reading("rep = 'Di'", 0.3), reading("rep = 'Bo'", 0.05))
    assert [other.values for other in ask(QUESTION, builtin=builtin, min_confidence=0)[0].result.alternatives] == [
        [300],
        [230],
    ]
    monkeypatch.setattr("tabletrace.reasoning.readings._LARGE_TABLE_ROWS", deals.schema.row_count - 1)
    assert [other.values for other in ask(QUESTION, builtin=builtin, min_confidence=0)[0].result.alternatives] == [
        [300]
    ]
