"""Which table stands in for each of a saved question's in a run, and with which definitions."""

from collections.abc import Mapping, Sequence

from tabletrace.plans.errors import shown
from tabletrace.saved.template import SavedError, SavedTable, Template
from tabletrace.tables.definitions import Definitions
from tabletrace.tables.table import Table


def stand_ins(template: Template, given: Sequence[Table], siblings: Sequence[Table]) -> list[str]:
    """An id for each table that the plan reads: matched by id, by name, by position, or by a sibling's name."""
    needed = template.read_tables
    chosen: dict[str, str] = {}

    def take(saved: SavedTable, candidates: Sequence[Table]) -> None:
        if free := [table.id for table in candidates if table.id not in chosen.values()]:
            chosen.setdefault(saved.id, free[0])

    for saved in needed:
        take(saved, [table for table in given if table.id == saved.id])
    for saved in needed:
        take(saved, _namesakes(saved, given))
    in_order = template.tables if len(given) == len(template.tables) else needed
    for saved, table in zip(in_order, given if len(given) == len(in_order) else (), strict=False):
        # A workbook is named by its first sheet, which need not be the one that the plan reads.
        if saved.is_read and (_has_columns(saved, table) or not _namesakes(saved, siblings)):
            take(saved, [table])
    for saved in needed:
        take(saved, _namesakes(saved, siblings))
    if lacking := [saved.name for saved in needed if saved.id not in chosen]:
        names = ", ".join(shown(saved.name) for saved in needed)
        raise SavedError(
            "tables_not_matched",
            f"table_ids: None stands for {shown(lacking[0])}. Give one for each of {names}, in that order.",
        )
    return [chosen[saved.id] for saved in needed]


def definitions_for(template: Template, chosen: Sequence[Table], originals: Mapping[str, Table]) -> list[Definitions]:
    """For a query the latest definitions, and for a plan the latest measures.

    A stand-in with none of its own takes those of the table that it stands for, from `originals` unless it is gone.
    """
    pairs = list(zip(template.read_tables, chosen, strict=True))
    # A run knows each table by the name that it was saved with, and so must the keys that lead to it.
    known = ((saved, each) for saved, table in pairs for each in (saved, originals.get(saved.id, saved), table))
    names = {name.casefold(): saved.name for saved, each in known for name in (each.id, each.name)}

    def in_force(saved: SavedTable, table: Table) -> Definitions:
        latest = (originals.get(saved.id, saved) if table.definitions == Definitions() else table).definitions
        latest = latest.over(saved.brought) if saved.brought else latest
        if template.query is None:
            return saved.definitions.model_copy(
                update={"measures": latest.measures} if template.follows_measures else {}
            )
        keys = [key.model_copy(update={"table": names.get(key.table.casefold(), key.table)}) for key in latest.keys]
        return latest.model_copy(update={"keys": keys})

    return [in_force(*pair) for pair in pairs]


def moved(template: Template, tables: Sequence[Table], own: Mapping[str, Definitions]) -> Template:
    """The template on other tables, which come as a run would see them. `own` has their own definitions, by id."""
    new = {
        saved.id: {"id": table.id, "brought": table.definitions.beyond(own[table.id])}
        for saved, table in zip(template.read_tables, tables, strict=True)
    }
    return template.model_copy(
        update={"tables": [each.model_copy(update=new.get(each.id)) for each in template.tables]}
    )


def _namesakes(saved: SavedTable, tables: Sequence[Table]) -> list[Table]:
    return [table for table in tables if table.name.casefold() == saved.name.casefold()]


def _has_columns(saved: SavedTable, table: Table) -> bool:
    return {column.name.casefold() for column in saved.columns} <= {column.name.casefold() for column in table.columns}
