import json
import re

import pytest
from tests.app.running import serving
from tests.reasoning.reviewing import CORRECT, INCORRECT, figure, preferring, roles
from tests.scripted_model import Http, ScriptedModel, step

from tabletrace.calibration import Calibration

TOTAL = {"id": "total", "question": "What is the total of parcels?", "answer": 23, "kind": "aggregation"}
MOST = {"id": "most", "question": "Which depot has the most parcels?", "answer": "Cedar", "tags": ["top"]}
MISLABELLED = {"id": "<b>[/x]", "question": "What is the total of parcels in York? <script>", "answer": ["11"]}
SUM = step("group", keys=[], aggregates=[{"name": "total", "expression": "sum(Parcels)"}], last=True)
PLAIN = ("--effort", "fast", "-o", "hints=false")


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_run_in_process_reports_gates_and_leaves_the_users_store_alone(tabletrace, cases_file, tmp_path):
    unreadable = {"id": "empty", "question": "How many?", "answer": None, "tables": ["empty.csv"]}
    (tmp_path / "empty.csv").write_text("")
    cases = cases_file(TOTAL, MOST, MISLABELLED, unreadable)
    noise = ("--noise", "transpose,merge_columns")
    run = tabletrace("eval", cases, *noise, "--fail-under", 51, status=1, data_dir=tmp_path / "mine")
    assert "Accuracy 50.0% (2 of 4; 95% interval 15.0 to 85.0)" in run.stdout
    assert "under 51%" in run.stderr and "1 failed with empty_file" in run.stdout
    assert not (tmp_path / "mine").exists()

    out = tmp_path / "tabletrace-eval"
    assert sorted(path.name for path in out.iterdir()) == ["answers.jsonl", "report.html", "report.json"]
    reference, *noisy = json.loads((out / "report.json").read_text())["variants"]
    assert reference["by_tag"]["top"]["count"] == 1 and reference["failures"] == {"empty_file": 1}
    assert [(each["noise"], each["difference"]["points"]) for each in noisy] == [("transpose", 0), ("merge_columns", 0)]
    page = (out / "report.html").read_text()
    assert page.count("<svg") == 4 and "&lt;script&gt;" in page
    assert not re.search(r"<script|<b>|src=|href=|url\(", page)


def test_a_withheld_answer_is_not_served_wrong_until_the_best_reading_is_asked_for(tabletrace, cases_file):
    cases = cases_file(TOTAL, {"id": "york", "question": "What is the total of parcels in York?", "answer": 1000})
    with ScriptedModel([SUM]) as model:
        runs = [
            tabletrace("eval", cases, *PLAIN, "--json", *flags, llm_url=model.url) for flags in ([], ["--best-reading"])
        ]
    default, best = (json.loads(run.stdout)["variants"][0] for run in runs)
    assert (default["served_wrong"]["count"], default["outcomes"]) == (0, {"answered": 1, "ambiguous": 1})
    assert (best["served_wrong"]["count"], best["outcomes"]) == (1, {"answered": 2})


def test_a_run_against_a_service_needs_its_key_and_takes_its_tables_away(tabletrace, cases_file, depots, tmp_path):
    with serving(tmp_path / "data") as service:
        key = service.store.keys.create("sales", "member").secret
        client, url = service.with_key(key), str(service.base_url)
        stored = client.upload(depots.read_bytes())["id"]
        cases = cases_file(TOTAL, {**MOST, "table_ids": [stored]})
        assert "--key" in tabletrace("eval", cases, "--url", url, status=2).stderr
        run = tabletrace("eval", cases, "--url", url, "--json", "--fail-under", 100, api_key=key)
        assert json.loads(run.stdout)["variants"][0]["accuracy"]["count"] == 2 and key not in run.output
        assert [table["id"] for table in client.get("/v1/tables").json()["items"]] == [stored]
        assert not any(job["options"]["learn"] for job in client.get("/v1/jobs").json()["items"])
        warming = ("--warm", cases_file({**MOST, "question": "Which depot is largest?"}, name="train.jsonl"))
        assert "an admin's key" in tabletrace("eval", cases, "--url", url, *warming, api_key=key, status=2).stderr
        assert "no model" in tabletrace("eval", cases, "--url", url, "--key", key, "--planner", "llm", status=2).stderr


def test_with_a_semantic_model_the_cases_ask_one_dataset_which_is_taken_away(tabletrace, cases_file, tmp_path):
    depots = {"time": "day", "primary_entity": "depot", "measures": {"worth": "Parcels * Price"}}
    depots["dimensions"] = {"day": {"expr": "DATE '2025-01-01'", "grain": "day"}}
    (tmp_path / "model.json").write_text(json.dumps({"models": {"depots": depots}, "metrics": {"takings": "worth"}}))
    cases = cases_file({"question": "What are the takings?", "answer": 39})
    with serving(tmp_path / "data") as service:
        tabletrace("eval", cases, "--semantic-model", "model.json", "--url", service.base_url, "--fail-under", 100)
        assert service.get("/v1/datasets").json()["items"] == service.get("/v1/tables").json()["items"] == []


def test_an_ablation_pairs_each_part_and_baseline_with_the_reference(tabletrace, cases_file, tmp_path):
    def script(request, _):
        system = request.messages[0]["content"]
        if '{"sql"' in system:
            return {"sql": 'SELECT sum("Parcels") FROM depots'}
        if '{"reasoning"' in system:
            return {"reasoning": "3+4+10+6", "answer": ["23"]}
        if '{"answer"' in system:
            return {"answer": ["22"]}
        return step("select", columns=["Parcels"], last=True) if "| --- |" in request.text else SUM

    with ScriptedModel(script) as model:
        run = tabletrace("eval", cases_file(TOTAL), "--ablate", "--json", llm_url=model.url)
    report = json.loads(run.stdout)
    reference, *others = report["variants"]
    assert report["models"] == ["scripted"] and reference["accuracy"]["count"] == 1
    assert reference["cost"]["prompt_tokens"] > 0 and len(others) == 13
    assert [each["name"] for each in others if each["difference"]["lost"]] == ["markdown tables", "direct answer"]
    assert [each["name"] for each in others if not each["cost"]["model_calls"]] == ["no model", "cascade"]


def test_a_repair_counts_as_a_correction_or_a_degradation_by_the_expected_answer(tabletrace, cases_file):
    review = roles(
        judge=lambda request: CORRECT if "sum(Parcels)" in request.text.rpartition("Question:")[2] else INCORRECT,
        critic={"critique": "Add them all up.", "wrong_step": 1},
        step=lambda request: SUM if "Add them all up." in request.text else figure("avg(Parcels)"),
        compare=preferring("sum(Parcels)"),
    )
    cases = cases_file(TOTAL, {**TOTAL, "id": "mean", "answer": 5.75})
    with ScriptedModel(review) as model:
        run = tabletrace("eval", cases, *PLAIN, "-o", "critic=true", llm_url=model.url)
    assert re.search(r"as configured +100.0% \(2 of 2\) +100.0% \(1 of 1\) +100.0% \(1 of 1\)", run.stdout)


def test_after_an_outage_only_the_questions_that_met_it_are_asked_again(tabletrace, cases_file, tmp_path):
    arguments = ("eval", cases_file(TOTAL, MOST), *PLAIN, "--json")
    gone = Http(404, {"error": {"message": "The model does not exist."}})
    with ScriptedModel(lambda request, _: gone if "most parcels" in request.text else SUM) as model:
        assert "met an outage" in tabletrace(*arguments, llm_url=model.url).stdout
        model.script, model.requests = [SUM], []
        assert "1 answers come from an unfinished run" in tabletrace(*arguments, llm_url=model.url).stdout
        assert {"most parcels" in request.text for request in model.requests} == {True}
    assert not (tmp_path / "tabletrace-eval/unfinished.jsonl").exists()


def test_a_warmed_bank_learns_from_the_training_cases_alone(tabletrace, cases_file, tmp_path):
    training = cases_file(TOTAL, MOST, name="train.jsonl")
    run = tabletrace("eval", cases_file(MOST), "--warm", training)
    assert "warmed on 1 other question" in run.stdout
    export = tabletrace("trajectories", data_dir=tmp_path / "tabletrace-eval/warmed-store")
    learned = [json.loads(line) for line in export.stdout.splitlines()]
    assert {(each["question"], each["feedback"]["correct"]) for each in learned} == {(TOTAL["question"], True)}


def test_a_calibration_is_fitted_on_the_models_answers(tabletrace, cases_file, tmp_path):
    cases = cases_file(*({**TOTAL, "id": str(n), "answer": 23 if n % 3 == 0 else 5} for n in range(30)))
    with ScriptedModel([SUM]) as model:
        run = tabletrace("eval", cases, *PLAIN, "--calibrate", "fit.json", llm_url=model.url)
    assert "TABLETRACE_CALIBRATION_FILE=fit.json" in run.stdout
    calibration = Calibration.read(tmp_path / "fit.json")
    raw = lines_of(tmp_path / "tabletrace-eval/answers.jsonl")[0]["raw_confidence"]
    assert calibration.model == "scripted" and calibration.curves["fast"].of(raw) == pytest.approx(1 / 3, abs=0.02)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--fail-under", "0.9"), "a percentage"),
        (("--fail-under", "nan"), "a percentage"),
        (("--noise", "static"), "there is no 'static'"),
        (("-o", "samples"), "NAME=VALUE"),
        (("-o", "samples=0"), "option samples"),
        (("-o", "learn=true"), "--warm"),
        (("--ablate",), "needs a model"),
        (("--calibrate", "fit.json"), "needs answers from a model"),
        (("--url", "localhost:8000"), "HTTP address"),
        (("--split", "val"), "only a benchmark's folder"),
        (("--warm", "cases.jsonl"), "Warm up on other questions"),
    ],
)
def test_a_bad_flag_is_refused_with_its_cause(tabletrace, cases_file, flags, message):
    assert message in tabletrace("eval", cases_file(TOTAL), *flags, status=2).stderr
