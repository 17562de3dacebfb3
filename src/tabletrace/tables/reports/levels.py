"""The column that each level of a report's sections becomes, and its name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabletrace.tables.grid import Row
from tabletrace.tables.reports.body import Body, Flags
from tabletrace.tables.reports.sections import Section
from tabletrace.tables.shape.cell_classes import classify, filled
from tabletrace.tables.shape.footers import is_remark

_GROUPED_BY = re.compile(
    r"\b(?:by|per|nach|par|por) ([^\W\d][\w/]*(?: (?:cent(?:er|re)|type|group|code|rep|class|category))?)"
    r"(?:(?: and| &) ([^\W\d]\w*))?",
    re.I,
)
_SUBJECT = re.compile(r"\b(customer|client|vendor|supplier|employee|account|project)s?\b|\b(ledger)\b", re.I)
_STATEMENT = re.compile(r"profit (?:and|&) loss|p ?& ?l\b|balance sheet|trial balance|income statement|cash flow", re.I)
_PATH = re.compile(r" ?[/>›→] ?")
_DEFAULT_NAMES = ("Group", "Subgroup")


@dataclass(frozen=True)
class Level:
    name: str
    sections: list[Section]
    column: int | None
    """The column that it fills in, if its labels have one to themselves."""
    shared: int | None
    """The column that its labels share with the rows. A row outside any section is a section by itself."""


def levels_of(
    body: Body, nested: Sequence[list[Section]], is_data: Flags, titles: Sequence[Row], stairs: Sequence[int]
) -> list[Level]:
    """`stairs` are columns that become one, so that no level has any of them to itself."""
    suggested = _names_in(titles, body.header)
    levels: list[Level] = []
    for sections in nested:
        columns = {section.column for section in sections}
        column = columns.pop() if len(columns) == 1 else None
        inside = np.zeros(body.size + 1, np.int64)
        np.add.at(inside, [section.start for section in sections], 1)
        np.add.at(inside, [section.end for section in sections], -1)
        rows = is_data & (inside.cumsum()[:-1] > 0)
        is_own = column is not None and column not in stairs and not body.filled([column])[rows].any()
        written = body.header[column].strip() if column is not None else ""
        is_free = is_own and all(level.column != column for level in levels)
        keys = {section.key for section in sections}
        path = _PATH.split(written)
        if len(keys) == 1 and min(keys):
            name = min(keys)
        elif len(path) == len(nested) + (not is_own) > 1:
            name = path[len(levels)]
        elif is_free and written:
            name = written
        elif suggested and not all(classify(section.label) == "date" for section in sections[:20]):
            name = suggested.pop(0)
        else:
            unnamed = sum(level.name.startswith(_DEFAULT_NAMES) for level in levels)
            name = _DEFAULT_NAMES[min(unnamed, 1)]
        is_shared = not levels and not is_own and column is not None and body.is_text(column) and len(body.labels) == 1
        levels.append(Level(name, sections, column if is_free else None, column if is_shared else None))
    return levels


def leaf_name(written: str, levels: Sequence[Level]) -> str:
    """What is left of a header such as "Region / Store" once the regions have a column."""
    path = _PATH.split(written.strip())
    return path[-1] if path[:-1] == [level.name for level in levels] else written.strip()


def leaf_default(titles: Sequence[Row]) -> str:
    """A name for the column of a report's own labels, where it has none."""
    return "Account" if any(_STATEMENT.search(cell) for row in titles for cell in row) else "Item"


def _names_in(titles: Sequence[Row], header: Row) -> list[str]:
    """What a title such as "Sales by Customer" or "Vendor Balance Detail" says that the sections are."""
    lines = [line for row in titles if (line := " ".join(filled(row))) and not is_remark(line) and ":" not in line]
    names = [name for line in lines if (found := _GROUPED_BY.search(line)) for name in found.groups() if name]
    names = names or [found[1] or "account" for line in lines if (found := _SUBJECT.search(line))][:1]
    taken = {name.strip().casefold() for name in header}
    return [name[0].upper() + name[1:] for name in names if name.casefold() not in taken]
