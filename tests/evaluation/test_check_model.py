"""`tabletrace check-model`: its questions, its calibration, and the workers' use of that."""

import json
from collections import Counter
from random import Random

import pytest
from tests.app.running import serving, until
from tests.evaluation.bundled import computed
from tests.llm.providers import KEY, Anthropic
from tests.scripted_model import Http, ScriptedModel, step

from tabletrace.calibration import Calibration, Calibrations, Curve
from tabletrace.evaluation.grading import is_right
from tabletrace.evaluation.model_check.questions import bundled_cases
from tabletrace.evaluation.model_check.verdict import verdict_on
from tabletrace.evaluation.records import Record
from tabletrace.options import SURE_ENOUGH
from tabletrace.result import Failure, Result
from tabletrace.store.calibrations import StoredCalibrations

COUNT = step("group", aggregates=[{"name": "count", "expression": "count(*)"}], last=True)


def test_each_bundled_answer_is_what_its_sql_computes():
    cases = bundled_cases()
    for case in cases:
        assert (case.sql is None) == (case.answer is None) == ("unanswerable" in case.tags)
        if case.sql:
            values = [value for row in computed(case.tables, case.sql) for value in row]
            assert is_right(case, "answered", values), case.id
    assert Counter(case.tags[0] for case in cases) == {"ordinary": 34, "hard": 20, "unanswerable": 6}
    assert Counter(case.tags[0] for case in bundled_cases(10)) == {"ordinary": 6, "hard": 3, "unanswerable": 1}


def records(*groups):
    """Each group is a count, a confidence, and whether those answers are right."""
    blank = {"variant": "", "case": "", "question": "", "operation": "", "expected": ["1"], "outcome": "answered"}
    return [
        Record(**blank, right=right, confidence=confidence, raw_confidence=confidence)
        for count, confidence, right in groups
        for _ in range(count)
    ]


BUILTIN = records((20, 0.95, True), (2, 0.9, False), (38, 0.3, False))


def test_a_good_models_answers_are_served_and_it_is_recommended():
    verdict = verdict_on("good", [], records((30, 0.9, True), (27, 0.66, True), (3, 0.66, False)), BUILTIN)
    assert verdict.recommended == "llm"
    assert verdict.scores["llm"].served_right == 57
    assert (verdict.scores["builtin"].served_right, verdict.scores["builtin"].served_wrong) == (20, 2)
    curves = verdict.calibration.curves
    # Nothing was seen below 0.66, nor at another effort.
    assert [curves["standard"].of(0.6), curves["fast"].of(0.66)] == [0.6, 0.66]


def test_a_weak_models_answers_are_withheld_at_every_effort_however_sure_it_is():
    verdict = verdict_on("weak", [], records((9, 0.9, True), (51, 0.9, False)), BUILTIN)
    assert (verdict.served_wrong_uncalibrated, verdict.scores["llm"].served_wrong) == (51, 0)
    assert (verdict.recommended, verdict.scores["auto"].served_right) == ("auto", 20)
    assert max(curve.of(0.97) for curve in verdict.calibration.curves.values()) < SURE_ENOUGH


def test_a_model_whose_confidence_tells_right_from_wrong_keeps_its_sure_answers():
    score = verdict_on("mixed", [], records((25, 0.95, True), (10, 0.75, True), (25, 0.75, False)), BUILTIN).scores
    assert (score["llm"].served_right, score["llm"].served_wrong) == (25, 0)


def test_replies_that_make_no_plan_count_against_a_model_and_timeouts_do_not():
    def failing(code):
        failed = {"error": Failure(code=code, detail=""), "outcome": "failed", "raw_confidence": None}
        llm = [record.model_copy(update=failed) for record in records((60, None, False))]
        return verdict_on("broken", [], llm, BUILTIN).calibration

    assert failing("no_usable_plan").curves["standard"].of(0.95) < SURE_ENOUGH
    assert failing("timeout") is None


def test_a_cautious_curve_errs_low_keeps_the_order_and_raises_no_doubt():
    random, overrated = Random(0), 0
    for _ in range(60):
        skill = random.random()
        marks = [(random.uniform(0.4, 0.95), random.random() < skill) for _ in range(random.randint(10, 60))]
        curve = Curve.fit_cautiously(marks)
        confidences = [curve.of(raw / 20) for raw in range(21)]
        assert confidences == sorted(confidences) and confidences[10] <= 0.5
        overrated += sum(curve.of(raw) for raw, _ in marks) > sum(right for _, right in marks) + 1
    assert overrated == 0


def test_a_configured_calibration_comes_before_a_stored_one_and_each_is_for_its_own_model():
    def flat(model, intercept, *efforts):
        return Calibration(model=model, curves=dict.fromkeys(efforts, Curve(slope=0, intercept=intercept, cases=30)))

    known = Calibrations(flat("a", 0, "fast"), [flat("a", -9, "fast", "standard"), flat("b", 9, "standard")])
    result = Result(outcome="answered", answer="", confidence=0.8, raw_confidence=0.8, planner="llm")
    asked = [("a", "fast"), ("a", "standard"), ("b", "standard"), ("c", "standard")]
    assert [known.applied(result, *each).confidence for each in asked] == [0.5, 0, 1, 0.8]


def test_once_a_weak_model_is_checked_a_running_service_withholds_its_answers(tabletrace, depots, database_url):
    where = {"data_dir": depots.with_name("data"), "database_url": database_url}
    with ScriptedModel(lambda *_: COUNT) as model, serving(**where, llm_url=model.url) as service:
        table = service.upload(depots.read_bytes(), "depots.csv")["id"]

        def result():
            return service.ended(service.submit(table, question="How many depots?", options={"learn": False}))["result"]

        assert result()["outcome"] == "answered"
        run = tabletrace("check-model", "--url", model.url, "--questions", 10, **where)
        until(lambda: result()["calibrated"])
        assert result()["outcome"] == "ambiguous"
        assert [each["name"] for each in service.get("/v1/tables").json()["items"]] == ["depots"]
        asked = tabletrace("ask", depots, "How many depots?", "--json", **where, llm_url=model.url)
        assert json.loads(asked.stdout)["outcome"] == "ambiguous"

        tabletrace("check-model", "--forget", "scripted", **where)
        assert StoredCalibrations(service.store.database).all() == []
    assert "Asking the model: 10 of 10" in run.stderr
    assert "Recommended: the planner auto" in run.stdout
    assert "not obeyed" in run.stdout


def test_a_hosted_model_is_checked_with_a_url_a_name_and_a_key_and_too_few_answers_store_nothing(tabletrace, tmp_path):
    def reply(body):
        return json.dumps({"hue": "mauve 7"} if "hue" in json.dumps(body.get("response_format")) else COUNT)

    with Anthropic(reply) as server:
        flags = ("--url", server.url, "--model", server.name, "--questions", 1, "--json")
        run = tabletrace("check-model", *flags, data_dir=tmp_path, llm_api_key=KEY)
    verdict = json.loads(run.stdout)
    found = {finding["subject"]: finding["found"] for finding in verdict["protocol"]}
    assert (found["JSON schema"], found["Several samples"]) == ("obeyed", "in a request each")
    assert verdict["call_errors"] == {} and verdict["cost"]["prompt_tokens"] > 0
    assert verdict["calibration"] is None and "No calibration was stored" in run.stderr


@pytest.mark.parametrize(("flags", "message"), [([], "refused the API key"), (["--url", "gpu:8000"], "must look like")])
def test_a_server_that_cannot_be_used_ends_the_check_at_once(tabletrace, tmp_path, flags, message):
    with ScriptedModel([Http(401)]) as model:
        assert message in tabletrace("check-model", *flags, status=2, data_dir=tmp_path, llm_url=model.url).stderr
