"""SQLite. A column may hold anything, so its declared type is only a hint."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

import sqlalchemy as sa

from tabletrace.sources.addresses import File
from tabletrace.sources.dialects.dialect import CONNECT_SECONDS, OWN_TABLES, Family, RemoteColumn, Rows, adopted
from tabletrace.sources.watch import Watch

# By a part of the declared type; the first that fits.
_FAMILIES: dict[str, Family] = {
    "BOOL": "boolean",
    "DATETIME": "datetime",
    "TIMESTAMP": "datetime",
    "DATE": "date",
    "INT": "integer",
    **dict.fromkeys(("CHAR", "CLOB", "TEXT"), "text"),
    **dict.fromkeys(("REAL", "FLOA", "DOUB", "DEC", "NUM", "MONEY"), "float"),
}
_LONGEST_VALUE_BYTES = 2**26
_STEPS_BETWEEN_LOOKS = 100_000


@contextmanager
def connect(file: File, watch: Watch) -> Iterator["SQLite"]:
    timeout = min(CONNECT_SECONDS, watch.seconds)
    with closing(sqlite3.connect(f"{file.path.as_uri()}?mode=ro", uri=True, timeout=timeout)) as driver:
        driver.text_factory = lambda data: data.decode(errors="replace")
        driver.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        driver.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE_BYTES)
        driver.set_progress_handler(watch.has_ended, _STEPS_BETWEEN_LOOKS)
        driver.set_authorizer(_authorize)
        driver.execute("PRAGMA query_only = ON")
        driver.execute("PRAGMA trusted_schema = OFF")
        with adopted("sqlite://", driver) as connection:
            driver.execute("BEGIN")
            yield SQLite(connection, driver)


def _authorize(action: int, _first: str | None, name: str | None, _database: str | None, _view: str | None) -> int:
    """Both functions make SQLite run native code of the caller's choice."""
    is_native = action == sqlite3.SQLITE_FUNCTION and name in ("load_extension", "fts3_tokenizer")
    return sqlite3.SQLITE_DENY if is_native else sqlite3.SQLITE_OK


class SQLite:
    def __init__(self, connection: sa.Connection, driver: sqlite3.Connection) -> None:
        self.connection = connection
        self._driver = driver

    def is_own_database(self) -> bool:
        return {name for (name,) in self._driver.execute("SELECT name FROM sqlite_master")}.issuperset(OWN_TABLES)

    def use_utc(self) -> None:
        """SQLite has no time zone of its own."""

    def check(self, query: str) -> None:
        """The connection itself refuses all that a query must not do."""

    def granted(self, schema: str | None, table: str) -> list[str] | None:
        return None

    @contextmanager
    def rows(self, query: str, table: str | None) -> Iterator[Rows]:
        declared = dict(self._driver.execute("SELECT name, type FROM pragma_table_xinfo(?)", [table]))
        with closing(self._driver.execute(query)) as cursor:
            names = [column[0] for column in cursor.description or ()]
            yield Rows(
                [RemoteColumn(name, _family(declared.get(name, "")), is_loose=True, may_fold=True) for name in names],
                cursor.fetchmany,
            )


def _family(declared: str) -> Family:
    return next((family for part, family in _FAMILIES.items() if part in declared.upper()), "unknown")
