"""The kind of each imported column. The source's type decides; the cells only settle what the type leaves open.

Unlike in a file, "N/A" in a text column is a value, "007" stays text, and 1.234 is never a thousand.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from tabletrace.sources.dialects.dialect import Family, RemoteColumn
from tabletrace.tables.kinds.choosing import TextKind
from tabletrace.tables.kinds.dates import ZONE, without_zone_sql
from tabletrace.tables.kinds.durations import match_durations
from tabletrace.tables.kinds.kind import Kind, matches
from tabletrace.tables.kinds.units import unit_in_header
from tabletrace.tables.table import Note

_WHOLE = "-?[0-9]+"
_FIXED = r"-?[0-9]+(\.[0-9]+)?"
_NUMBER = _FIXED + "([eE][-+]?[0-9]+)?"
_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_MOMENT = _DAY + rf"([ T][0-9]{{2}}:[0-9]{{2}}(:[0-9]{{2}}(\.[0-9]+)?)?( ?(?i:{ZONE}))?)?"
_SPAN = r"-?[0-9]+:[0-9]{2}:[0-9]{2}(\.[0-9]+)?"
_MOST_DIGITS = 38
_MOST_FLOAT_PLACES = 12
_ROUNDED = Note(
    code="decimals_rounded",
    message=f"{{column}} needs more than {_MOST_DIGITS} digits, so it is held to about 16. Round it in a query.",
    affects_answers=True,
)
_ABRIDGED = Note(
    code="decimals_rounded",
    message="{column} is a FLOAT, which the source gives to 6 digits. For all of them, cast it to DOUBLE in a query.",
    affects_answers=True,
)


@dataclass(frozen=True, kw_only=True)
class _Text(TextKind):
    """Trimmed and normalised as in a file, or a filter on "Germany" would silently miss a padded one."""

    def sql(self, cell: str) -> str:
        return f"nullif(nfc_normalize(replace({cell}, chr(160), ' ')), '')"


@dataclass(frozen=True, kw_only=True)
class _Cast(Kind):
    pattern: str
    castable: bool = True

    def sql(self, cell: str) -> str:
        return f"CASE WHEN {matches(cell, self.pattern)} THEN TRY_CAST({cell} AS {self.sql_type}) END"


@dataclass(frozen=True, kw_only=True)
class _Moment(Kind):
    """The day and time as written, whatever the offset."""

    castable: bool = True

    def sql(self, cell: str) -> str:
        return f"CASE WHEN {matches(cell, _MOMENT)} THEN TRY_CAST({without_zone_sql(cell)} AS TIMESTAMP) END"


@dataclass(frozen=True, kw_only=True)
class _Span(Kind):
    def sql(self, cell: str) -> str:
        hours, minutes, seconds = (f"split_part(ltrim({cell}, '-'), ':', {place})" for place in (1, 2, 3))
        whole = f"TRY_CAST({hours} AS BIGINT) * 3600 + TRY_CAST({minutes} AS BIGINT) * 60"
        signed = f"({whole} + TRY_CAST({seconds} AS DECIMAL(8,6))) * CASE WHEN {cell}[1] = '-' THEN -1 ELSE 1 END"
        return f"CASE WHEN {matches(cell, _SPAN)} THEN TRY_CAST({signed} AS {self.sql_type}) END"


@dataclass(frozen=True)
class Survey:
    """What one pass over a column's cells finds."""

    filled: int = 0
    are_flags: bool = True
    are_digits: bool = False
    are_days: bool = False
    are_moments: bool = False
    fit_bigint: bool = True
    has_exponent: bool = False
    whole_digits: int = 0
    places: int = 0
    least: str = ""
    greatest: str = ""


def settled(field: RemoteColumn, types: set[type]) -> RemoteColumn:
    """A loose field, in the family that the Python types of its cells call for."""
    types = types - {type(None), bytes}
    if not field.is_loose or not types:
        return field
    if float in types and (str not in types or field.family in ("integer", "boolean")):
        return replace(field, family="float")
    if types == {int} and field.family not in ("boolean", "float"):
        return replace(field, family="integer")
    if types == {str} and field.family in ("integer", "float"):
        # SQLite stores a number in such a column as one, so none of these cells is a number.
        return replace(field, family="unknown")
    return field


def survey_sql(field: RemoteColumn, raw: str) -> dict[str, str]:
    """Aggregates, by the names in `Survey`: only those that this field's kind depends on."""
    fixed = f"FILTER (WHERE {matches(raw, _FIXED)})"
    found = {"filled": f"count({raw})"}
    if field.family in ("integer", "decimal", "float", "boolean"):
        found["whole_digits"] = f"max(length(split_part(ltrim({raw}, '-'), '.', 1))) {fixed}"
        found["places"] = f"max(length(split_part({raw}, '.', 2))) {fixed}"
        found["fit_bigint"] = f"bool_and(TRY_CAST({raw} AS BIGINT) IS NOT NULL) {fixed}"
        found["has_exponent"] = f"bool_or({matches(raw, _NUMBER)} AND NOT {matches(raw, _FIXED)})"
        found["are_flags"] = f"bool_and(lower({raw}) IN ('0', '1', 't', 'f', 'true', 'false'))"
    elif field.family == "duration":
        found |= {"least": f"min({raw})", "greatest": f"max({raw})"}
    elif field.family == "text" or field.is_loose:
        found["are_digits"] = f"bool_and({matches(raw, '[0-9]+')})"
        if field.is_loose:
            found["are_days"] = f"bool_and({matches(raw, _DAY)})"
            found["are_moments"] = f"bool_and({matches(raw, _MOMENT)})"
    return found


def survey_of(found: dict[str, Any]) -> Survey:
    return Survey(**{name: value for name, value in found.items() if value is not None})


def choose_kind(field: RemoteColumn, survey: Survey) -> Kind:
    family = field.family
    if field.is_loose and survey.filled and family in ("text", "unknown", "date", "datetime"):
        # SQLite has no type for dates, and keeps them as ISO text.
        is_date = survey.are_days and family != "datetime"
        family = "date" if is_date else "datetime" if survey.are_moments else "text"
    if family == "boolean" and not survey.are_flags:
        family = "integer" if survey.whole_digits else "text"
    kind = _KINDS[family](field.name, survey)
    if family == "instant":
        message = f"{{column}} is in the source's time zone, {field.zone}."
        return replace(kind, notes=(Note(code="times_in_source_zone", message=message),))
    return replace(kind, notes=(*kind.notes, _ABRIDGED)) if field.is_abridged else kind


def respelled(field: RemoteColumn, kind: Kind, raw: str) -> str:
    """SQL for a cell as a user would expect to see it written."""
    if kind.type == "boolean":
        return f"CAST(CAST({raw} AS BOOLEAN) AS VARCHAR)"
    if field.family == "instant":
        return f"regexp_replace({raw}, '[-+][0-9:]+$', '')"
    return raw


def _integer(name: str, survey: Survey) -> Kind:
    if not survey.fit_bigint or survey.places or survey.has_exponent:
        return _decimal(name, survey)
    return _Cast(type="integer", sql_type="BIGINT", pattern=_WHOLE, unit=unit_in_header(name))


def _decimal(name: str, survey: Survey) -> Kind:
    digits = survey.whole_digits + survey.places
    if digits > _MOST_DIGITS or survey.has_exponent:
        return replace(_double(name), notes=(_ROUNDED,))
    sql_type = f"DECIMAL({18 if digits <= 18 else _MOST_DIGITS},{survey.places})"
    return _Cast(type="decimal", sql_type=sql_type, pattern=_FIXED, unit=unit_in_header(name))


def _float(name: str, survey: Survey) -> Kind:
    """Floats that print short, such as prices, are taken as printed, so that their sum has no binary dust."""
    is_short = survey.places <= _MOST_FLOAT_PLACES and survey.whole_digits + survey.places <= _MOST_DIGITS
    return _decimal(name, survey) if is_short and not survey.has_exponent else _double(name)


def _double(name: str) -> Kind:
    return _Cast(type="decimal", sql_type="DOUBLE", pattern=_NUMBER, unit=unit_in_header(name))


def _duration(name: str, survey: Survey) -> Kind:
    """MySQL's TIME is both a time of day and a length of time, so it is told apart as in a file."""
    match = match_durations(dict.fromkeys(filter(None, (survey.least, survey.greatest)), 1), name)
    is_clock, hours_first = (match.kind.is_clock, match.kind.hours_first) if match else (False, False)
    return _Span(type="duration", sql_type="DECIMAL(18,6)", is_clock=is_clock, hours_first=hours_first)


def _text(name: str, survey: Survey) -> Kind:
    return _Text(type="text", sql_type="VARCHAR", is_code=survey.are_digits)


_KINDS: dict[Family, Callable[[str, Survey], Kind]] = {
    "text": _text,
    "unknown": _text,
    "integer": _integer,
    "decimal": _decimal,
    "float": _float,
    "double": lambda name, _: _double(name),
    "duration": _duration,
    "boolean": lambda *_: _Cast(type="boolean", sql_type="BOOLEAN", pattern="true|false", castable=False),
    "date": lambda *_: _Cast(type="date", sql_type="DATE", pattern=_DAY),
    "datetime": lambda *_: _Moment(type="datetime", sql_type="TIMESTAMP"),
    "instant": lambda *_: _Moment(type="datetime", sql_type="TIMESTAMP"),
    "clock": lambda *_: _Span(type="duration", sql_type="DECIMAL(18,6)", is_clock=True, hours_first=True),
}
