"""Literals, and conversions that give what DuckDB's do."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime

from sqlglot import exp

from tabletrace.plans.live.dialect import NUMERIC, WHOLE, Dialect, Kind, Sql

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_WIDTHS: tuple[Kind, ...] = ("null", "other", "boolean", *NUMERIC, "date", "timestamp", "text")
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("TINYINT", "SMALLINT", "INT"), "small"),
    **dict.fromkeys(("BIGINT", "UINT"), "integer"),
    **dict.fromkeys(("INT128", "UBIGINT"), "wide"),
    **dict.fromkeys(("FLOAT", "DOUBLE"), "double"),
    **dict.fromkeys(("TIMESTAMP", "TIMESTAMPNTZ"), "timestamp"),
    **dict.fromkeys(("TEXT", "VARCHAR"), "text"),
    "DECIMAL": "decimal",
    "BOOLEAN": "boolean",
    "DATE": "date",
}


def kind_of(type: exp.DataType) -> Kind:
    return _KINDS.get(type.this.name, "other")


def widest(values: Sequence[Sql]) -> Kind:
    """The kind that holds any of them."""
    return max((value.kind for value in values), key=_WIDTHS.index, default="null")


def number(text: str) -> Sql:
    kind: Kind = "double" if "e" in text.lower() else "decimal" if "." in text else "wide"
    if kind == "wide" and len(text) < 19:
        kind = "small" if len(text) < 10 else "integer"
    written = f"CAST('{text}' AS DOUBLE PRECISION)" if kind == "double" else text
    return Sql(f"DECIMAL '{text}'" if kind == "wide" else written, kind, not text.startswith("-"), text)


def literal(dialect: Dialect, text: str, kind: Kind) -> Sql | None:
    """A value of some kind, given as ISO SQL writes it. None where it is no such value."""
    if kind in NUMERIC:
        exact = f"{text}e0" if kind == "double" and "e" not in text.lower() else text
        return number(exact) if _NUMBER.fullmatch(text) else None
    if kind == "boolean":
        return Sql(text.upper(), kind) if text.lower() in ("true", "false") else None
    if kind not in ("date", "timestamp", "instant"):
        return None if "\0" in text else dialect.string(text)
    try:
        moment = str(date.fromisoformat(text) if kind == "date" else datetime.fromisoformat(text).replace(tzinfo=None))
    except ValueError:
        return None
    if kind == "instant":
        return dialect.write("instant literal", kind, t=moment)
    return Sql(f"{kind.upper()} '{moment}'", kind, literal=moment)


def null(dialect: Dialect, kind: Kind) -> Sql:
    return cast(dialect, Sql("NULL", "null"), kind)


def cast(dialect: Dialect, value: Sql, kind: Kind, scale: int | None = None) -> Sql:
    """Text that is no such value gives null."""
    if kind == "other":
        raise dialect.refusal("reading a time of day from text")
    if value.kind == kind and scale is None:
        return value
    if kind in ("date", "timestamp") and value.literal and (moment := literal(dialect, value.literal, kind)):
        return moment
    if value.kind == "boolean" and kind in NUMERIC:
        value = dialect.write("as small", "small", value)
    if value.kind == "text" and kind in WHOLE:
        value = dialect.write("as decimal", "decimal", value, s="0")
    if value.kind == kind and scale is None:
        return value
    converted = dialect.write(f"as {kind}", kind, value, s=str(scale or 0))
    if (value.kind, kind) in (("timestamp", "date"), ("date", "timestamp")):
        return replace(converted, floor=value.floor or ("day", value))
    return converted


def in_order(dialect: Dialect, value: Sql) -> Sql:
    """Text is ordered by its code points, whatever the source's collation."""
    return dialect.write("in order", "text", value) if value.kind == "text" else value
