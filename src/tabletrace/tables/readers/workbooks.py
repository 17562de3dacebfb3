"""XLSX, XLS and ODS. Each visible sheet becomes a grid."""

import shutil
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import islice

from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from tabletrace.tables.errors import TableError, TableTooLarge
from tabletrace.tables.grid import INDENT, SPARE_ROWS, Figure, Grid, Moment, Row, Upload, collect
from tabletrace.tables.notes import counted
from tabletrace.tables.readers.number_formats import GENERAL, NumberFormat
from tabletrace.tables.readers.sheet_styles import Place, SheetStyles, read_styles
from tabletrace.tables.shape.cell_classes import is_year
from tabletrace.tables.table import Note

XLS_MARK = b"\xd0\xcf\x11\xe0"
_HEADER_ZONE = 10
_PROBED_ROWS = 500


def read_workbook(upload: Upload) -> list[Grid]:
    try:
        return _read(upload)
    except (TableError, MemoryError, KeyboardInterrupt):
        raise
    except BaseException as error:
        if _is_encrypted(upload):
            detail = "The workbook is encrypted with a password. Save it without one."
            raise TableError("encrypted_file", detail) from error
        if "alloc" in str(error).lower() or "memory" in str(error).lower():
            raise upload.too_heavy() from error
        if "limit exceeded" in str(error):
            detail = f"A sheet spans too many cells; delete stray cells far from its table. {error}."
            raise TableTooLarge("too_many_cells", detail) from error
        # Three parsers read the file, each with errors of its own, and a panic in calamine is not an Exception.
        detail = f"The workbook is truncated or damaged, or is no workbook: {str(error)[:200]}."
        raise TableError("truncated_file", detail) from error


def _is_encrypted(upload: Upload) -> bool:
    """calamine tells of a password only when the file's extension tells it the format."""
    for suffix in (".xlsx", ".xls", ".ods"):
        named = upload.new_path().with_suffix(suffix)
        shutil.copyfile(upload.path, named)
        try:
            CalamineWorkbook.from_path(named).close()
        except PasswordError:
            return True
        except BaseException:
            continue
    return False


def _read(upload: Upload) -> list[Grid]:
    upload.report("Opening the workbook", 0)
    # Given a path, calamine would trust its extension.
    with upload.path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    upload.limits.check_sheets(len(sheets))
    wanted = upload.hints.sheet
    hidden = [sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible and not wanted]
    names = [sheet.name for sheet in sheets if sheet.name not in hidden]
    if wanted:
        names = [names[chosen_sheet(names, wanted)]]
    styles = read_styles(upload.path)
    grids = [_grid(book.get_sheet_by_name(name), styles.get(name, SheetStyles()), upload) for name in names]
    if hidden:
        message = f"Skipped the hidden sheets {', '.join(hidden)}. To read one, give the hint sheet."
        for grid in grids:
            grid.notes.append(Note(code="hidden_sheets_skipped", message=message))
    return grids


def chosen_sheet(names: list[str], wanted: str) -> int:
    """The position that the hint `sheet` means."""
    for position, name in enumerate(names):
        if name.strip().casefold() == wanted.strip().casefold():
            return position
    if wanted in map(str, range(1, len(names) + 1)):
        return int(wanted) - 1
    raise TableError("no_such_sheet", f"The file has no sheet {wanted!r}. Its sheets are: {', '.join(names)}.")


def _grid(sheet: CalamineSheet, styles: SheetStyles, upload: Upload) -> Grid:
    upload.limits.check_columns(sheet.width)
    upload.limits.check_rows(sheet.height - SPARE_ROWS)
    merged = sheet.merged_cell_ranges or styles.merged
    grid = collect(_rows(sheet, styles, merged, upload), upload) if sheet.start else Grid([])
    grid.name, grid.has_indents = sheet.name, bool(styles.indents or styles.outline)
    if any(first[0] != last[0] for first, last in merged):
        message = "A label in merged cells was repeated in each of their rows; an amount was kept once."
        grid.notes.append(Note(code="merged_cells", message=message))
    if styles.hidden_rows:
        message = (
            f"The sheet hides or filters out {counted(styles.hidden_rows)}. They were read like any other, "
            "so a total may differ from the one that the sheet shows."
        )
        grid.notes.append(Note(code="hidden_rows", message=message, affects_answers=True))
    if styles.uncomputed:
        message = (
            f"{len(styles.uncomputed):,} formulas, the first in row {styles.uncomputed[0][0] + 1:,}, have no saved "
            "result and were read as blank. Open the workbook in a spreadsheet program and save it again."
        )
        grid.notes.append(Note(code="formulas_not_computed", message=message, affects_answers=True))
    return grid


def _rows(
    sheet: CalamineSheet, styles: SheetStyles, merged: list[tuple[Place, Place]], upload: Upload
) -> Iterator[Row]:
    assert sheet.start and sheet.end
    (top, left), (bottom, right) = sheet.start, sheet.end
    ends: dict[int, list[tuple[int, Place]]] = {}
    for (row, column), last in merged:
        if left <= column <= right:
            ends.setdefault(row, []).append((column - left, (last[0], min(last[1], right) - left)))
    carried: dict[int, tuple[str, int]] = {}
    first_rows = islice(sheet.iter_rows(), top + _PROBED_ROWS) if merged else ()
    used = {place for values in first_rows for place, value in enumerate(values) if value != ""}
    # A whole column may be indented for its looks.
    indents = {column: rows for column, rows in styles.indents.items() if left <= column <= min(right, left + 8)}
    indents = {c: rows for c, rows in indents.items() if len(set(rows.values())) > 1 or len(rows) < bottom - top}
    # The iterator starts at the sheet's first row, but at its first filled column.
    for number, values in enumerate(sheet.iter_rows()):
        cells = [
            styles.errors.get((number, column)) or cell_text(value, styles.formats[column].get(number))
            for column, value in enumerate(values, left)
        ]
        _indent(cells, {c - left: rows.get(number, 0) for c, rows in indents.items()}, styles.outline.get(number, 0))
        for column, (text, last_row) in carried.items():
            if number <= last_row:
                cells[column] = text
        heads_columns = number < top + _HEADER_ZONE and sum(map(bool, cells)) > 1
        for column, (last_row, last_column) in ends.get(number, ()):
            text = cells[column]
            is_label = not isinstance(text, Figure) or is_year(text)
            if is_label or (column == 0 and text.isdigit()):
                carried[column] = (text, last_row)
            if is_label and (heads_columns or column > 0) and number < top + _HEADER_ZONE:
                # Report writers merge cells across columns that are only there for the spacing.
                for place in used.intersection(range(column, last_column + 1)):
                    cells[place] = text
        if number % 4096 == 0:
            upload.report(f"Reading {sheet.name}", number / (bottom + 1))
        yield cells


def _indent(cells: Row, indents: dict[int, int], outline_level: int) -> None:
    """Writes a row's indents, or else its level in the sheet's outline, as spaces, the way a text export has them."""
    if not indents and outline_level:
        labels = (place for place, cell in enumerate(cells) if cell and not isinstance(cell, Figure | Moment))
        indents = dict.fromkeys(islice(labels, 1), outline_level)
    for place, indent in indents.items():
        if indent and cells[place]:
            cells[place] = INDENT * indent + cells[place]


def cell_text(value: object, format: NumberFormat | None = None) -> str:
    """A stored value as text that keeps all of its meaning."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        # Spreadsheets keep 15 digits; what a double has beyond them is noise.
        whole = isinstance(value, int) or (value.is_integer() and abs(value) <= 2**53)
        number = Decimal(int(value)) if whole else Decimal(f"{value:.15g}")
        return (format or GENERAL).written(number)
    if isinstance(value, date):
        return Moment(value.isoformat(" ") if isinstance(value, datetime) else value.isoformat())
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
    return value.isoformat() if isinstance(value, time) else str(value)
