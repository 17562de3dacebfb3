import asyncio

import pytest
from tests.reasoning.test_tree import addition
from tests.scripted_model import ScriptedModel

from tabletrace.llm.client import ModelClient
from tabletrace.reasoning.critic.tree import starter_tree
from tabletrace.skills.curator import RepairOutline, curate


@pytest.mark.parametrize(
    "reply",
    ["No.", {"advice": "Use text_1 and never the other column here.", "growth": "branch", "name": "columns"}],
)
def test_after_a_reply_that_cannot_be_used_the_template_joins_its_leaf_as_it_is(reply):
    plain = addition("a", leaf=("wrong calculation",))

    async def file(url):
        model = ModelClient(url)
        try:
            return await curate(model, RepairOutline(plain.template, "", plain.leaf), starter_tree())
        finally:
            await model.aclose()

    with ScriptedModel([reply]) as scripted:
        assert asyncio.run(file(scripted.url)) == plain
