from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
import sqlalchemy as sa

from tabletrace.options import Options
from tabletrace.result import Result, Usage
from tabletrace.settings import Settings
from tabletrace.skills.manager import MergedRule
from tabletrace.skills.skill import Draft
from tabletrace.skills.verdict import Verdict
from tabletrace.store import schema
from tabletrace.store.admission import Admission
from tabletrace.store.column_types import now
from tabletrace.store.correction_cache import CorrectionCache
from tabletrace.store.errors import NotFound
from tabletrace.store.jobs import Submission
from tabletrace.store.lessons import Lessons
from tabletrace.store.store import Store
from tabletrace.trace import SkillUse, Trace

RESULT = Result(outcome="answered", answer="one", confidence=1, planner="builtin")
QUESTION = "Which team had the most wins?"
WRONG, RIGHT = Verdict(correct=False), Verdict(correct=True)


def draft(rule="Rank the rows and take the first.", **fields):
    usual = {"operation": "extremum", "polarity": "successful", "trigger": "which X had the most X", "pattern": "rank"}
    return Draft(rule=rule, **usual | fields)


def correction(**fields):
    return draft("Zanzibar means the south.", correction={"value": "Zanzibar"}, **fields)


@pytest.fixture
def table_id(store, sheet):
    return store.tables.create("default", [sheet()]).content.id


@pytest.fixture
def answered(store, table_id):
    def answer(*used, learn=True, table=table_id):
        job = store.jobs.accept("default", Submission(QUESTION, [table], options=Options(learn=learn)))
        uses = [SkillUse(id=s.id, version=s.version, operation=s.operation, polarity=s.polarity) for s in used]
        assert store.attempts.finish(store.attempts.begin(job.id), RESULT, Usage(), Trace(skills=uses))
        return job.id

    return answer


def teach(store, taught, rewrite=None):
    lesson = store.lessons.take()
    decision = store.lessons.admit_first(lesson, [taught], None, rewrite)
    store.lessons.finish(lesson)
    return decision.action


def bank(store):
    return store.skills.page("default", 100)


def retrieved(store, workspace="default"):
    return [
        match.skill.rule for match in store.skill_search.source(workspace).retrieve(QUESTION, "extremum").successful
    ]


def everything_learned(store):
    with store.database.reading() as connection:
        kept = [table for name, table in schema.metadata.tables.items() if name.startswith("skill")]
        return repr([connection.execute(sa.select(table)).all() for table in kept])


def admission(store, tmp_path, **settings):
    return Admission(store.database, store.skill_search, Settings(data_dir=tmp_path, **settings))


def test_workers_that_learn_together_lose_no_merge_and_see_each_other(store, answered, tmp_path, database_url):
    rules = [f"Mind the point numbered {number}." for number in range(8)]
    for _ in rules:
        answered()
    with closing(Store(Settings(data_dir=tmp_path, database_url=database_url))) as other, ThreadPoolExecutor(8) as pool:
        assert retrieved(other) == []
        actions = list(pool.map(teach, [store, other] * 4, map(draft, rules)))
        [rule] = retrieved(other)

    assert sorted(actions) == ["add", *["merge"] * 7]
    assert all(each in rule for each in rules)
    assert [version.version for version in store.skills.history("default", bank(store)[0].id)] == [*range(8, 0, -1)]


def test_a_models_wording_is_dropped_if_another_merge_got_in_first(store, answered):
    for _ in range(3):
        answered()
    teach(store, draft())
    [skill] = bank(store)
    teach(store, draft("Keep all the ties."), MergedRule(skill.id, 1, "Rank, and keep the ties."))
    teach(store, draft("Leave out the totals."), MergedRule(skill.id, 1, "Rank without the totals."))
    assert retrieved(store) == ["Rank, and keep the ties. Leave out the totals."]


def test_a_redelivered_lesson_goes_on_where_it_stopped_and_counts_its_job_once(store, answered):
    store.admission.admit("default", draft(operation="lookup"), None)
    [used] = bank(store)
    answered(used)
    drafts = [draft(), draft(operation="comparison")]
    lapsed = Lessons(store.database, store.admission, timedelta(seconds=-1)).take()
    store.lessons.note_drafts(lapsed, drafts)
    store.lessons.admit_first(lapsed, drafts, None)

    again = store.lessons.take()
    assert (again.studied, again.drafts, store.lessons.take()) == (True, drafts[1:], None)
    assert store.lessons.admit_first(lapsed, [draft(operation="arithmetic")], None) is None
    store.lessons.admit_first(again, again.drafts, None)
    assert [(s.operation, s.uses) for s in bank(store)] == [("comparison", 0), ("extremum", 0), ("lookup", 1)]


def test_a_job_that_may_not_learn_changes_nothing_even_with_feedback(store, answered):
    store.admission.admit("default", draft(), None)
    before = bank(store)
    store.feedback.give("default", answered(*before, learn=False), WRONG, [correction()])
    assert (store.lessons.take(), bank(store)) == (None, before)


def test_deleting_a_job_takes_its_words_out_of_a_merged_skill_and_its_history(store, answered):
    first, second = answered(), answered()
    teach(store, draft("Remember the Zanzibar office."))
    teach(store, draft("Keep all the ties."))
    assert "Zanzibar" in retrieved(store)[0]

    store.jobs.delete("default", first)
    assert retrieved(store) == ["Keep all the ties."]
    assert "Zanzibar" not in everything_learned(store)
    assert first not in everything_learned(store)
    store.jobs.delete("default", second)
    assert retrieved(store) == bank(store) == []


def test_deleting_a_table_erases_what_was_learned_on_it_and_what_was_about_to_be(store, answered, table_id, sheet):
    kept = store.tables.create("default", [sheet("other")]).content.id
    answered(), answered(table=kept)
    teach(store, draft("Remember the Zanzibar office."))
    teach(store, draft("Keep all the ties."))
    store.feedback.give("default", answered(), WRONG, [correction()])
    source, under_way = store.skill_search.source("default"), store.lessons.take()
    assert (len(source.corrections([table_id])), source.corrections([kept])) == (1, [])

    store.tables.delete("default", table_id)
    with pytest.raises(NotFound):
        store.lessons.admit_first(under_way, [draft("Zanzibar comes up again.")], None)
    assert "Zanzibar" not in everything_learned(store)
    assert retrieved(store) == ["Keep all the ties."]


def test_feedback_outranks_the_mentor_until_it_is_withdrawn(store, answered):
    job_id = answered()
    teach(store, draft(origin="mentor"))
    store.feedback.give("default", job_id, WRONG, [draft("Ranking here was wrong.", polarity="failed")])
    teach(store, draft("Ranking here was wrong.", polarity="failed", origin="feedback"))
    answered()
    assert teach(store, draft(origin="mentor")) == "discard"
    assert [(skill.polarity, skill.confirmed) for skill in bank(store)] == [("failed", True)]

    store.feedback.withdraw("default", job_id)
    assert bank(store) == []
    assert teach(store, draft(origin="mentor")) == "add"


def test_feedback_takes_the_lesson_from_a_mentor_that_is_still_at_work(store, answered):
    job_id, lesson = answered(), store.lessons.take()
    store.feedback.give("default", job_id, WRONG, [])
    assert store.lessons.admit_first(lesson, [draft()], None) is None


def test_three_rejections_suspend_a_skill_but_never_a_rejection(store, answered):
    store.admission.admit("default", draft(), None)
    store.feedback.give("default", answered(), WRONG, [correction(polarity="failed")])
    used = bank(store)
    jobs = [answered(*used) for _ in range(4)]
    for job_id in (jobs[0], jobs[0], jobs[1]):
        store.feedback.give("default", job_id, WRONG, [])
    assert retrieved(store)

    store.feedback.give("default", jobs[2], WRONG, [])
    assert ([skill.status for skill in bank(store)], retrieved(store)) == (["active", "suspended"], [])
    store.feedback.withdraw("default", jobs[2])
    assert retrieved(store)
    store.feedback.give("default", jobs[2], WRONG, [])
    store.skills.edit("default", used[1].id, {"status": "active"})
    store.feedback.give("default", jobs[3], WRONG, [])
    assert retrieved(store)


def test_a_full_branch_gives_up_only_a_skill_that_nobody_stands_behind(store, tmp_path):
    capped = admission(store, tmp_path, skill_branch_cap=2)
    origins = ["feedback", "plan", "plan", "feedback", "plan"]
    actions = [capped.admit("default", draft(pattern=f"p{n}", origin=o), None).action for n, o in enumerate(origins)]
    assert actions == ["add", "add", "add", "add", "discard"]
    assert [skill.pattern for skill in bank(store)] == ["p3", "p0"]


def test_under_approval_no_new_words_are_retrieved_until_an_admin_agrees(store, tmp_path):
    store.admission.admit("default", draft(), None)
    admission(store, tmp_path, skill_approval=True).admit("default", draft("Keep all the ties."), None)
    assert retrieved(store) == [draft().rule]
    store.skills.edit("default", bank(store)[0].id, {"status": "active"})
    assert "Keep all the ties." in retrieved(store)


def test_a_disabled_skill_is_not_learned_again_and_a_deleted_starter_stays_deleted(store):
    store.admission.load_starter([draft(), draft(operation="lookup")])
    lookup, extremum = bank(store)
    store.skills.delete("default", lookup.id)
    store.skills.edit("default", extremum.id, {"status": "disabled"})
    store.admission.load_starter([draft(), draft(operation="lookup")])
    assert store.admission.admit("default", draft("Keep all the ties."), None).action == "discard"
    assert ([skill.id for skill in bank(store)], retrieved(store)) == ([extremum.id], [])


def test_skills_never_reach_another_workspace(store, answered, table_id):
    with store.database.writing() as connection:
        connection.execute(schema.workspaces.insert().values(id="other", name="other", created_at=now()))
    store.admission.admit("default", draft(), None)
    job_id = answered()
    store.feedback.give("default", job_id, RIGHT, [correction()])
    before = bank(store)

    for call, *arguments in [
        (store.skills.get, before[0].id),
        (store.skills.history, before[0].id),
        (store.skills.edit, before[0].id, {"status": "disabled"}),
        (store.skills.delete, before[0].id),
        (store.feedback.give, job_id, WRONG, []),
        (store.feedback.get, job_id),
        (store.feedback.withdraw, job_id),
        (store.jobs.delete, job_id),
        (store.tables.delete, table_id),
    ]:
        with pytest.raises(NotFound):
            call("other", *arguments)
    assert retrieved(store, "other") == store.skill_search.source("other").corrections([table_id]) == []
    assert store.skills.export("other") == store.skills.tallies("other") == store.skills.page("other", 10) == []
    assert list(store.admission.take_in("other", store.skills.export("default")).skipped) == [1]
    assert bank(store) == before


def test_corrections_are_read_once_and_a_change_by_any_process_is_seen_at_once(store, answered, table_id):
    other_process = CorrectionCache(store.database)

    def seen():
        return other_process.of("default", [table_id], [])

    first_job = answered()
    store.feedback.give("default", first_job, WRONG, [correction()])
    [first] = before = seen()
    answered()
    teach(store, draft())
    assert seen() is before
    store.feedback.give("default", answered(), WRONG, [correction(trigger="another")])
    kept, second = seen()
    assert kept is first
    store.skills.edit("default", second.id, {"status": "disabled"})
    assert seen() == [first]
    store.feedback.withdraw("default", first_job)
    assert seen() == []
