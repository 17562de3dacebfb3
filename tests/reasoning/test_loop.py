"""One trajectory, step by step: feedback, repair, going back, stopping and failure."""

import asyncio
from functools import partial
from itertools import pairwise

import pytest
from tests.reasoning.test_answering import proposes, reading
from tests.scripted_model import CutOff, Http, ScriptedModel, Stall, decline, in_order, step

from tabletrace.answering import Answerer
from tabletrace.llm.client import ModelClient
from tabletrace.options import Options
from tabletrace.question import Question

QUESTION = "total amount where region is North"
NORTH = step("filter", condition="`region` = 'North'")
TOTAL = step("group", aggregates=[{"name": "total", "expression": "sum(amount)"}], last=True)


@pytest.fixture
def ask(ask):
    """The built-in planner is sure of the same total, so no call is made but those of the loop."""
    builtin = proposes(reading("region = 'North'"))
    return partial(ask, effort="thorough", samples=1, builtin=builtin, hints=True, min_confidence=0)


def told(requests, turn=-1):
    return requests[turn].messages[-1]["content"]


def test_the_answer_is_what_the_plan_computes(ask):
    answer, requests = ask(QUESTION, [NORTH, {**TOTAL, "thought": "It is 999."}])
    result = answer.result
    assert (result.outcome, result.values, result.planner) == ("answered", [225], "llm")
    assert (result.operation, result.calibrated) == ("aggregation", False)
    assert result.evidence.row_count == 3
    assert answer.usage.model_calls == len(requests) == 2
    assert answer.usage.prompt_tokens == sum(len(request.text) // 4 for request in requests)


def test_the_trace_has_each_state_and_can_rebuild_each_prompt(ask):
    answer, requests = ask(QUESTION, [NORTH, TOTAL])
    (trajectory,) = answer.trace.trajectories
    assert trajectory.selected
    assert [traced.row_count for traced in trajectory.steps] == [3, 1]
    assert trajectory.steps[1].preview.rows == [["225"]]
    first, second = answer.trace.model_calls
    assert second.continues == 0
    assert [message.model_dump() for message in first.messages + second.messages] == requests[1].messages


def test_the_new_state_and_its_reward_are_fed_back(ask):
    _, requests = ask(QUESTION, [NORTH, TOTAL])
    assert told(requests).startswith("s1: 3 rows, reward 2/4 (+2), yet to cover: amount, total\n")
    assert "Cy" in told(requests)
    assert "Bo" not in told(requests)


def test_the_reward_can_be_kept_from_the_model(ask):
    _, requests = ask(QUESTION, [NORTH, TOTAL], reward_feedback=False)
    assert "reward" not in requests[-1].text


def test_a_figure_is_scored_by_the_rows_that_it_came_from(ask):
    echo = step("group", aggregates=[{"name": QUESTION, "expression": "sum(amount)"}], last=True)
    rows, figure = ask(QUESTION, [NORTH, echo])[0].trace.trajectories[0].steps
    assert 0 < rows.reward == figure.reward


def test_prompts_only_append(ask):
    _, requests = ask(QUESTION, ["nonsense", step("filter", condition="amount < 0"), NORTH, TOTAL])
    assert len(requests) == 4
    assert all(after.messages[: len(before.messages)] == before.messages for before, after in pairwise(requests))


def test_a_refused_step_is_fed_back_and_repaired(ask):
    answer, requests = ask(QUESTION, [step("filter", condition="regoin = 'North'"), NORTH, TOTAL])
    assert "regoin" in told(requests, 1)
    assert "region" in told(requests, 1)
    assert answer.result.values == [225]
    assert [bool(traced.error) for traced in answer.trace.trajectories[0].discarded] == [True]


def test_a_reply_that_was_cut_off_is_asked_for_again(ask):
    answer, requests = ask(QUESTION, [CutOff('{"thought": "Well, '), NORTH, TOTAL])
    assert "cut off" in told(requests, 1)
    assert answer.result.values == [225]


def test_an_empty_state_is_fed_back_and_not_built_on(ask):
    answer, requests = ask(QUESTION, [step("filter", condition="region = 'Nroth'", last=True), NORTH, TOTAL])
    assert "matches nothing" in told(requests, 1)
    assert answer.result.values == [225]
    assert len(answer.result.plan.steps) == 2


def test_an_empty_state_can_be_counted_on_purpose(ask):
    count = step("group", source="s1", aggregates=[{"name": "deals", "expression": "count(*)"}], last=True)
    script = [step("filter", condition="region = 'East' AND product = 'Lamp'"), count]
    result = ask("how many Lamp deals in the East", script)[0].result
    assert (result.outcome, result.values) == ("answered", [0])
    assert result.warnings


def test_a_sum_of_nothing_is_unanswerable(ask):
    script = [step("filter", condition="region = 'West'"), {**TOTAL, "step": {**TOTAL["step"], "source": "s1"}}]
    result = ask("total amount in the West", script)[0].result
    assert (result.outcome, result.values) == ("unanswerable", [])
    assert "West" in result.answer


def test_going_back_leaves_the_dead_end_out_of_the_plan(ask):
    back = step("group", source="s1", aggregates=[{"name": "total", "expression": "sum(amount)"}], last=True)
    answer, _ = ask(QUESTION, [NORTH, step("filter", condition="product = 'Desk'"), back])
    assert answer.result.values == [225]
    assert [traced.row_count for traced in answer.trace.trajectories[0].discarded] == [1]
    assert ask(QUESTION, plan=answer.result.plan)[0].result.values == [225]


def test_a_branch_that_a_later_step_reads_is_kept(ask):
    script = [
        step("filter", condition="rep = 'Ada'"),
        step("filter", source="deals", condition="rep = 'Cy'"),
        step("filter", source="deals", condition="amount < 2 * value(s2, `amount`)"),
        step("select", columns=["product"], distinct=True, last=True),
    ]
    result = ask("which products sold for under twice what Cy got", script)[0].result
    assert sorted(result.values) == ["Chair", "Lamp"]
    assert len(result.plan.steps) == 3


def test_finish_takes_an_earlier_state(ask):
    script = [NORTH, {**TOTAL, "last": False}, step("derive", name="x", expression="1"), step("finish", source="s2")]
    assert ask(QUESTION, script)[0].result.values == [225]


def test_a_claim_must_end_in_a_boolean(ask):
    verdict = step("group", aggregates=[{"name": "holds", "expression": "count(*) = 3"}], last=True)
    answer, requests = ask("North has 3 deals", [{**NORTH, "last": True}, verdict], task="verify")
    assert "one boolean" in told(requests, 1)
    assert answer.result.values == [True]


def test_the_model_may_decline(ask):
    result = ask("total profit", [decline("a profit column")])[0].result
    assert (result.outcome, result.values, result.plan) == ("unanswerable", [], None)
    assert "a profit column" in result.answer


def test_an_assumption_is_passed_on(ask):
    result = ask("sales in the North", [NORTH, {**TOTAL, "assumption": "Sales\nmeans amount."}])[0].result
    assert result.assumptions == ["Sales means amount."]


def wander(*steps):
    """Takes the steps, the last over and over, until told to stop."""

    def script(request, _):
        if "Stop here" in request.messages[-1]["content"]:
            return TOTAL
        return steps[min(len(request.replies), len(steps) - 1)]

    return script


def padding(count):
    return [step("derive", name=f"extra {n}", expression=f"amount + {n}") for n in range(count)]


def test_a_drifting_trajectory_is_stopped_when_its_reward_has_fallen_three_times(ask):
    answer, requests = ask(QUESTION, wander(NORTH, *padding(9)))
    (trajectory,) = answer.trace.trajectories
    assert (trajectory.ending, len(requests)) == ("drifted", 5)
    assert answer.result.values == [225]
    assert answer.result.warnings == [
        "The model was told to finish because its states kept drifting from the question."
    ]


def test_a_trajectory_goes_on_while_its_reward_rises(ask):
    columns = ["amount", "region", "rep", "product", "closed"]
    narrowing = [step("select", columns=columns[:count]) for count in (5, 4, 3, 2)]
    answer, requests = ask(QUESTION, wander(NORTH, *narrowing, TOTAL))
    assert (answer.trace.trajectories[0].ending, len(requests)) == ("answered", 6)


def test_a_step_that_leaves_fewer_rows_is_progress_whatever_its_reward(ask):
    script = wander(*padding(3), step("filter", condition="region <> 'North'"), *padding(5)[3:], TOTAL)
    assert ask(QUESTION, script)[0].trace.trajectories[0].ending == "answered"


def test_a_stalled_trajectory_is_stopped(ask):
    answer, requests = ask(QUESTION, wander(NORTH))
    assert (answer.trace.trajectories[0].ending, len(requests)) == ("stalled", 6)


def test_a_model_that_repeats_a_refused_step_is_stopped(ask):
    answer, requests = ask(QUESTION, wander(step("filter", condition="nope = 1")), hints=False)
    assert (answer.trace.trajectories[0].ending, len(requests)) == ("stuck", 3)


def test_a_model_that_repeats_a_step_which_matched_nothing_is_stopped(ask):
    answer, requests = ask(QUESTION, wander(step("filter", source="deals", condition="amount < 0")), hints=False)
    assert (answer.trace.trajectories[0].ending, len(requests)) == ("stalled", 3)


def test_the_step_budget_ends_a_trajectory_that_keeps_starting_again(ask):
    answer, requests = ask(QUESTION, wander(step("filter", source="deals", condition="region = 'North'")))
    assert (answer.trace.trajectories[0].ending, len(requests)) == ("budget", 17)


def test_the_token_budget_ends_a_trajectory_and_the_sampling(ask):
    costly = '{"step": {"operator": "filter", "condition": "region = \'North\'"}}'
    usage = {"prompt_tokens": 2000, "completion_tokens": 10**6}
    answer, requests = ask(
        QUESTION, [Http(200, {"choices": [{"message": {"content": costly}}], "usage": usage}), TOTAL]
    )
    assert ([t.ending for t in answer.trace.trajectories], len(requests)) == (["budget"], 2)


def test_a_model_that_talks_nonsense_fails_the_job_with_its_trace(ask):
    answer, requests = ask(QUESTION, ["I like tables."])
    assert (answer.result, answer.error.code, len(requests)) == (None, "no_usable_plan", 5)
    assert "not one JSON object" in answer.error.detail
    assert [call.replies for call in answer.trace.model_calls] == [["I like tables."]] * 5


def test_a_model_that_goes_down_fails_the_job_with_the_steps_so_far(ask):
    answer, _ = ask(QUESTION, [NORTH, Http(503, "gone")])
    assert answer.error.code == "model_unavailable"
    assert [traced.row_count for traced in answer.trace.trajectories[0].steps] == [3]
    assert "503" in answer.trace.model_calls[-1].error


def test_a_model_that_stalls_fails_the_job_at_its_deadline(ask):
    answer, _ = ask(QUESTION, [Stall()], timeout_seconds=0.3)
    assert (answer.error.code, answer.result) == ("timeout", None)
    assert "0.3 seconds" in answer.error.detail


def test_a_prompt_that_the_server_finds_too_long_is_shortened(ask, make_wide_table):
    table = make_wide_table([f"measure {n}" for n in range(300)])
    too_long = Http(400, {"error": {"type": "exceed_context_size_error"}})
    script = in_order(too_long, step("select", columns=["measure 7"], last=True))
    answer, (refused, accepted, *_) = ask("measure 7", script, tables=[table], hints=False)
    assert len(accepted.text) < 0.8 * len(refused.text)
    assert answer.result.values == [7]


@pytest.mark.parametrize(
    ("script", "length"), [([NORTH], 600), ([Http(400, {"error": {"type": "exceed_context_size_error"}})], 32768)]
)
def test_a_context_that_can_hold_no_prompt_is_a_clear_error(ask, script, length):
    answer, _ = ask(QUESTION, script, server={"models": {"data": [{"id": "m", "max_model_len": length}]}})
    assert answer.error.code == "prompt_too_long"


def test_cancelling_hangs_up_on_the_model(plan_engine, deals):
    async def cancel(server):
        model = ModelClient(server.url)
        task = asyncio.create_task(Answerer(model, plan_engine).answer(Question(QUESTION), [deals], Options()))
        assert await asyncio.to_thread(server.stalled.wait, 30)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert await asyncio.to_thread(server.hung_up.wait, 30)
        await model.aclose()

    with ScriptedModel([Stall()]) as server:
        asyncio.run(cancel(server))
