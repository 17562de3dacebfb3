"""What every form of period reads: the words, their numbers, and the day and calendar that they count from."""

import re
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

from tabletrace.language.notation import Notation
from tabletrace.language.periods.period import PeriodMention
from tabletrace.language.quantities import Quantity
from tabletrace.language.sentence import Sentence

STEPS = ("this", "current", "last", "previous", "past", "prior", "next")
_SHORT = {"wk": "week", "mth": "month", "qtr": "quarter", "yr": "year", "yday": "yesterday", "yest": "yesterday"}
_SHORT |= {f"{short}s": f"{unit}s" for short, unit in _SHORT.items()} | {"financial": "fiscal"}
_SHORT_AFTER_A_STEP = {"mo": "month", "q": "quarter"}
_AFTER_A_STROKE = {"c": "commencing", "e": "ending"}


def calendar_words(sentence: Sentence) -> list[str]:
    """The words, with the calendar's own in full.

    >>> calendar_words(Sentence("last qtr, w/c 3 May"))
    ['last', 'quarter', 'week', 'commencing', '3', 'may']
    """
    texts = [_SHORT.get(text, text) for text in sentence.texts]
    for at, text in enumerate(sentence.texts):
        if sentence.word(at - 1) in STEPS and not sentence.word(at + 1).isdecimal():
            texts[at] = _SHORT_AFTER_A_STEP.get(text, texts[at])
        elif text in _AFTER_A_STROKE and sentence.word(at - 1) == "w" and sentence.gap(at) == "/":
            texts[at - 1 : at + 1] = "week", _AFTER_A_STROKE[text]
    return texts


@dataclass(frozen=True)
class Reader:
    sentence: Sentence
    quantities: list[Quantity]
    today: date
    fiscal_start: int
    notation: Notation | None
    is_current: bool
    """Whether the data is kept up to date. Only then is "the year" this one, and "the latest month" the last."""

    @cached_property
    def texts(self) -> list[str]:
        return calendar_words(self.sentence)

    def word(self, at: int) -> str:
        return self.texts[at] if 0 <= at < len(self.texts) else ""

    def phrase(self, at: int, pattern: str) -> tuple[re.Match[str], int] | None:
        """The match of the words from `at` on, each with a space after it, and where it ends."""
        match = re.match(pattern, " ".join(self.texts[at : at + 10]) + " ")
        return (match, at + len(match[0].split())) if match else None

    def is_joined(self, start: int, end: int) -> bool:
        """Whether the words were typed as one, as those of L30D are."""
        return not any(self.sentence.gap(at) for at in range(start + 1, end))

    def year(self, at: int, short: bool = False) -> int | None:
        text = self.word(at)
        if re.fullmatch(r"1[5-9]\d\d|20\d\d", text):
            return int(text)
        if re.fullmatch(r"\d\d", text) and (short or self.sentence.gap(at).endswith(("'", "’"))):
            return int(text) + (2000 if int(text) < 70 else 1900)
        return None

    def day(self, at: int) -> int | None:
        text = self.word(at)
        return int(text) if re.fullmatch(r"[0-3]?\d", text) and not self.year(at) else None

    def year_after(self, at: int) -> tuple[int | None, int]:
        """The year that follows, if any, and where the phrase then ends."""
        after = at + (self.word(at) in ("of", "in"))
        if year := self.year(after):
            return year, after + 1
        if self.word(after) == "cy" and (year := self.year(after + 1, short=True)):
            return year, after + 2
        if self.word(after + 1) == "year" and self.word(after) in ("this", "last"):
            return self.today.year - (self.word(after) == "last"), after + 2
        return None, at

    def took(self, period: PeriodMention) -> str:
        return f'Took "{self.sentence.quote(period.positions)}" as {period.first} to {period.last}.'

    def from_today(self, period: PeriodMention) -> PeriodMention:
        """With the assumption that says so."""
        return replace(period, assumption=f"{self.took(period).removesuffix('.')}, since today is {self.today}.")
