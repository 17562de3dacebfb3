"""Deletes jobs with all that hangs on them, and the copies of deleted rows that SQLite keeps."""

from collections.abc import Sequence

import sqlalchemy as sa

from tabletrace.store.bank_edit import BankEdit
from tabletrace.store.database import Database
from tabletrace.store.endings import settle_batch
from tabletrace.store.schema import expired_pins, job_tables, jobs, skill_sources, tables
from tabletrace.store.tables import delete_table

JOBS_AT_ONCE = 200
"""How many go in one transaction, since on SQLite a long write holds up every other."""

_LOG_TIMEOUT_MILLISECONDS = 1000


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
        names = ("table_id", "job_id", "workspace_id")
        pins = sa.select(*job_tables.c[names]).join_from(job_tables, tables, tables.c.id == job_tables.c.table_id)
        connection.execute(expired_pins.insert().from_select(names, pins.where(job_tables.c.job_id.in_(teachers))))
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


def empty_log(database: Database) -> None:
    """Empties SQLite's write-ahead log. It gives way to a long reader, such as a backup: writers wait while it does."""
    with database.reading() as connection:
        busy_timeout = connection.exec_driver_sql("PRAGMA busy_timeout").scalar_one()
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {_LOG_TIMEOUT_MILLISECONDS}")
        try:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {busy_timeout}")
