import re
from collections import Counter
from typing import get_args

from tabletrace.evaluation.cases import Case
from tabletrace.evaluation.warming import drafts_from
from tabletrace.question import Operation
from tabletrace.skills.outlines import outline
from tabletrace.skills.starter import starter_drafts


def test_cases_teach_only_where_a_plan_gives_their_answer(tmp_path):
    path = tmp_path / "crews.csv"
    path.write_text("crew,port,tonnes\nAlbatross,Oslo,40\nPetrel,Lima,75\nSkua,Oslo,12\n", encoding="utf-8")
    cases = [
        Case(id="1", tables=(path,), question="which crew has the most tonnes", answer=["Petrel"]),
        Case(id="2", tables=(path,), question="how many crews are in Oslo", answer=["977"]),
        Case(id="3", tables=(tmp_path / "gone.csv",), question="how many crews", answer=["3"]),
    ]
    said = []
    [draft] = drafts_from(cases, report=said.append)
    assert (draft.operation, draft.trigger, draft.origin) == ("extremum", "which X has the most X", "warm")
    assert "gone.csv" in said[0] and "1 of 3 cases" in said[1]
    assert drafts_from(cases[:1], least_tables=2) == []


def test_the_starter_bank_covers_every_operation_and_holds_no_values():
    drafts = starter_drafts()
    branches = Counter((draft.operation, draft.polarity) for draft in drafts)
    assert all(branches[operation, "successful"] for operation in get_args(Operation))
    assert any(polarity == "failed" for _, polarity in branches)
    for draft in drafts:
        assert outline(draft.trigger) == draft.trigger
        assert all(re.fullmatch(r"value_\d+|year|month|day|", text) for text in re.findall("'(.*?)'", draft.pattern))
        assert not re.search(r"\d{4}", draft.rule + draft.pattern)
