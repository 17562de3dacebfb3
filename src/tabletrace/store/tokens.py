"""Short-lived tokens, each for one subject on one dataset. Only a token's hash is stored."""

import re
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from tabletrace.policies.confinement import Viewer
from tabletrace.policies.policy import Attributes
from tabletrace.store.column_types import now
from tabletrace.store.database import Database
from tabletrace.store.datasets import no_dataset
from tabletrace.store.ids import new_id
from tabletrace.store.keys import hash_of
from tabletrace.store.schema import api_keys, dataset_policies, datasets, tokens

TOKEN = re.compile(r"ttt_[A-Za-z0-9_-]{43}")
"""It ends as a key looks, so whatever keeps keys out of the logs keeps it out too."""

_KEPT_AFTER_EXPIRY = timedelta(hours=1)
"""So that its holder is told that it has expired, and not that it is unknown."""
_FOUND = (
    sa.select(tokens, api_keys.c.revoked_at, dataset_policies.c.version)
    .select_from(tokens.outerjoin(api_keys))
    .outerjoin(dataset_policies, dataset_policies.c.dataset_id == tokens.c.dataset_id)
    .where(tokens.c.secret_hash == sa.bindparam("hash"))
)


@dataclass(frozen=True)
class Token:
    workspace: str
    key_id: str | None
    is_key_revoked: bool
    expires_at: datetime
    viewer: Viewer


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def issue(
        self, workspace: str, key_id: str | None, dataset_id: str, subject: str, attributes: Attributes, life: timedelta
    ) -> tuple[str, datetime]:
        """The secret, and when it expires."""
        secret, expires_at = f"ttt_{secrets.token_urlsafe(32)}", now() + life
        row = {"id": new_id("tok"), "workspace_id": workspace, "key_id": key_id, "dataset_id": dataset_id}
        said = {"subject": subject, "attributes": attributes, "secret_hash": hash_of(secret), "expires_at": expires_at}
        own = sa.select(datasets.c.id).filter_by(workspace_id=workspace, id=dataset_id)
        with self._database.writing() as connection:
            if connection.scalar(own.with_for_update(read=True, key_share=True)) is None:
                raise no_dataset(dataset_id)
            connection.execute(tokens.insert(), row | said)
        return secret, expires_at

    def find(self, secret: str) -> Token | None:
        """The token with this secret, expired or not. It goes when its dataset does."""
        with self._database.reading() as connection:
            row = connection.execute(_FOUND, {"hash": hash_of(secret)}).first()
        if row is None:
            return None
        viewer = Viewer(row.dataset_id, row.subject, row.attributes, row.version or 0)
        return Token(row.workspace_id, row.key_id, row.revoked_at is not None, row.expires_at, viewer)

    def remove_expired(self) -> None:
        """Looks first, since a write that finds nothing would still hold up SQLite's other writers."""
        is_old = tokens.c.expires_at < now() - _KEPT_AFTER_EXPIRY
        with self._database.reading() as connection:
            if connection.scalar(sa.select(tokens.c.id).where(is_old).limit(1)) is None:
                return
        with self._database.writing() as connection:
            connection.execute(tokens.delete().where(is_old))
