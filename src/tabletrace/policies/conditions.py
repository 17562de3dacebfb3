"""A confinement's row conditions for a live table, whose source tests them in every query."""

from collections.abc import Mapping, Sequence

from tabletrace.policies.confinement import Confinement
from tabletrace.policies.copying import compared, known_place
from tabletrace.policies.links import Link
from tabletrace.tables.database import light_connection
from tabletrace.tables.live import CELL, Among, AnyOf, Blank, Condition, LiveTable, Matching
from tabletrace.tables.table import Table


def live_conditions(name: str, confinement: Confinement, tables: Mapping[str, Table]) -> list[Condition]:
    """They keep the rows that `confined_copy` would. `tables` has it and its parents."""
    attributes = confinement.tables[name].restriction.conditions
    return [each for attribute in attributes for each in _conditions(name, attribute, confinement, tables)]


def _conditions(name: str, attribute: str, confinement: Confinement, tables: Mapping[str, Table]) -> list[Condition]:
    def leads(link: Link) -> Matching:
        parent = tables[link.parent]
        mine, theirs = known_place(table, link.column), known_place(parent, link.references)
        own, key = compared(table.columns[mine], parent.columns[theirs], link, CELL, CELL)
        seen = _live(parent).narrowed(_conditions(link.parent, attribute, confinement, tables))
        return Matching(
            column=_live(table).columns[mine], sql=own, parent=seen, references=seen.columns[theirs], key_sql=key
        )

    table, condition = tables[name], confinement.tables[name].restriction.conditions[attribute]
    values = confinement.attributes.get(attribute, [])
    tests = [_holds(table, known_place(table, column), values) for column in condition.columns]
    links = [leads(link) for link in condition.links]
    if len(links) == 1 and not tests:
        return [*links]
    filled = [] if tests else [AnyOf(conditions=tuple(Blank(column=each.column, is_blank=False) for each in links))]
    return [*tests, *filled, *(AnyOf(conditions=(Blank(column=each.column), each)) for each in links)]


def _holds(table: Table, place: int, values: Sequence[str]) -> Among:
    column, live = table.columns[place], _live(table).columns[place]
    if collation := column.collation:
        return Among(column=live, sql=collation.key_sql(CELL), values=tuple(map(collation.key, values)))
    # The cell is compared in its own type, which can use an index, but "07" must not come to mean 7.
    with light_connection() as connection:
        exact = f"SELECT v FROM unnest(?::VARCHAR[]) AS given(v) WHERE TRY_CAST(v AS {column.sql_type})::VARCHAR = v"
        return Among(column=live, values=tuple(value for (value,) in connection.execute(exact, [values]).fetchall()))


def _live(table: Table) -> LiveTable:
    assert table.live is not None, "a table that is confined through one of another source is closed"
    return table.live
