"""What calamine does not say about a sheet: number formats, indents, hidden rows, errors and uncomputed formulas."""

import posixpath
import zipfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path
from xml.parsers import expat

from tabletrace.tables.readers.number_formats import NumberFormat, number_format

Place = tuple[int, int]
Attributes = dict[str, str]

_BUILT_IN = {
    **{2: "0.00", 9: "0%", 10: "0.00%"},
    # The currency of a built-in format is that of whoever opens the file.
    **dict.fromkeys((3, 5, 6, 37, 38, 41, 42), "#,##0"),
    **dict.fromkeys((4, 7, 8, 39, 40, 43, 44), "#,##0.00"),
}
_MAX_REPEATS = 2**20


@dataclass
class SheetStyles:
    formats: dict[int, dict[int, NumberFormat]] = field(default_factory=lambda: defaultdict(dict))
    """By column, then row, which takes far less memory than by place."""
    errors: dict[Place, str] = field(default_factory=dict)
    uncomputed: list[Place] = field(default_factory=list)
    merged: list[tuple[Place, Place]] = field(default_factory=list)
    indents: dict[int, dict[int, int]] = field(default_factory=lambda: defaultdict(dict))
    """Of text, by column and then row."""
    outline: dict[int, int] = field(default_factory=dict)
    """The level of each row that is in a group which can be folded away."""
    hidden_rows: int = 0


def read_styles(path: Path) -> dict[str, SheetStyles]:
    """By the name of the sheet."""
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return _xls_styles(path)
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" in archive.namelist():
            return _xlsx_styles(archive)
        return _OdsScan(archive).sheets if "content.xml" in archive.namelist() else {}


def _scan(
    archive: zipfile.ZipFile,
    part: str,
    start: Callable[[str, Attributes], None],
    end: Callable[[str], None] | None = None,
    text: Callable[[str], None] | None = None,
) -> None:
    if part not in archive.namelist():
        return
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda tag, attributes: start(tag.rpartition(":")[2], attributes)
    if end:
        parser.EndElementHandler = lambda tag: end(tag.rpartition(":")[2])
    parser.CharacterDataHandler = text
    with archive.open(part) as file:
        parser.ParseFile(file)


def _elements(archive: zipfile.ZipFile, part: str) -> list[tuple[str, Attributes]]:
    found: list[tuple[str, Attributes]] = []
    _scan(archive, part, lambda tag, attributes: found.append((tag, attributes)))
    return found


def _xlsx_styles(archive: zipfile.ZipFile) -> dict[str, SheetStyles]:
    codes, section = dict(_BUILT_IN), ""
    formats: list[NumberFormat | None] = []
    indents = {}
    for tag, attributes in _elements(archive, "xl/styles.xml"):
        if tag in ("numFmts", "cellStyleXfs", "cellXfs", "dxfs"):
            section = tag
        elif tag == "numFmt" and section == "numFmts":
            codes[int(attributes["numFmtId"])] = attributes.get("formatCode", "")
        elif tag == "xf" and section == "cellXfs":
            formats.append(number_format(codes.get(int(attributes.get("numFmtId", 0)), "")))
        elif tag == "alignment" and section == "cellXfs" and attributes.get("horizontal") != "right":
            indents[str(len(formats) - 1)] = int(attributes.get("indent", 0))
    by_style = {str(index): format for index, format in enumerate(formats) if format}
    parts = {link.get("Id"): link.get("Target", "") for _, link in _elements(archive, "xl/_rels/workbook.xml.rels")}
    sheets = {}
    for tag, attributes in _elements(archive, "xl/workbook.xml"):
        if tag == "sheet":
            link = next((value for key, value in attributes.items() if key.endswith(":id")), None)
            part = posixpath.normpath(posixpath.join("/xl", parts.get(link, ""))).lstrip("/")
            sheets[attributes["name"]] = _XlsxScan(archive, part, by_style, indents).styles
    return sheets


class _XlsxScan:
    def __init__(
        self, archive: zipfile.ZipFile, part: str, formats: dict[str, NumberFormat], indents: dict[str, int]
    ) -> None:
        self.styles = SheetStyles()
        self._formats, self._indents = formats, indents
        self._row = self._column = -1
        self._type = self._tag = self._value = ""
        self._formula = False
        _scan(archive, part, self._start, self._end, self._text)

    def _start(self, tag: str, attributes: Attributes) -> None:
        self._tag = tag
        if tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1
            self.styles.hidden_rows += attributes.get("hidden") in ("1", "true")
            if level := int(attributes.get("outlineLevel", 0)):
                self.styles.outline[self._row] = level
        elif tag == "c":
            letters = attributes.get("r", "").rstrip("0123456789")
            self._column = _column_index(letters) if letters else self._column + 1
            self._type, self._value, self._formula = attributes.get("t", "n"), "", False
            if format := self._formats.get(attributes.get("s", "0")):
                self.styles.formats[self._column][self._row] = format
            if self._type != "n" and (indent := self._indents.get(attributes.get("s", "0"))):
                self.styles.indents[self._column][self._row] = indent
        elif tag == "f":
            self._formula = True

    def _text(self, text: str) -> None:
        if self._tag == "v":
            self._value += text

    def _end(self, tag: str) -> None:
        self._tag = ""
        if tag == "c" and self._type == "e":
            self.styles.errors[self._row, self._column] = self._value
        elif tag == "c" and self._formula and not self._value and self._type == "n":
            self.styles.uncomputed.append((self._row, self._column))


def _column_index(letters: str) -> int:
    index = 0
    for letter in letters:
        index = 26 * index + ord(letter) - ord("A") + 1
    return index - 1


class _OdsScan:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.sheets: dict[str, SheetStyles] = defaultdict(SheetStyles)
        self._name = ""
        self._rows = range(0)
        self._column = 0
        _scan(archive, "content.xml", self._start)

    def _start(self, tag: str, qualified: Attributes) -> None:
        attributes = {key.rpartition(":")[2]: value for key, value in qualified.items()}

        def count(name: str) -> int:
            return min(int(attributes.get(f"number-{name}", 1)), _MAX_REPEATS)

        if tag == "table":
            self._name, self._rows = attributes.get("name", ""), range(0)
        elif tag == "table-row":
            self._rows, self._column = range(self._rows.stop, self._rows.stop + count("rows-repeated")), 0
            if attributes.get("visibility") in ("collapse", "filter"):
                self.sheets[self._name].hidden_rows += len(self._rows)
        elif tag in ("table-cell", "covered-table-cell"):
            styles, type = self.sheets[self._name], attributes.get("value-type")
            columns = range(self._column, self._column + count("columns-repeated"))
            first = (self._rows.start, self._column)
            if type in ("percentage", "currency"):
                format = NumberFormat(percent=type == "percentage", currency=attributes.get("currency", ""))
                for column in columns:
                    styles.formats[column].update(dict.fromkeys(self._rows, format))
            elif type is None and "formula" in attributes:
                styles.uncomputed.append(first)
            last = (first[0] + count("rows-spanned") - 1, first[1] + count("columns-spanned") - 1)
            if last != first:
                styles.merged.append((first, last))
            self._column = columns.stop


def _xls_styles(path: Path) -> dict[str, SheetStyles]:
    import xlrd  # type: ignore[import-untyped]

    book = xlrd.open_workbook(path, formatting_info=True, ragged_rows=True, logfile=StringIO())
    codes = [getattr(book.format_map.get(style.format_key), "format_str", None) for style in book.xf_list]
    formats = [number_format(code or "") for code in codes]
    sheets = {}
    for sheet in book.sheets():
        styles = sheets[sheet.name] = SheetStyles()
        styles.hidden_rows = sum(row.hidden for row in sheet.rowinfo_map.values())
        styles.outline = {number: row.outline_level for number, row in sheet.rowinfo_map.items() if row.outline_level}
        for row in range(sheet.nrows):
            for column, cell in enumerate(sheet.row(row)):
                if cell.ctype == xlrd.XL_CELL_ERROR:
                    styles.errors[row, column] = xlrd.error_text_from_code.get(cell.value, "#VALUE!")
                elif cell.ctype == xlrd.XL_CELL_NUMBER and (format := formats[cell.xf_index]):
                    styles.formats[column][row] = format
                elif cell.ctype == xlrd.XL_CELL_TEXT and (indent := book.xf_list[cell.xf_index].alignment.indent_level):
                    styles.indents[column][row] = indent
    return sheets
