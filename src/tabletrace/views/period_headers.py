"""Headers that are periods, such as 2025-03, "Rev Q1 2023" or rev_q1."""

import re
from dataclasses import dataclass

from tabletrace.lexicon.calendar import MONTHS

_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|_")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_QUARTER = re.compile(r"(?<![a-z])q([1-4])(?!\d)", re.IGNORECASE)
_MONTH = re.compile(
    rf"(?<![a-z])({'|'.join(MONTHS)})(?![a-z])|(?<!\d)(?:19|20)\d\d[-/](0[1-9]|1[0-2])(?!\d)", re.IGNORECASE | re.ASCII
)


@dataclass(frozen=True)
class PeriodHeader:
    grain: str
    year: int | None
    first_month: int
    subject: str
    """The header's other words."""


def period_header(header: str) -> PeriodHeader | None:
    spaced = _JOINT.sub(" ", header)
    subject = re.sub(r"[\W\d]+", " ", _QUARTER.sub("", _MONTH.sub("", spaced))).strip()
    year = int(found[0]) if (found := _YEAR.search(spaced)) else None
    if month := _MONTH.search(spaced):
        return PeriodHeader("month", year, MONTHS[month[1].casefold()] if month[1] else int(month[2]), subject)
    if quarter := _QUARTER.search(spaced):
        return PeriodHeader("quarter", year, 3 * int(quarter[1]) - 2, subject)
    return PeriodHeader("year", year, 1, subject) if year else None
