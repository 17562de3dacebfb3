"""The queue: pydocket on Redis, or else asyncio's own. It carries only job ids, so losing it loses nothing."""

import asyncio
import logging
import os
import secrets
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from datetime import timedelta
from functools import partial

from docket import Docket, TaskCall, Worker
from redis.asyncio import Redis
from redis.exceptions import RedisError

from tabletrace.settings import Settings
from tabletrace.store.jobs import Lane
from tabletrace.store.presence import Presence, WorkerReport

logger = logging.getLogger(__name__)

# pydocket has no priorities, so each lane is a docket of its own.
_DOCKETS: dict[Lane, str] = {"interactive": "tabletrace-jobs", "batch": "tabletrace-batch-jobs"}
_TASK = "answer_job"
_TOPICS = "tabletrace:ended"
_TIMEOUT_SECONDS = 2
_ADDED_AT_ONCE = 100
_CHECKED_AT_ONCE = 20
# Each polls, and holds three of the 100 connections that the Redis client allows, so there cannot be one to a slot.
_FETCHERS = 3
_SELDOM = timedelta(minutes=1)
_OUTAGE = (RedisError, OSError)

JobHandler = Callable[[Lane, str], Awaitable[None]]


class JobQueue:
    """Delivers job ids to workers, and word of a job's steps and end to whoever watches. Both are best effort."""

    def __init__(self, dockets: Mapping[Lane, Docket], redis: Redis | None, lease: timedelta) -> None:
        self._dockets = dockets
        self._redis = redis
        self._lease = lease
        self._presence = Presence(redis)
        self._watchers: dict[str, set[asyncio.Event]] = {}
        self._handlers: dict[Lane, Callable[[str], Awaitable[None]]] = {}
        self._is_away = False
        self.name = f"{socket.gethostname()}#{os.getpid()}#{secrets.token_hex(2)}"
        """Tells this process from the others."""
        for lane in dockets:
            self._register(lane)

    def _register(self, lane: Lane) -> None:
        async def deliver(job_id: str) -> None:
            await self._handlers[lane](job_id)

        self._dockets[lane].register(deliver, names=[_TASK])

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: Settings) -> AsyncIterator["JobQueue"]:
        lease = timedelta(seconds=settings.lease_seconds)
        if settings.redis_url is None:
            yield _EmbeddedQueue(lease)
            return
        url = settings.redis_url.get_secret_value()
        async with AsyncExitStack() as opened:
            # The database keeps the outcome, so the queue need remember nothing of a task that has ended.
            # Nothing reads pydocket's heartbeats.
            dockets = {
                lane: await opened.enter_async_context(
                    Docket(name, url, execution_ttl=timedelta(0), heartbeat_interval=_SELDOM)
                )
                for lane, name in _DOCKETS.items()
            }
            redis = await opened.enter_async_context(Redis.from_url(url, socket_keepalive=True))
            queue = cls(dockets, redis, lease)
            opened.push_async_callback(_stop, [asyncio.create_task(queue._listen(redis))])
            yield queue

    async def enqueue(self, job_id: str, lane: Lane = "interactive") -> bool:
        """For a job that has just been accepted. False if the queue is away, in which case a later sweep adds it."""
        logger.info("job.accepted job=%s lane=%s", job_id, lane)
        return await self.enqueue_many([job_id], lane)

    async def enqueue_many(self, job_ids: Sequence[str], lane: Lane) -> bool:
        """Adding a job that is in the queue already changes nothing."""
        docket = self._dockets[lane]
        for start in range(0, len(job_ids), _ADDED_AT_ONCE):
            if not await self._try(docket.add_many(_calls(docket, job_ids[start : start + _ADDED_AT_ONCE]))):
                return False
        return True

    async def restore(self, job_ids: Sequence[str], lane: Lane) -> None:
        """Adds the waiting jobs that the queue lacks, oldest first, until it meets a run of them that it has."""
        for start in range(0, len(job_ids), _CHECKED_AT_ONCE):
            restoring = asyncio.ensure_future(_restore(self._dockets[lane], job_ids[start : start + _CHECKED_AT_ONCE]))
            if not (await self._try(restoring) and restoring.result()):
                return

    @asynccontextmanager
    async def consuming(self, handler: JobHandler, slots: Mapping[Lane, int]) -> AsyncIterator[None]:
        """Hands job ids to the handler, each lane's `slots` at a time. Leaving the block waits for those calls."""
        fetching: list[asyncio.Task[None]] = []
        under_way: set[asyncio.Task[None]] = set()
        for lane, count in slots.items():
            fetchers = 1 if self._redis is None else min(count, _FETCHERS)
            self._handlers[lane] = partial(_hand_over, handler, lane, asyncio.Semaphore(count - fetchers), under_way)
            fetching += [asyncio.create_task(self._fetch(lane, f"{self.name}#{index}")) for index in range(fetchers)]
        try:
            yield
        finally:
            await _stop(fetching)
            await asyncio.gather(*under_way)

    async def _fetch(self, lane: Lane, name: str) -> None:
        """A pydocket worker of one task: after an outage, one with more takes nothing new until all have ended."""
        while True:
            try:
                async with Worker(
                    self._dockets[lane],
                    name=name,
                    concurrency=1,
                    redelivery_timeout=self._lease,
                    reconnection_delay=timedelta(seconds=1),
                    # A new job ends the wait at once; this is how often an idle fetcher looks for abandoned ones.
                    minimum_check_interval=timedelta(seconds=1),
                    scheduling_resolution=_SELDOM,
                    schedule_automatic_tasks=False,
                ) as worker:
                    await worker.run_forever()
                return
            except Exception:
                logger.exception("queue.worker_failed worker=%s", name)
                await asyncio.sleep(1)

    @contextmanager
    def watching(self, *topics: str) -> Iterator[asyncio.Event]:
        """An event that is set when a topic may have news. Enter this before reading the store, to miss nothing."""
        event = asyncio.Event()
        for topic in topics:
            self._watchers.setdefault(topic, set()).add(event)
        try:
            yield event
        finally:
            for topic in set(topics):
                self._watchers[topic].discard(event)
                if not self._watchers[topic]:
                    del self._watchers[topic]

    async def announce(self, topic: str) -> None:
        self._wake(topic)
        if self._redis is not None:
            await self._try(self._redis.publish(_TOPICS, topic))

    async def announce_end(self, job_id: str) -> None:
        """A job's id is the topic of its end."""
        await self.announce(job_id)

    def wake_all(self) -> None:
        for topic in self._watchers:
            self._wake(topic)

    def _wake(self, topic: str) -> None:
        for event in self._watchers.get(topic, ()):
            event.set()

    async def _listen(self, redis: Redis) -> None:
        # On Python 3.11, a cancellation that comes just as the Redis client ends a send is swallowed.
        task = asyncio.current_task()
        assert task is not None
        while not task.cancelling():
            try:
                async with redis.pubsub(ignore_subscribe_messages=True) as channel:
                    await channel.subscribe(_TOPICS)
                    self._note(None)
                    self.wake_all()
                    while not task.cancelling():
                        if message := await channel.get_message(timeout=1):
                            self._wake(message["data"].decode(errors="replace"))
            except _OUTAGE as error:
                self._note(error)
                await asyncio.sleep(1)

    async def report(self, report: WorkerReport) -> None:
        await self._try(self._presence.report(report))

    async def withdraw(self) -> None:
        await self._try(self._presence.withdraw(self.name))

    async def workers(self) -> list[WorkerReport] | None:
        """The workers that are alive; None if Redis is away."""
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                return await self._presence.workers()
        except _OUTAGE:
            return None

    async def _try(self, call: Awaitable[object]) -> bool:
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                await call
        except _OUTAGE as error:
            self._note(error)
            return False
        self._note(None)
        return True

    def _note(self, error: Exception | None) -> None:
        if error is not None and not self._is_away:
            logger.warning("queue.unavailable error=%s", error)
        elif error is None and self._is_away:
            logger.warning("queue.recovered")
        self._is_away = error is not None


class _EmbeddedQueue(JobQueue):
    """For one process. pydocket's imitation of Redis would take a tenth of a question's CPU, and polls when idle."""

    def __init__(self, lease: timedelta) -> None:
        super().__init__({}, None, lease)
        self._lanes: dict[Lane, asyncio.Queue[str]] = {lane: asyncio.Queue() for lane in _DOCKETS}
        self._waiting: set[str] = set()

    async def enqueue_many(self, job_ids: Sequence[str], lane: Lane) -> bool:
        for job_id in job_ids:
            if job_id not in self._waiting:
                self._waiting.add(job_id)
                self._lanes[lane].put_nowait(job_id)
        return True

    async def restore(self, job_ids: Sequence[str], lane: Lane) -> None:
        await self.enqueue_many(job_ids, lane)

    async def _fetch(self, lane: Lane, name: str) -> None:
        while True:
            self._waiting.discard(job_id := await self._lanes[lane].get())
            await self._handlers[lane](job_id)


def _calls(docket: Docket, job_ids: Sequence[str]) -> list[TaskCall]:
    return [docket.call(_TASK, key=job_id)(job_id) for job_id in job_ids]


async def _restore(docket: Docket, job_ids: Sequence[str]) -> bool:
    """Whether any was lost.

    pydocket keeps a record of each task, and an entry in a stream. Redis may evict either and keep the other, and
    adding a task whose record is left does nothing. So the entry is looked for, and the task is replaced.
    """
    lost = []
    async with docket.redis() as redis:
        for job_id in job_ids:
            entry = await redis.hget(docket.runs_key(job_id), "stream_id")
            if not (entry and await redis.xrange(docket.stream_key, entry.decode(), entry.decode())):
                lost.append(job_id)
    await docket.replace_many(_calls(docket, lost))
    return bool(lost)


async def _hand_over(
    handler: JobHandler, lane: Lane, spare_slots: asyncio.Semaphore, under_way: set[asyncio.Task[None]], job_id: str
) -> None:
    """Gives the job its fetcher's slot, and returns when the fetcher has another. So no job is taken only to wait."""

    async def handle() -> None:
        try:
            await handler(lane, job_id)
        except Exception:
            logger.exception("queue.handler_failed job=%s", job_id)
        finally:
            spare_slots.release()

    task = asyncio.create_task(handle())
    under_way.add(task)
    task.add_done_callback(under_way.discard)
    await spare_slots.acquire()


async def _stop(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
