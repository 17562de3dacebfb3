import json

import pytest
from tests.app.running import serving
from tests.scripted_model import ScriptedModel, decline, step

from tabletrace.post_training import answer_reward, tabrouge_reward

QUESTION = "which depot city is Hull"
HULL = step("filter", condition="`City` = 'Hull'")
DEPOT = step("select", columns=["Depot"], last=True)


def plan(*replies):
    return json.dumps({"steps": [reply["step"] for reply in replies]}).replace("`", "")


def rewards(function, depots, completions, **columns):
    """Calls it as the trainer does: by keyword, with each column repeated, and with arguments of the trainer's own."""
    columns = {"prompts": "", "completion_ids": [1], "question": QUESTION, "tables": [str(depots)], **columns}
    repeated = {name: [value] * len(completions) for name, value in columns.items()}
    return function(completions=completions, trainer_state=object(), **repeated)


def test_a_plan_earns_the_discounted_tabrouge_of_its_states(depots):
    # "Depot is Cedar City is Hull Parcels is 10 Price is 0 75" has 4 of the question's words in 13; then 2 in 3.
    conversational = [{"role": "assistant", "content": json.dumps(HULL)}]
    found = rewards(tabrouge_reward, depots, [plan(HULL, DEPOT), conversational])
    assert found == pytest.approx([4 / 13 + 0.9 * 2 / 3, 4 / 13])
    earlier = json.dumps([{"operator": "filter", "condition": "City = 'Hull'"}])
    assert rewards(tabrouge_reward, depots, [json.dumps(DEPOT)], steps=earlier) == pytest.approx([2 / 3])


def test_padding_and_faulty_completions_earn_nothing(depots):
    faulty = ["", "{", [], plan(step("select", columns=["Nope"])), json.dumps(decline("x")), '{"steps": []}']
    assert rewards(tabrouge_reward, depots, faulty) == [0] * len(faulty)
    once, padded = rewards(tabrouge_reward, depots, [plan(HULL), plan(HULL, HULL, HULL)])
    assert once == padded


def test_the_answer_reward_is_for_the_right_values_or_a_right_refusal(depots):
    completions = [plan(HULL, DEPOT), plan(DEPOT), json.dumps(decline("Hull")), "?"]
    assert rewards(answer_reward, depots, completions, answer=["cedar"]) == [1, 0, 0, 0]
    assert rewards(answer_reward, depots, completions, answer=None) == [0, 0, 1, 0]


def test_a_draft_in_the_thinking_earns_nothing_where_the_template_opened_it(depots):
    right, wrong = plan(HULL, DEPOT), plan(DEPOT)
    completions = [f"Maybe {right}</think>{wrong}", f"{wrong}</think>\n{right}", f"<think>{right}"]
    assert rewards(answer_reward, depots, completions, answer="Cedar") == [0, 1, 0]
    unfinished = [f"Maybe {right}"]
    assert rewards(answer_reward, depots, unfinished, answer="Cedar", prompts="assistant\n<think>\n") == [0]
    assert rewards(tabrouge_reward, depots, unfinished, prompts="assistant\n<think>\n") == [0]


def test_an_answer_is_written_as_in_a_cases_file(depots):
    parcels = plan(HULL, step("select", columns=["Parcels"]))
    assert [rewards(answer_reward, depots, [parcels], answer=each) for each in (10, [10.0], "10", 4)] == [[1]] * 3 + [
        [0]
    ]
    with pytest.raises(ValueError, match="rows of 2 cells"):
        rewards(answer_reward, depots, [parcels], answer=[10], width=2)


def test_finishing_is_rewarded_for_the_state_that_it_names(depots):
    steps = json.dumps(json.loads(plan(HULL, DEPOT, step("select", source="s1", columns=["City"])))["steps"])
    endings = [json.dumps(step("finish", source=source)) for source in (None, "s2", "s3", "s4")]
    assert rewards(answer_reward, depots, endings, answer=["Cedar"], steps=steps) == [0, 1, 0, 0]
    assert rewards(answer_reward, depots, endings, answer=["Hull"], steps=steps) == [1, 0, 1, 0]


def test_the_export_has_each_turn_with_its_reward_and_the_feedback(tabletrace, depots, tmp_path, database_url):
    store = {"data_dir": tmp_path / "data", "database_url": database_url}
    options = {"effort": "fast", "hints": False, "samples": 1, "min_confidence": 0}
    with ScriptedModel([HULL, DEPOT]) as model, serving(**store, llm_url=model.url) as service:
        table = service.upload(depots.read_bytes())["id"]
        judged = service.ended(service.submit(table, question=QUESTION, options=options))["id"]
        prompts = [request.messages for request in model.requests[:2]]
        service.ended(service.submit(table, question=QUESTION, options={**options, "learn": False}))
        service.post(f"/v1/jobs/{judged}/feedback", json={"correct": True}).raise_for_status()
        service.store.keys.create("other", "admin")

    def exported(*flags):
        return [json.loads(line) for line in tabletrace("trajectories", *flags, **store).stdout.splitlines()]

    [example] = exported()
    assert (example["job_id"], example["values"], example["correct"]) == (judged, ["Cedar"], True)
    assert [each["reward"] for each in example["steps"]] == pytest.approx([4 / 13, 2 / 3])
    assert [turn["prompt"] for turn in example["turns"]] == prompts
    assert [json.loads(turn["completion"][0]["content"]) for turn in example["turns"]] == [HULL, DEPOT]
    assert [each["correct"] for each in exported("--unlearned")] == [True, None]
    assert len(exported("--unlearned", "--judged")) == 1 and exported("--workspace", "other") == []
    assert "no workspace" in tabletrace("trajectories", "--workspace", "nope", status=2, **store).stderr
