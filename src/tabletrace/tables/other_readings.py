"""What a cell's value would be, had the reader guessed the other way or made the most of an odd cell."""

import re
from collections.abc import Iterable

from tabletrace.tables import cell_parts
from tabletrace.tables.table import ColumnType, OtherReading

IN_TEXT: dict[ColumnType, OtherReading] = {
    "integer": "number_in_text",
    "decimal": "number_in_text",
    "date": "date_in_text",
    "datetime": "date_in_text",
    "duration": "time_in_text",
}

_DAY_AND_MONTH = r"^\D*\d{1,2}[-/.] ?\d{1,2}[-/.] ?\d\d"
_HEDGES = "c|ca|circa|approx|approximately|about|around|est|estimated|over|under|up to|at least|usd|eur|gbp"
_AN_AMOUNT = rf"(?i)^(?:[^a-z0-9#]|(?:{_HEDGES})\b)*[0-9]"
"""As in "approx. 500" and "12 (net)", but not "see note 2" or "#DIV/0!"."""
_A_YEAR = r"(?:^|\D)(?:1\d\d\d|20\d\d)(?:\D|$)"


def reading_of_odd_cells(type: ColumnType, cells: Iterable[str]) -> OtherReading | None:
    """Set where some of them state a value, which "DNF" and "TBD" do not."""
    reading = IN_TEXT.get(type)
    pattern = _A_YEAR if reading == "date_in_text" else _AN_AMOUNT
    return reading if any(re.search(pattern, cell) for cell in cells) else None


def read_otherwise(reading: OtherReading, value: str, written: str) -> str:
    """SQL for that value, given SQL for the one that was read and for the cell as it was written."""
    if reading == "unsigned":
        return f"abs({value})"
    if reading == "hours_first":
        return f"cast_to_type({value} * 60, {value})"
    if reading in IN_TEXT.values():
        return f"coalesce({value}, cast_to_type({_in_text(reading, written)}, {value}))"
    if reading in ("day_first", "month_first"):
        shift = f"CAST(make_date(year({value}), day({value}), month({value})) - CAST({value} AS DATE) AS INTEGER)"
        may_swap = f"day({value}) <= 12 AND regexp_matches({written}, '{_DAY_AND_MONTH}')"
        return f"CASE WHEN {may_swap} THEN cast_to_type({value} + to_days({shift}), {value}) ELSE {value} END"
    decimal, group = (",", ".") if reading == "decimal_comma" else (".", ",")
    number, has = f"CAST({value} AS DOUBLE)", rf"regexp_matches({written}, '\d[{{}}]\d\d\d')".replace
    return (
        f"CASE WHEN {has('{}', decimal)} THEN {number} / 1000 WHEN {has('{}', group)} THEN round({number} * 1000) "
        f"ELSE {number} END"
    )


def _in_text(reading: OtherReading, text: str) -> str:
    if reading != "date_in_text":
        number = cell_parts.seconds_in(text) if reading == "time_in_text" else cell_parts.number_in(text)
        return f"CASE WHEN regexp_matches({text}, '{_AN_AMOUNT}') THEN {number} END"
    # A month in digits follows a year that opens the cell, or else is the last small number before the year.
    patterns = (r"^\s*\d{4}[-/.](0?[1-9]|1[0-2])\b", r"\b(0?[1-9]|1[0-2])[-/.](?:(?:1[3-9]|[23]\d)[-/.])?\d{4}")
    month = " || ".join(f"regexp_extract({text}, '{pattern}', 1)" for pattern in patterns)
    year = cell_parts.year_in(text)
    in_digits = f"TRY_CAST({year} || '-' || {month} || '-1' AS DATE)"
    return f"CASE WHEN {year} IS NOT NULL THEN coalesce({in_digits}, {cell_parts.date_in(text)}) END"
