"""Tables that lie on their side, with a field in each row and a record in each column.

Many sound tables have that look, such as accounts with a column for each year. So a table is turned only when its
rows are more alike than its columns, and its first column reads more like a header than its first row does.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from statistics import median

from tabletrace.tables.grid import Row
from tabletrace.tables.kinds.kind import header_words
from tabletrace.tables.shape.cell_classes import classify, filled, is_period
from tabletrace.tables.table import Note

MAX_FIELDS = 100
TURNED = Note(
    code="transposed",
    message="The table lay on its side, with its header in the first column, and was turned upright. "
    "If that is wrong, give the hint transpose=false.",
)

_SAMPLE = 25
_LONG_SERIES = 100
_STUB_WORDS = frozenset(
    re.findall(r"\w+", "metric metrics measure kpi indicator parameter feature attribute property statistic variable")
    + re.findall(r"\w+", "specification spec criterion criteria characteristic field")
)
_PERIOD_WORDS = frozenset(re.findall(r"\w+", "year years season date month quarter period week day"))


@dataclass(frozen=True)
class _Signs:
    """Each is between -1 and 1, and above 0 when it speaks for turning the table."""

    classes: float
    """How much more the cells of a row agree in class than those of a column."""
    shapes: float
    """The same for their spelling: digits, letters, marks and length."""
    names: float
    """How much more the first column than the first row is made of words that name fields."""
    values: float
    """How much more the first row than the first column is made of numbers, dates and repeats."""
    repeats: float
    """Whether the first row has a cell twice, less whether the first column has."""


def lean(rows: Sequence[Row]) -> float:
    """Above 0 when the table should be turned, and above -1 when it may need to be.

    `rows` are of one width, and none is empty.
    """
    if not 2 <= len(rows) <= MAX_FIELDS or len(rows[0]) < 3:
        return -math.inf
    if has_row_numbers(rows):
        named = _naming([row[0] for row in rows[1:]]) >= 0.3
        return math.inf if named or (len(rows) > 2 and _signs(rows).classes > 0.2) else -math.inf
    # Each field has a name, where a report leaves its first column blank under a heading.
    if 4 * len(filled(row[0] for row in rows[1:])) < 3 * (len(rows) - 1):
        return -math.inf
    if _is_cross_table(rows) or _has_header_below(rows):
        return -math.inf
    signs = _signs(rows)
    # The weights are a rounded logistic fit to public tables and their transposes, and the bars lie above every clean
    # one. A table of nothing but figures, or with phrases down its side, reads well as it is: it takes more to turn it.
    has_words = any(_is_wordy(row[1:_SAMPLE]) for row in rows[1:])
    is_plain = has_words and median(len(row[0].split()) for row in rows[1:]) <= 3
    evidence = 3 * signs.classes + 2 * signs.shapes + 6 * signs.names + signs.values + signs.repeats
    # Most tables are taller than wide. Width alone proves nothing, so it can at most double the other evidence.
    width = max(-3, min(3, math.log2(len(rows[0]) / len(rows))))
    shape = width / 2 if width < 0 else max(0, min(width if is_plain else width - 1, evidence))
    return evidence + shape - (2.7 if is_plain else 4.5)


def turned(rows: Sequence[Row]) -> Iterator[Row]:
    """The rows of the upright table, header first. `rows` are of one width."""
    return map(list, zip(*(rows[1:] if has_row_numbers(rows) and len(rows) > 1 else rows), strict=True))


def _has_header_below(rows: Sequence[Row]) -> bool:
    """Whether the first row is a title, or names groups of the columns that the second row names."""
    top, second = rows[0], rows[1]
    if len(filled(top)) <= 1 or _is_under_notes(rows):
        return True
    grouped = len(set(filled(top))) < len(top)
    return grouped and (second[0].strip() in ("", top[0].strip()) or _naming(second[1:]) > 0.5)


def _is_under_notes(rows: Sequence[Row]) -> bool:
    """Whether short lines such as "Order date, 2025-09-15" come first. The first field of a record is seldom blank."""
    widest = max(len(filled(row)) for row in rows)
    top = rows[0]
    return 2 * len(filled(top)) <= widest and not filled(top[widest * 2 // 3 :])


def _is_cross_table(rows: Sequence[Row]) -> bool:
    """Whether the table is meant to be read across, as accounts by year and comparisons of features are."""
    corner = header_words(rows[0][0])
    if corner & _STUB_WORDS:
        return True
    top = filled(rows[0][1 : 2 * _LONG_SERIES])
    periods = sum(map(is_period, top))
    if periods < 0.7 * len(top) or len(set(top)) < len(top):
        return False
    wordy = sum(_is_wordy(row[1:_SAMPLE]) for row in rows[1:])
    if corner & _PERIOD_WORDS:
        return not wordy and len(top) <= _LONG_SERIES
    # Accounts have at most a row of words, such as "Actual, Budget". Records keyed by a date have more.
    return wordy < max(2, (len(rows) - 1) / 5) or _signs(rows).classes <= 0.2


def _is_wordy(cells: Sequence[str]) -> bool:
    cells = [cell for cell in cells if classify(cell) != "blank"]
    return bool(cells) and sum(bool(re.match(r"\W*[^\W\d]{3}", cell)) for cell in cells) >= 0.7 * len(cells)


def has_row_numbers(rows: Sequence[Row]) -> bool:
    """Whether the first row is 0, 1, 2…, as when a data frame is transposed and saved."""
    corner, *numbers = (cell.strip() for cell in rows[0])
    return corner.lower() in ("", "index", "unnamed: 0") and numbers == [str(n) for n in range(len(numbers))]


def _signs(rows: Sequence[Row]) -> _Signs:
    top, side = rows[0][1 : 4 * _SAMPLE], [row[0] for row in rows[1:]]
    inner = [row[1 : _SAMPLE + 1] for row in rows[1 : _SAMPLE + 1]]
    columns = [list(column) for column in zip(*inner, strict=True)]
    return _Signs(
        classes=_agreement(inner, classify) - _agreement(columns, classify),
        shapes=_agreement(inner, _shape) - _agreement(columns, _shape),
        names=_naming(side) - _naming(top),
        values=_valuelike(top) - _valuelike(side),
        repeats=(len(set(top)) < len(top)) - (len(set(side)) < len(side)),
    )


def _agreement(lines: Sequence[Row], feature: Callable[[str], str]) -> float:
    """The chance that two filled cells of one line have the same feature."""
    same = pairs = 0
    for line in lines:
        counts = Counter(feature(cell) for cell in line if classify(cell) != "blank")
        same += sum(count * (count - 1) for count in counts.values())
        pairs += counts.total() * (counts.total() - 1)
    return same / pairs if pairs else 1.0


def _shape(cell: str) -> str:
    return re.sub(r"[^\W\d](?:[^\W\d]|[ .'-](?=[^\W\d]))*", "a", re.sub(r"\d", "9", cell.strip()[:40]))[:8]


@cache
def _field_words() -> frozenset[str]:
    return frozenset(files(__package__).joinpath("field_words.txt").read_text(encoding="utf-8").split())


def names_a_field(cell: str) -> bool:
    """Whether a cell is made only of words that headers use."""
    words = header_words(cell[:80])
    return bool(words) and words <= _field_words() and not re.search("[0-9]", cell)


def has_a_field_word(cell: str) -> bool:
    return bool(header_words(cell[:80]) & _field_words())


def _naming(cells: Sequence[str]) -> float:
    """The share of cells that name a field. A word in most of them, as in "Round 1, Round 2", names none."""
    labels = [header_words(cell[:80]) for cell in set(filled(cells))]
    counts = Counter(word for words in labels for word in words)
    known = {word for word, count in counts.items() if count <= max(len(labels) * 0.6, 1) and word in _field_words()}
    return sum((len(words & known) / len(words)) ** 0.5 for words in labels if words) / max(len(filled(cells)), 1)


def _valuelike(cells: Sequence[str]) -> float:
    labels = {cell for cell in filled(cells) if classify(cell) == "text" and not cell[0].isdigit()}
    return 1 - len(labels) / max(len(filled(cells)), 1)
