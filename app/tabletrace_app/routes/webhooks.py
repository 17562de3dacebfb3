"""A workspace's webhooks, for its admin: the secret that signs them, and how each has fared."""

from fastapi import APIRouter, Response

from tabletrace.store.deliveries import DeliveryStatus
from tabletrace_app.backend import CurrentBackend, Workspace
from tabletrace_app.problems import documented
from tabletrace_app.schemas.pages import Cursor, Limit, last_seen
from tabletrace_app.schemas.webhooks import Delivery, DeliveryPage, WebhookSecret

router = APIRouter(prefix="/v1/admin/webhooks", tags=["webhooks"])


@router.get("/secret")
def get_webhook_secret(response: Response, backend: CurrentBackend, workspace: Workspace) -> WebhookSecret:
    response.headers["Cache-Control"] = "no-store"
    return WebhookSecret(secret=backend.store.deliveries.secrets(workspace)[0])


@router.post("/secret/rotate")
def rotate_webhook_secret(backend: CurrentBackend, workspace: Workspace) -> WebhookSecret:
    """Makes a new secret. For 24 hours, webhooks are signed with the one before it too."""
    return WebhookSecret(secret=backend.store.deliveries.rotate_secret(workspace))


@router.get("/deliveries")
def list_deliveries(
    backend: CurrentBackend,
    workspace: Workspace,
    limit: Limit = 50,
    cursor: Cursor = None,
    status: DeliveryStatus | None = None,
) -> DeliveryPage:
    """A redirect counts as a failure. A delivery survives restarts, and goes when its job is deleted or expires."""
    found = backend.store.deliveries.page(workspace, limit + 1, last_seen(cursor, "msg"), status)
    return DeliveryPage.of([Delivery(**vars(delivery)) for delivery in found], limit)


@router.post("/deliveries/{delivery_id}/retry", status_code=202, responses=documented(404, 409))
def retry_delivery(delivery_id: str, backend: CurrentBackend, workspace: Workspace) -> Delivery:
    """Sends again a webhook that has failed or been delivered."""
    return Delivery(**vars(backend.store.deliveries.retry(workspace, delivery_id)))
