"""Token counts without the model's tokenizer."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache

from tabletrace.llm.chat import Message

_PIECE = re.compile(r"[A-Za-z]{1,7}|[^\sA-Za-z0-9\x80-\U0010ffff]{1,2}|\d|\n")
_TOKENS_PER_MESSAGE = 5


def estimate_tokens(text: str) -> int:
    """An estimate that errs high. Many tokenizers spend a token on each digit, and on every other byte beyond ASCII."""
    beyond_ascii = len(text.encode(errors="replace")) - len(text.encode("ascii", errors="ignore"))
    return len(_PIECE.findall(text)) + math.ceil(beyond_ascii / 2)


def estimate_prompt(messages: Iterable[Message]) -> int:
    return sum(_message_tokens(message.content) for message in messages)


@lru_cache(maxsize=512)
def _message_tokens(content: str) -> int:
    """Remembered, since every call of a trajectory repeats the messages of the call before."""
    return estimate_tokens(content) + _TOKENS_PER_MESSAGE
