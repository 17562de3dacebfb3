"""Removes what has been kept for as long as the settings allow. Workers may do this at the same time."""

from collections import Counter, defaultdict
from contextlib import suppress
from datetime import datetime, timedelta

import sqlalchemy as sa

from tabletrace.settings import Settings
from tabletrace.store.bank_edit import BankEdit
from tabletrace.store.batches import Batches
from tabletrace.store.column_types import now
from tabletrace.store.database import Database
from tabletrace.store.erasure import JOBS_AT_ONCE, erase_jobs
from tabletrace.store.errors import NotFound
from tabletrace.store.files import Files
from tabletrace.store.ids import least_id
from tabletrace.store.jobs import UNFINISHED
from tabletrace.store.schema import (
    audit_entries,
    batches,
    dataset_tables,
    job_events,
    job_tables,
    jobs,
    saved_tables,
    table_versions,
    tables,
    traces,
)
from tabletrace.store.tables import delete_table

_LARGE_THINGS_AT_ONCE = 10
_ENTRIES_AT_ONCE = 1000

_NEEDED = sa.select(job_tables.c.table_id).join(jobs).where(jobs.c.status.in_(UNFINISHED))


class Retention:
    def __init__(self, database: Database, files: Files, batch_store: Batches, settings: Settings) -> None:
        self._database = database
        self._files = files
        self._batches = batch_store
        rules = {
            "jobs": (self._jobs, settings.retention_job_days),
            "batches": (self._ended_batches, settings.retention_job_days),
            "traces": (self._traces, settings.retention_trace_days),
            "steps": (self._steps, settings.retention_trace_days),
            "tables": (self._tables, settings.retention_table_days),
            "versions": (self._versions, settings.retention_table_days),
            "audit_entries": (self._audit_entries, settings.retention_audit_days),
        }
        self._rules = {kind: (remove, timedelta(days)) for kind, (remove, days) in rules.items() if days is not None}

    def expire_some(self, moment: datetime | None = None) -> Counter[str]:
        """Removes a little of each kind, and returns how much. Call it until that is nothing."""
        moment = moment or now()
        return +Counter({kind: remove(moment - age) for kind, (remove, age) in self._rules.items()})

    def _jobs(self, cutoff: datetime) -> int:
        """What they taught stays: an answer that a user corrected must not go wrong again as the job ages."""
        # A job ends after it is made, so the bound on its id keeps the search away from the recent ones.
        query = sa.select(*jobs.c["workspace_id", "id"]).where(jobs.c.id < least_id("job", cutoff))
        query = query.where(jobs.c.finished_at < cutoff, jobs.c.lane == "interactive").limit(JOBS_AT_ONCE)
        expired = defaultdict(list)
        with self._database.reading() as connection:
            for workspace, job_id in connection.execute(query):
                expired[workspace].append(job_id)
        for workspace, job_ids in expired.items():
            with self._database.writing() as connection:
                file_ids = erase_jobs(connection, workspace, job_ids, unlearn=False)
            self._files.remove_unused(file_ids)
        return sum(map(len, expired.values()))

    def _ended_batches(self, cutoff: datetime) -> int:
        """A batch's jobs go together, so that its export is whole for as long as there is one."""
        query = sa.select(*batches.c["workspace_id", "id"]).where(batches.c.finished_at < cutoff).limit(1)
        with self._database.reading() as connection:
            expired = connection.execute(query).all()
        for workspace, batch_id in expired:
            with suppress(NotFound):
                self._batches.delete(workspace, batch_id, unlearn=False)
        return len(expired)

    def _traces(self, cutoff: datetime) -> int:
        return self._of_ended_jobs(traces, cutoff)

    def _steps(self, cutoff: datetime) -> int:
        return self._of_ended_jobs(job_events, cutoff)

    def _of_ended_jobs(self, table: sa.Table, cutoff: datetime) -> int:
        ended_at = sa.select(jobs.c.finished_at).where(jobs.c.id == table.c.job_id).scalar_subquery()
        query = sa.select(table.c.job_id).where(table.c.job_id < least_id("job", cutoff), ended_at < cutoff)
        return self._delete_found(table, query.limit(JOBS_AT_ONCE))

    def _audit_entries(self, cutoff: datetime) -> int:
        query = sa.select(audit_entries.c.id).where(audit_entries.c.id < least_id("aud", cutoff))
        return self._delete_found(audit_entries, query.limit(_ENTRIES_AT_ONCE))

    def _delete_found(self, table: sa.Table, query: sa.Select[str]) -> int:
        """Looks first, since a write that finds nothing would still hold up SQLite's other writers."""
        with self._database.reading() as connection:
            found = set(connection.scalars(query))
        if found:
            with self._database.writing() as connection:
                connection.execute(table.delete().where(query.selected_columns[0].in_(found)))
        return len(found)

    def _tables(self, cutoff: datetime) -> int:
        query = sa.select(*tables.c["workspace_id", "id"]).filter_by(inline=False)
        query = query.where(tables.c.updated_at < cutoff, tables.c.id.not_in(_NEEDED))
        query = query.where(tables.c.id.not_in(sa.select(saved_tables.c.table_id)))
        query = query.where(tables.c.id.not_in(sa.select(dataset_tables.c.table_id)))
        with self._database.reading() as connection:
            expired = connection.execute(query.limit(_LARGE_THINGS_AT_ONCE)).all()
        for workspace, table_id in expired:
            with self._database.writing() as connection:
                BankEdit(connection, workspace)
                # Looked at again under a lock, since a new version may have come meanwhile.
                if connection.execute(query.where(tables.c.id == table_id).with_for_update()).first() is None:
                    continue
                file_ids = delete_table(connection, workspace, table_id)
            self._files.remove_unused(file_ids)
        return len(expired)

    def _versions(self, cutoff: datetime) -> int:
        later = table_versions.alias()
        replaced = sa.exists().where(
            later.c.table_id == table_versions.c.table_id,
            later.c.version > table_versions.c.version,
            later.c.created_at < cutoff,
        )
        needed = _NEEDED.where(
            job_tables.c.table_id == table_versions.c.table_id, job_tables.c.version == table_versions.c.version
        )
        query = sa.select(*table_versions.c["table_id", "version", "file_id"]).where(replaced, ~needed.exists())
        with self._database.reading() as connection:
            expired = connection.execute(query.limit(_LARGE_THINGS_AT_ONCE)).all()
        # By number and not by file, which a version that was rolled back to shares with its copy.
        for table_id, version, file_id in expired:
            with self._database.writing() as connection:
                connection.execute(table_versions.delete().filter_by(table_id=table_id, version=version))
            self._files.remove_unused([file_id])
        return len(expired)
