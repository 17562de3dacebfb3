"""Pages of a table's rows."""

from collections.abc import Sequence
from typing import Any

from pydantic import JsonValue

from tabletrace.tables.database import file_literal, light_connection
from tabletrace.tables.table import ROW, Table, numbered, value_field
from tabletrace.tables.values import to_json


def read_rows(table: Table, offset: int, limit: int) -> list[list[JsonValue]]:
    """Data rows as typed JSON values."""
    fields = [value_field(index) for index in range(len(table.columns))]
    rows = _fetch(table, fields, offset, min(offset + limit, table.schema.row_count))
    return [
        [to_json(value, column.type, column.grain) for value, column in zip(row, table.columns, strict=True)]
        for row in rows
    ]


def read_written_rows(table: Table, offset: int, limit: int) -> list[list[str | None]]:
    """Rows as they were written. Total rows follow the data rows."""
    fields = [table.written_field(index) for index in range(len(table.columns))]
    end = min(offset + limit, table.schema.row_count + table.schema.total_row_count)
    return [list(row) for row in _fetch(table, fields, offset, end)]


def read_written_at(table: Table, rows: Sequence[int], columns: Sequence[int]) -> dict[int, list[str | None]]:
    """Some columns of some rows as they were written, by row."""
    if not rows:
        return {}
    fields = [ROW, *map(table.written_field, columns)]
    among = f" AND {ROW} IN ({', '.join(f'{row:d}' for row in rows)})"
    return {row: cells for row, *cells in _fetch(table, fields, min(rows), max(rows) + 1, among)}


def _fetch(table: Table, fields: list[str], start: int, end: int, more: str = "") -> list[tuple[Any, ...]]:
    if start >= end:
        return []
    source = numbered(file_literal(table.path))
    with light_connection() as connection:
        query = f"SELECT {', '.join(fields)} FROM {source} WHERE {ROW} >= {start:d} AND {ROW} < {end:d}{more}"
        return connection.execute(query).fetchall()
