"""Parquet. Its values are printed and typed again, so a Parquet file gives the same table as its CSV twin."""

from collections.abc import Iterator
from dataclasses import dataclass

import duckdb

from tabletrace.tables.database import Connection, bulk_connection, file_literal
from tabletrace.tables.errors import TableError
from tabletrace.tables.grid import Figure, Grid, Row, Upload, raw_field
from tabletrace.tables.kinds.kind import Conventions
from tabletrace.tables.readers.arrow_zones import ColumnPath, local_times, offset_minutes, with_offset

PARQUET_MARK = b"PAR1"
_CELLS_IN_MEMORY = 100_000


@dataclass(frozen=True)
class _ParquetBulk:
    upload: Upload
    query: str
    width: int
    most_rows: int
    head_rows: int
    tail: list[Row]

    def relation(self, first_row: int) -> str:
        return f"({self.query})" if first_row <= 1 else f"({self.query} OFFSET {first_row - 1})"

    def later_rows(self) -> Iterator[Row]:
        with bulk_connection(self.upload.new_path(), self.upload.limits.max_memory_bytes // 4) as connection:
            connection.execute(f"{self.query} OFFSET {self.head_rows}")
            while rows := connection.fetchmany(2048):
                yield from ([cell or "" for cell in row] for row in rows)


def read_parquet(upload: Upload) -> Grid:
    try:
        return _read(upload)
    except duckdb.OutOfMemoryException as error:
        raise upload.too_heavy() from error
    except (duckdb.Error, UnicodeError) as error:
        raise TableError("truncated_file", "The Parquet file is truncated or damaged.") from error


def _read(upload: Upload) -> Grid:
    limits, path = upload.limits, file_literal(upload.path)
    source = f"read_parquet({path}, hive_partitioning = false)"
    with bulk_connection(upload.new_path(), limits.max_memory_bytes // 2) as connection:
        [(size,)] = connection.execute(f"SELECT sum(total_uncompressed_size) FROM parquet_metadata({path})").fetchall()
        limits.check_decompressed(size or 0)
        [(count,)] = connection.execute(f"SELECT count(*) FROM {source}").fetchall()
        limits.check_rows(count)
        relation = connection.sql(f"FROM {source}")
        leaves = [
            leaf
            for name, type in zip(relation.columns, relation.types, strict=True)
            for leaf in _leaves((name,), type)
            if not name.startswith("__index_level_")
        ]
        limits.check_columns(len(leaves))
        local = local_times(connection, path, [leaf for leaf, type in leaves if type == "timestamp with time zone"])
        local |= _told_apart(connection, source, local)
        fields = [_printed(leaf, type, local.get(leaf, "{}")) for leaf, type in leaves]
        query = f"SELECT {', '.join(f'{sql} AS {raw_field(index)}' for index, sql in enumerate(fields))} FROM {source}"
        lengths = ", ".join(
            f"max(length({sql}))" for sql, (_, type) in zip(fields, leaves, strict=True) if type in _LONG
        )
        if lengths:
            limits.check_cell(
                max(length or 0 for length in connection.execute(f"SELECT {lengths} FROM {source}").fetchall()[0])
            )
        # Reading every page here tells a damaged file from a fault in the steps that follow.
        connection.execute(f"SELECT max(hash(COLUMNS(*))) FROM {source}")
        head_rows = max(_CELLS_IN_MEMORY // len(leaves), 200)
        head = connection.execute(f"{query} LIMIT {head_rows}").fetchall()
    kinds = [Figure if type in ("double", "float", "decimal") else str for _, type in leaves]
    rows = [[kind(cell or "") for kind, cell in zip(kinds, row, strict=True)] for row in head]
    return Grid(
        [[".".join(path) for path, _ in leaves], *rows],
        _ParquetBulk(upload, query, len(leaves), count, head_rows, []) if count > head_rows else None,
        header_rows=1,
        conventions=Conventions(likely_decimal_comma=False),
    )


_LONG = ("varchar", "blob", "list", "map")


def _leaves(path: tuple[str, ...], type: duckdb.sqltypes.DuckDBPyType) -> Iterator[tuple[tuple[str, ...], str]]:
    if type.id != "struct":
        yield path, type.id
        return
    for name, child in type.children:
        assert isinstance(child, duckdb.sqltypes.DuckDBPyType)
        yield from _leaves((*path, name), child)


def _told_apart(connection: Connection, source: str, local: dict[ColumnPath, str]) -> dict[ColumnPath, str]:
    """Where the times of day have several offsets, SQL that writes each with its own, so that none is lost."""
    offsets: dict[ColumnPath, list[int]] = {}
    for path, time in local.items():
        minutes, clock = (sql.replace("{}", _column(path)) for sql in (offset_minutes("{}", time), f"{time}::TIME"))
        survey = f"SELECT [min({minutes}), max({minutes})] FROM {source} HAVING max({clock}) > TIME '00:00'"
        if ends := connection.execute(survey).fetchone():
            offsets[path] = ends[0]
    are_mixed = len({minutes for ends in offsets.values() for minutes in ends}) > 1
    return {path: with_offset("{}", local[path]) for path in offsets if are_mixed}


def _column(path: ColumnPath) -> str:
    return ".".join('"' + name.replace('"', '""') + '"' for name in path)


def _printed(path: ColumnPath, type: str, local: str) -> str:
    column = local.replace("{}", _column(path))
    if type == "interval":
        column = f"'PT' || epoch({column}) || 'S'"
    return f"nullif(CAST({column} AS VARCHAR), '')"
