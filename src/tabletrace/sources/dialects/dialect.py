"""What every kind of source gives."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import sqlalchemy as sa

CONNECT_SECONDS = 10

OWN_TABLES = ("workspaces", "file_chunks", "table_versions", "job_tables")
"""Together these mark a database as Tabletrace's, whatever alias, pooler, replica or copy it is reached through."""

Family = Literal[
    "text", "integer", "decimal", "float", "boolean", "date", "datetime", "instant", "clock", "duration", "unknown"
]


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

    def rows(self, query: str, table: str | None) -> AbstractContextManager[Rows]:
        """`table` is the one that the query reads whole, if it does."""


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
