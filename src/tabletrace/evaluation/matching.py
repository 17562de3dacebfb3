"""Whether the values of an answer are the expected ones."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations

from tabletrace.evaluation.cases import Case

_NUMBER = re.compile(r"[-+]?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d*)?(?:e[-+]?\d{1,3})?|[-+]?\.\d+", re.IGNORECASE)
_LONG_WHOLE = re.compile(r"[1-9][0-9]{15,99}")
"""An id that a double would round to its neighbours."""
_MOST_REORDERED = 5
"""Wider rows have too many orders to try."""
_TRAILER = re.compile(r"(?<=.)(?:\[[^\]]*\]|[•♦†‡*#+]|\s\([^)]*\))+$", re.DOTALL)
_PLAIN_SIGNS = {ord(sign): plain for signs, plain in (("‘’´`", "'"), ("“”", '"'), ("‐‑‒–—−", "-")) for sign in signs}


@lru_cache(maxsize=100_000)
def _comparable(text: str, lenient: bool) -> str | float:
    """Lenient matching is that of WikiTableQuestions: no accents, footnotes, closing remark or outer quotes."""
    text = unicodedata.normalize("NFKD", text).strip()
    if not lenient and _LONG_WHOLE.fullmatch(text):
        return int(text)
    if _NUMBER.fullmatch(text) and (lenient or not re.fullmatch(r"0\d+", text)):
        return float(text.replace(",", ""))
    if lenient:
        text = "".join(c for c in text if not unicodedata.combining(c)).translate(_PLAIN_SIGNS)
        for _ in range(3):
            text = re.sub(r'^"([^"]*)"$', r"\1", _TRAILER.sub("", text).strip())
        text = text.removesuffix(".")
    return float(text) if lenient and text.isascii() and text.isdigit() else " ".join(text.lower().split())


@dataclass(frozen=True)
class Expected:
    """An expected answer, ready to be matched many times."""

    spellings: list[list[str | float]]
    lenient: bool
    ordered: bool
    width: int
    any_column_order: bool

    @classmethod
    def of(cls, case: Case, typed: Mapping[str, str] | None = None) -> "Expected":
        """`typed` gives the value of cells as written, since an answer may be written either way."""
        lenient, answer = case.rules == "wikitq", case.answer or []
        spellings = [
            [_comparable(text, lenient) for text in {value, canon, (typed or {}).get(value, value)}]
            for value, canon in zip(answer, case.canon or answer, strict=True)
        ]
        return cls(spellings, lenient, "ordered" in case.tags, case.width, "any-column-order" in case.tags)

    def _same(self, value: object, spellings: list[str | float]) -> bool:
        if isinstance(value, bool):
            return ("yes" if value else "no") in spellings
        got = value if isinstance(value, float) else _comparable(str(value), self.lenient)
        if isinstance(got, str):
            return got in spellings
        numbers = (want for want in spellings if not isinstance(want, str))
        return any(
            abs(got - want) < (1e-6 if self.lenient or want % 1 == 0 else min(0.00501, abs(want) / 200))
            for want in numbers
        )

    def matches(self, values: Sequence[object]) -> bool:
        wanted, width = self.spellings, self.width
        if not values or len(values) > len(wanted) + self.lenient or len(values) < len(wanted):
            return False
        if self.lenient:
            return all(any(self._same(value, want) for value in values) for want in wanted) and all(
                any(self._same(value, want) for want in wanted) for value in values
            )
        rows = [values[start : start + width] for start in range(0, len(values), width)]
        if not self.any_column_order or width > _MOST_REORDERED:
            return self._has_rows(rows)
        return any(self._has_rows([[row[at] for at in order] for row in rows]) for order in permutations(range(width)))

    def _has_rows(self, rows: list[Sequence[object]]) -> bool:
        wanted, width = self.spellings, self.width
        if self.ordered:
            return all(map(self._same, (value for row in rows for value in row), wanted))
        for start in range(0, len(wanted), width):
            row = next((row for row in rows if all(map(self._same, row, wanted[start : start + width]))), None)
            if row is None:
                return False
            rows.remove(row)
        return True
