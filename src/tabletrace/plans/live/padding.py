"""Text that was tidy when it was profiled, and may since have gained a padded cell such as `'Web '`.

Trimming each cell would be several times slower than the source's own SQL, and would defeat an index. So a cell is
trimmed only where a cheap test leaves room for doubt.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from tabletrace.plans.live.dialect import Dialect, Sql
from tabletrace.tables.kinds.kind import SPACES

PADDED_GROUP = "a group has a padded key"
"""The error of a query that groups cells as they are stored, where that splits a group."""

_MOST_PATTERNS = 3


def trimmed(dialect: Dialect, stored: Sql) -> Sql:
    return replace(dialect.write("cleaned text", "text", replace(stored, kind="text")), stored=stored.atom)


def are_tidy(values: Sequence[Sql]) -> bool:
    """Whether all are literals that a trimmed cell could equal."""
    return all(each.kind == "text" and each.literal and each.literal == each.literal.strip(SPACES) for each in values)


def keeps_among(dialect: Dialect, cell: Sql, values: Sequence[Sql]) -> str:
    """`cell IN (values)` for a clause that keeps rows, since it may be false where that is null.

    An index serves each side of its OR. In any collation, padding either leaves a value among its neighbours, or
    moves it outside the digits and letters.
    """
    stored, listed = cell.stored, ", ".join(each.text for each in values)
    ranges = [f"{stored} NOT BETWEEN '0' AND 'zz'"]
    for text in (each.literal or "" for each in values):
        low, *highs = (dialect.string(each).text for each in (text[:-1], f"{text}z", f"{text}\uffff"))
        ranges.append(f"{stored} BETWEEN {low} AND greatest({', '.join(highs)})")
    doubted = f"{_may_be_among(dialect, cell, values)} AND ({' OR '.join(ranges)})"
    return f"({stored} IN ({listed}) OR {doubted} AND {cell.atom} IN ({listed}))"


def for_comparing(dialect: Dialect, cell: Sql, values: Sequence[Sql]) -> Sql:
    """The cell, left as it is stored where trimming could not make it blank or one of the values."""
    if len(values) > _MOST_PATTERNS:
        return cell
    is_filled = dialect.write("opens plainly", "boolean", Sql(cell.stored or "", "text")).text
    listed = ", ".join(each.text for each in values)
    is_settled = f"{cell.stored} IN ({listed}) OR {is_filled} AND NOT {_may_be_among(dialect, cell, values)}"
    return Sql(f"CASE WHEN {is_settled} THEN {cell.stored} ELSE {cell.text} END", "text")


def unsplit(dialect: Dialect, keys: Sequence[Sql]) -> str:
    """A HAVING for groups by cells as they are stored, which raises `PADDED_GROUP`. It runs once for each group."""
    padded = " OR ".join(f"{key.stored} IS DISTINCT FROM {key.atom}" for key in keys)
    error = dialect.write("error of a group", "integer", dialect.string(PADDED_GROUP)).text
    return f"CASE WHEN count(*) > 0 AND ({padded}) THEN {error} IS NULL ELSE TRUE END"


def _may_be_among(dialect: Dialect, cell: Sql, values: Sequence[Sql]) -> str:
    if len(values) > _MOST_PATTERNS:
        return dialect.write("may be padded", "boolean", Sql(cell.stored or "", "text")).text
    patterns = (re.sub(r"[^A-Za-z0-9]+", "%", f" {each.literal} ") for each in values)
    return f"({' OR '.join(f'{cell.stored} LIKE {dialect.string(each).text}' for each in patterns)})"
