"""Days that are counted from today, and the ways in which a plan writes a day or a part of one."""

import calendar
from datetime import date, timedelta
from typing import Literal

from pydantic import BaseModel, ConfigDict

from tabletrace.lexicon.calendar import MONTH_NAMES

Form = Literal["date", "year_month", "year", "half", "quarter", "month", "month_name", "week", "isoyear", "day"]

_MONTHS_IN = {"month": 1, "quarter": 3, "half": 6, "year": 12}


class RelativeDay(BaseModel):
    """The first day of today's `unit`, moved by `months` and then by `days`.

    Last month ends at (month, 0, -1). It is stored in place of the question's words, so that a release which reads
    words differently cannot change what a saved question computes.
    """

    model_config = ConfigDict(frozen=True)

    unit: Literal["day", "week", "month", "quarter", "half", "year"]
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
            start = _add_months(today.replace(day=1), -((today.month - self.first_month) % _MONTHS_IN[self.unit]))
        return _add_months(start, self.months) + timedelta(self.days)

    def moved(self, *, months: int = 0, days: int = 0) -> "RelativeDay":
        return self.model_copy(update={"months": self.months + months, "days": self.days + days})


def _add_months(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def in_form(day: date, form: Form) -> str:
    match form:
        case "date":
            return day.isoformat()
        case "year_month":
            return day.isoformat()[:7]
        case "month_name":
            return MONTH_NAMES[day.month - 1]
    week = day.isocalendar()
    parts = {"year": day.year, "half": (day.month + 5) // 6, "quarter": (day.month + 2) // 3, "month": day.month}
    return str((parts | {"week": week.week, "isoyear": week.year, "day": day.day})[form])
