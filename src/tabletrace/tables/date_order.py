"""Whether the day or the month comes first, in columns where every date can be read both ways.

Each sign in the rest of the table has a weight, which is positive for day first. One that seldom misleads settles the
order alone, and a weak one needs a second. Otherwise the order stays a guess.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise

import numpy as np

from tabletrace.lexicon.calendar import MONTHS_IN_ANY_LANGUAGE, WEEKDAYS
from tabletrace.tables.cells import CellStore, written
from tabletrace.tables.kinds.dates import DATE_ORDER_ASSUMED, DateKind, assumed_order, order_name
from tabletrace.tables.kinds.kind import BLANKS, Cells, Conventions, Kind, header_words
from tabletrace.tables.kinds.numbers import NumberKind
from tabletrace.tables.other_readings import read_otherwise
from tabletrace.tables.table import Note, value_field

_WEAK, _SETTLING, _STRONG, _STATED = 1, 2, 3, 9
_MOST_EXAMINED = 8
_MOST_PAIRS = 2_000
_SORTED_BEYOND_CHANCE = 5
_STATED_ORDER = re.compile(r"(?i)\b(?:(dd?|tt|jj)[-/.]mm?|mm?[-/.]dd?)[-/.](?:yy|jj|aa)")
_DAY_FIRST_CURRENCIES = {"£", "€", "₹", "GBP", "EUR", "INR", "AUD", "NZD"}
_WEEKDAYS = {name.lower()[:size]: number for number, name in enumerate(WEEKDAYS) for size in (3, 9)}
_MONTHLY = {"month", "period", "quarter"}

_Fits = Callable[[date, str], bool]
"""Whether a date agrees with another cell of its row."""


@dataclass(frozen=True)
class _Sign:
    weight: int
    reason: str


def settle_date_order(store: CellStore, names: Sequence[str], samples: Sequence[Cells], file: Conventions) -> bool:
    """Weighs the signs for the columns whose order was guessed, and says whether the cells were converted again."""
    kinds = list(store.kinds)
    guessed = {i: k for i, k in enumerate(kinds) if isinstance(k, DateKind) and any(map(_is_guess, k.notes))}
    # A date outside the sample may prove the guess.
    for index, last_day in zip(
        list(guessed), store.aggregates([f"max(day({value_field(i)}))" for i in guessed]), strict=True
    ):
        if (last_day or 0) > 12:
            kinds[index] = replace(_without_guess(guessed.pop(index)), order_is_proven=True)
    if not guessed:
        store.kinds = kinds
        return False
    beside = [
        (index, fits)
        for index, kind in enumerate(kinds)
        if index not in guessed and (fits := _calendar_test(names[index], kind, samples[index]))
    ]
    shared = list(_in_the_file(kinds, file))
    own = {
        index: [*_in_the_column(store, index, names[index]), *_in_the_row(store, index, beside, names)]
        for index in list(guessed)[:_MOST_EXAMINED]
    }
    for index, kind in guessed.items():
        # A file has one order, so a column that shows too little follows the others.
        signs = [*shared, *own.get(index, [])]
        if abs(sum(sign.weight for sign in signs)) < _SETTLING:
            signs = list(dict.fromkeys([*signs, *(sign for found in own.values() for sign in found)]))
        kinds[index] = _weighed(kind, signs)
    if all(getattr(kinds[index], "day_first", None) == kind.day_first for index, kind in guessed.items()):
        store.kinds = kinds
        return False
    store.convert_again(kinds)
    return True


def _is_guess(note: Note) -> bool:
    return note.code == DATE_ORDER_ASSUMED


def _without_guess(kind: DateKind) -> DateKind:
    return replace(kind, notes=tuple(note for note in kind.notes if not _is_guess(note)))


def _weighed(kind: DateKind, signs: Sequence[_Sign]) -> DateKind:
    weight = sum(sign.weight for sign in signs)
    day_first = weight > 0 if weight else kind.day_first
    note = assumed_order(kind.example, day_first)
    if abs(weight) >= _SETTLING:
        reasons = " and ".join(sign.reason for sign in signs if (sign.weight > 0) == day_first)
        message = f"The dates in {{column}} were read {order_name(day_first)}, since {reasons}."
        note = Note(code="date_order_inferred", message=message)
    return replace(kind, day_first=day_first, notes=(note, *_without_guess(kind).notes))


def _in_the_file(kinds: Sequence[Kind], file: Conventions) -> Iterator[_Sign]:
    for day_first in {kind.day_first for kind in kinds if isinstance(kind, DateKind) and kind.order_is_proven}:
        yield _Sign(_STRONG if day_first else -_STRONG, "another column's are")
    marks = {kind.decimal_comma for kind in kinds if isinstance(kind, NumberKind) and kind.mark_is_proven}
    if marks == {True}:
        yield _Sign(_SETTLING, "the file has decimal commas")
    elif file.likely_decimal_comma:
        yield _Sign(_WEAK, "the file has semicolons")
    if any(kind.unit in _DAY_FIRST_CURRENCIES for kind in kinds):
        yield _Sign(_WEAK, "the currency is of a country that writes them so")


def _both_ways(store: CellStore, index: int) -> str:
    """SQL for a cell's day when it is read day first, and when it is read month first."""
    kind, value = store.kinds[index], value_field(index)
    days = [f"CAST({each} AS DATE)" for each in (value, read_otherwise("day_first", value, written(index)))]
    return ", ".join(days if isinstance(kind, DateKind) and kind.day_first else days[::-1])


def _in_the_column(store: CellStore, index: int, name: str) -> Iterator[_Sign]:
    if stated := _STATED_ORDER.search(name):
        yield _Sign(_STATED if stated[1] else -_STATED, f"the header {name} says so")
    rows = store.query(
        f"SELECT {_both_ways(store, index)}, min(lower(trim({written(index)}))[:3]) FROM cells "
        f"WHERE {value_field(index)} IS NOT NULL GROUP BY 1, 2 ORDER BY min(rowid)"
    )
    if weight := _agreement([row for row in rows if row[2] in _WEEKDAYS], _is_weekday):
        yield _Sign(weight * _STRONG, f"the weekdays in {name} agree")
    day_first, month_first = ([row[place] for row in rows] for place in (0, 1))
    if len(rows) > 2 and (weight := _is_sorted(day_first) - _is_sorted(month_first)):
        yield _Sign(weight * (_SETTLING if len(rows) >= _SORTED_BEYOND_CHANCE else _WEAK), f"{name} is then in order")
    is_monthly = bool(header_words(name) & _MONTHLY)
    if weight := _regularity(sorted(day_first), is_monthly) - _regularity(sorted(month_first), is_monthly):
        yield _Sign(weight, f"{name} is then a regular series")


def _is_sorted(days: list[date]) -> bool:
    return sorted(days) in (days, days[::-1])


def _regularity(days: list[date], is_monthly: bool) -> int:
    """How much some sorted days look like a series. The 1st to the 3rd of a month are also three months in a row."""
    are_firsts = all(day.day == 1 for day in days)
    if are_firsts and is_monthly:
        return _STRONG
    if len(days) < 3:
        return 0
    steps = {(later - day).days for day, later in pairwise(days)}
    months = {12 * (later.year - day.year) + later.month - day.month for day, later in pairwise(days)}
    if len({day.day for day in days}) == 1 and months in ({1}, {3}, {6}):
        if months != {1} or days[0].year != days[-1].year or (are_firsts and len(days) == 12):
            return _STRONG if are_firsts or months == {1} else _WEAK
        return _WEAK if are_firsts and days[0].month > 2 else 0
    is_working = np.is_busday(days).all() and np.busday_count(days[0], days[-1]) == len(days) - 1
    if is_working and steps == {1, 3}:
        return _STRONG if len(days) > 5 else _WEAK
    return _STRONG if are_firsts and len({day.year for day in days}) > 1 and len({d.month for d in days}) > 5 else 0


def _in_the_row(
    store: CellStore, index: int, beside: Sequence[tuple[int, _Fits]], names: Sequence[str]
) -> Iterator[_Sign]:
    for other, fits in beside[:_MOST_EXAMINED]:
        cell = value_field(other)
        rows = store.query(
            f"SELECT DISTINCT {_both_ways(store, index)}, lower(CAST({cell} AS VARCHAR))[:10] FROM cells "
            f"WHERE {value_field(index)} IS NOT NULL AND {cell} IS NOT NULL ORDER BY ALL LIMIT {_MOST_PAIRS}"
        )
        if len(rows) > 1 and (weight := _agreement(rows, fits)):
            yield _Sign(weight * _STRONG, f"{names[other]} agrees")


def _agreement(rows: Sequence[tuple[date, date, str]], fits: _Fits) -> int:
    """1 where all the rows fit only day first, -1 where only month first, and otherwise 0."""
    return all(fits(day, cell) for day, _, cell in rows) - all(fits(day, cell) for _, day, cell in rows)


def _is_weekday(day: date, cell: str) -> bool:
    return _WEEKDAYS.get(cell) == day.weekday()


def _calendar_test(name: str, kind: Kind, sample: Cells) -> _Fits | None:
    """For a column that says when its row is, such as Month, Weekday or another date."""
    if kind.type in ("date", "datetime"):
        return lambda day, cell: (
            abs((day - date.fromisoformat(cell)).days) <= 31 and (kind.grain is None or cell.startswith(f"{day:%Y-%m}"))
        )
    cells, words = {cell.lower() for cell in sample} - BLANKS, header_words(name)
    if not cells or kind.type not in ("text", "integer"):
        return None
    if cells <= _WEEKDAYS.keys():
        return _is_weekday
    if cells <= MONTHS_IN_ANY_LANGUAGE.keys():
        return lambda day, cell: MONTHS_IN_ANY_LANGUAGE.get(cell) == day.month
    if "quarter" in words or all(re.search(r"q[1-4]\b", cell) for cell in cells):
        return lambda day, cell: bool(re.search(rf"(?:q|^){(day.month + 2) // 3}\b", cell))
    if "month" in words:
        return lambda day, cell: cell.lstrip("0") == str(day.month)
    return (lambda day, cell: cell.lstrip("w0") == str(day.isocalendar().week)) if "week" in words else None
