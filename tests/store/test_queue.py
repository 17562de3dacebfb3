import asyncio

from tabletrace.settings import Settings
from tabletrace.store.queue import JobQueue


def test_a_job_added_twice_is_delivered_once_and_its_end_is_heard_across_redis(redis_url):
    settings, delivered = Settings(redis_url=redis_url), []

    async def exchange() -> None:
        async with asyncio.timeout(60), JobQueue.open(settings) as gateway, JobQueue.open(settings) as worker:

            async def handle(lane: str, job_id: str) -> None:
                delivered.append(job_id)
                await worker.announce_end(job_id)

            # Word is lost until the gateway has subscribed.
            with gateway.watching("job_0") as subscribed:
                while not subscribed.is_set():
                    await worker.announce_end("job_0")
                    await asyncio.sleep(0.01)
            for job_id in ("job_1", "job_1", "job_2"):
                await gateway.enqueue(job_id)
            with gateway.watching("job_2") as ended, gateway.watching("job_3") as other:
                async with worker.consuming(handle, {"interactive": 1}):
                    await ended.wait()
            assert not other.is_set()

    asyncio.run(exchange())
    assert delivered == ["job_1", "job_2"]


def test_the_queue_closes_at_whatever_point_of_connecting_it_is_left(redis_url):
    async def open_for(ticks: int) -> None:
        async with JobQueue.open(Settings(redis_url=redis_url)):
            for _ in range(ticks):
                await asyncio.sleep(0)

    async def each() -> None:
        for ticks in range(20):
            async with asyncio.timeout(60):
                await open_for(ticks)

    asyncio.run(each())


def test_a_worker_fills_every_one_of_many_slots_and_leaves_the_rest_to_others(redis_url):
    settings, slots = Settings(redis_url=redis_url), 120
    held, others = [], []

    async def exchange() -> None:
        is_full, is_shared = asyncio.Event(), asyncio.Event()

        async def hold(lane: str, job_id: str) -> None:
            held.append(job_id)
            if len(held) == slots:
                is_full.set()
            await is_shared.wait()

        async def take(lane: str, job_id: str) -> None:
            others.append(job_id)
            if len(others) == 5:
                is_shared.set()

        async with asyncio.timeout(60), JobQueue.open(settings) as first, JobQueue.open(settings) as second:
            await first.enqueue_many([f"job_{number}" for number in range(slots + 5)], "interactive")
            async with first.consuming(hold, {"interactive": slots}):
                await is_full.wait()
                async with second.consuming(take, {"interactive": 1}):
                    await is_shared.wait()

    asyncio.run(exchange())
    assert (len(held), len({*held, *others})) == (slots, slots + 5)


def test_every_waiting_job_is_restored_to_a_queue_that_has_lost_an_old_one(redis_url):
    waiting, delivered = [f"job_{number}" for number in range(50)], []

    async def exchange() -> None:
        has_all = asyncio.Event()

        async def handle(lane: str, job_id: str) -> None:
            delivered.append(job_id)
            if len(delivered) == len(waiting):
                has_all.set()

        async with asyncio.timeout(60), JobQueue.open(Settings(redis_url=redis_url)) as queue:
            await queue.enqueue_many(waiting[1:30], "batch")
            await queue.restore(waiting, "batch")
            async with queue.consuming(handle, {"batch": 2}):
                await has_all.wait()

    asyncio.run(exchange())
    assert sorted(delivered) == sorted(waiting)
