"""A whole result inside the database, from which a file is made by SQL, with no work in Python for each cell."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import BinaryIO

from tabletrace.plans.connection import Connection, Row
from tabletrace.plans.json_text import JsonColumn, Stages, json_column
from tabletrace.plans.relation import Relation
from tabletrace.plans.sql import string
from tabletrace.plans.terms import written

GivenCell = tuple[str | None, str | None, bool]
"""The `value`, as text, the `text` and the `is_string` of a `JsonColumn`."""

_BATCH_CELLS = 100_000


@dataclass(frozen=True)
class WholeTable:
    """It lasts as long as its run. The SQL that it is given is written over its `columns`."""

    columns: Sequence[JsonColumn]
    _connection: Connection
    _turn: AbstractContextManager[object]
    _source: str
    _order: str = ""
    _relation: Relation | None = None

    def aggregate(self, items: Sequence[str]) -> Row:
        with self._turn:
            final = f"SELECT {', '.join(items)} FROM {self._source}"
            return self._connection.select(final, *filter(None, [self._relation]))[0]

    def texts(self, sql: str) -> Iterator[list[str]]:
        """One text for each row, in batches. The run can do nothing else until the last is read."""
        final, size = f"SELECT {sql} FROM {self._source}{self._order}", max(1, _BATCH_CELLS // len(self.columns))
        batches = self._connection.batches(final, self._relation, size)
        while True:
            with self._turn:
                rows = next(batches, None)
            if rows is None:
                return
            yield [text for (text,) in rows]

    def parquet(self, items: Sequence[str]) -> BinaryIO:
        with self._turn:
            final = f"SELECT {', '.join(items)} FROM {self._source}{self._order}"
            return self._connection.parquet(final, self._relation)


def whole_relation(connection: Connection, turn: AbstractContextManager[object], relation: Relation) -> WholeTable:
    terms, stages = [field.term for field in relation.fields], Stages()
    types = connection.types(f"SELECT {', '.join(term.sql for term in terms)} FROM {relation.name}", relation)
    columns = [json_column(stages, term, kind, written(term).sql) for term, kind in zip(terms, types, strict=True)]
    # A sort would hold the whole result before giving its first row.
    keys = (
        [] if relation.in_order else [stages.named(0, key.column) + " DESC" * key.descending for key in relation.order]
    )
    order = f" ORDER BY {', '.join(keys)}" if keys else ""
    return WholeTable(columns, connection, turn, stages.over(relation.name), order, relation)


def whole_rows(
    connection: Connection,
    turn: AbstractContextManager[object],
    width: int,
    batches: Iterable[Sequence[Sequence[GivenCell]]],
) -> WholeTable:
    connection.execute("CREATE OR REPLACE TEMP TABLE given (cells VARCHAR[])")
    for batch in batches:
        rows = json.dumps([[part for cell in row for part in cell] for row in batch], separators=(",", ":"))
        connection.execute(f"""INSERT INTO given SELECT unnest(from_json({string(rows)}, '[["VARCHAR"]]'))""")
    parts = [[f"cells[{3 * place + part}]" for part in (1, 2, 3)] for place in range(width)]
    columns = [
        JsonColumn(value, text, f"({is_string} = 'true')", is_odd=f"({value} IS NULL AND {text} IS NOT NULL)")
        for value, text, is_string in parts
    ]
    return WholeTable(columns, connection, turn, "given")
