"""The audit log: who changed a workspace's keys, secrets, tables or learning, or deleted anything. It holds no body."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from tabletrace.store.column_types import now
from tabletrace.store.database import Database
from tabletrace.store.ids import new_id
from tabletrace.store.keys import SECRET
from tabletrace.store.schema import audit_entries

_KEPT_CHARACTERS = 200


@dataclass(frozen=True)
class Entry:
    id: str
    key_id: str | None
    request: str
    action: str | None
    target: str | None
    status: int | None
    created_at: datetime
    changed: list[str] | None


def _fit(text: str | None) -> str | None:
    """A caller may put a key's secret where its id belongs."""
    return text and SECRET.sub("tt_…", text)[:_KEPT_CHARACTERS]


class Audit:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self, workspace: str, key_id: str | None, request: str, action: str | None = None, target: str | None = None
    ) -> str:
        """Returns the entry's id."""
        entry_id = new_id("aud")
        row = {"id": entry_id, "workspace_id": workspace, "key_id": key_id, "created_at": now()}
        said = {"request": _fit(request), "action": action, "target": _fit(target)}
        with self._database.writing() as connection:
            connection.execute(audit_entries.insert(), row | said)
        return entry_id

    def complete(
        self, entry_id: str, action: str | None, target: str | None, status: int, changed: list[str] | None = None
    ) -> None:
        update = audit_entries.update().filter_by(id=entry_id)
        update = update.values(action=action, target=_fit(target), status=status, changed=changed)
        with self._database.writing() as connection:
            connection.execute(update)

    def page(self, workspace: str, limit: int, before: str | None = None) -> list[Entry]:
        """Newest first."""
        query = sa.select(*(audit_entries.c[name] for name in Entry.__dataclass_fields__))
        query = query.filter_by(workspace_id=workspace).order_by(audit_entries.c.id.desc()).limit(limit)
        if before is not None:
            query = query.where(audit_entries.c.id < before)
        with self._database.reading() as connection:
            return [Entry(*row) for row in connection.execute(query)]
