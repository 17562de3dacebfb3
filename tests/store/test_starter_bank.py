"""A bank that began with an earlier release's starter skills."""

from pathlib import Path

from tests.store.test_bank import RESULT, bank, draft, teach

from tabletrace.result import Usage
from tabletrace.skills.skill import Draft
from tabletrace.skills.starter import starter_drafts
from tabletrace.store.admission import Portable
from tabletrace.store.jobs import Submission
from tabletrace.trace import Trace

OLD = Path(__file__).with_name("first_starter_skills.jsonl").read_text().splitlines()


def test_untouched_old_starter_skills_give_way_and_all_else_stays(store, sheet):
    old = [Draft.model_validate_json(line) for line in OLD]
    store.admission.load_starter(old)
    edited, disabled, taught_again, *untouched = bank(store)
    store.skills.edit("default", edited.id, {"rule": "Ours counts the rows twice."})
    store.skills.edit("default", disabled.id, {"status": "disabled"})
    job = store.jobs.accept("default", Submission("?", [store.tables.create("default", [sheet()]).content.id]))
    store.attempts.finish(store.attempts.begin(job.id), RESULT, Usage(), Trace())
    assert teach(store, next(each for each in old if each.rule == taught_again.rule)) == "discard"
    store.admission.admit("default", draft(), None)
    # An export keeps the origin of a starter skill that was edited, and an import makes it version 1 again.
    store.admission.take_in("default", [Portable(**dict(old[0]) | {"rule": "Edited somewhere else."})])
    kept = [skill for skill in bank(store) if skill not in untouched]

    store.admission.load_starter(starter_drafts())

    assert (len(untouched), len(kept)) == (3, 5)
    assert [skill for skill in bank(store) if not skill.trigger.startswith("Trap: ")] == kept
    assert len(bank(store)) == len(kept) + len(starter_drafts())
