"""Feedback on jobs. A job has one verdict at a time, and all that the job taught before gives way to it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from pydantic import JsonValue

from tabletrace.skills.skill import Draft, Skill
from tabletrace.skills.verdict import Verdict
from tabletrace.store.admission import Admission
from tabletrace.store.bank_edit import SKILLS, BankEdit, read_skills
from tabletrace.store.column_types import now
from tabletrace.store.database import Database
from tabletrace.store.errors import NotFound, no_job
from tabletrace.store.lessons import restart_lesson, skills_used
from tabletrace.store.pins import pinned_versions
from tabletrace.store.schema import feedback, job_tables, jobs, skill_sources, skills
from tabletrace.store.skill_search import shape_key


@dataclass(frozen=True)
class StoredFeedback:
    verdict: Verdict
    skills: list[Skill]
    created_at: datetime


class FeedbackStore:
    def __init__(self, database: Database, admission: Admission) -> None:
        self._database = database
        self._admission = admission

    def give(self, workspace: str, job_id: str, verdict: Verdict, drafts: Sequence[Draft]) -> StoredFeedback:
        """Corrections hold from the moment this returns. General drafts go to the Manager with the job's lesson."""
        drafts = [draft.model_copy(update={"origin": "feedback"}) for draft in drafts]
        with self._database.writing() as connection:
            edit = BankEdit(connection, workspace)
            job = _job(connection, workspace, job_id)
            _take_back(edit, job_id)
            verdict = verdict.model_copy(update={"heeded": job.learns and verdict.heeded})
            row = {"job_id": job_id, "workspace_id": workspace, "verdict": verdict, "created_at": now()}
            connection.execute(feedback.insert(), row)
            if verdict.heeded:
                edit.count_verdict(skills_used(connection, job_id), verdict.correct, 1)
                self._add_corrections(edit, job_id, [draft for draft in drafts if draft.correction is not None])
            if job.is_studied:
                restart_lesson(edit, job_id, [draft for draft in drafts if draft.correction is None])
            return _get(connection, workspace, job_id)

    def _add_corrections(self, edit: BankEdit, job_id: str, drafts: Sequence[Draft]) -> None:
        pinned = pinned_versions(edit.connection, job_id)
        owned = edit.connection.scalar(sa.select(job_tables.c.table_id).filter_by(job_id=job_id, owned=True))
        for draft in drafts:
            tables = [table for table in pinned if table.id in _tables_of(draft)] or pinned
            table_ids = [table.id for table in tables]
            shapes = [shape_key(table.schema) for table in tables if table.id == owned]
            self._admission.require_room_for_correction(edit, [*table_ids, *shapes])
            edit.add(draft, self._admission.new_status, job_id=job_id, table_ids=table_ids, shapes=shapes)

    def rejected(self, job_ids: Sequence[str]) -> set[str]:
        """Those that a user has called wrong, unless the feedback contradicted itself or has been disabled."""
        query = sa.select(jobs.c.id, jobs.c.options, jobs.c.saved_question_id, feedback.c.verdict)
        with self._database.reading() as connection:
            rows = connection.execute(query.join_from(jobs, feedback).where(jobs.c.id.in_(job_ids))).all()
        wrong = (row for row in rows if not row.verdict.correct and row.verdict.alternative is None)
        return {row.id for row in wrong if row.verdict.heeded or not (row.options.learn or row.saved_question_id)}

    def get(self, workspace: str, job_id: str) -> StoredFeedback:
        with self._database.reading() as connection:
            _job(connection, workspace, job_id)
            return _get(connection, workspace, job_id)

    def heeded_verdict(self, job_id: str) -> Verdict | None:
        with self._database.reading() as connection:
            verdict = _verdict(connection, job_id)
        return verdict if verdict and verdict.heeded else None

    def withdraw(self, workspace: str, job_id: str) -> None:
        with self._database.writing() as connection:
            edit = BankEdit(connection, workspace)
            _job(connection, workspace, job_id)
            _get(connection, workspace, job_id)
            withdraw_feedback(edit, job_id)


def taught_with(edit: BankEdit, skill: Skill) -> list[Skill]:
    """The other corrections of the same feedback. Imported ones have no job, and are known by their question."""
    query = SKILLS.filter_by(workspace_id=edit.workspace, job_id=skill.job_id, trigger=skill.trigger)
    found = read_skills(edit.connection, query.where(skills.c.correction.is_not(None), skills.c.id != skill.id))
    return [other for other in found if skill.job_id or {*other.table_ids} & {*skill.table_ids}]


def revise_feedback(edit: BankEdit, job_id: str, **changes: object) -> None:
    """Changes a verdict, and with it the counts, the general skills and the critic's template that came from it."""
    if (earlier := _verdict(edit.connection, job_id)) is None:
        if changes.get("heeded") is not True:  # The job has expired, so nothing can be learned from it again.
            edit.forget_job(job_id, corrections=False)
        return
    if (verdict := earlier.model_copy(update=changes)) == earlier:
        return
    edit.connection.execute(feedback.update().filter_by(job_id=job_id).values(verdict=verdict))
    if verdict.heeded != earlier.heeded:
        edit.count_verdict(skills_used(edit.connection, job_id), verdict.correct, 1 if verdict.heeded else -1)
    edit.forget_job(job_id, corrections=False)
    _study_again(edit, job_id)


def withdraw_feedback(edit: BankEdit, job_id: str) -> None:
    _take_back(edit, job_id)
    _study_again(edit, job_id)


@dataclass(frozen=True)
class _Job:
    learns: bool
    is_studied: bool
    """Whether general skills come from it. None does from a follow-up or a saved question's run."""


def _job(connection: sa.Connection, workspace: str, job_id: str) -> _Job:
    query = sa.select(*jobs.c["options", "thread", "saved_question_id"]).filter_by(workspace_id=workspace, id=job_id)
    if (row := connection.execute(query).first()) is None:
        raise no_job(job_id)
    return _Job(bool(row.options.learn or row.saved_question_id), row.options.learn and not row.thread)


def _study_again(edit: BankEdit, job_id: str) -> None:
    with suppress(NotFound):
        if _job(edit.connection, edit.workspace, job_id).is_studied:
            restart_lesson(edit, job_id, [])


def _tables_of(draft: Draft) -> list[JsonValue]:
    tables = (draft.correction or {}).get("tables")
    return [table.get("id") for table in tables if isinstance(table, dict)] if isinstance(tables, list) else []


def _verdict(connection: sa.Connection, job_id: str) -> Verdict | None:
    verdict: Verdict | None = connection.scalar(sa.select(feedback.c.verdict).filter_by(job_id=job_id))
    return verdict


def _take_back(edit: BankEdit, job_id: str) -> None:
    edit.forget_job(job_id)
    if (earlier := _verdict(edit.connection, job_id)) is not None:
        edit.connection.execute(feedback.delete().filter_by(job_id=job_id))
        if earlier.heeded:
            edit.count_verdict(skills_used(edit.connection, job_id), earlier.correct, -1)


def _get(connection: sa.Connection, workspace: str, job_id: str) -> StoredFeedback:
    row = connection.execute(sa.select(feedback).filter_by(workspace_id=workspace, job_id=job_id)).first()
    if row is None:
        raise NotFound("feedback_not_found", f"Job '{job_id}' has no feedback.")
    taught = skills.c.id.in_(sa.select(skill_sources.c.skill_id).filter_by(job_id=job_id))
    return StoredFeedback(row.verdict, read_skills(connection, SKILLS.where(taught).order_by("id")), row.created_at)
