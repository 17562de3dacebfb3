"""SQL that spells a column as `cells.json_value` spells one cell, for results too large to pass through Python."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal

from tabletrace.plans.terms import MONTH, CheckedExpression

_DECIMAL = re.compile(r"DECIMAL\((\d+),(\d+)\)")
_DOUBLES = ("DOUBLE", "FLOAT")
_FAITHFUL_DIGITS = 15


@dataclass(frozen=True)
class JsonColumn:
    """Pieces of SQL over a row."""

    value: str
    """Casts to the column's type. It is null for an odd cell, and may be rounded where a number is a string."""
    text: str
    """The JSON value, without a string's quotes and escapes."""
    is_string: str
    value_type: str = "VARCHAR"
    is_odd: str = "false"
    """Whether the cell has a text and no value."""


class Stages:
    """Named expressions, each computed once for a row. One may read those of the stages before its own."""

    def __init__(self) -> None:
        self._stages: list[list[str]] = []

    def named(self, stage: int, sql: str) -> str:
        self._stages += [[] for _ in range(stage + 1 - len(self._stages))]
        name = f"stage_{stage}_{len(self._stages[stage])}"
        self._stages[stage].append(f"{sql} AS {name}")
        return name

    def over(self, source: str) -> str:
        """What to select the names from. Only the first stage reads the source's own columns."""
        for number, items in enumerate(self._stages):
            source = f"(SELECT {', '.join(['*', *items] if number else items)} FROM {source})"
        return source


def json_column(stages: Stages, term: CheckedExpression, sql_type: str, written: str) -> JsonColumn:
    """`written` is the SQL of the cell as it was written, which stands in for an odd cell's value."""
    value = stages.named(0, _finite(term) if sql_type in _DOUBLES else term.sql)
    column = _typed(stages, term, value, sql_type)
    if not term.has_odd:
        return replace(column, text=stages.named(3, column.text))
    odd = stages.named(0, written)
    return replace(
        column,
        text=stages.named(3, f"CASE WHEN {value} IS NULL THEN {odd} ELSE {column.text} END"),
        is_string=f"({value} IS NULL OR {column.is_string})",
        is_odd=f"({value} IS NULL AND {odd} IS NOT NULL)",
    )


def _typed(stages: Stages, term: CheckedExpression, value: str, sql_type: str) -> JsonColumn:
    as_text = f"CAST({value} AS VARCHAR)"
    if sql_type == "BOOLEAN":
        return JsonColumn(value, as_text, "false", sql_type)
    if sql_type == "DATE" or sql_type.startswith("TIMESTAMP"):
        return JsonColumn(value, _moment(term, value, sql_type), "true", sql_type)
    decimal = _DECIMAL.fullmatch(sql_type)
    if not (decimal or sql_type in _DOUBLES or "INT" in sql_type):
        return JsonColumn(value, as_text, "true", sql_type)
    if term.type == "duration":
        return _duration(stages, value)
    if sql_type in _DOUBLES:
        return JsonColumn(value, as_text, "false", "DOUBLE")
    if decimal and int(decimal[2]):
        return _fraction(stages, term, value, sql_type, int(decimal[2]))
    return JsonColumn(value, as_text, _is_long_integer(value), sql_type)


def _finite(term: CheckedExpression) -> str:
    """A computed double is as `cells.without_dust` leaves it."""
    number = f"CAST({term.sql} AS DOUBLE)"
    if term.is_cell:
        return f"CASE WHEN isfinite({number}) THEN {number} END"
    faithful, short, shortest = (f"CAST(printf('%.{digits}g', {number}) AS DOUBLE)" for digits in (15, 12, 7))
    return (
        f"CASE WHEN NOT isfinite({number}) THEN NULL WHEN {number} = 0 THEN 0"
        f" WHEN {number} = trunc({number}) OR abs({number}) >= 1e13 THEN {number}"
        f" WHEN abs({number}) < 1e7 AND {short} = {shortest} AND {faithful} <> {number} THEN {short}"
        f" ELSE {faithful} END"
    )


def _is_long_integer(value: str) -> str:
    return f"({value} NOT BETWEEN {-(2**53)} AND {2**53})"


def _fraction(stages: Stages, term: CheckedExpression, value: str, sql_type: str, scale: int) -> JsonColumn:
    exact = f"CAST({value} AS VARCHAR)"
    # A plain cast gives the nearest double only while all the stored digits fit in one.
    bound = f"{Decimal(10**_FAITHFUL_DIGITS - 1).scaleb(-scale):f}"
    is_short = f"{value} BETWEEN -{bound} AND {bound}"
    double = stages.named(1, f"CASE WHEN {is_short} THEN CAST({value} AS DOUBLE) ELSE CAST({exact} AS DOUBLE) END")
    shortest = f"CAST({double} AS VARCHAR)"
    long_cases, text_cases = f"WHEN {is_short} THEN false", ""
    if not term.is_cell:
        long_cases += f" WHEN {value} = trunc({value}) THEN {_is_long_integer(f'trunc({value})')}"
        text_cases = f"WHEN {value} = trunc({value}) THEN CAST(CAST({value} AS HUGEINT) AS VARCHAR)"
    is_long = stages.named(2, f"CASE {long_cases} ELSE TRY_CAST({shortest} AS {sql_type}) IS DISTINCT FROM {value} END")
    with_zero = rf"regexp_replace({exact}, '^(-?)\.', '\10.')"
    return JsonColumn(
        double, f"CASE {text_cases} WHEN {is_long} THEN {with_zero} ELSE {shortest} END", is_long, "DOUBLE"
    )


def _moment(term: CheckedExpression, value: str, sql_type: str) -> str:
    if term.unit == MONTH:
        return f"strftime({value}, '%Y-%m')"
    if term.type == "date" or sql_type == "DATE":
        return f"CAST(CAST({value} AS DATE) AS VARCHAR)"
    whole, exact = (f"strftime({value}, '%Y-%m-%dT%H:%M:%S{fraction}')" for fraction in ("", ".%f"))
    return f"CASE WHEN epoch_us({value}) % 1000000 = 0 THEN {whole} ELSE {exact} END"


def _duration(stages: Stages, seconds: str) -> JsonColumn:
    rounded = stages.named(1, f"CAST({seconds} AS DECIMAL(38, 6))")
    minutes = stages.named(2, f"CAST(trunc(abs({rounded})) AS HUGEINT) // 60")
    rest = f"rtrim(rtrim(CAST(nullif(abs({rounded}) - 60 * {minutes}, 0) AS VARCHAR), '0'), '.')"
    parts = f"nullif({minutes} // 60, 0) || 'H', nullif({minutes} % 60, 0) || 'M', {rest} || 'S'"
    text = (
        f"CASE WHEN {rounded} > 0 THEN concat('PT', {parts}) WHEN {rounded} < 0 THEN concat('-PT', {parts})"
        f" WHEN {rounded} = 0 THEN 'PT0S' END"
    )
    return JsonColumn(rounded, text, "true", "DECIMAL(38,6)")
