"""Parquet. The rows go to disk as text first, since a column's type can be chosen only once all have been seen."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import JsonValue

from tabletrace.plans.sql import quoted
from tabletrace.tables.database import bulk_connection, file_literal, literal
from tabletrace.tables.table import ColumnType
from tabletrace_app.exports.text import Rows, WholeResult, as_text
from tabletrace_app.exports.typed import moment_in, seconds_in

_MEMORY_BYTES = 2**30
_EXACT_DIGITS = 38
_NUMBER = re.compile(r"-?([0-9]+)(?:\.([0-9]+))?")


@dataclass
class _Column:
    kind: ColumnType
    is_odd: bool = False
    """Whether some cell does not fit the type, in which case all stay text and none is lost."""
    is_long: bool = False
    """Whether some number has more digits than a double holds."""
    fits_bigint: bool = True
    whole_digits: int = 0
    scale: int = 0

    def take(self, value: JsonValue) -> list[str | None]:
        """The cell as it is shown, and as it is cast."""
        if value is None:
            return [None, None]
        text = as_text(value)
        if self.kind == "text":
            return [text, None]
        typed = self._typed(value, text)
        self.is_odd |= typed is None
        return [text, None if typed == text else typed]

    def _typed(self, value: JsonValue, text: str) -> str | None:
        if self.kind == "boolean":
            return text if isinstance(value, bool) else None
        if self.kind == "duration":
            return None if (seconds := seconds_in(text)) is None else f"{seconds:f}"
        if self.kind in ("date", "datetime"):
            return (
                None
                if (moment := moment_in(text)) is None
                else str(moment if self.kind == "datetime" else moment.date())
            )
        if not (number := _NUMBER.fullmatch(text)):
            return None
        places = len((number[2] or "").rstrip("0"))
        self.is_long |= isinstance(value, str)
        self.whole_digits, self.scale = max(self.whole_digits, len(number[1])), max(self.scale, places)
        self.fits_bigint &= not places and len(number[1]) < 20 and int(number[1]) < 2**63
        return text

    @property
    def sql_type(self) -> str:
        if self.is_odd or self.kind == "text":
            return "VARCHAR"
        if self.kind not in ("integer", "decimal"):
            return {"boolean": "BOOLEAN", "date": "DATE", "datetime": "TIMESTAMP", "duration": "DOUBLE"}[self.kind]
        if self.kind == "integer" and self.fits_bigint:
            return "BIGINT"
        if not self.is_long:
            return "DOUBLE"
        return (
            f"DECIMAL({_EXACT_DIGITS}, {self.scale})" if self.whole_digits + self.scale <= _EXACT_DIGITS else "VARCHAR"
        )


def write_parquet(head: WholeResult, batches: Iterable[Rows], path: Path) -> None:
    """Leaves its working files beside `path`."""
    columns, staged, longest = [_Column(column.type) for column in head.columns], path.with_suffix(".jsonl"), 0
    with staged.open("w", encoding="ascii") as lines:
        for batch in batches:
            for row in batch:
                cells = [text for column, value in zip(columns, row, strict=True) for text in column.take(value)]
                longest = max(longest, lines.write(json.dumps({"c": cells}, separators=(",", ":")) + "\n"))
    outputs = ", ".join(
        f"{_cast(column.sql_type, 2 * index + 1)} AS {quoted(named.name)}"
        for index, (column, named) in enumerate(zip(columns, head.columns, strict=True))
    )
    options = f"format = 'newline_delimited', columns = {{c: 'VARCHAR[]'}}, maximum_object_size = {max(longest, 2**24)}"
    with bulk_connection(path.with_suffix(".spill"), _MEMORY_BYTES) as connection:
        rows = f"SELECT {outputs} FROM read_json({file_literal(staged)}, {options}) AS staged"
        connection.execute(f"COPY ({rows}) TO {literal(path)} (FORMAT parquet)")
    staged.unlink()


def _cast(sql_type: str, place: int) -> str:
    shown = f"staged.c[{place}]"
    return shown if sql_type == "VARCHAR" else f"CAST(coalesce(staged.c[{place + 1}], {shown}) AS {sql_type})"
