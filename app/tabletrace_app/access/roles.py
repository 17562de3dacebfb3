"""What a request needs, judged from its method and path, so that a new route is covered without doing anything."""

import re
from typing import get_args

from tabletrace.store.keys import Role

_RANKS: tuple[Role, ...] = get_args(Role)
_READING = ("GET", "HEAD")
_AUDITED_READS = ("/v1/admin/webhooks/secret", "/v1/admin/skills/export")
_DEFINING = re.compile(r"/v1/datasets/[^/]+(/semantic-model(/rollback)?)?/?")
_POLICIES = re.compile(r"/v1/datasets/[^/]+/policies/?")

MCP_PATH = "/mcp"


def required_role(method: str, path: str) -> Role | None:
    """None for the routes that know of no workspace. An MCP tool needs the role of the route that it calls."""
    if path == MCP_PATH:
        return "reader"
    if not path.startswith("/v1/"):
        return None
    if path.startswith("/v1/admin/") or _POLICIES.fullmatch(path):
        return "admin"
    if method not in _READING and _DEFINING.fullmatch(path):
        return "admin"
    return "reader" if method in _READING else "member"


def suffices(role: Role, required: Role) -> bool:
    return _RANKS.index(role) >= _RANKS.index(required)


def is_audited(method: str, path: str) -> bool:
    if method in _READING or path == MCP_PATH:
        return path.startswith(_AUDITED_READS)
    # Uploading a new table changes nothing that exists, and a refresh writes its own entry.
    changes_data = path.startswith(("/v1/tables/", "/v1/datasets", "/v1/tokens")) and not path.endswith("/refresh")
    return method in ("PATCH", "DELETE") or changes_data or required_role(method, path) == "admin"
