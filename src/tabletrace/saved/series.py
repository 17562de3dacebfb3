"""Columns that form a series, such as Jan, Feb and Mar. A plan lists them, so it would pass over a later Apr."""

import re
from collections.abc import Sequence

from tabletrace.lexicon.calendar import MONTH_NAMES
from tabletrace.lexicon.words import name_words
from tabletrace.saved.template import Series
from tabletrace.tables.table import Table

_NUMBER, _MONTH = "<number>", "<month>"
_MONTH_OF = {"sept": "sep"} | {name.lower()[:length]: name.lower()[:3] for name in MONTH_NAMES for length in (3, 9)}
_ORDINALS = {"first": "1", "second": "2", "third": "3", "fourth": "4", "1st": "1", "2nd": "2", "3rd": "3", "4th": "4"}
_PERIOD = re.compile(rf"\b(?:([qh])(?:uarter)? ?([1-4])|({'|'.join(_ORDINALS)})[ -](quarter|half))\b")
_REACHES_FURTHER = re.compile(
    r"%|\b(since|from|start\w*|begin\w*|after\w*|onwards?|later|beyond|following|now|today|far|ytd|date|latest|last|"
    r"recent|current|rest|others?|all|overall|whole|full|annual|year|share|percent\w*|proportion|fraction|ratio|"
    r"than|vs|versus|against|compar\w*|out\w*|except|exclud\w*|without|not)\b"
)
"""Words by which a question may mean later months too, as in "since Q1" and "Q1's share of the total"."""


def open_series(table: Table, named: Sequence[str], question: str) -> list[Series]:
    """The series whose newest column the plan names though the question does not, as for "the total"."""
    said = set(_parts(question)) | _months_meant(question, named)
    found = []
    for pattern in dict.fromkeys(_pattern(name, said) for name in named):
        if {_NUMBER, _MONTH} & set(pattern):
            columns = [column.name for column in table.columns if _fits(column.name, pattern)]
            # The order is the table's, since a fiscal year's months end in March.
            newest = columns[0] if _years(columns[0]) > _years(columns[-1]) else columns[-1]
            if newest in named and not said.issuperset(part for part in _parts(newest) if _slot(part)):
                found.append(Series(pattern=list(pattern), columns=columns))
    return found


def _months_meant(question: str, named: Sequence[str]) -> set[str]:
    """The plan's months, where they are just those of the quarters or halves that the question names, such as Q1."""
    text = question.lower()
    months = {part for name in named for part in _parts(name) if _slot(part) == _MONTH}
    periods = {(kind or word[0], number or _ORDINALS[place]) for kind, number, place, word in _PERIOD.findall(text)}
    is_whole = len(months) == sum(3 if kind == "q" else 6 for kind, _ in periods)
    return months if is_whole and not _REACHES_FURTHER.search(text) else set()


def newcomers(series: Series, table: Table) -> list[str]:
    known = {name.casefold() for name in series.columns}
    return [c.name for c in table.columns if c.name.casefold() not in known and _fits(c.name, series.pattern)]


def _parts(name: str) -> list[str]:
    return [_MONTH_OF.get(word.text, word.text) for word in name_words(name)]


def _slot(part: str) -> str | None:
    return _MONTH if part in _MONTH_OF else _NUMBER if part[:1].isdigit() else None


def _pattern(name: str, said: set[str]) -> tuple[str, ...]:
    """What the question says stays fixed: for "sales in 2024", Jan 2025 does not follow Dec 2024."""
    return tuple(part if part in said else _slot(part) or part for part in _parts(name))


def _fits(name: str, pattern: Sequence[str]) -> bool:
    parts = _parts(name)
    return len(parts) == len(pattern) and all(
        wanted in (part, _slot(part)) for part, wanted in zip(parts, pattern, strict=True)
    )


def _years(name: str) -> list[str]:
    return [part for part in _parts(name) if len(part) == 4 and part.isdigit()]
