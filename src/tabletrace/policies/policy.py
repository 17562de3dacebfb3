"""A dataset's policies, as an admin writes them."""

from collections.abc import Sequence
from typing import Annotated, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from tabletrace.plans.errors import shown, unknown
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.writing import find_table
from tabletrace.tables.table import Table

Name = Annotated[str, StringConstraints(min_length=1, max_length=200)]
Attributes = dict[str, list[str]]
"""What a token says of its subject: by attribute, the values whose rows it may see."""
KnownColumns = dict[str, list[str]]
"""By table, the columns that an admin has seen and could have hidden."""


class PolicyError(Exception):
    """Policies that do not fit their tables. The message names the place and the cause."""


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class ColumnName(_Part):
    table: Name = Field(description="Its name in the dataset, or its id.")
    column: Name


class RowRule(ColumnName):
    attribute: Name = Field(description="A row is seen if the column holds one of the token's values for this.")


class Policies(_Part):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "rows": [{"table": "dim_region", "column": "region_cd", "attribute": "region"}],
                    "hidden_columns": [{"table": "dim_customer", "column": "email_addr"}],
                }
            ]
        }
    )

    rows: list[RowRule] = Field([], max_length=500)
    hidden_columns: list[ColumnName] = Field([], max_length=5_000)
    roles: list[ColumnName] = Field(
        [], max_length=500, description="Where several keys of a table lead to a rule, those that decide."
    )
    open_tables: list[Name] = Field([], max_length=500, description="Tables that are seen although they reach no rule.")

    def spelt_as(self, tables: Sequence[Table]) -> Self:
        """With each table and column under its own name. Raises PolicyError if one does not exist."""
        named = {
            field: [_spelt(each, tables, f"{field}.{place}") for place, each in enumerate(getattr(self, field))]
            for field in ("rows", "hidden_columns", "roles")
        }
        opened = [_table(name, tables, f"open_tables.{place}").name for place, name in enumerate(self.open_tables)]
        return self.model_copy(update={**named, "open_tables": opened})

    def known_columns(self, tables: Sequence[Table]) -> KnownColumns | None:
        """Policies that hide a column also hide any that comes later, since it may hold the same. Others need none."""
        return {table.name: [each.name for each in table.columns] for table in tables} if self.hidden_columns else None


_Named = TypeVar("_Named", bound=ColumnName)


def place_of(table: Table | None, column: str) -> int | None:
    names = [each.name.casefold() for each in table.columns] if table else []
    return names.index(column.casefold()) if column.casefold() in names else None


def _table(name: str, tables: Sequence[Table], where: str) -> Table:
    try:
        return find_table(tables, name)
    except QueryError as error:
        raise PolicyError(f"{where}: The dataset has {error}.") from None


def _spelt(named: _Named, tables: Sequence[Table], where: str) -> _Named:
    table = _table(named.table, tables, where)
    if (place := place_of(table, named.column)) is None:
        missing = unknown("column", named.column, (column.name for column in table.columns))
        raise PolicyError(f"{where}: {shown(table.name)} has {missing.message}.")
    return named.model_copy(update={"table": table.name, "column": table.columns[place].name})
