"""Finds out who is calling, without a trip to the database for each request."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from anyio import to_thread

from tabletrace.policies.confinement import Viewer
from tabletrace.store.column_types import now
from tabletrace.store.keys import REMEMBERED_SECONDS, SECRET, Keys, Role
from tabletrace.store.schema import DEFAULT_WORKSPACE
from tabletrace.store.tokens import TOKEN, Tokens
from tabletrace_app.problems import Refusal

T = TypeVar("T")

CREATE_A_KEY = f"tabletrace keys create --workspace {DEFAULT_WORKSPACE} --role admin"


@dataclass(frozen=True)
class Caller:
    workspace: str
    role: Role
    key_id: str | None = None
    secret: str | None = field(default=None, repr=False)
    viewer: Viewer | None = None
    """Set for a token. `key_id` is then the key that made it."""

    @property
    def viewer_id(self) -> str | None:
        return self.viewer.id if self.viewer else None


_KEYLESS = Caller(DEFAULT_WORKSPACE, "admin")


class Callers:
    def __init__(self, keys: Keys, tokens: Tokens) -> None:
        self._keys = keys
        self._tokens = tokens
        self._has_keys = False
        self._reads: dict[str | None, asyncio.Task[Any]] = {}
        self._forget_at = 0.0

    @property
    def known_to_have_keys(self) -> bool:
        return self._has_keys

    async def has_keys(self) -> bool:
        """Once true it stays so, and the database is not asked again."""
        if not self._has_keys and await self._read(None, self._keys.exist):
            self._has_keys = True
        return self._has_keys

    async def identify(self, secret: str | None) -> Caller:
        if secret is None:
            if await self.has_keys():
                raise _unauthorized("key_required", "Send an API key, as in `Authorization: Bearer tt_…`.")
            return _KEYLESS
        if TOKEN.fullmatch(secret):
            return await self._bearer_of(secret)
        key = await self._read(secret, lambda: self._keys.use(secret)) if SECRET.fullmatch(secret) else None
        if key is None:
            hint = "" if await self.has_keys() else f" It has none yet: send none, or run `{CREATE_A_KEY}`."
            raise _unauthorized("invalid_key", f"The API key is not one of this service's.{hint}")
        self._has_keys = True
        if key.revoked_at is not None:
            raise _unauthorized("key_revoked", "The API key has been revoked.")
        return Caller(key.workspace_id, key.role, key.id, secret)

    async def _bearer_of(self, secret: str) -> Caller:
        token = await self._read(secret, lambda: self._tokens.find(secret))
        if token is None:
            raise _unauthorized("invalid_token", "The token is not one of this service's, or has long expired.")
        # The keyless mode, which may have made it, ends with the first key.
        if token.is_key_revoked or (token.key_id is None and await self.has_keys()):
            raise _unauthorized("token_revoked", "The key that made this token no longer holds.")
        if token.expires_at <= now():
            raise _unauthorized("token_expired", "The token has expired. Get another.")
        return Caller(token.workspace, "member", token.key_id, secret, token.viewer)

    async def confirm(self, caller: Caller) -> None:
        """For a request that lasts, so that it does not outlive its key or its token."""
        await self.identify(caller.secret)

    async def _read(self, name: str | None, read: Callable[[], T]) -> T:
        """Requests share a read if it began less than REMEMBERED_SECONDS before them."""
        if (moment := time.monotonic()) >= self._forget_at:
            self._reads, self._forget_at = {}, moment + REMEMBERED_SECONDS
        if (task := self._reads.get(name)) is None:
            task = self._reads[name] = asyncio.create_task(to_thread.run_sync(read))
        result: T = task.result() if task.done() else await asyncio.shield(task)
        return result


def _unauthorized(code: str, detail: str) -> Refusal:
    return Refusal(401, code, detail, {"WWW-Authenticate": "Bearer"})
