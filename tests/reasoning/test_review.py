"""Table-Critic's rounds."""

import asyncio

import pytest
from tests.reasoning.reviewing import CORRECT, INCORRECT, QUESTION, figure, plan_of, preferring, role_of, roles
from tests.reasoning.test_prompting import assert_snapshot, tokens, with_context
from tests.scripted_model import Http, ScriptedModel, Stall, decline, step

from tabletrace.answering import Answerer
from tabletrace.llm.client import ModelClient
from tabletrace.options import Options
from tabletrace.question import Question
from tabletrace.reasoning.budget import Budget
from tabletrace.reasoning.critic.tree import Addition, CritiqueTemplate, starter_tree
from tabletrace.reasoning.prompting import REPLY_TOKENS
from tabletrace.trace import Trace

RIGHT, WRONG = plan_of("sum(amount)"), plan_of("avg(amount)")
UNREVIEWED = 0.75


@pytest.fixture
def review(ask):
    return lambda plan, script, question=QUESTION, **options: ask(question, script, plan=plan, critic=True, **options)


def endings(answer):
    return [each.ending for each in answer.trace.reviews]


def test_a_right_plan_costs_one_call_and_gains_confidence(review):
    answer, requests = review(RIGHT, roles())
    result = answer.result
    assert (result.values, result.planner, result.warnings, len(requests)) == ([225], "supplied", [], 1)
    assert result.confidence > UNREVIEWED and not result.calibrated
    assert endings(answer) == ["approved"]


def test_a_repair_keeps_the_steps_before_the_wrong_one_and_is_all_in_the_trace(review):
    answer, requests = review(WRONG, roles())
    result, trace, (only,) = answer.result, answer.trace, answer.trace.reviews
    assert (result.values, result.plan, result.planner) == ([225], RIGHT, "llm")
    assert [(other.values, other.plan) for other in result.alternatives] == [([75], WRONG)]
    assert (only.values_before, only.values_after, only.ending) == ([75], [225], "accepted")
    assert (only.trajectory, only.repair, only.wrong_step, only.templates) == (0, 1, 2, ["crt_calculation"])
    assert [trajectory.selected for trajectory in trace.trajectories] == [False, True]
    assert [call.role for call in trace.model_calls] == ["judge", "router", "critic", "refiner", *["judge"] * 3]
    assert Trace.model_validate_json(trace.model_dump_json()) == trace
    for name, place in {
        "judge": 0,
        "router": 1,
        "critic": 2,
        "refiner": 3,
    }.items():
        assert_snapshot(name, requests[place].messages)
    assert_snapshot("comparison", [message.model_dump() for message in trace.model_calls[5].messages])


def test_the_refiner_sees_nothing_that_followed_the_wrong_step_and_the_judge_sees_the_findings(review):
    script = roles(
        judge=[INCORRECT, CORRECT],
        critic={"critique": "Keep the North.", "wrong_step": 1},
        step=[step("filter", condition="region = 'North'"), figure("sum(amount)")],
        compare=preferring("= 'North'"),
    )
    answer, requests = review(plan_of("max(amount)", "region = 'Nroth'"), script)
    refiner = next(request for request in requests if role_of(request) == "step")
    assert "Nroth" in refiner.text and "max(amount)" not in refiner.text
    assert_snapshot("judge_with_findings", requests[0].messages)
    assert answer.trace.reviews[0].judgement.findings[0] == "s1 matches no rows."
    assert (answer.trace.reviews[0].values_before, answer.result.values) == ([], [225])


@pytest.mark.parametrize(
    ("ending", "replies"),
    [
        ("no_fault", {"critic": {"critique": "All is well.", "wrong_step": 0}}),
        ("unusable", {"critic": {"critique": "There is no such step.", "wrong_step": 9}}),
        ("repeated", {"step": figure("sum(amount)")}),
        ("no_repair", {"step": "No."}),
        ("more_doubts", {"step": figure("999")}),
        ("not_preferred", {"step": figure("max(amount)")}),
        ("not_preferred", {"step": figure("max(amount)"), "compare": {"better": "neither"}}),
        ("not_preferred", {"step": decline("regions")}),
    ],
)
def test_a_mistaken_judge_lowers_the_confidence_of_a_right_answer_but_does_not_spoil_it(review, ending, replies):
    answer, _ = review(RIGHT, roles(judge=[INCORRECT, CORRECT], **replies), min_confidence=0)
    assert (answer.result.values, answer.result.plan, endings(answer)) == ([225], RIGHT, [ending])
    assert answer.trace.reviews[0].values_after == [225]
    assert answer.result.confidence < UNREVIEWED and "review" in answer.result.warnings[0]
    assert all(other.confidence <= answer.result.confidence for other in answer.result.alternatives)


def test_each_round_goes_on_from_the_last_repair(review):
    answer, _ = review(WRONG, roles(step=[figure("max(amount)"), figure("sum(amount)")]))
    first, second = answer.trace.reviews
    assert (endings(answer), second.trajectory) == (["still_wrong", "accepted"], first.repair)
    assert (first.values_after, second.values_before, second.values_after) == ([75], [75], [225])


@pytest.mark.parametrize(("options", "rounds"), [({}, 5), ({"critic_rounds": 2}, 2)])
def test_after_the_last_round_the_first_answer_stands(review, options, rounds):
    repairs = [figure(f"max(amount) + {number}") for number in range(7)]
    answer, _ = review(WRONG, roles(step=repairs), **options, min_confidence=0)
    assert endings(answer) == ["still_wrong"] * rounds
    assert (answer.result.values, answer.result.confidence, answer.result.alternatives) == ([75], UNREVIEWED / 2, [])


def test_a_plan_that_took_a_lookalike_column_can_be_repaired_to_a_refusal(review):
    script = roles(judge=[INCORRECT, CORRECT], step=decline("profit"), compare=preferring("decline"))
    result = review(RIGHT, script, "total profit where region is North")[0].result
    assert (result.outcome, result.values, result.alternatives[0].values) == ("unanswerable", [], [225])


def test_an_unreadable_judge_changes_nothing_but_is_warned_of(review):
    answer, _ = review(RIGHT, roles(judge="Looks fine."))
    assert (endings(answer), answer.result.confidence) == (["unusable"], UNREVIEWED)
    assert "not reviewed" in answer.result.warnings[0]


@pytest.mark.parametrize(("learned", "shown"), [(True, ["crt_new", "crt_calculation"]), (False, ["crt_calculation"])])
def test_the_critic_is_shown_the_workspaces_templates(review, learned, shown):
    template = CritiqueTemplate(id="crt_new", question="total X", wrong="a", right="b", advice="Add up.", job_id="j")
    tree, _ = starter_tree().grown(Addition(template=template, growth="appended", leaf=("wrong calculation",)))
    answer, requests = review(WRONG, roles(), critiques=lambda: tree, critic_templates=learned)
    assert (answer.trace.reviews[0].templates, "Add up." in requests[2].text) == (shown, learned)


@pytest.mark.parametrize(
    ("question", "options", "reviewed"),
    [
        (QUESTION, {"effort": "standard"}, False),
        (f"{QUESTION} for Ada", {"effort": "standard"}, True),
        (f"{QUESTION} for Ada", {"effort": "fast"}, False),
        (QUESTION, {"effort": "thorough"}, True),
        (QUESTION, {"effort": "fast", "critic": True}, True),
        (QUESTION, {"effort": "thorough", "critic": False}, False),
    ],
)
def test_the_effort_says_when_the_models_plan_is_reviewed(ask, question, options, reviewed):
    script = roles(step=figure("sum(amount) FILTER (WHERE region = 'North')"), judge=CORRECT)
    assert bool(ask(question, script, **{"critic": None, **options})[0].trace.reviews) is reviewed


def test_a_supplied_plan_is_reviewed_only_on_request_and_only_with_a_model(ask):
    assert ask(QUESTION, roles(), plan=WRONG, effort="thorough", critic=None)[1] == []
    assert ask(QUESTION, plan=WRONG, critic=True)[0].error.code == "no_model"


def test_a_model_that_fails_during_a_review_leaves_the_doubted_answer(review):
    answer, _ = review(WRONG, roles(critic=Http(400, "refused")), min_confidence=0)
    assert (answer.result.values, answer.result.confidence, endings(answer)) == ([75], UNREVIEWED / 2, ["interrupted"])
    assert "did not finish" in answer.result.warnings[-1]


def test_the_deadline_interrupts_a_review(review, monkeypatch):
    # The time runs out just as the review starts, however long the machine took to get there.
    left = iter([60] * 4)
    monkeypatch.setattr(Budget, "seconds_left", property(lambda _: next(left, 0.05)))
    answer, _ = review(WRONG, roles(judge=Stall()))
    assert (answer.result.values, endings(answer)) == ([75], ["interrupted"])
    assert answer.result.warnings == ["The review did not finish. The time ran out."]


def test_cancelling_a_review_hangs_up_and_hands_over_the_trace(plan_engine, deals):
    cancelled = []

    async def cancel(scripted):
        model, options = ModelClient(scripted.url), Options(critic=True, hints=False)
        answerer = Answerer(model, plan_engine)
        task = asyncio.create_task(
            answerer.answer(Question(QUESTION), [deals], options, plan=WRONG, on_cancel=cancelled.append)
        )
        await asyncio.to_thread(scripted.stalled.wait, 60)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        await model.aclose()

    with ScriptedModel(roles(step=Stall())) as scripted:
        asyncio.run(cancel(scripted))
        assert scripted.hung_up.wait(30)
    (answer,) = cancelled
    assert (answer.result, endings(answer), answer.usage.model_calls) == (None, ["interrupted"], 4)


def test_every_prompt_of_a_review_fits_a_short_context(review, make_table):
    rows = [["North", number, f"A remark of some length about deal {number}. " * 3] for number in range(40)]
    tables = [make_table("deals", ["region", "amount", "remark"], rows)]
    answer, requests = review(WRONG, roles(), tables=tables, server=with_context(2600))
    assert endings(answer) == ["accepted"]
    assert max(map(tokens, requests)) <= 2600 - REPLY_TOKENS
