"""Asking for someone else: a dataset's policies, and the tokens to which they apply."""

from datetime import timedelta

from anyio import to_thread
from fastapi import APIRouter, Request, Response

from tabletrace.policies.policy import Policies
from tabletrace_app.access.auditing import note_changed, note_target
from tabletrace_app.backend import CurrentBackend, CurrentCaller, Workspace
from tabletrace_app.json_route import JsonRoute
from tabletrace_app.problems import documented
from tabletrace_app.schemas.policies import PolicyReport, PolicyRequest, Token, TokenRequest

router = APIRouter(prefix="/v1", tags=["access"], route_class=JsonRoute)


@router.get("/datasets/{dataset_id}/policies", responses=documented(404))
def get_policies(dataset_id: str, backend: CurrentBackend, workspace: Workspace) -> PolicyReport:
    return PolicyReport.of(*backend.store.policies.get(workspace, dataset_id))


@router.put("/datasets/{dataset_id}/policies", responses=documented(404, 413))
async def put_policies(
    dataset_id: str, body: PolicyRequest, request: Request, backend: CurrentBackend, workspace: Workspace
) -> PolicyReport:
    """Replaces the row rules and hidden columns. They hold for every token from the moment this answers.

    Tokens then see any of `new_columns` that it does not hide.
    """
    policies = backend.store.policies
    before, earlier = await to_thread.run_sync(policies.get, workspace, dataset_id)
    await to_thread.run_sync(policies.put, workspace, dataset_id, body.policies(), limiter=backend.suggestion_slots)
    now, restrictions = await to_thread.run_sync(policies.get, workspace, dataset_id)
    old, new = dict(before.policies), dict(now.policies)
    changed = [name for name in Policies.model_fields if old[name] != new[name]]
    note_changed(request, changed + ["new_columns"] * any(each.new for each in earlier.values()))
    return PolicyReport.of(now, restrictions)


@router.post("/tokens", status_code=201, responses=documented(404, 413))
def create_token(
    body: TokenRequest, request: Request, response: Response, backend: CurrentBackend, caller: CurrentCaller
) -> Token:
    """Makes a short-lived token for one end user on one dataset. It ends early if this key is revoked."""
    about = (body.dataset_id, body.subject, attributes := body.attribute_lists())
    note_target(request, f"{body.dataset_id} {body.subject}")
    life = timedelta(seconds=body.expires_in)
    secret, expires_at = backend.store.tokens.issue(caller.workspace, caller.key_id, *about, life)
    response.headers["Cache-Control"] = "no-store"
    return Token(
        token=secret, dataset_id=body.dataset_id, subject=body.subject, attributes=attributes, expires_at=expires_at
    )
