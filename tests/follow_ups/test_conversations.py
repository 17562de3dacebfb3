"""Follow-ups with the built-in planner, against SQL."""

from functools import cache
from pathlib import Path

import pytest
from tests.follow_ups.conftest import tidy


def conversations():
    said = []
    for line in Path(__file__).with_name("conversations.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            question, _, sql = line.lstrip("> ").partition(" | ")
            said = [*said[: len(line) - len(line.lstrip(">"))], question]
            if sql:
                yield pytest.param(tuple(said), sql, id=" > ".join([said[0][-24:], *said[1:]]))


@pytest.fixture(scope="module")
def converse(ask):
    @cache
    def converse(said):
        return ask(said[-1], converse(said[:-1]).as_earlier(said[-2]) if said[1:] else None)

    return converse


@pytest.mark.parametrize(("said", "sql"), list(conversations()))
def test_a_follow_up_gives_the_answer_of_the_full_question(converse, select, said, sql):
    result = converse(said)
    assert result.outcome == "answered", result.answer
    order = list if "order by" in sql.rpartition(")")[2] else sorted
    width = len(result.values) // len(result.table.rows)
    assert order(tidy(row[:width] for row in result.table.rows)) == order(tidy(select(sql))), result.answer
