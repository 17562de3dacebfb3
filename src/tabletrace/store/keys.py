"""API keys. Each belongs to a workspace and has a role, and only its hash is stored."""

import hashlib
import re
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa

from tabletrace.store.column_types import now
from tabletrace.store.database import Database
from tabletrace.store.errors import Mismatch, NotFound
from tabletrace.store.ids import new_id
from tabletrace.store.schema import api_keys, workspaces

Role = Literal["reader", "member", "admin"]

SECRET = re.compile(r"tt_[A-Za-z0-9_-]{43}")
MAX_NAME_CHARACTERS = 200

REMEMBERED_SECONDS = 0.25
"""How long a gateway may go by what it has read about keys. A change that shuts a caller out waits as long before it
returns, so it holds at every gateway from then on."""

_WORKSPACE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_USE_NOTED_EVERY = timedelta(minutes=1)


@dataclass(frozen=True)
class Key:
    id: str
    workspace_id: str
    name: str | None
    role: Role
    hint: str
    created_at: datetime
    last_used_at: datetime | None = None
    revoked_at: datetime | None = None


@dataclass(frozen=True)
class IssuedKey:
    key: Key
    secret: str


_KEYS = sa.select(*(api_keys.c[name] for name in Key.__dataclass_fields__))


def hash_of(secret: str) -> str:
    """A secret is 256 random bits, so unlike a password it needs neither a salt nor a slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, workspace: str, role: Role, name: str | None = None) -> IssuedKey:
        """Makes the workspace too, if it is new. A workspace's name is its id."""
        if not _WORKSPACE_NAME.fullmatch(workspace):
            detail = "A workspace's name is up to 64 letters, digits and signs (_ . -), and does not begin with a sign."
            raise Mismatch("invalid_workspace", detail)
        is_first = not self.exist()
        if not self.has_workspace(workspace):
            with suppress(sa.exc.IntegrityError), self._database.writing() as connection:
                connection.execute(workspaces.insert(), {"id": workspace, "name": workspace, "created_at": now()})
        secret = f"tt_{secrets.token_urlsafe(32)}"
        key = Key(new_id("key"), workspace, name, role, f"{secret[:7]}…", now())
        with self._database.writing() as connection:
            connection.execute(api_keys.insert(), vars(key) | {"secret_hash": hash_of(secret)})
        if is_first:
            time.sleep(REMEMBERED_SECONDS)
        return IssuedKey(key, secret)

    def has_workspace(self, workspace: str) -> bool:
        with self._database.reading() as connection:
            return connection.scalar(sa.select(workspaces.c.id).filter_by(id=workspace)) is not None

    def exist(self) -> bool:
        """Whether a key has ever been made. Revoked ones count."""
        with self._database.reading() as connection:
            return connection.scalar(sa.select(api_keys.c.id).limit(1)) is not None

    def find(self, secret: str) -> Key | None:
        """The key with this secret, revoked or not."""
        with self._database.reading() as connection:
            row = connection.execute(_KEYS.filter_by(secret_hash=hash_of(secret))).first()
        return None if row is None else Key(*row)

    def use(self, secret: str) -> Key | None:
        """Finds a key, and notes about once a minute that it is in use."""
        key = self.find(secret)
        if key and not key.revoked_at and (key.last_used_at is None or now() - key.last_used_at > _USE_NOTED_EVERY):
            with self._database.writing() as connection:
                connection.execute(api_keys.update().filter_by(id=key.id).values(last_used_at=now()))
        return key

    def get(self, workspace: str | None, key_id: str) -> Key:
        """With no workspace, in any."""
        with self._database.reading() as connection:
            row = connection.execute(_within(workspace).filter_by(id=key_id)).first()
        if row is None:
            shown = "with that id" if SECRET.search(key_id) else f"'{key_id}'"
            raise NotFound("key_not_found", f"There is no key {shown}.")
        return Key(*row)

    def page(self, workspace: str | None, limit: int | None = None, before: str | None = None) -> list[Key]:
        """Newest first. With no workspace, those of all."""
        query = _within(workspace).order_by(api_keys.c.id.desc()).limit(limit)
        if before is not None:
            query = query.where(api_keys.c.id < before)
        with self._database.reading() as connection:
            return [Key(*row) for row in connection.execute(query)]

    def revoke(self, workspace: str, key_id: str) -> Key:
        """Revoking a key again changes nothing."""
        update = api_keys.update().filter_by(workspace_id=workspace, id=key_id, revoked_at=None)
        with self._database.writing() as connection:
            connection.execute(update.values(revoked_at=now()))
        key = self.get(workspace, key_id)
        time.sleep(REMEMBERED_SECONDS)
        return key


def _within(workspace: str | None) -> sa.Select[*tuple[Any, ...]]:
    return _KEYS if workspace is None else _KEYS.filter_by(workspace_id=workspace)
