"""Which of its tables a job depends on. It pins every sheet of a workbook, and its answer seldom reads them all."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import sqlalchemy as sa

from tabletrace.plans.steps import Join, Plan, Step
from tabletrace.reasoning.step_parts import expressions, pieces
from tabletrace.result import Result
from tabletrace.store.schema import job_tables, jobs

_JOBS_AT_ONCE = 200


class _Pin(Protocol):
    @property
    def table_id(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def position(self) -> int: ...
    @property
    def named(self) -> bool: ...
    @property
    def has_siblings(self) -> bool: ...


def steps_read(steps: Sequence[Step], table_id: str, name: str, is_first: bool) -> bool:
    """Whether steps read a table, which they know by that name."""
    if is_first and steps and not steps[0].source:
        return True
    spellings = {table_id.casefold(), name.casefold(), f"{name} totals".casefold()}
    return any(source.strip('" ').casefold() in spellings for step in steps for source in _sources(step))


def _sources(step: Step) -> Iterator[str]:
    if step.source:
        yield step.source
    if isinstance(step, Join):
        yield step.right
    # `value('rates', 'rate')` reads a table of one row.
    for expression in expressions(step):
        if "value" in expression.lower() and "value" in (parts := pieces(expression)).words:
            yield from parts.texts


def plans_of(result: Result | None) -> list[Plan]:
    """That of its answer, or for a withheld one those of its readings."""
    if result is None:
        return []
    return [result.plan] if result.plan else [each.plan for each in result.alternatives]


def depends_on(pin: _Pin, result: Result | None) -> bool:
    """Of a workbook, a job depends on the sheets that its plan reads, or with no plan on those that it named.

    The readings of a withheld answer are guesses, so a sheet that was not named counts only if they all read it.
    """
    if pin.has_siblings and (plans := plans_of(result)):
        reading = [steps_read(plan.steps, pin.table_id, pin.name, pin.position == 0) for plan in plans]
        return any(reading) if pin.named else all(reading)
    return pin.named


def dependent_jobs(connection: sa.Connection, table_id: str, *conditions: sa.ColumnElement[bool]) -> list[str]:
    """The ids of the jobs that depend on a table, among those whose pins meet the conditions."""
    own = (job_tables.c.table_id == table_id, *conditions)
    found = list(connection.scalars(sa.select(job_tables.c.job_id).where(*own, ~job_tables.c.has_siblings)))
    query = sa.select(*job_tables.c["job_id", "table_id", "name", "position", "named", "has_siblings"], jobs.c.result)
    query = query.join_from(job_tables, jobs).where(*own, job_tables.c.has_siblings).order_by(job_tables.c.job_id)
    last = ""
    while pins := connection.execute(query.where(job_tables.c.job_id > last).limit(_JOBS_AT_ONCE)).all():
        found += [pin.job_id for pin in pins if depends_on(pin, pin.result)]
        last = pins[-1].job_id
    return found
