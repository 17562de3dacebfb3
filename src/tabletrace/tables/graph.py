"""The table graph of SkillTGR: a node for each row, a node for each distinct cell of a column, and edges between.

The edges of a column are one array from rows to cell nodes. Of a large table only a sample of the rows is held,
beside the cell nodes of all its rows.
"""

import threading
from collections import OrderedDict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from tabletrace.tables.database import OFFLINE, in_bands, light_connection
from tabletrace.tables.table import ROW, Column, Table, numbered, text_field, value_field

Ints = NDArray[np.intp]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

WHOLE_ROWS = 20_000
WHOLE_CELLS = 600_000
SAMPLE_ROWS = 2_000
MOST_NODES = 50_000
"""A column with more distinct cells than this is searched on disk, not held."""
FEW_ROWS = 7
"""A sample has up to this many rows for each value of a column with few, and for each end of any other range."""
_STRATIFIED_ROWS = 8_000
_CACHED_GRAPHS = 64


@dataclass(eq=False)
class CellNodes:
    """The distinct cells of one column."""

    column: Column
    edges: Ints
    """The node of each row; -1 where the cell is empty."""
    texts: list[str]
    values: list[Any]
    """Typed values, with numbers as floats; None where a cell does not fit the type."""
    complete: bool = True
    """Whether every cell of the table has a node, and not only those of the sampled rows."""
    unsampled_counts: dict[int, int] = field(default_factory=dict)

    @classmethod
    def of(cls, column: Column, texts: Iterable[str | None], values: Iterable[Any]) -> "CellNodes":
        numbering: dict[str, int] = {}
        typed, edges = [], []
        for text, value in zip(texts, values, strict=True):
            if text is None:
                edges.append(-1)
                continue
            if text not in numbering:
                numbering[text] = len(numbering)
                typed.append(value)
            edges.append(numbering[text])
        return cls(column, np.array(edges, dtype=np.intp), list(numbering), typed)

    @cached_property
    def counts(self) -> Ints:
        """How many of the table's rows hold each node."""
        counts = np.bincount(self.edges[self.edges >= 0], minlength=len(self.texts))
        for node, count in self.unsampled_counts.items():
            counts[node] = count
        return counts

    def rows(self, nodes: Sequence[int], edges: Ints | None = None) -> Mask:
        """The rows that hold one of the nodes."""
        wanted = np.zeros(len(self.texts) + 1, dtype=np.bool_)
        wanted[list(nodes)] = True
        return wanted[self.edges if edges is None else edges]


@dataclass(eq=False)
class TableGraph:
    table: Table
    columns: list[CellNodes]
    row_count: int
    """The rows held here."""
    sampled: bool = False
    stratified: frozenset[str] = frozenset()
    """The columns whose every value is in the sample."""


@cache
def _database() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={**OFFLINE})


def query(sql: str, *parameters: object) -> list[tuple[Any, ...]]:
    """Runs SQL of our own; whatever came from a user goes in as a parameter."""
    with _database().cursor() as cursor:
        return cursor.execute(sql, parameters).fetchall()


def arrays(sql: str, *parameters: object) -> list[NDArray[Any]]:
    """Like `query`, with an array for each column."""
    with _database().cursor() as cursor:
        return [np.asarray(column) for column in cursor.execute(sql, parameters).fetchnumpy().values()]


def _typed(table: Table, index: int) -> str:
    numeric = table.columns[index].type in ("integer", "decimal", "duration")
    return f"CAST({value_field(index)} AS DOUBLE)" if numeric else value_field(index)


def _columns(table: Table, *indexes: int) -> str:
    texts = (text_field(index) for index in indexes if table.columns[index].has_text)
    return numbered("?", fields=", ".join([*map(value_field, indexes), *texts]))


def _read(table: Table, condition: str, *parameters: object, tested: Sequence[int] = ()) -> list[CellNodes]:
    """`tested` are the columns that the condition reads."""
    nodes: list[CellNodes] = []
    for band in in_bands(range(len(table.columns))):
        fields = ", ".join(f"{table.written_field(index)}, {_typed(table, index)}" for index in band)
        sql = f"SELECT {fields} FROM {_columns(table, *{*band, *tested})} WHERE {condition} ORDER BY {ROW}"
        with light_connection() if is_held_whole(table) else _database().cursor() as cursor:
            rows = cursor.execute(sql, (str(table.path), *parameters)).fetchall()
        cells = list(zip(*rows, strict=True)) or [()] * (2 * len(band))
        nodes += map(CellNodes.of, (table.columns[index] for index in band), cells[::2], cells[1::2])
    return nodes


def _add_unsampled(table: Table, index: int, nodes: CellNodes) -> None:
    nodes.complete = nodes.column.type in ("text", "boolean") and nodes.column.distinct_count <= MOST_NODES
    nodes.complete &= table.live is None or table.live.columns[index].has_all_values
    if not nodes.complete:
        return
    numbering = {text: node for node, text in enumerate(nodes.texts)}
    sql = (
        f"SELECT {table.written_field(index)} AS cell, any_value({_typed(table, index)}), count(*) "
        f"FROM {_columns(table, index)} WHERE {ROW} < ? AND cell IS NOT NULL GROUP BY cell ORDER BY cell"
    )
    for text, value, count in query(sql, str(table.path), table.schema.row_count):
        if text not in numbering:
            numbering[text] = len(nodes.texts)
            nodes.texts.append(text)
            nodes.values.append(value)
        nodes.unsampled_counts[numbering[text]] = count


def is_held_whole(table: Table) -> bool:
    rows = table.schema.row_count
    # A sample takes a few rows for each column, which of a short and wide table would be all of them.
    width = len(table.columns)
    return not table.is_sampled and rows <= WHOLE_ROWS and rows * width <= WHOLE_CELLS * (2 if rows <= width else 1)


def _telling_rows(table: Table) -> tuple[frozenset[str], set[int]]:
    """The rows that chance must not leave out, and the columns of which they hold every value."""
    source, given = f"FROM {numbered('?')} WHERE {ROW} < ?", (str(table.path), table.schema.row_count)
    stratified: set[str] = set()
    rows: set[int] = set()
    room = min(_STRATIFIED_ROWS, WHOLE_CELLS // len(table.columns))
    for index, column in sorted(enumerate(table.columns), key=lambda each: each[1].distinct_count):
        if len(rows) + FEW_ROWS * column.distinct_count <= room:
            stratified.add(column.name)
            cells = f"{_columns(table, index)} WHERE {ROW} < ?"
            sql = f"SELECT min({ROW}, {FEW_ROWS}) FROM {cells} GROUP BY {value_field(index)}"
            rows.update(row for (found,) in query(sql, *given) for row in found)
    ends = [
        f"arg_{end}({ROW}, {value_field(index)}, {FEW_ROWS})"
        for index, column in enumerate(table.columns)
        for end in ("min", "max")
        if column.type != "text" and column.name not in stratified
    ]
    for band in in_bands(ends):
        rows.update(row for found in query(f"SELECT {', '.join(band)} {source}", *given)[0] for row in found or ())
    return frozenset(stratified), rows


def _build(table: Table, wanted: Mapping[str, Collection[str]]) -> TableGraph:
    rows, width = table.schema.row_count, len(table.columns)
    if is_held_whole(table):
        return TableGraph(table, _read(table, f"{ROW} < {rows}"), rows)
    stride = max(rows // min(SAMPLE_ROWS, WHOLE_CELLS // width), 1)
    # A hash, since every n-th row would fall in step with data that repeats.
    stratified, telling = _telling_rows(table)
    names = [column.name for column in table.columns]
    cells = "(SELECT unnest(string_split(?, chr(1))))"
    tests = [f"hash({ROW}) % {stride} = 0", f"CAST({ROW} AS VARCHAR) IN {cells}"]
    tests += [f"{table.written_field(names.index(name))} IN {cells}" for name in wanted]
    listed = ("\x01".join(sorted(texts)[: WHOLE_CELLS // width]) for texts in wanted.values())
    condition, chosen = f"{ROW} < {rows} AND ({' OR '.join(tests)})", "\x01".join(map(str, {0, *telling}))
    columns = _read(table, condition, chosen, *listed, tested=list(map(names.index, wanted)))
    for index, nodes in enumerate(columns):
        _add_unsampled(table, index, nodes)
    return TableGraph(table, columns, len(columns[0].edges), sampled=True, stratified=stratified)


_graphs: OrderedDict[str, TableGraph] = OrderedDict()
_graphs_lock = threading.Lock()


def graph_of(table: Table, wanted: Mapping[str, Collection[str]] | None = None) -> TableGraph:
    """The graph of a table's data rows. Cell nodes are shared between calls for the same content.

    A sample also takes the rows whose cell is `wanted` in some column, such as the customers of another table's orders.
    """
    wanted = {} if is_held_whole(table) else wanted or {}
    key = f"{table.content_hash} {[(column.name, column.type, column.unit) for column in table.columns]}"
    key += "".join(f" {name} {hash(frozenset(texts))}" for name, texts in wanted.items())
    with _graphs_lock:
        graph = _graphs.get(key)
    graph = graph or _build(table, wanted)
    with _graphs_lock:
        _graphs[key] = graph
        _graphs.move_to_end(key)
        if len(_graphs) > _CACHED_GRAPHS:
            _graphs.popitem(last=False)
    return replace(graph, table=table)


def totals_graph_of(table: Table) -> TableGraph:
    """The graph of the total rows that the reader set aside."""
    first = table.schema.row_count
    columns = _read(table, f"{ROW} >= {first} AND {ROW} < {first + WHOLE_ROWS}")
    return TableGraph(table, columns, len(columns[0].edges))
