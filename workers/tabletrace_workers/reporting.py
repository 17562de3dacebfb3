"""A worker's word on itself and on its model servers, for `/readyz`, the queue's health and the metrics."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tabletrace.llm.client import ModelClient
from tabletrace.store.presence import REPORT_SECONDS, WorkerReport
from tabletrace.store.queue import JobQueue
from tabletrace_workers.chores import repeating
from tabletrace_workers.metrics import note_model_servers, watch_slots
from tabletrace_workers.slots import Slots

_PROBE_SECONDS = 5


@asynccontextmanager
async def reporting(queue: JobQueue, slots: Slots, model: ModelClient | None) -> AsyncIterator[None]:
    is_up = dict.fromkeys(model.urls if model else (), True)

    async def report() -> None:
        await queue.report(
            WorkerReport(
                name=queue.name,
                slots=slots.sizes["interactive"],
                batch_slots=slots.sizes["batch"],
                running=slots.running,
                model_servers=len(is_up),
                model_servers_up=sum(is_up.values()),
            )
        )

    async def probe_model() -> None:
        if model is not None:
            is_up.update(zip(model.urls, await model.probe(), strict=True))
            note_model_servers(is_up)

    watch_slots(slots)
    await report()
    try:
        async with repeating(report, REPORT_SECONDS), repeating(probe_model, _PROBE_SECONDS):
            yield
    finally:
        await queue.withdraw()
