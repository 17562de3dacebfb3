"""The numbers in a question, and the comparisons around them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tabletrace.language.notation import Notation, numeral
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.numbers import CARDINALS, ORDINALS, SCALES

_OPERATORS = {
    "more": ">", "less": "<", "at_least": ">=", "at_most": "<=", "or_more": ">=", "or_less": "<=", "equal": "=",
    "before": "<", "after": ">", "since": ">=", "until": "<=",
}  # fmt: skip
OPPOSITES = {">": "<", "<": ">", ">=": "<=", "<=": ">=", "=": "="}
_LEADING = ("more", "less", "comparative", "at_least", "at_most", "equal", "before", "after", "since", "until")


@dataclass(frozen=True)
class Quantity:
    value: float
    start: int
    end: int
    form: str
    """digits, year, spelt, ordinal, percent, scaled or clock (whose value is in seconds)."""
    unscaled: float | None = None
    """The 5 of "5 million", for columns that are kept in millions."""
    assumption: str | None = None
    """How its marks were read, where that is not plain."""
    is_unclear: bool = False

    @property
    def positions(self) -> Positions:
        return Positions.span(self.start, self.end)

    @property
    def is_count(self) -> bool:
        return self.form in ("digits", "spelt") and self.value == int(self.value) and 1 <= self.value <= 1000


@dataclass(frozen=True)
class Bound:
    """A comparison with one number, or a range between two."""

    operator: str
    quantity: Quantity
    cue: Positions = NOWHERE
    """The positions of the words that chose the operator."""
    upper: Quantity | None = None

    @property
    def positions(self) -> Positions:
        return self.quantity.positions | (self.upper.positions if self.upper else NOWHERE)


def _clock(sentence: Sentence, start: int) -> Quantity | None:
    end, parts = start + 1, [float(sentence.texts[start])]
    while end < len(sentence.words) and sentence.gap(end) == ":" and sentence.words[end].is_number:
        parts.append(float(sentence.texts[end]))
        end += 1
    if sentence.word(end) in ("am", "pm") and parts[0] <= 12:
        hour = parts[0] % 12 + 12 * (sentence.word(end) == "pm")
        return Quantity(hour * 3600 + sum(parts[1:2]) * 60, start, end + 1, "clock")
    if len(parts) == 1:
        return None
    seconds = sum(part * 60**place for place, part in enumerate(reversed(parts)))
    # "18:30" is a time of day or a running time; the second reading is kept as `unscaled`.
    return (
        Quantity(seconds * 60, start, end, "clock", seconds)
        if len(parts) == 2
        else Quantity(seconds, start, end, "clock")
    )


def _quantity(sentence: Sentence, at: int, notation: Notation) -> Quantity | None:
    word, text = sentence.words[at], sentence.texts[at]
    if text in ORDINALS:
        return Quantity(ORDINALS[text], at, at + 1, "ordinal")
    if text in ("once", "twice") and not sentence.cue_before(at, (*_LEADING, "than", "only"), 0):
        return None
    if (
        text in ("a", "an")
        and sentence.word(at + 1) in ("hour", "minute")
        and sentence.cue_before(at, (*_LEADING, "than"), 0)
    ):
        return Quantity(1, at, at + 1, "spelt")
    if text == "noon":
        return Quantity(12 * 3600, at, at + 1, "clock")
    if word.is_number and (clock := _clock(sentence, at)):
        return clock
    if not (word.is_number or text in CARDINALS) or len(text) > 30:
        return None
    if not word.is_number:
        value, end = _spelt(sentence, at)
        return _number(sentence, value, at, end)
    if not (marked := numeral(sentence, at, notation)):
        return _number(sentence, float(text), at, at + 1)
    quantity = _number(sentence, marked.value, at, marked.end)
    if not (marked.is_respelt or marked.is_unclear):
        return quantity
    assumption = f"Read {sentence.quote(Positions.span(at, marked.end))} as {marked.value:.15g}."
    return replace(quantity, assumption=assumption, is_unclear=marked.is_unclear)


def _spelt(sentence: Sentence, at: int) -> tuple[int, int]:
    """The value of "twenty-five" or "a hundred and fifty", and where it ends. A closing scale is not a part of it."""
    total, group, end = 0, CARDINALS[sentence.texts[at]], at + 1
    last, found = group, (group, end)
    while sentence.texts[at] not in ("once", "twice"):
        end += sentence.word(end) == "and" and last >= 100 and "between" not in sentence.texts[:at]
        text = sentence.word(end)
        if text not in CARDINALS or text in ("once", "twice") or sentence.gap(end).strip() not in ("", "-"):
            break
        value, end = CARDINALS[text], end + 1
        if text in ("hundred", "dozen") and 0 < group < 100:
            group *= value
        elif value >= 1000 and group:
            total, group = total + group * value, 0
        elif text != "dozen" and 0 < value < (100 if last >= 100 else 10 if last >= 20 and last % 10 == 0 else 0):
            group += value
        else:
            break
        last, found = value, (total + group, end) if value < 1000 else found
    return found


def _number(sentence: Sentence, value: float, at: int, end: int) -> Quantity:
    """The number from `at` up to `end`, with its sign and its scale."""
    word, text = sentence.words[at], sentence.texts[at]
    if re.search(r"\s[-−][$€£]?$", sentence.gap(at)):
        value = -value
    following = sentence.word(end)
    if text in SCALES and sentence.texts[max(at - 2, 0) : at] == ["half", "a"]:
        return Quantity(value / 2, at - 2, at + 1, "scaled", 0.5)
    if following in SCALES and (len(following) > 1 or not sentence.gap(end)):
        return Quantity(round(value * SCALES[following], 6), at, end + 1, "scaled", value)
    if following in ("%", "percent", "pct"):
        return Quantity(value, at, end + 1, "percent")
    if word.is_ordinal:
        return Quantity(value, at, at + 1, "ordinal")
    is_year = word.end - word.start == 4 and text.isdigit() and 1500 <= value <= 2100
    return Quantity(value, at, end, "year" if is_year else "digits" if word.is_number else "spelt")


def find_quantities(sentence: Sentence, notation: Notation | None = None) -> list[Quantity]:
    found: list[Quantity] = []
    rounding = sentence.at("rounding")
    for at in range(len(sentence.words)):
        if (
            (not found or at >= found[-1].end)
            and at + 1 not in rounding
            and (quantity := _quantity(sentence, at, notation or Notation()))
        ):
            found.append(quantity)
    return found


def comparison_at(sentence: Sentence, start: int, end: int) -> Iterator[tuple[str, Positions]]:
    """The operators that the words around a value may stand for, each with the positions of those words."""
    if cue := sentence.cue_after(end, ("or_more", "or_less"), 2):
        yield _OPERATORS[cue.name], cue.positions
    elif sentence.gap(end).startswith("+"):
        yield ">=", NOWHERE
    than = sentence.cue_before(start, ("than",), 3)
    cue = sentence.cue_before(start, _LEADING, 2 + (sentence.word(start - 1) == "of")) or (
        than and sentence.cue_before(than.start, _LEADING, 4)
    )
    if cue and cue.name == "since" and sentence.word(cue.start - 1) in ("different", "apart", "aside", "away"):
        return
    if cue and cue.name == "comparative":
        yield from ((">", cue.positions), ("<", cue.positions))
    elif cue:
        yield _OPERATORS[cue.name], cue.positions


def joins_a_range(sentence: Sentence, first_start: int, first_end: int, second_start: int) -> Positions | None:
    """The positions of the words that make two values a range, if any do."""
    opener = sentence.cue_before(first_start, ("between",), 2)
    middle = sentence.texts[first_end:second_start]
    dash = not middle and sentence.gap(second_start).strip() in ("-", "–", "..")
    linked = len(middle) <= 2 and any(word in ("to", "through", "thru", "until", "till") for word in middle)
    if dash or linked or (opener and "and" in middle and len(middle) <= 3):
        return (opener.positions if opener else NOWHERE) | Positions.span(first_end, second_start) & sentence.cued
    return None


def in_scale_of(lower: Quantity, upper: Quantity) -> Quantity:
    """The 30 of "30 to 60k" is of thousands too, where the 500 of "500 to 2k" is not."""
    if lower.unscaled is None and upper.form == "scaled" and upper.unscaled and lower.value < upper.unscaled:
        return replace(lower, value=lower.value * (upper.value / upper.unscaled), unscaled=lower.value)
    return lower


def find_bounds(sentence: Sentence, quantities: list[Quantity]) -> list[Bound]:
    bounds = []
    for quantity, following in zip(quantities, [*quantities[1:], None], strict=False):
        compared = list(comparison_at(sentence, quantity.start, quantity.end))
        bounds += [Bound(operator, quantity, cue) for operator, cue in compared]
        if all(operator != "=" for operator, _ in compared):
            bounds.append(Bound("=", quantity))
        if sentence.word(quantity.start - 1) in ("top", "first"):
            bounds.append(Bound("<=" if quantity.value <= 50 else ">", quantity, Positions.at(quantity.start - 1)))
        if sentence.word(quantity.end) == "s" and quantity.value % 10 == 0:
            bounds.append(
                Bound(
                    "between",
                    quantity,
                    NOWHERE,
                    Quantity(quantity.value + 9, quantity.start, quantity.end + 1, "digits"),
                )
            )
        if following and following.value > quantity.value:
            cue = joins_a_range(sentence, quantity.start, quantity.end, following.start)
            if cue is not None:
                lower = in_scale_of(quantity, following)
                bounds.append(Bound("between", lower, cue | sentence.at("inclusive"), following))
    return bounds
