"""Tokens' feedback that waits for an admin. A job has one at a time, and it goes with the job."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from tabletrace.skills.corrections.learning import Feedback
from tabletrace.store.column_types import now
from tabletrace.store.database import Database
from tabletrace.store.errors import NotFound, no_job
from tabletrace.store.ids import new_id
from tabletrace.store.schema import jobs, pending_feedback


@dataclass(frozen=True)
class Pending:
    id: str
    """New for each feedback, so that an admin approves the one that they read, and not one that replaced it."""
    job_id: str
    feedback: Feedback
    created_at: datetime
    question: str
    subject: str
    dataset_id: str


_PENDING = sa.select(
    *pending_feedback.c["id", "job_id", "feedback", "created_at"], *jobs.c["question", "subject", "dataset_id"]
).join_from(pending_feedback, jobs)


class PendingFeedbackStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def hold(self, workspace: str, job_id: str, feedback: Feedback) -> datetime:
        """Returns when it was given."""
        job, moment = sa.select(jobs.c.id).filter_by(workspace_id=workspace, id=job_id), now()
        row = {"id": new_id("fbk"), "job_id": job_id, "workspace_id": workspace, "created_at": moment}
        with self._database.writing() as connection:
            if connection.scalar(job.with_for_update()) is None:
                raise no_job(job_id)
            connection.execute(pending_feedback.delete().filter_by(job_id=job_id))
            connection.execute(pending_feedback.insert(), {**row, "feedback": feedback})
        return moment

    def get(self, workspace: str, feedback_id: str) -> Pending:
        query = _PENDING.where(pending_feedback.c.workspace_id == workspace, pending_feedback.c.id == feedback_id)
        with self._database.reading() as connection:
            if (row := connection.execute(query).first()) is None:
                raise NotFound("feedback_not_found", f"No feedback '{feedback_id}' waits for approval.")
        return Pending(*row)

    def page(self, workspace: str, limit: int, before: str | None) -> list[Pending]:
        """Newest first."""
        query = _PENDING.where(pending_feedback.c.workspace_id == workspace).order_by(pending_feedback.c.id.desc())
        if before is not None:
            query = query.where(pending_feedback.c.id < before)
        with self._database.reading() as connection:
            return [Pending(*row) for row in connection.execute(query.limit(limit))]

    def remove(self, pending: Pending) -> None:
        with self._database.writing() as connection:
            connection.execute(pending_feedback.delete().filter_by(id=pending.id))
