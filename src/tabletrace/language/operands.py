"""Numbers to calculate with, and not to look for: the 1.2 of "revenue times 1.2"."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tabletrace.language.positions import Positions
from tabletrace.language.quantities import Quantity
from tabletrace.language.sentence import Sentence

_OPERATORS = {"times": "*", "x": "*", "multiplied by": "*", "divided by": "/", "plus": "+", "minus": "-"}
_NEXT = ("", "by", "per", "in", "for")


class Operand(NamedTuple):
    operator: str
    value: float
    positions: Positions
    """Of the operator and the number."""


def find_operands(sentence: Sentence, quantities: Sequence[Quantity], measures: Positions) -> Iterator[Operand]:
    """`measures` has the positions that name a column of numbers."""
    for quantity in (q for q in quantities if q.form in ("digits", "spelt", "scaled") and q.value):
        start = quantity.start - 1 - (sentence.word(quantity.start - 1) == "by")
        operator = _OPERATORS.get(" ".join(sentence.texts[start : quantity.start])) if start > 0 else None
        if not operator or sentence.word(quantity.end) not in _NEXT or not measures.overlaps(Positions.span(0, start)):
            continue
        # "below minus 5" and "how many times 5" calculate nothing.
        if start - 1 in measures | (sentence.everything - sentence.cued):
            yield Operand(operator, quantity.value, Positions.span(start, quantity.end))
