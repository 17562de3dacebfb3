"""A doubt that goes by wording alone is dismissed in one round, but never on a model's mere approval."""

import asyncio

import pytest
from tests.reasoning.reviewing import CORRECT, INCORRECT, QUESTION, roles
from tests.reasoning.test_corroboration import NORTH, total

from tabletrace.llm.client import ModelClient

DOUBTED = f"{QUESTION}, for slide 7"
AGREES = {"path": [], "sound": True, "answer": ["225"]}
OBJECTS = {"path": [], "sound": False, "fault": "No slide.", "answer": []}


def knows(request):
    first = request.text.partition("Plan A")[2].partition("Plan B")[0]
    return {"better": "A" if "[225]" in first else "B"}


@pytest.fixture
def heard(ask):
    def heard(reply=None, reasoning=AGREES, judge=CORRECT, compare=knows, **options):
        others = roles(step=reply or total(NORTH), judge=judge, compare=compare)

        def script(request, sample):
            return reasoning if "You are the Reasoner" in request.text else others(request, sample)

        return ask(DOUBTED, script, **{"reasoner": None, "critic": None, **options})[0]

    return heard


def test_a_doubt_that_everyone_dismisses_is_settled_in_one_round(heard, monkeypatch):
    complete, all_asked = ModelClient.complete, asyncio.Barrier(8)

    async def once_all_are_asked(client, messages, schema, **sampling):
        if "steps" not in schema["properties"]:
            await all_asked.wait()
        return await complete(client, messages, schema, **sampling)

    monkeypatch.setattr(ModelClient, "complete", once_all_are_asked)
    answer = heard(timeout_seconds=20)
    assert answer.result.values == [225]
    assert answer.result.warnings == [
        "A review dismissed this doubt: The question mentions 7, which the plan does not use."
    ]
    assert [call.round for call in answer.trace.model_calls] == [1, 2, *[3] * 8]
    assert len({each.rival_plan.model_dump_json() for each in answer.trace.comparisons}) == 3
    assert answer.trace.reviews[0].ending == "approved"


@pytest.mark.parametrize(
    "change",
    [
        {"reasoning": OBJECTS},
        {"judge": INCORRECT},
        {"compare": {"better": "A"}},
        {"compare": lambda request: {"better": "A"} if "avg(amount)" in request.text else knows(request)},
        {"samples": 1},
        {"reply": total(NORTH, "225")},
    ],
)
def test_any_dissent_a_lone_sample_or_a_doubt_of_fact_keeps_the_answer_withheld(heard, change):
    assert heard(**change).result.outcome == "ambiguous"
