"""Admits or refuses each request, before it is routed and before any of its body is read."""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from tabletrace.settings import Settings
from tabletrace.store.database import OUTAGE
from tabletrace.store.errors import NotFound
from tabletrace.store.keys import Role
from tabletrace.store.store import Store
from tabletrace_app.access.auditing import audited
from tabletrace_app.access.callers import Caller, Callers
from tabletrace_app.access.keyless import keyless_refusal
from tabletrace_app.access.rate_limit import RateLimit
from tabletrace_app.access.roles import is_audited, required_role, suffices
from tabletrace_app.access.tokens import check_token
from tabletrace_app.problems import Refusal, problem_for

COUNTED = "tabletrace.counted"
"""In the scope of a request that the gateway makes of itself, for one that has been counted against the rate limit."""


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings, callers: Callers, store: Store) -> None:
        self._app = app
        self._callers = callers
        self._store = store
        self._origins = settings.cors_origins
        self._rate_limit = RateLimit(settings.rate_limit_per_minute) if settings.rate_limit_per_minute else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            try:
                headers = Headers(scope=scope)
                await self._check_place(scope, headers)
                if (required := required_role(scope["method"], scope["path"])) is not None:
                    caller = await self._identify(scope, headers)
                    if caller.viewer:
                        _check_text(scope)
                        await check_token(caller.viewer, scope["method"], scope["path"], self._store.jobs)
                    if is_audited(scope["method"], scope["path"]):
                        send = await audited(self._store.audit, caller, scope, send)
                    check_role(caller, required)
                _check_text(scope)
            except (Refusal, NotFound, *OUTAGE) as error:
                app = problem_for(error)
        await app(scope, receive, send)

    async def _check_place(self, scope: Scope, headers: Headers) -> None:
        if self._callers.known_to_have_keys:
            return
        refusal = keyless_refusal(scope, headers, self._origins)
        if refusal is not None and not await self._callers.has_keys():
            raise refusal

    async def _identify(self, scope: Scope, headers: Headers) -> Caller:
        caller = scope.setdefault("state", {})["caller"] = await self._callers.identify(_secret(headers))
        if self._rate_limit is not None and COUNTED not in scope:
            self._rate_limit.spend(caller.key_id, caller.viewer.subject if caller.viewer else None)
        return caller


def _secret(headers: Headers) -> str | None:
    """Another scheme, such as a proxy's Basic, is not meant for this service."""
    scheme, _, secret = headers.get("authorization", "").partition(" ")
    return secret.strip() or None if scheme.lower() == "bearer" else None


def check_role(caller: Caller, required: Role) -> None:
    if not suffices(caller.role, required):
        raise Refusal(403, "role_required", f"This needs the role '{required}', and the key has '{caller.role}'.")


def check_role_for_table(caller: Caller, store: Store, table_id: str) -> None:
    """A dataset's metrics and policies rest on its tables, so only an admin edits or deletes one. Blocks."""
    if not suffices(caller.role, "admin") and store.tables.dependents(caller.workspace, table_id).datasets:
        detail = f"The table is in a dataset, so this needs the role 'admin', and the key has '{caller.role}'."
        raise Refusal(403, "role_required", detail)


def _check_text(scope: Scope) -> None:
    """No id holds a NUL, and PostgreSQL refuses even to look for one. The router would overlook a last line feed."""
    if "\0" in scope["path"] or "\n" in scope["path"]:
        raise Refusal(404, "not_found", "There is nothing at a path that holds a NUL character or a line feed.")
    if b"%00" in scope["query_string"]:
        raise Refusal(422, "invalid_text", "The query holds a NUL character.")
