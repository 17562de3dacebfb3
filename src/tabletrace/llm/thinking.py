"""The thinking that some models write before a reply."""

import json

OPENING, CLOSING = "<think>", "</think>"


def after_thinking(text: str, *, is_opened: bool = False) -> str:
    """The reply alone, which is empty if the thinking never ended.

    A chat template may write `<think>` itself, and the text then has only the closing tag. If the caller knows that it
    did, the text `is_opened`.
    """
    is_opened = is_opened or text.lstrip().startswith(OPENING)
    _, closing, reply = text.partition(CLOSING)
    if is_opened or (closing and not _is_json(text)):
        return reply.lstrip()
    return text


def _is_json(text: str) -> bool:
    """A reply may quote a cell that holds the closing tag."""
    try:
        json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return False
    return True
