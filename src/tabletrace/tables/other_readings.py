"""What a cell's value would be, had the reader guessed the other way."""

from tabletrace.tables.table import OtherReading

_DAY_AND_MONTH = r"^\D*\d{1,2}[-/.] ?\d{1,2}[-/.] ?\d\d"


def read_otherwise(reading: OtherReading, value: str, written: str) -> str:
    """SQL for that value, given SQL for the one that was read and for the cell as it was written."""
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
