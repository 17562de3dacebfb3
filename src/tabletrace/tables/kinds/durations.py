"""Lengths of time and times of day, in seconds: 1:02:03, 3:45.2, 1h 30m, PT90M, 7:30 pm."""

import re
from dataclasses import dataclass

from tabletrace.tables.database import literal
from tabletrace.tables.kinds.kind import FOOTNOTE, GAP, Cells, Kind, Match, header_words, matches
from tabletrace.tables.table import Note

_FRACTION = r"(?:\.[0-9]{1,6})?"
_AMOUNT = f"[0-9]{{1,6}}{_FRACTION}"
_WORDS = {86400: "days?|d", 3600: "hours?|hrs?|h", 60: "minutes?|mins?|m", 1: "seconds?|secs?|s"}
_PATTERNS = {
    "three": f"[0-9]{{1,4}}:[0-5][0-9]:[0-5][0-9]{_FRACTION}",
    "two": "[0-9]{1,3}:[0-5][0-9]",
    "lap": r"[0-9]{1,3}:[0-5][0-9]\.[0-9]{1,6}",
    "seconds": r"[0-9]{1,2}\.[0-9]{1,6}",
    "half_day": rf"(?:0?[1-9]|1[0-2])(?::[0-5][0-9]){{0,2}}{GAP}?[ap]\.?m\.?",
    "iso": f"-?p(?:{_AMOUNT}d)?t(?:{_AMOUNT}h)?(?:{_AMOUNT}m)?(?:{_AMOUNT}s)?",
    "iso_days": f"-?p{_AMOUNT}d",
    "words": f"(?:{_AMOUNT} ?(?:{'|'.join(_WORDS.values())}),? ?){{1,4}}",
}
_COMPILED = {name: re.compile(pattern + FOOTNOTE) for name, pattern in _PATTERNS.items()}
_ONLY_BESIDE = {"seconds": "lap", "iso_days": "iso"}
"""By itself 59.1 is a number, and P12D may be a code."""
_SQL_TYPE = "DECIMAL(18,6)"

_SCORES = {"score", "result", "set", "ratio", "odds", "scale", "verse", "aggregate", "agg", "leg"}
_CLOCKS = {"start", "end", "arrival", "departure", "arrive", "depart", "clock", "kickoff", "opens", "closes", "local"}
_HOURS = {"hours", "hour", "hrs", "hh", "h", "worked"}
_MINUTES = {"length", "lap", "pace", "mm", "min", "mins", "minutes", "split"}


@dataclass(frozen=True, kw_only=True)
class DurationKind(Kind):
    spellings: tuple[str, ...]

    def sql(self, cell: str) -> str:
        cell = f"lower({cell})"

        def amount(pattern: str) -> str:
            return f"coalesce(TRY_CAST(regexp_extract({cell}, {literal(pattern)}, 1) AS {_SQL_TYPE}), 0)"

        first, second, third = (amount(f"^(?:[0-9]+:){{{place}}}({_AMOUNT})") for place in range(3))
        worded = " + ".join(f"{size} * {amount(f'({_AMOUNT}) ?(?:{words})')}" for size, words in _WORDS.items())
        signed = f"({worded}) * CASE WHEN prefix({cell}, '-') THEN -1 ELSE 1 END"
        values = {
            "three": f"3600 * {first} + 60 * {second} + {third}",
            "two": f"3600 * {first} + 60 * {second}" if self.hours_first else f"60 * {first} + {second}",
            "lap": f"60 * {first} + {second}",
            "seconds": first,
            "half_day": f"3600 * ({first} % 12 + 12 * contains({cell}, 'p')::INT) + 60 * {second} + {third}",
            "iso": signed,
            "iso_days": signed,
            "words": worded,
        }
        cases = (f"WHEN {matches(cell, _PATTERNS[name] + FOOTNOTE)} THEN {values[name]}" for name in self.spellings)
        return f"TRY_CAST(CASE {' '.join(cases)} END AS {_SQL_TYPE})"


def looks_like_duration(cell: str) -> bool:
    return _spelling(cell) not in (None, *_ONLY_BESIDE)


def match_durations(cells: Cells, header: str) -> Match | None:
    spelled = {cell: name for cell in cells if (name := _spelling(cell))}
    seen = set(spelled.values())
    spelled = {cell: name for cell, name in spelled.items() if _ONLY_BESIDE.get(name, name) in seen}
    names, words = set(spelled.values()), header_words(header)
    if not spelled or (names == {"two"} and words & _SCORES):
        return None
    if names == {"words"} and not _has_mixed_units(list(spelled)):
        return None
    leads = [cell.partition(":")[0] for cell, name in spelled.items() if name in ("two", "three")]
    fits_a_day = names <= {"two", "three", "half_day"} and all(int(lead) <= 24 for lead in leads)
    afternoon = any(int(lead) > 12 for lead in leads) and all(len(lead) == 2 or int(lead) > 5 for lead in leads)
    timed = bool(words & (_MINUTES | _HOURS | {"duration", "elapsed"}))
    is_clock = "half_day" in names or (fits_a_day and not timed and (afternoon or bool(words & _CLOCKS)))
    hours_first = is_clock or (bool(words & _HOURS) and "lap" not in names)
    notes = []
    if names == {"two"} and not words & (_CLOCKS | _HOURS | _MINUTES):
        reading = "times of day" if is_clock else "minutes and seconds"
        message = f"Cells of {{column}} such as {next(iter(spelled))} were read as {reading}."
        note = Note(code="time_unit_assumed", message=message)
        if not is_clock:
            message += ' To settle it, put "h:mm" or "mm:ss" in its header.'
            note = Note(code=note.code, message=message, affects_answers=True, other_reading="hours_first")
        notes.append(note)
    kind = DurationKind(
        type="duration",
        sql_type=_SQL_TYPE,
        is_clock=is_clock,
        notes=tuple(notes),
        spellings=tuple(sorted(names)),
        hours_first=hours_first,
    )
    return Match(kind, sum(cells[cell] for cell in spelled))


def _spelling(cell: str) -> str | None:
    if len(cell) > 48 or not (cell[:1].isdigit() or (cell.startswith(("P", "p", "-P")) and len(cell) > 2)):
        return None
    lowered = cell.lower()
    return next((name for name, pattern in _COMPILED.items() if pattern.fullmatch(lowered)), None)


def _has_mixed_units(cells: list[str]) -> bool:
    """A column that is all "45 min" is a number with a unit."""
    return len({unit[0] for cell in cells for unit in re.findall("[a-z]+", cell.lower())}) > 1
