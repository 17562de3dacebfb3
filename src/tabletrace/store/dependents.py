"""What depends on a table: datasets, saved questions, other tables' keys, corrections, jobs and its import."""

from collections.abc import Iterator
from dataclasses import dataclass

import sqlalchemy as sa

from tabletrace.store.column_types import now
from tabletrace.store.database import AnyRow
from tabletrace.store.reads import dependent_jobs
from tabletrace.store.schema import (
    dataset_tables,
    datasets,
    imports,
    saved_questions,
    saved_tables,
    skill_tables,
    tables,
)
from tabletrace.tables.definitions import Definitions


@dataclass(frozen=True)
class DependentQuestion:
    id: str
    name: str


@dataclass(frozen=True)
class DependentDataset:
    id: str
    name: str


@dataclass(frozen=True)
class DependentKey:
    """A column of another table, which refers to a column of this one."""

    table_id: str
    table_name: str
    column: str
    references: str


@dataclass(frozen=True)
class Dependents:
    datasets: list[DependentDataset]
    saved_questions: list[DependentQuestion]
    keys: list[DependentKey]
    correction_ids: list[str]
    job_count: int
    import_id: str | None


def find_dependents(connection: sa.Connection, table: AnyRow, *, count_jobs: bool = True) -> Dependents:
    """`table` is a row of `tables`."""
    readers = sa.select(*saved_questions.c["id", "name"]).join(saved_tables).where(saved_tables.c.table_id == table.id)
    corrections = sa.select(skill_tables.c.skill_id).filter_by(workspace_id=table.workspace_id, table_key=table.id)
    holders = sa.select(*datasets.c["id", "name"]).join(dataset_tables).where(dataset_tables.c.table_id == table.id)
    return Dependents(
        datasets=[DependentDataset(*row) for row in connection.execute(holders.order_by(datasets.c.id))],
        saved_questions=[DependentQuestion(*row) for row in connection.execute(readers.order_by(saved_questions.c.id))],
        keys=keys_to(connection, table),
        correction_ids=list(connection.scalars(corrections.order_by(skill_tables.c.skill_id))),
        job_count=len(dependent_jobs(connection, table.id)) if count_jobs else 0,
        import_id=connection.scalar(sa.select(imports.c.id).filter_by(table_id=table.id)),
    )


def keys_to(connection: sa.Connection, table: AnyRow) -> list[DependentKey]:
    return [
        DependentKey(other.id, other.name, key.column, key.references)
        for other, names in _referrers(connection, table)
        for key in other.definitions.keys
        if key.table.casefold() in names
    ]


def follow_rename(connection: sa.Connection, table: AnyRow) -> None:
    """Definitions that know a table by the name in this row, which it is losing, know it by its id from now on."""
    for other, names in list(_referrers(connection, table)):
        if _by_id(other.definitions, names, table.id) == other.definitions:
            continue
        # Only a table that changes is locked, and so has to be read again.
        if said := connection.scalar(sa.select(tables.c.definitions).filter_by(id=other.id).with_for_update()):
            changes = {"definitions": _by_id(said, names, table.id), "revision": tables.c.revision + 1}
            connection.execute(tables.update().filter_by(id=other.id).values(**changes, updated_at=now()))


def _by_id(said: Definitions, names: set[str], table_id: str) -> Definitions:
    keys = [key.model_copy(update={"table": table_id}) if key.table.casefold() in names else key for key in said.keys]
    unrelated = [table_id if name.casefold() in names else name for name in said.unrelated_tables]
    return said.model_copy(update={"keys": keys, "unrelated_tables": unrelated})


def is_called(name: str) -> sa.ColumnElement[bool]:
    return sa.or_(sa.func.lower(tables.c.name) == name.lower(), tables.c.name == name)


def _referrers(connection: sa.Connection, table: AnyRow) -> Iterator[tuple[AnyRow, set[str]]]:
    """The other tables whose definitions refer to any table, each with the names that mean this one to it.

    A name that several tables have means a sibling, and otherwise none of them in particular.
    """
    others = sa.and_(
        tables.c.workspace_id == table.workspace_id, tables.c.inline == sa.false(), tables.c.id != table.id
    )
    text = sa.type_coerce(tables.c.definitions, sa.Text)
    refers = sa.or_(text.contains('"keys":[{'), text.contains('"unrelated_tables":['))
    query = sa.select(*tables.c["id", "family_id", "name", "definitions"]).where(others, refers).order_by(tables.c.id)
    if not (found := connection.execute(query).all()):
        return
    has_namesake = connection.scalar(sa.select(tables.c.id).where(others, is_called(table.name)).limit(1))
    for other in found:
        by_name = other.family_id == table.family_id or not has_namesake
        yield other, {table.id.casefold(), *([table.name.casefold()] if by_name else [])}
