"""Several trajectories: when they are sampled, when they stop, and which one is chosen."""

import pytest
from tests.scripted_model import Http, Stall, decline, in_order, plan, step

QUESTION = "total amount where region is North"
NORTH = step("filter", condition="region = 'North'")
TOTAL = step("group", aggregates=[{"name": "total", "expression": "sum(amount)"}], last=True)


def only(condition):
    return step("filter", condition=condition)


def branching(*first_steps):
    """Each sample opens with a step of its own, and then adds up."""
    return lambda request, sample: TOTAL if request.replies else first_steps[sample]


# Both use "North", so no check tells them apart; the first keeps rows that the question is not about.
LOOSE = only("region = 'North' OR amount > 0")


@pytest.mark.parametrize("selection", ["vote", "reward"])
@pytest.mark.parametrize("order", [(LOOSE, NORTH), (NORTH, LOOSE)])
def test_the_reward_decides_between_two_trajectories(ask, selection, order):
    answer, _ = ask(QUESTION, branching(*order), samples=2, selection=selection, min_confidence=0)
    assert answer.result.values == [225]
    assert [trajectory.values for trajectory in answer.trace.trajectories if trajectory.selected] == [[225]]


def test_agreement_outweighs_reward_in_a_vote_but_not_in_the_papers_selection(ask):
    script = branching(NORTH, LOOSE, only("region = 'North' OR amount > 1"), only("region = 'North' OR amount > 100"))
    assert ask(QUESTION, script, samples=4, min_confidence=0)[0].result.values == [755]
    assert ask(QUESTION, script, samples=4, selection="reward", min_confidence=0)[0].result.values == [225]


def test_a_trajectory_that_disagrees_becomes_an_alternative(ask):
    result = ask(QUESTION, branching(NORTH, LOOSE), samples=2, min_confidence=0)[0].result
    (alternative,) = result.alternatives
    assert alternative.values == [755]
    assert ask(QUESTION, plan=alternative.plan)[0].result.values == [755]
    # The rewards differ, and confidence must not show it.
    assert result.confidence == alternative.confidence < 0.5


def test_agreement_raises_confidence(ask):
    alone, agreed = (ask(QUESTION, [NORTH, TOTAL], samples=count)[0].result.confidence for count in (1, 3))
    assert alone < agreed


def test_samples_that_propose_the_same_steps_share_their_calls(ask):
    def script(request, sample):
        return {**[NORTH, TOTAL][len(request.replies)], "thought": f"Wording {sample}."}

    answer, requests = ask(QUESTION, script, effort="thorough")
    assert [request.body["n"] for request in requests] == [5, 5]
    assert [trajectory.selected for trajectory in answer.trace.trajectories] == [True, False, False, False, False]


def test_a_server_that_ignores_n_is_asked_for_the_missing_replies(ask):
    answer, requests = ask(QUESTION, [NORTH, TOTAL], samples=3, server={"ignores_n": True})
    assert [trajectory.values for trajectory in answer.trace.trajectories] == [[225]] * 3
    assert len(requests) == 6


def test_a_majority_does_not_wait_for_the_rest(ask):
    def script(request, sample):
        if not request.replies:
            return [NORTH, NORTH, LOOSE][sample]
        return Stall() if " OR " in request.replies[0] else TOTAL

    answer, _ = ask(QUESTION, script, samples=3, effort="fast")
    assert [trajectory.ending for trajectory in answer.trace.trajectories] == ["answered", "answered", "outvoted"]


def test_standard_effort_samples_again_only_where_there_is_no_majority(ask):
    assert len(ask(QUESTION, [plan(NORTH, TOTAL)])[0].trace.trajectories) == 3
    plans = [plan(first, TOTAL) for first in (NORTH, LOOSE, only("region = 'North' OR amount > 100"), NORTH, NORTH)]
    answer, requests = ask(QUESTION, in_order(*plans), min_confidence=0)
    assert [trajectory.values for trajectory in answer.trace.trajectories] == [[225], [755], [675], [225], [225]]
    assert (answer.result.values, [request.body["n"] for request in requests[:2]]) == ([225], [3, 2])


def test_fast_effort_keeps_a_doubtful_answer_and_says_why(ask):
    result = ask(QUESTION, [TOTAL], effort="fast")[0].result
    assert result.warnings[0] == 'The question mentions "North", which the plan does not use.'
    assert result.confidence < 0.5


def test_whole_rows_are_doubted_unless_they_were_asked_for(ask):
    rows = [{**NORTH, "last": True}]
    assert ask("show the deals in the North", rows)[0].result.warnings == []
    assert "whole rows" in ask("who sold in the North", rows)[0].result.warnings[0]


def test_agreeing_on_a_doubtful_plan_does_not_make_it_confident(ask):
    result = ask(QUESTION, [TOTAL], effort="thorough", min_confidence=0.8)[0].result
    assert (result.outcome, result.values, result.alternatives[0].values) == ("ambiguous", [], [755])


def test_an_outvoted_refusal_is_mentioned(ask):
    result = ask(QUESTION, in_order(decline("sales"), NORTH, NORTH, TOTAL), min_confidence=0)[0].result
    assert (result.values, result.warnings[-1]) == ([225], "Another trajectory found no answer: sales")


def test_an_answer_survives_the_model_going_down_during_sampling(ask):
    result = ask(QUESTION, in_order(TOTAL, NORTH, NORTH, Http(503, "gone")), min_confidence=0)[0].result
    assert result.values == [755]
    assert any(warning.startswith("Not every trajectory finished.") for warning in result.warnings)
