"""Batches: many jobs that are accepted together, or not at all, and wait in a lane of their own."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from pydantic import JsonValue

from tabletrace.store.column_types import now
from tabletrace.store.database import AnyRow, Database
from tabletrace.store.endings import settle_batch
from tabletrace.store.erasure import JOBS_AT_ONCE, erase_jobs
from tabletrace.store.errors import Conflict, Mismatch, NotFound
from tabletrace.store.idempotency import Idempotency, first_made, idempotency_columns
from tabletrace.store.ids import new_id
from tabletrace.store.jobs import JOBS, Job, Submission, cancelled_now, job_row, read_job
from tabletrace.store.pins import pin_rows
from tabletrace.store.quota import enforce_quota
from tabletrace.store.schema import batches, job_tables, jobs

BatchStatus = Literal["queued", "running", "completed", "cancelled"]

_EXPORTED_AT_ONCE = 50


@dataclass(frozen=True)
class Progress:
    """A batch's jobs, by status. The parts add up to `total`."""

    total: int
    queued: int = 0
    running: int = 0
    succeeded: int = 0
    failed: int = 0
    cancelled: int = 0
    deleted: int = 0


@dataclass(frozen=True)
class Batch:
    id: str
    status: BatchStatus
    progress: Progress
    metadata: dict[str, JsonValue]
    created_at: datetime
    finished_at: datetime | None

    @property
    def ended(self) -> bool:
        return self.finished_at is not None


class Batches:
    def __init__(self, database: Database, quota: int) -> None:
        self._database = database
        self._quota = quota

    def accept(
        self,
        workspace: str,
        submissions: Sequence[Submission],
        metadata: dict[str, JsonValue],
        webhook_url: str | None = None,
        idempotency: Idempotency | None = None,
    ) -> Batch:
        """Stores a batch and its jobs, or returns the batch that has its idempotency key."""
        if len(submissions) > self._quota:
            detail = f"The batch is larger than the {self._quota:,} unfinished jobs that a workspace may have."
            raise Mismatch("batch_too_large", detail)
        batch_id = new_id("bat")
        row = {"id": batch_id, "workspace_id": workspace, "size": len(submissions), "cancelled": False}
        given = {"metadata": metadata, "webhook_url": webhook_url, "created_at": now()}
        try:
            with self._database.writing() as connection:
                connection.execute(batches.insert(), {**row, **given, **idempotency_columns(idempotency)})
                _insert_jobs(connection, workspace, batch_id, submissions)
                enforce_quota(connection, workspace, "batch", self._quota)
                return _get(connection, workspace, batch_id)
        except sa.exc.IntegrityError:
            first = self.replay(workspace, idempotency) if idempotency else None
            if first is None:
                raise
            return first

    def replay(self, workspace: str, idempotency: Idempotency) -> Batch | None:
        with self._database.reading() as connection:
            batch_id = first_made(connection, batches, workspace, idempotency)
            return None if batch_id is None else _get(connection, workspace, batch_id)

    def get(self, workspace: str, batch_id: str) -> Batch:
        with self._database.reading() as connection:
            return _get(connection, workspace, batch_id)

    def page(self, workspace: str, limit: int, before: str | None = None) -> list[Batch]:
        """Newest first."""
        query = sa.select(batches).filter_by(workspace_id=workspace).order_by(batches.c.id.desc()).limit(limit)
        if before is not None:
            query = query.where(batches.c.id < before)
        with self._database.reading() as connection:
            return _with_progress(connection, connection.execute(query).all())

    def job_ids(self, batch_id: str) -> list[str]:
        """In the order of the questions."""
        with self._database.reading() as connection:
            return list(connection.scalars(sa.select(jobs.c.id).filter_by(batch_id=batch_id).order_by(jobs.c.id)))

    def jobs(self, batch_id: str) -> Iterator[list[Job]]:
        """In the order of the questions, a few at a time, with no connection held in between."""
        query, last = JOBS.where(jobs.c.batch_id == batch_id).order_by(jobs.c.id).limit(_EXPORTED_AT_ONCE), ""
        while True:
            with self._database.reading() as connection:
                rows = connection.execute(query.where(jobs.c.id > last)).all()
            if not rows:
                return
            yield [read_job(row) for row in rows]
            last = rows[-1].id

    def cancel(self, workspace: str, batch_id: str) -> list[str]:
        """Cancels the unfinished jobs, and returns the ids of those that were running."""
        unfinished = sa.select(*jobs.c["id", "status"]).filter_by(batch_id=batch_id, finished_at=None)
        with self._database.writing() as connection:
            _get(connection, workspace, batch_id)
            stopped = connection.execute(unfinished.order_by(jobs.c.id).with_for_update(key_share=True)).all()
            if stopped:
                connection.execute(jobs.update().filter_by(batch_id=batch_id, finished_at=None).values(cancelled_now()))
                connection.execute(batches.update().filter_by(id=batch_id).values(cancelled=True))
                settle_batch(connection, batch_id)
            elif _get(connection, workspace, batch_id).status != "cancelled":
                raise Conflict("batch_ended", f"Batch '{batch_id}' has already ended, so it cannot be cancelled.")
        return [job.id for job in stopped if job.status == "running"]

    def delete(self, workspace: str, batch_id: str, *, unlearn: bool = True) -> list[str]:
        """Deletes the batch and its jobs, and returns the ids of those that were running."""
        with self._database.writing() as connection:
            # Its last job's going would otherwise announce it as completed.
            silence = batches.update().filter_by(workspace_id=workspace, id=batch_id).values(webhook_url=None)
            if not connection.execute(silence).rowcount:
                raise _no_batch(batch_id)
            running = list(connection.scalars(sa.select(jobs.c.id).filter_by(batch_id=batch_id, status="running")))
        job_ids = self.job_ids(batch_id)
        for start in range(0, len(job_ids), JOBS_AT_ONCE):
            with self._database.writing() as connection:
                erase_jobs(connection, workspace, job_ids[start : start + JOBS_AT_ONCE], unlearn=unlearn)
        with self._database.writing() as connection:
            connection.execute(batches.delete().filter_by(id=batch_id))
        return running


def _insert_jobs(connection: sa.Connection, workspace: str, batch_id: str, submissions: Sequence[Submission]) -> None:
    """The ids rise with the positions. Questions about the same tables all pin the same versions."""
    known: dict[tuple[str | bool | None, ...], list[dict[str, object]]] = {}

    def pins_for(each: Submission) -> list[dict[str, object]]:
        if (key := (each.dataset_id, each.metric_query is None, *each.table_ids)) not in known:
            is_listed = each.dataset_id is None
            known[key] = pin_rows(connection, workspace, each.table_ids, None, each.aliases, with_siblings=is_listed)
        return known[key]

    rows, pins = [], []
    for position, submission in enumerate(submissions):
        row = job_row(workspace, submission) | {"lane": "batch", "batch_id": batch_id, "batch_position": position}
        rows.append(row)
        pins += [pin | {"job_id": row["id"]} for pin in pins_for(submission)]
    connection.execute(jobs.insert(), rows)
    connection.execute(job_tables.insert(), pins)


def _no_batch(batch_id: str) -> NotFound:
    return NotFound("batch_not_found", f"There is no batch '{batch_id}'.")


def _get(connection: sa.Connection, workspace: str, batch_id: str) -> Batch:
    rows = connection.execute(sa.select(batches).filter_by(workspace_id=workspace, id=batch_id)).all()
    if not rows:
        raise _no_batch(batch_id)
    return _with_progress(connection, rows)[0]


def _with_progress(connection: sa.Connection, rows: Sequence[AnyRow]) -> list[Batch]:
    groups = jobs.c["batch_id", "status"]
    query = sa.select(*groups, sa.func.count().label("jobs")).where(jobs.c.batch_id.in_([row.id for row in rows]))
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for group in connection.execute(query.group_by(*groups)):
        counts[group.batch_id][group.status] = group.jobs
    found = []
    for row in rows:
        progress = Progress(row.size, **counts[row.id], deleted=row.size - counts[row.id].total())
        found.append(Batch(row.id, _status(row, progress), progress, row.metadata, row.created_at, row.finished_at))
    return found


def _status(row: AnyRow, progress: Progress) -> BatchStatus:
    if row.finished_at is not None:
        return "cancelled" if row.cancelled else "completed"
    return "queued" if progress.queued + progress.deleted == progress.total else "running"
