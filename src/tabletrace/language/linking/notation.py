"""Tells from a table's written cells and their values how it writes dates and numbers."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import islice

from tabletrace.language.notation import NUMERIC_DATE, Notation
from tabletrace.tables.graph import CellNodes
from tabletrace.views.joined import JoinedView

_CELLS_READ = 200
_HAS_MARKS = re.compile(r"\d[-/.,]\d")
_DIGITS = re.compile(r"\d+(?:[.,]\d+)+")


def _cells(columns: Sequence[CellNodes], *types: str) -> Iterator[tuple[str, object]]:
    for nodes in (nodes for nodes in columns if nodes.column.type in types):
        yield from islice(zip(nodes.texts, nodes.values, strict=True), _CELLS_READ)


def _orders(columns: Sequence[CellNodes]) -> Iterator[tuple[bool, str]]:
    """Whether each date has its day first, and the mark between its parts."""
    for text, value in _cells(columns, "date", "datetime"):
        if isinstance(value, date) and value.day != value.month and (found := NUMERIC_DATE.match(text)):
            yield int(found[1]) == value.day, found[2]


def _marks(columns: Sequence[CellNodes]) -> Iterator[tuple[bool, int]]:
    """Whether each number shows the decimal mark to be a comma, and its number of decimals."""
    for text, value in _cells(columns, "integer", "decimal"):
        if isinstance(value, int | float) and (found := _DIGITS.search(text)):
            *_, mark, last = re.split("([.,])", found[0])
            is_grouping = len(last) == 3 and abs(value) == int(re.sub("[.,]", "", found[0]))
            yield (mark == ",") != is_grouping, 0 if is_grouping else len(last)


def _agreed(votes: set[bool]) -> bool | None:
    return min(votes) if len(votes) == 1 else None


def notation_of(question: str, views: Sequence[JoinedView]) -> Notation:
    """Reads no cells for a question that has no such date or number."""
    if not _HAS_MARKS.search(question):
        return Notation()
    graphs = (view.graph for view in views if view.form == "table")
    columns = [nodes for graph in graphs for nodes in graph.columns[: len(graph.table.columns)]]
    orders, marks = set(_orders(columns)), set(_marks(columns))
    return Notation(
        day_first=_agreed({day_first for day_first, _ in orders}),
        has_dotted_dates=any(mark == "." for _, mark in orders),
        decimal_comma=_agreed({comma for comma, _ in marks}),
        has_three_decimals=any(decimals == 3 for _, decimals in marks),
    )
