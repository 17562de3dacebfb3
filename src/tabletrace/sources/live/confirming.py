"""Holds what a sample says of a balance or of a repeated amount against the whole table."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from tabletrace.plans.errors import Interrupted
from tabletrace.plans.live.tables import DIALECTS, reading, rows_of
from tabletrace.plans.live.warehouse import TextRow
from tabletrace.semantics.inference.panels import TOLD_APART, Panel, is_sparse
from tabletrace.semantics.model import MeasureColumn, TableModel
from tabletrace.tables.live import CELL, LiveTable
from tabletrace.tables.table import Table


@dataclass(frozen=True)
class SampledPanel:
    panel: Panel
    fixed: Sequence[str]
    """The labels that had one value in the rows where it was found. They tell things apart too."""


class Confirmer:
    def __init__(self, table: Table, live: LiveTable, query: Callable[[str], list[TextRow]]) -> None:
        """`query` raises `Interrupted` when the time is up."""
        self._live, self._query = live, query
        self._columns = {column.name: each for column, each in zip(table.columns, live.columns, strict=True)}

    def unconfirmed(self, model: TableModel, sampled: SampledPanel | None) -> Iterator[MeasureColumn]:
        """Those that the whole table contradicts, or that there is no time to test."""
        for measure in (each for each in model.measures if each.additivity in ("snapshot", "repeated")):
            with suppress(Interrupted):
                if self._repeats(measure) if measure.additivity == "repeated" else self._is_restated(measure, sampled):
                    continue
            yield measure

    def _cell(self, name: str, sql: str = CELL) -> str:
        return reading(DIALECTS[self._live.engine], self._columns[name], sql=sql).text

    def _repeats(self, measure: MeasureColumn) -> bool:
        period, amount = measure.period, self._cell(measure.column)
        span = f"date_trunc('{period.grain}', {CELL})" if period and period.grain else CELL
        keys = [self._cell(name, span) for name in (period.columns if period else ())]
        keys += map(self._cell, measure.entity_columns)
        filled = " AND ".join(f"{key} IS NOT NULL" for key in keys)
        groups = f"FROM {rows_of(self._live)} WHERE {filled} GROUP BY {', '.join(keys)}"
        return not self._query(f"SELECT 1 {groups} HAVING min({amount}) <> max({amount}) LIMIT 1")

    def _is_restated(self, measure: MeasureColumn, sampled: SampledPanel | None) -> bool:
        """Whether each thing has one row for a date, on every date or on its own ones as the measure says."""
        if sampled is None or measure.per == []:
            return True  # It is a running total, which the sample's own amounts have shown.
        period = sampled.panel.period
        things = measure.per or [*sampled.fixed, *(each.name for each in sampled.panel.things)]
        if period.order != "{}":
            return False
        named = {f"t{n}": name for n, name in enumerate(things)}
        dated = {f"d{n}": each.name for n, each in enumerate(period.columns)}
        cells = {alias: self._cell(name) for alias, name in (named | dated).items()}
        items, by_thing = ", ".join(f"{cell} AS {alias}" for alias, cell in cells.items()), ", ".join(named)
        [found] = self._query(
            "SELECT sum(n), sum(stated), sum(high - low + 1), max(high) FROM ("
            "SELECT sum(n) AS n, count(*) AS stated, min(place) AS low, max(place) AS high FROM ("
            f"SELECT *, dense_rank() OVER (ORDER BY {', '.join(dated)}) AS place FROM ("
            f"SELECT {items}, count(*) AS n FROM {rows_of(self._live)} GROUP BY {', '.join(cells.values())}"
            f") AS pairs) AS placed{f' GROUP BY {by_thing}' * bool(things)}) AS things"
        )
        rows, stated, spanned, dates = (int(each or 0) for each in found)
        is_alike = not things or is_sparse(rows, spanned, dates) == (measure.per is not None)
        return stated >= TOLD_APART * rows and is_alike
