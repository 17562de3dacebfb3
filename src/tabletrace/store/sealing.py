"""Sources' URLs and webhook secrets as they are stored: under AES-256-GCM, and tied to their owner's id.

PostgreSQL keeps the rows from before a change of keys until it reuses their room, and so do earlier backups.
"""

import base64
import hashlib
import logging
import os
import secrets
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from tabletrace.settings import LEAST_KEY_CHARACTERS, Settings
from tabletrace.store.database import Database
from tabletrace.store.errors import Mismatch
from tabletrace.store.schema import sources, workspaces

logger = logging.getLogger(__name__)

KEY_ADVICE = "Give every process the same key file (TABLETRACE_KEY_FILE), or the same TABLETRACE_SOURCE_KEYS."

# 0.1.0 stored a URL after this word unless a key was set, and a webhook secret as it was.
_PLAIN = "plain:"
_ENCRYPTED = "aesgcm:"
_NONCE_BYTES = 12
_IN_USE = (sources.c.sealed_url, workspaces.c.webhook_secret)
_SEALED = (*_IN_USE, workspaces.c.former_webhook_secret)


class KeyFileError(Exception):
    """The key file cannot be made or read."""


class KeyMissing(Mismatch):
    """A secret is under a key that this process does not have."""


def is_encrypted(sealed: str) -> bool:
    return sealed.startswith(_ENCRYPTED)


class Seal:
    """The first key encrypts, and any of them decrypts."""

    def __init__(self, keys: Sequence[str]) -> None:
        self._ciphers = [AESGCM(hashlib.sha256(key.encode()).digest()) for key in keys]

    @classmethod
    def from_settings(cls, settings: Settings) -> "Seal":
        """The keys that are set, and then the key file's. Where there are neither, the file is made."""
        keys = [key.get_secret_value() for key in settings.source_keys]
        path = settings.key_file or settings.data_dir / "secret.key"
        try:
            if not keys and not path.exists():
                _make_key_file(path)
            return cls(keys + _read_key_file(path) if path.exists() else keys)
        except OSError as error:
            raise KeyFileError(f"cannot use the key file {path}: {error.strerror}") from None

    def close(self, owner_id: str, secret: str) -> str:
        nonce = os.urandom(_NONCE_BYTES)
        encrypted = self._ciphers[0].encrypt(nonce, secret.encode(), owner_id.encode())
        return _ENCRYPTED + base64.b64encode(nonce + encrypted).decode()

    def open(self, owner_id: str, sealed: str) -> str | None:
        """None if it is under another key."""
        return _decrypt(self._ciphers, owner_id, sealed) if is_encrypted(sealed) else sealed.removeprefix(_PLAIN)

    def count_unreadable(self, database: Database) -> int:
        """How many of the secrets in use are under another key."""
        return sum(self.open(*row) is None for column in _IN_USE for row in _stored(database, column))

    def reseal(self, database: Database) -> bool:
        """Brings every stored secret under the first key, and returns whether any changed.

        A process that cannot read them all may have the wrong key, and so changes none.
        """
        if unreadable := self.count_unreadable(database):
            logger.error("secrets.key_missing unreadable=%d advice=%s", unreadable, KEY_ADVICE)
            return False
        changed = 0
        for column in _SEALED:
            for owner_id, sealed in _stored(database, column):
                is_current = is_encrypted(sealed) and _decrypt(self._ciphers[:1], owner_id, sealed) is not None
                if is_current or (secret := self.open(owner_id, sealed)) is None:
                    continue
                # Unless an admin or another process has replaced it meanwhile.
                update = sa.update(column.table).where(column.table.c.id == owner_id, column == sealed)
                with database.writing() as connection:
                    changed += connection.execute(update.values({column: self.close(owner_id, secret)})).rowcount
        if changed:
            logger.info("secrets.encrypted count=%d", changed)
        return changed > 0


def _stored(database: Database, column: sa.Column[str]) -> list[tuple[str, str]]:
    query = sa.select(column.table.c.id, column).where(column.is_not(None))
    with database.reading() as connection:
        return [(owner_id, sealed) for owner_id, sealed in connection.execute(query)]


def _decrypt(ciphers: Sequence[AESGCM], owner_id: str, sealed: str) -> str | None:
    data = base64.b64decode(sealed.removeprefix(_ENCRYPTED))
    for cipher in ciphers:
        with suppress(InvalidTag):
            return cipher.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], owner_id.encode()).decode()
    return None


def _make_key_file(path: Path) -> None:
    """The link appears whole or not at all, and of processes that start together only one makes it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft, suppress(FileExistsError):
        draft.write(f"{secrets.token_hex(32)}\n".encode())
        draft.flush()
        os.fsync(draft.fileno())
        os.link(draft.name, path)
        logger.info("secrets.key_made file=%s", path)


def _read_key_file(path: Path) -> list[str]:
    keys = [line.strip() for line in path.read_text("utf-8-sig", "replace").splitlines() if line.strip()]
    if not keys or min(map(len, keys)) < LEAST_KEY_CHARACTERS:
        raise KeyFileError(f"the key file {path} must hold a key of {LEAST_KEY_CHARACTERS} or more characters a line")
    return keys
