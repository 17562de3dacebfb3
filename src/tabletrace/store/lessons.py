"""The learning queue. A lesson is written with its job's result, so none is lost, and is worked off afterwards.

Every write is conditional on the holder, and a draft leaves the lesson in the transaction that admits it. So a lesson
that is delivered again goes on where it stopped, and a worker that was given up for dead changes nothing.
"""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from tabletrace.skills.embeddings import Embedding
from tabletrace.skills.manager import Decision, MergedRule
from tabletrace.skills.skill import Draft
from tabletrace.store.admission import Admission
from tabletrace.store.bank_edit import BankEdit
from tabletrace.store.column_types import UtcTime, now
from tabletrace.store.database import Database
from tabletrace.store.pins import pinned_versions
from tabletrace.store.schema import jobs, lessons, traces

_INSERT = lessons.insert()
_NOW, _CREATED_BY = sa.bindparam("now", type_=UtcTime), sa.bindparam("created_by", type_=UtcTime)
_IS_FREE = sa.or_(lessons.c.leased_until.is_(None), lessons.c.leased_until < _NOW)
_OLDEST = (
    sa.select(*lessons.c["job_id", "workspace_id"])
    .where(_IS_FREE, lessons.c.created_at <= _CREATED_BY)
    .order_by(lessons.c.job_id)
    .limit(1)
)
_IF_FREE = sa.select(lessons).where(lessons.c.job_id == sa.bindparam("job"), _IS_FREE)


@dataclass(frozen=True)
class Lesson:
    job_id: str
    workspace: str
    holder: str
    attempts: int
    studied: bool
    drafts: list[Draft]
    created_at: datetime


def queue_lesson(connection: sa.Connection, workspace: str, job_id: str) -> None:
    connection.execute(_INSERT, _fresh(workspace, job_id, []) | {"counted": False})


def restart_lesson(edit: BankEdit, job_id: str, drafts: Sequence[Draft]) -> None:
    """Begins a job's lesson again, and takes it from any worker that has it."""
    fresh = _fresh(edit.workspace, job_id, drafts)
    if not edit.connection.execute(lessons.update().filter_by(job_id=job_id).values(fresh)).rowcount:
        edit.connection.execute(_INSERT, fresh | {"counted": True})


def _fresh(workspace: str, job_id: str, drafts: Sequence[Draft]) -> dict[str, object]:
    unheld = {"holder": None, "leased_until": None, "attempts": 0, "studied": False}
    return {"job_id": job_id, "workspace_id": workspace, "drafts": list(drafts), "created_at": now(), **unheld}


def skills_used(connection: sa.Connection, job_id: str) -> list[str]:
    trace = connection.scalar(sa.select(traces.c.trace).filter_by(job_id=job_id))
    return [use.id for use in trace.skills] if trace else []


def _update_held(lesson: Lesson) -> sa.Update:
    return lessons.update().filter_by(job_id=lesson.job_id, holder=lesson.holder)


class Lessons:
    def __init__(self, database: Database, admission: Admission, lease: timedelta) -> None:
        self._database = database
        self._admission = admission
        self._lease = lease

    def take(self, older_than: timedelta = timedelta(0)) -> Lesson | None:
        """The oldest lesson that no worker holds. Taking it first counts its job for the skills that it used."""
        while True:
            with self._database.reading() as connection:
                oldest = connection.execute(_OLDEST, {"now": now(), "created_by": now() - older_than}).first()
            if oldest is None:
                return None
            if lesson := self._take(oldest.workspace_id, oldest.job_id):
                return lesson

    def _take(self, workspace: str, job_id: str) -> Lesson | None:
        with self._database.writing() as connection:
            edit = BankEdit(connection, workspace)
            row = connection.execute(_IF_FREE, {"job": job_id, "now": now()}).first()
            if row is None:
                return None
            lesson = Lesson(
                job_id, workspace, secrets.token_hex(8), row.attempts + 1, row.studied, row.drafts, row.created_at
            )
            held = {"holder": lesson.holder, "attempts": lesson.attempts, "leased_until": now() + self._lease}
            connection.execute(lessons.update().filter_by(job_id=job_id).values(**held, counted=True))
            if not row.counted and (used := skills_used(connection, job_id)):
                result = connection.scalar(sa.select(jobs.c.result).filter_by(id=job_id))
                edit.count_use(used, answered=result is not None and result.outcome == "answered")
            return lesson

    def renew(self, lesson: Lesson) -> bool:
        return self._change(lesson, leased_until=now() + self._lease)

    def hand_back(self, lesson: Lesson) -> None:
        self._change(lesson, holder=None, leased_until=None, attempts=lesson.attempts - 1)

    def note_drafts(self, lesson: Lesson, drafts: Sequence[Draft]) -> bool:
        return self._change(lesson, drafts=list(drafts), studied=True)

    def admit_first(
        self, lesson: Lesson, drafts: Sequence[Draft], embedding: Embedding | None, rewrite: MergedRule | None = None
    ) -> Decision | None:
        """Puts the first of the remaining drafts to the Manager. None if the lesson is no longer this worker's."""
        with self._database.writing() as connection:
            edit = BankEdit(connection, lesson.workspace)
            if not connection.execute(_update_held(lesson).values(drafts=list(drafts[1:]))).rowcount:
                return None
            # Raises if a table has been deleted meanwhile, whose deletion could not erase what is not there yet.
            table_ids = [table.id for table in pinned_versions(connection, lesson.job_id)]
            return self._admission.admit_within(
                edit, drafts[0], embedding, job_id=lesson.job_id, table_ids=table_ids, rewrite=rewrite
            )

    def finish(self, lesson: Lesson) -> None:
        with self._database.writing() as connection:
            BankEdit(connection, lesson.workspace)
            connection.execute(lessons.delete().filter_by(job_id=lesson.job_id, holder=lesson.holder))

    def waiting(self, workspace: str) -> int:
        with self._database.reading() as connection:
            return connection.scalar(sa.select(sa.func.count()).where(lessons.c.workspace_id == workspace)) or 0

    def _change(self, lesson: Lesson, **changes: object) -> bool:
        with self._database.writing() as connection:
            return bool(connection.execute(_update_held(lesson).values(changes)).rowcount)
