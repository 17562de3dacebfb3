"""Lists, a page at a time."""

import re
from collections.abc import Sequence
from typing import Annotated, Generic, Protocol, Self, TypeVar

from fastapi import Query
from pydantic import BaseModel, Field

from tabletrace.resources import Resource
from tabletrace_app.problems import Refusal


class _Versioned(Protocol):
    @property
    def version(self) -> int: ...


Item = TypeVar("Item", bound=Resource)
Version = TypeVar("Version", bound=_Versioned)

Limit = Annotated[int, Query(ge=1, le=1000, description="The most items on a page.")]
Cursor = Annotated[str | None, Query(description="The `next_cursor` of the page before.")]


class Page(BaseModel, Generic[Item]):
    items: list[Item] = Field(description="Newest first.")
    next_cursor: str | None = Field(description="Null on the last page.")

    @classmethod
    def of(cls, items: Sequence[Item], limit: int) -> Self:
        """From up to `limit + 1` items: the extra one shows that there is another page."""
        return cls(items=list(items[:limit]), next_cursor=items[limit - 1].id if len(items) > limit else None)


def bad_cursor() -> Refusal:
    return Refusal(422, "invalid_cursor", "cursor: Not a `next_cursor` of this list.")


def last_seen(cursor: str | None, prefix: str) -> str | None:
    """The id at which the page before ended."""
    if cursor and not cursor.startswith(f"{prefix}_"):
        raise bad_cursor()
    return cursor or None


def last_version(cursor: str | None) -> int | None:
    """The version at which the page before ended."""
    if cursor and not re.fullmatch(r"v[0-9]{1,9}", cursor):
        raise bad_cursor()
    return int(cursor[1:]) if cursor else None


def history_page(versions: Sequence[Version], limit: int, cursor: str | None) -> tuple[list[Version], str | None]:
    """A page of a whole history that is newest first, and the next page's cursor."""
    before = last_version(cursor)
    rest = [each for each in versions if before is None or each.version < before]
    return rest[:limit], f"v{rest[limit - 1].version}" if len(rest) > limit else None
