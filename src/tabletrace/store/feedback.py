"""Feedback on jobs. A job has one verdict at a time, and all that the job taught before gives way to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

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


class JobFeedback:
    def __init__(self, database: Database, admission: Admission) -> None:
        self._database = database
        self._admission = admission

    def give(self, workspace: str, job_id: str, verdict: Verdict, drafts: Sequence[Draft]) -> StoredFeedback:
        """Corrections hold from the moment this returns. General drafts go to the Manager with the job's lesson."""
        drafts = [draft.model_copy(update={"origin": "feedback"}) for draft in drafts]
        with self._database.writing() as connection:
            edit = BankEdit(connection, workspace)
            learns = _learns(connection, workspace, job_id)
            _take_back(edit, job_id)
            verdict = verdict.model_copy(update={"heeded": learns and verdict.heeded})
            row = {"job_id": job_id, "workspace_id": workspace, "verdict": verdict, "created_at": now()}
            connection.execute(feedback.insert(), row)
            if verdict.heeded:
                edit.count_verdict(skills_used(connection, job_id), verdict.correct, 1)
                self._add_corrections(edit, job_id, [draft for draft in drafts if draft.correction is not None])
            if learns:
                restart_lesson(edit, job_id, [draft for draft in drafts if draft.correction is None])
            return _get(connection, workspace, job_id)

    def _add_corrections(self, edit: BankEdit, job_id: str, drafts: Sequence[Draft]) -> None:
        tables = pinned_versions(edit.connection, job_id)
        owned = edit.connection.scalar(sa.select(job_tables.c.table_id).filter_by(job_id=job_id, owned=True))
        table_ids = [table.id for table in tables]
        shapes = [shape_key(table.schema) for table in tables if table.id == owned]
        for draft in drafts:
            self._admission.require_room_for_correction(edit, [*table_ids, *shapes])
            edit.add(draft, self._admission.new_status, job_id=job_id, table_ids=table_ids, shapes=shapes)

    def get(self, workspace: str, job_id: str) -> StoredFeedback:
        with self._database.reading() as connection:
            _learns(connection, workspace, job_id)
            return _get(connection, workspace, job_id)

    def heeded_verdict(self, job_id: str) -> Verdict | None:
        with self._database.reading() as connection:
            verdict = _verdict(connection, job_id)
        return verdict if verdict and verdict.heeded else None

    def withdraw(self, workspace: str, job_id: str) -> None:
        with self._database.writing() as connection:
            edit = BankEdit(connection, workspace)
            learns = _learns(connection, workspace, job_id)
            _get(connection, workspace, job_id)
            _take_back(edit, job_id)
            if learns:
                restart_lesson(edit, job_id, [])


def _learns(connection: sa.Connection, workspace: str, job_id: str) -> bool:
    options = connection.scalar(sa.select(jobs.c.options).filter_by(workspace_id=workspace, id=job_id))
    if options is None:
        raise no_job(job_id)
    return bool(options.learn)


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
