"""One read-only connection to a source, with every driver's error turned into a `SourceError`."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import psycopg
import pymysql
import sqlalchemy as sa

from tabletrace.settings import Settings
from tabletrace.sources.addresses import Address, File
from tabletrace.sources.dialects import mysql, postgresql, sqlite
from tabletrace.sources.dialects.dialect import Dialect
from tabletrace.sources.errors import SourceError, SourceUnreachable, own_database
from tabletrace.sources.watch import Watch

DRIVER_ERRORS = (psycopg.Error, pymysql.Error, sqlite3.Error, sa.exc.SQLAlchemyError)
_MESSAGE_CHARACTERS = 500


@contextmanager
def visit(address: Address, settings: Settings, watch: Watch) -> Iterator[Dialect]:
    """Keep the service's own database out of the block, or its errors will be taken for the source's."""
    connected = False
    try:
        with watch.running(), _connect(address, settings, watch) as dialect:
            if dialect.is_own_database():
                raise own_database()
            connected = True
            yield dialect
    except (*DRIVER_ERRORS, OSError) as error:
        watch.check()
        if connected and isinstance(error, OSError):
            raise
        message = address.without_credentials(_message(error))[:_MESSAGE_CHARACTERS]
        if connected:
            raise SourceError("source_query_failed", f"The source answered: {message}") from None
        raise SourceUnreachable("source_unreachable", f"Could not open {address.location}: {message}") from None


def _connect(address: Address, settings: Settings, watch: Watch) -> AbstractContextManager[Dialect]:
    if isinstance(address, File):
        return sqlite.connect(address, watch)
    if address.kind == "postgresql":
        return postgresql.connect(address, settings.source_ca_file, watch)
    return mysql.connect(address, settings.source_ca_file, watch)


def _message(error: BaseException) -> str:
    if isinstance(error, sa.exc.DBAPIError) and error.orig is not None:
        error = error.orig
    text = str(error.args[-1] if isinstance(error, pymysql.Error) and error.args else error)
    return text.strip().partition("\n")[0] or type(error).__name__
