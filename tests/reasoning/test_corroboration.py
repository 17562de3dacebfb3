"""What a model's answer needs before it is served: the built-in planner's agreement, samples, or a comparison."""

import random

import pytest
from tests.reasoning.reviewing import CORRECT, QUESTION, preferring, role_of, roles
from tests.reasoning.test_answering import Proposes, proposes, reading
from tests.scripted_model import Http, decline, plan, step

from tabletrace.calibration import Calibration, Curve
from tabletrace.question import Proposal

NORTH, LOOSE = "region = 'North'", "region = 'North' OR amount > 0"
KNOWS = preferring(f'"{NORTH}"')


def total(condition, expression="sum(amount)", **more):
    group = step("group", aggregates=[{"name": "t", "expression": expression}], **more)
    return plan(step("filter", condition=condition), group)


def refuses(confidence):
    return Proposes(Proposal(refusal="There is no such column.", refusal_confidence=confidence))


@pytest.fixture
def checked(ask):
    """With the default options."""

    def checked(reply, builtin, compare=KNOWS, question=QUESTION, **options):
        script = roles(step=reply, compare=compare, judge=CORRECT)
        return ask(question, script, builtin=builtin, **{"hints": True, "critic": None, **options})

    return checked


def test_the_model_is_never_shown_the_built_in_plan(checked):
    answer, requests = checked(total(NORTH), proposes(reading("rep IN ('Ada', 'Cy')")))
    assert answer.result.outcome == "answered" and [hint.values for hint in answer.trace.hints] == [[225]]
    assert [request.text for request in requests] == [checked(total(NORTH), refuses(0))[1][0].text]


@pytest.mark.parametrize("planner", ["llm", "auto"])
@pytest.mark.parametrize("confidence", [0.15, 0.5, 0.6, 0.7, 0.86, 0.99])
def test_copying_a_wrong_built_in_plan_never_scores_above_being_right_against_it(checked, confidence, planner):
    builtin, options = proposes(reading(LOOSE, confidence)), {"planner": planner, "auto_confidence": 0.87}
    copied = checked(total(LOOSE), builtin, **options)[0].result
    right = checked({**total(NORTH), "assumption": "Every deal counts."}, builtin, **options)[0].result
    assert copied.confidence <= right.confidence
    assert right.values == ([755] if planner == "auto" and confidence > 0.87 else [225])


def test_a_disagreement_is_settled_blind_in_both_orders_and_in_one_round(checked):
    answer, requests = checked({**total(NORTH), "assumption": "Mine."}, proposes(reading(LOOSE)))
    [comparison] = answer.trace.comparisons
    assert (comparison.rival, comparison.winner, answer.result.values) == ("builtin", "answer", [225])
    assert [other.values for other in answer.result.alternatives] == [[755]]
    assert [call.round for call in answer.trace.model_calls] == [1, 2, 2]
    assert {KNOWS(request)["better"] for request in requests[1:]} == {"A", "B"}
    for request in requests[1:]:
        assert not any(word in request.text for word in ("built-in", "Mine."))
        assert all(shown in request.text for shown in ("[225]", "[755]", "(r0, `region`, 'North')"))


@pytest.mark.parametrize("compare", [{"better": "A"}, {"better": "B"}, {"better": "neither"}, "?", Http(400, "no")])
def test_a_judge_that_cannot_choose_leaves_both_answers_unserved(checked, compare):
    result = checked(total(LOOSE), proposes(reading(NORTH)), compare)[0].result
    assert (result.outcome, [other.values for other in result.alternatives]) == ("ambiguous", [[755], [225]])
    assert "built-in planner has another answer" in result.answer


@pytest.mark.parametrize("reply", [total(LOOSE), plan(decline("regions"))])
def test_the_built_in_answer_is_served_if_it_wins(checked, reply):
    answer, _ = checked(reply, proposes(reading(NORTH)))
    assert (answer.result.values, answer.result.planner, answer.result.confidence) == ([225], "builtin", 0.9)
    assert [each.planner for each in answer.trace.trajectories if each.selected] == ["builtin"]


@pytest.mark.parametrize(("confidence", "compared"), [(0.3, False), (0.9, True)])
def test_only_a_sure_refusal_must_be_beaten(checked, confidence, compared):
    answer, _ = checked(total(NORTH), refuses(confidence))
    assert (answer.result.values, bool(answer.trace.comparisons)) == ([225], compared)


def test_a_built_in_planner_that_crashes_does_not_end_the_job(checked):
    assert checked(total(NORTH), object())[0].result.values == [225]


@pytest.mark.parametrize("reply", [total(NORTH, keys=["region"]), total(NORTH, "round(sum(amount) + 0.001, 3)")])
def test_a_label_beside_the_figure_or_a_rounding_is_no_disagreement(checked, reply):
    answer, _ = checked(reply, proposes(reading(NORTH)), min_confidence=0)
    assert not any("built-in" in warning for warning in answer.result.warnings) and answer.trace.comparisons == []


@pytest.mark.parametrize(
    ("builtin", "outcome"), [(proposes(reading(NORTH, 0.67)), "answered"), (refuses(0.67), "unanswerable")]
)
def test_auto_never_replaces_a_built_in_result_with_a_less_sure_one(checked, builtin, outcome):
    answer, _ = checked(total("amount > 0"), builtin, {"better": "A"}, planner="auto", min_confidence=0)
    result = answer.result
    assert (result.outcome, result.planner, result.confidence) == (outcome, "builtin", 0.67)
    assert result.alternatives[0].values == [755] and "less sure" in result.warnings[-1]


def test_one_trajectory_is_not_served_on_its_own_word_unless_a_calibration_vouches_for_the_model(checked):
    options = {"effort": "fast", "samples": 1}
    result = checked(total(NORTH), refuses(0), **options)[0].result
    assert result.outcome == "ambiguous" and "Too little bears out" in result.answer
    calibration = Calibration(model="scripted", curves={"fast": Curve(slope=1, intercept=3, cases=60)})
    assert checked(total(NORTH), refuses(0), calibration=calibration, **options)[0].result.values == [225]


@pytest.mark.parametrize(
    ("compare", "outcome"), [(preferring("sum(amount)"), "answered"), ({"better": "A"}, "ambiguous")]
)
def test_samples_that_leave_a_word_uncovered_must_tell_their_plan_from_a_decoy(checked, compare, outcome):
    answer, _ = checked(total(NORTH), refuses(0), compare, question=f"{QUESTION} by any rep")
    assert (answer.result.outcome, answer.trace.comparisons[0].rival) == (outcome, "decoy")
    assert all(other.values != [75] for other in answer.result.alternatives)


def test_samples_that_disagree_are_compared(checked):
    answer, _ = checked([total(NORTH), total(LOOSE), total(NORTH)], refuses(0))
    assert (answer.result.values, answer.trace.comparisons[0].rival) == ([225], "trajectory")
    assert checked([total(LOOSE), total(LOOSE), total(NORTH)], refuses(0))[0].result.outcome == "ambiguous"


def test_samples_that_agree_on_a_yes_need_more(checked):
    result = checked(total(NORTH, "count(*) > 2"), refuses(0), {"better": "A"}, "Are there deals in the North?")[
        0
    ].result
    assert result.outcome == "ambiguous"


def test_a_model_that_guesses_is_seldom_served_wrong(ask):
    chance = random.Random(0)
    cases = {
        QUESTION: 225,
        "average amount for Desk": 190,
        "how many deals did Bo close": 2,
        "highest amount in the South": 150,
    }

    def guess(request, _):
        if role_of(request) != "step":
            # Calls that are made side by side arrive in any order, so they draw on no common source.
            return {"better": random.Random(request.text).choice("AB"), **CORRECT}
        condition = chance.choice([NORTH, "region = 'South'", "product = 'Desk'", "rep = 'Bo'", "amount > 0"])
        return total(condition, chance.choice(["sum(amount)", "avg(amount)", "count(*)", "max(amount)"]))

    results = [(ask(text, guess, hints=True, critic=None)[0].result, right) for text, right in [*cases.items()] * 5]
    assert sum(result.outcome == "answered" and result.values != [right] for result, right in results) <= 1
