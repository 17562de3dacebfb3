"""The word lists of `phrases.txt` and `synonyms.txt`."""

from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files

from tabletrace.lexicon.lists import runs
from tabletrace.lexicon.words import stem, stems, word_texts

GRAINS = ("day", "week", "month", "quarter", "year", "fiscal_quarter", "fiscal_year", "weekday", "hour", "minute")
_NOT_CUES = frozenset(
    {"filler", "neutral", "generic", "light", "decisive", "identifying", "prefixes", "target", "forms"}
    | {"origin", "destination", "leaving", "arriving", "usual", "ending", "opening", "spending", "costly"}
    | {
        "requests",
        "orders",
        "scoping",
        "binding",
        "remarks",
        "occasions",
        "askers",
        "deeds",
        "unwanted",
        "clients",
        "workers",
        "editing",
        "epithets",
        "persons",
        "sized",
        "classing",
        "naming",
        "opposites",
        "monetary",
        "periodic",
        "phrasal",
    }
)

_WORDY_CUES = frozenset(
    {"elapsed", "again", "still", "retention", "repeat", "first", "beyond", "at_least", "why", "weekend", "remove"}
)


@cache
def phrases(kind: str) -> frozenset[tuple[str, ...]]:
    return frozenset(_lists()[kind])


@cache
def stems_of(kind: str) -> frozenset[str]:
    """Those of its phrases of one word."""
    return frozenset(stem(phrase[0]) for phrase in phrases(kind) if len(phrase) == 1)


def is_grammar(words: Sequence[str]) -> bool:
    """Whether they are a cue, and one that is seldom a part of a name, as "most" is and "retention" is not."""
    return not _WORDY_CUES.issuperset(cues().get(tuple(words), ()))


def spans_of(kind: str, texts: Sequence[str]) -> list[tuple[int, int]]:
    """Where its phrases start and end among some words. Of two that start together, the longer comes last."""
    return [(start, end) for start, end, run in runs(texts) if run in phrases(kind)]


@cache
def cues() -> dict[tuple[str, ...], list[str]]:
    """By phrase, its kinds."""
    found: dict[tuple[str, ...], list[str]] = {}
    for kind, listed in _lists().items():
        for phrase in listed if kind not in _NOT_CUES else ():
            found.setdefault(phrase, []).append(kind)
    return found


@cache
def other_forms() -> dict[str, frozenset[str]]:
    """By stem, those of the word's other forms."""
    return {stem(word): frozenset(map(stem, family)) for family in phrases("forms") for word in family}


@cache
def opposites() -> dict[str, set[str]]:
    """By stem, those of the states that deny it."""
    found: dict[str, set[str]] = {}
    for pair in phrases("opposites"):
        for one, other in (pair, pair[::-1]):
            found.setdefault(stem(one), set()).add(stem(other))
    return found


@cache
def alike() -> dict[tuple[str, ...], list[tuple[str, ...]]]:
    """By the stems of a phrase, those of the others that `synonyms.txt` gives for it."""
    found: dict[tuple[str, ...], list[tuple[str, ...]]] = {}
    for line in _lines("synonyms.txt"):
        names = list(dict.fromkeys(map(stems, line.split(", "))))
        for name in names:
            found.setdefault(name, []).extend(each for each in names if each != name)
    return found


@cache
def _lists() -> dict[str, list[tuple[str, ...]]]:
    entries = (line.partition(": ") for line in _lines("phrases.txt"))
    return {kind: list(dict.fromkeys(_spellings(listed))) for kind, _, listed in entries}


def _spellings(listed: str) -> Iterator[tuple[str, ...]]:
    """A question's words have no "'s", so "what's behind" arrives as "what behind"."""
    for phrase in map(word_texts, listed.split(", ")):
        yield phrase
        if phrase[0] == "whats" and phrase[1:]:
            yield from (("what", *phrase[1:]), ("what", "is", *phrase[1:]), ("what", "was", *phrase[1:]))


def _lines(name: str) -> list[str]:
    lines = files(__package__).joinpath(name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("# ")]
