"""All the rows that a result rests on, a page at a time. A result itself holds only the first few cells."""

import json
from dataclasses import dataclass

from tabletrace.plans.cells import json_value
from tabletrace.plans.connection import Connection
from tabletrace.plans.evidence import rows_reached, trails_of, used_columns
from tabletrace.plans.live.connection import LiveConnection
from tabletrace.plans.live.evidence import rows_of_table
from tabletrace.plans.relation import Relation, ancestry
from tabletrace.plans.sources import column_term
from tabletrace.plans.terms import Source, SourceColumn
from tabletrace.tables.rows import read_written_at
from tabletrace.tables.table import Table


@dataclass(frozen=True)
class EvidenceRow:
    row: int | None
    """None in a live table, whose rows have no numbers."""
    cells: list[str | None]
    """As they were written."""
    read: list[int]
    """The places in `cells` of those that the plan read."""


@dataclass(frozen=True)
class EvidenceRows:
    columns: list[int]
    """The table's, by index: first those that were added up, then the others that were read, and then the rest."""
    row_count: int
    rows: list[EvidenceRow]


def evidence_page(connection: Connection, final: Relation, table: Table, offset: int, limit: int) -> EvidenceRows:
    """In the table's own order, with its total rows last."""
    used = [column for column in used_columns(final) if column.source.table is table]
    computed = {column for field in final.fields for column in field.term.sources}
    used.sort(key=lambda each: (each not in computed, each.profile.type not in ("decimal", "integer", "duration")))
    order = list(dict.fromkeys([*(column.index for column in used), *range(len(table.columns))]))
    if isinstance(connection, LiveConnection) and table.live:
        places = list(dict.fromkeys(order.index(column.index) for column in used))
        row_count, texts = _live_page(connection, final, table, order, offset, limit)
        return EvidenceRows(order, row_count, [EvidenceRow(None, cells, places) for cells in texts])
    trails, _ = trails_of(connection, final)
    row_count, read = 0, dict[int, list[int]]()
    for source in sorted((each for each in trails if each.table is table), key=lambda each: each.totals):
        total, rows = rows_reached(connection, source, trails[source], limit, max(0, offset - row_count))
        row_count += total
        for row, skipped in list(rows.items())[: limit - len(read)]:
            read[row] = [order.index(each.index) for each in used if each.source is source and each not in skipped]
    cells = read_written_at(table, list(read), order)
    return EvidenceRows(order, row_count, [EvidenceRow(row, cells[row], places) for row, places in read.items()])


def _live_page(
    connection: LiveConnection, final: Relation, table: Table, order: list[int], offset: int, limit: int
) -> tuple[int, list[list[str | None]]]:
    """As the rows are now, in the order of their key."""
    assert table.live is not None
    connection.hold(final)
    if not (parts := rows_of_table(connection, final, table)):
        return 0, []
    key = table.live.key or order
    names, keys = [f"cell_{index}" for index in order], [f"cell_{index}" for index in key]
    (relation, origin), *others = parts
    joins = ""
    if others or origin != relation.origins[0] or not relation.is_unique([origin.id]):
        # Live statements have no UNION, and a join may repeat a row, so the table's rows are looked up in each part.
        relation = next(each for each in ancestry([final]) if each.source and each.source.table is table)
        origin, sign = relation.origins[0], "=" if table.live.key else "IS NOT DISTINCT FROM"
        for number, (part, held) in enumerate(parts):
            copies = ", ".join(f"{held.cells[index]} AS key_{number}_{index}" for index in key)
            same = " AND ".join(f"{origin.cells[index]} {sign} key_{number}_{index}" for index in key)
            joins += f" LEFT JOIN (SELECT DISTINCT 1 AS part_{number}, {copies} FROM {part.name}) ON {same}"
        joins += f" WHERE {' OR '.join(f'part_{number} IS NOT NULL' for number in range(len(parts)))}"
    rows = (
        f"SELECT {', '.join(f'{origin.cells[index]} AS cell_{index}' for index in order)} FROM {relation.name}{joins}"
    )
    relations = [relation, *(part for part, _ in parts)]
    [(row_count,)] = connection.select(f"SELECT count(*) FROM ({rows})", *relations)
    page = f"ORDER BY {', '.join(keys)} LIMIT {min(limit, connection.most_rows(table.live))} OFFSET {offset}"
    terms = [column_term(SourceColumn(Source(table), index), "") for index in order]
    found = connection.select(f"SELECT {', '.join(names)} FROM ({rows}) {page}", *relations)
    values = ([json_value(term, cell, None) for term, cell in zip(terms, row, strict=True)] for row in found)
    return row_count, [
        [value if value is None or isinstance(value, str) else json.dumps(value) for value in row] for row in values
    ]
