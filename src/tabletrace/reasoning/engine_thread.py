"""Runs a question's blocking work off the event loop, and stops it when the question is abandoned."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Self, TypeVar

from tabletrace.cpu_turns import cpu_turn
from tabletrace.plans.engine import Engine, Run
from tabletrace.plans.errors import Interrupted
from tabletrace.tables.table import Table

_T = TypeVar("_T")


class EngineThread:
    """One thread that owns a run. Work is done in the order that it was asked for."""

    def __init__(self, engine: Engine, tables: Sequence[Table], deadline: float) -> None:
        self.tables = tables
        self._open = partial(engine.open, tables, deadline)
        self._thread = engine.borrow_thread()
        self._in_order = asyncio.Lock()
        self._opened = ExitStack()
        self._opened.callback(engine.return_thread, self._thread)
        self._run: Run | None = None
        self._abandoned = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._abandoned = True
        if self._run is not None:
            self._run.interrupt()
        # Closing waits its turn on the thread, so that a cancelled task returns at once and no query loses its run.
        self._thread.submit(self._opened.close)

    async def do(self, work: Callable[[Run], _T]) -> _T:
        async with self._in_order, cpu_turn():
            return await asyncio.wrap_future(self._thread.submit(self._do, work))

    def _do(self, work: Callable[[Run], _T]) -> _T:
        if self._run is None and not self._abandoned:
            self._run = self._opened.enter_context(self._open())
        if self._run is None or self._abandoned:
            raise Interrupted("The question was abandoned.")
        with self._run.snapshot():
            return work(self._run)
