"""The notes that tell what the reader decided about a table's rows and columns."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from tabletrace.tables.other_readings import reading_of_odd_cells
from tabletrace.tables.table import Column, Note

_MAX_ROWS = 40
_MAX_CELL = 2_000

NO_HEADER = Note(
    code="no_header",
    message="The first row looks like data, so columns were numbered. If it is a header, give the hint header_row=1.",
    affects_answers=True,
)
NO_ROWS = Note(code="no_rows", message="The table has a header but no rows.", affects_answers=True)


def counted(count: int, noun: str = "row") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(cells: Iterable[str]) -> str:
    """The first few cells, quoted."""
    return ", ".join(repr(cell[:40]) for cell in list(dict.fromkeys(cells))[:3])


def set_aside(code: str, message: str, rows: Sequence[Sequence[str]]) -> Note:
    """A note that keeps the rows which it is about, without the empty cells that pad them."""
    kept = [[cell[:_MAX_CELL].encode("utf-8", "replace").decode() for cell in row] for row in rows[:_MAX_ROWS]]
    for row in kept:
        while row and not row[-1].strip():
            row.pop()
    return Note(code=code, message=message, rows=kept)


def about(note: Note, name: str) -> Note:
    """A kind's note, for one column."""
    return note.model_copy(update={"message": note.message.replace("{column}", name), "columns": [name]})


def odd_cells_note(column: Column, examples: Collection[str]) -> Note:
    what = {"integer": "a number", "decimal": "a number", "boolean": "yes or no"}.get(column.type, f"a {column.type}")
    what += f" in {column.unit}" if column.unit else ""
    message = (
        f"{column.name} has {counted(column.odd_count, 'cell')} that cannot be read as {what}, such as "
        f"{listed(examples)}. Such cells have no value in sums, averages and comparisons, "
        "unless the plan reads their text."
    )
    other = reading_of_odd_cells(column.type, examples)
    if other:
        message += " To count them, write them like the other cells and upload again."
    return Note(code="odd_cells", message=message, columns=[column.name], affects_answers=True, other_reading=other)


def renamed_note(columns: Sequence[Column]) -> list[Note]:
    names = [column.name for column in columns if column.name != " ".join(column.header.split())]
    if not names:
        return []
    message = f"Columns with a blank, repeated or unusable header were named {listed(names)}."
    return [Note(code="columns_renamed", message=message, columns=names)]


def spelling_note(name: str, cells: Iterable[str]) -> list[Note]:
    """Tells of labels such as "York" and "YORK", which are one, or else of "Acme" and "ACME.", which are two."""
    spellings: dict[str, set[str]] = defaultdict(set)
    for cell in cells:
        if 2 < len(cell) <= 60:
            label = " ".join(unicodedata.normalize("NFC", cell).split())
            spellings[unicodedata.normalize("NFKC", label).replace("’", "'").casefold().rstrip(".")].add(label)
    alike = [sorted(found) for found in spellings.values() if len(found) > 1]
    if apart := next((found for found in alike if len({label.lower() for label in found}) > 1), None):
        message = f"{name} has values that differ only in punctuation, such as {listed(apart)}. They were kept apart."
        return [Note(code="similar_values", message=message, columns=[name], affects_answers=True)]
    if not alike:
        return []
    message = (
        f"{name} has values that differ only in case or spacing, such as {listed(alike[0])}. "
        "They are treated as one, unless they are case-sensitive codes."
    )
    return [Note(code="similar_values", message=message, columns=[name])]
