"""Loads the word lists that lie beside this module."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from tabletrace.lexicon.words import has_words, stem, stems, word_texts, words

LONGEST_PHRASE = 5

_SYMBOLS = {
    **{"g": "grams", "t": "tonnes", "pound": "lb", "pounds": "lb", "l": "litres", "ltr": "litres", "gal": "gallons"},
    **{"m": "metres", "mm": "millimetres", "in": "inches", "inch": "inches", "yd": "yards", "mi": "miles"},
    **{"s": "seconds", "h": "hours", "foot": "feet"},
}


def _lines(name: str) -> Iterator[tuple[list[str], list[str]]]:
    for line in files(__package__).joinpath(name).read_text(encoding="utf-8").splitlines():
        if line.strip() and not line.startswith("# "):
            left, _, right = line.partition(":")
            yield _phrases(left), _phrases(right)


def _phrases(text: str) -> list[str]:
    return [phrase.strip() for phrase in text.split(",") if has_words(phrase)]


def runs(items: Sequence[str]) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    """Every run of up to `LONGEST_PHRASE` items, with where it starts and ends."""
    for start in range(len(items)):
        for end in range(start + 1, min(start + LONGEST_PHRASE, len(items)) + 1):
            yield start, end, tuple(items[start:end])


@cache
def cue_phrases() -> dict[tuple[str, ...], tuple[str, ...]]:
    """The cues of each phrase, by its unstemmed words."""
    found: dict[tuple[str, ...], tuple[str, ...]] = {}
    for (cue,), phrases in _lines("cues.txt"):
        for phrase in phrases:
            said = words(phrase)
            if not said[0].is_number:
                key = tuple(word.text for word in said)
                found[key] = (*found.get(key, ()), cue)
    return found


@cache
def role_phrases() -> dict[tuple[str, ...], frozenset[str]]:
    """The roles of each phrase, by its stems."""
    found: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for (role,), phrases in _lines("roles.txt"):
        for phrase in phrases:
            found[stems(phrase)].add(role)
    return {phrase: frozenset(roles) for phrase, roles in found.items()}


@cache
def abbreviations() -> dict[str, str]:
    """What each short word of a header stands for."""
    return {short: meaning for (meaning,), shorts in _lines("abbreviations.txt") for short in shorts}


def spelt_out(header: Iterable[str]) -> tuple[str, ...]:
    """
    >>> spelt_out(["cust", "nm"])
    ('customer', 'name')
    """
    return tuple(abbreviations().get(word, word) for word in header)


@cache
def word_families() -> dict[str, str]:
    """The first word of its family, by the stem of each word that the stemmer keeps apart from the rest."""
    return {stem(word): family[0] for family, _ in _lines("families.txt") for word in family}


@cache
def time_phrases() -> dict[str, frozenset[tuple[str, ...]]]:
    """The phrases of each kind, as their unstemmed words."""
    return {kind: frozenset(map(word_texts, phrases)) for (kind,), phrases in _lines("time.txt")}


MINOR_UNITS = frozenset({"cents", "pence", "pennies"})
MEASURED_FAMILIES = ("time", "length", "mass", "volume")
"""The families whose units have a fixed rate to one another."""


@cache
def units() -> dict[str, tuple[str, float]]:
    """The family and size of each unit, by its spelling."""
    lines = files(__package__).joinpath("units.txt").read_text(encoding="utf-8").splitlines()[1:]
    entries = ((*head.split(), spellings) for head, _, spellings in (line.partition(": ") for line in lines))
    return {name: (family, float(size)) for family, size, spellings in entries for name in spellings.split(", ")}


def unit_called(name: str) -> tuple[str, float] | None:
    """The family and size of a unit, where only a unit can stand. Elsewhere "g" and "in" are a letter and a word."""
    return units().get(_SYMBOLS.get(name, name)) or units().get(f"{name}s")


@cache
def formulas() -> dict[tuple[str, ...], list[list[str]]]:
    """The parts of each ratio, by the stems of its name."""
    found: dict[tuple[str, ...], list[list[str]]] = defaultdict(list)
    for names, parts in _lines("formulas.txt"):
        for name in names:
            found[stems(name)].append(parts)
    return dict(found)


def listed_opposites() -> Iterator[tuple[list[str], list[str]]]:
    return _lines("opposites.txt")


def roles_of(header: Sequence[str]) -> frozenset[str]:
    return frozenset(role for _, _, run in runs(header) for role in role_phrases().get(run, ()))


@dataclass(frozen=True)
class Thesaurus:
    """Concepts, each with names that mean one another and looser words that point at it. Keys are stems."""

    names: list[list[str]]
    by_name: dict[tuple[str, ...], list[int]]
    by_hint: dict[tuple[str, ...], list[int]]
    first_value: int
    """Concepts before this one are names of columns."""

    def is_a_value(self, name: tuple[str, ...]) -> bool:
        return any(concept >= self.first_value for concept in self.by_name.get(name, ()))


@cache
def thesaurus() -> Thesaurus:
    of_columns = list(_lines("concepts.txt"))
    found = Thesaurus([], {}, {}, len(of_columns))
    for concept, (names, hints) in enumerate((*of_columns, *_lines("values.txt"), *_lines("matches.txt"))):
        named = list(map(word_texts, names))
        found.names.append(list(map(" ".join, named)))
        for phrases, index in ((named, found.by_name), (map(word_texts, hints), found.by_hint)):
            for key in dict.fromkeys(tuple(map(stem, phrase)) for phrase in phrases):
                index.setdefault(key, []).append(concept)
    return found
