"""A parameter's value: read by its type, shown as JSON, and for a date written in the form that its plan has."""

import re
from datetime import date, datetime
from decimal import Decimal
from typing import Literal

from pydantic import JsonValue

from tabletrace.lexicon.calendar import MONTH_NAMES
from tabletrace.plans.comparisons import TRUTHS
from tabletrace.tables.values import to_json

ParameterType = Literal["text", "integer", "decimal", "boolean", "date", "datetime", "month"]
Form = Literal["date", "year_month", "year", "half", "quarter", "month", "month_name", "week", "isoyear", "day"]

MAX_TEXT = 1000

EXPECTED: dict[ParameterType, str] = {
    "text": f"text of 1 to {MAX_TEXT:,} characters",
    "integer": "a whole number",
    "decimal": "a number",
    "boolean": "true or false",
    "date": "a date, such as 2024-01-31",
    "datetime": "a time with no zone, such as 2024-01-31T17:00:00",
    "month": "a month, such as 2024-01",
}

_NUMBER = re.compile(r"-?(?:[0-9]{1,38}(?:\.[0-9]{0,38})?|\.[0-9]{1,38})(?:[eE][-+]?[0-9]{1,2})?")
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]+)?")
_SHAPES = {
    "month": re.compile(r"[12][0-9]{3}-(?:0[1-9]|1[0-2])"),
    "date": re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}"),
    "datetime": re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,6})?)?"),
}
_BAD_TEXT = re.compile("[\0\ud800-\udfff]")


def read_value(kind: ParameterType, given: JsonValue) -> str | None:
    """The value in its plain spelling, or None if it is not of that type. Any type may come as text, as in a query."""
    if not isinstance(given, str | int | float) or (isinstance(given, bool) and kind != "boolean"):
        return None
    text = str(given)
    if kind == "text":
        return text if 0 < len(text) <= MAX_TEXT and not _BAD_TEXT.search(text) else None
    if kind == "boolean":
        return str(TRUTHS[text.lower()]).lower() if text.lower() in TRUTHS else None
    if kind in ("integer", "decimal"):
        text = text.replace(",", "") if _THOUSANDS.fullmatch(text) else text
        if not _NUMBER.fullmatch(text):
            return None
        number = Decimal(text)
        return f"{number:f}" if kind == "decimal" else str(int(number)) if number == int(number) else None
    if not _SHAPES[kind].fullmatch(text):
        return None
    try:
        return text if kind == "month" else str((date if kind == "date" else datetime).fromisoformat(text))
    except ValueError:
        return None


def as_json(kind: ParameterType, value: str) -> JsonValue:
    if kind == "boolean":
        return read_value(kind, value) == "true"
    if kind in ("integer", "decimal"):
        return to_json(Decimal(value), "decimal")
    return value.replace(" ", "T") if kind == "datetime" else value


def in_form(day: date, form: Form) -> str:
    week, month = day.isocalendar(), day.month
    whole = {"date": day, "year_month": day.isoformat()[:7], "year": day.year, "isoyear": week.year}
    months = {
        "half": (month + 5) // 6,
        "quarter": (month + 2) // 3,
        "month": month,
        "month_name": MONTH_NAMES[month - 1],
    }
    return str((whole | months | {"week": week.week, "day": day.day})[form])
