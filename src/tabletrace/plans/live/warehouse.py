"""What the engine needs of a source."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

from tabletrace.tables.errors import TableError, TableTooLarge

TextRow = Sequence[str | None]
"""Each cell as ISO SQL writes it."""


class Session(Protocol):
    """One of a source's turns. Where the engine has snapshots, its queries share one until any of them fails."""

    def rows(self, sql: str, seconds: float | None) -> Generator[Sequence[TextRow]]:
        """In batches. Closing it early stops the query.

        Raises `Interrupted` after `seconds`, `ExecutionError` where the query is at fault, and else a `TableError`.
        """

    def cancel(self) -> None:
        """From any thread and without blocking, makes the query in progress and every later one raise `Interrupted`."""


class Warehouse(Protocol):
    @property
    def max_rows(self) -> int:
        """The most rows that one query may return."""

    def session(self, check: Callable[[], None]) -> AbstractContextManager[Session]:
        """Waits for a turn, for as long as `check` does not raise."""


Warehouses = Callable[[str], Warehouse]
"""By a source's id."""


@contextmanager
def discreetly() -> Iterator[None]:
    """For a token. A source's errors name its host, and may name what is hidden, so only their codes are kept."""
    try:
        yield
    except TableTooLarge:
        raise
    except TableError as error:
        detail = "The dataset's source could not be read, so there is no current figure. An admin can see why."
        raise type(error)(error.code, detail) from None
