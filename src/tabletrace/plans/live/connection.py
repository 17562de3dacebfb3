"""A run's connection where some tables are live.

A statement that reads a live table runs in its source. A group or a ranking that is small comes back once and is held
in DuckDB, where the later steps, the counts and the warnings then cost the source nothing.
"""

import json
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from functools import partial

from sqlglot import exp

from tabletrace.plans.connection import Connection, Row
from tabletrace.plans.database import Database
from tabletrace.plans.errors import ExecutionError, Interrupted, StepError, nearest, shown
from tabletrace.plans.live.casts import kind_of, literal, null
from tabletrace.plans.live.dialect import Dialect, Sql
from tabletrace.plans.live.padding import PADDED_GROUP
from tabletrace.plans.live.statements import Rows, own_name, translated
from tabletrace.plans.live.tables import DIALECTS, as_stored, rows_of
from tabletrace.plans.live.warehouse import Session, Warehouses, discreetly
from tabletrace.plans.relation import Relation, ancestry
from tabletrace.plans.sql import Subquery, kept, pruned, quoted, statement, string
from tabletrace.tables.errors import TableTooLarge
from tabletrace.tables.live import LiveTable
from tabletrace.tables.table import Table, value_field

HELD_ROWS = 10_000
"""The most rows of a state that are brought back unasked."""
_LISTED_CELLS = 4_000
"""A held state of up to this many cells is written into the source's query. A larger one is computed there again."""
_FRACTION = re.compile(r"DECIMAL\(\d+,(\d+)\)|\w*INT\w*")
_LIVE_NAME = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|\b(live_\d+)\b""")


class LiveConnection(Connection):
    def __init__(self, database: Database, deadline: float | None, warehouses: Warehouses) -> None:
        self._sessions: dict[str, Session] = {}
        super().__init__(database, deadline)
        self._warehouses = warehouses
        self._tables: dict[str, LiveTable] = {}
        self._names: dict[str, str] = {}
        self._turn = ExitStack()
        self._depth = 0
        self._seconds: float | None = None
        self._lacking: dict[Relation, set[str]] = {}
        self._too_large: set[Relation] = set()
        self._totals: dict[Relation, Row] = {}
        self._fetched: dict[Relation, Relation] = {}
        self._expects_tidy = True
        self.seconds_in_source = 0.0

    def interrupt(self) -> None:
        super().interrupt()
        for session in list(self._sessions.values()):
            session.cancel()

    @contextmanager
    def visit(self) -> Iterator[None]:
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
            if not self._depth:
                self._sessions.clear()
                self._turn.close()

    @contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        """A query in the source that takes longer raises `Interrupted`, and leaves the run as it was."""
        self._seconds = seconds
        try:
            yield
        finally:
            self._seconds = None

    def table_name(self, table: Table) -> str:
        """For a live table, that of an empty one with its columns, which gives each result its types."""
        if table.live is None:
            return super().table_name(table)
        if table.content_hash not in self._names:
            name = f"live_{len(self._names) + 1}"
            columns = ", ".join(f"{value_field(index)} {each.sql_type}" for index, each in enumerate(table.columns))
            self.execute(f"CREATE TEMP TABLE {name} ({columns})")
            self._names[table.content_hash], self._tables[name] = name, table.live
        return self._names[table.content_hash]

    def fact(self, table: Table, sql: str) -> list[Row]:
        """Of a live table, for no longer than the run."""
        return self.select(sql) if table.live else super().fact(table, sql)

    def select(self, final: str, *relations: Relation) -> list[Row]:
        if not self._live_names(sql := self._statement(final, relations)):
            return super().select(final, *relations)
        if sql not in self._selected:
            name = self._brought(final, relations)
            self._selected[sql] = self.execute(f"FROM {name}")
        return self._selected[sql]

    def is_at_hand(self, relation: Relation) -> bool:
        return not any(
            each.source and each.source.table.live and not each.stored
            for each in ancestry([relation], through_stored=False)
        )

    def accept(self, relation: Relation) -> None:
        sources = [each.source for each in ancestry([relation]) if each.source]
        if len({source.table.live and source.table.live.source_id for source in sources}) > 1:
            live = next(source for source in sources if source.table.live)
            raise StepError(f"{shown(live.name)} is live, and can be combined only with live tables of its own source")

    def store(self, relation: Relation) -> None:
        if relation.stored or relation in self._too_large:
            return
        if not (relation.grouping and not self.is_at_hand(relation) and _has_many_groups(relation)):
            self.hold(relation)

    def hold(self, relation: Relation) -> None:
        """Brings a state back, unless it turns out to be large."""
        if relation.stored or relation.source or relation in self._too_large:
            return
        lacking = {origin.id for origin in relation.origins if origin.is_costly}
        names = [output.name for output in relation.query.outputs if output.name not in lacking]
        final = f"SELECT {', '.join(names)} FROM {relation.name}"
        if not (live := self._live_names(sql := self._statement(final, [relation]))):
            name = f"state_{next(self._numbers)}"
            [(rows,)] = self.execute(f"CREATE TEMP TABLE {name} AS {sql}")
        else:
            # What the warnings need of the groups that stay in the source comes along, and saves computing them again.
            groups = [each for each in ancestry([relation], through_stored=False)[:-1] if self._lacks_totals(each)]
            riders = [[f"total_{n}_{m}" for m in range(len(_summed(each)))] for n, each in enumerate(groups)]
            joins = "".join(
                f" CROSS JOIN (SELECT {', '.join(map('coalesce(sum({}), 0) AS {}'.format, _summed(each), totals))} "
                f"FROM {each.name})"
                for each, totals in zip(groups, riders, strict=True)
            )
            most = min(HELD_ROWS, self.most_rows(self._tables[live[0]]))
            listed = ", ".join([*names, *(total for totals in riders for total in totals)])
            try:
                name = self._brought(f"SELECT {listed} FROM {relation.name}{joins} LIMIT {most + 1}", [relation], most)
            except TableTooLarge:
                self._too_large.add(relation)
                return
            [(rows,)] = self.execute(f"SELECT count(*) FROM {name}")
            for each, totals in zip(groups, riders, strict=True) if rows else ():
                [self._totals[each]] = self.execute(f"SELECT {', '.join(totals)} FROM {name} LIMIT 1")
        self._lacking[relation] = lacking
        relation.stored, relation.row_count, relation.size = name, rows, rows

    def _lacks_totals(self, relation: Relation) -> bool:
        is_group = relation.grouping is not None and relation.grouping.reads_rows
        return is_group and not relation.stored and relation not in self._totals

    def totals(self, groups: Relation) -> Row:
        return self._totals.get(groups) or super().totals(groups)

    def known_rows(self, relation: Relation, *, may_be_empty: bool = False) -> int | None:
        if relation.row_count is not None or self.is_at_hand(relation):
            return self.row_count(relation)
        if may_be_empty and not self.select(f"SELECT 1 FROM {relation.name} LIMIT 1", relation):
            relation.row_count = 0
        return relation.row_count

    def fetched(self, relation: Relation) -> Relation:
        if self.is_at_hand(relation):
            return relation
        if relation not in self._fetched:
            names = list(
                dict.fromkeys([*(each.term.sql for each in relation.fields), *(k.column for k in relation.order)])
            )
            name = self._brought(f"SELECT {', '.join(names)} FROM {relation.name}", [relation])
            query = Subquery(f"{name}_rows", kept(names), name)
            self._fetched[relation] = Relation(
                query, relation.fields, "0", relation.order, (), (), (), 0, in_order=False
            )
        return self._fetched[relation]

    def closest(self, table: Table, cell: str, wanted: str, rows: str) -> list[str]:
        """Of a live table they are only offered, so the first values will do, and so will none."""
        if table.live is None:
            return super().closest(table, cell, wanted, rows)
        final = f"SELECT DISTINCT left({cell}, 200) FROM (SELECT {cell} FROM {rows} LIMIT {10 * HELD_ROWS})"
        most = min(HELD_ROWS, self.most_rows(table.live))
        return nearest(wanted, sorted(text for (text,) in self.select(f"{final} LIMIT {most}") if text))

    def most_rows(self, table: LiveTable) -> int:
        return self._warehouses(table.source_id).max_rows

    def source_sql(self, sql: str) -> str:
        """A statement that reads live tables, as their source takes it. It lacks their conditions, which are secret."""
        live = {name: self._tables[name].model_copy(update={"conditions": ()}) for name in self._live_names(sql)}
        dialect = DIALECTS[next(iter(live.values())).engine]
        return translated(dialect, sql, {name: _live_rows(dialect, table) for name, table in live.items()})

    def _live_names(self, sql: str) -> list[str]:
        return [name for name in dict.fromkeys(_LIVE_NAME.findall(sql)) if name in self._tables]

    def _statement(self, final: str, relations: Iterable[Relation]) -> str:
        queries, _ = self._queries(final, list(relations), is_remote=False)
        return statement(queries, final) if queries else final

    def _queries(
        self, final: str, relations: Sequence[Relation], *, is_remote: bool
    ) -> tuple[list[Subquery], list[Subquery]]:
        """All of them, and those that read held states. A state that cannot stand in for its query is not used."""
        unfit: set[Relation] = set()
        while True:
            read = ancestry(relations, through_stored=False, unstored=unfit)
            held = {each.name: each for each in read if each.stored and each not in unfit}
            queries: list[Subquery] = []
            for each in read:
                stand_in = Subquery(each.name, kept(o.name for o in each.query.outputs), each.stored or "")
                queries += [stand_in] if held.get(each.name) is each else [*each.preludes, each.query]
            queries = pruned(queries, final)
            reads = [query for query in queries if query.name in held and query.source == held[query.name].stored]
            found = {
                held[query.name]
                for query in reads
                if self._lacking.get(held[query.name], set()) & {output.name for output in query.outputs}
                or (is_remote and held[query.name].size * len(query.outputs) > _LISTED_CELLS)
            }
            if not found:
                return queries, reads
            unfit |= found

    def _brought(self, final: str, relations: Sequence[Relation], most: int | None = None) -> str:
        """Runs a statement in the source, and gives the name of a table here that holds its rows."""
        queries, held = self._queries(final, relations, is_remote=True)
        sql = statement(queries, final) if queries else final
        live = {name: self._tables[name] for name in self._live_names(sql)}
        source = next(iter(live.values()))
        dialect = DIALECTS[source.engine]
        columns = [(column[0], column[1]) for column in self.execute(f"DESCRIBE {sql}")]
        listed = {query.source: self._listed(dialect, query) for query in held}

        def bring(*, is_fenced: bool) -> None:
            tables = {name: _live_rows(dialect, table, is_fenced=is_fenced) for name, table in live.items()}
            written = partial(translated, dialect, sql, tables | listed)
            run = partial(self._bring, source.source_id, most=most or self.most_rows(source))
            with discreetly() if source.is_confined else nullcontext():
                try:
                    run(written(expects_tidy=self._expects_tidy))
                except ExecutionError as error:
                    if not (self._expects_tidy and PADDED_GROUP in error.message):
                        raise
                    self._expects_tidy = False
                    run(written())

        try:
            bring(is_fenced=False)
        except ExecutionError:
            # The error may be that of a hidden row. A fence costs the source its indexes, so it is not always there.
            if not any(table.conditions for table in live.values()):
                raise
            bring(is_fenced=True)
        return self._typed(columns)

    def _bring(self, source_id: str, sql: str, most: int) -> None:
        """Into the table `brought`, as text."""
        self.execute("CREATE OR REPLACE TEMP TABLE brought (cells VARCHAR[])")
        rows = 0
        with self.visit():
            if source_id not in self._sessions:
                self._sessions[source_id] = self._turn.enter_context(self._warehouses(source_id).session(self.check))
            self.check()
            started = time.monotonic()
            limits = [each for each in (self._seconds, self._deadline and self._deadline - started) if each is not None]
            try:
                with closing(self._sessions[source_id].rows(sql, min(limits, default=None))) as batches:
                    for batch in batches:
                        if (rows := rows + len(batch)) > most:
                            detail = f"The result has more than {most:,} rows, the most that a live source may return."
                            raise TableTooLarge("source_too_many_rows", f"{detail} Filter or group it first.")
                        cells = string(json.dumps(batch, separators=(",", ":")))
                        self.execute(f"""INSERT INTO brought SELECT unnest(from_json({cells}, '[["VARCHAR"]]'))""")
            except Interrupted:
                self.check()
                raise
            finally:
                self.seconds_in_source += time.monotonic() - started

    def _typed(self, columns: Sequence[tuple[str, str]]) -> str:
        """A number takes more places than its type has, if it needs them: the profile may not have seen them all."""
        exact = {
            n: int(found[1] or 0) for n, (_, type) in enumerate(columns, 1) if (found := _FRACTION.fullmatch(type))
        }
        types = {n: type for n, (_, type) in enumerate(columns, 1)}
        if exact:
            sizes = ", ".join(
                f"max(length(rtrim(split_part(cells[{n}], '.', 2), '0'))), max(length(split_part(cells[{n}], '.', 1)))"
                for n in exact
            )
            [found_sizes] = self.execute(f"SELECT {sizes} FROM brought")
            for (n, scale), places, whole in zip(exact.items(), found_sizes[::2], found_sizes[1::2], strict=True):
                if (places or 0) > scale or (whole or 0) + scale > 18:
                    places = max(places, scale)
                    types[n] = "DOUBLE" if places + whole > 38 else f"DECIMAL(38,{places})" if places else "HUGEINT"
        name = f"state_{next(self._numbers)}"
        items = ", ".join(
            f"CAST(cells[{n}] AS {types[n]}) AS {quoted(column)}" for n, (column, _) in enumerate(columns, 1)
        )
        self.execute(f"CREATE TEMP TABLE {name} AS SELECT {items} FROM brought")
        return name

    def _listed(self, dialect: Dialect, query: Subquery) -> Rows:
        """A held state as a list of values."""
        names = [output.name for output in query.outputs]
        described = self.execute(f"DESCRIBE SELECT {', '.join(names)} FROM {query.source}")
        kinds = {column[0]: kind_of(exp.DataType.build(column[1], dialect="duckdb")) for column in described}
        texts = self.execute(f"SELECT {', '.join(f'CAST({name} AS VARCHAR)' for name in names)} FROM {query.source}")
        rows = [
            [
                ((literal(dialect, text, kind) if text is not None else None) or null(dialect, kind)).text
                for text, kind in zip(row, kinds.values(), strict=True)
            ]
            for row in texts or [(None,) * len(names)]
        ]
        columns = {name: Sql(own_name(dialect, name), kind) for name, kind in kinds.items()}
        listed = ", ".join(column.text for column in columns.values())
        values = f"(VALUES {', '.join('(' + ', '.join(row) + ')' for row in rows)}) AS held ({listed})"
        return Rows(values if texts else f"(SELECT * FROM {values} WHERE FALSE) AS held", columns)


def _live_rows(dialect: Dialect, table: LiveTable, *, is_fenced: bool = False) -> Rows:
    cells = {value_field(n): as_stored(dialect, column) for n, column in enumerate(table.columns)}
    return Rows(rows_of(table, is_fenced=is_fenced), cells)


def _summed(groups: Relation) -> list[str]:
    assert groups.grouping is not None
    return groups.grouping.summed


def _has_many_groups(relation: Relation) -> bool:
    """By the profile of its keys, which spares the source a try."""
    assert relation.grouping is not None
    keys = {key.name for key in relation.grouping.keys}
    columns = (field.term.column for field in relation.fields if field.term.sql in keys)
    return any(column and column.profile.distinct_count > HELD_ROWS for column in columns)
