"""JSON and CSV, written a batch of rows at a time."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Literal

from pydantic import BaseModel, JsonValue

from tabletrace.plans.results import ResultColumn

Rows = Sequence[Sequence[JsonValue]]

FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
"""The start of a text that a spreadsheet would run."""

_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


class WholeResult(BaseModel):
    columns: list[ResultColumn]
    row_count: int
    truncated: Literal[False]
    rows: list[list[JsonValue]]


def write_json(head: WholeResult, batches: Iterable[Rows]) -> Iterator[bytes]:
    yield head.model_dump_json(exclude={"rows"}).removesuffix("}").encode() + b',"rows":['
    separator = b""
    for batch in filter(None, batches):
        yield separator + json.dumps(batch, ensure_ascii=False, separators=(",", ":"))[1:-1].encode()
        separator = b","
    yield b"]}"


def write_csv(head: WholeResult, batches: Iterable[Rows]) -> Iterator[bytes]:
    yield _csv_lines([[column.name for column in head.columns]])
    yield from map(_csv_lines, batches)


def as_text(value: JsonValue) -> str:
    """A number has no exponent."""
    if isinstance(value, float):
        text = repr(value)
        return format(Decimal(text), "f") if "e" in text else text
    return str(value).lower() if isinstance(value, bool) else str(value)


def _csv_lines(rows: Rows) -> bytes:
    lines = io.StringIO()
    csv.writer(lines).writerows([_csv_cell(value) for value in row] for row in rows)
    return lines.getvalue().encode()


def _csv_cell(value: JsonValue) -> str | None:
    if isinstance(value, str):
        # A number too long for a double also comes as a string.
        return f"'{value}" if FORMULA.match(value) and not _NEGATIVE_NUMBER.fullmatch(value) else value
    return None if value is None else as_text(value)
