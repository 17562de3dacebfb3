"""A report's cells, written out again with every label on every row."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from tabletrace.tables.cells import is_empty, written
from tabletrace.tables.grid import Row, raw_field
from tabletrace.tables.kinds.kind import trimmed
from tabletrace.tables.reports.body import Body
from tabletrace.tables.reports.levels import Level, leaf_name
from tabletrace.tables.reports.written_once import Carried
from tabletrace.tables.shape.headers import column_names


@dataclass(frozen=True)
class Rewrite:
    levels: Sequence[Level]
    carried: Sequence[Carried]
    stairs: Sequence[int]
    """Columns that become one."""
    headings: Sequence[int]
    total_rows: Sequence[int]
    leaf: str
    """A name for the column of the rows' own labels, if it has none."""


@dataclass(frozen=True)
class Flat:
    header: Row
    origins: list[int | None]
    """For each column, the report's column whose cells it has unchanged, if any."""
    total_rows: list[int]
    """Positions among the rows that remain."""
    relation: str | None = None
    """The cells as `raw_field` columns. None when they stay as they are."""

    def names_of(self, columns: Iterable[int]) -> list[str]:
        """What those of the report's columns that are unchanged are now called."""
        wanted = set(columns)
        return [name for name, origin in zip(column_names(self.header), self.origins, strict=True) if origin in wanted]


@dataclass
class _Column:
    name: str
    sql: str


def unchanged(body: Body, total_rows: list[int]) -> Flat:
    return Flat(body.header, list(range(len(body.header))), total_rows)


def rewritten(body: Body, rewrite: Rewrite) -> Flat:
    """Each row is joined to the nearest row above it at which a label starts."""
    store = body.store
    columns = {index: _Column(name, _own(index)) for index, name in enumerate(body.header)}
    joins = [_carry(body, columns, carried, f"first{number}") for number, carried in enumerate(rewrite.carried)]
    if stairs := rewrite.stairs:
        columns[stairs[0]].sql = f"coalesce({', '.join(map(_own, reversed(stairs)))})"
        columns = {index: column for index, column in columns.items() if index not in stairs[1:]}
    added: list[_Column] = []
    for number, level in enumerate(rewrite.levels):
        labels = {section.end: "" for section in level.sections}
        labels |= {section.start: section.label for section in level.sections}
        joins.append(f"ASOF LEFT JOIN {store.staged(labels)} AS level{number} ON own.here >= level{number}.position")
        label = f"nullif(level{number}.label, '')"
        if level.column is not None:
            columns[level.column] = _Column(level.name, f"coalesce({_own(level.column)}, {label})")
        else:
            added.append(
                _Column(level.name, label if level.shared is None else f"coalesce({label}, {_own(level.shared)})")
            )
    labelled = {section.column for level in rewrite.levels for section in level.sections}
    for column in (column for index, column in columns.items() if index in labelled):
        column.name, column.sql = leaf_name(column.name, rewrite.levels) or rewrite.leaf, trimmed(column.sql)

    ordered = list(columns.values())
    origins = [index if column.sql == _own(index) else None for index, column in columns.items()]
    # New columns follow those of outer levels, or else come first.
    place = max((list(columns).index(lv.column) + 1 for lv in rewrite.levels if lv.column is not None), default=0)
    ordered[place:place], origins[place:place] = added, [None] * len(added)
    outputs = ", ".join(f"{column.sql} AS {raw_field(index)}" for index, column in enumerate(ordered))
    cells = ", ".join(
        f"CASE WHEN NOT {is_empty(i)} THEN {written(i)} END AS {raw_field(i)}" for i in range(len(body.header))
    )
    totals, headings = (store.staged(dict.fromkeys(rows, "")) for rows in (rewrite.total_rows, rewrite.headings))
    report = f"SELECT rowid AS here, rowid IN (SELECT position FROM {totals}) AS is_total, {cells} FROM cells"
    store.query(
        f"CREATE TEMP TABLE flat AS WITH report AS ({report}) SELECT {outputs} FROM report AS own {' '.join(joins)} "
        f"WHERE own.here NOT IN (SELECT position FROM {headings}) ORDER BY own.here"
    )
    total_rows = np.array(rewrite.total_rows, np.int64) - np.searchsorted(rewrite.headings, rewrite.total_rows)
    return Flat([column.name for column in ordered], origins, total_rows.tolist(), "flat")


def _own(index: int) -> str:
    return f"own.{raw_field(index)}"


def _carry(body: Body, columns: dict[int, _Column], carried: Carried, name: str) -> str:
    """Fills in the columns, and gives the join that they need. A total row takes no label from the row above it."""
    for index in carried.columns:
        columns[index].sql = f"coalesce({_own(index)}, CASE WHEN NOT own.is_total THEN {name}.{raw_field(index)} END)"
    starts = body.store.staged(dict.fromkeys(carried.starts.tolist(), ""))
    first = (
        f"SELECT position, {', '.join(map(raw_field, carried.columns))} FROM {starts} JOIN report ON here = position"
    )
    return f"ASOF LEFT JOIN ({first}) AS {name} ON own.here >= {name}.position"
