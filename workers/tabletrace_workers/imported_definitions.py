"""Turns a source's comments and foreign keys into definitions, which a user can then edit like any others."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from tabletrace.sources.catalogue import Declaration, ForeignKey
from tabletrace.store.errors import NotFound
from tabletrace.store.imports import Import
from tabletrace.store.store import Store
from tabletrace.store.tables import TableVersion
from tabletrace.tables.definitions import ColumnDefinition, Definitions, Key


def add_comments(store: Store, made: Import, declared: Declaration) -> None:
    def commented(table: TableVersion) -> Definitions:
        columns = {
            name: ColumnDefinition(description=comment)
            for header, comment in declared.column_comments.items()
            if (name := _name(table, header))
        }
        return table.definitions.model_copy(update={"description": declared.comment, "columns": columns})

    _edit(store, made, commented)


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
                _edit(store, child, partial(_keyed, column, other, references))


def _keyed(header: str, parent: TableVersion, parent_header: str, table: TableVersion) -> Definitions:
    column, references, keys = _name(table, header), _name(parent, parent_header), table.definitions.keys
    if column is None or references is None:
        return table.definitions
    key = Key(column=column, table=parent.id, references=references, origin="catalogue")
    is_known = any(each.model_copy(update={"origin": key.origin}) == key for each in keys)
    return table.definitions.model_copy(update={"keys": keys if is_known else [*keys, key]})


def _name(table: TableVersion, header: str) -> str | None:
    """SQLite lets a foreign key spell a column in another case."""
    alike = [column for column in table.schema.columns if column.header.casefold() == header.casefold()]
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
