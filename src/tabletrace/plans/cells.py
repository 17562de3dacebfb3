"""Reading a state's rows, and giving each cell as a JSON value and as text."""

import math
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import NamedTuple

from pydantic import JsonValue

from tabletrace.plans.connection import Connection, Row
from tabletrace.plans.relation import Relation, RelationColumn
from tabletrace.plans.results import ResultColumn
from tabletrace.plans.terms import MOMENTS, MONTH, CheckedExpression, written
from tabletrace.tables.values import to_json

_CURRENCY_SIGNS = "$€£¥₹₩₽₺₪₫฿"
_CENT = Decimal("0.01")
_LEAST_IN_CENTS = Decimal("0.1")
"""Smaller amounts, such as a cost per view, would lose most of their digits to two decimals."""
_HALF_UP = Context(prec=400, rounding=ROUND_HALF_UP)


class Cell(NamedTuple):
    value: JsonValue
    text: str | None


def result_columns(relation: Relation) -> list[ResultColumn]:
    return [
        ResultColumn(name=f.name, type=f.term.column_type, unit=None if f.term.type in MOMENTS else f.term.unit)
        for f in relation.fields
    ]


def read_cells(connection: Connection, relation: Relation, limit: int) -> list[list[Cell]]:
    """The first rows."""
    return [_cells(relation.fields, row) for row in connection.first_rows(_rows(relation), relation, limit)]


def read_window(connection: Connection, relation: Relation, limit: int) -> tuple[list[list[Cell]], list[int]]:
    """The first rows, and the `_row` of each. Those of a live table have only their places."""
    rows = connection.first_rows(_rows(relation), relation, limit)
    ids = list(range(len(rows))) if relation.live else [row[-1] for row in rows]
    return [_cells(relation.fields, row) for row in rows], ids


def read_page(connection: Connection, relation: Relation, offset: int, limit: int) -> list[list[Cell]]:
    final = f"{_rows(relation)} ORDER BY {relation.order_by} LIMIT {limit:d} OFFSET {offset:d}"
    return [_cells(relation.fields, row) for row in connection.select(final, relation)]


def stream_values(connection: Connection, relation: Relation, size: int) -> Iterator[list[list[JsonValue]]]:
    terms = [field.term for field in relation.fields]
    # A sort would hold the whole result before giving its first row.
    order = "" if relation.in_order else f" ORDER BY {relation.order_by}"
    for rows in connection.batches(_rows(relation) + order, relation, size):
        yield [[json_value(term, row[2 * n], row[2 * n + 1]) for n, term in enumerate(terms)] for row in rows]


def _rows(relation: Relation) -> str:
    pairs = []
    for field in relation.fields:
        term = field.term
        has_text = term.is_cell and (term.text is not None or term.type != "text")
        pairs.append(f"{term.sql}, {written(term).sql if has_text else 'NULL'}")
    row = "0" if relation.live and relation.origins[0].is_costly else relation.row
    return f"SELECT {', '.join(pairs)}, {row} FROM {relation.name}"


def _cells(fields: Sequence[RelationColumn], row: Row) -> list[Cell]:
    cells = zip(fields, row[::2], row[1::2], strict=False)
    return [Cell(json_value(field.term, value, text), _text(field, value, text)) for field, value, text in cells]


def _text(field: RelationColumn, value: object, written: str | None) -> str | None:
    return written if written is not None else display(field.term, value)


def json_value(term: CheckedExpression, value: object, text: str | None) -> JsonValue:
    """An odd cell has no typed value, and gives its text."""
    if value is None:
        return text if term.has_odd else None
    if not term.is_cell:
        value = _tidy(value)
    return to_json(value, term.column_type, MONTH if term.unit == MONTH else None)


def without_dust(number: float) -> float:
    """The number without the digits that binary arithmetic made up: 0.3 for 0.30000000000000004.

    A double holds 15 digits faithfully, so one that is written in 15 or fewer is left alone. Subtraction can leave
    dust further up, as in 0.20000000000000284, and that shows as a run of at least five zeros or nines.
    """
    if not math.isfinite(number) or number.is_integer():
        return number + 0.0
    faithful = float(f"{number:.15g}")
    if faithful == number or abs(number) >= 1e13:
        return number
    short = float(f"{number:.12g}")
    return short if abs(number) < 1e7 and short == float(f"{number:.7g}") else faithful


def _tidy(value: object) -> object:
    if isinstance(value, float):
        return without_dust(value)
    if isinstance(value, Decimal) and value == value.to_integral_value():
        return int(value)
    return value


def display(term: CheckedExpression, value: object, places: int | None = None) -> str | None:
    """A computed value as text. With `places`, a long fraction is rounded to about that many."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime) and term.type == "datetime":
        return value.isoformat(sep=" ")
    if isinstance(value, date):
        return value.isoformat()[: 7 if term.unit == MONTH else 10]
    if not isinstance(value, int | float | Decimal):
        return str(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None
    number = Decimal(repr(without_dust(value))) if isinstance(value, float) else Decimal(value)
    if term.type == "duration":
        return _clock(number, term.is_clock)
    if term.is_money and term.type == "decimal" and term.unit != "%" and not 0 < abs(number) < _LEAST_IN_CENTS:
        return f"{number.quantize(_CENT, context=_HALF_UP):,f}"
    text = f"{number:f}" if term.is_label else f"{number:,f}"
    if places is not None and len(text.partition(".")[2].rstrip("0")) > places + 2:
        text = f"{number:,.{max(places, places - number.adjusted())}f}"
    return text.rstrip("0").removesuffix(".") if "." in text and term.scale != 2 else text


def _clock(seconds: Decimal, is_time_of_day: bool) -> str:
    whole, _, fraction = f"{abs(seconds):.3f}".partition(".")
    minutes, rest = divmod(int(whole), 60)
    hours, minutes = divmod(minutes, 60)
    clock = f"{hours}:{minutes:02}:{rest:02}" if hours or is_time_of_day else f"{minutes}:{rest:02}"
    return "-" * (seconds < 0) + f"{clock}.{fraction}".rstrip("0").removesuffix(".")


def with_unit(term: CheckedExpression, cell: Cell) -> str:
    """A cell for a sentence: a figure is rounded for reading, and has its unit."""
    if cell.text is None:
        return "blank"
    if term.type not in ("integer", "decimal") or not cell.text[-1:].isdigit():
        return cell.text
    text = cell.text
    if not term.is_cell and isinstance(cell.value, float) and not term.is_label:
        text = display(term, cell.value if term.is_double else Decimal(text.replace(",", "")), places=2) or text
    unit = term.unit
    if not unit or text.lstrip("-")[:1] not in "0123456789." or unit in text:
        return text
    if unit[-1] in _CURRENCY_SIGNS:
        return f"-{unit}{text[1:]}" if text.startswith("-") else f"{unit}{text}"
    return f"{text}%" if unit == "%" else f"{text} {unit}"
