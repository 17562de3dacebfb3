"""A stretch of days."""

import calendar
from dataclasses import dataclass, replace
from datetime import date, timedelta

from tabletrace.language.positions import Positions
from tabletrace.lexicon.calendar import MONTHS_IN, add_months

DAY = timedelta(days=1)


@dataclass(frozen=True)
class Period:
    first: date
    last: date
    grain: str
    positions: Positions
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


def whole_months(first: date, grain: str, positions: Positions, has_year: bool = True) -> Period:
    return Period(first, add_months(first, MONTHS_IN[grain]) - DAY, grain, positions, has_year)
