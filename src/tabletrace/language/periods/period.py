"""A stretch of days, and the calendar that it is counted in."""

import calendar
from dataclasses import dataclass, replace
from datetime import date, timedelta

ANY_YEAR = 2000
"""The year of a period that names none. It is a leap year, and the one that `date_in` gives such cells."""
MONTH_NAMES = (
    "January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November",
    "December",
)  # fmt: skip
MONTHS = {name.lower()[:length]: number for number, name in enumerate(MONTH_NAMES, 1) for length in (3, 9)} | {
    "sept": 9
}
MONTHS_IN = {"month": 1, "quarter": 3, "half": 6, "year": 12}
DAY = timedelta(days=1)


@dataclass(frozen=True)
class Period:
    first: date
    last: date
    grain: str
    positions: int
    has_year: bool = True
    assumption: str | None = None
    is_part: bool = False
    """The month or the year of a longer phrase, for tables that keep them in columns of their own."""
    note: str | None = None
    """How words were read that could mean other days, such as 3/4/2024 and "early May"."""
    is_unclear: bool = False
    is_matched: bool = False
    """Whether it is "the same" stretch of another year."""

    def in_year(self, year: int) -> "Period":
        def moved(day: date, to_month_end: bool) -> date:
            most = calendar.monthrange(year, day.month)[1]
            return date(year, day.month, most if to_month_end else min(day.day, most))

        return replace(
            self, first=moved(self.first, False), last=moved(self.last, self.grain in MONTHS_IN), has_year=True
        )

    def previous(self) -> "Period":
        if self.grain in MONTHS_IN:
            return replace(self, first=add_months(self.first, -MONTHS_IN[self.grain]), last=self.first - DAY)
        return replace(self, first=self.first - (self.last - self.first) - DAY, last=self.first - DAY)


def add_months(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def whole_months(first: date, grain: str, positions: int, has_year: bool = True) -> Period:
    return Period(first, add_months(first, MONTHS_IN[grain]) - DAY, grain, positions, has_year)
