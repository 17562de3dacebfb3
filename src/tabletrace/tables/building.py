"""Building a table from a grid: type the columns on a sample, convert them all, and check the result."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tabletrace.tables.cells import CellStore, is_odd, written
from tabletrace.tables.database import literal
from tabletrace.tables.date_order import settle_date_order
from tabletrace.tables.grid import (
    SPARE_ROWS,
    Figure,
    MayHoldSeveral,
    Moment,
    PointedFigure,
    Row,
    Upload,
    staged_relation,
)
from tabletrace.tables.kinds.choosing import choose_kinds
from tabletrace.tables.kinds.kind import BLANKS, SPACES, Conventions, Kind
from tabletrace.tables.kinds.locales import hinted
from tabletrace.tables.notes import NO_ROWS, about, counted, odd_cells_note, renamed_note, spelling_note
from tabletrace.tables.profile import Counts, count_cells, profile
from tabletrace.tables.reports.body import Body
from tabletrace.tables.reports.flattening import flatten
from tabletrace.tables.reports.rewriting import Flat
from tabletrace.tables.shape.cell_classes import classify
from tabletrace.tables.shape.headers import column_names
from tabletrace.tables.shape.layout import Layout
from tabletrace.tables.shape.total_labels import has_total_label, is_total_label
from tabletrace.tables.shape.transposition import names_a_field
from tabletrace.tables.table import MAX_CAPTION, Column, Note, Schema, Table, value_field

_SAMPLE_ROWS = 600
_MAX_CONVERSIONS = 4


@dataclass
class _Sample:
    """For each column, its trimmed cells and how many rows each stands for."""

    columns: list[dict[str, float]]
    conventions: list[Conventions]
    stored_typed: list[bool]
    is_whole: bool


def build(layout: Layout, name: str, upload: Upload, store: CellStore, may_hold_several: bool) -> Table:
    """The table's file is in the upload's scratch folder. Raises `MayHoldSeveral` only if allowed to."""
    notes = list(layout.notes)
    header = [cell.encode("utf-8", "replace").decode() for cell in layout.header]
    names = column_names(header)
    conventions = hinted(layout.grid.conventions, upload.hints)
    sample = _sample(layout.rows, len(header), conventions, is_whole=layout.grid.bulk is None)
    store.load(_relation(layout, store, upload), choose_kinds(names, sample.columns, sample.conventions))
    counts = count_cells(store)
    if layout.grid.bulk:
        loaded = store.row_count
        notes += _drop_other_rows(store, layout, may_have_empty=all(count.values < loaded for count in counts))
        counts = counts if store.row_count == loaded else count_cells(store)
        if may_hold_several and _has_a_row_of_labels(store, counts):
            raise MayHoldSeveral
    if not sample.is_whole:
        counts = _verified(store, names, sample, counts)

    repeats_header = any(note.code == "repeated_headers_skipped" for note in notes)
    flat, said = flatten(Body(store, header, counts), layout.titles, repeats_header, upload.hints.flatten)
    if flat.relation:
        header, names = flat.header, column_names(flat.header)
        sample, counts = _reloaded(store, flat, sample, conventions)
    notes += said
    indented = layout.grid.has_indents and [index for index, count in enumerate(counts) if count.respelled]
    if indented:
        store.unindent(indented)
    if flat.total_rows:
        store.set_aside(flat.total_rows)
    if settle_date_order(store, names, sample.columns, conventions) or flat.total_rows or indented:
        counts = count_cells(store)
    upload.limits.check_rows(store.row_count)

    upload.report("Checking", 1)
    columns = profile(store, names, header, counts, sample.stored_typed)
    for index, column in enumerate(columns):
        notes += _column_notes(store, index, column, sample)
    # An empty column is kept when it has a name, since a question may ask about it.
    kept = [i for i, c in enumerate(columns) if c.header.strip(SPACES) or c.has_text or c.null_count < store.row_count]
    kept = kept or [0]
    if len(kept) < len(columns):
        notes.append(
            Note(code="empty_columns_skipped", message=f"Skipped {counted(len(columns) - len(kept), 'empty column')}.")
        )
    if any(header):
        notes += renamed_note([columns[index] for index in kept])
    path = upload.new_path()
    content_hash = store.export({index: columns[index] for index in kept}, path)
    caption = upload.hints.caption or layout.grid.caption or layout.title
    if caption and len(caption) > MAX_CAPTION:
        notes.append(Note(code="caption_cut", message=f"Kept the first {MAX_CAPTION:,} characters of the caption."))
    schema = Schema(
        name=name,
        caption=caption and caption[:MAX_CAPTION],
        columns=[columns[index] for index in kept],
        row_count=store.row_count,
        total_row_count=store.total_row_count,
        notes=notes if store.row_count else [*notes, NO_ROWS],
    )
    return Table(schema, path, content_hash)


def _reloaded(store: CellStore, flat: Flat, before: _Sample, conventions: Conventions) -> tuple[_Sample, list[Counts]]:
    """Types a flattened report afresh, since its headings no longer stand among the values."""
    step = -(-store.row_count // _SAMPLE_ROWS)
    chosen = store.query(f"SELECT rowid, coalesce(COLUMNS(*), '') FROM {flat.relation} WHERE rowid % {step} = 0")
    totals = set(flat.total_rows)
    sample = _sample(
        [_figures(row) if at in totals else row for at, *row in chosen],
        len(flat.header),
        conventions,
        is_whole=step == 1,
    )
    for index, origin in enumerate(flat.origins):
        if origin is not None:
            sample.conventions[index], sample.stored_typed[index] = (
                before.conventions[origin],
                before.stored_typed[origin],
            )
    names = column_names(flat.header)
    store.load(str(flat.relation), choose_kinds(names, sample.columns, sample.conventions))
    counts = count_cells(store)
    return sample, counts if sample.is_whole else _verified(store, names, sample, counts)


def _sample(rows: Sequence[Row], width: int, conventions: Conventions, is_whole: bool) -> _Sample:
    step = -(-len(rows) // _SAMPLE_ROWS) or 1
    rows = rows[::step]
    labelled = list(map(has_total_label, rows))
    if sum(labelled) * 2 <= len(rows):
        rows = [_figures(row) if has_label else row for row, has_label in zip(rows, labelled, strict=True)]
    columns = list(zip(*rows, strict=True)) or [() for _ in range(width)]
    pointed = replace(conventions, decimal_comma=False)
    return _Sample(
        columns=[dict(Counter(cell.strip(SPACES) for cell in column)) for column in columns],
        conventions=[pointed if any(map(_has_a_decimal_point, column)) else conventions for column in columns],
        stored_typed=[{isinstance(cell, Figure | Moment) for cell in column if cell} == {True} for column in columns],
        is_whole=step == 1 and is_whole,
    )


def _has_a_decimal_point(cell: str) -> bool:
    return isinstance(cell, Figure) and ("." in cell or isinstance(cell, PointedFigure))


def _figures(row: Row) -> Row:
    """A total row's label says nothing about its column, but its figures must fit their columns too."""
    return [cell if classify(cell) != "text" else "" for cell in row]


def _relation(layout: Layout, store: CellStore, upload: Upload) -> str:
    bulk, limits = layout.grid.bulk, upload.limits
    if bulk is None:
        limits.check_rows(len(layout.rows) - SPARE_ROWS)
        return staged_relation(layout.rows, len(layout.header), upload.new_path())
    relation = bulk.relation(layout.first_row)
    if bulk.most_rows > limits.max_rows + SPARE_ROWS:
        [(count,)] = store.query(f"SELECT count(*) FROM (FROM {relation} LIMIT {limits.max_rows + SPARE_ROWS + 1})")
        limits.check_rows(count - SPARE_ROWS)
    return relation


def _has_a_row_of_labels(store: CellStore, counts: Sequence[Counts]) -> bool:
    """Whether some row has words in a column of figures or dates, and no figure or date at all."""
    typed = [index for index, kind in enumerate(store.kinds) if kind.type != "text"][:50]
    odd = [index for index in typed if counts[index].odd]
    if not odd or any(counts[index].values == store.row_count for index in typed):
        return False
    no_value = " AND ".join(f"{value_field(index)} IS NULL" for index in typed)
    cells = f"[{', '.join(map(written, range(min(len(counts), 50))))}]"
    rows = store.query(
        f"SELECT list_filter({cells}, lambda cell: cell IS NOT NULL) AS filled FROM cells "
        f"WHERE {no_value} AND ({' OR '.join(map(is_odd, odd))}) AND len(filled) > 1 LIMIT 100"
    )
    return any(sum(map(names_a_field, row)) * 2 >= len(row) for (row,) in rows)


def _drop_other_rows(store: CellStore, layout: Layout, may_have_empty: bool) -> list[Note]:
    """Takes out of a bulk what the layout took out of the grid's two ends."""
    first_cells = list(enumerate(layout.header))[:50]
    all_null = " AND ".join(f"{value_field(index)} IS NULL" for index, _ in first_cells)
    no_text = f"trim(concat({', '.join(map(written, range(len(layout.header))))}), {literal(SPACES)}) = ''"
    empty = store.rows_where(f"CASE WHEN {all_null} THEN {no_text} END") if may_have_empty else []
    repeats: list[int] = []
    if sum(bool(cell) for _, cell in first_cells) > 1:
        index, cell = next((index, cell) for index, cell in first_cells if cell)
        same = " AND ".join(f"coalesce({written(index)}, '') = {literal(cell)}" for index, cell in first_cells)
        repeats = store.rows_where(f"CASE WHEN {store.may_hold(index, cell)} THEN {same} END")
    dropped = {*empty, *repeats}
    last, footer = store.row_count - 1, layout.footer_rows
    while footer and last >= 0:
        footer -= last not in dropped
        dropped.add(last)
        last -= 1
    if dropped:
        store.drop(sorted(dropped))
    notes = []
    if empty:
        notes.append(Note(code="empty_rows_skipped", message=f"Skipped {counted(len(empty), 'empty row')}."))
    if repeats:
        message = f"Skipped {counted(len(repeats), 'repeat')} of the header."
        notes.append(Note(code="repeated_headers_skipped", message=message))
    return notes


def _verified(store: CellStore, names: Sequence[str], sample: _Sample, counts: list[Counts]) -> list[Counts]:
    """Adds the cells that did not fit to the sample, and converts again until that changes no column's kind."""
    for _ in range(_MAX_CONVERSIONS):
        surprised = False
        for index, (cells, count) in enumerate(zip(sample.columns, counts, strict=True)):
            seen = sum(rows for cell, rows in cells.items() if cell.lower() not in BLANKS)
            if count.odd:
                odd = store.odd_cells(index)
                scale = count.values / (
                    sum(rows for cell, rows in cells.items() if cell.lower() not in BLANKS and cell not in odd) or 1
                )
                late = {cell: rows for cell, rows in odd.items() if not is_total_label(cell, not index)}
                sample.columns[index] = {cell: rows * scale for cell, rows in cells.items()} | late
                surprised = True
            elif seen < min(count.values, 20) and store.kinds[index].type == "text":
                sample.columns[index] = store.some_cells(index, _SAMPLE_ROWS)
                surprised = True
        if not surprised:
            break
        kinds = choose_kinds(names, sample.columns, sample.conventions)
        if list(map(_conversion, kinds)) == list(map(_conversion, store.kinds)):
            store.kinds = kinds
            break
        store.convert_again(kinds)
        counts = count_cells(store)
    return counts


def _conversion(kind: Kind) -> tuple[str, str, bool]:
    return kind.sql_type, kind.sql("cell"), kind.full_width


def _column_notes(store: CellStore, index: int, column: Column, sample: _Sample) -> list[Note]:
    notes = [about(note, column.name) for note in store.kinds[index].notes]
    if column.odd_count:
        notes.append(odd_cells_note(column, store.odd_cells(index)))
    if column.type == "text":
        notes += spelling_note(column.name, [*sample.columns[index], *map(str.strip, column.examples)])
    return notes
