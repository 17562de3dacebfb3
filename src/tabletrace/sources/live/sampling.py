"""The rows that are read of a live table: its first, others from all over it, and one for each value of a dimension.

What needs a pass over the whole table is read within a budget of time.
"""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

from tabletrace.plans.errors import ExecutionError, Interrupted
from tabletrace.plans.live.dialect import Sql
from tabletrace.plans.live.tables import DIALECTS, among, reading, rows_of, shown
from tabletrace.plans.live.warehouse import Session, TextRow
from tabletrace.sources.errors import SourceError
from tabletrace.sources.watch import Watch
from tabletrace.tables.live import LiveColumn, LiveTable

MOST_VALUES = 50_000
"""A column of text with no more values than this is a dimension, and the sample gets them all."""
_VARIED_SHARE = 0.7
"""A column with a value of its own in more of the sample's rows than this is not worth a look for all its values."""
_LISTED_VALUES = 5_000
LEAST_CLUSTERS = 5
_ODD = frozenset({"nan", "infinity", "-infinity"})


@dataclass(frozen=True)
class Whole:
    """What one pass over all of a column finds."""

    null_count: int
    is_untidy: bool
    ends: tuple[str | None, str | None]


class Sampler:
    def __init__(self, live: LiveTable, session: Session, watch: Watch, deadline: float) -> None:
        self._live, self._session, self._watch, self._deadline = live, session, watch, deadline
        self._dialect = dialect = DIALECTS[live.engine]
        self._from = f"FROM {rows_of(live)}"
        self._cells = [reading(dialect, column.model_copy(update={"is_cleaned": False})) for column in live.columns]
        self._shown = [shown(dialect, cell) for cell in self._cells]

    def rows(self, clauses: str) -> list[TextRow]:
        return self._query(f"SELECT {', '.join(self._shown)} {self._from} {clauses}", None)

    def in_time(self, sql: str) -> list[TextRow]:
        """Raises `Interrupted` once the budget is spent."""
        return self._query(sql, self._deadline)

    def as_whole(self, rows: Sequence[TextRow]) -> LiveTable:
        """A small table is cheap to read as an import does, whatever its cells will be."""
        columns = [
            self._column(n, rows, is_untidy=cell.kind == "text" and not column.is_unique, has_all_values=True)
            for n, (column, cell) in enumerate(zip(self._live.columns, self._cells, strict=True))
        ]
        changes = {"columns": tuple(columns), "row_count": len(rows), "is_counted": True, "is_sampled": False}
        return self._live.model_copy(update=changes)

    def as_sampled(self, first: list[TextRow], more: int) -> tuple[LiveTable, list[TextRow], list[Whole] | None]:
        rows, known = list(first), set(first)
        count, wholes, complete = len(first), None, set[int]()

        def add(sql: str) -> None:
            found = [row for row in self._query(sql, self._deadline) if row not in known]
            rows.extend(found)
            known.update(found)

        with suppress(Interrupted):
            count, wholes = self._scan()
            chance = self._dialect.write("some rows", "boolean", Sql(f"{0.9 * more / max(count, 1):.6e}", "double"))
            add(f"SELECT {', '.join(self._shown)} {self._from} WHERE {chance.text} LIMIT {more}")
            variety = [len({row[place] for row in rows}) for place in range(len(self._cells))]
            is_varied = [count > MOST_VALUES and n > max(MOST_VALUES / 10, _VARIED_SHARE * len(rows)) for n in variety]
            # Time may run out, so the columns with the fewest values come first.
            for place in sorted(range(len(variety)), key=variety.__getitem__):
                cell = self._cells[place]
                if cell.kind in ("date", "timestamp", "instant"):
                    wanted = set(wholes[place].ends)
                elif cell.kind == "text" and not is_varied[place]:
                    values = f"SELECT DISTINCT {cell.text} {self._from} LIMIT {MOST_VALUES + 1}"
                    if len(wanted := {value for (value,) in self._query(values, self._deadline)}) > MOST_VALUES:
                        continue
                else:
                    continue
                missing = sorted(filter(None, wanted - {row[place] for row in rows}))
                for start in range(0, len(missing), _LISTED_VALUES):
                    add(self._one_of_each(cell, missing[start : start + _LISTED_VALUES]))
                complete |= {place} if cell.kind == "text" else set()
        columns = [
            self._column(n, rows, is_untidy=bool(wholes and wholes[n].is_untidy), has_all_values=n in complete)
            for n in range(len(self._cells))
        ]
        if wholes:
            columns = [
                c.model_copy(update={"null_count": max(c.null_count, w.null_count)})
                for c, w in zip(columns, wholes, strict=True)
            ]
        changes = {"columns": tuple(columns), "row_count": count, "is_counted": bool(wholes), "is_sampled": True}
        return self._live.model_copy(update=changes), rows, wholes

    def clusters(self, sample: Sequence[TextRow], order: Sequence[int], count: int, most: int) -> list[TextRow]:
        """All the rows of some values of the first column of `order`, in key order. `count` is the table's rows.

        Where they are more than `most`, those that come first in that order.
        """
        values, expected = list[str](), 0.0
        for value, seen in Counter(row[order[0]] for row in reversed(sample)).items():
            if len(values) >= LEAST_CLUSTERS and (expected > most or len(values) >= _LISTED_VALUES):
                break
            values += [value] if value else []
            expected += 1 + (seen - 1) * count / len(sample)
        items, names = self._named()
        by, key = (", ".join(names[place] for place in each) for each in (order, self._live.key or order[::-1]))
        rows = f"SELECT {items} {self._from} WHERE {among(self._dialect, self._cells[order[0]], values)}"
        return self._query(f"SELECT * FROM ({rows} ORDER BY {by} LIMIT {most}) AS t ORDER BY {key}", self._deadline)

    def _named(self) -> tuple[str, list[str]]:
        """The cells as select items, and their names."""
        names = [f"c{place}" for place in range(len(self._shown))]
        return ", ".join(f"{item} AS {name}" for item, name in zip(self._shown, names, strict=True)), names

    def _scan(self) -> tuple[int, list[Whole]]:
        items = []
        for cell in self._cells:
            items.append(f"count({cell.text})")
            if cell.kind == "text":
                items += [f"count(*) FILTER (WHERE {self._dialect.write('is untidy', 'boolean', cell).text})", "NULL"]
            elif cell.kind == "boolean":
                items += ["NULL", "NULL"]
            else:
                items += [shown(self._dialect, Sql(f"{end}({cell.text})", cell.kind)) for end in ("min", "max")]
        [(count, *found)] = self._query(f"SELECT count(*), {', '.join(items)} {self._from}", self._deadline)
        wholes = []
        for cell, filled, low, high in zip(self._cells, found[::3], found[1::3], found[2::3], strict=True):
            is_untidy = low != "0" if cell.kind == "text" else _is_odd(low) or _is_odd(high)
            ends = (None, None) if cell.kind == "text" or is_untidy else (low, high)
            wholes.append(Whole(int(count or 0) - int(filled or 0), is_untidy, ends))
        return int(count or 0), wholes

    def _one_of_each(self, cell: Sql, values: Sequence[str]) -> str:
        items, names = self._named()
        numbered = f"SELECT {items}, row_number() OVER (PARTITION BY {cell.text}) AS n {self._from}"
        return (
            f"SELECT {', '.join(names)} FROM ({numbered} WHERE {among(self._dialect, cell, values)}) AS t WHERE n = 1"
        )

    def _column(self, place: int, rows: Sequence[TextRow], *, is_untidy: bool, has_all_values: bool) -> LiveColumn:
        cells, is_text = [row[place] for row in rows], self._cells[place].kind == "text"
        is_odd: Callable[[str | None], bool] = _is_untidy if is_text else _is_odd
        blanks = sum(not (cell or "").strip() or (not is_text and _is_odd(cell)) for cell in cells)
        found = {"is_cleaned": is_untidy or any(map(is_odd, cells)), "has_all_values": has_all_values}
        return self._live.columns[place].model_copy(update=found | {"null_count": blanks})

    def _query(self, sql: str, deadline: float | None) -> list[TextRow]:
        """Raises `Interrupted` at the deadline. With none, the source is too slow where the watch has ended."""
        seconds = None if deadline is None else deadline - time.monotonic()
        try:
            with closing(self._session.rows(sql, seconds)) as batches:
                return [tuple(row) for batch in batches for row in batch]
        except Interrupted:
            self._watch.check()
            raise
        except ExecutionError as error:
            raise SourceError("source_query_failed", error.message) from None


def _is_odd(cell: str | None) -> bool:
    return (cell or "").lower() in _ODD


def _is_untidy(cell: str | None) -> bool:
    """Whether an import may store it otherwise."""
    return cell is not None and not (cell and cell.isascii() and cell == cell.strip())
