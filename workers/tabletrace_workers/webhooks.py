"""The chore that empties the outbox of webhooks. Each is sent at least once, and always under the same id."""

import asyncio
import logging
import random
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from datetime import datetime, timedelta
from http import HTTPStatus

import httpx
from anyio import to_thread
from pydantic import BaseModel

from tabletrace.resources import BatchSummary, Job
from tabletrace.settings import Settings
from tabletrace.store.database import OUTAGE
from tabletrace.store.deliveries import Delivery
from tabletrace.store.errors import NotFound
from tabletrace.store.sealing import KeyMissing
from tabletrace.store.store import Store
from tabletrace_workers.chores import repeating
from tabletrace_workers.webhook_post import Poster, signed_headers
from tabletrace_workers.webhook_targets import Resolver, TargetRefused, Targets, system_resolver

logger = logging.getLogger(__name__)

_LOOK_SECONDS = 0.5
_SLOTS = 16
# So that one workspace's slow receiver cannot hold up the others' webhooks.
_SLOTS_PER_WORKSPACE = 4
_JITTER = 0.1


class _Payload(BaseModel):
    type: str
    timestamp: datetime
    data: Job | BatchSummary


@asynccontextmanager
async def delivering_webhooks(
    settings: Settings, store: Store, resolver: Resolver = system_resolver
) -> AsyncIterator[None]:
    """A worker that may send nowhere leaves the outbox to those that may."""
    if not settings.webhook_hosts:
        yield
        return
    async with (
        aclosing(Poster(Targets(settings, resolver), settings.webhook_timeout_seconds)) as poster,
        aclosing(_Courier(settings, store, poster)) as courier,
        repeating(courier.deliver_webhooks, _LOOK_SECONDS),
    ):
        yield


class _Courier:
    def __init__(self, settings: Settings, store: Store, poster: Poster) -> None:
        self._settings = settings
        self._store = store
        self._poster = poster
        self._lease = timedelta(seconds=settings.webhook_timeout_seconds + settings.lease_seconds)
        self._under_way: dict[asyncio.Task[None], str] = {}

    async def deliver_webhooks(self) -> None:
        """Returns when nothing is due and nothing is under way."""
        while True:
            delivery = await self._take() if len(self._under_way) < _SLOTS else None
            if delivery is not None:
                task = asyncio.create_task(self._deliver(delivery))
                self._under_way[task] = delivery.workspace_id
                task.add_done_callback(self._under_way.pop)
            elif self._under_way:
                await asyncio.wait(list(self._under_way), timeout=_LOOK_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            else:
                return

    async def aclose(self) -> None:
        tasks = list(self._under_way)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _take(self) -> Delivery | None:
        busy = [name for name, count in Counter(self._under_way.values()).items() if count >= _SLOTS_PER_WORKSPACE]
        return await to_thread.run_sync(self._store.deliveries.take, self._lease, busy)

    async def _deliver(self, delivery: Delivery) -> None:
        try:
            try:
                error, is_final = await self._attempt(delivery)
            except KeyMissing as missing:
                logger.error("secrets.key_missing delivery=%s", delivery.id)
                await to_thread.run_sync(self._store.deliveries.hand_back, delivery, missing.detail, self._lease / 4)
                return
            pause = None if is_final else self._pause_after(delivery.attempts)
            await to_thread.run_sync(self._store.deliveries.finish, delivery, error, pause)
        except NotFound:
            return
        except OUTAGE:
            logger.warning("database.unavailable delivery=%s", delivery.id)
            return
        if error is None:
            logger.info("webhook.delivered delivery=%s attempt=%d", delivery.id, delivery.attempts)
        else:
            logger.warning("webhook.not_delivered delivery=%s attempt=%d", delivery.id, delivery.attempts)

    async def _attempt(self, delivery: Delivery) -> tuple[str | None, bool]:
        """What went wrong, and whether to leave it at that."""
        try:
            status = await self._poster.post(delivery.url, *await to_thread.run_sync(self._message, delivery))
        except TargetRefused as error:
            return error.detail, False
        except (TimeoutError, httpx.TimeoutException):
            return "The receiver did not answer in time.", False
        except httpx.ProtocolError:
            return "The receiver gave no valid HTTP reply.", False
        except (httpx.TransportError, OSError, UnicodeError) as error:
            return f"The receiver could not be reached: {str(error) or type(error).__name__}", False
        except (NotFound, KeyMissing, *OUTAGE):
            raise
        except Exception:
            logger.exception("webhook.crashed delivery=%s", delivery.id)
            return "An unexpected error. The worker's log has the cause.", False
        if httpx.codes.is_success(status):
            return None, True
        redirects = " Redirects are not followed." if httpx.codes.is_redirect(status) else ""
        return f"The receiver answered {status}.{redirects}", status == HTTPStatus.GONE

    def _message(self, delivery: Delivery) -> tuple[bytes, dict[str, str]]:
        """The body is made anew for each attempt, so that no copy of a result outlives its job."""
        store, workspace = self._store, delivery.workspace_id
        data: Job | BatchSummary
        if delivery.job_id is not None:
            kind, data = "job", Job.of(store.jobs.get(workspace, delivery.job_id))
        else:
            assert delivery.batch_id is not None
            kind, data = "batch", BatchSummary(**vars(store.batches.get(workspace, delivery.batch_id)))
        payload = _Payload(type=f"{kind}.{data.status}", timestamp=delivery.created_at, data=data)
        body = payload.model_dump_json().encode()
        return body, signed_headers(delivery.id, body, store.deliveries.secrets(workspace))

    def _pause_after(self, attempts: int) -> timedelta | None:
        pauses = self._settings.webhook_retry_seconds
        if attempts > len(pauses):
            return None
        return timedelta(seconds=pauses[attempts - 1] * random.uniform(1, 1 + _JITTER))
