"""One read-only connection to a source, with every driver's error turned into a `SourceError`."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from types import ModuleType

import psycopg
import pymysql
import sqlalchemy as sa

from tabletrace.settings import Settings
from tabletrace.sources.addresses import Address, File, Server
from tabletrace.sources.dialects import mysql, postgresql, sqlite
from tabletrace.sources.dialects.dialect import Dialect, Line
from tabletrace.sources.dialects.postgresql_line import PostgreSQLLine
from tabletrace.sources.errors import SourceError, SourceUnreachable, not_live, own_database
from tabletrace.sources.watch import Watch

DRIVER_ERRORS = (psycopg.Error, pymysql.Error, sqlite3.Error, sa.exc.SQLAlchemyError)
_MESSAGE_CHARACTERS = 500


@contextmanager
def visit(address: Address, settings: Settings, watch: Watch) -> Iterator[Dialect]:
    """Keep the service's own database out of the block, or its errors will be taken for the source's."""
    connected = False
    errors: tuple[type[Exception], ...] = (*DRIVER_ERRORS, *(_trino().ERRORS if address.kind == "trino" else ()))
    caught: tuple[type[Exception], ...] = (*errors, OSError)
    try:
        with watch.running(), _connect(address, settings, watch) as dialect:
            if dialect.is_own_database():
                raise own_database()
            connected = True
            yield dialect
    except caught as error:
        watch.check()
        if not connected:
            raise _unreachable(address, error) from None
        if not isinstance(error, errors):
            raise
        raise SourceError("source_query_failed", f"The source answered: {_message(address, error)}") from None


def open_line(server: Server, settings: Settings, watch: Watch) -> Line:
    """A connection for live queries."""
    if server.kind == "trino":
        line: Line = _trino().open_line(server, settings.source_ca_file, watch)
        return line
    if server.kind != "postgresql":
        raise not_live(server.kind)
    try:
        return PostgreSQLLine(server, settings.source_ca_file, watch)
    except (psycopg.Error, OSError) as error:
        watch.check()
        raise _unreachable(server, error) from None


def _trino() -> ModuleType:
    try:
        return import_module("tabletrace.sources.dialects.trino")
    except ModuleNotFoundError:
        detail = "Trino's driver is not installed. The operator adds it with the extra `trino`."
        raise SourceError("source_driver_missing", detail) from None


def _unreachable(address: Address, error: BaseException) -> SourceUnreachable:
    return SourceUnreachable("source_unreachable", f"Could not open {address.location}: {_message(address, error)}")


def _connect(address: Address, settings: Settings, watch: Watch) -> AbstractContextManager[Dialect]:
    if isinstance(address, File):
        return sqlite.connect(address, watch)
    if address.kind == "postgresql":
        return postgresql.connect(address, settings.source_ca_file, watch)
    dialect = _trino() if address.kind == "trino" else mysql
    connecting: AbstractContextManager[Dialect] = dialect.connect(address, settings.source_ca_file, watch)
    return connecting


def _message(address: Address, error: BaseException) -> str:
    if isinstance(error, sa.exc.DBAPIError) and error.orig is not None:
        error = error.orig
    text = str(error.args[-1] if isinstance(error, pymysql.Error) and error.args else error)
    return address.without_credentials(text.strip().partition("\n")[0] or type(error).__name__)[:_MESSAGE_CHARACTERS]
