"""Literals, written safely into a step's expression."""

from collections.abc import Sequence

from tabletrace.views.fields import Cell as Value

LOOKED_UP = "\0value\0"
"""Stands for the single value of an earlier step."""


def literal(value: Value) -> str:
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, str):
        return "'" + value.replace("\0", "").replace("'", "''") + "'"
    return str(int(value)) if value == int(value) else repr(round(value, 12))


def one_of(sql: str, values: Sequence[Value]) -> str:
    return f"{sql} = {literal(values[0])}" if len(values) == 1 else f"{sql} IN ({', '.join(map(literal, values))})"


import re

COLUMN_MARK = re.compile("\0(\\d+)\0")
Writer = added_over_dates = is_a_level = snapshot_date = None
