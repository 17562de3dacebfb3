import pytest

from tabletrace.calibration import Calibration
from tabletrace.evaluation.calibrating import calibrate
from tabletrace.evaluation.intervals import difference, rate
from tabletrace.evaluation.records import Record
from tabletrace.evaluation.summary import calibration_error, summarise
from tabletrace.evaluation.variants import variants_of
from tabletrace.result import Usage


def record(case, right, variant="as configured", **fields):
    about = {"question": "", "operation": "lookup", "expected": None, "outcome": "answered"}
    return Record(variant=variant, case=str(case), right=right, **about | fields)


def summaries(records, noise=(), **options):
    return summarise(variants_of(options, ablate=False, baselines=False, noise=noise), records)


def test_a_rate_has_wilsons_interval():
    found = rate([True] * 81 + [False] * 182)
    assert (found.percent, found.low, found.high) == pytest.approx((30.8, 25.53, 36.62), abs=0.005)
    assert rate([]).percent is None


def test_a_difference_counts_only_the_pairs_that_disagree():
    found = difference([(True, True)] * 80 + [(True, False)] * 9 + [(False, True)] + [(False, False)] * 10)
    assert (found.points, found.p_value) == (-8, pytest.approx(22 / 1024))
    assert -15 < found.low < -8 < found.high < 0


def test_noise_is_paired_on_the_cases_that_it_kept():
    records = [record(1, True), record(2, False), record(3, False), record(1, False, "transpose")]
    change = summaries(records, ["transpose", "shuffle_rows"])[-1].difference
    assert (change.pairs, change.points) == (1, -100)


def test_the_share_at_no_tokens_is_that_of_confident_answers_without_a_call():
    records = [
        record(1, True, confidence=0.9),
        record(2, False, confidence=0.8),
        record(3, True, confidence=0.7),
        record(4, True, confidence=0.9, usage=Usage(model_calls=1)),
        record(5, True, confidence=0.9, outcome="unanswerable"),
    ]
    free = summaries(records, auto_confidence=0.8)[0].no_tokens
    assert (free.coverage.percent, free.precision.percent) == (40, 50)
    assert summaries(records)[0].no_tokens.precision.percent == 100


def test_the_critics_rates_are_over_the_answers_that_it_reviewed():
    changes = [(False, True), (False, False), (True, False), (True, True), (True, True), (True, True), (None, False)]
    critic = summaries([record(n, now, right_before_review=then) for n, (then, now) in enumerate(changes)])[0].critic
    assert (critic.reviewed.count, critic.corrected.percent, critic.degraded.percent) == (6, 50, 25)


def test_answers_that_were_withheld_are_not_fitted_as_wrong(tmp_path):
    given = [record(n, True, raw_confidence=0.9, model="m") for n in range(30)]
    withheld = [record(n, False, raw_confidence=0.75, model="m", outcome="ambiguous") for n in range(30, 60)]
    calibrate([*given, *withheld], "fast", tmp_path / "fit.json")
    assert Calibration.read(tmp_path / "fit.json").curves["fast"].cases == 30


def test_calibration_errors_of_opposite_sign_do_not_cancel():
    assert calibration_error([(0.9, False), (0.1, True)]) == 90
    assert calibration_error([(0.5, False), (0.5, True)]) == 0
