"""Runs of whole periods: the last 3 full months, TTM, L4W."""

from collections.abc import Iterator
from dataclasses import replace

from tabletrace.language.periods.period import PeriodMention
from tabletrace.language.periods.reader import Reader
from tabletrace.language.periods.relative import unit_at
from tabletrace.language.positions import Positions
from tabletrace.lexicon.numbers import CARDINALS

_WHOLE = (
    r"(?:last|past|previous|prior|latest|most recent) (?:(?P<count>\w+) )?(?:full|whole|completed?|closed|calendar) "
    r"(?:calendar )?(?P<fiscal>fiscal )?(?P<unit>day|week|month|quarter|year)s? "
    r"|(?:last|past|previous|prior) (?P<count2>\w+) (?P<fiscal2>fiscal )(?P<unit2>quarter|year)s "
    r"|(?P<twelve>ttm|ltm|trailing (?:12|twelve) months) "
    r"|[lt] (?P<count3>\d\d?) (?P<initial>[wm]) "
)


def whole_periods(reader: Reader, at: int) -> Iterator[PeriodMention]:
    """They end before the one that is under way."""
    if not (found := reader.phrase(at, _WHOLE)) or (found[0]["initial"] and not reader.is_joined(at, found[1])):
        return
    match, end = found
    said = match["count"] or match["count2"] or match["count3"] or "1"
    unit = match["unit"] or match["unit2"] or ("week" if match["initial"] == "w" else "month")
    if count := 12 if match["twelve"] else int(said) if said.isdecimal() else CARDINALS.get(said, 0):
        is_fiscal, positions = bool(match["fiscal"] or match["fiscal2"]), Positions.span(at, end)
        first, last = (unit_at(reader, steps, unit, positions, is_fiscal) for steps in (-count, -1))
        yield reader.from_today(replace(last, first=first.first, grain=unit if count == 1 else "range"))
