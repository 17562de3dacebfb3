"""The outbox of webhooks, and the secrets that sign them."""

import base64
import secrets
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

import sqlalchemy as sa

from tabletrace.store.column_types import now
from tabletrace.store.database import Database
from tabletrace.store.errors import Conflict, NotFound
from tabletrace.store.schema import deliveries, workspaces
from tabletrace.store.sealing import KEY_ADVICE, KeyMissing, Seal

DeliveryStatus = Literal["pending", "delivered", "failed"]

SECRET_PREFIX = "whsec_"

_OVERLAP = timedelta(hours=24)


@dataclass(frozen=True)
class Delivery:
    id: str
    workspace_id: str
    job_id: str | None
    batch_id: str | None
    url: str
    status: DeliveryStatus
    attempts: int
    next_attempt_at: datetime | None
    last_error: str | None
    created_at: datetime


_DELIVERIES = sa.select(*(deliveries.c[name] for name in Delivery.__dataclass_fields__))


def _new_secret() -> str:
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def _update_held(delivery: Delivery) -> sa.Update:
    return deliveries.update().filter_by(id=delivery.id, status="pending", attempts=delivery.attempts)


class Deliveries:
    def __init__(self, database: Database, seal: Seal) -> None:
        self._database = database
        self._seal = seal

    def take(self, lease: timedelta, except_for: Collection[str] = ()) -> Delivery | None:
        """Begins an attempt at the delivery that is longest due, in any but those workspaces.

        The delivery falls due again after the lease, which is how it survives a worker that dies while sending.
        """
        due = _DELIVERIES.where(deliveries.c.next_attempt_at <= now(), deliveries.c.workspace_id.not_in(except_for))
        while True:
            with self._database.reading() as connection:
                row = connection.execute(due.order_by(deliveries.c.next_attempt_at).limit(1)).first()
            if row is None:
                return None
            delivery = Delivery(*row)
            update = _update_held(delivery).values(attempts=delivery.attempts + 1, next_attempt_at=now() + lease)
            with self._database.writing() as connection:
                if connection.execute(update).rowcount:
                    return replace(delivery, attempts=delivery.attempts + 1)

    def finish(self, delivery: Delivery, error: str | None = None, retry_after: timedelta | None = None) -> None:
        """Ends an attempt. After an error with no retry, the delivery has failed."""
        status = "delivered" if error is None else "failed" if retry_after is None else "pending"
        again = None if retry_after is None else now() + retry_after
        with self._database.writing() as connection:
            connection.execute(_update_held(delivery).values(status=status, last_error=error, next_attempt_at=again))

    def hand_back(self, delivery: Delivery, error: str, retry_after: timedelta) -> None:
        """Ends an attempt that this worker could not make, and does not count it."""
        changes = {"attempts": delivery.attempts - 1, "last_error": error, "next_attempt_at": now() + retry_after}
        with self._database.writing() as connection:
            connection.execute(_update_held(delivery).values(changes))

    def page(
        self, workspace: str, limit: int, before: str | None = None, status: DeliveryStatus | None = None
    ) -> list[Delivery]:
        """Newest first."""
        query = _DELIVERIES.filter_by(workspace_id=workspace).order_by(deliveries.c.id.desc()).limit(limit)
        if before is not None:
            query = query.where(deliveries.c.id < before)
        if status is not None:
            query = query.filter_by(status=status)
        with self._database.reading() as connection:
            return [Delivery(*row) for row in connection.execute(query)]

    def retry(self, workspace: str, delivery_id: str) -> Delivery:
        """Makes a delivery that has ended due for one more attempt."""
        update = deliveries.update().filter_by(workspace_id=workspace, id=delivery_id, next_attempt_at=None)
        with self._database.writing() as connection:
            changed = connection.execute(update.values(status="pending", next_attempt_at=now())).rowcount
            row = connection.execute(_DELIVERIES.filter_by(workspace_id=workspace, id=delivery_id)).first()
        if row is None:
            raise NotFound("delivery_not_found", f"There is no delivery '{delivery_id}'.")
        if not changed:
            raise Conflict("delivery_pending", f"Delivery '{delivery_id}' is still being tried.")
        return Delivery(*row)

    def secrets(self, workspace: str) -> list[str]:
        """The workspace's secret, made at first need, and for a day after a rotation the one before it."""
        columns = workspaces.c["webhook_secret", "former_webhook_secret", "webhook_secret_changed_at"]
        query = sa.select(*columns).filter_by(id=workspace)
        with self._database.reading() as connection:
            secret, former, changed_at = connection.execute(query).one()
        if secret is None:
            first = workspaces.update().filter_by(id=workspace, webhook_secret=None)
            with self._database.writing() as connection:
                connection.execute(first.values(webhook_secret=self._seal.close(workspace, _new_secret())))
                secret, former, changed_at = connection.execute(query).one()
        current = self._seal.open(workspace, secret)
        if current is None:
            cause = "The webhook secret is encrypted under a key that this process does not have."
            raise KeyMissing("webhook_key_missing", f"{cause} {KEY_ADVICE} If the key is lost, rotate the secret.")
        former = former and now() - changed_at < _OVERLAP and self._seal.open(workspace, former)
        return [current, former] if former else [current]

    def rotate_secret(self, workspace: str) -> str:
        secret = _new_secret()
        update = workspaces.update().filter_by(id=workspace)
        update = update.values(
            webhook_secret=self._seal.close(workspace, secret),
            former_webhook_secret=workspaces.c.webhook_secret,
            webhook_secret_changed_at=now(),
        )
        with self._database.writing() as connection:
            connection.execute(update)
        return secret
