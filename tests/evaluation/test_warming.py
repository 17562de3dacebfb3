import json

from tabletrace.evaluation.cases import Case
from tabletrace.evaluation.warming import drafts_from, write_skills
from tabletrace.store.admission import Portable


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
    write_skills(cases, tmp_path / "skills.json", said.append)
    [written] = json.loads((tmp_path / "skills.json").read_text())["skills"]
    assert Portable(**written) == Portable(**dict(draft))
