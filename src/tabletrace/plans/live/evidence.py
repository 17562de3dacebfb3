"""The evidence of a result on live tables: a few of its rows, named by their keys, at a bounded cost."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

from tabletrace.plans.cells import json_value
from tabletrace.plans.errors import Interrupted
from tabletrace.plans.evidence import MAX_CELLS, used_columns
from tabletrace.plans.live.connection import LiveConnection
from tabletrace.plans.relation import Origin, Relation
from tabletrace.plans.results import Evidence, EvidenceCell
from tabletrace.plans.sources import column_term
from tabletrace.plans.sql import SelectItem, Subquery, kept
from tabletrace.plans.terms import Source, SourceColumn
from tabletrace.tables.table import Table

_NEAR_KEYS = 20_000
_LEAST_SECONDS = 2.0
_SHARE_OF_TIME = 0.2
_MOST_GROUPS = 50


@dataclass(frozen=True)
class _Trail:
    """Rows that rest on rows of live tables."""

    relation: Relation
    lowest: int | None = None
    """The lowest primary key among them, where their group noted it."""


def live_evidence(connection: LiveConnection, final: Relation) -> Evidence:
    numbers, roots = count(1), [final]
    trails: dict[Relation, _Trail] = {}
    cells: dict[tuple[str, str, str], EvidenceCell] = {}
    rows: dict[tuple[str, str], int] = {}
    counts: dict[Source, int] = {}
    try:
        with connection.within(max(_LEAST_SECONDS, _SHARE_OF_TIME * connection.seconds_in_source)):
            for root in roots:
                roots += [support for support in root.supports if support not in roots]
                trails |= {each.relation: each for each in _trails(connection, _Trail(root), numbers)}
            for trail in trails.values():
                source = _sources(trail.relation)[0][1]
                counts[source] = max(counts.get(source, 0), connection.known_rows(trail.relation) or 0)
            # Rows that the result was only measured against are not worth a query, where it has its own.
            firsts = {_sources(trail.relation)[0][1]: trail for trail in reversed(trails.values())}
            for trail in reversed(firsts.values()):
                for cell in _cells(connection, trail, used_columns(final), max(1, MAX_CELLS // len(firsts))):
                    place = rows.setdefault((cell.table_id, repr(cell.key)), len(rows))
                    cells[cell.table_id, repr(cell.key), cell.column] = cell.model_copy(update={"row": -1 - place})
    except Interrupted:
        connection.check()
        return Evidence(row_count=sum(counts.values()), cells=list(cells.values()), truncated=True)
    shown = sum(any(table_id == source.table.id for source in counts) for table_id, _ in rows)
    row_count = max(sum(counts.values()), shown)
    return Evidence(row_count=row_count, cells=list(cells.values()), truncated=row_count > shown)


def rows_of_table(connection: LiveConnection, final: Relation, table: Table) -> list[tuple[Relation, Origin]]:
    """The states that between them hold every row of a table that the result rests on."""
    numbers, roots, found = count(1), [final], dict[Relation, _Trail]()
    for root in roots:
        roots += [support for support in root.supports if support not in roots]
        found |= {each.relation: each for each in _trails(connection, _Trail(root), numbers, is_whole=True)}
    return [(each, origin) for each in found for origin, source in _sources(each) if source.table is table]


def _sources(relation: Relation) -> list[tuple[Origin, Source]]:
    return [(origin, origin.parent) for origin in relation.origins if isinstance(origin.parent, Source)]


def _trails(
    connection: LiveConnection, trail: _Trail, numbers: Iterator[int], *, is_whole: bool = False
) -> Iterator[_Trail]:
    relation = trail.relation
    if relation.row_count == 0:
        return
    if _sources(relation):
        yield trail
    for origin in relation.origins:
        # Following the groups of a state that stays in the source would compute it again.
        if isinstance(origin.parent, Relation) and origin.cells and (is_whole or connection.is_at_hand(relation)):
            members = _members(connection, relation, origin, origin.parent, f"members_{next(numbers)}", is_whole)
            yield from _trails(connection, members, numbers, is_whole=is_whole)


def _members(
    connection: LiveConnection, relation: Relation, origin: Origin, groups: Relation, name: str, is_whole: bool
) -> _Trail:
    """The rows that went into the groups that are still in a relation, or into the first of those."""
    grouping, before = groups.grouping, groups.inputs[0]
    assert grouping is not None
    size, lowest, *keys = origin.cells
    left = f"(SELECT DISTINCT {', '.join([origin.id, *dict.fromkeys(origin.cells)])} FROM {relation.name})"
    [(rows, first, count_left)] = connection.select(
        f"SELECT sum({size}), min({lowest}), count({origin.id}) FROM {left}", relation
    )
    clauses, inputs = [], [before, *groups.inputs[1:]]
    if keys and count_left != groups.row_count:
        names = before.names()
        copies = [SelectItem(names.fresh("key"), key) for key in keys]
        some = (
            "" if is_whole or connection.is_at_hand(before) else f" ORDER BY {lowest}, {origin.id} LIMIT {_MOST_GROUPS}"
        )
        query = Subquery(f"{name}_keys", copies, relation.name, f"WHERE {origin.id} IS NOT NULL{some}")
        inputs.append(replace(relation.follow(query), origins=()))
        connection.hold(inputs[-1])
        same = (
            f"({key.sql}) IS NOT DISTINCT FROM {copy.name}" for key, copy in zip(grouping.keys, copies, strict=True)
        )
        clauses.append(f"SEMI JOIN {query.name} ON {' AND '.join(same)}")
    if grouping.condition:
        clauses.append(f"WHERE {grouping.condition}")
    members = before.follow(Subquery(name, kept(before.columns()), before.name, " ".join(clauses)))
    members = replace(members, inputs=tuple(inputs), row_count=int(rows or 0))
    return _Trail(members, first if grouping.lowest else None)


def _cells(connection: LiveConnection, trail: _Trail, used: list[SourceColumn], most: int) -> Iterator[EvidenceCell]:
    relation = trail.relation
    parts = [
        (origin, source, _naming(source), [column for column in used if column.source is source])
        for origin, source in _sources(relation)
    ]
    names = list(dict.fromkeys(origin.cells[c.index] for origin, _, key, read in parts for c in (*key, *read)))
    limit = max(1, most // max(1, sum(len(read or key) for _, _, key, read in parts)))
    final = f"SELECT {', '.join(names)} FROM {relation.name}"
    if trail.lowest is not None:
        final += f" WHERE {relation.row} BETWEEN {trail.lowest} AND {trail.lowest + _NEAR_KEYS} ORDER BY {relation.row}"
    elif connection.is_at_hand(relation) or all(_is_small(source) for _, source, _, _ in parts):
        final += f" ORDER BY {relation.order_by}"
    for row in connection.select(f"{final} LIMIT {min(limit, relation.row_count or limit)}", relation):
        found = dict(zip(names, row, strict=True))
        for origin, source, key, read in parts:
            values = {c: json_value(column_term(c, ""), found[origin.cells[c.index]], None) for c in (*key, *read)}
            named = {column.profile.name: values[column] for column in key}
            # A left join leaves the cells of a missing row null.
            for column in (read or key) if any(value is not None for value in values.values()) else ():
                table = source.table
                yield EvidenceCell(
                    table_id=table.id,
                    version=table.version,
                    row=-1,
                    key=named,
                    column=column.profile.name,
                    value=values[column],
                )


def _is_small(source: Source) -> bool:
    """Whether its first rows cost about as little as any."""
    live = source.table.live
    return live is not None and live.is_counted and live.row_count <= _NEAR_KEYS


def _naming(source: Source) -> list[SourceColumn]:
    """The primary key. With none, the first columns, as far as one that had no repeats in the sample, or else all."""
    table = source.table
    assert table.live is not None
    unique = [n for n, each in enumerate(table.columns) if each.distinct_count == table.schema.row_count]
    places = table.live.key or range(unique[0] + 1 if unique else len(table.columns))
    return [SourceColumn(source, place) for place in places]
