"""What every form of period reads: the words, their numbers, and the day and calendar that they count from."""

import re
from dataclasses import dataclass
from datetime import date

from tabletrace.language.notation import Notation
from tabletrace.language.quantities import Quantity
from tabletrace.language.sentence import Sentence


@dataclass(frozen=True)
class Reader:
    sentence: Sentence
    quantities: list[Quantity]
    today: date
    fiscal_start: int
    notation: Notation | None

    def year(self, at: int, short: bool = False) -> int | None:
        text = self.sentence.word(at)
        if re.fullmatch(r"1[5-9]\d\d|20\d\d", text):
            return int(text)
        if re.fullmatch(r"\d\d", text) and (short or self.sentence.gap(at).endswith(("'", "’"))):
            return int(text) + (2000 if int(text) < 70 else 1900)
        return None

    def day(self, at: int) -> int | None:
        text = self.sentence.word(at)
        return int(text) if re.fullmatch(r"[0-3]?\d", text) and not self.year(at) else None

    def year_after(self, at: int) -> tuple[int | None, int]:
        """The year that follows, if any, and where the phrase then ends."""
        after = at + (self.sentence.word(at) in ("of", "in"))
        if year := self.year(after):
            return year, after + 1
        if self.sentence.word(after + 1) == "year" and self.sentence.word(after) in ("this", "last"):
            return self.today.year - (self.sentence.word(after) == "last"), after + 2
        return None, at
