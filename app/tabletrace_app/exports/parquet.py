"""Parquet. A column's type is chosen once all its cells have been seen, so that none is lost."""

from typing import BinaryIO

from tabletrace.plans.json_text import JsonColumn
from tabletrace.plans.sql import quoted
from tabletrace.plans.whole import WholeTable
from tabletrace.tables.table import ColumnType
from tabletrace_app.exports.text import without_exponent
from tabletrace_app.schemas.results import WholeResult

_EXACT_DIGITS = 38
_TYPES = {"boolean": "BOOLEAN", "date": "DATE", "datetime": "TIMESTAMP"}
_PARTS = ("([0-9]+)", "[.]([0-9]*[1-9])")
"""The digits before the point, and those after it that count."""


def write_parquet(head: WholeResult, whole: WholeTable) -> BinaryIO:
    columns = list(zip(head.columns, whole.columns, strict=True))
    _, *choices = whole.aggregate(["count(*)", *(_choice(named.type, column) for named, column in columns)])
    outputs = []
    for (named, column), choice in zip(columns, choices, strict=True):
        sql_type = _exact_type(whole, column) if choice == "DECIMAL" else choice
        # The value of a number that a double cannot hold may be rounded.
        is_from_text = choice in ("VARCHAR", "DECIMAL") or (choice == "BIGINT" and "INT" not in column.value_type)
        source = without_exponent(column) if is_from_text else column.value
        outputs.append(f"CAST({source} AS {sql_type}) AS {quoted(named.name)}")
    return whole.parquet(outputs)


def _choice(kind: ColumnType, column: JsonColumn) -> str:
    """An aggregate that names the column's type."""
    if kind == "text":
        return "'VARCHAR'"
    value, text = column.value, column.text
    cases = [f"WHEN bool_or({column.is_odd}) THEN 'VARCHAR'"]
    if kind == "integer" and column.value_type == "BIGINT":
        cases.append("WHEN true THEN 'BIGINT'")
    elif kind == "integer":
        fits = f"regexp_full_match({text}, '-?[0-9]+([.]0*)?') AND TRY_CAST({text} AS BIGINT) IS NOT NULL"
        cases.append(f"WHEN bool_and({text} IS NULL OR {fits}) IS NOT false THEN 'BIGINT'")
    if kind in ("integer", "decimal"):
        cases.append(f"WHEN bool_or({value} IS NOT NULL AND {column.is_string}) THEN 'DECIMAL'")
    return f"CASE {' '.join(cases)} ELSE '{_TYPES.get(kind, 'DOUBLE')}' END"


def _exact_type(whole: WholeTable, column: JsonColumn) -> str:
    parts = (f"""max(length(regexp_extract({without_exponent(column)}, '{part}', 1)))""" for part in _PARTS)
    whole_digits, scale = whole.aggregate(list(parts))
    return f"DECIMAL({_EXACT_DIGITS}, {scale})" if whole_digits + scale <= _EXACT_DIGITS else "VARCHAR"
