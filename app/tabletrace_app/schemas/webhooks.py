"""Webhooks' secrets and deliveries in replies."""

from datetime import datetime

from pydantic import BaseModel, Field

from tabletrace.resources import Resource
from tabletrace.store.deliveries import DeliveryStatus
from tabletrace_app.schemas.pages import Page


class WebhookSecret(BaseModel):
    secret: str = Field(description="For a Standard Webhooks library.", examples=["whsec_…"])


class Delivery(Resource):
    """Its id is the `webhook-id` of every attempt."""

    job_id: str | None
    batch_id: str | None
    url: str
    status: DeliveryStatus
    attempts: int
    next_attempt_at: datetime | None
    last_error: str | None
    created_at: datetime


class DeliveryPage(Page[Delivery]):
    pass
