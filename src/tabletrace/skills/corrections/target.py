"""The values that a user expected, as something to search for."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from tabletrace.lexicon.words import fold

_NUMBER = re.compile(r"([-+−]?)\s*[$€£¥]?\s*((?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)\s*[%€£]?")
_DUST = 1e-9
_MOST_ROUNDING = 0.005
"""Rounding may have changed a value by this much, or by this share of it."""


@dataclass(frozen=True)
class Wanted:
    text: str
    number: float | None = None
    step: float = 1.0
    """The worth of the last digit that was written."""

    @classmethod
    def of(cls, value: object) -> "Wanted":
        if isinstance(value, bool):
            return cls("yes" if value else "no")
        text = _plain(value)
        if isinstance(value, int | float) and abs(value) < 1e100:
            written = Decimal(value if isinstance(value, int) else f"{value:.15g}")
        elif (match := _NUMBER.fullmatch(text)) and len(text) < 100 and not re.fullmatch(r"0\d+", text):
            written = Decimal(match[1].replace("−", "-") + match[2].replace(",", ""))
        else:
            return cls({"true": "yes", "false": "no"}.get(text, text))
        return cls(text, float(written), 10.0 ** min(int(written.as_tuple().exponent), 0))

    def distance(self, value: object) -> float:
        """0 for the same value, 1 for one that rounds to it, and infinity for any other."""
        if isinstance(value, bool):
            return 0 if self.text == ("yes" if value else "no") else math.inf
        if self.number is None or not isinstance(value, int | float):
            return 0 if _plain(value) == self.text else math.inf
        gap = abs(value - self.number)
        # A whole number has no dust, and a barcode is long enough to hide its last digit in any.
        if gap <= (0 if isinstance(value, int) else _DUST * max(1, abs(self.number) / 1000)):
            return 0
        return 1 if gap <= min(self.step / 2 + _DUST, max(1, abs(self.number)) * _MOST_ROUNDING) else math.inf


def _plain(value: object) -> str:
    return " ".join(fold(str(value)).split())


class Target:
    """Rows may come in any order."""

    def __init__(self, values: Sequence[object]) -> None:
        self.wanted = [Wanted.of(value) for value in values]
        kinds = [wanted.number is None for wanted in self.wanted]
        self.width = next((w for w in (1, 2, 3, 4) if kinds == kinds[:w] * (len(kinds) // w)), len(kinds))
        self.is_whole = all(wanted.step == 1 for wanted in self.wanted)
        self.is_figure = kinds == [False]
        self.is_breakdown = self.width == 2 and kinds[0]

    def distance(self, values: Sequence[object]) -> float:
        if len(values) != len(self.wanted):
            return math.inf
        if len(values) == 1:
            return self.wanted[0].distance(values[0])
        rows = [values[start : start + self.width] for start in range(0, len(values), self.width)]
        worst = 0.0
        for start in range(0, len(values), self.width):
            for place, row in enumerate(rows):
                distance = max(map(Wanted.distance, self.wanted[start : start + self.width], row))
                if distance < math.inf:
                    worst = max(worst, distance)
                    del rows[place]
                    break
            else:
                return math.inf
        return worst

    def matches(self, values: Sequence[object]) -> bool:
        return self.distance(values) < math.inf
