"""Questions that were withheld, refused or marked wrong, and have not been answered since."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from tabletrace.store.database import Database
from tabletrace.store.ids import least_id
from tabletrace.store.jobs import JOBS, VERDICT, Job, has_outcome, read_job
from tabletrace.store.pins import PINS, read_pins
from tabletrace.store.schema import jobs

MOST_MISSES = 2_000

_Asking = tuple[str, str | None, str]


@dataclass(frozen=True)
class Miss:
    job: Job
    """The latest that asked it."""
    times: int


def _asking(job: Job) -> _Asking:
    """Two jobs ask the same if they have the same words, of the same data, after the same question."""
    return job.dataset_id or job.tables[0].id, job.follows, job.question.casefold()


def open_misses(database: Database, workspace: str, since: datetime, dataset_id: str | None) -> tuple[list[Miss], bool]:
    """Newest first, and whether there were more than `MOST_MISSES` jobs to read."""
    recent = [jobs.c.workspace_id == workspace, jobs.c.id >= least_id("job", since)]
    recent += [jobs.c.dataset_id == dataset_id] if dataset_id else []
    # A plan that came with its job was not read from the words.
    in_words = [jobs.c.plan.is_(None), jobs.c.saved_question_id.is_(None)]
    is_wrong = sa.func.coalesce(VERDICT, "") == "wrong"
    missed = sa.or_(sa.and_(*in_words, ~has_outcome("answered")), is_wrong)
    query = JOBS.where(*recent, jobs.c.result.is_not(None), missed).order_by(jobs.c.id.desc())
    with database.reading() as connection:
        found = [read_job(row) for row in connection.execute(query.limit(MOST_MISSES + 1))]
        questions = {job.question.lower() for job in found}
        same = sa.or_(sa.func.lower(jobs.c.question).in_(questions), jobs.c.question.in_({j.question for j in found}))
        answered = dict(_answered(connection, *recent, same, has_outcome("answered"), ~is_wrong))
    still = [job for job in found[:MOST_MISSES] if job.id > answered.get(_asking(job), "")]
    times, latest = Counter(map(_asking, still)), {_asking(job): job for job in reversed(still)}
    return [Miss(latest[asking], count) for asking, count in times.items()], len(found) > MOST_MISSES


def _answered(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> Iterator[tuple[_Asking, str]]:
    """Oldest first, and without reading their results."""
    query = sa.select(*jobs.c["id", "dataset_id", "follows", "question"], PINS.label("pins")).where(*conditions)
    for row in connection.execute(query.order_by(jobs.c.id)):
        yield (row.dataset_id or read_pins(row.pins)[0].id, row.follows, row.question.casefold()), row.id
