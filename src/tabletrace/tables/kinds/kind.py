"""What every kind of column has in common.

A kind's SQL accepts only the spellings that were seen in the sample. Whatever else turns up in the bulk is left
null, found, and added to the sample, and the column is decided again: so a late surprise is never misread.
Patterns are written in the syntax that Python and RE2 share.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from tabletrace.tables.database import literal
from tabletrace.tables.table import ColumnType, Note

Cells = Mapping[str, float]
"""Trimmed cells that are not blank, each with the number of rows that it stands for."""

SPACES = " \t\r\n\u00a0\u2007\u2009\u202f\u200b\u200e\u200f\u3000\ufeff"
GAP = "[ \u00a0\u2009\u202f]"
FOOTNOTE = r"(?: ?(?:[*†‡]+|\[[0-9a-zA-Z ]{1,8}\]))*"

_NARROW = "$%()+,-./0123456789:"
_FULL_WIDTH = "".join(chr(ord(character) + 0xFEE0) for character in _NARROW)
_NARROWING = str.maketrans(_FULL_WIDTH, _NARROW)

_DASHES = frozenset({"", "-", "--", "---", "–", "—", "−"})
BLANKS_IN_TEXT = _DASHES.union(
    ["N/A", "n/a", "N/a", "#N/A", "n / a", "N.A.", "n.a.", "\\N", "<NA>"],
    ["NULL", "null", "(null)", "NaN", "nan", "(blank)"],
)
BLANKS = frozenset(map(str.lower, BLANKS_IN_TEXT)).union(
    ["na", "n.a", "nat", "none", "nil", "?", ".", "..", "...", "…", "―", "‒", "- -", "$-", "$ -", "k.a.", "n.d."],
    ["missing", "not available", "not applicable", "no data", "unknown"],
)
"""In lower case. Among numbers and dates these mean "no value", though in a text column some are real words."""

IDENTIFYING = {"id", "sk", "key", "no", "nr", "num", "code", "ref", "zip", "phone", "year", "week", "month", "quarter"}
"""Words of a header under which whole numbers name things or periods."""


@dataclass(frozen=True)
class Conventions:
    """What the caller said about the way of writing, and what the rest of the file suggests."""

    decimal_comma: bool | None = None
    day_first: bool | None = None
    likely_decimal_comma: bool | None = None
    likely_day_first: bool | None = None
    mark_is_settled: bool = False
    """Whether the file's other columns leave no doubt of `likely_decimal_comma`."""


@dataclass(frozen=True, kw_only=True)
class Kind:
    type: ColumnType
    sql_type: str
    unit: str | None = None
    is_code: bool = False
    is_clock: bool = False
    hours_first: bool = False
    grain: Literal["month"] | None = None
    notes: tuple[Note, ...] = ()
    """Without their column, which the messages call {column}."""
    castable: bool = False
    """Whether a cell spelled exactly as DuckDB prints this type may be cast, which is far quicker than a pattern."""
    full_width: bool = False
    """Whether a cell is `narrowed` before `sql` reads it."""

    def sql(self, cell: str) -> str:
        """SQL for the value of a trimmed cell; null when the cell does not fit."""
        raise NotImplementedError

    def shortcut(self, raw: str, quick: str) -> tuple[str, str]:
        """SQL for a quick reading of a cell, and for whether that reading, named `quick`, can be trusted."""
        if not self.castable:
            return f"NULL::{self.sql_type}", "false"
        finite = "" if self.sql_type.startswith(("BIGINT", "DECIMAL")) else f" AND isfinite({quick})"
        return f"TRY_CAST({raw} AS {self.sql_type})", f"CAST({quick} AS VARCHAR) = {raw}{finite}"


@dataclass(frozen=True)
class Match:
    """A kind, and how many of a column's rows fit it."""

    kind: Kind
    rows: float


def trimmed(cell: str) -> str:
    """SQL for a cell without the white space around it."""
    return f"trim({cell}, {literal(SPACES)})"


def narrow(cell: str) -> str:
    """A cell with its full-width digits and signs, as in １，２００, in ASCII."""
    return cell if cell.isascii() else cell.translate(_NARROWING)


def narrowed(cell: str) -> str:
    """The same in SQL."""
    return f"translate({cell}, '{_FULL_WIDTH}', '{_NARROW}')"


def is_blank(cell: str) -> str:
    """SQL for whether a trimmed cell is one of `BLANKS`."""
    return f"list_contains([{', '.join(map(literal, sorted(BLANKS)))}], lower({cell}))"


def matches(cell: str, pattern: str) -> str:
    return f"regexp_full_match({cell}, {literal(pattern)})"


def header_words(header: str) -> set[str]:
    """The words of a header in lower case, with "orderDate" and "order_date" taken apart."""
    return set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).lower()))


def escaped(text: str) -> str:
    """Text as a pattern. `re.escape` also escapes spaces, which RE2 refuses."""
    return re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", text)
