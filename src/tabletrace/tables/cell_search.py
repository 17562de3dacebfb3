"""Finds whole cells in a column that is too varied to hold, whatever their case, accents and punctuation."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from tabletrace.tables.graph import CellNodes, arrays, query
from tabletrace.tables.table import ROW, Table, numbered

_MOST_CELLS = 200


@dataclass(frozen=True)
class _Fingerprints:
    """Eight bytes for each distinct cell, in the order of the fingerprints."""

    prints: NDArray[np.uint32]
    rows: NDArray[np.uint32]
    """A row that holds the cell."""


_fingerprints: WeakKeyDictionary[CellNodes, _Fingerprints] = WeakKeyDictionary()


def _fingerprint(text: str) -> str:
    """SQL for a hash of a text's letters and digits. A pattern is slow for each match, so the usual marks go first."""
    text = f"lower(strip_accents({text}))"
    for mark in " -.@,":
        text = f"replace({text}, '{mark}', '')"
    return rf"CAST(hash(regexp_replace({text}, '[^\pL\pN]+', '', 'g')) >> 32 AS UINTEGER)"


def _written(table: Table, nodes: CellNodes) -> str:
    return table.written_field([column.name for column in table.columns].index(nodes.column.name))


def _fingerprints_of(table: Table, nodes: CellNodes) -> _Fingerprints:
    if nodes not in _fingerprints:
        cells = (
            f"SELECT {_written(table, nodes)} AS cell, min({ROW}) AS place FROM {numbered('?')} "
            f"WHERE {ROW} < ? AND cell IS NOT NULL GROUP BY cell"
        )
        sql = f"SELECT {_fingerprint('cell')}, CAST(place AS UINTEGER) FROM ({cells}) ORDER BY 1"
        _fingerprints[nodes] = _Fingerprints(*arrays(sql, str(table.path), table.schema.row_count))
    return _fingerprints[nodes]


def cells_like(table: Table, nodes: CellNodes, texts: Sequence[str]) -> list[str]:
    """Every cell with the letters and digits of one of the texts, and now and then another with the same hash.

    The first search of a column reads all of it. Later ones read only the rows that they find.
    """
    known = _fingerprints_of(table, nodes)
    sql = f"SELECT DISTINCT {_fingerprint('said')} FROM unnest(string_split(?, chr(1))) AS texts(said)"
    (wanted,) = arrays(sql, "\x01".join(texts))
    ranges = zip(np.searchsorted(known.prints, wanted), np.searchsorted(known.prints, wanted, "right"), strict=True)
    rows = [int(row) for low, high in ranges for row in known.rows[low:high][:_MOST_CELLS]]
    if not rows:
        return []
    sql = (
        f"SELECT {_written(table, nodes)} FROM {numbered('?')} WHERE {ROW} IN ({', '.join(map(str, rows))}) ORDER BY 1"
    )
    return [text for (text,) in query(sql, str(table.path))]
