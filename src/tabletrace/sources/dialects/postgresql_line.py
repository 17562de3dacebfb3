"""PostgreSQL's connection for live queries. It uses no cursor, since PostgreSQL runs a cursor's query on one core."""

import socket
import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path

import psycopg
from psycopg.pq import TransactionStatus
from psycopg.types.string import TextLoader

from tabletrace.plans.errors import ExecutionError
from tabletrace.plans.live.warehouse import TextRow
from tabletrace.sources.addresses import Server
from tabletrace.sources.dialects.postgresql import configure, is_own_database, open_driver
from tabletrace.sources.errors import SourceError, SourceTooSlow, SourceUnreachable, changed, own_database
from tabletrace.sources.watch import Watch

_BATCH_ROWS = 5_000
_CANCEL_SECONDS = 2
_CHANGED = ("42P01", "42703", "42501", "3F000")
"""A table, a column, a grant or a schema is missing."""
_OF_THE_QUERY = ("0A", "21", "22", "25", "42", "54")


class PostgreSQLLine:
    def __init__(self, server: Server, ca_file: Path | None, watch: Watch) -> None:
        self._server = server
        self._has_savepoint = False
        self._driver = open_driver(server, ca_file)
        for info in psycopg.postgres.types:
            self._driver.adapters.register_loader(info.oid, TextLoader)
        try:
            with self._watched(watch):
                if is_own_database(self._driver):
                    raise own_database()
        except BaseException:
            self.close()
            raise

    @property
    def is_closed(self) -> bool:
        return self._driver.closed

    def rows(self, sql: str, watch: Watch) -> Generator[Sequence[TextRow]]:
        try:
            with self._watched(watch), self._driver.cursor() as cursor:
                self._configure(watch)
                size = _BATCH_ROWS if psycopg.capabilities.has_stream_chunked() else 1
                # Closed early, a stream cancels its query.
                with closing(cursor.stream(sql.encode(), size=size)) as rows:  # type: ignore[type-var]
                    while batch := list(islice(rows, _BATCH_ROWS)):
                        yield batch
        except psycopg.Error as error:
            watch.check()
            raise self._fault(error) from None

    def wake(self, watch: Watch) -> bool:
        with suppress(psycopg.Error), self._watched(watch):
            self._configure(watch)
            return True
        return False

    def rest(self) -> bool:
        watch = Watch(_CANCEL_SECONDS)
        with suppress(psycopg.Error, SourceError), watch.running(), watch.cutting_socket(self._driver.fileno()):
            self._driver.rollback()
            self._has_savepoint = False
            return True
        self.close()
        return False

    def close(self) -> None:
        self._driver.close()

    def _configure(self, watch: Watch) -> None:
        """After a query that failed, the next has the same snapshot."""
        if self._driver.info.transaction_status == TransactionStatus.INERROR:
            self._driver.execute("ROLLBACK TO SAVEPOINT queries")
        configure(self._driver, watch, TimeZone="UTC", standard_conforming_strings="on")
        if not self._has_savepoint:
            self._driver.execute("SAVEPOINT queries")
            self._has_savepoint = True

    @contextmanager
    def _watched(self, watch: Watch) -> Iterator[None]:
        """At the watch's end the server is asked to stop, and then hung up on, in case it no longer answers."""
        stopping: list[threading.Thread] = []
        with socket.socket(fileno=socket.dup(self._driver.fileno())) as copy:

            def stop() -> None:
                with suppress(psycopg.Error):
                    self._driver.cancel_safe(timeout=_CANCEL_SECONDS)
                with suppress(OSError):
                    copy.shutdown(socket.SHUT_RDWR)

            def start() -> None:
                if not stopping:
                    stopping.append(threading.Thread(target=stop, daemon=True))
                    stopping[0].start()

            try:
                with watch.cutting(start):
                    yield
            finally:
                if stopping:
                    stopping[0].join()
                    self.close()

    def _fault(self, error: psycopg.Error) -> Exception:
        message = self._server.without_credentials(str(error).strip().partition("\n")[0])[:500]
        state = error.sqlstate or ""
        if state in _CHANGED:
            return changed(message)
        if state.startswith(_OF_THE_QUERY):
            return ExecutionError(f"PostgreSQL answered: {message}")
        if state == "57014":
            return SourceTooSlow("source_too_slow", f"The source stopped the query: {message}")
        return SourceUnreachable("source_unreachable", f"{self._server.location} failed: {message}")
