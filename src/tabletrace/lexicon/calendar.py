"""The names of months and weekdays, and counting in months."""

from calendar import monthrange
from datetime import date

MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
SHORT_MONTHS = tuple(name[:3].lower() for name in MONTH_NAMES)
MONTHS = {name.lower()[:size]: number for number, name in enumerate(MONTH_NAMES, 1) for size in (3, 9)} | {"sept": 9}
"""The number of a month, by its English name or abbreviation in lower case."""
_IN_OTHER_LANGUAGES = (
    "januar jän janv janvier ene enero gennaio janeiro januari",
    "februar févr février febrero febbraio fevereiro februari",
    "mär mrz märz mars marzo março maart",
    "avr avril abr abril aprile",
    "mai mayo maggio maio mei",
    "juni juin junio giugno junho",
    "juli juil juillet julio luglio julho",
    "août ago agosto augustus",
    "septembre septiembre settembre setembro",
    "okt oktober octobre octubre ottobre outubro",
    "novembre noviembre novembro",
    "dez dezember déc décembre dic diciembre dicembre dezembro",
)
MONTHS_IN_ANY_LANGUAGE = MONTHS | {
    name: number for number, names in enumerate(_IN_OTHER_LANGUAGES, 1) for name in names.split()
}
"""The same, with the German, French, Spanish, Italian, Portuguese and Dutch names."""

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

MONTHS_IN = {"month": 1, "quarter": 3, "half": 6, "year": 12}

ANY_YEAR = 2000
"""The year of a date or a period that names none. It is a leap year, so it has every day."""


def add_months(day: date, months: int) -> date:
    """The same day of another month, or that month's last day if it is shorter."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))
