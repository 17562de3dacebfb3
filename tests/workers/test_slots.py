import asyncio

from tabletrace_workers.slots import Slots


class Jobs:
    """Jobs that hold their turn until they are told to end, or the worker wants them back."""

    def __init__(self) -> None:
        self.slots = Slots({"interactive": 2, "batch": 3}, self._wake)
        self.running: dict[str, asyncio.Event] = {}
        self._tasks = []

    def _wake(self) -> None:
        assert self.slots.wants_jobs_back
        for ended in self.running.values():
            ended.set()

    async def _run(self, name: str, is_ahead: bool) -> None:
        async with self.slots.turn("batch" if name[0] == "b" else "interactive", is_ahead=is_ahead) as may_start:
            if may_start:
                self.running[name] = asyncio.Event()
                await self.running[name].wait()
                del self.running[name]

    async def after(self, start: str = "", end: str = "", is_ahead: bool = False) -> set[str]:
        self._tasks += [asyncio.create_task(self._run(name, is_ahead)) for name in start.split()]
        for name in end.split():
            self.running[name].set()
        for _ in range(5):
            await asyncio.sleep(0)
        return set(self.running)


def test_a_batch_cannot_take_a_questions_slot_and_slows_to_one_job_beside_it():
    async def main():
        jobs = Jobs()
        assert await jobs.after("b1 b2 b3 b4 b5 b6") == {"b1", "b2", "b3"}
        assert await jobs.after("q1") == {"b1", "b2", "b3", "q1"}
        assert await jobs.after(end="b1 b2 b3") == {"b4", "q1"}
        assert await jobs.after(end="q1") == {"b4", "b5", "b6"}

    asyncio.run(main())


def test_a_resumed_job_starts_on_a_full_worker_and_new_ones_wait_for_it():
    async def main():
        jobs = Jobs()
        await jobs.after("q1 q2 q3")
        assert await jobs.after("r1", is_ahead=True) == {"q1", "q2", "r1"}
        assert await jobs.after(end="q1") == {"q2", "r1"}
        assert await jobs.after(end="r1") == {"q2", "q3"}

    asyncio.run(main())


def test_a_last_attempt_has_the_process_to_itself():
    async def main():
        jobs = Jobs()
        await jobs.after("q1 b1")
        async with jobs.slots.taken(notice_seconds=0.01):
            await jobs.after("r1", is_ahead=True)
            assert await jobs.after("q2 b2") == set()
            assert not jobs.slots.wants_jobs_back
        assert await jobs.after() == {"r1", "q2", "b2"}

    asyncio.run(main())


def test_a_draining_worker_starts_nothing():
    async def main():
        jobs = Jobs()
        await jobs.after("q1 q2 q3")
        jobs.slots.drain(3600)
        assert await jobs.after("b1", end="q1") == {"q2"}

    asyncio.run(main())
