"""Builds a table from staged rows. Every row is data: none is taken for a title, a repeated header or a total."""

from collections.abc import Mapping, Sequence

from tabletrace.sources.errors import SourceError
from tabletrace.sources.kinds import choose_kind, respelled, settled, survey_of, survey_sql
from tabletrace.sources.staging import StagedRows
from tabletrace.tables.cells import LIGHT_COLUMNS, CellStore, cell_store
from tabletrace.tables.collation import Collation
from tabletrace.tables.grid import Upload, raw_field
from tabletrace.tables.notes import NO_ROWS, about, counted, listed, odd_cells_note, renamed_note, spelling_note
from tabletrace.tables.profile import count_cells, profile
from tabletrace.tables.shape.headers import column_names
from tabletrace.tables.table import Note, Schema, Table

_LIGHT_BYTES = 2**20
_COLLATION_UNKNOWN = Note(
    code="collation_unknown",
    message="The source would not say whether {column} ignores case, so it is read as in a file.",
)


def build_table(
    staged: StagedRows, collations: Mapping[int, Collation | None], name: str, notes: Sequence[Note], upload: Upload
) -> Table:
    """The table's file is in the upload's scratch folder."""
    is_light = staged.size <= _LIGHT_BYTES and len(staged.columns) <= LIGHT_COLUMNS
    with cell_store(upload, is_light) as store:
        return _build(staged, collations, name, list(notes), upload, store)


def _build(
    staged: StagedRows,
    collations: Mapping[int, Collation | None],
    name: str,
    notes: list[Note],
    upload: Upload,
    store: CellStore,
) -> Table:
    binary = [column.field.name for column in staged.columns if column.is_binary]
    kept = {index: column for index, column in enumerate(staged.columns) if not column.is_binary}
    fields = {raw_field(index): settled(column.field, column.types) for index, column in kept.items()}
    if not fields:
        raise SourceError("only_binary_columns", "Every column holds binary data. Import a query that makes it text.")
    if binary:
        message = f"Left out the columns with binary data: {listed(binary)}. A query can turn them into text."
        notes.append(Note(code="binary_columns_skipped", message=message))

    surveys = [survey_sql(field, raw) for raw, field in fields.items()]
    [found] = store.query(
        f"SELECT {', '.join(sql for each in surveys for sql in each.values())} FROM {staged.relation}"
    )
    values = iter(found)
    kinds = [
        choose_kind(field, survey_of({part: next(values) for part in survey}))
        for field, survey in zip(fields.values(), surveys, strict=True)
    ]
    cells = ", ".join(
        f"{respelled(field, kinds[place], f'staged.{raw}')} AS {raw_field(place)}"
        for place, (raw, field) in enumerate(fields.items())
    )
    store.load(f"(SELECT {cells} FROM {staged.relation} AS staged)", kinds)

    headers = [field.name for field in fields.values()]
    columns = profile(store, column_names(headers), headers, count_cells(store), typed=[False] * len(headers))
    for index, (column, (place, read)) in enumerate(zip(columns, kept.items(), strict=True)):
        notes += [about(note, column.name) for note in kinds[index].notes]
        if read.unreadable:
            message = f"Left {counted(read.unreadable, 'cell')} of {{column}} blank, for holding binary data."
            notes.append(about(Note(code="binary_cells_skipped", message=message, affects_answers=True), column.name))
        if column.odd_count:
            notes.append(odd_cells_note(column, store.odd_cells(index)))
        if column.type == "text":
            notes += spelling_note(column.name, column.examples)
        if column.type == "text" and place in collations:
            columns[index] = column.model_copy(update={"collation": collations[place]})
            notes += [] if collations[place] else [about(_COLLATION_UNKNOWN, column.name)]
    notes += renamed_note(columns)
    path = upload.new_path()
    content_hash = store.export(dict(enumerate(columns)), path)
    schema = Schema(
        name=name, columns=columns, row_count=store.row_count, notes=notes if store.row_count else [*notes, NO_ROWS]
    )
    return Table(schema, path, content_hash)
