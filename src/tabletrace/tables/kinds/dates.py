"""Dates, with or without a time. A date needs its year, and a column has one order of day and month."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from tabletrace.lexicon.calendar import MONTHS_IN_ANY_LANGUAGE
from tabletrace.tables.database import literal
from tabletrace.tables.kinds.kind import FOOTNOTE, GAP, Cells, Conventions, Kind, Match, header_words, matches
from tabletrace.tables.table import Note

DATE_ORDER_ASSUMED = "date_order_assumed"

_CENTURY_PIVOT = 50
_BIRTHS = {"dob", "born", "birth", "birthday", "birthdate"}
_SLIPS = 0.02
"""The share of dates in the other order that are taken for mistakes, and cast no doubt on the rest."""

_YEAR, _SHORT, _TWO, _NAME = "([0-9]{4})", "([0-9]{1,2})", "([0-9]{2})", r"([a-zäéûç]{3,10})\.?"
_DAY = _SHORT + r"(?:st|nd|rd|th|er|\.)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.? ?,? )?"
_SPACE = "[ \u00a0\n]+"
_BEFORE_YEAR = f"(?: ?,(?:{_SPACE})?|{_SPACE}(?:de )?)"
_BEFORE_TIME = "(?:t|,? +(?:at )?)"
_CLOCK = _BEFORE_TIME + r"([0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,9})?)?)" + f"{GAP}?"
_TIME = f"{_CLOCK}(am|pm)?"
_ANY_ENDING = f"(?:{_CLOCK}(?:america|(am|pm))?)?.*"
"""Takes apart the end of a cell that is known to fit. A pattern with groups is slower for each zone that it names."""
_OFFSET = "[-+−](?:[0-9]{2}(?::?[0-9]{2}(?::[0-9]{2})?)?|[0-9]:[0-9]{2})"
_ZONE_NAME = (
    "(?:utc?|gmt|msk|(?:[acehmnp]|ak|a[cew]|nz|[ij])[sd]t|[cemp]t|[cemw]es?t|[bk]st|sast|[cew]at|(?:hk|sg|br|ph|pk|ic)t"
    "|(?:africa|america|asia|atlantic|australia|europe|indian|pacific|us|etc)(?:/[a-z_-]+){1,2})"
)
ZONE = (
    rf"(?:z|(?:utc|gmt) ?(?:{_OFFSET}|[-+−][0-9])|{_OFFSET}(?: {_ZONE_NAME})?|{_ZONE_NAME})"
    r"(?:\[[a-z]+/[a-z_/-]+\]| \([a-z ]{3,40}\))?"
)
"""In lower case, what may follow a time: `Z`, `-08:00`, `PST`, `+01:00[Europe/Paris]`, `GMT-0800 (Pacific Time)`."""
_UTC = "z|(?:utc|gmt)?[-+]00(?::?00)?(?: utc)?|utc|gmt"
_MIDNIGHT = rf"(?:{_BEFORE_TIME}(?:0?0:00(?::00(?:\.0+)?)?|12:00(?::00)? am)(?: ?(?:{_UTC}))?)?"
_ZONED_TIME = rf"(?i)([ t][0-9]+:[0-9:.]+) ?{ZONE}$"
_LONGEST = 90


@dataclass(frozen=True, eq=False)
class _Spelling:
    pattern: str
    parts: str
    """What each group holds: Year, two-digit year, month, name of the month, day, or 1 and 2 for day and month."""
    dotted: bool = False

    # Compiled on first use, since all together take a fifth of a second.
    @cached_property
    def start(self) -> re.Pattern[str]:
        return re.compile(self.pattern)

    @cached_property
    def whole(self) -> re.Pattern[str]:
        return re.compile(f"{self.pattern}(?:{_TIME} ?({ZONE})?)?{FOOTNOTE}")

    @cached_property
    def at_midnight(self) -> re.Pattern[str]:
        return re.compile(self.pattern + _MIDNIGHT + FOOTNOTE)


_COMPACT = _Spelling("((?:19|20)[0-9]{2})([0-9]{2})([0-9]{2})", "Ymd")
_SHORT_MONTH = _Spelling(f"{_NAME}[- ]'?{_TWO}", "ny")
_YEAR_MONTH = _Spelling(f"([12][0-9]{{3}})[-/]{_TWO}", "Ym")
_SPELLINGS = (
    _Spelling(rf"{_YEAR}(?: - |[-/.]){_SHORT}(?: - |[-/.]){_SHORT}", "Ymd"),
    _Spelling(rf"{_WEEKDAY}{_SHORT}[-/]{_SHORT}[-/]{_YEAR}", "12Y"),
    _Spelling(rf"{_SHORT}\. ?{_SHORT}\. ?{_YEAR}", "12Y", dotted=True),
    _Spelling(rf"{_SHORT}/{_SHORT}/{_TWO}", "12y"),
    _Spelling(rf"{_TWO}-{_TWO}-{_TWO}", "12y"),
    _Spelling(rf"{_TWO}\.{_TWO}\.{_TWO}", "12y", dotted=True),
    _Spelling(rf"{_WEEKDAY}{_NAME}{_SPACE}{_DAY}{_BEFORE_YEAR}{_YEAR}", "ndY"),
    _Spelling(rf"{_WEEKDAY}{_DAY}{_SPACE}(?:of |de )?{_NAME}{_BEFORE_YEAR}{_YEAR}", "dnY"),
    _Spelling(rf"{_SHORT}(?: - |[-/])?{_NAME}(?: - |[-/])?{_YEAR}", "dnY"),
    _Spelling(rf"{_SHORT}(?: - |[-/ ]){_NAME}(?: - |[-/ ]){_TWO}", "dny"),
    _Spelling(rf"{_NAME}[-/]{_SHORT}[-/]{_YEAR}", "ndY"),
    _Spelling(rf"{_YEAR}[-/ ]{_NAME}[-/ ]{_SHORT}", "Ynd"),
    _Spelling(rf"{_YEAR}年{_SHORT}月{_SHORT}日", "Ymd"),
    _YEAR_MONTH,
    _Spelling(f"{_SHORT}/((?:19|20)[0-9]{{2}})", "mY"),
    _Spelling(rf"{_NAME}(?:-|{_BEFORE_YEAR}){_YEAR}", "nY"),
    _Spelling(rf"{_YEAR}年{_SHORT}月", "Ym"),
)
_ANY_DAY = re.compile("|".join(spelling.pattern for spelling in (*_SPELLINGS, _COMPACT, _SHORT_MONTH)))


@dataclass(frozen=True)
class _Found:
    cell: str
    spelling: _Spelling
    parts: dict[str, str]
    time: str | None
    zone: str | None

    @property
    def has_day(self) -> bool:
        return len(self.parts) == 3

    def is_valid(self, day_first: bool) -> bool:
        parts = self.parts
        month = (
            MONTHS_IN_ANY_LANGUAGE.get(parts["n"], 0)
            if "n" in parts
            else int(parts.get("m") or parts["2" if day_first else "1"])
        )
        day = int(parts.get("d") or parts.get("1" if day_first else "2") or 1)
        try:
            date(int(parts.get("Y") or "20" + parts["y"]), month, day)
        except ValueError:
            return False
        return True


@dataclass(frozen=True, kw_only=True)
class DateKind(Kind):
    spellings: tuple[_Spelling, ...]
    month_names: tuple[str, ...]
    day_first: bool
    order_is_proven: bool
    century_pivot: int
    example: str
    """A cell whose day and month differ, if any does."""

    def sql(self, cell: str) -> str:
        cell = f"lower({cell})"
        ending = (f"(?:{_TIME} ?(?:{ZONE})?)?" if self.type == "datetime" else _MIDNIGHT) + FOOTNOTE
        cases = (
            f"WHEN {matches(cell, spelling.pattern + ending)} THEN {self._value(cell, spelling)}"
            for spelling in self.spellings
        )
        return f"CASE {' '.join(cases)} END"

    def _value(self, cell: str, spelling: _Spelling) -> str:
        def rewritten(template: str) -> str:
            return f"regexp_replace({cell}, {literal(f'^{spelling.pattern}{_ANY_ENDING}$')}, '{template}')"

        order = {"1": "d", "2": "m"} if self.day_first else {"1": "m", "2": "d"}
        group = {order.get(part, part): f"\\{index}" for index, part in enumerate(spelling.parts, 1)}
        day = group.get("d", "1")
        if "Y" in group and "m" in group:
            text = rewritten(f"{group['Y']}-{group['m']}-{day}")
        else:
            year, month = rewritten(group.get("Y") or group["y"]), rewritten(group.get("m") or group["n"])
            if "y" in group:
                year = f"CASE WHEN {year} < '{self.century_pivot}' THEN '20' ELSE '19' END || {year}"
            if "n" in group:
                numbers = [MONTHS_IN_ANY_LANGUAGE[name] for name in self.month_names]
                month = f"{numbers}[list_position([{', '.join(map(literal, self.month_names))}], {month})]"
            text = f"{year} || '-' || {month} || '-' || {rewritten(day)}"
        if self.type == "date":
            return f"TRY_CAST({text} AS DATE)"
        time, half = (rewritten(f"\\{len(spelling.parts) + place}") for place in (1, 2))
        clock = f"TRY_CAST(coalesce(nullif({time}, ''), '0:00') AS TIME)"
        hours = (
            f"CASE {half} WHEN 'pm' THEN 12 * (hour({clock}) < 12)::INT WHEN 'am' THEN -12 * (hour({clock}) = 12)::INT"
            " ELSE 0 END"
        )
        return f"(TRY_CAST({text} AS DATE) + {clock} + to_hours({hours}))"


@dataclass(frozen=True, kw_only=True)
class SerialDateKind(Kind):
    """Days since the end of 1899, which is what a spreadsheet saves when a date loses its format."""

    def sql(self, cell: str) -> str:
        days = f"TRY_CAST({cell} AS DOUBLE)::INTEGER"
        return f"CASE WHEN {matches(cell, _SERIAL.pattern)} THEN DATE '1899-12-30' + {days} END"


@dataclass(frozen=True, kw_only=True)
class EpochKind(Kind):
    """Milliseconds since 1970, which is how pandas writes dates to JSON."""

    def sql(self, cell: str) -> str:
        count = f"TRY_CAST({cell} AS BIGINT)"
        fits = matches(cell, _EPOCH.pattern) + (f" AND {count} % {_DAY_MS} = 0" if self.type == "date" else "")
        return f"CASE WHEN {fits} THEN epoch_ms({count})::{self.sql_type} END"


_SERIAL = re.compile(r"[2-5][0-9]{4}(?:\.0+)?")
_EPOCH = re.compile("[1-9][0-9]{11}|[12][0-9]{12}")
_DAY_MS = 86_400_000


def without_zone(timestamp: str) -> str:
    """An ISO timestamp's day and time as written."""
    return re.sub(_ZONED_TIME, r"\1", timestamp)


def without_zone_sql(timestamp: str) -> str:
    """The same in SQL."""
    return rf"regexp_replace({timestamp}, {literal(_ZONED_TIME)}, '\1')"


def looks_like_date(cell: str) -> bool:
    found = _find(cell, _SPELLINGS)
    return found is not None and (found.is_valid(True) or found.is_valid(False))


def match_dates(cells: Cells, header: str, conventions: Conventions) -> Match | None:
    named_date = bool(header_words(header) & {"date", "datum", "fecha", "dob"})
    if named_date and all(map(_SERIAL.fullmatch, cells)):
        message = "{column} holds spreadsheet day numbers, such as 45292 for 2024-01-01; they were read as dates."
        note = Note(code="serial_dates", message=message, affects_answers=True)
        return Match(SerialDateKind(type="date", sql_type="DATE", notes=(note,)), sum(cells.values()))
    if all(map(_EPOCH.fullmatch, cells)) and (named_date or header_words(header) & {"timestamp", "datetime"}):
        note = Note(code="epoch_dates", message="{column} was read as milliseconds since 1970, in UTC.")
        timed = any(int(cell) % _DAY_MS for cell in cells)
        epoch = EpochKind(
            type="datetime" if timed else "date", sql_type="TIMESTAMP" if timed else "DATE", notes=(note,)
        )
        return Match(epoch, sum(cells.values()))
    spellings: tuple[_Spelling, ...] = (*_SPELLINGS, _COMPACT) if named_date else _SPELLINGS
    # Jan-24 is how spreadsheets print a month. It is no 24th of January when many months share few such numbers.
    if header_words(header) & {"month", "period"} or len(cells) >= 6 * len({cell[-2:] for cell in cells}):
        spellings = (*spellings, _SHORT_MONTH)
    found = [item for cell in cells if (item := _find(cell, spellings))]
    if not found:
        return None
    day_first, proven, notes = _order(found, cells, conventions)
    found = [item for item in found if item.is_valid(day_first)]
    rows_by_grain: dict[bool, float] = defaultdict(float)
    for item in found:
        rows_by_grain[item.has_day] += cells[item.cell]
    has_day = rows_by_grain[True] >= rows_by_grain[False]
    found = [item for item in found if item.has_day == has_day]
    if not found or (not has_day and "month" not in header_words(header) and all(map(_is_season, found))):
        return None
    timed = any(item.time and not item.spelling.at_midnight.fullmatch(item.cell.lower()) for item in found)
    if timed and len({"z" if re.fullmatch(_UTC, item.zone) else item.zone for item in found if item.zone}) > 1:
        message = (
            "The times in {column} have different offsets. Each keeps the day and time that it was written with, and "
            "their order and differences allow for the offsets."
        )
        notes.append(Note(code="times_as_written", message=message))
    # Nobody's birth is still to come.
    pivot = date.today().year % 100 + 1 if header_words(header) & _BIRTHS else _CENTURY_PIVOT
    if any("y" in item.parts for item in found):
        message = f"Two-digit years in {{column}} were read as 19{pivot} to 20{pivot - 1}."
        notes.append(Note(code="century_assumed", message=message))
    used = {item.spelling for item in found}
    kind = DateKind(
        type="datetime" if timed else "date",
        sql_type="TIMESTAMP" if timed else "DATE",
        grain=None if has_day else "month",
        notes=tuple(notes),
        castable=has_day and _SPELLINGS[0] in used,
        spellings=tuple(spelling for spelling in spellings if spelling in used),
        month_names=tuple(sorted({item.parts["n"] for item in found if "n" in item.parts})),
        day_first=day_first,
        order_is_proven=proven,
        century_pivot=pivot,
        example=_example(found),
    )
    return Match(kind, rows_by_grain[has_day])


def _find(cell: str, spellings: tuple[_Spelling, ...]) -> _Found | None:
    lowered = cell[:_LONGEST].lower()
    if not 6 <= len(cell) <= _LONGEST or not _ANY_DAY.match(lowered):
        return None
    for spelling in spellings:
        if spelling.start.match(lowered) and (match := spelling.whole.fullmatch(lowered)):
            *parts, time, _, zone = match.groups()
            return _Found(cell, spelling, dict(zip(spelling.parts, parts, strict=True)), time, zone)
    return None


def _is_season(found: _Found) -> bool:
    """2001-02 is more often a season than February."""
    return found.spelling == _YEAR_MONTH and (int(found.parts["Y"]) + 1) % 100 == int(found.parts["m"])


def _order(found: list[_Found], cells: Cells, conventions: Conventions) -> tuple[bool, bool, list[Note]]:
    """Whether the day comes first, whether the cells prove it, and a note when that is in doubt."""
    numeric = [item for item in found if "1" in item.parts]
    votes = {False: 0.0, True: 0.0}
    for item in numeric:
        if item.is_valid(True) != item.is_valid(False):
            votes[item.is_valid(True)] += cells[item.cell]
    if all(votes.values()):
        day_first = votes[True] > votes[False] if conventions.day_first is None else conventions.day_first
        message = f"{{column}} mixes day-first and month-first dates; it was read {order_name(day_first)}."
        note = Note(code="date_order_mixed", message=message, affects_answers=True)
        if conventions.day_first is None and min(votes.values()) > _SLIPS * sum(votes.values()):
            note = _in_doubt(note.code, f"{message} Correct the cells, or give the hint day_first.", day_first)
        return day_first, False, [note]
    if any(votes.values()):
        day_first = bool(votes[True])
        message = f"The dates in {{column}} can only be {order_name(day_first)}, so the hint was not applied to them."
        overruled = conventions.day_first is (not day_first)
        return day_first, True, [Note(code="hint_overruled", message=message)] if overruled else []
    if conventions.day_first is not None or not numeric:
        return bool(conventions.day_first), False, []
    if all(item.spelling.dotted for item in numeric):
        return True, False, []
    day_first = bool(conventions.likely_day_first)
    return day_first, False, [assumed_order(_example(numeric), day_first)]


def _example(found: list[_Found]) -> str:
    return next((item for item in found if int(item.parts.get("1", 0)) != int(item.parts.get("2", 0))), found[0]).cell


def assumed_order(example: str, day_first: bool) -> Note:
    message = (
        f"The dates in {{column}}, such as {example}, do not show whether the day or the month comes first; they were "
        f"read {order_name(day_first)}. To settle it, upload again with the hint day_first=true or day_first=false."
    )
    return _in_doubt(DATE_ORDER_ASSUMED, message, day_first)


def _in_doubt(code: str, message: str, day_first: bool) -> Note:
    return Note(
        code=code, message=message, affects_answers=True, other_reading="month_first" if day_first else "day_first"
    )


def order_name(day_first: bool) -> str:
    return "day first" if day_first else "month first"
