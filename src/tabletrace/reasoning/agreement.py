"""Whether an answer that a model wrote in words is the one that a plan computed."""

import re
from collections.abc import Sequence

from pydantic import JsonValue

from tabletrace.lexicon.words import fold
from tabletrace.plans.results import Execution

_NUMBER = re.compile(r"[$€£]?(-?)[$€£]?(\d[\d,]{0,30}(?:\.(\d{1,20}))?)\s?(?:%|[^\W\d]+)?")
_TRUTHS = {"yes": True, "true": True, "no": False, "false": False}


def same_text(said: str, text: str) -> bool:
    return _plain(said) == _plain(text)


def agrees(answer: Sequence[str], execution: Execution) -> bool:
    """Each value said is in the result, and each row of the result has a value that was said.

    So a label may come with or without its figure, in any order.
    """
    cells = list(zip(execution.values, execution.display, strict=True))
    width = execution.width
    rows = [cells[start : start + width] for start in range(0, len(cells), width)]
    if not answer or not all(any(_is(said, *cell) for cell in cells) for said in answer):
        return False
    return all(any(_is(said, *cell) for said in answer for cell in row) for row in rows)


def _plain(text: str) -> str:
    return " ".join(fold(text).split())


def _is(said: str, value: JsonValue, shown: str) -> bool:
    if same_text(said, shown) or same_text(said, str(value)):
        return True
    if isinstance(value, bool):
        return _TRUTHS.get(_plain(said)) is value
    if not isinstance(value, int | float) or not (number := _NUMBER.fullmatch(said.strip())):
        return False
    # A figure may be rounded to the places that were written, as long as that moves it by under 1%.
    error = abs(float(number[1] + number[2].replace(",", "")) - value)
    return error <= min(0.5000001 / 10.0 ** len(number[3] or ""), abs(value) / 100)
