"""The matching rules of the official WikiTableQuestions evaluator, version 1.0.2 (Pasupat and Liang, 2015).

The official script parses one string for each value. Here a value comes with its text as written and its typed value.
Without a split's `.tagged` file, the expected numbers are derived by rule and dates match only as text.
"""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

_SIGNS = str.maketrans("‘’´`“”‐‑‒–—−", "''''\"\"------")
_CITATION = re.compile(r"(?:(?<=.)\[[^\]]*\]|\[\d+\]|[•♦†‡*#+])$", re.DOTALL)
_REMARK = re.compile(r"(?<=.) \([^)]*\)$", re.DOTALL)
_QUOTED = re.compile(r'^"([^"]*)"$')
_DATE = re.compile(r"(\d{1,4}|xx|xxxx)-(\d{1,2}|xx)-(\d{1,2}|xx)")

_Date = tuple[int | None, ...]


@dataclass(frozen=True)
class _Item:
    text: str
    value: float | _Date | None

    def matches(self, other: "_Item") -> bool:
        if self.text == other.text:
            return True
        if isinstance(self.value, float) and isinstance(other.value, float):
            return abs(self.value - other.value) < 1e-6
        return self.value is not None and self.value == other.value


def same_denotation(expected: Iterable[tuple[str, str]], given: Iterable[tuple[str, str]]) -> bool:
    """Each item is its text, and the text that its number or date is read from.

    The two sets must be of one size, and each expected item must match a given one in text, number or date.
    """
    wanted, got = _distinct(expected), _distinct(given)
    return len(wanted) == len(got) and all(any(item.matches(other) for other in got) for item in wanted)


def _distinct(pairs: Iterable[tuple[str, str]]) -> list[_Item]:
    items = (_Item(_normalised(text), _value(typed or text)) for text, typed in pairs)
    return list({item.text if item.value is None else item.value: item for item in items}.values())


def _normalised(text: str) -> str:
    text = "".join(c for c in unicodedata.normalize("NFKD", text) if unicodedata.category(c) != "Mn").translate(_SIGNS)
    before = None
    while text != before:
        before = text
        text = _QUOTED.sub(r"\1", _REMARK.sub("", _CITATION.sub("", text.strip()).strip()).strip())
    return " ".join(text.removesuffix(".").lower().split())


def _value(text: str) -> float | _Date | None:
    try:
        number = float(text)
    except ValueError:
        return _date(text)
    return number if math.isfinite(number) and "_" not in text else None


def _date(text: str) -> float | _Date | None:
    if not (found := _DATE.fullmatch(text.lower())):
        return None
    year, month, day = (int(part) if part.isdecimal() else None for part in found.groups())
    if month is None and day is None:
        return None if year is None else float(year)
    is_valid = (month is None or 1 <= month <= 12) and (day is None or 1 <= day <= 31)
    return (year, month, day) if is_valid else None
