"""A stretch of days."""

import calendar
from dataclasses import dataclass, replace
from datetime import date, timedelta

from tabletrace.language.positions import Positions
from tabletrace.lexicon.calendar import MONTHS_IN, add_months
from tabletrace.query import periods
from tabletrace.query.periods import RelativeDay, Unit

DAY = timedelta(days=1)


@dataclass(frozen=True)
class PeriodMention:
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
    anchors: tuple[RelativeDay | None, RelativeDay | None] = (None, None)
    """For each end that moves with today, the unit that it moves by."""
    in_days: bool = False
    """Whether its ends lie a number of days from their anchors, and not of months."""
    fiscal: tuple[int, int] | None = None
    """For a fiscal period that is named outright, its year and its quarter, or 0."""

    def moving(
        self, unit: Unit, end: Unit | None = None, *, first_month: int = 1, in_days: bool = False
    ) -> "PeriodMention":
        anchors = RelativeDay(unit, first_month=first_month), RelativeDay(end or unit, first_month=first_month)
        return replace(self, anchors=anchors, in_days=in_days or unit == "week")

    def held(self, today: date, phrase: str) -> periods.Period:
        """As a query holds it."""
        opening, closing = self.anchors
        first = opening and opening.reaching(self.first, today, in_months=not self.in_days)
        last = closing and closing.reaching(self.last, today, in_months=not self.in_days)
        if closing and closing.unit in MONTHS_IN:
            last = closing.reaching(self.last + DAY, today, in_months=True).moved(days=-1)
        return periods.Period(self.first, self.last, self.has_year, first, last, phrase if first or last else "")

    def in_year(self, year: int) -> "PeriodMention":
        def moved(day: date, to_month_end: bool) -> date:
            most = calendar.monthrange(year, day.month)[1]
            return date(year, day.month, most if to_month_end else min(day.day, most))

        return replace(
            self, first=moved(self.first, False), last=moved(self.last, self.grain in MONTHS_IN), has_year=True
        )

    def latest(self, today: date) -> "PeriodMention":
        """For one with no year, the latest that has begun."""
        found = self.in_year(today.year - (self.in_year(today.year).first > today))
        return found if self.grain == "day" else found.moving("year", first_month=self.first.month)

    def previous(self) -> "PeriodMention":
        if self.grain in MONTHS_IN:
            first = add_months(self.first, -MONTHS_IN[self.grain])
            fiscal = self.fiscal and (
                self.fiscal[0] - (self.fiscal[1] < 2),
                self.fiscal[1] and (self.fiscal[1] - 2) % 4 + 1,
            )
            return replace(self, first=first, last=self.first - DAY, fiscal=fiscal)
        return replace(self, first=self.first - (self.last - self.first) - DAY, last=self.first - DAY)


def whole_months(first: date, grain: str, positions: Positions, has_year: bool = True) -> PeriodMention:
    return PeriodMention(first, add_months(first, MONTHS_IN[grain]) - DAY, grain, positions, has_year)
