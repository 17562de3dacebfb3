"""Turns a source's comments and foreign keys into definitions, which a user can then edit like any others."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from tabletrace.sources.catalogue import Declaration, ForeignKey
from tabletrace.store.errors import NotFound
from tabletrace.store.imports import Arrival, Import
from tabletrace.store.store import Store
from tabletrace.store.tables import TableVersion
from tabletrace.tables.definitions import ColumnDefinition, Definitions, Key
from tabletrace.tables.table import Schema


def add_comments(store: Store, made: Import, declared: Declaration) -> None:
    _edit(store, made, lambda table: _commented(table.definitions, table.schema, declared))


def with_declared(arrivals: Sequence[Arrival], declarations: Sequence[Declaration]) -> list[Arrival]:
    """Tables that were read together, with their comments and their keys to each other."""
    by_name = {(each.origin.source_schema or "", each.origin.source_table): each for each in arrivals}

    def defined(own: Schema, declared: Declaration) -> Definitions:
        said = _commented(Definitions(), own, declared)
        for column, schema, table, references in declared.foreign_keys:
            if parent := by_name.get((schema, table)):
                said = _keyed(said, own, column, parent.table_id, parent.table.schema, references)
        return said

    return [
        replace(each, definitions=defined(each.table.schema, declared))
        for each, declared in zip(arrivals, declarations, strict=True)
    ]


def _commented(said: Definitions, schema: Schema, declared: Declaration) -> Definitions:
    columns = {
        name: ColumnDefinition(description=comment)
        for header, comment in declared.column_comments.items()
        if (name := _name(schema, header))
    }
    return said.model_copy(update={"description": declared.comment, "columns": columns})


def link_keys(store: Store, own: Import, outward: Sequence[ForeignKey], *, inward: bool) -> None:
    """Adds those keys of `own`, and with `inward` the keys to it, so that the order of importing does not matter."""
    imports = store.imports.page(own.workspace_id, None, source_id=own.source_id)
    links = [(own, key, parent) for key in outward for parent in imports]
    if inward:
        links += [(child, key, own) for child in imports for key in child.foreign_keys]
    for child, (column, schema, table, references), parent in links:
        if (parent.source_schema or "", parent.source_table) == (schema, table):
            with suppress(NotFound):
                other = store.tables.get(own.workspace_id, parent.table_id).content
                _edit(store, child, partial(_linked, column, other, references))


def _linked(header: str, parent: TableVersion, parent_header: str, table: TableVersion) -> Definitions:
    return _keyed(table.definitions, table.schema, header, parent.id, parent.schema, parent_header)


def _keyed(
    said: Definitions, own: Schema, header: str, parent_id: str, parent: Schema, parent_header: str
) -> Definitions:
    column, references, keys = _name(own, header), _name(parent, parent_header), said.keys
    if column is None or references is None:
        return said
    key = Key(column=column, table=parent_id, references=references, origin="catalogue")
    is_known = any(each.model_copy(update={"origin": key.origin}) == key for each in keys)
    return said.model_copy(update={"keys": keys if is_known else [*keys, key]})


def _name(schema: Schema, header: str) -> str | None:
    """SQLite lets a foreign key spell a column in another case."""
    alike = [column for column in schema.columns if column.header.casefold() == header.casefold()]
    return min(alike, key=lambda column: column.header != header).name if alike else None


def _edit(store: Store, imported: Import, change: Callable[[TableVersion], Definitions]) -> None:
    workspace, table_id = imported.workspace_id, imported.table_id
    while True:
        stored = store.tables.get(workspace, table_id)
        schema, definitions = stored.content.schema, change(stored.content)
        if definitions == stored.content.definitions:
            return
        if store.tables.describe(workspace, table_id, stored.revision, schema.name, schema.caption, definitions):
            return
