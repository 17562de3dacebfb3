"""Trino, whose driver is an extra. It has no read-only mode that every connector honours, so it is sent only SELECTs
that this package wrote.
"""

import re
import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
import sqlalchemy as sa
import trino

from tabletrace.plans.errors import ExecutionError
from tabletrace.plans.live.casts import cast
from tabletrace.plans.live.dialect import Sql
from tabletrace.plans.live.tables import reading, shown
from tabletrace.plans.live.trino import TRINO
from tabletrace.plans.live.warehouse import TextRow
from tabletrace.sources.addresses import Server
from tabletrace.sources.dialects.dialect import CONNECT_SECONDS, OWN_TABLES, Family, RemoteColumn, Rows, adopted
from tabletrace.sources.errors import SourceError, SourceUnreachable, changed, own_database, query_refused
from tabletrace.sources.watch import Watch
from tabletrace.tables.live import LiveColumn

ERRORS = (trino.exceptions.Error, trino.exceptions.HttpError, requests.RequestException)

_REPLY_SECONDS = 30
_BATCH_ROWS = 5_000
_FAMILIES: dict[str, Family] = {
    **dict.fromkeys(("tinyint", "smallint", "integer", "bigint"), "integer"),
    **dict.fromkeys(("real", "double"), "float"),
    **{"decimal": "decimal", "boolean": "boolean", "date": "date", "timestamp": "datetime", "time": "clock"},
}
_CHANGED = ("TABLE_NOT_FOUND", "COLUMN_NOT_FOUND", "SCHEMA_NOT_FOUND", "CATALOG_NOT_FOUND", "PERMISSION_DENIED")
_OWN = (
    "SELECT 1 FROM information_schema.tables WHERE table_name IN ({}) GROUP BY table_schema HAVING count(*) = {}"
).format(", ".join(f"'{name}'" for name in OWN_TABLES), len(OWN_TABLES))
_COLUMNS = (
    "SELECT column_name, data_type FROM information_schema.columns WHERE table_schema = :schema "
    "AND table_name = :table ORDER BY ordinal_position"
)


class _Confined(requests.Session):
    """Trino's replies name the next address to ask. This asks none but the one that the operator allowed."""

    def __init__(self, server: Server, ca_file: Path | None) -> None:
        super().__init__()
        # Or it would use the service's own proxies and ~/.netrc.
        self.trust_env = False
        is_plain = server.ssl_mode == "disable" or (server.ssl_mode == "prefer" and not server.password)
        self.scheme, self._server = "http" if is_plain else "https", server
        self.verify = server.ssl_mode.startswith("verify") and (str(ca_file) if ca_file else True)

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        url, server = urlsplit(str(request.url)), self._server
        port = url.port or (443 if url.scheme == "https" else 80)
        if (url.scheme, url.hostname, port) != (self.scheme, server.host, server.port):
            raise SourceUnreachable("source_unreachable", f"{server.place} sent its client on to another address.")
        return super().send(request, **options | {"proxies": {}})


class TrinoLine:
    """HTTP connections to one coordinator."""

    is_closed = False

    def __init__(self, server: Server, ca_file: Path | None) -> None:
        self._server, self._http = server, _Confined(server, ca_file)

    def driver(self, watch: Watch) -> Any:
        server = self._server
        catalog, _, schema = server.database.partition("/")
        connect: Any = trino.dbapi.connect
        return connect(
            host=f"[{server.host}]" if ":" in server.host else server.host,
            port=server.port,
            user=server.user,
            catalog=catalog,
            schema=schema or None,
            source="tabletrace",
            http_scheme=self._http.scheme,
            http_session=self._http,
            auth=trino.auth.BasicAuthentication(server.user, server.password) if server.password else None,
            session_properties={"query_max_run_time": f"{watch.server_seconds:.3f}s"},
            timezone="UTC",
            max_attempts=1,
            request_timeout=(CONNECT_SECONDS, _REPLY_SECONDS),
            legacy_primitive_types=True,
            legacy_prepared_statements=False,
            # Spooled results would be fetched from other hosts.
            encoding=None,
        )

    @contextmanager
    def cursor(self, sql: str, watch: Watch) -> Iterator[Any]:
        """The query stops in Trino when the watch or the block ends."""
        cursor, done = self.driver(watch).cursor(), threading.Event()

        def cancel() -> None:
            with suppress(*ERRORS, SourceError):
                cursor.cancel()

        def keep_cancelling() -> None:
            """The driver can cancel nothing until Trino has named the query."""
            while not done.wait(0.05):
                cancel()

        try:
            with watch.cutting(lambda: threading.Thread(target=keep_cancelling, daemon=True).start()):
                yield cursor.execute(sql)
            # A cancelled query just stops giving rows.
            watch.check()
        except BaseException:
            cancel()
            raise
        finally:
            done.set()

    def rows(self, sql: str, watch: Watch) -> Generator[Sequence[TextRow]]:
        try:
            with self.cursor(sql, watch) as cursor:
                while batch := cursor.fetchmany(_BATCH_ROWS):
                    yield [[None if cell is None else _printed(cell) for cell in row] for row in batch]
        except ERRORS as error:
            watch.check()
            message = self._server.without_credentials(str(getattr(error, "message", None) or error))[:500]
            if getattr(error, "error_name", None) in _CHANGED:
                raise changed(message) from None
            if isinstance(error, trino.exceptions.TrinoUserError):
                raise ExecutionError(f"Trino answered: {message}") from None
            raise SourceUnreachable("source_unreachable", f"{self._server.location} failed: {message}") from None

    def wake(self, watch: Watch) -> bool:
        return True

    def rest(self) -> bool:
        return True

    def close(self) -> None:
        self._http.close()


def open_line(server: Server, ca_file: Path | None, watch: Watch) -> TrinoLine:
    line = TrinoLine(server, ca_file)
    if list(chain.from_iterable(line.rows(_OWN, watch))):
        line.close()
        raise own_database()
    return line


@contextmanager
def connect(server: Server, ca_file: Path | None, watch: Watch) -> Iterator["Trino"]:
    with closing(TrinoLine(server, ca_file)) as line, adopted("trino://source", line.driver(watch)) as connection:
        yield Trino(connection, line, server, watch)


class Trino:
    def __init__(self, connection: sa.Connection, line: TrinoLine, server: Server, watch: Watch) -> None:
        self.connection = connection
        self._line, self._watch = line, watch
        self._catalog, _, self._schema = server.database.partition("/")

    def is_own_database(self) -> bool:
        return self.connection.execute(sa.text(_OWN)).first() is not None

    def use_utc(self) -> None:
        """Instants are always read in UTC."""

    def check(self, query: str) -> None:
        raise query_refused("A query cannot be imported from Trino, where a SELECT may write. Put it in a view.")

    def granted(self, schema: str | None, table: str) -> list[str] | None:
        """Trino lists, and `*` gives, only the columns that an account may read."""
        return None

    def describe(self, schema: str | None, table: str) -> tuple[tuple[str, ...], list[LiveColumn]]:
        found = self.connection.execute(sa.text(_COLUMNS), {"schema": schema or self._schema, "table": table})
        columns = [LiveColumn(name=name, type=_plain(type)) for name, type in found if type != "varbinary"]
        return (self._catalog, schema or self._schema, table), columns

    @contextmanager
    def rows(self, query: str, table: str | None) -> Iterator[Rows]:
        with self._line.cursor(f"SELECT * FROM ({query}) LIMIT 0", self._watch) as cursor:
            cursor.fetchall()
            types = {each.name: each.type_code for each in cursor.description}
        columns = [LiveColumn(name=name, type=_plain(type)) for name, type in types.items() if type != "varbinary"]
        cells = ", ".join(map(_imported, columns))
        with self._line.cursor(f"SELECT {cells} FROM ({query})", self._watch) as cursor:
            left = iter(cursor.fetchone, None)
            yield Rows([_field(each) for each in columns], lambda count: list(islice(left, count)))


def _plain(type: str) -> str:
    """Without its length or its precision."""
    return "whole decimal" if re.fullmatch(r"decimal\(\d+, ?0\)", type) else re.sub(r"\(.*\)", "", type)


def _imported(column: LiveColumn) -> str:
    cell = reading(TRINO, column)
    if cell.kind in ("timestamp", "instant"):
        # Without the zeros that fill up its precision.
        return cast(TRINO, Sql(shown(TRINO, cell), "timestamp"), "text").text
    return TRINO.quoted(column.name) if column.type in _FAMILIES else cell.text


def _field(column: LiveColumn) -> RemoteColumn:
    families: dict[str, Family] = {"whole decimal": "integer", "timestamp with time zone": "datetime"}
    return RemoteColumn(column.name, families.get(column.type) or _FAMILIES.get(column.type, "text"))


def _printed(cell: object) -> str:
    return str(cell).lower() if isinstance(cell, bool) else str(cell)
