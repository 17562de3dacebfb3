"""Which words deny which: "unpaid" and "paid", "cashless" and "cash", "rejected" and "approved"."""

import re
from functools import cache

from tabletrace.lexicon.lists import listed_opposites
from tabletrace.lexicon.words import stem

_DENYING = re.compile(
    r"(?:un(?!der[^ia]|it|iv|less)|non)([a-z]{4,})"
    r"|i(?:n|m(?=[mp])|l(?=l)|r(?=r))(?!patient)([a-z]{2,}(?:ive|id|ete|ect|ble|ent|ant|ate|ar|al|ure|nced))"
    r"|dis(?!miss|clos|charg|cover|pla|pos|count|patch|solv|card|tribut)([a-z]{3,}(?:ed|al|est))"
    r"|(?!regard|neverthe|nonethe)([a-z]{4,})less"
)
"""An invoice is no lack of voice, so "in" and "dis" count only before the endings of adjectives."""


def without_denial(word: str) -> str | None:
    """The "paid" of "unpaid"."""
    found = _DENYING.fullmatch(word)
    return found[found.lastindex or 0] if found else None


def denies(word: str, other: str) -> bool:
    """Whether the word is the other with a prefix or suffix that denies it."""
    base = without_denial(word)
    return base is not None and stem(base) == stem(other)


@cache
def _pairs() -> frozenset[tuple[str, str]]:
    pairs = {(state, other) for states, others in listed_opposites() for state in states for other in others}
    return frozenset(pairs | {(second, first) for first, second in pairs})


def are_opposed(first: str, second: str) -> bool:
    return denies(first, second) or denies(second, first) or (first, second) in _pairs()
