"""Jobs as workers see them. The queue may deliver a job twice or never; these rules make it end exactly once.

An attempt holds a lease, which it renews. Another attempt can begin only when the lease has run out, and every write
is conditional on the attempt's number, so a worker that was given up for dead changes nothing when it wakes.
A job that has never been started has no lease; one whose lease has run out is abandoned.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import get_args

import sqlalchemy as sa

from tabletrace.options import Options
from tabletrace.plans.steps import Plan
from tabletrace.policies.confinement import Confinement
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.question import Earlier, Question
from tabletrace.result import Failure, Result, Usage
from tabletrace.saved.template import Replay
from tabletrace.store.column_types import UtcTime, now
from tabletrace.store.database import Database
from tabletrace.store.endings import note_end
from tabletrace.store.jobs import UNFINISHED, Lane
from tabletrace.store.lessons import queue_lesson
from tabletrace.store.schema import jobs, traces
from tabletrace.trace import Trace

_LAPSED = datetime(2000, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class JobAttempt:
    job_id: str
    workspace: str
    number: int
    question: Question
    options: Options
    plan: Plan | None
    lane: Lane
    created_at: datetime
    earlier: Earlier | None = None
    replay: Replay | None = None
    thread: str | None = None
    dataset_id: str | None = None
    model_version: int | None = None
    metric_query: MetricQuery | None = None
    doubt: str | None = None
    viewer_id: str | None = None
    confinement: Confinement | None = None


@dataclass(frozen=True)
class Abandoned:
    job_id: str
    lane: Lane
    attempts: int


@dataclass(frozen=True)
class Backlog:
    queued: int = 0
    running: int = 0
    oldest_queued: datetime | None = None

    @property
    def longest_wait(self) -> float:
        return max(0, (now() - self.oldest_queued).total_seconds()) if self.oldest_queued else 0


def _is_free(moment: datetime | sa.BindParameter[datetime] | None = None) -> sa.ColumnElement[bool]:
    has_lapsed = jobs.c.leased_until < (now() if moment is None else moment)
    return sa.and_(jobs.c.status.in_(UNFINISHED), sa.or_(jobs.c.leased_until.is_(None), has_lapsed))


def _beginning(*conditions: sa.ColumnElement[bool]) -> sa.Executable:
    update = jobs.update().where(jobs.c.id == sa.bindparam("job"), *conditions)
    update = update.values(status="running", attempts=jobs.c.attempts + 1, started_at=_NOW, leased_until=_UNTIL)
    return update.returning(*jobs.c[("workspace_id", "attempts", "question", "task", *_AS_STORED)])


# The statements that every job runs are built once: building one costs more than running it.
_NOW, _UNTIL = sa.bindparam("now", type_=UtcTime), sa.bindparam("until", type_=UtcTime)
_AS_STORED = (
    *("options", "plan", "lane", "created_at", "earlier", "replay", "thread"),
    *("dataset_id", "model_version", "metric_query", "doubt", "viewer_id", "confinement"),
)
_BEGIN = _beginning(_is_free(_NOW), jobs.c.attempts == sa.func.coalesce(sa.bindparam("after"), jobs.c.attempts))
_BEGIN_RESERVED = _beginning(jobs.c.status.in_(UNFINISHED), jobs.c.leased_until == sa.bindparam("token"))
_UPDATE_HELD = jobs.update().where(
    jobs.c.id == sa.bindparam("job"), jobs.c.status == "running", jobs.c.attempts == sa.bindparam("number")
)
_INSERT_TRACE = traces.insert()
_NEVER_STARTED = sa.and_(jobs.c.status == "queued", jobs.c.attempts == 0, jobs.c.leased_until.is_(None))
_KEPT_WAITING = (
    sa.select(*jobs.c["lane", "workspace_id"])
    .where(_NEVER_STARTED, jobs.c.created_at < _UNTIL)
    .group_by(*jobs.c["lane", "workspace_id"])
    .order_by(sa.func.min(jobs.c.created_at))
)


def _update_held(connection: sa.Connection, attempt: JobAttempt, **changes: object) -> bool:
    return bool(connection.execute(_UPDATE_HELD, {"job": attempt.job_id, "number": attempt.number, **changes}).rowcount)


class Attempts:
    def __init__(self, database: Database, lease: timedelta) -> None:
        self._database = database
        self._lease = lease

    def begin(self, job_id: str, after: int | None = None) -> JobAttempt | None:
        """None if the job has ended or gone, is in another attempt's hands, or has not had `after` attempts."""
        return self._begin(job_id, _BEGIN, after=after)

    def reserve(self, job: Abandoned, wait: timedelta) -> datetime | None:
        """Keeps other workers off a job without spending an attempt. Returns the token for `begin_reserved`."""
        token = now() + wait + self._lease
        update = jobs.update().where(_is_free()).filter_by(id=job.job_id, attempts=job.attempts)
        with self._database.writing() as connection:
            return token if connection.execute(update.values(leased_until=token)).rowcount else None

    def begin_reserved(self, job_id: str, token: datetime) -> JobAttempt | None:
        return self._begin(job_id, _BEGIN_RESERVED, token=token)

    def _begin(self, job_id: str, statement: sa.Executable, **values: object) -> JobAttempt | None:
        values |= {"job": job_id, "now": now(), "until": now() + self._lease}
        with self._database.writing_once() as connection:
            row = connection.execute(statement, values).one_or_none()
        if row is None:
            return None
        # "Last month" is counted from the day of asking, however long the job has waited.
        today = row.options.today or row.created_at.astimezone().date()
        question = Question(row.question, row.task, today)
        return JobAttempt(
            job_id, row.workspace_id, row.attempts, question, *(getattr(row, name) for name in _AS_STORED)
        )

    def renew(self, attempt: JobAttempt) -> bool:
        """False once the job has been cancelled, deleted or taken over."""
        with self._database.writing_once() as connection:
            return _update_held(connection, attempt, leased_until=now() + self._lease)

    def finish(self, attempt: JobAttempt, ending: Result | Failure, usage: Usage, trace: Trace) -> bool:
        """Ends the job, unless this attempt no longer holds it."""
        changes: dict[str, object] = {"status": "failed", "error": ending}
        if isinstance(ending, Result):
            changes = {"status": "succeeded", "result": ending, "queries": ending.queries}
        with self._database.writing() as connection:
            if not _update_held(connection, attempt, usage=usage, finished_at=now(), leased_until=None, **changes):
                return False
            _insert_trace(connection, attempt, trace)
            is_planned = isinstance(ending, Result) and attempt.plan is None
            is_repaired = any(review.ending == "accepted" for review in trace.reviews)
            # "And for France?" means something else after every question, so no general skill comes from those words.
            if attempt.options.learn and not attempt.thread and (trace.skills or is_planned or is_repaired):
                queue_lesson(connection, attempt.workspace, attempt.job_id)
            note_end(connection, attempt.job_id)
        return True

    def keep_trace(self, attempt: JobAttempt, usage: Usage, trace: Trace) -> bool:
        """Records how far a job had got, if it was cancelled during this attempt."""
        update = jobs.update().filter_by(id=attempt.job_id, status="cancelled", attempts=attempt.number)
        with self._database.writing() as connection:
            if not connection.execute(update.values(usage=usage)).rowcount:
                return False
            connection.execute(traces.delete().filter_by(job_id=attempt.job_id))
            _insert_trace(connection, attempt, trace)
        return True

    def give_up(self, job: Abandoned, failure: Failure) -> bool:
        """Fails a job with no further attempt."""
        update = jobs.update().where(_is_free()).filter_by(id=job.job_id, attempts=job.attempts)
        update = update.values(status="failed", error=failure, finished_at=now(), leased_until=None)
        with self._database.writing() as connection:
            if not connection.execute(update).rowcount:
                return False
            note_end(connection, job.job_id)
        return True

    def hand_back(self, attempt: JobAttempt) -> None:
        """Abandons the job. An orderly stop is not the job's fault, so the attempt is not counted."""
        changes = {"status": "queued", "attempts": attempt.number - 1, "started_at": None, "leased_until": _LAPSED}
        with self._database.writing() as connection:
            _update_held(connection, attempt, **changes)

    def end_leases(self) -> None:
        """Abandons every running job at once, for when their only worker is known to have died."""
        with self._database.writing() as connection:
            connection.execute(jobs.update().filter_by(status="running").values(leased_until=_LAPSED))

    def never_started(self, lane: Lane, limit: int, workspace: str | None = None) -> list[str]:
        """The ids of the oldest jobs that should be in the queue: of one workspace, or of all."""
        query = sa.select(jobs.c.id).where(_NEVER_STARTED).filter_by(lane=lane)
        if workspace is not None:
            query = query.filter_by(workspace_id=workspace)
        with self._database.reading() as connection:
            return list(connection.scalars(query.order_by(jobs.c.id).limit(limit)))

    def kept_waiting(self, wait: timedelta) -> list[tuple[Lane, str]]:
        """Each lane and workspace with a job that has waited that long for its first attempt, longest wait first."""
        with self._database.reading() as connection:
            return [(lane, workspace) for lane, workspace in connection.execute(_KEPT_WAITING, {"until": now() - wait})]

    def abandoned(self) -> list[Abandoned]:
        """Oldest first. They are few: at most those that the workers were running."""
        was_started = sa.or_(jobs.c.leased_until.is_not(None), jobs.c.attempts > 0)
        query = sa.select(*jobs.c["id", "lane", "attempts"]).where(_is_free(), was_started)
        with self._database.reading() as connection:
            # Sorted here, or the database may walk all jobs by id to spare itself the sorting.
            return [Abandoned(*row) for row in sorted(connection.execute(query))]

    def backlog(self, workspace: str | None = None) -> dict[Lane, Backlog]:
        """Of one workspace, or of all."""
        is_queued = jobs.c.status == "queued"
        query = sa.select(
            jobs.c.lane,
            sa.func.count().filter(is_queued),
            sa.func.count().filter(~is_queued),
            sa.func.min(jobs.c.created_at).filter(is_queued),
        ).where(jobs.c.status.in_(UNFINISHED))
        if workspace is not None:
            query = query.where(jobs.c.workspace_id == workspace)
        with self._database.reading() as connection:
            rows = connection.execute(query.group_by(jobs.c.lane)).all()
        found = {lane: Backlog(queued, running, oldest) for lane, queued, running, oldest in rows}
        return {lane: found.get(lane, Backlog()) for lane in get_args(Lane)}


def _insert_trace(connection: sa.Connection, attempt: JobAttempt, trace: Trace) -> None:
    connection.execute(_INSERT_TRACE, {"job_id": attempt.job_id, "workspace_id": attempt.workspace, "trace": trace})
