import asyncio
from dataclasses import replace

import pytest
from tests.in_memory import table_from_rows

from tabletrace.answering import Answerer
from tabletrace.builtin.planner import BuiltinPlanner
from tabletrace.plans.steps import Filter, Plan


def test_suggestions_are_varied_repeatable_and_answered_confidently(answerer, tables, ask):
    found = asyncio.run(answerer.suggest(tables))
    assert len({each.question for each in found}) == 8
    assert len({each.kind for each in found}) >= 6
    assert asyncio.run(answerer.suggest(tables, 3)) == found[:3]
    for each in found:
        result = ask(each.question)
        assert (result.outcome, result.plan) == ("answered", each.plan)
        assert result.confidence >= 0.8


class Misreads:
    """Is sure of itself, and answers about the first rows only."""

    def propose(self, question, tables):
        proposal = BuiltinPlanner().propose(question, tables)
        wrong = (
            Plan(steps=[Filter(condition="_row < 5"), *(s.model_copy(update={"source": None}) for s in r.plan.steps)])
            for r in proposal.readings
        )
        return replace(
            proposal,
            readings=tuple(replace(r, plan=p, confidence=0.99) for r, p in zip(proposal.readings, wrong, strict=True)),
        )


def test_a_question_that_the_planner_gets_wrong_is_not_suggested(answerer, tmp_path):
    table = table_from_rows("payments", ["amount"], [[n * 1.5] for n in range(2, 30)], tmp_path)
    assert [each.question for each in asyncio.run(answerer.suggest([table]))] == [
        "What is the total amount?",
        "How many payments are there?",
    ]
    assert asyncio.run(Answerer(builtin=Misreads()).suggest([table])) == []


def test_a_limit_out_of_range_is_refused(answerer, tables):
    with pytest.raises(ValueError, match="from 1 to 20"):
        asyncio.run(answerer.suggest(tables, 21))
