"""Saved questions. Each holds all that a run needs but the tables, so it outlives the job that it came from."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from tabletrace.question import Task
from tabletrace.saved.template import Template
from tabletrace.store.column_types import now
from tabletrace.store.database import Database
from tabletrace.store.errors import NotFound, no_job
from tabletrace.store.ids import new_id
from tabletrace.store.jobs import Job
from tabletrace.store.schema import job_tables, jobs, saved_questions, saved_tables, tables
from tabletrace.store.searching import holds_words


@dataclass(frozen=True)
class SavedQuestion:
    id: str
    name: str
    job_id: str
    task: Task
    template: Template
    created_at: datetime
    updated_at: datetime


_SAVED = sa.select(*saved_questions.c[tuple(SavedQuestion.__dataclass_fields__)])


class SavedQuestions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, workspace: str, name: str, job_id: str, task: Task, template: Template) -> SavedQuestion:
        moment = now()
        saved = SavedQuestion(new_id("sq"), name, job_id, task, template, moment, moment)
        with self._database.writing() as connection:
            # The lock that deleting the job takes, so that the deletion either comes first or finds no table to take.
            job = sa.select(jobs.c.id).filter_by(workspace_id=workspace, id=job_id)
            if connection.scalar(job.with_for_update()) is None:
                raise no_job(job_id)
            connection.execute(saved_questions.insert(), {**vars(saved), "workspace_id": workspace})
            _hold_tables(connection, workspace, saved.id, template)
        return saved

    def get(self, workspace: str, saved_id: str) -> SavedQuestion:
        with self._database.reading() as connection:
            return _get(connection, workspace, saved_id)

    def page(
        self,
        workspace: str,
        limit: int | None,
        before: str | None = None,
        *,
        table_id: str | None = None,
        dataset_id: str | None = None,
        words: str | None = None,
    ) -> list[SavedQuestion]:
        """Newest first."""
        query = _SAVED.where(saved_questions.c.workspace_id == workspace, *holds_words(words, saved_questions.c.name))
        if before is not None:
            query = query.where(saved_questions.c.id < before)
        if dataset_id is not None:
            query = query.where(saved_questions.c.dataset_id == dataset_id)
        if table_id is not None:
            readers = sa.select(saved_tables.c.saved_question_id).filter_by(table_id=table_id)
            query = query.where(saved_questions.c.id.in_(readers))
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(saved_questions.c.id.desc()).limit(limit))
            return [SavedQuestion(*row) for row in rows]

    def edit(
        self, workspace: str, saved_id: str, name: str | None, moved: Template | None, origin: Job | None = None
    ) -> SavedQuestion:
        """Renames it, gives it another template, or both. `origin` is the job that the template was made from."""
        changes = {field: value for field, value in (("name", name), ("template", moved)) if value is not None}
        changes |= {"job_id": origin.id, "task": origin.task} if origin else {}
        update = saved_questions.update().filter_by(workspace_id=workspace, id=saved_id)
        with self._database.writing() as connection:
            if connection.execute(update.values(**changes, updated_at=now())).rowcount and moved:
                connection.execute(saved_tables.delete().filter_by(saved_question_id=saved_id))
                _hold_tables(connection, workspace, saved_id, moved)
            return _get(connection, workspace, saved_id)

    def delete(self, workspace: str, saved_id: str) -> None:
        """Its runs and its tables stay."""
        with self._database.writing() as connection:
            if not connection.execute(saved_questions.delete().filter_by(workspace_id=workspace, id=saved_id)).rowcount:
                raise no_saved_question(saved_id)


def _hold_tables(connection: sa.Connection, workspace: str, saved_id: str, template: Template) -> None:
    """A table that came inside a job becomes an ordinary one, since it would otherwise go with that job."""
    table_ids = [table.id for table in template.read_tables]
    rows = [{"saved_question_id": saved_id, "table_id": each, "workspace_id": workspace} for each in table_ids]
    connection.execute(saved_tables.insert(), rows)
    connection.execute(saved_questions.update().filter_by(id=saved_id).values(dataset_id=template.dataset_id))
    owned = job_tables.update().where(job_tables.c.table_id.in_(table_ids), job_tables.c.owned)
    connection.execute(owned.values(owned=False))
    connection.execute(tables.update().where(tables.c.id.in_(table_ids), tables.c.inline).values(inline=False))


def no_saved_question(saved_id: str) -> NotFound:
    return NotFound("saved_question_not_found", f"There is no saved question '{saved_id}'.")


def _get(connection: sa.Connection, workspace: str, saved_id: str) -> SavedQuestion:
    row = connection.execute(_SAVED.filter_by(workspace_id=workspace, id=saved_id)).first()
    if row is None:
        raise no_saved_question(saved_id)
    return SavedQuestion(*row)
