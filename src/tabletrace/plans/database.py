"""The locked-down DuckDB database that holds the tables in use."""

import os
import secrets
import shutil
import tempfile
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path

import duckdb

from tabletrace.plans.alarms import Alarms
from tabletrace.plans.sql import string
from tabletrace.tables.table import ROW, Table, numbered


@dataclass
class Held:
    """A table's place in the database."""

    name: str
    cells: int
    users: int = 0
    loaded: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)
    facts: dict[str, list[tuple[object, ...]]] = field(default_factory=dict)
    """The results of queries that depend on nothing but this table."""


class Database:
    def __init__(
        self, memory_limit: str, threads: int | None, warm_cells: int, warm_tables: int, disabled_optimizers: str = ""
    ) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="tabletrace-")).resolve()
        self._remove_folder = weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._warm_cells, self._warm_tables = warm_cells, warm_tables
        self._held: OrderedDict[str, Held] = OrderedDict()
        self._numbers = count(1)
        self._lock = threading.Lock()
        self.alarms = Alarms()
        self._tuning: dict[str, str | int] = {"memory_limit": memory_limit, "disabled_optimizers": disabled_optimizers}
        self._tuning |= {"threads": threads} if threads else {}

    @cached_property
    def _root(self) -> duckdb.DuckDBPyConnection:
        """Opened on first use, under the lock, since a process may never need it."""
        root = duckdb.connect(
            config={
                **self._tuning,
                "temp_directory": str(self._folder / "spill"),
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "allow_community_extensions": False,
                "allow_persistent_secrets": False,
                # One query's internal error must not end the database that every job shares.
                "disable_database_invalidation": True,
                "python_enable_replacements": False,
            }
        )
        # The one folder that DuckDB may touch is our own, and a file is in it only while it is read or written.
        root.execute(
            f"SET allowed_directories = [{string(str(self._folder))}]; SET max_temp_directory_size = '20GB';"
            "SET enable_external_file_cache = false; SET GLOBAL TimeZone = 'UTC';"
            "SET enable_external_access = false; SET lock_configuration = true"
        )
        return root

    def cursor(self) -> duckdb.DuckDBPyConnection:
        with self._lock:
            return self._root.cursor()

    def hold(self, table: Table) -> Held:
        """Keeps a table from being dropped until it is released."""
        with self._lock:
            if table.content_hash not in self._held:
                cells = table.schema.row_count * len(table.columns)
                self._held[table.content_hash] = Held(f"table_{next(self._numbers)}", cells)
            self._held.move_to_end(table.content_hash)
            held = self._held[table.content_hash]
            held.users += 1
            self._drop_coldest()
            return held

    def release(self, held: Held) -> None:
        with self._lock:
            held.users -= 1

    def load(self, table: Table, held: Held, execute: Callable[[str], object]) -> None:
        with self.passing_file() as link:
            try:
                # DuckDB follows a symbolic link out of the folder, and then refuses it.
                os.link(table.path.resolve(), link)
            except OSError:
                shutil.copyfile(table.path, link)
            fields = ", ".join([ROW, *table.fields])
            execute(f"CREATE OR REPLACE TABLE {held.name} AS SELECT {fields} FROM {numbered(string(str(link)))}")
        held.loaded = True

    @contextmanager
    def passing_file(self) -> Iterator[Path]:
        """A new name for a Parquet file that DuckDB may read or write, which is removed when the block ends."""
        self._folder.mkdir(mode=0o700, exist_ok=True)
        path = self._folder / f"{secrets.token_hex()}.parquet"
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def close(self) -> None:
        if "_root" in vars(self):
            self._root.close()
        self._remove_folder()

    def _drop_coldest(self) -> None:
        cells = sum(held.cells for held in self._held.values())
        for content_hash, held in list(self._held.items()):
            if cells <= self._warm_cells and len(self._held) <= self._warm_tables:
                return
            if not held.users:
                self._root.execute(f"DROP TABLE IF EXISTS {held.name}")
                del self._held[content_hash]
                cells -= held.cells
