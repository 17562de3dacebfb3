"""A confined copy of a table: its visible rows and columns, described as if the rest had never been there."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from tabletrace.policies.confinement import Confinement
from tabletrace.policies.links import Link
from tabletrace.policies.policy import PolicyError, place_of
from tabletrace.policies.texts import texts_held
from tabletrace.semantics.collations import key_collation
from tabletrace.semantics.resolving import stored_form
from tabletrace.semantics.scanning import data_rows
from tabletrace.semantics.spellings import key_sql
from tabletrace.tables.cells import LIGHT_COLUMNS, CellStore, cell_store
from tabletrace.tables.database import literal
from tabletrace.tables.definitions import Definitions
from tabletrace.tables.grid import Upload
from tabletrace.tables.kinds.kind import Kind
from tabletrace.tables.notes import NO_ROWS, odd_cells_note, spelling_note
from tabletrace.tables.profile import EXACT_ROWS, count_cells, profile
from tabletrace.tables.table import ROW, Column, Note, Schema, Table, text_field, value_field

_KIND = {"type", "sql_type", "unit", "is_code", "is_clock", "hours_first", "grain"}
_FOUND_AGAIN = ("odd_cells", "similar_values", NO_ROWS.code)
_SAMPLE_CELLS = 600


def confined_copy(name: str, confinement: Confinement, tables: Mapping[str, Table], upload: Upload) -> Table:
    """`tables` has it and its parents, open. The copy's file is in the upload's scratch folder, and has no total rows.

    Columns keep their types, since the model and saved questions rest on those.
    """
    table, restriction = tables[name], confinement.tables[name].restriction
    hidden = {known_place(table, column) for column in restriction.hidden}
    kept = {index: column for index, column in enumerate(table.columns) if index not in hidden}
    fields = ", ".join(
        f"{value_field(index)} AS {value_field(place)}, "
        f"nullif({table.written_field(index)}, {value_field(index)}::VARCHAR) AS {text_field(place)}"
        if column.has_text
        else f"{value_field(index)} AS {value_field(place)}, NULL::VARCHAR AS {text_field(place)}"
        for place, (index, column) in enumerate(kept.items())
    )
    old = list(kept.values())
    is_light = len(old) <= LIGHT_COLUMNS and all(each.schema.row_count <= EXACT_ROWS for each in tables.values())
    with cell_store(upload, is_light) as store:
        rows = _Rows(store, confinement, tables)
        tests = [rows.condition(name, attribute) for attribute in restriction.conditions]
        store.load_typed(
            f"SELECT {fields} FROM ({data_rows(table)}) WHERE {' AND '.join(tests) or 'true'} ORDER BY {ROW}",
            [Kind(**column.model_dump(include=_KIND)) for column in old],
        )
        names, headers = [each.name for each in old], [each.header for each in old]
        profiled = profile(store, names, headers, count_cells(store), [each.stored_typed for each in old])
        columns = [new.model_copy(update={"collation": was.collation}) for new, was in zip(profiled, old, strict=True)]
        notes = [*_doubts(table, names), *_notes(store, columns)]
        content_hash = store.export(dict(enumerate(columns)), path := upload.new_path())
        schema = Schema(name=name, columns=columns, row_count=store.row_count, notes=notes)
    copy = Table(schema, path, content_hash)
    return replace(copy, inferred=stored_form(copy))


def lists_cells(said: Definitions) -> bool:
    return any(each.labels or isinstance(each.spellings, dict) for each in said.columns.values())


def of_its_cells(copy: Table) -> Definitions:
    """Its definitions, with labels and spellings only for the values that it holds. It must be open."""
    columns = dict(copy.definitions.columns)
    for name, said in columns.items():
        listed = {field: cells for field in ("labels", "spellings") if isinstance(cells := getattr(said, field), dict)}
        named = [each.name for each in copy.columns if each.name.casefold() == name.casefold()]
        held = texts_held(copy, [cell for cells in listed.values() for cell in cells], named)
        kept = {field: {cell: cells[cell] for cell in cells if cell in held} for field, cells in listed.items()}
        columns[name] = said.model_copy(update=kept)
    return copy.definitions.model_copy(update={"columns": columns})


def known_place(table: Table, column: str) -> int:
    if (place := place_of(table, column)) is None:
        raise PolicyError("The confinement was made for another version of the table.")
    return place


class _Rows:
    """Writes row conditions as SQL. The visible keys of each parent are found once, into a temporary table."""

    def __init__(self, store: CellStore, confinement: Confinement, tables: Mapping[str, Table]) -> None:
        self._store, self._confinement, self._tables = store, confinement, tables
        self._keys: dict[tuple[str, str, str], str] = {}

    def condition(self, name: str, attribute: str) -> str:
        table, condition = self._tables[name], self._confinement.tables[name].restriction.conditions[attribute]
        values = self._confinement.attributes.get(attribute, [])
        tests = [_holds(table, known_place(table, column), values) for column in condition.columns]
        cells = [value_field(known_place(table, link.column)) for link in condition.links]
        leads = [self._leads(link, attribute) for link in condition.links]
        if len(leads) == 1 and not tests:
            return leads[0]
        filled = [] if tests else [f"({' OR '.join(f'{cell} IS NOT NULL' for cell in cells)})"]
        either = [f"({cell} IS NULL OR {lead})" for cell, lead in zip(cells, leads, strict=True)]
        return " AND ".join([*tests, *filled, *either])

    def _leads(self, link: Link, attribute: str) -> str:
        child, parent = self._tables[link.table], self._tables[link.parent]
        mine, theirs = known_place(child, link.column), known_place(parent, link.references)
        own, key = compared(child.columns[mine], parent.columns[theirs], link, value_field(mine), value_field(theirs))
        if (known := (attribute, link.parent, key)) not in self._keys:
            seen = f"bool_and(coalesce({self.condition(link.parent, attribute)}, false))"
            self._keys[known] = keys = f"keys{len(self._keys)}"
            self._store.query(
                f"CREATE TEMP TABLE {keys} AS SELECT {key} AS k {data_rows(parent)} "
                f"GROUP BY 1 HAVING k IS NOT NULL AND {seen}"
            )
        return f"{own} IN (SELECT k FROM {self._keys[known]})"


def _holds(table: Table, place: int, values: Collection[str]) -> str:
    cell = f"{value_field(place)}::VARCHAR"
    if collation := table.columns[place].collation:
        cell, values = collation.key_sql(cell), [collation.key(value) for value in values]
    return f"{cell} IN ({', '.join(map(literal, values))})" if values else "false"


def compared(child: Column, parent: Column, link: Link, *cells: str) -> list[str]:
    """The two ends of a key, as the planners' joins compare them."""
    if collation := key_collation(child, parent):
        return [collation.key_sql(cell) for cell in cells]
    if link.ignores_case:
        return [key_sql(f"{cell}::VARCHAR") for cell in cells]
    are_alike = child.sql_type == parent.sql_type or {child.type, parent.type} <= {"integer", "decimal"}
    return [cell if are_alike else f"{cell}::VARCHAR" for cell in cells]


def _doubts(table: Table, visible: Collection[str]) -> Iterator[Note]:
    """The reader's doubts still hold, but their words may quote hidden cells or count hidden rows."""
    for note in table.schema.notes:
        columns = [name for name in note.columns if name in visible]
        if note.affects_answers and note.code not in _FOUND_AGAIN and (columns or not note.columns):
            message = f"The reading of {', '.join(columns) or table.name} left a doubt ({note.code}). Ask an admin."
            yield note.model_copy(update={"message": message, "columns": columns, "rows": []})


def _notes(store: CellStore, columns: list[Column]) -> Iterator[Note]:
    for index, column in enumerate(columns):
        if column.odd_count:
            yield odd_cells_note(column, store.odd_cells(index))
        if column.type == "text":
            yield from spelling_note(column.name, [*sorted(store.some_cells(index, _SAMPLE_CELLS)), *column.examples])
    if not store.row_count:
        yield NO_ROWS
