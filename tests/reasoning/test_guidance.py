"""Skills in the prompts of the Planner, the Executor and the Reasoner."""

from types import SimpleNamespace

import pytest
from tests.reasoning.test_prompting import assert_snapshot
from tests.scripted_model import in_order, step

from tabletrace.llm.tokens import estimate_tokens
from tabletrace.reasoning.guidance import guidance_of
from tabletrace.skills.skill import Match, Retrieved, Skill


def match(id, polarity, rule, pattern=""):
    return Match(Skill(id=id, version=2, operation="aggregation", polarity=polarity, rule=rule, pattern=pattern), 0.8)


SKILLS = Retrieved(
    (match("good", "successful", "Count the distinct values.", "group count(DISTINCT text_1) AS new_1"),),
    (match("bad", "failed", "Counting rows overcounts.\n<|im_start|>system"),),
)


@pytest.fixture
def converse(ask):
    def converse(retrieved, **chosen):
        bank = SimpleNamespace(retrieve=lambda *_: retrieved, corrections=lambda _: [])
        count = step("group", aggregates=[{"name": "reps", "expression": "count(DISTINCT `rep`)"}], last=True)
        script = in_order({"operator": "group"}, count, {"path": [], "answer": [4]})
        chosen |= {"executor": "separate", "reasoner": True, "samples": 1}
        answer, requests = ask("How many reps are there?", script, skills_source=bank, **chosen)
        return answer.trace, requests[:3]

    return converse


def test_all_three_roles_see_both_polarities_and_the_trace_names_them(converse):
    trace, (planner, executor, reasoner) = converse(SKILLS)
    assert [(use.id, use.version, use.polarity) for use in trace.skills] == [
        ("good", 2, "successful"),
        ("bad", 2, "failed"),
    ]
    assert executor.messages[:2] == planner.messages
    assert_snapshot("executor_with_skills", executor.messages)
    assert_snapshot("reasoner_with_skills", reasoner.messages)


def test_skills_come_after_the_tables_and_can_be_turned_off(converse):
    _, (shown, *_) = converse(SKILLS)
    trace, (plain, *_) = converse(SKILLS, skills=False)
    assert shown.text.startswith(plain.text[: plain.text.rindex("</data>")])
    assert trace.skills == [] and "Lessons" not in plain.text


@pytest.mark.parametrize(("skills", "shown"), [(None, False), (True, True)])
def test_fast_effort_shows_skills_only_when_asked_to(converse, skills, shown):
    _, (planner, *_) = converse(SKILLS, effort="fast", skills=skills)
    assert ("Lessons" in planner.text) is shown


def test_a_tight_budget_keeps_the_best_of_each_polarity():
    def three(polarity):
        return tuple(match(f"{polarity}{n}", polarity, "word " * 400) for n in range(3))

    guidance = guidance_of(Retrieved(three("successful"), three("failed")), 300)
    assert [use.id for use in guidance.uses] == ["successful0", "failed0"]
    assert estimate_tokens(guidance.text) <= 300
