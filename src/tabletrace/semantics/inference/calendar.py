"""A table's default date, and its own fiscal calendar."""

import re

from tabletrace.semantics.model import FiscalColumns, Time
from tabletrace.semantics.scanning import Scan, ScannedColumn

_YEAR = re.compile(r"(?i)(?:FY)?[ '-]?(\d{4}|\d\d)(?:\s?[-/–]\s?(?:FY)?(\d{4}|\d\d))?")
_QUARTER = re.compile(r"(?i)(?:.*(?:Q|Qtr|Quarter) ?)?([1-4])(?:\D.*)?")
_MOST_PERIODS = 400


def default_date(scan: Scan) -> ScannedColumn | None:
    """The first date that says when a row happened, rather than when it falls due or was last touched."""
    return min(scan.dates, key=lambda c: (c.header.has("later date"), 2 * c.filled < scan.rows), default=None)


def find_time(scan: Scan) -> Time:
    date = default_date(scan)
    few = [
        c for c in scan.columns if c.profile.type in ("text", "integer") and c.profile.distinct_count < _MOST_PERIODS
    ]
    for year in filter(_may_be_fiscal_year, few):
        if not (years := _fiscal_years(scan.values(year))):
            continue
        named = sorted((c for c in few if c.header.has("quarter")), key=lambda c: not c.header.has("fiscal"))
        quarter = next((c for c in named if "calendar" not in c.header.words and _quarters(scan.values(c))), None)
        columns = FiscalColumns(
            year=year.name,
            years=years,
            quarter=quarter and quarter.name,
            quarters=_quarters(scan.values(quarter)) if quarter else {},
        )
        start = _first_month(scan, date, year, quarter, columns) if date else None
        return Time(default_date=date and date.name, fiscal_year_start=start, fiscal_columns=columns)
    return Time(default_date=date and date.name)


def _may_be_fiscal_year(column: ScannedColumn) -> bool:
    said, examples = column.header, column.profile.examples
    is_named = said.has("fiscal") and said.has("year") and said.only("fiscal", "year")
    return bool(examples) and (is_named or all(cell.upper().startswith("FY") for cell in examples))


def _fiscal_years(cells: list[str]) -> dict[str, int]:
    """A year such as 2023/24 is called by its end. Empty unless every cell names a year."""
    years = {}
    for cell in cells:
        if not (found := _YEAR.fullmatch(cell)):
            return {}
        year = int(found[2] or found[1])
        years[cell] = year if year > 99 else year + (1900 if year > 70 else 2000)
    return years


def _quarters(cells: list[str]) -> dict[str, int]:
    found = {cell: _QUARTER.fullmatch(cell) for cell in cells}
    return {cell: int(match[1]) for cell, match in found.items() if match} if all(found.values()) else {}


def _first_month(
    scan: Scan, date: ScannedColumn, year: ScannedColumn, quarter: ScannedColumn | None, columns: FiscalColumns
) -> int | None:
    """The month that opens the year, where just one puts every row in the year and quarter that it states."""
    months = scan.query(
        f"SELECT DISTINCT 12 * year({date.sql}) + month({date.sql}), CAST({year.sql} AS VARCHAR), "
        f"CAST({quarter.sql if quarter else 'NULL'} AS VARCHAR) FROM cells "
        f"WHERE {date.sql} IS NOT NULL AND {year.sql} IS NOT NULL"
    )

    def fits(start: int) -> bool:
        offsets = {columns.years[fy] - (month - start) // 12 for month, fy, _ in months}
        in_quarter = (not q or columns.quarters[q] == (month - start) % 12 // 3 + 1 for month, _, q in months)
        return len(offsets) == 1 and all(in_quarter)

    starts = list(filter(fits, range(1, 13)))
    return starts[0] if len(starts) == 1 else None
