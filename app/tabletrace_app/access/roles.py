"""What a request needs, judged from its method and path, so that a new route is covered without doing anything."""

from typing import get_args

from tabletrace.store.keys import Role

_RANKS: tuple[Role, ...] = get_args(Role)
_READING = ("GET", "HEAD")
_AUDITED_READS = ("/v1/admin/webhooks/secret", "/v1/admin/skills/export")


def required_role(method: str, path: str) -> Role | None:
    """None for the routes outside /v1, which know of no workspace."""
    if not path.startswith("/v1/"):
        return None
    if path.startswith("/v1/admin/"):
        return "admin"
    return "reader" if method in _READING else "member"


def suffices(role: Role, required: Role) -> bool:
    return _RANKS.index(role) >= _RANKS.index(required)


def is_audited(method: str, path: str) -> bool:
    if method in _READING:
        return path.startswith(_AUDITED_READS)
    # Uploading a new table changes nothing that exists, and a refresh writes its own entry.
    changes_data = path.startswith(("/v1/tables/", "/v1/datasets")) and not path.endswith("/refresh")
    return method in ("PATCH", "DELETE") or changes_data or required_role(method, path) == "admin"
