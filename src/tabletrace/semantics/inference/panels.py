"""Panels: tables that state the same things again on several dates."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from math import prod

from tabletrace.semantics.scanning import Scan, ScannedColumn, columns_of, identifier, listed
from tabletrace.tables import cell_parts
from tabletrace.tables.table import Table

_MONTH_NAME = re.compile(
    r"(?i)(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|t?ember|ober)?\.?"
)
_NUMBERED = re.compile(r"(?i)(?:Q|W|P|Wk|Week|Quarter|Period|FY) ?\d{1,4}|(?:FY ?)?\d{4}[-/]\d\d")
_YEAR_AND_PART = re.compile(r"(?i)(?:FY)?\d{4}[ -]?[QWP]\d\d?")
_PART_AND_YEAR = re.compile(r"(?i)[QWP]\d\d?[ -](?:FY)?(?:\d\d){1,2}")
_MOST_THINGS = 4
_MOST_LABELS = 8
_RESTATED = 1.25
"""The fewest rows that a thing has on average, where things are stated again."""
_FILLED = 0.85
TOLD_APART = 0.95
"""The share of a panel's rows that differ in thing or date. A few that were entered twice do not unmake it."""


@dataclass(frozen=True)
class PeriodColumn:
    """The column that dates a table's rows, and the year of one that names only a month, a quarter or a week."""

    column: ScannedColumn
    order: str
    """An expression that grows with time, in which `{}` is the column."""
    year: ScannedColumn | None = None

    @property
    def columns(self) -> list[ScannedColumn]:
        return [self.year, self.column] if self.year else [self.column]

    @property
    def expression(self) -> str:
        """In the language of plans."""
        year, own = (identifier(column.name) for column in (self.year or self.column, self.column))
        order = self.order.replace("{}", own)
        return f"number({year}) * 100 + {order}" if self.year else order

    @property
    def sql(self) -> str:
        def number(column: ScannedColumn, position: int = 1) -> str:
            return cell_parts.number_in(f"CAST({column.sql} AS VARCHAR)", position)

        order = self.order.replace("month_in({})", cell_parts.month_in(self.column.sql))
        order = order.replace("number({})", number(self.column)).replace("number({}, 2)", number(self.column, 2))
        order = order.replace("{}", self.column.sql)
        return f"{number(self.year)} * 100 + {order}" if self.year else order


@dataclass(frozen=True)
class Panel:
    period: PeriodColumn
    things: list[ScannedColumn]
    """With the period, they tell the rows apart."""
    is_sparse: bool
    """Whether things are stated on dates of their own, and not all together."""


def _all_periods(columns: list[ScannedColumn]) -> list[PeriodColumn]:
    found = [PeriodColumn(column, "{}") for column in columns if column.is_date]
    texts = {column for column in columns if column.is_label and column.profile.type == "text"}
    years = [c for c in columns if c.is_year or (c in texts and c.header.has("year") and _spelt(c, _NUMBERED))]
    year = next((column for column in years if not _is_own(column)), None)
    for column in columns:
        if column in texts and _spelt(column, _MONTH_NAME):
            found.append(PeriodColumn(column, "month_in({})", year))
        elif column in texts and _spelt(column, _YEAR_AND_PART):
            found.append(PeriodColumn(column, "number({}) * 100 + number({}, 2)"))
        elif column in texts and _spelt(column, _PART_AND_YEAR):
            found.append(PeriodColumn(column, "number({}, 2) * 100 + number({})"))
        elif column not in years and column.header.has("calendar") and not column.is_measure:
            if column.profile.type == "integer":
                found.append(PeriodColumn(column, "{}", year if column.bounds[1] < 100 else None))
            elif column in texts and _spelt(column, _NUMBERED):
                found.append(PeriodColumn(column, "number({})", year))
    found += [PeriodColumn(column, "{}" if column.is_year else "number({})") for column in years]
    return found


def period_of(table: Table, name: str) -> PeriodColumn:
    """How to put in order the dates that a column holds, whether they are dates, years or the names of months."""
    columns = columns_of(table)
    column = next(each for each in columns if each.name == name)
    plain = PeriodColumn(column, "date_in({})" if column.profile.type == "text" else "{}")
    return next((period for period in _all_periods(columns) if period.column is column), plain)


def periods(scan: Scan) -> list[PeriodColumn]:
    """The columns that may say as of when a row holds, the likeliest first."""
    found = _all_periods(scan.columns)
    varying = [p for p in found if any(column.profile.distinct_count > 1 for column in p.columns)]
    dating = [period for period in varying if not _is_own(period.column)]
    return sorted(dating, key=lambda period: period.column.header.has("later date") and not _is_edge(period.column))[:3]


def _spelt(column: ScannedColumn, pattern: re.Pattern[str]) -> bool:
    return all(pattern.fullmatch(cell.strip()) for cell in column.profile.examples)


def _is_edge(column: ScannedColumn) -> bool:
    return column.header.has("period edge") and column.header.has("opening", "later date")


def _is_own(column: ScannedColumn) -> bool:
    """Whether it is a fact about the thing, as "Start Date" is and "Week Start" is not."""
    said = column.header
    return said.has("own date") and not (_is_edge(column) and said.words[0] not in ("start", "last", "next"))


def thing_labels(scan: Scan) -> list[ScannedColumn]:
    """The columns that may say what a row is about, those that name an account, a product or the like first."""
    labels = naming_labels(scan)
    return sorted(labels, key=lambda column: (not is_holder(column), -column.profile.distinct_count))[:_MOST_LABELS]


def naming_labels(scan: Scan) -> list[ScannedColumn]:
    """All the labels that name several things, some of which have several rows."""
    return [c for c in _names(scan) if c.profile.distinct_count > 1 and not scan.is_unique(c)]


def is_holder(column: ScannedColumn) -> bool:
    return column.header.has("holder") and not column.header.has("attribute", "remark")


def lists_things(scan: Scan) -> bool:
    """Whether each row is a thing of its own, such as a subscription or an invoice, which is then stated only once."""
    return any(scan.is_unique(c) for c in _names(scan) if is_holder(c) or c.is_identifier or c.index == 0)


def _names(scan: Scan) -> list[ScannedColumn]:
    """The labels that may name a thing, as a period, a remark and the number of a row do not."""
    dating = {column for period in periods(scan) for column in period.columns}
    labels = (c for c in scan.labels if c not in dating and not c.header.has("remark"))
    return [column for column in labels if not _numbers_rows(scan, column)]


def _numbers_rows(scan: Scan, column: ScannedColumn) -> bool:
    """As "Line No" does, and a bare "ID" that never repeats. "SKU" and "Item No" name things."""
    is_of_rows = column.is_identifier and column.header.only("line") and not is_holder(column)
    return is_of_rows and (bool(column.header.noun) or scan.is_unique(column))


def find_panel(scan: Scan) -> Panel | None:
    if lists_things(scan):
        return None
    return next((panel for period in periods(scan) if (panel := _panel(scan, period))), None)


def _panel(scan: Scan, period: PeriodColumn) -> Panel | None:
    labels = thing_labels(scan)
    things = [column for column in labels[:1] if is_holder(column)]
    while (told_apart := scan.combinations([*period.columns, *things])) < scan.rows:
        counts = {c: scan.combinations([*period.columns, *things, c]) for c in labels if c not in things}
        best = max(counts, key=lambda column: (counts[column], -column.profile.distinct_count), default=None)
        if best is None or counts[best] == told_apart or len(things) == _MOST_THINGS:
            if told_apart < TOLD_APART * scan.rows:
                return None
            break
        things.append(best)
    if not things:
        is_a_list = period.column.is_date and not period.column.profile.grain and any(map(scan.is_unique, _names(scan)))
        return None if is_a_list else Panel(period, [], is_sparse=False)
    if scan.rows < _RESTATED * scan.combinations(things):
        return None
    # Things may come and go, as customers do. What makes a panel sparse is the dates missed in between.
    [(spanned, dates)] = scan.query(
        f"WITH dates AS (SELECT *, dense_rank() OVER (ORDER BY {period.sql}) AS place "
        f"FROM (SELECT DISTINCT {listed(period.columns)} FROM cells)) "
        "SELECT sum(last - first + 1), max(last) FROM (SELECT min(place) AS first, max(place) AS last "
        f"FROM cells JOIN dates USING ({listed(period.columns)}) GROUP BY {listed(things)})"
    )
    has_gaps = is_sparse(scan.rows, spanned or 0, dates or 0)
    # Any list of dated things would pass for a sparse panel of their statuses.
    if (
        has_gaps
        and not is_holder(things[0])
        and (things[0].header.has("attribute") or any(map(scan.is_unique, _names(scan))))
    ):
        return None
    return Panel(period, things, has_gaps)


def is_sparse(rows: int, spanned: int, dates: int) -> bool:
    """`spanned` adds up, for each thing, the dates from its first to its last."""
    return rows < _FILLED * spanned or rows < _RESTATED * dates


def find_series(scan: Scan) -> Panel | None:
    """The panel, where it has a row for nearly every thing in each of some regular periods."""
    if not scan.measures or lists_things(scan):
        return None
    for period in periods(scan):
        for things in _grids(scan, period):
            if scan.combinations([*period.columns, *things]) == scan.rows and (things or _is_regular(scan, period)):
                return Panel(period, things, is_sparse=False)
    return None


def _grids(scan: Scan, period: PeriodColumn) -> Iterator[list[ScannedColumn]]:
    """The sets of labels that have about as many combinations with the period as the table has rows."""
    if (dates := scan.combinations(period.columns)) < 3:
        return
    labels = thing_labels(scan) if dates < scan.rows else []
    for size in range(_MOST_THINGS):
        for things in combinations(labels, size):
            if _FILLED * (cells := dates * prod(map(scan.distinct, things))) <= scan.rows <= cells:
                yield list(things)


def _is_regular(scan: Scan, period: PeriodColumn) -> bool:
    if not period.column.is_date or period.column.profile.grain or not scan.labels:
        return True
    seconds = f"epoch({period.column.sql})"
    gaps = f"SELECT {seconds} - lag({seconds}) OVER (ORDER BY {seconds}) AS gap FROM cells"
    [(low, high)] = scan.query(f"SELECT quantile_disc(gap, 0.15), quantile_disc(gap, 0.75) FROM ({gaps})")
    return bool(low and high <= 1.15 * low)
