"""Hints, the cross-check, calibration, and the report of steps."""

import random

import pytest
from tests.reasoning.reviewing import CORRECT, QUESTION, figure, plan_of, roles
from tests.reasoning.test_answering import Proposes, proposes, reading
from tests.reasoning.test_prompting import assert_snapshot
from tests.scripted_model import step

from tabletrace.calibration import Calibration, CalibrationError, Curve
from tabletrace.question import Proposal

NORTH = [step("filter", condition="region = 'North'"), figure("sum(amount)")]
ALONE = 0.75


def test_the_built_in_readings_are_hints_without_their_answers_and_agreement_adds_confidence(ask):
    builtin = proposes(reading("region = 'North'", 0.6), reading("nope = 1", 0.2), reading("rep = 'Ada'", 0.2))
    answer, requests = ask(QUESTION, NORTH, builtin=builtin, hints=True)
    assert_snapshot("hints", requests[0].messages)
    assert [(hint.values, hint.confidence) for hint in answer.trace.hints] == [([225], 0.6), ([180], 0.2)]
    assert (answer.result.confidence, len(answer.trace.trajectories)) == (0.825, 1)


@pytest.mark.parametrize("planner", ["llm", "auto"])
def test_a_likely_built_in_answer_that_differs_brings_samples_and_a_review_unless_hints_are_off(ask, planner):
    script = roles(step=lambda request: NORTH[len(request.replies)], judge=CORRECT)
    options = {"builtin": proposes(reading("rep = 'Di'", 0.7)), "planner": planner, "critic": None}
    answer, _ = ask(QUESTION, script, hints=True, **options)
    assert (answer.result.values, [other.values for other in answer.result.alternatives]) == ([225], [[300]])
    assert "built-in planner has another answer" in answer.result.warnings[0]
    assert answer.trace.reviews[0].judgement.findings == answer.result.warnings
    assert sum(trajectory.planner == "llm" for trajectory in answer.trace.trajectories) == 3

    answer, requests = ask(QUESTION, script, hints=False, **options)
    assert (answer.result.confidence, answer.result.warnings, answer.trace.reviews) == (ALONE, [], [])
    assert "simpler planner" not in requests[0].text


@pytest.mark.parametrize(
    ("builtin", "doubted"),
    [
        (proposes(reading("rep = 'Di'", 0.3)), False),
        (Proposes(Proposal(refusal="There is no such column.", refusal_confidence=0.3)), False),
        (Proposes(Proposal(refusal="There is no such column.", refusal_confidence=0.9)), True),
        (object(), False),
    ],
)
def test_only_a_sure_built_in_planner_counts_against_the_model(ask, builtin, doubted):
    result = ask(QUESTION, NORTH, builtin=builtin, hints=True, effort="fast", min_confidence=0)[0].result
    assert (result.values, result.confidence < ALONE) == ([225], doubted)


def test_a_label_beside_the_figure_is_no_disagreement(ask):
    script = [NORTH[0], step("group", keys=["region"], aggregates=[{"name": "t", "expression": "sum(amount)"}], last=1)]
    result = ask(QUESTION, script, builtin=proposes(reading("region = 'North'")), hints=True)[0].result
    assert (result.values, result.warnings, result.confidence > ALONE) == (["North", 225], [], True)


def test_auto_takes_the_built_in_answer_from_the_confidence_that_is_asked_for(ask):
    builtin = proposes(reading("region = 'North'", 0.6))
    answer, requests = ask(
        QUESTION, NORTH, builtin=builtin, planner="auto", auto_confidence=0.6, critic=True, min_confidence=0
    )
    assert (answer.result.planner, requests) == ("builtin", [])


@pytest.mark.parametrize(
    ("model", "effort", "confidence"),
    [("scripted", "standard", 0.5), ("another", "standard", ALONE), ("scripted", "fast", ALONE)],
)
def test_a_calibration_holds_only_for_its_model_and_effort_and_before_the_least_confidence(
    ask, model, effort, confidence
):
    calibration = Calibration(model=model, curves={effort: Curve(slope=0, intercept=0, cases=30)})
    result = ask(QUESTION, NORTH, calibration=calibration, min_confidence=0.6)[0].result
    applies = confidence != ALONE
    assert (result.confidence, result.raw_confidence, result.calibrated) == (confidence, ALONE, applies)
    assert result.outcome == ("ambiguous" if applies else "answered")


def test_a_curve_recovers_how_often_answers_are_right():
    chance, truth = random.Random(0), Curve(slope=2, intercept=-1.5, cases=1)
    raws = [chance.uniform(0.2, 0.95) for _ in range(3000)]
    curve = Curve.fit([(raw, chance.random() < truth.of(raw)) for raw in raws])
    assert [curve.of(raw) for raw in (0.4, 0.7, 0.9)] == pytest.approx(list(map(truth.of, (0.4, 0.7, 0.9))), abs=0.03)


def test_a_curve_promises_no_certainty_keeps_the_order_and_needs_enough_answers():
    assert 0.9 < Curve.fit([(0.75, True)] * 30).of(0.75) < 0.98
    backwards = Curve.fit([(0.9, False), (0.2, True)] * 15)
    assert backwards.of(0.9) == backwards.of(0.2) == 0.5
    with pytest.raises(CalibrationError, match="there are 29"):
        Curve.fit([(0.75, True)] * 29)


def test_confidences_that_barely_differ_do_not_make_a_cliff():
    curve = Curve.fit([(0.917, False), (0.92, True)] * 200)
    assert 0.3 < curve.of(0.917) < 0.5 < curve.of(0.92) < 0.7


def test_a_file_gathers_one_models_efforts_and_a_bad_one_is_named(tmp_path):
    path, curve = tmp_path / "calibration.json", Curve(slope=1, intercept=0, cases=30)
    for model, effort in [("old", "thorough"), ("new", "fast"), ("new", "standard")]:
        Calibration(model=model, curves={effort: curve}).write(path)
    assert Calibration.read(path) == Calibration(model="new", curves={"fast": curve, "standard": curve})
    path.write_text('{"model": "new"}')
    with pytest.raises(CalibrationError, match="curves"):
        Calibration.read(path)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"planner": "builtin"}, [("builtin", [0], 1, 3), ("builtin", [0], 2, 1)]),
        ({"samples": 2}, [("llm", [0, 1], 1, None), ("llm", [0, 1], 1, 3), ("llm", [0, 1], 2, 1)]),
    ],
)
def test_each_step_is_reported_with_either_planner(ask, options, expected):
    events, script = [], [step("filter", condition="nope = 1"), *NORTH]
    ask(QUESTION, script, builtin=proposes(reading("region = 'North'")), on_step=events.append, **options)
    assert [(event.planner, event.trajectories, event.number, event.row_count) for event in events] == expected


def test_a_repairs_steps_are_reported_before_the_model_is_asked_again(ask):
    events, seen = [], []

    def judge(request):
        seen.append([(event.planner, event.number) for event in events])
        return {"verdict": "correct" if len(seen) > 1 else "incorrect"}

    ask(QUESTION, roles(judge=judge), plan=plan_of("avg(amount)"), critic=True, on_step=events.append)
    assert seen[1] == [("supplied", 1), ("supplied", 2), ("llm", 2)]
