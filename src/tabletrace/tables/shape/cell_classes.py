"""A rough class for a single cell, by which headers are told from data and rows from columns."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

from tabletrace.lexicon.calendar import MONTHS
from tabletrace.tables.kinds.dates import looks_like_date
from tabletrace.tables.kinds.durations import looks_like_duration
from tabletrace.tables.kinds.kind import BLANKS, SPACES, narrow
from tabletrace.tables.kinds.numbers import looks_like_number

CellClass = Literal["blank", "number", "date", "time", "truth", "text"]

_YEAR = re.compile(r"(?:1[89]|20)[0-9]{2}")
_PERIOD = re.compile(
    r"(?:fy ?)?(?:1[89]|20)[0-9]{2}\b.{0,12}|(?:fy ?[0-9]{2}|q[1-4]|h[12])\b.{0,8}"
    rf"|(?:{'|'.join(MONTHS)})\b.{{0,6}}",
    re.IGNORECASE,
)


def classify(cell: str) -> CellClass:
    return _classify(cell) if len(cell) <= 80 else "text"


@lru_cache(maxsize=4096)
def _classify(cell: str) -> CellClass:
    cell = narrow(cell.strip(SPACES))
    if cell.lower() in BLANKS:
        return "blank"
    if cell.replace(" ", "").isalpha():
        return "truth" if cell.lower() in ("true", "false", "yes") else "text"
    if looks_like_number(cell):
        return "number"
    if looks_like_date(cell):
        return "date"
    return "time" if looks_like_duration(cell) else "text"


def column_class(cells: Iterable[str]) -> CellClass:
    """The class of most of the filled cells; text when none stands out."""
    counts = Counter(map(classify, cells))
    del counts["blank"]
    if not counts:
        return "blank"
    commonest, count = counts.most_common(1)[0]
    return commonest if count >= 0.7 * counts.total() else "text"


def is_year(cell: str) -> bool:
    return bool(_YEAR.fullmatch(cell.strip()))


def is_period(cell: str) -> bool:
    """Whether a cell may name a column of figures by its year, quarter, month or day."""
    return bool(_PERIOD.fullmatch(cell.strip())) or classify(cell) == "date"


def filled(row: Iterable[str]) -> list[str]:
    """The cells that are not empty, trimmed."""
    return [text for cell in row if (text := cell.strip(SPACES))]


def is_rule(row: Iterable[str]) -> bool:
    """Whether a row is empty, or holds only lines such as "-----"."""
    return all(len(cell) > 3 and not cell.strip("-=_ ") for cell in filled(row))
