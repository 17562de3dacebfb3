"""The cascade, calibration, and the report of steps."""

import random

import pytest
from tests.reasoning.reviewing import QUESTION, figure, plan_of, roles
from tests.reasoning.test_answering import proposes, reading
from tests.scripted_model import step

from tabletrace.calibration import Calibration, CalibrationError, Curve

NORTH = [step("filter", condition="region = 'North'"), figure("sum(amount)")]
AGREED = 0.875


def test_auto_takes_the_built_in_answer_from_the_confidence_that_is_asked_for(ask):
    builtin = proposes(reading("region = 'North'", 0.6))
    answer, requests = ask(
        QUESTION, NORTH, builtin=builtin, planner="auto", auto_confidence=0.6, critic=True, min_confidence=0
    )
    assert (answer.result.planner, requests) == ("builtin", [])


@pytest.mark.parametrize(
    ("model", "effort", "confidence"),
    [("scripted", "standard", 0.5), ("another", "standard", AGREED), ("scripted", "fast", AGREED)],
)
def test_a_calibration_holds_only_for_its_model_and_effort_and_before_the_least_confidence(
    ask, model, effort, confidence
):
    calibration = Calibration(model=model, curves={effort: Curve(slope=0, intercept=0, cases=30)})
    result = ask(QUESTION, NORTH, calibration=calibration, min_confidence=0.6)[0].result
    applies = confidence != AGREED
    assert (result.confidence, result.raw_confidence, result.calibrated) == (confidence, AGREED, applies)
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
