"""Running plans. An engine keeps tables warm; a run is one job's use of it."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Self

from pydantic import JsonValue

from tabletrace.plans.cells import Cell, read_cells, read_page, read_window, result_columns, stream_values
from tabletrace.plans.compiler import Compiler
from tabletrace.plans.connection import Connection
from tabletrace.plans.database import Database
from tabletrace.plans.diagnosis import diagnose, reader_notes
from tabletrace.plans.errors import ExecutionError, StepError
from tabletrace.plans.evidence import gather_evidence, used_columns
from tabletrace.plans.evidence_pages import EvidenceRows, evidence_page
from tabletrace.plans.explanation import Narrator
from tabletrace.plans.live.connection import LiveConnection
from tabletrace.plans.live.evidence import live_evidence
from tabletrace.plans.live.warehouse import Warehouse, Warehouses
from tabletrace.plans.relation import Relation, ancestry
from tabletrace.plans.results import Evidence, Execution, Reach, State, Violation
from tabletrace.plans.steps import Plan, Select, Step, with_output_selected
from tabletrace.plans.user_sql import user_sql
from tabletrace.plans.violations.finding import find_violations
from tabletrace.plans.whole import GivenCell, WholeTable, whole_relation, whole_rows
from tabletrace.tables.table import Table

MAX_ROWS = 10_000
MAX_CELLS = 100_000
_IDLE_THREADS = 16
_SMALL_CELLS = 100_000
_NO_GAIN_WHEN_SMALL = "late_materialization,compressed_materialization"
"""Optimizers that take longer to plan than they save on a small table."""


def _no_warehouses(source_id: str) -> Warehouse:
    raise StepError("a live table can be read only by the service that has its source")


class Engine:
    """One per process, for any number of threads.

    `memory_limit` is DuckDB's, past which it spills to a temporary folder. Tables that no run is using are dropped,
    the coldest first, when there are more than `warm_tables` or they hold more than `warm_cells`. Runs on small
    tables have a database of their own, with the same limits. Plans on live tables run in the `warehouses`.
    """

    def __init__(
        self,
        memory_limit: str = "3GB",
        *,
        threads: int | None = None,
        warm_cells: int = 120_000_000,
        warm_tables: int = 256,
        warehouses: Warehouses | None = None,
    ) -> None:
        self.warehouses = warehouses or _no_warehouses
        self._database = Database(memory_limit, threads, warm_cells, warm_tables)
        # A small table gains nothing from a second thread, and handing its queries to one costs a third again.
        self._serial = Database(memory_limit, 1, min(warm_cells, 20 * _SMALL_CELLS), warm_tables, _NO_GAIN_WHEN_SMALL)
        self._idle_threads: deque[ThreadPoolExecutor] = deque(maxlen=_IDLE_THREADS)

    def open(self, tables: Sequence[Table], deadline: float | None = None) -> "Run":
        """A run on some tables, which ends by a deadline on `time.monotonic()`. Close it, or use it in a `with`."""
        if not tables:
            raise ValueError("a run needs at least one table")
        is_small = sum(each.schema.row_count * len(each.columns) for each in tables if not each.live) <= _SMALL_CELLS
        database = self._serial if is_small else self._database
        if any(table.live for table in tables):
            return Run(tables, LiveConnection(database, deadline, self.warehouses))
        return Run(tables, Connection(database, deadline))

    def open_empty(self) -> "Run":
        """A run with no tables, for `Run.whole_of`."""
        return Run([], Connection(self._serial, None))

    def borrow_thread(self) -> ThreadPoolExecutor:
        """One thread for a run's work. A used one is preferred, since a new one costs a millisecond."""
        try:
            return self._idle_threads.pop()
        except IndexError:
            return ThreadPoolExecutor(1, thread_name_prefix="tabletrace-run")

    def return_thread(self, thread: ThreadPoolExecutor) -> None:
        """For a thread that has no more work. One that is not kept ends once nothing refers to it."""
        self._idle_threads.append(thread)

    def close(self) -> None:
        self._idle_threads.clear()
        self._database.close()
        self._serial.close()


class Run:
    """Threads may share a run, and take turns. Steps that it has already run are not run again."""

    def __init__(self, tables: Sequence[Table], connection: Connection) -> None:
        self._tables, self._connection = tables, connection
        self._compiler = Compiler(tables, connection)
        self._turn = threading.RLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.interrupt()
        with self._turn:
            self._connection.close()

    def interrupt(self) -> None:
        """From any thread, makes the call in progress and every later one raise `Interrupted`."""
        self._connection.interrupt()

    def snapshot(self) -> AbstractContextManager[None]:
        """Within it, all calls share one turn of a live source, and so one snapshot. For a run with one thread."""
        return self._connection.visit()

    def state(self, steps: Sequence[Step], window: int = 10, table: int = 0) -> State:
        """The state after the last step, with its first `window` rows. No steps give the run's `table`th table."""
        steps = with_output_selected(steps)
        with self._compiled(steps) as relations:
            relation = relations[-1] if relations else self._compiler.given_table(table)
            cells, row_ids = read_window(self._connection, relation, window)
            row_count = self._connection.row_count(relation)
            looked_at = ancestry([relation]) if row_count == 0 else [relation]
            notes = diagnose(self._connection, Narrator(self._compiler, steps, relations), looked_at).notes
        rows, values = [[c.text for c in row] for row in cells], [[c.value for c in row] for row in cells]
        return State(result_columns(relation), row_count, rows, values, row_ids, notes)

    def is_at_hand(self, steps: Sequence[Step]) -> bool:
        """Whether the state after the last step can be read without a query in a live table's source."""
        with self._compiled(steps) as relations:
            return self._connection.is_at_hand(relations[-1])

    def page(self, offset: int, limit: int) -> tuple[list[list[Cell]], int]:
        """Some rows of the run's first table, and how many it has."""
        with self._compiled([]):
            table = self._compiler.given_table()
            return read_page(self._connection, table, offset, limit), self._connection.row_count(table)

    def fetch(self, plan: Plan) -> int:
        """Brings all of a live plan's rows from the source, for `stream` or `whole`, and says how many they are."""
        with self._compiled(plan.steps) as relations:
            return self._connection.row_count(self._connection.fetched(relations[-1]))

    def size(self, steps: Sequence[Step]) -> tuple[int, int]:
        """The rows and the columns of the state after the last step."""
        with self._compiled(steps) as relations:
            return self._connection.row_count(relations[-1]), len(relations[-1].fields)

    def execute(self, plan: Plan, max_rows: int = MAX_ROWS, window: int = 10, *, evidence: bool = True) -> Execution:
        """The plan's answer, cut to `max_rows` rows and `MAX_CELLS` cells. `window` is for its `states`.

        Without `evidence`, which costs two queries or more, the answer's is left empty.
        """
        steps, connection = plan.steps, self._connection
        with self._compiled(steps, for_evidence=evidence) as relations:
            final = relations[-1]
            narrator = Narrator(self._compiler, steps, relations)
            live = None
            if isinstance(connection, LiveConnection) and (table := ancestry([final])[0].live):
                live, max_rows = connection, min(max_rows, connection.most_rows(table))
                live.hold(final)
            cells = read_cells(connection, final, max(1, min(max_rows, MAX_CELLS // len(final.fields))))
            diagnosis = diagnose(connection, narrator, ancestry([final]))
            row_count = connection.row_count(final)
            asked, answer = _asked_for(steps[-1], final, cells)
            reason = diagnosis.unanswerable(asked, answer)
            flat = [] if reason else [cell for row in answer for cell in row]
            if len(asked.fields) == 1:
                flat = [cell for cell in flat if cell.value is not None]
            violations = find_violations(connection, final, len(asked.fields), self._tables)
            sql, explanation = user_sql(connection, final), narrator.explanation()
            # That no row matches may itself rest on a guess.
            summary = " ".join([reason, *(each.message for each in violations)]) if reason else ""
            summary = summary or narrator.summary(asked, answer, row_count - len(cells) + len(answer))
            # Last, since a search for live evidence that runs out of time ends the source's snapshot.
            found = Evidence()
            if evidence:
                found = live_evidence(live, final) if live else gather_evidence(connection, final)
            return Execution(
                columns=result_columns(final),
                rows=[[cell.value for cell in row] for row in cells],
                row_count=row_count,
                truncated=row_count > len(cells),
                values=[cell.value for cell in flat],
                display=[cell.text or "" for cell in flat],
                sql=sql,
                explanation=explanation,
                summary=summary,
                width=len(asked.fields),
                evidence=found,
                warnings=[note for note in (*diagnosis.notes, *reader_notes(final)) if note.message != reason],
                empty=reason is not None,
                violations=violations,
                read_states=lambda: [self.state(steps[: end + 1], window) for end in range(len(steps))],
            )

    def subject(self, plan: Plan) -> str:
        """What the plan computes, in words: its one-line answer without the values."""
        with self._compiled(plan.steps) as relations:
            asked, _ = _asked_for(plan.steps[-1], relations[-1], [])
            return Narrator(self._compiler, plan.steps, relations).summary(asked, [], 0).removesuffix(":")

    def reach(self, plan: Plan) -> Reach:
        with self._compiled(plan.steps) as relations:
            states = ancestry(relations)
            named = [column for state in states for column in sorted(state.reads, key=lambda column: column.index)]
            return Reach(
                tables=[state.source.table for state in states if state.source],
                named=list(dict.fromkeys(named)),
                columns=list(dict.fromkeys([*named, *used_columns(relations[-1])])),
            )

    def violations(self, plan: Plan) -> list[Violation]:
        """Those of `execute(plan)`, without its answer."""
        with self._compiled(plan.steps) as relations:
            asked, _ = _asked_for(plan.steps[-1], relations[-1], [])
            return find_violations(self._connection, relations[-1], len(asked.fields), self._tables)

    def stream(self, plan: Plan, batch_rows: int = 10_000) -> Iterator[list[list[JsonValue]]]:
        """All of `execute(plan).rows`, in batches. The run can do nothing else until the last is read."""
        with self._compiled(plan.steps) as relations:
            batches = stream_values(self._connection, self._connection.fetched(relations[-1]), batch_rows)
        while True:
            with self._compiled(plan.steps):
                batch = next(batches, None)
            if batch is None:
                return
            yield batch

    def rows(self, plan: Plan) -> Iterator[list[JsonValue]]:
        """The same, a row at a time."""
        for batch in self.stream(plan):
            yield from batch

    def evidence(self, plan: Plan, table: Table, offset: int, limit: int) -> EvidenceRows:
        """A page of the rows of one of the run's tables that the plan's result rests on."""
        with self._compiled(plan.steps) as relations:
            return evidence_page(self._connection, relations[-1], table, offset, limit)

    def whole(self, plan: Plan) -> WholeTable:
        """All of `execute(plan).rows`, left in the database for an export."""
        with self._compiled(plan.steps) as relations:
            return whole_relation(self._connection, self._turn, self._connection.fetched(relations[-1]))

    def whole_of(self, width: int, batches: Iterable[Sequence[Sequence[GivenCell]]]) -> WholeTable:
        """The same for rows that no plan gives."""
        with self._turn:
            return whole_rows(self._connection, self._turn, width, batches)

    @contextmanager
    def _compiled(self, steps: Sequence[Step], *, for_evidence: bool = False) -> Iterator[list[Relation]]:
        with self._turn, self._connection.visit():
            self._connection.lists_members = for_evidence
            relations: list[Relation] = []
            try:
                relations = self._compiler.compile(steps)
                yield relations
            except StepError as error:
                last = len(relations) - 1 if relations else error.step_index
                raise self._blamed(steps, last, error) from None

    def _blamed(self, steps: Sequence[Step], last: int, error: StepError) -> StepError:
        """DuckDB runs steps together, so its error may belong to a step before the one that met it."""
        if isinstance(error, ExecutionError) and not isinstance(self._connection, LiveConnection):
            for index, relation in enumerate(self._compiler.compile(steps[:last])):
                hashes = ", ".join(f"max(hash({field.term.sql}))" for field in relation.fields)
                try:
                    self._connection.select(f"SELECT {hashes} FROM {relation.name}", relation)
                except StepError as earlier:
                    return StepError(earlier.message, index)
        return StepError(error.message, last)


def _asked_for(last: Step, final: Relation, cells: list[list[Cell]]) -> tuple[Relation, list[list[Cell]]]:
    """The final state and its rows, without the columns that only stand beside the answer."""
    if not (isinstance(last, Select) and last.beside):
        return final, cells
    width = len({name.casefold() for name in last.columns})
    rows = [row[:width] for row in cells]
    if last.distinct:
        rows = list({repr([cell.value for cell in row]): row for row in rows}.values())
    return replace(final, fields=final.fields[:width]), rows
