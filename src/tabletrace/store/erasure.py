"""Deletes jobs with all that hangs on them, and the copies of deleted rows that SQLite keeps."""

from collections.abc import Sequence

import sqlalchemy as sa

from tabletrace.plans.steps import Step
from tabletrace.skills.verdict import Verdict
from tabletrace.store.bank_edit import BankEdit
from tabletrace.store.database import AnyRow, Database
from tabletrace.store.endings import settle_batch
from tabletrace.store.reads import dependent_jobs, depends_on, steps_read
from tabletrace.store.schema import (
    batches,
    expired_pins,
    feedback,
    job_events,
    job_tables,
    jobs,
    skill_sources,
    tables,
    traces,
)
from tabletrace.store.tables import delete_table
from tabletrace.tables.definitions import Definitions

JOBS_AT_ONCE = 200
"""How many go in one transaction, since on SQLite a long write holds up every other."""

_LOG_TIMEOUT_MILLISECONDS = 1000
_SOME_READINGS_GONE = "The answer is withheld, and some of its readings have been deleted with their table."
_PINS = sa.select(
    *job_tables.c["job_id", "table_id", "name", "position", "named", "has_siblings"], jobs.c.result
).join_from(job_tables, jobs)


def erase_jobs(connection: sa.Connection, workspace: str, job_ids: Sequence[str], *, unlearn: bool) -> list[str]:
    """Returns the ids of their inline tables' files. Traces, steps, feedback and webhooks go by cascade."""
    edit = BankEdit(connection, workspace)
    theirs = sa.select(*jobs.c["id", "batch_id"]).where(jobs.c.id.in_(job_ids), jobs.c.workspace_id == workspace)
    found = connection.execute(theirs.order_by(jobs.c.id).with_for_update()).all()
    job_ids = [job.id for job in found]
    teachers = sa.select(skill_sources.c.job_id).where(skill_sources.c.job_id.in_(job_ids)).distinct()
    if unlearn:
        for job_id in connection.scalars(teachers).all():
            edit.forget_job(job_id)
    else:
        pins = _PINS.join(tables, tables.c.id == job_tables.c.table_id).where(job_tables.c.job_id.in_(teachers))
        if needed := [pin for pin in connection.execute(pins) if depends_on(pin, pin.result)]:
            rows = [{"table_id": pin.table_id, "job_id": pin.job_id, "workspace_id": workspace} for pin in needed]
            connection.execute(expired_pins.insert(), rows)
    inline = sa.select(job_tables.c.table_id).where(job_tables.c.job_id.in_(job_ids), job_tables.c.owned)
    file_ids = [
        file_id
        for table_id in connection.scalars(inline).all()
        for file_id in delete_table(connection, workspace, table_id)
    ]
    connection.execute(jobs.delete().where(jobs.c.id.in_(job_ids)))
    for batch_id in sorted({job.batch_id for job in found if job.batch_id}):
        settle_batch(connection, batch_id)
    return file_ids


def erase_jobs_of_table(database: Database, workspace: str, table_id: str) -> list[str]:
    """Deletes the jobs that depend on a deleted table, and takes its cells out of those that only had it at hand.

    Returns the ids of the files of their inline tables.
    """
    in_workspace = job_tables.c.workspace_id == workspace
    with database.reading() as connection:
        job_ids = dependent_jobs(connection, table_id, in_workspace)
    file_ids: list[str] = []
    for start in range(0, len(job_ids), JOBS_AT_ONCE):
        some = job_ids[start : start + JOBS_AT_ONCE]
        with database.writing() as connection:
            theirs = set(connection.scalars(sa.select(jobs.c.batch_id).where(jobs.c.id.in_(some))))
            # The table has taken its own corrections. Those that these jobs taught about other tables stay.
            file_ids += erase_jobs(connection, workspace, some, unlearn=False)
            connection.execute(batches.update().where(batches.c.id.in_(theirs - {None})).values(metadata={}))
    rest = _PINS.add_columns(jobs.c.queries).where(in_workspace, job_tables.c.table_id == table_id)
    rest, last = rest.order_by(job_tables.c.job_id).limit(JOBS_AT_ONCE).with_for_update(of=jobs), ""
    while True:
        with database.writing() as connection:
            if not (pins := connection.execute(rest.where(job_tables.c.job_id > last)).all()):
                return file_ids
            for pin in pins:
                _redact(connection, pin)
        last = pins[-1].job_id


def _redact(connection: sa.Connection, pin: AnyRow) -> None:
    """Drops the alternatives and feedback that read the sheet, and the trace if a step or a prompt showed it."""

    def reads(steps: Sequence[Step]) -> bool:
        return steps_read(steps, pin.table_id, pin.name, pin.position == 0)

    own = job_tables.update().filter_by(job_id=pin.job_id, table_id=pin.table_id)
    connection.execute(own.values(caption=None, definitions=Definitions()))
    if pin.result and any(reads(each.plan.steps) for each in pin.result.alternatives):
        result = pin.result.with_queries(pin.queries) if pin.queries else pin.result
        kept = [each for each in result.alternatives if not reads(each.plan.steps)]
        # A withheld answer lists its readings.
        told = {} if result.plan else {"answer": _SOME_READINGS_GONE, "warnings": [], "assumptions": []}
        result = result.model_copy(update={"alternatives": kept, **told})
        connection.execute(jobs.update().filter_by(id=pin.job_id).values(result=result, queries=result.queries))
    verdict = connection.scalar(sa.select(feedback.c.verdict).filter_by(job_id=pin.job_id))
    if verdict and verdict.plan and reads(verdict.plan.steps):
        blank = Verdict(
            correct=verdict.correct, heeded=verdict.heeded, detail="The table that it was about has been deleted."
        )
        connection.execute(feedback.update().filter_by(job_id=pin.job_id).values(verdict=blank))
    trace = connection.scalar(sa.select(traces.c.trace).filter_by(job_id=pin.job_id))
    tried = ([each.step for each in (*way.steps, *way.discarded)] for way in (trace.trajectories if trace else ()))
    if trace and (trace.model_calls or any(map(reads, tried))):
        for table in (traces, job_events):
            connection.execute(table.delete().filter_by(job_id=pin.job_id))


def empty_log(database: Database) -> None:
    """Empties SQLite's write-ahead log. It gives way to a long reader, such as a backup: writers wait while it does."""
    with database.reading() as connection:
        busy_timeout = connection.exec_driver_sql("PRAGMA busy_timeout").scalar_one()
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {_LOG_TIMEOUT_MILLISECONDS}")
        try:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {busy_timeout}")
