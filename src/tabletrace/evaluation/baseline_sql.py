"""Runs the text-to-SQL baseline's query, the only SQL in the project that a model wrote whole."""

import time
from collections.abc import Sequence
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal

import duckdb
from pydantic import JsonValue

from tabletrace.plans.connection import Connection
from tabletrace.plans.database import Database
from tabletrace.plans.errors import ExecutionError, Interrupted
from tabletrace.plans.sql import quoted
from tabletrace.tables.table import ROW, Table, value_field

SECONDS = 20
_MEMORY = "1GB"
_MOST_ROWS = 10_000


def declaration(table: Table) -> str:
    columns = ", ".join(f"{quoted(column.name)} {column.sql_type}" for column in table.columns)
    return f"CREATE TABLE {quoted(table.name)} ({ROW} BIGINT, {columns});"


def run_select(sql: str, tables: Sequence[Table], seconds: float = SECONDS) -> list[JsonValue]:
    """The result's cells, row by row. Blocks, and raises `QueryError`.

    Each query gets a locked-down database of its own, with no files, network, extensions or settings.
    """
    database = Database(_MEMORY, threads=1, warm_cells=0, warm_tables=0)
    with closing(database), closing(Connection(database, time.monotonic() + seconds)) as connection:
        select = _one_select(sql, database)
        try:
            for table in tables:
                fields = (
                    f"{value_field(place)} AS {quoted(column.name)}" for place, column in enumerate(table.columns)
                )
                # Qualified, since a user's table may be called what the database calls its own.
                source = f"memory.main.{connection.table_name(table)}"
                rows = f"SELECT {ROW}, {', '.join(fields)} FROM {source} WHERE {ROW} < {table.schema.row_count}"
                connection.execute(f"CREATE TEMP VIEW {quoted(table.name)} AS {rows}")
            found = connection.execute(f"SELECT * FROM (\n{select}\n) LIMIT {_MOST_ROWS}")
        except Interrupted:
            raise ExecutionError(f"the query took more than {seconds:g} seconds") from None
    return [_plain(cell) for row in found for cell in row if cell is not None or len(row) > 1]


def _one_select(sql: str, database: Database) -> str:
    try:
        with database.cursor() as cursor:
            statements = cursor.extract_statements(sql)
    except duckdb.Error as error:
        raise ExecutionError(str(error).partition("\n")[0][:300]) from None
    if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
        raise ExecutionError("only one SELECT may be run")
    return statements[0].query.rstrip("; \t\r\n")


def _plain(cell: object) -> JsonValue:
    if isinstance(cell, date | datetime):
        return cell.isoformat().removesuffix("T00:00:00")
    if isinstance(cell, Decimal):
        return float(cell)
    return cell if cell is None or isinstance(cell, bool | int | float) else str(cell)
