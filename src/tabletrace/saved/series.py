"""Columns that form a series, such as Jan, Feb and Mar. A plan lists them, so it would pass over a later Apr."""

from collections.abc import Sequence

from tabletrace.lexicon.calendar import MONTHS, SHORT_MONTHS
from tabletrace.lexicon.words import name_words
from tabletrace.saved.periods import months_meant
from tabletrace.saved.template import Series
from tabletrace.tables.table import Table

_NUMBER, _MONTH = "<number>", "<month>"
_MONTH_OF = {name: SHORT_MONTHS[number - 1] for name, number in MONTHS.items()}


def open_series(table: Table, named: Sequence[str], question: str) -> list[Series]:
    """The series whose newest column the plan names though the question does not, as for "the total"."""
    months = {part for name in named for part in _parts(name) if _slot(part) == _MONTH}
    said = set(_parts(question)) | (months if len(months) == months_meant(question) else set())
    found = []
    for pattern in dict.fromkeys(_pattern(name, said) for name in named):
        if {_NUMBER, _MONTH} & set(pattern):
            columns = [column.name for column in table.columns if _fits(column.name, pattern)]
            # The order is the table's, since a fiscal year's months end in March.
            newest = columns[0] if _years(columns[0]) > _years(columns[-1]) else columns[-1]
            if newest in named and not said.issuperset(part for part in _parts(newest) if _slot(part)):
                found.append(Series(pattern=list(pattern), columns=columns))
    return found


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
