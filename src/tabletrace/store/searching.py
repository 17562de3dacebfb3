"""Narrowing a list by words."""

from typing import Any

import sqlalchemy as sa


def holds_words(words: str | None, *texts: sa.ColumnElement[Any]) -> list[sa.ColumnElement[bool]]:
    """Conditions that each word is in one of the texts. SQLite ignores the case of A to Z only."""
    return [sa.or_(*(text.icontains(word, autoescape=True) for text in texts)) for word in (words or "").split()]
