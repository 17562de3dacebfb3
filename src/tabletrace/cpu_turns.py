"""How a worker makes a job wait for its turn to compute, without the planners knowing of workers."""

from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Turns = Callable[[], AbstractAsyncContextManager[None]]

_turns: ContextVar[Turns] = ContextVar("cpu_turns", default=nullcontext)


@contextmanager
def taking_turns(turns: Turns) -> Iterator[None]:
    """Covers this task and the tasks that it starts."""
    token = _turns.set(turns)
    try:
        yield
    finally:
        _turns.reset(token)


def cpu_turn() -> AbstractAsyncContextManager[None]:
    return _turns.get()()
