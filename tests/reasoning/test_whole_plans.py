"""The first reply is a whole plan, and the model hears back only if something is amiss."""

import json
import re
from functools import partial

import pytest
from tests.reasoning.test_answering import proposes, reading
from tests.reasoning.test_prompting import assert_snapshot
from tests.scripted_model import Http, decline, plan, step

from tabletrace.plans.steps import Plan
from tabletrace.reasoning.prompting import fill

QUESTION = "total amount where region is North"
NORTH = step("filter", condition="`region` = 'North'")
TOTAL = step("group", aggregates=[{"name": "total", "expression": "sum(amount)"}])
COUNT = step("group", aggregates=[{"name": "deals", "expression": "count(*)"}])
NO_LAMPS = step("filter", condition="region = 'East' AND product = 'Lamp'")


@pytest.fixture
def best(ask):
    """The best reading of a model that is asked for nothing but plans."""
    return partial(ask, effort="fast", min_confidence=0)


def told(requests):
    return requests[-1].messages[-1]["content"]


@pytest.mark.parametrize(("confidence", "samples"), [(0.9, 1), (0.3, 3)])
def test_a_sound_plan_takes_one_request_and_each_state_is_scored(ask, confidence, samples):
    builtin = proposes(reading("region = 'North'", confidence))
    answer, [request] = ask(QUESTION, [plan(NORTH, TOTAL)], builtin=builtin, hints=True, reasoner=None, critic=None)
    assert (answer.result.outcome, answer.result.values, answer.result.warnings) == ("answered", [225], [])
    assert request.body.get("n", 1) == len(answer.trace.trajectories) == samples
    assert [(traced.row_count, traced.reward > 0) for traced in answer.trace.trajectories[0].steps] == [(3, 1), (1, 1)]


def test_the_instructions_and_the_schema_leave_room_for_the_tables(best):
    _, [request] = best(QUESTION, [plan(NORTH, TOTAL)])
    assert (len(request.messages[0]["content"]) + len(json.dumps(request.body["response_format"]))) / 4 < 1500


def test_a_refused_step_is_mended_from_the_states_before_it(best):
    wrong = step("group", aggregates=[{"name": "total", "expression": "sum(amuont)"}])
    answer, requests = best(QUESTION, [plan(NORTH, wrong), plan(TOTAL, keep=1)])
    assert_snapshot("whole_plan", requests[-1].messages)
    assert (answer.result.values, [call.round for call in answer.trace.model_calls]) == ([225], [1, 2])
    assert [bool(traced.error) for traced in answer.trace.trajectories[0].discarded] == [True]


def test_a_plan_given_again_is_numbered_from_the_start(best):
    share = step("group", source="deals", aggregates=[{"name": "p", "expression": "value(s2) / sum(amount)"}])
    misspelt = step("filter", condition="region = 'Nroth'")
    answer, requests = best("North's share of amount", [plan(misspelt, TOTAL, share), plan(NORTH, TOTAL, share)])
    assert "s1 matches nothing" in told(requests) and "nearest: 'North'" in told(requests)
    assert answer.result.values == [pytest.approx(225 / 755)]


@pytest.mark.parametrize("again", [plan(COUNT, keep=1), plan(NO_LAMPS, COUNT, thought="Yes.")])
def test_an_empty_state_is_counted_only_once_the_model_has_seen_it(best, again):
    answer, requests = best("how many Lamp deals in the East", [plan(NO_LAMPS, COUNT), again])
    assert (answer.result.values, len(requests)) == ([0], 2)


def test_the_rewards_show_the_model_where_to_go_on_from(best):
    """The model keeps the states up to the last whose reward rose, and then covers what it is told is left."""

    def script(request, _):
        if not request.replies:
            return plan(NORTH, step("select", columns=["rep"]), COUNT)
        rose = re.findall(r"s(\d): .*reward \d/\d \(\+[1-9]\), yet to cover: amount, total", told([request]))
        return plan(TOTAL, keep=int(rose[-1])) if rose else plan(keep=3)

    answer, _ = best(QUESTION, script)
    assert (answer.result.values, answer.result.warnings) == ([225], [])
    assert best(QUESTION, script, reward_feedback=False)[0].result.values == [3]


@pytest.mark.parametrize("then", [plan(keep=1), "No.", Http(400, "refused")])
def test_a_doubted_plan_stands_with_its_doubt_unless_it_is_mended(best, then):
    answer, requests = best(QUESTION, [plan(TOTAL), then])
    assert 'mentions "North"' in requests[1].messages[-1]["content"]
    assert answer.result.values == [755] and answer.result.confidence <= 0.5


def test_being_told_of_an_invented_number_does_not_ground_it(best):
    script = [plan(step("filter", condition="amount > 137"), TOTAL), plan(keep=2)]
    assert "137" in best("total amount of large deals", script)[0].result.warnings[0]


def test_a_claim_must_end_in_a_boolean(best):
    verdict = step("group", aggregates=[{"name": "holds", "expression": "count(*) = 3"}])
    answer, requests = best("North has 3 deals", [plan(NORTH), plan(verdict, keep=1)], task="verify")
    assert "one boolean" in told(requests) and answer.result.values == [True]


def test_a_plan_that_declines_runs_no_step(best):
    answer, _ = best("total profit", [plan(TOTAL, decline("profit"))])
    assert (answer.result.outcome, answer.trace.trajectories[0].steps) == ("unanswerable", [])


@pytest.mark.parametrize(
    ("script", "calls"),
    [
        (["I like tables."], 2),
        ([plan(), plan(keep=7), plan(step("filter", condition="nope = 1")), plan(NORTH, TOTAL)], 3),
    ],
)
def test_a_model_that_repeats_itself_or_spends_its_plans_fails_the_job(best, script, calls):
    answer, requests = best(QUESTION, script)
    assert (answer.error.code, len(requests)) == ("no_usable_plan", calls)


@pytest.fixture(scope="module")
def shop(make_table):
    sold = [["2023-06-01", "a", 1, 5], ["2024-05-01", "a", 2, 7], ["2024-06-01", "b", 3, 1], ["2024-07-01", "c", 1, 1]]
    stock = [["a", "Axe", 1, 9], ["b", "Bat", 1, 9], ["c", "Cup", 1, 9], ["d", "Dye", 4, 9]]
    return [
        make_table("sales", ["day", "item", "qty", "paid"], sold),
        make_table("items", ["id", "name", "stock", "qty"], stock),
    ]


def test_the_worked_examples_do_what_they_say(ask, shop):
    examples = [json.loads(line) for line in fill("examples").splitlines() if line.startswith("[")]
    assert [ask("?", plan=Plan(steps=steps), tables=shop)[0].result.values for steps in examples] == [
        [2023, "a", 2024, "b", 2024, "a"],
        [12],
        ["Dye"],
        ["Axe", 2, "Bat", 2, "Cup", 0, "Dye", -4],
    ]


def test_a_clashing_column_is_named_as_the_prompt_says(best, shop):
    join = step("join", right="items", on=[{"left": "item", "right": "id"}], output=["items.qty"])
    answer, requests = best("list qty", [plan(join)], tables=shop)
    assert "becomes `items.price`" in requests[0].text and answer.result.values == [9, 9, 9, 9]
