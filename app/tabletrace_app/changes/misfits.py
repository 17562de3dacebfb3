"""A stored table's broken definitions, and the edits that are refused for adding to them."""

from tabletrace.plans.definitions import Misfit, find_misfits
from tabletrace.store.store import Store
from tabletrace.store.tables import StoredTable
from tabletrace.tables.definitions import Definitions, Key
from tabletrace.tables.table import Schema
from tabletrace_app.problems import Refusal
from tabletrace_app.schemas.tables import Table


def misfits_of(store: Store, workspace: str, stored: StoredTable, edited: Definitions | None = None) -> list[Misfit]:
    def parents(key: Key) -> list[Schema]:
        return [table.schema for table in store.tables.meant_by(workspace, stored, key.table)]

    (table,) = store.cache.described([stored.content])
    return list(find_misfits(table, table.definitions if edited is None else edited, parents))


def described(store: Store, workspace: str, stored: StoredTable) -> Table:
    return Table.of(stored, misfits_of(store, workspace, stored))


def refuse_new_misfits(store: Store, workspace: str, stored: StoredTable, edited: Definitions) -> None:
    """One that was broken already, and that the edit leaves alone, may wait for its own repair."""
    if misfits := misfits_of(store, workspace, stored, edited):
        standing = misfits_of(store, workspace, stored)
        if new := next((misfit for misfit in misfits if misfit not in standing), None):
            raise Refusal(422, "invalid_definitions", new.detail)
