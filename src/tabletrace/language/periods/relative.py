"""Periods that are counted from today: last month, YTD, two weeks ago, last Friday."""

import re
from collections.abc import Iterator

from tabletrace.language.periods.period import DAY, PeriodMention, whole_months
from tabletrace.language.periods.reader import STEPS, Reader
from tabletrace.language.positions import Positions
from tabletrace.lexicon.calendar import MONTHS_IN, WEEKDAYS, add_months
from tabletrace.query.periods import UNITS, RelativeDay

_UNIT = r"(?:calendar |(?P<fiscal>fiscal ))?(?P<unit>week|month|quarter|year|fq|fy)(?P<plural>s)? "
_STEPPED = rf"(?P<step>this past|most recent|latest|the|{'|'.join(STEPS)}) {_UNIT}"
_TO_DATE = (
    r"(?:calendar |(?P<fiscal>(?:this |current )?(?:fiscal |fy )))?"
    r"(?:(?P<short>f?[yq]td|[mw]td) |(?P<unit>week|month|quarter|year) (?:to date|ytd) "
    r"|(?(fiscal)(?:year )?(?:to date|so far) |the (?P<own>week|month|quarter|year) so far ))"
)
_PARTS = r"\b(?:so far in|(?:start|beginning|close|half|quarter|months|weeks|days) of)$"


def unit_at(reader: Reader, steps: int, unit: str, positions: Positions, is_fiscal: bool = False) -> PeriodMention:
    """The whole day, week, month, quarter or year that is `steps` on from today's."""
    first_month = reader.fiscal_start if is_fiscal else 1
    opening = RelativeDay(UNITS[unit], first_month=first_month).on(reader.today)
    if unit in MONTHS_IN:
        period = whole_months(add_months(opening, steps * MONTHS_IN[unit]), unit, positions)
    else:
        days = DAY * (7 if unit == "week" else 1)
        period = PeriodMention(opening + steps * days, opening + (steps + 1) * days - DAY, unit, positions)
    return reader.from_today(period.moving(UNITS[unit], first_month=first_month, in_days=unit == "day"))


def _runs_up_to_today(reader: Reader, at: int) -> bool:
    """ "Within the last year" is "the past year", and not the calendar's."""
    is_spanned = reader.word(at - 2) in ("within", "over") and reader.word(at - 1) == "the"
    is_plain = reader.word(at + 1) in ("week", "month", "year")
    return reader.word(at) == "past" or (reader.word(at) == "last" and is_spanned and is_plain)


def stepped(reader: Reader, at: int) -> Iterator[PeriodMention]:
    """ "this week", "last fiscal quarter", "the start of the year"."""
    if not (found := reader.phrase(at, _STEPPED)):
        return
    (match, end), step = found, found[0]["step"]
    unit = {"fq": "quarter", "fy": "year"}.get(match["unit"], match["unit"])
    # "Last years sales" lacks an apostrophe.
    if _runs_up_to_today(reader, at) or (
        step in ("the", "latest", "most recent") and (match["plural"] or not reader.is_current)
    ):
        return
    if step == "the":
        is_a_part = re.search(_PARTS, " ".join(reader.texts[:at]))
        if not is_a_part or reader.word(end) in ("end", "ending", "ended", "before", "to", "of") or reader.year(end):
            return
    steps = 0 if step in ("this", "current", "the") else 1 if step == "next" else -1
    yield unit_at(reader, steps, unit, Positions.span(at, end), bool(match["fiscal"]) or unit != match["unit"])


def unit_left_out(reader: Reader, at: int) -> Iterator[PeriodMention]:
    """The "last" of "this month vs last"."""
    if reader.word(at) != "last" or (reader.word(at + 1) not in ("", "by", "for", "in", "per")):
        return
    compared = rf"\bthis {_UNIT}(?:vs|v|versus|against|than|over|compared (?:to|with))$"
    if match := re.search(compared, " ".join(reader.texts[:at])):
        unit = {"fq": "quarter", "fy": "year"}.get(match["unit"], match["unit"])
        yield unit_at(reader, -1, unit, Positions.at(at), bool(match["fiscal"]) or unit != match["unit"])


def to_date(reader: Reader, at: int) -> Iterator[PeriodMention]:
    """ "YTD", "fiscal quarter to date", "the year so far"."""
    if not (found := reader.phrase(at, _TO_DATE)):
        return
    (match, end), short = found, found[0]["short"] or ""
    initial = short.removeprefix("f")[:1] or (match["unit"] or match["own"] or "year")[0]
    unit = next(unit for unit in UNITS.values() if unit[0] == initial)
    first_month = reader.fiscal_start if match["fiscal"] or short.startswith("f") else 1
    first = RelativeDay(unit, first_month=first_month).on(reader.today)
    period = PeriodMention(first, reader.today, "range", Positions.span(at, end))
    yield reader.from_today(period.moving(unit, "day", first_month=first_month))


def recent(reader: Reader, at: int) -> Iterator[PeriodMention]:
    """Runs that end or start with today: "the last 10 days", "the past month", "L30D"."""
    step, today = reader.word(at), reader.today
    is_short = step in ("l", "t") and reader.word(at + 2) == "d" and reader.is_joined(at, at + 3)
    count, end = next(
        ((int(q.value), q.end) for q in reader.quantities if q.start == at + 1 and q.is_count), (0, at + 1)
    )
    unit = "day" if is_short else reader.word(end).removesuffix("s")
    if unit == "fortnight" and step in ("last", "past", "next"):
        count, unit = 14 * (count or 1), "day"
    is_trailing = step == "trailing" and reader.word(end) in ("days", "weeks")
    if not (step in STEPS or is_short or is_trailing) or unit not in (*MONTHS_IN, "week", "day"):
        return
    if count or (_runs_up_to_today(reader, at) and unit != "half"):
        length = (count or 1) * (1 if step == "next" else -1)
        if unit in MONTHS_IN:
            far = add_months(today, length * MONTHS_IN[unit])
        else:
            far = today + DAY * length * (7 if unit == "week" else 1)
        period = PeriodMention(min(far, today) + DAY, max(far, today), "range", Positions.span(at, end + 1))
        yield reader.from_today(period.moving("day", in_days=unit not in MONTHS_IN))


def named_days(reader: Reader, at: int) -> Iterator[PeriodMention]:
    """ "today", "last night", "last Friday", "since Monday", "last weekend". Each is the latest that is over."""
    word, is_last = reader.word(at), reader.word(at) == "last" and reader.sentence.before(at) == at - 1
    if word in ("today", "yesterday"):
        yield unit_at(reader, -(word == "yesterday"), "day", Positions.at(at))
    elif is_last and reader.word(at + 1) == "night":
        yield unit_at(reader, -1, "day", Positions.span(at, at + 2))
    elif is_last or (reader.word(at - 1) == "since" and not reader.day(at + 1)):
        name = reader.word(at + is_last).capitalize()
        days = (5, 6) if name == "Weekend" else (WEEKDAYS.index(name),) if name in WEEKDAYS else ()
        if days and reader.word(at + is_last + 1) != "of":
            monday = reader.today - DAY * (reader.today.weekday() + 7 * (days[-1] >= reader.today.weekday()))
            positions, grain = Positions.span(at, at + is_last + 1), "day" if len(days) == 1 else "range"
            period = PeriodMention(monday + days[0] * DAY, monday + days[-1] * DAY, grain, positions)
            yield reader.from_today(period.moving("week"))


def ago(reader: Reader, at: int) -> Iterator[PeriodMention]:
    """ "two months ago" and "the month before last" are that whole month."""
    count, end = next(((int(q.value), q.end) for q in reader.quantities if q.start == at and q.is_count), (0, at + 1))
    count, unit = count or reader.word(at) == "a", reader.word(end).removesuffix("s")
    before_last = r"(?:day before yesterday|(?:week|month|quarter|year) before last) (?!(?:week|month|quarter|year) )"
    if reader.phrase(at, before_last):
        count, unit = 2, reader.word(at)
    elif not (count and reader.word(end + 1) == "ago" and unit in ("day", "week", "month", "quarter", "year")):
        return
    # "more than 30 days ago" points the other way from "more".
    if not reader.sentence.cue_before(at, ("more", "less", "than", "at_least", "at_most"), 0):
        yield unit_at(reader, -count, unit, Positions.span(at, end + 2))
