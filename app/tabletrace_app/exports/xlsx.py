"""A workbook of one sheet, written a row at a time. It has no way to write a formula: all text is an inline string.

XlsxWriter takes over twice as long, and rounds a double to 16 digits. `benchmarks/speed.py exports` compares the two.
"""

import re
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from enum import IntEnum
from itertools import chain
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from pydantic import JsonValue

from tabletrace.plans.results import ResultColumn
from tabletrace.tables.kinds.units import CURRENCY
from tabletrace.tables.table import ColumnType
from tabletrace_app.exports.text import FORMULA, Rows
from tabletrace_app.exports.typed import moment_in, seconds_in
from tabletrace_app.problems import Refusal
from tabletrace_app.schemas.results import WholeResult

MAX_ROWS = 2**20 - 1
MAX_COLUMNS = 2**14
MAX_CELL_CHARACTERS = 2**15 - 1

_DIGITS = 15
"""Excel turns any later digit into a zero."""
_EPOCH = datetime(1899, 12, 30)
_FIRST_SOUND_DAY = datetime(1900, 3, 1)
"""Excel believes in 29 February 1900, and has no dates before that year."""
_PLAIN_ZIP_BYTES = 2**31 - 2**26
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class _Style(IntEnum):
    GENERAL = 0
    HEADER = 1
    QUOTED = 2
    """Stays text even when its cell is edited."""
    WHOLE = 3
    DAY = 4
    MONTH = 5
    MOMENT = 6
    DURATION = 7


_FORMATS = ("0", "yyyy-mm-dd", "yyyy-mm", "yyyy-mm-dd hh:mm:ss", "[h]:mm:ss")
_XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_KINDS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_LINKS = f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_SHEET = "xl/worksheets/sheet1.xml"
_PARTS = {
    "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    '<Default Extension="xml" ContentType="application/xml"/>'
    f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}.sheet.main+xml"/>'
    f'<Override PartName="/{_SHEET}" ContentType="{_TYPE}.worksheet+xml"/>'
    f'<Override PartName="/xl/styles.xml" ContentType="{_TYPE}.styles+xml"/></Types>',
    "_rels/.rels": f'{_LINKS}<Relationship Id="rId1" Type="{_KINDS}/officeDocument" Target="xl/workbook.xml"/>'
    "</Relationships>",
    "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_KINDS}"><bookViews><workbookView/></bookViews>'
    '<sheets><sheet name="Result" sheetId="1" r:id="rId1"/></sheets></workbook>',
    "xl/_rels/workbook.xml.rels": f"{_LINKS}"
    f'<Relationship Id="rId1" Type="{_KINDS}/worksheet" Target="worksheets/sheet1.xml"/>'
    f'<Relationship Id="rId2" Type="{_KINDS}/styles" Target="styles.xml"/></Relationships>',
}


@dataclass(frozen=True)
class _Unit:
    """The styles of a column's whole numbers and fractions."""

    whole: int = _Style.WHOLE
    fraction: int = _Style.GENERAL
    is_percent: bool = False


def _unit_formats(unit: str | None) -> tuple[str, ...]:
    """For whole numbers, and for fractions. None are needed for a unit that is neither a percent nor a currency."""
    if unit == "%":
        return "0%", "0.00%"
    if unit is None or not re.fullmatch(CURRENCY, unit):
        return ()
    sign = f"{unit} " if unit[-1].isalpha() else unit
    return f'"{sign}"#,##0', f'"{sign}"#,##0.00'


def _units(columns: Sequence[ResultColumn]) -> tuple[list[_Unit], list[str]]:
    """Each column's styles, and the workbook's format codes."""
    formats = [_unit_formats(column.unit) for column in columns]
    codes = list(dict.fromkeys(chain(_FORMATS, *formats)))
    units = []
    for column, pair in zip(columns, formats, strict=True):
        styles = [_Style.WHOLE + codes.index(code) for code in pair]
        units.append(_Unit(styles[column.type != "integer"], styles[1], column.unit == "%") if pair else _Unit())
    return units, codes


def _styles(codes: Sequence[str]) -> str:
    return (
        f"<styleSheet {_MAIN}><numFmts>"
        + "".join(f'<numFmt numFmtId="{164 + n}" formatCode={quoteattr(code)}/>' for n, code in enumerate(codes))
        + '</numFmts><fonts><font><sz val="11"/><name val="Calibri"/></font>'
        '<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>'
        '<fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>'
        "<borders><border><left/><right/><top/><bottom/><diagonal/></border></borders>"
        '<cellStyleXfs><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
        '<cellXfs><xf xfId="0"/><xf xfId="0" fontId="1" applyFont="1" quotePrefix="1"/><xf xfId="0" quotePrefix="1"/>'
        + "".join(f'<xf xfId="0" numFmtId="{164 + n}" applyNumberFormat="1"/>' for n in range(len(codes)))
        + '</cellXfs><cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
    )


def _too_large(what: str) -> Refusal:
    return Refusal(422, "too_large_for_xlsx", f"{what} Use the format csv or parquet.")


def write_xlsx(head: WholeResult, batches: Iterable[Rows], path: Path) -> None:
    columns = head.columns
    if head.row_count > MAX_ROWS:
        raise _too_large(f"A sheet holds {MAX_ROWS:,} rows under its header, and the result has {head.row_count:,}.")
    if len(columns) > MAX_COLUMNS:
        raise _too_large(f"A sheet holds {MAX_COLUMNS:,} columns, and the result has {len(columns):,}.")
    letters = [_letters(index) for index in range(len(columns))]
    units, codes = _units(columns)
    # The parts keep zipfile's fixed date, so that the same result gives the same bytes.
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as book:
        for name, content in {**_PARTS, "xl/styles.xml": _styles(codes)}.items():
            with book.open(name, "w") as part:
                part.write((_XML + content).encode())
        with book.open(_SHEET, "w") as sheet:
            written, number = sheet.write(_opening(head, letters).encode()), 2
            for batch in batches:
                rows = "".join(_row(head, letters, units, n, row) for n, row in enumerate(batch, number)).encode()
                written, number = written + len(rows), number + len(batch)
                if written > _PLAIN_ZIP_BYTES:
                    raise _too_large("The sheet would take more than 2 GB.")
                sheet.write(rows)
            sheet.write(b"</sheetData></worksheet>")


def _letters(index: int) -> str:
    return (_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def _opening(head: WholeResult, letters: Sequence[str]) -> str:
    # A date or a figure that is wider than its column shows as ####.
    widths = "".join(
        f'<col min="{n}" max="{n}" width="{min(max(len(column.name) + 2, 20), 60)}" customWidth="1"/>'
        for n, column in enumerate(head.columns, 1)
    )
    names = (_text(f"{at}1", column.name, _Style.HEADER) for at, column in zip(letters, head.columns, strict=True))
    return (
        f'{_XML}<worksheet {_MAIN}><dimension ref="A1:{letters[-1]}{head.row_count + 1}"/>'
        '<sheetViews><sheetView workbookViewId="0">'
        '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
        f'<cols>{widths}</cols><sheetData><row r="1">{"".join(names)}</row>'
    )


def _row(
    head: WholeResult, letters: Sequence[str], units: Sequence[_Unit], number: int, row: Sequence[JsonValue]
) -> str:
    cells = (
        _cell(f"{letter}{number}", value, column.type, unit)
        for letter, column, unit, value in zip(letters, head.columns, units, row, strict=True)
        if value is not None
    )
    return f'<row r="{number}">{"".join(cells)}</row>'


def _cell(at: str, value: JsonValue, kind: ColumnType, unit: _Unit) -> str:
    if isinstance(value, bool):
        return f'<c r="{at}" t="b"><v>{value:d}</v></c>'
    if isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**_DIGITS):
        # The general format shows twelve digits or more as 1.23E+11.
        style = unit.whole if isinstance(value, int) else unit.fraction
        # Excel's 12.5% is 0.125.
        return _number(at, float(Decimal(repr(value)).scaleb(-2)) if unit.is_percent else value, style)
    text = str(value)
    if kind in ("date", "datetime") and (moment := moment_in(text)) and moment >= _FIRST_SOUND_DAY:
        style = _Style.MOMENT if kind == "datetime" else _Style.MONTH if len(text) == 7 else _Style.DAY
        return _number(at, (moment - _EPOCH) / timedelta(1), style)
    if kind == "duration" and (seconds := seconds_in(text)) is not None and seconds >= 0:
        return _number(at, float(seconds / Decimal(86_400)), _Style.DURATION)
    return _text(at, text, _Style.QUOTED if FORMULA.match(text) or text.isdecimal() else _Style.GENERAL)


def _number(at: str, number: float, style: int) -> str:
    return f'<c r="{at}" s="{style:d}"><v>{number!r}</v></c>'


def _text(at: str, text: str, style: _Style) -> str:
    if 2 * len(text) > MAX_CELL_CHARACTERS and len(text.encode("utf-16-le")) > 2 * MAX_CELL_CHARACTERS:
        raise _too_large(f"A cell holds {MAX_CELL_CHARACTERS:,} characters, and {at} would have more.")
    written = escape(_UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", text), {"\r": "&#13;"})
    return f'<c r="{at}" s="{style:d}" t="inlineStr"><is><t xml:space="preserve">{written}</t></is></c>'
