"""A job's steps, stored as they are taken so that any gateway can stream them, and from any point."""

from collections.abc import Sequence

import sqlalchemy as sa
from pydantic import Field

from tabletrace.store.database import Database
from tabletrace.store.schema import job_events, jobs
from tabletrace.trace import StepEvent

_LAST = sa.select(sa.func.max(job_events.c.position)).where(job_events.c.job_id == jobs.c.id).scalar_subquery()
# The lock keeps the job from ending meanwhile, so whoever has seen its end has missed no step.
_NEXT = (
    sa.select(
        *jobs.c["id", "workspace_id", "attempts"],
        sa.func.coalesce(_LAST, 0) + 1,
        sa.bindparam("event", type_=job_events.c.step.type),
    )
    .where(jobs.c.id == sa.bindparam("job"), jobs.c.status == "running", jobs.c.attempts == sa.bindparam("number"))
    .with_for_update(key_share=True)
)
_APPEND = job_events.insert().from_select(["job_id", "workspace_id", "attempt", "position", "step"], _NEXT)


class JobStep(StepEvent):
    attempt: int = Field(description="A job whose worker was lost starts over, and its steps come again.")


def steps_topic(job_id: str) -> str:
    """What the queue announces when a job has new steps."""
    return f"{job_id}/steps"


def audience_topic(job_id: str) -> str:
    """What a gateway announces for as long as someone waits for a job's steps."""
    return f"{job_id}/audience"


class Events:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, job_id: str, attempt: int, steps: Sequence[StepEvent]) -> None:
        """Does nothing if that attempt no longer holds the job."""
        with self._database.writing_once() as connection:
            connection.execute(_APPEND, [{"job": job_id, "number": attempt, "event": step} for step in steps])

    def after(self, workspace: str, job_id: str, position: int) -> dict[int, JobStep]:
        """The later steps, by their positions, which count from 1."""
        query = sa.select(job_events).filter_by(workspace_id=workspace, job_id=job_id)
        with self._database.reading() as connection:
            rows = connection.execute(query.where(job_events.c.position > position).order_by("position")).all()
        return {row.position: JobStep(**dict(row.step), attempt=row.attempt) for row in rows}
