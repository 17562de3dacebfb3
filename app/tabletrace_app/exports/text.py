"""JSON and CSV, a batch of rows at a time.

The engine writes the lines of a long result. The standard library writes a short one sooner than the engine could
plan that query.
"""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal

from pydantic import JsonValue

from tabletrace.plans.json_text import JsonColumn
from tabletrace.plans.whole import WholeTable
from tabletrace_app.schemas.results import WholeResult

Rows = Sequence[Sequence[JsonValue]]

# Listed, since DuckDB's \s is narrower than Python's.
_SPACES = "\t-\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
FORMULA = re.compile(f"[{_SPACES}]*[=+@-]|[\t\r]")
"""The start of a text that a spreadsheet would run."""

_NEGATIVE_NUMBER = re.compile("-[0-9]+([.][0-9]+)?")
"""A number too long for a double also comes as a string."""
_NEEDS_QUOTES = '[",\r\n]'


def write_json(head: WholeResult, content: WholeTable | Iterable[Rows]) -> Iterator[bytes]:
    yield head.model_dump_json(exclude={"rows"}).removesuffix("}").encode() + b',"rows":['
    if isinstance(content, WholeTable):
        batches = json_batches(content)
    else:
        batches = (json.dumps(batch, ensure_ascii=False, separators=(",", ":")) for batch in content if batch)
    separator = b""
    for batch in batches:
        yield separator + batch[1:-1].encode()
        separator = b","
    yield b"]}"


def json_batches(whole: WholeTable) -> Iterator[str]:
    """Each is an array of rows."""
    cells = (
        f"coalesce(CASE WHEN {column.is_string} THEN CAST(to_json({column.text}) AS VARCHAR) ELSE {column.text} END,"
        " 'null')"
        for column in whole.columns
    )
    for rows in whole.texts(f"concat('[', {_with_commas(cells)}, ']')"):
        yield f"[{','.join(rows)}]"


def write_csv(head: WholeResult, content: WholeTable | Iterable[Rows]) -> Iterator[bytes]:
    yield _csv_lines([[column.name for column in head.columns]])
    yield from _csv_batches(head, content) if isinstance(content, WholeTable) else map(_csv_lines, content)


def _csv_lines(rows: Rows) -> bytes:
    lines = io.StringIO()
    csv.writer(lines).writerows(map(_csv_cell, row) for row in rows)
    return lines.getvalue().encode()


def _csv_cell(value: JsonValue) -> object:
    if isinstance(value, str):
        return f"'{value}" if FORMULA.match(value) and not _NEGATIVE_NUMBER.fullmatch(value) else value
    if isinstance(value, float):
        return f"{Decimal(text):f}" if "e" in (text := repr(value)) else text
    return str(value).lower() if isinstance(value, bool) else value


def _csv_batches(head: WholeResult, whole: WholeTable) -> Iterator[bytes]:
    cells = []
    for named, column in zip(head.columns, whole.columns, strict=True):
        # A negative duration begins with a minus sign. No other typed value needs a guard or quotes.
        is_text = "true" if named.type in ("text", "duration") else column.is_odd
        plain, text = without_exponent(column), _csv_text(column.text)
        cells.append({"true": text, "false": plain}.get(is_text, f"CASE WHEN {is_text} THEN {text} ELSE {plain} END"))
    for lines in whole.texts(_csv_line(cells)):
        yield "".join(lines).encode()


def without_exponent(column: JsonColumn) -> str:
    """The SQL of a column's text, with 1.5e-07 as 0.00000015."""
    text = column.text
    if column.is_string == "true" or column.value_type not in ("DOUBLE", "VARCHAR"):
        return text
    sign, digits = f"regexp_extract({text}, '^-')", f"regexp_replace({text}, '^-|[.]|e.*', '', 'g')"
    power = f"CAST(split_part({text}, 'e', 2) AS INTEGER)"
    return (
        f"CASE WHEN contains({text}, 'e') IS NOT true OR {column.is_string} OR {text} IN ('true', 'false') THEN {text}"
        f" WHEN {power} < 0 THEN concat({sign}, '0.', repeat('0', -1 - {power}), {digits})"
        f" ELSE concat({sign}, rpad({digits}, 1 + {power}, '0')) END"
    )


def _with_commas(cells: Iterable[str]) -> str:
    return ", ',', ".join(cells)


def _csv_line(cells: Sequence[str]) -> str:
    # Readers skip an empty line.
    joined = f"""coalesce(nullif({cells[0]}, ''), '""')""" if len(cells) == 1 else _with_commas(cells)
    return f"concat({joined}, '\r\n')"


def _csv_text(text: str) -> str:
    formula = f"^(?:{FORMULA.pattern})"
    is_run = f"regexp_matches({text}, '{formula}') AND NOT regexp_full_match({text}, '{_NEGATIVE_NUMBER.pattern}')"
    kept = f"CASE WHEN {is_run} THEN '''' || {text} ELSE {text} END"
    return (
        f"CASE WHEN NOT regexp_matches({text}, '{formula}|{_NEEDS_QUOTES}') THEN {text}"
        f""" WHEN regexp_matches({text}, '{_NEEDS_QUOTES}') THEN '"' || replace({kept}, '"', '""') || '"'"""
        f" ELSE {kept} END"
    )
