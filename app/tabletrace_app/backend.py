"""What the routes work with."""

from dataclasses import dataclass, field
from typing import Annotated

from anyio import CapacityLimiter
from fastapi import Depends, Request

from tabletrace.answering import Answerer
from tabletrace.plans.engine import Engine
from tabletrace.settings import Settings
from tabletrace.store.queue import JobQueue
from tabletrace.store.store import Store
from tabletrace_app.access.callers import Caller, Callers
from tabletrace_app.bodies.intake import Intake


@dataclass
class Backend:
    settings: Settings
    store: Store
    queue: JobQueue
    engine: Engine
    intake: Intake
    callers: Callers
    answerer: Answerer
    """With no model, since only workers call one."""
    closing: bool = False
    # Searching for a plan is heavy, and must not take all the threads that the other routes run on.
    feedback_slots: CapacityLimiter = field(default_factory=lambda: CapacityLimiter(2))
    suggestion_slots: CapacityLimiter = field(default_factory=lambda: CapacityLimiter(2))
    export_slots: CapacityLimiter = field(default_factory=lambda: CapacityLimiter(8))
    source_slots: CapacityLimiter = field(default_factory=lambda: CapacityLimiter(4))

    def close_waits(self) -> None:
        """Makes the requests that wait for a job answer with it as it stands."""
        self.closing = True
        self.queue.wake_all()


async def backend_of(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


async def _caller(request: Request) -> Caller:
    """The guard sets it, and only under /v1: a route elsewhere that asks for a workspace fails."""
    caller: Caller = request.scope["state"]["caller"]
    return caller


async def _workspace(request: Request) -> str:
    return (await _caller(request)).workspace


CurrentCaller = Annotated[Caller, Depends(_caller)]
CurrentBackend = Annotated[Backend, Depends(backend_of)]
Workspace = Annotated[str, Depends(_workspace)]
