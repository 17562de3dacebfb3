"""Following a result's rows back to the cells of the tables that they came from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
from numpy.typing import NDArray

from tabletrace.plans.cells import json_value
from tabletrace.plans.connection import Connection
from tabletrace.plans.relation import FEW_ROWS, Origin, Relation, ancestry
from tabletrace.plans.results import Evidence, EvidenceCell
from tabletrace.plans.sources import column_term, stored_text
from tabletrace.plans.sql import SelectItem, Subquery, kept
from tabletrace.plans.terms import Source, SourceColumn
from tabletrace.tables.table import ROW, value_field

MAX_CELLS = 100
_NEAR_ROWS = 10_000


@dataclass(frozen=True)
class _Trail:
    """Rows that each rest on one row of a table."""

    relation: Relation
    origin: Origin

    @property
    def is_unique(self) -> bool:
        return self.relation.is_unique([self.origin.id]) and self.origin == self.relation.origins[0]


_Ids = NDArray[np.int64]
"""Rows of a table that a group noted as it was computed. They may repeat."""


def used_columns(final: Relation) -> list[SourceColumn]:
    """The tables' columns that a result depends on; first those that its values are computed from."""
    groups = [field.term.sources for field in final.fields] + [each.reads for each in ancestry([final])]
    return list(dict.fromkeys(column for group in groups for column in sorted(group, key=lambda c: c.index)))


_Trails = dict[Source, list["_Trail | _Ids"]]


def trails_of(connection: Connection, final: Relation) -> tuple[_Trails, _Trails]:
    """All that a result rests on, and its own: those that it was not only measured against."""
    trails: _Trails = {}
    numbers = count(1)
    roots, own = [final], _Trails()
    for root in roots:
        roots += [support for support in root.supports if support not in roots]
        for source, trail in _trails(connection, root, numbers):
            trails.setdefault(source, []).append(trail)
            if root is final:
                own.setdefault(source, []).append(trail)
    return trails, own


def gather_evidence(connection: Connection, final: Relation) -> Evidence:
    trails, own = trails_of(connection, final)
    used = used_columns(final)
    share = max(1, MAX_CELLS // max(1, len(trails)))
    row_count, cells, truncated = 0, [], False
    for source, found in trails.items():
        columns = [column for column in used if column.source is source] or [SourceColumn(source, 0)]
        total, rows = rows_reached(connection, source, found, share)
        if 0 < len(own.get(source, ())) < len(found):
            # The result's own rows come before those that it was only measured against.
            rows = {
                row: rows.get(row, skipped)
                for row, skipped in rows_reached(connection, source, own[source], share)[1].items()
            } | rows
        picked = [(row, column) for row, skipped in rows.items() for column in columns if column not in skipped]
        row_count += total
        truncated |= total > len(rows) or len(picked) > share
        cells += _read(connection, source, picked[:share])
    return Evidence(row_count=row_count, cells=cells, truncated=truncated)


def _trails(
    connection: Connection, relation: Relation, numbers: Iterator[int]
) -> Iterator[tuple[Source, _Trail | _Ids]]:
    if relation.row_count == 0:
        return
    for origin in relation.origins:
        if isinstance(origin.parent, Source):
            yield origin.parent, _Trail(relation, origin)
        elif origin.parent.members:
            yield from _noted(connection, relation, origin.id, origin.parent)
        else:
            members = _members(connection, relation, origin.id, origin.parent, f"members_{next(numbers)}")
            yield from _trails(connection, members, numbers) if members else ()


def _are_all_left(connection: Connection, relation: Relation, id: str, groups: Relation) -> bool:
    is_one_each = relation.is_unique([id]) and relation.origins[0].id == id
    return is_one_each and connection.row_count(relation) == groups.row_count


def _noted(connection: Connection, relation: Relation, id: str, groups: Relation) -> Iterator[tuple[Source, _Ids]]:
    """The same rows as `_members` gives, from the groups' own lists."""
    final = f"SELECT {', '.join(f'unnest({name}) AS {name}' for name in groups.members)} FROM {groups.stored}"
    if _are_all_left(connection, relation, id, groups):
        columns = connection.arrays(final)
    else:
        columns = connection.arrays(f"{final} WHERE {groups.row} IN (SELECT {id} FROM {relation.name})", relation)
    for origin, ids in zip(groups.inputs[0].origins, columns, strict=True):
        if isinstance(origin.parent, Source) and len(ids):
            yield origin.parent, ids.compressed() if hasattr(ids, "mask") else ids


def _members(connection: Connection, relation: Relation, id: str, groups: Relation, name: str) -> Relation | None:
    """The rows that went into those groups that are still in a relation."""
    grouping, before = groups.grouping, groups.inputs[0]
    assert grouping is not None
    if not grouping.reads_rows:
        return None
    all_left = _are_all_left(connection, relation, id, groups)
    if all_left and not grouping.condition:
        return before
    left = "" if all_left else f"WHERE {groups.row} IN (SELECT {id} FROM {relation.name})"
    [(size,)] = connection.select(
        f"SELECT sum({grouping.used or grouping.size}) FROM {groups.name} {left}", groups, relation
    )
    clauses, preludes = [], []
    if grouping.keys and not all_left:
        names = before.names()
        keys = [SelectItem(names.fresh("key"), key.name) for key in grouping.keys]
        preludes.append(Subquery(f"{name}_keys", keys, groups.name, left))
        same = (f"({key.sql}) IS NOT DISTINCT FROM {copy.name}" for key, copy in zip(grouping.keys, keys, strict=True))
        clauses.append(f"SEMI JOIN {name}_keys ON {' AND '.join(same)}")
    if grouping.condition:
        clauses.append(f"WHERE {grouping.condition}")
    members = before.follow(Subquery(name, kept(before.columns()), before.name, " ".join(clauses)))
    inputs = (before, groups, relation, *groups.inputs[1:])
    return replace(members, inputs=inputs, preludes=tuple(preludes), row_count=int(size or 0))


def rows_reached(
    connection: Connection, source: Source, ways: Sequence[_Trail | _Ids], limit: int, offset: int = 0
) -> tuple[int, dict[int, frozenset[SourceColumn]]]:
    """How many rows the trails lead to, and a page of them, each with the columns that an unpivot passed over."""
    trails = [each for each in ways if isinstance(each, _Trail)]
    if noted := [each for each in ways if not isinstance(each, _Trail)]:
        for trail in trails:
            final = f"SELECT DISTINCT {trail.origin.id} FROM {trail.relation.name} WHERE {trail.origin.id} IS NOT NULL"
            noted += connection.arrays(final, trail.relation)
        distinct = np.flatnonzero(np.bincount(np.concatenate(noted)))
        return len(distinct), dict.fromkeys(distinct[offset:][:limit].tolist(), frozenset())
    sizes = {trail: connection.row_count(trail.relation) for trail in trails if trail.is_unique}
    if source.row_count in sizes.values():
        start = source.table.schema.row_count if source.totals else 0
        return source.row_count, dict.fromkeys(range(start, start + source.row_count)[offset:][:limit], frozenset())
    relations, page = [trail.relation for trail in trails], f"ORDER BY id LIMIT {limit} OFFSET {offset}"
    ids = " UNION ALL ".join(f"SELECT {trail.origin.id} AS id FROM {trail.relation.name}" for trail in trails)
    if len(trails) == 1 and sizes:
        total = sizes[trails[0]]
        found = connection.select(ids if total <= limit and not offset else f"{ids} {page}", *relations)
        first = sorted(row[0] for row in found)
    elif source.row_count <= FEW_ROWS and not offset:
        final = f"SELECT id, count(*) OVER () FROM (SELECT DISTINCT id FROM ({ids}) WHERE id IS NOT NULL)"
        found = connection.select(f"{final} {page}", *relations)
        total, first = found[0][1] if found else 0, [row[0] for row in found]
    else:
        # A bit for each row of the table counts distinct rows without a hash table.
        last = source.table.schema.row_count + source.table.schema.total_row_count
        final = f"SELECT bit_count(bitstring_agg(id, 0, {last})), min(id) FROM ({ids})"
        [(total, lowest)] = connection.select(final, *relations)
        total = total or 0
        first = [lowest] if total == 1 and not offset else []
        if total > 1:
            final = f"SELECT DISTINCT id FROM ({ids}) WHERE id IS NOT NULL {page}"
            first = [row[0] for row in connection.select(final, *relations)]
    rows: dict[int, frozenset[SourceColumn]] = dict.fromkeys(first, frozenset())
    if first and len(trails) == 1 and (unpivoted := trails[0].origin.unpivoted):
        id = trails[0].origin.id
        among = f"{id} BETWEEN {first[0]} AND {first[-1]}"
        final = f"SELECT DISTINCT {id}, {unpivoted.position} FROM {relations[0].name} WHERE {among}"
        rows = dict.fromkeys(first, frozenset().union(*unpivoted.choices))
        for row, position in connection.select(final, *relations):
            rows[row] -= unpivoted.choices[position] if position is not None else frozenset()
    return total, rows


def _read(connection: Connection, source: Source, picked: Sequence[tuple[int, SourceColumn]]) -> list[EvidenceCell]:
    if not picked:
        return []
    table = source.table
    columns = {column: place for place, column in enumerate(dict.fromkeys(column for _, column in picked))}
    ids = sorted({row for row, _ in picked})
    outputs = ", ".join(f"{value_field(column.index)}, {stored_text(column)}" for column in columns)
    listed = ", ".join(map(str, ids))
    # DuckDB plans a long IN as a join, which pays off only over many rows.
    where = f"{ROW} IN ({listed})" if ids[-1] - ids[0] > _NEAR_ROWS else f"list_contains([{listed}], {ROW})"
    if table.schema.row_count > _NEAR_ROWS:
        where = f"{ROW} BETWEEN {ids[0]} AND {ids[-1]} AND {where}"
    name = connection.table_name(table)
    found = connection.fact(table, f"SELECT {outputs}, {ROW} FROM {name} WHERE {where}")
    rows = {row[-1]: row for row in found}
    terms = {column: column_term(column, "") for column in columns}
    return [
        EvidenceCell(
            table_id=table.id,
            version=table.version,
            row=row,
            column=column.profile.name,
            value=json_value(terms[column], *rows[row][2 * columns[column] :][:2]),
        )
        for row, column in picked
    ]
