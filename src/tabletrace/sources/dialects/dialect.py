"""What every kind of source gives."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

import sqlalchemy as sa

from tabletrace.plans.live.warehouse import TextRow
from tabletrace.sources.watch import Watch
from tabletrace.tables.live import LiveColumn

CONNECT_SECONDS = 10

OWN_TABLES = ("workspaces", "file_chunks", "table_versions", "job_tables")
"""Together these mark a database as Tabletrace's, whatever alias, pooler, replica or copy it is reached through."""

Family = Literal[
    "text",
    "integer",
    "decimal",
    "float",
    "double",
    "boolean",
    "date",
    "datetime",
    "instant",
    "clock",
    "duration",
    "unknown",
]
"""A `float` is taken as it prints, where that is short. A `double` never is."""


@dataclass(frozen=True)
class RemoteColumn:
    """A column, as the source declares it."""

    name: str
    family: Family
    is_loose: bool = False
    """Whether the source lets it hold values of other types."""
    is_abridged: bool = False
    """Whether the source prints fewer digits than it holds."""
    may_fold: bool = False
    """Whether it is text that the source may compare without regard to case or accents."""
    zone: str = ""
    """For an instant, the time zone in which the source prints it."""


@dataclass(frozen=True)
class Rows:
    fields: list[RemoteColumn]
    fetch: Callable[[int], Sequence[Sequence[Any]]]
    """Up to that many more. A cell is null, bytes, or something whose `str` is its value as ISO SQL writes it."""


class Dialect(Protocol):
    @property
    def connection(self) -> sa.Connection:
        """In a read-only transaction, which sees one snapshot and is never committed."""

    def is_own_database(self) -> bool: ...

    def use_utc(self) -> None:
        """From now on instants are given in UTC, and not in the source's own zone."""

    def check(self, query: str) -> None:
        """Refuses what a read-only transaction would let through."""

    def granted(self, schema: str | None, table: str) -> list[str] | None:
        """The columns that the account may read, where `SELECT *` would be refused for the others."""

    def rows(self, query: str, table: str | None) -> AbstractContextManager[Rows]:
        """`table` is the one that the query reads whole, if it does."""


@runtime_checkable
class LiveDialect(Dialect, Protocol):
    def describe(self, schema: str | None, table: str) -> tuple[tuple[str, ...], list[LiveColumn]]:
        """A table's qualified name, and the columns that the account may read, less binary ones."""


class Line(Protocol):
    """A read-only connection for live queries, which outlasts them in a pool."""

    @property
    def is_closed(self) -> bool: ...

    def rows(self, sql: str, watch: Watch) -> Generator[Sequence[TextRow]]:
        """Stops the query in the source if the watch ends, or if it is closed early. Raises no driver's error."""

    def wake(self, watch: Watch) -> bool:
        """Whether it still works after a rest."""

    def rest(self) -> bool:
        """Ends its snapshot, and says whether it is worth keeping. If not, it is closed."""

    def close(self) -> None: ...


@contextmanager
def adopted(url: str, driver: object, **options: object) -> Iterator[sa.Connection]:
    """SQLAlchemy on a connection that is open already. `url` only names the dialect."""
    engine = sa.create_engine(url, creator=lambda: driver, poolclass=sa.NullPool, **options)
    connection = engine.connect()
    try:
        yield connection
    finally:
        # Hanging up rolls back. A ROLLBACK would first have to read the rest of an abandoned result.
        connection.invalidate()
        connection.close()
