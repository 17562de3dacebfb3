"""What a header says about its column, by the word lists in `headers.txt`."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

from tabletrace.lexicon.words import name_words

_LONGEST_PHRASE = 3
_GLUED = re.compile(r"([a-z]{3,}?)(id|key|no|num|number|code)")
_LINKING = frozenset({"of", "the", "to", "by"})


@cache
def phrases(role: str) -> frozenset[str]:
    """The phrases of one role, as they are listed."""
    return frozenset(_listed()[role])


@cache
def _listed() -> dict[str, list[str]]:
    lines = files(__package__).joinpath("headers.txt").read_text(encoding="utf-8").splitlines()
    entries = (line.partition(": ") for line in lines if line and not line.startswith("# "))
    return {role: listed.split(", ") for role, _, listed in entries}


@cache
def _roles() -> dict[tuple[str, ...], set[str]]:
    found: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for role, listed in _listed().items():
        for phrase in () if role.endswith(" cell") else listed:
            found[tuple(phrase.split())].add(role)
    return dict(found)


def singular(word: str) -> str:
    if len(word) <= 3 or word.endswith(("ss", "us", "is")) or word == "mins":
        return word
    return re.sub(r"(?<=ss|ch|sh)es$|(?<=x)es$|s$", "", re.sub("ies$", "y", word))


def _roles_of(run: tuple[str, ...]) -> set[str]:
    """A phrase that is listed in the singular stands for its plural too, but "employees" is not "employee"."""
    return _roles().get(run, set()) | _roles().get(tuple(map(singular, run)), set())


@dataclass(frozen=True)
class Header:
    words: tuple[str, ...]
    roles: frozenset[str]

    def has(self, *roles: str) -> bool:
        return not self.roles.isdisjoint(roles)

    def ends_with(self, role: str) -> bool:
        """Whether the last word is listed just so: "Week" is a part of the calendar, and "Weeks" is not."""
        return bool(self.words) and self.words[-1] in phrases(role)

    def is_headed_by(self, role: str, *endings: str) -> bool:
        """Whether a phrase of the role comes last, but for words of the other roles."""
        for end in range(len(self.words), 0, -1):
            if any(role in _roles_of(self.words[start:end]) for start in range(end)):
                return True
            last = self.words[end - 1]
            if last.isalpha() and last not in phrases("currency cell") and not header(last).has(*endings):
                break
        return False

    def only(self, *roles: str) -> bool:
        """Whether every word of the subject has one of the roles."""
        return all(not _roles_of((word,)).isdisjoint(roles) for word in self.noun)

    @property
    def is_identifier(self) -> bool:
        return self.ends_with("identifier") or self.words[:1] == ("id",)

    @property
    def noun(self) -> tuple[str, ...]:
        """The words that say what it is about: "order" for "Order No."."""
        return tuple(word for word in self.words if word not in phrases("identifier") and word not in _LINKING)

    @property
    def subject(self) -> tuple[str, ...]:
        """`noun` in the singular."""
        return tuple(map(singular, self.noun))


@lru_cache(maxsize=20_000)
def header(name: str) -> Header:
    """
    >>> header("InvoiceNumber").noun, header("Stock on Hand").has("level")
    (('invoice',), True)
    """
    words: list[str] = []
    for word in name_words(name):
        glued = _GLUED.fullmatch(word.text)
        is_glued = glued and (glued[2] == "key" or header(glued[1]).has("document", "holder"))
        words += glued.groups() if glued and is_glued else [word.text]
    runs = (words[start : start + size] for start in range(len(words)) for size in range(1, _LONGEST_PHRASE + 1))
    return Header(tuple(words), frozenset(role for run in runs for role in _roles_of(tuple(run))))
