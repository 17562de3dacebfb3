"""Connections and transactions, on SQLite or PostgreSQL. Everything here blocks."""

import select
import sqlite3
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.pool import ConnectionPoolEntry

from tabletrace.settings import Settings
from tabletrace.store.disk import Reserve, is_disk_full

OUTAGE = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError)
"""The errors that mean that the database is away or too busy, rather than that the statement is wrong."""

AnyRow = sa.Row[*tuple[Any, ...]]

_SQLITE_TIMEOUT_SECONDS = 30
_TRUSTED_SECONDS = 2
_FULL_SECONDS = 60
# Without the keepalives, a query to a host that has vanished waits for a quarter of an hour.
_POSTGRES_DEFAULTS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 3,
    "keepalives_count": 3,
    "tcp_user_timeout": 20_000,
}


class Database:
    def __init__(self, url: str) -> None:
        address = sa.make_url(url)
        self.is_sqlite = address.get_backend_name() == "sqlite"
        self.description = address.set(query={}).render_as_string(hide_password=True)
        connect_args: dict[str, int | None]
        if self.is_sqlite:
            connect_args = {"timeout": _SQLITE_TIMEOUT_SECONDS}
        else:
            address = address.set(drivername="postgresql+psycopg")
            connect_args = {name: value for name, value in _POSTGRES_DEFAULTS.items() if name not in address.query}
            # A pooler gives each transaction to any server connection, so nothing may be kept in a session.
            connect_args["prepare_threshold"] = None
        self._engine = sa.create_engine(
            address,
            connect_args=connect_args,
            pool_size=10,
            max_overflow=10,
            pool_use_lifo=True,
            # Parameters hold questions and cells, which must not reach a log inside an error.
            hide_parameters=True,
        )
        if self.is_sqlite:
            sa.event.listen(self._engine, "connect", _prepare_sqlite)
            self._reader = self._engine
        else:
            sa.event.listen(self._engine, "checkout", self._check_alive)
            sa.event.listen(self._engine, "handle_error", _as_outage)
            sa.event.listen(self._engine, "handle_error", self._note_full)
            self._reader = self._engine.execution_options(isolation_level="AUTOCOMMIT")
        self._sqlite_writer = threading.Lock()
        self._reserve = Reserve(Path(address.database)) if self.is_sqlite and address.database else None
        self._full_until = 0.0

    @classmethod
    def from_settings(cls, settings: Settings) -> "Database":
        if settings.database_url is not None:
            return cls(settings.database_url.get_secret_value())
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return cls(sa.URL.create("sqlite", database=str(settings.data_dir / "tabletrace.db")).render_as_string())

    def reading(self) -> AbstractContextManager[sa.Connection]:
        """A connection on which each statement sees what has been committed by then."""
        return self._reader.connect()

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction, committed unless its block raises."""
        if not self.is_sqlite:
            with self._engine.begin() as connection:
                # A process that froze or was cut off would otherwise keep its job's row locked for good.
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '30s'")
                yield connection
            return
        # SQLite waits for another writer by sleeping, so the threads of one process queue here instead. It also
        # refuses at once to turn a read into a write after another commit, which IMMEDIATE rules out.
        with self._sqlite_writer, self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def writing_once(self) -> AbstractContextManager[sa.Connection]:
        """For a write that needs no transaction, which PostgreSQL then takes in one round trip and not four."""
        return self.writing() if self.is_sqlite else self._reader.connect()

    def making_room(self) -> AbstractContextManager[None]:
        """For work that must go on when the disk is full: deleting, and starting up."""
        return self._reserve.lent() if self._reserve else nullcontext()

    def has_room(self) -> bool:
        """Also keeps up SQLite's reserve. PostgreSQL tells of its disk only by refusing a write."""
        return self._reserve.fill() if self._reserve else time.monotonic() >= self._full_until

    def _note_full(self, context: sa.engine.ExceptionContext) -> None:
        if is_disk_full(context.sqlalchemy_exception or context.original_exception):
            self._full_until = time.monotonic() + _FULL_SECONDS

    def ping(self) -> None:
        with self.reading() as connection:
            connection.execute(sa.select(1))

    def close(self) -> None:
        self._engine.dispose()

    def _check_alive(self, connection: Any, record: ConnectionPoolEntry, _proxy: object) -> None:
        """SQLAlchemy's `pool_pre_ping`, spared for a connection that was used just now and has not been hung up."""
        last_used, record.info["used"] = record.info.get("used", 0), time.monotonic()
        dialect = self._engine.dialect
        try:
            if time.monotonic() - last_used > _TRUSTED_SECONDS or _has_spoken(connection.fileno()):
                dialect.do_ping(connection)
        except dialect.loaded_dbapi.Error:
            raise sa.exc.InvalidatePoolError from None


def _has_spoken(socket: int) -> bool:
    """An idle connection has something to read only when the server is ending it."""
    if sys.platform == "win32":
        return bool(select.select([socket], [], [], 0)[0])
    poll = select.poll()
    poll.register(socket, select.POLLIN)
    return bool(poll.poll(0))


def _as_outage(context: sa.engine.ExceptionContext) -> Exception | None:
    """A lost connection is an outage, whatever class the driver gives the server's last words."""
    if context.is_disconnect and isinstance(context.sqlalchemy_exception, sa.exc.InternalError):
        return sa.exc.OperationalError(None, None, context.original_exception, connection_invalidated=True)
    return None


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None
    connection.execute("PRAGMA foreign_keys = ON")
    # Otherwise deleted cells stay readable in the file's free pages.
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute(f"PRAGMA journal_size_limit = {2**25}")
    # So that a deletion gives its room back to the disk. Only a new database can be told to.
    if connection.execute("PRAGMA page_count").fetchone() == (0,):
        connection.execute("PRAGMA auto_vacuum = FULL")
    give_up = time.monotonic() + _SQLITE_TIMEOUT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            # The first switch to WAL ignores the busy timeout when two processes make it together.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                raise
            time.sleep(0.02)
