"""Dates and numbers that countries write differently, such as 3/4/2024 and 1.000, and how to read them."""

import re
from dataclasses import dataclass

from tabletrace.language.sentence import Sentence

NUMERIC_DATE = re.compile(r"(?<![\d/.-])(\d{1,2})([-/.])(\d{1,2})\2(?:\d{4}|\d\d)(?!\d)")
_MARKED = re.compile(r"(?<![\d.,])\d+(?:[.,]\d+)+")
_SPACED = re.compile(r"[1-9]\d{0,2}(?:[ '’\u00a0\u202f]\d{3})+(?:[.,]\d+)?(?!\d)")
_POINT = re.compile(r"\d+\.\d+|[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+(?:\.\d+)?")
_COMMA = re.compile(r"\d+,\d+|[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?")
_COMPARING = ("more", "less", "than", "at_least", "at_most", "equal", "between")


@dataclass(frozen=True)
class Notation:
    """How the tables write. None is for what their cells do not show, or show both ways."""

    day_first: bool | None = None
    has_dotted_dates: bool = False
    decimal_comma: bool | None = None
    has_three_decimals: bool = False


@dataclass(frozen=True)
class Numeral:
    value: float
    end: int
    is_respelt: bool
    """Whether English would have read it in another way."""
    is_unclear: bool


def date_order(text: str, mark: str, notation: Notation) -> tuple[bool, bool]:
    """Whether the day comes first in a question's dates with this mark, and whether that is only a guess."""
    pairs = [(int(date[1]), int(date[3])) for date in NUMERIC_DATE.finditer(text) if date[2] == mark]
    if len(shown := {first > 12 for first, second in pairs if max(first, second) > 12}) == 1:
        return shown.pop(), False
    if mark == "." and not notation.has_dotted_dates:
        return True, notation.day_first is False
    if notation.day_first is None:
        return mark == "." or bool(notation.decimal_comma), True
    return notation.day_first, False


def _value(typed: str, decimal_comma: bool) -> float:
    return float(re.sub(r"[^\d,]" if decimal_comma else r"[^\d.]", "", typed).replace(",", "."))


def _decimal_comma(typed: str, notation: Notation, is_compared: bool) -> tuple[bool, bool] | None:
    """Whether a number's decimal mark is a comma, and whether that is only a guess. None for a list or a date."""
    point, comma = bool(_POINT.fullmatch(typed)), bool(_COMMA.fullmatch(typed))
    if point and comma and "," in typed:
        # The question is in English, so even beside decimal commas 1,000 is mostly a thousand.
        return bool(notation.decimal_comma) and notation.has_three_decimals, bool(notation.decimal_comma)
    if point and comma:
        if notation.decimal_comma or notation.has_three_decimals or not is_compared:
            return bool(notation.decimal_comma), False
        return notation.decimal_comma is None or typed.endswith("00"), True
    if comma and "." not in typed and not notation.decimal_comma:
        return (True, True) if is_compared else None  # "rooms 3,4" is a list.
    return (comma, False) if point or comma else None


def numeral(sentence: Sentence, at: int, notation: Notation) -> Numeral | None:
    """The number with marks in it that starts at a word."""
    start = sentence.words[at].start
    is_compared = bool(sentence.cue_before(at, _COMPARING, 0))
    is_compared |= sentence.word(at - 1) in ("and", "to") and bool(sentence.cue_before(at, ("between",), 4))
    if is_compared and (found := _SPACED.match(sentence.text, start)):
        comma, is_unclear = "," in found[0], False
    elif (found := _MARKED.match(sentence.text, start)) and (mark := _decimal_comma(found[0], notation, is_compared)):
        comma, is_unclear = mark
    else:
        return None
    end = sum(word.start < found.end() for word in sentence.words)
    return Numeral(_value(found[0], comma), end, comma or end > at + 1, is_unclear)
