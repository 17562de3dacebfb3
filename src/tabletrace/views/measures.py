"""A user's named measures, as columns of the graph. Plans can use a measure's name where a column would stand."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from tabletrace.plans.definitions import is_aggregate_measure
from tabletrace.plans.engine import Engine
from tabletrace.plans.errors import DefinitionError, StepError
from tabletrace.plans.steps import Derive, Plan, Select
from tabletrace.tables.definitions import Measure
from tabletrace.tables.graph import CellNodes, TableGraph
from tabletrace.tables.table import Column


def _per_row(graph: TableGraph, measure: Measure) -> list[object]:
    plan = Plan(
        steps=[Derive(name="measured value", expression=measure.expression), Select(columns=["measured value"])]
    )
    engine = Engine()
    try:
        with engine.open([graph.table.sample]) as run:
            return [row[0] for row in islice(run.rows(plan), graph.row_count)]
    finally:
        engine.close()


def _nodes(graph: TableGraph, measure: Measure, over_rows: bool) -> CellNodes:
    # Where the values cannot be had by row, any distinct numbers show the shape of an answer just as well.
    values: Sequence[object]
    values = [row + 1.5 for row in range(graph.row_count)] if over_rows or graph.sampled else _per_row(graph, measure)
    present = [value for value in values if value is not None]
    if all(isinstance(value, bool) for value in present):
        column = Column(name=measure.name, type="boolean")
    elif all(isinstance(value, int | float) for value in present):
        column = Column(name=measure.name, type="decimal", unit=measure.unit)
        values = [float(value) if isinstance(value, int | float) else None for value in values]
    else:
        column = Column(name=measure.name, type="text")
    return CellNodes.of(column, (None if value is None else str(value) for value in values), values)


def with_measures(graph: TableGraph) -> tuple[TableGraph, set[CellNodes]]:
    """The graph with a column for each measure, and those of them that are over rows rather than per row."""
    columns, aggregates = list(graph.columns), set()
    for measure in graph.table.definitions.measures:
        try:
            over_rows = is_aggregate_measure(graph.table, measure.name)
            columns.append(_nodes(graph, measure, over_rows))
        except (DefinitionError, StepError):
            continue  # This version of the table has lost a column that the measure needs.
        if over_rows:
            aggregates.add(columns[-1])
    return replace(graph, columns=columns), aggregates
