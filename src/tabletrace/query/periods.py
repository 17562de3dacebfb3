"""Periods as a query holds them: their days, and for "last month" the rule that gives those days on any other day."""

from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Literal, get_args

from tabletrace.lexicon.calendar import MONTHS_IN, add_months

Unit = Literal["day", "week", "month", "quarter", "half", "year"]
UNITS: dict[str, Unit] = {unit: unit for unit in get_args(Unit)}
_DAY = timedelta(days=1)
_DAYS_IN_A_MONTH = 30.44


@dataclass(frozen=True)
class RelativeDay:
    """The first day of today's `unit`, moved by `months` and then by `days`. Last month ends at (month, 0, -1).

    It is stored in place of the question's words, so that a release which reads words differently cannot change
    what a saved question computes.
    """

    unit: Unit
    months: int = 0
    days: int = 0
    first_month: int = 1
    """The month that opens the year, which for a fiscal one is not January."""

    def on(self, today: date) -> date:
        """Raises ValueError or OverflowError for a day outside the calendar."""
        start = today
        if self.unit == "week":
            start -= timedelta(today.weekday())
        elif self.unit != "day":
            start = add_months(today.replace(day=1), -((today.month - self.first_month) % MONTHS_IN[self.unit]))
        return add_months(start, self.months) + timedelta(self.days)

    def moved(self, *, months: int = 0, days: int = 0) -> "RelativeDay":
        return replace(self, months=self.months + months, days=self.days + days)

    def reaching(self, day: date, today: date, *, in_months: bool) -> "RelativeDay":
        """The rule with this one's unit that gives `day` today. Months vary, so a day is counted from the nearest."""
        anchor = replace(self, months=0, days=0)
        months = round((day - anchor.on(today)).days / _DAYS_IN_A_MONTH) if in_months else 0
        return replace(anchor, months=months, days=(day - anchor.moved(months=months).on(today)).days)


@dataclass(frozen=True)
class Period:
    """The days from `first` to `last`, either of which may be open."""

    first: date | None
    last: date | None
    has_year: bool = True
    """False for "March" or "Q1" in every year. The days are then those of `ANY_YEAR`."""
    first_rule: RelativeDay | None = None
    last_rule: RelativeDay | None = None
    phrase: str = field(default="", compare=False)
    """The words that a rule came from."""

    @property
    def is_relative(self) -> bool:
        return bool(self.first_rule or self.last_rule)

    @property
    def months(self) -> int:
        """How many whole months it is made of, or 0."""
        if not (self.first and self.last and self.first.day == (after := self.last + _DAY).day == 1):
            return 0
        return 12 * (after.year - self.first.year) + after.month - self.first.month

    def on(self, today: date) -> "Period":
        first = self.first_rule.on(today) if self.first_rule else self.first
        return replace(self, first=first, last=self.last_rule.on(today) if self.last_rule else self.last)

    def shifted(self, *, months: int = 0, days: int = 0) -> "Period":
        """The end of a month stays the end of a month."""
        last = self.last
        if last:
            last = add_months(last + _DAY, months) - _DAY if (last + _DAY).day == 1 else add_months(last, months)
        return replace(
            self,
            first=self.first and add_months(self.first, months) + days * _DAY,
            last=last and last + days * _DAY,
            first_rule=self.first_rule and self.first_rule.moved(months=months, days=days),
            last_rule=self.last_rule and self.last_rule.moved(months=months, days=days),
        )

    def bounding(self, operator: str) -> "Period":
        """The days before (`<`), until (`<=`), after (`>`) or since (`>=`) it. For any other, its own."""
        if operator == "<":
            before = self.shifted(days=-1)
            return replace(self, first=None, first_rule=None, last=before.first, last_rule=before.first_rule)
        if operator == ">":
            after = self.shifted(days=1)
            return replace(self, first=after.last, first_rule=after.last_rule, last=None, last_rule=None)
        if operator == "<=":
            return replace(self, first=None, first_rule=None)
        return replace(self, last=None, last_rule=None) if operator == ">=" else self
