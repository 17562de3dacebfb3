"""Puts a request in the audit log before it is carried out, so that nothing is done unrecorded."""

import logging

from anyio import to_thread
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import Message, Scope, Send

from tabletrace.store.audit import Audit
from tabletrace.store.database import OUTAGE
from tabletrace.store.disk import is_disk_full
from tabletrace_app.access.callers import Caller

logger = logging.getLogger(__name__)


async def audited(audit: Audit, caller: Caller, scope: Scope, send: Send) -> Send:
    """Returns a `send` that adds the outcome to the entry before the caller learns it."""
    request = f"{scope['method']} {scope['path']}"
    try:
        entry_id = await to_thread.run_sync(audit.add, caller.workspace, caller.key_id, request)
    except OUTAGE as error:
        if scope["method"] != "DELETE" or not is_disk_full(error):
            raise
        # Deleting is the way out of a full disk, so the process's own log stands in.
        return _logging_outcome(caller, scope, send)

    async def noting_outcome(message: Message) -> None:
        if message["type"] == "http.response.start":
            action = getattr(scope.get("route"), "name", None)
            if scope.get("state", {}).get("is_dry_run"):
                action = f"try_{action}"
            outcome = (action, _target(scope, message), message["status"], scope.get("state", {}).get("changed"))
            try:
                await to_thread.run_sync(audit.complete, entry_id, *outcome)
            except OUTAGE:
                logger.warning("audit.outcome_not_stored entry=%s status=%d", entry_id, message["status"])
        await send(message)

    return noting_outcome


def _logging_outcome(caller: Caller, scope: Scope, send: Send) -> Send:
    async def logging_outcome(message: Message) -> None:
        if message["type"] == "http.response.start":
            said = (caller.workspace, caller.key_id, _target(scope, message), message["status"])
            logger.error("audit.deletion_not_stored workspace=%s key_id=%s target=%s status=%d", *said)
        await send(message)

    return logging_outcome


def note_changed(request: Request, fields: list[str]) -> None:
    """Puts in the request's entry which fields it changed."""
    request.state.changed = fields


def note_dry_run(request: Request, is_dry_run: bool) -> None:
    """Its entry must not read as a change."""
    request.state.is_dry_run = is_dry_run


def note_target(request: Request, target: str) -> None:
    """Names in the request's entry what it acted on, where neither its path nor its reply does."""
    request.state.target = target


def _target(scope: Scope, start: Message) -> str | None:
    """What the route noted, or the id of what was made, or else the last one in the path."""
    if noted := scope.get("state", {}).get("target"):
        return str(noted)
    if start["status"] == 201 and (location := Headers(raw=start["headers"]).get("location")):
        return location.rpartition("/")[2]
    return next(reversed(scope.get("path_params", {}).values()), None)
