"""The DuckDB databases in which files are converted. They run only SQL that this package writes."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TypeVar

import duckdb

Connection = duckdb.DuckDBPyConnection

OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}

_BAND = 100
_Column = TypeVar("_Column")


def literal(text: str | Path) -> str:
    """Text as an SQL string."""
    return "'" + str(text).replace("'", "''").replace("\0", "") + "'"


def file_literal(path: Path) -> str:
    """A path for a DuckDB reader, which would take `*`, `?` and `[` for a pattern."""
    return literal("".join(f"[{character}]" if character in "*?[" else character for character in str(path)))


def in_bands(columns: Sequence[_Column]) -> list[Sequence[_Column]]:
    """A few at a time, since the time that DuckDB takes to plan a query grows with the square of its columns."""
    return [columns[start : start + _BAND] for start in range(0, len(columns), _BAND)]


@cache
def _shared(_process_id: int) -> Connection:
    # Keyed by process, because a database does not survive a fork.
    return duckdb.connect(config={**OFFLINE, "threads": 1, "temp_directory": ""})


def light_connection() -> Connection:
    """A connection for small work. Opening a database of its own would take longer than reading a small file."""
    return _shared(os.getpid()).cursor()


@contextmanager
def bulk_connection(spill: Path, memory_bytes: int) -> Iterator[Connection]:
    """A database for one large table, which makes the folder `spill` when its memory runs out."""
    config: dict[str, str | bool | int | float | list[str]] = {
        **OFFLINE,
        "memory_limit": f"{memory_bytes}B",
        "temp_directory": str(spill),
        "threads": min(os.cpu_count() or 1, 8),
    }
    with duckdb.connect(config=config) as connection:
        connection.execute(
            "SET enable_progress_bar = true; SET enable_progress_bar_print = false; SET progress_bar_time = 0"
        )
        yield connection
