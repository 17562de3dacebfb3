"""Tells from a server's count of tokens that it has silently cut a prompt, as Ollama does."""

from collections.abc import Sequence

from tabletrace.llm.chat import Message
from tabletrace.llm.listing import Listed
from tabletrace.llm.tokens import estimate_prompt

_LEAST_SHARE = 0.5
_USUAL_LENGTHS = (2048, 4096, 8192, 16384, 32768)
_REMEMBERED_PROMPTS = 1024


class Cuts:
    def __init__(self) -> None:
        self._counts: dict[int, int] = {}

    def is_cut(self, messages: Sequence[Message], counted: int, listed: Listed) -> bool:
        estimate = estimate_prompt(messages)
        # Text of digits or of other scripts can take far fewer tokens than estimated, but hardly 6 characters a token.
        least = min(estimate * _LEAST_SHARE, sum(len(message.content) for message in messages) / 6)
        if listed.context_length and not listed.is_ollama:
            # Such a server refuses a prompt that is too long, unless it was set up otherwise.
            return counted < least
        lengths = (listed.context_length,) if listed.context_length else _USUAL_LENGTHS
        fills_context = counted < estimate and any(length - counted in (0, 1) for length in lengths)
        # Ollama drops a conversation's oldest turns whole, and a cut to any length leaves no more than a turn ago.
        has_stalled = counted <= self._counts.get(hash(tuple(messages[:-2])), 0)
        if counted < least or fills_context or has_stalled:
            return True
        self._counts[hash(tuple(messages))] = counted
        if len(self._counts) > _REMEMBERED_PROMPTS:
            del self._counts[next(iter(self._counts))]
        return False
