"""The databases that a workspace imports from."""

from dataclasses import dataclass, field
from datetime import datetime

import sqlalchemy as sa

from tabletrace.store.column_types import now
from tabletrace.store.database import Database
from tabletrace.store.errors import NotFound
from tabletrace.store.schema import sources
from tabletrace.store.sealing import KEY_ADVICE, KeyMissing, Seal


@dataclass(frozen=True)
class Access:
    kind: str
    location: str
    sealed_url: str = field(repr=False)


@dataclass(frozen=True)
class Source:
    id: str
    name: str
    kind: str
    location: str
    sealed_url: str = field(repr=False)
    created_at: datetime


_SOURCES = sa.select(*(sources.c[name] for name in Source.__dataclass_fields__))


def no_source(source_id: str) -> NotFound:
    return NotFound("source_not_found", f"There is no source '{source_id}'.")


class Sources:
    def __init__(self, database: Database, seal: Seal) -> None:
        self._database = database
        self._seal = seal

    def create(self, workspace: str, source_id: str, name: str, access: Access) -> Source:
        row = {"id": source_id, "workspace_id": workspace, "name": name, "created_at": now(), **vars(access)}
        with self._database.writing() as connection:
            connection.execute(sources.insert(), row)
            return _get(connection, workspace, source_id)

    def get(self, workspace: str, source_id: str) -> Source:
        with self._database.reading() as connection:
            return _get(connection, workspace, source_id)

    def page(self, workspace: str, limit: int, before: str | None = None) -> list[Source]:
        """Newest first."""
        query = _SOURCES.filter_by(workspace_id=workspace).order_by(sources.c.id.desc()).limit(limit)
        if before is not None:
            query = query.where(sources.c.id < before)
        with self._database.reading() as connection:
            return [Source(*row) for row in connection.execute(query)]

    def edit(self, workspace: str, source_id: str, name: str | None, access: Access | None) -> Source:
        changes = ({} if name is None else {"name": name}) | ({} if access is None else vars(access))
        with self._database.writing() as connection:
            if changes:
                connection.execute(sources.update().filter_by(workspace_id=workspace, id=source_id).values(changes))
            return _get(connection, workspace, source_id)

    def delete(self, workspace: str, source_id: str) -> None:
        """Its imports go with it, and their tables stay."""
        with self._database.writing() as connection:
            if not connection.execute(sources.delete().filter_by(workspace_id=workspace, id=source_id)).rowcount:
                raise no_source(source_id)

    def sealed(self, source_id: str, url: str) -> str:
        return self._seal.close(source_id, url)

    def url_of_live(self, source_id: str) -> str:
        """For a live table, which was made in its source's workspace and never leaves it."""
        with self._database.reading() as connection:
            workspace = connection.scalar(sa.select(sources.c.workspace_id).filter_by(id=source_id))
        if workspace is None:
            raise NotFound("source_deleted", f"The live table's source '{source_id}' has been deleted.")
        return self.url(workspace, source_id)

    def url(self, workspace: str, source_id: str) -> str:
        url = self._seal.open(source_id, self.get(workspace, source_id).sealed_url)
        if url is None:
            cause = "The source's URL is encrypted under a key that this process does not have."
            raise KeyMissing("source_key_missing", f"{cause} {KEY_ADVICE} If the key is lost, send the URL again.")
        return url


def _get(connection: sa.Connection, workspace: str, source_id: str) -> Source:
    row = connection.execute(_SOURCES.filter_by(workspace_id=workspace, id=source_id)).first()
    if row is None:
        raise no_source(source_id)
    return Source(*row)
