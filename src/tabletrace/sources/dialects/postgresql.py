"""PostgreSQL. Rows come through a server-side cursor, which can hold nothing but one SELECT."""

import os
import re
import ssl
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg.types.string import TextLoader

from tabletrace.sources.addresses import Server
from tabletrace.sources.dialects.dialect import CONNECT_SECONDS, OWN_TABLES, Family, RemoteColumn, Rows, adopted
from tabletrace.sources.errors import query_refused
from tabletrace.sources.watch import Watch
from tabletrace.tables.live import LiveColumn

_FAMILIES: dict[str, Family] = {
    **dict.fromkeys(("int2", "int4", "int8", "oid"), "integer"),
    **dict.fromkeys(("float4", "float8"), "float"),
    **dict.fromkeys(("numeric", "money"), "decimal"),
    "bool": "boolean",
    "date": "date",
    "timestamp": "datetime",
    "timestamptz": "instant",
    "time": "clock",
    "interval": "duration",
}
_TYPE_NAMES = {info.oid: info.name for info in psycopg.postgres.types}
_HARMLESS = ("random", "clock_timestamp", "timeofday", "gen_random_uuid", "pg_sleep")
# These extensions' functions are marked stable, yet run a query that is given as text.
_RUN_TEXT = ("crosstab", "crosstab2", "crosstab3", "crosstab4", "connectby", "xpath_table")
_EFFECTFUL = """
    SELECT DISTINCT proname::text FROM pg_catalog.pg_proc
    WHERE (provolatile = 'v' OR proname = ANY(%s)) AND proname <> ALL(%s) AND strpos(lower(%s), lower(proname)) > 0
        AND prorettype NOT IN ('trigger'::regtype, 'tsm_handler'::regtype)
"""
_OWN = "SELECT 1 FROM pg_catalog.pg_class WHERE relname = ANY(%s) GROUP BY relnamespace HAVING count(*) = %s"
_FOLDING_TYPES = """
    SELECT oid FROM pg_catalog.pg_type WHERE typname = 'citext' OR typname IN ('text', 'varchar', 'bpchar')
        AND EXISTS (SELECT FROM pg_catalog.pg_collation WHERE NOT collisdeterministic)
"""
# A domain counts as the type under it. A table's unique index says nothing of the rows that it inherits.
_COLUMNS = """
    SELECT n.nspname::text, a.attname::text, pg_catalog.has_column_privilege(c.oid, a.attnum, 'SELECT'),
        CASE WHEN b.typname = 'numeric' AND greatest(a.atttypmod, t.typtypmod) %% 65536 = 4 THEN 'whole decimal'
            ELSE b.typname::text END,
        NOT (c.relkind = 'r' AND c.relhassubclass) AND EXISTS (
            SELECT FROM pg_catalog.pg_index i WHERE i.indrelid = c.oid AND i.indisunique AND i.indisvalid
                AND i.indnkeyatts = 1 AND i.indkey[0] = a.attnum AND i.indpred IS NULL
        ),
        a.attcollation NOT IN (0, 100)
    FROM pg_catalog.pg_class c
    JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
    JOIN pg_catalog.pg_type b ON b.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
    WHERE c.oid = pg_catalog.to_regclass(concat_ws('.', quote_ident(%s), quote_ident(%s)))
    ORDER BY a.attnum
"""
_NOWHERE = str(Path(os.devnull, "none"))


def open_driver(server: Server, ca_file: Path | None) -> psycopg.Connection[Any]:
    """Each of its transactions is read-only, and sees one snapshot."""
    # Each credential is stated, or libpq would offer the service's: PGPASSWORD, ~/.pgpass, a certificate, Kerberos.
    with _trusted(server.ssl_mode, ca_file) as roots:
        driver = psycopg.connect(
            host=server.host,
            hostaddr="",
            port=server.port,
            dbname=server.database,
            user=server.user,
            password=server.password,
            passfile=_NOWHERE,
            sslmode=server.ssl_mode,
            sslrootcert=roots,
            sslcertmode="disable",
            gssencmode="disable",
            require_auth="!gss,!sspi",
            options="",
            client_encoding="utf8",
            application_name="tabletrace",
            connect_timeout=CONNECT_SECONDS,
            prepare_threshold=None,
        )
    driver.read_only = True
    driver.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
    return driver


def configure(driver: psycopg.Connection[Any], watch: Watch, **more: str) -> None:
    """For this transaction alone, since a pooler passes the session on to others."""
    session = {
        "statement_timeout": str(round(watch.server_seconds * 1000)),
        "DateStyle": "ISO",
        "IntervalStyle": "postgres",
        "extra_float_digits": "1",
        **more,
    }
    driver.execute(
        "SELECT pg_catalog.set_config(name, value, true) FROM unnest(%s::text[], %s::text[]) AS s(name, value)",
        [list(session), list(session.values())],
    )


def is_own_database(driver: psycopg.Connection[Any]) -> bool:
    return driver.execute(_OWN, [list(OWN_TABLES), len(OWN_TABLES)]).fetchone() is not None


@contextmanager
def connect(server: Server, ca_file: Path | None, watch: Watch) -> Iterator["PostgreSQL"]:
    with (
        closing(driver := open_driver(server, ca_file)),
        watch.cutting_socket(driver.fileno()),
        adopted("postgresql+psycopg://", driver, use_native_hstore=False) as connection,
    ):
        configure(driver, watch, cursor_tuple_fraction="1")
        yield PostgreSQL(connection, driver)


@contextmanager
def _trusted(mode: str, ca_file: Path | None) -> Iterator[str]:
    """libpq's `sslrootcert`.

    Its own `system` would look where the OpenSSL in psycopg's wheel was built, and it reads no folder. So it gets a
    file with the certificates that Python's OpenSSL trusts.
    """
    if not mode.startswith("verify"):
        yield _NOWHERE
    elif ca_file or mode == "verify-ca":
        # libpq refuses verify-ca with `system`, since anyone can get some certificate from a public authority.
        yield str(ca_file or "system")
    else:
        paths = ssl.get_default_verify_paths()
        files = [Path(paths.cafile)] if paths.cafile else []
        files += Path(paths.capath).glob("[0-9a-f]" * 8 + ".[0-9]") if paths.capath else ()
        with NamedTemporaryFile(suffix=".pem") as bundle:
            bundle.writelines(file.read_bytes() + b"\n" for file in files if os.access(file, os.R_OK))
            bundle.flush()
            yield bundle.name


class PostgreSQL:
    def __init__(self, connection: sa.Connection, driver: psycopg.Connection[Any]) -> None:
        self.connection = connection
        self._driver = driver

    def is_own_database(self) -> bool:
        return is_own_database(self._driver)

    def use_utc(self) -> None:
        self._driver.execute("SET LOCAL TIME ZONE 'UTC'")

    def check(self, query: str) -> None:
        """A read-only transaction still lets a function read files, end sessions, or write through a new connection.

        The text is searched as it is, strings and comments included, so nothing rests on parsing it as the server does.
        """
        if re.search(r'(?i)u&"', query):
            raise query_refused('A query cannot spell a name with escapes, as U&"…" does.')
        for (name,) in self._driver.execute(_EFFECTFUL, [list(_RUN_TEXT), list(_HARMLESS), query]):
            word = re.escape(name)
            # `(argument).name` is a call too, and a comment may stand on either side of the name.
            called = rf'(?<![a-z_]){word}"?\s*(?:\(|/\*|--)|(?:\.|\*/|--.*[\r\n])\s*"?{word}(?!\w)'
            if re.search(called, query, re.IGNORECASE):
                raise query_refused(
                    f"A query cannot call {name}, which may have side effects. If it has none, mark it STABLE or "
                    "put the query in a view."
                )

    def granted(self, schema: str | None, table: str) -> list[str] | None:
        columns = self._driver.execute(_COLUMNS, [schema, table]).fetchall()
        granted = [name for _, name, is_granted, *_ in columns if is_granted]
        return granted if len(granted) < len(columns) else None

    def describe(self, schema: str | None, table: str) -> tuple[tuple[str, ...], list[LiveColumn]]:
        found = self._driver.execute(_COLUMNS, [schema, table]).fetchall()
        columns = [
            LiveColumn(name=name, type=type, is_unique=is_unique, has_own_collation=is_collated)
            for _, name, is_granted, type, is_unique, is_collated in found
            if is_granted and type != "bytea"
        ]
        return (found[0][0] if found else "", table), columns

    @contextmanager
    def rows(self, query: str, table: str | None) -> Iterator[Rows]:
        [(cents, zone)] = self._driver.execute("SELECT scale(0::money::numeric), current_setting('TimeZone')")
        folding = {oid for (oid,) in self._driver.execute(_FOLDING_TYPES)}
        with self._driver.cursor("tabletrace") as cursor:
            # As text, since Python has no 'infinity' or year 0 and would fail the whole import on one.
            for info in psycopg.postgres.types:
                if info.name not in ("bytea", "interval"):
                    cursor.adapters.register_loader(info.oid, TextLoader)
                if info.array_oid:
                    cursor.adapters.register_loader(info.array_oid, TextLoader)
            cursor.execute(query.encode())
            columns = cursor.description or []
            types = [_TYPE_NAMES.get(column.type_code, "") for column in columns]
            fields = [
                RemoteColumn(
                    column.name,
                    "integer" if column.scale == 0 and type == "numeric" else _FAMILIES.get(type, "text"),
                    may_fold=column.type_code in folding,
                    zone=zone,
                )
                for column, type in zip(columns, types, strict=True)
            ]

            def fetch(count: int) -> Sequence[Sequence[Any]]:
                rows = cursor.fetchmany(count)
                if {"bpchar", "money", "interval"}.isdisjoint(types):
                    return rows
                return [[_printed(cell, type, cents) for cell, type in zip(row, types, strict=True)] for row in rows]

            yield Rows(fields, fetch)


def _printed(cell: Any, type: str, cents: int) -> Any:
    if cell is None:
        return None
    if type == "bpchar":
        return cell.rstrip(" ")
    if type == "money":
        sign = "-" if "-" in cell or "(" in cell else ""
        return f"{Decimal(sign + re.sub('[^0-9]', '', cell)).scaleb(-cents):f}"
    if type == "interval":
        hours, rest = divmod(abs(cell), timedelta(hours=1))
        return f"{'-' if cell < timedelta() else ''}{hours:02}{str(rest).removeprefix('0')}"
    return cell
