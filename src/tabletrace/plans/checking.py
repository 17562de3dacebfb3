"""Checking steps against their tables' schemas, without reading a cell."""

from collections.abc import Sequence

from tabletrace.plans.compiler import Compiler
from tabletrace.plans.connection import Connection, Row
from tabletrace.plans.relation import Relation
from tabletrace.tables.table import Table


class _NoRows(Connection):
    """Answers as a database of empty tables would."""

    def __init__(self) -> None:
        pass

    def check(self) -> None:
        pass

    def table_name(self, table: Table) -> str:
        return ""

    def fact(self, table: Table, sql: str) -> list[Row]:
        return []

    def select(self, final: str, *relations: Relation) -> list[Row]:
        return [(0,)] if final.startswith("SELECT sum(") else []

    def store(self, relation: Relation) -> None:
        relation.stored = relation.name

    def row_count(self, relation: Relation) -> int:
        return 0


def checker(tables: Sequence[Table]) -> Compiler:
    """A compiler that raises `StepError` for all that does not depend on the data."""
    return Compiler(tables, _NoRows())
