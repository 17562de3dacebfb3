"""Jobs as their submitter sees them: accepted, read, cancelled and deleted."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Literal

import sqlalchemy as sa
from pydantic import JsonValue

from tabletrace.options import Options
from tabletrace.plans.steps import Plan
from tabletrace.policies.confinement import Confinement, Viewer
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.question import Earlier, Task
from tabletrace.result import Failure, Outcome, Result, Usage
from tabletrace.saved.template import Replay
from tabletrace.store.column_types import now
from tabletrace.store.copies import ConfiningCache
from tabletrace.store.database import AnyRow, Database
from tabletrace.store.endings import note_end
from tabletrace.store.erasure import erase_jobs
from tabletrace.store.errors import Conflict, no_job
from tabletrace.store.files import Files
from tabletrace.store.idempotency import Idempotency, first_made, idempotency_columns
from tabletrace.store.ids import new_id
from tabletrace.store.pins import PINS, Alias, Pin, pin_rows, pinned_versions, read_pins
from tabletrace.store.quota import enforce_quota
from tabletrace.store.schema import batches, feedback, job_tables, jobs, traces
from tabletrace.store.searching import holds_words
from tabletrace.store.tables import TableVersion, insert_table
from tabletrace.tables.table import Table
from tabletrace.trace import Trace

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Lane = Literal["interactive", "batch"]
Verdict = Literal["confirmed", "wrong"]
UNFINISHED: tuple[Status, ...] = ("queued", "running")


@dataclass(frozen=True)
class Submission:
    question: str
    table_ids: Sequence[str] = ()
    inline_table: Table | None = None
    task: Task = "answer"
    options: Options = field(default_factory=Options)
    plan: Plan | None = None
    metadata: dict[str, JsonValue] = field(default_factory=dict)
    idempotency: Idempotency | None = None
    webhook_url: str | None = None
    aliases: Mapping[str, Alias] = field(default_factory=dict)
    follows: str | None = None
    earlier: Earlier | None = None
    thread: str | None = None
    saved_question_id: str | None = None
    replay: Replay | None = None
    dataset_id: str | None = None
    model_version: int | None = None
    metric_query: MetricQuery | None = None
    doubt: str | None = None
    """Why the tables that were found in the dataset may be the wrong ones."""
    viewer: Viewer | None = None
    confinement: Confinement | None = None
    """A token's submission has both."""


@dataclass(frozen=True)
class Job:
    id: str
    status: Status
    question: str
    task: Task
    options: Options
    metadata: dict[str, JsonValue]
    tables: list[Pin]
    batch_id: str | None
    batch_position: int | None
    attempts: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    error: Failure | None
    usage: Usage
    result: Result | None
    follows: str | None = None
    thread: str | None = None
    saved_question_id: str | None = None
    replay: Replay | None = None
    dataset_id: str | None = None
    model_version: int | None = None
    metric_query: MetricQuery | None = None
    subject: str | None = None
    viewer_id: str | None = None
    verdict: Verdict | None = None

    @property
    def wording(self) -> str:
        """All that its user said: the questions that it follows, and its own."""
        return self.thread or self.question

    @property
    def parameters(self) -> dict[str, JsonValue] | None:
        """For a saved question's run, the value that each parameter had."""
        return self.replay.parameters if self.replay else None

    @property
    def today(self) -> date:
        return self.options.today or self.created_at.astimezone().date()

    @property
    def ended(self) -> bool:
        return self.status not in UNFINISHED


# Documents are stored as compact JSON that opens with their first field, so neither database has to parse them.
_RESULT = sa.type_coerce(jobs.c.result, sa.Text)
_IS_CORRECT = sa.type_coerce(feedback.c.verdict, sa.Text).startswith('{"correct":true')
VERDICT = (
    sa.select(sa.case((_IS_CORRECT, "confirmed"), else_="wrong"))
    .where(feedback.c.job_id == jobs.c.id)
    .correlate(jobs)
    .scalar_subquery()
)
_COLUMNS = dict(jobs.c.items()) | {"tables": PINS.label("tables"), "verdict": VERDICT.label("verdict")}
JOBS = sa.select(*(_COLUMNS[name] for name in Job.__dataclass_fields__))
_ONE = JOBS.where(jobs.c.workspace_id == sa.bindparam("workspace"), jobs.c.id == sa.bindparam("job_id"))
_CONFINEMENT = sa.select(*jobs.c["workspace_id", "viewer_id", "confinement"]).where(jobs.c.id == sa.bindparam("job_id"))
_INSERT, _INSERT_PINS = jobs.insert(), job_tables.insert()


def has_outcome(outcome: Outcome) -> sa.ColumnElement[bool]:
    return _RESULT.startswith(f'{{"outcome":"{outcome}"')


def _is_titled(word: str) -> sa.ColumnElement[bool]:
    """Whether the word is in the question, or in what it was understood as, which is how lists show a follow-up."""
    spelt = json.dumps(word, ensure_ascii=False)[1:-1]
    in_title = _RESULT.regexp_match(rf'(?i)"understood_as":"(?:[^"\\]|\\.)*{re.escape(spelt)}')
    return sa.or_(*holds_words(word, jobs.c.question), sa.and_(*holds_words(spelt, _RESULT), in_title))


def read_job(row: AnyRow) -> Job:
    fields = row._asdict()
    fields["tables"] = read_pins(row.tables)
    return Job(**fields)


def job_row(workspace: str, submission: Submission) -> dict[str, object]:
    given = ("question", "task", "options", "plan", "metadata", "webhook_url")
    inherited = ("follows", "earlier", "thread", "saved_question_id", "replay")
    scope = ("dataset_id", "model_version", "metric_query", "doubt", "confinement")
    viewer = submission.viewer
    return {
        "id": new_id("job"),
        "workspace_id": workspace,
        "status": "queued",
        "attempts": 0,
        "created_at": now(),
        "usage": Usage(),
        **{name: getattr(submission, name) for name in (*given, *inherited, *scope)},
        "subject": viewer and viewer.subject,
        "viewer_id": viewer and viewer.id,
        **idempotency_columns(submission.idempotency),
    }


def cancelled_now() -> dict[str, object]:
    return {"status": "cancelled", "finished_at": now(), "leased_until": None}


class Jobs:
    def __init__(self, database: Database, files: Files, cache: ConfiningCache, quota: int) -> None:
        self._database = database
        self._files = files
        self._cache = cache
        self._quota = quota

    def accept(self, workspace: str, submission: Submission) -> Job:
        """Stores a queued job and pins its tables, or returns the job that has its idempotency key."""
        try:
            return self._insert(workspace, submission)
        except sa.exc.IntegrityError:
            first = self.replay(workspace, submission.idempotency) if submission.idempotency else None
            if first is None:
                raise
            return first

    def _insert(self, workspace: str, submission: Submission) -> Job:
        row = job_row(workspace, submission)
        inline = [submission.inline_table] if submission.inline_table else []
        with self._files.staged(workspace, inline) as staged, self._database.writing() as connection:
            connection.execute(_INSERT, row)
            table_ids, owned = list(submission.table_ids), None
            if staged:
                owned = new_id("tbl")
                insert_table(connection, workspace, owned, owned, staged[0], inline=True)
                table_ids.insert(0, owned)
            is_listed = submission.dataset_id is None
            pins = pin_rows(connection, workspace, table_ids, owned, submission.aliases, with_siblings=is_listed)
            connection.execute(_INSERT_PINS, [pin | {"job_id": row["id"]} for pin in pins])
            job = _get(connection, workspace, str(row["id"]))
            enforce_quota(connection, workspace, "interactive", self._quota)
            return job

    def replay(self, workspace: str, idempotency: Idempotency) -> Job | None:
        """The job that was accepted under this key, if there is one."""
        with self._database.reading() as connection:
            job_id = first_made(connection, jobs, workspace, idempotency)
            return None if job_id is None else _get(connection, workspace, job_id)

    def get(self, workspace: str, job_id: str) -> Job:
        with self._database.reading() as connection:
            return _get(connection, workspace, job_id)

    def earlier(self, job_id: str) -> Earlier | None:
        """What a follow-up followed."""
        with self._database.reading() as connection:
            found: Earlier | None = connection.scalar(sa.select(jobs.c.earlier).filter_by(id=job_id))
            return found

    def with_queries(self, workspace: str, job_id: str) -> Job:
        """The job, with the queries behind its result and its alternatives. Polling has no need of those."""
        with self._database.reading() as connection:
            job = _get(connection, workspace, job_id)
            queries = connection.scalar(sa.select(jobs.c.queries).filter_by(id=job_id))
        return replace(job, result=job.result.with_queries(queries)) if job.result and queries else job

    def page(
        self,
        workspace: str,
        limit: int,
        before: str | None = None,
        *,
        status: Status | None = None,
        table_id: str | None = None,
        batch_id: str | None = None,
        saved_question_id: str | None = None,
        dataset_id: str | None = None,
        outcome: Outcome | None = None,
        verdict: Verdict | None = None,
        words: str | None = None,
        viewer_id: str | None = None,
    ) -> list[Job]:
        """Newest first."""
        # The workspace is checked on whatever narrows the list most, so that both databases begin at its index.
        query, order = JOBS.where(*map(_is_titled, (words or "").split())), jobs.c.id
        if table_id is not None:
            used = job_tables.alias()
            query = query.join_from(used, jobs).where(used.c.table_id == table_id, used.c.workspace_id == workspace)
            order = used.c.job_id
        if batch_id is not None:
            theirs = sa.select(batches.c.id).filter_by(workspace_id=workspace, id=batch_id)
            query = query.where(jobs.c.batch_id == theirs.scalar_subquery())
        if table_id is None and batch_id is None:
            query = query.where(jobs.c.workspace_id == workspace)
        if before is not None:
            query = query.where(order < before)
        if status is not None:
            query = query.where(jobs.c.status == status)
        if saved_question_id is not None:
            query = query.where(jobs.c.saved_question_id == saved_question_id)
        if dataset_id is not None:
            query = query.where(jobs.c.dataset_id == dataset_id)
        if viewer_id is not None:
            query = query.where(jobs.c.viewer_id == viewer_id)
        if outcome is not None:
            query = query.where(has_outcome(outcome))
        if verdict is not None:
            judged = sa.select(feedback.c.job_id).filter_by(workspace_id=workspace)
            query = query.where(jobs.c.id.in_(judged.where(_IS_CORRECT if verdict == "confirmed" else ~_IS_CORRECT)))
        with self._database.reading() as connection:
            return [read_job(row) for row in connection.execute(query.order_by(order.desc()).limit(limit))]

    def trace(self, workspace: str, job_id: str) -> Trace:
        """A job's trace, which is empty until an attempt has ended it."""
        query = sa.select(traces.c.trace).select_from(jobs.outerjoin(traces))
        with self._database.reading() as connection:
            row = connection.execute(query.where(jobs.c.workspace_id == workspace, jobs.c.id == job_id)).first()
        if row is None:
            raise no_job(job_id)
        trace: Trace = row.trace or Trace()
        return trace.model_copy(update={"job_id": job_id})

    def has_lost_trace(self, job_id: str) -> bool:
        """Whether the job had a trace, which has expired."""
        query = sa.select(jobs.c.id).select_from(jobs.outerjoin(traces)).where(traces.c.job_id.is_(None))
        query = query.where(jobs.c.id == job_id, jobs.c.status.in_(("succeeded", "failed")))
        with self._database.reading() as connection:
            return connection.scalar(query) is not None

    def tables(self, job_id: str) -> list[TableVersion]:
        """The tables as they were when the job was accepted. A token's job has confined ones, whoever opens them."""
        with self._database.reading() as connection:
            if (job := connection.execute(_CONFINEMENT, {"job_id": job_id}).first()) is None:
                raise no_job(job_id)
            versions = pinned_versions(connection, job_id)
        if job.viewer_id is None:
            return versions
        return [self._cache.confined(job.workspace_id, version, job.confinement) for version in versions]

    def seen_by(self, viewer_id: str, job_ids: Collection[str]) -> set[str]:
        """Those of them that are the viewer's own."""
        if not job_ids:
            return set()
        with self._database.reading() as connection:
            return set(
                connection.scalars(sa.select(jobs.c.id).filter_by(viewer_id=viewer_id).where(jobs.c.id.in_(job_ids)))
            )

    def table_names(self, job_id: str) -> dict[str, str]:
        """What its plan calls each table, by id, in the order that they were pinned."""
        query = sa.select(*job_tables.c["table_id", "name"]).filter_by(job_id=job_id).order_by(job_tables.c.position)
        with self._database.reading() as connection:
            names = {row.table_id: row.name for row in connection.execute(query)}
        if not names:
            raise no_job(job_id)
        return names

    def cancel(self, workspace: str, job_id: str) -> Job:
        update = jobs.update().filter_by(workspace_id=workspace, id=job_id).where(jobs.c.status.in_(UNFINISHED))
        with self._database.writing() as connection:
            if connection.execute(update.values(cancelled_now())).rowcount:
                note_end(connection, job_id)
            job = _get(connection, workspace, job_id)
        if job.status != "cancelled":
            raise Conflict("job_ended", f"Job '{job_id}' has already {job.status}, so it cannot be cancelled.")
        return job

    def delete(self, workspace: str, job_id: str) -> list[str]:
        """Deletes a job, its trace, what it taught and its inline table. Returns that table's content hashes."""
        with self._database.writing() as connection:
            if connection.scalar(sa.select(jobs.c.id).filter_by(workspace_id=workspace, id=job_id)) is None:
                raise no_job(job_id)
            file_ids = erase_jobs(connection, workspace, [job_id], unlearn=True)
        return self._files.remove_unused(file_ids)


def _get(connection: sa.Connection, workspace: str, job_id: str) -> Job:
    row = connection.execute(_ONE, {"workspace": workspace, "job_id": job_id}).first()
    if row is None:
        raise no_job(job_id)
    return read_job(row)
