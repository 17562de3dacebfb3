"""Why a source could not be read."""

from tabletrace.tables.errors import TableError


class SourceError(TableError):
    """`detail` may quote the source's own message, and so a cell. Log only the `code`."""


class SourceUnreachable(SourceError):
    status = 502


class SourceTooSlow(SourceError):
    status = 504


class Interrupted(SourceError):
    """The process is stopping, which says nothing about the source."""

    status = 503


def query_refused(reason: str) -> SourceError:
    return SourceError("query_refused", reason)


def changed(message: str) -> SourceError:
    detail = f"The source's tables or grants have changed, so refresh the dataset. It answered: {message}"
    return SourceError("source_changed", detail)


def not_live(kind: str) -> SourceError:
    return SourceError("live_not_supported", f"A live dataset needs a PostgreSQL or Trino source, and this is {kind}.")


def own_database() -> SourceError:
    return SourceError("source_is_own_database", "A database that Tabletrace keeps its own data in cannot be a source.")
