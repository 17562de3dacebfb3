"""MySQL and MariaDB. The driver sends one statement at a time, and gives the server none of this machine's files."""

import re
import socket
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pymysql
import sqlalchemy as sa
from pymysql.constants import ER, FIELD_TYPE
from pymysql.cursors import SSCursor

from tabletrace.sources.addresses import Server
from tabletrace.sources.dialects.dialect import CONNECT_SECONDS, Family, RemoteColumn, Rows, adopted
from tabletrace.sources.errors import query_refused
from tabletrace.sources.watch import Watch

_FAMILIES: dict[int, Family] = {
    **dict.fromkeys((FIELD_TYPE.TINY, FIELD_TYPE.SHORT, FIELD_TYPE.INT24, FIELD_TYPE.LONG), "integer"),
    **dict.fromkeys((FIELD_TYPE.LONGLONG, FIELD_TYPE.YEAR, FIELD_TYPE.BIT), "integer"),
    **dict.fromkeys((FIELD_TYPE.FLOAT, FIELD_TYPE.DOUBLE), "float"),
    FIELD_TYPE.NEWDECIMAL: "decimal",
    FIELD_TYPE.DATE: "date",
    FIELD_TYPE.DATETIME: "datetime",
    FIELD_TYPE.TIMESTAMP: "instant",
    FIELD_TYPE.TIME: "duration",
}
_NO_FIXED_SCALE = 31
_ZONE = "SELECT IF(@@time_zone = 'SYSTEM', @@system_time_zone, @@time_zone)"
_GRANTED = """
    SELECT column_name FROM information_schema.columns
    WHERE table_schema = coalesce(%s, database()) AND table_name = %s AND privileges LIKE '%%select%%'
    ORDER BY ordinal_position
"""
# A read-only transaction allows all of these. The last two are a comment that runs, and a hint that sets variables.
_EFFECTFUL = re.compile(r"(?<![a-z_])(?:outfile|dumpfile|load_file|get_lock|sys_exec|sys_eval)\b|/\*m?!|/\*\+", re.I)


@contextmanager
def connect(server: Server, ca_file: Path | None, watch: Watch) -> Iterator["MySQL"]:
    driver = pymysql.Connection(
        host=server.host,
        port=server.port,
        database=server.database,
        user=server.user,
        password=server.password.encode(),
        ssl=_tls(server.ssl_mode, ca_file),
        ssl_disabled=server.ssl_mode == "disable",
        local_infile=False,
        program_name="tabletrace",
        defer_connect=True,
    )
    with (
        socket.create_connection((server.host, server.port), CONNECT_SECONDS) as line,
        watch.cutting_socket(line.fileno()),
    ):
        driver.connect(line)
        with adopted("mysql+pymysql://", driver) as connection:
            if getattr(connection.dialect, "is_mariadb", False):
                limit = f"max_statement_time = {watch.server_seconds:f}"
            else:
                limit = f"max_execution_time = {round(watch.server_seconds * 1000)}"
            # As the server has them, these two may cut the result, or a cell of it, short without an error.
            whole = f"sql_select_limit = {2**64 - 1}, group_concat_max_len = {2**30}"
            connection.exec_driver_sql(f"SET SESSION {limit}, {whole}")
            connection.exec_driver_sql("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            connection.exec_driver_sql("START TRANSACTION READ ONLY")
            yield MySQL(connection, driver)


def _tls(mode: str, ca_file: Path | None) -> ssl.SSLContext | None:
    """With none, the driver encrypts if the server can."""
    if mode in ("disable", "prefer"):
        return None
    context = ssl.create_default_context(cafile=ca_file)
    context.check_hostname = mode == "verify-full"
    context.verify_mode = ssl.CERT_NONE if mode == "require" else ssl.CERT_REQUIRED
    return context


class MySQL:
    def __init__(self, connection: sa.Connection, driver: Any) -> None:
        self.connection = connection
        self._driver = driver

    def is_own_database(self) -> bool:
        """The service keeps its data only in PostgreSQL or SQLite."""
        return False

    def use_utc(self) -> None:
        self.connection.exec_driver_sql("SET time_zone = '+00:00'")

    def check(self, query: str) -> None:
        if found := _EFFECTFUL.search(query):
            raise query_refused(f"A query cannot hold {found[0]}, even in a string or a comment.")

    def granted(self, schema: str | None, table: str) -> list[str] | None:
        name = ".".join("`" + part.replace("`", "``") + "`" for part in (schema, table) if part)
        with self._driver.cursor() as cursor:
            try:
                cursor.execute(f"SELECT * FROM {name} LIMIT 0")
            except pymysql.OperationalError as error:
                if error.args[0] not in (ER.TABLEACCESS_DENIED_ERROR, ER.COLUMNACCESS_DENIED_ERROR):
                    raise
                cursor.execute(_GRANTED, [schema, table])
                return [column for (column,) in cursor]
        return None

    @contextmanager
    def rows(self, query: str, table: str | None) -> Iterator[Rows]:
        zone = self.connection.exec_driver_sql(_ZONE).scalar_one()
        decoders = self._driver.decoders
        self._driver.decoders = {FIELD_TYPE.BIT: lambda bits: int.from_bytes(bits) if isinstance(bits, bytes) else bits}
        cursor = self._driver.cursor(SSCursor)
        try:
            cursor.execute(query)
            yield Rows([_field(column, zone) for column in cursor.description or ()], cursor.fetchmany)
        finally:
            self._driver.decoders = decoders
            # The driver has no way to abandon a result: left alone, it reads every remaining row when collected.
            cursor.connection = None
            if self._driver._result is not None:
                self._driver._result.unbuffered_active = False


def _field(column: Sequence[Any], zone: str) -> RemoteColumn:
    name, type, _, length, _, scale, _ = column
    if type in (FIELD_TYPE.TINY, FIELD_TYPE.BIT) and length == 1:
        return RemoteColumn(name, "boolean", is_loose=True)
    if type == FIELD_TYPE.NEWDECIMAL and scale == 0:
        return RemoteColumn(name, "integer")
    is_abridged = type == FIELD_TYPE.FLOAT and scale >= _NO_FIXED_SCALE
    family = _FAMILIES.get(type, "text")
    return RemoteColumn(name, family, is_abridged=is_abridged, may_fold=family == "text", zone=zone)
