"""A table's cells as its semantic model has them: each value in one spelling, and each measure in one unit."""

from dataclasses import replace

import numpy as np

from tabletrace.semantics.model import MeasureColumn, TableModel
from tabletrace.tables.graph import CellNodes, TableGraph
from tabletrace.views.profile import as_floats


def as_meant(graph: TableGraph, meaning: TableModel) -> TableGraph:
    measures = {measure.column: measure for measure in meaning.measures}

    def meant(nodes: CellNodes) -> CellNodes:
        if document := meaning.document_of(nodes.column.name):
            nodes = _on_every_line(nodes, next(each for each in graph.columns if each.column.name == document.key))
        if dimension := meaning.dimension(nodes.column.name):
            return _respelt(nodes, dimension.spellings)
        measure = measures.get(nodes.column.name)
        is_converted = measure and (measure.scale != 1 or (measure.unit_column and measure.unit_column.factors))
        return _converted(graph, nodes, measure) if measure and is_converted else nodes

    return replace(graph, columns=[meant(nodes) for nodes in graph.columns])


def usual_spelling(text: str, spellings: dict[str, str]) -> str:
    return spellings.get(" ".join(text.lower().split()), text)


def _on_every_line(nodes: CellNodes, keys: CellNodes) -> CellNodes:
    stated = np.full(len(keys.texts) + 1, -1)
    np.maximum.at(stated, keys.edges, nodes.edges)
    edges = stated[keys.edges]
    return CellNodes(nodes.column, edges, nodes.texts, nodes.values, nodes.complete, nodes.unsampled_counts)


def _respelt(nodes: CellNodes, spellings: dict[str, str]) -> CellNodes:
    usual = [value and usual_spelling(value, spellings) for value in nodes.values]
    merged = CellNodes.of(nodes.column, (value or text for value, text in zip(usual, nodes.texts, strict=True)), usual)
    counts: dict[int, int] = {}
    for node, count in nodes.unsampled_counts.items():
        counts[int(merged.edges[node])] = counts.get(int(merged.edges[node]), 0) + count
    edges = np.append(merged.edges, -1)[nodes.edges]
    return CellNodes(nodes.column, edges, merged.texts, merged.values, nodes.complete, counts)


def _converted(graph: TableGraph, nodes: CellNodes, measure: MeasureColumn) -> CellNodes:
    numbers = as_floats(nodes.values)[nodes.edges] * measure.scale
    if (units := measure.unit_column) and units.factors:
        named = next(each for each in graph.columns if each.column.name == units.column)
        numbers = numbers * as_floats([units.factors.get(value) for value in named.values])[named.edges]
    values = [None if number != number else round(number, 9) for number in numbers.tolist()]
    column = nodes.column.model_copy(update={"type": "decimal", "unit": measure.unit, "minimum": None, "maximum": None})
    converted = CellNodes.of(column, (None if value is None else str(value) for value in values), values)
    converted.complete = nodes.complete
    return converted
