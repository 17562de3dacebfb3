"""One run's connection to the database: its queries, its temporary tables, and its deadline."""

import errno
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import count
from operator import itemgetter
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import duckdb

from tabletrace.plans.database import Database, Held
from tabletrace.plans.errors import ExecutionError, Interrupted, nearest
from tabletrace.plans.relation import Relation, SortKey, ancestry, member_lists
from tabletrace.plans.sql import Subquery, kept, statement, string
from tabletrace.tables.table import Table

Row = tuple[Any, ...]
_T = TypeVar("_T")
_MAX_FACTS = 1_000
_REMEMBERED_ROWS = 100


class Connection:
    lists_members = False
    """Whether groups note their rows as they are computed, which saves their evidence a scan for each table."""

    def __init__(self, database: Database, deadline: float | None) -> None:
        self._database = database
        self._deadline = deadline
        self._cursor = database.cursor()
        self._held: dict[str, Held] = {}
        self._selected: dict[str, list[Row]] = {}
        self._numbers = count(1)
        self._calls = 0
        self._state = threading.Lock()
        self._running = self._stopped = self._closed = False
        if deadline is not None:
            database.alarms.set(self.interrupt, deadline)

    def interrupt(self) -> None:
        with self._state:
            self._stopped = True
            if self._running:
                self._cursor.interrupt()
                # DuckDB forgets an interrupt that comes just before a query starts.
                self._database.alarms.set(self.interrupt, time.monotonic() + 0.02)

    def check(self) -> None:
        if self._closed:
            raise Interrupted("the run is closed")
        if self._deadline is not None and time.monotonic() >= self._deadline:
            raise Interrupted("the deadline passed")
        if self._stopped:
            raise Interrupted("the run was interrupted")

    def close(self) -> None:
        self._database.alarms.cancel(self.interrupt)
        self._closed = True
        self._cursor.close()
        while self._held:
            self._database.release(self._held.popitem()[1])

    def visit(self) -> AbstractContextManager[None]:
        """Within it, the queries of live tables share one turn of their source."""
        return nullcontext()

    def is_at_hand(self, relation: Relation) -> bool:
        """Whether reading it asks nothing of a live table's source."""
        return True

    def accept(self, relation: Relation) -> None:
        """Raises `StepError` for a step whose tables cannot be read together."""

    def fetched(self, relation: Relation) -> Relation:
        """The same rows and fields, at hand."""
        return relation

    def table_name(self, table: Table) -> str:
        """What a table is called in the database, which loads it unless it is warm."""
        if table.content_hash not in self._held:
            self._held[table.content_hash] = self._database.hold(table)
        held = self._held[table.content_hash]
        while not held.loaded:
            self.check()
            if held.lock.acquire(timeout=0.05):
                try:
                    if not held.loaded:
                        self._database.load(table, held, self.execute)
                finally:
                    held.lock.release()
        return held.name

    def execute(self, sql: str) -> list[Row]:
        return self._guarded(lambda: self._cursor.execute(sql).fetchall())

    def fact(self, table: Table, sql: str) -> list[Row]:
        """A small result that depends on one table alone, remembered for as long as that table is warm."""
        self.check()
        facts = self._held[table.content_hash].facts
        if (rows := facts.get(sql)) is None:
            if len(facts) >= _MAX_FACTS:
                facts.clear()
            rows = facts[sql] = self.execute(sql)
        return rows

    def select(self, final: str, *relations: Relation) -> list[Row]:
        """Runs a statement that reads some relations by their names. A run asks for a small result only once."""
        sql = self._statement(final, relations)
        if (rows := self._selected.get(sql)) is None:
            rows = self.execute(sql)
            if len(rows) <= _REMEMBERED_ROWS:
                self._selected[sql] = rows
        return rows

    def first_rows(self, final: str, relation: Relation, limit: int) -> list[Row]:
        """The first rows of a statement that has a row for each of a relation's, which ends with its `_row`."""
        if relation.row_count is not None:
            limit = min(limit, relation.row_count)
        if limit <= 0:
            return []
        # Planning a sort costs more than a small query does.
        if limit == relation.row_count and (limit == 1 or relation.order == (SortKey(relation.row),)):
            return sorted(self._rows_of(final, relation), key=itemgetter(-1))
        rows = self._rows_of(f"{final} ORDER BY {relation.order_by} LIMIT {limit}", relation)
        if len(rows) < limit:
            relation.row_count = len(rows)
            while relation.keeps_rows:
                relation = relation.inputs[0]
                relation.row_count = len(rows)
        return rows

    def types(self, final: str, relation: Relation) -> list[str]:
        """Of a statement's columns, without running it."""
        return [column[1] for column in self.execute(f"DESCRIBE {self._statement(final, [relation])}")]

    def parquet(self, final: str, relation: Relation | None) -> BinaryIO:
        """A statement's rows in an open file, which is gone once it is closed. Raises OSError on a full disk."""

        def copy(path: Path) -> None:
            try:
                self._cursor.execute(f"COPY ({self._reading(final, relation)}) TO {string(str(path))} (FORMAT parquet)")
            except duckdb.IOException as error:
                raise OSError(errno.EIO, str(error).rpartition(": ")[2]) from None

        with self._database.passing_file() as path:
            self._guarded(lambda: copy(path))
            return path.open("rb")

    def batches(self, final: str, relation: Relation | None, size: int) -> Iterator[list[Row]]:
        """A statement's rows, a few at a time. No other query may run until the last has been read."""
        self._guarded(lambda: self._cursor.execute(self._reading(final, relation)))
        while rows := self._guarded(lambda: self._cursor.fetchmany(size)):
            calls = self._calls
            yield rows
            if self._calls != calls:
                raise RuntimeError("the run was used for something else before its stream had been read")

    def store(self, relation: Relation) -> None:
        """Computes a relation once, for all the queries that will read it."""
        if relation.stored is None:
            name, lists = f"state_{next(self._numbers)}", member_lists(relation) if self.lists_members else []
            query = replace(relation.query, outputs=[*relation.query.outputs, *lists])
            final = f"SELECT {', '.join(output.name for output in query.outputs)} FROM {relation.name}"
            sql = self._statement(final, [replace(relation, query=query) if lists else relation])
            [(rows,)] = self.execute(f"CREATE TEMP TABLE {name} AS {sql}")
            relation.stored, relation.row_count, relation.size = name, rows, rows
            relation.members = tuple(each.name for each in lists)

    def arrays(self, final: str, *relations: Relation) -> list[Any]:
        """A statement's columns as NumPy arrays, which are masked where they have nulls."""
        sql = self._statement(final, relations)
        return list(self._guarded(lambda: self._cursor.execute(sql).fetchnumpy()).values())

    def row_count(self, relation: Relation) -> int:
        if relation.row_count is None:
            if relation.keeps_rows:
                relation.row_count = self.row_count(relation.inputs[0])
            else:
                relation.row_count = int(self.select(f"SELECT count(*) FROM {relation.name}", relation)[0][0])
        return relation.row_count

    def known_rows(self, relation: Relation, *, may_be_empty: bool = False) -> int | None:
        """`row_count`, unless a source would have to count. With `may_be_empty`, it is asked whether that is 0."""
        return self.row_count(relation)

    def totals(self, groups: Relation) -> Row:
        """Those of its grouping's `summed`."""
        assert groups.grouping is not None
        # One row needs no adding up, which takes longer to plan than to do.
        total = "coalesce({}, 0)" if groups.row_count == 1 else "coalesce(sum({}), 0)"
        return self.select(f"SELECT {', '.join(map(total.format, groups.grouping.summed))} FROM {groups.name}", groups)[
            0
        ]

    def closest(self, table: Table, cell: str, wanted: str, rows: str) -> list[str]:
        """The values of a stored column that look most like some text. `rows` is what follows FROM."""
        text, seen = f"lower({string(wanted[:200])})", f"lower(left({cell}, 200))"
        cells = f"(SELECT DISTINCT {cell} FROM {rows}) WHERE {cell} IS NOT NULL"
        likeness = f"greatest(jaro_winkler_similarity({seen}, {text}), 0.9 * CAST(contains({seen}, {text}) AS INTEGER))"
        found = self.fact(table, f"SELECT left({cell}, 200) FROM {cells} ORDER BY {likeness} DESC, 1 LIMIT 30")
        return nearest(wanted, [each for (each,) in found])

    def _rows_of(self, final: str, relation: Relation) -> list[Row]:
        if relation.source and not relation.live:
            return self.fact(relation.source.table, self._statement(final, [relation]))
        return self.select(final, relation)

    def _guarded(self, action: Callable[[], _T]) -> _T:
        with self._state:
            self.check()
            self._running = True
            self._calls += 1
        try:
            return action()
        except duckdb.OutOfMemoryException:
            raise ExecutionError("the step needs more memory than the engine may use; filter or group first") from None
        except duckdb.Error as error:
            self.check()
            raise ExecutionError(re.sub(r"^[\w ]+ Error: ", "", str(error)).partition("\n")[0][:300]) from None
        finally:
            with self._state:
                self._running = False

    def _reading(self, final: str, relation: Relation | None) -> str:
        return self._statement(final, [relation]) if relation else final

    def _statement(self, final: str, relations: Iterable[Relation]) -> str:
        queries: list[Subquery] = []
        for relation in ancestry(relations, through_stored=False):
            if relation.stored:
                queries.append(Subquery(relation.name, kept(o.name for o in relation.query.outputs), relation.stored))
            else:
                queries += [*relation.preludes, relation.query]
        return statement(queries, final) if queries else final
