"""Splitting questions, headers and cells into comparable words."""

import re
import threading
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

import Stemmer  # type: ignore[import-not-found]

_WORD = re.compile(
    r"(?P<number>\d{1,3}(?:,\d{3})+(?:\.\d+)?(?!\d)|\d+(?:\.\d+)?|(?<![\w.])\.\d+)(?P<ordinal>(?:st|nd|rd|th)\b)?"
    r"|(?P<letters>[^\W\d_]+(?:['’](?:t|re|ve|ll|d|m)\b)?)(?:['’]s\b)?"
    r"|(?P<sign>[<>!]=|<>|[%#<>=≥≤≠≧≦＜＞×*])",
    re.IGNORECASE,
)
_CAMEL_JOINT = re.compile(r"(?<=[A-Za-z][a-z])(?=[A-Z])|(?<=[A-Za-z])(?=[A-Z][a-z]{2})")
"""A lone small letter opens no word of its own, as in kWh and pH."""
_UNACCENTED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "'": "", "’": ""})
_SIGNS = {"≠": "!=", "<>": "!=", "≧": "≥", "≦": "≤"}
"""Folding would take the stroke off ≠, and leave its opposite."""
_STEMMER = Stemmer.Stemmer("english", 0)
_STEMMER_LOCK = threading.Lock()

JOINERS = frozenset({"the", "a", "an", "of", "and", "in", "on", "at", "to", "for", "de", "by", "is"})
"""Words that a name may gain or lose and still be the same name."""


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    """Without case, accents, apostrophes, thousands separators or an ordinal's ending."""
    stem: str
    start: int
    end: int
    is_number: bool
    is_ordinal: bool


def fold(text: str) -> str:
    """The text without case, accents or apostrophes."""
    if text.isascii():
        return text.lower().replace("'", "")
    text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return text.casefold().translate(_UNACCENTED)


@lru_cache(maxsize=200_000)
def stem(word: str) -> str:
    if word in ("rating", "ratings"):
        return "rating"  # The stemmer would make it a rate.
    if len(word) <= 3 or not word.isascii() or not word.isalpha():
        return word
    if word.endswith("s") and set(word).isdisjoint("aeiouy"):
        return word[:-1]  # The stemmer takes no plural off an acronym.
    with _STEMMER_LOCK:
        return str(_STEMMER.stemWord(word))


def _text(match: re.Match[str]) -> str:
    number, _, letters, sign = match.groups()
    return number.replace(",", "") if number else _SIGNS.get(sign) or fold(letters or sign)


def words(text: str) -> list[Word]:
    return [
        Word(plain := _text(match), stem(plain), *match.span(), bool(match["number"]), bool(match["ordinal"]))
        for match in _WORD.finditer(text)
    ]


def word_texts(text: str) -> tuple[str, ...]:
    """The `text` of each word, for less than `words` costs."""
    return tuple(map(_text, _WORD.finditer(text)))


def has_words(text: str) -> bool:
    return _WORD.search(text) is not None


def stems(text: str) -> tuple[str, ...]:
    return tuple(map(stem, word_texts(text)))


def name_words(name: str) -> list[Word]:
    """The words of a header or a table's name, with camelCase taken apart."""
    return words(_CAMEL_JOINT.sub(" ", name))
