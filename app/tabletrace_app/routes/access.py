"""The caller's identity, and a workspace's keys and audit log."""

from fastapi import APIRouter, Response

from tabletrace_app.backend import CurrentBackend, CurrentCaller, Workspace
from tabletrace_app.json_route import JsonRoute
from tabletrace_app.problems import documented
from tabletrace_app.schemas.access import ApiKey, ApiKeyPage, ApiKeyRequest, AuditEntry, AuditPage, Identity, NewApiKey
from tabletrace_app.schemas.pages import Cursor, Limit, last_seen

router = APIRouter(prefix="/v1", tags=["access"], route_class=JsonRoute)


@router.get("/me")
async def get_identity(caller: CurrentCaller) -> Identity:
    """The workspace and the role of the key that was sent, and for a token its dataset and its subject."""
    named = {"dataset_id": caller.viewer.dataset_id, "subject": caller.viewer.subject} if caller.viewer else {}
    return Identity(workspace=caller.workspace, role=caller.role, key_id=caller.key_id, **named)


@router.post("/admin/keys", status_code=201, responses=documented(413))
def create_key(body: ApiKeyRequest, response: Response, backend: CurrentBackend, workspace: Workspace) -> NewApiKey:
    """Makes a key for the caller's own workspace. From the first key on, every request under /v1 needs one."""
    issued = backend.store.keys.create(workspace, body.role, body.name)
    response.headers["Location"] = f"/v1/admin/keys/{issued.key.id}"
    response.headers["Cache-Control"] = "no-store"
    return NewApiKey(**dict(ApiKey.of(issued.key)), key=issued.secret)


@router.get("/admin/keys")
def list_keys(backend: CurrentBackend, workspace: Workspace, limit: Limit = 50, cursor: Cursor = None) -> ApiKeyPage:
    found = backend.store.keys.page(workspace, limit + 1, last_seen(cursor, "key"))
    return ApiKeyPage.of([ApiKey.of(key) for key in found], limit)


@router.get("/admin/keys/{key_id}", responses=documented(404))
def get_key(key_id: str, backend: CurrentBackend, workspace: Workspace) -> ApiKey:
    return ApiKey.of(backend.store.keys.get(workspace, key_id))


@router.delete("/admin/keys/{key_id}", status_code=204, responses=documented(404))
def revoke_key(key_id: str, backend: CurrentBackend, workspace: Workspace) -> None:
    """Every gateway refuses the key from the moment this answers. It stays in the list, with `revoked_at`.

    Its event streams and waits end within two seconds. Uploads, downloads and accepted jobs run on.
    """
    backend.store.keys.revoke(workspace, key_id)


@router.get("/admin/audit")
def list_audit_entries(
    backend: CurrentBackend, workspace: Workspace, limit: Limit = 50, cursor: Cursor = None
) -> AuditPage:
    """Every change under /v1/admin, every deletion, and each reading of a secret or of the whole bank."""
    found = backend.store.audit.page(workspace, limit + 1, last_seen(cursor, "aud"))
    return AuditPage.of([AuditEntry(**vars(entry)) for entry in found], limit)
