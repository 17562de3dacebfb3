"""What the client knows of the job that is calling it, without every caller in between passing that on."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class Conversation:
    topic: str = ""
    """Conversations on one topic, such as a table, open with the same prompt, and so prefer the same server."""
    retry_until: float | None = None
    """On `time.monotonic()`: how long an outage is waited out. With None, a call makes its few retries and fails."""
    server: int | None = None
    """The server that has its earlier turns in its prefix cache, by its place in the list of URLs."""


_current: ContextVar[Conversation | None] = ContextVar("conversation", default=None)


@contextmanager
def conversing(conversation: Conversation) -> Iterator[None]:
    """Covers the model calls of this task, and of the tasks that it starts."""
    token = _current.set(conversation)
    try:
        yield
    finally:
        _current.reset(token)


def current_conversation() -> Conversation:
    return _current.get() or Conversation()
