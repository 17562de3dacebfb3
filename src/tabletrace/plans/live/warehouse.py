"""What the engine needs of a source."""

from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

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
