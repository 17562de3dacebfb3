"""Reads values back from their JSON spelling, for the formats that have types for them."""

import re
from datetime import datetime
from decimal import Decimal

from pydantic import JsonValue

from tabletrace.plans.whole import GivenCell
from tabletrace.tables.table import ColumnType

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_MOMENT = re.compile(r"[0-9]{4}-[0-9]{2}(-[0-9]{2}(T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,6})?)?)?")
_DURATION = re.compile(r"(-?)PT(?=[0-9])(?:([0-9]+)H)?(?:([0-9]+)M)?(?:([0-9]+(?:\.[0-9]+)?)S)?")


def moment_in(text: str) -> datetime | None:
    """A month is its first day. None for an odd cell, such as "unknown" among dates."""
    if not (match := _MOMENT.fullmatch(text)):
        return None
    try:
        return datetime.fromisoformat(text if match[1] else f"{text}-01")
    except ValueError:
        return None


def seconds_in(text: str) -> Decimal | None:
    if not (match := _DURATION.fullmatch(text)):
        return None
    hours, minutes, seconds = (Decimal(part or 0) for part in match.groups()[1:])
    return (3600 * hours + 60 * minutes + seconds) * (-1 if match[1] else 1)


def given_cell(value: JsonValue, kind: ColumnType) -> GivenCell:
    if value is None:
        return None, None, False
    if not isinstance(value, str):
        text = str(value).lower()
        return text, text, False
    typed: object = None
    if kind == "duration":
        typed = seconds_in(value)
    elif kind in ("date", "datetime"):
        typed = moment_in(value)
    elif kind in ("integer", "decimal") and _NUMBER.fullmatch(value):
        typed = value
    return None if typed is None else str(typed), value, True
